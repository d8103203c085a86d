/* Sorting samples without moving them one by one.
 *
 * A location's samples of one name are already in the order of time, so they are stored as blocks, and only an index
 * of the blocks is sorted, by name, first time and source. The blocks are then opened in that order. Before one is
 * opened, the open ones give up the samples that come before its first. Mostly a name comes from one location, so that
 * a block ends before the next begins, and is passed on as it is stored. Otherwise the open blocks, one for each
 * location at most, merge in a tournament tree.
 *
 * A stored block is its last time, a column of times and one of values. A column is its first value and 32-bit
 * differences if they all fit, and otherwise plain 64-bit words. */
#include "tables/threads/sample_store.h"

#include "base/bytes.h"
#include "base/cpu.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };
enum { POPULATE_WRITE = 23 }; /* advice that older C libraries do not name, and that Linux refuses before 5.14 */

/* The words of an index entry's key. The sort is stable. */
enum { NAME, FIRST_TIME, SOURCE };

/* The bits at which the parts of an index entry's payload start. The first two are flags. */
enum { NARROW_TIMES_BIT = 0, NARROW_VALUES_BIT = 1, KIND_BIT = 2, COUNT_BIT = 4, OFFSET_BIT = 16 };
_Static_assert(TMILL_MOST_BLOCK_SAMPLES < 1 << (OFFSET_BIT - COUNT_BIT), "the count has enough bits");

static uint64_t bits_between(const tmill__sortable *entry, unsigned first, unsigned end) {
    return entry->payload >> first & ((1ULL << (end - first)) - 1);
}

/* Added to a difference to make it unsigned. Times never fall, so theirs need nothing. */
static const uint64_t time_step_bias = 0, value_step_bias = 1ULL << 31;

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

