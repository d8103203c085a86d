/* Messages, collectives, transfers and I/O. Most are a begin and an end, either of which may be missing.
 *
 * A begin waits in the location's set of pending operations until its end comes. Mostly the end is the very next
 * operation of the batch, and then the two make their row at once. */
#include "tables/extract.h"

#include "engine/handed_io.h"

#include <inttypes.h>

static __attribute__((noinline)) void look_up_peer(tmill__extractor *self, tmill__known_peer *known, uint64_t comm,
                                                   uint64_t rank) {
    const tmill__cell name = tmill__name_cell(&self->texts, TMILL_IS_COMM, comm);
    *known = (tmill__known_peer){.key = comm << 32 | rank,
                                 .location = self->location,
                                 .peer = tmill__rank_location(&self->trace->ranks, comm, rank, self->location->id),
                                 .communicator = name.null ? TMILL_NONE64 : name.value};
}

/* The communicator and the rank are fields of 32 bits. The result is valid until the next call. */
TMILL_INLINE const tmill__known_peer *find_peer(tmill__extractor *self, uint64_t comm, uint64_t rank) {
    const uint64_t key = comm << 32 | rank;
    tmill__known_peer *known = &self->peers[key * 0x9e3779b97f4a7c15 >> (64 - TMILL_KNOWN_PEER_BITS)];
    if (TMILL_UNLIKELY(known->key != key || known->location != self->location)) look_up_peer(self, known, comm, rank);
    return known;
}

/* For a matched receive that lacks its probe. */
static const uint64_t no_envelope[] = {TMILL_NONE32, TMILL_NONE32, TMILL_NONE32};

/* `envelope` is a rank, a communicator and a tag. */
TMILL_INLINE void add_message(tmill__extractor *self, uint64_t time, uint32_t direction, const uint64_t *envelope,
                              uint64_t bytes, uint64_t call) {
    const tmill__known_peer *known = find_peer(self, envelope[1], envelope[0]);
    const tmill__cell cells[] = {tmill__cell_of(time),        tmill__cell_of(direction),
                                 tmill__cell_64(known->peer), tmill__cell_64(known->communicator),
                                 tmill__cell_32(envelope[2]), tmill__cell_64(bytes),
                                 tmill__cell_64(call)};
    tmill__rows_add_event(&self->rows[TMILL_TABLE_MESSAGES], cells, TMILL_COUNT(cells));
}

/* Adds a row that starts with an operation's times and ends with its call; `details` come between. */
TMILL_INLINE void add_span(tmill__extractor *self, tmill__table_kind table, uint64_t start, uint64_t call,
                           const tmill__event *end, const tmill__cell *details, unsigned count) {
    tmill__cell cells[TMILL_MAX_COLUMNS];
    cells[0] = tmill__cell_of(start);
    cells[1] = end ? tmill__cell_of(end->time) : TMILL_NULL;
    cells[2] = end ? tmill__cell_of(end->time - start) : TMILL_NULL;
#pragma GCC unroll 12
    for (unsigned i = 0; i < count; i++) cells[3 + i] = tmill__cell_if(!details[i].null, details[i].value);
    cells[3 + count] = tmill__cell_64(call);
    tmill__rows_add_event(&self->rows[table], cells, 4 + count);
}

static tmill__cell collective_kind(const tmill__extractor *self, unsigned begin_kind) {
    if (begin_kind == TMILL_EV_MPI_COLLECTIVE_BEGIN) return tmill__cell_of(self->words[TMILL_WORD_BLOCKING]);
    return tmill__cell_of(
        self->words[begin_kind == TMILL_EV_RMA_COLLECTIVE_BEGIN ? TMILL_WORD_RMA : TMILL_WORD_NON_BLOCKING]);
}

