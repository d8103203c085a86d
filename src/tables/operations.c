/* Messages, collectives, transfers and I/O. Most are a begin and an end, either of which may be missing. */
#include "tables/extract.h"

#include <inttypes.h>

static tmill__cell word(tmill__extractor *self, const char *text) {
    return tmill__cell_of(tmill__word_text(&self->texts, text));
}

static tmill__cell peer(const tmill__extractor *self, uint64_t comm, uint64_t rank) {
    return tmill__cell_64(tmill__rank_location(&self->trace->ranks, comm, rank, self->location->id));
}

/* `envelope` is a rank, a communicator and a tag, or NULL if a matched receive lacks its probe. */
static void add_message(tmill__extractor *self, uint64_t time, const char *direction, const uint64_t *envelope,
                        uint64_t bytes, uint64_t call) {
    const tmill__cell cells[] = {tmill__cell_of(time),
                                 word(self, direction),
                                 envelope ? peer(self, envelope[1], envelope[0]) : TMILL_NULL,
                                 envelope ? tmill__name_cell(&self->texts, TMILL_IS_COMM, envelope[1]) : TMILL_NULL,
                                 envelope ? tmill__cell_32(envelope[2]) : TMILL_NULL,
                                 tmill__cell_64(bytes),
                                 tmill__cell_64(call)};
    tmill__rows_add(&self->rows[TMILL_TABLE_MESSAGES], cells);
}

/* Adds a row that starts with an operation's times and ends with its call; `details` come between. */
static void add_span(tmill__extractor *self, tmill__table_kind table, const tmill__operation *begin,
                     const tmill__event *end, const tmill__cell *details, size_t count) {
    tmill__cell cells[TMILL_MAX_COLUMNS] = {tmill__cell_of(begin->start), end ? tmill__cell_of(end->time) : TMILL_NULL,
                                            end ? tmill__cell_of(end->time - begin->start) : TMILL_NULL};
    memcpy(cells + 3, details, count * sizeof *details);
    cells[3 + count] = tmill__cell_64(begin->call);
    tmill__rows_add(&self->rows[table], cells);
}

static void add_collective(tmill__extractor *self, const tmill__operation *begin, const tmill__event *end) {
    bool rma = begin->kind == TMILL_EV_RMA_COLLECTIVE_BEGIN;
    const char *kind = rma ? "rma" : begin->kind == TMILL_EV_MPI_COLLECTIVE_BEGIN ? "blocking" : "non_blocking";
    tmill__cell details[] = {word(self, kind), TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL};
    if (end) {
        /* An RMA collective has one more field after the operation, and a window for the communicator. */
        const tmill__ev_mpi_collective_end *fields = (const void *)(end->words + rma);
        uint64_t comm = rma ? tmill__window_comm(&self->trace->defs, fields->communicator) : fields->communicator;
        details[1] = tmill__cell_of(tmill__enum_text(&self->texts, TMILL_IS_COLLECTIVE, end->words[0]));
        details[2] = tmill__name_cell(&self->texts, TMILL_IS_COMM, comm);
        details[3] = peer(self, comm, fields->root);
        details[4] = tmill__cell_64(fields->size_sent);
        details[5] = tmill__cell_64(fields->size_received);
    }
    add_span(self, TMILL_TABLE_COLLECTIVES, begin, end, details, TMILL_COUNT(details));
}

static void add_transfer(tmill__extractor *self, const tmill__operation *begin, const tmill__event *end) {
    const tmill__ev_rma_put *copy = (const void *)begin->words;
    const tmill__ev_rma_atomic *atomic = (const void *)begin->words;
    bool put = begin->kind == TMILL_EV_RMA_PUT, get = begin->kind == TMILL_EV_RMA_GET;
    const tmill__cell details[] = {word(self, put   ? "put"
                                              : get ? "get"
                                                    : "atomic"),
                                   tmill__cell_of(tmill__name_text(&self->texts, TMILL_IS_RMA_WIN, copy->win)),
                                   peer(self, tmill__window_comm(&self->trace->defs, copy->win), copy->remote),
                                   tmill__cell_64(put   ? copy->bytes
                                                  : get ? 0
                                                        : atomic->bytes_sent),
                                   tmill__cell_64(get   ? copy->bytes
                                                  : put ? 0
                                                        : atomic->bytes_received)};
    add_span(self, TMILL_TABLE_TRANSFERS, begin, end, details, TMILL_COUNT(details));
}

