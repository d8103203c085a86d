#include "view/tally.h"

bool tmill__tally_update(tmill__path_tally *tally, tmill__call_tree *tree) {
    pthread_mutex_lock(&tree->lock);
    size_t known = tally->nodes.count;
    bool ok = TMILL_RESERVE(tally->touched, tree->nodes.count + 1) &&
              TMILL_EXTEND(tally->by_function, tree->functions.count) && TMILL_EXTEND(tally->nodes, tree->nodes.count);
    for (; ok && known < tree->nodes.count; known++) {
        tmill__tally_node *node = &tally->nodes.at[known];
        node->path = tree->nodes.at[known];
        node->lowest = node->path.depth > TMILL_MAX_LANES ? tally->nodes.at[node->path.parent].lowest : (uint32_t)known;
    }
    pthread_mutex_unlock(&tree->lock);
    return ok;
}

void tmill__tally_free(tmill__path_tally *tally) {
    free(tally->nodes.at);
    free(tally->touched.at);
    free(tally->by_function.at);
}

uint32_t tmill__tally_innermost(tmill__path_tally *tally, uint64_t *time) {
    const tmill__tally_node *nodes = tally->nodes.at;
    const uint32_t *const first = tally->touched.at, *const end = first + tally->touched.count;
    uint64_t *sums = tally->by_function.at, most = 0;
    uint32_t best = 0;
    for (const uint32_t *at = first; at < end; at++) sums[nodes[*at].path.function] += nodes[*at].time;
    for (const uint32_t *at = first; at < end; at++) {
        uint64_t *sum = &sums[nodes[*at].path.function];
        best = *sum > most ? *at : best;
        most = TMILL_MAX(most, *sum);
        *sum = 0;
    }
    *time = most;
    return best;
}

uint32_t tmill__tally_stack(tmill__path_tally *tally, uint64_t *time) {
    tmill__tally_node *nodes = tally->nodes.at;
    const uint32_t *const first = tally->touched.at, *const end = first + tally->touched.count;
    uint32_t best = 0;
    *time = 0;
    for (const uint32_t *at = first; at < end; at++) {
        const uint64_t own = nodes[*at].time;
        *time += own;
        for (uint32_t node = nodes[*at].lowest; node; node = nodes[node].path.parent) {
            uint32_t *heaviest = &nodes[nodes[node].path.parent].heaviest;
            nodes[node].inclusive += own;
            *heaviest = nodes[node].inclusive > nodes[*heaviest].inclusive ? node : *heaviest;
        }
    }
    while (nodes[best].heaviest) best = nodes[best].heaviest;
    nodes[0].heaviest = 0;
    for (const uint32_t *at = first; at < end; at++)
        for (uint32_t node = nodes[*at].lowest; nodes[node].inclusive; node = nodes[node].path.parent)
            nodes[node].inclusive = nodes[node].heaviest = 0;
    return best;
}
