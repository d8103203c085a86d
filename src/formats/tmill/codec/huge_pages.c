#include "formats/tmill/codec/huge_pages.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, LEAST_MOVED = HUGE_PAGE / 4 };
enum { SPARE = 20 << 20 }; /* which costs nothing until it is touched, as a second move would */

/* Moves an array that has to grow, if it is long enough. It may be reallocated and freed like any other. */
static void reserve(tmill__words *array, size_t more) {
    const size_t needed = (array->count + more) * sizeof *array->at;
    if (needed < LEAST_MOVED || (array->count + more <= array->capacity && (uintptr_t)array->at % HUGE_PAGE == 0))
        return;
    const size_t size = (needed + SPARE) / HUGE_PAGE * HUGE_PAGE;
    void *moved = NULL;
    if (posix_memalign(&moved, HUGE_PAGE, size)) return;
    madvise(moved, size, MADV_HUGEPAGE);
    if (array->count) memcpy(moved, array->at, array->count * sizeof *array->at);
    free(array->at);
    *array = (tmill__words){moved, array->count, size / sizeof *array->at};
}

void tmill__prepare_block(tmill__block *block, const tmill__batch *batch) {
    reserve(&block->times, batch->count);
    /* An event's values are among its words, and those of short kinds are copied four at a time. */
    if (batch->words.count) reserve(&block->values, batch->words.count + (size_t)4 * batch->count);
}

void tmill__prepare_encoder(tmill__block_encoder *encoder, const tmill__block *block) {
    /* The spare room is enough for finding the grammar, which borrows the array. */
    reserve(&encoder->arrangement.numbers, block->times.count + block->values.count);
    tmill__arena *arena = &encoder->columns.block_arena;
    const size_t value_bytes = block->values.count * sizeof *block->values.at;
    if (value_bytes < HUGE_PAGE || arena->left >= value_bytes) return;
    tmill__arena_free(arena);
    tmill__arena_take(arena, value_bytes + SPARE);
    tmill__arena_reset(arena);
}
