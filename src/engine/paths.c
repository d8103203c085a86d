#include "engine/paths.h"

#include "engine/region_kind.h"

bool tmill__paths_init(tmill__paths *paths, tmill__trace *trace) {
    *paths = (tmill__paths){0};
    pthread_mutex_init(&paths->lock, NULL);
    return tmill__profile_init(&paths->tree, trace) && TMILL_PUSH(paths->facts, (tmill__path_facts){0}) &&
           TMILL_PUSH(paths->regions, TMILL_NONE32);
}

void tmill__paths_free(tmill__paths *paths) {
    tmill__profile_free(&paths->tree);
    free(paths->facts.at);
    free(paths->regions.at);
    tmill__id_map_free(&paths->function_of);
    pthread_mutex_destroy(&paths->lock);
}

static tmill__use use_of(const tmill__defs *defs, uint32_t region) {
    switch (tmill__kind_of_region(defs, region)) {
    case TMILL_IN_MPI:
    case TMILL_IN_MPI_IO:
    case TMILL_IN_OTHER_COMMUNICATION: return TMILL_USED_BY_MPI;
    case TMILL_IN_OPENMP:
    case TMILL_IN_THREADS: return TMILL_USED_BY_THREADING;
    default: return TMILL_USEFUL;
    }
}

static bool describe(tmill__paths *paths, const tmill__node *node) {
    tmill__path_facts facts = {tmill__id_map_get(&paths->function_of, node->region), paths->facts.at[node->parent].use};
    if (facts.use != TMILL_USED_BY_MPI) facts.use = use_of(&paths->tree.trace->defs, node->region);
    if (facts.function == TMILL_ABSENT) {
        facts.function = (uint32_t)paths->regions.count;
        if (!TMILL_PUSH(paths->regions, node->region) ||
            !tmill__id_map_put(&paths->function_of, node->region, facts.function))
            return false;
    }
    return TMILL_PUSH(paths->facts, facts);
}

uint32_t tmill__path_child(tmill__paths *paths, tmill__map *known, uint32_t parent, uint32_t region,
                           tmill__path_facts *facts) {
    tmill__profile *tree = &paths->tree;
    uint64_t key = (uint64_t)parent << 32 | tmill__profile_region(tree, region);
    uint32_t node = tmill__map_get(known, key);
    if (node != TMILL_ABSENT) return node;
    pthread_mutex_lock(&paths->lock);
    node = tmill__profile_child(tree, parent, region);
    tree->failed |=
        (node == paths->facts.count && !describe(paths, &tree->nodes.at[node])) || !tmill__map_put(known, key, node);
    if (tree->failed) node = 0;
    if (facts) *facts = paths->facts.at[node];
    pthread_mutex_unlock(&paths->lock);
    return node;
}
