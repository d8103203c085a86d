/* Records one location's events. The program appends them to a small batch. A full batch is added to a block, and a
 * full block is encoded on the program's own thread and appended to the process's file. The track also follows the call
 * stack, so that each block can start with the calls that are open, and be read without the blocks before it. */
#include "record/recorder_state.h"

#include "engine/task_stacks.h"
#include "formats/tmill/codec/codec.h"
#include "formats/tmill/container/opening.h"

#include <errno.h>
#include <inttypes.h>

/* A batch stays in the first-level cache. The limits of a block bound the memory that encoding it takes. */
enum {
    BATCH_EVENTS = 1 << 10,
    BATCH_WORDS = 1 << 11,
    BLOCK_WORDS = 192 << 10,
    BLOCK_SHAPES = 16 << 10,
    MOST_EVENT_WORDS = 1 << 20,
    DEEPEST_FOLLOWED = 1 << 16
};

typedef struct {
    tmill__track head;
    tmill__recorder *recorder;
    uint64_t location;

    /* The lock guards the rest, and any change to the batch but appending within its capacity. */
    pthread_mutex_t lock;
    uint32_t flushed;   /* the batch's events that a flush has taken */
    tmill__batch rest;  /* a copy of those that follow them */
    tmill__words stack; /* the open calls, as tmill__add_opening() writes them */
    bool untidy;        /* a leave did not match or a task was switched, so the stack is not known */
    size_t attributed;  /* the depth of the outermost open call that has attributes, or 0 */
    tmill__block block;
    tmill__block_encoder encoder;
    tmill__buffer bytes;
} track_state;

static void start_segment(track_state *self) {
    bool has_opening = !self->untidy && !self->attributed && self->stack.count <= TMILL_LARGEST_OPENING;
    tmill__block_start_segment(&self->block, self->location, has_opening ? TMILL_PAIRING_VERSION : 0);
    if (!has_opening) return;
    tmill__buffer_varint(&self->block.openings, self->stack.count);
    for (size_t i = 0; i < self->stack.count; i++) tmill__buffer_varint(&self->block.openings, self->stack.at[i]);
}

/* Applies a batch's enters and leaves to the stack. Returns false if a leave does not match, or the stack is too deep;
 * the stack is then unknown until a reader pairs the events. */
static bool follow_calls(tmill__words *stack, const tmill__batch *batch) {
    if (!TMILL_RESERVE(*stack, batch->count)) return false;
    uint64_t *const base = stack->at, *top = base + stack->count;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        unsigned kind = batch->kind[i];
        uint64_t code = (uint64_t)batch->ref[i] << 1;
        if (!tmill__is_call_edge(kind)) {
            if ((kind | 1) != TMILL_EV_CALLING_CONTEXT_LEAVE) continue;
            code = batch->words.at[batch->ref[i]] << 1 | 1;
        }
        if (!(kind & 1))
            *top++ = code;
        else if (top == base || *--top != code)
            return false;
    }
    stack->count = (size_t)(top - base);
    return stack->count <= DEEPEST_FOLLOWED;
}

/* An opening holds no attributes, so none is written while a call that has some is open. */
static void follow_attributes(track_state *self, const tmill__batch *batch) {
    if (!self->attributed && !batch->lists.count) return;
    size_t depth = self->stack.count, list = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const unsigned kind = batch->kind[i];
        const bool has_list = list < batch->lists.count && batch->lists.at[list].event == i;
        list += has_list;
        if (!tmill__is_call_edge(kind) && (kind | 1) != TMILL_EV_CALLING_CONTEXT_LEAVE) continue;
        depth = kind & 1 ? depth - 1 : depth + 1;
        if (depth < self->attributed) self->attributed = 0;
        if (!(kind & 1) && has_list && !self->attributed) self->attributed = depth;
    }
}

