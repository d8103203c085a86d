/* A batch becomes rows in three passes: the calls, which also lists the other events that a table needs; those events,
 * which are samples and operations; and, with ids, the attributes. Each pass stores straight into the columns. */
#include "tables/extract.h"

#include "tables/samples.h"

#include <inttypes.h>

enum { DEPTH = 3 };
enum { METRIC_ID = 2, METRIC_NAME, TIME, VALUE_INT, VALUE_REAL, CALL_ID };

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids) {
    *self = (tmill__extractor){.texts.selection = selection, .with_ids = with_ids, .trace = selection->trace};
    for (unsigned table = 0; table < TMILL_TABLES; table++)
        self->rows[table].schema = tmill__table_schema(table, with_ids);
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++)
        self->others.wanted[kind] = kind == TMILL_EV_METRIC || tmill__is_table_operation(kind);
    static const char *const words[TMILL_TABLE_WORDS] = {"send", "recv", "blocking", "non_blocking",
                                                         "rma",  "put",  "get",      "atomic"};
    for (unsigned word = 0; word < TMILL_TABLE_WORDS; word++)
        self->words[word] = tmill__text(&self->texts, words[word]);
}

void tmill__extractor_free(tmill__extractor *self) {
    for (unsigned table = 0; table < TMILL_TABLES; table++) tmill__rows_free(&self->rows[table]);
    tmill__texts_free(&self->texts);
    free(self->ending.at);
    free(self->others.places.at);
    free(self->call_ids.at);
    free(self->member_texts.at);
    tmill__id_map_free(&self->first_member);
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

/* Makes a typed value an int64 or a double, and returns whether it is a double. */
TMILL_INLINE bool to_int_or_real(tmill__extractor *self, uint64_t type, uint64_t *bits) {
    const tmill__number_kind kind = tmill__normalize_number(type, bits);
    if (TMILL_UNLIKELY(kind == TMILL_NUMBER_HUGE)) {
        *bits = tmill__real_bits((double)*bits);
        self->huge_values++;
    }
    return kind != TMILL_NUMBER_INTEGER;
}

TMILL_INLINE void add_attribute(tmill__extractor *self, const tmill__event *event, tmill__meaning space,
                                const tmill__attribute *attribute, uint64_t call) {
    tmill__texts *texts = &self->texts;
    uint32_t *record = &self->record_texts[event->kind];
    if (!*record) *record = tmill__text(texts, tmill__events[event->kind].name) + 1;
    const tmill__meaning refers = tmill__value_space(attribute->type);
    const bool is_number = refers == (tmill__meaning)TMILL_SPACE_COUNT;
    uint64_t bits = attribute->value;
    const bool is_real = is_number && to_int_or_real(self, attribute->type, &bits);
    const tmill__cell cells[] = {tmill__cell_of(event->time),
                                 tmill__cell_of(*record - 1),
                                 tmill__cell_of(tmill__name_text(texts, space, attribute->attribute)),
                                 tmill__cell_if(is_number && !is_real, bits),
                                 tmill__cell_if(is_real, bits),
                                 is_number ? TMILL_NULL : tmill__name_cell(texts, refers, bits),
                                 tmill__cell_64(call)};
    tmill__rows_add_event(&self->rows[TMILL_TABLE_ATTRIBUTES], cells, TMILL_COUNT(cells));
}

static void add_attributes(tmill__extractor *self, const tmill__batch *batch) {
    static const uint8_t types[] = {TMILL_VALUE_TYPE_STRING, TMILL_VALUE_TYPE_INT64, TMILL_VALUE_TYPE_UINT64};
    size_t list = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const tmill__event event = tmill__batch_event(batch, i, &list);
        const uint64_t call = self->call_ids.at[i];
        const unsigned parameter = event.kind - (unsigned)TMILL_EV_PARAMETER_STRING;
        if (parameter < TMILL_COUNT(types)) {
            const uint64_t *words = batch->words.at + batch->ref[i];
            add_attribute(self, &event, TMILL_IS_PARAMETER, &(tmill__attribute){words[0], types[parameter], words[1]},
                          call);
        }
        for (uint32_t k = 0; k < event.attribute_count && call != TMILL_STRAY_LEAVE; k++)
            add_attribute(self, &event, TMILL_IS_ATTRIBUTE, &event.attributes[k], call);
    }
}

