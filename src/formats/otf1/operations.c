/* Messages, collectives, remote memory access, file operations and key-values as the model's events. */
#include "formats/otf1/cursor.h"

#include <inttypes.h>

enum { MOST_KEYS = 1000 };

void tmill__otf1_emit(otf1_cursor *self, tmill__batch *batch, unsigned kind, const uint64_t *words) {
    tmill__event event = {(uint8_t)kind,      (uint32_t)self->attributes.count, self->in.time, words[0], words,
                          self->attributes.at};
    self->failed |= !tmill__batch_add(batch, &event);
    self->attributes.count = 0;
}

void tmill__otf1_add_extra(otf1_cursor *self, unsigned extra, uint64_t value) {
    uint64_t type = extra == OTF1_EXTRA_SOURCE ? TMILL_VALUE_TYPE_SOURCE_CODE_LOCATION : TMILL_VALUE_TYPE_UINT64;
    if (value)
        self->failed |= !TMILL_PUSH(self->attributes, (tmill__attribute){self->model->extras[extra], type, value});
}

/* Keeps the record's line as an event, for records that the model has no counterpart of. */
static void keep_line(otf1_cursor *self, tmill__batch *batch) {
    tmill__words words = {0};
    self->line.count = 0;
    tmill__otf1_add(&self->line, &self->in.record, false);
    if (self->line.failed || !TMILL_RESERVE(words, self->line.count)) {
        self->failed = true;
        return;
    }
    words.at[0] = self->line.count - 1;
    for (size_t i = 1; i < self->line.count; i++) words.at[i] = (uint8_t)self->line.at[i - 1];
    tmill__otf1_emit(self, batch, TMILL_EV_OTF1_RECORD, words.at);
    free(words.at);
}

static void add_key(otf1_cursor *self, tmill__batch *batch) {
    static const uint8_t bits[] = {8, 8, 8, 16, 16, 32, 32, 64, 64, 32, 64};
    const uint64_t *value = self->in.record.value;
    uint64_t type = tmill__otf1_attribute_type(value[1]);
    size_t count = self->attributes.count;
    if (type && count < MOST_KEYS) {
        tmill__attribute attribute = {value[0], type, value[2] & UINT64_MAX >> (64 - bits[value[1]])};
        self->failed |= !TMILL_PUSH(self->attributes, attribute);
        return;
    }
    self->attributes.count = 0; /* they wait for the record itself */
    keep_line(self, batch);
    self->attributes.count = count;
}

static uint64_t rank_of(const otf1_cursor *self, uint64_t group, uint64_t process) {
    return tmill__otf1_rank(self->model, (uint32_t)group, (uint32_t)process, self->in.process);
}

/* The group's own communicator if it is defined and `fits`, and otherwise that of all processes. */
static uint64_t communicator(otf1_cursor *self, uint64_t group, bool fits) {
    if (fits && group != self->model->world && tmill__defs_find(self->model->defs, TMILL_DEF_COMM, group)) return group;
    tmill__otf1_add_extra(self, OTF1_EXTRA_GROUP, group);
    return self->model->world;
}

/* The send and the receive of a message must choose the same communicator, or they would not match. */
static void add_message(otf1_cursor *self, tmill__batch *batch, unsigned kind) {
    const uint64_t *value = self->in.record.value;
    bool fits =
        rank_of(self, value[3], value[0]) != TMILL_NONE32 && rank_of(self, value[3], self->in.process) != TMILL_NONE32;
    uint64_t comm = communicator(self, value[3], fits);
    tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, value[4]);
    tmill__otf1_emit(self, batch, kind, (uint64_t[]){rank_of(self, comm, value[0]), comm, value[2], value[1]});
}

