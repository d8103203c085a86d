/* Finds the messages and collectives that a selection cuts in two.
 *
 * Readers pair by order: the n-th send on a channel goes with the n-th receive, and the n-th collective on a
 * communicator with the n-th of every other member. A copy that kept only one side of such an instance would shift all
 * later ones. So an instance is left out on all sides if any side of it is not whole in the selection: it began before
 * the window or on a thread that is not selected, or the record that names its partner is missing. Each party then
 * holds the same sequence of instances, as far as its own operations go. The teams and barriers of OpenMP are treated
 * as collectives of their threads. A lock's release is left out if its acquisition is, and cut_epochs.c deals with
 * one-sided epochs.
 *
 * Each process is read with its threads merged by time, up to the window's end and on until the requests that are open
 * there have ended. A first sort puts the operations of each party to a channel in the order of their beginnings, which
 * gives them their ordinals. A second brings the sides of each instance together. Both spill to a scratch file. */
#include "engine/cut_operations.h"

#include "base/scratch.h"
#include "base/sorter.h"
#include "engine/cut_epochs.h"
#include "engine/event_counts.h"
#include "engine/pending.h"
#include "engine/processes.h"
#include "engine/stream.h"
#include "model/classify.h"

#include <inttypes.h>
#include <stdio.h>

/* The parties to a message are its two sides. Those to the others are processes, or in OpenMP locations. */
typedef enum { SEND, RECEIVE, COLLECTIVE, RMA_COLLECTIVE, TEAM, BARRIER, PROBE } operation_kind;

/* The low bits of a sort key, below an operation's place in the order. */
enum { WHOLE = 1, PEEKS = 2, FLAG_BITS = 2 };
enum { MOST_RECORDS = 3, MOST_COUNTS = 1 << 16 };

typedef struct {
    operation_kind kind;
    uint64_t order;          /* of its beginning, from 1; 0 if that was before the window */
    uint64_t channel, party; /* the channel is a hash, and 0 until it is known */
    uint64_t outer_team;     /* of a team: the one that its thread was in before */
    bool whole;
    uint32_t record_count;
    uint64_t records[MOST_RECORDS]; /* those that are selected */
} cut_operation;

typedef struct {
    uint64_t records;  /* how many have been read */
    uint64_t team;     /* the channel of the innermost one, or 0 */
    uint64_t barriers; /* how many are open */
    uint64_t region;   /* the one that was entered last */
} location_progress;

typedef struct {
    const tmill__selection *selection;
    tmill__processes processes;
    bool *selected;              /* by a location's index */
    location_progress *progress; /* likewise */
    tmill__id_map barriers;      /* the regions that are OpenMP's */
    tmill__sorter by_party, by_instance;
    tmill__epochs epochs;
    tmill__map lost_locks; /* lock -> how often it is held by acquisitions that the copy lacks */
    tmill__edits *drops;
    tmill_status status;
    tmill_error *err;

    /* The operations that have begun and not ended. */
    TMILL_ARRAY(cut_operation) open;
    TMILL_ARRAY(uint32_t) free_slots;
    tmill__map slot_of;
    size_t awaited; /* those among them that began by the end of the window */

    /* Operations before the window are only counted. */
    TMILL_ARRAY(tmill__sortable) counts;
    tmill__map count_of;

    /* The present event. */
    const tmill__location *location;
    uint64_t process, record, order;
    bool early, late;

    /* While a sort is drained. */
    tmill__sortable last;
    uint64_t ordinal, first_whole;
    bool spoiled;
} cut_finder;

static void check_memory(cut_finder *self, bool ok) {
    if (!ok && self->status == TMILL_OK) self->status = tmill__no_memory(self->err);
}

static void sort(cut_finder *self, tmill__sorter *sorter, tmill__sortable item) {
    if (self->status == TMILL_OK) self->status = tmill__sorter_add(sorter, &item, 1, self->err);
}

