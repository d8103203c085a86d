/* Each function's exclusive time by bin, the lengths of its calls, and its contention. A job that pairs calls gathers
 * these on the way, so they need no scan of their own. Times are nanoseconds. */
#ifndef TMILL_CALLTREE_CALL_STATISTICS_H
#define TMILL_CALLTREE_CALL_STATISTICS_H

#include "base/bytes.h"
#include "engine/pairing.h"

enum { TMILL_BUCKETS = 65 }; /* of a histogram: 0, and then each power of two */

typedef struct tmill__function_activity {
    uint32_t region;
    uint32_t contended; /* the location with the score `contention` */
    uint64_t time;      /* exclusive */
    double contention;
    uint64_t durations[TMILL_BUCKETS];
    uint64_t *bins; /* exclusive time */
} tmill__function_activity;

typedef TMILL_ARRAY(tmill__function_activity) tmill__function_activities;

/* A call's slot is twice the number of the function that has its time, plus 1 if that is its caller's because the call
 * is excluded. Function n is functions.at[n - 1], and function 0 is all that is not followed. */
enum { TMILL_EXCLUDED_SLOT = 1 };

typedef struct tmill__call_statistics {
    int64_t from, until, bin_length;
    unsigned bins;
    tmill__id_map slots; /* by region: a slot, or TMILL_EXCLUDED_SLOT alone; none for function 0 */
    tmill__function_activities functions;
    pthread_mutex_t lock;
} tmill__call_statistics;

/* Follows one more function. False when memory runs out. */
bool tmill__follow_function(tmill__call_statistics *statistics, uint32_t region);

/* Leaves all zeros. */
void tmill__call_statistics_free(tmill__call_statistics *statistics);

static inline uint32_t tmill__slot_of_call(const tmill__call_statistics *statistics, uint32_t region,
                                           uint32_t callers_slot) {
    const uint32_t slot = tmill__id_map_get(&statistics->slots, region);
    return slot == TMILL_ABSENT ? 0 : slot == TMILL_EXCLUDED_SLOT ? callers_slot | TMILL_EXCLUDED_SLOT : slot;
}

typedef struct tmill__call_totals {
    uint64_t count, sum, least;
} tmill__call_totals;

/* One location's. It starts as all zeros, and is released with free(calls.at). */
typedef struct tmill__location_calls {
    TMILL_ARRAY(tmill__call_totals) calls; /* by function */
    struct tmill__bin_position {
        int64_t now, bin_end;
        uint32_t bin; /* the number of bins, outside the window */
        bool in_window;
    } position;
    bool has_started;
} tmill__location_calls;

/* One scanning thread's. It starts as all zeros. */
typedef struct tmill__call_counter {
    tmill__call_statistics *all;
    struct tmill__function_calls {
        tmill__call_totals calls; /* since the start of the batch */
        uint64_t durations[TMILL_BUCKETS];
    } * functions;
    uint64_t *bins;             /* by bin, then by function */
    uint64_t *present_bin;      /* the part of those for the position's bin */
    TMILL_ARRAY(uint32_t) used; /* the functions with calls in this batch */
    struct tmill__bin_position position;
} tmill__call_counter;

/* False when memory runs out; stop it even then. Stopping adds its sums to the statistics, one counter at a time. */
bool tmill__call_counter_start(tmill__call_counter *counter, tmill__call_statistics *statistics);
void tmill__call_counter_stop(tmill__call_counter *counter);

/* These two enclose each batch of a location. `time` is that of the batch's first event. The second is false when
 * memory runs out. */
void tmill__resume_counting(tmill__call_counter *counter, tmill__location_calls *location, int64_t time);
bool tmill__pause_counting(tmill__call_counter *counter, tmill__location_calls *location);

/* At the end of a location whose events lie from `first` to `last`. */
void tmill__find_contention(tmill__call_statistics *statistics, const tmill__location_calls *location, uint32_t index,
                            int64_t first, int64_t last);

void tmill__pass_bins(tmill__call_counter *counter, uint32_t slot, int64_t time);

/* Gives the time up to an enter or a leave to the call that was innermost before it. */
TMILL_INLINE void tmill__count_time(tmill__call_counter *self, uint32_t slot, int64_t time) {
    if (TMILL_UNLIKELY(time > self->position.bin_end)) tmill__pass_bins(self, slot, time);
    const uint64_t length = (uint64_t)(time - self->position.now);
    self->position.now = time;
    self->present_bin[slot / 2] += length;
}

TMILL_INLINE void tmill__count_leave(tmill__call_counter *self, uint32_t slot, const tmill__frame *frame,
                                     uint64_t time) {
    const uint64_t duration = time - frame->start;
    struct tmill__function_calls *function = &self->functions[slot / 2];
    tmill__count_time(self, slot, (int64_t)time);
    if (TMILL_UNLIKELY(slot & TMILL_EXCLUDED_SLOT || !self->position.in_window)) return;
    if (TMILL_UNLIKELY(!function->calls.count++)) {
        self->used.at[self->used.count++] = slot / 2;
        function->calls.least = duration;
    }
    function->calls.least = TMILL_MIN(function->calls.least, duration);
    function->durations[tmill__bit_width(duration)]++;
    function->calls.sum += duration;
}

#endif
