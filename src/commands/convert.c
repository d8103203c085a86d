/* `convert`: the table of output formats, and which options each takes. */
#include "commands/convert.h"
#include "commands/iteration_table.h"
#include "commands/wait_tables.h"

#include "base/durations.h"
#include "formats/common/writers.h"

#define FORMATS "parquet|csv|sqlite|tmill|otf2|otf|vtf3|perfetto|nvprof"
#define OPTION(name) (1 << (name))

enum {
    OUTPUT = TMILL_CONVERT_OUTPUT,
    TO,
    LAYOUT,
    TIME_UNIT,
    WITH_IDS,
    WITH_MATCHES,
    WITH_WAITS,
    WITH_ITERATIONS,
    LONG_FORM,
    ZLIB_LEVEL,
    BINARY
};

static const tmill__option options[] = {
    TMILL_SETTING_OPTIONS("by default none in Parquet, and zstd in a .tmill file"),
    [OUTPUT] = {"output", 'o', "OUT", "the folder of the tables, or the trace's main file", TMILL_OUTPUT_PATH},
    [TO] = {"to", 0, "FORMAT", FORMATS "; may be left out when OUT's extension says it", TMILL_CHOICE(FORMATS)},
    [LAYOUT] = {"layout", 0, "tables|threads", "a folder for each table (the default), or a file for each thread",
                TMILL_CHOICE("tables|threads")},
    [TIME_UNIT] = TMILL_TIME_UNIT_OPTION,
    [WITH_IDS] = {"with-ids", 0, NULL, "add ids for joins, and the attributes table", TMILL_FLAG},
    [WITH_MATCHES] = {"with-matches", 0, NULL, "add a table of the matched messages, with their waiting times",
                      TMILL_FLAG},
    [WITH_WAITS] = {"with-waits", 0, NULL, "add tables of the waits and their delay costs", TMILL_FLAG},
    [WITH_ITERATIONS] = {"with-iterations", 0, NULL, "add a table of the main loop's steps", TMILL_FLAG},
    [LONG_FORM] = {"long-form", 0, NULL, "write OTF 1 with full keywords", TMILL_FLAG},
    [ZLIB_LEVEL] = {"zlib-level", 0, "N", "compress OTF 1, from 1 to 9", TMILL_NUMBER(0, 9)},
    [BINARY] = {"binary", 0, NULL, "write VTF3 in its binary form", TMILL_FLAG},
};

/* In the order of FORMATS. */
enum { PARQUET, CSV, SQLITE, TMILL, OTF2, OTF1, VTF3, PERFETTO, NVPROF, UNKNOWN };
enum {
    FOR_ALL = OPTION(OUTPUT) | OPTION(TO),
    FOR_TABLES = FOR_ALL | OPTION(TIME_UNIT) | OPTION(WITH_IDS) | OPTION(WITH_MATCHES) | OPTION(WITH_WAITS) |
                 OPTION(WITH_ITERATIONS),
    FOR_FOLDERS = FOR_TABLES | OPTION(LAYOUT) | OPTION(TMILL_SET_COMPRESSION),
    FOR_TMILL = FOR_ALL | (OPTION(TMILL_SETTING_OPTION_COUNT) - 1)
};

static const struct {
    const char *name, *extensions[3];
    unsigned options;           /* a bit for each that applies */
    tmill__trace_writer *write; /* NULL for tables */
} formats[UNKNOWN] = {
    [PARQUET] = {"parquet", {".parquet"}, FOR_FOLDERS, NULL},
    [CSV] = {"csv", {".csv"}, FOR_FOLDERS, NULL},
    [SQLITE] = {"sqlite", {".sqlite", ".sqlite3", ".db"}, FOR_TABLES, NULL},
    [TMILL] = {"tmill", {".tmill"}, FOR_TMILL, tmill__write_tmill},
    [OTF2] = {"otf2", {".otf2"}, FOR_ALL, tmill__write_otf2},
    [OTF1] = {"otf", {".otf"}, FOR_ALL | OPTION(LONG_FORM) | OPTION(ZLIB_LEVEL), tmill__write_otf1},
    [VTF3] = {"vtf3", {".vtf", ".vtf3", ".vpt"}, FOR_ALL | OPTION(BINARY), tmill__write_vtf3},
    [PERFETTO] = {"perfetto", {".pftrace", ".perfetto-trace", ".json"}, FOR_ALL, tmill__write_perfetto},
    [NVPROF] = {"nvprof", {".nvprof"}, FOR_ALL, tmill__write_nvprof},
};

