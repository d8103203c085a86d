#include "cli/command.h"

#include "cli/info_structure.h"
#include "profile/info.h"

enum { JSON, RECOUNT, STRUCTURE };

static const cli_option options[] = {
    [JSON] = {"json", 0, NULL, "as JSON"},
    [RECOUNT] = {"recount", 0, NULL, "decode every event, even if a summary is stored"},
    [STRUCTURE] = {"structure", 0, NULL, "the sequences and loops, with their counts and times"},
};

static int run(cli_session *session) {
    tmill__buffer out = {0};
    if (session->given[STRUCTURE] && session->given[RECOUNT])
        return cli_usage(session, "--recount does not apply to --structure");
    tmill_status status = cli_open(session, session->operands[0]);
    if (status == TMILL_OK && session->given[STRUCTURE])
        return cli_finish(session, cli_show_structure(session, session->given[JSON] != NULL));
    if (status == TMILL_OK)
        status = tmill__write_info(&session->run, session->given[RECOUNT] != NULL, session->given[JSON] ? NULL : &out,
                                   session->given[JSON] ? &out : NULL, &session->err);
    if (status == TMILL_OK) status = cli_write_stdout(session, &out);
    free(out.at);
    return cli_finish(session, status);
}

const cli_command cli_info = {.name = "info",
                              .usage = "TRACE [OPTIONS]",
                              .summary = "Show what is in a trace",
                              .options = options,
                              .option_count = TMILL_COUNT(options),
                              .shared = CLI_READING,
                              .least_operands = 1,
                              .most_operands = 1,
                              .run = run};