static void add_transfer(otf1_cursor *self, tmill__batch *batch, unsigned kind) {
    const uint64_t *value = self->in.record.value;
    uint64_t window = communicator(self, value[2], true);
    if (value[0] != self->in.process) tmill__otf1_add_extra(self, OTF1_EXTRA_ORIGIN, value[0]);
    tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, value[5]);
    tmill__otf1_emit(self, batch, kind, (uint64_t[]){window, rank_of(self, window, value[1]), value[4], value[3]});
}

static void end_transfers(otf1_cursor *self, tmill__batch *batch) {
    const uint64_t *value = self->in.record.value;
    if (value[0] && value[0] != self->in.process) { /* it ends those of another process */
        keep_line(self, batch);
        return;
    }
    uint64_t window = communicator(self, value[1], true);
    tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, value[3]);
    tmill__otf1_emit(self, batch, TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING, (uint64_t[]){window, value[2]});
}

static uint64_t make_up_id(otf1_cursor *self) { return (uint64_t)1 << 48 | self->made_up_ids++; }

static void end_after(otf1_cursor *self, uint64_t duration, otf1_ending ending) {
    ending.time = tmill__add_ticks(self->in.time, duration);
    ending.depth = tmill__pairer_depth(&self->calls);
    if (!TMILL_PUSH(self->endings, ending)) {
        self->failed = true;
        return;
    }
    otf1_ending *at = &self->endings.at[self->endings.count - 1];
    for (; at > self->endings.at && at[-1].time <= ending.time; at--) at[0] = at[-1];
    *at = ending;
}

/* `fields` are the group, the root and the bytes sent and received. The model has them at the end. */
static otf1_ending begin_collective(otf1_cursor *self, tmill__batch *batch, const uint64_t *fields, uint64_t id) {
    const otf1_codes *codes = &self->model->codes;
    const uint64_t *value = self->in.record.value;
    uint32_t code = tmill__id_map_get(&codes->collectives, value[0]);
    if (code == TMILL_ABSENT) code = TMILL_COLLECTIVE_BARRIER;
    if (self->in_collective) code |= OTF1_NON_BLOCKING;
    if (codes->usual[code].id != value[0]) tmill__otf1_add_extra(self, OTF1_EXTRA_COLLECTIVE, value[0]);
    uint64_t comm = communicator(self, fields[0], true),
             root = fields[1] ? rank_of(self, comm, fields[1]) : TMILL_NONE32;
    bool blocking = code < OTF1_NON_BLOCKING;
    self->in_collective |= blocking;
    tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, value[6]);
    tmill__otf1_emit(self, batch, blocking ? TMILL_EV_MPI_COLLECTIVE_BEGIN : TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST,
                     &id);
    return (otf1_ending){.kind = blocking ? TMILL_EV_MPI_COLLECTIVE_END : TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE,
                         .words = {code % OTF1_NON_BLOCKING, comm, root, fields[2], fields[3], id}};
}

static void hold_collective(otf1_cursor *self, tmill__batch *batch) {
    const uint64_t *value = self->in.record.value;
    size_t count = 0;
    if (self->collectives.count == TMILL_MAX_PENDING) tmill__pending_drain(&self->collectives, &count);
    tmill__warn(&self->in.archive->trace->diagnostics, TMILL_WARN_IN_FLIGHT, count, self->in.process, 0, "location %u",
                self->in.process);
    otf1_ending ending = begin_collective(self, batch, value + 2, value[1]);
    tmill__operation operation = {.kind = ending.kind};
    memcpy(operation.words, ending.words, sizeof operation.words);
    self->failed |= !tmill__pending_add(&self->collectives, value[1], &operation);
}

static void end_collective(otf1_cursor *self, tmill__batch *batch) {
    const tmill__operation *begun = tmill__pending_take(&self->collectives, self->in.record.value[0]);
    if (begun && begun->kind == TMILL_EV_MPI_COLLECTIVE_END) self->in_collective = false;
    if (begun)
        tmill__otf1_emit(self, batch, begun->kind, begun->words);
    else
        keep_line(self, batch);
}

