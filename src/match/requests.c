/* Joins requests with their ends, and hands a process's postings on in their order.
 *
 * Only its completion says whom a receive or a collective was with, and a send may yet be cancelled. So a posting holds
 * up all later ones until its end has come. If it holds up very many, the process's operations are read ahead, once, to
 * find the ends of all requests that last so long. */
#include "match/matcher.h"

enum { MOST_HELD_UP = 1 << 14, MOST_HELD_UP_WITHOUT_MEMORY = 4 };

void tmill__requests_free(tmill__requests *requests) {
    free(requests->slots);
    requests->slots = NULL;
    tmill__map_free(&requests->by_request);
    tmill__map_free(&requests->by_message);
    tmill__map_free(&requests->displaced);
}

static uint64_t key_on_thread(tmill__op_ref ref, const tmill__sync_op *op) {
    return tmill__hash(op->request) + 2 * (uint64_t)tmill__op_location(ref) + !(op->flags & TMILL_BY_MESSAGE);
}

/* Returns the posting that can have no end because this one has taken its id, or 0. */
static tmill__op_ref open_in_maps(tmill__matcher *self, tmill__requests *requests, tmill__op_ref ref,
                                  const tmill__sync_op *op) {
    tmill__map *open = op->flags & TMILL_BY_MESSAGE ? &requests->by_message : &requests->by_request;
    uint32_t replaced = tmill__map_get(open, op->request);
    if (TMILL_UNLIKELY(replaced != TMILL_ABSENT || requests->displaced.count)) {
        const uint32_t before = replaced;
        const tmill__op_ref other = before == TMILL_ABSENT ? 0 : self->links.at[before].op;
        if (!other || tmill__op_location(other) != tmill__op_location(ref)) {
            replaced = tmill__map_get(&requests->displaced, key_on_thread(ref, op));
            tmill__map_remove(&requests->displaced, key_on_thread(ref, op));
            if (other)
                tmill__matcher_check(self, tmill__map_put(&requests->displaced, key_on_thread(other, op), before));
        }
    }
    const tmill__op_ref lost = replaced == TMILL_ABSENT ? 0 : self->links.at[replaced].op;
    if (lost) tmill__free_link(self, replaced);
    const uint32_t place = tmill__new_link(self, ref);
    self->links.at[place].kind = op->kind;
    if (place) tmill__matcher_check(self, tmill__map_put(open, op->request, place));
    return lost;
}

/* Returns the posting that a completion or a cancellation ends, or 0. */
static tmill__op_ref close_in_maps(tmill__matcher *self, tmill__requests *requests, tmill__op_ref ref,
                                   const tmill__sync_op *op) {
    tmill__map *open = op->flags & TMILL_BY_MESSAGE ? &requests->by_message : &requests->by_request;
    uint64_t key = op->request;
    if (requests->displaced.count && tmill__map_get(&requests->displaced, key_on_thread(ref, op)) != TMILL_ABSENT)
        open = &requests->displaced, key = key_on_thread(ref, op);
    const uint32_t place = tmill__map_get(open, key);
    if (place == TMILL_ABSENT || (op->kind == TMILL_COMPLETION && self->links.at[place].kind != op->completes))
        return 0;
    tmill__map_remove(open, key);
    if (op->kind == TMILL_HANDOVER) {
        tmill__matcher_check(self, tmill__map_put(&requests->by_request, op->next_request, place));
        return 0;
    }
    const tmill__op_ref posting = self->links.at[place].op;
    tmill__free_link(self, place);
    return posting;
}

static void move_to_maps(tmill__matcher *self, tmill__requests *requests, struct tmill__request_slot *slot) {
    if (slot->posting)
        open_in_maps(self, requests, slot->posting, &(tmill__sync_op){.request = slot->id, .kind = slot->kind});
    slot->posting = 0;
}

/* Ids are serial numbers or addresses. */
static struct tmill__request_slot *slot_of(const tmill__requests *requests, uint64_t id) {
    return &requests->slots[(id + id / TMILL_REQUEST_SLOTS + id / 4096) % TMILL_REQUEST_SLOTS];
}

TMILL_INLINE tmill__op_ref open_request(tmill__matcher *self, tmill__requests *requests, tmill__op_ref ref,
                                        const tmill__sync_op *op) {
    if (TMILL_UNLIKELY(!requests->slots)) requests->slots = calloc(TMILL_REQUEST_SLOTS, sizeof *requests->slots);
    if (!tmill__matcher_check(self, requests->slots)) return 0;
    struct tmill__request_slot *slot = slot_of(requests, op->request);
    if (TMILL_UNLIKELY(
            slot->posting || op->flags & TMILL_BY_MESSAGE || requests->displaced.count ||
            (requests->by_request.count && tmill__map_get(&requests->by_request, op->request) != TMILL_ABSENT))) {
        if (slot->id == op->request) move_to_maps(self, requests, slot);
        return open_in_maps(self, requests, ref, op);
    }
    *slot = (struct tmill__request_slot){op->request, ref, op->kind};
    return 0;
}

