/* Sorting samples without moving them one by one.
 *
 * A location's samples of one name are already in the order of time, so they are stored as blocks, and only an index
 * of the blocks is sorted, by name and first time. The blocks are then opened in that order. Before one is opened, the
 * open ones give up the samples that come before its first. Mostly a name comes from one location, so that one block is
 * open at a time and is passed on whole. Otherwise the open blocks, one for each location at most, merge in a heap.
 *
 * A stored block is a column of times and one of values. A column is its first value and 32-bit differences if they
 * all fit, and otherwise plain 64-bit words. */
#include "tables/threads/sample_store.h"

#include "base/bytes.h"
#include "base/cpu.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* The words of an index entry's key. The sort is stable, so the offset need not take part in it. */
enum { NAME, FIRST_TIME, OFFSET };

/* An index entry's payload. */
typedef struct {
    uint32_t count;
    uint16_t kind;
    bool narrow_times, narrow_values;
} block_layout;
_Static_assert(sizeof(block_layout) == sizeof(uint64_t), "it fills the payload");

/* Added to a difference to make it unsigned. Times never fall, so theirs need nothing. */
static const uint64_t time_bias = 0, value_bias = 1ULL << 31;

static size_t column_size(size_t count, bool narrow) { return narrow ? 4 * count + 4 : 8 * count; }

/* Sets *any to the union of the differences' bits. */
TMILL_INLINE void store_differences(char *restrict out, const uint64_t *values, size_t count, uint64_t bias,
                                    uint64_t *any) {
    uint64_t bits = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t difference = values[i] - values[i - 1] + bias;
        uint32_t low = (uint32_t)difference;
        memcpy(out + 4 * i + 4, &low, sizeof low);
        bits |= difference;
    }
    *any = bits;
}
TMILL_TWINS(narrow_column, store_differences,
            (char *out, const uint64_t *values, size_t count, uint64_t bias, uint64_t *any),
            (out, values, count, bias, any))

/* Returns whether the column is narrow. */
static bool pack_column(tmill__buffer *bytes, const uint64_t *values, size_t count, uint64_t bias) {
    char *room = tmill__buffer_room(bytes, column_size(count, false));
    if (!room) return false;
    uint64_t any = count > 1 ? values[1] - values[0] + bias : 0;
    if (!(any >> 32)) narrow_column(count > 16 && tmill__has_avx2(), room, values, count, bias, &any);
    const bool narrow = !(any >> 32);
    memcpy(room, values, (narrow ? 1 : count) * sizeof *values);
    bytes->count += column_size(count, narrow);
    return narrow;
}

static void unpack_column(uint64_t *restrict values, const char *bytes, size_t count, bool narrow, uint64_t bias) {
    memcpy(values, bytes, (narrow ? 1 : count) * sizeof *values);
    if (!narrow) return;
    uint64_t value = values[0];
#pragma GCC unroll 4
    for (size_t i = 1; i < count; i++) {
        uint32_t difference = 0;
        memcpy(&difference, bytes + 4 * i + 4, sizeof difference);
        values[i] = value += difference - bias;
    }
}

void tmill__pack_samples(tmill__packed_samples *packed, const tmill__sample_block *block) {
    assert(block->count && block->count <= TMILL_MOST_BLOCK_SAMPLES);
    tmill__sortable entry = {{[NAME] = block->name, [FIRST_TIME] = block->times[0], [OFFSET] = packed->bytes.count}, 0};
    block_layout layout = {.count = (uint32_t)block->count, .kind = (uint16_t)block->kind};
    layout.narrow_times = pack_column(&packed->bytes, block->times, block->count, time_bias);
    layout.narrow_values = pack_column(&packed->bytes, block->values, block->count, value_bias);
    memcpy(&entry.payload, &layout, sizeof layout);
    packed->bytes.failed |= !TMILL_PUSH(packed->index, entry);
}

/* A store that outgrows a few huge pages takes all that it may have in one piece, which is then never copied. With huge
 * pages, filling that is cheaper than writing a scratch file. */
static bool reserve_all(tmill__sample_store *store) {
    void *all = NULL;
    if (posix_memalign(&all, HUGE_PAGE, store->most_held)) return false;
    madvise(all, store->most_held, MADV_HUGEPAGE);
    memcpy(all, store->held.at, store->held.count);
    free(store->held.at);
    store->held.at = all;
    store->held.capacity = store->most_held;
    return true;
}