static void write_block(track_state *self) {
    if (self->block.segments.count && tmill__recorder_is_running(self->recorder)) {
        self->bytes.count = 0;
        tmill__encode_block(&self->encoder, &self->block, &self->bytes);
        tmill__recorder_write(self->recorder, &self->bytes);
    }
    tmill__block_clear(&self->block);
}

static void add_to_block(track_state *self, tmill__batch *batch) {
    tmill__block *block = &self->block;
    if (!batch->count || atomic_load_explicit(&self->recorder->stopped, memory_order_relaxed)) return;
    if (!block->segments.count) start_segment(self);
    follow_attributes(self, batch);
    self->untidy = self->untidy || tmill__switches_tasks(batch) || !follow_calls(&self->stack, batch);
    tmill__round_batch(&self->recorder->grid, batch);
    tmill__block_add_batch(block, batch);
    if (block->failed)
        tmill__recorder_no_memory(self->recorder);
    else if (block->tokens.count >= TMILL_SEGMENT_EVENTS || block->words >= BLOCK_WORDS ||
             block->shapes.count >= BLOCK_SHAPES)
        write_block(self);
}

/* Takes the events that are new since the last flush, and leaves the batch as it is, since its thread may be appending.
 */
static void take_new_events(track_state *self) {
    uint32_t count = __atomic_load_n(&self->head.batch.count, __ATOMIC_ACQUIRE);
    if (count == self->flushed) return;
    bool copied = tmill__batch_reset(&self->rest, BATCH_EVENTS);
    for (size_t list = 0; copied && self->flushed < count; self->flushed++) {
        tmill__event event = tmill__batch_event(&self->head.batch, self->flushed, &list);
        copied = tmill__batch_add(&self->rest, &event);
    }
    if (copied)
        add_to_block(self, &self->rest);
    else
        tmill__recorder_no_memory(self->recorder);
}

/* False in a forked child that has inherited the lock from a flush. */
static bool lock_track(track_state *self) {
    if (!pthread_mutex_trylock(&self->lock)) return true;
    return !tmill__recorder_is_inherited(self->recorder) && !pthread_mutex_lock(&self->lock);
}

static void empty_batch(track_state *self) {
    tmill__batch *batch = &self->head.batch;
    bool locked = lock_track(self);
    if (locked && self->flushed)
        take_new_events(self);
    else if (locked)
        add_to_block(self, batch);
    batch->count = self->flushed = 0;
    batch->words.count = batch->lists.count = 0;
    if (locked) pthread_mutex_unlock(&self->lock);
}

/* While `room` is 0, events that this same thread causes, as through a wrapped write(), are dropped. */
static void make_room(track_state *self) {
    int saved = errno;
    self->head.room = 0;
    empty_batch(self);
    self->head.room = BATCH_EVENTS;
    errno = saved;
}

void tmill__track_flush(tmill__track *track) {
    track_state *self = (track_state *)track;
    pthread_mutex_lock(&self->lock);
    take_new_events(self);
    write_block(self);
    pthread_mutex_unlock(&self->lock);
}

static __attribute__((noinline)) void add_growing(track_state *self, const tmill__event *event) {
    self->head.room = 0; /* a tracer may wrap the lock's functions */
    if (lock_track(self)) {
        if (!tmill__batch_add(&self->head.batch, event)) tmill__recorder_no_memory(self->recorder);
        pthread_mutex_unlock(&self->lock);
    }
    self->head.room = BATCH_EVENTS;
}

static __attribute__((noinline)) void refuse_event(const track_state *self) {
    tmill_error err;
    tmill__set_error(&err, self->recorder->file.output.shown, TMILL_NO_OFFSET,
                     "an event of location %" PRIu64 " has more than %d values, which is the limit", self->location,
                     MOST_EVENT_WORDS);
    tmill__recorder_fail(self->recorder, TMILL_ERR_LIMIT, &err);
}

