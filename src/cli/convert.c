#include "cli/settings.h"
#include "cli/table_options.h"

_Static_assert((int)CLI_SETTING_FLAGS == TMILL_CONVERT_OUTPUT, "the settings' flags come first");

static const cli_option options[] = {
    CLI_SETTING_OPTIONS("by default none in Parquet, and zstd in a .tmill file"),
    [TMILL_CONVERT_OUTPUT] = {"output", 'o', "OUT", "the folder of the tables, or the trace's main file"},
    [TMILL_CONVERT_TO] = {"to", 0, "FORMAT", TMILL_CONVERT_FORMATS "; may be left out when OUT's extension says it"},
    [TMILL_CONVERT_LAYOUT] = {"layout", 0, "tables|threads",
                              "a folder for each table (the default), or a file for each thread"},
    [TMILL_CONVERT_TIME_UNIT] = CLI_TIME_UNIT_OPTION,
    [TMILL_CONVERT_WITH_IDS] = {"with-ids", 0, NULL, "add ids for joins, and the attributes table"},
    [TMILL_CONVERT_WITH_MATCHES] = {"with-matches", 0, NULL,
                                    "add a table of the matched messages, with their waiting times"},
    [TMILL_CONVERT_LONG_FORM] = {"long-form", 0, NULL, "write OTF 1 with full keywords"},
    [TMILL_CONVERT_ZLIB_LEVEL] = {"zlib-level", 0, "N", "compress OTF 1, from 1 to 9"},
    [TMILL_CONVERT_BINARY] = {"binary", 0, NULL, "write VTF3 in its binary form"},
};

static int run(cli_session *session) {
    tmill__conversion conversion;
    if (tmill__conversion_prepare(&conversion, session->given, session->force, &session->err) != TMILL_OK)
        return cli_usage(session, "%s", session->err.message);
    if (conversion.has_settings) {
        tmill__configuration found;
        int exit_status = cli_load_settings(session, &found);
        if (exit_status != CLI_OK) return exit_status;
        conversion.writing.settings = found.settings;
    }
    tmill_status status = cli_open(session, session->operands[0]);
    cli_catch_signals(session);
    return cli_finish(session, status == TMILL_OK ? tmill__convert(&session->run, &conversion, &session->err) : status);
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