tmill_status tmill__sample_store_add(tmill__sample_store *store, tmill__packed_samples *packed, tmill_error *err) {
    const size_t size = packed->bytes.count, blocks = packed->index.count;
    if (packed->bytes.failed) return tmill__no_memory(err);
    if (!blocks) return TMILL_OK;
    packed->bytes.count = packed->index.count = 0;
    for (size_t i = 0; i < blocks; i++) packed->index.at[i].key[OFFSET] += store->held.count + store->spilled;
    tmill_status status = tmill__sorter_add(&store->index, packed->index.at, blocks, err);
    if (status != TMILL_OK) return status;
    if (!store->held.at) { /* the first blocks need no copy */
        store->held = packed->bytes;
        store->held.count = size;
        packed->bytes = (tmill__buffer){0};
        return TMILL_OK;
    }
    if (!store->spilled && store->held.count + size <= store->most_held) {
        if (store->held.count + size > TMILL_MAX(store->held.capacity, (size_t)2 * HUGE_PAGE) && !reserve_all(store))
            return tmill__no_memory(err);
        tmill__buffer_add(&store->held, packed->bytes.at, size);
        return store->held.failed ? tmill__no_memory(err) : TMILL_OK;
    }
    if (!store->spilled) status = tmill__stage_scratch(store->index.stage, &store->scratch, err);
    if (status != TMILL_OK) return status;
    store->spilled += size;
    return tmill__write_all(store->scratch, store->index.stage->folder, packed->bytes.at, size, err);
}

void tmill__sample_store_recycle(tmill__sample_store *store, tmill__packed_samples *packed) {
    assert(!packed->bytes.count);
    if (store->held.capacity > packed->bytes.capacity && store->held.capacity <= (size_t)2 * HUGE_PAGE) {
        free(packed->bytes.at);
        packed->bytes = (tmill__buffer){.at = store->held.at, .capacity = store->held.capacity};
        store->held.at = NULL;
    }
    tmill__sample_store_free(store);
}

void tmill__sample_store_free(tmill__sample_store *store) {
    if (store->spilled) close(store->scratch);
    tmill__sorter_free(&store->index);
    free(store->held.at);
    *store = tmill__sample_store_make(store->index.stage, store->most_held);
}

/* Where a sample stands among those of its name: by time, and then by its block's offset, which rises as blocks are
 * added. */
static tmill__u128 position(uint64_t time, uint64_t offset) { return (tmill__u128)time << 64 | offset; }

typedef struct {
    tmill__sample_block rest; /* the samples not yet given up, which lie in `words` */
    uint64_t words[];
} open_block;

typedef struct {
    tmill__u128 next; /* the position of the block's next sample */
    open_block *block;
} heap_item;

/* Puts `item` in place of the heap's top. Unlike base/heap.h, this keeps the keys in the heap and chooses a child with
 * no branch, which matters when hundreds of threads sample a counter in step. */
