/* Makes the ranks' clocks agree: first by a constant shift for each, and then by the controlled logical clock.
 *
 * The logical clock goes forwards through the operations, and moves each one that ends before its cause to just after
 * that. All that follows on the location moves too, by a delay that slowly fades. Going backwards, it then spreads each
 * jump over the time before it, as far as that puts no send after its receive. Moving an operation can change who came
 * last to a collective, so this is repeated while violations remain. A step that makes the worst one worse is undone.
 */
#include "analysis/steps.h"

enum { MOST_SAMPLES = 101, MOST_SWEEPS = 32, LEAST_LATENCY = 1000 };

typedef struct {
    const tmill__run *run;
    tmill__analysis *analysis;
    tmill__matching matching;
    tmill_error *err;
} corrector;

static tmill_status match_again(corrector *self) {
    tmill__op_queue_free(&self->matching.queue);
    return tmill__match(self->run, &self->matching, self->err);
}

/* A message leaves at its send's record and arrives at its receive's. A collective goes from an enter to a leave. */
static int64_t arrival(const tmill__matched_op *matched) {
    return matched->outcome & TMILL_IS_DELIVERY ? matched->op.time : matched->op.leave;
}
static int64_t departure(const tmill__matched_op *matched) {
    return matched->outcome & TMILL_IS_DELIVERY ? matched->sent : matched->due;
}

/* All ranks leave a barrier or an all-to-all operation at nearly one time. The median passes over a rank's delays. */
static bool shift_by_collectives(corrector *self, int64_t *shifts) {
    const tmill__processes *processes = &self->analysis->index.processes;
    tmill__op_queue *queue = &self->matching.queue;
    int64_t first_leaves[MOST_SAMPLES], samples[MOST_SAMPLES];
    size_t known = 0;
    for (uint32_t process = 0; process < processes->list.count; process++) {
        const uint32_t location = (uint32_t)tmill__main_thread(processes, process)->index;
        size_t count = 0;
        for (uint64_t i = 0; i < queue->locations[location].count && count < MOST_SAMPLES; i++) {
            tmill__op_queue_trim(queue);
            const tmill__matched_op *matched = tmill__op(queue, tmill__op_ref_of(location, i));
            if (matched->op.kind != TMILL_COLLECTIVE || !(matched->outcome & TMILL_MEETS_ALL) ||
                matched->op.operation >= TMILL_COLLECTIVE_CREATE_HANDLE)
                continue;
            if (count == known) first_leaves[known++] = matched->op.leave;
            samples[count] = first_leaves[count] - matched->op.leave;
            count++;
        }
        qsort(samples, count, sizeof *samples, tmill__by_signed);
        shifts[process] = count ? samples[count / 2] : 0;
    }
    return known;
}

/* Puts each rank off until nothing reaches it before it was sent. */
static void shift_by_causes(corrector *self, int64_t *shifts) {
    const tmill__analysis *analysis = self->analysis;
    const uint32_t *process_of = analysis->index.processes.of;
    tmill__op_queue *queue = &self->matching.queue;
    bool moved = true;
    for (size_t sweep = 0; moved && sweep < MOST_SWEEPS; sweep++) {
        moved = false;
        for (uint32_t at = 0; at < queue->location_count; at++) {
            for (uint64_t i = 0; i < queue->locations[at].count; i++) {
                tmill__op_queue_trim(queue);
                const tmill__matched_op *matched = tmill__op(queue, tmill__op_ref_of(at, i));
                if (!(matched->outcome & TMILL_IS_CAUSAL)) continue;
                const uint32_t sender = process_of[tmill__op_location(matched->awaited)];
                const int64_t least = TMILL_MIN(shifts[sender] + departure(matched) - arrival(matched),
                                                analysis->run.until - analysis->run.from);
                if (sender == process_of[at] || least <= shifts[process_of[at]]) continue;
                shifts[process_of[at]] = least;
                moved = true;
            }
        }
    }
}

static tmill_status try_shifts(corrector *self, const int64_t *shifts) {
    tmill__analysis *analysis = self->analysis;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < analysis->index.processes.list.count; i++) least = TMILL_MIN(least, shifts[i]);
    analysis->largest_shift = 0;
    for (size_t at = 0; at < analysis->trace->locations.count; at++) {
        analysis->corrections[at].shift = shifts[analysis->index.processes.of[at]] - least;
        analysis->largest_shift = TMILL_MAX(analysis->largest_shift, analysis->corrections[at].shift);
    }
    return match_again(self);
}

