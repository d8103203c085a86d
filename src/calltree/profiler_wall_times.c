/* The wall time during which exactly one location, or several, are inside a call.
 *
 * Each location keeps its outermost calls as a list of busy intervals. The lists are merged by start time with a tree
 * of losers. The sweep needs only the two latest ends so far: from the present start on, at least one location is busy
 * until the latest end, and at least two until the second latest. An interval that ends before the second latest end
 * changes nothing, so it never enters the tree. Each thread sweeps a span of the time.
 *
 * Intervals are stored in blocks. A block's header has their number, the bytes that each gap and each length takes, and
 * the end of the last interval. Each interval is then its gap since the one before, and its length. Sizes that are the
 * same for a whole block take no branch to write or read. */
#include "calltree/profiler.h"

#include "engine/threads.h"

#include <assert.h>

enum { BLOCK_INTERVALS = 32, BLOCK_HEADER = 10, SLACK = 8 /* numbers are written and read as eight bytes */ };

static size_t size_of(uint64_t value) { return (tmill__bit_width(value | 1) + 7) / 8; }

/* Finds the bits that are set in any gap, and in any length. Each is an edge less the edge before it. */
TMILL_INLINE void gather_bits(const tmill__busy_interval *intervals, size_t count, uint64_t end, uint64_t bits[2]) {
    typedef uint64_t edge_pair __attribute__((vector_size(16)));
    edge_pair all = {intervals->start - end, intervals->end - intervals->start}, before, after;
#pragma GCC unroll 4
    for (size_t i = 1; i < count; i++) {
        memcpy(&before, (const char *)&intervals[i] - sizeof end, sizeof before);
        memcpy(&after, &intervals[i], sizeof after);
        all |= after - before;
    }
    memcpy(bits, &all, sizeof all);
}

/* A kernel may start before the one before it has ended. Only the rest of it counts. */
static void trim_overlaps(tmill__busy_interval *intervals, size_t count, uint64_t end) {
    for (size_t i = 0; i < count; end = intervals[i++].end) intervals[i].start = TMILL_MAX(intervals[i].start, end);
}

TMILL_INLINE void store_block(tmill__busy_list *list, tmill__busy_interval *intervals, size_t count) {
    uint64_t bits[2], end = list->end;
    gather_bits(intervals, count, end, bits);
    if (TMILL_UNLIKELY((bits[0] | bits[1]) >> 63)) { /* a gap may be negative */
        trim_overlaps(intervals, count, end);
        gather_bits(intervals, count, end, bits);
    }
    const size_t gap_size = size_of(bits[0]), length_size = size_of(bits[1]),
                 size = BLOCK_HEADER + count * (gap_size + length_size);
    uint8_t *out = (uint8_t *)tmill__buffer_room(&list->bytes, size + SLACK);
    if (!out) return;
    out[0] = (uint8_t)count;
    out[1] = (uint8_t)((gap_size - 1) | (length_size - 1) << 3);
    tmill__store_le64(out + 2, intervals[count - 1].end);
    out += BLOCK_HEADER;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, out += gap_size + length_size) {
        const tmill__busy_interval interval = intervals[i];
        const uint64_t gap = interval.start - end, length = interval.end - interval.start;
        if (gap_size + length_size <= sizeof gap) { /* stores that overlap are slow, so one is better than two */
            tmill__store_le64(out, gap | length << 8 * gap_size);
        } else {
            tmill__store_le64(out, gap);
            tmill__store_le64(out + gap_size, length);
        }
        end = interval.end;
    }
    list->bytes.count += size;
    list->end = end;
}

void tmill__busy_list_flush(tmill__busy_list *list, bool all) {
    tmill__busy_interval *next = list->waiting.at;
    size_t left = list->waiting.count;
    if (left && !list->bytes.count) list->start = next->start;
    for (; left >= BLOCK_INTERVALS; left -= BLOCK_INTERVALS, next += BLOCK_INTERVALS)
        store_block(list, next, BLOCK_INTERVALS);
    if (left && all) store_block(list, next, left);
    list->waiting.count = all ? 0 : left;
    if (list->waiting.count) memmove(list->waiting.at, next, left * sizeof *next);
}

typedef struct {
    const uint8_t *at, *block_stop, *stop;
    uint64_t start, end; /* of the interval that was read last; the start is UINT64_MAX once the list is used up */
    uint64_t gap_mask, length_mask;
    uint32_t gap_size, stride;
} busy_reader;

static size_t block_size(const uint8_t *block) {
    return BLOCK_HEADER + block[0] * ((block[1] & 7U) + (block[1] >> 3 & 7U) + 2);
}

