/* Keeps most busy intervals of a trace with many busy locations from ever being stored.
 *
 * Wall times only ask whether no location is busy, one, or several. So once a few locations have ended that were busy
 * most of the time, their lists are condensed to two: the time when any was busy, and the time when several were. The
 * second is the cover. An interval of a later location that lies within it changes nothing, and is dropped. Which
 * locations make the cover depends on the threads, but the wall times do not. */
#include "calltree/profiler.h"

/* With fewer locations busy on average, a cover has too many holes to repay the work. */
static const double least_concurrency = 3.5;

/* The caller holds the lock. A cover that comes after half of the locations would serve too few. */
static bool wants_cover(const tmill__profiler *profiler) {
    const tmill__busy_cover *cover = &profiler->cover;
    return cover->lists.count >= 2 && cover->lists.count <= profiler->profile->trace->locations.count / 2 &&
           cover->busy_time >= least_concurrency * (double)(cover->until - cover->from);
}

void tmill__cover_add_list(tmill__profiler *profiler, tmill__buffer *bytes, tmill__busy_interval extent,
                           uint64_t busy_time) {
    tmill__busy_cover *cover = &profiler->cover;
    bool makes_cover = false;
    pthread_mutex_lock(&profiler->lock);
    if (!cover->begun && TMILL_PUSH(cover->lists, bytes)) {
        cover->from = cover->lists.count == 1 ? extent.start : TMILL_MIN(cover->from, extent.start);
        cover->until = TMILL_MAX(cover->until, extent.end);
        cover->busy_time += (double)busy_time;
        makes_cover = cover->begun = wants_cover(profiler);
    }
    pthread_mutex_unlock(&profiler->lock);
    if (makes_cover) cover->ready = tmill__busy_lists_condense(cover->lists.at, cover->lists.count, &cover->intervals);
}

/* The first interval of the cover from `place` on that ends no earlier than `time`, or else its last. */
static size_t find_interval(const tmill__busy_intervals *cover, size_t place, uint64_t time) {
    size_t last = cover->count - 1;
    if (place < last && cover->at[place + 1].end >= time) return place + 1;
    while (place < last) {
        const size_t middle = place + (last - place) / 2;
        if (cover->at[middle].end >= time)
            last = middle;
        else
            place = middle + 1;
    }
    return place;
}

void tmill__cover_drop_intervals(const tmill__busy_cover *cover, tmill__busy_list *list, size_t first) {
    if (!cover->ready || !cover->intervals.count) return;
    tmill__busy_interval *const waiting = list->waiting.at, around = cover->intervals.at[list->cover_place];
    size_t kept = first;
    for (size_t i = first, count = list->waiting.count; i < count; i++) {
        const tmill__busy_interval interval = waiting[i];
        if (TMILL_LIKELY(interval.start >= around.start && interval.end <= around.end)) continue;
        if (interval.end > around.end) {
            list->cover_place = find_interval(&cover->intervals, list->cover_place, interval.end);
            around = cover->intervals.at[list->cover_place];
        }
        waiting[kept] = interval;
        kept += interval.start < around.start || interval.end > around.end;
    }
    list->waiting.count = kept;
}