TMILL_INLINE tmill__op_ref close_request(tmill__matcher *self, tmill__requests *requests, tmill__op_ref ref,
                                         const tmill__sync_op *op) {
    if (!requests->slots) return 0;
    if (TMILL_UNLIKELY(op->kind == TMILL_HANDOVER)) move_to_maps(self, requests, slot_of(requests, op->next_request));
    struct tmill__request_slot *slot = slot_of(requests, op->request);
    const tmill__op_ref posting = slot->posting;
    if (TMILL_UNLIKELY(!posting || slot->id != op->request || op->flags & TMILL_BY_MESSAGE))
        return close_in_maps(self, requests, ref, op);
    if (op->kind == TMILL_COMPLETION && slot->kind != op->completes) return 0;
    slot->posting = 0;
    return posting;
}

static bool has_request(const tmill__sync_op *op) { return op->flags & (TMILL_BY_REQUEST | TMILL_BY_MESSAGE); }

/* A posting whose end is known, or known never to come, has no request any more. */
static void forget_request(tmill__matched_op *posting) { posting->op.flags &= (uint16_t)~TMILL_BY_REQUEST; }

static bool is_under_way(const tmill__matched_op *posting) { return has_request(&posting->op) && !posting->done; }

TMILL_INLINE void join(tmill__matcher *self, tmill__matched_op *posting, tmill__op_ref ref, tmill__matched_op *end) {
    tmill__sync_op *op = &posting->op;
    posting->done = ref;
    if (end->op.kind == TMILL_CANCELLATION) {
        op->kind = TMILL_CANCELLATION;
        end->outcome |= TMILL_IS_SETTLED;
        self->counts->gaps[TMILL_GAP_CANCELLED]++;
        return;
    }
    if (op->kind == TMILL_SEND || op->flags & TMILL_BY_NAME) return;
    op->bytes = end->op.bytes;
    if (op->flags & TMILL_BY_MESSAGE) return;
    op->peer = end->op.peer;
    op->comm = end->op.comm;
    op->tag = end->op.tag;
    if (!op->operation) op->operation = end->op.operation;
    op->flags |= end->op.flags & (TMILL_IS_ROOT | TMILL_GIVES | TMILL_TAKES);
}

TMILL_INLINE void hand_on(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                          tmill__matched_op *posting) {
    static const uint8_t unseen[] = {[TMILL_SEND] = TMILL_GAP_UNSEEN_SENDS,
                                     [TMILL_RECEIVE] = TMILL_GAP_UNSEEN_RECEIVES,
                                     [TMILL_COLLECTIVE] = TMILL_GAP_UNSEEN_COLLECTIVES};
    const tmill__sync_op *op = &posting->op;
    if (TMILL_UNLIKELY(!posting->done || op->kind == TMILL_CANCELLATION)) {
        if (op->kind != TMILL_CANCELLATION) self->counts->gaps[unseen[op->kind]]++;
        if (op->kind == TMILL_CANCELLATION ||
            (op->kind != TMILL_SEND && !(op->flags & (TMILL_BY_MESSAGE | TMILL_BY_NAME)))) {
            posting->outcome |= TMILL_IS_SETTLED;
            if (op->flags & TMILL_AFTER_PROBE)
                tmill__op(self->queue, ref - 1)->outcome |= TMILL_IS_SETTLED | TMILL_IS_UNMATCHED;
            return;
        }
    }
    if (op->kind == TMILL_COLLECTIVE)
        tmill__match_collective(self, process, ref, posting);
    else
        tmill__match_message(self, process->number, ref, posting);
}

static size_t most_held_up(const tmill__matcher *self) {
    return self->index->store.budget ? MOST_HELD_UP : MOST_HELD_UP_WITHOUT_MEMORY;
}

/* Finds the end of each request during which the process has most_held_up() operations or more. */
static void read_ahead(tmill__matcher *self, tmill__matched_process *process) {
    tmill__process_cursor cursor;
    tmill__requests requests = {0};
    tmill__map posted_at = {0}; /* a posting -> the low bits of its place among the process's operations */
    process->has_read_ahead = true;
    bool ok = tmill__process_cursor_open(self, process->number, &cursor);
    for (uint32_t place = 0; ok && cursor.live; tmill__process_cursor_advance(self, &cursor)) {
        const tmill__thread_cursor *thread = cursor.heap[0];
        const tmill__op_ref ref = tmill__op_ref_of(thread->location, thread->index);
        place = (place + 1) & INT32_MAX;
        if (!has_request(&thread->next)) continue;
        const bool opens = thread->next.kind < TMILL_COMPLETION;
        const tmill__op_ref over = (opens ? open_request : close_request)(self, &requests, ref, &thread->next);
        if (opens)
            ok = tmill__map_put(&posted_at, ref, place);
        else if (over && ((place - tmill__map_get(&posted_at, over)) & INT32_MAX) >= most_held_up(self))
            ok = tmill__map_put(&process->distant_ends, over, (uint32_t)self->distant_ends.count) &&
                 TMILL_PUSH(self->distant_ends, (tmill__distant_end){ref, thread->next});
        if (over) tmill__map_remove(&posted_at, over);
    }
    tmill__matcher_check(self, ok);
    tmill__map_free(&posted_at);
    tmill__requests_free(&requests);
    tmill__process_cursor_close(&cursor);
}

