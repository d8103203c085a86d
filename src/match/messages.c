/* Matches sends with receives and probes. The epochs of a window match in the same way.
 *
 * A channel is a communicator, a sender, a receiver and a tag. What is in flight in it is a list either of sends, or
 * of receives and probes. Empty channels are dropped only from time to time, since most are soon used again. */
#include "match/matcher.h"

enum { SPARE_CHANNELS = 4096 };

/* Channels are told apart by 64 bits of hash. Two that are in flight at once share them with a chance of 2^-64. */
static uint64_t channel_key(const tmill__sync_op *op, uint32_t sender, uint32_t receiver) {
    const uint64_t rest = tmill__hash(tmill__hash((uint64_t)op->comm << 32 | op->tag) + (op->flags & TMILL_ON_WINDOW));
    return tmill__hash(rest) + ((uint64_t)sender << 32 | receiver);
}

static void report(tmill__matcher *self, tmill__op_ref send_ref, const tmill__matched_op *send,
                   tmill__op_ref receive_ref, const tmill__matched_op *receive) {
    const tmill__matching *matching = self->matching;
    const tmill__op_ref delivery = receive ? receive->done : 0;
    if (!matching->on_message) return;
    matching->on_message(matching->context,
                         &(tmill__message){send_ref, delivery, send ? &send->op : NULL, receive ? &receive->op : NULL,
                                           delivery ? &tmill__op(self->queue, delivery)->op : NULL,
                                           send ? tmill__process_of_op(self, send_ref) : receive->op.peer,
                                           receive ? tmill__process_of_op(self, receive_ref) : send->op.peer});
}

static void leave_unmatched(tmill__matcher *self, tmill__op_ref ref) {
    tmill__matched_op *posting = tmill__op(self->queue, ref);
    const tmill__sync_op *op = &posting->op;
    posting->outcome |= TMILL_IS_SETTLED | TMILL_IS_UNMATCHED;
    if (posting->done) tmill__op(self->queue, posting->done)->outcome |= TMILL_IS_SETTLED | TMILL_IS_UNMATCHED;
    if (op->kind > TMILL_RECEIVE || op->flags & TMILL_ON_WINDOW) return;
    self->counts->gaps[op->kind == TMILL_SEND ? TMILL_GAP_UNMATCHED_SENDS : TMILL_GAP_UNMATCHED_RECEIVES]++;
    self->counts->gaps[TMILL_GAP_UNKNOWN_PARTNERS] += op->peer == TMILL_NONE32;
    self->counts->stray_ends += op->peer != TMILL_NONE32 && self->processes[op->peer].has_events;
    if (op->kind == TMILL_SEND)
        report(self, ref, posting, 0, NULL);
    else
        report(self, 0, NULL, ref, posting);
}

/* An origin need not wait for a post, so it did only if the post came during its call. */
static void await_send(tmill__matcher *self, tmill__matched_op *waiter, tmill__op_ref waiter_ref,
                       tmill__matched_op *send, tmill__op_ref send_ref) {
    const unsigned state = send->op.flags & TMILL_ON_WINDOW ? send->op.operation : TMILL_LATE_SENDER;
    waiter->outcome |= TMILL_IS_SETTLED | (waiter->op.flags & TMILL_BY_NAME ? TMILL_IS_INFERRED : 0);
    if ((state == TMILL_LATE_POST || waiter->op.flags & TMILL_BY_NAME) &&
        send->op.enter > tmill__latest_cause(&waiter->op))
        waiter->outcome |= state == TMILL_LATE_POST ? 0 : TMILL_IS_UNMATCHED;
    else
        tmill__await(self, waiter, waiter_ref, send, send_ref, send->op.enter, state);
}

TMILL_INLINE void join_ends(tmill__matcher *self, tmill__op_ref send_ref, tmill__matched_op *send,
                            tmill__op_ref receive_ref, tmill__matched_op *receive) {
    tmill__matched_op *delivery = receive->done == receive_ref ? receive
                                  : receive->done              ? tmill__op(self->queue, receive->done)
                                                               : NULL;
    tmill__matched_op *sent = send->done == send_ref ? send : send->done ? tmill__op(self->queue, send->done) : NULL;
    send->outcome |= TMILL_IS_SETTLED;
    receive->outcome |= TMILL_IS_SETTLED;
    if (receive != delivery && receive->op.flags & TMILL_BY_MESSAGE)
        await_send(self, receive, receive_ref, send, send_ref);
    if (delivery) await_send(self, delivery, receive->done, send, send_ref);
    if (send->op.flags & TMILL_ON_WINDOW) return;
    self->counts->matched++;
    if (sent) sent->outcome |= TMILL_IS_SETTLED;
    /* A send that is over before its receive is posted did not need it. */
    if (sent && receive->op.enter < sent->op.leave && !(receive->op.flags & TMILL_POSTED_EARLIER))
        tmill__await(self, sent, send->done, receive, receive_ref, receive->op.enter, TMILL_LATE_RECEIVER);
    if (delivery) {
        delivery->outcome |= TMILL_IS_DELIVERY | TMILL_IS_CAUSAL;
        delivery->sent = send->op.time;
        tmill__count_violation(self, send->op.time - delivery->op.time);
        self->counts->gaps[TMILL_GAP_OUTSIDE_CALLS] += (delivery->op.flags & TMILL_NOT_IN_CALL) != 0;
    }
    report(self, send_ref, send, receive_ref, receive);
}

