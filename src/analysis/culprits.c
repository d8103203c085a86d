/* Who is to blame for a finding, and in which call path.
 *
 * The location is the one that most of the waiting goes back to. The path is in the function on which it spent most
 * more time than a location that waited for it, counted from when the two were last in step. */
#include "analysis/steps.h"

enum { MOST_WATCHED = 2000 }; /* waits of one finding; of more, evenly spaced ones stand for all */

/* The location with most of the waits' time: of those that were late first, or of those that waited for `late`. */
static tmill__place heaviest(const tmill__analysis *self, const tmill__wait *const *waits, size_t count, uint32_t late,
                             uint64_t *weights) {
    tmill__place most = {0};
    memset(weights, 0, self->trace->locations.count * sizeof *weights);
    for (size_t i = 0; i < count; i++) {
        const tmill__contact *first = waits[i]->contact->source;
        if (late != TMILL_NONE32 && first->awaited->location != late) continue;
        uint64_t *weight = &weights[late == TMILL_NONE32 ? first->awaited->location : first->location];
        *weight = tmill__add_ticks(*weight, (uint64_t)tmill__overlap(tmill__wait_span(waits[i]), self->window));
    }
    for (uint32_t location = 0; location < self->trace->locations.count; location++)
        if (weights[location] > most.time) most = (tmill__place){location, 0, weights[location]};
    return most;
}

typedef struct {
    const tmill__location_ops *lanes;
    tmill__watches *watches;
    uint32_t watch;
    const tmill__contact *base;
    bool *chosen; /* by place among the witness's contacts */
    size_t seen, stride;
    int64_t covered;
} watching;

static bool watch_wait(void *context, const tmill__wait *wait, int64_t in_step) {
    watching *self = context;
    if (!self->chosen[wait->contact - self->base] || self->seen++ % self->stride) return true;
    const int64_t from = TMILL_MAX(in_step, self->covered);
    self->covered = wait->end;
    /* A rank that had not started was in no call, and the second pass sees only what follows its first event. */
    const tmill__span unborn = {from, TMILL_MAX(from, self->lanes[wait->contact->awaited->location].first)};
    const int64_t absent = (unsigned)tmill__state_of(wait) >= TMILL_FIRST_THREAD_STATE
                               ? 0
                               : tmill__overlap(unborn, (tmill__span){from, self->covered});
    return (!absent || TMILL_PUSH(self->watches->seen, (tmill__watched){self->watch, 0, (uint64_t)absent})) &&
           tmill__watch(self->watches, self->watch, wait->contact->awaited->location,
                        (tmill__span){from, self->covered}) &&
           tmill__watch(self->watches, self->watch + 1, wait->contact->location,
                        (tmill__span){from, tmill__wait_start(wait)});
}

bool tmill__find_culprit(tmill__analysis *self, size_t finding, const tmill__wait *const *waits, size_t count,
                         tmill__watches *watches) {
    uint64_t *weights = calloc(self->trace->locations.count, sizeof *weights);
    if (!weights) return false;
    const tmill__place culprit = self->findings.at[finding].culprit =
        heaviest(self, waits, count, TMILL_NONE32, weights);
    const uint32_t witness = heaviest(self, waits, count, culprit.location, weights).location;
    free(weights);
    const tmill__location_ops *lane = &self->traffic.lanes[witness];
    watching watch = {.lanes = self->traffic.lanes,
                      .watches = watches,
                      .watch = (uint32_t)(2 * finding),
                      .base = lane->contacts.at,
                      .chosen = calloc(lane->contacts.count, sizeof(bool)),
                      .covered = INT64_MIN};
    size_t chosen = 0;
    for (size_t i = 0; watch.chosen && i < count; i++) {
        const tmill__contact *first = waits[i]->contact->source;
        if (first->location != witness || first->awaited->location != culprit.location) continue;
        chosen += !watch.chosen[first - watch.base];
        watch.chosen[first - watch.base] = true;
    }
    watch.stride = (chosen / MOST_WATCHED) | 1; /* odd, since steps often alternate */
    bool ok = watch.chosen && tmill__visit_waits(self, witness, watch_wait, &watch);
    free(watch.chosen);
    return ok;
}

/* By function, since the two may reach it by different paths, as a team's first thread and its others do. */
static uint32_t path_of_excess(const tmill__analysis *self, const tmill__watches *watches, uint32_t watch,
                               int64_t *excess, uint64_t *times) {
    const tmill__path_facts *facts = self->paths.facts.at;
    uint32_t best = TMILL_NONE32;
    memset(excess, 0, self->paths.regions.count * sizeof *excess);
    memset(times, 0, self->paths.facts.count * sizeof *times);
    for (size_t i = 0; i < watches->seen.count; i++) {
        const tmill__watched *seen = &watches->seen.at[i];
        if (seen->watch == watch)
            excess[facts[seen->node].function] += (int64_t)seen->time, times[seen->node] += seen->time;
        if (seen->watch == watch + 1) excess[facts[seen->node].function] -= (int64_t)seen->time;
    }
    for (uint32_t node = 0; node < self->paths.facts.count; node++) {
        if (!times[node]) continue;
        int order = best == TMILL_NONE32 ? 1 : TMILL_ORDER(excess[facts[node].function], excess[facts[best].function]);
        if (!order) order = TMILL_ORDER(times[node], times[best]);
        if (order > 0 || (!order && tmill__path_order(self, node, best) < 0)) best = node;
    }
    return best == TMILL_NONE32 ? 0 : best;
}

/* The thread and the useful call path in which it is furthest above the mean; `time` is by how much. */
static tmill__place greatest_excess(const tmill__analysis *self) {
    tmill__place best = {0};
    for (uint32_t node = 0; node < self->path_times.count; node++) {
        tmill__place own = self->path_times.at[node].most;
        own.time -= TMILL_MIN(own.time, self->path_times.at[node].total / TMILL_MAX(self->thread_count, 1));
        if (own.time > best.time || (own.time && own.time == best.time && tmill__path_order(self, node, best.node) < 0))
            best = own;
    }
    return best;
}

/* A rank that is late in an MPI call whose waits the trace hides is a victim. The work that it waited for shows as an
 * imbalance, which takes the blame if it is at least half of what each waiting thread lost. */
static void look_past_hidden_waits(tmill__analysis *self) {
    const tmill__place excess = greatest_excess(self);
    for (size_t i = 0; excess.time && i < self->findings.count; i++) {
        tmill__finding *finding = &self->findings.at[i];
        if (self->paths.facts.at[finding->culprit.node].use != TMILL_USED_BY_MPI ||
            excess.time < finding->time / finding->locations / 2)
            continue;
        finding->culprit = (tmill__place){excess.location, excess.node, finding->time};
        finding->is_inferred = true;
    }
}

bool tmill__find_culprits_paths(tmill__analysis *self, const tmill__watches *watches) {
    int64_t *excess = calloc(self->paths.regions.count, sizeof *excess);
    uint64_t *times = calloc(self->paths.facts.count, sizeof *times);
    bool ok = excess && times;
    for (uint32_t i = 0; ok && i < self->findings.count; i++)
        self->findings.at[i].culprit.node = path_of_excess(self, watches, 2 * i, excess, times);
    if (ok) look_past_hidden_waits(self);
    free(excess);
    free(times);
    return ok;
}
