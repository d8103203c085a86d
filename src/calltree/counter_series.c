/* Walks a counter's samples and a timeline's intervals together.
 *
 * Between two samples a total grows evenly, and a gauge follows a line or holds one sample's value, as its timing says.
 * The walk keeps running sums of both readings, since only the end of the trace shows which is right. An interval that
 * lies between two samples gets its figures from that line at once. One that holds samples stays open, and gets the
 * difference of the sums at its two ends. Its extremes lie at those ends or at the samples between them. What a total
 * gains at one instant goes to the interval that ends there. Nothing is known before the first sample, nor after the
 * last unless that holds until the next. */
#include "calltree/counter_series.h"

#include "base/bytes.h"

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
    self->failed |= !TMILL_PUSH(self->keys, (tmill__key_figures){key, TMILL_NO_FIGURES}) ||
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

static inline void close_interval(tmill__figures *figures, const tmill__reading *opened, const tmill__reading *now) {
    figures->increase += now->total - opened->total;
    figures->integral += now->integral - opened->integral;
    figures->time += ticks_between(opened->time, now->time);
}

/* Gives the open intervals the extremes of the samples that they held, and closes those that end before the span does.
 * Returns the earliest end of the others. */
static inline uint64_t close_in_span(tmill__series *self, const sample_span *span, slopes slope, double least,
                                     double most) {
    uint64_t next_end = UINT64_MAX;
    for (size_t i = self->open.count; i--;) {
        tmill__open_interval *open = &self->open.at[i];
        tmill__figures *figures = &self->keys.at[open->place].figures;
        figures->least = TMILL_MIN(figures->least, least);
        figures->most = TMILL_MAX(figures->most, most);
        const bool reaches_in = open->end > span->start.time;
        if (reaches_in) widen(&figures->least, &figures->most, span->start.level);
        if (open->end >= span->until) {
            next_end = TMILL_MIN(next_end, open->end);
            continue;
        }
        const tmill__reading now = read_at(&span->start, slope, open->end);
        if (reaches_in) widen(&figures->least, &figures->most, now.level);
        close_interval(figures, &open->opened, &now);
        *open = self->open.at[--self->open.count];
    }
    return next_end;
}

/* Passes the starts and ends that lie before the end of a span. Returns the time of the next one. */
static __attribute__((noinline)) uint64_t cross_span(tmill__series *self, const sample_span *span, double least,
                                                     double most) {
    const slopes slope = slopes_of(span);
    const tmill__reading start = span->start;
    const uint64_t until = span->until;
    uint64_t next_end = close_in_span(self, span, slope, least, most);
    const tmill__keyed_interval *const intervals = self->timeline->list.at;
    const size_t count = self->timeline->list.count, dropped = self->timeline->dropped;
    size_t at = self->passed - dropped;
    for (; at < count && intervals[at].start < until; at++) {
        const tmill__keyed_interval *interval = &intervals[at];
        const uint32_t place = place_of_key(self, interval->key);
        if (place == TMILL_ABSENT) continue;
        tmill__figures *figures = &self->keys.at[place].figures;
        if (interval->end < until) {
            add_part(figures, &start, slope, interval->start, interval->end);
            continue;
        }
        const tmill__reading now = read_at(&start, slope, interval->start);
        widen(&figures->least, &figures->most, now.level);
        self->failed |= !TMILL_PUSH(self->open, (tmill__open_interval){now, interval->end, dropped + at, place});
        next_end = TMILL_MIN(next_end, interval->end);
    }
    self->passed = dropped + at;
    return at < count ? TMILL_MIN(next_end, intervals[at].start) : next_end;
}

/* Brings the ends of the open intervals up to date with the timeline. Returns the time of the next start or end. */
static uint64_t next_edge(tmill__series *self) {
    const tmill__keyed_interval *next = upcoming(self);
    uint64_t edge = next ? next->start : UINT64_MAX;
    for (size_t i = 0; self->timeline && i < self->open.count; i++) {
        tmill__open_interval *open = &self->open.at[i];
        open->end = self->timeline->list.at[open->number - self->timeline->dropped].end;
        edge = TMILL_MIN(edge, open->end);
    }
    return edge;
}