static const char *io_word(unsigned kind) {
    switch (kind) {
    case TMILL_EV_IO_CREATE_HANDLE: return "open";
    case TMILL_EV_IO_DESTROY_HANDLE: return "close";
    case TMILL_EV_IO_DUPLICATE_HANDLE: return "duplicate";
    case TMILL_EV_IO_SEEK: return "seek";
    case TMILL_EV_IO_CHANGE_STATUS_FLAGS: return "change_flags";
    case TMILL_EV_IO_DELETE_FILE: return "delete";
    case TMILL_EV_IO_ACQUIRE_LOCK: return "lock";
    case TMILL_EV_IO_TRY_LOCK: return "try_lock";
    case TMILL_EV_IO_RELEASE_LOCK: return "unlock";
    default: return "unknown"; /* an end without its begin */
    }
}

static void add_io(tmill__extractor *self, const tmill__operation *begin, const tmill__event *end) {
    enum { OPERATION, PARADIGM, FILE_NAME, HANDLE, REQUESTED, BYTES, OFFSET };
    tmill__texts *texts = &self->texts;
    tmill__cell details[] = {TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL};
    if (begin->kind == TMILL_EV_IO_OPERATION_BEGIN) {
        const tmill__ev_io_operation_begin *request = (const void *)begin->words;
        details[OPERATION] = tmill__cell_of(tmill__enum_text(texts, TMILL_IS_IO_MODE, request->mode));
        details[REQUESTED] = tmill__cell_64(request->bytes_request);
    } else {
        details[OPERATION] = word(self, io_word(begin->kind));
    }
    if (begin->kind == TMILL_EV_IO_DELETE_FILE) {
        const tmill__ev_io_delete_file *deletion = (const void *)begin->words;
        details[PARADIGM] = tmill__name_cell(texts, TMILL_IS_IO_PARADIGM, deletion->io_paradigm);
        details[FILE_NAME] = tmill__name_cell(texts, TMILL_IS_IO_FILE, deletion->file);
    } else {
        const tmill__def_io_handle *handle = tmill__defs_find(&self->trace->defs, TMILL_DEF_IO_HANDLE, begin->words[0]);
        if (handle) details[PARADIGM] = tmill__name_cell(texts, TMILL_IS_IO_PARADIGM, handle->io_paradigm);
        if (handle) details[FILE_NAME] = tmill__name_cell(texts, TMILL_IS_IO_FILE, handle->file);
        if (details[FILE_NAME].null) details[FILE_NAME] = tmill__name_cell(texts, TMILL_IS_IO_HANDLE, begin->words[0]);
        details[HANDLE] = tmill__cell_32(begin->words[0]);
    }
    if (end && end->kind == TMILL_EV_IO_OPERATION_COMPLETE)
        details[BYTES] = tmill__cell_64(((const tmill__ev_io_operation_complete *)end->words)->bytes_result);
    if (begin->kind == TMILL_EV_IO_SEEK)
        details[OFFSET] = tmill__cell_64(((const tmill__ev_io_seek *)begin->words)->offset_result);
    add_span(self, TMILL_TABLE_IO, begin, end, details, TMILL_COUNT(details));
}

void tmill__extract_unfinished(tmill__extractor *self) {
    size_t count = 0;
    const tmill__operation *operations = tmill__pending_drain(self->pending, &count);
    for (size_t i = 0; i < count; i++) {
        switch (operations[i].kind) {
        case TMILL_EV_MPI_PROBE: break;
        case TMILL_EV_IO_OPERATION_BEGIN: add_io(self, &operations[i], NULL); break;
        case TMILL_EV_RMA_PUT:
        case TMILL_EV_RMA_GET:
        case TMILL_EV_RMA_ATOMIC: add_transfer(self, &operations[i], NULL); break;
        default: add_collective(self, &operations[i], NULL);
        }
    }
}

static void hold(tmill__extractor *self, const tmill__operation *operation, unsigned kind, uint64_t scope,
                 uint64_t id) {
    if (self->pending->count == TMILL_MAX_PENDING) {
        tmill__warn(&self->trace->diagnostics, TMILL_WARN_IN_FLIGHT, TMILL_MAX_PENDING, self->location->id, 0,
                    "location %" PRIu64, self->location->id);
        tmill__extract_unfinished(self);
    }
    self->failed |= !tmill__pending_add(self->pending, tmill__pending_key(kind, scope, id), operation);
}

