/* The events, merged by time, as entries in the scratch file. */
#include "formats/vtf3/conversion.h"

#include "engine/pending.h"
#include "engine/stream.h"

#include <inttypes.h>
#include <unistd.h>

enum { EVENTS_PER_CHECK = 1 << 14, COLLECTIVE_NUMBERS = 6 };

typedef struct {
    tmill__pairer pairer;
    tmill__pending pending; /* an operation's `call` is where its entry lies */
} processor;

typedef struct {
    tmill__vtf_conversion *all;
    tmill__vtf_catalog *catalog;
    tmill__sink sink;
    const tmill__location *location;
    processor *own;
    int32_t cpu;
    tmill__event event;
} gathering;

static int32_t capped(uint64_t value) { return value == TMILL_NONE64 ? 0 : (int32_t)TMILL_MIN(value, INT32_MAX); }

static void lose(gathering *self, unsigned kind) { tmill__lose(&self->all->losses, kind, self->location->id); }

/* Returns where the entry lies. */
static uint64_t add(gathering *self, const tmill__vtf_entry *entry) {
    uint64_t offset = self->all->scratch.size + self->sink.text.count;
    if (!offset) self->all->first = entry->time;
    self->all->last = entry->time;
    tmill__buffer_add(&self->sink.text, entry, tmill__vtf_entry_size(entry->count));
    return offset;
}

static void replace(gathering *self, uint64_t offset, const tmill__vtf_entry *entry) {
    const tmill__output *scratch = &self->all->scratch;
    size_t size = tmill__vtf_entry_size(entry->count);
    if (self->sink.status != TMILL_OK || self->sink.text.failed) return;
    if (offset >= scratch->size)
        memcpy(self->sink.text.at + (offset - scratch->size), entry, size);
    else if (pwrite(scratch->fd, entry, size, (off_t)offset) != (ssize_t)size)
        self->sink.status = tmill__fail_system(self->sink.err, scratch->shown, "cannot write");
}

static void add_with_source(gathering *self, tmill__vtf_entry *entry) {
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
    add(self, entry);
}

static void add_exchange(gathering *self, const tmill__frame *from, const tmill__frame *to, int32_t kind) {
    tmill__vtf_entry entry = {self->event.time, 0, VTF_EXCHANGE, 7, {self->cpu, [5] = VTF_NO_JOB, kind}};
    for (size_t i = 0; i < 2; i++) {
        const tmill__frame *frame = i ? to : from;
        tmill__vtf_symbol state = frame == self->own->pairer.frames.at
                                      ? (tmill__vtf_symbol){0, VTF_NO_ACTIVITY, VTF_NO_NUMBER}
                                      : tmill__vtf_symbol_of(self->catalog, frame->region);
        entry.numbers[1 + 2 * i] = state.activity;
        entry.numbers[2 + 2 * i] = state.number;
    }
    add_with_source(self, &entry);
}

static void on_enter(void *self, tmill__frame *frame, uint32_t i) { add_exchange(self, frame - 1, frame, VTF_CALL); }

static void on_leave(void *self, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    add_exchange(self, frame, frame - 1, VTF_RETURN);
}

/* `envelope` is a rank, a communicator and a tag, or NULL if a matched receive lacks its probe. */
static void add_message(gathering *self, uint16_t type, const uint64_t *envelope, uint64_t bytes) {
    int32_t peer = envelope ? tmill__vtf_cpu(self->catalog, envelope[1], envelope[0], self->location->id) : -1;
    if (peer < 0) {
        lose(self, self->event.kind);
        return;
    }
    int32_t communicator = tmill__vtf_communicator(self->catalog, envelope[1]);
    add_with_source(
        self, &(tmill__vtf_entry){
                  self->event.time, 0, type, 5, {self->cpu, peer, communicator, (int32_t)envelope[2], capped(bytes)}});
}

static void give_up_pending(gathering *self) {
    size_t count = 0;
    const tmill__operation *operations = tmill__pending_drain(&self->own->pending, &count);
    for (size_t i = 0; i < count; i++)
        if (operations[i].kind != TMILL_EV_IO_OPERATION_BEGIN) lose(self, operations[i].kind);
}

