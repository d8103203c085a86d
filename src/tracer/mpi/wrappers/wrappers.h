/* What the wrappers of MPI share. This folder is compiled once for each MPI, against its header.
 *
 * The events are those that Score-P writes for the same calls. An argument that MPI has not accepted yet is looked at
 * only in ways that cannot raise an error, and one that MPI ignores on this rank is never looked at. */
#ifndef TMILL_TRACER_MPI_WRAPPERS_WRAPPERS_H
#define TMILL_TRACER_MPI_WRAPPERS_WRAPPERS_H

#include "base/map.h"
#include "tracer/tracer.h"

#include <mpi.h>

#define KEY(handle) ((uint64_t)(uintptr_t)(handle)) /* a handle is a pointer in one MPI, and a number in another */

typedef struct mpi_comm {
    uint32_t id;
    int rank, size, peers; /* `peers` is the size of the group that ranks count in */
    bool is_inter;
    uint32_t groups[2], parent;
} mpi_comm;

typedef struct mpi_collective {
    uint32_t operation, comm, root;
    uint64_t sent, received;
} mpi_collective;

enum { FEW_REQUESTS = 32 };

/* One call of a wrapper. */
typedef struct mpi_call {
    tracer_thread *thread;
    tracer_caller caller;
    uint32_t region;
    uint64_t start, end;
    bool is_poll, is_entered, in_collective;
    int result;

    /* What one kind of call or another keeps from before the real call. */
    const mpi_comm *comm; /* NULL if it is not traced */
    mpi_collective collective;
    uint64_t id;     /* of a message or an I/O operation */
    uint32_t handle; /* the id of a file or window */
    int claimed_count;
    const MPI_Request *requests;
    uint32_t *claimed; /* for each request, its place among the open ones, or TMILL_ABSENT */
    void *allocated;
    uint32_t few_claimed[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
} mpi_call;

/* calls.c. The lock guards the tables of handles, and is taken only under MPI_THREAD_MULTIPLE. */
extern bool mpi_is_running, mpi_has_threads;
void mpi_take_lock(void);
void mpi_release_lock(void);
static inline void mpi_lock(void) {
    if (mpi_has_threads) mpi_take_lock();
}
static inline void mpi_unlock(void) {
    if (mpi_has_threads) mpi_release_lock();
}
void mpi_before_init(void);
void mpi_after_init(void);
void mpi_before_finalize(void);
uint64_t mpi_new_id(void); /* for a request, a message or an operation */
uint64_t mpi_bytes(MPI_Count count, MPI_Datatype type);
uint64_t mpi_bytes_in(const MPI_Status *status);
bool mpi_report_poll(mpi_call *c, bool fruitful); /* returns whether the poll became a new call */
static inline MPI_Status *mpi_status(mpi_call *c, MPI_Status *given) {
    return given == MPI_STATUS_IGNORE ? c->few_statuses : given;
}

/* handles.c: what is known of the live handles of one kind. It owns the items, which come from malloc(). */
typedef struct mpi_handles {
    tmill__map places;
    TMILL_ARRAY(void *) items;
    TMILL_ARRAY(uint32_t) unused;
} mpi_handles;
void *mpi_find_handle(mpi_handles *in, uint64_t key);
void *mpi_keep_handle(mpi_handles *in, uint64_t key, void *item); /* returns it, or NULL when memory runs out */
void mpi_drop_handle(mpi_handles *in, uint64_t key);
uint32_t mpi_numbered_name(const char *kind, uint32_t parent, uint32_t group, uint32_t other_group);

/* clocks.c */
void mpi_start_clocks(int rank, int ranks);
void mpi_end_clocks(void);

/* comms.c */
void mpi_start_comms(uint32_t first_process);
const mpi_comm *mpi_comm_of(MPI_Comm handle);
uint32_t mpi_define_group(MPI_Group group);
void mpi_comm_created(mpi_call *c, const char *function, MPI_Comm parent, MPI_Comm created);
void mpi_comm_founded(mpi_call *c, const char *function, MPI_Comm parent, MPI_Comm created);
void mpi_comm_idup(mpi_call *c, MPI_Comm parent, MPI_Comm created, MPI_Request request);
void mpi_comm_named(MPI_Comm handle, const char *name);
void mpi_before_comm_free(mpi_call *c, const MPI_Comm *handle);
void mpi_forget_comm(const MPI_Comm *handle);

/* requests.c */
typedef enum {
    REQUEST_SEND,
    REQUEST_RECEIVE,
    REQUEST_MESSAGE,
    REQUEST_COLLECTIVE,
    REQUEST_RMA,
    REQUEST_IO
} mpi_pending;
typedef struct mpi_request {
    mpi_pending kind;
    bool is_persistent, is_active, is_claimed;
    uint64_t id, key;
    uint32_t next; /* with the same handle, or among the unused places */
    union {
        struct {
            uint32_t comm, peer, tag;
            uint64_t bytes;
        };
        mpi_collective collective;
        uint32_t handle; /* the id of a file or window */
    };
} mpi_request;
void mpi_add_request(MPI_Request handle, mpi_request *request);
void mpi_post(mpi_call *c, mpi_request *request); /* gives a send or receive its id, and records its start */
void mpi_start(mpi_call *c, int count, const MPI_Request *requests);
MPI_Status *mpi_claim_for_one(mpi_call *c, int count, const MPI_Request *requests, MPI_Status *status);
MPI_Status *mpi_claim_for_all(mpi_call *c, int count, const MPI_Request *requests, MPI_Status *statuses);
void mpi_completed(mpi_call *c, int count, const int *places, const MPI_Status *statuses);
void mpi_seen_complete(mpi_call *c, bool is_complete, const MPI_Status *status);
void mpi_before_request_free(mpi_call *c, const MPI_Request *request);
void mpi_release_claims(mpi_call *c);

/* messages.c */
void mpi_send(mpi_call *c, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);
void mpi_isend(mpi_call *c, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request request,
               bool is_persistent);
void mpi_irecv(mpi_call *c, int peer, int tag, MPI_Comm comm, MPI_Request request, bool is_persistent);
MPI_Status *mpi_await_message(mpi_call *c, int peer, int tag, MPI_Comm comm, MPI_Status *status);
void mpi_received(mpi_call *c, const MPI_Status *status);
void mpi_probed(mpi_call *c, const MPI_Status *status, const MPI_Message *message);
void mpi_polled(mpi_call *c, int peer, int tag, MPI_Comm comm, bool found, const MPI_Status *status,
                const MPI_Message *message);
void mpi_take_message(mpi_call *c, const MPI_Message *message);
void mpi_mrecv(mpi_call *c, const MPI_Status *status);
void mpi_imrecv(mpi_call *c, MPI_Request request);

/* collectives.c. Blocks are what a rank sends to, or receives from, each other: one count and type, or one for each. */
typedef struct mpi_blocks {
    MPI_Count count;
    const void *counts;
    size_t count_size;
    MPI_Datatype type;
    const MPI_Datatype *types;
} mpi_blocks;
void mpi_describe_collective(mpi_call *c, unsigned operation, MPI_Comm comm);
void mpi_begin_collective(mpi_call *c, unsigned operation, MPI_Comm comm);
void mpi_end_collective(mpi_call *c);
void mpi_post_collective(mpi_call *c, MPI_Request request);
void mpi_scatter(mpi_call *c, mpi_blocks out, const void *received, mpi_blocks in, int root);
void mpi_gather(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in, int root);
void mpi_allgather(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in);
void mpi_alltoall(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in);
void mpi_reduce_scatter(mpi_call *c, mpi_blocks parts);
void mpi_scan(mpi_call *c, mpi_blocks each, bool is_inclusive);
void mpi_neighbors(mpi_call *c, MPI_Comm comm, mpi_blocks out, mpi_blocks in);

/* windows.c */
enum { ALL_TARGETS = INT32_MIN };
typedef enum {
    MPI_ACCESS_PUT,
    MPI_ACCESS_GET,
    MPI_ACCESS_ACCUMULATE,
    MPI_ACCESS_FETCH,
    MPI_ACCESS_SWAP
} mpi_access_kind;
void mpi_win_created(mpi_call *c, unsigned operation, MPI_Comm comm, MPI_Win handle);
void mpi_win_named(MPI_Win handle, const char *name);
void mpi_before_win_free(mpi_call *c, const MPI_Win *handle);
void mpi_win_freed(mpi_call *c);
void mpi_access(mpi_call *c, mpi_access_kind kind, uint64_t sent, uint64_t received, int target, MPI_Win handle,
                const MPI_Request *request);
void mpi_await_window(mpi_call *c, MPI_Win handle);
void mpi_fenced(mpi_call *c, MPI_Win handle);
void mpi_open_epoch(mpi_call *c, MPI_Win handle, MPI_Group group, bool exposes);
void mpi_close_epoch(mpi_call *c, MPI_Win handle, bool exposes);
void mpi_tested_epoch(mpi_call *c, MPI_Win handle, bool is_over);
void mpi_locked(mpi_call *c, MPI_Win handle, int target, int kind);
void mpi_unlocked(mpi_call *c, MPI_Win handle, int target);
void mpi_flushed(mpi_call *c, MPI_Win handle, int target);
void mpi_synced(mpi_call *c, MPI_Win handle);

/* files.c */
void mpi_file_opened(mpi_call *c, const char *name, int mode, MPI_File handle);
void mpi_before_file_close(mpi_call *c, const MPI_File *handle);
void mpi_file_closed(mpi_call *c);
void mpi_file_deleted(mpi_call *c, const char *name);
void mpi_begin_io(mpi_call *c, MPI_File handle, unsigned mode, bool is_collective, MPI_Count count, MPI_Datatype type);
void mpi_complete_io(mpi_call *c, const MPI_Status *status);
void mpi_post_io(mpi_call *c, MPI_File handle, unsigned mode, bool is_collective, MPI_Count count, MPI_Datatype type,
                 const MPI_Request *request); /* with no request, it is the first half of a split collective */
void mpi_end_split_io(mpi_call *c, MPI_File handle, const MPI_Status *status);
void mpi_sought(mpi_call *c, MPI_File handle, MPI_Offset offset, int whence);

#endif