static void replace_top(heap_item *heap, size_t count, heap_item item) {
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += heap[child + (child + 1 < count)].next < heap[child].next;
        if (item.next < heap[child].next) break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

typedef struct {
    const tmill__sample_store *store;
    tmill__take_samples *take;
    void *context;
    tmill_error *err;
    TMILL_ARRAY(heap_item) heap; /* the first `open` blocks, which all have one name; the others are spare memory */
    size_t open;
    uint64_t open_name;
    tmill__sample_block merged; /* samples from the heap that wait to be taken, in the two arrays below */
    uint64_t times[TMILL_MOST_BLOCK_SAMPLES], values[TMILL_MOST_BLOCK_SAMPLES];
    char stored[sizeof(uint64_t) * 2 * TMILL_MOST_BLOCK_SAMPLES];
} sample_merger;

static tmill_status pass_merged(sample_merger *self) {
    tmill_status status = self->merged.count ? self->take(self->context, &self->merged) : TMILL_OK;
    self->merged.count = 0;
    return status;
}

/* Passes on the open blocks' samples that come before `limit`. */
static tmill_status merge_until(sample_merger *self, tmill__u128 limit) {
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && self->open) {
        const heap_item first = self->heap.at[0];
        const uint64_t offset = (uint64_t)first.next;
        tmill__sample_block *rest = &first.block->rest, *merged = &self->merged;
        if (first.next >= limit) break;
        if (self->open == 1 && position(rest->times[rest->count - 1], offset) < limit) {
            status = pass_merged(self);
            if (status == TMILL_OK) status = self->take(self->context, rest);
            rest->count = 0;
        } else {
            if (merged->count == TMILL_MOST_BLOCK_SAMPLES || merged->kind != rest->kind || merged->name != rest->name) {
                status = pass_merged(self);
                merged->name = rest->name;
                merged->kind = rest->kind;
            }
            merged->times[merged->count] = *rest->times++;
            merged->values[merged->count++] = *rest->values++;
            rest->count--;
        }
        if (rest->count) {
            replace_top(self->heap.at, self->open, (heap_item){position(*rest->times, offset), first.block});
        } else {
            self->open--;
            replace_top(self->heap.at, self->open, self->heap.at[self->open]);
            self->heap.at[self->open] = first;
        }
    }
    return status;
}

static tmill_status add_to_heap(sample_merger *self, const tmill__sortable *entry) {
    const tmill__sample_store *store = self->store;
    block_layout layout;
    memcpy(&layout, &entry->payload, sizeof layout);
    const size_t count = layout.count, times_size = column_size(count, layout.narrow_times);
    const uint64_t offset = entry->key[OFFSET];
    const char *bytes = offset < store->held.count ? store->held.at + offset : self->stored;
    if (offset >= store->held.count) {
        tmill_status status = tmill__read_at(store->scratch, store->index.stage->folder, self->stored,
                                             times_size + column_size(count, layout.narrow_values),
                                             offset - store->held.count, self->err);
        if (status != TMILL_OK) return status;
    }
    if (!TMILL_EXTEND(self->heap, self->open + 1)) return tmill__no_memory(self->err);
    open_block *block = realloc(self->heap.at[self->open].block, sizeof *block + 2 * count * sizeof(uint64_t));
    if (!block) return tmill__no_memory(self->err);
    block->rest = (tmill__sample_block){entry->key[NAME], layout.kind, count, block->words, block->words + count};
    unpack_column(block->rest.times, bytes, count, layout.narrow_times, time_bias);
    unpack_column(block->rest.values, bytes + times_size, count, layout.narrow_values, value_bias);
    /* All earlier samples have been passed on, so the new block rises to the top. */
    for (size_t at = self->open++; at; at = (at - 1) / 2) self->heap.at[at] = self->heap.at[(at - 1) / 2];
    self->heap.at[0] = (heap_item){position(entry->key[FIRST_TIME], offset), block};
    return TMILL_OK;
}

static const tmill__u128 after_all = ~(tmill__u128)0;

static tmill_status take_entries(void *context, const tmill__sortable *entries, size_t count) {
    sample_merger *self = context;
    tmill_status status = TMILL_OK;
    for (const tmill__sortable *entry = entries; status == TMILL_OK && entry < entries + count; entry++) {
        bool same_name = self->open_name == entry->key[NAME];
        self->open_name = entry->key[NAME];
        status = merge_until(self, same_name ? position(entry->key[FIRST_TIME], entry->key[OFFSET]) : after_all);
        if (status == TMILL_OK) status = add_to_heap(self, entry);
    }
    return status;
}

tmill_status tmill__sample_store_drain(tmill__sample_store *store, tmill__take_samples *take, void *context,
                                       tmill_error *err) {
    if (!store->held.count && !store->spilled) return TMILL_OK;
    sample_merger *self = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    self->store = store;
    self->take = take;
    self->context = context;
    self->err = err;
    self->merged = (tmill__sample_block){.times = self->times, .values = self->values};
    tmill_status status = tmill__sorter_drain(&store->index, take_entries, self, err);
    if (status == TMILL_OK) status = merge_until(self, after_all);
    if (status == TMILL_OK) status = pass_merged(self);
    for (size_t i = 0; i < self->heap.count; i++) free(self->heap.at[i].block);
    free(self->heap.at);
    free(self);
    return status;
}
