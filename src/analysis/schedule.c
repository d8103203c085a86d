/* The order of the replay: each location goes from call to call, as far as matching has settled them.
 *
 * When one call waited for another, both were under way at the moment when the late one began. So both locations stop
 * at the start of those calls until the other has come, and what each did since they last met can then be compared.
 * Every wait is thereby logged after all waits that can have caused it. Only wrong clocks can make locations wait for
 * each other in a circle, and one such wait is then booked with its partner where that stands.
 *
 * The order depends on the matched operations alone. So the steps can be taken on a second thread, behind the matching,
 * and the result is the same. */
#include "analysis/replay.h"
#include "engine/pipeline.h"

typedef enum {
    BETWEEN_CALLS, /* Its next call has not been matched yet. */
    SERVING,       /* It stands at the start of a call, until all that waited for that have come. */
    WAITING        /* It stands there until its own late partner has come. */
} call_phase;

typedef struct {
    tmill__op_ref first, end;      /* the operations of its call; between calls, those of them that are settled */
    const tmill__matched_op *last; /* the operation before `end`, while the queue has made so many evictions */
    uint64_t evictions;
    int64_t arrived;       /* the start of its latest call */
    tmill__op_ref waiter;  /* the operation of its call whose wait has yet to be booked, or 0 */
    tmill__op_ref awaited; /* by that */
    uint32_t index;
    call_phase phase;
    uint32_t next_sleeper; /* plus 1: the next that waits for the same location */
    uint32_t sleepers;     /* plus 1: the first that waits for a later call of this location */
    uint32_t expected;     /* waiters that have yet to come to its call */
    bool is_ready;
    bool is_violating; /* Its wait's partner began after its own end. */
    bool is_thread;    /* of the run, so that its timeline is followed to the end whatever its calls are */
} scheduled_location;

typedef struct {
    tmill__matching matching;
    tmill__replayer *replayer;
    tmill__analysis *analysis;
    const uint8_t *losses; /* the replayer's */
    scheduled_location *locations;
    TMILL_ARRAY(uint32_t) ready;
    tmill__pipeline pipeline;
} scheduler;

enum { STEPS_AHEAD = 1024 }; /* bytes that are fetched from the other core before they are needed */

static void take_steps(void *context, const char *next, const char *end) {
    tmill__replayer *replayer = context;
    while (next < end && tmill__store_is_sound(&replayer->analysis->index.store)) {
        if (end - next > STEPS_AHEAD) __builtin_prefetch(next + STEPS_AHEAD);
        if (*next == TMILL_WAIT_STEP) {
            tmill__book_wait(replayer, (const void *)next);
            next += sizeof(tmill__met_wait);
        } else {
            tmill__replay_op(replayer, (const void *)next);
            next += sizeof(tmill__replayed_op);
        }
    }
}

TMILL_INLINE void pass_op(scheduler *self, tmill__op_ref ref, const tmill__matched_op *matched,
                          tmill__replay_step step) {
    const tmill__sync_op *op = &matched->op;
    tmill__replayed_op here, *out = self->pipeline.blocks ? tmill__pipeline_room(&self->pipeline, sizeof here) : &here;
    out->step = (uint8_t)step;
    out->kind = op->kind;
    out->state = matched->state;
    out->outcome = matched->outcome;
    out->flags = op->flags;
    out->location = tmill__op_location(ref);
    out->node = op->node;
    out->enter = op->enter;
    out->leave = op->leave;
    out->released = op->kind == TMILL_TEAM_BEGIN ? matched->due : matched->released;
    out->margin = op->kind == TMILL_COLLECTIVE ? op->margin : ref;
    out->partner = tmill__op_location(matched->awaited);
    out->comm = op->comm;
    out->forking_node = op->forking_node;
    out->tag = op->tag;
    if (out == &here) tmill__replay_op(self->replayer, &here);
}

TMILL_INLINE const tmill__matched_op *op_of(scheduler *self, const scheduled_location *own, tmill__op_ref ref) {
    tmill__op_queue *queue = &self->matching.queue;
    return TMILL_LIKELY(ref + 1 == own->end && own->evictions == queue->evictions) ? own->last : tmill__op(queue, ref);
}

