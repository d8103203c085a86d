#include "match/contacts.h"

#include "match/flows.h"

typedef tmill__contact_reader operation_reader;

static tmill__known_call *known_call(const operation_reader *self, const tmill__frame *frame) {
    uint32_t place = tmill__id_map_get(&self->calls->places, frame->region);
    return place == TMILL_ABSENT || frame == self->base ? NULL : &self->calls->list.at[place];
}

/* Few calls hold a contact, so a frame's path is found only when it is asked for. */
static uint32_t node_of(operation_reader *self, tmill__frame *frame) {
    tmill__frame *found = frame;
    if (!self->traffic->paths) return 0;
    while (found != self->base && !found->user) found--;
    for (; found != frame; found++)
        found[1].user = tmill__path_child(self->traffic->paths, &self->known_paths, found->user, found[1].region);
    return frame->user;
}

/* The place of the next contact, which is filled in there and counts once it is added. NULL when memory runs out. */
static tmill__contact *draft(operation_reader *self, int64_t time, int64_t enter) {
    self->failed |= !TMILL_RESERVE(self->lane.contacts, 1);
    if (self->failed) return NULL;
    tmill__contact *contact = &self->lane.contacts.at[self->lane.contacts.count];
    *contact = (tmill__contact){
        .time = time, .enter = enter, .peer = TMILL_NONE32, .record = TMILL_NONE32, .channel = TMILL_NONE32};
    return contact;
}

/* With `until_leave`, the contact lasts as long as its call. */
static void add(operation_reader *self, tmill__frame *frame, tmill__contact *contact, bool until_leave) {
    tmill__known_call *call = known_call(self, frame);
    contact->node = node_of(self, frame);
    contact->location = (uint32_t)self->location->index;
    if (until_leave) contact->enter = call ? (int64_t)frame->start : contact->time;
    contact->leave = until_leave && call ? frame - self->base : contact->time;
    if (until_leave && !call) contact->flags |= TMILL_NOT_IN_CALL;
    if (call && call->role != TMILL_CALL_POLLS && call->role != TMILL_CALL_POSTS) contact->flags |= TMILL_CAN_WAIT;
    /* Older tracers write a plain receive in the wait call. */
    if (contact->kind == TMILL_RECEIVE && call && call->role != TMILL_CALL_TRANSFERS &&
        !(contact->flags & (TMILL_BY_REQUEST | TMILL_BY_MESSAGE)))
        contact->flags |= TMILL_POSTED_EARLIER;
    self->heard_in = frame->ordinal + 1;
    self->failed |= until_leave && call && !TMILL_PUSH(self->open, self->lane.contacts.count);
    self->lane.contacts.count++;
}

static uint32_t process_of(operation_reader *self, uint64_t comm, uint64_t rank) {
    const tmill__traffic *traffic = self->traffic;
    tmill__recent_peer *peer = &self->peers[tmill__hash(comm << 32 | rank) % TMILL_COUNT(self->peers)];
    if (!peer->is_set || peer->comm != comm || peer->rank != rank)
        *peer = (tmill__recent_peer){
            (uint32_t)comm, (uint32_t)rank,
            tmill__rank_process(&traffic->processes, traffic->selection->trace, comm, rank, self->location->id), true};
    return peer->process;
}

/* `words` starts with the peer, the communicator and the tag. */
static void address(operation_reader *self, tmill__contact *contact, unsigned kind, const uint64_t *words) {
    contact->kind = (uint8_t)kind;
    contact->peer = process_of(self, words[1], words[0]);
    contact->channel = (uint32_t)words[1];
    contact->ordinal = (uint32_t)words[2];
    contact->bytes = words[3];
}

static void follow(tmill__contact *contact, unsigned kind, unsigned by, uint64_t id) {
    contact->kind = (uint8_t)kind;
    contact->flags |= (uint16_t)by;
    contact->request = id;
}

