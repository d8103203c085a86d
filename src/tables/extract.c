/* A batch becomes rows in four passes: the calls, the samples, the operations and, with ids, the attributes. Each pass
 * stores straight into the columns. */
#include "tables/extract.h"

#include <inttypes.h>

enum { DEPTH = 3, START = DEPTH + 2, END, CALL_ID = DEPTH + 6, REGION = DEPTH + 8 }; /* columns of the calls */

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids) {
    *self = (tmill__extractor){.texts.selection = selection, .with_ids = with_ids, .trace = selection->trace};
    for (unsigned table = 0; table < TMILL_TABLES; table++)
        self->rows[table].schema = tmill__table_schema(table, with_ids);
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++)
        if (tmill__is_table_operation(kind)) tmill__kind_set_add(&self->operations, kind);
    static const char *const words[TMILL_TABLE_WORDS] = {"send", "recv", "blocking", "non_blocking",
                                                         "rma",  "put",  "get",      "atomic"};
    for (unsigned word = 0; word < TMILL_TABLE_WORDS; word++)
        self->words[word] = tmill__text(&self->texts, words[word]);
}

void tmill__extractor_free(tmill__extractor *self) {
    for (unsigned table = 0; table < TMILL_TABLES; table++) tmill__rows_free(&self->rows[table]);
    tmill__texts_free(&self->texts);
    free(self->ending.at);
    free(self->places.at);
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

TMILL_INLINE void add_attribute(tmill__extractor *self, const tmill__event *event, tmill__meaning space,
                                const tmill__attribute *attribute, uint64_t call) {
    tmill__texts *texts = &self->texts;
    uint32_t *record = &self->record_texts[event->kind];
    if (!*record) *record = tmill__text(texts, tmill__events[event->kind].name) + 1;
    const tmill__meaning refers = tmill__value_space(attribute->type);
    const bool is_number = refers == (tmill__meaning)TMILL_SPACE_COUNT;
    uint64_t bits = attribute->value;
    const bool is_real = is_number && tmill__to_int_or_real(self, attribute->type, &bits);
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

static tmill_status add_calls(tmill__extractor *self, tmill__pairer *pairer, const tmill__batch *batch,
                              tmill_error *err) {
    tmill__rows *rows = &self->rows[TMILL_TABLE_CALLS];
    if (!self->with_ids) return tmill__add_calls(rows, DEPTH, &self->texts, pairer, batch, err);
    if (!TMILL_RESERVE(self->call_ids, batch->count)) return tmill__no_memory(err);
    return tmill__add_calls_with_ids(rows, DEPTH, &self->texts, pairer, batch, self->call_ids.at, err);
}

/* A suspended task's call has a row for each piece. They get an attribute whose value they alone share. */
static void mark_piece(tmill__extractor *self, tmill__location_state *location_state, uint64_t region, uint64_t start,
                       uint64_t end, uint64_t call) {
    const tmill__task_piece *piece =
        tmill__take_piece(&location_state->pieces, location_state->selection, (uint32_t)region, start, end, true);
    if (!piece) return;
    const uint64_t origin = location_state->pieces.pieces->all[piece->first].location;
    const tmill__cell cells[] = {tmill__cell_of(start),
                                 tmill__cell_of(tmill__text(&self->texts, tmill__events[TMILL_EV_ENTER].name)),
                                 tmill__cell_of(tmill__text(&self->texts, "task_call")),
                                 tmill__cell_of(piece->first * self->trace->locations.count + origin),
                                 TMILL_NULL,
                                 TMILL_NULL,
                                 tmill__cell_of(call)};
    tmill__rows_add_event(&self->rows[TMILL_TABLE_ATTRIBUTES], cells, TMILL_COUNT(cells));
}

/* For the calls from row `first` on. */
static tmill_status mark_pieces(tmill__extractor *self, tmill__location_state *location_state, size_t first,
                                tmill_error *err) {
    const tmill__rows *calls = &self->rows[TMILL_TABLE_CALLS];
    const tmill_status status = tmill__location_follow_pieces(location_state, err);
    for (size_t row = first; location_state->pieces.pieces && row < calls->count; row++)
        mark_piece(self, location_state, calls->values[REGION][row], calls->values[START][row], calls->values[END][row],
                   calls->values[CALL_ID][row]);
    return status;
}

static void mark_open_pieces(tmill__extractor *self, tmill__location_state *location_state) {
    const tmill__pairer *pairer = &location_state->pairer;
    const uint64_t end = (uint64_t)tmill__time_ns(&self->trace->clock, location_state->latest);
    for (const tmill__frame *frame = tmill__pairer_top(pairer); frame > pairer->frames.at; frame--)
        mark_piece(self, location_state, frame->region, frame->start, end, tmill__call_id(pairer, frame));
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
    const size_t first_call = self->rows[TMILL_TABLE_CALLS].count;
    tmill_status status = add_calls(self, &location_state->pairer, batch, err);
    if (status == TMILL_OK && self->with_ids) status = mark_pieces(self, location_state, first_call, err);
    if (status != TMILL_OK) return status;
    tmill__extract_samples(self, batch);
    tmill__extract_operations(self, batch);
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
    if (location_state->pieces.pieces) mark_open_pieces(self, location_state);
    tmill__extract_unfinished(self);
    return tmill__extractor_status(self, task->err);
}
