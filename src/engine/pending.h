/* One location's operations that have begun and not yet ended. All zeros is empty. */
#ifndef TMILL_ENGINE_PENDING_H
#define TMILL_ENGINE_PENDING_H

#include "base/buffer.h"
#include "base/map.h"

/* Some tracers never record an end, and memory must not follow the events: users drain the set at this size. */
enum { TMILL_MAX_PENDING = 1 << 16 };

typedef struct tmill__operation {
    uint8_t kind; /* of the event that began it */
    uint64_t start, call;
    uint64_t words[6]; /* that event's fields */
    uint64_t order;    /* from 1; 0 in a free slot */
    uint32_t link;     /* the one before with the same key, or the next free slot */
} tmill__operation;

typedef struct tmill__pending {
    TMILL_ARRAY(tmill__operation) slots;
    tmill__map latest;
    size_t count;
    uint32_t free_slot; /* valid while count < slots.count */
    uint64_t added;
} tmill__pending;

/* What an end and its begin have in common: the kind of begin, a 32-bit scope such as a handle, and an id. */
static inline uint64_t tmill__pending_key(unsigned kind, uint64_t scope, uint64_t id) {
    return tmill__hash(tmill__hash((uint64_t)kind << 32 | scope) + tmill__hash(~id));
}

/* False when memory runs out. */
bool tmill__pending_add(tmill__pending *pending, uint64_t key, const tmill__operation *operation);

/* Removes the latest with this key. The result is valid until the next addition; NULL if there is none. */
const tmill__operation *tmill__pending_take(tmill__pending *pending, uint64_t key);

/* Removes all, and returns them in the order they began; valid until the next addition. */
const tmill__operation *tmill__pending_drain(tmill__pending *pending, size_t *count);
void tmill__pending_free(void *pending);

#endif
