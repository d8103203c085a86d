/* tracemill-mpi: the ranks of MPI_COMM_WORLD as a rank group. MPI's own failures end the run, as they do by default. */
#include "cli/launch_roll_call.h"

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { DATA, ALARM, PIECE = 1 << 20 };

#define FAILED UINT64_MAX /* in place of a size */

static bool started, abandoned;
static int alarms_raised;
static const tmill__run *job;

/* An alarm is an empty message to every rank. Ranks only probe for it while they work, and cli_leave() receives it. */
static void raise_alarm(tmill__rank_group *rank_group) {
    if (alarms_raised || abandoned) return;
    alarms_raised = 1;
    for (unsigned rank = 0; rank < rank_group->size; rank++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Send_init(NULL, 0, MPI_BYTE, (int)rank, ALARM, MPI_COMM_WORLD, &request);
        MPI_Start(&request);
        MPI_Request_free(&request); /* the send still completes */
    }
}

static bool hears_alarm(tmill__rank_group *rank_group) {
    int heard = 0;
    if (abandoned) return true;
    MPI_Iprobe(MPI_ANY_SOURCE, ALARM, MPI_COMM_WORLD, &heard, MPI_STATUS_IGNORE);
    return heard;
}

static bool is_signalled(void) { return tmill__run_check(job, NULL) != TMILL_OK; }

/* When a rank dies, the launcher signals the others and kills them a second later, or once another has ended. So after
 * a signal a wait is soon given up, first by the leader, which has output to remove. MPI is then used no more. */
static bool await(MPI_Request *request) {
    double deadline = 0;
    for (int done = 0; !abandoned;) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done) break;
        if (!is_signalled()) continue;
        if (deadline == 0) deadline = cli_seconds() + (tmill__is_leader(job->rank_group) ? 0.25 : 5);
        abandoned = cli_seconds() > deadline;
    }
    return !abandoned;
}

/* One piece from or to a rank, or from the leader to all if `peer` is negative. */
static bool transfer_piece(void *bytes, size_t size, int peer, bool sending) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (abandoned) return false;
    if (is_signalled()) raise_alarm(job->rank_group);
    if (peer < 0)
        MPI_Ibcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    else if (sending)
        MPI_Isend(bytes, (int)size, MPI_BYTE, peer, DATA, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(bytes, (int)size, MPI_BYTE, peer, DATA, MPI_COMM_WORLD, &request);
    return await(&request); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Wait() could not be given up */
}

static void send_buffer(const tmill__buffer *bytes, int peer) {
    uint64_t size = bytes->failed ? FAILED : bytes->count;
    transfer_piece(&size, sizeof size, peer, true);
    for (size_t done = 0; size != FAILED && done < size; done += PIECE)
        transfer_piece(bytes->at + done, TMILL_MIN(size - done, PIECE), peer, true);
}

static void receive_buffer(tmill__buffer *bytes, int peer) {
    static char piece[PIECE]; /* so that all is received even if memory runs out */
    uint64_t size = 0;
    transfer_piece(&size, sizeof size, peer, false);
    bytes->count = 0;
    bytes->failed = size == FAILED;
    for (size_t done = 0; size != FAILED && done < size; done += PIECE)
        if (transfer_piece(piece, TMILL_MIN(size - done, PIECE), peer, false))
            tmill__buffer_add(bytes, piece, TMILL_MIN(size - done, PIECE));
    bytes->failed |= abandoned;
}

static void send_to(tmill__rank_group *rank_group, unsigned to, const tmill__buffer *bytes) {
    send_buffer(bytes, (int)to);
}

static void receive_from(tmill__rank_group *rank_group, unsigned from, tmill__buffer *bytes) {
    receive_buffer(bytes, (int)from);
}

static void broadcast(tmill__rank_group *rank_group, tmill__buffer *bytes) {
    rank_group->rank ? receive_buffer(bytes, -1) : send_buffer(bytes, -1);
}

static tmill__rank_group world = {0, 1, send_to, receive_from, broadcast, raise_alarm, hears_alarm};

static bool all_have_the_same_job(char **argv) {
    char folder[PATH_MAX] = "";
    uint64_t hash = getcwd(folder, sizeof folder) ? tmill__hash_bytes(folder, strlen(folder)) : 0;
    for (char **word = argv + 1; *word; word++) hash = tmill__hash(hash) ^ tmill__hash_bytes(*word, strlen(*word));
    uint64_t both[] = {hash, ~hash};
    MPI_Allreduce(MPI_IN_PLACE, both, 2, MPI_UINT64_T, MPI_BAND, MPI_COMM_WORLD);
    return both[0] == ~both[1];
}

/* Ranks that are not bound to cores share their node's. */
static void share_cores(tmill__session *session) {
    MPI_Comm node = MPI_COMM_NULL;
    int ranks = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    unsigned share = (unsigned)TMILL_MAX(sysconf(_SC_NPROCESSORS_ONLN) / ranks, 1);
    if (!session->threads_given) session->run.threads = TMILL_MIN(session->run.threads, share);
}

/* Under a launcher that does not speak its protocol, an MPI aborts in MPI_Init or takes each rank for a whole run. */
static bool suits_launcher(void) {
#ifdef OPEN_MPI
    return getenv("PMIX_RANK") != NULL;
#else
    return getenv("PMI_RANK") || getenv("PMI_ID") || getenv("PALS_RANKID");
#endif
}

bool cli_join(tmill__session *session) {
    static const char unsuited[] = "this launcher does not start the MPI that tracemill-mpi was built for";
    cli_task task;
    int provided = 0, rank = 0, size = 0;
    if (!cli_find_task(session, &task)) return true;
    const cli_workers workers = cli_roll_call(session, &task, task.is_forced || suits_launcher() ? NULL : unsuited);
    if (workers != CLI_ALL_RANKS) return workers == CLI_THIS_RANK;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    started = true;
    job = &session->run;
    if (size == 1 && task.launch.size > 1) {
        if (!task.launch.rank) tmill__log(session, TMILL_LOG_WARN, "%s, so rank 0 does this job alone", unsuited);
        return !task.launch.rank;
    }
    share_cores(session);
    if (provided < MPI_THREAD_SERIALIZED) session->run.threads = 1;
    world.rank = (unsigned)rank;
    world.size = (unsigned)size;
    if (all_have_the_same_job(cli_terminal_of(session)->argv)) session->run.rank_group = &world;
    if (!rank) cli_roll_call_remove();
    return true;
}

void cli_leave(tmill__session *session) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (!started || abandoned) return;
    fflush(stdout);
    /* No rank gets past this before all have tidied up, since a launcher ends the others once one has failed. */
    MPI_Iallreduce(MPI_IN_PLACE, &alarms_raised, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    const bool all_came = await(&request); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): as in transfer_piece() */
    if (!all_came) return;
    for (; alarms_raised; alarms_raised--)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, ALARM, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
