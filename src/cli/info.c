#include "cli/result.h"

#include "cli/info_structure.h"
#include "profile/info.h"

enum { JSON, OUTPUT, RECOUNT, STRUCTURE };

static const cli_option options[] = {
    [JSON] = {"json", 0, NULL, "as JSON"},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json; otherwise stdout"},
    [RECOUNT] = {"recount", 0, NULL, "decode every event, even if a summary is stored"},
    [STRUCTURE] = {"structure", 0, NULL, "the sequences and loops, with their counts and times"},
};

static int run(cli_session *session) {
    const char *const *given = session->given;
    cli_result result = {0};
    tmill__buffer *out = &result.sink.text;
    if (given[STRUCTURE] && given[RECOUNT]) return cli_usage(session, "--recount does not apply to --structure");
    if (!cli_result_options(&result, session, given[JSON], given[OUTPUT])) return CLI_USAGE;
    tmill_status status = cli_open(session, session->operands[0]);
    if (status == TMILL_OK) status = cli_result_open(&result, session, session->trace);
    if (status == TMILL_OK && given[STRUCTURE])
        status = cli_show_structure(session, given[JSON] != NULL, &result.sink);
    else if (status == TMILL_OK)
        status = tmill__write_info(&session->run, given[RECOUNT] != NULL, given[JSON] ? NULL : out,
                                   given[JSON] ? out : NULL, &session->err);
    return cli_finish(session, cli_result_end(&result, session, status));
}

const cli_command cli_info = {.name = "info",
                              .usage = "TRACE [OPTIONS]",
                              .summary = "Show what is in a trace",
                              .options = options,
                              .option_count = TMILL_COUNT(options),
                              .shared = CLI_READING | CLI_FORCE,
                              .least_operands = 1,
                              .most_operands = 1,
                              .run = run};