TMILL_INLINE void add_collective(tmill__extractor *self, unsigned begin_kind, uint64_t start, uint64_t call,
                                 const tmill__event *end) {
    /* An RMA collective has one more field after the operation, and a window for the communicator. */
    const bool rma = begin_kind == TMILL_EV_RMA_COLLECTIVE_BEGIN;
    const tmill__ev_mpi_collective_end *fields = (const void *)(end->words + rma);
    const uint64_t comm = rma ? tmill__window_comm(&self->trace->defs, fields->communicator) : fields->communicator;
    uint32_t *operation = &self->collective_texts[end->words[0] & UINT8_MAX];
    if (TMILL_UNLIKELY(!*operation))
        *operation = tmill__enum_text(&self->texts, TMILL_IS_COLLECTIVE, end->words[0]) + 1;
    const tmill__known_peer *root = find_peer(self, comm, fields->root);
    const tmill__cell details[] = {collective_kind(self, begin_kind),  tmill__cell_of(*operation - 1),
                                   tmill__cell_64(root->communicator), tmill__cell_64(root->peer),
                                   tmill__cell_64(fields->size_sent),  tmill__cell_64(fields->size_received)};
    add_span(self, TMILL_TABLE_COLLECTIVES, start, call, end, details, TMILL_COUNT(details));
}

static void add_unfinished_collective(tmill__extractor *self, const tmill__operation *begin) {
    const tmill__cell details[] = {
        collective_kind(self, begin->kind), TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL, TMILL_NULL};
    add_span(self, TMILL_TABLE_COLLECTIVES, begin->start, begin->call, NULL, details, TMILL_COUNT(details));
}

static void add_transfer(tmill__extractor *self, const tmill__operation *begin, const tmill__event *end) {
    const tmill__ev_rma_put *copy = (const void *)begin->words;
    const tmill__ev_rma_atomic *atomic = (const void *)begin->words;
    bool put = begin->kind == TMILL_EV_RMA_PUT, get = begin->kind == TMILL_EV_RMA_GET;
    const unsigned operation = put ? TMILL_WORD_PUT : get ? TMILL_WORD_GET : TMILL_WORD_ATOMIC;
    const uint64_t sent = put ? copy->bytes : get ? 0 : atomic->bytes_sent;
    const uint64_t received = get ? copy->bytes : put ? 0 : atomic->bytes_received;
    const uint64_t peer = find_peer(self, tmill__window_comm(&self->trace->defs, copy->win), copy->remote)->peer;
    const tmill__cell details[] = {tmill__cell_of(self->words[operation]),
                                   tmill__cell_of(tmill__name_text(&self->texts, TMILL_IS_RMA_WIN, copy->win)),
                                   tmill__cell_64(peer), tmill__cell_64(sent), tmill__cell_64(received)};
    add_span(self, TMILL_TABLE_TRANSFERS, begin->start, begin->call, end, details, TMILL_COUNT(details));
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
        details[OPERATION] = tmill__cell_of(tmill__word_text(texts, io_word(begin->kind)));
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
    add_span(self, TMILL_TABLE_IO, begin->start, begin->call, end, details, TMILL_COUNT(details));
}

/* `id` is the record's matching id. */
static const tmill__handed_operation *find_handed(tmill__extractor *self, const tmill__operation *record, uint64_t id) {
    const tmill__io_record wanted = {self->location->id, record->words[0], id, (int64_t)record->start,
                                     record->kind == TMILL_EV_IO_OPERATION_BEGIN};
    return tmill__find_handed_io(self->texts.selection, wanted, &self->failed);
}

/* An operation that ends on another location has its row where it began. Returns whether it does end. */
static bool add_unfinished_io(tmill__extractor *self, const tmill__operation *begin) {
    const tmill__handed_operation *handed =
        find_handed(self, begin, ((const tmill__ev_io_operation_begin *)begin->words)->matching_id);
    if (!handed) return add_io(self, begin, NULL), false;
    const uint64_t words[] = {begin->words[0], handed->bytes};
    const tmill__event end = {.kind =
                                  handed->cancelled ? TMILL_EV_IO_OPERATION_CANCELLED : TMILL_EV_IO_OPERATION_COMPLETE,
                              .time = (uint64_t)tmill__time_ns(&self->trace->clock, handed->end),
                              .words = words};
    add_io(self, begin, &end);
    return true;
}

