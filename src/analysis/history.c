/* A history is a list of entries, and an interval is the sum of those after a mark.
 *
 * Entries that no mark separates are merged from time to time, so memory follows the partners and the call paths. A
 * long interval is the difference of two checkpoints, so its cost follows the call paths and not its length.
 *
 * Where all ranks meet all others, their marks would not fit in memory. They then go to the scratch file in runs, with
 * the entries among them. One mark, a fence, stays for each run, and an interval goes on from there. */
#include "analysis/history.h"

enum { LEAST_MERGED = 256, FENCE_BITS = 20 };

typedef struct {
    tmill__mark mark;
    uint64_t offset, count; /* of the entries from it to its fence */
} stored_mark;

/* Empties the sums into `out`, and returns how many there were. */
static size_t take_all(tmill__path_sums *sums, tmill__path_time *out) {
    const size_t count = sums->nodes.count;
    for (size_t i = 0; i < count; i++) {
        out[i] = (tmill__path_time){(int64_t)sums->by_node.at[sums->nodes.at[i]].time[0], sums->nodes.at[i]};
        sums->by_node.at[sums->nodes.at[i]] = (struct tmill__path_sum){0};
    }
    sums->nodes.count = 0;
    return count;
}

static bool make_checkpoints(tmill__history *history, tmill__path_sums *sums) {
    for (;;) {
        const size_t count = history->checkpoints.count;
        const tmill__checkpoint last = count ? history->checkpoints.at[count - 1] : (tmill__checkpoint){0};
        const size_t position = last.position + TMILL_BETWEEN_CHECKPOINTS + 2 * (last.end - last.first);
        if (position > history->entries.count) return true;
        if (!TMILL_RESERVE(history->sums, position - last.position + last.end - last.first)) return false;
        tmill__add_times(sums, 0, history->sums.at, last.first, last.end, 1);
        tmill__add_times(sums, 0, history->entries.at, last.position, position, 1);
        history->sums.count += take_all(sums, history->sums.at + history->sums.count);
        if (!TMILL_PUSH(history->checkpoints, (tmill__checkpoint){position, last.end, history->sums.count}))
            return false;
    }
}

bool tmill__add_checkpoints(tmill__history *history, size_t *position, tmill__path_sums *sums, unsigned side) {
    if (!tmill__path_sums_reserve(&sums[1], sums->by_node.count) || !make_checkpoints(history, &sums[1])) return false;
    size_t low = 0;
    for (size_t end = history->checkpoints.count; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if (history->checkpoints.at[middle].position < *position)
            low = middle + 1;
        else
            end = middle;
    }
    if (low + 1 >= history->checkpoints.count) return true;
    const tmill__checkpoint first = history->checkpoints.at[low],
                            last = history->checkpoints.at[history->checkpoints.count - 1];
    tmill__add_times(sums, side, history->entries.at, *position, first.position, 1);
    tmill__add_times(sums, side, history->sums.at, first.first, first.end, -1);
    tmill__add_times(sums, side, history->sums.at, last.first, last.end, 1);
    *position = last.position;
    return true;
}

static int by_position(const void *left, const void *right) {
    return TMILL_ORDER((*(tmill__mark *const *)left)->position, (*(tmill__mark *const *)right)->position);
}

bool tmill__merge_history(tmill__history *history, tmill__path_sums *sums, bool uses_threads) {
    const tmill__marks *const lists[] = {&history->marks, &history->meetings, &history->fences};
    const size_t marks = history->marks.count + history->meetings.count + history->fences.count;
    tmill__mark **order = TMILL_RESERVE(history->entries, 1) ? calloc(marks, sizeof(tmill__mark *)) : NULL;
    size_t count = 0, kept = 0;
    if (!order) return false;
    for (size_t list = 0; list < TMILL_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            tmill__mark *mark = &lists[list]->at[i];
            /* The entries of such a mark are forgotten. */
            if (!uses_threads && mark->serial < history->marks.at[TMILL_MARK_ALL_RANKS].serial)
                mark->position = 0;
            else
                order[count++] = mark;
        }
    }
    qsort(order, count, sizeof(tmill__mark *), by_position);
    for (size_t i = 0; i < count; i++) {
        tmill__add_times(sums, 0, history->entries.at, order[i]->position,
                         i + 1 < count ? order[i + 1]->position : history->entries.count, 1);
        order[i]->position = kept;
        kept += take_all(sums, history->entries.at + kept);
    }
    free(order);
    history->entries.count = kept;
    history->most_entries = 2 * (kept + marks) + LEAST_MERGED;
    history->checkpoints.count = history->sums.count = 0;
    return true;
}

