/* The replay: each location goes from call to call, as far as matching has settled them.
 *
 * When one call waited for another, both were under way at the moment when the late one began. So both locations stop
 * at the start of those calls until the other has come, and what each did since they last met can then be compared.
 * Every wait is thereby logged after all waits that can have caused it. Only wrong clocks can make locations wait for
 * each other in a circle, and one such wait is then booked with its partner where that stands. */
#include "analysis/replay.h"

enum { MEETING_BYTES = 256, LEAST_MEETINGS = 64 }; /* A mark with its entries takes about so many bytes. */

static void make_ready(tmill__replayer *self, tmill__replayed_location *own) {
    if (own->is_ready) return;
    own->is_ready = true;
    self->ready.at[self->ready.count++] = own->index;
}

static bool stands_at(const tmill__replayed_location *own, tmill__op_ref ref) {
    return own->phase == TMILL_SERVING && ref >= own->first && ref < own->end;
}

/* One that waited for the operation needs it no more. */
static void release(tmill__replayer *self, tmill__op_ref ref) {
    tmill__replayed_location *late = &self->locations[tmill__op_location(ref)];
    if (!stands_at(late, ref))
        tmill__op(&self->matching.queue, ref)->waiters--;
    else if (!--late->expected)
        make_ready(self, late);
}

static void end_wait(tmill__replayer *self, tmill__replayed_location *own) {
    tmill__book_wait(self, own, &self->locations[tmill__op_location(own->wait.late)]);
    release(self, own->wait.late);
    own->wait.waiter = 0;
}

static void wake_sleepers(tmill__replayer *self, tmill__replayed_location *late) {
    for (uint32_t *link = &late->sleepers; *link && late->expected;) {
        tmill__replayed_location *sleeper = &self->locations[*link - 1];
        if (!stands_at(late, sleeper->wait.late)) {
            link = &sleeper->next_sleeper;
            continue;
        }
        *link = sleeper->next_sleeper;
        end_wait(self, sleeper);
        make_ready(self, sleeper);
    }
}

/* For a call with several operations. */
static void choose_wait(tmill__replayer *self, tmill__replayed_location *own) {
    const tmill__matched_op *chosen = NULL;
    size_t waits = 0;
    own->expected = 0;
    for (tmill__op_ref ref = own->first; ref < own->end; ref++) {
        const tmill__matched_op *each = tmill__op(&self->matching.queue, ref);
        own->expected += each->waiters;
        if (!(each->outcome & TMILL_WAITED)) continue;
        if (!waits++ || tmill__outweighs(each, chosen)) chosen = each, own->wait.waiter = ref;
    }
    if (!chosen) return;
    tmill__describe_wait(&own->wait, chosen, own->wait.waiter);
    own->is_violating = chosen->due > chosen->op.leave;
    for (tmill__op_ref ref = own->first; waits > 1 && ref < own->end; ref++) {
        const tmill__matched_op *each = tmill__op(&self->matching.queue, ref);
        if (ref != own->wait.waiter && each->outcome & TMILL_WAITED) release(self, each->awaited);
    }
}

/* Moves to the start of the next call. False if that is not settled yet. */
static bool arrive(tmill__replayer *self, tmill__replayed_location *own) {
    tmill__op_queue *queue = &self->matching.queue;
    const tmill__op_ref last = tmill__op_ref_of(own->index, queue->locations[own->index].count);
    const tmill__matched_op *matched = NULL;
    do {
        if (own->end == last || !((matched = tmill__op(queue, own->end))->outcome & TMILL_IS_SETTLED)) return false;
        own->end++;
    } while (!(matched->op.flags & TMILL_ENDS_CALL));
    own->wait.waiter = 0;
    own->expected = matched->waiters;
    if (own->end - own->first > 1) {
        choose_wait(self, own);
    } else if (matched->outcome & TMILL_WAITED) {
        tmill__describe_wait(&own->wait, matched, own->first);
        own->is_violating = matched->due > matched->op.leave;
    }
    if (matched->op.enter > own->now) tmill__attribute_time(self, own, matched->op.enter);
    if (matched->op.kind == TMILL_ACQUIRE && !(matched->op.flags & TMILL_ON_WINDOW && matched->op.tag))
        tmill__set_mark(&own->history, TMILL_MARK_LOCK, 0, 0);
    if (matched->op.kind == TMILL_FORK && !own->team_depth) own->workers.count = 0;
    own->phase = TMILL_SERVING;
    wake_sleepers(self, own);
    return true;
}

