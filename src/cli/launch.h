/* Running under an MPI launcher. The plain program and tracemill-mpi each have their own cli_join() and cli_leave(). */
#ifndef TMILL_CLI_LAUNCH_H
#define TMILL_CLI_LAUNCH_H

#include "cli/terminal.h"

typedef struct cli_launch {
    unsigned rank, size; /* 0 of 1 without a launcher */
} cli_launch;

cli_launch cli_find_launch(void);

/* For a rank that has no way to reach the others: the first does all the work. Returns whether this is that one. */
bool cli_work_alone(tmill__session *session, cli_launch launch, const char *why);

/* Sets session->run.rank_group if the work is shared. False if this process has nothing to do. */
bool cli_join(tmill__session *session);
void cli_leave(tmill__session *session);

#endif
