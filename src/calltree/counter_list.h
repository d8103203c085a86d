/* A list of small entries that is written once and read in order, in bounded memory. */
#ifndef TMILL_CALLTREE_COUNTER_LIST_H
#define TMILL_CALLTREE_COUNTER_LIST_H

#include "base/spool.h"

#include <stdatomic.h>

/* What all lists of a sweep share. It keeps the first failure, so one check for each batch is enough. */
typedef struct tmill__list_store {
    tmill__spool spool;
    _Atomic(tmill_status) status;
    tmill_error err;
} tmill__list_store;

/* TRACEMILL_COUNTER_MEMORY replaces the usual number of bytes that stay in memory. */
void tmill__list_store_init(tmill__list_store *store);
void tmill__list_store_free(tmill__list_store *store);

/* Yields `allocated`, and keeps the failure if that is false. */
bool tmill__list_store_check(tmill__list_store *store, bool allocated);
tmill_status tmill__list_store_status(tmill__list_store *store, tmill_error *err);

/* A time and what holds from then on, or one of the figures that counter_sensors.h describes. */
typedef struct tmill__list_entry {
    union {
        uint64_t time;
        double figure;
    };
    union {
        uint64_t node;
        double level;
    };
} tmill__list_entry;

/* All zeros is empty. The writer appends to `tail`, and calls tmill__list_spool() now and then. */
typedef struct tmill__entry_list {
    tmill__extents chunks;
    size_t spooled; /* entries before the tail */
    TMILL_ARRAY(tmill__list_entry) tail;
} tmill__entry_list;

static inline size_t tmill__list_length(const tmill__entry_list *list) { return list->spooled + list->tail.count; }

/* Moves the older entries to the store. Those before `needed` will never be read, and may be dropped. */
void tmill__list_spool(tmill__list_store *store, tmill__entry_list *list, size_t needed);

/* Moves all entries to the store. No more can be added. */
void tmill__list_close(tmill__list_store *store, tmill__entry_list *list);
void tmill__list_free(tmill__entry_list *list);

enum { TMILL_LIST_WINDOW = 128 };

/* Set `list` and `position`, and zero the rest. */
typedef struct tmill__list_reader {
    const tmill__list_entry *next, *end; /* in the store's memory, or else in the window */
    const tmill__entry_list *list;
    size_t position; /* of the entry at `end` */
    tmill__list_entry window[TMILL_LIST_WINDOW];
} tmill__list_reader;

bool tmill__list_refill(tmill__list_store *store, tmill__list_reader *reader);

/* The entry that `next` points at; NULL at the present end of the list, and after a failure. Many lists are read side
 * by side, which is more than a processor foresees. */
static inline const tmill__list_entry *tmill__list_peek(tmill__list_store *store, tmill__list_reader *reader) {
    enum { ENTRIES_AHEAD = 8 };
    if (TMILL_UNLIKELY(reader->next == reader->end) && !tmill__list_refill(store, reader)) return NULL;
    __builtin_prefetch(reader->next + TMILL_MIN(reader->end - reader->next, ENTRIES_AHEAD));
    return reader->next;
}

/* The position of the entry at `next`. */
static inline size_t tmill__list_passed(const tmill__list_reader *reader) {
    return reader->position - (reader->next ? (size_t)(reader->end - reader->next) : 0);
}

/* Gives back the entries that are not read yet, after which the reader can be copied. */
static inline void tmill__list_unread(tmill__list_reader *reader) {
    reader->position = tmill__list_passed(reader);
    reader->next = reader->end = NULL;
}

#endif