static void drop(cut_finder *self, uint64_t record) {
    if (record != TMILL_NONE64) check_memory(self, TMILL_PUSH(*self->drops, (tmill__edit){record, TMILL_DROP, 0}));
}

static void flush_counts(cut_finder *self) {
    for (size_t i = 0; i < self->counts.count; i++) sort(self, &self->by_party, self->counts.at[i]);
    self->counts.count = 0;
    tmill__map_free(&self->count_of);
}

static void count_early(cut_finder *self, const cut_operation *done) {
    const uint64_t key = done->channel + tmill__hash(done->party);
    const uint32_t place = tmill__map_get(&self->count_of, key);
    if (place != TMILL_ABSENT) {
        self->counts.at[place].payload++;
        return;
    }
    check_memory(self, tmill__map_put(&self->count_of, key, (uint32_t)self->counts.count) &&
                           TMILL_PUSH(self->counts, (tmill__sortable){{done->channel, done->party, 0}, 1}));
    if (self->counts.count == MOST_COUNTS) flush_counts(self);
}

/* Hands an operation to the first sort, with an item for each of its records. */
static void finish(cut_finder *self, const cut_operation *done) {
    const bool is_sorted = done->channel && done->order;
    const uint64_t place = done->order << FLAG_BITS | (done->kind == PROBE ? PEEKS : 0) | (done->whole ? WHOLE : 0);
    if (done->channel && !done->order && done->kind != PROBE) count_early(self, done);
    if (is_sorted && !done->record_count && done->kind != PROBE)
        sort(self, &self->by_party, (tmill__sortable){{done->channel, done->party, place}, TMILL_NONE64});
    for (uint32_t i = 0; i < done->record_count; i++)
        if (is_sorted)
            sort(self, &self->by_party, (tmill__sortable){{done->channel, done->party, place}, done->records[i]});
        else if (!done->whole)
            drop(self, done->records[i]);
}

static bool is_selected(const cut_finder *self) {
    return !self->early && !self->late && self->selected[self->location->index];
}

/* Adds the present record to an operation, which may be whole without it unless it is `needed`. */
static void add_record(cut_finder *self, cut_operation *to, bool needed) {
    const bool selected = is_selected(self);
    if (selected && to->record_count < MOST_RECORDS) to->records[to->record_count++] = self->record;
    to->whole &= selected || !needed;
}

static cut_operation begin(cut_finder *self, operation_kind kind) {
    cut_operation begun = {.kind = kind, .order = self->early ? 0 : ++self->order, .whole = true};
    add_record(self, &begun, true);
    return begun;
}

static uint64_t channel_of(operation_kind kind, uint64_t scope, uint64_t detail) {
    return tmill__pending_key(kind, scope, detail) | 1;
}

/* `envelope` is a rank, a communicator and a tag. */
static void address(const cut_finder *self, cut_operation *message, const uint64_t *envelope) {
    const uint64_t peer =
        tmill__rank_process(&self->processes, self->selection->trace, envelope[1], envelope[0], self->location->id);
    const uint64_t ends = message->kind == SEND ? self->process << 32 | peer : peer << 32 | self->process;
    message->channel = channel_of(SEND, envelope[1], tmill__hash(ends) + envelope[2]);
    message->party = message->kind != SEND;
}

/* One definition of MPI_COMM_SELF serves all ranks, and each has a channel of its own there. */
static void join(const cut_finder *self, cut_operation *collective, uint64_t scope) {
    const tmill__defs *defs = &self->selection->trace->defs;
    const tmill__def_comm *comm = tmill__defs_find(
        defs, TMILL_DEF_COMM, collective->kind == COLLECTIVE ? scope : tmill__window_comm(defs, scope));
    const tmill__def_group *group = comm ? tmill__defs_find(defs, TMILL_DEF_GROUP, comm->group) : NULL;
    const bool alone = group && group->group_type == TMILL_GROUP_TYPE_COMM_SELF;
    collective->channel = channel_of(collective->kind, scope, alone ? self->process : TMILL_NONE64);
    collective->party = self->process;
}

