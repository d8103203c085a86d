#include "profile/totals.h"

static void widen(tmill__spread *spread, uint64_t value, bool first) {
    spread->sum = tmill__add_ticks(spread->sum, value);
    spread->min = first ? value : TMILL_MIN(spread->min, value);
    spread->max = TMILL_MAX(spread->max, value);
}

static inline void add_location(tmill__totals *totals, const tmill__visits *visits) {
    bool first = !totals->locations++;
    totals->calls += visits->count;
    widen(&totals->inclusive, visits->inclusive, first);
    widen(&totals->exclusive, visits->exclusive, first);
    totals->shortest = first ? visits->min : TMILL_MIN(totals->shortest, visits->min);
    totals->longest = TMILL_MAX(totals->longest, visits->max);
}

tmill__totals *tmill__total_nodes(const tmill__profile *profile, const tmill__location *only) {
    tmill__totals *all = calloc(profile->tree.nodes.count, sizeof *all);
    for (size_t at = 0; all && at < profile->trace->locations.count; at++) {
        const tmill__location_profile *own = &profile->locations[at];
        for (size_t i = 0; (!only || only->index == at) && i < own->visits.count; i++)
            add_location(&all[own->visits.at[i].node], &own->visits.at[i]);
    }
    return all;
}

tmill__counter_totals *tmill__total_counters(const tmill__profile *profile, const tmill__location *only) {
    tmill__counter_totals *all = calloc(profile->counters.count + 1, sizeof *all);
    for (size_t i = 0; all && i < profile->first_measure[profile->tree.nodes.count]; i++) {
        const tmill__measure *measure = profile->measures[i];
        if (measure->measure < TMILL_FIRST_COUNTER || (only && measure->location != only->index)) continue;
        tmill__counter_totals *totals = &all[(measure->measure - TMILL_FIRST_COUNTER) / TMILL_COUNTER_MEASURES];
        unsigned which = (measure->measure - TMILL_FIRST_COUNTER) % TMILL_COUNTER_MEASURES;
        if (totals->seen[which])
            tmill__measure_add(profile, measure->measure, &totals->values[which], measure->value);
        else
            totals->values[which] = measure->value;
        totals->seen[which] = true;
    }
    return all;
}

/* Lists the functions, and fills in the place of each node's function in that list. */
static bool list_functions(const tmill__profile *profile, tmill__flat_profile *flat, uint32_t *function_of) {
    tmill__id_map places = {0};
    bool ok = true;
    for (uint32_t node = 1; ok && node < profile->tree.nodes.count; node++) {
        const uint32_t region = profile->tree.nodes.at[node].region;
        if ((function_of[node] = tmill__id_map_get(&places, region)) != TMILL_ABSENT) continue;
        function_of[node] = (uint32_t)flat->functions.count;
        const tmill__function_totals function = {.region = region,
                                                 .kind = tmill__classify_region(&profile->trace->defs, region).kind};
        ok = TMILL_PUSH(flat->functions, function) && tmill__id_map_put(&places, region, function_of[node]);
    }
    tmill__id_map_free(&places);
    return ok;
}

/* `sums` is scratch by function, all zeros before and after. */
static void flatten_location(const tmill__location_profile *own, const tmill__node *nodes, const uint32_t *function_of,
                             tmill__visits *sums, tmill__flat_profile *flat) {
    for (size_t i = 0; i < own->visits.count; i++) {
        const tmill__visits *visits = &own->visits.at[i];
        tmill__visits *sum = &sums[function_of[visits->node]];
        sum->min = sum->node ? TMILL_MIN(sum->min, visits->min) : visits->min;
        sum->max = TMILL_MAX(sum->max, visits->max);
        sum->node = visits->node;
        sum->count += visits->count;
        sum->exclusive += visits->exclusive;
        sum->inclusive += nodes[visits->node].recursive ? 0 : visits->inclusive;
    }
    for (size_t i = 0; i < own->visits.count; i++) {
        uint32_t place = function_of[own->visits.at[i].node];
        tmill__function_totals *function = &flat->functions.at[place];
        if (i < own[1].visits.count) __builtin_prefetch(&own[1].visits.at[i]); /* memory is idle in this loop */
        if (!sums[place].node) continue;
        if (!function->totals.locations || sums[place].exclusive > function->totals.exclusive.max)
            function->heaviest = own->visits.at[i].location;
        add_location(&function->totals, &sums[place]);
        sums[place] = (tmill__visits){0};
    }
    flat->locations += own->visits.count > 0;
}

