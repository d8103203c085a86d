/* Writes each location's events to a stream of its own. Lines gather in a buffer, which is flushed when it is large,
 * unless the begin of a collective still waits for its end, or samples for their enter. That wait is bounded by
 * MOST_WAITING bytes; past it, the open collectives are counted as lost. */
#include "formats/otf1/write.h"

enum { MOST_WAITING = 8 << 20 };

static bool start(void *worker, void *context) {
    *(otf1_encoder *)worker = (otf1_encoder){.writing = context, .earliest = UINT64_MAX};
    return true;
}

static void stop(void *worker) {
    otf1_encoder *self = worker;
    otf1_writing *writing = self->writing;
    tmill__losses_merge(&writing->losses, &self->losses);
    writing->earliest = TMILL_MIN(writing->earliest, self->earliest);
    writing->latest = TMILL_MAX(writing->latest, self->latest);
    writing->collectives_used |= self->collectives_used;
    free(self->spare.at);
}

static void free_file(void *state) {
    otf1_event_file *file = state;
    (void)tmill__otf1_end_output(&file->out, TMILL_ERR_CANCELLED, NULL);
    tmill__pending_free(&file->collectives);
    tmill__pending_free(&file->operations);
    free(file->holes.at);
}

static void lose(otf1_encoder *self, unsigned kind) { tmill__lose(&self->losses, kind, self->file->location); }

/* A text is written as an array of bytes, with its NUL, over several lines. Each line says how many bytes are left. */
static void add_text_key(otf1_lines *lines, uint64_t key, const char *text) {
    for (size_t left = strlen(text) + 1; left;) {
        char digits[2 * OTF1_BYTES_PER_LINE + 8], *at = digits;
        otf1_record record = {OTF1_KEY_BYTES, {key, OTF1_BYTES_TYPE, 0, left}, {[2] = digits}};
        for (size_t i = 0; i < OTF1_BYTES_PER_LINE && left; i++, left--) at = otf1_put_digits(at, (uint8_t)*text++, 2);
        record.value[2] = (uint64_t)(at - digits);
        otf1_add_line(lines, &record);
    }
}

static void add_key(otf1_encoder *self, const tmill__attribute *attribute) {
    const otf1_writing *writing = self->writing;
    uint64_t key = otf1_id(writing, attribute->attribute), type = tmill__otf1_key_type(attribute->type);
    for (unsigned i = 0; i < OTF1_EXTRAS; i++) {
        if (attribute->attribute != writing->origin.extras[i]) continue;
        self->extras[i] = i == OTF1_EXTRA_HANDLE ? attribute->value : (uint32_t)attribute->value;
        return;
    }
    if (attribute->type == TMILL_VALUE_TYPE_SOURCE_CODE_LOCATION)
        self->extras[OTF1_EXTRA_SOURCE] = otf1_id(writing, attribute->value);
    const char *text = type == OTF1_BYTES_TYPE ? tmill__defs_string(&writing->trace->defs, attribute->value) : NULL;
    if (type == OTF1_BYTES_TYPE)
        add_text_key(&self->file->out.lines, key, text ? text : "");
    else
        otf1_add_line(&self->file->out.lines, &(otf1_record){.kind = OTF1_KEY, .value = {key, type, attribute->value}});
}

TMILL_INLINE size_t begin_record(otf1_encoder *self, const tmill__event *event) {
    otf1_event_file *file = self->file;
    if (event->time != file->out.lines.time) file->samples = 0;
    otf1_set_time_and_process(&file->out.lines, event->time, file->process);
    size_t keys = file->out.lines.text.count;
    memset(self->extras, 0, sizeof self->extras);
    for (uint32_t i = 0; i < event->attribute_count; i++) add_key(self, &event->attributes[i]);
    return keys;
}

size_t tmill__otf1_begin_record(otf1_encoder *self, const tmill__event *event) {
    self->file->samples = 0;
    return begin_record(self, event);
}

/* The model puts an enter's samples before it, and OTF 1 puts them after it. */
static void move_samples_to_end(otf1_encoder *self, size_t enter) {
    tmill__buffer *text = &self->file->out.lines.text;
    size_t size = self->file->samples, rest = text->count - enter;
    if (!tmill__buffer_room(text, size)) return;
    char *samples = text->at + enter - size;
    memcpy(text->at + text->count, samples, size);
    memmove(samples, samples + size, rest + size);
}

TMILL_INLINE void add_edge(otf1_encoder *self, const tmill__event *event, uint64_t region) {
    otf1_record record;
    size_t keys = begin_record(self, event);
    record.kind = event->kind & 1 ? OTF1_LEAVE : OTF1_ENTER;
    record.value[0] = otf1_id(self->writing, region);
    record.value[1] = self->extras[OTF1_EXTRA_SOURCE];
    otf1_add_line(&self->file->out.lines, &record);
    if (self->file->samples && record.kind == OTF1_ENTER) move_samples_to_end(self, keys);
    self->file->samples = 0;
}