/* The names of at least the sample's values, with their count before them. NULL when memory runs out. */
static const uint32_t *member_texts(tmill__extractor *self, const tmill__ev_metric *sample) {
    uint32_t first = tmill__id_map_get(&self->first_member, sample->metric);
    if (TMILL_UNLIKELY(first == TMILL_ABSENT || self->member_texts.at[first - 1] < sample->count)) {
        first = (uint32_t)self->member_texts.count + 1;
        if (!TMILL_RESERVE(self->member_texts, sample->count + 1) ||
            !tmill__id_map_put(&self->first_member, sample->metric, first))
            return NULL;
        self->member_texts.at[first - 1] = (uint32_t)sample->count;
        for (uint64_t i = 0; i < sample->count; i++)
            self->member_texts.at[first + i] = tmill__sample_text(&self->texts, sample->metric, i);
        self->member_texts.count += sample->count + 1;
    }
    return self->member_texts.at + first;
}

/* Most counters are sampled one to an event, in long runs. `next` follows such an event, which gave the last row and
 * whose value is plain. Adds the rows of the events like it, and returns where they end. */
static __attribute__((noinline)) const uint32_t *extend_series(tmill__rows *rows, const tmill__batch *batch,
                                                               const uint32_t *next, const uint32_t *end) {
    const tmill__batch events = *batch; /* a copy, which the stores cannot alias */
    const uint64_t metric = tmill__sample_at(batch, next[-1])->metric,
                   type = tmill__sample_at(batch, next[-1])->items[0];
    const uint64_t most = type == TMILL_VALUE_TYPE_UINT64 ? INT64_MAX : UINT64_MAX;
    const unsigned used = type == TMILL_VALUE_TYPE_DOUBLE ? VALUE_REAL : VALUE_INT,
                   unused = VALUE_INT + VALUE_REAL - used;
    const size_t first = rows->count, left = (size_t)(end - next);
    uint64_t *const times = rows->values[TIME] + first, *const values = rows->values[used] + first;
    size_t count = 0;
    for (; count < left && events.kind[next[count]] == TMILL_EV_METRIC; count++) {
        const tmill__ev_metric *sample = tmill__sample_at(&events, next[count]);
        if (sample->metric != metric || sample->count != 1 || sample->items[0] != type || sample->items[1] > most)
            break;
        values[count] = sample->items[1];
        times[count] = events.time[next[count]];
    }
    uint64_t *const ids = rows->values[METRIC_ID] + first, *const names = rows->values[METRIC_NAME] + first;
    const uint64_t name = names[-1];
    for (size_t i = 0; i < count; i++) ids[i] = metric;
    for (size_t i = 0; i < count; i++) names[i] = name;
    memset(rows->marks[unused] + first, 1, count);
    rows->nulls[unused] += count;
    rows->count += count;
    return next + count;
}