/* `now` is a copy of the series' progress whose address stays in the caller, so that it can live in registers. */
TMILL_INLINE void walk(tmill__series *self, tmill__series_progress *now, uint64_t *edge, sample_span span) {
    if (*edge < span.until) {
        const sample_span copy = span;
        *edge = cross_span(self, &copy, now->least, now->most);
        now->least = now->most = span.end_level;
    } else {
        widen(&now->least, &now->most, span.start.level);
        widen(&now->least, &now->most, span.end_level);
    }
    const double ticks = ticks_between(span.start.time, span.until);
    const double integral = (span.start.level + span.end_level) / 2 * ticks;
    if (TMILL_LIKELY(span.start.time >= self->from && span.until <= self->until)) {
        now->whole.increase += span.increase;
        now->whole.integral += integral;
        now->whole.time += ticks;
        widen(&now->whole.least, &now->whole.most, span.start.level);
        widen(&now->whole.least, &now->whole.most, span.end_level);
    } else if (span.until > self->from && span.start.time < self->until && self->from < self->until) {
        add_part(&now->whole, &span.start, slopes_of(&span), TMILL_MAX(span.start.time, self->from),
                 TMILL_MIN(span.until, self->until));
    }
    now->last.time = span.until;
    now->last.total += span.increase;
    now->last.integral += integral;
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

/* Not finite if the event has no such value. */
static inline double level_of(const tmill__ev_metric *event, uint64_t item) {
    return item < event->count ? number_of(event->items[2 * item], event->items[2 * item + 1]) : NAN;
}

/* Adds a sample that has the time of the one before it, or is the first. */
TMILL_INLINE void jump(const tmill__series *self, tmill__series_progress *now, double increase, double level) {
    const uint64_t time = now->last.time;
    now->last.total += increase;
    if (time < self->from || time > self->until) return;
    now->whole.increase += time > self->from || !self->from ? increase : 0;
    widen(&now->whole.least, &now->whole.most, level);
}

/* Takes the first sample, and opens the intervals that hold it. */
static void begin(tmill__series *self, uint64_t time, uint64_t type, uint64_t bits) {
    const tmill__reading first = {.time = time, .level = number_of(type, bits)};
    self->has_samples = true;
    self->adds_up = tmill__declared_kind(self->member) == TMILL_INCREMENTS;
    self->timing = tmill__timing_of(self->member);
    self->first_time = time;
    self->progress = (tmill__series_progress){first, bits, type, INFINITY, -INFINITY, .whole = TMILL_NO_FIGURES};
    self->passed = self->timeline ? self->timeline->dropped : 0;
    for (const tmill__keyed_interval *next; (next = upcoming(self)) && next->start < time; self->passed++) {
        const uint32_t place = next->end < time ? TMILL_ABSENT : place_of_key(self, next->key);
        if (place != TMILL_ABSENT)
            self->failed |= !TMILL_PUSH(self->open, (tmill__open_interval){first, next->end, self->passed, place});
    }
    jump(self, &self->progress, self->adds_up && self->timing != TMILL_UNTIL_NEXT ? first.level : 0, first.level);
}

TMILL_INLINE void take_sample(tmill__series *self, tmill__series_progress *now, uint64_t *edge, uint64_t time,
                              uint64_t type, uint64_t bits, double level) {
    const double before = now->last.level;
    /* Counts past 2^53 have exact differences only as integers. */
    const bool as_integers = level >= 0x1p53 && type == TMILL_VALUE_TYPE_UINT64 && type == now->last_type;
    double increase = as_integers && bits >= now->last_bits ? (double)(bits - now->last_bits) : level - before;
    now->last_type = type, now->last_bits = bits;
    now->behaviour.steps++;
    now->behaviour.rises += increase > 0;
    now->behaviour.falls += increase < 0;
    if (self->adds_up) increase = self->timing != TMILL_UNTIL_NEXT ? level : before;
    if (TMILL_LIKELY(time > now->last.time)) {
        sample_span span = {now->last, time, increase, self->timing == TMILL_UNTIL_NEXT ? before : level};
        if (self->timing == TMILL_SINCE_LAST) span.start.level = level;
        walk(self, now, edge, span);
    } else {
        jump(self, now, increase, level);
    }
    now->last.level = level;
}

void tmill__series_add(tmill__series *self, const tmill__metric_events *events, uint64_t item) {
    const tmill__batch *batch = events->batch;
    uint32_t i = events->first;
    for (; !self->has_samples && i != TMILL_ABSENT; i = events->next[i]) {
        const tmill__ev_metric *event = event_at(batch, i);
        if (isfinite(level_of(event, item)))
            begin(self, batch->time[i], event->items[2 * item], event->items[2 * item + 1]);
    }
    if (!self->has_samples) return;
    tmill__series_progress now = self->progress;
    for (uint64_t edge = next_edge(self); i != TMILL_ABSENT; i = events->next[i]) {
        const tmill__ev_metric *event = event_at(batch, i);
        const double level = level_of(event, item);
        if (TMILL_LIKELY(isfinite(level)))
            take_sample(self, &now, &edge, batch->time[i], event->items[2 * item], event->items[2 * item + 1], level);
    }
    self->progress = now;
}

static void close_all(tmill__series *self) {
    tmill__series_progress *now = &self->progress;
    uint64_t edge = next_edge(self);
    if (self->timing == TMILL_UNTIL_NEXT && !self->adds_up && self->timeline->end > now->last.time)
        walk(self, now, &edge, (sample_span){now->last, self->timeline->end, 0, now->last.level});
    for (size_t i = 0; i < self->open.count; i++) {
        tmill__figures *figures = &self->keys.at[self->open.at[i].place].figures;
        tmill__add_figures(figures, &(tmill__figures){.least = now->least, .most = now->most});
        close_interval(figures, &self->open.at[i].opened, &now->last);
    }
}

void tmill__series_end(tmill__series *self) {
    if (self->has_samples && self->timeline) close_all(self);
    self->timeline = NULL;
    tmill__id_map_free(&self->place_of);
    free(self->open.at);
    memset(&self->open, 0, sizeof self->open);
}

void tmill__series_free(tmill__series *self) {
    tmill__id_map_free(&self->place_of);
    free(self->open.at);
    free(self->keys.at);
}
