#include "view/index/accumulator.h"

bool tmill__tally_update(tmill__path_tally *tally, tmill__call_tree *tree) {
    pthread_mutex_lock(&tree->lock);
    size_t known = tally->nodes.count;
    bool ok = TMILL_RESERVE(tally->touched, tree->nodes.count + 1) &&
              TMILL_EXTEND(tally->by_function, tree->functions.count) && TMILL_EXTEND(tally->nodes, tree->nodes.count);
    for (; ok && known < tree->nodes.count; known++) {
        const tmill__call_path *path = &tree->nodes.at[known];
        tally->nodes.at[known] = (tmill__tally_node){
            .up = path->depth > TMILL_MAX_LANES + 1 ? tally->nodes.at[path->parent].up : path->parent,
            .function = path->function,
            .depth = (uint8_t)TMILL_MIN(path->depth, TMILL_MAX_LANES + 1),
            .kind = known ? path->kind : TMILL_FUNCTION_KINDS,
            .touched = !known};
    }
    pthread_mutex_unlock(&tree->lock);
    return ok;
}

void tmill__tally_free(tmill__path_tally *tally) {
    free(tally->nodes.at);
    free(tally->touched.at);
    free(tally->by_function.at);
}

void tmill__tally_touch(tmill__path_tally *tally, uint32_t node) {
    uint32_t way[TMILL_MAX_LANES + 1], count = 0;
    for (; !tally->nodes.at[node].touched; node = tally->nodes.at[node].up) way[count++] = node;
    while (count) tmill__tally_add_next(tally, way[--count], 0);
}

tmill__dominant tmill__tally_close(tmill__path_tally *tally, tmill__path_time *held) {
    tmill__tally_node *const nodes = tally->nodes.at;
    const uint32_t *const touched = tally->touched.at;
    const size_t count = tally->touched.count;
    uint64_t *const sums = tally->by_function.at, most = 0;
    uint32_t innermost = 0, stack = 0;
    /* Children come before their parents here. Once a node is passed, its `below` holds its own time too. */
    for (size_t i = count; i--;) {
        tmill__tally_node *node = &nodes[touched[i]], *up = &nodes[node->up];
        const uint64_t inclusive = node->below += node->time, sum = sums[node->function] += node->time;
        const uint64_t rival = up->heaviest ? nodes[up->heaviest].below : 1;
        up->heaviest = inclusive >= rival ? touched[i] : up->heaviest;
        up->below += inclusive;
        innermost = sum > most ? touched[i] : innermost;
        most = TMILL_MAX(most, sum);
    }
    while (nodes[stack].heaviest) stack = nodes[stack].heaviest;
    const tmill__dominant found = {innermost, stack, most, nodes[0].below};
    nodes[0].below = nodes[0].heaviest = 0;
    for (size_t i = 0; i < count; i++) {
        tmill__tally_node *node = &nodes[touched[i]];
        if (held) held[i] = (tmill__path_time){touched[i], node->time};
        node->time = node->below = sums[node->function] = node->heaviest = 0;
        node->touched = false;
    }
    tally->touched.count = 0;
    return found;
}
