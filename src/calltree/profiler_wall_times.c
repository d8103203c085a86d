/* The wall time during which exactly one location, or several, are inside a call.
 *
 * Each location keeps its outermost calls as a list of busy intervals. The lists are merged by start time with a tree
 * of losers. The sweep needs only the two latest ends so far: from the present start on, at least one location is busy
 * until the latest end, and at least two until the second latest. An interval that ends before the second latest end
 * changes nothing, so it never enters the tree.
 *
 * A stored interval is a byte with two sizes, then the gap since the interval before and the length, in that many bytes
 * each. That is about as small as varints, and takes no branch to write or read. */
#include "calltree/profiler.h"

#include <assert.h>

enum { LONGEST_INTERVAL = 17 };

/* Comparisons, since the instruction that finds the highest bit is slow on some processors. */
static size_t size_of(uint64_t value) {
    if (TMILL_UNLIKELY(value >> 32)) return (tmill__bit_width(value) + 7) / 8;
    return 1 + (size_t)(value > 0xff) + (value > 0xffff) + (value > 0xffffff);
}

void tmill__busy_list_flush(tmill__busy_list *list) {
    uint8_t *out = list->start < list->end ? (uint8_t *)tmill__buffer_room(&list->bytes, LONGEST_INTERVAL) : NULL;
    if (!out) return;
    const uint64_t gap = list->start - list->stored_end, length = list->end - list->start;
    const size_t gap_size = size_of(gap), length_size = size_of(length);
    out[0] = (uint8_t)((gap_size - 1) | (length_size - 1) << 3);
    tmill__store_le64(out + 1, gap);
    tmill__store_le64(out + 1 + gap_size, length);
    list->bytes.count += 1 + gap_size + length_size;
    list->stored_end = list->start = list->end;
}

typedef struct {
    const uint8_t *at, *stop;
    uint64_t end; /* of the interval that was read last */
} busy_reader;

typedef struct {
    uint64_t start; /* UINT64_MAX once the list is used up */
    size_t list;
} contender;

/* Reads on to the first interval that ends after `covered`, and returns its start. */
static inline uint64_t next_start(busy_reader *reader, uint64_t covered) {
    uint64_t end = reader->end;
    for (const uint8_t *at = reader->at; at < reader->stop;) {
        const size_t gap_size = (*at & 7) + 1, length_size = (*at >> 3 & 7) + 1;
        const uint64_t start = end + (tmill__load_le64(at + 1) & UINT64_MAX >> (64 - 8 * gap_size));
        end = start + (tmill__load_le64(at + 1 + gap_size) & UINT64_MAX >> (64 - 8 * length_size));
        at += 1 + gap_size + length_size;
        if (end <= covered) continue;
        reader->at = at;
        reader->end = end;
        return start;
    }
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
        char *stop = tmill__buffer_room(busy, LONGEST_INTERVAL); /* numbers are read as eight bytes */
        ok = stop;
        if (ok) memset(stop, 0, LONGEST_INTERVAL);
        readers[count++] = (busy_reader){(const uint8_t *)busy->at, (const uint8_t *)stop, 0};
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
