#include "cli/table_options.h"

enum { OUTPUT, TO, LAYOUT, COMPRESSION, TIME_UNIT, WITH_IDS };
enum { PARQUET, CSV, UNKNOWN };

#define FORMATS "parquet|csv"

static const cli_option options[] = {
    [OUTPUT] = {"output", 'o', "OUT", "the folder to write"},
    [TO] = {"to", 0, FORMATS, "may be left out when OUT's extension says it"},
    [LAYOUT] = {"layout", 0, "tables|threads", "a folder for each table (the default), or a file for each thread"},
    [COMPRESSION] = CLI_COMPRESSION_OPTION,
    [TIME_UNIT] = CLI_TIME_UNIT_OPTION,
    [WITH_IDS] = {"with-ids", 0, NULL, "add ids for joins, and the attributes table"},
};

static int run(cli_session *session) {
    const char *const *given = session->given;
    if (!given[OUTPUT] || !*given[OUTPUT]) return cli_usage(session, "say where to write, with -o OUT");
    unsigned format = UNKNOWN, threads = 0;
    if (tmill__ends_with(given[OUTPUT], ".parquet")) format = PARQUET;
    if (tmill__ends_with(given[OUTPUT], ".csv")) format = CSV;
    if (!cli_choice(session, "--to", given[TO], FORMATS, &format) ||
        !cli_choice(session, "--layout", given[LAYOUT], "tables|threads", &threads))
        return CLI_USAGE;
    if (format == UNKNOWN) return cli_usage(session, "say what to write, with --to " FORMATS);
    if (threads && given[WITH_IDS]) return cli_usage(session, "--with-ids is for --layout tables");
    tmill__table_options tables = {
        .folder = given[OUTPUT], .force = session->force, .csv = format == CSV, .with_ids = given[WITH_IDS] != NULL};
    if (!cli_table_options(session, given[COMPRESSION], given[TIME_UNIT], &tables)) return CLI_USAGE;
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    if (status == TMILL_OK)
        status = (threads ? tmill__write_thread_tables : tmill__write_tables)(&session->run, &tables, &session->err);
    return cli_finish(session, status);
}

const cli_command cli_convert = {.name = "convert",
                                 .usage = "TRACE -o OUT [--to FORMAT] [OPTIONS]",
                                 .summary = "Write a trace as Parquet or CSV tables",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_READING | CLI_FORCE,
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .shares_work = true,
                                 .run = run};
