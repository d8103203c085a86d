/* The events, merged by time, as entries in the scratch file. */
#include "formats/vtf3/gathering.h"

#include "engine/overlaps.h"
#include "engine/stream.h"

#include <unistd.h>

enum { EVENTS_PER_CHECK = 1 << 14 };

uint64_t tmill__vtf_add_entry(vtf_gathering *self, const tmill__vtf_entry *entry) {
    uint64_t offset = self->all->scratch.size + self->sink.text.count;
    if (!offset) self->all->first = entry->time;
    self->all->last = entry->time;
    tmill__buffer_add(&self->sink.text, entry, tmill__vtf_entry_size(entry->count));
    return offset;
}

void tmill__vtf_replace_entry(vtf_gathering *self, uint64_t offset, const tmill__vtf_entry *entry) {
    const tmill__output *scratch = &self->all->scratch;
    size_t size = tmill__vtf_entry_size(entry->count);
    if (self->sink.status != TMILL_OK || self->sink.text.failed) return;
    if (offset >= scratch->size)
        memcpy(self->sink.text.at + (offset - scratch->size), entry, size);
    else if (pwrite(scratch->fd, entry, size, (off_t)offset) != (ssize_t)size)
        self->sink.status = tmill__fail_system(self->sink.err, scratch->shown, "cannot write");
}

void tmill__vtf_add_with_source(vtf_gathering *self, tmill__vtf_entry *entry) {
    for (uint32_t i = 0; i < self->event.attribute_count; i++) {
        const tmill__attribute *attribute = &self->event.attributes[i];
        const tmill__def_source_code_location *source =
            attribute->type == TMILL_VALUE_TYPE_SOURCE_CODE_LOCATION
                ? tmill__defs_find(&self->catalog->trace->defs, TMILL_DEF_SOURCE_CODE_LOCATION, attribute->value)
                : NULL;
        if (!source) continue;
        entry->count += (uint16_t)tmill__vtf_source(self->catalog, source->file, source->line_number,
                                                    entry->numbers + entry->count);
        break;
    }
    tmill__vtf_add_entry(self, entry);
}

static void add_exchange(vtf_gathering *self, const tmill__frame *from, const tmill__frame *to, int32_t kind) {
    tmill__vtf_entry entry = {self->event.time, 0, VTF_EXCHANGE, 7, {self->cpu, [5] = VTF_NO_JOB, kind}};
    for (size_t i = 0; i < 2; i++) {
        const tmill__frame *frame = i ? to : from;
        tmill__vtf_symbol state = frame == self->own->pairer.frames.at
                                      ? (tmill__vtf_symbol){0, VTF_NO_ACTIVITY, VTF_NO_NUMBER}
                                      : tmill__vtf_symbol_of(self->catalog, frame->region);
        entry.numbers[1 + 2 * i] = state.activity;
        entry.numbers[2 + 2 * i] = state.number;
    }
    tmill__vtf_add_with_source(self, &entry);
}

static void on_enter(void *self, tmill__frame *frame, uint32_t i) { add_exchange(self, frame - 1, frame, VTF_CALL); }

static void on_leave(void *self, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    add_exchange(self, frame, frame - 1, VTF_RETURN);
}

static void on_other(void *self, tmill__frame *frame, uint32_t i) { tmill__vtf_gather_operation(self); }

static tmill_status take_event(vtf_gathering *self, tmill_error *err) {
    tmill__event *event = &self->event;
    uint32_t ref = tmill__is_call_edge(event->kind) ? (uint32_t)event->region : 0;
    tmill__batch one = {
        .count = 1, .kind = &event->kind, .time = &event->time, .ref = &ref, .words.at = (uint64_t *)event->words};
    tmill__batch nested = {0}, *batch = &one;
    tmill__pairer *pairer = &self->own->pairer;
    const bool mismatches = event->kind == TMILL_EV_LEAVE && tmill__pairer_top(pairer)->region != ref;
    const tmill_status status =
        !mismatches || tmill__nest_overlaps(pairer, &batch, &nested)
            ? tmill__pair(pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, err)
            : tmill__no_memory(err);
    if (mismatches) tmill__batch_free(&nested);
    return status;
}

static tmill_status check(vtf_gathering *self, uint64_t events, uint64_t estimated_bytes, tmill_error *err) {
    const tmill__run *run = self->all->run;
    if (run->progress)
        run->progress(run->context, TMILL_MIN(events * TMILL_BYTES_PER_EVENT, estimated_bytes), estimated_bytes);
    if (!tmill__sink_pass(&self->sink)) tmill__sink_flush(&self->sink);
    if (self->sink.status != TMILL_OK) return self->sink.status;
    return self->catalog->failed ? tmill__no_memory(err) : tmill__run_check(run, err);
}

tmill_status tmill__vtf_gather_events(tmill__vtf_conversion *all, tmill_error *err) {
    const tmill__selection *selection = all->run->selection;
    const tmill__locations *locations = &selection->locations;
    vtf_gathering self = {.all = all, .catalog = &all->catalog, .sink = {.output = &all->scratch, .err = err}};
    vtf_processor *processors = calloc(selection->trace->locations.count + 1, sizeof *processors);
    if (!processors) return tmill__no_memory(err);
    tmill__stream *stream = NULL;
    uint64_t estimated_bytes = 1;
    tmill_status status = tmill__stream_open(selection, locations->at, locations->count, TMILL_AS_CALLS, &stream, err);
    for (size_t i = 0; status == TMILL_OK && i < locations->count; i++) {
        estimated_bytes += locations->at[i]->estimated_bytes;
        if (!tmill__pairer_start(&processors[locations->at[i]->index].pairer, selection->trace, locations->at[i]))
            status = tmill__no_memory(err);
    }
    for (uint64_t events = 1; status == TMILL_OK; events++) {
        status = tmill__stream_next(stream, &self.location, &self.event, err);
        if (status != TMILL_OK || !self.location) break;
        self.own = &processors[self.location->index];
        self.cpu = all->catalog.cpus[self.location->index];
        self.own->pairer.after_gap |= tmill__stream_after_gap(stream);
        status = take_event(&self, err);
        if (status == TMILL_OK && events % EVENTS_PER_CHECK == 0) status = check(&self, events, estimated_bytes, err);
    }
    for (size_t i = 0; i < locations->count; i++) {
        self.location = locations->at[i];
        self.own = &processors[self.location->index];
        tmill__vtf_give_up_pending(&self);
        if (status == TMILL_OK) tmill__pairer_finish(&self.own->pairer);
        tmill__pairer_free(&self.own->pairer);
        tmill__pending_free(&self.own->pending);
    }
    tmill__stream_close(stream);
    free(processors);
    if (status != TMILL_OK) self.sink.status = status;
    return tmill__sink_end(&self.sink);
}
