/* The plain program under a launcher. */
#include "cli/installed.h"
#include "cli/launch_roll_call.h"

#include <unistd.h>

bool cli_join(tmill__session *session) {
    cli_task task;
    tmill__path program;
    if (!cli_find_task(session, &task)) return true;
    if (task.is_direct && session->command->shares_work && cli_find_installed(".", "tracemill-mpi", program))
        execv(program, cli_terminal_of(session)->argv);
    return cli_roll_call(session, &task, "tracemill-mpi is not installed") == CLI_THIS_RANK;
}

void cli_leave(tmill__session *session) {}