typedef struct {
    uint64_t file, handle, operation, bytes, source, id;
} file_operation;

/* The event with which the model starts or states an operation; OTF1_DROPPED if it has none. */
static unsigned describe(const otf1_cursor *self, const file_operation *about, uint64_t words[5]) {
    uint64_t flags = about->operation, code = flags & OTF1_OPERATION_BITS;
    uint64_t status = (flags & OTF1_DIRECT ? TMILL_STATUS_FLAG_AVOID_CACHING : 0U) |
                      (flags & OTF1_SYNCHRONOUS ? TMILL_STATUS_FLAG_SYNC : 0U);
    const tmill__def_io_handle *handle = NULL;
    words[0] = about->file;
    switch (flags & OTF1_FAILED ? OTF1_OPERATION_BITS : code) {
    case OTF1_OPEN: return words[1] = TMILL_ACCESS_READ_WRITE, words[3] = status, TMILL_EV_IO_CREATE_HANDLE;
    case OTF1_CLOSE: return TMILL_EV_IO_DESTROY_HANDLE;
    case OTF1_SEEK: return words[1] = words[3] = about->bytes, TMILL_EV_IO_SEEK;
    case OTF1_DUP: return words[1] = about->file, words[2] = status, TMILL_EV_IO_DUPLICATE_HANDLE;
    case OTF1_LOCK:
    case OTF1_UNLOCK:
        words[1] = flags & OTF1_READ_LOCK ? TMILL_LOCK_SHARED : TMILL_LOCK_EXCLUSIVE;
        return code == OTF1_LOCK ? TMILL_EV_IO_ACQUIRE_LOCK : TMILL_EV_IO_RELEASE_LOCK;
    case OTF1_UNLINK:
        handle = tmill__defs_find(self->model->defs, TMILL_DEF_IO_HANDLE, about->file);
        return words[0] = handle ? handle->io_paradigm : UINT8_MAX, words[1] = about->file, TMILL_EV_IO_DELETE_FILE;
    case OTF1_READ:
    case OTF1_WRITE:
    case OTF1_SYNC:
        words[1] = code == OTF1_SYNC ? TMILL_IO_MODE_FLUSH : code - OTF1_READ;
        words[2] = (flags & OTF1_ASYNCHRONOUS ? TMILL_OPERATION_FLAG_NON_BLOCKING : 0U) |
                   (flags & OTF1_TOGETHER ? TMILL_OPERATION_FLAG_COLLECTIVE : 0U);
        return words[3] = about->bytes, words[4] = about->id, TMILL_EV_IO_OPERATION_BEGIN;
    default: return OTF1_DROPPED;
    }
}

/* `begun` is the place among the held events of the line that began it, or NULL. */
static void add_file_operation(otf1_cursor *self, tmill__batch *batch, const file_operation *about, uint64_t duration,
                               const tmill__operation *begun) {
    uint64_t words[5] = {0};
    unsigned kind = describe(self, about, words);
    otf1_ending ending = {.kind = TMILL_EV_IO_OPERATION_COMPLETE, .words = {about->file, about->bytes, about->id}};
    if (kind == OTF1_DROPPED) {
        keep_line(self, batch);
        return;
    }
    bool lasts = kind == TMILL_EV_IO_OPERATION_BEGIN;
    if (begun) {
        batch->kind[begun->call] = lasts ? TMILL_EV_IO_OPERATION_BEGIN : OTF1_DROPPED;
        batch->ref[begun->call] = (uint32_t)batch->words.count;
        for (size_t i = 0; i < TMILL_COUNT(words); i++) self->failed |= !TMILL_PUSH(batch->words, words[i]);
    }
    tmill__otf1_add_extra(self, OTF1_EXTRA_HANDLE, about->handle);
    tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, about->source || !begun ? about->source : begun->words[0]);
    tmill__otf1_emit(self, batch, lasts && begun ? ending.kind : kind, lasts && begun ? ending.words : words);
    if (lasts && !begun) end_after(self, duration, ending);
}

