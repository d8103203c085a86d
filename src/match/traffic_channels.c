/* Contacts to channels. */
#include "match/traffic.h"

#include "base/heap.h"

#include <stddef.h>

enum { KEY_SIZE = offsetof(tmill__channel, sent) };

int tmill__channel_order(const tmill__channel *a, const tmill__channel *b) {
    const uint32_t left[] = {a->kind, a->from, a->to, a->comm, a->tag},
                   right[] = {b->kind, b->from, b->to, b->comm, b->tag};
    size_t i = 0;
    while (i + 1 < TMILL_COUNT(left) && left[i] == right[i]) i++;
    return TMILL_ORDER(left[i], right[i]);
}

static uint64_t hash_of(const tmill__channel *key) {
    return tmill__hash(tmill__hash((uint64_t)key->comm << 32 | key->tag) + ((uint64_t)key->from << 32 | key->to) +
                       ((uint64_t)key->kind << 60));
}

/* Some programs give every message a tag of its own, so a slot is only a channel's number. Its spare high bits hold
 * some of the hash, which saves looking at most other channels. */
static uint32_t mark_of(const tmill__traffic *traffic, uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~(uint32_t)(traffic->slot_count - 1);
}

static bool enlarge_slots(tmill__traffic *traffic) {
    const size_t count = TMILL_MAX(2 * traffic->slot_count, 64);
    free(traffic->slots);
    traffic->slots = count >> 32 ? NULL : calloc(count, sizeof *traffic->slots);
    traffic->slot_count = traffic->slots ? count : 0;
    for (uint32_t i = 0; traffic->slots && i < traffic->channels.count; i++) {
        const uint64_t hash = hash_of(&traffic->channels.at[i]);
        size_t at = hash;
        while (traffic->slots[at & (count - 1)]) at++;
        traffic->slots[at & (count - 1)] = mark_of(traffic, hash) | (i + 1);
    }
    return traffic->slots;
}

static tmill__channel *find_channel(tmill__traffic *traffic, const tmill__channel *key) {
    if (traffic->channels.count >= traffic->slot_count / 4 * 3 && !enlarge_slots(traffic)) return NULL;
    const uint64_t hash = hash_of(key);
    const uint32_t mask = (uint32_t)(traffic->slot_count - 1), mark = mark_of(traffic, hash);
    for (size_t at = hash;; at++) {
        uint32_t *slot = &traffic->slots[at & mask];
        if (!*slot && !TMILL_PUSH(traffic->channels, *key)) return NULL;
        if (!*slot) *slot = mark | (uint32_t)traffic->channels.count;
        tmill__channel *channel = &traffic->channels.at[(*slot & mask) - 1];
        if ((*slot & ~mask) == mark && !memcmp(channel, key, KEY_SIZE)) return channel;
    }
}

/* One definition of MPI_COMM_SELF serves all ranks. */
static bool is_self(const tmill__defs *defs, uint32_t id) {
    const tmill__def_comm *comm = tmill__defs_find(defs, TMILL_DEF_COMM, id);
    const tmill__def_group *group = comm ? tmill__defs_find(defs, TMILL_DEF_GROUP, comm->group) : NULL;
    return group && group->group_type == TMILL_GROUP_TYPE_COMM_SELF;
}