/* Keeps the event, with these fields, until one of `kind` comes with the same scope and id. */
static void hold(gathering *self, unsigned kind, uint64_t scope, uint64_t id, const uint64_t *fields, uint64_t offset) {
    tmill__operation operation = {.kind = self->event.kind, .start = self->event.time, .call = offset};
    if (fields) memcpy(operation.words, fields, 3 * sizeof *fields);
    if (self->own->pending.count == TMILL_MAX_PENDING) {
        tmill__note(&self->catalog->trace->notes, TMILL_NOTE_IN_FLIGHT, TMILL_MAX_PENDING, self->location->id, 0,
                    "location %" PRIu64, self->location->id);
        give_up_pending(self);
    }
    self->catalog->failed |= !tmill__pending_add(&self->own->pending, tmill__pending_key(kind, scope, id), &operation);
}

static const tmill__operation *take(gathering *self, uint64_t scope, uint64_t id) {
    return tmill__pending_take(&self->own->pending, tmill__pending_key(self->event.kind, scope, id));
}

static void begin_collective(gathering *self, unsigned end_kind, uint64_t id) {
    const tmill__vtf_entry room = {.time = self->event.time, .type = VTF_UNFINISHED, .count = COLLECTIVE_NUMBERS};
    hold(self, end_kind, 0, id, NULL, add(self, &room));
}

static void end_collective(gathering *self, uint64_t id) {
    const tmill__ev_mpi_collective_end *end = (const void *)self->event.words;
    const tmill__operation *begin = take(self, 0, id);
    uint64_t start = begin ? begin->start : self->event.time;
    const tmill__vtf_entry entry = {start,
                                    self->event.time - start,
                                    VTF_COLLECTIVE,
                                    COLLECTIVE_NUMBERS,
                                    {tmill__vtf_operation(self->catalog, &self->event), self->cpu,
                                     tmill__vtf_communicator(self->catalog, end->communicator),
                                     tmill__vtf_cpu(self->catalog, end->communicator, end->root, self->location->id),
                                     capped(end->size_sent), capped(end->size_received)}};
    if (begin)
        replace(self, begin->call, &entry);
    else
        add(self, &entry);
}

static tmill__vtf_entry io_entry(gathering *self, const uint64_t *begin_fields, uint64_t time, uint64_t bytes) {
    const tmill__ev_io_operation_begin *begin = (const void *)begin_fields;
    int32_t direction = begin->mode == TMILL_IO_MODE_READ ? VTF_READ : VTF_WRITE;
    return (tmill__vtf_entry){time,
                              0,
                              VTF_IO_BEGIN,
                              4,
                              {direction, self->cpu, tmill__vtf_io_file(self->catalog, begin->handle), capped(bytes)}};
}

static void begin_io(gathering *self) {
    const tmill__ev_io_operation_begin *begin = (const void *)self->event.words;
    if (begin->mode != TMILL_IO_MODE_READ && begin->mode != TMILL_IO_MODE_WRITE) {
        lose(self, self->event.kind);
        return;
    }
    tmill__vtf_entry entry = io_entry(self, self->event.words, self->event.time, begin->bytes_request);
    hold(self, TMILL_EV_IO_OPERATION_COMPLETE, begin->handle, begin->matching_id, self->event.words, add(self, &entry));
}

