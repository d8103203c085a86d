#include "cli/command.h"

static int run(cli_session *session) { return cli_usage(session, "not built yet"); }

const cli_command cli_diff = {.name = "diff", .usage = "", .summary = "Not built yet", .run = run};
