/* Translates one process's records into batches of events. Most records are one event each, with two exceptions. A
 * record with a duration also gives an ending, which waits in a short list until its time comes. And only the end of a
 * file operation says what it was, so from its begin on, events are held back until the begin can be rewritten. */
#include "formats/otf1/cursor.h"

enum { SAMPLES_ROOM = 64, MOST_HELD_EVENTS = 1 << 16, MOST_HELD_WORDS = 1 << 22 };

void tmill__otf1_close_cursor(void *opaque) {
    otf1_cursor *self = opaque;
    tmill__otf1_close_input(&self->in);
    tmill__pending_free(&self->collectives);
    tmill__pending_free(&self->file_operations);
    tmill__batch_free(&self->held);
    tmill__pairer_free(&self->calls);
    free(self->attributes.at);
    free(self->endings.at);
    free(self->line.at);
    free(self);
}

tmill_status tmill__otf1_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    otf1_archive *archive = trace->state;
    if (*opaque) tmill__otf1_close_cursor(*opaque);
    otf1_cursor *self = *opaque = calloc(1, sizeof *self);
    if (!self || !tmill__pairer_start(&self->calls, trace, range->location)) return tmill__no_memory(err);
    self->model = archive->model;
    uint32_t member = tmill__id_map_get(&archive->member_of, range->location->id);
    self->has_record = member == TMILL_ABSENT; /* a record of no kind ends the events at once */
    if (self->has_record) return TMILL_OK;
    return tmill__otf1_open_member(&self->in, archive, member, OTF1_EVENTS,
                                   range->lean ? OTF1_LEAN_WINDOW : OTF1_WINDOW, err);
}

/* Adds an enter or a leave. A leave of function 0 ends the innermost open call. */
TMILL_INLINE void add_edge(otf1_cursor *self, tmill__batch *batch) {
    const otf1_record *record = &self->in.record;
    uint32_t region = (uint32_t)record->value[0];
    uint8_t kind = record->kind == OTF1_ENTER ? TMILL_EV_ENTER : TMILL_EV_LEAVE;
    if (kind == TMILL_EV_ENTER) {
        tmill__pairer_push(&self->calls, region);
    } else {
        if (!region) region = tmill__pairer_top(&self->calls)->region;
        tmill__pairer_pop(&self->calls, region);
    }
    if (TMILL_UNLIKELY(record->value[1] || self->attributes.count || batch->count == batch->capacity)) {
        tmill__otf1_add_extra(self, OTF1_EXTRA_SOURCE, record->value[1]);
        tmill__otf1_emit(self, batch, kind, (uint64_t[]){region});
        return;
    }
    uint32_t i = batch->count++;
    batch->time[i] = self->in.time;
    batch->ref[i] = region;
    batch->kind[i] = kind;
}

/* OTF 1 puts an enter's samples after it, and the model puts them before it. So the last two events are swapped. */
static void move_before_enter(tmill__batch *batch) {
    uint32_t last = batch->count - 1, sample = batch->ref[last];
    batch->ref[last] = batch->ref[last - 1];
    batch->ref[last - 1] = sample;
    batch->kind[last] = TMILL_EV_ENTER;
    batch->kind[last - 1] = TMILL_EV_METRIC;
    tmill__attribute_list moved[2];
    size_t count = 0;
    while (count < 2 && batch->lists.count && batch->lists.at[batch->lists.count - 1].event >= last - 1)
        moved[count++] = batch->lists.at[--batch->lists.count];
    for (size_t i = 0; i < count; i++) {
        moved[i].event = 2 * last - 1 - moved[i].event;
        batch->lists.at[batch->lists.count++] = moved[i];
    }
}

static void add_sample(otf1_cursor *self, tmill__batch *batch) {
    uint64_t words[] = {self->in.record.value[0], 1, TMILL_VALUE_TYPE_UINT64, self->in.record.value[1]};
    uint32_t properties = tmill__id_map_get(&self->model->codes.counters, words[0]), i = batch->count;
    if (properties != TMILL_ABSENT) words[2] = tmill__otf1_to_sample(properties, &words[3]);
    if (self->attributes.count || i == batch->capacity || !TMILL_RESERVE(batch->words, TMILL_COUNT(words))) {
        tmill__otf1_emit(self, batch, TMILL_EV_METRIC, words);
    } else {
        batch->kind[i] = TMILL_EV_METRIC;
        batch->time[i] = self->in.time;
        batch->ref[i] = (uint32_t)batch->words.count;
        memcpy(batch->words.at + batch->words.count, words, sizeof words);
        batch->words.count += TMILL_COUNT(words);
        batch->count++;
    }
    if (i && !self->failed && batch->kind[i - 1] == TMILL_EV_ENTER && batch->time[i - 1] == self->in.time)
        move_before_enter(batch);
}