/* The blocking and the non-blocking record start with the same fields. */
static void describe_collective(operation_reader *self, tmill__contact *contact,
                                const tmill__ev_mpi_collective_end *end) {
    uint32_t own = self->traffic->processes.of[self->location->index];
    contact->kind = TMILL_COLLECTIVE;
    contact->operation = (uint8_t)end->collective_op;
    contact->channel = (uint32_t)end->communicator;
    contact->bytes = end->size_sent;
    contact->flags |= (end->size_sent ? TMILL_GIVES : 0) | (end->size_received ? TMILL_TAKES : 0) |
                      (process_of(self, end->communicator, end->root) == own ? TMILL_IS_ROOT : 0);
}

/* False if the record is none of MPI's, or needs no contact that lasts as long as its call. */
static bool read_mpi(operation_reader *self, tmill__frame *frame, unsigned kind, const uint64_t *words,
                     tmill__contact *contact) {
    switch (kind) {
    case TMILL_EV_MPI_SEND: address(self, contact, TMILL_SEND, words); break;
    case TMILL_EV_MPI_RECV: address(self, contact, TMILL_RECEIVE, words); break;
    case TMILL_EV_MPI_ISEND:
        address(self, contact, TMILL_SEND, words);
        follow(contact, TMILL_SEND, TMILL_BY_REQUEST, words[4]);
        break;
    case TMILL_EV_MPI_IRECV:
        address(self, contact, TMILL_RECEIVE, words);
        follow(contact, TMILL_COMPLETION, TMILL_BY_REQUEST, words[4]);
        contact->begins = TMILL_RECEIVE;
        break;
    case TMILL_EV_MPI_ISEND_COMPLETE: follow(contact, TMILL_COMPLETION, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_IRECV_REQUEST: follow(contact, TMILL_RECEIVE, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_REQUEST_CANCELLED: follow(contact, TMILL_CANCELLATION, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_MPI_PROBE:
        address(self, contact, TMILL_PROBE, words);
        contact->bytes = 0;
        if (words[3] != TMILL_NONE64) follow(contact, TMILL_RECEIVE, TMILL_BY_MESSAGE, words[3]);
        break;
    case TMILL_EV_MPI_IMRECV_REQUEST:
        follow(contact, TMILL_HANDOVER, TMILL_BY_MESSAGE, words[0]);
        contact->bytes = words[1]; /* the request that takes over */
        break;
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV:
        follow(contact, TMILL_COMPLETION, kind == TMILL_EV_MPI_MRECV ? TMILL_BY_MESSAGE : TMILL_BY_REQUEST, words[0]);
        contact->begins = TMILL_RECEIVE;
        contact->bytes = words[1];
        break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST: follow(contact, TMILL_COLLECTIVE, TMILL_BY_REQUEST, words[0]); break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        describe_collective(self, contact, (const void *)words);
        follow(contact, TMILL_COMPLETION, TMILL_BY_REQUEST, words[5]);
        contact->begins = TMILL_COLLECTIVE;
        break;
    case TMILL_EV_MPI_COLLECTIVE_BEGIN:
        self->unseen_collectives += self->in_collective;
        self->in_collective = true;
        self->collective_begin = contact->time;
        return false;
    case TMILL_EV_MPI_COLLECTIVE_END:
        describe_collective(self, contact, (const void *)words);
        if (!self->in_collective) break;
        self->in_collective = false;
        contact->enter = self->collective_begin;
        contact->flags |= TMILL_CAN_WAIT;
        add(self, frame, contact, false);
        return false;
    default: return false;
    }
    return true;
}

static void read_threading(operation_reader *self, tmill__frame *frame, unsigned kind, const uint64_t *words,
                           tmill__contact *contact) {
    bool has_model = kind == TMILL_EV_THREAD_ACQUIRE_LOCK || kind == TMILL_EV_THREAD_RELEASE_LOCK;
    bool acquires = kind == TMILL_EV_THREAD_ACQUIRE_LOCK || kind == TMILL_EV_OMP_ACQUIRE_LOCK;
    switch (kind) {
    case TMILL_EV_OMP_FORK:
    case TMILL_EV_THREAD_FORK: self->forks = true, self->fork = contact->time; return;
    case TMILL_EV_THREAD_TEAM_BEGIN:
        contact->kind = TMILL_TEAM_BEGIN;
        contact->channel = (uint32_t)words[0];
        contact->flags = self->forks ? TMILL_IS_ROOT : TMILL_CAN_WAIT;
        contact->enter = self->forks ? self->fork : self->lane.has_teams ? self->idle_since : self->lane.first;
        if (!self->lane.has_teams) self->lane.is_worker = !self->forks;
        self->forks = false;
        self->lane.has_teams = true;
        self->idle_since = contact->time;
        self->failed |= !TMILL_PUSH(self->teams, contact->channel);
        break;
    case TMILL_EV_THREAD_TEAM_END:
        self->teams.count -= self->teams.count > 0;
        self->idle_since = contact->time;
        return;
    case TMILL_EV_OMP_ACQUIRE_LOCK:
    case TMILL_EV_OMP_RELEASE_LOCK:
    case TMILL_EV_THREAD_ACQUIRE_LOCK:
    case TMILL_EV_THREAD_RELEASE_LOCK:
        contact->kind = acquires ? TMILL_ACQUIRE : TMILL_RELEASE;
        contact->peer = has_model ? (uint32_t)words[0] : TMILL_PARADIGM_OPENMP;
        contact->channel = (uint32_t)words[has_model];
        contact->ordinal = (uint32_t)words[has_model + 1];
        if (acquires && known_call(self, frame)) contact->enter = (int64_t)frame->start;
        break;
    case TMILL_EV_THREAD_END:
    case TMILL_EV_THREAD_WAIT:
        if (words[1] == TMILL_NONE64) return; /* detached */
        contact->kind = kind == TMILL_EV_THREAD_END ? TMILL_THREAD_END : TMILL_THREAD_WAIT;
        contact->channel = (uint32_t)words[0];
        contact->peer = (uint32_t)words[1];
        if (kind == TMILL_EV_THREAD_WAIT && known_call(self, frame)) contact->enter = (int64_t)frame->start;
        break;
    default: return;
    }
    add(self, frame, contact, false);
}

static __attribute__((noinline)) void read_record(operation_reader *self, tmill__frame *frame, uint32_t i) {
    const unsigned kind = self->batch->kind[i];
    const uint64_t *words = self->batch->words.at + self->batch->ref[i];
    const int64_t time = (int64_t)self->batch->time[i];
    tmill__contact *contact = draft(self, time, time);
    if (!contact) return;
    if ((tmill__is_send(kind) || tmill__is_receive(kind)) && i >= self->first_selected && i < self->end_selected)
        contact->record = self->records++;
    if (read_mpi(self, frame, kind, words, contact))
        add(self, frame, contact, true);
    else
        read_threading(self, frame, kind, words, contact);
}

static void close_contacts(operation_reader *self, size_t depth, int64_t time) {
    for (; self->open.count; self->open.count--) {
        tmill__contact *contact = &self->lane.contacts.at[self->open.at[self->open.count - 1]];
        if (contact->leave < (int64_t)depth) return;
        contact->leave = time;
    }
}

static bool is_barrier(const tmill__known_call *call) {
    return call && (call->role == TMILL_CALL_BARRIER || call->role == TMILL_CALL_IMPLICIT_BARRIER);
}

static __attribute__((noinline)) void leave_known(operation_reader *self, tmill__frame *frame, size_t depth,
                                                  int64_t time) {
    tmill__known_call *call = known_call(self, frame);
    tmill__contact *contact = NULL;
    close_contacts(self, depth, time);
    self->lane.calls_mpi |= call->is_mpi;
    if ((call->role == TMILL_CALL_TRANSFERS || call->role == TMILL_CALL_POSTS) && !call->heard) {
        if (self->heard_in > frame->ordinal) call->heard = true;
        call->silent++;
    } else if (call->role == TMILL_CALL_INIT && !self->lane.has_init) {
        self->lane.has_init = true;
        self->lane.init_end = time;
    } else if (call->role == TMILL_CALL_FINALIZE && (contact = draft(self, time, (int64_t)frame->start))) {
        contact->kind = TMILL_FINALIZE;
        add(self, frame, contact, false);
    } else if (is_barrier(call) && is_barrier(known_call(self, frame - 1))) { /* OMPT's wait inside its barrier */
        self->barrier_inside += time - (int64_t)(frame->start + frame->children);
    } else if (is_barrier(call) && (contact = draft(self, time, (int64_t)frame->start))) {
        contact->kind = TMILL_THREAD_BARRIER;
        contact->flags = call->role == TMILL_CALL_IMPLICIT_BARRIER ? TMILL_IS_IMPLICIT : 0;
        contact->channel = self->teams.count ? self->teams.at[self->teams.count - 1] : TMILL_NONE32;
        contact->bytes = (uint64_t)TMILL_MAX((int64_t)frame->children - self->barrier_inside, 0);
        self->barrier_inside = 0;
        add(self, frame, contact, false);
    }
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) { frame->user = 0; }

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    operation_reader *self = job;
    if (TMILL_LIKELY(tmill__id_map_get(&self->calls->places, frame->region) == TMILL_ABSENT)) return;
    self->base = frame - depth;
    leave_known(self, frame, depth, (int64_t)time);
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    operation_reader *self = job;
    if (self->batch->kind[i] != TMILL_EV_METRIC) read_record(self, frame, i);
}

tmill_status tmill__contacts_feed(operation_reader *self, tmill__location_state *location_state, tmill__batch *batch,
                                  tmill_error *err) {
    const tmill__selection *chosen = self->traffic->selection;
    if (!TMILL_RESERVE(location_state->pairer.frames, batch->count))
        return tmill__no_memory(err); /* so they stay in place */
    self->base = location_state->pairer.frames.at;
    self->batch = batch;
    self->location = location_state->location;
    self->first_selected = 0;
    self->end_selected = batch->count;
    while (self->first_selected < batch->count && batch->time[self->first_selected] < chosen->from)
        self->first_selected++;
    while (self->end_selected && batch->time[self->end_selected - 1] > chosen->until) self->end_selected--;
    tmill__location_to_ns(location_state, batch);
    if (!self->lane.has_events) self->lane.first = (int64_t)batch->time[0];
    self->lane.has_events = true;
    self->lane.last = (int64_t)batch->time[batch->count - 1];
    tmill_status status =
        tmill__pair(&location_state->pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, err);
    return self->failed ? tmill__no_memory(err) : status;
}

void tmill__contacts_end(operation_reader *self, tmill__location_state *location_state) {
    tmill__location_ops *lane = &self->lane;
    tmill__frame *frames = location_state->pairer.frames.at;
    self->base = frames;
    self->location = location_state->location;
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        if (known_call(self, &frames[depth])) leave_known(self, &frames[depth], depth, lane->last);
    lane->has_calls = location_state->pairer.entered > 0;
    TMILL_FIT(lane->contacts);
    self->traffic->lanes[location_state->location->index] = *lane;
    self->open.count = self->teams.count = 0;
    *self = (operation_reader){.traffic = self->traffic,
                               .calls = self->calls,
                               .known_paths = self->known_paths,
                               .open = self->open,
                               .teams = self->teams,
                               .unseen_collectives = self->unseen_collectives + self->in_collective,
                               .failed = self->failed};
}

void tmill__contact_reader_free(void *state) {
    operation_reader *self = state;
    tmill__map_free(&self->known_paths);
    free(self->lane.contacts.at);
    free(self->open.at);
    free(self->teams.at);
}
