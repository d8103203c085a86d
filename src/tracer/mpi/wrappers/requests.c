/* Requests, from their start to their completion.
 *
 * A handle does not identify a request. MPI gives one shared handle to all sends that completed at once, and may hand a
 * freed handle to another thread before the call that freed it has returned. So each handle has a queue of requests. A
 * call that may complete some claims them beforehand, and afterwards goes by its claims and not by the handles. */
#include "tracer/mpi/wrappers/wrappers.h"

static TMILL_ARRAY(mpi_request) open_requests;
static tmill__map last_of_handle; /* a queue is a ring, in which the last is followed by the first */
static uint32_t first_unused = TMILL_ABSENT;

void mpi_add_request(MPI_Request handle, mpi_request *request) {
    request->key = KEY(handle);
    mpi_lock();
    uint32_t last = tmill__map_get(&last_of_handle, request->key), place = first_unused;
    if (place != TMILL_ABSENT)
        first_unused = open_requests.at[place].next;
    else if (TMILL_RESERVE(open_requests, 1))
        place = (uint32_t)open_requests.count++;
    if (place != TMILL_ABSENT && tmill__map_put(&last_of_handle, request->key, place)) {
        request->next = last == TMILL_ABSENT ? place : open_requests.at[last].next;
        open_requests.at[place] = *request;
        if (last != TMILL_ABSENT) open_requests.at[last].next = place;
    }
    mpi_unlock();
}

static void remove_request(uint32_t place) {
    mpi_request *all = open_requests.at;
    uint32_t last = tmill__map_get(&last_of_handle, all[place].key), before = last;
    while (all[before].next != place) before = all[before].next;
    all[before].next = all[place].next;
    if (before == place)
        tmill__map_remove(&last_of_handle, all[place].key);
    else if (last == place)
        tmill__map_put(&last_of_handle, all[place].key, before);
    all[place].next = first_unused;
    first_unused = place;
}

/* The search starts after `previous` if that has the same handle, so that claiming a long queue takes linear time. */
static uint32_t find_unclaimed(MPI_Request handle, uint32_t previous) {
    uint32_t last = handle == MPI_REQUEST_NULL ? TMILL_ABSENT : tmill__map_get(&last_of_handle, KEY(handle));
    if (last == TMILL_ABSENT) return TMILL_ABSENT;
    const mpi_request *all = open_requests.at;
    uint32_t start = previous != TMILL_ABSENT && all[previous].key == KEY(handle) ? previous : last, place = start;
    do {
        place = all[place].next;
        if (!all[place].is_claimed) return place;
    } while (place != start);
    return TMILL_ABSENT;
}

void mpi_post(mpi_call *c, mpi_request *request) {
    request->id = mpi_new_id();
    request->is_active = true;
    if (request->kind == REQUEST_SEND)
        TRACER_EVENT(c->thread, c->start, MPI_ISEND, request->peer, request->comm, request->tag, request->bytes,
                     request->id);
    else
        TRACER_EVENT(c->thread, c->start, MPI_IRECV_REQUEST, request->id);
}

void mpi_start(mpi_call *c, int count, const MPI_Request *requests) {
    mpi_lock();
    for (int i = 0; i < count; i++) {
        uint32_t place = find_unclaimed(requests[i], TMILL_ABSENT);
        if (place != TMILL_ABSENT && open_requests.at[place].is_persistent) mpi_post(c, &open_requests.at[place]);
    }
    mpi_unlock();
}

/* The caller holds the lock. */
static void say_awaited(const mpi_call *c) {
    for (int i = 0; i < c->claimed_count; i++) {
        const mpi_request *request = c->claimed[i] == TMILL_ABSENT ? NULL : &open_requests.at[c->claimed[i]];
        if (!request || !request->is_active) continue;
        if (request->kind == REQUEST_COLLECTIVE)
            tmill__tracer_awaits(c->thread, TRACER_AWAITS_COLLECTIVE, request->collective.comm, TMILL_NONE32,
                                 TMILL_NONE32);
        else if (request->kind == REQUEST_SEND || request->kind == REQUEST_RECEIVE)
            tmill__tracer_awaits(c->thread,
                                 request->kind == REQUEST_SEND ? TRACER_AWAITS_RECEIVER : TRACER_AWAITS_SENDER,
                                 request->comm, request->peer, request->tag);
    }
}

/* Returns room for `count` statuses, or NULL if nothing was claimed. */
static MPI_Status *claim(mpi_call *c, int count, const MPI_Request *requests) {
    if (count <= 0 || !requests) return NULL;
    bool few = count <= FEW_REQUESTS;
    MPI_Status *statuses = few ? c->few_statuses : malloc((size_t)count * (sizeof *statuses + sizeof *c->claimed));
    if (!statuses) return NULL;
    c->allocated = few ? NULL : statuses;
    c->claimed = few ? c->few_claimed : (uint32_t *)(statuses + count);
    c->claimed_count = count;
    c->requests = requests;
    mpi_lock();
    uint32_t last_shared = TMILL_ABSENT;
    for (int i = 0; i < count; i++) {
        uint32_t place = c->claimed[i] = find_unclaimed(requests[i], last_shared);
        if (place == TMILL_ABSENT) continue;
        open_requests.at[place].is_claimed = true;
        if (open_requests.at[place].next != place) last_shared = place;
    }
    if (!c->is_poll) say_awaited(c);
    mpi_unlock();
    return statuses;
}

