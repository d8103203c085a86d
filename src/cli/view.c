#include "cli/command.h"
#include "cli/serve.h"

enum { PORT, NO_OPEN };

static const tmill__option options[] = {
    [PORT] = {"port", 0, "N", "listen here; 0 picks a free port, as does the default when 8645 is taken",
              TMILL_NUMBER(0, UINT16_MAX)},
    [NO_OPEN] = {"no-open", 0, NULL, "do not open a browser", TMILL_FLAG},
};

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    return cli_serve(session, given[PORT] ? (int)session->values[PORT].number : CLI_USUAL_PORT, !given[NO_OPEN]);
}

const tmill__command cli_view = {.name = "view",
                                 .usage = "TRACE [--port N] [--no-open] [OPTIONS]",
                                 .summary = "Show the timeline in a browser",
                                 TMILL_OPTIONS(options),
                                 .shared = TMILL_TAKES_READING,
                                 TMILL_OPERANDS(1, 1),
                                 .run = run};
