/* A team's other threads do not record the calls that led to it. They get those of the thread that forked it, so that
 * the same code has one call path on all of them. */
#include "analysis/steps.h"

typedef struct {
    tmill__analysis *analysis;
    tmill__map known, grafted; /* the second: root << 32 | node -> the same calls under that root */
    TMILL_ARRAY(uint32_t) way;
} grafting;

static bool graft(grafting *self, uint32_t root, tmill__contact *contact) {
    tmill__paths *paths = &self->analysis->paths;
    const uint32_t recorded = tmill__shown_node(self->analysis, contact);
    uint32_t found = TMILL_ABSENT;
    for (uint32_t node = contact->node;
         node && (found = tmill__map_get(&self->grafted, (uint64_t)root << 32 | node)) == TMILL_ABSENT;
         node = paths->tree.nodes.at[node].parent)
        if (!TMILL_PUSH(self->way, node)) return false;
    if (found == TMILL_ABSENT) found = root;
    while (self->way.count) {
        const uint32_t node = self->way.at[--self->way.count];
        found = tmill__path_child(paths, &self->known, found, paths->tree.nodes.at[node].region);
        if (!tmill__map_put(&self->grafted, (uint64_t)root << 32 | node, found)) return false;
    }
    contact->node = found;
    return tmill__map_put(&self->analysis->recorded_paths,
                          (uint64_t)contact->location << 32 | tmill__shown_node(self->analysis, contact), recorded);
}

bool tmill__graft_teams(tmill__analysis *analysis) {
    grafting self = {.analysis = analysis};
    bool ok = true;
    for (size_t at = 0; at < analysis->trace->locations.count; at++) {
        const tmill__location_ops *lane = &analysis->traffic.lanes[at];
        uint32_t root = 0;
        for (size_t i = 0; ok && lane->is_worker && i < lane->contacts.count; i++) {
            tmill__contact *contact = &lane->contacts.at[i];
            if (contact->kind == TMILL_TEAM_BEGIN && !contact->node)
                contact->bytes = root = contact->awaited ? tmill__shown_node(analysis, contact->awaited) : 0;
            else if (root && contact->node)
                ok = graft(&self, root, contact);
        }
    }
    tmill__map_free(&self.known);
    tmill__map_free(&self.grafted);
    free(self.way.at);
    return ok && !analysis->paths.tree.failed;
}
