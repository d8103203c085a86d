/* Walks a counter's samples and a timeline's intervals together.
 *
 * Between two samples a total grows evenly, and a gauge follows a line or holds one sample's value, as its timing says.
 * The walk keeps running sums of both readings, since only the end of the trace shows which is right. An interval that
 * lies between two samples gets its figures from that line at once. One that holds samples stays open, and gets the
 * difference of the sums at its two ends. Its extremes lie at those ends or at the samples between them. What a total
 * gains at one instant goes to the interval that ends there. Nothing is known before the first sample, nor after the
 * last unless that holds until the next.
 *
 * Many functions may be open at once under a machine's sensor, and most of them for long. So only the few intervals
 * that opened last take extremes one by one. The older ones share one pair, and are sorted so that the next to end is
 * at hand. */
#include "calltree/counter_series.h"

#include "base/bytes.h"

enum { MOST_RECENT = 8 }; /* open intervals */

/* The time from one sample to the next. The gauge goes from `start.level` to `end_level`. */
typedef struct {
    tmill__reading start;
    uint64_t until;
    double increase, end_level;
} sample_span;

/* How much a span's total and level change in a tick. */
typedef struct {
    double total, level;
} slopes;

static inline double ticks_between(uint64_t from, uint64_t until) { return (double)(until - from); }

static inline slopes slopes_of(const sample_span *span) {
    const double ticks = ticks_between(span->start.time, span->until);
    return (slopes){span->increase / ticks, (span->end_level - span->start.level) / ticks};
}

static inline tmill__reading read_at(const tmill__reading *start, slopes slope, uint64_t time) {
    const double ticks = ticks_between(start->time, time), level = start->level + slope.level * ticks;
    return (tmill__reading){time, start->total + slope.total * ticks,
                            start->integral + (start->level + level) / 2 * ticks, level};
}

static inline void widen(double *least, double *most, double level) {
    *least = *least < level ? *least : level;
    *most = *most > level ? *most : level;
}

/* Adds a part of the span that begins with `start`. */
static inline void add_part(tmill__figures *figures, const tmill__reading *start, slopes slope, uint64_t from,
                            uint64_t until) {
    const double offset = ticks_between(start->time, from), ticks = ticks_between(from, until);
    const double first = start->level + slope.level * offset, last = start->level + slope.level * (offset + ticks);
    figures->increase += slope.total * ticks;
    figures->integral += (first + last) / 2 * ticks;
    figures->time += ticks;
    widen(&figures->least, &figures->most, first);
    widen(&figures->least, &figures->most, last);
}

static __attribute__((noinline)) uint32_t add_key(tmill__series *self, uint32_t key) {
    const uint32_t place = (uint32_t)self->keys.count;
    self->failed |= !TMILL_PUSH(self->keys, (tmill__key_figures){.key = key, .figures = TMILL_NO_FIGURES}) ||
                    !tmill__id_map_put(&self->place_of, key, place);
    return self->failed ? TMILL_ABSENT : place;
}

/* TMILL_ABSENT when memory runs out. */
static inline uint32_t place_of_key(tmill__series *self, uint32_t key) {
    const uint32_t place = tmill__id_map_get(&self->place_of, key);
    return TMILL_LIKELY(place != TMILL_ABSENT) ? place : add_key(self, key);
}

/* The next interval to start, or NULL. */
static inline const tmill__keyed_interval *upcoming(const tmill__series *self) {
    const tmill__keyed_timeline *timeline = self->timeline;
    if (!timeline || self->passed - timeline->dropped == timeline->list.count) return NULL;
    return &timeline->list.at[self->passed - timeline->dropped];
}