static tmill_status find_shifts(corrector *self) {
    const size_t count = self->analysis->index.processes.list.count + 1;
    const int64_t recorded = self->matching.counts.worst_violation;
    int64_t *shifts = calloc(3 * count, sizeof *shifts); /* by collectives, by causes, and none */
    if (!shifts) return tmill__no_memory(self->err);
    size_t way = !shift_by_collectives(self, shifts);
    if (recorded) shift_by_causes(self, shifts + count);
    tmill_status status = try_shifts(self, shifts + way * count);
    while (status == TMILL_OK && ++way < 3 && self->matching.counts.worst_violation > recorded)
        status = try_shifts(self, shifts + way * count);
    free(shifts);
    return status;
}

typedef struct {
    tmill__clock_jumps jumps;
    uint64_t next;  /* operation */
    bool is_active; /* it is on the stack of those that wait for a cause to be moved */
} clock_state;

static int64_t delay_at(const tmill__clock_jumps *jumps, int64_t time) {
    size_t low = 0;
    for (size_t end = jumps->count; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if (jumps->at[middle].time <= time)
            low = middle + 1;
        else
            end = middle;
    }
    return low ? tmill__delay_after(jumps->at[low - 1], time) : 0;
}

/* Leaves in the cause's `next` how far it may be delayed in all, plus 1. Matching no longer needs that field. */
static void follow_cause(corrector *self, clock_state *states, uint32_t at, const tmill__matched_op *matched) {
    tmill__clock_jumps *jumps = &states[at].jumps;
    const int64_t sent = departure(matched), time = arrival(matched);
    const int64_t moved = sent + delay_at(&states[tmill__op_location(matched->awaited)].jumps, sent);
    int64_t delay = delay_at(jumps, time);
    if (time + delay < moved) {
        delay = moved + LEAST_LATENCY - time;
        if (jumps->count && jumps->at[jumps->count - 1].time >= time)
            jumps->at[jumps->count - 1].delay = TMILL_MAX(jumps->at[jumps->count - 1].delay, delay);
        else
            tmill__analysis_check(self->analysis, TMILL_PUSH(*jumps, (tmill__clock_jump){time, delay}));
    }
    tmill__matched_op *cause = tmill__op(&self->matching.queue, matched->awaited);
    const uint64_t room = (uint64_t)TMILL_MAX(time + delay - LEAST_LATENCY - sent, moved - sent) + 1;
    if (!cause->waiters || room < cause->next) cause->next = room;
    cause->waiters = 1;
}

static void go_forwards(corrector *self, clock_state *states, uint32_t *stack) {
    tmill__op_queue *queue = &self->matching.queue;
    for (uint32_t at = 0; at < queue->location_count; at++)
        for (uint64_t i = 0; i < queue->locations[at].count; tmill__op_queue_trim(queue))
            tmill__op(queue, tmill__op_ref_of(at, i++))->waiters = 0;
    for (uint32_t first = 0; first < queue->location_count; first++) {
        size_t depth = 0;
        for (stack[depth++] = first, states[first].is_active = true; depth && tmill__store_is_sound(queue->store);) {
            const uint32_t at = stack[depth - 1];
            tmill__op_queue_trim(queue);
            const tmill__op_ref needed =
                depth > 1 ? tmill__op(queue, tmill__op_ref_of(stack[depth - 2], states[stack[depth - 2]].next))->awaited
                          : tmill__op_ref_of(at, queue->locations[at].count);
            if (states[at].next >= tmill__op_index(needed)) {
                states[stack[--depth]].is_active = false;
                continue;
            }
            const tmill__matched_op *matched = tmill__op(queue, tmill__op_ref_of(at, states[at].next));
            if (matched->outcome & TMILL_IS_CAUSAL) {
                clock_state *cause = &states[tmill__op_location(matched->awaited)];
                const bool is_known = cause->next >= tmill__op_index(matched->awaited);
                if (!is_known && !cause->is_active) {
                    cause->is_active = true;
                    stack[depth++] = tmill__op_location(matched->awaited);
                    continue;
                }
                if (is_known) follow_cause(self, states, at, matched); /* Otherwise the matching goes in a circle. */
            }
            states[at].next++;
        }
    }
}

/* Adds a jump before those in `out`, which go by falling time. It is raised to the ramp of the one after it. */
static void add_earlier_jump(corrector *self, tmill__clock_jumps *out, tmill__clock_jump jump) {
    if (out->count) jump.delay = TMILL_MAX(jump.delay, tmill__delay_before(out->at[out->count - 1], jump.time));
    tmill__analysis_check(self->analysis, TMILL_PUSH(*out, jump));
}

