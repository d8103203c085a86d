/* What each stretch of a location's time counts as.
 *
 * Time in a call that may wait starts as unexplained. Once the call's partners are known it becomes transfer, or
 * overhead among threads, and its wait is taken out of that. So whatever matching cannot see stays unexplained. */
#include "analysis/replay.h"

bool tmill__classify_losses(tmill__replayer *self) {
    static const uint8_t by_cost[] = {[TMILL_IS_OVERHEAD] = TMILL_LOST_OVERHEAD,
                                      [TMILL_IS_TRANSFER] = TMILL_LOST_TRANSFER,
                                      [TMILL_MAY_HIDE_WAITS] = TMILL_LOST_UNEXPLAINED};
    const tmill__paths *paths = &self->analysis->paths;
    if (!TMILL_EXTEND(self->losses, paths->facts.count)) return false;
    for (size_t node = 0; node < self->losses.count; node++) {
        const tmill__node *own = &paths->tree.nodes.at[node];
        const tmill__known_call *call = node ? tmill__known_call_of(&self->analysis->index.calls, own->region) : NULL;
        if (paths->facts.at[node].use == TMILL_USEFUL)
            self->losses.at[node] = TMILL_NOT_LOST;
        else if (!call || paths->facts.at[own->parent].use == TMILL_USED_BY_MPI)
            self->losses.at[node] = self->losses.at[own->parent];
        else
            self->losses.at[node] = by_cost[call->cost];
    }
    return true;
}

static void count_management(tmill__replayer *self, const tmill__replayed_location *own, uint32_t shown,
                             tmill__span span) {
    const tmill__place place = {own->index, shown, (uint64_t)tmill__overlap(span, self->analysis->window)};
    tmill__detail_row *row = tmill__add_detail(self->analysis, &self->waits, TMILL_TEAM_MANAGEMENT, place);
    if (!row) return;
    row->count++;
    span.from = TMILL_MAX(span.from, own->free_since); /* A wait at the end of a team is no part of it. */
    if (span.until - span.from > row->worst.until - row->worst.from) row->worst = span;
}

/* Adds time from the location's zone to the sums, and returns the node that the history has for it, or TMILL_ABSENT.
 * A process's first thread works even where no call is recorded. The others work only in calls, and in teams. */
static uint32_t attribute(tmill__replayer *self, tmill__replayed_location *own, const tmill__pending_time *pending) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &analysis->threads[own->index];
    const tmill__location_ops *ops = &analysis->index.locations[own->index];
    const uint32_t node = (uint32_t)pending->key >> 3;
    const tmill__activity activity = pending->key >> 1 & 3;
    const tmill__span start = {own->zone.from, own->zone.from + 1};
    const int64_t in_window = tmill__overlap(start, analysis->window) * pending->time,
                  measured = tmill__overlap(start, analysis->measured) * pending->time;
    uint32_t shown = pending->shown;
    unsigned use = analysis->paths.facts.at[node].use, loss = self->losses.at[node];
    if (thread->selected) analysis->path_times.at[shown].selected += in_window;
    if (ops->is_worker && activity == TMILL_OUTSIDE_TEAMS) return TMILL_ABSENT;
    if (TMILL_UNLIKELY(own->is_stream)) {
        /* A kernel's mean time, against which its imbalance is measured, is over the devices and not the threads. */
        const double weight = (double)TMILL_MAX(analysis->thread_count, 1) / (double)analysis->devices->list.count;
        analysis->path_times.at[shown].busy += (int64_t)TMILL_MIN((double)in_window * weight, (double)TMILL_MAX_NS);
        return shown;
    }
    if (TMILL_UNLIKELY(activity >= TMILL_MANAGING_TEAM || (!node && !own->is_main))) {
        const bool manages = activity == TMILL_MANAGING_TEAM || activity == TMILL_IN_TEAM;
        use = manages ? TMILL_USED_BY_THREADING : TMILL_UNUSED;
        loss = manages ? TMILL_LOST_OVERHEAD : activity == TMILL_TRACER_PAUSE ? TMILL_LOST_TRACER : TMILL_LOST_IDLE;
        if (activity == TMILL_TRACER_PAUSE) shown = self->log->grafter.tracer_node;
    }
    if (activity != TMILL_MANAGING_TEAM && thread->counts) analysis->path_times.at[shown].busy += in_window;
    thread->used[use] += (uint64_t)measured;
    thread->lost[loss] += measured;
    if (loss == TMILL_LOST_UNEXPLAINED && thread->selected) analysis->path_times.at[shown].unexplained += measured;
    return ops->op_count && (!analysis->has_start_up || start.from >= analysis->started) ? shown : TMILL_ABSENT;
}