/* Passes the edges before `until`. Nothing is known outside the span from `start` to `known`, so no sum grows there. */
static __attribute__((noinline)) void share_out(tmill__series *self, const tmill__reading *start, slopes slope,
                                                uint64_t known, uint64_t until) {
    tmill__sharing *sharing = &self->sharing;
    for (; sharing->passed < self->timeline->edges.count; sharing->passed++) {
        const tmill__interval_edge *edge = &self->timeline->edges.at[sharing->passed];
        const uint32_t place = edge->time < until ? place_of_key(self, edge->key) : TMILL_ABSENT;
        if (place == TMILL_ABSENT) return;
        const tmill__reading now = read_at(start, slope, TMILL_MIN(TMILL_MAX(edge->time, start->time), known));
        const double part = sharing->holders ? 1 / (double)sharing->holders : 0, sign = edge->starts ? -1 : 1;
        sharing->per_holder.total += (now.total - sharing->last.total) * part;
        sharing->per_holder.integral += (now.integral - sharing->last.integral) * part;
        sharing->last = now;
        sharing->holders = edge->starts ? sharing->holders + 1 : sharing->holders - 1;
        self->keys.at[place].share.total += sign * sharing->per_holder.total;
        self->keys.at[place].share.integral += sign * sharing->per_holder.integral;
    }
}

static inline void join_extremes(double *least, double *most, double other_least, double other_most) {
    *least = TMILL_MIN(*least, other_least);
    *most = TMILL_MAX(*most, other_most);
}

/* Merges the recent open intervals into the older ones, from the back. */
static __attribute__((noinline)) void age_intervals(tmill__series *self) {
    size_t recent = self->recent.count, older = self->older.count;
    self->recent.count = 0;
    self->failed |= !TMILL_RESERVE(self->older, recent);
    if (self->failed) return;
    tmill__open_interval *const merged = self->older.at, *const added = self->recent.at;
    for (size_t i = 0; i < older; i++)
        join_extremes(&merged[i].least, &merged[i].most, self->older_least, self->older_most);
    self->older_least = INFINITY, self->older_most = -INFINITY;
    for (self->older.count += recent; recent; recent--) {
        size_t first = 0, stay = older;
        for (size_t i = 1; i < recent; i++) first = added[i].end < added[first].end ? i : first;
        while (stay && merged[stay - 1].end < added[first].end) stay--;
        memmove(merged + stay + recent, merged + stay, (older - stay) * sizeof *merged);
        older = stay;
        merged[older + recent - 1] = added[first];
        added[first] = added[recent - 1];
    }
}

static inline void open_interval(tmill__series *self, tmill__open_interval added) {
    if (self->recent.count == MOST_RECENT) age_intervals(self);
    self->failed |= !TMILL_PUSH(self->recent, added);
}

static inline void close_interval(tmill__series *self, const tmill__open_interval *open, const tmill__reading *now) {
    const tmill__reading *opened = &open->opened;
    tmill__add_figures(&self->keys.at[open->place].figures,
                       &(tmill__figures){now->total - opened->total, now->integral - opened->integral,
                                         ticks_between(opened->time, now->time), open->least, open->most});
}

/* Closes an interval that ends in the span that begins with `start`. */
static inline void close_in_span(tmill__series *self, tmill__open_interval *open, const tmill__reading *start,
                                 slopes slope) {
    const tmill__reading now = read_at(start, slope, open->end);
    if (open->end > start->time) {
        widen(&open->least, &open->most, start->level);
        widen(&open->least, &open->most, now.level);
    }
    close_interval(self, open, &now);
}

/* Closes the open intervals that end before `until`, and gives the others the extremes up to `start`. Returns the
 * earliest end of those. */
static inline uint64_t pass_ends(tmill__series *self, const tmill__reading *start, slopes slope, uint64_t until) {
    join_extremes(&self->older_least, &self->older_most, self->least, self->most);
    while (self->older.count && self->older.at[self->older.count - 1].end < until) {
        tmill__open_interval *open = &self->older.at[--self->older.count];
        join_extremes(&open->least, &open->most, self->older_least, self->older_most);
        close_in_span(self, open, start, slope);
    }
    widen(&self->older_least, &self->older_most, start->level);
    uint64_t next_end = self->older.count ? self->older.at[self->older.count - 1].end : UINT64_MAX;
    for (size_t i = self->recent.count; i--;) {
        tmill__open_interval *open = &self->recent.at[i];
        join_extremes(&open->least, &open->most, self->least, self->most);
        if (open->end < until) {
            close_in_span(self, open, start, slope);
            if (i != --self->recent.count) *open = self->recent.at[self->recent.count];
        } else {
            widen(&open->least, &open->most, start->level);
            next_end = TMILL_MIN(next_end, open->end);
        }
    }
    return next_end;
}

