#include "calltree/paths.h"

#include "model/devices.h"

bool tmill__paths_init(tmill__paths *paths, const tmill__selection *selection) {
    *paths = (tmill__paths){.selection = selection};
    pthread_mutex_init(&paths->lock, NULL);
    return tmill__call_tree_init(&paths->tree) &&
           tmill__find_region_aliases(&selection->trace->defs, &paths->aliases) &&
           TMILL_PUSH(paths->facts, (tmill__path_facts){0}) && TMILL_PUSH(paths->regions, TMILL_NONE32) &&
           TMILL_PUSH(paths->hashes, 1);
}

void tmill__paths_free(tmill__paths *paths) {
    tmill__call_tree_free(&paths->tree);
    tmill__id_map_free(&paths->aliases);
    free(paths->facts.at);
    free(paths->hashes.at);
    free(paths->regions.at);
    tmill__id_map_free(&paths->function_of);
    pthread_mutex_destroy(&paths->lock);
}

static uint32_t find_or_add(tmill__paths *paths, uint32_t parent, uint32_t region);

/* Adds the facts and the hash of a new node. All that an MPI call calls is MPI's time, and likewise for a GPU's
 * runtime. Otherwise the innermost call decides, so a task that runs inside a barrier is useful. Exclusions change only
 * where the time is shown. */
static bool describe(tmill__paths *paths, uint32_t node) {
    const uint32_t region = paths->tree.nodes.at[node].region, parent = paths->tree.nodes.at[node].parent;
    tmill__path_facts facts = paths->facts.at[parent];
    if (!TMILL_PUSH(paths->hashes, tmill__hash(paths->hashes.at[parent]) + region)) return false;
    const tmill__defs *defs = &paths->selection->trace->defs;
    if (facts.use != TMILL_USED_BY_MPI && facts.use != TMILL_USED_BY_OFFLOAD)
        facts.use =
            tmill__gpu_call_role_of(defs, region) ? TMILL_USED_BY_OFFLOAD : tmill__classify_region(defs, region).use;
    if (!TMILL_PUSH(paths->facts, facts)) return false;
    if (tmill__id_map_get(&paths->selection->excluded, region) != TMILL_ABSENT) return true;
    facts.shown = facts.shown == parent ? node : find_or_add(paths, facts.shown, region);
    facts.function = tmill__id_map_get(&paths->function_of, region);
    if (facts.function == TMILL_ABSENT) {
        facts.function = (uint32_t)paths->regions.count;
        if (!TMILL_PUSH(paths->regions, region) || !tmill__id_map_put(&paths->function_of, region, facts.function))
            return false;
    }
    paths->facts.at[node] = facts;
    return true;
}

/* This recurses at most once, since a shown path has no excluded call. */
static uint32_t find_or_add(tmill__paths *paths, uint32_t parent, uint32_t region) {
    const uint32_t node = paths->tree.failed ? 0 : tmill__call_tree_child(&paths->tree, parent, region);
    if (node == paths->facts.count && !describe(paths, node)) paths->tree.failed = true;
    return paths->tree.failed ? 0 : node;
}

uint32_t tmill__path_child(tmill__paths *paths, tmill__map *known, uint32_t parent, uint32_t region) {
    tmill__call_tree *tree = &paths->tree;
    region = tmill__canonical_region(&paths->aliases, region);
    const uint64_t key = tmill__child_key(parent, region);
    uint32_t node = tmill__map_get(known, key);
    if (node != TMILL_ABSENT) return node;
    pthread_mutex_lock(&paths->lock);
    node = find_or_add(paths, parent, region);
    tree->failed |= !tmill__map_put(known, key, node);
    if (tree->failed) node = 0;
    pthread_mutex_unlock(&paths->lock);
    return node;
}