uint32_t tmill__new_mark(tmill__marks *marks, tmill__map *places, uint64_t key) {
    const uint32_t fresh = (uint32_t)marks->count;
    return TMILL_PUSH(*marks, (tmill__mark){0}) && tmill__map_put(places, key, fresh) ? fresh : TMILL_ABSENT;
}

/* Frees the fences that no stored mark needs, and returns the place of a free one, or SIZE_MAX. */
static size_t free_fence(tmill__history *history) {
    size_t found = history->fences.count;
    bool *is_used = calloc(found + 1, sizeof *is_used);
    if (!is_used) return SIZE_MAX;
    for (size_t i = 0; i < history->stored.count; i++) is_used[history->stored.at[i] % (1 << FENCE_BITS)] = true;
    for (size_t i = 0; i < history->fences.count; i++)
        if (!is_used[i + 1]) history->fences.at[found = i] = (tmill__mark){0};
    free(is_used);
    return !((found + 1) >> FENCE_BITS) && TMILL_EXTEND(history->fences, found + 1) ? found : SIZE_MAX;
}

bool tmill__store_meetings(tmill__history *history, tmill__match_store *store, size_t processes) {
    const size_t count = history->meetings.count, end = history->entries.count;
    const size_t fence = TMILL_EXTEND(history->stored, processes) ? free_fence(history) : SIZE_MAX;
    stored_mark *marks = fence == SIZE_MAX ? NULL : calloc(count + 1, sizeof *marks);
    size_t first = end;
    if (!marks) return false;
    for (size_t i = 0; i < count; i++) first = TMILL_MIN(first, history->meetings.at[i].position);
    const size_t size = (end - first) * sizeof(tmill__path_time);
    const uint64_t offset = tmill__store_reserve(store, size + count * sizeof *marks);
    for (size_t i = 0; i <= history->meeting_places.mask; i++) {
        const tmill__map_slot slot = history->meeting_places.slots[i];
        if (slot.value == TMILL_ABSENT) continue;
        const tmill__mark *mark = &history->meetings.at[slot.value];
        marks[slot.value] =
            (stored_mark){*mark, offset + (mark->position - first) * sizeof(tmill__path_time), end - mark->position};
        history->stored.at[slot.key] = (offset + size + slot.value * sizeof *marks) << FENCE_BITS | (fence + 1);
    }
    if (size) tmill__store_write(store, offset, history->entries.at + first, size);
    tmill__store_write(store, offset + size, marks, count * sizeof *marks);
    free(marks);
    tmill__move_mark(history, &history->fences.at[fence], 0, 0);
    tmill__map_free(&history->meeting_places);
    history->meetings.count = history->most_entries = 0;
    return true;
}

const tmill__mark *tmill__recall_meeting(const tmill__history *history, tmill__match_store *store, uint32_t process,
                                         const tmill__mark *mark, tmill__recalled_mark *recalled) {
    const uint64_t word = history->stored.at[process];
    const tmill__mark *fence = word ? &history->fences.at[word % (1 << FENCE_BITS) - 1] : mark;
    stored_mark stored = {0};
    recalled->entries.count = 0;
    if (fence->serial <= mark->serial || !tmill__store_read(store, word >> FENCE_BITS, &stored, sizeof stored) ||
        stored.mark.serial <= mark->serial ||
        !tmill__store_check(store, TMILL_RESERVE(recalled->entries, stored.count + 1)) ||
        !tmill__store_read(store, stored.offset, recalled->entries.at, stored.count * sizeof(tmill__path_time)))
        return mark;
    recalled->entries.count = stored.count;
    recalled->mark = stored.mark;
    recalled->mark.position = fence->position;
    return &recalled->mark;
}

void tmill__history_free(tmill__history *history) {
    tmill__map_free(&history->places);
    free(history->entries.at);
    tmill__map_free(&history->meeting_places);
    free(history->marks.at);
    free(history->meetings.at);
    free(history->fences.at);
    free(history->stored.at);
    free(history->checkpoints.at);
    free(history->sums.at);
}
