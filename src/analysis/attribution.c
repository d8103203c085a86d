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

static __attribute__((noinline)) void count_management(tmill__replayer *self, tmill__replayed_location *own,
                                                       uint32_t shown, tmill__span span) {
    tmill__detail_row *row = tmill__add_own_detail(self, own, TMILL_TEAM_MANAGEMENT, shown,
                                                   (uint64_t)tmill__overlap(span, self->analysis->window));
    if (!row) return;
    row->count++;
    span.from = TMILL_MAX(span.from, own->free_since); /* A wait at the end of a team is no part of it. */
    if (span.until - span.from > row->worst.until - row->worst.from) row->worst = span;
}

/* Adds time from the location's zone to the sums, and returns the node that the history has for it, or TMILL_ABSENT.
 * A process's first thread works even where no call is recorded. The others work only in calls, and in teams. */
static uint32_t attribute(tmill__replayer *self, tmill__replayed_location *own, const tmill__pending_time *pending) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &own->times;
    const tmill__location_ops *ops = &analysis->index.locations[own->index];
    const uint32_t node = pending->key % (1 << TMILL_NODE_BITS);
    const tmill__activity activity = pending->key >> TMILL_NODE_BITS & 3;
    const tmill__span start = {own->zone.from, own->zone.from + 1};
    const int64_t in_window = tmill__overlap(start, analysis->window) * pending->time,
                  measured = tmill__overlap(start, analysis->measured) * pending->time;
    uint32_t shown = pending->shown;
    unsigned use = analysis->paths.facts.at[node].use, loss = self->losses.at[node];
    if (thread->selected) analysis->path_times.at[shown].selected += in_window;
    if (own->is_worker && activity == TMILL_OUTSIDE_TEAMS) return TMILL_ABSENT;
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
    for (size_t i = 0; i < self->pending_count; i++) {
        if (!own->pending[i].key) continue;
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
    const bool is_idle = own->is_worker && own->stretch.activity == TMILL_OUTSIDE_TEAMS;
    if (pending->time) attribute(self, own, pending);
    pending->key = key;
    pending->time = time;
    pending->shown =
        is_idle ? tmill__shown_node(self->analysis, own->stretch.node) : tmill__node_on(self, own, own->stretch.node);
    pending->remembered = attribute(self, own, pending);
    pending->time = 0;
}

/* The part of a pending time's key that is not the label. It is never 0, and it also shifts the key's place. */
TMILL_INLINE uint64_t graft_key(const tmill__replayed_location *own) {
    return (own->graft.base == own->graft.root ? 1 : (uint64_t)own->graft.root + 2) << 32;
}

TMILL_INLINE size_t pending_hash(uint64_t graft, uint32_t label) {
    return label + (label >> (TMILL_NODE_BITS - 3)) + 37 * (graft >> 32);
}

/* Takes the next stretch, or as much of it as comes before `time`, whatever stands in the way. False at the end of the
 * timeline and after a failure. */
static __attribute__((noinline)) bool follow_stretch(tmill__replayer *self, tmill__replayed_location *own,
                                                     int64_t time) {
    tmill__analysis *analysis = self->analysis;
    tmill__history *history = &own->history;
    if (history->entries.count >= history->most_entries &&
        !tmill__analysis_check(analysis, tmill__path_sums_reserve(self->sums, analysis->paths.facts.count) &&
                                             tmill__merge_history(history, self->sums, own->uses_threads)))
        return false;
    if (!own->stretch.length) {
        if (own->timeline.start == own->timeline.end &&
            !tmill__match_spool_read(&analysis->index.store, &analysis->index.locations[own->index].timeline,
                                     &own->timeline, false))
            return false;
        own->stretch = tmill__stretch_at(own->timeline.start);
        own->timeline.start += sizeof(uint64_t);
    }
    if (own->now >= own->zone.until) tmill__end_zone(self, own);
    const int64_t until = TMILL_MIN(own->now + own->stretch.length, TMILL_MIN(time, own->zone.until)),
                  length = until - own->now;
    const uint32_t label = tmill__stretch_label(own->stretch.node, own->stretch.activity);
    const uint64_t key = graft_key(own) | label;
    tmill__pending_time *pending = &own->pending[pending_hash(graft_key(own), label) & (self->pending_count - 1)];
    if (pending->key == key)
        pending->time += length;
    else
        replace_pending(self, own, pending, key, length);
    if (own->stretch.activity == TMILL_MANAGING_TEAM)
        count_management(self, own, pending->shown, (tmill__span){own->now, until});
    if (pending->remembered != TMILL_ABSENT) tmill__remember(self, own, pending->remembered, length);
    own->stretch.length -= length;
    own->now = until;
    return true;
}

