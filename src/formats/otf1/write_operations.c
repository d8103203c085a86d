/* The model's messages, collectives, remote memory access and I/O as OTF 1's records. */
#include "formats/otf1/write.h"

static bool add(otf1_encoder *self, otf1_record record) {
    const otf1_field *fields = tmill__otf1_syntax[record.kind].fields;
    for (unsigned i = 0; fields[i].label; i++)
        if (fields[i].type == OTF1_SOURCE_ID) record.value[i] = self->extras[OTF1_EXTRA_SOURCE];
    tmill__otf1_add(&self->file->out.lines.text, &record, self->file->out.lines.long_form);
    return true;
}

/* Begins the event's record, and adds one of these fields, which may name the event's extras. */
#define ADD(KIND, ...)                                                                                                 \
    (tmill__otf1_begin_record(self, event), add(self, (otf1_record){.kind = (KIND), .value = {__VA_ARGS__}}))

static uint64_t peer(const otf1_encoder *self, uint64_t comm, uint64_t rank) {
    const otf1_writing *writing = self->writing;
    return tmill__otf1_process(writing, tmill__rank_location(&writing->trace->ranks, comm, rank, self->file->location));
}

static uint64_t group(const otf1_encoder *self, uint64_t comm) {
    const otf1_writing *writing = self->writing;
    bool made_up = writing->origin.native && tmill__map_get(&writing->origin.groups, comm) == TMILL_ABSENT;
    return made_up ? self->extras[OTF1_EXTRA_GROUP] : otf1_id(writing, comm);
}

static uint64_t known(uint64_t bytes) { return bytes == TMILL_NONE64 ? 0 : bytes; }

/* `envelope` is a rank, a communicator and a tag. */
static bool add_message(otf1_encoder *self, const tmill__event *event, unsigned kind, const uint64_t *envelope,
                        uint64_t bytes) {
    return ADD(kind, peer(self, envelope[1], envelope[0]), known(bytes), envelope[2], group(self, envelope[1]));
}

static void hold(otf1_encoder *self, tmill__pending *pending, uint64_t key, const tmill__operation *operation) {
    size_t count = 0;
    if (pending->count == TMILL_MAX_PENDING && pending == &self->file->operations)
        tmill__pending_drain(pending, &count);
    self->file->out.lines.text.failed |= !tmill__pending_add(pending, key, operation);
}

static const tmill__operation *take(otf1_encoder *self, unsigned kind, uint64_t scope, uint64_t id) {
    return tmill__pending_take(&self->file->operations, tmill__pending_key(kind, scope, id));
}

/* A probe has the envelope of the receive that matches it. OTF 1 holds only that receive. */
static bool add_matched(otf1_encoder *self, const tmill__event *event) {
    const uint64_t *words = event->words;
    if (event->kind == TMILL_EV_MPI_PROBE) {
        if (words[3] != TMILL_NONE64)
            hold(self, &self->file->operations, tmill__pending_key(TMILL_EV_MPI_MRECV, 0, words[3]),
                 &(tmill__operation){.words = {words[0], words[1], words[2]}});
        return false;
    }
    bool request = event->kind == TMILL_EV_MPI_IMRECV_REQUEST;
    const tmill__operation *probe = take(self, request ? TMILL_EV_MPI_MRECV : event->kind, 0, words[0]);
    if (!probe) return false;
    tmill__operation copy = *probe;
    if (request) hold(self, &self->file->operations, tmill__pending_key(TMILL_EV_MPI_IMRECV, 0, words[1]), &copy);
    return !request && add_message(self, event, OTF1_RECEIVE, copy.words, words[1]);
}

static void begin_collective(otf1_encoder *self, const tmill__event *event, unsigned kind, uint64_t id) {
    otf1_event_file *file = self->file;
    otf1_hole hole = {.keys = tmill__otf1_begin_record(self, event)};
    hole.at = file->out.lines.text.count;
    hole.collective = self->extras[OTF1_EXTRA_COLLECTIVE];
    hole.group = self->extras[OTF1_EXTRA_GROUP];
    hole.record.value[1] = ++file->made_up_ids;
    hole.record.value[6] = self->extras[OTF1_EXTRA_SOURCE];
    if (TMILL_PUSH(file->holes, hole))
        hold(self, &file->collectives, tmill__pending_key(kind, 0, id),
             &(tmill__operation){.kind = (uint8_t)kind, .call = file->holes.count - 1});
    else
        file->out.lines.text.failed = true;
}