static void run_location(tmill__replayer *self, tmill__replayed_location *own) {
    tmill__op_queue *queue = &self->matching.queue;
    while (tmill__store_is_sound(queue->store)) {
        tmill__op_queue_trim(queue);
        if (own->phase == TMILL_BETWEEN_CALLS && !arrive(self, own)) return;
        if (own->phase == TMILL_SERVING) {
            if (own->expected) return;
            own->phase = TMILL_WAITING;
            tmill__replayed_location *late =
                own->wait.waiter ? &self->locations[tmill__op_location(own->wait.late)] : NULL;
            if (late && stands_at(late, own->wait.late)) {
                end_wait(self, own);
            } else if (late) {
                own->next_sleeper = late->sleepers;
                late->sleepers = own->index + 1;
            }
        }
        if (own->wait.waiter) return;
        tmill__attribute_call(self, own);
        own->first = own->end;
        own->phase = TMILL_BETWEEN_CALLS;
    }
}

static void run_ready(tmill__replayer *self) {
    while (self->ready.count) {
        tmill__replayed_location *own = &self->locations[self->ready.at[--self->ready.count]];
        run_location(self, own);
        own->is_ready = false;
    }
}

static bool is_asleep(const tmill__replayed_location *own) { return own->phase == TMILL_WAITING && own->wait.waiter; }

/* Whether a location is held up only by operations that have yet to be matched. */
static bool awaits_matching(const tmill__replayer *self, const tmill__replayed_location *own) {
    for (size_t i = 0; i < self->matching.queue.location_count && is_asleep(own); i++)
        own = &self->locations[tmill__op_location(own->wait.late)];
    return own->phase == TMILL_BETWEEN_CALLS;
}

