#include "cli/settings.h"
#include "cli/table_options.h"
#include "formats/writers.h"

enum { OUTPUT = CLI_SETTING_FLAGS, TO, LAYOUT, TIME_UNIT, WITH_IDS, WITH_MATCHES, LONG_FORM, ZLIB_LEVEL, BINARY };
enum { PARQUET, CSV, SQLITE, TMILL, OTF2, OTF1, VTF3, PERFETTO, NVPROF, UNKNOWN };

#define FORMATS "parquet|csv|sqlite|tmill|otf2|otf|vtf3|perfetto|nvprof"

static const cli_option options[] = {
    CLI_SETTING_OPTIONS("by default none in Parquet, and zstd in a .tmill file"),
    [OUTPUT] = {"output", 'o', "OUT", "the folder of the tables, or the trace's main file"},
    [TO] = {"to", 0, "FORMAT", FORMATS "; may be left out when OUT's extension says it"},
    [LAYOUT] = {"layout", 0, "tables|threads", "a folder for each table (the default), or a file for each thread"},
    [TIME_UNIT] = CLI_TIME_UNIT_OPTION,
    [WITH_IDS] = {"with-ids", 0, NULL, "add ids for joins, and the attributes table"},
    [WITH_MATCHES] = {"with-matches", 0, NULL, "add a table of the matched messages, with their waiting times"},
    [LONG_FORM] = {"long-form", 0, NULL, "write OTF 1 with full keywords"},
    [ZLIB_LEVEL] = {"zlib-level", 0, "N", "compress OTF 1, from 1 to 9"},
    [BINARY] = {"binary", 0, NULL, "write VTF3 in its binary form"},
};

enum {
    FOR_ALL = 1 << OUTPUT | 1 << TO,
    FOR_TABLES =
        FOR_ALL | 1 << LAYOUT | 1 << TMILL_SET_COMPRESSION | 1 << TIME_UNIT | 1 << WITH_IDS | 1 << WITH_MATCHES,
    FOR_TMILL = FOR_ALL | ((1 << CLI_SETTING_FLAGS) - 1)
};

static const struct {
    const char *name, *extensions[3];
    unsigned options;           /* a bit for each that applies */
    tmill__trace_writer *write; /* NULL for tables */
} formats[UNKNOWN] = {
    [PARQUET] = {"parquet", {".parquet"}, FOR_TABLES, NULL},
    [CSV] = {"csv", {".csv"}, FOR_TABLES, NULL},
    [SQLITE] = {"sqlite", {".sqlite", ".sqlite3", ".db"}, FOR_ALL | 1 << TIME_UNIT | 1 << WITH_IDS, NULL},
    [TMILL] = {"tmill", {".tmill"}, FOR_TMILL, tmill__write_tmill},
    [OTF2] = {"otf2", {".otf2"}, FOR_ALL, tmill__write_otf2},
    [OTF1] = {"otf", {".otf"}, FOR_ALL | 1 << LONG_FORM | 1 << ZLIB_LEVEL, tmill__write_otf1},
    [VTF3] = {"vtf3", {".vtf", ".vtf3", ".vpt"}, FOR_ALL | 1 << BINARY, tmill__write_vtf3},
    [PERFETTO] = {"perfetto", {".pftrace", ".perfetto-trace", ".json"}, FOR_ALL, tmill__write_perfetto},
    [NVPROF] = {"nvprof", {".nvprof"}, FOR_ALL, tmill__write_nvprof},
};

static unsigned format_by_extension(const char *path) {
    for (unsigned format = 0; format < UNKNOWN; format++)
        for (size_t i = 0; i < TMILL_COUNT(formats->extensions) && formats[format].extensions[i]; i++)
            if (tmill__ends_with(path, formats[format].extensions[i])) return format;
    return UNKNOWN;
}