/* `fields` are the communicator, the root and the bytes sent and received. A collective whose begin is missing gets a
 * duration of 0. */
static bool end_collective(otf1_encoder *self, const tmill__event *event, unsigned begin_kind, uint64_t id,
                           uint64_t comm, const uint64_t *fields) {
    otf1_event_file *file = self->file;
    const otf1_writing *writing = self->writing;
    uint64_t key = tmill__pending_key(begin_kind, 0, id);
    const tmill__operation *begin = tmill__pending_take(&file->collectives, key);
    if (!begin) {
        begin_collective(self, &(tmill__event){.time = event->time}, begin_kind, id);
        begin = tmill__pending_take(&file->collectives, key);
    }
    if (!begin) return false;
    otf1_hole *hole = &file->holes.at[begin->call];
    uint64_t *value = hole->record.value;
    unsigned code = (unsigned)TMILL_MIN(event->words[0], OTF1_NON_BLOCKING - 1) +
                    (begin_kind == TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST ? OTF1_NON_BLOCKING : 0);
    self->collectives_used |= (uint64_t)1 << code;
    self->extras[OTF1_EXTRA_GROUP] = hole->group;
    hole->record.kind = OTF1_COLLECTIVE_BEGIN;
    value[0] = !writing->origin.native ? code + 1
               : hole->collective      ? hole->collective
                                       : writing->origin.codes.usual[code].id;
    value[2] = group(self, comm);
    value[3] = peer(self, comm, fields[1]);
    value[4] = known(fields[2]);
    value[5] = known(fields[3]);
    return ADD(OTF1_COLLECTIVE_END, value[1]);
}

static bool add_transfer(otf1_encoder *self, const tmill__event *event, unsigned kind, uint64_t bytes, uint64_t id) {
    uint64_t comm = tmill__window_comm(&self->writing->trace->defs, event->words[0]);
    if (kind == OTF1_RMA_END) return ADD(kind, 0, group(self, comm), (uint32_t)id);
    return ADD(kind, self->extras[OTF1_EXTRA_ORIGIN], peer(self, comm, event->words[1]), group(self, comm),
               (uint32_t)id, known(bytes));
}

static uint64_t handle_of(const otf1_encoder *self, uint64_t handle) {
    return self->writing->origin.native ? self->extras[OTF1_EXTRA_HANDLE] : otf1_id(self->writing, handle);
}

static bool add_instant(otf1_encoder *self, const tmill__event *event, uint64_t handle, uint64_t operation,
                        uint64_t bytes) {
    return ADD(OTF1_FILE_OP, tmill__otf1_file(self->writing, handle), handle_of(self, handle), operation, known(bytes));
}

static uint64_t status_flags(uint64_t status) {
    return (status & TMILL_STATUS_FLAG_AVOID_CACHING ? OTF1_DIRECT : 0U) |
           (status & TMILL_STATUS_FLAG_SYNC ? OTF1_SYNCHRONOUS : 0U);
}

static bool begin_io(otf1_encoder *self, const tmill__event *event) {
    const tmill__ev_io_operation_begin *begin = (const void *)event->words;
    uint64_t id = self->writing->origin.native ? begin->matching_id : ++self->file->made_up_ids;
    uint64_t operation = (begin->mode <= TMILL_IO_MODE_WRITE ? OTF1_READ + begin->mode : OTF1_SYNC) |
                         (begin->operation_flags & TMILL_OPERATION_FLAG_NON_BLOCKING ? OTF1_ASYNCHRONOUS : 0U) |
                         (begin->operation_flags & TMILL_OPERATION_FLAG_COLLECTIVE ? OTF1_TOGETHER : 0U);
    bool added = ADD(OTF1_FILE_BEGIN, id);
    hold(self, &self->file->operations, tmill__pending_key(event->kind, begin->handle, begin->matching_id),
         &(tmill__operation){.words = {id, operation, handle_of(self, begin->handle)}});
    return added;
}

static bool end_io(otf1_encoder *self, const tmill__event *event, uint64_t id, uint64_t flags, uint64_t bytes) {
    uint64_t handle = event->words[0];
    const tmill__operation *begin = take(self, TMILL_EV_IO_OPERATION_BEGIN, handle, id);
    return begin &&
           ADD(OTF1_FILE_END, tmill__otf1_file(self->writing, handle), begin->words[0],
               begin->words[2] ? begin->words[2] : handle_of(self, handle), begin->words[1] | flags, known(bytes));
}

