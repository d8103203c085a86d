#include "cli/command.h"

static int run(cli_session *session) { return cli_usage(session, "not built yet"); }

const cli_command cli_analyze = {.name = "analyze", .usage = "", .summary = "Not built yet", .run = run};