static void begin_file_operation(otf1_cursor *self, tmill__batch *batch) {
    const uint64_t *value = self->in.record.value;
    tmill__operation operation = {.call = batch->count, .words = {value[1]}};
    self->failed |= !tmill__pending_add(&self->file_operations, value[0], &operation);
    keep_line(self, batch);
}

static void end_file_operation(otf1_cursor *self, tmill__batch *batch, const file_operation *about) {
    add_file_operation(self, batch, about, 0, tmill__pending_take(&self->file_operations, about->id));
}

static void add_lifetime(otf1_cursor *self, tmill__batch *batch, bool begins) {
    const otf1_process *own = &self->model->processes.at[tmill__id_map_get(&self->model->place_of, self->in.process)];
    if (own->root != own->id)
        tmill__otf1_emit(self, batch, begins ? TMILL_EV_THREAD_BEGIN : TMILL_EV_THREAD_END,
                         (uint64_t[]){TMILL_NONE32, TMILL_NONE64});
    else if (begins)
        tmill__otf1_emit(self, batch, TMILL_EV_PROGRAM_BEGIN, (uint64_t[]){own->name, 0});
    else
        tmill__otf1_emit(self, batch, TMILL_EV_PROGRAM_END, (uint64_t[]){INT64_MAX}); /* an unknown exit status */
}

static void skip_snapshot(otf1_cursor *self) {
    const otf1_input *in = &self->in;
    self->attributes.count = 0;
    tmill__warn(&in->archive->trace->diagnostics, TMILL_WARN_SNAPSHOT, 1, in->process, in->time,
                "location %" PRIu32 ", tick %" PRIu64, in->process, in->time);
}

void tmill__otf1_translate(otf1_cursor *self, tmill__batch *batch) {
    const uint64_t *v = self->in.record.value;
    switch (self->in.record.kind) {
    case OTF1_KEY:
    case OTF1_KEY_BYTES: add_key(self, batch); break;
    case OTF1_SEND: add_message(self, batch, TMILL_EV_MPI_SEND); break;
    case OTF1_RECEIVE: add_message(self, batch, TMILL_EV_MPI_RECV); break;
    case OTF1_COLLECTIVE: end_after(self, v[5], begin_collective(self, batch, v + 1, make_up_id(self))); break;
    case OTF1_COLLECTIVE_BEGIN: hold_collective(self, batch); break;
    case OTF1_COLLECTIVE_END: end_collective(self, batch); break;
    case OTF1_FILE_OP:
        add_file_operation(self, batch, &(file_operation){v[0], v[1], v[2], v[3], v[5], make_up_id(self)}, v[4], NULL);
        break;
    case OTF1_FILE_BEGIN:
    case OTF1_OLD_FILE_BEGIN: begin_file_operation(self, batch); break;
    case OTF1_FILE_END: end_file_operation(self, batch, &(file_operation){v[0], v[2], v[3], v[4], v[5], v[1]}); break;
    case OTF1_OLD_FILE_END: end_file_operation(self, batch, &(file_operation){v[0], 0, v[2], v[3], v[4], v[1]}); break;
    case OTF1_PUT:
    case OTF1_PUT_REMOTE_END: add_transfer(self, batch, TMILL_EV_RMA_PUT); break;
    case OTF1_GET: add_transfer(self, batch, TMILL_EV_RMA_GET); break;
    case OTF1_RMA_END: end_transfers(self, batch); break;
    case OTF1_PROCESS_BEGIN:
    case OTF1_PROCESS_END: add_lifetime(self, batch, self->in.record.kind == OTF1_PROCESS_BEGIN); break;
    default:
        if (self->in.record.kind >= OTF1_SNAP_COMMENT && self->in.record.kind <= OTF1_SNAP_COUNTER)
            skip_snapshot(self);
        else
            keep_line(self, batch);
    }
}
