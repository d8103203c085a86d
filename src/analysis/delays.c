/* What delayed the late side of a wait, by Scalasca's rules.
 *
 * Each side has an interval that reaches back to where the two were last in step: a wait between them, or a collective
 * that both took part in. The delay of a call path is the time that the late side spent there beyond the waiter's, both
 * without their own waits. The late side's waits in its interval are the inner waits, which pass the delay on. A lock's
 * holder and a thread that keeps others idle are not compared with the waiter, since all their time holds it up. Nor
 * are a host and a stream, which never do the same work. */
#include "analysis/replay.h"

/* The keys of marks. */
static uint64_t comm_key(uint32_t comm) { return (uint64_t)1 << 32 | comm; }
static uint64_t worker_key(uint32_t index) { return (uint64_t)2 << 32 | index; }

static uint64_t device_key(uint32_t index) { return (uint64_t)3 << 32 | index; }
static const uint64_t first_launch_key = (uint64_t)4 << 32;

static const tmill__mark *later_mark(const tmill__history *history, const tmill__mark *mark, uint64_t key) {
    const uint32_t place = tmill__map_get(&history->places, key);
    return place != TMILL_ABSENT && history->marks.at[place].serial > mark->serial ? &history->marks.at[place] : mark;
}

/* Where `own` last met the process of `other`. */
TMILL_INLINE const tmill__mark *last_meeting(tmill__replayer *self, const tmill__replayed_location *own,
                                             const tmill__replayed_location *other, unsigned side) {
    const tmill__history *history = &own->history;
    const tmill__mark *mark = &history->marks.at[TMILL_MARK_ALL_RANKS];
    const uint32_t place = tmill__map_get(&history->meeting_places, other->process);
    if (place != TMILL_ABSENT && history->meetings.at[place].serial > mark->serial)
        mark = &history->meetings.at[place];
    else if (TMILL_UNLIKELY(history->stored.count))
        mark =
            tmill__recall_meeting(history, &self->analysis->index.store, other->process, mark, &self->recalled[side]);
    for (size_t i = own->groups.count; i--;)
        if (tmill__map_get(&other->history.places, comm_key(own->groups.at[i])) != TMILL_ABSENT)
            return later_mark(history, mark, comm_key(own->groups.at[i]));
    return mark;
}

static uint32_t set_mark(tmill__replayer *self, tmill__replayed_location *own, uint64_t key, uint32_t shown,
                         int64_t spent) {
    const uint32_t place = tmill__mark_for(&own->history.marks, &own->history.places, key);
    if (tmill__analysis_check(self->analysis, place != TMILL_ABSENT))
        tmill__set_mark(&own->history, place, shown, spent);
    return place;
}

TMILL_INLINE void meet(tmill__replayer *self, tmill__replayed_location *own, uint32_t process, uint32_t shown,
                       int64_t spent) {
    tmill__analysis *analysis = self->analysis;
    tmill__history *history = &own->history;
    const uint32_t place = tmill__mark_for(&history->meetings, &history->meeting_places, process);
    if (!tmill__analysis_check(analysis, place != TMILL_ABSENT)) return;
    tmill__move_mark(history, &history->meetings.at[place], shown, spent);
    if (TMILL_UNLIKELY(history->meetings.count >= self->most_meetings))
        tmill__analysis_check(
            analysis, tmill__path_sums_reserve(self->sums, analysis->paths.facts.count) &&
                          tmill__merge_history(history, self->sums, own->uses_threads) &&
                          tmill__store_meetings(history, &analysis->index.store, analysis->index.processes.list.count));
}

static int64_t delay_of(const struct tmill__path_sum *sum) {
    return TMILL_MAX((int64_t)sum->time[0] - TMILL_MAX((int64_t)sum->time[1], 0), 0);
}

TMILL_INLINE bool add_side(tmill__replayer *self, tmill__replayed_location *own, const tmill__mark *from,
                           unsigned side) {
    const tmill__recalled_mark *recalled = &self->recalled[side];
    if (TMILL_UNLIKELY(from == &recalled->mark))
        tmill__add_times(self->sums, side, recalled->entries.at, 0, recalled->entries.count, 1);
    return tmill__analysis_check(self->analysis, tmill__add_interval(&own->history, from, self->sums, side));
}

