/* A time-step loop on a ring of MPI ranks, in which the last rank takes three times as long to assemble. The others
 * wait for it in the halo exchange and the allreduce. Sleeping stands in for work, so ranks may share cores.
 *
 * EZTrace records the MPI calls by itself; enter() and leave() add the program's own functions. */
#include <eztrace-lib/eztrace.h>
#include <mpi.h>
#include <time.h>

enum { STEPS = 50, HALO_CELLS = 512, HALO_TAG = 7 };
enum { ASSEMBLE_US = 2000, SLOW_ASSEMBLE_US = 3 * ASSEMBLE_US, SOLVE_US = 3000 };

typedef enum { TIME_STEP, ASSEMBLE, EXCHANGE_HALO, SOLVE, FUNCTIONS } function;
static const char *const function_names[FUNCTIONS] = {"time_step", "assemble", "exchange_halo", "solve"};
static int regions[FUNCTIONS];

static void enter(function entered) {
    EZT_OTF2_EvtWriter_Enter(evt_writer, NULL, ezt_get_timestamp(), regions[entered]);
}

static void leave(function left) { EZT_OTF2_EvtWriter_Leave(evt_writer, NULL, ezt_get_timestamp(), regions[left]); }

/* EZTrace starts each rank's clock on its own, milliseconds apart on shared cores, and messages then seem to arrive
 * before they are sent. The ranks share one machine, so its clock tells how far to move each to the earliest start. */
static void align_clocks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t own_start = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - (int64_t)ezt_get_timestamp(), earliest;
    PMPI_Allreduce(&own_start, &earliest, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD); /* PMPI: not recorded */
    first_timestamp -= (OTF2_TimeStamp)(own_start - earliest);
}

static void work(long microseconds) { nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL); }

static void assemble(int rank, int ranks) {
    enter(ASSEMBLE);
    work(rank == ranks - 1 ? SLOW_ASSEMBLE_US : ASSEMBLE_US);
    leave(ASSEMBLE);
}

/* Even ranks send first and odd ranks receive first, so the blocking calls cannot deadlock. */
static void exchange_halo(int rank, int ranks) {
    static double edge[HALO_CELLS], halo[HALO_CELLS];
    int right = (rank + 1) % ranks, left = (rank + ranks - 1) % ranks;
    enter(EXCHANGE_HALO);
    if (rank % 2 == 0) MPI_Send(edge, HALO_CELLS, MPI_DOUBLE, right, HALO_TAG, MPI_COMM_WORLD);
    MPI_Recv(halo, HALO_CELLS, MPI_DOUBLE, left, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank % 2 == 1) MPI_Send(edge, HALO_CELLS, MPI_DOUBLE, right, HALO_TAG, MPI_COMM_WORLD);
    leave(EXCHANGE_HALO);
}

static void solve(void) {
    double own_residual = 1, residual;
    enter(SOLVE);
    work(SOLVE_US);
    MPI_Allreduce(&own_residual, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    leave(SOLVE);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < FUNCTIONS; i++) regions[i] = ezt_otf2_register_function(function_names[i]);
    align_clocks();

    for (int step = 0; step < STEPS; step++) {
        enter(TIME_STEP);
        assemble(rank, ranks);
        exchange_halo(rank, ranks);
        solve();
        leave(TIME_STEP);
    }
    ezt_finalize_thread(); /* or EZTrace would leave its last two regions in the wrong order */
    MPI_Finalize();
    return 0;
}
