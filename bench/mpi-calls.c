/* mpi-calls KIND ROUNDS: one rank makes MPI calls that wait for nobody, ten functions deep, and prints how many. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __attribute__((noinline)) long call(const char *kind, long rounds, int depth) {
    volatile long calls = 0; /* which keeps each level a frame */
    int in = 0, out = 0;
    MPI_Request request;
    if (depth) {
        calls = call(kind, rounds, depth - 1);
    } else if (!strcmp(kind, "allreduce")) {
        for (; calls < rounds; calls++) MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else {
        for (; calls < 3 * rounds; calls += 3) {
            MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    return calls;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    MPI_Init(&count, &arguments);
    printf("%ld\n", call(arguments[1], strtol(arguments[2], NULL, 10), 10));
    return MPI_Finalize();
}
