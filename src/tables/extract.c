/* Calls, samples and attributes. */
#include "tables/extract.h"

#include <inttypes.h>

enum { DEPTH = 3, NAME, START, END, DURATION, EXCLUSIVE, CALL_ID, PARENT_ID, REGION };
enum { METRIC_ID = 2, METRIC_NAME, TIME, VALUE_INT, VALUE_REAL, SAMPLE_CALL_ID };

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids) {
    *self = (tmill__extractor){.texts.selection = selection, .with_ids = with_ids, .trace = selection->trace};
    for (unsigned table = 0; table < TMILL_TABLES; table++)
        self->rows[table].schema = tmill__table_schema(table, with_ids);
}

void tmill__extractor_free(tmill__extractor *self) {
    for (unsigned table = 0; table < TMILL_TABLES; table++) tmill__rows_free(&self->rows[table]);
    tmill__texts_free(&self->texts);
    free(self->ending.at);
}

tmill_status tmill__extractor_status(const tmill__extractor *self, tmill_error *err) {
    bool failed = self->failed || self->texts.failed;
    for (unsigned table = 0; table < TMILL_TABLES; table++) failed |= self->rows[table].failed;
    return failed ? tmill__no_memory(err) : TMILL_OK;
}

static void enter_location(tmill__extractor *self, const tmill__walk *walk, tmill__pending *pending) {
    self->pending = pending;
    if (self->location == walk->location) return;
    self->location = walk->location;
    const uint64_t leading[] = {walk->location->id, tmill__group_text(&self->texts, walk->location),
                                tmill__name_text(&self->texts, TMILL_IS_LOCATION, walk->location->id)};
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
                           tmill__cell_of(tmill__text(texts, tmill__events[event->kind].name)),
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

static inline void add_samples(tmill__extractor *self, const tmill__ev_metric *sample, uint64_t time, uint64_t call) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    if (!tmill__rows_reserve(rows, sample->count)) return;
    for (uint64_t i = 0, count = sample->count; i < count; i++) {
        uint64_t name = tmill__sample_text(&self->texts, sample->metric, i);
        uint64_t type = sample->items[2 * i], bits = sample->items[2 * i + 1];
        if (name == TMILL_NOT_CHOSEN) continue;
        bool real = type == TMILL_VALUE_TYPE_DOUBLE;
        if (!real && (type != TMILL_VALUE_TYPE_UINT64 || bits > INT64_MAX)) {
            tmill__cell cells[2];
            number_cells(self, type, bits, cells);
            real = cells[0].null;
            bits = cells[real].value;
        }
        size_t row = rows->count++;
        rows->values[METRIC_ID][row] = sample->metric;
        rows->values[METRIC_NAME][row] = name;
        rows->values[TIME][row] = time;
        rows->values[real ? VALUE_REAL : VALUE_INT][row] = bits;
        tmill__rows_set_null(rows, real ? VALUE_INT : VALUE_REAL, row);
        if (!self->with_ids) continue;
        rows->values[SAMPLE_CALL_ID][row] = call;
        if (call == TMILL_NONE64) tmill__rows_set_null(rows, SAMPLE_CALL_ID, row);
    }
}

/* The loop's own copy of what it needs, which can stay in registers. */
typedef struct {
    tmill__extractor *self;
    const tmill__batch *batch;
    size_t row, list;
    uint64_t *depth, *name, *start, *end, *duration, *exclusive;
} filling;

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    filling *fill = job;
    size_t row = fill->row++;
    uint64_t start = frame->start, children = frame->children;
    fill->name[row] = tmill__name_text(&fill->self->texts, TMILL_IS_REGION, frame->region);
    fill->depth[row] = depth;
    fill->start[row] = start;
    fill->end[row] = time;
    fill->duration[row] = time - start;
    fill->exclusive[row] = time - start - children;
}

static __attribute__((noinline)) void add_other(tmill__extractor *self, const tmill__batch *batch, uint32_t i,
                                                uint64_t call) {
    const uint64_t *words = batch->words.at + batch->ref[i];
    if (batch->kind[i] == TMILL_EV_METRIC)
        add_samples(self, (const tmill__ev_metric *)words, batch->time[i], call);
    else
        tmill__extract_operation(self, &(tmill__event){.kind = batch->kind[i], .time = batch->time[i], .words = words},
                                 call);
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    filling *fill = job;
    add_other(fill->self, fill->batch, i, TMILL_NONE64);
}

