/* The waits between hosts and streams, as operations for the replay.
 *
 * Each wait has a partner without length, on the late location and at the time when that came. Both are merged into the
 * operations that the scan found, and the wait names its partner, so matching has nothing left to do. All locations of
 * a process are rewritten side by side in the order of time, and what follows a wait is held until its partner has its
 * place. */
#include "analysis/devices.h"

/* A wait whose partner is still to be placed. */
typedef struct {
    int64_t time; /* of the partner */
    uint32_t late, late_node;
    tmill__op_rewriter *waiter;
    size_t place; /* among what that holds */
    bool is_real; /* It has a length, and no other operation of its location is under way at its end. */
} placed_wait;

typedef struct {
    tmill__comm_index *index;
    tmill__map places;
    TMILL_ARRAY(tmill__op_rewriter *) rewriters;
    TMILL_ARRAY(placed_wait) placed; /* the first partner to come last */
} op_weaver;

static void read_next(tmill__op_rewriter *self) {
    self->has_next = tmill__read_op(self->index, self->location, &self->reader, &self->next);
}

tmill__op_rewriter *tmill__start_rewriting(tmill__comm_index *index, uint32_t location) {
    tmill__op_rewriter *self = malloc(sizeof *self);
    if (!self) {
        tmill__store_out_of_memory(&index->store);
        return NULL;
    }
    *self = (tmill__op_rewriter){index, location, .leave = INT64_MIN};
    read_next(self);
    return self;
}

static void write_op(tmill__op_rewriter *self, const tmill__sync_op *op) {
    char *room = tmill__match_spool_room(&self->index->store, &self->out, TMILL_PACKED_OP);
    if (room) self->out.tail.count += (size_t)(tmill__pack_op(&self->coder, room, op) - room);
}

void tmill__put_op(tmill__op_rewriter *self, const tmill__sync_op *op) {
    if (self->open_waits)
        tmill__store_check(&self->index->store, TMILL_PUSH(self->held, *op));
    else
        write_op(self, op);
    self->leave = op->kind == TMILL_DEVICE_LINK ? TMILL_MAX(self->leave, op->leave) : op->leave;
    self->count++;
}

void tmill__copy_next_op(tmill__op_rewriter *self) {
    tmill__put_op(self, &self->next);
    self->is_in_call = !(self->next.flags & TMILL_ENDS_CALL);
    read_next(self);
}

void tmill__finish_rewriting(tmill__op_rewriter *self) {
    if (!self) return;
    tmill__location_ops *ops = &self->index->locations[self->location];
    while (self->has_next) tmill__copy_next_op(self);
    tmill__match_spool_close(&self->index->store, &self->out);
    tmill__match_spool_free(&ops->ops);
    ops->ops = self->out;
    ops->op_count = self->count;
    free(self->reader.chunk.loaded.at);
    free(self->held.at);
    free(self);
}

static tmill__op_rewriter *add_rewriter(op_weaver *self, uint32_t location) {
    if (!tmill__store_check(&self->index->store, TMILL_RESERVE(self->rewriters, 1))) return NULL;
    tmill__op_rewriter *own = self->rewriters.at[self->rewriters.count] = tmill__start_rewriting(self->index, location);
    if (own)
        tmill__store_check(&self->index->store,
                           tmill__map_put(&self->places, location, (uint32_t)self->rewriters.count++));
    return own;
}

/* Copies a location's operations up to the place for one at `time`, which is between two calls. NULL after a failure.
 */
TMILL_INLINE tmill__op_rewriter *advance(op_weaver *self, uint32_t location, int64_t time) {
    const uint32_t place = tmill__map_get(&self->places, location);
    tmill__op_rewriter *own = place < self->rewriters.count ? self->rewriters.at[place] : add_rewriter(self, location);
    while (own && own->has_next && (own->is_in_call || (time > own->next.enter && time >= own->next.time)))
        tmill__copy_next_op(own);
    return own;
}

static tmill__sync_op link_op(int64_t enter, int64_t time, int64_t leave, uint32_t node, uint8_t state) {
    return (tmill__sync_op){.time = time,
                            .enter = enter,
                            .leave = leave,
                            .node = node,
                            .comm = TMILL_NONE32,
                            .flags = TMILL_ENDS_CALL,
                            .kind = TMILL_DEVICE_LINK,
                            .operation = state};
}

static void place_wait(op_weaver *self, const tmill__device_wait *wait) {
    const int64_t end = tmill__end_of_wait(wait);
    tmill__op_rewriter *own = advance(self, wait->location, end);
    if (!own || !tmill__store_check(&self->index->store, TMILL_RESERVE(self->placed, 1))) return;
    const tmill__sync_op op =
        link_op(TMILL_MIN(TMILL_MAX(wait->enter, own->leave), end), end, wait->leave, wait->node, wait->state);
    size_t at = self->placed.count++;
    for (; at && self->placed.at[at - 1].time <= wait->time; at--) self->placed.at[at] = self->placed.at[at - 1];
    self->placed.at[at] = (placed_wait){wait->time, wait->late, wait->late_node, own, own->held.count, op.enter < end};
    own->open_waits++;
    tmill__put_op(own, &op);
}

/* At one time, a wait ends before its location is another's partner. */
static void place_partners_before(op_weaver *self, int64_t time) {
    while (self->placed.count && self->placed.at[self->placed.count - 1].time < time) {
        const placed_wait *wait = &self->placed.at[--self->placed.count];
        tmill__op_rewriter *late = advance(self, wait->late, wait->time), *waiter = wait->waiter;
        if (!late || !tmill__store_is_sound(&self->index->store)) return;
        tmill__sync_op partner = link_op(wait->time, wait->time, wait->time, wait->late_node, 0);
        partner.waiters = wait->is_real && late->leave <= wait->time;
        if (partner.waiters) {
            tmill__sync_op *op = &waiter->held.at[wait->place];
            op->partner = tmill__op_ref_of(wait->late, late->count);
            op->overrun = (uint64_t)(wait->time - op->time);
        }
        tmill__put_op(late, &partner);
        if (--waiter->open_waits) continue;
        for (size_t i = 0; i < waiter->held.count; i++) write_op(waiter, &waiter->held.at[i]);
        waiter->held.count = 0;
    }
}

void tmill__add_device_ops(tmill__analysis *analysis, uint32_t process) {
    const tmill__processes *processes = &analysis->index.processes;
    const tmill__location *const *members = processes->members + processes->list.at[process].first;
    op_weaver self = {.index = &analysis->index};
    tmill__timed_merge waits = {0};
    for (uint32_t i = 0; i < processes->list.at[process].count; i++) {
        const tmill__device_location *own = &analysis->devices->locations[members[i]->index];
        tmill__analysis_check(analysis,
                              tmill__merge_add(&waits, &own->waits, 0) && tmill__merge_add(&waits, &own->handovers, 0));
    }
    for (const tmill__timed_run *run = NULL; tmill__store_is_sound(&analysis->index.store) &&
                                             (run = tmill__merge_next(&waits, TMILL_DEVICE_WAIT_VALUES));) {
        const tmill__device_wait wait = tmill__device_wait_from(run->values);
        place_partners_before(&self, tmill__end_of_wait(&wait));
        place_wait(&self, &wait);
    }
    place_partners_before(&self, INT64_MAX);
    for (size_t i = 0; i < self.rewriters.count; i++) tmill__finish_rewriting(self.rewriters.at[i]);
    tmill__merge_free(&waits);
    tmill__map_free(&self.places);
    free((void *)self.rewriters.at);
    free(self.placed.at);
}