/* `before` is the operation before `ref`, or NULL. */
TMILL_INLINE const tmill__matched_op *next_op(scheduler *self, const tmill__matched_op *before, tmill__op_ref ref) {
    tmill__op_queue *queue = &self->matching.queue;
    return before && ref % TMILL_PAGE_OPS && before != &queue->failed ? before + 1 : tmill__op(queue, ref);
}

/* Two that meet are in step from when the first of them leaves its call. */
TMILL_INLINE void describe_meeting(tmill__met_wait *wait, const scheduled_location *own,
                                   const tmill__matched_op *matched, const scheduled_location *late,
                                   const tmill__sync_op *late_op) {
    const tmill__sync_op *op = &matched->op;
    const int64_t in_step = TMILL_MIN(op->leave, late_op->leave), end = TMILL_MIN(matched->due, op->leave);
    wait->step = TMILL_WAIT_STEP;
    wait->start = end - tmill__wait_length(matched);
    wait->end = end;
    wait->waiter = (tmill__wait_side){own->index, op->node, own->arrived, TMILL_MAX(in_step, end) - op->enter};
    wait->late = (tmill__wait_side){late->index, late_op->node, late->arrived, TMILL_MAX(in_step - late_op->enter, 0)};
    wait->sent = late_op->time;
    wait->last_op = own->end - 1;
    wait->state = matched->state;
    wait->outcome = matched->outcome;
    wait->kind = op->kind;
}

static void pass_wait(scheduler *self, const scheduled_location *own) {
    const scheduled_location *late = &self->locations[tmill__op_location(own->awaited)];
    const tmill__matched_op *matched = op_of(self, own, own->waiter);
    const tmill__sync_op *late_op = &op_of(self, late, own->awaited)->op;
    tmill__met_wait here, *out = self->pipeline.blocks ? tmill__pipeline_room(&self->pipeline, sizeof here) : &here;
    describe_meeting(out, own, matched, late, late_op);
    if (out == &here) tmill__book_wait(self->replayer, &here);
}

/* For a call with several operations. */
static void pass_ops(scheduler *self, const scheduled_location *own) {
    const tmill__matched_op *matched = NULL;
    uint8_t outcomes = 0;
    for (tmill__op_ref ref = own->first; ref < own->end; ref++) {
        matched = next_op(self, matched, ref);
        outcomes |= matched->outcome;
        if (ref + 1 == own->end) {
            pass_op(self, ref, matched, outcomes & TMILL_IS_UNMATCHED ? TMILL_UNEXPLAINED_END : TMILL_EXPLAINED_END);
        } else if (matched->outcome & TMILL_IS_DELIVERY || tmill__sets_marks(matched->op.kind, matched->outcome)) {
            pass_op(self, ref, matched, TMILL_INSIDE_CALL);
        }
    }
}

/* Most calls that only post a request are no more to the replay than their time, which the next step takes along. */
TMILL_INLINE void pass_lone_op(scheduler *self, const scheduled_location *own, const tmill__matched_op *matched) {
    if (matched->op.kind <= TMILL_RECEIVE && !(matched->outcome & (TMILL_WAITED | TMILL_IS_DELIVERY)) &&
        self->losses[matched->op.node] != TMILL_LOST_UNEXPLAINED && own->is_thread)
        return;
    pass_op(self, own->first, matched,
            matched->outcome & TMILL_IS_UNMATCHED ? TMILL_UNEXPLAINED_END : TMILL_EXPLAINED_END);
}

static void make_ready(scheduler *self, scheduled_location *own) {
    if (own->is_ready) return;
    own->is_ready = true;
    self->ready.at[self->ready.count++] = own->index;
}

static bool stands_at(const scheduled_location *own, tmill__op_ref ref) {
    return own->phase == SERVING && ref >= own->first && ref < own->end;
}

/* One that waited for the operation needs it no more. */
static void release(scheduler *self, tmill__op_ref ref) {
    scheduled_location *late = &self->locations[tmill__op_location(ref)];
    if (!stands_at(late, ref))
        tmill__op(&self->matching.queue, ref)->waiters--;
    else if (!--late->expected)
        make_ready(self, late);
}

