#include "cli/command.h"
#include "cli/serve.h"

enum { PORT, NO_OPEN };

static const cli_option options[] = {
    [PORT] = {"port", 0, "N", "listen here; 0 picks a free port, as does the default when 8645 is taken"},
    [NO_OPEN] = {"no-open", 0, NULL, "do not open a browser"},
};

static int run(cli_session *session) {
    const char *const *given = session->given;
    uint64_t port = 0;
    if (given[PORT] && !cli_number(session, "--port", given[PORT], 0, UINT16_MAX, &port)) return CLI_USAGE;
    return cli_serve(session, given[PORT] ? (int)port : CLI_USUAL_PORT, !given[NO_OPEN]);
}

const cli_command cli_view = {.name = "view",
                              .usage = "TRACE [--port N] [--no-open] [OPTIONS]",
                              .summary = "Show the timeline in a browser",
                              .options = options,
                              .option_count = TMILL_COUNT(options),
                              .shared = CLI_READING,
                              .least_operands = 1,
                              .most_operands = 1,
                              .run = run};
