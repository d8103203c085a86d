/* wrong ENDING: each of two ranks makes 1000 calls. Then rank 1 ends in the way named, or both wait for each other. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;

int main(int count, char **arguments) {
    int rank, value = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 1000; i++) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d\n", (int)getpid());
    fflush(stdout);
    const char *ending = rank ? arguments[1] : "";
    if (!strcmp(ending, "MPI_Abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (!strcmp(ending, "abort")) abort();
    if (!strcmp(ending, "fault")) *nowhere = 0;
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
