/* Deciding, without MPI, which of a launch's ranks do a job. */
#ifndef TMILL_CLI_LAUNCH_ROLL_CALL_H
#define TMILL_CLI_LAUNCH_ROLL_CALL_H

#include "cli/launch.h"

typedef enum { CLI_ALL_RANKS, CLI_THIS_RANK, CLI_ANOTHER_RANK } cli_workers;

/* `obstacle` says why this program cannot start MPI, or is NULL. With CLI_ANOTHER_RANK, the session has its exit
 * status. */
cli_workers cli_roll_call(tmill__session *session, const cli_task *task, const char *obstacle);

/* After CLI_ALL_RANKS, one rank calls this once all have started MPI. */
void cli_roll_call_remove(void);

/* Tells the ranks that wait for this one how the job ended. Does nothing if there was no roll call. */
void cli_roll_call_end(int exit_status);

#endif
