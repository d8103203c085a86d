/* A call's source, attributes and inner events. The index keeps none of these, so the sections in which the call starts
 * and ends are read again. Attributes and events come mixed, so each list is written to a sink of its own first. */
#include "view/routes/answer.h"

#include "base/digits.h"
#include "model/describe.h"
#include "model/names.h"

enum { MOST_ATTRIBUTES = 100, MOST_EVENTS = 20, LONGEST_DETAIL = 500 };

typedef struct {
    tmill__answer attributes, events; /* only for writing the two lists */
    size_t attribute_count, event_count;
    tmill__trace *trace;
    const tmill__row *row;
    const tmill__shown_call *call;
    uint32_t depth, region;
    bool done;
    tmill__buffer text;

    /* During a batch. */
    const tmill__pairer *pairer;
    const tmill__batch *batch;
    size_t list;
} detail_reader;

static const char *take_text(detail_reader *self) {
    self->text.count = TMILL_MIN(self->text.count, LONGEST_DETAIL);
    const char *text = tmill__buffer_string(&self->text);
    self->text.count = 0;
    return text;
}

static void add_attribute(detail_reader *self, tmill__meaning names, uint64_t id, uint64_t type, uint64_t bits) {
    const tmill__meaning space = tmill__value_space(type);
    char number[TMILL_REAL_ROOM], *end = number;
    tmill__spare spare;
    int64_t integer = 0;
    double real = 0;
    if (self->attribute_count++ >= MOST_ATTRIBUTES) return;
    tmill__json_open(&self->attributes.json, NULL, '{');
    tmill__buffer_text(&self->text, tmill__name(&self->trace->defs, names, id, spare));
    tmill__write_text(&self->attributes, "name", take_text(self));
    if (space == (tmill__meaning)TMILL_SPACE_COUNT || space == TMILL_IS_METRIC) {
        switch (space == TMILL_IS_METRIC ? TMILL_NUMBER_HUGE : tmill__value_number(type, bits, &integer, &real)) {
        case TMILL_NUMBER_INTEGER: end = tmill__put_signed(number, integer); break;
        case TMILL_NUMBER_REAL: end = tmill__put_real(number, real); break;
        case TMILL_NUMBER_HUGE: end = tmill__put_unsigned(number, bits); break;
        }
        tmill__buffer_add(&self->text, number, (size_t)(end - number));
    } else {
        tmill__buffer_text(&self->text,
                           bits == tmill__no_id(space) ? "none" : tmill__name(&self->trace->defs, space, bits, spare));
    }
    tmill__write_text(&self->attributes, "value", take_text(self));
    tmill__json_close(&self->attributes.json, '}');
}

static void add_attributes(detail_reader *self, uint32_t i) {
    const tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    for (const tmill__attribute *at = event.attributes; at && at < event.attributes + event.attribute_count; at++)
        add_attribute(self, TMILL_IS_ATTRIBUTE, at->attribute, at->type, at->value);
}

static void add_event(detail_reader *self, const tmill__event *event) {
    if (self->event_count++ >= MOST_EVENTS) return;
    tmill__describe_event(&(tmill__describer){&self->trace->ranks, &self->trace->clock, false}, self->row->location->id,
                          event, &self->text);
    if (self->text.failed) return;
    self->text.count--; /* its newline */
    const char *text = take_text(self);
    for (int word = 0; word < 2 && strchr(text, ' '); word++) text = strchr(text, ' ') + 1; /* its time and location */
    tmill__json_open(&self->events.json, NULL, '{');
    tmill__write_time(&self->events, "time", (int64_t)event->time);
    tmill__write_text(&self->events, "text", text);
    tmill__json_close(&self->events.json, '}');
}

static bool is_the_call(const detail_reader *self, const tmill__frame *frame) {
    const tmill__view_paths *paths = &self->events.index->paths;
    const uint64_t key = tmill__child_key(paths->tree.nodes.at[self->call->node].parent, frame->region);
    return !self->done && (int64_t)frame->start == self->call->start &&
           frame - self->pairer->frames.at == self->depth && tmill__map_get(&paths->by_region, key) == self->call->node;
}

