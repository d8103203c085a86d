/* The wall time during which exactly one location, or several, are inside a call.
 *
 * Each location keeps its outermost calls as a list of busy intervals. The lists are merged by start time with a tree
 * of losers. The sweep needs only the two latest ends so far: from the present start on, at least one location is busy
 * until the latest end, and at least two until the second latest. An interval that ends before the second latest end
 * changes nothing, so it never enters the tree.
 *
 * Intervals are stored in blocks. A block's header has their number, the bytes that each gap and each length takes, and
 * the end of the last interval. Each interval is then its gap since the one before, and its length. Sizes that are the
 * same for a whole block take no branch to write or read. */
#include "calltree/profiler.h"

#include <assert.h>

enum { BLOCK_HEADER = 10, SLACK = 8 /* numbers are written and read as eight bytes */ };

static size_t size_of(uint64_t value) { return (tmill__bit_width(value | 1) + 7) / 8; }

void tmill__busy_list_flush(tmill__busy_list *list) {
    const size_t count = list->count;
    if (!count) return;
    list->count = 0;
    uint64_t gap_bits = 0, length_bits = 0;
    for (size_t i = 0; i < count; i++) gap_bits |= list->gaps[i], length_bits |= list->lengths[i];
    const size_t gap_size = size_of(gap_bits), length_size = size_of(length_bits),
                 size = BLOCK_HEADER + count * (gap_size + length_size);
    uint8_t *out = (uint8_t *)tmill__buffer_room(&list->bytes, size + SLACK);
    if (!out) return;
    out[0] = (uint8_t)count;
    out[1] = (uint8_t)((gap_size - 1) | (length_size - 1) << 3);
    tmill__store_le64(out + 2, list->end);
    out += BLOCK_HEADER;
    for (size_t i = 0; i < count; i++, out += gap_size + length_size) {
        tmill__store_le64(out, list->gaps[i]);
        tmill__store_le64(out + gap_size, list->lengths[i]);
    }
    list->bytes.count += size;
}

typedef struct {
    const uint8_t *at, *block_stop, *stop;
    uint64_t end; /* of the interval that was read last */
    uint64_t gap_mask, length_mask;
    size_t gap_size, stride;
} busy_reader;

typedef struct {
    uint64_t start; /* UINT64_MAX once the list is used up */
    size_t list;
} contender;

/* Opens the next block that ends after `covered`. False if there is none. */
static __attribute__((noinline)) bool open_block(busy_reader *reader, uint64_t covered) {
    for (const uint8_t *at = reader->block_stop; reader->stop - at > BLOCK_HEADER;) {
        const size_t gap_size = (at[1] & 7U) + 1, length_size = (at[1] >> 3 & 7U) + 1,
                     size = BLOCK_HEADER + at[0] * (gap_size + length_size);
        const uint64_t end = tmill__load_le64(at + 2);
        assert(size <= (size_t)(reader->stop - at));
        if (end > covered) {
            reader->at = at + BLOCK_HEADER;
            reader->block_stop = at + size;
            reader->gap_mask = UINT64_MAX >> (64 - 8 * gap_size);
            reader->length_mask = UINT64_MAX >> (64 - 8 * length_size);
            reader->gap_size = gap_size;
            reader->stride = gap_size + length_size;
            return true;
        }
        reader->end = end;
        at += size;
    }
    return false;
}

/* Reads on to the first interval that ends after `covered`, and returns its start. */
TMILL_INLINE uint64_t next_start(busy_reader *reader, uint64_t covered) {
    do {
        uint64_t end = reader->end;
        for (const uint8_t *at = reader->at; at < reader->block_stop;) {
            const uint64_t start = end + (tmill__load_le64(at) & reader->gap_mask);
            end = start + (tmill__load_le64(at + reader->gap_size) & reader->length_mask);
            at += reader->stride;
            if (end <= covered) continue;
            reader->at = at;
            reader->end = end;
            return start;
        }
        reader->end = end;
    } while (open_block(reader, covered));
    return UINT64_MAX;
}

/* Leaves the later of the two in the tree, and returns the earlier. Which that is follows no pattern, so no branch. */
static inline contender play(contender *stored, contender rising) {
    const uint64_t swap = -(uint64_t)(stored->start < rising.start), starts = (stored->start ^ rising.start) & swap;
    const size_t lists = (stored->list ^ rising.list) & swap;
    *stored = (contender){stored->start ^ starts, stored->list ^ lists};
    return (contender){rising.start ^ starts, rising.list ^ lists};
}

/* `tree` has a place for each list. List i is the leaf at count + i, and the parent of place p is p / 2. */
static contender build_tree(contender *tree, busy_reader *readers, size_t count) {
    for (size_t place = 0; place < count; place++) tree[place].list = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        contender rising = {next_start(&readers[i], 0), i};
        size_t place = (count + i) / 2;
        for (; place && tree[place].list != SIZE_MAX; place /= 2) rising = play(&tree[place], rising);
        tree[place] = rising;
    }
    assert(tree[0].list < count);
    return tree[0];
}

static void sweep(tmill__profile *profile, contender *tree, busy_reader *readers, size_t count) {
    uint64_t latest = 0, second = 0, any = 0, several = 0;
    for (contender first = build_tree(tree, readers, count); first.start != UINT64_MAX;) {
        busy_reader *reader = &readers[first.list];
        const uint64_t new_latest = TMILL_MAX(reader->end, latest), overlap_end = TMILL_MIN(reader->end, latest),
                       overlap_start = TMILL_MAX(first.start, second);
        any += new_latest - TMILL_MAX(first.start, latest);
        several += TMILL_MAX(overlap_end, overlap_start) - overlap_start;
        second = TMILL_MAX(second, overlap_end);
        latest = new_latest;
        first.start = next_start(reader, second);
        for (size_t place = (count + first.list) / 2; place; place /= 2) first = play(&tree[place], first);
    }
    profile->one_active += any - several;
    profile->several_active += several;
}

bool tmill__profile_find_wall_times(tmill__profile *profile) {
    const size_t locations = profile->trace->locations.count;
    busy_reader *readers = calloc(locations + 1, sizeof *readers);
    contender *tree = calloc(locations + 1, sizeof *tree);
    size_t count = 0;
    bool ok = readers && tree;
    for (size_t i = 0; ok && i < locations; i++) {
        tmill__buffer *busy = &profile->locations[i].busy;
        if (!busy->count) continue;
        char *stop = tmill__buffer_room(busy, SLACK);
        const uint8_t *start = (const uint8_t *)busy->at;
        ok = stop;
        if (ok) tmill__store_le64(stop, 0);
        readers[count++] = (busy_reader){.at = start, .block_stop = start, .stop = (const uint8_t *)stop};
    }
    if (ok && count) sweep(profile, tree, readers, count);
    for (size_t i = 0; i < locations; i++) {
        free(profile->locations[i].busy.at);
        profile->locations[i].busy = (tmill__buffer){0};
    }
    free(readers);
    free(tree);
    profile->has_wall_times = ok;
    return ok;
}