static void end_wait(scheduler *self, scheduled_location *own) {
    pass_wait(self, own);
    release(self, own->awaited);
    own->waiter = 0;
}

static void wake_sleepers(scheduler *self, scheduled_location *late) {
    for (uint32_t *link = &late->sleepers; *link && late->expected;) {
        scheduled_location *sleeper = &self->locations[*link - 1];
        if (!stands_at(late, sleeper->awaited)) {
            link = &sleeper->next_sleeper;
            continue;
        }
        *link = sleeper->next_sleeper;
        end_wait(self, sleeper);
        make_ready(self, sleeper);
    }
}

/* For a call with several operations. */
static void choose_wait(scheduler *self, scheduled_location *own) {
    const tmill__matched_op *chosen = NULL, *each = NULL;
    size_t waits = 0;
    own->expected = 0;
    for (tmill__op_ref ref = own->first; ref < own->end; ref++) {
        each = next_op(self, each, ref);
        own->expected += each->waiters;
        if (!(each->outcome & TMILL_WAITED)) continue;
        if (!waits++ || tmill__outweighs(each, chosen)) chosen = each, own->waiter = ref;
    }
    if (!chosen) return;
    own->awaited = chosen->awaited;
    own->is_violating = chosen->due > chosen->op.leave;
    for (tmill__op_ref ref = own->first; waits > 1 && ref < own->end; ref++) {
        each = tmill__op(&self->matching.queue, ref);
        if (ref != own->waiter && each->outcome & TMILL_WAITED) release(self, each->awaited);
    }
}

/* Moves to the start of the next call that the location must stop at. False if that is not settled yet. */
static bool arrive(scheduler *self, scheduled_location *own) {
    tmill__op_queue *queue = &self->matching.queue;
    const tmill__op_ref last = tmill__op_ref_of(own->index, queue->locations[own->index].count);
    const tmill__matched_op *matched = NULL;
    for (;;) {
        if (own->end == last) return false;
        if (own->end % TMILL_PAGE_OPS == 0) tmill__op_queue_trim(queue);
        matched = next_op(self, matched, own->end);
        if (!(matched->outcome & TMILL_IS_SETTLED)) return false;
        own->end++;
        own->last = matched;
        own->evictions = queue->evictions;
        if (!(matched->op.flags & TMILL_ENDS_CALL)) continue;
        own->arrived = matched->op.enter;
        if (matched->op.kind == TMILL_ACQUIRE || matched->op.kind == TMILL_FORK)
            pass_op(self, own->end - 1, matched, TMILL_CALL_START);
        if (matched->waiters || matched->outcome & TMILL_WAITED || own->end - own->first > 1) break;
        pass_lone_op(self, own, matched);
        own->first = own->end;
    }
    own->waiter = 0;
    own->expected = matched->waiters;
    if (own->end - own->first > 1) {
        choose_wait(self, own);
    } else if (matched->outcome & TMILL_WAITED) {
        own->waiter = own->first;
        own->awaited = matched->awaited;
        own->is_violating = matched->due > matched->op.leave;
    }
    own->phase = SERVING;
    wake_sleepers(self, own);
    return true;
}

static void run_location(scheduler *self, scheduled_location *own) {
    tmill__op_queue *queue = &self->matching.queue;
    while (tmill__store_is_sound(queue->store)) {
        tmill__op_queue_trim(queue);
        if (own->phase == BETWEEN_CALLS && !arrive(self, own)) return;
        if (own->phase == SERVING) {
            if (own->expected) return;
            own->phase = WAITING;
            scheduled_location *late = own->waiter ? &self->locations[tmill__op_location(own->awaited)] : NULL;
            if (late && stands_at(late, own->awaited)) {
                end_wait(self, own);
            } else if (late) {
                own->next_sleeper = late->sleepers;
                late->sleepers = own->index + 1;
            }
        }
        if (own->waiter) return;
        if (own->end - own->first > 1)
            pass_ops(self, own);
        else
            pass_lone_op(self, own, op_of(self, own, own->first));
        own->first = own->end;
        own->phase = BETWEEN_CALLS;
    }
}

