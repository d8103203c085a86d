/* stuck MODE: three ranks that never finish. Each says that it is about to make its last call. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int value, values[3];

static void receive(int from, int tag) { MPI_Recv(&value, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static __attribute__((noinline)) void compute(void) {
    for (volatile long i = 0; i < 30000000; i++) continue;
    puts("last call");
    fflush(stdout);
    for (;;) pause();
}

static void exchange(int rank) {
    MPI_Request requests[2];
    MPI_Isend(&values[0], 1, MPI_INT, (rank + 1) % 3, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, (rank + 2) % 3, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int count, char **words) {
    int rank = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    const char *mode = words[1];
    if (!strcmp(mode, "slow") && rank == 2) compute();
    puts("last call");
    fflush(stdout);
    if (!strcmp(mode, "slow")) exchange(rank), exchange(rank);
    if (!strcmp(mode, "ring")) MPI_Ssend(&value, 1, MPI_INT, (rank + 1) % 3, 5, MPI_COMM_WORLD);
    if (!strcmp(mode, "pair") && rank) receive(3 - rank, 7);
    if (!strcmp(mode, "barrier") && rank == 1) receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
    if (!strcmp(mode, "barrier")) MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
