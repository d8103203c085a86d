/* Walks a counter's samples and a timeline's boundaries together.
 *
 * Between two samples a total grows evenly, and a gauge follows a line or holds one sample's value, as its timing says.
 * The walk keeps running sums of both readings, since only the end of the trace shows which is right. A key gets the
 * difference of the sums at its two boundaries. Its extremes lie at those boundaries or at the samples between them.
 * Nothing is known before the first sample, nor after the last unless that holds until the next. */
#include "calltree/counter_series.h"

#include "base/bytes.h"

/* The time from one sample to the next. The gauge goes from `start.level` to `end_level`. */
typedef struct {
    uint64_t from, until;
    tmill__reading start;
    double increase, end_level;
} sample_span;

static inline tmill__reading read_at(const sample_span *span, uint64_t time, double per_tick) {
    const double ticks = (double)(time - span->from), part = ticks * per_tick;
    const double level = span->start.level + (span->end_level - span->start.level) * part;
    return (tmill__reading){span->start.total + span->increase * part,
                            span->start.integral + (span->start.level + level) / 2 * ticks, level,
                            span->start.covered + (time - span->from)};
}

/* A level that is not a number changes nothing. */
static inline void widen(double *least, double *most, double level) {
    *least = level < *least ? level : *least;
    *most = level > *most ? level : *most;
}

static inline void add_interval(tmill__figures *figures, const tmill__reading *start, const tmill__reading *end) {
    figures->increase += end->total - start->total;
    if (end->covered == start->covered) return;
    figures->integral += end->integral - start->integral;
    figures->time += (double)(int64_t)(end->covered - start->covered);
    widen(&figures->least, &figures->most, start->level);
    widen(&figures->least, &figures->most, end->level);
}

static __attribute__((noinline)) uint32_t add_key(tmill__series *self, uint32_t key) {
    const uint32_t place = (uint32_t)self->keys.count;
    self->failed |= !TMILL_PUSH(self->keys, (tmill__key_figures){.key = key, .figures = TMILL_NO_FIGURES}) ||
                    !TMILL_RESERVE(self->open, self->keys.count) || !tmill__id_map_put(&self->place_of, key, place);
    return self->failed ? TMILL_ABSENT : place;
}

TMILL_INLINE void cross(tmill__series *self, const tmill__boundary *boundary, const tmill__reading *now) {
    if (self->least <= self->most) {
        for (size_t i = 0; i < self->open.count; i++) {
            tmill__figures *figures = &self->keys.at[self->open.at[i]].figures;
            figures->least = TMILL_MIN(figures->least, self->least);
            figures->most = TMILL_MAX(figures->most, self->most);
        }
        self->least = INFINITY, self->most = -INFINITY;
    }
    if (boundary->closes && !self->failed) {
        tmill__key_figures *key = &self->keys.at[tmill__id_map_get(&self->place_of, boundary->closes)];
        const uint32_t moved = self->open.at[--self->open.count];
        add_interval(&key->figures, &key->opened, now);
        self->open.at[key->slot] = moved;
        self->keys.at[moved].slot = key->slot;
    }
    if (!boundary->opens || self->failed) return;
    uint32_t place = tmill__id_map_get(&self->place_of, boundary->opens);
    if (TMILL_UNLIKELY(place == TMILL_ABSENT) && (place = add_key(self, boundary->opens)) == TMILL_ABSENT) return;
    self->keys.at[place].opened = *now;
    self->keys.at[place].slot = (uint32_t)self->open.count;
    self->open.at[self->open.count++] = place;
}

/* The next boundary, if it is no later than `time`. */
static inline const tmill__boundary *next_boundary(const tmill__series *self, uint64_t time) {
    const tmill__boundaries *timeline = self->timeline;
    if (!timeline || self->passed - timeline->dropped == timeline->list.count) return NULL;
    const tmill__boundary *next = &timeline->list.at[self->passed - timeline->dropped];
    return next->time > time ? NULL : next;
}

static inline const tmill__boundary *take_boundary(tmill__series *self, uint64_t time) {
    const tmill__boundary *next = next_boundary(self, time);
    self->passed += next != NULL;
    return next;
}

/* Crosses the boundaries up to a time at the last sample's sums. The levels on its two sides are counted apart. */
static inline void cross_in_place(tmill__series *self, uint64_t time) {
    for (const tmill__boundary *next; (next = take_boundary(self, time));)
        cross(self, next, &(tmill__reading){self->last.total, self->last.integral, NAN, self->last.covered});
}