static void log_wait(tmill__replayer *self, tmill__replayed_location *waiter, tmill__replayed_location *late,
                     const tmill__found_wait *wait, uint64_t group) {
    tmill__path_sums *sums = self->sums;
    const tmill__mark *from = &late->history.marks.at[TMILL_MARK_TEAM], *waiter_from = NULL;
    if (wait->state >= TMILL_WAIT_DEVICE) {
        static const tmill__mark run_start;
        from = later_mark(&late->history, later_mark(&late->history, &run_start, device_key(late->index)),
                          device_key(waiter->index));
        /* That a stream had to wait for its first launch does not hold up another stream. */
        if (waiter->is_stream && late->is_stream) from = later_mark(&late->history, from, first_launch_key);
    } else if (wait->state == TMILL_LOCK_CONTENTION || wait->state == TMILL_WINDOW_LOCK) {
        from = &late->history.marks.at[TMILL_MARK_LOCK];
    } else if (wait->state == TMILL_IDLE_THREADS) {
        const uint32_t place = tmill__map_get(&late->history.places, worker_key(waiter->index));
        if (place != TMILL_ABSENT) from = &late->history.marks.at[place];
    } else if (wait->state >= TMILL_FIRST_THREAD_STATE) {
        waiter_from = &waiter->history.marks.at[TMILL_MARK_TEAM];
    } else {
        from = last_meeting(self, late, waiter, 0);
        waiter_from = last_meeting(self, waiter, late, 1);
    }
    if (!tmill__analysis_check(self->analysis, tmill__path_sums_reserve(sums, self->analysis->paths.facts.count)) ||
        !add_side(self, late, from, 0) || (waiter_from && !add_side(self, waiter, waiter_from, 1)))
        return;
    /* Streams wait for launches all the time, so between two of them only the difference passes a delay on. */
    const int64_t inner = late->history.wait_time - from->wait_time;
    const int64_t passed = late->is_stream && waiter_from
                               ? TMILL_MAX(inner - (waiter->history.wait_time - waiter_from->wait_time), 0)
                               : inner;
    const size_t count = sums->nodes.count;
    char *room = tmill__room_for_record(self->log, count + 1);
    if (!room) return;
    /* Only the call paths with a delay stay listed, and their side 1 then holds it. */
    struct tmill__path_sum *const by_node = sums->by_node.at;
    uint32_t *const nodes = sums->nodes.at;
    int64_t excess = passed;
    size_t delayed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t node = nodes[i];
        const int64_t delay = delay_of(&by_node[node]);
        by_node[node] = (struct tmill__path_sum){{0, (uint64_t)delay}, false};
        nodes[delayed] = node;
        delayed += delay != 0;
        excess += delay;
    }
    sums->nodes.count = 0;
    const double scale = excess ? (double)TMILL_WHOLE_FRACTION / (double)excess : 0;
    uint64_t delays = 0;
    for (size_t i = 0; i < delayed; i++) {
        const uint64_t fraction = (uint64_t)(int64_t)((double)(int64_t)by_node[nodes[i]].time[1] * scale + 0.25);
        const uint64_t word = (uint64_t)nodes[i] << TMILL_FRACTION_BITS | fraction;
        memcpy(room + delays * sizeof word, &word, sizeof word);
        delays += fraction != 0;
    }
    if (passed && passed < inner)
        excess = (int64_t)TMILL_MIN((double)excess * (double)inner / (double)passed, (double)TMILL_MAX_NS);
    tmill__write_record(self->log, room,
                        (uint64_t[TMILL_LOG_FIELDS]){waiter->index, late->index, group, delays,
                                                     passed ? late->history.wait_count - from->wait_count : 0,
                                                     (uint64_t)(wait->span.until - wait->span.from),
                                                     (uint64_t)wait->span.until - (uint64_t)self->analysis->run.from,
                                                     (uint64_t)excess});
}