/* Takes whole stretches for as long as each has its pending time, and the history has room. That is nearly all. */
TMILL_INLINE void follow_usual_stretches(tmill__replayer *self, tmill__replayed_location *own, int64_t time) {
    tmill__path_list *entries = &own->history.entries;
    const size_t most = TMILL_MIN(own->history.most_entries, entries->capacity), mask = self->pending_count - 1;
    if (own->stretch.length || entries->count >= most || own->timeline.start == own->timeline.end) return;
    const uint64_t graft = graft_key(own);
    const int64_t limit = TMILL_MIN(time, own->zone.until);
    const char *next = own->timeline.start;
    const char *end = next + TMILL_MIN((size_t)(own->timeline.end - next), (most - entries->count) * sizeof(uint64_t));
    tmill__pending_time *const all_pending = own->pending;
    tmill__path_time *entry = entries->at + entries->count;
    int64_t now = own->now;
    tmill__match_spool_prefetch(&own->timeline);
    for (; now < limit && TMILL_LIKELY(next < end); next += sizeof(uint64_t)) {
        const tmill__stored_stretch stretch = tmill__stored_stretch_at(next);
        tmill__pending_time *pending = &all_pending[pending_hash(graft, stretch.label) & mask];
        if (TMILL_UNLIKELY(pending->key != (graft | stretch.label) || now + stretch.length > limit)) break;
        pending->time += stretch.length;
        now += stretch.length;
        if (TMILL_UNLIKELY(stretch.label >> TMILL_NODE_BITS == TMILL_MANAGING_TEAM))
            count_management(self, own, pending->shown, (tmill__span){now - stretch.length, now});
        if (pending->remembered == TMILL_ABSENT) continue;
        entry->node = pending->remembered;
        entry++->time = stretch.length;
    }
    entries->count = (size_t)(entry - entries->at);
    own->timeline.start = next;
    own->now = now;
}

void tmill__attribute_time(tmill__replayer *self, tmill__replayed_location *own, int64_t time) {
    do follow_usual_stretches(self, own, time);
    while (TMILL_UNLIKELY(own->now < time) && follow_stretch(self, own, time));
}

/* A worker's time from the fork to its begin, and from its end to the join, is not in its timeline. */
static void add_management(tmill__replayer *self, tmill__replayed_location *own, uint32_t node, tmill__span span) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &own->times;
    const uint32_t shown = tmill__node_on(self, own, node);
    if (span.until <= span.from || !own->is_worker) return;
    thread->used[TMILL_USED_BY_THREADING] += (uint64_t)tmill__overlap(span, analysis->measured);
    thread->lost[TMILL_LOST_OVERHEAD] += tmill__overlap(span, analysis->measured);
    count_management(self, own, shown, span);
    tmill__remember(self, own, shown, span.until - span.from);
}

/* A late sender is in the wrong order if a message that is received after it had been sent before it. */
static void find_wrong_order(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *delivery) {
    const uint32_t source = self->analysis->index.processes.of[delivery->partner];
    tmill__late_sender *senders = own->late_senders.at;
    size_t kept = own->late_senders.count;
    while (kept > own->first_late_sender && senders[kept - 1].latest_sent > delivery->sent) kept--;
    int64_t latest = kept > own->first_late_sender ? senders[kept - 1].latest_sent : INT64_MIN;
    for (size_t i = kept; i < own->late_senders.count; i++) {
        const tmill__late_sender *late = &senders[i];
        if (late->sent > delivery->sent && late->receive < delivery->ref) {
            tmill__add_own_detail(self, own, late->source == source ? TMILL_WRONG_ORDER_SAME : TMILL_WRONG_ORDER_OTHER,
                                  late->place.node, late->place.time);
        } else {
            latest = TMILL_MAX(latest, late->sent);
            if (kept != i) senders[kept] = *late;
            senders[kept++].latest_sent = latest;
        }
    }
    own->late_senders.count = kept;
}