MPI_Status *mpi_claim_for_one(mpi_call *c, int count, const MPI_Request *requests, MPI_Status *status) {
    claim(c, count, requests);
    return mpi_status(c, status);
}

MPI_Status *mpi_claim_for_all(mpi_call *c, int count, const MPI_Request *requests, MPI_Status *statuses) {
    MPI_Status *ours = claim(c, count, requests);
    return statuses == MPI_STATUSES_IGNORE && ours ? ours : statuses;
}

static bool was_cancelled(const MPI_Status *status) {
    int cancelled = 0;
    PMPI_Test_cancelled(status, &cancelled);
    return cancelled;
}

static void record_completion(const mpi_call *c, mpi_request *request, const MPI_Status *status, uint64_t time) {
    const mpi_collective *collective = &request->collective;
    if (!request->is_active) return;
    request->is_active = false;
    switch (request->kind) {
    case REQUEST_SEND:
    case REQUEST_RECEIVE:
        if (status && was_cancelled(status))
            TRACER_EVENT(c->thread, time, MPI_REQUEST_CANCELLED, request->id);
        else if (request->kind == REQUEST_SEND)
            TRACER_EVENT(c->thread, time, MPI_ISEND_COMPLETE, request->id);
        else if (status)
            TRACER_EVENT(c->thread, time, MPI_IRECV, (uint32_t)status->MPI_SOURCE, request->comm,
                         (uint32_t)status->MPI_TAG, mpi_bytes_in(status), request->id);
        break;
    case REQUEST_MESSAGE:
        TRACER_EVENT(c->thread, time, MPI_IMRECV, request->id, status ? mpi_bytes_in(status) : 0);
        break;
    case REQUEST_COLLECTIVE:
        TRACER_EVENT(c->thread, time, NON_BLOCKING_COLLECTIVE_COMPLETE, collective->operation, collective->comm,
                     collective->root, collective->sent, collective->received, request->id);
        break;
    case REQUEST_RMA: TRACER_EVENT(c->thread, time, RMA_OP_COMPLETE_NON_BLOCKING, request->handle, request->id); break;
    case REQUEST_IO:
        TRACER_EVENT(c->thread, time, IO_OPERATION_COMPLETE, request->handle, status ? mpi_bytes_in(status) : 0,
                     request->id);
        break;
    }
}

/* A test is fruitful only if it completes something that was recorded. MPI also reports success for null requests. */
static bool completes_any(const mpi_call *c, int count, const int *places) {
    for (int i = 0; c->claimed_count && i < count; i++) {
        uint32_t place = c->claimed[places ? places[i] : i];
        if (place != TMILL_ABSENT && open_requests.at[place].is_active) return true;
    }
    return false;
}

static void report_test(mpi_call *c, bool fruitful) {
    if (mpi_report_poll(c, fruitful) && !fruitful) say_awaited(c);
}

/* `count` may be MPI_UNDEFINED, which is negative. Without `places` the first ones are meant. */
void mpi_completed(mpi_call *c, int count, const int *places, const MPI_Status *statuses) {
    bool some_pending = c->result != MPI_SUCCESS && !places && count > 1;
    mpi_lock();
    if (c->is_poll) report_test(c, completes_any(c, count, places));
    for (int i = 0; c->claimed_count && i < count; i++) {
        uint32_t *claimed = &c->claimed[places ? places[i] : i];
        if (*claimed == TMILL_ABSENT || (some_pending && statuses[i].MPI_ERROR == MPI_ERR_PENDING)) continue;
        record_completion(c, &open_requests.at[*claimed], &statuses[i], c->end);
        open_requests.at[*claimed].is_claimed = false;
        if (!open_requests.at[*claimed].is_persistent) remove_request(*claimed);
        *claimed = TMILL_ABSENT;
    }
    mpi_unlock();
}

/* The program learns of the completion here. The request lives on until it is waited for or freed. */
void mpi_seen_complete(mpi_call *c, bool is_complete, const MPI_Status *status) {
    mpi_lock();
    bool fruitful = completes_any(c, is_complete, NULL);
    report_test(c, fruitful);
    if (fruitful) record_completion(c, &open_requests.at[*c->claimed], status, c->end);
    mpi_unlock();
}

/* Nobody will learn when a freed request completes. A receive is recorded if it has, and the others as ending here. */
void mpi_before_request_free(mpi_call *c, const MPI_Request *request) {
    MPI_Status status;
    int is_complete = 0;
    if (!request) return;
    mpi_lock();
    uint32_t place = find_unclaimed(*request, TMILL_ABSENT);
    mpi_request freed = place == TMILL_ABSENT ? (mpi_request){0} : open_requests.at[place];
    if (place != TMILL_ABSENT) remove_request(place);
    mpi_unlock();
    if (freed.is_active && freed.kind == REQUEST_RECEIVE) PMPI_Request_get_status(*request, &is_complete, &status);
    record_completion(c, &freed, is_complete ? &status : NULL, tracer_now());
}

/* A call that fails may free requests without completing them. */
void mpi_release_claims(mpi_call *c) {
    mpi_lock();
    for (int i = 0; i < c->claimed_count; i++) {
        if (c->claimed[i] == TMILL_ABSENT) continue;
        open_requests.at[c->claimed[i]].is_claimed = false;
        if (c->requests[i] == MPI_REQUEST_NULL) remove_request(c->claimed[i]);
    }
    mpi_unlock();
    if (c->allocated) free(c->allocated);
}
