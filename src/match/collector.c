/* One location's records and calls to operations.
 *
 * An operation lasts as long as the call that holds its record, so it stays open until that call ends. A call that
 * should hold a record and has none becomes an operation by its name, where that can tell its partners. */
#include "match/collector.h"

#include "match/flows.h"
#include "model/classify.h"
#include "model/clock.h"

enum { STORED_AT_ONCE = 64 }; /* operations */

/* The id of the request that stands between a non-blocking collective without records and its wait call. */
static const uint64_t unnamed_request = TMILL_NONE64 - 1;

static tmill__known_call *call_at(const tmill__collector *self, const tmill__frame *frame) {
    return frame == self->base ? NULL : tmill__known_call_of(&self->index->calls, frame->region);
}

/* Operations are written where they will stay, since copying one that was just written stalls the processor. */
TMILL_INLINE tmill__sync_op *set_op(tmill__sync_op *op, unsigned kind, const tmill__frame *frame, int64_t time) {
    memset(op, 0, sizeof *op);
    op->time = op->enter = op->leave = time;
    op->node = frame->user;
    op->comm = op->peer = TMILL_NONE32;
    op->kind = (uint8_t)kind;
    return op;
}

static tmill__sync_op op_at(unsigned kind, const tmill__frame *frame, int64_t time) {
    tmill__sync_op op;
    return *set_op(&op, kind, frame, time);
}

TMILL_INLINE void append(tmill__collector *self, const tmill__sync_op *op) {
    tmill__match_spool *ops = &self->out->ops;
    char *room = tmill__match_spool_room(&self->index->store, ops, TMILL_PACKED_OP);
    if (!room) return;
    ops->tail.count += (size_t)(tmill__pack_op(&self->coder, room, op) - room);
    self->out->op_count++;
}

/* A probe without a record found the message that the next operation receives. If that is no receive, it is dropped.
 * Returns whether `op` is such a probe, which is held back until then. */
static __attribute__((noinline)) bool follow_probe(tmill__collector *self, tmill__sync_op *op) {
    if (self->has_probe && op->kind == TMILL_RECEIVE) {
        append(self, &self->probe);
        op->flags |= TMILL_AFTER_PROBE;
    }
    self->has_probe = op->kind == TMILL_PROBE && op->flags & TMILL_BY_NAME;
    if (self->has_probe) self->probe = *op;
    return self->has_probe;
}

/* Operations are stored many at a time, since reading one that was just written stalls the processor. */
static __attribute__((noinline)) void store_ops(tmill__collector *self) {
    for (size_t i = 0, count = self->first_open; i < count; i++) {
        tmill__sync_op *op = &self->unstored.at[i].op;
        if (TMILL_LIKELY(!self->has_probe && op->kind != TMILL_PROBE) || !follow_probe(self, op)) append(self, op);
    }
    self->unstored.count = self->first_open = 0;
}

TMILL_INLINE bool has_open_ops(const tmill__collector *self) { return self->first_open != self->unstored.count; }

TMILL_INLINE void close_all_ops(tmill__collector *self) {
    self->first_open = self->unstored.count;
    if (TMILL_UNLIKELY(self->first_open >= STORED_AT_ONCE)) store_ops(self);
}

/* Starts an operation in the place where it would stay. It is dropped unless it is added before the next starts. */
TMILL_INLINE tmill__sync_op *start_op(tmill__collector *self, unsigned kind, const tmill__frame *frame, int64_t time) {
    return set_op(&self->unstored.at[self->unstored.count].op, kind, frame, time);
}

static __attribute__((noinline)) void make_room_for_op(tmill__collector *self) {
    if (!tmill__store_check(&self->index->store, TMILL_RESERVE(self->unstored, 1))) self->unstored.count--;
}

/* There is always room to start another operation. */
TMILL_INLINE void keep_open(tmill__collector *self, const tmill__sync_op *op, size_t depth, bool spans_call) {
    tmill__open_op *open = &self->unstored.at[self->unstored.count];
    if (op != &open->op) open->op = *op;
    open->depth = depth;
    open->spans_call = spans_call;
    if (TMILL_UNLIKELY(++self->unstored.count == self->unstored.capacity)) make_room_for_op(self);
}

static void add_finished(tmill__collector *self, tmill__sync_op *op) {
    const bool must_wait = has_open_ops(self);
    op->flags |= TMILL_ENDS_CALL;
    keep_open(self, op, 0, false);
    if (!must_wait) close_all_ops(self);
}