/* What an operation is open under. A request or a message may end on another thread, so it has two keys: one for its
 * own thread, since some tracers count ids for each thread, and one for the process. */
typedef enum { REQUEST_ID, MESSAGE, OWN_COLLECTIVE, OWN_RMA_COLLECTIVE, OWN_TEAM, OWN_BARRIER } id_space;

static uint64_t own_key(size_t location, id_space space, uint64_t id) {
    return tmill__pending_key(space, location, id);
}
static uint64_t shared_key(id_space space, uint64_t id) { return tmill__pending_key(space, TMILL_NONE32, id); }

static bool take_from(cut_finder *self, size_t location, id_space space, uint64_t id, cut_operation *out) {
    const uint32_t slot = tmill__map_get(&self->slot_of, own_key(location, space, id));
    if (slot == TMILL_ABSENT) return false;
    *out = self->open.at[slot];
    self->open.at[slot] = (cut_operation){0};
    self->awaited--;
    tmill__map_remove(&self->slot_of, own_key(location, space, id));
    if (tmill__map_get(&self->slot_of, shared_key(space, id)) == location)
        tmill__map_remove(&self->slot_of, shared_key(space, id));
    check_memory(self, TMILL_PUSH(self->free_slots, slot));
    return true;
}

static bool take(cut_finder *self, id_space space, uint64_t id, cut_operation *out) {
    if (take_from(self, self->location->index, space, id, out)) return true;
    const uint32_t owner = tmill__map_get(&self->slot_of, shared_key(space, id));
    return owner != TMILL_ABSENT && take_from(self, owner, space, id, out);
}

static void hold(cut_finder *self, id_space space, uint64_t id, const cut_operation *begun) {
    const size_t location = self->location->index;
    cut_operation displaced;
    if (take_from(self, location, space, id, &displaced)) finish(self, &displaced);
    const uint32_t slot =
        self->free_slots.count ? self->free_slots.at[--self->free_slots.count] : (uint32_t)self->open.count;
    check_memory(self,
                 TMILL_EXTEND(self->open, (size_t)slot + 1) &&
                     tmill__map_put(&self->slot_of, own_key(location, space, id), slot) &&
                     (space > MESSAGE || tmill__map_put(&self->slot_of, shared_key(space, id), (uint32_t)location)));
    if (self->status == TMILL_OK) self->open.at[slot] = *begun;
    self->awaited++;
}

/* After the window nothing new is held, but an id that is used again still ends what had it before. */
static void open_operation(cut_finder *self, id_space space, uint64_t id, const cut_operation *begun) {
    cut_operation displaced;
    if (!self->late)
        hold(self, space, id, begun);
    else if (take_from(self, self->location->index, space, id, &displaced))
        finish(self, &displaced);
}

/* Takes the operation that the present record ends. Some tracers record no beginning, and then it begins here. False if
 * it began after the window. */
static bool end_operation(cut_finder *self, id_space space, uint64_t id, operation_kind kind, cut_operation *out) {
    const bool found = take(self, space, id, out);
    if (found && out->kind == kind) return add_record(self, out, true), true;
    if (found) finish(self, out);
    *out = begin(self, kind);
    return !self->late;
}

static void read_request_end(cut_finder *self, unsigned kind, const uint64_t *words) {
    const bool names_message = kind == TMILL_EV_MPI_MRECV || kind == TMILL_EV_MPI_IMRECV_REQUEST;
    cut_operation own;
    if (!take(self, names_message ? MESSAGE : REQUEST_ID, words[0], &own)) return;
    add_record(self, &own, kind != TMILL_EV_MPI_ISEND_COMPLETE);
    if (kind == TMILL_EV_MPI_REQUEST_CANCELLED) own.channel = 0;
    if (kind == TMILL_EV_MPI_IMRECV_REQUEST)
        hold(self, REQUEST_ID, words[1], &own);
    else
        finish(self, &own);
}

