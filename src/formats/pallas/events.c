/* Expands a thread's grammar into batches. Pallas stores each distinct event once, with the list of times at which it
 * occurred, and a grammar of sequences and loops that gives their order. The cursor walks that grammar depth first with
 * a stack of frames, and the k-th visit of an event takes its k-th time. Times are decoded a block at a time, and each
 * event holds only its share of them, so memory stays bounded. */
#include "formats/pallas/grammar.h"

#include <assert.h>
#include <inttypes.h>

enum {
    MAX_DEPTH = 4096, /* Pallas itself nests at most 128 calls */

    /* A cursor's events share this many decoded times. One that cannot hold a block decodes it again for the rest. */
    TIMES_HELD = 1 << 20,
    LEAN_TIMES_HELD = 1 << 10,
    LEAST_SHARE = 16,
};

/* How many of one event's times and attribute lists have been used. */
typedef struct {
    uint64_t visits;
    size_t block;
    uint64_t *times;
    uint16_t taken;      /* of the block, those held included */
    uint16_t next, held; /* in `times` */
    bool lost;           /* the block is damaged */
    uint32_t listed;     /* the visit that the next attributes belong to */
    tmill__pallas_input *attributes;
} event_progress;

typedef struct {
    const tmill__pallas_rule *rule;
    size_t next;
    uint64_t repeats_left;
} frame;

typedef struct {
    tmill__trace *trace;
    uint64_t location;
    uint32_t scope;
    bool lean, after_gap;
    tmill__pallas_grammar grammar;
    event_progress *events;
    uint64_t *times;
    size_t share;
    TMILL_ARRAY(frame) frames; /* empty at the end */
    tmill__pallas_input blocks;
    ZSTD_DCtx *zstd;
} pallas_cursor;

static void drop_attributes(event_progress *event) {
    if (event->attributes) free(event->attributes->window.at);
    free(event->attributes);
    event->attributes = NULL;
}

/* Frees what is needed only while a batch is being filled, so that thousands of cursors can be open at once. */
static void release_buffers(pallas_cursor *self) {
    tmill__pallas_close(&self->grammar.file);
    tmill__pallas_close(&self->grammar.times);
    free(self->blocks.window.at);
    self->blocks.window = (tmill__buffer){0};
    ZSTD_freeDCtx(self->zstd);
    self->zstd = NULL;
}

static void clear(pallas_cursor *self) {
    release_buffers(self);
    for (size_t i = 0; self->events && i < self->grammar.events.count; i++) drop_attributes(&self->events[i]);
    tmill__pallas_grammar_free(&self->grammar);
    free(self->events);
    free(self->times);
    free(self->frames.at);
    *self = (pallas_cursor){0};
}

void tmill__pallas_close_cursor(void *opaque) {
    clear(opaque);
    free(opaque);
}

static tmill_status lose_events(pallas_cursor *self, tmill_status status, const tmill_error *err) {
    self->after_gap = true;
    tmill__warn_skips(&self->trace->diagnostics, self->location);
    return tmill__salvage(self->trace, status, err);
}

static bool start(pallas_cursor *self) {
    tmill__pallas_grammar *grammar = &self->grammar;
    size_t frequent = 1, total = 0;
    for (size_t i = 0; i < grammar->events.count; i++) frequent += grammar->events.at[i].count > LEAST_SHARE;
    self->share = (self->lean ? LEAN_TIMES_HELD : TIMES_HELD) / frequent;
    self->share = TMILL_MIN(TMILL_MAX(self->share, LEAST_SHARE), PALLAS_BLOCK_VALUES);
    for (size_t i = 0; i < grammar->events.count; i++) total += TMILL_MIN(grammar->events.at[i].count, self->share);
    self->events = calloc(grammar->events.count + 1, sizeof *self->events);
    self->times = calloc(total + 1, sizeof *self->times);
    if (!self->events || !self->times) return false;
    uint64_t *times = self->times;
    for (size_t i = 0; i < grammar->events.count; i++) {
        self->events[i] = (event_progress){.block = grammar->events.at[i].block, .times = times};
        times += TMILL_MIN(grammar->events.at[i].count, self->share);
    }
    self->blocks = tmill__pallas_input_of(&grammar->times, NULL);
    self->blocks.step = 4 << 10;
    return TMILL_PUSH(self->frames, (frame){&grammar->start, 0, 1});
}

