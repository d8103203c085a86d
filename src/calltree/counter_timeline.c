/* Merges the calls of several locations in the order of their starts. A call that starts before its function's last
 * interval has ended only lengthens that interval.
 *
 * A tournament picks the next call. Locations take turns at random, so a heap's comparisons would be mispredicted,
 * while a tournament replays a fixed path without branches. */
#include "calltree/counter_timeline.h"

typedef struct {
    uint64_t start; /* of the member's next call, or UINT64_MAX after its last */
    size_t member;
} timeline_contender;

bool tmill__call_merger_start(tmill__call_merger *self, const tmill__call_tree *tree) {
    self->tree = tree;
    self->function_of = calloc(tree->nodes.count, sizeof *self->function_of);
    self->latest = calloc(tree->nodes.count, sizeof *self->latest);
    tmill__id_map first_node = {0};
    bool ok = self->function_of && self->latest;
    for (uint32_t node = 1; ok && node < tree->nodes.count; node++) {
        const uint32_t region = tree->nodes.at[node].region;
        self->function_of[node] = TMILL_MIN(node, tmill__id_map_get(&first_node, region));
        ok = tmill__id_map_put(&first_node, region, self->function_of[node]);
    }
    tmill__id_map_free(&first_node);
    return ok;
}

void tmill__call_merger_free(tmill__call_merger *self) {
    free(self->function_of);
    free(self->latest);
}

static inline uint64_t start_of(const tmill__keyed_timeline *timeline, size_t place) {
    return place < timeline->list.count ? timeline->list.at[place].start : UINT64_MAX;
}

/* The winner of a match stands at half the place of its two players, so the overall winner is at 1. */
static inline void replay(timeline_contender *matches, size_t place, timeline_contender winner) {
    matches[place] = winner;
    for (; place > 1; place /= 2) {
        const timeline_contender rival = matches[place ^ 1];
        winner.member ^= (winner.member ^ rival.member) & -(size_t)(rival.start < winner.start);
        winner.start = TMILL_MIN(winner.start, rival.start);
        matches[place / 2] = winner;
    }
}

/* An entry of `latest` that an earlier merge left points past the end, or at another function. */
static inline bool add_call(tmill__call_merger *self, const tmill__keyed_interval *call,
                            tmill__keyed_timeline *merged) {
    const uint32_t function = self->function_of[call->key];
    if (self->latest[function] < merged->list.count) {
        tmill__keyed_interval *last = &merged->list.at[self->latest[function]];
        if (last->key == function && call->start <= last->end) {
            last->end = TMILL_MAX(last->end, call->end);
            return true;
        }
    }
    self->latest[function] = merged->list.count;
    return TMILL_PUSH(merged->list, (tmill__keyed_interval){call->start, call->end, function});
}

bool tmill__merge_calls(tmill__call_merger *self, const tmill__keyed_timeline *const *calls, size_t count,
                        tmill__keyed_timeline *merged, bool *overlap) {
    timeline_contender *matches = calloc(2 * count + 2, sizeof *matches);
    size_t *taken = calloc(count + 1, sizeof *taken);
    bool ok = matches && taken;
    for (size_t i = 0; ok && i < count; i++) {
        replay(matches, count + i, (timeline_contender){start_of(calls[i], 0), i});
        merged->end = TMILL_MAX(merged->end, calls[i]->end);
    }
    for (uint64_t busy_until = 0; ok && count && matches[1].start != UINT64_MAX;) {
        const size_t member = matches[1].member;
        const tmill__keyed_interval *call = &calls[member]->list.at[taken[member]++];
        __builtin_prefetch(call + 4);
        replay(matches, count + member, (timeline_contender){start_of(calls[member], taken[member]), member});
        if (!self->tree->nodes.at[call->key].parent) {
            *overlap |= call->start < busy_until;
            busy_until = TMILL_MAX(busy_until, call->end);
        }
        ok = add_call(self, call, merged);
    }
    free(matches);
    free(taken);
    return ok;
}

bool tmill__add_cells(tmill__keyed_timeline *timeline, const tmill__keyed_timeline *added, uint32_t location,
                      tmill__cells *cells, size_t first_cell) {
    tmill__map key_of = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < added->list.count; i++) {
        const tmill__keyed_interval *interval = &added->list.at[i];
        uint32_t key = tmill__map_get(&key_of, interval->key);
        if (key == TMILL_ABSENT) {
            key = (uint32_t)(cells->count - first_cell);
            ok = TMILL_PUSH(*cells, (tmill__timeline_cell){location, interval->key}) &&
                 tmill__map_put(&key_of, interval->key, key);
        }
        ok = ok && TMILL_PUSH(timeline->list, (tmill__keyed_interval){interval->start, interval->end, key});
    }
    timeline->end = TMILL_MAX(timeline->end, added->end);
    tmill__map_free(&key_of);
    return ok;
}

static int by_start(const void *left, const void *right) {
    const tmill__keyed_interval *a = left, *b = right;
    return a->start != b->start ? (a->start < b->start ? -1 : 1) : (a->key > b->key) - (a->key < b->key);
}

static int by_time(const void *left, const void *right) {
    const tmill__interval_edge *a = left, *b = right;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return a->starts != b->starts ? a->starts - b->starts : (a->key > b->key) - (a->key < b->key);
}

bool tmill__order_cells(tmill__keyed_timeline *timeline) {
    if (!timeline->list.count) return true;
    if (!TMILL_RESERVE(timeline->edges, 2 * timeline->list.count)) return false;
    for (size_t i = 0; i < timeline->list.count; i++) {
        const tmill__keyed_interval *interval = &timeline->list.at[i];
        timeline->edges.at[timeline->edges.count++] = (tmill__interval_edge){interval->start, interval->key, true};
        timeline->edges.at[timeline->edges.count++] = (tmill__interval_edge){interval->end, interval->key, false};
    }
    qsort(timeline->list.at, timeline->list.count, sizeof *timeline->list.at, by_start);
    qsort(timeline->edges.at, timeline->edges.count, sizeof *timeline->edges.at, by_time);
    return true;
}
