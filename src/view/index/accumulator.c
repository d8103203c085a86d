/* A bin usually holds a few of many paths, so only the paths that were touched are visited. They are listed with each
 * ancestor before its descendants. One backward pass over that list then gives every path's inclusive time, every
 * parent's heaviest child and every function's exclusive time. */
#include "view/index/accumulator.h"

#include <assert.h>

bool tmill__accumulator_update(tmill__path_accumulator *accumulator, tmill__view_paths *paths) {
    pthread_mutex_lock(&paths->lock);
    size_t known = accumulator->nodes.count;
    bool ok = TMILL_RESERVE(accumulator->touched, paths->tree.nodes.count + 1) &&
              TMILL_EXTEND(accumulator->by_function, paths->functions.count) &&
              TMILL_EXTEND(accumulator->nodes, paths->tree.nodes.count);
    for (; ok && known < paths->tree.nodes.count; known++) {
        const tmill__node *path = &paths->tree.nodes.at[known];
        accumulator->nodes.at[known] = (tmill__accumulator_node){
            .up = path->depth > TMILL_MAX_STACK_LEVELS + 1 ? accumulator->nodes.at[path->parent].up : path->parent,
            .function = path->function,
            .depth = (uint8_t)TMILL_MIN(path->depth, TMILL_MAX_STACK_LEVELS + 1),
            .category = known ? paths->functions.at[path->function].category : TMILL_CATEGORIES,
            .touched = !known};
    }
    pthread_mutex_unlock(&paths->lock);
    return ok;
}

void tmill__accumulator_free(tmill__path_accumulator *accumulator) {
    free(accumulator->nodes.at);
    free(accumulator->touched.at);
    free(accumulator->by_function.at);
}

void tmill__accumulator_touch(tmill__path_accumulator *accumulator, uint32_t node) {
    uint32_t ancestors[TMILL_MAX_STACK_LEVELS + 1], count = 0;
    for (; !accumulator->nodes.at[node].touched; node = accumulator->nodes.at[node].up) ancestors[count++] = node;
    while (count) tmill__accumulator_add_next(accumulator, ancestors[--count], 0);
}

tmill__dominant tmill__accumulator_close(tmill__path_accumulator *accumulator, tmill__accumulated_time *held) {
    tmill__accumulator_node *const nodes = accumulator->nodes.at;
    const uint32_t *const touched = accumulator->touched.at;
    const size_t count = accumulator->touched.count;
    uint64_t *const sums = accumulator->by_function.at, most = 0;
    uint32_t innermost = 0, stack = 0;
    assert(nodes[0].touched);
    /* Children come before their parents here. Once a node is passed, its `below` holds its own time too. */
    for (size_t i = count; i--;) {
        tmill__accumulator_node *node = &nodes[touched[i]], *up = &nodes[node->up];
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
        tmill__accumulator_node *node = &nodes[touched[i]];
        if (held) held[i] = (tmill__accumulated_time){touched[i], node->time};
        node->time = node->below = sums[node->function] = node->heaviest = 0;
        node->touched = false;
    }
    accumulator->touched.count = 0;
    return found;
}
