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

uint8_t *tmill__gpu_classes(const tmill__profile *profile) {
    const tmill__defs *defs = &profile->trace->defs;
    uint8_t *classes = calloc(profile->tree.nodes.count, 1);
    tmill__id_map known = {0};
    bool ok = classes;
    for (size_t i = 1; ok && i < profile->tree.nodes.count; i++) {
        const tmill__node *node = &profile->tree.nodes.at[i];
        uint32_t own = tmill__id_map_get(&known, node->region);
        if (own == TMILL_ABSENT) {
            own = tmill__work_kind_of(defs, node->region) |
                  (tmill__waits_for_gpu(tmill__gpu_call_role_of(defs, node->region)) ? TMILL_IN_GPU_WAIT : 0);
            ok = tmill__id_map_put(&known, node->region, own);
        }
        classes[i] = (uint8_t)(own | (classes[node->parent] & TMILL_IN_GPU_WAIT));
    }
    tmill__id_map_free(&known);
    if (!ok) free(classes);
    return ok ? classes : NULL;
}

bool *tmill__nodes_on_gpus(const tmill__profile *profile) {
    bool *on_gpu = calloc(profile->tree.nodes.count, sizeof *on_gpu);
    for (size_t at = 0; on_gpu && at < profile->trace->locations.count; at++) {
        const tmill__location_profile *own = &profile->locations[at];
        if (!tmill__is_gpu_stream(profile->trace->locations.at[at].def)) continue;
        for (size_t i = 0; i < own->visits.count; i++) on_gpu[own->visits.at[i].node] = true;
    }
    return on_gpu;
}

/* Lists each function as on a host and then as on a GPU, and fills in the place of the first for each node. */
static bool list_functions(const tmill__profile *profile, const uint8_t *classes, tmill__flat_profile *flat,
                           uint32_t *function_of) {
    const tmill__defs *defs = &profile->trace->defs;
    tmill__id_map places = {0};
    bool ok = true;
    for (uint32_t node = 1; ok && node < profile->tree.nodes.count; node++) {
        const uint32_t region = profile->tree.nodes.at[node].region;
        if ((function_of[node] = tmill__id_map_get(&places, region)) != TMILL_ABSENT) continue;
        function_of[node] = (uint32_t)flat->functions.count;
        const tmill__work_kind work = classes[node] % TMILL_IN_GPU_WAIT;
        const tmill__function_totals on_host = {.region = region,
                                                .kind = tmill__classify_region(defs, region).kind,
                                                .waits_for_gpu =
                                                    tmill__waits_for_gpu(tmill__gpu_call_role_of(defs, region))},
                                     on_gpu = {.region = region,
                                               .kind = work == TMILL_COMMUNICATION_WORK ? TMILL_IN_OTHER_COMMUNICATION
                                                                                        : on_host.kind,
                                               .on_gpu = true,
                                               .work = work};
        ok = TMILL_PUSH(flat->functions, on_host) && TMILL_PUSH(flat->functions, on_gpu) &&
             tmill__id_map_put(&places, region, function_of[node]);
    }
    tmill__id_map_free(&places);
    return ok;
}

/* `sums` is scratch by function, all zeros before and after. */
static void flatten_location(const tmill__location_profile *own, const tmill__node *nodes, const uint32_t *function_of,
                             const uint8_t *classes, bool on_gpu, tmill__visits *sums, tmill__flat_profile *flat) {
    for (size_t i = 0; i < own->visits.count; i++) {
        const tmill__visits *visits = &own->visits.at[i];
        tmill__visits *sum = &sums[function_of[visits->node] + on_gpu];
        uint64_t *kind = on_gpu ? NULL
                         : classes[visits->node] & TMILL_IN_GPU_WAIT
                             ? &flat->waiting
                             : &flat->by_kind[flat->functions.at[function_of[visits->node]].kind];
        if (kind) *kind = tmill__add_ticks(*kind, visits->exclusive);
        sum->min = sum->node ? TMILL_MIN(sum->min, visits->min) : visits->min;
        sum->max = TMILL_MAX(sum->max, visits->max);
        sum->node = visits->node;
        sum->count += visits->count;
        sum->exclusive += visits->exclusive;
        sum->inclusive += nodes[visits->node].recursive ? 0 : visits->inclusive;
    }
    for (size_t i = 0; i < own->visits.count; i++) {
        uint32_t place = function_of[own->visits.at[i].node] + on_gpu;
        tmill__function_totals *function = &flat->functions.at[place];
        if (i < own[1].visits.count) __builtin_prefetch(&own[1].visits.at[i]); /* memory is idle in this loop */
        if (!sums[place].node) continue;
        if (!function->totals.locations || sums[place].exclusive > function->totals.exclusive.max)
            function->heaviest = own->visits.at[i].location;
        add_location(&function->totals, &sums[place]);
        sums[place] = (tmill__visits){0};
    }
    flat->locations += own->visits.count > 0;
    flat->has_gpus |= on_gpu && own->visits.count;
}

static int by_exclusive(const void *left, const void *right) {
    const tmill__function_totals *a = left, *b = right;
    int order = TMILL_ORDER(b->totals.exclusive.sum, a->totals.exclusive.sum);
    return order                    ? order
           : a->region != b->region ? TMILL_ORDER(a->region, b->region)
                                    : TMILL_ORDER(a->on_gpu, b->on_gpu);
}

bool tmill__flatten(const tmill__profile *profile, const tmill__location *only, tmill__flat_profile *flat) {
    uint32_t *function_of = calloc(profile->tree.nodes.count, sizeof *function_of);
    uint8_t *classes = tmill__gpu_classes(profile);
    bool listed = function_of && classes && TMILL_RESERVE(flat->functions, 1) &&
                  list_functions(profile, classes, flat, function_of);
    tmill__visits *sums = listed ? calloc(flat->functions.count + 1, sizeof *sums) : NULL;
    size_t kept = 0;
    for (size_t i = 0; sums && i < profile->trace->locations.count; i++)
        if (!only || only->index == i)
            flatten_location(&profile->locations[i], profile->tree.nodes.at, function_of, classes,
                             tmill__is_gpu_stream(profile->trace->locations.at[i].def), sums, flat);
    for (size_t i = 0; sums && i < flat->functions.count; i++) {
        tmill__function_totals function = flat->functions.at[i];
        const uint64_t time = function.totals.exclusive.sum;
        if (!function.on_gpu) {
            flat->total = tmill__add_ticks(flat->total, time);
        } else if (function.work != TMILL_NO_WORK) {
            flat->gpu_total = tmill__add_ticks(flat->gpu_total, time);
            flat->by_work[function.work] = tmill__add_ticks(flat->by_work[function.work], time);
        }
        if (function.totals.locations) flat->functions.at[kept++] = function;
    }
    flat->functions.count = kept;
    if (kept) qsort(flat->functions.at, kept, sizeof *flat->functions.at, by_exclusive);
    bool ok = sums;
    free(function_of);
    free(classes);
    free(sums);
    return ok;
}

bool tmill__flatten_view(const tmill__profile_view *view, const tmill__location *only, tmill__flat_profile *flat) {
    tmill__flat_profile whole = {0};
    const bool ok = tmill__flatten(view->profile, only, flat) &&
                    (!view->unexcluded || tmill__flatten(view->unexcluded, only, &whole));
    if (view->unexcluded) {
        memcpy(flat->by_kind, whole.by_kind, sizeof flat->by_kind);
        memcpy(flat->by_work, whole.by_work, sizeof flat->by_work);
        flat->waiting = whole.waiting;
        flat->has_gpus = whole.has_gpus;
    }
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