static void run_ready(scheduler *self) {
    while (self->ready.count) {
        scheduled_location *own = &self->locations[self->ready.at[--self->ready.count]];
        run_location(self, own);
        own->is_ready = false;
    }
}

static bool is_asleep(const scheduled_location *own) { return own->phase == WAITING && own->waiter; }

/* Whether a location is held up only by operations that have yet to be matched. */
static bool awaits_matching(const scheduler *self, const scheduled_location *own) {
    for (size_t i = 0; i < self->matching.queue.location_count && is_asleep(own); i++)
        own = &self->locations[tmill__op_location(own->awaited)];
    return own->phase == BETWEEN_CALLS;
}

/* True if it woke any. */
static bool break_circles(scheduler *self, bool only_violations, bool is_last) {
    bool any = false;
    for (size_t i = 0; i < self->matching.queue.location_count && tmill__store_is_sound(self->matching.queue.store);
         i++) {
        scheduled_location *own = &self->locations[i];
        if (!is_asleep(own) || (only_violations && !own->is_violating) || (!is_last && awaits_matching(self, own)))
            continue;
        uint32_t *link = &self->locations[tmill__op_location(own->awaited)].sleepers;
        while (*link != own->index + 1) link = &self->locations[*link - 1].next_sleeper;
        *link = own->next_sleeper;
        end_wait(self, own);
        make_ready(self, own);
        run_ready(self);
        any = true;
        if (!only_violations) break;
    }
    return any;
}

static void drain(void *context, bool is_last) {
    scheduler *self = context;
    tmill__op_queue *queue = &self->matching.queue;
    for (size_t i = queue->location_count; i--;)
        if (self->locations[i].phase == BETWEEN_CALLS) make_ready(self, &self->locations[i]);
    run_ready(self);
    while (break_circles(self, true, is_last) || (is_last && break_circles(self, false, true))) continue;
    for (uint32_t i = 0; i < queue->location_count; i++)
        tmill__op_queue_pass(queue, i, tmill__op_index(self->locations[i].first));
}

static void on_message(void *context, const tmill__message *message) {
    tmill__count_message(((scheduler *)context)->analysis, message);
}

static void on_collective(void *context, uint32_t index, const tmill__sync_op *op) {
    tmill__count_collective(((scheduler *)context)->analysis, index, op);
}

tmill_status tmill__schedule_replay(const tmill__run *run, tmill__replayer *replayer, tmill__match_counts *counts,
                                    tmill_error *err) {
    tmill__analysis *analysis = replayer->analysis;
    const size_t count = analysis->trace->locations.count;
    const bool counts_traffic = replayer->options->bins;
    scheduler self = {.matching = {.index = &analysis->index,
                                   .context = &self,
                                   .on_message = counts_traffic ? on_message : NULL,
                                   .on_collective = counts_traffic ? on_collective : NULL,
                                   .drain = drain},
                      .replayer = replayer,
                      .analysis = analysis,
                      .losses = replayer->losses.at,
                      .locations = calloc(count + 1, sizeof *self.locations)};
    const bool ok = self.locations && TMILL_RESERVE(self.ready, count + 1);
    for (uint32_t i = 0; ok && i < count; i++)
        self.locations[i] = (scheduled_location){.index = i,
                                                 .first = tmill__op_ref_of(i, 0),
                                                 .end = tmill__op_ref_of(i, 0),
                                                 .arrived = INT64_MIN,
                                                 .is_thread = analysis->threads[i].counts};
    /* A caller that gets each wait gets it on its own thread. */
    if (ok && run->threads > 1 && !replayer->options->on_wait)
        tmill__pipeline_start(&self.pipeline, take_steps, replayer);
    const tmill_status status = ok ? tmill__match(run, &self.matching, err) : tmill__no_memory(err);
    tmill__pipeline_finish(&self.pipeline);
    *counts = self.matching.counts;
    tmill__op_queue_free(&self.matching.queue);
    free(self.locations);
    free(self.ready.at);
    return status;
}