static void read_message(cut_finder *self, unsigned kind, const uint64_t *words) {
    const bool peeks = kind == TMILL_EV_MPI_PROBE && words[3] == TMILL_NONE64;
    cut_operation own = begin(self, kind == TMILL_EV_MPI_SEND || kind == TMILL_EV_MPI_ISEND ? SEND
                                    : peeks                                                 ? PROBE
                                                                                            : RECEIVE);
    address(self, &own, words);
    if (kind == TMILL_EV_MPI_ISEND)
        open_operation(self, REQUEST_ID, words[4], &own);
    else if (kind == TMILL_EV_MPI_PROBE && !peeks)
        open_operation(self, MESSAGE, words[3], &own);
    else if (!self->late)
        finish(self, &own);
}

static void read_team(cut_finder *self, unsigned kind, uint64_t team) {
    location_progress *progress = &self->progress[self->location->index];
    cut_operation own;
    if (!self->selected[self->location->index]) return;
    if (kind == TMILL_EV_THREAD_TEAM_BEGIN) {
        own = begin(self, TEAM);
        own.channel = channel_of(TEAM, team, self->process);
        own.party = self->location->index;
        own.outer_team = progress->team;
        if (!self->late) progress->team = own.channel;
        open_operation(self, OWN_TEAM, team, &own);
    } else if (take(self, OWN_TEAM, team, &own)) {
        progress->team = own.outer_team;
        add_record(self, &own, false);
        finish(self, &own);
    }
}

/* A barrier is a call, and one that is open when the window starts is entered again there. So it is whole unless it
 * ended before that. The threads that are about to follow another out of it then lose the rest of that call. */
static void read_barrier(cut_finder *self, unsigned kind) {
    location_progress *progress = &self->progress[self->location->index];
    cut_operation own = {.kind = BARRIER, .whole = true, .party = self->location->index};
    if (kind == TMILL_EV_ENTER) {
        own.channel = progress->team ? channel_of(BARRIER, progress->barriers, progress->team) : 0;
        own.order = ++self->order;
        own.records[own.record_count++] = self->record;
        open_operation(self, OWN_BARRIER, ++progress->barriers, &own);
    } else if (progress->barriers && take(self, OWN_BARRIER, progress->barriers--, &own)) {
        own.records[own.record_count++] = self->record;
        if (self->early) own.order = own.record_count = 0;
        finish(self, &own);
    }
}

/* An acquisition that nests in one that the copy lacks is left out with it. A window's lock does not nest, but may have
 * a record both for its request and for its acquisition. */
static void read_lock(cut_finder *self, uint64_t lock, bool acquires, bool nests) {
    const uint32_t found = tmill__map_get(&self->lost_locks, lock), held = found == TMILL_ABSENT ? 0 : found;
    if (self->late || (!held && (!acquires || is_selected(self)))) return;
    if (is_selected(self)) drop(self, self->record);
    const uint32_t left = !acquires ? held - 1 : nests ? held + 1 : 1;
    if (left)
        check_memory(self, tmill__map_put(&self->lost_locks, lock, left));
    else
        tmill__map_remove(&self->lost_locks, lock);
}

/* `words` is a lock and its order of acquisition. A task may release it on another thread, so the thread counts only
 * where the order is unknown. */
static void read_thread_lock(cut_finder *self, uint64_t model, const uint64_t *words, bool acquires) {
    const uint64_t holder = words[1] == TMILL_NONE32 ? (uint64_t)self->location->index << 32 | TMILL_NONE32 : words[1];
    read_lock(self, tmill__pending_key((uint8_t)model, words[0], holder), acquires, true);
}

static void read_window_lock(cut_finder *self, const uint64_t *words, bool acquires) {
    read_lock(self, tmill__hash(tmill__pending_key(0, words[0], words[1])) + words[2], acquires, false);
}