static int by_exclusive(const void *left, const void *right) {
    const tmill__function_totals *a = left, *b = right;
    int order = TMILL_ORDER(b->totals.exclusive.sum, a->totals.exclusive.sum);
    return order ? order : TMILL_ORDER(a->region, b->region);
}

bool tmill__flatten(const tmill__profile *profile, const tmill__location *only, tmill__flat_profile *flat) {
    uint32_t *function_of = calloc(profile->tree.nodes.count, sizeof *function_of);
    bool listed = function_of && TMILL_RESERVE(flat->functions, 1) && list_functions(profile, flat, function_of);
    tmill__visits *sums = listed ? calloc(flat->functions.count + 1, sizeof *sums) : NULL;
    size_t kept = 0;
    for (size_t i = 0; sums && i < profile->trace->locations.count; i++)
        if (!only || only->index == i)
            flatten_location(&profile->locations[i], profile->tree.nodes.at, function_of, sums, flat);
    for (size_t i = 0; sums && i < flat->functions.count; i++) {
        tmill__function_totals function = flat->functions.at[i];
        flat->total = tmill__add_ticks(flat->total, function.totals.exclusive.sum);
        flat->by_kind[function.kind] = tmill__add_ticks(flat->by_kind[function.kind], function.totals.exclusive.sum);
        if (function.totals.locations) flat->functions.at[kept++] = function;
    }
    flat->functions.count = kept;
    if (kept) qsort(flat->functions.at, kept, sizeof *flat->functions.at, by_exclusive);
    bool ok = sums;
    free(function_of);
    free(sums);
    return ok;
}

bool tmill__flatten_view(const tmill__profile_view *view, const tmill__location *only, tmill__flat_profile *flat) {
    tmill__flat_profile whole = {0};
    const bool ok = tmill__flatten(view->profile, only, flat) &&
                    (!view->unexcluded || tmill__flatten(view->unexcluded, only, &whole));
    if (view->unexcluded) memcpy(flat->by_kind, whole.by_kind, sizeof flat->by_kind);
    free(whole.functions.at);
    return ok;
}

static int by_time(const void *left, const void *right, void *totals) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order =
        TMILL_ORDER(((const tmill__totals *)totals)[b].exclusive.sum, ((const tmill__totals *)totals)[a].exclusive.sum);
    return order ? order : TMILL_ORDER(a, b);
}

bool tmill__choose_paths(const tmill__profile_view *view, tmill__chosen_paths *chosen) {
    const tmill__profile *profile = view->profile;
    size_t count = profile->tree.nodes.count;
    *chosen = (tmill__chosen_paths){tmill__total_nodes(profile, view->only), calloc(count, 1),
                                    calloc(count, sizeof *chosen->by_time), 0};
    if (!chosen->totals || !chosen->shown || !chosen->by_time) return false;
    for (uint32_t node = 1; node < count; node++) {
        chosen->total = tmill__add_ticks(chosen->total, chosen->totals[node].exclusive.sum);
        chosen->by_time[node - 1] = node;
    }
    if (view->top) qsort_r(chosen->by_time, count - 1, sizeof *chosen->by_time, by_time, chosen->totals);
    for (size_t i = 0; i + 1 < count && (!view->top || i < view->top); i++) {
        const tmill__totals *totals = &chosen->totals[chosen->by_time[i]];
        if (totals->locations && (totals->exclusive.sum || !view->top) &&
            tmill__passes_filter(view, totals->exclusive.sum, chosen->total))
            chosen->shown[chosen->by_time[i]] = TMILL_IN_FULL;
    }
    for (size_t node = count; --node;) {
        uint8_t *parent = &chosen->shown[profile->tree.nodes.at[node].parent];
        if (chosen->shown[node] && !*parent) *parent = TMILL_NAME_ONLY;
    }
    return true;
}

void tmill__chosen_paths_free(tmill__chosen_paths *chosen) {
    free(chosen->totals);
    free(chosen->shown);
    free(chosen->by_time);
}