tmill_status tmill__pallas_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    const tmill__pallas_trace *pallas = trace->state;
    const tmill__pallas_thread *thread = &pallas->threads.at[tmill__map_get(&pallas->thread_of, range->location->id)];
    if (!*opaque && !(*opaque = calloc(1, sizeof(pallas_cursor)))) return tmill__no_memory(err);
    pallas_cursor *self = *opaque;
    clear(self);
    *self =
        (pallas_cursor){.trace = trace, .location = range->location->id, .scope = thread->scope, .lean = range->lean};
    tmill_status status = tmill__pallas_load_grammar(&self->grammar, pallas, thread, err);
    if (self->lean) release_buffers(self);
    if (status != TMILL_OK) return lose_events(self, status, err);
    return start(self) ? TMILL_OK : tmill__no_memory(err);
}

/* Decodes the event's next times. */
static tmill_status fetch_times(pallas_cursor *self, event_progress *event, tmill_error *err) {
    assert(event->next == event->held);
    uint64_t times[PALLAS_BLOCK_VALUES];
    if (event->taken == self->grammar.blocks.at[event->block].count) {
        event->block++;
        event->taken = 0;
    }
    const tmill__pallas_block *block = &self->grammar.blocks.at[event->block];
    self->blocks.status = TMILL_OK;
    self->blocks.err = err;
    tmill__pallas_decode(self->trace->state, block, &self->blocks, &self->zstd, times);
    event->lost = self->blocks.status != TMILL_OK;
    event->next = 0;
    event->held = (uint16_t)TMILL_MIN(block->count - event->taken, event->lost ? block->count : self->share);
    if (!event->lost) memcpy(event->times, times + event->taken, event->held * sizeof *times);
    event->taken += event->held;
    return event->lost ? lose_events(self, self->blocks.status, err) : TMILL_OK;
}

/* Reads which visit the next list belongs to, which is not before `least`. */
static void find_list(event_progress *event, uint64_t least, uint64_t count) {
    tmill__pallas_input *in = event->attributes;
    event->listed = (uint32_t)tmill__pallas_number(in, 4);
    if (event->listed < least || event->listed >= count)
        tmill__pallas_damage(in, in->at - 4, "a list of attributes belongs to no event");
}

static tmill_status add_attributes(pallas_cursor *self, const tmill__pallas_event *stored, event_progress *event,
                                   tmill__batch *batch, tmill_error *err) {
    if (!event->visits && !(event->attributes = calloc(1, sizeof *event->attributes))) return tmill__no_memory(err);
    tmill__pallas_input *in = event->attributes;
    if (!in) return TMILL_OK;
    in->err = err;
    if (!event->visits) {
        *in = (tmill__pallas_input){.file = &self->grammar.file,
                                    .at = stored->attributes_at,
                                    .end = stored->attributes_end,
                                    .step = 8 * self->share,
                                    .err = err};
        find_list(event, 0, stored->count);
    }
    bool more = true;
    if (in->status == TMILL_OK && event->listed == event->visits) {
        tmill__pallas_attributes(self->trace, self->scope, in, batch);
        more = in->at < in->end;
        if (more) find_list(event, event->visits + 1, stored->count);
    }
    tmill_status status = in->status;
    if (status != TMILL_OK || !more) drop_attributes(event);
    return tmill__salvage(self->trace, status, err);
}

