#include "tables/threads/rows.h"

#include <math.h>

enum { DEPTH = 2, NAME, START, END, DURATION };
enum { METRIC_NAME = 1, TIME, VALUE, VALUE_REAL };

#define NEVER UINT64_MAX            /* the key of an end that did not come */
#define UNDEFINED_NAME (1ULL << 48) /* with the metric and position, the key of a name that no member has */

#define TEXT(label, heading)                                                                                           \
    { .name = (label), .type = TMILL_COLUMN_TEXT, .nullable = true, .title = (heading) }
#define NUMBER(label, kind, heading)                                                                                   \
    { .name = (label), .type = TMILL_COLUMN_##kind, .title = (heading) }
#define CALLS(time)                                                                                                    \
    {                                                                                                                  \
        TEXT("thread", "Thread"), TEXT("group", "Group"), NUMBER("depth", INT, "Depth"),                               \
            {"name", TMILL_COLUMN_TEXT, true, true, "Name"}, NUMBER("start_time", time, "Start Time"),                 \
            NUMBER("end_time", time, "End Time"), NUMBER("duration", time, "Duration")                                 \
    }
#define METRICS(time, value)                                                                                           \
    {                                                                                                                  \
        TEXT("group", "Group"), TEXT("metric_name", "Metric Name"), NUMBER("time", time, "Time"),                      \
            NUMBER("value_int", value, "Value"), NUMBER("value_real", REAL, NULL)                                      \
    }

/* By whether times are seconds, and whether it is CSV, which has one column for the value. */
static const tmill__column call_columns[2][7] = {CALLS(INT), CALLS(FIXED)};
static const tmill__column metric_columns[2][2][5] = {{METRICS(INT, INT), METRICS(INT, MIXED)},
                                                      {METRICS(FIXED, INT), METRICS(FIXED, MIXED)}};

bool tmill__list_metric_names(const tmill__defs *defs, tmill__pool *names) {
    const tmill__def_metric_member *member = NULL;
    tmill__spare spare;
    for (size_t next = 0; (member = tmill__defs_next(defs, TMILL_DEF_METRIC_MEMBER, &next));)
        if (tmill__pool_add_text(names, tmill__name(defs, TMILL_IS_METRIC_MEMBER, member->self, spare)) == TMILL_ABSENT)
            return false;
    return true;
}

void tmill__thread_rows_init(tmill__thread_rows *self, const tmill__selection *selection,
                             const tmill__table_options *options, const tmill__pool *metric_names) {
    *self = (tmill__thread_rows){
        .options = options,
        .metric_names = metric_names,
        .texts.selection = selection,
        .calls.schema = {"callgraph", call_columns[options->seconds], 7, 2},
        .metrics.schema = {"metrics", metric_columns[options->seconds][options->csv], options->csv ? 4 : 5, 1},
        .name_key = TMILL_NONE64,
        .time_bias = options->seconds ? 0 : 1ULL << 63,
    };
}

void tmill__thread_rows_free(tmill__thread_rows *self) {
    tmill__texts_free(&self->texts);
    tmill__rows_free(&self->calls);
    tmill__rows_free(&self->metrics);
    free(self->unsorted_calls.at);
    free(self->samples.at);
    free(self->others.at);
}

void tmill__thread_state_free(void *state) {
    tmill__map_free(&((tmill__thread_state *)state)->places);
    free(((tmill__thread_state *)state)->series.at);
}

static inline double seconds(const tmill__thread_rows *self, uint64_t time) {
    const tmill__clock *clock = &self->texts.selection->trace->clock;
    double ticks = time >= clock->offset ? (double)(time - clock->offset) : -(double)(clock->offset - time);
    return ticks / (double)clock->resolution;
}

/* There is room for the row. */
static inline void add_call(tmill__thread_rows *self, const tmill__sortable *call) {
    uint64_t start = call->key[0] ^ self->time_bias, end = call->key[1] ^ self->time_bias, duration = end - start;
    bool ended = call->key[1] != NEVER;
    if (self->options->seconds) {
        double from = seconds(self, start), to = ended ? seconds(self, end) : INFINITY;
        start = tmill__real_bits(from);
        end = tmill__real_bits(to);
        duration = tmill__real_bits(to - from);
    } else if (!ended) {
        end = duration = (uint64_t)-1;
    }
    size_t row = self->calls.count++;
    self->calls.values[DEPTH][row] = call->key[2];
    self->calls.values[NAME][row] = tmill__name_text(&self->texts, TMILL_IS_REGION, call->payload);
    self->calls.values[START][row] = start;
    self->calls.values[END][row] = end;
    self->calls.values[DURATION][row] = duration;
}

void tmill__add_sorted_calls(tmill__thread_rows *self, const tmill__sortable *calls, size_t count) {
    if (!tmill__rows_reserve(&self->calls, count)) return;
    for (size_t i = 0; i < count; i++) add_call(self, &calls[i]);
}

static uint32_t sample_text(tmill__thread_rows *self, uint64_t key) {
    if (key < UNDEFINED_NAME) return tmill__text(&self->texts, tmill__pool_text(self->metric_names, (uint32_t)key));
    return tmill__sample_text(&self->texts, (key - UNDEFINED_NAME) >> 8, key & 0xff);
}

void tmill__add_sorted_samples(tmill__thread_rows *self, const tmill__sortable *samples, size_t count) {
    static const uint8_t shown_as[] = {[TMILL_NUMBER_INTEGER] = TMILL_COLUMN_INT,
                                       [TMILL_NUMBER_REAL] = TMILL_COLUMN_FIXED,
                                       [TMILL_NUMBER_HUGE] = TMILL_COLUMN_UINT};
    tmill__rows *rows = &self->metrics;
    if (!tmill__rows_reserve(rows, count)) return;
    for (size_t i = 0; i < count; i++) {
        const tmill__sortable *sample = &samples[i];
        uint64_t time = sample->key[1] ^ self->time_bias;
        int64_t integer = (int64_t)sample->payload;
        double real = 0;
        tmill__number_kind kind = TMILL_NUMBER_INTEGER;
        if (sample->key[2] != TMILL_VALUE_TYPE_UINT64 || integer < 0)
            kind = tmill__value_number(sample->key[2], sample->payload, &integer, &real);
        if (sample->key[0] != self->name_key) self->name = sample_text(self, self->name_key = sample->key[0]);
        size_t row = rows->count++;
        rows->values[METRIC_NAME][row] = self->name;
        rows->values[TIME][row] = self->options->seconds ? tmill__real_bits(seconds(self, time)) : time;
        if (self->options->csv) {
            rows->values[VALUE][row] = kind == TMILL_NUMBER_REAL ? tmill__real_bits(real) : (uint64_t)integer;
            rows->marks[VALUE][row] = shown_as[kind];
        } else {
            rows->values[VALUE][row] = kind == TMILL_NUMBER_INTEGER ? (uint64_t)integer : 0;
            rows->values[VALUE_REAL][row] = kind == TMILL_NUMBER_INTEGER ? 0 : tmill__real_bits(real);
            self->huge_values += kind == TMILL_NUMBER_HUGE;
        }
    }
}

/* The first sample of a series is always kept, so it starts as if something else had come before. */
static uint32_t start_series(tmill__thread_rows *self, tmill__thread_state *state, uint64_t key, uint64_t bits) {
    tmill__spare spare;
    const char *name = tmill__trace_sample_name(self->texts.selection->trace, key >> 8, key & 0xff, spare);
    uint32_t known = tmill__pool_find(self->metric_names, name, strlen(name)), place = (uint32_t)state->series.count;
    tmill__series series = {known == TMILL_ABSENT ? UNDEFINED_NAME + key : known, ~bits,
                            tmill__metric_is_chosen(self->texts.selection, name)};
    self->failed |= !TMILL_PUSH(state->series, series) || !tmill__map_put(&state->places, key, place);
    return place;
}

static inline void add_samples(tmill__thread_rows *self, tmill__thread_state *state, const tmill__ev_metric *sample,
                               uint64_t time) {
    self->failed |= !TMILL_RESERVE(self->samples, sample->count);
    for (uint64_t i = 0; i < sample->count && !self->failed; i++) {
        uint64_t key = sample->metric << 8 | i, bits = sample->items[2 * i + 1];
        uint32_t place = tmill__map_get(&state->places, key);
        if (place == TMILL_ABSENT) place = start_series(self, state, key, bits);
        if (self->failed) return;
        tmill__series *series = &state->series.at[place];
        if (!series->chosen || series->last == bits) continue;
        series->last = bits;
        self->samples.at[self->samples.count++] =
            (tmill__sortable){{series->name, time ^ self->time_bias, sample->items[2 * i]}, bits};
    }
}

static inline void take_call(tmill__thread_rows *self, const tmill__frame *frame, size_t depth, uint64_t end_key) {
    tmill__sortable call = {{frame->start ^ self->time_bias, end_key, depth}, frame->region};
    if (self->options->sorted)
        self->failed |= !TMILL_PUSH(self->unsorted_calls, call);
    else
        add_call(self, &call);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    tmill__thread_rows *self = job;
    take_call(self, frame, depth, TMILL_MIN(time ^ self->time_bias, NEVER - 1));
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    tmill__thread_rows *self = job;
    self->others.at[self->others.count++] = i;
}

tmill_status tmill__thread_rows_feed(tmill__thread_rows *self, tmill__location_state *location_state,
                                     tmill__batch *batch, tmill_error *err) {
    tmill__pairer *pairer = &location_state->pairer;
    tmill_status status = TMILL_OK;
    size_t events = batch ? batch->count : 0;
    self->others.count = 0;
    if (!tmill__rows_reserve(&self->calls, events + pairer->frames.count) || !TMILL_RESERVE(self->others, events))
        return tmill__no_memory(err);
    if (batch && !self->options->seconds) tmill__location_to_ns(location_state, batch);
    if (!batch)
        for (size_t depth = 1; depth < pairer->frames.count; depth++)
            take_call(self, &pairer->frames.at[depth], depth, NEVER);
    else if (self->options->seconds || self->options->sorted)
        status = tmill__pair(pairer, batch, 0, batch->count, self, tmill__skip_event, on_leave, on_other, err);
    else
        status = tmill__add_calls(&self->calls, DEPTH, &self->texts, pairer, batch, &self->others, err);
    for (size_t k = 0; batch && k < self->others.count; k++) {
        uint32_t i = self->others.at[k];
        if (batch->kind[i] == TMILL_EV_METRIC)
            add_samples(self, location_state->job_state, (const void *)(batch->words.at + batch->ref[i]),
                        batch->time[i]);
    }
    return self->failed ? tmill__no_memory(err) : status;
}
