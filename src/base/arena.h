/* Many arrays that live and die together. Large arenas ask for huge pages, which spares most of the page faults. */
#ifndef TMILL_BASE_ARENA_H
#define TMILL_BASE_ARENA_H

#include "base/buffer.h"

/* All zeros is empty. */
typedef struct tmill__arena {
    TMILL_ARRAY(void *) slabs;
    char *next;
    size_t left, slab_size;
} tmill__arena;

/* Aligned for 64-bit words and not cleared; NULL when memory runs out. */
void *tmill__arena_take(tmill__arena *arena, size_t size);
/* Ends all arrays, and keeps the last slab for new ones. */
void tmill__arena_reset(tmill__arena *arena);
void tmill__arena_free(tmill__arena *arena);

#endif