TMILL_INLINE void unpack_column(uint64_t *restrict values, const char *bytes, size_t count, bool narrow,
                                uint64_t bias) {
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

void tmill__unpack_samples(const tmill__sample_block *block, uint64_t *times, uint64_t *values) {
    unpack_column(times, block->times, block->count, block->narrow_times, time_step_bias);
    unpack_column(values, block->values, block->count, block->narrow_values, value_step_bias);
}

void tmill__pack_samples(tmill__packed_samples *packed, const tmill__sample_block *block) {
    assert(block->count && block->count <= TMILL_MOST_BLOCK_SAMPLES && !block->narrow_times && !block->narrow_values);
    const uint64_t *const times = block->times;
    tmill__sortable entry = {{[NAME] = block->name, [FIRST_TIME] = times[0]}, 0};
    entry.payload = packed->bytes.count << OFFSET_BIT | block->count << COUNT_BIT | (uint64_t)block->kind << KIND_BIT;
    tmill__buffer_add(&packed->bytes, &times[block->count - 1], sizeof *times);
    entry.payload |= (uint64_t)pack_column(&packed->bytes, times, block->count, time_step_bias) << NARROW_TIMES_BIT;
    entry.payload |= (uint64_t)pack_column(&packed->bytes, block->values, block->count, value_step_bias)
                     << NARROW_VALUES_BIT;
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
    store->touched = store->held.count;
    return true;
}

static tmill_status add_blocks(tmill__sample_store *store, tmill__packed_samples *packed, size_t source,
                               tmill_error *err) {
    const size_t size = packed->bytes.count, blocks = packed->index.count;
    if ((tmill__sample_store_size(store) + size) >> (64 - OFFSET_BIT))
        return tmill__fail(err, TMILL_ERR_LIMIT, NULL, TMILL_NO_OFFSET, "a group has more than 256 TiB of samples");
    packed->bytes.count = packed->index.count = 0;
    for (tmill__sortable *entry = packed->index.at; entry < packed->index.at + blocks; entry++) {
        entry->payload += tmill__sample_store_size(store) << OFFSET_BIT;
        entry->key[FIRST_TIME] ^= store->time_bias;
        entry->key[SOURCE] = source;
    }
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

/* A fault on a huge page takes long, so the next one is touched before it is needed, and without the lock. */
static void unlock_and_touch_ahead(tmill__sample_store *store) {
    const size_t page = (store->held.count / HUGE_PAGE + 1) * HUGE_PAGE;
    const bool is_due = store->touched && store->touched <= page && page + HUGE_PAGE <= store->held.capacity;
    char *const start = is_due ? store->held.at + page : NULL;
    if (is_due) store->touched = page + HUGE_PAGE;
    pthread_mutex_unlock(&store->lock);
    if (is_due) madvise(start, HUGE_PAGE, POPULATE_WRITE);
}

tmill_status tmill__sample_store_add(tmill__sample_store *store, tmill__packed_samples *packed, size_t source,
                                     tmill_error *err) {
    if (packed->bytes.failed) return tmill__no_memory(err);
    if (!packed->index.count) return TMILL_OK;
    pthread_mutex_lock(&store->lock);
    const tmill_status status = add_blocks(store, packed, source, err);
    unlock_and_touch_ahead(store);
    return status;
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
    pthread_mutex_destroy(&store->lock);
    *store = tmill__sample_store_make(store->index.stage, store->time_bias, store->most_held);
}

enum { SLOT_BITS = 24 };

/* Where a sample stands among those of its name: by time, and then by source. The lowest bits are left for the slot of
 * its block, which never decides, since a source has one block open at most. */
static tmill__u128 position(uint64_t time, uint64_t source) {
    assert(!(source >> (64 - SLOT_BITS)));
    return (tmill__u128)time << 64 | source << SLOT_BITS;
}

static const tmill__u128 after_all = ~(tmill__u128)0;

typedef struct {
    tmill__number_kind kind;
    size_t next, count; /* the samples from `next` on have not been given up */
    uint64_t *words;    /* the times, and then the values */
} open_block;

typedef struct {
    const tmill__sample_store *store;
    tmill__take_samples *take;
    void *context;
    tmill_error *err;

    /* The open blocks, which all have one name, are in the first `slots` slots. That is a power of two, or 0 if none is
     * open. Node `slots + i` of the tree is the position of slot i's next sample, or after_all, and each node before
     * those is the lesser of its two children. */
    size_t slots;
    TMILL_ARRAY(open_block) blocks;
    TMILL_ARRAY(tmill__u128) tree;
    TMILL_ARRAY(size_t) free_slots;

    tmill__sortable waiting; /* a block that is opened only if it turns out to overlap another */
    bool has_waiting;
    tmill__sample_block merged; /* samples from the tree that wait to be taken, in the two arrays below */
    uint64_t times[TMILL_MOST_BLOCK_SAMPLES], values[TMILL_MOST_BLOCK_SAMPLES];
    char stored[sizeof(uint64_t) * (1 + 2 * TMILL_MOST_BLOCK_SAMPLES)];
} sample_merger;

/* Sets a leaf, and returns the new root. Unlike in a heap, the path is known before any comparison, which matters when
 * hundreds of threads sample a counter in step. */
static inline tmill__u128 set_leaf(tmill__u128 *tree, size_t node, tmill__u128 least) {
    for (tree[node] = least; node > 1; tree[node /= 2] = least) least = TMILL_MIN(least, tree[node ^ 1]);
    return least;
}

static bool double_slots(sample_merger *self) {
    const size_t before = self->slots, slots = TMILL_MAX(2 * before, 1);
    if (slots > 1 << SLOT_BITS || !TMILL_EXTEND(self->blocks, slots) || !TMILL_EXTEND(self->tree, 2 * slots) ||
        !TMILL_RESERVE(self->free_slots, slots))
        return false;
    tmill__u128 *const tree = self->tree.at;
    for (size_t i = 0; i < slots; i++) tree[slots + i] = i < before ? tree[before + i] : after_all;
    for (size_t node = slots - 1; node; node--) tree[node] = TMILL_MIN(tree[2 * node], tree[2 * node + 1]);
    for (size_t slot = before; slot < slots; slot++) self->free_slots.at[self->free_slots.count++] = slot;
    self->slots = slots;
    return true;
}

static tmill_status pass_merged(sample_merger *self) {
    tmill_status status = self->merged.count ? self->take(self->context, &self->merged) : TMILL_OK;
    self->merged.count = 0;
    return status;
}

/* Passes on the open blocks' samples that come before `limit`. */
static tmill_status merge_until(sample_merger *self, tmill__u128 limit) {
    const uint64_t time_bias = self->store->time_bias;
    tmill__sample_block *const merged = &self->merged;
    tmill__u128 *const tree = self->tree.at;
    for (tmill__u128 first = tree[1]; first < limit;) {
        const size_t slot = (size_t)first % (1 << SLOT_BITS);
        open_block *const block = &self->blocks.at[slot];
        if (merged->count == TMILL_MOST_BLOCK_SAMPLES || merged->kind != block->kind) {
            tmill_status status = pass_merged(self);
            if (status != TMILL_OK) return status;
            merged->kind = block->kind;
        }
        self->times[merged->count] = block->words[block->next];
        self->values[merged->count++] = block->words[block->count + block->next];
        tmill__u128 next = after_all;
        if (++block->next < block->count)
            next = (tmill__u128)(block->words[block->next] ^ time_bias) << 64 | (uint64_t)first;
        else
            self->free_slots.at[self->free_slots.count++] = slot;
        first = set_leaf(tree, self->slots + slot, next);
    }
    if (self->free_slots.count < self->slots) return TMILL_OK;
    self->slots = self->free_slots.count = 0;
    return pass_merged(self);
}

/* The block is valid until the next is loaded. */
static tmill_status load_block(sample_merger *self, const tmill__sortable *entry, tmill__sample_block *block,
                               uint64_t *last_time) {
    const tmill__sample_store *store = self->store;
    const uint64_t offset = entry->payload >> OFFSET_BIT;
    const char *bytes = offset < store->held.count ? store->held.at + offset : self->stored;
    *block = (tmill__sample_block){.name = entry->key[NAME],
                                   .kind = (tmill__number_kind)bits_between(entry, KIND_BIT, COUNT_BIT),
                                   .count = bits_between(entry, COUNT_BIT, OFFSET_BIT),
                                   .times = bytes + sizeof *last_time,
                                   .narrow_times = entry->payload >> NARROW_TIMES_BIT & 1,
                                   .narrow_values = entry->payload >> NARROW_VALUES_BIT & 1};
    const size_t values_at = sizeof *last_time + column_size(block->count, block->narrow_times);
    block->values = bytes + values_at;
    if (offset >= store->held.count) {
        const size_t size = values_at + column_size(block->count, block->narrow_values);
        const tmill_status status = tmill__read_at(store->scratch, store->index.stage->folder, self->stored, size,
                                                   offset - store->held.count, self->err);
        if (status != TMILL_OK) return status;
    }
    memcpy(last_time, bytes, sizeof *last_time);
    return TMILL_OK;
}

static bool add_to_tree(sample_merger *self, const tmill__sample_block *stored, tmill__u128 first) {
    if (!self->free_slots.count && !double_slots(self)) return false;
    const size_t slot = self->free_slots.at[--self->free_slots.count];
    uint64_t *words = reallocarray(self->blocks.at[slot].words, 2 * stored->count, sizeof *words);
    if (!words) return false;
    self->blocks.at[slot] = (open_block){stored->kind, 0, stored->count, words};
    tmill__unpack_samples(stored, words, words + stored->count);
    set_leaf(self->tree.at, self->slots + slot, first | slot);
    self->merged.name = stored->name;
    return true;
}

/* Passes on the samples before `limit`, both of the waiting block and of the open ones. */
static tmill_status pass_until(sample_merger *self, tmill__u128 limit) {
    if (!self->has_waiting) return TMILL_OK;
    const tmill__sortable *entry = &self->waiting;
    tmill__sample_block block;
    uint64_t last_time = 0;
    tmill_status status = load_block(self, entry, &block, &last_time);
    if (status != TMILL_OK) return status;
    if (!self->slots && position(last_time ^ self->store->time_bias, entry->key[SOURCE]) < limit)
        return self->take(self->context, &block);
    if (!add_to_tree(self, &block, position(entry->key[FIRST_TIME], entry->key[SOURCE])))
        return tmill__no_memory(self->err);
    return merge_until(self, limit);
}

static tmill_status take_entries(void *context, const tmill__sortable *entries, size_t count) {
    sample_merger *self = context;
    tmill_status status = TMILL_OK;
    for (const tmill__sortable *entry = entries; status == TMILL_OK && entry < entries + count; entry++) {
        const bool same_name = self->waiting.key[NAME] == entry->key[NAME];
        /* Earlier samples of the same source may have the same time. */
        status = pass_until(self, same_name ? position(entry->key[FIRST_TIME], entry->key[SOURCE] + 1) : after_all);
        self->waiting = *entry;
        self->has_waiting = true;
    }
    return status;
}

tmill_status tmill__sample_store_drain(tmill__sample_store *store, tmill__take_samples *take, void *context,
                                       tmill_error *err) {
    if (!tmill__sample_store_size(store)) return TMILL_OK;
    sample_merger *self = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    self->store = store;
    self->take = take;
    self->context = context;
    self->err = err;
    self->merged = (tmill__sample_block){.times = self->times, .values = self->values};
    tmill_status status = tmill__sorter_drain(&store->index, take_entries, self, err);
    if (status == TMILL_OK) status = pass_until(self, after_all);
    for (size_t i = 0; i < self->blocks.count; i++) free(self->blocks.at[i].words);
    free(self->blocks.at);
    free(self->tree.at);
    free(self->free_slots.at);
    free(self);
    return status;
}
