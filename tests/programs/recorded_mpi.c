/* Messages round a ring and a collective, for EZTrace to record. */
#include <mpi.h>

int main(int argc, char **argv) {
    int rank = 0, size = 0, out[8] = {0}, in[8];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 1; step <= 8; step++) {
        if (!rank) MPI_Send(out, step, MPI_INT, 1, step, MPI_COMM_WORLD);
        MPI_Recv(in, step, MPI_INT, (rank + size - 1) % size, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank) MPI_Send(out, step, MPI_INT, (rank + 1) % size, step, MPI_COMM_WORLD);
        MPI_Allreduce(out, in, step, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