static const tmill__operation *take(tmill__extractor *self, unsigned kind, uint64_t scope, uint64_t id) {
    return tmill__pending_take(self->pending, tmill__pending_key(kind, scope, id));
}

static void end_collective(tmill__extractor *self, const tmill__event *end, tmill__operation *now, unsigned begin_kind,
                           uint64_t id) {
    const tmill__operation *begin = take(self, begin_kind, 0, id);
    now->kind = (uint8_t)begin_kind;
    add_collective(self, begin ? begin : now, end);
}

static void end_transfers(tmill__extractor *self, const tmill__event *end) {
    for (const tmill__operation *begin; (begin = take(self, TMILL_EV_RMA_PUT, end->words[0], end->words[1]));)
        self->failed |= !TMILL_PUSH(self->ending, begin);
    while (self->ending.count) add_transfer(self, self->ending.at[--self->ending.count], end);
}

void tmill__extract_operation(tmill__extractor *self, const tmill__event *event, uint64_t call) {
    if (event->kind >= TMILL_EV_THREAD_FORK && event->kind < TMILL_EV_IO_CREATE_HANDLE)
        return; /* common, and in no table */
    const uint64_t *words = event->words;
    const tmill__operation *begin = NULL;
    tmill__operation now = {.kind = event->kind, .start = event->time, .call = call};
    size_t plain = TMILL_MIN(tmill__events[event->kind].plain, TMILL_COUNT(now.words));
    if (!plain) words = now.words;
    for (size_t i = 0; i < plain; i++) now.words[i] = words[i];
    uint64_t id = words[plain - (plain > 0)]; /* a request or matching id is the last field */
    switch (event->kind) {
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND: add_message(self, event->time, "send", now.words, now.words[3], call); break;
    case TMILL_EV_MPI_RECV:
    case TMILL_EV_MPI_IRECV: add_message(self, event->time, "recv", now.words, now.words[3], call); break;
    case TMILL_EV_MPI_PROBE:
        if (id != TMILL_NONE64) hold(self, &now, TMILL_EV_MPI_MRECV, 0, id);
        break;
    case TMILL_EV_MPI_IMRECV_REQUEST:
        if (!(begin = take(self, TMILL_EV_MPI_MRECV, 0, words[0]))) break;
        now = *begin;
        hold(self, &now, TMILL_EV_MPI_IMRECV, 0, id);
        break;
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV:
        begin = take(self, event->kind, 0, words[0]);
        add_message(self, event->time, "recv", begin ? begin->words : NULL, now.words[1], call);
        break;
    case TMILL_EV_MPI_COLLECTIVE_BEGIN:
    case TMILL_EV_RMA_COLLECTIVE_BEGIN:
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST: hold(self, &now, event->kind, 0, id); break;
    case TMILL_EV_MPI_COLLECTIVE_END: end_collective(self, event, &now, TMILL_EV_MPI_COLLECTIVE_BEGIN, 0); break;
    case TMILL_EV_RMA_COLLECTIVE_END: end_collective(self, event, &now, TMILL_EV_RMA_COLLECTIVE_BEGIN, 0); break;
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        end_collective(self, event, &now, TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST, id);
        break;
    case TMILL_EV_RMA_PUT:
    case TMILL_EV_RMA_GET:
    case TMILL_EV_RMA_ATOMIC: hold(self, &now, TMILL_EV_RMA_PUT, words[0], id); break;
    case TMILL_EV_RMA_OP_COMPLETE_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_REMOTE: end_transfers(self, event); break;
    case TMILL_EV_IO_OPERATION_BEGIN: hold(self, &now, event->kind, words[0], id); break;
    case TMILL_EV_IO_OPERATION_COMPLETE:
    case TMILL_EV_IO_OPERATION_CANCELLED:
        begin = take(self, TMILL_EV_IO_OPERATION_BEGIN, words[0], id);
        add_io(self, begin ? begin : &now, event);
        break;
    case TMILL_EV_IO_OPERATION_TEST:
    case TMILL_EV_IO_OPERATION_ISSUED: break;
    default:
        if (event->kind >= TMILL_EV_IO_CREATE_HANDLE && event->kind <= TMILL_EV_IO_TRY_LOCK) add_io(self, &now, event);
    }
}
