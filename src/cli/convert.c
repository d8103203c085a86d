#include "cli/settings.h"
#include "cli/table_options.h"
#include "formats/writers.h"

enum { OUTPUT = CLI_SETTING_FLAGS, TO, LAYOUT, TIME_UNIT, WITH_IDS };
enum { PARQUET, CSV, TMILL, OTF2, UNKNOWN };

#define FORMATS "parquet|csv|tmill|otf2"

static const cli_option options[] = {
    CLI_SETTING_OPTIONS("by default none in Parquet, and zstd in a .tmill file"),
    [OUTPUT] = {"output", 'o', "OUT", "the folder of the tables, or the trace's main file"},
    [TO] = {"to", 0, "FORMAT", FORMATS "; may be left out when OUT's extension says it"},
    [LAYOUT] = {"layout", 0, "tables|threads", "a folder for each table (the default), or a file for each thread"},
    [TIME_UNIT] = CLI_TIME_UNIT_OPTION,
    [WITH_IDS] = {"with-ids", 0, NULL, "add ids for joins, and the attributes table"},
};

enum {
    FOR_ALL = 1 << OUTPUT | 1 << TO,
    FOR_TABLES = FOR_ALL | 1 << LAYOUT | 1 << TMILL_SET_COMPRESSION | 1 << TIME_UNIT | 1 << WITH_IDS,
    FOR_TMILL = FOR_ALL | ((1 << CLI_SETTING_FLAGS) - 1)
};

static const struct {
    const char *extension;
    unsigned options;           /* a bit for each that applies */
    tmill__trace_writer *write; /* NULL for tables */
} formats[UNKNOWN] = {
    [PARQUET] = {".parquet", FOR_TABLES, NULL},
    [CSV] = {".csv", FOR_TABLES, NULL},
    [TMILL] = {".tmill", FOR_TMILL, tmill__write_tmill},
    [OTF2] = {".otf2", FOR_ALL, tmill__write_otf2},
};

static int write_tables(cli_session *session, unsigned format) {
    const char *const *given = session->given;
    unsigned threads = 0;
    if (!cli_choice(session, "--layout", given[LAYOUT], "tables|threads", &threads)) return CLI_USAGE;
    if (threads && given[WITH_IDS]) return cli_usage(session, "--with-ids is for --layout tables");
    tmill__table_options tables = {
        .folder = given[OUTPUT], .force = session->force, .csv = format == CSV, .with_ids = given[WITH_IDS] != NULL};
    if (!cli_table_options(session, given[TMILL_SET_COMPRESSION], given[TIME_UNIT], &tables)) return CLI_USAGE;
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    if (status == TMILL_OK)
        status = (threads ? tmill__write_thread_tables : tmill__write_tables)(&session->run, &tables, &session->err);
    return cli_finish(session, status);
}

static int write_trace(cli_session *session, unsigned format) {
    tmill__write_options writing = {session->given[OUTPUT], session->force, TMILL_DEFAULT_SETTINGS};
    if (tmill__ends_with(writing.path, "/"))
        return cli_usage(session, "-o takes the name of a file, such as %strace%s", writing.path,
                         formats[format].extension);
    if (format == OTF2 && !tmill__ends_with(writing.path, ".otf2"))
        return cli_usage(session, "-o takes the anchor file, such as out/traces.otf2");
    if (format == TMILL) {
        tmill__configuration found;
        int exit_status = cli_load_settings(session, &found);
        if (exit_status != CLI_OK) return exit_status;
        writing.settings = found.settings;
    }
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    tmill__run alone = session->run;
    alone.team = NULL;
    if (status == TMILL_OK && cli_is_leader(session)) status = formats[format].write(&alone, &writing, &session->err);
    return cli_finish(session, tmill__team_agree(session->run.team, status, &session->err));
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    if (!given[OUTPUT] || !*given[OUTPUT]) return cli_usage(session, "say where to write, with -o OUT");
    unsigned format = 0;
    while (format < UNKNOWN && !tmill__ends_with(given[OUTPUT], formats[format].extension)) format++;
    if (!cli_choice(session, "--to", given[TO], FORMATS, &format)) return CLI_USAGE;
    if (format == UNKNOWN) return cli_usage(session, "say what to write, with --to " FORMATS);
    for (unsigned i = 0; i < TMILL_COUNT(options); i++)
        if (given[i] && !(formats[format].options >> i & 1))
            return cli_usage(session, "--%s does not apply to %s", options[i].name, formats[format].extension + 1);
    return formats[format].write ? write_trace(session, format) : write_tables(session, format);
}

const cli_command cli_convert = {.name = "convert",
                                 .usage = "TRACE -o OUT [--to FORMAT] [OPTIONS]",
                                 .summary = "Write a trace as Parquet or CSV tables, as .tmill or as OTF2",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_READING | CLI_FORCE,
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .shares_work = true,
                                 .run = run};
