/* Uses each kind of MPI communication on four ranks, and checks what it gets. It prints "ok" on rank 0. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the calls that start and complete requests */

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

enum { RANKS = 4, MANY = 40, THREADS = 2, THREAD_ROUNDS = 20 };
static int rank, left, right;

static void send_modes(void) {
    static char attached[4096];
    int got[8], size;
    void *detached;
    MPI_Request requests[12];
    MPI_Buffer_attach(attached, sizeof attached);
    for (int tag = 0; tag < 8; tag++) MPI_Irecv(&got[tag], 1, MPI_INT, left, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    MPI_Send(&rank, 1, MPI_INT, right, 0, WORLD);
    MPI_Bsend(&rank, 1, MPI_INT, right, 1, WORLD);
    MPI_Ssend(&rank, 1, MPI_INT, right, 2, WORLD);
    MPI_Rsend(&rank, 1, MPI_INT, right, 3, WORLD);
    MPI_Isend(&rank, 1, MPI_INT, right, 4, WORLD, &requests[8]);
    MPI_Ibsend(&rank, 1, MPI_INT, right, 5, WORLD, &requests[9]);
    MPI_Issend(&rank, 1, MPI_INT, right, 6, WORLD, &requests[10]);
    MPI_Irsend(&rank, 1, MPI_INT, right, 7, WORLD, &requests[11]);
    MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < 8; tag++) CHECK(got[tag] == left);
    MPI_Buffer_detach(&detached, &size);
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, right, 9, got, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 9);
    MPI_Barrier(WORLD);
    MPI_Sendrecv_replace(got, 1, MPI_INT, left, 10, right, 10, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
}

static int complete_some(int how, MPI_Request *requests) {
    int done = 0, flag = 0, places[2 * MANY];
    switch (how) {
    case 0: return MPI_Waitany(2 * MANY, requests, places, MPI_STATUS_IGNORE), 1;
    case 1: return MPI_Waitsome(2 * MANY, requests, &done, places, MPI_STATUSES_IGNORE), done;
    case 2: return MPI_Testany(2 * MANY, requests, places, &flag, MPI_STATUS_IGNORE), flag;
    case 3: return MPI_Testsome(2 * MANY, requests, &done, places, MPI_STATUSES_IGNORE), done;
    default: return MPI_Testall(2 * MANY, requests, &flag, MPI_STATUSES_IGNORE), flag * 2 * MANY;
    }
}

static void completions(void) {
    int got[MANY], flag = 0;
    MPI_Request requests[2 * MANY];
    MPI_Status status;
    for (int how = 0; how < 5; how++) {
        for (int i = 0; i < MANY; i++) {
            MPI_Irecv(&got[i], 1, MPI_INT, left, i, WORLD, &requests[i]);
            MPI_Isend(&rank, 1, MPI_INT, right, i, WORLD, &requests[MANY + i]);
        }
        for (int done = 0; done < 2 * MANY;) done += complete_some(how, requests);
    }
    MPI_Recv_init(got, 1, MPI_INT, left, 0, WORLD, &requests[0]);
    MPI_Send_init(&rank, 1, MPI_INT, right, 0, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE); /* which is not active */
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
    MPI_Irecv(got, 1, MPI_INT, left, 99, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
}

static void probes(void) {
    int got, flag = 0;
    MPI_Message message;
    MPI_Request request;
    for (int tag = 0; tag < 3; tag++) {
        MPI_Isend(&rank, 1, MPI_INT, right, tag, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Probe(left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&got, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(left, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    while (!flag) MPI_Improbe(left, 2, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(&got, 1, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(got == left);
    for (int i = 0; i < 5000; i++) MPI_Iprobe(left, 98, WORLD, &flag, MPI_STATUS_IGNORE);
}

/* What MPI ignores on a rank is null there. */
static void collectives(void) {
    int all[RANKS] = {0, 1, 2, 3}, out[RANKS], ones[RANKS] = {1, 1, 1, 1}, at[RANKS] = {0, 1, 2, 3}, one = 1;
    MPI_Datatype at_root = rank ? MPI_DATATYPE_NULL : MPI_INT;
    MPI_Request request;
    MPI_Bcast(all, RANKS, MPI_INT, 1, WORLD);
    MPI_Scatterv(rank ? NULL : all, rank ? NULL : ones, rank ? NULL : at, at_root, &one, 1, MPI_INT, 0, WORLD);
    CHECK(one == rank);
    MPI_Gatherv(&one, 1, MPI_INT, rank ? NULL : out, rank ? NULL : ones, rank ? NULL : at, at_root, 0, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, all, ones, at, MPI_INT, WORLD);
    MPI_Reduce_scatter(all, &one, ones, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(&rank, &one, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Iallreduce(&rank, &one, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(one == 6);
}

static void communicators(void) {
    int got[2], size = RANKS, periodic = 1;
    MPI_Comm copies[2], half, inter, ring;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &copies[0]);
    MPI_Comm_idup(WORLD, &copies[1], requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    /* Messages of two sizes cross on two communicators that have the same members. */
    static const int pair[2];
    for (int i = 0; i < 2; i++) MPI_Isend(pair, 1 + i, MPI_INT, right, 0, copies[i], &requests[i]);
    for (int i = 1; i >= 0; i--) MPI_Recv(got, 2, MPI_INT, left, 0, copies[i], MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 2) MPI_Comm_set_name(copies[0], "named late, by one rank");
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, "column");
    MPI_Intercomm_create(half, 0, WORLD, rank % 2 ? 2 : 3, 5, &inter);
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank / 2, 0, got, 1, MPI_INT, 1 - rank / 2, 0, inter, MPI_STATUS_IGNORE);
    CHECK(*got == (rank ^ 1));
    MPI_Bcast(got, 1, MPI_INT, rank % 2 ? 0 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, inter);
    MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, ring);
    CHECK(got[0] == left && got[1] == right);
    MPI_Comm *all[] = {&ring, &inter, &half, &copies[0], &copies[1]};
    for (int i = 0; i < 5; i++) MPI_Comm_free(all[i]);
}

static void one_sided(void) {
    int *cells, got;
    MPI_Win window;
    MPI_Group world, from, to;
    MPI_Win_allocate(4 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, WORLD, &cells, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(*cells == left);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &left, &from);
    MPI_Group_incl(world, 1, &right, &to);
    MPI_Win_post(from, 0, window);
    MPI_Win_start(to, 0, window);
    MPI_Get(&got, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    CHECK(got == rank);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Accumulate(&rank, 1, MPI_INT, 0, 1, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void files(void) {
    int got;
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 4L * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_iread_at(file, 4L * rank, &got, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(got == rank);
    MPI_File_close(&file);
}

static void *exchange(void *tag) {
    for (int round = 0, got; round < THREAD_ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, left, *(int *)tag, WORLD, &requests[0]);
        MPI_Isend(&rank, 1, MPI_INT, right, *(int *)tag, WORLD, &requests[1]);
        for (int done = 0; MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE), !done;)
            nanosleep(&(struct timespec){0, 200000}, NULL);
    }
    return NULL;
}

int main(int count, char **arguments) {
    int provided, tags[THREADS] = {50, 51};
    pthread_t threads[THREADS];
    MPI_Init_thread(&count, &arguments, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    left = (rank + RANKS - 1) % RANKS;
    right = (rank + 1) % RANKS;
    CHECK(provided == MPI_THREAD_MULTIPLE);
    send_modes();
    completions();
    probes();
    collectives();
    communicators();
    one_sided();
    files();
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, exchange, &tags[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    if (!rank) puts("ok");
    return MPI_Finalize();
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
