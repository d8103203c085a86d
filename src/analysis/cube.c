/* The wait states, the details and the delay costs as metrics of a profile. */
#include "analysis/steps.h"

#define AS_METRIC(STATE, key, name, description) {name, #key, description},
#define AS_COSTS(STATE, key, name, description)                                                                        \
    {name ", short-term delay cost", "delay_" #key, "The waiting that the time here caused directly"},                 \
        {name ", long-term delay cost", "delay_" #key "_long_term", "The waiting that it caused through other waits"},
static const tmill__derived_time metrics[] = {TMILL_STATES(AS_METRIC) TMILL_DETAILS(AS_METRIC) TMILL_STATES(AS_COSTS)};
enum { FIRST_DETAIL = TMILL_WAIT_STATES, FIRST_COST = FIRST_DETAIL + TMILL_DETAIL_KINDS };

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

typedef struct {
    const tmill__analysis *analysis;
    tmill__profile *profile;
    size_t first_counter;
    uint32_t *found;
} cube_metrics;

/* The tracer's own time and the like have no call path in a profile. */
static bool add_measure(cube_metrics *self, size_t metric, uint32_t location, uint32_t node, uint64_t time) {
    const tmill__call_tree *tree = &self->analysis->paths.tree;
    if (!time || !self->analysis->threads[location].selected ||
        (node && tree->nodes.at[node].region >= TMILL_GAP_REGION))
        return true;
    const tmill__measure measure = {
        node_in(self->profile, tree->nodes.at, node, self->found, self->found + tree->nodes.count), location,
        tmill__counter_measure(self->first_counter + metric, TMILL_TOTAL), tmill__real_bits((double)time / 1e9)};
    return TMILL_PUSH(self->profile->locations[location].measures, measure);
}

bool tmill__add_waits_to_profile(const tmill__analysis *analysis, tmill__profile *profile) {
    cube_metrics self = {analysis, profile, profile->counters.count,
                         calloc(2 * analysis->paths.tree.nodes.count, sizeof *self.found)};
    bool ok = self.found;
    if (ok) self.found[0] = 1;
    for (size_t i = 0; ok && i < TMILL_COUNT(metrics); i++)
        ok = TMILL_PUSH(profile->counters, (tmill__counter){.type = TMILL_VALUE_TYPE_DOUBLE, .derived = &metrics[i]});
    for (size_t i = 0; ok && i < analysis->rows.count; i++) {
        const tmill__wait_row *row = &analysis->rows.at[i];
        ok = add_measure(&self, row->state, row->place.location, row->recorded_node, row->place.time);
    }
    for (size_t i = 0; ok && i < analysis->details.count; i++) {
        const tmill__detail_row *row = &analysis->details.at[i];
        ok = add_measure(&self, FIRST_DETAIL + row->kind, row->place.location, row->place.node, row->place.time);
    }
    for (size_t i = 0; ok && i < analysis->delay_costs.count; i++) {
        const tmill__delay_cost *cost = &analysis->delay_costs.at[i];
        const tmill__place *place = &cost->place;
        const size_t metric = FIRST_COST + 2 * (size_t)cost->state;
        ok = add_measure(&self, metric, place->location, place->node, cost->short_term) &&
             add_measure(&self, metric + 1, place->location, place->node, place->time - cost->short_term);
    }
    free(self.found);
    return ok;
}
