/* Calls, samples and attributes. */
#include "tables/extract.h"

#include <inttypes.h>

enum { DEPTH = 3 };
enum { METRIC_ID = 2, METRIC_NAME, TIME, VALUE_INT, VALUE_REAL };

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids) {
    *self = (tmill__extractor){.texts.selection = selection, .with_ids = with_ids, .trace = selection->trace};
    for (unsigned table = 0; table < TMILL_TABLES; table++)
        self->rows[table].schema = tmill__table_schema(table, with_ids);
}

void tmill__extractor_free(tmill__extractor *self) {
    for (unsigned table = 0; table < TMILL_TABLES; table++) tmill__rows_free(&self->rows[table]);
    tmill__texts_free(&self->texts);
    free(self->ending.at);
    free(self->others.at);
}

tmill_status tmill__extractor_status(const tmill__extractor *self, tmill_error *err) {
    bool failed = self->failed || self->texts.failed;
    for (unsigned table = 0; table < TMILL_TABLES; table++) failed |= self->rows[table].failed;
    return failed ? tmill__no_memory(err) : TMILL_OK;
}

static void enter_location(tmill__extractor *self, const tmill__location_state *location_state) {
    self->pending = location_state->job_state;
    if (self->location == location_state->location) return;
    self->location = location_state->location;
    const uint64_t leading[] = {location_state->location->id, tmill__group_text(&self->texts, location_state->location),
                                tmill__name_text(&self->texts, TMILL_IS_LOCATION, location_state->location->id)};
    for (unsigned table = 0; table < TMILL_EVENT_TABLES; table++) tmill__rows_lead(&self->rows[table], leading);
}

/* Unique without knowing how many calls other locations have, and small enough to survive in a double. */
static uint64_t call_id(const tmill__extractor *self, const tmill__frame *frame) {
    if (frame->ordinal == TMILL_NONE64) return TMILL_NONE64;
    return frame->ordinal * self->trace->locations.count + self->location->index;
}

static void number_cells(tmill__extractor *self, uint64_t type, uint64_t bits, tmill__cell cells[2]) {
    int64_t integer = 0;
    double real = 0;
    tmill__number_kind kind = tmill__value_number(type, bits, &integer, &real);
    self->huge_values += kind == TMILL_NUMBER_HUGE;
    cells[0] = tmill__cell_if(kind == TMILL_NUMBER_INTEGER, (uint64_t)integer);
    cells[1] = tmill__cell_if(kind != TMILL_NUMBER_INTEGER, tmill__real_bits(real));
}

static void add_attribute(tmill__extractor *self, const tmill__event *event, tmill__meaning space,
                          const tmill__attribute *attribute, uint64_t call) {
    tmill__texts *texts = &self->texts;
    tmill__cell cells[] = {tmill__cell_of(event->time),
                           tmill__cell_of(tmill__word_text(texts, tmill__events[event->kind].name)),
                           tmill__cell_of(tmill__name_text(texts, space, attribute->attribute)),
                           TMILL_NULL,
                           TMILL_NULL,
                           TMILL_NULL,
                           tmill__cell_64(call)};
    tmill__meaning refers = tmill__value_space(attribute->type);
    if (refers == (tmill__meaning)TMILL_SPACE_COUNT)
        number_cells(self, attribute->type, attribute->value, &cells[3]);
    else
        cells[5] = tmill__name_cell(texts, refers, attribute->value);
    tmill__rows_add(&self->rows[TMILL_TABLE_ATTRIBUTES], cells);
}

static void add_attributes(tmill__extractor *self, const tmill__event *event, uint64_t call) {
    static const uint8_t types[] = {TMILL_VALUE_TYPE_STRING, TMILL_VALUE_TYPE_INT64, TMILL_VALUE_TYPE_UINT64};
    unsigned parameter = event->kind - (unsigned)TMILL_EV_PARAMETER_STRING;
    if (parameter < TMILL_COUNT(types)) {
        const uint64_t *words = tmill__event_fields(event);
        add_attribute(self, event, TMILL_IS_PARAMETER, &(tmill__attribute){words[0], types[parameter], words[1]}, call);
    }
    for (uint32_t i = 0; i < event->attribute_count; i++)
        add_attribute(self, event, TMILL_IS_ATTRIBUTE, &event->attributes[i], call);
}

static void add_samples(tmill__extractor *self, const tmill__ev_metric *sample, uint64_t time, uint64_t call) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    for (uint64_t i = 0; i < sample->count; i++) {
        tmill__cell cells[] = {tmill__cell_of(sample->metric),
                               tmill__cell_of(tmill__sample_text(&self->texts, sample->metric, i)),
                               tmill__cell_of(time),
                               TMILL_NULL,
                               TMILL_NULL,
                               tmill__cell_64(call)};
        if (cells[1].value == TMILL_NOT_CHOSEN) continue;
        number_cells(self, sample->items[2 * i], sample->items[2 * i + 1], &cells[3]);
        tmill__rows_add(rows, cells);
    }
}

static void add_other(tmill__extractor *self, const tmill__batch *batch, uint32_t i, uint64_t call) {
    const uint64_t *words = batch->words.at + batch->ref[i];
    if (batch->kind[i] == TMILL_EV_METRIC)
        add_samples(self, (const tmill__ev_metric *)words, batch->time[i], call);
    else
        tmill__extract_operation(self, &(tmill__event){.kind = batch->kind[i], .time = batch->time[i], .words = words},
                                 call);
}