/* Adds an operation that is a call of its own, and whose times are known. */
TMILL_INLINE void add_whole(tmill__collector *self, tmill__sync_op op) { add_finished(self, &op); }

static __attribute__((noinline)) void add_outside_calls(tmill__collector *self, const tmill__frame *frame,
                                                        tmill__sync_op *op, bool spans_call) {
    tmill__cut_timeline(self, frame->user, op->time);
    op->flags |= spans_call ? TMILL_NOT_IN_CALL : 0;
    add_finished(self, op);
}

/* Adds an operation whose record lies in `frame`, which is a `call`. With `spans_call` it takes the times of that. */
TMILL_INLINE void add_to_call(tmill__collector *self, const tmill__frame *frame, const tmill__known_call *call,
                              tmill__sync_op *op, bool spans_call) {
    self->heard_in = frame->ordinal + 1;
    if (TMILL_UNLIKELY(!call || call->role == TMILL_CALL_PLAIN)) {
        add_outside_calls(self, frame, op, spans_call);
        return;
    }
    if (spans_call) op->enter = (int64_t)frame->start;
    if (op->kind == TMILL_ACQUIRE) op->time = op->enter;
    if (call->role != TMILL_CALL_POLLS && call->role != TMILL_CALL_POSTS &&
        !(op->kind == TMILL_SEND && call->purpose == TMILL_EAGER_CALL))
        op->flags |= TMILL_CAN_WAIT;
    /* Older tracers write a plain receive in the wait call. */
    if (op->kind == TMILL_RECEIVE && call->role != TMILL_CALL_TRANSFERS &&
        !(op->flags & (TMILL_BY_REQUEST | TMILL_BY_MESSAGE | TMILL_ON_WINDOW)))
        op->flags |= TMILL_POSTED_EARLIER;
    keep_open(self, op, (size_t)(frame - self->base), spans_call);
}

static void add_in_call(tmill__collector *self, const tmill__frame *frame, tmill__sync_op op, bool spans_call) {
    add_to_call(self, frame, call_at(self, frame), &op, spans_call);
}

TMILL_INLINE void end_open_ops(tmill__collector *self, const tmill__frame *frame, int64_t time) {
    const size_t depth = (size_t)(frame - self->base), count = self->unstored.count - self->first_open;
    tmill__open_op *open = self->unstored.at + self->first_open;
    size_t first = count;
    for (; first && (!open[first - 1].depth || open[first - 1].depth >= depth); first--) {
        tmill__open_op *ending = &open[first - 1];
        tmill__sync_op *op = &ending->op;
        if (!ending->depth) continue;
        ending->depth = 0;
        if (ending->spans_call)
            op->leave = time;
        else if (count == 1 && op->enter >= (int64_t)frame->start)
            op->margin = (uint64_t)(time - (int64_t)frame->start - (op->leave - op->enter));
        if (first == count || open[first].op.enter != op->enter || open[first].op.leave != op->leave ||
            open[first].op.node != op->node || open[first].op.kind >= TMILL_RELEASE)
            op->flags |= TMILL_ENDS_CALL;
    }
    if (!first) close_all_ops(self);
}

static __attribute__((noinline)) void find_peer(const tmill__collector *self, tmill__recent_peer *peer, uint64_t comm,
                                                uint64_t rank) {
    const tmill__comm_index *index = self->index;
    *peer = (tmill__recent_peer){
        (uint32_t)comm, (uint32_t)rank,
        tmill__rank_process(&index->processes, index->selection->trace, comm, rank, self->location->id), true};
}

TMILL_INLINE uint32_t process_of(tmill__collector *self, uint64_t comm, uint64_t rank) {
    tmill__recent_peer *peer = &self->peers[(comm * 5 + rank) % TMILL_COUNT(self->peers)];
    if (TMILL_UNLIKELY(!peer->is_set || peer->comm != comm || peer->rank != rank)) find_peer(self, peer, comm, rank);
    return peer->process;
}

/* `words` starts with the peer, the communicator, the tag and the length. */
TMILL_INLINE void address(tmill__collector *self, tmill__sync_op *op, unsigned kind, const uint64_t *words) {
    op->kind = (uint8_t)kind;
    op->peer = process_of(self, words[1], words[0]);
    op->comm = (uint32_t)words[1];
    op->tag = (uint32_t)words[2];
    op->bytes = words[3];
}