/* Adds the end of an operation if one is due before the current record, and returns true if so. */
static bool add_ending(otf1_cursor *self, tmill__batch *batch) {
    const otf1_input *in = &self->in;
    size_t count = self->endings.count, due = count - 1;
    if (in->record.kind && self->endings.at[due].time > in->time && count < OTF1_MOST_ENDINGS) {
        if (in->record.kind != OTF1_LEAVE) return false;
        while (due < count && self->endings.at[due].depth < tmill__pairer_depth(&self->calls)) due--;
        if (due >= count) return false;
    }
    otf1_ending ending = self->endings.at[due];
    memmove(&self->endings.at[due], &self->endings.at[due + 1], (--self->endings.count - due) * sizeof ending);
    if (ending.kind == TMILL_EV_MPI_COLLECTIVE_END) self->in_collective = false;
    uint64_t time = in->record.kind ? TMILL_MIN(ending.time, in->time) : ending.time;
    self->failed |= !tmill__batch_add(batch, &(tmill__event){.kind = ending.kind, .time = time, .words = ending.words});
    return true;
}

/* Whether a batch that is nominally full must take the current record too. Samples stay with their enter, and the held
 * batch grows until its file operations have ended. */
static bool takes_more(const otf1_cursor *self, const tmill__batch *batch, uint32_t capacity) {
    unsigned kind = self->in.record.kind;
    bool holding = batch == &self->held;
    if (batch->count >= (holding ? MOST_HELD_EVENTS : capacity) || batch->words.count > MOST_HELD_WORDS) return false;
    return kind == OTF1_COUNTER || kind == OTF1_KEY || (holding && self->file_operations.count);
}

/* Stops early at a gap, and at the begin of a file operation unless the batch is the held one. */
static tmill_status fill(otf1_cursor *self, tmill__batch *batch, uint32_t capacity, tmill_error *err) {
    otf1_input *in = &self->in;
    const uint32_t share = capacity - TMILL_MIN(SAMPLES_ROOM, capacity / 2);
    for (;;) {
        tmill_status status = self->has_record ? TMILL_OK : otf1_next(in, err);
        if (TMILL_UNLIKELY(status != TMILL_OK)) return status;
        self->has_record = true;
        if (TMILL_UNLIKELY(in->gap)) {
            if (batch->count) break;
            batch->after_gap = self->calls.after_gap = true;
            in->gap = false;
            self->attributes.count = 0;
        }
        if (TMILL_UNLIKELY(batch->count >= share || batch->words.count > TMILL_BATCH_WORDS) &&
            !takes_more(self, batch, capacity))
            break;
        if (TMILL_UNLIKELY(self->endings.count) && add_ending(self, batch)) continue;
        unsigned kind = in->record.kind;
        if (TMILL_LIKELY(kind == OTF1_ENTER || kind == OTF1_LEAVE))
            add_edge(self, batch);
        else if (kind == OTF1_COUNTER)
            add_sample(self, batch);
        else if (!kind || self->failed ||
                 ((kind == OTF1_FILE_BEGIN || kind == OTF1_OLD_FILE_BEGIN) && batch != &self->held))
            break;
        else
            tmill__otf1_translate(self, batch);
        self->has_record = false;
    }
    return self->failed ? tmill__no_memory(err) : tmill__pairer_status(&self->calls, err);
}

static tmill_status hold(otf1_cursor *self, uint32_t capacity, tmill_error *err) {
    size_t unended = 0;
    self->list = self->served = 0;
    if (!tmill__batch_reset(&self->held, capacity)) return tmill__no_memory(err);
    tmill_status status = fill(self, &self->held, capacity, err);
    tmill__pending_drain(&self->file_operations, &unended); /* their lines stay as they are */
    return status;
}

tmill_status tmill__otf1_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    otf1_cursor *self = opaque;
    const uint32_t capacity = batch->capacity;
    while (!batch->count) {
        if (self->served == self->held.count) {
            tmill_status status = fill(self, batch, capacity, err);
            if (status != TMILL_OK || batch->count || !self->in.record.kind) return status;
            if ((status = hold(self, capacity, err)) != TMILL_OK) return status;
        }
        while (self->served < self->held.count && batch->count < capacity && batch->words.count <= TMILL_BATCH_WORDS) {
            tmill__event event = tmill__batch_event(&self->held, self->served++, &self->list);
            if (event.kind != OTF1_DROPPED && !tmill__batch_add(batch, &event)) return tmill__no_memory(err);
        }
    }
    return TMILL_OK;
}