void tmill__end_zone(tmill__replayer *self, tmill__replayed_location *own) {
    const tmill__analysis *analysis = self->analysis;
    const int64_t bounds[] = {analysis->window.from, analysis->window.until, analysis->measured.from,
                              analysis->measured.until, analysis->has_start_up ? analysis->started : INT64_MAX};
    for (size_t i = 0; i < TMILL_COUNT(own->pending); i++) {
        if (own->pending[i].time) attribute(self, own, &own->pending[i]);
        own->pending[i] = (tmill__pending_time){0};
    }
    own->zone = (tmill__span){own->now, INT64_MAX};
    for (size_t i = 0; i < TMILL_COUNT(bounds); i++)
        if (bounds[i] > own->now) own->zone.until = TMILL_MIN(own->zone.until, bounds[i]);
}

/* Gives the place to the present stretch's key. Its first time is added at once, which tells how it is remembered. */
static __attribute__((noinline)) void replace_pending(tmill__replayer *self, tmill__replayed_location *own,
                                                      tmill__pending_time *pending, uint64_t key, int64_t time) {
    const bool is_idle =
        self->analysis->index.locations[own->index].is_worker && own->stretch.activity == TMILL_OUTSIDE_TEAMS;
    if (pending->time) attribute(self, own, pending);
    pending->key = key;
    pending->time = time;
    pending->shown =
        is_idle ? tmill__shown_node(self->analysis, own->stretch.node) : tmill__node_on(self, own, own->stretch.node);
    pending->remembered = attribute(self, own, pending);
    pending->time = 0;
}

void tmill__attribute_time(tmill__replayer *self, tmill__replayed_location *own, int64_t time) {
    tmill__analysis *analysis = self->analysis;
    tmill__history *history = &own->history;
    const uint64_t root = own->graft.base == own->graft.root ? 0 : own->graft.root + 1;
    tmill__match_spool_prefetch(&own->timeline);
    while (own->now < time) {
        if (TMILL_UNLIKELY(history->entries.count > history->most_entries) &&
            !tmill__analysis_check(analysis, tmill__path_sums_reserve(self->sums, analysis->paths.facts.count) &&
                                                 tmill__merge_history(history, self->sums, own->uses_threads)))
            return;
        if (!own->stretch.length) {
            if (TMILL_UNLIKELY(own->timeline.start == own->timeline.end) &&
                !tmill__match_spool_read(&analysis->index.store, &analysis->index.locations[own->index].timeline,
                                         &own->timeline, false))
                return;
            own->stretch = tmill__stretch_at(own->timeline.start);
            own->timeline.start += sizeof(uint64_t);
        }
        if (TMILL_UNLIKELY(own->now >= own->zone.until)) tmill__end_zone(self, own);
        const int64_t until = TMILL_MIN(own->now + own->stretch.length, TMILL_MIN(time, own->zone.until)),
                      length = until - own->now;
        const uint64_t key = root << 32 | own->stretch.node << 3 | own->stretch.activity << 1 | 1;
        tmill__pending_time *pending =
            &own->pending[(own->stretch.node + 11 * (root + own->stretch.activity)) % TMILL_COUNT(own->pending)];
        if (TMILL_LIKELY(pending->key == key))
            pending->time += length;
        else
            replace_pending(self, own, pending, key, length);
        if (TMILL_UNLIKELY(own->stretch.activity == TMILL_MANAGING_TEAM))
            count_management(self, own, pending->shown, (tmill__span){own->now, until});
        if (pending->remembered != TMILL_ABSENT) tmill__remember(self, own, pending->remembered, length);
        own->stretch.length -= length;
        own->now = until;
    }
}

/* A worker's time from the fork to its begin, and from its end to the join, is not in its timeline. */
static void add_management(tmill__replayer *self, tmill__replayed_location *own, uint32_t node, tmill__span span) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &analysis->threads[own->index];
    const uint32_t shown = tmill__node_on(self, own, node);
    if (span.until <= span.from || !analysis->index.locations[own->index].is_worker) return;
    thread->used[TMILL_USED_BY_THREADING] += (uint64_t)tmill__overlap(span, analysis->measured);
    thread->lost[TMILL_LOST_OVERHEAD] += tmill__overlap(span, analysis->measured);
    count_management(self, own, shown, span);
    tmill__remember(self, own, shown, span.until - span.from);
}

/* A late sender is in the wrong order if a message that is received after it had been sent before it. */
static void find_wrong_order(tmill__replayer *self, tmill__replayed_location *own, tmill__op_ref ref,
                             const tmill__matched_op *delivery) {
    const uint32_t source = self->analysis->index.processes.of[tmill__op_location(delivery->awaited)];
    size_t kept = 0;
    if (!own->late_senders.count || own->latest_sent <= delivery->sent) return;
    own->latest_sent = INT64_MIN;
    for (size_t i = 0; i < own->late_senders.count; i++) {
        const tmill__late_sender *late = &own->late_senders.at[i];
        if (own->late_senders.count - i > TMILL_KEPT_LATE_SENDERS) continue;
        if (late->sent > delivery->sent && late->receive < ref) {
            tmill__add_detail(self->analysis, &self->waits,
                              late->source == source ? TMILL_WRONG_ORDER_SAME : TMILL_WRONG_ORDER_OTHER, late->place);
        } else {
            own->latest_sent = TMILL_MAX(own->latest_sent, late->sent);
            own->late_senders.at[kept++] = *late;
        }
    }
    own->late_senders.count = kept;
}