/* Passes the starts and ends that lie before the end of a span. */
static void cross_span(tmill__series *self, const sample_span *span) {
    const slopes slope = slopes_of(span);
    const tmill__reading start = span->start;
    const uint64_t until = span->until;
    if (self->timeline->edges.count) share_out(self, &span->start, slope, until, until);
    uint64_t next_end = pass_ends(self, &start, slope, until);
    const tmill__keyed_interval *const intervals = self->timeline->list.at;
    const size_t count = self->timeline->list.count, dropped = self->timeline->dropped;
    size_t at = self->passed - dropped;
    for (; at < count && intervals[at].start < until; at++) {
        const tmill__keyed_interval *interval = &intervals[at];
        const uint32_t place = place_of_key(self, interval->key);
        if (place == TMILL_ABSENT) continue;
        if (interval->end < until) {
            add_part(&self->keys.at[place].figures, &start, slope, interval->start, interval->end);
        } else {
            const tmill__reading now = read_at(&start, slope, interval->start);
            open_interval(self, (tmill__open_interval){now, interval->end, now.level, now.level, dropped + at, place});
            next_end = TMILL_MIN(next_end, interval->end);
        }
    }
    self->passed = dropped + at;
    self->least = self->most = span->end_level;
    self->next_edge = at < count ? TMILL_MIN(next_end, intervals[at].start) : next_end;
}

/* Since the last samples, the timeline may have grown, and the interval that was its last may have ended. */
static void follow_timeline(tmill__series *self) {
    const tmill__keyed_timeline *timeline = self->timeline;
    self->next_edge = UINT64_MAX;
    if (!timeline) return;
    const size_t next = self->passed - timeline->dropped;
    if (next < timeline->list.count) self->next_edge = timeline->list.at[next].start;
    if (self->older.count) self->next_edge = TMILL_MIN(self->next_edge, self->older.at[self->older.count - 1].end);
    for (size_t i = 0; i < self->recent.count; i++) {
        tmill__open_interval *open = &self->recent.at[i];
        open->end = timeline->list.at[open->number - timeline->dropped].end;
        self->next_edge = TMILL_MIN(self->next_edge, open->end);
    }
}

static inline double integral_of(double first_level, double last_level, double ticks) {
    return (first_level + last_level) / 2 * ticks;
}

static inline void walk(tmill__series *self, const sample_span *span) {
    const double first = span->start.level, last = span->end_level;
    const double ticks = ticks_between(span->start.time, span->until), integral = integral_of(first, last, ticks);
    if (self->timeline && self->next_edge < span->until) {
        cross_span(self, span);
    } else {
        widen(&self->least, &self->most, first);
        widen(&self->least, &self->most, last);
    }
    const uint64_t from = TMILL_MAX(span->start.time, self->from), until = TMILL_MIN(span->until, self->until);
    if (from == span->start.time && until == span->until)
        tmill__add_figures(&self->whole, &(tmill__figures){span->increase, integral, ticks, TMILL_MIN(first, last),
                                                           TMILL_MAX(first, last)});
    else if (from < until)
        add_part(&self->whole, &span->start, slopes_of(span), from, until);
    self->last.time = span->until;
    self->last.total += span->increase;
    self->last.integral += integral;
}

static inline double number_of(uint64_t type, uint64_t bits) {
    if (type == TMILL_VALUE_TYPE_DOUBLE) return tmill__real(bits);
    if (type == TMILL_VALUE_TYPE_UINT64) return (double)bits;
    int64_t integer = 0;
    double real = 0;
    return tmill__value_number(type, bits, &integer, &real) == TMILL_NUMBER_REAL ? real : (double)integer;
}

static inline const tmill__ev_metric *event_at(const tmill__batch *batch, uint32_t i) {
    return (const void *)(batch->words.at + batch->ref[i]);
}