TMILL_INLINE void follow(tmill__collector *self, tmill__sync_op *op, unsigned kind, unsigned by, uint64_t id) {
    op->kind = (uint8_t)kind;
    op->flags |= (uint16_t)by;
    op->request = id;
    self->open_requests += kind < TMILL_COMPLETION ? 1 : kind == TMILL_HANDOVER ? 0 : -1;
}

/* The blocking and the non-blocking record start with the same fields. */
TMILL_INLINE void describe_collective(tmill__collector *self, tmill__sync_op *op,
                                      const tmill__ev_mpi_collective_end *end) {
    op->kind = TMILL_COLLECTIVE;
    op->operation = (uint8_t)TMILL_MIN(end->collective_op, TMILL_COLLECTIVE_INIT - 1);
    op->comm = (uint32_t)end->communicator;
    op->bytes = end->size_sent;
    op->flags |= (end->size_sent ? TMILL_GIVES : 0) | (end->size_received ? TMILL_TAKES : 0);
    /* Many GPU profilers do not record a collective's sizes. Its kernel would not have run had it nothing to move. */
    if (!end->size_sent && !end->size_received && tmill__kind_of_location(self->location->def) == TMILL_GPU_LOCATION)
        op->flags |= TMILL_GIVES | TMILL_TAKES;
    if (end->root != TMILL_NONE32 && process_of(self, end->communicator, end->root) == self->process)
        op->flags |= TMILL_IS_ROOT;
}

/* OTF2 has no operation of its own for a neighbourhood collective or for one on a file, so the call's name decides. */
TMILL_INLINE void refine_collective(const tmill__collector *self, const tmill__frame *frame, tmill__sync_op *op) {
    const tmill__known_call *call = call_at(self, frame);
    if (call && (call->state == TMILL_WAIT_NEIGHBORS || call->state == TMILL_WAIT_IO))
        op->operation = (uint8_t)(TMILL_COLLECTIVE_BY_STATE + call->state);
}

static void begin_collective(tmill__collector *self, const tmill__frame *frame, int64_t time) {
    self->out->unseen_collectives += self->in_collective;
    self->in_collective = true;
    self->collective_begin = time;
    if (!call_at(self, frame)) tmill__cut_timeline(self, frame->user, time);
}

TMILL_INLINE void end_collective(tmill__collector *self, const tmill__frame *frame, tmill__sync_op *op) {
    const tmill__known_call *call = call_at(self, frame);
    const bool has_begin = self->in_collective;
    self->in_collective = false;
    /* Some tracers record the making and freeing of MPI_COMM_WORLD, which those two calls stand for themselves. */
    if (call && (call->role == TMILL_CALL_INIT || call->role == TMILL_CALL_FINALIZE) &&
        op->operation >= TMILL_COLLECTIVE_CREATE_HANDLE)
        return;
    if (has_begin) {
        op->enter = self->collective_begin;
        op->flags |= TMILL_CAN_WAIT;
    }
    add_to_call(self, frame, call, op, !has_begin);
}

/* Posting and completing an epoch are as messages to each member of its group. An origin may wait for the post when it
 * starts the epoch, or only when it completes it. */
static void read_epoch(tmill__collector *self, const tmill__frame *frame, tmill__sync_op op,
                       const tmill__ev_rma_group_sync *sync) {
    const tmill__trace *trace = self->index->selection->trace;
    const tmill__known_call *call = call_at(self, frame);
    const tmill__def_group *group = tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, sync->group);
    if (!call || !group || call->purpose < TMILL_WIN_POST || call->purpose > TMILL_WIN_WAIT) return;
    static const uint8_t kinds[] = {TMILL_SEND, TMILL_PROBE, TMILL_RECEIVE, TMILL_RECEIVE};
    op.comm = (uint32_t)sync->win;
    op.flags = TMILL_ON_WINDOW;
    self->out->receives = true;
    for (uint64_t i = 0; i < group->count; i++) {
        const tmill__location *member = tmill__trace_location(trace, tmill__member_location(&trace->ranks, group, i));
        if (!member) continue;
        op.peer = self->index->processes.of[member->index];
        op.kind = kinds[call->purpose - TMILL_WIN_POST];
        op.tag = op.operation = call->purpose == TMILL_WIN_WAIT ? TMILL_EARLY_WAIT : TMILL_LATE_POST;
        add_in_call(self, frame, op, true);
        if (call->purpose != TMILL_WIN_COMPLETE) continue;
        op.kind = TMILL_SEND;
        op.tag = op.operation = TMILL_EARLY_WAIT;
        add_in_call(self, frame, op, true);
    }
}

