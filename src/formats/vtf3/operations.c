/* Messages, collectives, file operations and comments. */
#include "formats/vtf3/gathering.h"

#include <inttypes.h>

enum { COLLECTIVE_NUMBERS = 6 };

static int32_t capped(uint64_t value) { return value == TMILL_NONE64 ? 0 : (int32_t)TMILL_MIN(value, INT32_MAX); }

static void lose(vtf_gathering *self, unsigned kind) { tmill__lose(&self->all->losses, kind, self->location->id); }

/* A field of an OTF 1 record that the model's event carries as an attribute, if it does. */
static uint64_t extra(const vtf_gathering *self, unsigned which, uint64_t otherwise) {
    for (uint32_t i = 0; i < self->event.attribute_count; i++)
        if (self->event.attributes[i].attribute == self->catalog->otf1.extras[which])
            return self->event.attributes[i].value;
    return otherwise;
}

/* `envelope` is a rank, a communicator and a tag, or NULL if a matched receive lacks its probe. */
static void add_message(vtf_gathering *self, uint16_t type, const uint64_t *envelope, uint64_t bytes) {
    int32_t peer = envelope ? tmill__vtf_cpu(self->catalog, envelope[1], envelope[0], self->location->id) : -1;
    if (peer < 0) {
        lose(self, self->event.kind);
        return;
    }
    int32_t communicator = tmill__vtf_communicator(self->catalog, extra(self, OTF1_EXTRA_GROUP, envelope[1]));
    tmill__vtf_add_with_source(
        self, &(tmill__vtf_entry){
                  self->event.time, 0, type, 5, {self->cpu, peer, communicator, (int32_t)envelope[2], capped(bytes)}});
}

void tmill__vtf_give_up_pending(vtf_gathering *self) {
    size_t count = 0;
    const tmill__operation *operations = tmill__pending_drain(&self->own->pending, &count);
    for (size_t i = 0; i < count; i++)
        if (operations[i].kind != TMILL_EV_IO_OPERATION_BEGIN) lose(self, operations[i].kind);
}

/* Keeps the event, with three of its fields, until one of `kind` comes with the same scope and id. */
static void hold(vtf_gathering *self, unsigned kind, uint64_t scope, uint64_t id, const uint64_t *fields,
                 uint64_t offset) {
    tmill__operation operation = {.kind = self->event.kind, .start = self->event.time, .call = offset};
    memcpy(operation.words, fields, 3 * sizeof *fields);
    if (self->own->pending.count == TMILL_MAX_PENDING) {
        tmill__warn(&self->catalog->trace->diagnostics, TMILL_WARN_IN_FLIGHT, TMILL_MAX_PENDING, self->location->id, 0,
                    "location %" PRIu64, self->location->id);
        tmill__vtf_give_up_pending(self);
    }
    self->catalog->failed |= !tmill__pending_add(&self->own->pending, tmill__pending_key(kind, scope, id), &operation);
}

static const tmill__operation *take(vtf_gathering *self, uint64_t scope, uint64_t id) {
    return tmill__pending_take(&self->own->pending, tmill__pending_key(self->event.kind, scope, id));
}

static void begin_collective(vtf_gathering *self, unsigned end_kind, uint64_t id) {
    const tmill__vtf_entry room = {.time = self->event.time, .type = VTF_UNFINISHED, .count = COLLECTIVE_NUMBERS};
    const uint64_t fields[3] = {extra(self, OTF1_EXTRA_COLLECTIVE, TMILL_NONE64),
                                extra(self, OTF1_EXTRA_GROUP, TMILL_NONE64)};
    hold(self, end_kind, 0, id, fields, tmill__vtf_add_entry(self, &room));
}

static void end_collective(vtf_gathering *self, uint64_t id) {
    const tmill__ev_mpi_collective_end *end = (const void *)self->event.words;
    const tmill__operation *begin = take(self, 0, id);
    uint64_t start = begin ? begin->start : self->event.time;
    uint64_t group = begin && begin->words[1] != TMILL_NONE64 ? begin->words[1] : end->communicator;
    const tmill__vtf_entry entry = {
        start,
        self->event.time - start,
        VTF_COLLECTIVE,
        COLLECTIVE_NUMBERS,
        {tmill__vtf_operation(self->catalog, &self->event, begin ? begin->words[0] : TMILL_NONE64), self->cpu,
         tmill__vtf_communicator(self->catalog, group),
         tmill__vtf_cpu(self->catalog, end->communicator, end->root, self->location->id), capped(end->size_sent),
         capped(end->size_received)}};
    if (begin)
        tmill__vtf_replace_entry(self, begin->call, &entry);
    else
        tmill__vtf_add_entry(self, &entry);
}

static tmill__vtf_entry io_entry(vtf_gathering *self, const uint64_t *begin_fields, uint64_t time, uint64_t bytes) {
    const tmill__ev_io_operation_begin *begin = (const void *)begin_fields;
    int32_t direction = begin->mode == TMILL_IO_MODE_READ ? VTF_READ : VTF_WRITE;
    return (tmill__vtf_entry){time,
                              0,
                              VTF_IO_BEGIN,
                              4,
                              {direction, self->cpu, tmill__vtf_io_file(self->catalog, begin->handle), capped(bytes)}};
}

static void begin_io(vtf_gathering *self) {
    const tmill__ev_io_operation_begin *begin = (const void *)self->event.words;
    if (begin->mode != TMILL_IO_MODE_READ && begin->mode != TMILL_IO_MODE_WRITE) {
        lose(self, self->event.kind);
        return;
    }
    tmill__vtf_entry entry = io_entry(self, self->event.words, self->event.time, begin->bytes_request);
    hold(self, TMILL_EV_IO_OPERATION_COMPLETE, begin->handle, begin->matching_id, self->event.words,
         tmill__vtf_add_entry(self, &entry));
}

/* Both records give the bytes that were moved. */
static void end_io(vtf_gathering *self, uint64_t id, uint64_t bytes) {
    uint64_t key = tmill__pending_key(TMILL_EV_IO_OPERATION_COMPLETE, self->event.words[0], id);
    const tmill__operation *begin = tmill__pending_take(&self->own->pending, key);
    if (!begin) {
        lose(self, self->event.kind);
        return;
    }
    tmill__vtf_entry entry = io_entry(self, begin->words, begin->start, bytes);
    tmill__vtf_replace_entry(self, begin->call, &entry);
    entry.type = VTF_IO_END;
    entry.time = self->event.time;
    tmill__vtf_add_entry(self, &entry);
}

static void add_otf1_line(vtf_gathering *self) {
    tmill__buffer bytes = {0};
    otf1_record record;
    if (tmill__otf1_parse_event((const void *)self->event.words, &bytes, &record) && record.kind == OTF1_COMMENT) {
        size_t size = TMILL_MIN(record.value[0], UINT16_MAX);
        tmill__vtf_add_entry(self, &(tmill__vtf_entry){self->event.time, 0, VTF_COMMENT, 1, {(int32_t)size + 1}});
        tmill__buffer_add(&self->sink.text, record.text[0], size);
        tmill__buffer_byte(&self->sink.text, 0);
        tmill__sink_pass(&self->sink);
    } else {
        lose(self, self->event.kind);
    }
    self->catalog->failed |= bytes.failed;
    free(bytes.at);
}

void tmill__vtf_gather_operation(vtf_gathering *self) {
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
    case TMILL_EV_OTF1_RECORD: add_otf1_line(self); break;
    default: lose(self, self->event.kind);
    }
}