static void on_event_with_ids(void *job, tmill__frame *frame, uint32_t i) {
    filling *fill = job;
    tmill__event event = tmill__batch_event(fill->batch, i, &fill->list);
    add_attributes(fill->self, &event, call_id(fill->self, frame));
}

static void on_leave_with_ids(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    filling *fill = job;
    tmill__rows *rows = &fill->self->rows[TMILL_TABLE_CALLS];
    rows->values[CALL_ID][fill->row] = call_id(fill->self, frame);
    rows->values[PARENT_ID][fill->row] = call_id(fill->self, frame - 1);
    rows->values[REGION][fill->row] = frame->region;
    if (depth == 1) tmill__rows_set_null(rows, PARENT_ID, fill->row);
    on_leave(job, frame, depth, time, i, last);
    if (last) on_event_with_ids(job, frame, i);
}

static void on_other_with_ids(void *job, tmill__frame *frame, uint32_t i) {
    filling *fill = job;
    add_other(fill->self, fill->batch, i, call_id(fill->self, frame));
    on_event_with_ids(job, frame, i);
}

TMILL_INLINE tmill_status fill_rows(tmill__extractor *self, tmill__walk *walk, const tmill__batch *batch, bool with_ids,
                                    tmill_error *err) {
    tmill__rows *calls = &self->rows[TMILL_TABLE_CALLS];
    uint64_t **values = calls->values;
    filling fill = {self,
                    batch,
                    calls->count,
                    0,
                    values[DEPTH],
                    values[NAME],
                    values[START],
                    values[END],
                    values[DURATION],
                    values[EXCLUSIVE]};
    tmill_status status = with_ids ? tmill__pair(&walk->pairer, batch, 0, batch->count, &fill, on_event_with_ids,
                                                 on_leave_with_ids, on_other_with_ids, err)
                                   : tmill__pair(&walk->pairer, batch, 0, batch->count, &fill, tmill__skip_event,
                                                 on_leave, on_other, err);
    calls->count = fill.row;
    return status;
}

tmill_status tmill__extract(tmill__extractor *self, tmill__walk *walk, tmill__pending *pending, tmill__batch *batch,
                            tmill_error *err) {
    enter_location(self, walk, pending);
    if (!tmill__rows_reserve(&self->rows[TMILL_TABLE_CALLS], batch->count + tmill__pairer_depth(&walk->pairer)))
        return tmill__no_memory(err);
    tmill__walk_to_ns(walk, batch);
    tmill_status status =
        self->with_ids ? fill_rows(self, walk, batch, true, err) : fill_rows(self, walk, batch, false, err);
    uint64_t id = walk->location->id;
    tmill__note(&self->trace->notes, TMILL_NOTE_HUGE_VALUE, self->huge_values, id, 0, "location %" PRIu64, id);
    self->huge_values = 0;
    return status == TMILL_OK ? tmill__extractor_status(self, err) : status;
}

tmill_status tmill__extract_end(tmill__extractor *self, tmill__walk *walk, tmill__pending *pending, tmill_error *err) {
    enter_location(self, walk, pending);
    for (size_t depth = 1; depth < walk->pairer.frames.count; depth++) {
        const tmill__frame *frame = &walk->pairer.frames.at[depth];
        const tmill__cell cells[] = {tmill__cell_of(depth),
                                     tmill__cell_of(tmill__name_text(&self->texts, TMILL_IS_REGION, frame->region)),
                                     tmill__cell_of(frame->start),
                                     TMILL_NULL,
                                     TMILL_NULL,
                                     TMILL_NULL,
                                     tmill__cell_of(call_id(self, frame)),
                                     tmill__cell_64(call_id(self, frame - 1)),
                                     tmill__cell_of(frame->region)};
        tmill__rows_add(&self->rows[TMILL_TABLE_CALLS], cells);
    }
    tmill__extract_unfinished(self);
    return tmill__extractor_status(self, err);
}