/* MPI may take a window's lock as late as in the call that unlocks it, so that call can wait too. */
static void read_window_lock(tmill__collector *self, const tmill__frame *frame, tmill__sync_op op, unsigned kind,
                             const tmill__ev_rma_acquire_lock *lock) {
    if (kind != TMILL_EV_RMA_RELEASE_LOCK) self->holds_shared_lock = lock->lock_type == TMILL_LOCK_SHARED;
    self->out->locks_windows = true;
    op.comm = (uint32_t)lock->win;
    op.peer = (uint32_t)lock->remote;
    op.operation = TMILL_WINDOW_LOCK;
    op.flags = TMILL_ON_WINDOW | (self->holds_shared_lock ? TMILL_IS_SHARED : 0);
    op.kind = TMILL_ACQUIRE;
    op.tag = kind == TMILL_EV_RMA_RELEASE_LOCK;
    add_in_call(self, frame, op, true);
    op.kind = TMILL_RELEASE;
    if (kind == TMILL_EV_RMA_RELEASE_LOCK) add_whole(self, op);
}

static void read_lock(tmill__collector *self, const tmill__frame *frame, tmill__sync_op *op, bool acquires) {
    const tmill__known_call *call = call_at(self, frame);
    self->heard_in = frame->ordinal + 1;
    if (!self->follows_threads) return;
    tmill__cut_timeline(self, frame->user, op->time);
    op->kind = acquires ? TMILL_ACQUIRE : TMILL_RELEASE;
    if (acquires && call && call->role > TMILL_CALL_PLAIN && call->role != TMILL_CALL_POLLS) {
        op->time = op->enter = (int64_t)frame->start;
        op->flags |= TMILL_CAN_WAIT;
    }
    add_finished(self, op);
}

static void fork_team(tmill__collector *self, const tmill__frame *frame, int64_t time, uint64_t threads) {
    tmill__cut_timeline(self, frame->user, time);
    set_op(&self->fork, TMILL_FORK, frame, time);
    self->fork.team_size = (uint32_t)threads;
    self->is_forking = true;
    self->is_joining = false;
}

static void begin_team(tmill__collector *self, const tmill__frame *frame, int64_t time, uint32_t comm) {
    const bool is_forked_here = self->is_forking;
    if (!is_forked_here) tmill__cut_timeline(self, frame->user, time);
    if (!self->has_teams)
        self->out->is_worker = !is_forked_here && !tmill__is_main_thread(self->index, self->location->index);
    self->has_teams = true;
    self->is_forking = self->is_joining = self->after_implicit_barrier = false;
    set_op(&self->team_begin, TMILL_TEAM_BEGIN, frame, time);
    self->team_begin.comm = self->fork.comm = comm;
    self->team_begin.flags = TMILL_CAN_WAIT;
    self->is_beginning = tmill__store_check(
        &self->index->store, TMILL_PUSH(self->teams, (tmill__open_team){comm, frame->user, is_forked_here}));
    tmill__plan_cut(self);
}

void tmill__collect_team_begin(tmill__collector *self, const tmill__frame *entered) {
    const tmill__def_region *region =
        entered ? tmill__defs_find(&self->index->selection->trace->defs, TMILL_DEF_REGION, entered->region) : NULL;
    const bool is_parallel = region && (region->region_role == TMILL_ROLE_PARALLEL || self->index->calls.is_eztrace);
    tmill__open_team *team = &self->teams.at[self->teams.count - 1];
    self->is_beginning = false;
    tmill__plan_cut(self);
    if (is_parallel) team->node = entered->user;
    tmill__book_management(self, team->node, is_parallel ? (int64_t)entered->start : self->team_begin.time);
    self->team_begin.team_node = team->node;
    if (self->follows_threads) add_finished(self, team->is_forked_here ? &self->fork : &self->team_begin);
}

/* Where the tracer records no implicit barrier, the end of the team stands for it. */
static void end_team(tmill__collector *self, const tmill__frame *frame, int64_t time) {
    if (!self->teams.count) return;
    tmill__cut_timeline(self, frame->user, time);
    const tmill__open_team team = self->teams.at[--self->teams.count];
    tmill__find_activity(self);
    tmill__sync_op *op = start_op(self, TMILL_TEAM_END, frame, time);
    op->node = self->joined_node = team.node;
    op->comm = team.comm;
    op->flags = (self->after_implicit_barrier ? 0 : TMILL_CAN_WAIT) | (team.is_forked_here ? TMILL_IS_ROOT : 0);
    self->is_joining = team.is_forked_here;
    self->after_implicit_barrier = false;
    if (self->follows_threads) add_finished(self, op);
}