/* Opens the next block that ends after `covered`. False if there is none. */
static __attribute__((noinline)) bool open_block(busy_reader *reader, uint64_t covered) {
    for (const uint8_t *at = reader->block_stop; reader->stop - at > BLOCK_HEADER;) {
        const size_t gap_size = (at[1] & 7U) + 1, length_size = (at[1] >> 3 & 7U) + 1, size = block_size(at);
        const uint64_t end = tmill__load_le64(at + 2);
        assert(size <= (size_t)(reader->stop - at));
        if (end > covered) {
            reader->at = at + BLOCK_HEADER;
            reader->block_stop = at + size;
            reader->gap_mask = UINT64_MAX >> (64 - 8 * gap_size);
            reader->length_mask = UINT64_MAX >> (64 - 8 * length_size);
            reader->gap_size = (uint32_t)gap_size;
            reader->stride = (uint32_t)(gap_size + length_size);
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
            return reader->start = start;
        }
        reader->end = end;
    } while (open_block(reader, covered));
    return reader->start = UINT64_MAX;
}

/* One thread's part of the work. */
typedef struct {
    tmill__buffer *const *lists;
    size_t list_count;
    uint64_t from, until;
    uint64_t latest, second; /* the two latest ends so far */
    uint64_t any, several;   /* the time with at least one location busy, and with at least two */
    tmill__busy_list *runs;  /* if not NULL, two lists that get those two times as intervals */
    bool failed;
    pthread_t thread;
} span;

/* A key in the tree is a start, counted from `base`, with the number of its list in the low bits. So a match is a
 * minimum and a maximum, which need no branch. Starts that lie `reach` or more after the base all count as that. */
typedef struct {
    uint64_t base, reach;
    unsigned list_bits;
} key_layout;

static inline uint64_t key_of(key_layout keys, uint64_t start, size_t list) {
    return TMILL_MIN(start - keys.base, keys.reach) << keys.list_bits | list;
}

/* Leaves the later of the two in the tree, and returns the earlier. */
static inline uint64_t play(uint64_t *stored, uint64_t rising) {
    const uint64_t other = *stored, earlier = TMILL_MIN(other, rising);
    *stored = other ^ rising ^ earlier;
    return earlier;
}

/* `tree` has a place for each list. List i is the leaf at count + i, and the parent of place p is p / 2. */
static uint64_t build_tree(uint64_t *tree, const busy_reader *readers, size_t count, key_layout keys) {
    memset(tree, UINT8_MAX, count * sizeof *tree); /* no key is all ones, since `list_bits` also holds `count` */
    for (size_t i = 0; i < count; i++) {
        uint64_t rising = key_of(keys, readers[i].start, i);
        size_t place = (count + i) / 2;
        for (; place && tree[place] != UINT64_MAX; place /= 2) rising = play(&tree[place], rising);
        tree[place] = rising;
    }
    assert(tree[0] != UINT64_MAX);
    return tree[0];
}

/* Adds an interval that starts no earlier than the last one, and ends no earlier. */
TMILL_INLINE void add_to_runs(span *self, tmill__busy_intervals *runs, uint64_t start, uint64_t end) {
    if (TMILL_LIKELY(runs->count && start <= runs->at[runs->count - 1].end))
        runs->at[runs->count - 1].end = end;
    else if (start < end)
        self->failed |= !TMILL_PUSH(*runs, (tmill__busy_interval){start, end});
}

/* Takes the intervals that start within the reach of the keys. */
TMILL_INLINE void sweep(span *self, uint64_t *tree, busy_reader *readers, size_t count, key_layout keys,
                        bool lists_runs) {
    const uint64_t list_mask = ((uint64_t)1 << keys.list_bits) - 1, beyond = keys.reach << keys.list_bits;
    uint64_t latest = self->latest, second = self->second, any = 0, several = 0;
    for (uint64_t first = build_tree(tree, readers, count, keys); first < beyond;) {
        const size_t list = first & list_mask;
        busy_reader *reader = &readers[list];
        const uint64_t new_latest = TMILL_MAX(reader->end, latest), overlap_end = TMILL_MIN(reader->end, latest),
                       overlap_start = TMILL_MAX(reader->start, second);
        second = TMILL_MAX(second, overlap_end);
        if (lists_runs) {
            add_to_runs(self, &self->runs[0].waiting, reader->start, new_latest);
            add_to_runs(self, &self->runs[1].waiting, reader->start, second);
        } else {
            any += new_latest - TMILL_MAX(reader->start, latest);
            several += TMILL_MAX(overlap_end, overlap_start) - overlap_start;
        }
        latest = new_latest;
        first = key_of(keys, next_start(reader, second), list);
        for (size_t place = (count + list) / 2; place; place /= 2) first = play(&tree[place], first);
    }
    self->latest = latest;
    self->second = second;
    self->any += any;
    self->several += several;
}

static uint64_t earliest_start(const busy_reader *readers, size_t count) {
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) earliest = TMILL_MIN(earliest, readers[i].start);
    return earliest;
}

