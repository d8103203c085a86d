/* One clock for all ranks.
 *
 * Ranks on one kernel and in one time namespace read the same monotonic clock, and need no correction among themselves.
 * If the run has several clocks, the first rank on each exchanges messages with rank 0, within MPI_Init and again
 * within MPI_Finalize. A message cannot arrive before it is sent, so each exchange bounds the offset from both sides,
 * and the middle of the tightest bounds is taken. The reader interpolates between the two measurements, which removes
 * drift. */
#include "tracer/mpi/wrappers/wrappers.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

enum { EXCHANGES = 50 };

static bool has_several_clocks;
static MPI_Comm same_clock, leaders; /* `leaders` has the first rank on each clock, and is null on the others */

static uint64_t clock_identity(void) {
    static const char *const paths[] = {"/proc/sys/kernel/random/boot_id", "/proc/self/timens_offsets"};
    char text[TMILL_COUNT(paths)][256] = {{0}};
    for (size_t i = 0; i < TMILL_COUNT(paths); i++) {
        int fd = open(paths[i], O_RDONLY | O_CLOEXEC);
        if ((fd < 0 || read(fd, text[i], sizeof *text) <= 0) && !i) gethostname(text[i], sizeof *text);
        if (fd >= 0) close(fd);
    }
    return tmill__hash_bytes(text, sizeof text);
}

/* It yields, since on a crowded node the other side may need this very CPU. */
static uint64_t receive_time(int from) {
    uint64_t time = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI_Irecv(&time, 1, MPI_UINT64_T, from, 0, leaders, &request);
    for (int done = 0, tries = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done; tries++)
        if (tries > 1000) sched_yield();
    return time;
}

static void send_time(int to) {
    uint64_t now = tracer_now();
    PMPI_Send(&now, 1, MPI_UINT64_T, to, 0, leaders);
}

static int64_t ask_rank_0(void) {
    int64_t least = INT64_MIN, most = INT64_MAX;
    for (int i = 0; i < EXCHANGES; i++) {
        uint64_t before = tracer_now();
        send_time(0);
        uint64_t theirs = receive_time(0), after = tracer_now();
        least = TMILL_MAX(least, (int64_t)(theirs - after));
        most = TMILL_MIN(most, (int64_t)(theirs - before));
    }
    return least + (most - least) / 2;
}

static void measure(bool is_first) {
    int64_t found[2] = {0}; /* when, and the offset then */
    int rank = 0, count = 0;
    if (leaders != MPI_COMM_NULL) {
        PMPI_Comm_rank(leaders, &rank);
        PMPI_Comm_size(leaders, &count);
    }
    for (int other = 1; !rank && other < count; other++) {
        for (int i = 0; i < EXCHANGES; i++) {
            receive_time(other);
            send_time(other);
        }
    }
    if (rank) {
        found[1] = ask_rank_0();
        found[0] = (int64_t)tracer_now();
    }
    PMPI_Bcast(found, 2, MPI_INT64_T, 0, same_clock);
    if (!found[0]) return;
    /* A reader needs two points, also of a run that never gets to MPI_Finalize. */
    if (is_first) tmill__tracer_clock_offset((uint64_t)found[0] - 1, found[1]);
    tmill__tracer_clock_offset((uint64_t)found[0], found[1]);
}

void mpi_start_clocks(int rank, int ranks) {
    if (ranks < 2) return;
    if (!tmill__tracer_has_all_ranks((uint32_t)ranks)) return;
    uint64_t own = clock_identity() >> 1, extremes[2] = {own, INT64_MAX - own};
    PMPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    has_several_clocks = extremes[0] != INT64_MAX - extremes[1];
    if (!has_several_clocks) return;
    /* A colour has 31 bits, so it takes two splits to tell thousands of nodes apart for certain. */
    MPI_Comm alike = MPI_COMM_NULL;
    int place = 0;
    PMPI_Comm_split(MPI_COMM_WORLD, (int)(own & INT32_MAX), rank, &alike);
    PMPI_Comm_split(alike, (int)(own >> 32), rank, &same_clock);
    PMPI_Comm_free(&alike);
    PMPI_Comm_rank(same_clock, &place);
    PMPI_Comm_split(MPI_COMM_WORLD, place ? MPI_UNDEFINED : 0, rank, &leaders);
    measure(true);
    PMPI_Barrier(MPI_COMM_WORLD); /* or the ranks that were measured last would start late */
}

void mpi_end_clocks(void) {
    if (!has_several_clocks) return;
    has_several_clocks = false;
    measure(false);
    PMPI_Comm_free(&same_clock);
    if (leaders != MPI_COMM_NULL) PMPI_Comm_free(&leaders);
}
