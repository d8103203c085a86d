/* Records MPI ranks that pass a number round a ring. Each writes its own file, and they exchange nothing for that.
 *
 *   mpirun -np 4 ring OUT.tmill */
#include <tracemill/writer.h>

#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 10, TAG = 7 };

static void report(void *context, const tmill_error *err) {
    fprintf(stderr, "not recording: %s: %s\n", err->file, err->message);
}

static void run(tmill_process *process, tmill_thread *thread, int rank, int size) {
    tmill_id world = tmill_define_communicator(process, "MPI_COMM_WORLD", (uint32_t)size, NULL);
    tmill_id exchange = tmill_define_region(process, "MPI_Sendrecv_replace");
    tmill_id barrier = tmill_define_region(process, "MPI_Barrier");
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, token = rank;
    for (int round = 0; round < ROUNDS; round++) {
        tmill_enter(thread, TMILL_NOW, exchange);
        tmill_send(thread, TMILL_NOW, (uint32_t)next, world, TAG, sizeof token);
        MPI_Sendrecv_replace(&token, 1, MPI_INT, next, TAG, previous, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        tmill_receive(thread, TMILL_NOW, (uint32_t)previous, world, TAG, sizeof token);
        tmill_leave(thread, TMILL_NOW, exchange);
    }
    tmill_enter(thread, TMILL_NOW, barrier);
    tmill_collective_begin(thread, TMILL_NOW);
    MPI_Barrier(MPI_COMM_WORLD);
    tmill_collective_end(thread, TMILL_NOW, TMILL_BARRIER, world, TMILL_NO_ROOT, 0, 0);
    tmill_leave(thread, TMILL_NOW, barrier);
}

int main(int argc, char **argv) {
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    tmill_writer *writer = NULL;
    tmill_process *process = NULL;
    tmill_thread *thread = NULL;
    tmill_error err;
    tmill_status status = tmill_writer_open(argc > 1 ? argv[1] : "ring.tmill", (uint32_t)size, &writer, &err);
    tmill_writer_on_failure(writer, report, NULL);
    if (status == TMILL_OK) status = tmill_process_open(writer, (uint32_t)rank, NULL, &process, &err);
    if (status == TMILL_OK) status = tmill_thread_open(process, 0, NULL, &thread, &err);
    if (status != TMILL_OK) report(NULL, &err);

    run(process, thread, rank, size); /* recorded or not */

    tmill_process_close(process, NULL);
    tmill_writer_close(writer);
    MPI_Finalize();
    return 0;
}