static unsigned format_by_extension(const char *path) {
    for (unsigned format = 0; format < UNKNOWN; format++)
        for (size_t i = 0; i < TMILL_COUNT(formats->extensions) && formats[format].extensions[i]; i++)
            if (tmill__ends_with(path, formats[format].extensions[i])) return format;
    return UNKNOWN;
}

static bool is_folder(unsigned format) { return format == PARQUET || format == CSV; }

static tmill_status check_usage(tmill__session *session, unsigned format, const char *path) {
    if (format == UNKNOWN) return tmill__usage(session, "say what to write, with --to " FORMATS);
    for (unsigned i = 0; i < TMILL_COUNT(options); i++)
        if (session->given[i] && !(formats[format].options >> i & 1))
            return tmill__usage(session, "--%s does not apply to %s", options[i].name, formats[format].name);
    for (unsigned i = WITH_IDS; session->values[LAYOUT].number && i <= WITH_ITERATIONS; i++)
        if (session->given[i]) return tmill__usage(session, "--%s is for --layout tables", options[i].name);
    if (!is_folder(format) && tmill__ends_with(path, "/"))
        return tmill__usage(session, "-o takes the name of a file, such as %strace%s", path,
                            formats[format].extensions[0]);
    if (format == OTF2 && !tmill__ends_with(path, ".otf2"))
        return tmill__usage(session, "-o takes the anchor file, such as out/traces.otf2");
    if (format == OTF1 && !tmill__ends_with(path, ".otf"))
        return tmill__usage(session, "-o takes the master file, such as out/trace.otf");
    return TMILL_OK;
}

tmill_status tmill__take_table_options(tmill__session *session, unsigned compression, unsigned time_unit,
                                       tmill__table_options *tables) {
    /* In `convert` this option is a text, since it is also a setting of .tmill. */
    static const tmill__option as_choice = TMILL_COMPRESSION_OPTION;
    const char *text = session->given[compression];
    tmill__option_value zstd = {0};
    tmill_status status = text ? tmill__parse_option(session, &as_choice, text, &zstd) : TMILL_OK;
    tables->zstd = zstd.number;
    tables->seconds = tmill__number_or(session, time_unit, tables->csv);
    return tables->zstd && tables->csv ? tmill__usage(session, "--compression is for Parquet") : status;
}

/* Perfetto's flows come from matching the whole trace, and nvprof holds no messages. */
static tmill_status write_trace(const tmill__run *run, unsigned format, const tmill__write_options *writing,
                                tmill_error *err) {
    return format == PERFETTO || format == NVPROF ? formats[format].write(run, writing, err)
                                                  : tmill__write_copy(formats[format].write, run, writing, err);
}

static tmill_status write_output(tmill__session *session, unsigned format, const tmill__table_options *tables,
                                 const tmill__write_options *writing) {
    const tmill__run *run = &session->run;
    tmill_error *err = &session->err;
    if (is_folder(format))
        return (session->values[LAYOUT].number ? tmill__write_thread_tables : tmill__write_tables)(run, tables, err);
    tmill__run alone = *run; /* the first rank writes a file or an archive */
    tmill_status status = TMILL_OK;
    alone.rank_group = NULL;
    if (tmill__is_leader(run->rank_group))
        status = formats[format].write ? write_trace(&alone, format, writing, err)
                                       : tmill__write_sqlite(&alone, tables, err);
    return tmill__ranks_agree(run->rank_group, status, err);
}