static void read_epoch(cut_finder *self, const tmill__ev_rma_group_sync *sync) {
    const tmill__epoch_call call = {.record = self->record,
                                    .region = self->progress[self->location->index].region,
                                    .win = sync->win,
                                    .group = sync->group,
                                    .process = (uint32_t)self->process,
                                    .early = self->early,
                                    .selected = is_selected(self)};
    check_memory(self, self->late || tmill__epochs_add(&self->epochs, self->selection->trace, &self->processes, &call));
}

static void enter_context(cut_finder *self, uint64_t id) {
    const tmill__def_calling_context *context =
        tmill__defs_find(&self->selection->trace->defs, TMILL_DEF_CALLING_CONTEXT, id);
    self->progress[self->location->index].region = context ? context->region : TMILL_NONE32;
}

static bool find_barriers(cut_finder *self) {
    const tmill__defs *defs = &self->selection->trace->defs;
    const tmill__def_region *region = NULL;
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const tmill__call_role role = tmill__classify_region(defs, region->self).role;
        if ((role == TMILL_CALL_BARRIER || role == TMILL_CALL_IMPLICIT_BARRIER) &&
            !tmill__id_map_put(&self->barriers, region->self, 0))
            return false;
    }
    return true;
}

static void read_record(cut_finder *self, unsigned kind, const uint64_t *words) {
    cut_operation own;
    switch (kind) {
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND:
    case TMILL_EV_MPI_RECV:
    case TMILL_EV_MPI_PROBE: read_message(self, kind, words); return;
    case TMILL_EV_MPI_ISEND_COMPLETE:
    case TMILL_EV_MPI_REQUEST_CANCELLED:
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV_REQUEST:
    case TMILL_EV_MPI_IMRECV: read_request_end(self, kind, words); return;
    case TMILL_EV_THREAD_TEAM_BEGIN:
    case TMILL_EV_THREAD_TEAM_END: read_team(self, kind, words[0]); return;
    case TMILL_EV_OMP_ACQUIRE_LOCK: read_thread_lock(self, TMILL_PARADIGM_OPENMP, words, true); return;
    case TMILL_EV_OMP_RELEASE_LOCK: read_thread_lock(self, TMILL_PARADIGM_OPENMP, words, false); return;
    case TMILL_EV_THREAD_ACQUIRE_LOCK: read_thread_lock(self, words[0], words + 1, true); return;
    case TMILL_EV_THREAD_RELEASE_LOCK: read_thread_lock(self, words[0], words + 1, false); return;
    case TMILL_EV_RMA_REQUEST_LOCK:
    case TMILL_EV_RMA_ACQUIRE_LOCK:
    case TMILL_EV_RMA_RELEASE_LOCK: read_window_lock(self, words, kind != TMILL_EV_RMA_RELEASE_LOCK); return;
    case TMILL_EV_RMA_GROUP_SYNC: read_epoch(self, (const void *)words); return;
    case TMILL_EV_CALLING_CONTEXT_ENTER: enter_context(self, words[0]); return;
    case TMILL_EV_MPI_IRECV_REQUEST:
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
        own = begin(self, kind == TMILL_EV_MPI_IRECV_REQUEST ? RECEIVE : COLLECTIVE);
        open_operation(self, REQUEST_ID, words[0], &own);
        return;
    case TMILL_EV_MPI_COLLECTIVE_BEGIN:
        own = begin(self, COLLECTIVE);
        open_operation(self, OWN_COLLECTIVE, 0, &own);
        return;
    case TMILL_EV_RMA_COLLECTIVE_BEGIN:
        own = begin(self, RMA_COLLECTIVE);
        open_operation(self, OWN_RMA_COLLECTIVE, 0, &own);
        return;
    case TMILL_EV_MPI_IRECV:
        if (!end_operation(self, REQUEST_ID, words[4], RECEIVE, &own)) return;
        address(self, &own, words);
        break;
    case TMILL_EV_MPI_COLLECTIVE_END:
        if (!end_operation(self, OWN_COLLECTIVE, 0, COLLECTIVE, &own)) return;
        join(self, &own, words[1]);
        break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        if (!end_operation(self, REQUEST_ID, words[5], COLLECTIVE, &own)) return;
        join(self, &own, words[1]);
        break;
    case TMILL_EV_RMA_COLLECTIVE_END:
        if (!end_operation(self, OWN_RMA_COLLECTIVE, 0, RMA_COLLECTIVE, &own)) return;
        join(self, &own, words[2]);
        break;
    default: return;
    }
    finish(self, &own);
}