void tmill__track_add(tmill__track *track, const tmill__event *event) {
    track_state *self = (track_state *)track;
    tmill__batch *batch = &track->batch;
    if (TMILL_UNLIKELY(!track->room)) return;
    if (TMILL_UNLIKELY(batch->count >= track->room || batch->words.count >= BATCH_WORDS)) make_room(self);
    const tmill__record *record = &tmill__events[event->kind];
    bool edge = tmill__is_call_edge(event->kind);
    size_t fields = edge                                   ? 0
                    : record->plain == record->field_count ? record->plain
                                                           : tmill__record_words(record, event->words);
    size_t all = fields + (size_t)3 * event->attribute_count;
    if (TMILL_UNLIKELY(all > MOST_EVENT_WORDS)) {
        refuse_event(self);
    } else if (TMILL_UNLIKELY(event->attribute_count || batch->words.count + all > batch->words.capacity)) {
        add_growing(self, event);
    } else {
        uint64_t *words = batch->words.at + batch->words.count;
        uint32_t at = batch->count;
        batch->time[at] = event->time;
        batch->ref[at] = (uint32_t)(edge ? event->region : batch->words.count);
        batch->words.count += fields;
        batch->kind[at] = event->kind;
        for (size_t i = 0; i < fields; i++) words[i] = event->words[i];
        tmill__track_publish(track, at);
    }
}

static void free_track(track_state *self) {
    tmill__batch_free(&self->head.batch);
    tmill__batch_free(&self->rest);
    tmill__block_free(&self->block);
    tmill__block_encoder_free(&self->encoder);
    free(self->stack.at);
    free(self->bytes.at);
    free(self);
}

static tmill_status claim_location(track_state *self, tmill_error *err) {
    tmill_status status = TMILL_OK;
    pthread_mutex_lock(&self->recorder->flush_lock);
    pthread_mutex_lock(&self->recorder->lock);
    tmill__recorded_location *location = tmill__recorder_location(self->recorder, self->location);
    if (!location) {
        status = tmill__no_memory(err);
    } else if (location->track) {
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET,
                             "location %" PRIu64 " has a writer already", self->location);
    } else {
        location->track = &self->head;
        self->untidy = location->stack_unknown;
    }
    pthread_mutex_unlock(&self->recorder->lock);
    if (status == TMILL_OK) tmill__recorder_track_opened(self->recorder);
    pthread_mutex_unlock(&self->recorder->flush_lock);
    return status;
}

tmill_status tmill__track_open(tmill__recorder *recorder, uint64_t location, tmill__track **out, tmill_error *err) {
    track_state *self = calloc(1, sizeof *self);
    *out = NULL;
    if (!self) return tmill__no_memory(err);
    self->recorder = recorder;
    self->location = location;
    pthread_mutex_init(&self->lock, NULL);
    self->encoder.columns.settings = &recorder->settings;
    self->head.room = BATCH_EVENTS;
    tmill_status status = tmill__batch_reset(&self->head.batch, BATCH_EVENTS) ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK && !tmill__recorder_is_inherited(recorder)) status = claim_location(self, err);
    if (status == TMILL_OK)
        *out = &self->head;
    else
        free_track(self);
    return status;
}

void tmill__track_close(tmill__track *track) {
    track_state *self = (track_state *)track;
    if (!self) return;
    int saved = errno;
    if (!tmill__recorder_is_inherited(self->recorder)) {
        track->room = 0;
        empty_batch(self);
        tmill__track_flush(track);
        pthread_mutex_lock(&self->recorder->flush_lock);
        pthread_mutex_lock(&self->recorder->lock);
        tmill__recorded_location *location = tmill__recorder_location(self->recorder, self->location);
        location->track = NULL;
        location->stack_unknown = self->untidy || self->stack.count;
        pthread_mutex_unlock(&self->recorder->lock);
        tmill__recorder_track_closed(self->recorder);
        pthread_mutex_unlock(&self->recorder->flush_lock);
    }
    free_track(self);
    errno = saved;
}
