/* Ordering and indexing a profile. */
#include "calltree/profile.h"

static int by_measure(const void *left, const void *right) {
    const tmill__measure *a = left, *b = right;
    return a->node != b->node ? TMILL_ORDER(a->node, b->node) : TMILL_ORDER(a->measure, b->measure);
}

static void order_measures(const tmill__profile *profile, tmill__location_profile *own, const uint32_t *numbers) {
    tmill__measure *all = own->measures.at;
    size_t kept = 0;
    for (size_t i = 0; i < own->measures.count; i++) all[i].node = numbers[all[i].node];
    if (own->measures.count) qsort(all, own->measures.count, sizeof *all, by_measure);
    for (size_t i = 0; i < own->measures.count; i++)
        if (kept && !by_measure(&all[kept - 1], &all[i]))
            tmill__measure_add(profile, all[i].measure, &all[kept - 1].value, all[i].value);
        else
            all[kept++] = all[i];
    own->measures.count = kept;
}

/* Where a node's latest visits were kept, so that a location's repeated entries for it can be combined. */
typedef struct {
    uint32_t location; /* its index plus 1 */
    uint32_t place;
} latest_entry;

static void renumber_visits(tmill__location_profile *own, uint32_t location, const uint32_t *numbers,
                            latest_entry *latest) {
    tmill__visits *const all = own->visits.at;
    uint32_t kept = 0;
    for (size_t i = 0, count = own->visits.count; i < count; i++) {
        uint32_t node = numbers[all[i].node];
        if (latest[node].location == location + 1) {
            tmill__visits *earlier = &all[latest[node].place];
            earlier->count += all[i].count;
            earlier->inclusive += all[i].inclusive;
            earlier->exclusive += all[i].exclusive;
            earlier->min = TMILL_MIN(earlier->min, all[i].min);
            earlier->max = TMILL_MAX(earlier->max, all[i].max);
        } else if (node) {
            if (kept < i) all[kept] = all[i];
            all[kept].node = node;
            all[kept].location = location;
            latest[node] = (latest_entry){location + 1, kept++};
        }
    }
    own->visits.count = kept;
}

/* A counting sort by node. `first_measure` holds its counts two places on, and ends up holding the starts. */
static bool build_index(tmill__profile *profile) {
    size_t nodes = profile->tree.nodes.count, locations = profile->trace->locations.count;
    for (size_t node = 0; node < nodes; node++) {
        profile->first_visits[node + 1] += profile->first_visits[node];
        profile->first_measure[node + 2] += profile->first_measure[node + 1];
    }
    profile->measures =
        tmill__arena_take(&profile->arena, profile->first_measure[nodes + 1] * sizeof(const tmill__measure *));
    for (size_t at = 0; profile->measures && at < locations; at++) {
        tmill__location_profile *own = &profile->locations[at];
        for (size_t i = 0; i < own->measures.count; i++) {
            own->measures.at[i].location = (uint32_t)at;
            profile->measures[profile->first_measure[own->measures.at[i].node + 1]++] = &own->measures.at[i];
        }
    }
    return profile->measures;
}

tmill_status tmill__profile_order(tmill__profile *profile, tmill_error *err) {
    size_t nodes = profile->tree.nodes.count;
    uint32_t *numbers = tmill__call_tree_renumber(&profile->tree);
    latest_entry *latest = calloc(nodes, sizeof *latest);
    profile->first_visits = calloc(nodes + 1, sizeof *profile->first_visits);
    profile->first_measure = calloc(nodes + 2, sizeof *profile->first_measure);
    bool ok = !profile->failed && numbers && latest && profile->first_visits && profile->first_measure;
    for (size_t at = 0; ok && at < profile->trace->locations.count; at++) {
        tmill__location_profile *own = &profile->locations[at];
        renumber_visits(own, (uint32_t)at, numbers, latest);
        order_measures(profile, own, numbers);
        for (size_t i = 0; i < own->visits.count; i++) profile->first_visits[own->visits.at[i].node + 1]++;
        for (size_t i = 0; i < own->measures.count; i++) profile->first_measure[own->measures.at[i].node + 2]++;
    }
    free(numbers);
    free(latest);
    return ok ? TMILL_OK : tmill__no_memory(err);
}

tmill_status tmill__profile_finish(tmill__profile *profile, tmill_error *err) {
    tmill_status status = tmill__profile_order(profile, err);
    return status == TMILL_OK && !build_index(profile) ? tmill__no_memory(err) : status;
}