static void read_process(cut_finder *self, const tmill__process *process) {
    const tmill__selection *selection = self->selection, whole = tmill__select_whole(selection->trace);
    tmill__stream *stream = NULL;
    self->status = tmill__stream_open(&whole, self->processes.members + process->first, process->count,
                                      TMILL_AS_RECORDS, &stream, self->err);
    while (self->status == TMILL_OK) {
        tmill__event event;
        self->status = tmill__stream_next(stream, &self->location, &event, self->err);
        if (!self->location || (event.time > selection->until && !self->awaited)) break;
        self->early = event.time < selection->from;
        self->late = event.time > selection->until;
        self->record = tmill__record_id(self->location->index, self->progress[self->location->index].records++);
        if (event.kind == TMILL_EV_ENTER) self->progress[self->location->index].region = event.region;
        if (!tmill__is_call_edge(event.kind))
            read_record(self, event.kind, event.words);
        else if (tmill__id_map_get(&self->barriers, event.region) != TMILL_ABSENT)
            read_barrier(self, event.kind);
    }
    tmill__stream_close(stream);
    for (size_t slot = 0; slot < self->open.count; slot++) finish(self, &self->open.at[slot]);
    self->open.count = self->free_slots.count = self->awaited = 0;
    tmill__map_free(&self->slot_of);
    tmill__map_free(&self->lost_locks);
    flush_counts(self);
}

/* In the second sort, a channel starts with how many operations each party had before the window. Then come the
 * instances, from 1, each with the sides that are not whole first. */
static tmill_status number_operations(void *context, const tmill__sortable *items, size_t count) {
    cut_finder *self = context;
    for (const tmill__sortable *item = items; item < items + count; self->last = *item++) {
        const uint64_t channel = item->key[0], place = item->key[2];
        if (channel != self->last.key[0] || item->key[1] != self->last.key[1]) self->ordinal = self->last.key[2] = 0;
        if (!place) {
            self->ordinal += item->payload;
            sort(self, &self->by_instance, (tmill__sortable){{channel, 0, 0}, self->ordinal});
            continue;
        }
        /* A probe belongs to the receive that comes next. */
        self->ordinal += place != self->last.key[2] && !(place & PEEKS);
        sort(self, &self->by_instance,
             (tmill__sortable){{channel, self->ordinal + (place & PEEKS ? 1 : 0), place & WHOLE}, item->payload});
    }
    return self->status;
}

static tmill_status drop_spoiled(void *context, const tmill__sortable *items, size_t count) {
    cut_finder *self = context;
    for (const tmill__sortable *item = items; item < items + count; self->last = *item++) {
        const bool new_channel = item->key[0] != self->last.key[0];
        if (new_channel) self->first_whole = 1;
        if (!item->key[1]) {
            self->first_whole = TMILL_MAX(self->first_whole, item->payload + 1);
            continue;
        }
        if (new_channel || item->key[1] != self->last.key[1])
            self->spoiled = item->key[1] < self->first_whole || item->key[2] != WHOLE;
        if (self->spoiled) drop(self, item->payload);
    }
    return self->status;
}

/* A process that is selected whole, or not at all, shifts nothing. */
static bool is_cut(const cut_finder *self, const tmill__process *process) {
    const tmill__filter *filter = self->selection->filter;
    uint32_t selected = 0;
    for (uint32_t i = 0; i < process->count; i++)
        selected += self->selected[self->processes.members[process->first + i]->index];
    return selected && (selected < process->count || filter->has_from || filter->has_until);
}

