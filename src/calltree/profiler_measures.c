/* Turns I/O events and the samples of counters into the measures of call paths. */
#include "calltree/profiler.h"

#include "engine/handed_io.h"

#include <math.h>

static void add(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node, uint32_t measure,
                uint64_t value) {
    uint64_t key = (uint64_t)node << 32 | measure;
    uint32_t place = tmill__map_get(&local->measure_places, key);
    if (place != TMILL_ABSENT)
        tmill__measure_add(profiler->profile, measure, &local->measures.at[place].value, value);
    else
        local->failed |= !TMILL_PUSH(local->measures, (tmill__measure){node, 0, measure, value}) ||
                         !tmill__map_put(&local->measure_places, key, (uint32_t)local->measures.count - 1);
}

/* Until the next enter or leave the innermost call stays the same, so a change is that call's own. */
static void add_samples(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node,
                        const tmill__ev_metric *sample) {
    const tmill__def_metric_class *members =
        tmill__defs_find(&profiler->profile->trace->defs, TMILL_DEF_METRIC_CLASS, sample->metric);
    for (uint64_t i = 0; tmill__is_counter_class(members) && i < sample->count && i < members->count; i++) {
        uint32_t number = tmill__id_map_get(&profiler->counter_of, members->items[i]);
        if (number == TMILL_ABSENT) continue;
        const tmill__counter *counter = &profiler->profile->counters.at[number];
        tmill__counter_state *state = &local->counters[number];
        uint64_t type = sample->items[2 * i], value = sample->items[2 * i + 1];
        bool real = counter->type == TMILL_VALUE_TYPE_DOUBLE;
        if (counter->absolute || type != counter->type) {
            int64_t integer = 0;
            double as_real = 0;
            bool is_real = tmill__value_number(type, value, &integer, &as_real) == TMILL_NUMBER_REAL;
            if (counter->absolute) {
                local->failed |= !TMILL_PUSH(local->held, (tmill__held_sample){number, as_real});
                continue;
            }
            if (real) value = tmill__real_bits(as_real);
            if (is_real && !real) value = (uint64_t)llrint(as_real);
        }
        uint64_t change = real ? tmill__real_bits(tmill__real(value) - tmill__real(state->last)) : value - state->last;
        const bool falls =
            counter->type == TMILL_VALUE_TYPE_UINT64 ? value < state->last : tmill__counted_value(counter, change) < 0;
        if (TMILL_UNLIKELY(falls) && state->seen && !counter->relative)
            add(profiler, local, node, tmill__counter_measure(number, TMILL_FALLS), 1);
        if (falls && counter->type == TMILL_VALUE_TYPE_UINT64)
            change = 0; /* a wrapped difference would swamp the rest */
        bool forward = counter->member->metric_mode == TMILL_METRIC_MODE_RELATIVE_NEXT; /* of the interval after it */
        if (counter->relative) change = forward ? state->last : value;
        if (node && (state->seen || (counter->relative && !forward)))
            add(profiler, local, node, tmill__counter_measure(number, TMILL_TOTAL), change);
        *state = (tmill__counter_state){value, true};
    }
}

void tmill__profile_held_samples(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node) {
    for (size_t i = 0; i < local->held.count; i++)
        for (unsigned which = 0; which < TMILL_COUNTER_MEASURES; which++)
            add(profiler, local, node, tmill__counter_measure(local->held.at[i].counter, which),
                which == TMILL_SAMPLES ? 1 : tmill__real_bits(local->held.at[i].value));
    local->held.count = 0;
}

static void add_access(tmill__profiler *profiler, uint64_t handle, unsigned bits) {
    pthread_mutex_lock(&profiler->lock);
    tmill__profile_add_access(profiler->profile, handle, bits);
    pthread_mutex_unlock(&profiler->lock);
}

