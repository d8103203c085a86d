#include "calltree/counter_samples.h"

#include "base/cpu.h"

#include <math.h>

static inline const tmill__ev_metric *event_at(const tmill__batch *batch, uint32_t i) {
    return (const void *)(batch->words.at + batch->ref[i]);
}

/* Whether all events are samples of one metric with as many values, as they are on a sensor's location. */
static bool is_one_series(const tmill__batch *batch) {
    const uint32_t count = batch->count;
    if (batch->kind[0] != TMILL_EV_METRIC || memcmp(batch->kind, batch->kind + 1, count - 1) != 0) return false;
    const uint64_t metric = event_at(batch, 0)->metric, items = event_at(batch, 0)->count;
    uint64_t differences = 0;
    for (uint32_t i = 1; i < count; i++)
        differences |= (event_at(batch, i)->metric ^ metric) | (event_at(batch, i)->count ^ items);
    return !differences;
}

/* Lists the batch's Metric events, and returns how many there are. */
static size_t find_samples(const tmill__batch *batch, uint32_t *events) {
    const uint8_t *const kinds = batch->kind;
    const uint32_t end = batch->count;
    size_t count = 0;
    uint32_t i = 0;
    for (; i + 64 <= end; i += 64) {
        uint64_t samples = 0;
        for (unsigned k = 0; k < 64; k += 8) samples |= tmill__equal_among_eight(kinds + i + k, TMILL_EV_METRIC) << k;
        for (; samples; samples &= samples - 1) events[count++] = i + (uint32_t)__builtin_ctzll(samples);
    }
    for (; i < end; i++)
        if (kinds[i] == TMILL_EV_METRIC) events[count++] = i;
    return count;
}

/* Copies the columns of the listed events for as long as they are like the first. True if all are, as on a thread that
 * reads one set of counters at each call. */
static bool gather_one_metric(tmill__metric_groups *groups, const tmill__batch *batch) {
    const uint32_t *const events = groups->events.at;
    const uint64_t metric = event_at(batch, events[0])->metric, items = event_at(batch, events[0])->count;
    for (size_t k = 0, count = groups->events.count; k < count; k++) {
        const tmill__ev_metric *event = event_at(batch, events[k]);
        if (event->metric != metric || event->count != items) return false;
        groups->times.at[k] = batch->time[events[k]];
        groups->refs.at[k] = batch->ref[events[k]];
    }
    return true;
}

/* An entry of `place_of` that an earlier batch left points past the end, or at another metric. */
static bool count_by_metric(tmill__metric_groups *groups, const tmill__batch *batch) {
    const uint32_t *const events = groups->events.at;
    const size_t count = groups->events.count;
    for (size_t k = 0; k < count; k++) {
        const tmill__ev_metric *event = event_at(batch, events[k]);
        uint32_t place = tmill__id_map_get(&groups->place_of, event->metric);
        if (place >= groups->list.count || groups->list.at[place].metric != event->metric) {
            place = (uint32_t)groups->list.count;
            if (!TMILL_PUSH(groups->list, (tmill__metric_events){.metric = event->metric, .least_items = UINT64_MAX}) ||
                !tmill__id_map_put(&groups->place_of, event->metric, place))
                return false;
        }
        tmill__metric_events *group = &groups->list.at[groups->places.at[k] = place];
        group->least_items = TMILL_MIN(group->least_items, event->count);
        group->count++;
    }
    return true;
}

