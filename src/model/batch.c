#include "model/batch.h"

static bool enlarge(tmill__batch *batch, uint32_t capacity) {
    uint8_t *kind = realloc(batch->kind, capacity);
    if (kind) batch->kind = kind;
    uint64_t *time = reallocarray(batch->time, capacity, sizeof *time);
    if (time) batch->time = time;
    uint32_t *ref = reallocarray(batch->ref, capacity, sizeof *ref);
    if (ref) batch->ref = ref;
    if (!kind || !time || !ref) return false;
    batch->capacity = capacity;
    return true;
}

bool tmill__batch_reset(tmill__batch *batch, uint32_t capacity) {
    batch->count = 0;
    batch->words.count = batch->lists.count = 0;
    batch->after_gap = false;
    return TMILL_RESERVE(batch->words, 1) && (capacity <= batch->capacity || enlarge(batch, capacity));
}

void tmill__batch_free(tmill__batch *batch) {
    free(batch->kind);
    free(batch->time);
    free(batch->ref);
    free(batch->words.at);
    free(batch->lists.at);
    *batch = (tmill__batch){0};
}

static bool add_words(tmill__batch *batch, const void *words, size_t count) {
    if (!TMILL_RESERVE(batch->words, count)) return false;
    if (count) memcpy(batch->words.at + batch->words.count, words, count * sizeof(uint64_t));
    batch->words.count += count;
    return true;
}

bool tmill__batch_add(tmill__batch *batch, const tmill__event *event) {
    if (batch->count == batch->capacity && !enlarge(batch, 2 * batch->capacity + 16)) return false;
    if (event->attribute_count) {
        tmill__attribute_list list = {batch->count, event->attribute_count, (uint32_t)batch->words.count};
        if (!TMILL_PUSH(batch->lists, list) || !add_words(batch, event->attributes, (size_t)3 * list.count))
            return false;
    }
    bool edge = tmill__is_call_edge(event->kind);
    batch->kind[batch->count] = event->kind;
    batch->time[batch->count] = event->time;
    batch->ref[batch->count++] = (uint32_t)(edge ? event->region : batch->words.count);
    return edge || add_words(batch, event->words, tmill__record_words(&tmill__events[event->kind], event->words));
}
