/* Running under an MPI launcher. The plain program and tracemill-mpi each have their own cli_join() and cli_leave(). */
#ifndef TMILL_CLI_LAUNCH_H
#define TMILL_CLI_LAUNCH_H

#include "cli/session.h"

typedef struct cli_launch {
    unsigned rank, size; /* 0 of 1 without a launcher */
} cli_launch;

cli_launch cli_find_launch(void);

/* For a rank that has no way to reach the others: the first does all the work. Returns whether this is that one. */
bool cli_work_alone(cli_session *session, cli_launch launch, const char *why);

/* Sets session->run.rank group if the work is shared. False if this process has nothing to do. */
bool cli_join(cli_session *session);
void cli_leave(cli_session *session);

#endif
