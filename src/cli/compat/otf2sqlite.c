#include "cli/command.h"

static int run(cli_session *session) { return cli_usage(session, "not built yet"); }

const cli_command cli_otf2sqlite = {
    .name = "otf2sqlite", .usage = "", .summary = "Not built yet", .is_tool = true, .run = run};