static void restart_list(tmill__json *list) {
    list->sink->text.count = 0;
    *list = tmill__answer_json(list->sink);
    tmill__json_open(list, NULL, '[');
}

static void restart_lists(detail_reader *self) {
    restart_list(&self->attributes.json);
    restart_list(&self->events.json);
    self->attribute_count = self->event_count = 0;
}

static void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    detail_reader *self = job;
    if (!is_the_call(self, frame)) return;
    restart_lists(self); /* Anything listed so far belongs to a call with the same start that took no time. */
    self->region = frame->region;
    add_attributes(self, i);
}

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    detail_reader *self = job;
    if (!is_the_call(self, frame)) return;
    if (last) add_attributes(self, i);
    self->done = (int64_t)time == self->call->end;
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    detail_reader *self = job;
    if (!is_the_call(self, frame)) return;
    const tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    switch (event.kind) {
    case TMILL_EV_PARAMETER_STRING:
        add_attribute(self, TMILL_IS_PARAMETER, event.words[0], TMILL_VALUE_TYPE_STRING, event.words[1]);
        break;
    case TMILL_EV_PARAMETER_INT:
        add_attribute(self, TMILL_IS_PARAMETER, event.words[0], TMILL_VALUE_TYPE_INT64, event.words[1]);
        break;
    case TMILL_EV_PARAMETER_UNSIGNED_INT:
        add_attribute(self, TMILL_IS_PARAMETER, event.words[0], TMILL_VALUE_TYPE_UINT64, event.words[1]);
        break;
    case TMILL_EV_METRIC: break; /* those have tracks */
    default: add_event(self, &event);
    }
}

static tmill_status take_batch(void *context, tmill__pairer *pairer, const tmill__batch *batch, tmill_error *err) {
    detail_reader *self = context;
    self->pairer = pairer;
    self->batch = batch;
    self->list = 0;
    return self->done ? TMILL_OK : tmill__pair(pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, err);
}

static void write_list(tmill__answer *self, const char *key, tmill__json *list) {
    tmill__json_close(list, ']');
    tmill__json_raw(&self->json, key, tmill__buffer_string(&list->sink->text));
    self->json.sink->text.failed |= list->sink->text.failed;
    free(list->sink->text.at);
}

tmill_status tmill__write_details(tmill__answer *self, const tmill__row *row, const tmill__shown_call *call) {
    tmill__sink attributes = {0}, events = {0};
    detail_reader found = {.attributes = {.index = self->index, .json.sink = &attributes},
                           .events = {.index = self->index, .json.sink = &events},
                           .trace = self->index->trace,
                           .row = row,
                           .call = call,
                           .depth = self->index->paths.tree.nodes.at[call->node].depth,
                           .region = TMILL_NONE32};
    tmill_status status = TMILL_OK;
    restart_lists(&found);
    for (const tmill__row_section *section = tmill__section_at(row, call->start);
         call->node && status == TMILL_OK && !found.done && section < row->end && section->span.from <= call->end;
         section++)
        if (section->transitions && (section->span.from <= call->start || section->span.until >= call->end))
            status = tmill__reread_events(self->viewer->replay.readers, section, take_batch, &found, self->err);
    const tmill__def_region *region = tmill__defs_find(&found.trace->defs, TMILL_DEF_REGION, found.region);
    const char *file = region ? tmill__defs_string(&found.trace->defs, region->source_file) : NULL;
    tmill__write_text(self, "file", file && *file ? file : NULL);
    if (region && region->begin_line_number && region->begin_line_number != TMILL_NONE32)
        tmill__json_unsigned(&self->json, "line", region->begin_line_number);
    else
        tmill__json_null(&self->json, "line");
    write_list(self, "attributes", &found.attributes.json);
    write_list(self, "events", &found.events.json);
    self->json.sink->text.failed |= found.text.failed;
    free(found.text.at);
    return status;
}
