/* The wait states as metrics of a profile. */
#include "analysis/analysis.h"

#define AS_METRIC(STATE, key, name, description) {name, #key, description},
static const tmill__derived_time metrics[] = {TMILL_STATES(AS_METRIC)};

/* The profile's node for one of the analysis. `found` holds them plus 1; `way` has room for any path. */
static uint32_t node_in(tmill__profile *profile, const tmill__node *nodes, uint32_t node, uint32_t *found,
                        uint32_t *way) {
    size_t count = 0;
    for (uint32_t above = node; !found[above]; above = nodes[above].parent) way[count++] = above;
    while (count--)
        found[way[count]] =
            1 + tmill__profile_child(profile, found[nodes[way[count]].parent] - 1, nodes[way[count]].region);
    return found[node] - 1;
}

bool tmill__add_waits_to_profile(const tmill__analysis *analysis, tmill__profile *profile) {
    const size_t first = profile->counters.count, nodes = analysis->paths.tree.nodes.count;
    uint32_t *found = calloc(2 * nodes, sizeof *found);
    bool ok = found;
    if (ok) found[0] = 1;
    for (size_t i = 0; ok && i < TMILL_COUNT(metrics); i++)
        ok = TMILL_PUSH(profile->counters, (tmill__counter){.type = TMILL_VALUE_TYPE_DOUBLE, .derived = &metrics[i]});
    for (size_t i = 0; ok && i < analysis->rows.count; i++) {
        const tmill__wait_row *row = &analysis->rows.at[i];
        uint32_t node =
            tmill__map_get(&analysis->recorded_paths, (uint64_t)row->place.location << 32 | row->place.node);
        if (node == TMILL_ABSENT) node = row->place.node;
        const tmill__measure measure = {node_in(profile, analysis->paths.tree.nodes.at, node, found, found + nodes),
                                        row->place.location, tmill__counter_measure(first + row->state, TMILL_TOTAL),
                                        tmill__real_bits((double)row->place.time / 1e9)};
        ok = TMILL_PUSH(profile->locations[measure.location].measures, measure);
    }
    free(found);
    return ok;
}