size_t tmill__extract_unfinished(tmill__extractor *self) {
    size_t count = 0, ended = 0;
    const tmill__operation *operations = tmill__pending_drain(self->pending, &count);
    for (size_t i = 0; i < count; i++) {
        switch (operations[i].kind) {
        case TMILL_EV_MPI_PROBE: break;
        case TMILL_EV_IO_OPERATION_BEGIN: ended += add_unfinished_io(self, &operations[i]); break;
        case TMILL_EV_RMA_PUT:
        case TMILL_EV_RMA_GET:
        case TMILL_EV_RMA_ATOMIC: add_transfer(self, &operations[i], NULL); break;
        default: add_unfinished_collective(self, &operations[i]);
        }
    }
    return count - ended;
}

/* Keeps an operation until its end comes, which finds it by the kind, scope and id. */
static void hold(tmill__extractor *self, const tmill__operation *operation, unsigned kind, uint64_t scope,
                 uint64_t id) {
    if (self->pending->count == TMILL_MAX_PENDING)
        tmill__warn(&self->trace->diagnostics, TMILL_WARN_IN_FLIGHT, tmill__extract_unfinished(self),
                    self->location->id, 0, "location %" PRIu64, self->location->id);
    self->failed |= !tmill__pending_add(self->pending, tmill__pending_key(kind, scope, id), operation);
}

static const tmill__operation *take(tmill__extractor *self, unsigned kind, uint64_t scope, uint64_t id) {
    return tmill__pending_take(self->pending, tmill__pending_key(kind, scope, id));
}

/* `now` stands in for a begin that is missing. */
static void end_collective(tmill__extractor *self, const tmill__event *end, const tmill__operation *now,
                           unsigned begin_kind, uint64_t id) {
    const tmill__operation *begin = take(self, begin_kind, 0, id);
    if (!begin) begin = now;
    add_collective(self, begin_kind, begin->start, begin->call, end);
}

/* A completion ends every transfer with its window and id, in the order they began. */
static void end_transfers(tmill__extractor *self, const tmill__event *end) {
    for (const tmill__operation *begin; (begin = take(self, TMILL_EV_RMA_PUT, end->words[0], end->words[1]));)
        self->failed |= !TMILL_PUSH(self->ending, begin);
    while (self->ending.count) add_transfer(self, self->ending.at[--self->ending.count], end);
}

bool tmill__is_table_operation(unsigned kind) {
    switch (kind) {
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND:
    case TMILL_EV_MPI_RECV:
    case TMILL_EV_MPI_IRECV:
    case TMILL_EV_MPI_PROBE:
    case TMILL_EV_MPI_MRECV:
    case TMILL_EV_MPI_IMRECV_REQUEST:
    case TMILL_EV_MPI_IMRECV:
    case TMILL_EV_MPI_COLLECTIVE_BEGIN:
    case TMILL_EV_MPI_COLLECTIVE_END:
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
    case TMILL_EV_RMA_COLLECTIVE_BEGIN:
    case TMILL_EV_RMA_COLLECTIVE_END:
    case TMILL_EV_RMA_PUT:
    case TMILL_EV_RMA_GET:
    case TMILL_EV_RMA_ATOMIC:
    case TMILL_EV_RMA_OP_COMPLETE_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING:
    case TMILL_EV_RMA_OP_COMPLETE_REMOTE: return true;
    case TMILL_EV_IO_OPERATION_TEST:
    case TMILL_EV_IO_OPERATION_ISSUED: return false;
    default: return kind >= TMILL_EV_IO_CREATE_HANDLE && kind <= TMILL_EV_IO_TRY_LOCK;
    }
}

static tmill__event event_at(const tmill__batch *batch, uint32_t i) {
    return (tmill__event){.kind = batch->kind[i], .time = batch->time[i], .words = batch->words.at + batch->ref[i]};
}

static bool is_completion(unsigned kind) {
    return kind == TMILL_EV_RMA_OP_COMPLETE_BLOCKING || kind == TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING ||
           kind == TMILL_EV_RMA_OP_COMPLETE_REMOTE;
}

