/* From a decoded block to batches. */
#include "formats/tmill/cursor.h"

#include <inttypes.h>

enum { PATTERN_SLACK = 4 }; /* words are copied this many at a time; recipes have that much room after them */

/* The first event gets a context of its own, whose one gap is its time. */
bool tmill__open_context_readers(tmill__cursor *self) {
    tmill__arrangement *columns = &self->loader.decoder.arrangement;
    if (!TMILL_PUSH(columns->contexts, (tmill__context){.after = columns->context_of.at[0], .count = 1}) ||
        !TMILL_RESERVE(self->context_readers, columns->contexts.count))
        return false;
    const size_t first = columns->contexts.count - 1;
    for (size_t i = 0; i <= first; i++) {
        const tmill__recipe *recipe = &self->own->recipes.at[columns->contexts.at[i].after];
        const bool rare = i < first && columns->gaps.at[i].rare;
        self->context_readers.at[i] =
            (tmill__context_reader){i < first ? columns->gaps.at[i].next : self->loader.decoder.first_times.at,
                                    recipe->first_word, recipe->kind, recipe->plain && !rare, rare};
    }
    columns->context_of.at[0] = (uint32_t)first;
    self->time = 0;
    return true;
}

/* Spells out the words of the event at place `at` in the batch. Its values lie `stride` apart. */
static __attribute__((noinline)) bool add_words(const tmill__loaded *loaded, const tmill__recipe *recipe,
                                                const uint64_t *values, size_t stride, uint32_t at,
                                                tmill__batch *batch) {
    size_t count = recipe->fields + (size_t)3 * recipe->attributes, first = batch->words.count;
    if (!recipe->kind) return true;
    if (!TMILL_RESERVE(batch->words, count + PATTERN_SLACK)) return false;
    uint64_t *words = batch->words.at + first;
    const uint64_t *pattern = loaded->words.at + recipe->first_word;
    const tmill__slot *slots = loaded->slots.at + recipe->first_slot;
    for (size_t i = 0; i < count; i += PATTERN_SLACK) memcpy(words + i, pattern + i, PATTERN_SLACK * sizeof *words);
    for (size_t i = 0, end = recipe->values; i < end; i++) words[slots[i].word] = values[i * stride] & slots[i].mask;
    batch->ref[at] = (uint32_t)(tmill__is_call_edge(recipe->kind) ? words[0] : first);
    batch->words.count = first + count;
    return !recipe->attributes ||
           TMILL_PUSH(batch->lists, (tmill__attribute_list){at, recipe->attributes, (uint32_t)first + recipe->fields});
}

static void drop_unknown(tmill__cursor *self, tmill__batch *batch) {
    uint64_t location = self->segment->location;
    uint32_t kept = 0;
    for (size_t i = 0, list = 0; i < batch->count; i++) {
        if (list < batch->lists.count && batch->lists.at[list].event == i) batch->lists.at[list++].event = kept;
        batch->time[kept] = batch->time[i];
        batch->ref[kept] = batch->ref[i];
        kept += (batch->kind[kept] = batch->kind[i]) != 0;
    }
    tmill__warn(&self->trace->diagnostics, TMILL_WARN_UNKNOWN_RECORD, batch->count - kept, location, 0,
                "location %" PRIu64, location);
    tmill__warn_skips(&self->trace->diagnostics, location);
    batch->count = kept;
}

/* These two fill a batch with at most `count` events. They return how many, or 0 when memory runs out. */
static uint32_t fill_from_block(tmill__cursor *self, tmill__batch *batch, uint32_t count, bool *unknown) {
    const tmill__block *const block = &self->loaded->block;
    const tmill__recipe *const recipes = self->loaded->recipes.at;
    const uint32_t *const tokens = block->tokens.at + self->event;
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    for (size_t i = 0; i < count; i++) {
        const tmill__recipe *recipe = &recipes[tokens[i]];
        refs[i] = recipe->first_word;
        kinds[i] = recipe->kind;
        if (TMILL_LIKELY(recipe->plain)) continue;
        if (!add_words(self->loaded, recipe, block->values.at + self->value, 1, (uint32_t)i, batch)) return 0;
        self->value += recipe->values;
        *unknown |= !recipe->kind;
        if (batch->words.count >= TMILL_BATCH_WORDS) count = (uint32_t)i + 1;
    }
    memcpy(batch->time, block->times.at + self->event, count * sizeof *batch->time);
    return count;
}

static uint32_t fill_from_columns(tmill__cursor *self, tmill__batch *batch, uint32_t count, bool *unknown) {
    const tmill__arrangement *const columns = &self->loader.decoder.arrangement;
    const uint32_t *const contexts = columns->context_of.at + self->event;
    tmill__context_reader *const context_readers = self->context_readers.at;
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    uint64_t *const times = batch->time, time = self->time;
    for (size_t i = 0; i < count; i++) {
        tmill__context_reader *from = &context_readers[contexts[i]];
        refs[i] = from->ref;
        kinds[i] = from->kind;
        if (TMILL_UNLIKELY(!from->plain)) {
            const uint32_t shape = columns->contexts.at[contexts[i]].after;
            const tmill__recipe *recipe = &self->own->recipes.at[shape];
            tmill__column_cursor *values = &columns->shapes.at[shape];
            if (!recipe->plain && !add_words(self->own, recipe, values->next, values->count, (uint32_t)i, batch))
                return 0;
            values->next += recipe->values > 0;
            *unknown |= !recipe->kind;
            if (batch->words.count >= TMILL_BATCH_WORDS) count = (uint32_t)i + 1;
            if (from->rare) from = context_readers;
        }
        const uint64_t *gap = from->gap++;
        times[i] = time += *gap;
    }
    self->time = time;
    return count;
}

bool tmill__fill_batch(tmill__cursor *self, tmill__batch *batch) {
    bool unknown = false;
    uint32_t count = TMILL_MIN(self->last_event - self->event, batch->capacity);
    count =
        (self->loaded == self->own && !self->lean ? fill_from_columns : fill_from_block)(self, batch, count, &unknown);
    batch->count = count;
    self->event += count;
    if (unknown) drop_unknown(self, batch);
    return count;
}