/* The tuned twin of add_samples(), for doubles and plain integers without ids. Takes events while they are such. */
static const uint32_t *add_plain_samples(tmill__extractor *self, const tmill__batch *batch, const uint32_t *next,
                                         const uint32_t *end) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    const uint64_t *const words = batch->words.at, *const times = batch->time;
    uint64_t *const ids = rows->values[METRIC_ID], *const names = rows->values[METRIC_NAME],
                    *const time = rows->values[TIME];
    uint64_t last_key = TMILL_NONE64, name = 0;
    size_t row = rows->count, reals = 0;
    for (; next < end && batch->kind[*next] == TMILL_EV_METRIC; next++) {
        const tmill__ev_metric *sample = (const void *)(words + batch->ref[*next]);
        uint64_t metric = sample->metric, count = sample->count, i = 0;
        const uint64_t *item = sample->items;
        while (i < count && (item[2 * i] == TMILL_VALUE_TYPE_DOUBLE || item[2 * i] == TMILL_VALUE_TYPE_INT64 ||
                             (item[2 * i] == TMILL_VALUE_TYPE_UINT64 && item[2 * i + 1] <= INT64_MAX)))
            i++;
        if (i < count) break;
        for (i = 0; i < count; i++, item += 2) {
            if ((metric << 8 | i) != last_key) name = tmill__sample_text(&self->texts, metric, i);
            last_key = metric << 8 | i;
            if (name == TMILL_NOT_CHOSEN) continue;
            size_t real = item[0] == TMILL_VALUE_TYPE_DOUBLE;
            ids[row] = metric;
            names[row] = name;
            time[row] = times[*next];
            rows->values[VALUE_INT + real][row] = item[1];
            rows->marks[VALUE_REAL - real][row++] = 1;
            reals += real;
        }
    }
    rows->nulls[VALUE_INT] += reals;
    rows->nulls[VALUE_REAL] += row - rows->count - reals;
    rows->count = row;
    return next;
}

static tmill_status fill_plain_rows(tmill__extractor *self, tmill__location_state *location_state,
                                    const tmill__batch *batch, tmill_error *err) {
    tmill__rows *calls = &self->rows[TMILL_TABLE_CALLS];
    self->others.count = 0;
    tmill_status status =
        tmill__add_calls(calls, DEPTH, &self->texts, &location_state->pairer, batch, &self->others, err);
    if (status != TMILL_OK) return status;
    if (!tmill__rows_reserve(&self->rows[TMILL_TABLE_METRICS], batch->words.count / 2 + 1))
        return tmill__no_memory(err);
    const uint32_t *next = self->others.at, *end = next + self->others.count;
    while (!self->rows[TMILL_TABLE_METRICS].failed && (next = add_plain_samples(self, batch, next, end)) < end)
        add_other(self, batch, *next++, TMILL_NONE64);
    return TMILL_OK;
}

static void add_call(tmill__extractor *self, const tmill__frame *frame, size_t depth, bool left, uint64_t end) {
    const tmill__cell cells[] = {tmill__cell_of(depth),
                                 tmill__cell_of(tmill__name_text(&self->texts, TMILL_IS_REGION, frame->region)),
                                 tmill__cell_of(frame->start),
                                 tmill__cell_if(left, end),
                                 tmill__cell_if(left, end - frame->start),
                                 tmill__cell_if(left, end - frame->start - frame->children),
                                 tmill__cell_of(call_id(self, frame)),
                                 tmill__cell_64(call_id(self, frame - 1)),
                                 tmill__cell_of(frame->region)};
    tmill__rows_add(&self->rows[TMILL_TABLE_CALLS], cells);
}

/* With ids, every event needs its place among the calls. */
typedef struct {
    tmill__extractor *self;
    const tmill__batch *batch;
    size_t list;
} joining;

static void on_event(void *job, tmill__frame *frame, uint32_t i) {
    joining *join = job;
    tmill__event event = tmill__batch_event(join->batch, i, &join->list);
    add_attributes(join->self, &event, call_id(join->self, frame));
}

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    add_call(((joining *)job)->self, frame, depth, true, time);
    if (last) on_event(job, frame, i);
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    joining *join = job;
    add_other(join->self, join->batch, i, call_id(join->self, frame));
    on_event(job, frame, i);
}

tmill_status tmill__extract(tmill__extractor *self, tmill__location_state *location_state, tmill__batch *batch,
                            tmill_error *err) {
    enter_location(self, location_state);
    tmill__location_to_ns(location_state, batch);
    tmill_status status = self->with_ids ? tmill__pair(&location_state->pairer, batch, 0, batch->count,
                                                       &(joining){self, batch, 0}, on_event, on_leave, on_other, err)
                                         : fill_plain_rows(self, location_state, batch, err);
    uint64_t id = location_state->location->id;
    tmill__warn(&self->trace->diagnostics, TMILL_WARN_HUGE_VALUE, self->huge_values, id, 0, "location %" PRIu64, id);
    self->huge_values = 0;
    return status == TMILL_OK ? tmill__extractor_status(self, err) : status;
}

tmill_status tmill__extract_end(void *extractor, const tmill__task *task, tmill__location_state *location_state) {
    tmill__extractor *self = extractor;
    enter_location(self, location_state);
    for (size_t depth = 1; depth < location_state->pairer.frames.count; depth++)
        add_call(self, &location_state->pairer.frames.at[depth], depth, false, 0);
    tmill__extract_unfinished(self);
    return tmill__extractor_status(self, task->err);
}
