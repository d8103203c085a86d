/* The plain program under a launcher. */
#include "cli/installed.h"
#include "cli/launch.h"

#include <unistd.h>

bool cli_join(tmill__session *session) {
    cli_launch launch = cli_find_launch();
    tmill__path program;
    if (launch.size < 2) return true;
    if (cli_find_installed(".", "tracemill-mpi", program)) execv(program, cli_terminal_of(session)->argv);
    return cli_work_alone(session, launch, "tracemill-mpi is not installed");
}

void cli_leave(tmill__session *session) {}
