/* A binary heap for merging sorted runs. Each item points to a run, and heap[0] is the run whose next record is first.
 */
#ifndef TMILL_BASE_HEAP_H
#define TMILL_BASE_HEAP_H

#include "base/buffer.h"

typedef bool tmill__comes_first(const void *a, const void *b);

/* Restores the heap's order after the key of the run at `at` has grown. */
TMILL_INLINE void tmill__heap_sink(void **heap, size_t count, size_t at, tmill__comes_first *first) {
    void *sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && first(heap[child + 1], heap[child])) child++;
        if (!first(heap[child], sinking)) break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

TMILL_INLINE void tmill__heap_build(void **heap, size_t count, tmill__comes_first *first) {
    for (size_t at = count / 2; at--;) tmill__heap_sink(heap, count, at, first);
}

#endif