static __attribute__((noinline)) void read_team(tmill__collector *self, const tmill__frame *frame, unsigned kind,
                                                const uint64_t *words, int64_t time) {
    if (!self->index->paths || self->index->calls.has_implicit_tasks) return;
    switch (kind) {
    case TMILL_EV_OMP_FORK: fork_team(self, frame, time, words[0]); break;
    case TMILL_EV_THREAD_FORK: fork_team(self, frame, time, words[1]); break;
    case TMILL_EV_THREAD_TEAM_BEGIN: begin_team(self, frame, time, (uint32_t)words[0]); break;
    case TMILL_EV_THREAD_TEAM_END: end_team(self, frame, time); break;
    default:
        if (!self->is_joining) break;
        self->is_joining = false;
        tmill__book_management(self, self->joined_node, time);
        if (self->follows_threads) add_finished(self, start_op(self, TMILL_JOIN, frame, time));
    }
}

static void read_pause(tmill__collector *self, const tmill__frame *frame, unsigned kind, uint64_t field, int64_t time) {
    const tmill__comm_index *index = self->index;
    tmill__cut_timeline(self, frame->user, time);
    if (kind == TMILL_EV_MEASUREMENT_ON_OFF) {
        self->is_off = field == TMILL_MEASUREMENT_OFF;
        tmill__find_activity(self);
        return;
    }
    if (field == TMILL_NONE64) return;
    self->pause_end = tmill__time_ns(&index->selection->trace->clock, field);
    if (index->corrections)
        self->pause_end = tmill__corrected(&index->corrections[self->location->index], self->pause_end);
    self->is_paused = self->pause_end > time;
    tmill__plan_cut(self);
}

/* The rarer records that only the analysis needs. */
static __attribute__((noinline)) void read_for_analysis(tmill__collector *self, const tmill__frame *frame,
                                                        unsigned kind, const uint64_t *words, int64_t time) {
    if (!self->index->paths) return;
    tmill__sync_op *op = start_op(self, TMILL_COLLECTIVE, frame, time);
    const bool has_model = kind == TMILL_EV_THREAD_ACQUIRE_LOCK || kind == TMILL_EV_THREAD_RELEASE_LOCK;
    switch (kind) {
    case TMILL_EV_OMP_ACQUIRE_LOCK:
    case TMILL_EV_OMP_RELEASE_LOCK:
    case TMILL_EV_THREAD_ACQUIRE_LOCK:
    case TMILL_EV_THREAD_RELEASE_LOCK:
        op->operation = TMILL_LOCK_CONTENTION;
        op->peer = has_model ? (uint32_t)words[0] : TMILL_PARADIGM_OPENMP;
        op->comm = (uint32_t)words[has_model];
        op->tag = (uint32_t)words[has_model + 1];
        read_lock(self, frame, op, kind == TMILL_EV_THREAD_ACQUIRE_LOCK || kind == TMILL_EV_OMP_ACQUIRE_LOCK);
        break;
    case TMILL_EV_THREAD_END:
    case TMILL_EV_THREAD_WAIT:
        op->operation = TMILL_WAIT_JOIN;
        op->comm = (uint32_t)words[0];
        op->peer = (uint32_t)words[1];
        if (words[1] != TMILL_NONE64) read_lock(self, frame, op, kind == TMILL_EV_THREAD_WAIT); /* unless detached */
        break;
    case TMILL_EV_RMA_COLLECTIVE_BEGIN: begin_collective(self, frame, time); break;
    case TMILL_EV_RMA_COLLECTIVE_END: {
        const tmill__ev_rma_collective_end *end = (const void *)words;
        op->operation =
            TMILL_COLLECTIVE_BY_STATE + (end->collective_op == TMILL_COLLECTIVE_BARRIER        ? TMILL_WAIT_FENCE
                                         : end->collective_op < TMILL_COLLECTIVE_CREATE_HANDLE ? TMILL_WAIT_NXN
                                                                                               : TMILL_WAIT_CREATE);
        op->comm = (uint32_t)end->win;
        op->flags = TMILL_ON_WINDOW;
        end_collective(self, frame, op);
        break;
    }
    case TMILL_EV_RMA_GROUP_SYNC: read_epoch(self, frame, *op, (const void *)words); break;
    case TMILL_EV_RMA_REQUEST_LOCK:
    case TMILL_EV_RMA_ACQUIRE_LOCK:
    case TMILL_EV_RMA_RELEASE_LOCK: read_window_lock(self, frame, *op, kind, (const void *)words); break;
    case TMILL_EV_IO_OPERATION_BEGIN: {
        const tmill__ev_io_operation_begin *begin = (const void *)words;
        if (!(begin->operation_flags & TMILL_OPERATION_FLAG_COLLECTIVE)) break;
        const tmill__def_io_handle *handle =
            tmill__defs_find(&self->index->selection->trace->defs, TMILL_DEF_IO_HANDLE, begin->handle);
        if (handle) self->file_comm = (uint32_t)handle->comm + 1;
        break;
    }
    case TMILL_EV_BUFFER_FLUSH:
    case TMILL_EV_MEASUREMENT_ON_OFF: read_pause(self, frame, kind, words[0], time); break;
    default: break;
    }
}