/* Makes the row of `begin`, whose matching id is `id`, if the event `end` ends it and nothing else. */
static bool end_at_once(tmill__extractor *self, const tmill__operation *begin, uint64_t id, const tmill__event *end) {
    if (self->pending->count == TMILL_MAX_PENDING) return false;
    switch (begin->kind) {
    case TMILL_EV_RMA_PUT:
    case TMILL_EV_RMA_GET:
    case TMILL_EV_RMA_ATOMIC: /* a completion also ends any pending transfers with its id */
        if (self->pending->count || !is_completion(end->kind) || end->words[0] != begin->words[0] ||
            end->words[1] != id)
            return false;
        add_transfer(self, begin, end);
        return true;
    case TMILL_EV_IO_OPERATION_BEGIN:
        if (end->kind != TMILL_EV_IO_OPERATION_COMPLETE || end->words[0] != begin->words[0] || end->words[2] != id)
            return false;
        add_io(self, begin, end);
        return true;
    default: return false;
    }
}

/* Takes any operation but a plain send or receive, and perhaps the one after it. Returns the next place. It stays out
 * of line, so that the loop over messages has the registers. */
static __attribute__((noinline)) const uint32_t *add_operation(tmill__extractor *self, const tmill__batch *batch,
                                                               const uint32_t *place, const uint32_t *end) {
    const tmill__event this_event = event_at(batch, *place), *event = &this_event;
    const uint64_t call = tmill__enclosing_call(self, *place);
    const tmill__operation *begin = NULL;
    tmill__operation now; /* a compiler clears a whole struct of this size slowly */
    now.kind = event->kind;
    now.start = event->time;
    now.call = call;
    now.order = now.link = 0;
    const uint64_t *const words = now.words;
    const size_t plain = tmill__events[event->kind].plain;
    const uint64_t id = plain ? event->words[plain - 1] : 0; /* a request or matching id is the last field */
#pragma GCC unroll 6
    for (size_t i = 0; i < TMILL_COUNT(now.words); i++) now.words[i] = i < plain ? event->words[i] : 0;
    if (place + 1 < end) {
        const tmill__event following = event_at(batch, place[1]);
        if (end_at_once(self, &now, id, &following)) return place + 2;
    }
    switch (event->kind) {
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
        add_message(self, event->time, self->words[TMILL_WORD_RECV], begin ? begin->words : no_envelope, now.words[1],
                    call);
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
        if (begin || !find_handed(self, &now, id)) add_io(self, begin ? begin : &now, event);
        break;
    default: add_io(self, &now, event);
    }
    return place + 1;
}

void tmill__extract_operations(tmill__extractor *self, const tmill__batch *batch) {
    if (!tmill__find_events(&self->places, batch, &self->operations)) {
        self->failed = true;
        return;
    }
    const uint32_t *next = self->places.at, *const end = next + self->places.count;
    while (next < end) {
        const uint32_t i = *next;
        const unsigned kind = batch->kind[i];
        const bool sends = kind == TMILL_EV_MPI_SEND || kind == TMILL_EV_MPI_ISEND;
        if (sends || kind == TMILL_EV_MPI_RECV || kind == TMILL_EV_MPI_IRECV) {
            const uint64_t *words = batch->words.at + batch->ref[i]; /* the envelope, and then the length */
            add_message(self, batch->time[i], self->words[sends ? TMILL_WORD_SEND : TMILL_WORD_RECV], words, words[3],
                        tmill__enclosing_call(self, i));
            next++;
        } else if (kind == TMILL_EV_MPI_COLLECTIVE_BEGIN && next + 1 < end &&
                   batch->kind[next[1]] == TMILL_EV_MPI_COLLECTIVE_END && self->pending->count < TMILL_MAX_PENDING) {
            const tmill__event ending = event_at(batch, next[1]);
            add_collective(self, kind, batch->time[i], tmill__enclosing_call(self, i), &ending);
            next += 2;
        } else {
            next = add_operation(self, batch, next, end);
        }
    }
}