/* Puts the end of a request in the queue before its turn, if it has one. */
static void fetch_distant_end(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                              tmill__matched_op *posting) {
    if (!process->has_read_ahead) read_ahead(self, process);
    const uint32_t place = tmill__map_get(&process->distant_ends, ref);
    if (place == TMILL_ABSENT) return;
    const tmill__distant_end *distant = &self->distant_ends.at[place];
    tmill__matched_op *end = tmill__op(self->queue, distant->ref);
    *end = (tmill__matched_op){.op = distant->op};
    tmill__matcher_check(self, tmill__map_put(&self->placed_early, distant->ref, 0));
    join(self, posting, distant->ref, end);
}

static void hand_on_posted(tmill__matcher *self, tmill__matched_process *process, bool is_over) {
    while (process->first_posted < process->posted.count) {
        const tmill__op_ref ref = process->posted.at[process->first_posted];
        tmill__matched_op *posting = tmill__op(self->queue, ref);
        if (is_under_way(posting) && !is_over) {
            process->blocker = ref;
            if (process->posted.count - process->first_posted <= most_held_up(self)) break;
            fetch_distant_end(self, process, ref, posting);
        }
        process->blocker = 0;
        process->first_posted++;
        hand_on(self, process, ref, posting);
        tmill__op_queue_trim(self->queue);
    }
    if (process->first_posted < process->posted.count - process->first_posted || !process->first_posted) return;
    process->posted.count -= process->first_posted;
    memmove(process->posted.at, process->posted.at + process->first_posted,
            process->posted.count * sizeof(tmill__op_ref));
    process->first_posted = 0;
}

/* True if it must itself be handed on as a posting. */
static bool follow_request(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                           tmill__matched_op *matched) {
    tmill__sync_op *op = &matched->op;
    if (op->kind < TMILL_COMPLETION) {
        const tmill__op_ref lost = open_request(self, &process->requests, ref, op);
        /* After reading ahead, it may have been handed on and passed already. */
        if (lost && !process->has_read_ahead) forget_request(tmill__op(self->queue, lost));
        if (lost) process->blocker = 0;
        return true;
    }
    const tmill__op_ref posting = close_request(self, &process->requests, ref, op);
    if (self->placed_early.count && tmill__map_get(&self->placed_early, ref) != TMILL_ABSENT) {
        tmill__map_remove(&self->placed_early, ref);
    } else if (posting) {
        join(self, tmill__op(self->queue, posting), ref, matched);
        if (posting == process->blocker) process->blocker = 0;
    } else if (op->kind == TMILL_COMPLETION && op->completes != TMILL_SEND && !(op->flags & TMILL_BY_NAME)) {
        /* Some tracers record no request. The operation then takes its place in the order here. */
        op->kind = op->completes;
        op->flags |= TMILL_POSTED_EARLIER;
        matched->done = ref;
        return true;
    } else {
        matched->outcome |= TMILL_IS_SETTLED | (op->kind == TMILL_COMPLETION ? TMILL_IS_UNMATCHED : 0);
    }
    return false;
}

void tmill__match_request(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                          tmill__matched_op *matched) {
    if (TMILL_LIKELY(!has_request(&matched->op))) {
        matched->done = ref;
        if (matched->op.kind == TMILL_PROBE && matched->op.flags & TMILL_BY_NAME) return; /* Its receive follows. */
        if (!process->posted.count) {
            hand_on(self, process, ref, matched);
            return;
        }
        tmill__matcher_check(self, TMILL_PUSH(process->posted, ref));
    } else if (follow_request(self, process, ref, matched)) {
        tmill__matcher_check(self, TMILL_PUSH(process->posted, ref));
    }
    if (!process->blocker || process->posted.count - process->first_posted > most_held_up(self))
        hand_on_posted(self, process, false);
}

void tmill__end_requests(tmill__matcher *self, tmill__matched_process *process) {
    hand_on_posted(self, process, true);
    tmill__requests_free(&process->requests);
    free(process->posted.at);
    memset(&process->posted, 0, sizeof process->posted);
}