/* The commonest kinds of record each get a copy of this, in which the kind is a constant. */
TMILL_INLINE void read_mpi_record(tmill__collector *self, const tmill__frame *frame, uint32_t i, unsigned kind,
                                  const uint64_t *words, int64_t time) {
    tmill__sync_op *op = start_op(self, TMILL_SEND, frame, time);
    switch (kind) {
    case TMILL_EV_MPI_SEND: address(self, op, TMILL_SEND, words); break;
    case TMILL_EV_MPI_RECV: address(self, op, TMILL_RECEIVE, words); break;
    case TMILL_EV_MPI_ISEND:
        address(self, op, TMILL_SEND, words);
        follow(self, op, TMILL_SEND, TMILL_BY_REQUEST, words[4]);
        break;
    case TMILL_EV_MPI_IRECV:
        address(self, op, TMILL_RECEIVE, words);
        follow(self, op, TMILL_COMPLETION, TMILL_BY_REQUEST, words[4]);
        op->completes = TMILL_RECEIVE;
        break;
    case TMILL_EV_MPI_ISEND_COMPLETE: follow(self, op, TMILL_COMPLETION, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_IRECV_REQUEST: follow(self, op, TMILL_RECEIVE, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_REQUEST_CANCELLED: follow(self, op, TMILL_CANCELLATION, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_PROBE:
        address(self, op, TMILL_PROBE, words);
        op->bytes = 0;
        self->out->receives = true;
        if (words[3] != TMILL_NONE64) follow(self, op, TMILL_RECEIVE, TMILL_BY_MESSAGE, words[3]);
        break;
    case TMILL_EV_MPI_IMRECV_REQUEST:
        follow(self, op, TMILL_HANDOVER, TMILL_BY_MESSAGE, words[0]);
        op->next_request = words[1];
        break;
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV:
        follow(self, op, TMILL_COMPLETION, kind == TMILL_EV_MPI_MRECV ? TMILL_BY_MESSAGE : TMILL_BY_REQUEST, words[0]);
        op->completes = TMILL_RECEIVE;
        op->bytes = words[1];
        break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
        follow(self, op, TMILL_COLLECTIVE, TMILL_BY_REQUEST, words[0]);
        refine_collective(self, frame, op);
        break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        describe_collective(self, op, (const void *)words);
        follow(self, op, TMILL_COMPLETION, TMILL_BY_REQUEST, words[5]);
        op->completes = TMILL_COLLECTIVE;
        break;
    case TMILL_EV_MPI_COLLECTIVE_END:
        describe_collective(self, op, (const void *)words);
        refine_collective(self, frame, op);
        end_collective(self, frame, op);
        return;
    default: read_for_analysis(self, frame, kind, words, time); return;
    }
    self->out->receives |= tmill__is_receive(kind);
    if ((tmill__is_send(kind) || tmill__is_receive(kind)) && i >= self->first_selected && i < self->end_selected)
        op->flags |= TMILL_IS_SELECTED;
    add_to_call(self, frame, call_at(self, frame), op, true);
}

void tmill__collect_record(tmill__collector *self, const tmill__frame *frame, uint32_t i) {
    const unsigned kind = self->batch->kind[i];
    const uint64_t *words = self->batch->words.at + self->batch->ref[i];
    const int64_t time = (int64_t)self->batch->time[i];
    if (TMILL_UNLIKELY(self->is_beginning)) tmill__collect_team_begin(self, NULL);
    switch (kind) {
    case TMILL_EV_MPI_SEND: read_mpi_record(self, frame, i, TMILL_EV_MPI_SEND, words, time); break;
    case TMILL_EV_MPI_RECV: read_mpi_record(self, frame, i, TMILL_EV_MPI_RECV, words, time); break;
    case TMILL_EV_MPI_ISEND: read_mpi_record(self, frame, i, TMILL_EV_MPI_ISEND, words, time); break;
    case TMILL_EV_MPI_IRECV: read_mpi_record(self, frame, i, TMILL_EV_MPI_IRECV, words, time); break;
    case TMILL_EV_MPI_ISEND_COMPLETE: read_mpi_record(self, frame, i, TMILL_EV_MPI_ISEND_COMPLETE, words, time); break;
    case TMILL_EV_MPI_IRECV_REQUEST: read_mpi_record(self, frame, i, TMILL_EV_MPI_IRECV_REQUEST, words, time); break;
    case TMILL_EV_MPI_COLLECTIVE_END: read_mpi_record(self, frame, i, TMILL_EV_MPI_COLLECTIVE_END, words, time); break;
    case TMILL_EV_MPI_COLLECTIVE_BEGIN: begin_collective(self, frame, time); break;
    case TMILL_EV_OMP_FORK:
    case TMILL_EV_OMP_JOIN:
    case TMILL_EV_THREAD_FORK:
    case TMILL_EV_THREAD_JOIN:
    case TMILL_EV_THREAD_TEAM_BEGIN:
    case TMILL_EV_THREAD_TEAM_END: read_team(self, frame, kind, words, time); break;
    default: read_mpi_record(self, frame, i, kind, words, time);
    }
}

void tmill__collect_enter(tmill__collector *self, const tmill__frame *frame, const tmill__known_call *call) {
    if (call->purpose != TMILL_IMPLICIT_TASK) return;
    if (self->teams.count || tmill__is_main_thread(self->index, self->location->index))
        fork_team(self, frame - 1, (int64_t)frame->start, 0);
    begin_team(self, frame - 1, (int64_t)frame->start, TMILL_NONE32);
    if (self->is_beginning) tmill__collect_team_begin(self, frame);
}

/* A thread reaches a barrier when it has no more tasks to run there. */
static void leave_barrier(tmill__collector *self, const tmill__frame *frame, const tmill__known_call *call,
                          int64_t time) {
    const int64_t start = (int64_t)frame->start;
    if (tmill__is_thread_barrier(call_at(self, frame - 1))) { /* OMPT has a wait inside each barrier. */
        self->barrier_inside += time - start - (int64_t)frame->children;
        return;
    }
    const int64_t in_tasks = TMILL_MAX((int64_t)frame->children - self->barrier_inside, 0);
    tmill__sync_op *op =
        start_op(self, TMILL_THREAD_BARRIER, frame, in_tasks ? TMILL_MAX(self->last_task_end, start) : start);
    op->leave = time;
    op->time_between_tasks = (uint64_t)TMILL_MAX(op->enter - start - in_tasks, 0);
    op->comm = self->teams.count ? self->teams.at[self->teams.count - 1].comm : TMILL_NONE32;
    op->flags = TMILL_CAN_WAIT;
    op->operation = call->role == TMILL_CALL_IMPLICIT_BARRIER ? TMILL_OMP_IMPLICIT_BARRIER : TMILL_OMP_BARRIER;
    self->barrier_inside = 0;
    self->after_implicit_barrier = call->role == TMILL_CALL_IMPLICIT_BARRIER;
    if (self->follows_threads) add_finished(self, op);
}

static void add_by_name(tmill__collector *self, tmill__sync_op *op, const tmill__known_call *call) {
    tmill__location_ops *out = self->out;
    op->operation = (uint8_t)(TMILL_COLLECTIVE_BY_STATE + call->state);
    if (call->state == TMILL_WAIT_IO && self->file_comm) {
        op->comm = self->file_comm - 1;
        op->tag = TMILL_CALL_NAMES; /* Collectives on files have an order of their own. */
    } else {
        if (!out->calls_by_name) out->calls_by_name = calloc(TMILL_CALL_NAMES, sizeof *out->calls_by_name);
        if (!tmill__store_check(&self->index->store, out->calls_by_name)) return;
        out->calls_by_name[call->name]++;
        op->tag = call->name;
        op->flags |= TMILL_BY_NAME;
    }
    if (call->purpose == TMILL_ICOLLECTIVE_CALL) {
        op->flags = TMILL_BY_NAME | TMILL_BY_REQUEST;
        op->request = unnamed_request;
        self->unnamed_collectives++;
    }
    add_finished(self, op);
}

/* A wait call without records completes a collective without records only if nothing else is under way. */
static void leave_silent_call(tmill__collector *self, const tmill__frame *frame, const tmill__known_call *call,
                              int64_t time) {
    tmill__sync_op *op = start_op(self, TMILL_COLLECTIVE, frame, time);
    op->enter = (int64_t)frame->start;
    op->flags = TMILL_CAN_WAIT;
    switch (call->purpose) {
    case TMILL_COLLECTIVE_CALL:
    case TMILL_ICOLLECTIVE_CALL: add_by_name(self, op, call); break;
    case TMILL_PROBING_CALL:
        op->kind = TMILL_PROBE;
        op->flags |= TMILL_BY_NAME;
        if (!has_open_ops(self)) add_finished(self, op);
        break;
    case TMILL_WAITING_CALL:
        op->kind = TMILL_COMPLETION;
        op->completes = TMILL_COLLECTIVE;
        op->flags |= TMILL_BY_NAME | TMILL_BY_REQUEST;
        op->request = unnamed_request;
        if (self->unnamed_collectives == 1 && self->open_requests <= 0) add_finished(self, op);
        self->unnamed_collectives = 0;
        break;
    default: break;
    }
}

static void leave_init_or_finalize(tmill__collector *self, const tmill__frame *frame, bool is_init, int64_t time) {
    tmill__location_ops *out = self->out;
    tmill__sync_op op = op_at(TMILL_COLLECTIVE, frame, time);
    if (is_init ? out->has_init : out->has_finalize) return;
    op.enter = (int64_t)frame->start;
    op.flags = is_init ? 0 : TMILL_CAN_WAIT;
    op.operation = is_init ? TMILL_COLLECTIVE_INIT : TMILL_COLLECTIVE_FINALIZE;
    op.tag = op.operation;
    if (is_init)
        out->has_init = true, out->init_end = time;
    else
        out->has_finalize = true, out->finalize_start = op.enter;
    add_whole(self, op);
}

/* A call can be an operation itself, and one that holds no record may leave a gap in what is known. */
static __attribute__((noinline)) void leave_call(tmill__collector *self, const tmill__frame *frame,
                                                 tmill__known_call *call, int64_t time) {
    const bool is_heard = self->heard_in > frame->ordinal;
    if ((call->role == TMILL_CALL_TRANSFERS || call->role == TMILL_CALL_POSTS) &&
        !atomic_load_explicit(&call->heard, memory_order_relaxed)) {
        if (is_heard) call->heard = true;
        call->silent++;
    }
    if (call->role == TMILL_CALL_INIT || call->role == TMILL_CALL_FINALIZE) {
        leave_init_or_finalize(self, frame, call->role == TMILL_CALL_INIT, time);
    } else if (tmill__is_thread_barrier(call)) {
        leave_barrier(self, frame, call, time);
    } else if (call->purpose == TMILL_IMPLICIT_TASK) {
        if (self->index->paths && self->index->calls.has_implicit_tasks) end_team(self, frame, time);
    } else if (!is_heard && call->purpose) {
        const tmill__known_call *outer = call_at(self, frame - 1);
        if (!outer || !outer->is_mpi) leave_silent_call(self, frame, call, time);
    }
}

void tmill__collect_leave(tmill__collector *self, const tmill__frame *frame, tmill__known_call *call, int64_t time) {
    if (has_open_ops(self)) end_open_ops(self, frame, time);
    if (self->heard_in <= frame->ordinal || !atomic_load_explicit(&call->heard, memory_order_relaxed))
        leave_call(self, frame, call, time);
    if (!call->is_mpi) return;
    self->out->calls_mpi = true;
    self->file_comm = 0;
}

/* A team's threads are idle from their last team to the end of the process, as if one more fork came then. */
static void end_last_team(tmill__collector *self) {
    const tmill__location_ops *out = self->out;
    if (!self->follows_threads || !self->has_teams || self->teams.count) return;
    if (!out->is_worker && !tmill__is_main_thread(self->index, self->location->index)) return;
    tmill__sync_op op = op_at(out->is_worker ? TMILL_TEAM_BEGIN : TMILL_FORK, self->base, out->last);
    op.flags = TMILL_IS_LAST | TMILL_CAN_WAIT;
    if (out->is_worker)
        op.time = op.leave = TMILL_MAX_NS;
    else
        op.team_size = 0;
    add_whole(self, op);
}

void tmill__collect_end(tmill__collector *self) {
    self->out->unseen_collectives += self->in_collective;
    end_last_team(self);
    store_ops(self);
}
