/* A history is a list of entries, and an interval is the sum of those after a mark.
 *
 * Entries that no mark separates are merged from time to time, so memory follows the partners and the call paths. A
 * long interval is the difference of two checkpoints, so its cost follows the call paths and not its length. */
#include "analysis/history.h"

enum { LEAST_MERGED = 256, LEAST_BETWEEN_CHECKPOINTS = 64 };

bool tmill__path_sums_reserve(tmill__path_sums *sums, size_t nodes) {
    return sums->by_node.count >= nodes ||
           (TMILL_RESERVE(sums->nodes, nodes + 1) && TMILL_EXTEND(sums->by_node, nodes));
}

TMILL_INLINE void add_all(tmill__path_sums *sums, unsigned side, const tmill__path_time *times, size_t first,
                          size_t end, int64_t sign) {
    size_t count = sums->nodes.count;
    for (size_t i = first; i < end; i++) {
        struct tmill__path_sum *sum = &sums->by_node.at[times[i].node];
        if (!sum->is_listed) sums->nodes.at[count++] = times[i].node;
        sum->is_listed = true;
        sum->time[side] += sign * times[i].time;
    }
    sums->nodes.count = count;
}

/* Empties the sums into `out`, and returns how many there were. */
static size_t take_all(tmill__path_sums *sums, tmill__path_time *out) {
    const size_t count = sums->nodes.count;
    for (size_t i = 0; i < count; i++) {
        out[i] = (tmill__path_time){sums->by_node.at[sums->nodes.at[i]].time[0], sums->nodes.at[i]};
        sums->by_node.at[sums->nodes.at[i]] = (struct tmill__path_sum){0};
    }
    sums->nodes.count = 0;
    return count;
}

static bool add_checkpoints(tmill__history *history, tmill__path_sums *sums) {
    for (;;) {
        const size_t count = history->checkpoints.count;
        const tmill__checkpoint last = count ? history->checkpoints.at[count - 1] : (tmill__checkpoint){0};
        const size_t position = last.position + LEAST_BETWEEN_CHECKPOINTS + 2 * (last.end - last.first);
        if (position > history->entries.count) return true;
        if (!TMILL_RESERVE(history->sums, position - last.position + last.end - last.first)) return false;
        add_all(sums, 0, history->sums.at, last.first, last.end, 1);
        add_all(sums, 0, history->entries.at, last.position, position, 1);
        history->sums.count += take_all(sums, history->sums.at + history->sums.count);
        if (!TMILL_PUSH(history->checkpoints, (tmill__checkpoint){position, last.end, history->sums.count}))
            return false;
    }
}

bool tmill__add_interval(tmill__history *history, const tmill__mark *mark, tmill__path_sums *sums, unsigned side) {
    size_t position = mark->position;
    if (history->entries.count - position > (size_t)2 * LEAST_BETWEEN_CHECKPOINTS) {
        if (!tmill__path_sums_reserve(&sums[1], sums->by_node.count) || !add_checkpoints(history, &sums[1]))
            return false;
        size_t low = 0;
        for (size_t end = history->checkpoints.count; low < end;) {
            const size_t middle = low + (end - low) / 2;
            if (history->checkpoints.at[middle].position < position)
                low = middle + 1;
            else
                end = middle;
        }
        if (low + 1 < history->checkpoints.count) {
            const tmill__checkpoint first = history->checkpoints.at[low],
                                    last = history->checkpoints.at[history->checkpoints.count - 1];
            add_all(sums, side, history->entries.at, position, first.position, 1);
            add_all(sums, side, history->sums.at, first.first, first.end, -1);
            add_all(sums, side, history->sums.at, last.first, last.end, 1);
            position = last.position;
        }
    }
    add_all(sums, side, history->entries.at, position, history->entries.count, 1);
    add_all(sums, side, &mark->spent, 0, 1, -1);
    return true;
}

static int by_position(const void *left, const void *right) {
    return TMILL_ORDER((*(tmill__mark *const *)left)->position, (*(tmill__mark *const *)right)->position);
}

bool tmill__merge_history(tmill__history *history, tmill__path_sums *sums, bool uses_threads) {
    tmill__mark *marks = history->marks.at, **order = calloc(history->marks.count, sizeof(tmill__mark *));
    size_t count = 0, kept = 0;
    if (!order) return false;
    for (size_t i = 0; i < history->marks.count; i++) {
        /* Among processes alone, a meeting of all ranks makes every earlier mark useless. */
        if (!uses_threads && marks[i].serial < marks[TMILL_MARK_ALL_RANKS].serial)
            marks[i].position = 0;
        else
            order[count++] = &marks[i];
    }
    qsort(order, count, sizeof(tmill__mark *), by_position);
    for (size_t i = 0; i < count; i++) {
        add_all(sums, 0, history->entries.at, order[i]->position,
                i + 1 < count ? order[i + 1]->position : history->entries.count, 1);
        order[i]->position = kept;
        kept += take_all(sums, history->entries.at + kept);
    }
    free(order);
    history->entries.count = kept;
    history->most_entries = 2 * (kept + history->marks.count) + LEAST_MERGED;
    history->checkpoints.count = history->sums.count = 0;
    return true;
}

uint32_t tmill__mark_for(tmill__history *history, uint64_t key) {
    const uint32_t place = tmill__map_get(&history->places, key), fresh = (uint32_t)history->marks.count;
    if (place != TMILL_ABSENT) return place;
    return TMILL_PUSH(history->marks, (tmill__mark){0}) && tmill__map_put(&history->places, key, fresh) ? fresh
                                                                                                        : TMILL_ABSENT;
}

void tmill__history_free(tmill__history *history) {
    tmill__map_free(&history->places);
    free(history->entries.at);
    free(history->marks.at);
    free(history->checkpoints.at);
    free(history->sums.at);
}