TMILL_INLINE void keep_late_sender(tmill__replayer *self, tmill__replayed_location *own, tmill__late_sender late) {
    size_t count = own->late_senders.count;
    own->first_late_sender += count - own->first_late_sender == TMILL_KEPT_LATE_SENDERS;
    if (TMILL_UNLIKELY(own->first_late_sender == TMILL_KEPT_LATE_SENDERS)) {
        own->late_senders.count = count -= own->first_late_sender;
        memcpy(own->late_senders.at, own->late_senders.at + own->first_late_sender, count * sizeof late);
        own->first_late_sender = 0;
    }
    late.latest_sent =
        count > own->first_late_sender ? TMILL_MAX(own->late_senders.at[count - 1].latest_sent, late.sent) : late.sent;
    tmill__analysis_check(self->analysis, TMILL_PUSH(own->late_senders, late));
}

/* Returns the wait's group plus 1, or 0 if it is not selected. */
static uint64_t report(tmill__replayer *self, tmill__found_wait *found, uint32_t recorded_node) {
    tmill__analysis *analysis = self->analysis;
    tmill__match_store *store = &analysis->index.store;
    if (found->state == TMILL_IDLE_DEVICE || !self->locations[found->location].times.selected ||
        !tmill__overlap(found->span, analysis->window))
        return 0;
    tmill__add_wait(analysis, &self->waits, found, recorded_node, self->options->bins);
    if (self->options->on_wait && tmill__store_is_sound(store))
        store->status = self->options->on_wait(self->options->context, analysis, found, &store->err);
    return (uint64_t)found->group + 1;
}

/* The trace does not show in which call the thread waited, so this wait only guides the critical path. What the thread
 * did before it delays no stream. */
static void book_handover(tmill__replayer *self, tmill__replayed_location *waiter, const tmill__replayed_location *late,
                          tmill__span wait) {
    char *room = tmill__room_for_record(self->log, 0);
    if (room)
        tmill__write_record(self->log, room,
                            (uint64_t[TMILL_LOG_FIELDS]){
                                waiter->index, late->index, [TMILL_LOG_LENGTH] = (uint64_t)(wait.until - wait.from),
                                (uint64_t)wait.until - (uint64_t)self->analysis->run.from});
    if (!waiter->history.wait_count++) self->log->first_waits[waiter->index] = wait.until;
    tmill__attribute_time(self, waiter, wait.until);
    set_mark(self, waiter, device_key(waiter->index), 0, 0);
}

void tmill__book_wait(tmill__replayer *self, const tmill__met_wait *wait) {
    tmill__analysis *analysis = self->analysis;
    tmill__replayed_location *waiter = &self->locations[wait->waiter.location],
                             *late = &self->locations[wait->late.location];
    const bool is_idle = wait->state == TMILL_IDLE_THREADS;
    if (TMILL_UNLIKELY(analysis->has_start_up))
        analysis->counts.gaps[TMILL_GAP_START_UP_WAITS] += !is_idle && wait->start < analysis->started;
    const tmill__span span = {TMILL_MAX(wait->start, waiter->free_since), wait->end};
    const int64_t length = span.until - span.from;
    if (length <= 0) return;
    if (wait->waiter.arrived > waiter->now) tmill__attribute_time(self, waiter, wait->waiter.arrived);
    if (wait->late.arrived > late->now) tmill__attribute_time(self, late, wait->late.arrived);
    waiter->free_since = wait->end;
    waiter->wait = span;
    waiter->has_waited = !is_idle;
    if (wait->state == TMILL_WAIT_LAUNCHER) {
        book_handover(self, waiter, late, span);
        return;
    }
    tmill__found_wait found = {.span = span,
                               .location = waiter->index,
                               .node = is_idle ? 0 : tmill__node_on(self, waiter, wait->waiter.node),
                               .late_location = late->index,
                               .late_node = tmill__node_on(self, late, wait->late.node),
                               .state = wait->state,
                               .is_inferred = wait->outcome & TMILL_IS_INFERRED};
    const int64_t in_window = tmill__overlap(span, analysis->window);
    log_wait(self, waiter, late, &found,
             report(self, &found, is_idle ? 0 : tmill__shown_node(analysis, wait->waiter.node)));
    if (!waiter->history.wait_count++) self->log->first_waits[waiter->index] = wait->end;
    waiter->history.wait_time += length;
    if (is_idle) {
        const uint32_t place = set_mark(self, late, worker_key(waiter->index), 0, 0);
        if (!late->team_depth && place != TMILL_ABSENT)
            tmill__analysis_check(analysis, TMILL_PUSH(late->workers, place));
        return;
    }
    tmill__remember(self, waiter, found.node, -length);
    if (wait->kind == TMILL_TEAM_END) /* The wait is part of what the timeline has as management. */
        tmill__add_own_detail(self, waiter, TMILL_TEAM_MANAGEMENT, found.node, (uint64_t)-in_window);
    else if (waiter->times.counts)
        analysis->path_times.at[found.node].busy -= in_window;
    if (wait->state >= TMILL_WAIT_DEVICE) {
        tmill__attribute_time(self, waiter, wait->end);
        set_mark(self, waiter, device_key(late->index), 0, 0);
        set_mark(self, late, device_key(waiter->index), 0, 0);
        if (waiter->is_stream && !late->is_stream && waiter->history.wait_count == 1)
            set_mark(self, waiter, first_launch_key, 0, 0);
    }
    if (wait->state == TMILL_LATE_SENDER) /* The messages that one call completes have no order. */
        keep_late_sender(self, waiter,
                         (tmill__late_sender){.sent = wait->sent,
                                              .place = {waiter->index, found.node, (uint64_t)in_window},
                                              .source = late->process,
                                              .receive = wait->last_op});
    if (wait->state >= TMILL_FIRST_THREAD_STATE || wait->state == TMILL_WINDOW_LOCK ||
        wait->outcome & TMILL_MEETS_GROUP)
        return;
    meet(self, waiter, late->process, found.node, wait->waiter.spent);
    meet(self, late, waiter->process, found.late_node, wait->late.spent);
}

