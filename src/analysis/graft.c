/* The call paths of a team's threads, under the path of its fork. */
#include "analysis/steps.h"

uint32_t tmill__find_grafted(tmill__grafter *self, tmill__graft graft, uint32_t node) {
    tmill__paths *paths = &self->analysis->paths;
    const uint64_t key = (uint64_t)graft.root << 32;
    uint32_t found = TMILL_ABSENT;
    bool ok = true;
    for (; ok && node && node != graft.base && (found = tmill__map_get(&self->grafted, key | node)) == TMILL_ABSENT;
         node = paths->tree.nodes.at[node].parent)
        ok = TMILL_PUSH(self->way, node);
    if (found == TMILL_ABSENT) found = graft.root;
    while (self->way.count) {
        node = self->way.at[--self->way.count];
        found = tmill__path_child(paths, &self->known_paths, found, paths->tree.nodes.at[node].region);
        ok = ok && found && !(found >> TMILL_NODE_BITS) && tmill__map_put(&self->grafted, key | node, found);
    }
    ok = ok && TMILL_EXTEND(self->analysis->path_times, paths->facts.count);
    return tmill__analysis_check(self->analysis, ok) ? found : 0;
}
