/* imbalanced PATTERN RANK: an MPI program in which that rank spends longer in "assemble" than the others.
 *
 * "reduce" then has an allreduce. "smooth" first has longer work that is equal on all ranks. "chain" passes a message
 * from the slow rank through all the others, which wait for their neighbours. */
#include <dlfcn.h>
#include <mpi.h>
#include <otf2/otf2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 2, USUAL_US = 2000, SLOW_US = 100000 };

static void *loaded(const char *name) {
    void *found = dlsym(dlopen(NULL, RTLD_LAZY), name);
    if (!found) abort();
    return found;
}

static uint64_t now(void) {
    double (**clock)(void) = loaded("EZT_MPI_Wtime");
    return (uint64_t)((*clock)() * 1e9);
}

/* Debian's EZTrace has no module for a program's own functions, so this records one as its modules do. */
static void work(const char *name, unsigned microseconds) {
    int (*define)(const char *) = loaded("ezt_otf2_register_function");
    OTF2_EvtWriter **writer = loaded("evt_writer");
    const uint64_t *origin = loaded("first_timestamp");
    const OTF2_RegionRef region = (OTF2_RegionRef)define(name);
    OTF2_EvtWriter_Enter(*writer, NULL, now() - *origin, region);
    usleep(microseconds);
    OTF2_EvtWriter_Leave(*writer, NULL, now() - *origin, region);
}

static void solve(const char *pattern, int rank, int size, int slow) {
    int value = rank, sum = 0;
    work("assemble", rank == slow ? SLOW_US : USUAL_US);
    if (!strcmp(pattern, "smooth")) work("smooth", SLOW_US + SLOW_US / 4);
    if (!strcmp(pattern, "chain")) {
        if (rank != slow) MPI_Recv(&value, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if ((rank + 1) % size != slow) MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    }
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD); /* EZTrace holds rank 0 up while it makes its files */
    for (int step = 0; argc == 3 && step < STEPS; step++) solve(argv[1], rank, size, (int)strtol(argv[2], NULL, 10));

    /* EZTrace 2.0 records that these begin, and not that they complete. */
    int received = 0;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, (rank + size - 1) % size, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return 0;
}