void tmill__enter_team(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *begin) {
    if (own->team_depth != 1 || begin->partner == TMILL_ABSENT || begin->flags & TMILL_IS_LAST) return;
    const tmill__replayed_location *forking = &self->locations[begin->partner];
    tmill__graft graft = {begin->node, tmill__grafted(&self->log->grafter, forking->graft, begin->forking_node), 0};
    graft.team = tmill__shown_node(self->analysis, tmill__grafted(&self->log->grafter, graft, begin->team_node));
    if (graft.base == own->graft.base && graft.root == own->graft.root && graft.team == own->graft.team) return;
    const int64_t forked = TMILL_MIN(TMILL_MAX(begin->forked, begin->enter), begin->leave);
    char *room = tmill__room_for_record(self->log, 0);
    if (room)
        tmill__write_record(self->log, room,
                            (uint64_t[TMILL_LOG_FIELDS]){
                                own->index, own->graft.base, own->graft.root, [TMILL_LOG_INNER_WAITS] = own->graft.team,
                                [TMILL_LOG_END] = (uint64_t)forked - (uint64_t)self->analysis->run.from});
    own->graft = graft;
}

static void mark_group(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op) {
    const uint32_t comm = op->comm, shown = tmill__node_on(self, own, op->node);
    const int64_t spent = op->released - op->enter;
    size_t kept = 0;
    if (op->outcome & TMILL_MEETS_ALL) {
        if (!own->uses_threads) tmill__forget_entries(&own->history);
        tmill__set_mark(&own->history, TMILL_MARK_ALL_RANKS, shown, spent);
        own->groups.count = 0;
        return;
    }
    set_mark(self, own, comm_key(comm), shown, spent);
    for (size_t i = own->groups.count == TMILL_KEPT_GROUPS; i < own->groups.count; i++)
        if (own->groups.at[i] != comm) own->groups.at[kept++] = own->groups.at[i];
    own->groups.count = kept;
    tmill__analysis_check(self->analysis, TMILL_PUSH(own->groups, comm));
}

void tmill__mark_op(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op) {
    if (op->outcome & TMILL_MEETS_GROUP) {
        mark_group(self, own, op);
        return;
    }
    own->team_depth += op->kind == TMILL_FORK || op->kind == TMILL_TEAM_BEGIN;
    own->team_depth -= op->kind == TMILL_TEAM_END && own->team_depth;
    const bool is_barrier = op->kind == TMILL_THREAD_BARRIER;
    tmill__set_mark(&own->history, TMILL_MARK_TEAM, is_barrier ? tmill__node_on(self, own, op->node) : 0,
                    is_barrier ? op->leave - op->enter : 0);
    for (size_t i = 0; op->kind >= TMILL_TEAM_END && !own->team_depth && i < own->workers.count; i++)
        tmill__set_mark(&own->history, own->workers.at[i], 0, 0);
}
