/* One-sided communication. The operations on one target that the same call completes share one matching id. */
#include "tracer/mpi/wrappers/wrappers.h"

#define ALL_SYNCHRONIZED (TMILL_SYNC_LEVEL_PROCESS | TMILL_SYNC_LEVEL_MEMORY)

typedef struct {
    uint64_t id; /* of its operations that are not complete, or 0 */
    int next;    /* in the list of those that may have any */
    bool is_listed;
} target_state;

typedef struct {
    uint32_t id, comm, groups[2]; /* of the access epoch and of the exposure epoch */
    bool is_allocated;
    int size, first_listed;
    target_state targets[];
} window;

static mpi_handles windows;

static window *window_of(MPI_Win handle) { return mpi_find_handle(&windows, KEY(handle)); }
static uint32_t remote(int target) { return target == ALL_TARGETS ? TMILL_NONE32 : (uint32_t)target; }

static void end_collective(const mpi_call *c, unsigned operation, unsigned level, uint32_t id) {
    TRACER_EVENT(c->thread, c->end, RMA_COLLECTIVE_END, operation, level, id, TMILL_NONE32, 0, 0);
}

void mpi_win_created(mpi_call *c, unsigned operation, MPI_Comm comm, MPI_Win handle) {
    const mpi_comm *on = mpi_comm_of(comm);
    window *added = on ? calloc(1, sizeof *added + (size_t)on->size * sizeof(target_state)) : NULL;
    if (!added) return;
    tmill__def_rma_win record = {0, mpi_numbered_name("MPI_Win", on->id, TMILL_NONE32, TMILL_NONE32), on->id,
                                 TMILL_COMM_FLAG_CREATE_DESTROY_EVENTS};
    uint32_t id = tmill__tracer_define(TMILL_DEF_RMA_WIN, &record);
    *added =
        (window){id, on->id, {TMILL_NONE32, TMILL_NONE32}, operation != TMILL_COLLECTIVE_CREATE_HANDLE, on->size, -1};
    mpi_keep_handle(&windows, KEY(handle), added);
    TRACER_BARE_EVENT(c->thread, c->start, RMA_COLLECTIVE_BEGIN);
    TRACER_EVENT(c->thread, c->end, RMA_WIN_CREATE, id);
    end_collective(c, operation, TMILL_SYNC_LEVEL_PROCESS, id);
}

void mpi_win_named(MPI_Win handle, const char *name) {
    const window *win = window_of(handle);
    if (!win || !*name) return;
    tmill__tracer_rename(TMILL_DEF_RMA_WIN, &(tmill__def_rma_win){win->id, tmill__tracer_string(name), win->comm,
                                                                  TMILL_COMM_FLAG_CREATE_DESTROY_EVENTS});
}

void mpi_await_window(mpi_call *c, MPI_Win handle) {
    const window *win = window_of(handle);
    if (win) tmill__tracer_awaits(c->thread, TRACER_AWAITS_COLLECTIVE, win->comm, TMILL_NONE32, TMILL_NONE32);
}

void mpi_before_win_free(mpi_call *c, const MPI_Win *handle) {
    const window *win = handle ? window_of(*handle) : NULL;
    c->handle = win ? win->id : TMILL_NONE32;
    if (!win) return;
    c->collective.operation =
        win->is_allocated ? TMILL_COLLECTIVE_DESTROY_HANDLE_AND_DEALLOCATE : TMILL_COLLECTIVE_DESTROY_HANDLE;
    mpi_await_window(c, *handle);
    mpi_drop_handle(&windows, KEY(*handle));
}

void mpi_win_freed(mpi_call *c) {
    if (c->handle == TMILL_NONE32) return;
    TRACER_BARE_EVENT(c->thread, c->start, RMA_COLLECTIVE_BEGIN);
    TRACER_EVENT(c->thread, c->end, RMA_WIN_DESTROY, c->handle);
    end_collective(c, c->collective.operation, TMILL_SYNC_LEVEL_PROCESS, c->handle);
}

static uint64_t pending_id(window *win, int target) {
    target_state *state = &win->targets[target];
    mpi_lock();
    if (!state->is_listed) {
        state->is_listed = true;
        state->next = win->first_listed;
        win->first_listed = target;
    }
    if (!state->id) state->id = mpi_new_id();
    uint64_t id = state->id;
    mpi_unlock();
    return id;
}

