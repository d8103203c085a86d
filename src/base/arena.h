/* An allocator for many arrays that are all freed at once. Large arenas ask for huge pages, which spares most of the
 * page faults. */
#ifndef TMILL_BASE_ARENA_H
#define TMILL_BASE_ARENA_H

#include "base/buffer.h"

/* A zeroed struct is an empty arena. */
typedef struct tmill__arena {
    TMILL_ARRAY(void *) slabs;
    char *next;
    size_t left, slab_size;
} tmill__arena;

/* Returns `size` bytes, aligned for 64-bit words and not cleared, or NULL when memory runs out. */
void *tmill__arena_take(tmill__arena *arena, size_t size);
/* Frees all arrays, but keeps the last slab for new ones. */
void tmill__arena_reset(tmill__arena *arena);
void tmill__arena_free(tmill__arena *arena);

#endif