static tmill__channel key_of(const tmill__traffic *traffic, const tmill__contact *contact, uint32_t own) {
    const uint32_t comm = contact->channel;
    switch (contact->kind) {
    case TMILL_SEND:
        return (tmill__channel){
            .comm = comm, .from = own, .to = contact->peer, .tag = contact->ordinal, .kind = TMILL_SEND};
    case TMILL_RECEIVE:
    case TMILL_PROBE:
        return (tmill__channel){
            .comm = comm, .from = contact->peer, .to = own, .tag = contact->ordinal, .kind = TMILL_SEND};
    case TMILL_COLLECTIVE:
        return (tmill__channel){.comm = comm,
                                .from = is_self(&traffic->selection->trace->defs, comm) ? own : TMILL_NONE32,
                                .kind = TMILL_COLLECTIVE};
    case TMILL_FINALIZE: return (tmill__channel){.kind = TMILL_FINALIZE};
    case TMILL_ACQUIRE:
    case TMILL_RELEASE: return (tmill__channel){.comm = comm, .from = own, .tag = contact->peer, .kind = TMILL_ACQUIRE};
    case TMILL_THREAD_END:
    case TMILL_THREAD_WAIT:
        return (tmill__channel){.comm = comm, .from = own, .tag = contact->peer, .kind = TMILL_THREAD_END};
    default: return (tmill__channel){.comm = comm, .from = own, .kind = contact->kind};
    }
}

static bool number(tmill__traffic *traffic, tmill__contact *contact, uint32_t own) {
    static const uint8_t unseen[] = {[TMILL_SEND] = TMILL_GAP_UNSEEN_SENDS,
                                     [TMILL_RECEIVE] = TMILL_GAP_UNSEEN_RECEIVES,
                                     [TMILL_COLLECTIVE] = TMILL_GAP_UNSEEN_COLLECTIVES};
    const unsigned kind = contact->kind;
    if (kind < TMILL_COUNT(unseen) && !contact->done) traffic->gaps[unseen[kind]]++;
    /* Only its completion says whom a receive or a collective was with. */
    if (kind >= TMILL_COMPLETION || (!contact->done && kind != TMILL_SEND && !(contact->flags & TMILL_BY_MESSAGE))) {
        contact->channel = TMILL_NONE32;
        return true;
    }
    traffic->gaps[TMILL_GAP_UNKNOWN_PARTNERS] += kind <= TMILL_RECEIVE && contact->peer == TMILL_NONE32;
    traffic->gaps[TMILL_GAP_UNSEEN_POSTS] += kind == TMILL_RECEIVE && contact->flags & TMILL_POSTED_EARLIER;
    tmill__channel key = key_of(traffic, contact, own), *channel = find_channel(traffic, &key);
    if (!channel) return false;
    contact->channel = (uint32_t)(channel - traffic->channels.at);
    if (kind > TMILL_FINALIZE) return channel->size = 1, true;
    if (kind >= TMILL_COLLECTIVE && channel->sent != own + 1) channel->sent = own + 1, channel->received = 0;
    contact->ordinal = kind == TMILL_SEND    ? channel->sent++
                       : kind == TMILL_PROBE ? channel->received
                                             : channel->received++;
    channel->size = TMILL_MAX(channel->size, contact->ordinal + 1);
    return true;
}

/* The requests in flight, by their place among the process's contacts. An id that is used again names the later one. */
typedef struct {
    tmill__traffic *traffic;
    tmill__contact **contacts;
    tmill__map by_request, by_message;
    tmill__map displaced; /* by another thread's with the same id, since some tracers count ids for each thread */
} requests;

static uint64_t own_key(const tmill__contact *contact, uint64_t id) {
    return tmill__hash(id) + 2 * (uint64_t)contact->location + !(contact->flags & TMILL_BY_MESSAGE);
}

static bool open_request(requests *self, tmill__map *open, uint64_t id, uint32_t at) {
    const uint32_t before = tmill__map_get(open, id);
    const bool displaces = before != TMILL_ABSENT && self->contacts[before]->location != self->contacts[at]->location;
    if (self->displaced.count) tmill__map_remove(&self->displaced, own_key(self->contacts[at], id));
    return (!displaces || tmill__map_put(&self->displaced, own_key(self->contacts[before], id), before)) &&
           tmill__map_put(open, id, at);
}

static void complete(tmill__contact *begin, tmill__contact *end) {
    begin->done = end;
    if (begin->kind == TMILL_SEND) return;
    begin->bytes = end->bytes;
    if (begin->flags & TMILL_BY_MESSAGE) return;
    begin->peer = end->peer;
    begin->channel = end->channel;
    begin->ordinal = end->ordinal;
    begin->operation = end->operation;
    begin->flags |= end->flags & (TMILL_IS_ROOT | TMILL_GIVES | TMILL_TAKES);
}

