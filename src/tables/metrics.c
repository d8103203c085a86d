/* The rows of the metrics table. A run of samples becomes cycles of rows (see rows.h), in which only the times and the
 * values are stored for each event. Any other sample becomes rows one by one. */
#include "tables/extract.h"

enum { METRIC_ID = 2, METRIC_NAME, TIME, VALUE_INT, VALUE_REAL, CALL_ID };

/* The names of at least the sample's values, with their count before them. NULL when memory runs out. */
static const uint32_t *member_texts(tmill__extractor *self, const tmill__ev_metric *sample) {
    uint32_t first = tmill__id_map_get(&self->first_member, sample->metric);
    if (TMILL_UNLIKELY(first == TMILL_ABSENT || self->member_texts.at[first - 1] < sample->count)) {
        first = (uint32_t)self->member_texts.count + 1;
        if (!TMILL_RESERVE(self->member_texts, sample->count + 1) ||
            !tmill__id_map_put(&self->first_member, sample->metric, first)) {
            self->failed = true;
            return NULL;
        }
        self->member_texts.at[first - 1] = (uint32_t)sample->count;
        for (uint64_t i = 0; i < sample->count; i++)
            self->member_texts.at[first + i] = tmill__sample_text(&self->texts, sample->metric, i);
        self->member_texts.count += sample->count + 1;
    }
    return self->member_texts.at + first;
}

TMILL_INLINE void add_one_by_one(tmill__extractor *self, const tmill__batch *batch, const uint32_t *next,
                                 const uint32_t *end, bool with_ids) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    tmill__rows_end_cycles(rows);
    uint64_t *const ids = rows->values[METRIC_ID], *const names = rows->values[METRIC_NAME];
    uint64_t *const times = rows->values[TIME], *const integers = rows->values[VALUE_INT];
    uint64_t *const reals = rows->values[VALUE_REAL];
    uint8_t *const is_real = rows->marks[VALUE_INT], *const is_integer = rows->marks[VALUE_REAL];
    const tmill__batch events = *batch; /* a copy, which the stores cannot alias */
    size_t row = rows->count, real_count = 0;
    for (; next < end; next++) {
        const tmill__ev_metric *sample = tmill__sample_at(&events, *next);
        const uint64_t time = events.time[*next], metric = sample->metric, count = sample->count;
        const uint32_t *const members = member_texts(self, sample);
        if (!members) break;
        for (uint64_t i = 0; i < count; i++) {
            if (members[i] == TMILL_NOT_CHOSEN) continue;
            uint64_t bits = sample->items[2 * i + 1];
            const bool real = tmill__to_int_or_real(self, sample->items[2 * i], &bits);
            ids[row] = metric;
            names[row] = members[i];
            times[row] = time;
            if (real) {
                reals[row] = bits;
                is_real[row] = 1;
                real_count++;
            } else {
                integers[row] = bits;
                is_integer[row] = 1;
            }
            if (with_ids && (rows->values[CALL_ID][row] = self->call_ids.at[*next]) == TMILL_NONE64)
                tmill__rows_set_null(rows, CALL_ID, row);
            row++;
        }
    }
    rows->nulls[VALUE_INT] += real_count;
    rows->nulls[VALUE_REAL] += row - rows->count - real_count;
    rows->count = row;
}

static unsigned value_column(const tmill__ev_metric *sample, size_t member) {
    return sample->items[2 * member] == TMILL_VALUE_TYPE_DOUBLE ? VALUE_REAL : VALUE_INT;
}

/* Whether the sample gives a cycle like the present ones. Its names are `members`. */
static bool continues_cycles(const tmill__rows *rows, const tmill__ev_metric *sample, const uint32_t *members) {
    const size_t first = rows->cycles.first, end = first + rows->cycles.period;
    if (first == end || rows->values[METRIC_ID][first] != sample->metric) return false;
    size_t row = first;
    for (size_t i = 0; i < sample->count; i++)
        if (members[i] != TMILL_NOT_CHOSEN && (row == end || rows->marks[value_column(sample, i)][row++])) return false;
    return row == end;
}