static void find_drops(cut_finder *self) {
    const tmill__selection *selection = self->selection;
    bool any = false;
    for (size_t i = 0; i < selection->locations.count; i++) self->selected[selection->locations.at[i]->index] = true;
    for (size_t i = 0; i < self->processes.list.count; i++) any |= is_cut(self, &self->processes.list.at[i]);
    for (; any && self->status == TMILL_OK && self->process < self->processes.list.count; self->process++) {
        const tmill__process *process = &self->processes.list.at[self->process];
        bool wanted = false;
        for (uint32_t i = 0; i < process->count; i++)
            wanted |= self->selected[self->processes.members[process->first + i]->index];
        if (wanted) read_process(self, process);
    }
    if (self->status == TMILL_OK)
        self->status = tmill__sorter_drain(&self->by_party, number_operations, self, self->err);
    self->last = (tmill__sortable){0};
    if (self->status == TMILL_OK) self->status = tmill__sorter_drain(&self->by_instance, drop_spoiled, self, self->err);
    if (self->status == TMILL_OK) check_memory(self, tmill__epochs_drop(&self->epochs, self->drops));
}

/* Without a communicator there are no messages, collectives, teams or windows, but threads may still take locks. The
 * definitions do not tell, though stored counts of the events do. */
static bool may_have_operations(tmill__trace *trace) {
    if (tmill__defs_next(&trace->defs, TMILL_DEF_COMM, &(size_t){0}) || !trace->format->stored_event_counts)
        return true;
    tmill__event_counts counts = {0};
    tmill_error ignored;
    bool found = false;
    if (trace->format->stored_event_counts(trace, &counts, &found, &ignored) != TMILL_OK || !found) return true;
    return counts.events > counts.kinds[TMILL_EV_ENTER] + counts.kinds[TMILL_EV_LEAVE] + counts.kinds[TMILL_EV_METRIC];
}

tmill_status tmill__find_cut_operations(const tmill__selection *selection, tmill__edits *drops, tmill_error *err) {
    tmill__trace *trace = selection->trace;
    if (tmill__selects_all(selection)) return TMILL_OK;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const bool may_have = may_have_operations(trace);
    tmill__rewind_diagnostics(&trace->diagnostics, &before); /* Stored counts bring the warnings of the whole trace. */
    if (!may_have) return TMILL_OK;
    tmill__stage scratch = {0};
    snprintf(scratch.folder, sizeof scratch.folder, "%s", tmill__tmpdir());
    snprintf(scratch.hidden, sizeof scratch.hidden, "%s", scratch.folder);
    cut_finder self = {.selection = selection,
                       .selected = calloc(trace->locations.count + 1, sizeof *self.selected),
                       .progress = calloc(trace->locations.count + 1, sizeof *self.progress),
                       .by_party = {.stage = &scratch, .keys = 3},
                       .by_instance = {.stage = &scratch, .keys = 3},
                       .drops = drops,
                       .err = err};
    if (self.selected && self.progress && find_barriers(&self) && tmill__processes_find(&self.processes, trace))
        find_drops(&self);
    else
        self.status = tmill__no_memory(err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    if (self.status == TMILL_OK && drops->count) {
        qsort(drops->at, drops->count, sizeof *drops->at, tmill__by_unsigned); /* an edit starts with its record */
        const uint64_t id = trace->locations.at[drops->at[0].record >> TMILL_RECORD_BITS].id;
        tmill__warn(&trace->diagnostics, TMILL_WARN_CUT_OPERATIONS, drops->count, id, 0, "location %" PRIu64, id);
    }
    tmill__processes_free(&self.processes);
    tmill__epochs_free(&self.epochs);
    tmill__sorter_free(&self.by_party);
    tmill__sorter_free(&self.by_instance);
    tmill__map_free(&self.slot_of);
    tmill__map_free(&self.count_of);
    free(self.selected);
    free(self.progress);
    tmill__id_map_free(&self.barriers);
    free(self.open.at);
    free(self.free_slots.at);
    free(self.counts.at);
    return self.status;
}