/* Adds a sample that has the time of the one before it, or is the first. */
static void jump(tmill__series *self, double increase, double level) {
    const uint64_t time = self->last.time;
    self->last.total += increase;
    if (time < self->from || time > self->until) return;
    self->whole.increase += time > self->from || !self->from ? increase : 0;
    widen(&self->whole.least, &self->whole.most, level);
}

/* Takes the first sample, and opens the intervals that hold it. */
static __attribute__((noinline)) void begin(tmill__series *self, uint64_t time, double level) {
    self->has_samples = true;
    self->adds_up = tmill__declared_kind(self->member) == TMILL_INCREMENTS;
    self->timing = tmill__timing_of(self->member);
    self->first_time = time;
    self->last = (tmill__reading){.time = time, .level = level};
    self->whole = TMILL_NO_FIGURES;
    self->least = self->older_least = INFINITY;
    self->most = self->older_most = -INFINITY;
    if (self->timeline) {
        self->passed = self->timeline->dropped;
        share_out(self, &self->last, (slopes){0, 0}, time, time);
    }
    for (const tmill__keyed_interval *next; (next = upcoming(self)) && next->start < time; self->passed++) {
        const uint32_t place = next->end < time ? TMILL_ABSENT : place_of_key(self, next->key);
        if (place != TMILL_ABSENT)
            open_interval(self,
                          (tmill__open_interval){self->last, next->end, INFINITY, -INFINITY, self->passed, place});
    }
    follow_timeline(self);
    jump(self, self->adds_up && self->timing != TMILL_UNTIL_NEXT ? level : 0, level);
}

static inline void take_later_sample(tmill__series *self, uint64_t time, uint64_t type, uint64_t bits, double level) {
    const double before = self->last.level;
    /* Counts past 2^53 have exact differences only as integers. */
    const bool as_integers = level >= 0x1p53 && type == TMILL_VALUE_TYPE_UINT64 && type == self->last_type;
    double increase = as_integers && bits >= self->last_bits ? (double)(bits - self->last_bits) : level - before;
    self->behaviour.steps++;
    self->behaviour.rises += increase > 0;
    self->behaviour.falls += increase < 0;
    if (self->adds_up) increase = self->timing != TMILL_UNTIL_NEXT ? level : before;
    if (time > self->last.time) {
        sample_span span = {self->last, time, increase, self->timing == TMILL_UNTIL_NEXT ? before : level};
        if (self->timing == TMILL_SINCE_LAST) span.start.level = level;
        walk(self, &span);
    } else {
        jump(self, increase, level);
    }
    self->last.level = level;
}

/* Most samples follow the one before with no edge of an interval or of the window between them. This takes such samples
 * from event `i` on, exactly as take_later_sample() would but in registers, and returns the first event that is left.
 */
TMILL_INLINE uint32_t take_plain_samples(tmill__series *self, const tmill__metric_events *events, uint32_t i,
                                         uint64_t item, uint64_t type, tmill__sample_timing timing) {
    const uint64_t limit = TMILL_MIN(TMILL_MIN(self->next_edge, self->until), (uint64_t)INT64_MAX);
    uint64_t time = self->last.time, steps = 0, rises = 0, falls = 0, last_bits = self->last_bits;
    double before = self->last.level, total = self->last.total, integral = self->last.integral;
    tmill__figures whole = {self->whole.increase, self->whole.integral, 0, INFINITY, -INFINITY};
    for (; i != TMILL_ABSENT; i = events->next[i], steps++) {
        const tmill__ev_metric *event = event_at(events->batch, i);
        const uint64_t next_time = events->batch->time[i];
        if (next_time <= time || next_time > limit || item >= event->count || event->items[2 * item] != type) break;
        const uint64_t bits = event->items[2 * item + 1];
        const double level = type == TMILL_VALUE_TYPE_DOUBLE ? tmill__real(bits) : (double)(int64_t)bits;
        if (type == TMILL_VALUE_TYPE_DOUBLE ? !isfinite(level) : bits >> 53 != 0) break;
        const double first = timing == TMILL_SINCE_LAST ? level : before;
        const double last = timing == TMILL_UNTIL_NEXT ? before : level;
        const double increase = level - before, area = integral_of(first, last, (double)(int64_t)(next_time - time));
        rises += increase > 0, falls += increase < 0;
        total += increase, whole.increase += increase;
        integral += area, whole.integral += area;
        widen(&whole.least, &whole.most, last);
        time = next_time, before = level, last_bits = bits;
    }
    if (!steps) return i;
    if (timing != TMILL_SINCE_LAST) widen(&whole.least, &whole.most, self->last.level);
    join_extremes(&self->least, &self->most, whole.least, whole.most);
    self->whole =
        (tmill__figures){whole.increase, whole.integral, self->whole.time + ticks_between(self->last.time, time),
                         TMILL_MIN(self->whole.least, whole.least), TMILL_MAX(self->whole.most, whole.most)};
    self->behaviour.steps += steps, self->behaviour.rises += rises, self->behaviour.falls += falls;
    self->last = (tmill__reading){time, total, integral, before};
    self->last_bits = last_bits;
    return i;
}

