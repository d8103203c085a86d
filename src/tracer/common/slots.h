/* What a module keeps for each address of the program, such as that of a lock or a function.
 *
 * The table takes no lock and allocates nothing, so it can be used inside a memory allocator's own locking. Each module
 * has a table of its own, whose pages are untouched until they are needed. */
#ifndef TMILL_TRACER_COMMON_SLOTS_H
#define TMILL_TRACER_COMMON_SLOTS_H

#include "tracer/tracer.h"

#include <stdatomic.h>

enum { TRACER_SLOT_BITS = 18 };

/* All but the key starts as zeros. */
typedef struct tracer_slot {
    _Atomic uint64_t key;
    atomic_uint region; /* one more than its id */
    atomic_uint count;
    const tracer_thread *holder; /* of a lock, which guards this field and the next */
    uint32_t depth;
    _Atomic uint64_t acquired_at;
} tracer_slot;

extern tracer_slot tracer_slots[1 << TRACER_SLOT_BITS];

/* `key` is not 0. Returns NULL if the table is too full. */
tracer_slot *tracer_slot_of(uint64_t key);

/* Each records its event, and is called while the thread holds the lock. Of the nested acquisitions of a recursive
 * lock, only the outermost counts. */
void tracer_lock_acquired(tracer_thread *thread, uint64_t time, unsigned paradigm, const volatile void *lock);
void tracer_lock_released(tracer_thread *thread, uint64_t time, unsigned paradigm, const volatile void *lock);

/* Defines a communicator of this process's threads, by their numbers. A single TMILL_NONE32 stands for all of them. */
uint32_t tracer_define_threads(unsigned paradigm, const uint32_t *numbers, size_t count);

#endif
