/* Each rank of a ring sends its edge to the right, and then receives one from the left. That works while MPI buffers
 * the message, and hangs once it is too large. docs/guides/hung-job.md finds the deadlock.
 *
 *   halo [CELLS] */
#include <mpi.h>
#include <stdlib.h>

enum { MOST_CELLS = 1000000, HALO_TAG = 7 };
static double edge[MOST_CELLS], halo[MOST_CELLS];

static void exchange_halo(int cells, int left, int right) {
    MPI_Send(edge, cells, MPI_DOUBLE, right, HALO_TAG, MPI_COMM_WORLD);
    MPI_Recv(halo, cells, MPI_DOUBLE, left, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    long cells = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    if (cells < 0 || cells > MOST_CELLS) return 2;
    int rank = 0, ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    exchange_halo((int)cells, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
    MPI_Finalize();
    return 0;
}