static void add_completion(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op) {
    const unsigned kind = op->state == TMILL_WAIT_BARRIER  ? TMILL_BARRIER_COMPLETION
                          : op->state == TMILL_WAIT_NXN    ? TMILL_NXN_COMPLETION
                          : op->state == TMILL_WAIT_STATES ? TMILL_INIT_COMPLETION
                                                           : TMILL_DETAIL_KINDS;
    const int64_t time = tmill__overlap((tmill__span){op->released, op->leave}, self->analysis->window);
    if (kind != TMILL_DETAIL_KINDS)
        tmill__add_own_detail(self, own, kind, tmill__node_on(self, own, op->node), (uint64_t)time);
}

static void explain(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &own->times;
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
static void take_out_wait(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op,
                          unsigned loss) {
    tmill__analysis *analysis = self->analysis;
    tmill__thread_times *thread = &own->times;
    const int64_t time = tmill__overlap(own->wait, analysis->measured);
    if (loss == TMILL_NOT_LOST) return;
    thread->lost[loss] -= time;
    thread->lost[TMILL_LOST_WAITING] += time;
    if (loss == TMILL_LOST_UNEXPLAINED && thread->selected)
        analysis->path_times.at[tmill__node_on(self, own, op->node)].unexplained -= time;
}

TMILL_INLINE void attribute_call(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op,
                                 bool is_explained) {
    unsigned loss = op->kind == TMILL_TEAM_END ? TMILL_LOST_OVERHEAD : self->losses.at[op->node];
    if (op->kind == TMILL_TEAM_BEGIN) {
        tmill__enter_team(self, own, op);
        if (op->partner != TMILL_ABSENT && own->team_depth == 1 && !(op->flags & TMILL_IS_LAST))
            add_management(self, own, op->team_node, (tmill__span){TMILL_MAX(op->forked, op->enter), op->leave});
    } else if (op->kind == TMILL_TEAM_END) {
        if (!own->team_depth) add_management(self, own, op->node, (tmill__span){op->enter, op->leave});
    } else if (loss == TMILL_LOST_UNEXPLAINED && is_explained && op->kind <= TMILL_ACQUIRE) {
        explain(self, own, op);
        loss = self->analysis->paths.facts.at[op->node].use == TMILL_USED_BY_MPI ? TMILL_LOST_TRANSFER
                                                                                 : TMILL_LOST_OVERHEAD;
    }
    if (own->has_waited) take_out_wait(self, own, op, loss);
}

void tmill__replay_op(tmill__replayer *self, const tmill__replayed_op *op) {
    tmill__replayed_location *own = &self->locations[op->location];
    if (op->enter > own->now) tmill__attribute_time(self, own, op->enter);
    if (op->step == TMILL_CALL_START) {
        if (op->kind == TMILL_ACQUIRE && !(op->flags & TMILL_ON_WINDOW && op->tag))
            tmill__set_mark(&own->history, TMILL_MARK_LOCK, 0, 0);
        if (op->kind == TMILL_FORK && !own->team_depth) own->workers.count = 0;
        return;
    }
    if (op->outcome & TMILL_IS_DELIVERY && own->late_senders.count &&
        own->late_senders.at[own->late_senders.count - 1].latest_sent > op->sent)
        find_wrong_order(self, own, op);
    if (op->outcome & TMILL_MEETS_GROUP) add_completion(self, own, op);
    if (tmill__sets_marks(op->kind, op->outcome)) tmill__mark_op(self, own, op);
    if (op->step == TMILL_INSIDE_CALL) return;
    if (!own->is_stream) attribute_call(self, own, op, op->step == TMILL_EXPLAINED_END);
    own->has_waited = false;
}