static const tmill__handed_operation *find_handed(const tmill__profiler *profiler, tmill__local_profile *local,
                                                  uint64_t time, uint64_t handle, uint64_t id, bool begins) {
    const int64_t ns = tmill__time_ns(&profiler->profile->trace->clock, time);
    return tmill__find_handed_io(profiler->selection, (tmill__io_record){local->location->id, handle, id, ns, begins},
                                 &local->failed);
}

/* Empties the set of operations in flight. Those that complete on another location lose nothing by that. */
static void forget_io(tmill__profiler *profiler, tmill__local_profile *local) {
    size_t count = 0, lost = 0;
    const tmill__operation *all = tmill__pending_drain(&local->io, &count);
    for (size_t i = 0; i < count; i++)
        lost += !find_handed(profiler, local, all[i].start, all[i].words[1], all[i].words[2], true);
    tmill__warn(&profiler->profile->trace->diagnostics, TMILL_WARN_IN_FLIGHT, lost, 0, 0, "I/O");
}

static void begin_io(tmill__profiler *profiler, tmill__local_profile *local, uint64_t time,
                     const tmill__ev_io_operation_begin *begin) {
    if (local->io.count == TMILL_MAX_PENDING) forget_io(profiler, local);
    local->failed |= !tmill__pending_add(
        &local->io, tmill__pending_key(0, begin->handle, begin->matching_id),
        &(tmill__operation){.start = time, .words = {begin->mode, begin->handle, begin->matching_id}});
    if (begin->mode <= TMILL_IO_MODE_WRITE)
        add_access(profiler, begin->handle, begin->mode == TMILL_IO_MODE_READ ? TMILL_READ : TMILL_WRITE);
}

static void complete_io(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node, uint64_t time,
                        const tmill__ev_io_operation_complete *end) {
    const tmill__operation *begin =
        tmill__pending_take(&local->io, tmill__pending_key(0, end->handle, end->matching_id));
    const tmill__def_io_handle *handle =
        tmill__defs_find(&profiler->profile->trace->defs, TMILL_DEF_IO_HANDLE, end->handle);
    bool sized = end->bytes_result != TMILL_NONE64;
    const tmill__handed_operation *handed =
        begin ? NULL : find_handed(profiler, local, time, end->handle, end->matching_id, false);
    if (!begin && !handed) return;
    const uint64_t mode = begin ? begin->words[0] : handed->mode, start = begin ? begin->start : handed->start;
    add(profiler, local, node, TMILL_IO_OPERATIONS, 1);
    if (sized && mode <= TMILL_IO_MODE_WRITE)
        add(profiler, local, node, mode == TMILL_IO_MODE_READ ? TMILL_IO_BYTES_READ : TMILL_IO_BYTES_WRITTEN,
            end->bytes_result);
    pthread_mutex_lock(&profiler->lock);
    tmill__io_totals *totals = &profiler->profile->io[handle ? handle->io_paradigm % TMILL_IO_PARADIGMS : UINT8_MAX];
    totals->count++;
    totals->bytes += sized ? end->bytes_result : 0;
    *(sized ? &totals->transfer_time : &totals->meta_time) += time - TMILL_MIN(start, time);
    pthread_mutex_unlock(&profiler->lock);
}

void tmill__profile_event(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node,
                          const tmill__batch *batch, uint32_t i) {
    const uint64_t *words = batch->words.at + batch->ref[i];
    switch (batch->kind[i]) {
    case TMILL_EV_METRIC: add_samples(profiler, local, node, (const void *)words); break;
    case TMILL_EV_IO_CREATE_HANDLE:
        add_access(profiler, words[0], tmill__access_bits(((const tmill__ev_io_create_handle *)words)->mode));
        break;
    case TMILL_EV_IO_OPERATION_BEGIN: begin_io(profiler, local, batch->time[i], (const void *)words); break;
    case TMILL_EV_IO_OPERATION_COMPLETE: complete_io(profiler, local, node, batch->time[i], (const void *)words); break;
    case TMILL_EV_IO_OPERATION_CANCELLED:
        tmill__pending_take(&local->io, tmill__pending_key(0, words[0], words[1]));
        break;
    default: break;
    }
}