/* Both records give the bytes that were moved. */
static void end_io(gathering *self, uint64_t id, uint64_t bytes) {
    uint64_t key = tmill__pending_key(TMILL_EV_IO_OPERATION_COMPLETE, self->event.words[0], id);
    const tmill__operation *begin = tmill__pending_take(&self->own->pending, key);
    if (!begin) {
        lose(self, self->event.kind);
        return;
    }
    tmill__vtf_entry entry = io_entry(self, begin->words, begin->start, bytes);
    replace(self, begin->call, &entry);
    entry.type = VTF_IO_END;
    entry.time = self->event.time;
    add(self, &entry);
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    gathering *self = job;
    const uint64_t *words = self->event.words;
    const tmill__operation *probe = NULL;
    switch (self->event.kind) {
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND: add_message(self, VTF_SEND, words, words[3]); break;
    case TMILL_EV_MPI_RECV:
    case TMILL_EV_MPI_IRECV: add_message(self, VTF_RECEIVE, words, words[3]); break;
    case TMILL_EV_MPI_PROBE:
        if (words[3] == TMILL_NONE64)
            lose(self, self->event.kind);
        else
            hold(self, TMILL_EV_MPI_MRECV, 0, words[3], words, 0);
        break;
    case TMILL_EV_MPI_IMRECV_REQUEST:
        if ((probe = tmill__pending_take(&self->own->pending, tmill__pending_key(TMILL_EV_MPI_MRECV, 0, words[0]))))
            hold(self, TMILL_EV_MPI_IMRECV, 0, words[1], probe->words, 0);
        else
            lose(self, self->event.kind);
        break;
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV:
        probe = take(self, 0, words[0]);
        add_message(self, VTF_RECEIVE, probe ? probe->words : NULL, words[1]);
        break;
    case TMILL_EV_MPI_COLLECTIVE_BEGIN: begin_collective(self, TMILL_EV_MPI_COLLECTIVE_END, 0); break;
    case TMILL_EV_MPI_COLLECTIVE_END: end_collective(self, 0); break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
        begin_collective(self, TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE, words[0]);
        break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE: end_collective(self, words[5]); break;
    case TMILL_EV_IO_OPERATION_BEGIN: begin_io(self); break;
    case TMILL_EV_IO_OPERATION_COMPLETE: end_io(self, words[2], words[1]); break;
    case TMILL_EV_IO_OPERATION_CANCELLED: end_io(self, words[1], 0); break;
    default: lose(self, self->event.kind);
    }
}

static tmill_status take_event(gathering *self, tmill_error *err) {
    tmill__event *event = &self->event;
    uint32_t ref = tmill__is_call_edge(event->kind) ? (uint32_t)event->region : 0;
    const tmill__batch one = {
        .count = 1, .kind = &event->kind, .time = &event->time, .ref = &ref, .words.at = (uint64_t *)event->words};
    return tmill__pair(&self->own->pairer, &one, 0, 1, self, on_enter, on_leave, on_other, err);
}

static tmill_status check(gathering *self, uint64_t events, uint64_t weight, tmill_error *err) {
    const tmill__run *run = self->all->run;
    if (run->progress) run->progress(run->context, TMILL_MIN(events * TMILL_EVENT_WEIGHT, weight), weight);
    if (!tmill__sink_pass(&self->sink)) tmill__sink_flush(&self->sink);
    if (self->sink.status != TMILL_OK) return self->sink.status;
    return self->catalog->failed ? tmill__no_memory(err) : tmill__run_check(run, err);
}

tmill_status tmill__vtf_gather_events(tmill__vtf_conversion *all, tmill_error *err) {
    const tmill__selection *selection = all->run->selection;
    const tmill__locations *locations = &selection->locations;
    gathering self = {.all = all, .catalog = &all->catalog, .sink = {.output = &all->scratch, .err = err}};
    processor *processors = calloc(selection->trace->locations.count + 1, sizeof *processors);
    if (!processors) return tmill__no_memory(err);
    tmill__stream *stream = NULL;
    uint64_t weight = 1;
    tmill_status status = tmill__stream_open(selection, locations->at, locations->count, false, &stream, err);
    for (size_t i = 0; status == TMILL_OK && i < locations->count; i++) {
        weight += locations->at[i]->weight;
        if (!tmill__pairer_start(&processors[locations->at[i]->index].pairer, selection->trace, locations->at[i]))
            status = tmill__no_memory(err);
    }
    for (uint64_t events = 1; status == TMILL_OK; events++) {
        status = tmill__stream_next(stream, &self.location, &self.event, err);
        if (status != TMILL_OK || !self.location) break;
        self.own = &processors[self.location->index];
        self.cpu = all->catalog.cpus[self.location->index];
        status = take_event(&self, err);
        if (status == TMILL_OK && events % EVENTS_PER_CHECK == 0) status = check(&self, events, weight, err);
    }
    for (size_t i = 0; i < locations->count; i++) {
        self.location = locations->at[i];
        self.own = &processors[self.location->index];
        give_up_pending(&self);
        if (status == TMILL_OK) tmill__pairer_finish(&self.own->pairer);
        tmill__pairer_free(&self.own->pairer);
        tmill__pending_free(&self.own->pending);
    }
    tmill__stream_close(stream);
    free(processors);
    if (status != TMILL_OK) self.sink.status = status;
    return tmill__sink_end(&self.sink);
}