/* One file or archive, which the first rank writes alone. Of the two kinds of options, one is NULL. */
static int write_alone(cli_session *session, unsigned format, const tmill__write_options *writing,
                       const tmill__table_options *tables) {
    const char *path = session->given[OUTPUT];
    if (tmill__ends_with(path, "/"))
        return cli_usage(session, "-o takes the name of a file, such as %strace%s", path,
                         formats[format].extensions[0]);
    if (format == OTF2 && !tmill__ends_with(path, ".otf2"))
        return cli_usage(session, "-o takes the anchor file, such as out/traces.otf2");
    if (format == OTF1 && !tmill__ends_with(path, ".otf"))
        return cli_usage(session, "-o takes the master file, such as out/trace.otf");
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    tmill__run alone = session->run;
    alone.team = NULL;
    if (status == TMILL_OK && cli_is_leader(session))
        status = tables ? tmill__write_sqlite(&alone, tables, &session->err)
                        : formats[format].write(&alone, writing, &session->err);
    return cli_finish(session, tmill__team_agree(session->run.team, status, &session->err));
}

static int write_tables(cli_session *session, unsigned format) {
    const char *const *given = session->given;
    unsigned threads = 0;
    if (!cli_choice(session, "--layout", given[LAYOUT], "tables|threads", &threads)) return CLI_USAGE;
    for (unsigned i = WITH_IDS; threads && i <= WITH_MATCHES; i++)
        if (given[i]) return cli_usage(session, "--%s is for --layout tables", options[i].name);
    tmill__table_options tables = {.folder = given[OUTPUT],
                                   .force = session->force,
                                   .csv = format == CSV,
                                   .with_ids = given[WITH_IDS] != NULL,
                                   .with_matches = given[WITH_MATCHES] != NULL};
    if (!cli_table_options(session, given[TMILL_SET_COMPRESSION], given[TIME_UNIT], &tables)) return CLI_USAGE;
    if (format == SQLITE) return write_alone(session, format, NULL, &tables);
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    if (status == TMILL_OK)
        status = (threads ? tmill__write_thread_tables : tmill__write_tables)(&session->run, &tables, &session->err);
    return cli_finish(session, status);
}

static int write_trace(cli_session *session, unsigned format) {
    const char *const *given = session->given;
    uint64_t level = 0;
    if (given[ZLIB_LEVEL] && !cli_number(session, "--zlib-level", given[ZLIB_LEVEL], 0, 9, &level)) return CLI_USAGE;
    tmill__write_options writing = {.path = given[OUTPUT],
                                    .force = session->force,
                                    .settings = TMILL_DEFAULT_SETTINGS,
                                    .long_form = given[LONG_FORM] != NULL,
                                    .zlib_level = (int)level,
                                    .binary = given[BINARY] != NULL};
    if (format == TMILL) {
        tmill__configuration found;
        int exit_status = cli_load_settings(session, &found);
        if (exit_status != CLI_OK) return exit_status;
        writing.settings = found.settings;
    }
    return write_alone(session, format, &writing, NULL);
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    if (!given[OUTPUT] || !*given[OUTPUT]) return cli_usage(session, "say where to write, with -o OUT");
    unsigned format = format_by_extension(given[OUTPUT]);
    if (!cli_choice(session, "--to", given[TO], FORMATS, &format)) return CLI_USAGE;
    if (format == UNKNOWN) return cli_usage(session, "say what to write, with --to " FORMATS);
    for (unsigned i = 0; i < TMILL_COUNT(options); i++)
        if (given[i] && !(formats[format].options >> i & 1))
            return cli_usage(session, "--%s does not apply to %s", options[i].name, formats[format].name);
    return formats[format].write ? write_trace(session, format) : write_tables(session, format);
}

const cli_command cli_convert = {.name = "convert",
                                 .usage = "TRACE -o OUT [--to FORMAT] [OPTIONS]",
                                 .summary = "Write a trace as tables, or in another format",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_READING | CLI_FORCE,
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .shares_work = true,
                                 .run = run};