static __attribute__((noinline)) void cross_span(tmill__series *self, sample_span span) {
    const double per_tick = 1 / (double)(span.until - span.from);
    cross_in_place(self, span.from);
    widen(&self->least, &self->most, span.start.level);
    for (const tmill__boundary *next; (next = take_boundary(self, span.until - 1));) {
        const tmill__reading now = read_at(&span, next->time, per_tick);
        cross(self, next, &now);
    }
}

static __attribute__((noinline)) void add_clipped(tmill__series *self, sample_span span, tmill__reading end) {
    const double per_tick = 1 / (double)(span.until - span.from);
    const tmill__reading first = span.from < self->from ? read_at(&span, self->from, per_tick) : span.start;
    const tmill__reading last = span.until > self->until ? read_at(&span, self->until, per_tick) : end;
    add_interval(&self->whole, &first, &last);
}

TMILL_INLINE void walk(tmill__series *self, const sample_span *span) {
    const tmill__reading end = {span->start.total + span->increase,
                                span->start.integral +
                                    (span->start.level + span->end_level) / 2 * (double)(span->until - span->from),
                                span->end_level, span->start.covered + (span->until - span->from)};
    if (next_boundary(self, span->until - 1))
        cross_span(self, *span);
    else
        widen(&self->least, &self->most, span->start.level);
    widen(&self->least, &self->most, span->end_level);
    if (span->from >= self->from && span->until <= self->until)
        add_interval(&self->whole, &span->start, &end);
    else if (span->until > self->from && span->from < self->until)
        add_clipped(self, *span, end);
    self->last = end;
}

static inline double number_of(uint64_t type, uint64_t bits) {
    if (type == TMILL_VALUE_TYPE_DOUBLE) return tmill__real(bits);
    if (type == TMILL_VALUE_TYPE_UINT64) return (double)bits;
    int64_t integer = 0;
    double real = 0;
    return tmill__value_number(type, bits, &integer, &real) == TMILL_NUMBER_REAL ? real : (double)integer;
}

static __attribute__((noinline)) void begin(tmill__series *self, uint64_t time, double level) {
    self->adds_up = tmill__declared_kind(self->member) == TMILL_INCREMENTS;
    self->timing = tmill__timing_of(self->member);
    self->whole = TMILL_NO_FIGURES;
    self->least = INFINITY, self->most = -INFINITY;
    self->first_time = self->last_time = time;
    self->last.level = level;
    const tmill__boundaries *timeline = self->timeline;
    if (timeline && (self->passed = timeline->dropped) && timeline->list.count) /* one call path is open already */
        cross(self, &(tmill__boundary){.opens = timeline->list.at[0].closes}, &(tmill__reading){.level = NAN});
    if (time) cross_in_place(self, time - 1);
}

void tmill__series_add(tmill__series *self, uint64_t time, uint64_t type, uint64_t bits) {
    const double level = number_of(type, bits);
    if (!isfinite(level)) return;
    const bool is_first = !self->samples++;
    if (is_first) begin(self, time, level);
    const double before = self->last.level;
    /* Counts past 2^53 have exact differences only as integers. */
    const bool as_integers = type == TMILL_VALUE_TYPE_UINT64 && type == self->last_type && level >= 0x1p53;
    double increase = as_integers && bits >= self->last_bits ? (double)(bits - self->last_bits) : level - before;
    self->last_type = type, self->last_bits = bits;
    self->behaviour.steps += !is_first;
    self->behaviour.rises += increase > 0;
    self->behaviour.falls += increase < 0;
    if (self->adds_up) increase = self->timing != TMILL_UNTIL_NEXT ? level : is_first ? 0 : before;
    if (time > self->last_time) {
        sample_span span = {self->last_time, time, self->last, increase, level};
        if (self->timing == TMILL_SINCE_LAST) span.start.level = level;
        if (self->timing == TMILL_UNTIL_NEXT) span.end_level = before;
        walk(self, &span);
    } else {
        self->last.total += increase;
        if (time >= self->from && time <= self->until) {
            self->whole.increase += time > self->from || !self->from ? increase : 0;
            widen(&self->whole.least, &self->whole.most, level);
        }
    }
    self->last.level = level;
    self->last_time = time;
}

void tmill__series_end(tmill__series *self) {
    const tmill__boundaries *timeline = self->timeline;
    if (self->samples && timeline && timeline->list.count) {
        const uint64_t end = timeline->list.at[timeline->list.count - 1].time;
        if (self->timing == TMILL_UNTIL_NEXT && !self->adds_up && end > self->last_time)
            walk(self, &(sample_span){self->last_time, end, self->last, 0, self->last.level});
        cross_in_place(self, UINT64_MAX);
    }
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