static void go_backwards(corrector *self, uint32_t at, const tmill__clock_jumps *jumps, tmill__clock_jumps *out) {
    tmill__op_queue *queue = &self->matching.queue;
    size_t left = jumps->count;
    for (uint64_t i = jumps->count ? queue->locations[at].count : 0; i--; tmill__op_queue_trim(queue)) {
        const tmill__matched_op *cause = tmill__op(queue, tmill__op_ref_of(at, i));
        const tmill__clock_jump limit = {cause->op.kind == TMILL_SEND ? cause->op.time : cause->op.enter,
                                         (int64_t)cause->next - 1};
        if (!cause->waiters) continue;
        while (left && jumps->at[left - 1].time > limit.time) add_earlier_jump(self, out, jumps->at[--left]);
        if (!out->count || out->at[out->count - 1].time < limit.time) continue;
        tmill__clock_jump *later = &out->at[out->count - 1];
        if (later->time == limit.time)
            later->delay = TMILL_MAX(TMILL_MIN(later->delay, limit.delay), delay_at(jumps, limit.time));
        else if (tmill__delay_before(*later, limit.time) > limit.delay)
            tmill__analysis_check(self->analysis, TMILL_PUSH(*out, limit));
    }
    for (; left; left--)
        if (!out->count || jumps->at[left - 1].time < out->at[out->count - 1].time)
            add_earlier_jump(self, out, jumps->at[left - 1]);
    for (size_t i = 0; i < out->count / 2; i++) {
        const tmill__clock_jump kept = out->at[i];
        out->at[i] = out->at[out->count - 1 - i];
        out->at[out->count - 1 - i] = kept;
    }
    for (size_t i = 1; i < out->count; i++) /* Times must never run backwards. */
        out->at[i].delay = TMILL_MAX(out->at[i].delay, tmill__delay_after(out->at[i - 1], out->at[i].time));
}

static tmill_status run_logical_clock(corrector *self, size_t round) {
    const size_t count = self->matching.queue.location_count;
    clock_state *states = calloc(count + 1, sizeof *states);
    uint32_t *stack = calloc(count + 1, sizeof *stack);
    if (tmill__analysis_check(self->analysis, states && stack)) go_forwards(self, states, stack);
    for (uint32_t at = 0; states && at < count; at++) {
        go_backwards(self, at, &states[at].jumps, &self->analysis->corrections[at].rounds[round]);
        free(states[at].jumps.at);
    }
    free(states);
    free(stack);
    return match_again(self);
}

static tmill_status correct(corrector *self) {
    tmill__analysis *analysis = self->analysis;
    const size_t count = analysis->trace->locations.count;
    analysis->counts = self->matching.counts;
    self->matching.corrections = analysis->corrections = calloc(count + 1, sizeof *analysis->corrections);
    tmill_status status = analysis->corrections ? find_shifts(self) : tmill__no_memory(self->err);
    int64_t least = self->matching.counts.worst_violation;
    size_t kept = 0;
    for (size_t round = 0; status == TMILL_OK && least && round < TMILL_CLOCK_ROUNDS; round++) {
        status = run_logical_clock(self, round);
        if (self->matching.counts.worst_violation < least)
            least = self->matching.counts.worst_violation, kept = round + 1;
    }
    for (size_t at = 0; analysis->corrections && at < count; at++)
        for (size_t round = kept; round < TMILL_CLOCK_ROUNDS; round++)
            analysis->corrections[at].rounds[round].count = 0;
    return status;
}

/* EZTrace starts each rank's clock on its own. */
tmill_status tmill__find_corrections(const tmill__run *run, tmill__analysis *analysis, tmill__clocks clocks,
                                     tmill_error *err) {
    const int64_t far = INT64_MAX / 8; /* beyond which a shift could overflow */
    if (clocks == TMILL_RECORDED_CLOCKS || (clocks == TMILL_USUAL_CLOCKS && !analysis->index.calls.is_eztrace) ||
        analysis->run.from < -far || analysis->run.until > far)
        return TMILL_OK;
    corrector self = {run, analysis, {.index = &analysis->index}, err};
    tmill_status status = match_again(&self);
    if (status == TMILL_OK && (self.matching.counts.worst_violation || clocks == TMILL_ALIGNED_CLOCKS))
        status = correct(&self);
    tmill__op_queue_free(&self.matching.queue);
    return status;
}
