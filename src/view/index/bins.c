/* The bins of a section, at all zoom levels.
 *
 * The finest level is filled from the transitions. Closing a bin stores the paths that dominated it, and also keeps the
 * time of every path in it as the bin's "parts". Each coarser level is added up from the parts of the level before, and
 * not from its dominant paths, so it is as exact as the finest. A counter's bins hold its least and greatest value. */
#include "view/index/levels.h"
#include "view/index/summary.h"

#include <assert.h>
#include <float.h>

static uint8_t share_of(uint64_t time, tmill__span bin) {
    return time ? (uint8_t)TMILL_MIN((double)time * 256 / (double)(bin.until - bin.from), 255) : 0;
}

/* Fills a bin from the accumulator, and moves the accumulator's times to the parts. */
static void close_bin(tmill__summarizer *self, tmill__bin *bins, const tmill__zoom_level *level, size_t at) {
    assert(self->parts.count + self->accumulator.touched.count <= self->parts.capacity);
    tmill__accumulated_time *parts = self->parts.at + self->parts.count;
    self->ends.at[at] = self->parts.count += self->accumulator.touched.count;
    const tmill__dominant found = tmill__accumulator_close(&self->accumulator, parts);
    const tmill__span span = tmill__bin_span(level, at);
    bins[level->offset + at] = (tmill__bin){found.innermost % TMILL_MAX_PATHS, share_of(found.innermost_time, span),
                                            found.stack % TMILL_MAX_PATHS, share_of(found.busy_time, span)};
}

/* Transitions go from parent to child or back, so only a bin's first path needs its ancestors looked for. */
static bool bin_transitions(tmill__summarizer *self, tmill__row_section *section, const tmill__transitions *transitions,
                            const tmill__zoom_level *level) {
    const int64_t *time = transitions->times.at, *const end = time + transitions->times.count;
    const uint32_t *next = transitions->nodes.at;
    uint32_t node = section->node;
    for (size_t at = 0; at < level->count; at++) {
        const tmill__span bin = tmill__bin_span(level, at);
        int64_t now = bin.from;
        tmill__accumulator_touch(&self->accumulator, node);
        tmill__path_accumulator accumulator = self->accumulator; /* a copy can stay in registers */
        for (; time < end && *time < bin.until; now = *time++, node = *next++)
            tmill__accumulator_add_next(&accumulator, node, (uint64_t)(*time - now));
        tmill__accumulator_add_next(&accumulator, node, (uint64_t)(bin.until - now));
        self->accumulator.touched.count = accumulator.touched.count;
        if (!TMILL_RESERVE(self->parts, accumulator.touched.count + 1)) return false;
        close_bin(self, section->bins, level, at);
    }
    return true;
}

static size_t coarser_bin(const tmill__zoom_level *fine, const tmill__zoom_level *coarse, size_t bin) {
    return tmill__bin_at(coarse, tmill__bin_span(fine, bin).from);
}

bool tmill__bin_calls(tmill__summarizer *self, tmill__row_section *section, const tmill__transitions *transitions,
                      uint64_t bins) {
    section->shift = tmill__shift_for(section->span, bins);
    tmill__zoom_level level = tmill__finest_level(section->span, section->shift);
    self->parts.count = 0;
    section->bins = calloc(tmill__bins_in_all(level), sizeof *section->bins);
    if (!section->bins || !TMILL_RESERVE(self->ends, level.count) ||
        !bin_transitions(self, section, transitions, &level))
        return false;
    for (tmill__zoom_level fine = level; tmill__next_level(&level); fine = level) {
        const tmill__accumulated_time *part = self->parts.at;
        self->parts.count = 0; /* the new parts and ends are fewer, so they never overtake those still to be read */
        for (size_t at = 0, next = 0; at < level.count; at++) {
            tmill__path_accumulator accumulator = self->accumulator;
            while (next < fine.count && coarser_bin(&fine, &level, next) == at) next++;
            for (const tmill__accumulated_time *end = self->parts.at + self->ends.at[next - 1]; part < end; part++)
                tmill__accumulator_add_next(&accumulator, part->node, part->time);
            self->accumulator.touched.count = accumulator.touched.count;
            close_bin(self, section->bins, &level, at);
        }
    }
    return true;
}

static void widen(tmill__counter_range *bin, tmill__counter_range by) {
    *bin = (tmill__counter_range){TMILL_MIN(bin->least, by.least), TMILL_MAX(bin->most, by.most)};
}

static bool find_series(tmill__row_section *section, const tmill__transitions *transitions, uint64_t bins) {
    for (const tmill__counter_value *at = transitions->values.at;
         at < transitions->values.at + transitions->values.count; at++) {
        if (!TMILL_EXTEND(section->series, (size_t)at->place + 1)) return false;
        tmill__series_bins *series = &section->series.at[at->place];
        series->span = (tmill__span){series->shift ? series->span.from : at->span.from, at->span.until};
        series->least = series->shift ? TMILL_MIN(series->least, at->value) : at->value;
        series->most = series->shift ? TMILL_MAX(series->most, at->value) : at->value;
        series->shift = 1; /* This marks the series as having values until its shift is set below. */
    }
    TMILL_FIT(section->series);
    for (tmill__series_bins *series = section->series.at; series < section->series.at + section->series.count;
         series++) {
        if (!series->shift) continue;
        series->shift = tmill__shift_for(series->span, bins / section->series.count);
        const size_t count = tmill__bins_in_all(tmill__finest_level(series->span, series->shift));
        if (!(series->bins = calloc(count, sizeof *series->bins))) return false;
        for (size_t i = 0; i < count; i++) series->bins[i] = (tmill__counter_range){FLT_MAX, -FLT_MAX};
    }
    return true;
}

bool tmill__bin_counters(tmill__row_section *section, const tmill__transitions *transitions, uint64_t bins) {
    if (!transitions->values.count) return true;
    if (!find_series(section, transitions, bins)) return false;
    for (const tmill__counter_value *at = transitions->values.at;
         at < transitions->values.at + transitions->values.count; at++) {
        const tmill__series_bins *series = &section->series.at[at->place];
        const tmill__zoom_level level = {.span = series->span, .shift = series->shift};
        const float value = (float)TMILL_MIN(TMILL_MAX(at->value, -FLT_MAX), FLT_MAX);
        const size_t last = tmill__bin_at(&level, TMILL_MAX(at->span.until - 1, at->span.from));
        for (size_t bin = tmill__bin_at(&level, at->span.from); bin <= last; bin++)
            widen(&series->bins[bin], (tmill__counter_range){value, value});
    }
    for (tmill__series_bins *series = section->series.at; series < section->series.at + section->series.count;
         series++) {
        tmill__zoom_level level = tmill__finest_level(series->span, series->shift);
        for (tmill__zoom_level fine = level; series->bins && tmill__next_level(&level); fine = level)
            for (size_t i = 0; i < fine.count; i++)
                widen(&series->bins[level.offset + coarser_bin(&fine, &level, i)], series->bins[fine.offset + i]);
    }
    return true;
}
