#include "base/arena.h"

#include <sys/mman.h>

enum { FIRST_SLAB = 64 << 10, HUGE_PAGE = 2 << 20, LARGEST_SLAB = 8 << 20 };

void *tmill__arena_take(tmill__arena *arena, size_t size) {
    size = (size + 7) / 8 * 8;
    if (!arena->next || size > arena->left) {
        arena->slab_size = TMILL_MIN(TMILL_MAX(4 * arena->slab_size, FIRST_SLAB), LARGEST_SLAB);
        size_t wanted = TMILL_MAX(size, arena->slab_size);
        void *slab = NULL;
        if (!TMILL_RESERVE(arena->slabs, 1) || posix_memalign(&slab, wanted < HUGE_PAGE ? 64 : HUGE_PAGE, wanted))
            return NULL;
        if (wanted >= HUGE_PAGE) madvise(slab, wanted, MADV_HUGEPAGE);
        arena->next = arena->slabs.at[arena->slabs.count++] = slab;
        arena->left = wanted;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void tmill__arena_reset(tmill__arena *arena) {
    if (!arena->slabs.count) return;
    char *last = arena->slabs.at[--arena->slabs.count];
    while (arena->slabs.count) free(arena->slabs.at[--arena->slabs.count]);
    arena->left += (size_t)(arena->next - last);
    arena->next = arena->slabs.at[arena->slabs.count++] = last;
}

void tmill__arena_free(tmill__arena *arena) {
    for (size_t i = 0; i < arena->slabs.count; i++) free(arena->slabs.at[i]);
    free(arena->slabs.at);
    *arena = (tmill__arena){0};
}