/* Takes events while they are samples, for whose rows there is room, and returns where it stopped. */
TMILL_INLINE const uint32_t *add_samples(tmill__extractor *self, const tmill__batch *batch, const uint32_t *next,
                                         const uint32_t *end, bool with_ids) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_METRICS];
    uint64_t *const ids = rows->values[METRIC_ID], *const names = rows->values[METRIC_NAME];
    uint64_t *const times = rows->values[TIME], *const integers = rows->values[VALUE_INT];
    uint64_t *const reals = rows->values[VALUE_REAL];
    uint8_t *const is_real = rows->marks[VALUE_INT], *const is_integer = rows->marks[VALUE_REAL];
    const tmill__batch events = *batch; /* a copy, which the stores cannot alias */
    const uint32_t *members = NULL;
    uint64_t metric = TMILL_NONE64;
    size_t row = rows->count, real_count = 0;
    bool in_series = false;
    for (; !in_series && next < end && events.kind[*next] == TMILL_EV_METRIC; next++) {
        const tmill__ev_metric *sample = tmill__sample_at(&events, *next);
        const uint64_t time = events.time[*next], count = sample->count;
        if (!members || sample->metric != metric || members[-1] < count) {
            metric = sample->metric;
            members = member_texts(self, sample);
            self->failed |= !members;
            if (!members) continue;
        } else if (!with_ids && count == 1) {
            in_series = *members != TMILL_NOT_CHOSEN && tmill__is_plain_number(sample->items[0], sample->items[1]);
        }
        for (uint64_t i = 0; i < count; i++) {
            if (members[i] == TMILL_NOT_CHOSEN) continue;
            uint64_t bits = sample->items[2 * i + 1];
            const bool real = to_int_or_real(self, sample->items[2 * i], &bits);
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
    return in_series ? extend_series(rows, batch, next, end) : next;
}

static void add_other_events(tmill__extractor *self, const tmill__batch *batch) {
    /* Each value of a sample takes two of the batch's words. */
    if (!tmill__rows_reserve(&self->rows[TMILL_TABLE_METRICS], batch->words.count / 2 + 1)) return;
    const uint32_t *next = self->others.places.at, *const end = next + self->others.places.count;
    while (next < end) {
        if (batch->kind[*next] != TMILL_EV_METRIC)
            next = tmill__extract_operations(self, batch, next, end);
        else if (self->with_ids)
            next = add_samples(self, batch, next, end, true);
        else
            next = add_samples(self, batch, next, end, false);
    }
}

static tmill_status add_calls(tmill__extractor *self, tmill__pairer *pairer, const tmill__batch *batch,
                              tmill_error *err) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_CALLS];
    if (!self->with_ids) return tmill__add_calls(rows, DEPTH, &self->texts, pairer, batch, &self->others, err);
    if (!TMILL_RESERVE(self->call_ids, batch->count)) return tmill__no_memory(err);
    return tmill__add_calls_with_ids(rows, DEPTH, &self->texts, pairer, batch, &self->others, self->call_ids.at, err);
}

static void add_open_call(tmill__extractor *self, const tmill__pairer *pairer, size_t depth) {
    const tmill__frame *frame = &pairer->frames.at[depth];
    const tmill__cell cells[] = {tmill__cell_of(depth),
                                 tmill__cell_of(tmill__name_text(&self->texts, TMILL_IS_REGION, frame->region)),
                                 tmill__cell_of(frame->start),
                                 TMILL_NULL,
                                 TMILL_NULL,
                                 TMILL_NULL,
                                 tmill__cell_of(tmill__call_id(pairer, frame)),
                                 tmill__cell_64(tmill__call_id(pairer, frame - 1)),
                                 tmill__cell_of(frame->region)};
    tmill__rows_add(&self->rows[TMILL_TABLE_CALLS], cells);
}

tmill_status tmill__extract(tmill__extractor *self, tmill__location_state *location_state, tmill__batch *batch,
                            tmill_error *err) {
    enter_location(self, location_state);
    tmill__location_to_ns(location_state, batch);
    location_state->pairer.keeps_overlaps = true;
    tmill_status status = add_calls(self, &location_state->pairer, batch, err);
    if (status != TMILL_OK) return status;
    add_other_events(self, batch);
    if (self->with_ids) add_attributes(self, batch);
    uint64_t id = location_state->location->id;
    tmill__warn(&self->trace->diagnostics, TMILL_WARN_HUGE_VALUE, self->huge_values, id, 0, "location %" PRIu64, id);
    self->huge_values = 0;
    return tmill__extractor_status(self, err);
}

tmill_status tmill__extract_end(void *extractor, const tmill__task *task, tmill__location_state *location_state) {
    tmill__extractor *self = extractor;
    enter_location(self, location_state);
    for (size_t depth = 1; depth < location_state->pairer.frames.count; depth++)
        add_open_call(self, &location_state->pairer, depth);
    tmill__extract_unfinished(self);
    return tmill__extractor_status(self, task->err);
}