static bool add_kept_line(otf1_encoder *self, const tmill__event *event) {
    otf1_record record;
    if (!tmill__otf1_parse_event((const void *)event->words, &self->spare, &record) || record.kind > OTF1_KEY_BYTES)
        return false;
    tmill__otf1_begin_record(self, event);
    otf1_add_line(&self->file->out.lines, &record);
    return true;
}

bool tmill__otf1_add_operation(otf1_encoder *self, const tmill__event *event) {
    const uint64_t *w = event->words;
    switch (event->kind) {
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND: return add_message(self, event, OTF1_SEND, w, w[3]);
    case TMILL_EV_MPI_RECV:
    case TMILL_EV_MPI_IRECV: return add_message(self, event, OTF1_RECEIVE, w, w[3]);
    case TMILL_EV_MPI_PROBE:
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV_REQUEST:
    case TMILL_EV_MPI_IMRECV: return add_matched(self, event);
    case TMILL_EV_MPI_COLLECTIVE_BEGIN:
    case TMILL_EV_RMA_COLLECTIVE_BEGIN: return begin_collective(self, event, event->kind, 0), true;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST: return begin_collective(self, event, event->kind, w[0]), true;
    case TMILL_EV_MPI_COLLECTIVE_END: return end_collective(self, event, TMILL_EV_MPI_COLLECTIVE_BEGIN, 0, w[1], w + 1);
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        return end_collective(self, event, TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST, w[5], w[1], w + 1);
    case TMILL_EV_RMA_COLLECTIVE_END:
        return end_collective(self, event, TMILL_EV_RMA_COLLECTIVE_BEGIN, 0,
                              tmill__window_comm(&self->writing->trace->defs, w[2]), w + 2);
    case TMILL_EV_RMA_PUT: return add_transfer(self, event, OTF1_PUT, w[2], w[3]);
    case TMILL_EV_RMA_GET: return add_transfer(self, event, OTF1_GET, w[2], w[3]);
    case TMILL_EV_RMA_ATOMIC: return add_transfer(self, event, w[3] ? OTF1_PUT : OTF1_GET, w[3] ? w[3] : w[4], w[5]);
    case TMILL_EV_RMA_OP_COMPLETE_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_REMOTE: return add_transfer(self, event, OTF1_RMA_END, 0, w[1]);
    case TMILL_EV_IO_CREATE_HANDLE: return add_instant(self, event, w[0], OTF1_OPEN | status_flags(w[3]), 0);
    case TMILL_EV_IO_DESTROY_HANDLE: return add_instant(self, event, w[0], OTF1_CLOSE, 0);
    case TMILL_EV_IO_DUPLICATE_HANDLE: return add_instant(self, event, w[0], OTF1_DUP | status_flags(w[2]), 0);
    case TMILL_EV_IO_SEEK: return add_instant(self, event, w[0], OTF1_SEEK, w[3]);
    case TMILL_EV_IO_ACQUIRE_LOCK: return add_instant(self, event, w[0], OTF1_LOCK | (w[1] ? OTF1_READ_LOCK : 0), 0);
    case TMILL_EV_IO_RELEASE_LOCK: return add_instant(self, event, w[0], OTF1_UNLOCK | (w[1] ? OTF1_READ_LOCK : 0), 0);
    case TMILL_EV_IO_DELETE_FILE:
        return ADD(OTF1_FILE_OP, otf1_id(self->writing, w[1]), self->extras[OTF1_EXTRA_HANDLE], OTF1_UNLINK);
    case TMILL_EV_IO_OPERATION_BEGIN: return begin_io(self, event);
    case TMILL_EV_IO_OPERATION_COMPLETE: return end_io(self, event, w[2], 0, w[1]);
    case TMILL_EV_IO_OPERATION_CANCELLED: return end_io(self, event, w[1], OTF1_FAILED, 0);
    case TMILL_EV_PROGRAM_BEGIN:
    case TMILL_EV_THREAD_BEGIN: return ADD(OTF1_PROCESS_BEGIN, 0);
    case TMILL_EV_PROGRAM_END:
    case TMILL_EV_THREAD_END: return ADD(OTF1_PROCESS_END, 0);
    case TMILL_EV_OTF1_RECORD: return add_kept_line(self, event);
    default: return false;
    }
}
