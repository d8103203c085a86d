#include "cli/installed.h"
#include "cli/serve.h"

#include <unistd.h>

tmill_status cli_serve(tmill__session *session, int port, bool browse) {
    tmill__path program;
    if (!cli_find_installed(TMILL_LIBRARIES_FROM_BIN, "tracemill-view", program))
        return tmill__fail(&session->err, TMILL_ERR_IO, NULL, TMILL_NO_OFFSET,
                           "the viewer's program tracemill-view is missing from this installation");
    execv(program, cli_terminal_of(session)->argv);
    return tmill__fail_system(&session->err, program, "cannot run");
}
