/* A run of one location's events, as columns that fit the cache. References hold the trace's global ids. */
#ifndef TMILL_MODEL_BATCH_H
#define TMILL_MODEL_BATCH_H

#include "base/buffer.h"
#include "model/records.h"

enum { TMILL_BATCH_EVENTS = 4096, TMILL_BATCH_WORDS = 1 << 16 };

typedef struct tmill__attribute {
    uint64_t attribute, type, value;
} tmill__attribute;

/* The attributes of one event, which lie in the batch's words. */
typedef struct tmill__attribute_list {
    uint32_t event, count, word;
} tmill__attribute_list;

typedef struct tmill__batch {
    uint32_t count, capacity;
    uint8_t *kind;
    uint64_t *time;
    uint32_t *ref;      /* the region of an Enter or Leave; for other kinds, where its fields start in `words` */
    tmill__words words; /* a reader ends the batch once this passes TMILL_BATCH_WORDS */
    TMILL_ARRAY(tmill__attribute_list) lists; /* by event */
    bool after_gap;                           /* damaged events were skipped just before this batch */
} tmill__batch;

/* A batch of all zeros is empty. This empties it and makes room; false when memory runs out. */
bool tmill__batch_reset(tmill__batch *batch, uint32_t capacity);
void tmill__batch_free(tmill__batch *batch);

static inline bool tmill__is_call_edge(unsigned kind) { return (kind | 1) == TMILL_EV_LEAVE; }

/* Whether the last attribute list belongs to this event. A reader meets a list before its event. */
static inline bool tmill__batch_ends_with_list(const tmill__batch *batch, size_t event) {
    return batch->lists.count && batch->lists.at[batch->lists.count - 1].event == event;
}

/* One event, for code that is not hot. It points into its batch. */
typedef struct tmill__event {
    uint8_t kind;
    uint32_t attribute_count;
    uint64_t time;
    uint64_t region; /* of an Enter or Leave */
    const uint64_t *words;
    const tmill__attribute *attributes;
} tmill__event;

static inline const uint64_t *tmill__event_fields(const tmill__event *event) {
    return tmill__is_call_edge(event->kind) ? &event->region : event->words;
}

/* Events are asked for in rising order; *list, which starts at 0, keeps the place among the attribute lists. */
static inline tmill__event tmill__batch_event(const tmill__batch *batch, uint32_t i, size_t *list) {
    tmill__event event = {.kind = batch->kind[i], .time = batch->time[i], .region = batch->ref[i]};
    if (!tmill__is_call_edge(event.kind)) event.words = batch->words.at + batch->ref[i];
    while (*list < batch->lists.count && batch->lists.at[*list].event < i) ++*list;
    if (*list < batch->lists.count && batch->lists.at[*list].event == i) {
        event.attribute_count = batch->lists.at[*list].count;
        event.attributes = (const tmill__attribute *)(batch->words.at + batch->lists.at[*list].word);
    }
    return event;
}

/* Appends a copy, growing the batch if it is full. False when memory runs out. */
bool tmill__batch_add(tmill__batch *batch, const tmill__event *event);

#endif