/* Starts cycles like the sample, unless it gives no rows or they would not pay: spreading out cycles of several rows
 * takes longer than adding those one by one. */
static bool start_cycles(tmill__extractor *self, const tmill__ev_metric *sample, const uint32_t *members) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    unsigned period = 0;
    for (size_t i = 0; i < sample->count; i++) period += members[i] != TMILL_NOT_CHOSEN;
    if (!period || period > TMILL_LONGEST_CYCLE || (period > 1 && (rows->count || !self->keeps_cycles))) return false;
    tmill__rows_end_cycles(rows);
    rows->cycles = (tmill__cycles){
        rows->count,
        period,
        {[METRIC_ID] = TMILL_FIRST_CYCLE, [METRIC_NAME] = TMILL_FIRST_CYCLE, [TIME] = TMILL_ONE_PER_CYCLE}};
    for (size_t i = 0, row = rows->count; i < sample->count; i++) {
        if (members[i] == TMILL_NOT_CHOSEN) continue;
        rows->values[METRIC_ID][row] = sample->metric;
        rows->values[METRIC_NAME][row] = members[i];
        rows->marks[VALUE_INT + VALUE_REAL - value_column(sample, i)][row++] = 1;
    }
    return true;
}

/* Adds the run that starts at `next` as cycles, and returns its length; or 0, if it cannot. */
static size_t add_cycles(tmill__extractor *self, const tmill__batch *batch, const uint32_t *next, const uint32_t *end) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    const tmill__ev_metric *model = tmill__sample_at(batch, *next);
    const uint32_t *members = member_texts(self, model);
    if (!members || !(continues_cycles(rows, model, members) ||
                      (tmill__starts_sample_run(batch, next, end) && start_cycles(self, model, members))))
        return 0;
    const size_t first = rows->cycles.first, period = rows->cycles.period, cycles = (rows->count - first) / period;
    size_t reals = 0;
    for (size_t i = 0; i < period; i++) reals += rows->marks[VALUE_INT][first + i];
    const size_t integers = period - reals;
    uint64_t *next_integer = rows->values[VALUE_INT] + first + cycles * integers;
    uint64_t *next_real = rows->values[VALUE_REAL] + first + cycles * reals;
    tmill__sample_run run;
    tmill__find_sample_run(&run, batch, next, (size_t)(end - next), rows->values[TIME] + first + cycles);
    for (size_t i = 0; i < model->count; i++) {
        if (members[i] == TMILL_NOT_CHOSEN) continue;
        const bool real = value_column(model, i) == VALUE_REAL;
        if (!tmill__copy_member(&run, i, model->items[2 * i], real ? next_real++ : next_integer++,
                                real ? reals : integers))
            return 0;
    }
    rows->count += run.count * period;
    rows->nulls[VALUE_INT] += run.count * reals;
    rows->nulls[VALUE_REAL] += run.count * integers;
    return run.count;
}

void tmill__extract_samples(tmill__extractor *self, const tmill__batch *batch) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    self->failed |= !tmill__find_samples(&self->places, batch);
    /* Each value of a sample takes two of the batch's words. */
    if (!self->places.count || !tmill__rows_reserve(rows, batch->words.count / 2 + 1)) return;
    const uint32_t *next = self->places.at, *const end = next + self->places.count;
    if (self->with_ids) {
        add_one_by_one(self, batch, next, end, true);
        return;
    }
    while (next < end) {
        size_t taken = add_cycles(self, batch, next, end);
        if (!taken) {
            taken = TMILL_MIN((size_t)(end - next), TMILL_MOST_RUN_EVENTS);
            add_one_by_one(self, batch, next, next + taken, false);
        }
        next += taken;
    }
    if (!self->keeps_cycles) tmill__rows_end_cycles(rows);
}