void mpi_access(mpi_call *c, mpi_access_kind kind, uint64_t sent, uint64_t received, int target, MPI_Win handle,
                const MPI_Request *request) {
    static const uint8_t atomics[] = {[MPI_ACCESS_ACCUMULATE] = TMILL_ATOMIC_ACCUMULATE,
                                      [MPI_ACCESS_FETCH] = TMILL_ATOMIC_FETCH_AND_ACCUMULATE,
                                      [MPI_ACCESS_SWAP] = TMILL_ATOMIC_COMPARE_AND_SWAP};
    window *win = window_of(handle);
    if (!win || target < 0 || target >= win->size) return;
    uint64_t id = request ? mpi_new_id() : pending_id(win, target);
    if (request) mpi_add_request(*request, &(mpi_request){REQUEST_RMA, .is_active = true, .id = id, .handle = win->id});
    if (kind == MPI_ACCESS_PUT)
        TRACER_EVENT(c->thread, c->start, RMA_PUT, win->id, remote(target), sent, id);
    else if (kind == MPI_ACCESS_GET)
        TRACER_EVENT(c->thread, c->start, RMA_GET, win->id, remote(target), received, id);
    else
        TRACER_EVENT(c->thread, c->start, RMA_ATOMIC, win->id, remote(target), atomics[kind], sent, received, id);
}

static void complete_target(const mpi_call *c, window *win, int target) {
    target_state *state = &win->targets[target];
    if (state->id) TRACER_EVENT(c->thread, c->end, RMA_OP_COMPLETE_BLOCKING, win->id, state->id);
    state->id = 0;
}

static void complete(const mpi_call *c, window *win, int target) {
    mpi_lock();
    if (target >= 0 && target < win->size) complete_target(c, win, target);
    for (; target == ALL_TARGETS && win->first_listed >= 0; win->first_listed = win->targets[win->first_listed].next) {
        complete_target(c, win, win->first_listed);
        win->targets[win->first_listed].is_listed = false;
    }
    mpi_unlock();
}

void mpi_fenced(mpi_call *c, MPI_Win handle) {
    window *win = window_of(handle);
    if (!win) return;
    TRACER_BARE_EVENT(c->thread, c->start, RMA_COLLECTIVE_BEGIN);
    complete(c, win, ALL_TARGETS);
    end_collective(c, TMILL_COLLECTIVE_BARRIER, ALL_SYNCHRONIZED, win->id);
}

void mpi_open_epoch(mpi_call *c, MPI_Win handle, MPI_Group group, bool exposes) {
    window *win = window_of(handle);
    if (!win) return;
    win->groups[exposes] = mpi_define_group(group);
    TRACER_EVENT(c->thread, c->end, RMA_GROUP_SYNC, 0, win->id, win->groups[exposes]);
}

void mpi_close_epoch(mpi_call *c, MPI_Win handle, bool exposes) {
    window *win = window_of(handle);
    if (!win) return;
    if (!exposes) complete(c, win, ALL_TARGETS);
    TRACER_EVENT(c->thread, c->end, RMA_GROUP_SYNC, ALL_SYNCHRONIZED, win->id, win->groups[exposes]);
}

void mpi_tested_epoch(mpi_call *c, MPI_Win handle, bool is_over) {
    mpi_report_poll(c, is_over);
    if (is_over) mpi_close_epoch(c, handle, true);
}

/* MPI may return before it has the lock, so all that is known is that it was asked for. */
void mpi_locked(mpi_call *c, MPI_Win handle, int target, int kind) {
    const window *win = window_of(handle);
    if (!win || target == MPI_PROC_NULL) return;
    TRACER_EVENT(c->thread, c->start, RMA_REQUEST_LOCK, win->id, remote(target), 0,
                 kind == MPI_LOCK_SHARED ? TMILL_LOCK_SHARED : TMILL_LOCK_EXCLUSIVE);
}

void mpi_unlocked(mpi_call *c, MPI_Win handle, int target) {
    window *win = window_of(handle);
    if (!win || target == MPI_PROC_NULL) return;
    complete(c, win, target);
    TRACER_EVENT(c->thread, c->end, RMA_RELEASE_LOCK, win->id, remote(target), 0);
}

void mpi_flushed(mpi_call *c, MPI_Win handle, int target) {
    window *win = window_of(handle);
    if (win) complete(c, win, target);
}

void mpi_synced(mpi_call *c, MPI_Win handle) {
    const window *win = window_of(handle);
    if (win) TRACER_EVENT(c->thread, c->end, RMA_SYNC, win->id, TMILL_NONE32, TMILL_SYNC_TYPE_MEMORY);
}
