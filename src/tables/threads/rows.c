#include "tables/threads/rows.h"

#include <math.h>

enum { DEPTH = 2, NAME, START, END, DURATION };
enum { TIME = 2, VALUE, VALUE_REAL };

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
        .metrics.schema = {"metrics", metric_columns[options->seconds][options->csv], options->csv ? 4 : 5, 2},
        .name_key = TMILL_NONE64,
        .time_bias = tmill__thread_time_bias(options),
    };
}

void tmill__thread_rows_free(tmill__thread_rows *self) {
    tmill__texts_free(&self->texts);
    tmill__rows_free(&self->calls);
    tmill__rows_free(&self->metrics);
    free(self->unsorted_calls.at);
}

void tmill__thread_rows_lead(tmill__thread_rows *self, const tmill__location *location) {
    self->group_text = tmill__group_text(&self->texts, location);
    const uint64_t thread_text = tmill__name_text(&self->texts, TMILL_IS_LOCATION, location->id);
    tmill__rows_lead_all(&self->calls, (const uint64_t[]){thread_text, self->group_text, 0});
}

static inline double seconds(const tmill__clock *clock, uint64_t time) {
    double ticks = time >= clock->offset ? (double)(time - clock->offset) : -(double)(clock->offset - time);
    return ticks / (double)clock->resolution;
}

/* There is room for the row. */
static inline void add_call(tmill__thread_rows *self, const tmill__sortable *call) {
    uint64_t start = call->key[0] ^ self->time_bias, end = call->key[1] ^ self->time_bias, duration = end - start;
    bool ended = call->key[1] != NEVER;
    if (self->options->seconds) {
        const tmill__clock *clock = &self->texts.selection->trace->clock;
        double from = seconds(clock, start), to = ended ? seconds(clock, end) : INFINITY;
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

/* Turns the ticks of the calls from row `first` on into seconds. */
static void calls_to_seconds(tmill__thread_rows *self, size_t first) {
    uint64_t *const starts = self->calls.values[START], *const ends = self->calls.values[END];
    uint64_t *const durations = self->calls.values[DURATION];
    const tmill__clock clock = self->texts.selection->trace->clock;
    for (size_t row = first, count = self->calls.count; row < count; row++) {
        const double from = seconds(&clock, starts[row]), to = seconds(&clock, ends[row]);
        starts[row] = tmill__real_bits(from);
        ends[row] = tmill__real_bits(to);
        durations[row] = tmill__real_bits(to - from);
    }
}

static tmill__sortable sortable_call(const tmill__thread_rows *self, const tmill__frame *frame, size_t depth,
                                     uint64_t end_key) {
    return (tmill__sortable){{frame->start ^ self->time_bias, end_key, depth}, frame->region};
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    tmill__thread_rows *self = job;
    self->unsorted_calls.at[self->unsorted_calls.count++] =
        sortable_call(self, frame, depth, TMILL_MIN(time ^ self->time_bias, NEVER - 1));
}

tmill_status tmill__add_thread_calls(tmill__thread_rows *self, tmill__location_state *location_state,
                                     tmill__batch *batch, tmill_error *err) {
    tmill__pairer *pairer = &location_state->pairer;
    pairer->keeps_overlaps = true;
    if (!self->options->seconds) tmill__location_to_ns(location_state, batch);
    if (self->options->sorted) {
        if (!TMILL_RESERVE(self->unsorted_calls, batch->count + pairer->frames.count)) return tmill__no_memory(err);
        return tmill__pair(pairer, batch, 0, batch->count, self, tmill__skip_event, on_leave, tmill__skip_event, err);
    }
    const size_t first = self->calls.count;
    tmill_status status = tmill__add_calls(&self->calls, DEPTH, &self->texts, pairer, batch, err);
    if (status == TMILL_OK && self->options->seconds) calls_to_seconds(self, first);
    return status;
}

tmill_status tmill__add_open_thread_calls(tmill__thread_rows *self, const tmill__pairer *pairer, tmill_error *err) {
    for (size_t depth = 1; depth < pairer->frames.count; depth++) {
        const tmill__sortable call = sortable_call(self, &pairer->frames.at[depth], depth, NEVER);
        if (!self->options->sorted)
            tmill__add_sorted_calls(self, &call, 1);
        else if (!TMILL_PUSH(self->unsorted_calls, call))
            return tmill__no_memory(err);
    }
    return TMILL_OK;
}

uint64_t tmill__sample_name_key(const tmill__thread_rows *self, uint64_t metric, uint64_t position) {
    tmill__spare spare;
    const char *name = tmill__trace_sample_name(self->texts.selection->trace, metric, position, spare);
    if (!tmill__metric_is_chosen(self->texts.selection, name)) return TMILL_NONE64;
    const uint32_t known = tmill__pool_find(self->metric_names, name, strlen(name));
    return known == TMILL_ABSENT ? UNDEFINED_NAME + (metric << 8 | position) : known;
}

static uint32_t sample_text(tmill__thread_rows *self, uint64_t key) {
    if (key < UNDEFINED_NAME) return tmill__text(&self->texts, tmill__pool_text(self->metric_names, (uint32_t)key));
    return tmill__sample_text(&self->texts, (key - UNDEFINED_NAME) >> 8, key & 0xff);
}

/* Parquet has a column for integers and one for doubles, and 0 in the one that does not apply. Each row is a cycle, so
 * that the 0 is stored once. Returns the column that applies. */
static unsigned start_split_values(tmill__rows *rows, tmill__number_kind kind) {
    const unsigned used = kind == TMILL_NUMBER_INTEGER ? VALUE : VALUE_REAL, unused = VALUE + VALUE_REAL - used;
    if (rows->cycles.forms[unused] == TMILL_FIRST_CYCLE) return used;
    tmill__rows_end_cycles(rows);
    rows->cycles = (tmill__cycles){.first = rows->count, .period = 1};
    rows->cycles.forms[unused] = TMILL_FIRST_CYCLE;
    rows->values[unused][rows->count] = 0;
    return used;
}

void tmill__add_sample_rows(tmill__thread_rows *self, const tmill__sample_block *block) {
    static const uint8_t shown_as[] = {[TMILL_NUMBER_INTEGER] = TMILL_COLUMN_INT,
                                       [TMILL_NUMBER_REAL] = TMILL_COLUMN_FIXED,
                                       [TMILL_NUMBER_HUGE] = TMILL_COLUMN_UINT};
    tmill__rows *rows = &self->metrics;
    const size_t first = rows->count, count = block->count;
    if (!tmill__rows_reserve(rows, count)) return;
    if (block->name != self->name_key) self->name_text = sample_text(self, self->name_key = block->name);
    tmill__rows_lead(rows, (const uint64_t[]){self->group_text, self->name_text, 0});
    const unsigned value_column = self->options->csv ? VALUE : start_split_values(rows, block->kind);
    uint64_t *const times = rows->values[TIME] + first, *const values = rows->values[value_column] + first;
    tmill__unpack_samples(block, times, values);
    if (self->options->seconds) {
        const tmill__clock clock = self->texts.selection->trace->clock;
        for (size_t i = 0; i < count; i++) times[i] = tmill__real_bits(seconds(&clock, times[i]));
    }
    if (self->options->csv) {
        memset(rows->marks[VALUE] + first, shown_as[block->kind], count);
    } else if (block->kind == TMILL_NUMBER_HUGE) {
        for (size_t i = 0; i < count; i++) values[i] = tmill__real_bits((double)values[i]);
        self->huge_values += count;
    }
    rows->count += count;
}