static tmill_status warn_of_lost_attachments(tmill__session *session, unsigned format) {
    const tmill__attachments *found = &session->trace->attachments;
    const bool can_hold = format == TMILL || format == OTF2;
    if (!formats[format].write || (!found->snapshots && !found->thumbnails)) return TMILL_OK;
    if (can_hold && tmill__keeps_attachments(session->selection)) return TMILL_OK;
    tmill__buffer line = {0};
    tmill__add_count(&line, found->snapshots, "snapshot", "snapshots");
    tmill__buffer_text(&line, " and ");
    tmill__add_count(&line, found->thumbnails, "thumbnail", "thumbnails");
    tmill__buffer_format(&line, " are left out, since %s",
                         can_hold ? "the copy is filtered or salvaged" : "the output cannot hold them");
    const tmill_status status = tmill__add_warning(session, session->inputs, tmill__buffer_string(&line));
    free(line.at);
    return line.failed ? tmill__no_memory(&session->err) : status;
}

static tmill_status warn_of_capitals(tmill__session *session, unsigned format, const char *path) {
    if ((format != OTF2 && format != OTF1) || !strcmp(strrchr(path, '.'), formats[format].extensions[0]))
        return TMILL_OK;
    return tmill__add_warning(session, NULL,
                              format == OTF2 ? "tools that use libotf2 need the extension in lower case, as .otf2"
                                             : "tools that use libotf need the extension in lower case, as .otf");
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given, *path = given[OUTPUT];
    if (!path || !*path) return tmill__usage(session, "say where to write, with -o OUT");
    const unsigned format = (unsigned)tmill__number_or(session, TO, format_by_extension(path));
    const tmill__listed_table listed[] = {tmill__wait_tables[TMILL_WAITS_TABLE],
                                          tmill__wait_tables[TMILL_DELAY_COSTS_TABLE], tmill__iteration_table};
    const size_t first_listed = given[WITH_WAITS] ? 0 : TMILL_WAIT_TABLES;
    tmill__table_options tables = {.folder = path,
                                   .force = session->force,
                                   .csv = format == CSV,
                                   .with_ids = given[WITH_IDS] != NULL,
                                   .with_matches = given[WITH_MATCHES] != NULL,
                                   .listed = listed + first_listed,
                                   .listed_count = TMILL_WAIT_TABLES - first_listed + (given[WITH_ITERATIONS] != NULL)};
    tmill__configuration found = {.settings = TMILL_DEFAULT_SETTINGS};
    tmill_status status = check_usage(session, format, path);
    if (status == TMILL_OK && !formats[format].write)
        status = tmill__take_table_options(session, TMILL_SET_COMPRESSION, TIME_UNIT, &tables);
    if (status == TMILL_OK && format == TMILL) status = tmill__load_settings(session, &found);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status != TMILL_OK) return status;
    if (formats[format].write || tables.with_ids) tmill__keep_attributes(&session->inputs->selection);
    const tmill__write_options writing = {.path = path,
                                          .force = session->force,
                                          .settings = found.settings,
                                          .long_form = given[LONG_FORM] != NULL,
                                          .zlib_level = (int)session->values[ZLIB_LEVEL].number,
                                          .binary = given[BINARY] != NULL};
    tmill__catch_signals(session);
    status = write_output(session, format, &tables, &writing);
    if (status == TMILL_OK) status = warn_of_capitals(session, format, path);
    return status == TMILL_OK ? warn_of_lost_attachments(session, format) : status;
}

const tmill__command tmill__convert_command = {.name = "convert",
                                               .usage = "TRACE -o OUT [--to FORMAT] [OPTIONS]",
                                               .summary = "Write a trace as tables, or in another format",
                                               TMILL_OPTIONS(options),
                                               .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
                                               TMILL_OPERANDS(1, 1),
                                               .shares_work = true,
                                               .run = run};
