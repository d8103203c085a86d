#include "cli/installed.h"
#include "cli/serve.h"

#include <unistd.h>

int cli_serve(cli_session *session, int port, bool browse) {
    tmill__path program;
    if (!cli_find_installed(TMILL_LIBRARIES_FROM_BIN, "tracemill-view", program)) {
        cli_log(session, CLI_ERROR, "the viewer's program tracemill-view is missing from this installation");
        return CLI_FAILURE;
    }
    execv(program, session->argv);
    return cli_finish(session, tmill__fail_system(&session->err, program, "cannot run"));
}