/* Gives the commonest kinds of counter a loop of their own. */
static __attribute__((noinline)) uint32_t take_plain_run(tmill__series *self, const tmill__metric_events *events,
                                                         uint32_t i, uint64_t item) {
    enum { REAL = TMILL_VALUE_TYPE_DOUBLE, COUNT = TMILL_VALUE_TYPE_UINT64 };
    if (self->timing == TMILL_AT_POINT && self->last_type == REAL)
        return take_plain_samples(self, events, i, item, REAL, TMILL_AT_POINT);
    if (self->timing == TMILL_AT_POINT && self->last_type == COUNT)
        return take_plain_samples(self, events, i, item, COUNT, TMILL_AT_POINT);
    if (self->last_type != REAL && self->last_type != COUNT && self->last_type != TMILL_VALUE_TYPE_INT64) return i;
    return take_plain_samples(self, events, i, item, self->last_type, self->timing);
}

static inline bool may_be_plain(const tmill__series *self, uint64_t time) {
    return time <= self->next_edge && self->has_samples && !self->adds_up && self->last.time >= self->from &&
           time <= self->until;
}

void tmill__series_add(tmill__series *self, const tmill__metric_events *events, uint64_t item) {
    const tmill__batch *batch = events->batch;
    if (self->has_samples) follow_timeline(self);
    for (uint32_t i = events->first; i != TMILL_ABSENT; i = events->next[i]) {
        if (may_be_plain(self, batch->time[i]) && (i = take_plain_run(self, events, i, item)) == TMILL_ABSENT) return;
        const tmill__ev_metric *event = event_at(batch, i);
        if (item >= event->count) continue;
        const uint64_t type = event->items[2 * item], bits = event->items[2 * item + 1];
        const double level = number_of(type, bits);
        if (!isfinite(level)) continue;
        if (self->has_samples)
            take_later_sample(self, batch->time[i], type, bits, level);
        else
            begin(self, batch->time[i], level);
        self->last_type = type, self->last_bits = bits;
    }
}

static void close_all(tmill__series *self) {
    follow_timeline(self);
    if (self->timing == TMILL_UNTIL_NEXT && !self->adds_up && self->timeline->end > self->last.time)
        walk(self, &(sample_span){self->last, self->timeline->end, 0, self->last.level});
    share_out(self, &self->last, (slopes){0, 0}, self->last.time, UINT64_MAX);
    age_intervals(self);
    for (size_t i = 0; i < self->older.count; i++) {
        join_extremes(&self->older.at[i].least, &self->older.at[i].most, self->least, self->most);
        close_interval(self, &self->older.at[i], &self->last);
    }
}

static void free_walk(tmill__series *self) {
    tmill__id_map_free(&self->place_of);
    free(self->recent.at);
    free(self->older.at);
    memset(&self->recent, 0, sizeof self->recent);
    memset(&self->older, 0, sizeof self->older);
}

void tmill__series_end(tmill__series *self) {
    if (self->has_samples && self->timeline) close_all(self);
    self->timeline = NULL;
    free_walk(self);
}

void tmill__series_free(tmill__series *self) {
    free_walk(self);
    free(self->keys.at);
}