static void add_samples(otf1_encoder *self, const tmill__event *event) {
    const otf1_writing *writing = self->writing;
    const tmill__defs *defs = &writing->trace->defs;
    const tmill__ev_metric *sample = (const void *)event->words;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, sample->metric);
    for (uint64_t i = 0; i < sample->count; i++) {
        tmill__spare spare;
        otf1_record record;
        /* A sample without a definition keeps its id, unless that is another counter's. */
        if (members ? i >= members->count : i || tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, sample->metric)) {
            lose(self, TMILL_EV_METRIC);
            return;
        }
        if (tmill__filters_metrics(writing->run->selection) &&
            !tmill__metric_is_chosen(writing->run->selection, tmill__sample_name(defs, sample->metric, i, spare)))
            continue;
        uint64_t id = members ? members->items[i] : sample->metric;
        const tmill__def_metric_member *member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, id);
        uint32_t properties =
            writing->origin.native ? tmill__id_map_get(&writing->origin.codes.counters, id) : TMILL_ABSENT;
        if (properties == TMILL_ABSENT) properties = member ? tmill__otf1_counter_properties(member) : 0;
        record.kind = OTF1_COUNTER;
        record.value[0] = otf1_id(writing, id);
        record.value[1] = tmill__otf1_from_sample(properties, sample->items[2 * i], sample->items[2 * i + 1]);
        size_t keys = begin_record(self, event);
        otf1_add_line(&self->file->out.lines, &record);
        self->file->samples += self->file->out.lines.text.count - keys;
    }
}

/* Puts the begins of collectives in their places. One whose end has not come is given up. */
static void fill_holes(otf1_encoder *self) {
    otf1_event_file *file = self->file;
    tmill__buffer *text = &file->out.lines.text, filled = self->spare;
    size_t copied = 0, unended = 0;
    filled.count = 0;
    filled.failed |= text->failed;
    for (size_t i = 0; !filled.failed && i < file->holes.count; i++) {
        const otf1_hole *hole = &file->holes.at[i];
        tmill__buffer_add(&filled, text->at + copied, (hole->record.kind ? hole->at : hole->keys) - copied);
        if (hole->record.kind) tmill__otf1_add(&filled, &hole->record, file->out.lines.long_form);
        copied = hole->at;
    }
    if (!filled.failed) tmill__buffer_add(&filled, text->at + copied, text->count - copied);
    const tmill__operation *begins = tmill__pending_drain(&file->collectives, &unended);
    for (size_t i = 0; i < unended; i++) lose(self, begins[i].kind);
    self->spare = *text;
    *text = filled;
    file->holes.count = 0;
}

static tmill_status flush_unless_waiting(otf1_encoder *self, tmill_error *err) {
    otf1_event_file *file = self->file;
    bool waits = file->collectives.count || file->samples;
    if (waits && file->out.lines.text.count < MOST_WAITING && file->holes.count < TMILL_MAX_PENDING) return TMILL_OK;
    if (file->holes.count) fill_holes(self);
    file->samples = 0;
    return tmill__otf1_flush(&file->out, err);
}

static void switch_to_location(otf1_encoder *self, const tmill__location_state *location_state) {
    otf1_event_file *file = self->file = location_state->job_state;
    if (file->out.place) return;
    file->location = location_state->location->id;
    file->process = tmill__otf1_process(self->writing, file->location);
    tmill__otf1_start_output(&file->out, &self->writing->place, (uint32_t)location_state->location->index + 1,
                             OTF1_EVENTS);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    otf1_encoder *self = worker;
    tmill_status status = TMILL_OK;
    size_t list = 0;
    switch_to_location(self, location_state);
    self->earliest = TMILL_MIN(self->earliest, batch->time[0]);
    self->latest = TMILL_MAX(self->latest, batch->time[batch->count - 1]);
    for (uint32_t i = 0; status == TMILL_OK && i < batch->count; i++) {
        tmill__event event = tmill__batch_event(batch, i, &list);
        if (tmill__is_call_edge(event.kind))
            add_edge(self, &event, event.region);
        else if (event.kind == TMILL_EV_METRIC)
            add_samples(self, &event);
        else if ((event.kind | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE) {
            const tmill__def_calling_context *context =
                tmill__defs_find(&self->writing->trace->defs, TMILL_DEF_CALLING_CONTEXT, event.words[0]);
            add_edge(self, &event, context ? context->region : TMILL_NONE32);
        } else if (!tmill__otf1_add_operation(self, &event))
            lose(self, event.kind);
        if (self->file->out.lines.text.count >= OTF1_WRITE_SIZE || self->file->holes.count >= TMILL_MAX_PENDING)
            status = flush_unless_waiting(self, task->err);
    }
    return status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    otf1_encoder *self = worker;
    switch_to_location(self, location_state);
    if (self->file->holes.count) fill_holes(self);
    otf1_ensure_not_empty(&self->file->out.lines, self->file->process);
    return tmill__otf1_end_output(&self->file->out, TMILL_OK, task->err);
}

tmill_status tmill__otf1_write_events(otf1_writing *writing, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(otf1_encoder),
                                   .state_size = sizeof(otf1_event_file),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_file,
                                   .feed = feed,
                                   .finish = finish};
    return tmill__scan_all(writing->run, &job, writing, err);
}