static bool follow_request(requests *self, uint32_t at) {
    tmill__contact *contact = self->contacts[at];
    tmill__map *open = contact->flags & TMILL_BY_MESSAGE ? &self->by_message : &self->by_request;
    const uint64_t id = contact->request;
    contact->done = contact;
    if (!(contact->flags & (TMILL_BY_REQUEST | TMILL_BY_MESSAGE))) return true;
    if (contact->kind < TMILL_COMPLETION) return contact->done = NULL, open_request(self, open, id, at);
    uint64_t key = own_key(contact, id);
    if (tmill__map_get(&self->displaced, key) != TMILL_ABSENT)
        open = &self->displaced;
    else
        key = id;
    const uint32_t place = tmill__map_get(open, key);
    tmill__contact *begin = place == TMILL_ABSENT ? NULL : self->contacts[place];
    if (contact->kind == TMILL_COMPLETION && (!begin || begin->kind != contact->begins)) {
        /* Some tracers record no request. The operation then takes its place in the order here. */
        contact->flags |= TMILL_POSTED_EARLIER;
        if (contact->begins != TMILL_SEND) contact->kind = contact->begins;
        return true;
    }
    if (!begin) return true;
    tmill__map_remove(open, key);
    if (contact->kind == TMILL_HANDOVER) return tmill__map_put(&self->by_request, contact->bytes, place);
    if (contact->kind == TMILL_COMPLETION) return complete(begin, contact), true;
    begin->kind = TMILL_VOID;
    self->traffic->gaps[TMILL_GAP_CANCELLED]++;
    return true;
}

typedef struct {
    tmill__contact *next, *end;
} unmerged;

static bool comes_first(const void *left, const void *right) {
    const tmill__contact *a = ((const unmerged *)left)->next, *b = ((const unmerged *)right)->next;
    return a->time != b->time ? a->time < b->time : a->location < b->location;
}

/* A process's contacts by time, for the caller to free. NULL when memory runs out. */
static tmill__contact **merge_threads(const tmill__traffic *traffic, const tmill__process *process, size_t *count) {
    unmerged *threads = calloc(process->count, sizeof *threads);
    void **heap = calloc(process->count, sizeof *heap);
    size_t live = 0;
    for (uint32_t i = 0; threads && heap && i < process->count; i++) {
        const tmill__location_ops *lane = &traffic->lanes[traffic->processes.members[process->first + i]->index];
        if (!lane->contacts.count) continue;
        threads[i] = (unmerged){lane->contacts.at, lane->contacts.at + lane->contacts.count};
        heap[live++] = &threads[i];
        *count += lane->contacts.count;
    }
    tmill__contact **merged = threads && heap && *count < TMILL_ABSENT ? calloc(*count + 1, sizeof(void *)) : NULL;
    tmill__heap_build(heap, live, comes_first);
    for (size_t i = 0; merged && live; tmill__heap_sink(heap, live, 0, comes_first)) {
        unmerged *first = heap[0];
        merged[i++] = first->next++;
        if (first->next == first->end) heap[0] = heap[--live];
    }
    free(threads);
    free(heap);
    return merged;
}

bool tmill__traffic_number(tmill__traffic *traffic, uint32_t own) {
    size_t count = 0;
    requests open = {.traffic = traffic, .contacts = merge_threads(traffic, &traffic->processes.list.at[own], &count)};
    bool ok = open.contacts;
    for (uint32_t i = 0; ok && i < count; i++) ok = follow_request(&open, i);
    for (size_t i = 0; ok && i < count; i++) ok = number(traffic, open.contacts[i], own);
    tmill__map_free(&open.by_request);
    tmill__map_free(&open.by_message);
    tmill__map_free(&open.displaced);
    free(open.contacts);
    return ok;
}