/* True if it woke any. */
static bool break_circles(tmill__replayer *self, bool only_violations, bool is_last) {
    bool any = false;
    for (size_t i = 0; i < self->matching.queue.location_count && tmill__store_is_sound(self->matching.queue.store);
         i++) {
        tmill__replayed_location *own = &self->locations[i];
        if (!is_asleep(own) || (only_violations && !own->is_violating) || (!is_last && awaits_matching(self, own)))
            continue;
        uint32_t *link = &self->locations[tmill__op_location(own->wait.late)].sleepers;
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
    tmill__replayer *self = context;
    tmill__op_queue *queue = &self->matching.queue;
    for (size_t i = queue->location_count; i--;)
        if (self->locations[i].phase == TMILL_BETWEEN_CALLS) make_ready(self, &self->locations[i]);
    run_ready(self);
    while (break_circles(self, true, is_last) || (is_last && break_circles(self, false, true))) continue;
    for (uint32_t i = 0; i < queue->location_count; i++) {
        tmill__replayed_location *own = &self->locations[i];
        tmill__op_queue_pass(queue, i, tmill__op_index(own->first));
        if (is_last && (self->analysis->threads[i].counts || own->is_stream))
            tmill__attribute_time(self, own, INT64_MAX);
        if (is_last) tmill__end_zone(self, own);
    }
}

static void on_message(void *context, const tmill__message *message) {
    tmill__count_message(((tmill__replayer *)context)->analysis, message);
}

static void on_collective(void *context, uint32_t index, const tmill__sync_op *op) {
    tmill__count_collective(((tmill__replayer *)context)->analysis, index, op);
}

static bool start_location(tmill__replayer *self, uint32_t index) {
    const tmill__analysis *analysis = self->analysis;
    const tmill__location_ops *ops = &analysis->index.locations[index];
    const uint32_t process = analysis->index.processes.of[index];
    const int64_t start = analysis->has_start_up ? analysis->started : analysis->run.from;
    tmill__replayed_location *own = &self->locations[index];
    *own = (tmill__replayed_location){
        .index = index,
        .process = process,
        .first = tmill__op_ref_of(index, 0),
        .end = tmill__op_ref_of(index, 0),
        .uses_threads = analysis->index.processes.list.at[process].count > 1 || ops->locks_windows,
        .is_stream = tmill__runs_device_work(analysis, index),
        .is_main = !tmill__runs_device_work(analysis, index) && tmill__is_main_thread(&analysis->index, index),
        .now = ops->first,
        .zone = {ops->first, ops->first},
        .free_since = TMILL_MIN(start, analysis->has_start_up ? start : ops->first)};
    self->log->first_waits[index] = INT64_MAX;
    /* A process that starts late is late outside any call. */
    if (ops->has_events && ops->first > start && own->is_main) tmill__remember(self, own, 0, ops->first - start);
    if (!TMILL_EXTEND(own->history.marks, TMILL_FIXED_MARKS)) return false;
    tmill__set_mark(&own->history, TMILL_MARK_TEAM, 0, 0); /* Its own threads did not wait for that. */
    return true;
}

static void keep_counts(tmill__analysis *analysis, tmill__match_counts counts) {
    counts.gaps[TMILL_GAP_START_UP_WAITS] = analysis->counts.gaps[TMILL_GAP_START_UP_WAITS];
    if (analysis->corrections) {
        analysis->violation_left = counts.worst_violation;
        counts.worst_violation = analysis->counts.worst_violation;
        counts.gaps[TMILL_GAP_CLOCK_VIOLATIONS] = analysis->counts.gaps[TMILL_GAP_CLOCK_VIOLATIONS];
    }
    analysis->counts = counts;
}

tmill_status tmill__replay(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *analysis,
                           tmill__wait_log *log, tmill_error *err) {
    const size_t count = analysis->trace->locations.count;
    tmill__replayer self = {.matching = {.index = &analysis->index,
                                         .context = &self,
                                         .on_message = options->bins ? on_message : NULL,
                                         .on_collective = options->bins ? on_collective : NULL,
                                         .drain = drain},
                            .options = options,
                            .analysis = analysis,
                            .log = log,
                            .locations = calloc(count + 1, sizeof *self.locations)};
    const size_t budget = analysis->index.store.budget;
    self.most_meetings = budget ? TMILL_MAX(budget / MEETING_BYTES / (count + 1), LEAST_MEETINGS) : 1;
    bool ok = self.locations && TMILL_RESERVE(self.ready, count + 1) && tmill__classify_losses(&self) &&
              TMILL_EXTEND(analysis->path_times, analysis->paths.facts.count);
    for (uint32_t i = 0; ok && i < count; i++) ok = start_location(&self, i);
    tmill_status status = ok ? tmill__match(run, &self.matching, err) : tmill__no_memory(err);
    keep_counts(analysis, self.matching.counts);
    if (status == TMILL_OK && analysis->devices) tmill__charge_idle_devices(analysis, &self.waits, log);
    tmill__match_spool_close(&analysis->index.store, &log->records);
    for (size_t i = 0; self.locations && i < count; i++) {
        tmill__replayed_location *own = &self.locations[i];
        log->grafts[i] = own->graft;
        tmill__history_free(&own->history);
        free(own->timeline.loaded.at);
        free(own->groups.at);
        free(own->workers.at);
        free(own->late_senders.at);
    }
    for (size_t i = 0; i < TMILL_COUNT(self.sums); i++) free(self.sums[i].by_node.at), free(self.sums[i].nodes.at);
    for (size_t i = 0; i < TMILL_COUNT(self.recalled); i++) free(self.recalled[i].entries.at);
    tmill__op_queue_free(&self.matching.queue);
    tmill__wait_sums_free(&self.waits);
    free(self.locations);
    free(self.ready.at);
    free(self.losses.at);
    if (status == TMILL_OK) tmill__finish_matrix(analysis);
    return status;
}