bool tmill__group_metrics(tmill__metric_groups *groups, const tmill__batch *batch) {
    groups->list.count = groups->events.count = 0;
    if (!batch->count || !memchr(batch->kind, TMILL_EV_METRIC, batch->count)) return true;
    if (is_one_series(batch))
        return TMILL_PUSH(groups->list, (tmill__metric_events){event_at(batch, 0)->metric, event_at(batch, 0)->count,
                                                               batch->time, batch->words.at, batch->ref, batch->count});
    if (!TMILL_RESERVE(groups->events, batch->count) || !TMILL_RESERVE(groups->places, batch->count) ||
        !TMILL_RESERVE(groups->refs, batch->count) || !TMILL_RESERVE(groups->times, batch->count))
        return false;
    groups->events.count = find_samples(batch, groups->events.at);
    if (gather_one_metric(groups, batch)) {
        const tmill__ev_metric *first = event_at(batch, groups->events.at[0]);
        return TMILL_PUSH(groups->list,
                          (tmill__metric_events){first->metric, first->count, groups->times.at, batch->words.at,
                                                 groups->refs.at, (uint32_t)groups->events.count});
    }
    if (!count_by_metric(groups, batch)) return false;
    for (size_t i = 0, first = 0; i < groups->list.count; i++) {
        tmill__metric_events *group = &groups->list.at[i];
        group->time = groups->times.at + first;
        group->ref = groups->refs.at + first;
        group->words = batch->words.at;
        first += group->count;
        group->count = 0;
    }
    for (size_t k = 0; k < groups->events.count; k++) {
        tmill__metric_events *group = &groups->list.at[groups->places.at[k]];
        const size_t to = (size_t)(group->ref - groups->refs.at) + group->count++;
        groups->times.at[to] = batch->time[groups->events.at[k]];
        groups->refs.at[to] = batch->ref[groups->events.at[k]];
    }
    return true;
}

void tmill__metric_groups_free(tmill__metric_groups *groups) {
    void *const arrays[] = {groups->list.at, groups->events.at, groups->places.at, groups->refs.at, groups->times.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__id_map_free(&groups->place_of);
}

typedef uint64_t two_words __attribute__((vector_size(2 * sizeof(uint64_t)), aligned(sizeof(uint64_t)), may_alias));
typedef double two_levels __attribute__((vector_size(2 * sizeof(double))));

/* Copies a multiple of four values, and looks at them only afterwards. False if one may not be plain. */
TMILL_INLINE bool copy_unchecked(double *restrict levels, const uint64_t *values, const uint32_t *refs, size_t count,
                                 uint64_t type, bool is_real) {
    two_words any = {0}, all = ~any; /* the bits that any, and all, of the types and values have */
    two_levels sums[2] = {{0}};      /* which are finite only if all values are */
    for (size_t k = 0; k < count; k += 4) {
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            const two_words a = *(const two_words *)(values + refs[k + 2 * half]);
            const two_words b = *(const two_words *)(values + refs[k + 2 * half + 1]), bits = {a[1], b[1]};
            const two_levels level =
                is_real ? (two_levels)bits : (two_levels)(bits | tmill__real_bits(0x1p52)) - 0x1p52;
            any |= a | b;
            all &= a & b;
            sums[half] += level;
            memcpy(levels + k + 2 * half, &level, sizeof level);
        }
    }
    sums[0] += sums[1];
    return any[0] == type && all[0] == type && (is_real ? isfinite(sums[0][0] + sums[0][1]) : !(any[1] >> 52));
}

TMILL_INLINE void copy_plain(double *restrict levels, const uint64_t *values, const uint32_t *refs, size_t *count,
                             uint64_t type) {
    enum { STRIDE = 128 }; /* at most this much is copied in vain */
    const bool is_real = type == TMILL_VALUE_TYPE_DOUBLE;
    size_t k = 0;
    for (size_t more = 0; (more = TMILL_MIN(*count - k, (size_t)STRIDE) / 4 * 4); k += more)
        if (!(is_real ? copy_unchecked(levels + k, values, refs + k, more, type, true)
                      : copy_unchecked(levels + k, values, refs + k, more, type, false)))
            break;
    for (; k < *count; k++) {
        const uint64_t *value = values + refs[k];
        levels[k] = is_real ? tmill__real(value[1]) : (double)(int64_t)value[1];
        if (value[0] != type || (is_real ? !isfinite(levels[k]) : value[1] >> 52 != 0)) break;
    }
    *count = k;
}
TMILL_TWINS(copy_levels, copy_plain,
            (double *levels, const uint64_t *values, const uint32_t *refs, size_t *count, uint64_t type),
            (levels, values, refs, count, type))

void tmill__copy_levels(bool avx2, double *levels, const uint64_t *values, const uint32_t *refs, size_t *count,
                        uint64_t type) {
    copy_levels(avx2, levels, values, refs, count, type);
}

bool tmill__read_sample(const tmill__ev_metric *event, uint64_t item, tmill__last_sample *sample) {
    if (item >= event->count) return false;
    int64_t integer = 0;
    *sample = (tmill__last_sample){.type = event->items[2 * item], .bits = event->items[2 * item + 1]};
    tmill__value_number(sample->type, sample->bits, &integer, &sample->level);
    return isfinite(sample->level);
}
