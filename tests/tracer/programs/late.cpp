// late MODE: rank 1 computes in solver::compute_flux while the others do next to nothing. MODE says how they then meet.
// In the mode "sleep", rank 1 also sleeps for longer than that.
#include <mpi.h>

#include <ctime>
#include <string>
#include <unistd.h>

namespace solver {
volatile double sum;

__attribute__((noinline)) void compute_flux(long milliseconds) {
    /* Asking for the time lets the kernel switch threads between its ticks, and samples come only at ticks. */
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 2000000; i++) sum = sum + i;
}
} // namespace solver

int main(int count, char **arguments) {
    int rank, ranks, periodic = 1, got[2];
    void *memory;
    MPI_Comm ring;
    MPI_Win window;
    MPI_Request requests[2];
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const std::string mode = arguments[1];
    const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &ring);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, ring, &memory, &window);
    for (int step = 0; step < 4; step++) {
        solver::compute_flux(rank == 1 ? 60 : 0);
        if (mode == "sleep" && rank == 1) usleep(300000);
        if (mode == "waitall") {
            MPI_Irecv(got, 1, MPI_INT, left, 0, ring, &requests[0]);
            MPI_Isend(&rank, 1, MPI_INT, right, 0, ring, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        } else if (mode == "iallreduce") {
            MPI_Iallreduce(&rank, got, 1, MPI_INT, MPI_SUM, ring, requests);
            MPI_Wait(requests, MPI_STATUS_IGNORE);
        } else if (mode == "neighbor") {
            MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, ring);
        } else {
            MPI_Win_fence(0, window);
        }
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