static void add_completion(tmill__replayer *self, tmill__replayed_location *own, const tmill__matched_op *matched) {
    const unsigned kind = matched->state == TMILL_WAIT_BARRIER  ? TMILL_BARRIER_COMPLETION
                          : matched->state == TMILL_WAIT_NXN    ? TMILL_NXN_COMPLETION
                          : matched->state == TMILL_WAIT_STATES ? TMILL_INIT_COMPLETION
                                                                : TMILL_DETAIL_KINDS;
    const int64_t time = tmill__overlap((tmill__span){matched->released, matched->op.leave}, self->analysis->window);
    if (kind != TMILL_DETAIL_KINDS)
        tmill__add_detail(self->analysis, &self->waits, kind,
                          (tmill__place){own->index, tmill__node_on(self, own, matched->op.node), (uint64_t)time});
}

static void explain(tmill__replayer *self, tmill__replayed_location *own, const tmill__sync_op *op) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &analysis->threads[own->index];
    int64_t time = tmill__overlap((tmill__span){op->enter, op->leave}, analysis->measured);
    if (op->kind == TMILL_COLLECTIVE && !(op->flags & TMILL_BY_REQUEST) && time == op->leave - op->enter &&
        op->enter > analysis->measured.from && op->leave < analysis->measured.until)
        time += (int64_t)op->margin;
    thread->lost[TMILL_LOST_UNEXPLAINED] -= time;
    thread->lost[analysis->paths.facts.at[op->node].use == TMILL_USED_BY_MPI ? TMILL_LOST_TRANSFER
                                                                             : TMILL_LOST_OVERHEAD] += time;
    if (thread->selected) analysis->path_times.at[tmill__node_on(self, own, op->node)].unexplained -= time;
}

/* Takes the call's wait out of what its time has counted as. */
static void take_out_wait(tmill__replayer *self, tmill__replayed_location *own, const tmill__sync_op *op,
                          unsigned loss) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &analysis->threads[own->index];
    const int64_t time = tmill__overlap((tmill__span){own->wait.start, own->wait.end}, analysis->measured);
    if (loss == TMILL_NOT_LOST || own->wait.state == TMILL_IDLE_THREADS) return;
    thread->lost[loss] -= time;
    thread->lost[TMILL_LOST_WAITING] += time;
    if (loss == TMILL_LOST_UNEXPLAINED && thread->selected)
        analysis->path_times.at[tmill__node_on(self, own, op->node)].unexplained -= time;
}

void tmill__attribute_call(tmill__replayer *self, tmill__replayed_location *own) {
    const tmill__matched_op *matched = NULL;
    bool is_explained = true;
    for (tmill__op_ref ref = own->first; ref < own->end; ref++) {
        matched = tmill__op(&self->matching.queue, ref);
        is_explained &= !(matched->outcome & TMILL_IS_UNMATCHED);
        if (matched->outcome & TMILL_IS_DELIVERY) find_wrong_order(self, own, ref, matched);
        if (matched->outcome & TMILL_MEETS_GROUP) add_completion(self, own, matched);
        if (matched->outcome & TMILL_MEETS_GROUP ||
            (matched->op.kind >= TMILL_THREAD_BARRIER && matched->op.kind != TMILL_DEVICE_LINK))
            tmill__mark_op(self, own, matched);
    }
    if (own->is_stream) own->wait.late = 0;
    if (!matched || own->is_stream) return;
    const tmill__sync_op *op = &matched->op;
    unsigned loss = op->kind == TMILL_TEAM_END ? TMILL_LOST_OVERHEAD : self->losses.at[op->node];
    if (op->kind == TMILL_TEAM_BEGIN) {
        tmill__enter_team(self, own, matched);
        if (matched->awaited && own->team_depth == 1 && !(op->flags & TMILL_IS_LAST))
            add_management(self, own, op->team_node, (tmill__span){TMILL_MAX(matched->due, op->enter), op->leave});
    } else if (op->kind == TMILL_TEAM_END) {
        if (!own->team_depth) add_management(self, own, op->node, (tmill__span){op->enter, op->leave});
    } else if (loss == TMILL_LOST_UNEXPLAINED && is_explained && op->kind <= TMILL_ACQUIRE) {
        explain(self, own, op);
        loss = self->analysis->paths.facts.at[op->node].use == TMILL_USED_BY_MPI ? TMILL_LOST_TRANSFER
                                                                                 : TMILL_LOST_OVERHEAD;
    }
    if (own->wait.late) take_out_wait(self, own, op, loss);
    own->wait.late = 0;
}