/* Adds the event's next visit, whose time is ready or lost. */
static tmill_status visit(pallas_cursor *self, uint32_t place, tmill__batch *batch, tmill_error *err) {
    const tmill__pallas_event *stored = &self->grammar.events.at[place];
    event_progress *event = &self->events[place];
    const size_t lists = batch->lists.count, words = batch->words.count, next = event->next++;
    tmill_status status =
        stored->attributes_at < stored->attributes_end ? add_attributes(self, stored, event, batch, err) : TMILL_OK;
    event->visits++;
    if (status != TMILL_OK || event->lost) {
        batch->lists.count = lists;
        batch->words.count = words;
        return status;
    }
    tmill__event out = {.kind = stored->kind, .time = event->times[next]};
    out.words = self->grammar.words.at + stored->word;
    if (tmill__is_call_edge(out.kind)) out.region = out.words[0];
    return tmill__batch_add(batch, &out) ? TMILL_OK : tmill__no_memory(err);
}

/* Reports the next token as damaged, and drops the rest of the thread. */
static tmill_status bad_token(pallas_cursor *self, const char *fault, tmill_error *err) {
    const frame *top = &self->frames.at[self->frames.count - 1];
    self->frames.count = 0;
    tmill__set_error(err, self->grammar.file.path, top->rule->offset + 4 * top->next,
                     "a token %s; the rest of the thread is lost", fault);
    return lose_events(self, TMILL_ERR_DAMAGED, err);
}

static tmill_status check_all_visited(pallas_cursor *self, tmill_error *err) {
    uint64_t left = 0;
    for (size_t i = 0; i < self->grammar.events.count; i++)
        left += self->grammar.events.at[i].count - self->events[i].visits;
    if (!left) return TMILL_OK;
    tmill__set_error(err, self->grammar.file.path, self->grammar.start.offset,
                     "the root sequence leaves out %" PRIu64 " events that have times", left);
    return lose_events(self, TMILL_ERR_DAMAGED, err);
}

/* No rule may be empty, so every descent ends at an event, and the stored times bound the work. */
static tmill_status advance(pallas_cursor *self, tmill__batch *batch, tmill_error *err) {
    const tmill__pallas_grammar *grammar = &self->grammar;
    frame *top = &self->frames.at[self->frames.count - 1];
    if (top->next == top->rule->count) {
        top->next = 0;
        if (!--top->repeats_left && !--self->frames.count) return check_all_visited(self, err);
        return TMILL_OK;
    }
    uint32_t token = grammar->tokens.at[top->rule->first + top->next], place = tmill__pallas_place(grammar, token);
    if (place == TMILL_ABSENT) return bad_token(self, "names nothing", err);
    if ((token & 3) == PALLAS_EVENT) {
        event_progress *event = &self->events[place];
        if (event->visits == grammar->events.at[place].count)
            return bad_token(self, "names an event that has no time left", err);
        if (event->next == event->held) return fetch_times(self, event, err);
        top->next++;
        return visit(self, place, batch, err);
    }
    const tmill__pallas_rule *rule = &grammar->rules.at[place];
    if (!rule->count || !rule->repeats) return bad_token(self, "names an empty sequence or loop", err);
    if (self->frames.count > MAX_DEPTH) return bad_token(self, "holds itself, or is nested over 4096 deep", err);
    top->next++;
    return TMILL_PUSH(self->frames, (frame){rule, 0, rule->repeats}) ? TMILL_OK : tmill__no_memory(err);
}

tmill_status tmill__pallas_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    pallas_cursor *self = opaque;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && self->frames.count && batch->count < batch->capacity &&
           batch->words.count < TMILL_BATCH_WORDS && !(self->after_gap && batch->count)) {
        batch->after_gap |= self->after_gap;
        self->after_gap = false;
        status = advance(self, batch, err);
    }
    if (self->after_gap && !batch->count) batch->after_gap = true;
    if (self->lean) release_buffers(self);
    return status;
}