static void drop_empty_channels(tmill__matcher *self) {
    tmill__map *map = &self->channels;
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        while (!map->slots[i].value) tmill__map_remove(map, map->slots[i].key);
    self->most_channels = map->count + TMILL_MAX(map->mask / 8, SPARE_CHANNELS);
}

/* Where the channel's first entry is kept; NULL when memory runs out. */
TMILL_INLINE uint32_t *find_channel(tmill__matcher *self, uint64_t key) {
    tmill__map *map = &self->channels;
    for (;;) {
        for (size_t at = tmill__hash(key) & map->mask; map->slots && map->slots[at].value != TMILL_ABSENT;
             at = (at + 1) & map->mask)
            if (TMILL_LIKELY(map->slots[at].key == key)) return &map->slots[at].value;
        if (map->count >= self->most_channels) drop_empty_channels(self);
        if (!tmill__matcher_check(self, tmill__map_put(map, key, 0))) return NULL;
    }
}

/* Takes the first entry off a channel, and returns the new first, or 0. */
TMILL_INLINE uint32_t pop(tmill__matcher *self, uint32_t first) {
    const uint32_t next = self->links.at[first].next;
    self->links.at[next].last = self->links.at[first].last;
    tmill__free_link(self, first);
    return next;
}

static void enter_channel(tmill__matcher *self, uint32_t process, tmill__op_ref ref, tmill__matched_op *own) {
    const bool sends = own->op.kind == TMILL_SEND;
    const uint32_t peer = own->op.peer;
    if (peer == TMILL_NONE32 || !(sends ? self->processes[peer].receives : self->processes[peer].has_events)) {
        leave_unmatched(self, ref);
        return;
    }
    uint32_t *channel = find_channel(self, channel_key(&own->op, sends ? process : peer, sends ? peer : process));
    if (!channel) return;
    uint32_t first = *channel;
    while (first) {
        const tmill__op_ref other_ref = self->links.at[first].op;
        tmill__matched_op *other = tmill__op(self->queue, other_ref);
        if ((other->op.kind == TMILL_SEND) == sends) break;
        if (own->op.kind == TMILL_PROBE) {
            await_send(self, own, ref, other, other_ref);
            return;
        }
        *channel = first = pop(self, first);
        if (other->op.kind == TMILL_PROBE) {
            await_send(self, other, other_ref, own, ref);
            continue;
        }
        join_ends(self, sends ? ref : other_ref, sends ? own : other, sends ? other_ref : ref, sends ? other : own);
        return;
    }
    const uint32_t place = tmill__new_link(self, ref);
    if (!place) return;
    if (!first)
        *channel = first = place;
    else
        self->links.at[self->links.at[first].last].next = place;
    self->links.at[first].last = place;
}

void tmill__match_message(tmill__matcher *self, uint32_t process, tmill__op_ref ref, tmill__matched_op *matched) {
    const tmill__sync_op *op = &matched->op;
    self->counts->gaps[TMILL_GAP_UNSEEN_POSTS] += op->kind == TMILL_RECEIVE && op->flags & TMILL_POSTED_EARLIER;
    if (TMILL_UNLIKELY(op->flags & TMILL_AFTER_PROBE)) {
        tmill__matched_op *probe = tmill__op(self->queue, ref - 1);
        probe->op.peer = op->peer;
        probe->op.comm = op->comm;
        probe->op.tag = op->tag;
        enter_channel(self, process, ref - 1, probe);
    }
    enter_channel(self, process, ref, matched);
}

void tmill__end_messages(tmill__matcher *self) {
    for (size_t slot = 0; self->channels.slots && slot <= self->channels.mask; slot++) {
        const uint32_t first = self->channels.slots[slot].value;
        for (uint32_t place = first == TMILL_ABSENT ? 0 : first; place; place = self->links.at[place].next) {
            leave_unmatched(self, self->links.at[place].op);
            tmill__op_queue_trim(self->queue);
        }
    }
}