static void *sweep_span(void *argument) {
    span *self = argument;
    busy_reader *readers = calloc(self->list_count, sizeof *readers);
    uint64_t *tree = calloc(self->list_count, sizeof *tree);
    size_t count = 0;
    self->failed = !readers || !tree;
    for (size_t i = 0; !self->failed && i < self->list_count; i++) {
        const uint8_t *bytes = (const uint8_t *)self->lists[i]->at;
        readers[count] = (busy_reader){.at = bytes, .block_stop = bytes, .stop = bytes + self->lists[i]->count};
        count += next_start(&readers[count], self->from) < self->until;
    }
    self->latest = self->second = self->from;
    const unsigned list_bits = tmill__bit_width(count);
    for (uint64_t base; (base = earliest_start(readers, count)) < self->until;) {
        const key_layout keys = {base, TMILL_MIN(self->until - base, UINT64_MAX >> list_bits), list_bits};
        if (self->runs)
            sweep(self, tree, readers, count, keys, true);
        else
            sweep(self, tree, readers, count, keys, false);
    }
    /* What the last intervals cover beyond the span belongs to the next one. */
    self->any -= self->latest - TMILL_MIN(self->latest, self->until);
    self->several -= self->second - TMILL_MIN(self->second, self->until);
    free(readers);
    free(tree);
    return NULL;
}

/* Makes the bytes after a list readable. */
static bool add_slack(tmill__buffer *list) {
    if (!TMILL_RESERVE(*list, SLACK)) return false;
    tmill__store_le64(list->at + list->count, 0);
    return true;
}

bool tmill__busy_lists_condense(tmill__buffer *const *lists, size_t count, tmill__busy_intervals *several) {
    tmill__busy_list runs[2] = {0};
    span all = {.lists = lists, .list_count = count, .until = UINT64_MAX, .runs = runs};
    assert(count >= TMILL_COUNT(runs));
    for (size_t i = 0; i < count; i++) all.failed |= !add_slack(lists[i]);
    if (!all.failed) sweep_span(&all);
    *several = runs[1].waiting; /* storing them leaves them in place */
    for (size_t i = 0; i < TMILL_COUNT(runs); i++) {
        tmill__busy_list_flush(&runs[i], true);
        all.failed |= runs[i].bytes.failed;
    }
    free(runs[0].waiting.at);
    for (size_t i = 0; !all.failed && i < count; i++) {
        free(lists[i]->at);
        *lists[i] = i < TMILL_COUNT(runs) ? runs[i].bytes : (tmill__buffer){0};
    }
    for (size_t i = 0; all.failed && i < TMILL_COUNT(runs); i++) free(runs[i].bytes.at);
    return !all.failed;
}

/* Gives each span about as many of the longest list's intervals. */
static void divide_time(const tmill__buffer *longest, span *spans, size_t count) {
    const uint8_t *bytes = (const uint8_t *)longest->at;
    for (size_t i = 1, at = 0; i < count; i++) {
        while (at + block_size(bytes + at) < longest->count / count * i) at += block_size(bytes + at);
        spans[i - 1].until = spans[i].from = tmill__load_le64(bytes + at + 2);
    }
    spans[count - 1].until = UINT64_MAX;
}

static bool sweep_side_by_side(tmill__profile *profile, tmill__buffer *const *lists, size_t list_count) {
    enum { LEAST_SHARE = 64 << 10 }; /* of bytes, which a thread must have to be worth starting */
    const tmill__buffer *longest = lists[0];
    size_t total = 0;
    for (size_t i = 0; i < list_count; i++) {
        total += lists[i]->count;
        if (lists[i]->count > longest->count) longest = lists[i];
    }
    /* Each thread has a reader for each list. */
    const size_t threads = TMILL_MIN(total / (LEAST_SHARE + list_count * sizeof(busy_reader)), profile->threads),
                 count = TMILL_MAX(threads, 1);
    span *spans = calloc(count, sizeof *spans);
    if (!spans) return false;
    for (size_t i = 0; i < count; i++) spans[i] = (span){.lists = lists, .list_count = list_count};
    divide_time(longest, spans, count);
    size_t started = 0;
    while (started + 1 < count && tmill__start_thread(&spans[started].thread, sweep_span, &spans[started])) started++;
    for (size_t i = started; i < count; i++) sweep_span(&spans[i]);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (i < started) pthread_join(spans[i].thread, NULL);
        ok &= !spans[i].failed;
        profile->one_active += spans[i].any - spans[i].several;
        profile->several_active += spans[i].several;
    }
    free(spans);
    return ok;
}

bool tmill__profile_find_wall_times(tmill__profile *profile) {
    const size_t locations = profile->trace->locations.count;
    TMILL_ARRAY(tmill__buffer *) lists = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < locations; i++) {
        tmill__buffer *busy = &profile->locations[i].busy;
        ok = !busy->count || (add_slack(busy) && TMILL_PUSH(lists, busy));
    }
    if (ok && lists.count) ok = sweep_side_by_side(profile, lists.at, lists.count);
    free(lists.at);
    for (size_t i = 0; i < locations; i++) {
        free(profile->locations[i].busy.at);
        profile->locations[i].busy = (tmill__buffer){0};
    }
    profile->has_wall_times = ok;
    return ok;
}
