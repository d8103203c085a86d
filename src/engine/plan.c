#include "engine/plan.h"

/* A task's rows stay in the last-level cache, and still make a fair Parquet row group. */
static const uint64_t task_weight = 4 << 20, least_part = 16 << 20, most_part = 256 << 20, usual_parts = 8;

/* Opening a location costs about as much as reading this much of it. */
static uint64_t cost(const tmill__location *location) { return location->weight + 1024; }

static bool add_slices(tmill__plan *plan, size_t at) {
    const tmill__location *location = plan->locations.at[at];
    uint64_t slices = TMILL_MIN(location->pieces, (location->weight + task_weight - 1) / task_weight);
    for (uint64_t i = 0; i < slices; i++) {
        uint64_t first = (uint64_t)((tmill__u128)location->pieces * i / slices);
        uint64_t end = (uint64_t)((tmill__u128)location->pieces * (i + 1) / slices);
        if (!TMILL_PUSH(plan->steps, (tmill__step){plan->chains.count, at, 1, first, end, cost(location) / slices}))
            return false;
    }
    return true;
}

bool tmill__plan_add_chain(tmill__plan *plan, const tmill__location *const *locations, size_t count, bool apart) {
    tmill__chain chain = {.first = plan->steps.count};
    bool can_join = false;
    for (size_t i = 0; i < count; i++) {
        size_t at = plan->locations.count;
        uint64_t weight = cost(locations[i]);
        if (!TMILL_PUSH(plan->locations, locations[i])) return false;
        chain.weight += weight;
        if (locations[i]->weight > task_weight && locations[i]->pieces > 1) {
            if (!add_slices(plan, at)) return false;
            can_join = false;
        } else if (can_join && plan->steps.at[plan->steps.count - 1].weight + weight <= task_weight) {
            plan->steps.at[plan->steps.count - 1].count++;
            plan->steps.at[plan->steps.count - 1].weight += weight;
        } else {
            if (!TMILL_PUSH(plan->steps, (tmill__step){plan->chains.count, at, 1, 0, 0, weight})) return false;
            can_join = !apart;
        }
    }
    chain.end = plan->steps.count;
    return !count || TMILL_PUSH(plan->chains, chain);
}

bool tmill__plan_parts(tmill__plan *plan, const tmill__locations *locations) {
    uint64_t total = 0, weight = 0;
    for (size_t i = 0; i < locations->count; i++) total += cost(locations->at[i]);
    uint64_t target = TMILL_MIN(TMILL_MAX(total / usual_parts, least_part), most_part);
    for (size_t first = 0, end = 1; end <= locations->count; end++) {
        weight += cost(locations->at[end - 1]);
        if (end < locations->count && weight + cost(locations->at[end]) / 2 <= target) continue;
        if (!tmill__plan_add_chain(plan, locations->at + first, end - first, false)) return false;
        first = end;
        weight = 0;
    }
    return true;
}

void tmill__plan_free(tmill__plan *plan) {
    free(plan->locations.at);
    free(plan->steps.at);
    free(plan->chains.at);
    *plan = (tmill__plan){0};
}
