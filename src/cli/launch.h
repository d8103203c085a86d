/* Running under a launcher such as mpirun or srun. The plain program and tracemill-mpi each have their own cli_join()
 * and cli_leave(). */
#ifndef TMILL_CLI_LAUNCH_H
#define TMILL_CLI_LAUNCH_H

#include "cli/terminal.h"

typedef struct cli_launch {
    unsigned rank, size;  /* 0 of 1 without a launcher */
    bool may_be_larger;   /* the launcher does not tell the size, so `size` is the least that it can be */
    const char *variable; /* the one that holds the rank */
} cli_launch;

cli_launch cli_find_launch(void);

/* This process's place in a launch of several ranks. */
typedef struct cli_task {
    cli_launch launch;
    bool is_direct; /* the launcher started this program and no other, so it may start MPI */
    bool is_forced; /* the user says that every rank runs this command, and that MPI works */
    uint64_t job;   /* the same for the ranks of one launch that have the same command; 0 if the launch has no id */
} cli_task;

/* False if this process works as it would without a launcher. */
bool cli_find_task(tmill__session *session, cli_task *task);

/* Sets session->run.rank_group if the work is shared. False if this process has nothing to do. */
bool cli_join(tmill__session *session);
void cli_leave(tmill__session *session);

#endif
