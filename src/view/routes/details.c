/* What only a call's own records say. They are looked for in the sections where it starts and ends. */
#include "view/routes/answer.h"

#include "model/describe.h"
#include "model/names.h"

enum { MOST_ATTRIBUTES = 100, MOST_EVENTS = 20, LONGEST_DETAIL = 500 };

typedef struct {
    tmill__answer attributes, events; /* each writes to a buffer of its own */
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
} reading;

static const char *take_text(reading *self) {
    self->text.count = TMILL_MIN(self->text.count, LONGEST_DETAIL);
    const char *text = tmill__buffer_string(&self->text);
    self->text.count = 0;
    return text;
}

static void add_attribute(reading *self, tmill__meaning names, uint64_t id, uint64_t type, uint64_t bits) {
    const tmill__meaning space = tmill__value_space(type);
    char number[TMILL_REAL_ROOM], *end = number;
    tmill__spare spare;
    int64_t integer = 0;
    double real = 0;
    if (self->attribute_count++ >= MOST_ATTRIBUTES) return;
    tmill__say_open(&self->attributes, NULL, '{');
    tmill__buffer_text(&self->text, tmill__name(&self->trace->defs, names, id, spare));
    tmill__say_text(&self->attributes, "name", take_text(self));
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
    tmill__say_text(&self->attributes, "value", take_text(self));
    tmill__say_close(&self->attributes, '}');
}

static void add_attributes(reading *self, uint32_t i) {
    const tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    for (const tmill__attribute *at = event.attributes; at && at < event.attributes + event.attribute_count; at++)
        add_attribute(self, TMILL_IS_ATTRIBUTE, at->attribute, at->type, at->value);
}

static void add_event(reading *self, const tmill__event *event) {
    if (self->event_count++ >= MOST_EVENTS) return;
    tmill__describe_event(&(tmill__describer){&self->trace->ranks, &self->trace->clock, false}, self->row->location->id,
                          event, &self->text);
    if (self->text.failed) return;
    self->text.count--; /* its newline */
    const char *text = take_text(self);
    for (int word = 0; word < 2 && strchr(text, ' '); word++) text = strchr(text, ' ') + 1; /* its time and location */
    tmill__say_open(&self->events, NULL, '{');
    tmill__say_time(&self->events, "time", (int64_t)event->time);
    tmill__say_text(&self->events, "text", text);
    tmill__say_close(&self->events, '}');
}

static bool is_the_call(const reading *self, const tmill__frame *frame) {
    return !self->done && (int64_t)frame->start == self->call->start &&
           frame - self->pairer->frames.at == self->depth &&
           tmill__map_get(&self->events.index->tree.by_region,
                          (uint64_t)self->events.index->tree.nodes.at[self->call->node].parent << 32 | frame->region) ==
               self->call->node;
}

static void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    reading *self = job;
    if (!is_the_call(self, frame)) return;
    self->attributes.out->count = self->events.out->count = self->attribute_count = self->event_count = 0;
    self->region = frame->region; /* what came before was of a call that took no time */
    add_attributes(self, i);
}

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    reading *self = job;
    if (!is_the_call(self, frame)) return;
    if (last) add_attributes(self, i);
    self->done = (int64_t)time == self->call->end;
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    reading *self = job;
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
    reading *self = context;
    self->pairer = pairer;
    self->batch = batch;
    self->list = 0;
    return self->done ? TMILL_OK : tmill__pair(pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, err);
}

static void say_list(tmill__answer *self, const char *key, tmill__buffer *items) {
    tmill__say_open(self, key, '[');
    tmill__buffer_add(self->out, items->at, items->count);
    tmill__say_close(self, ']');
    self->out->failed |= items->failed;
    free(items->at);
}

tmill_status tmill__say_details(tmill__answer *self, const tmill__row *row, const tmill__shown_call *call) {
    tmill__buffer attributes = {0}, events = {0};
    reading found = {.attributes = {.index = self->index, .out = &attributes},
                     .events = {.index = self->index, .out = &events},
                     .trace = self->index->trace,
                     .row = row,
                     .call = call,
                     .depth = self->index->tree.nodes.at[call->node].depth,
                     .region = TMILL_NONE32};
    tmill_status status = TMILL_OK;
    for (const tmill__row_section *section = tmill__section_at(row, call->start);
         call->node && status == TMILL_OK && !found.done && section < row->end && section->span.from <= call->end;
         section++)
        if (section->steps && (section->span.from <= call->start || section->span.until >= call->end))
            status = tmill__reread_events(self->viewer->replay.readers, section, take_batch, &found, self->err);
    const tmill__def_region *region = tmill__defs_find(&found.trace->defs, TMILL_DEF_REGION, found.region);
    const char *file = region ? tmill__defs_string(&found.trace->defs, region->source_file) : NULL;
    tmill__say_text(self, "file", file && *file ? file : NULL);
    if (region && region->begin_line_number && region->begin_line_number != TMILL_NONE32)
        tmill__say_sum(self, "line", region->begin_line_number);
    else
        tmill__say_word(self, "line", "null");
    say_list(self, "attributes", &attributes);
    say_list(self, "events", &events);
    self->out->failed |= found.text.failed;
    free(found.text.at);
    return status;
}
