/* The waits in the window, added up by state, call path and location. */
#include "analysis/devices.h"

enum { LEAST_STRAY_ENDS = 16 };
static const double least_overhead = 0.01; /* of the run, for forking and joining to be a finding */

/* The place that the map has for a key. A new key gets `next`. TMILL_ABSENT when memory runs out. */
TMILL_INLINE uint32_t place_for(tmill__analysis *analysis, tmill__map *map, uint64_t key, size_t next) {
    const uint32_t place = tmill__map_get(map, key);
    if (TMILL_LIKELY(place != TMILL_ABSENT)) return place;
    return tmill__analysis_check(analysis, next < TMILL_ABSENT && tmill__map_put(map, key, (uint32_t)next))
               ? (uint32_t)next
               : TMILL_ABSENT;
}

/* Finds or adds the wait's group, its row and its late partner there. False when memory runs out. */
static __attribute__((noinline)) bool find_places(tmill__analysis *self, tmill__wait_sums *sums,
                                                  const tmill__found_wait *wait, uint32_t recorded_node,
                                                  bool names_partners, struct tmill__recent_wait *found) {
    if (!tmill__analysis_check(self, TMILL_RESERVE(self->groups, 1) && TMILL_RESERVE(self->rows, 1) &&
                                         TMILL_RESERVE(self->late, 1)))
        return false;
    found->group = place_for(self, &sums->groups, (uint64_t)wait->state << 32 | wait->node, self->groups.count);
    if (found->group == TMILL_ABSENT) return false;
    if (found->group == self->groups.count)
        self->groups.at[self->groups.count++] = (tmill__finding){.state = wait->state, .node = wait->node};
    found->row = place_for(self, &sums->rows, (uint64_t)found->group << 32 | wait->location, self->rows.count);
    if (found->row == TMILL_ABSENT) return false;
    if (found->row == self->rows.count) {
        self->rows.at[self->rows.count++] = (tmill__wait_row){
            .place = {wait->location, wait->node, 0}, .state = wait->state, .recorded_node = recorded_node};
        self->groups.at[found->group].locations++;
    }
    if (!names_partners) return true;
    const uint32_t number = place_for(self, &sums->late_places, found->late, sums->late_places.count);
    found->partner = place_for(self, &sums->late, (uint64_t)found->row << 32 | number, self->late.count);
    if (found->partner == self->late.count)
        self->late.at[self->late.count++] =
            (tmill__late_partner){{wait->late_location, wait->late_node, 0}, found->row};
    return found->partner != TMILL_ABSENT;
}

void tmill__add_wait(tmill__analysis *self, tmill__wait_sums *sums, tmill__found_wait *wait, uint32_t recorded_node,
                     bool names_partners) {
    const uint64_t time = (uint64_t)tmill__overlap(wait->span, self->window);
    const uint64_t waiter_key =
                       ((uint64_t)wait->location * TMILL_WAIT_STATES + wait->state + 1) << TMILL_NODE_BITS | wait->node,
                   late_key = (uint64_t)wait->late_location << 32 | wait->late_node;
    struct tmill__recent_wait *recent =
        &sums->recent[tmill__hash(waiter_key * 4099 + late_key * 67) % TMILL_COUNT(sums->recent)];
    if (TMILL_UNLIKELY(recent->waiter != waiter_key || recent->late != late_key)) {
        *recent = (struct tmill__recent_wait){.late = late_key};
        if (!find_places(self, sums, wait, recorded_node, names_partners, recent)) return;
        recent->waiter = waiter_key;
    }
    const uint32_t row = recent->row;
    tmill__finding *group = &self->groups.at[wait->group = recent->group];
    self->rows.at[row].count++;
    self->rows.at[row].place.time += time;
    group->count++;
    group->time = tmill__add_ticks(group->time, time);
    /* Threads and devices are always idle while MPI starts and ends, which is not the first thing to fix. */
    group->ranked_time =
        tmill__add_ticks(group->ranked_time, wait->state == TMILL_IDLE_THREADS || wait->state == TMILL_IDLE_DEVICE
                                                 ? (uint64_t)tmill__overlap(wait->span, self->measured)
                                                 : time);
    if (wait->is_inferred) group->inferred_time = tmill__add_ticks(group->inferred_time, time);
    const tmill__place late = {wait->late_location, wait->late_node, time};
    if (names_partners) self->late.at[recent->partner].place.time += time;
    if (time < group->worst_late.time || (time == group->worst_late.time && wait->location >= group->worst_location))
        return;
    group->worst = wait->span;
    group->worst_location = wait->location;
    group->worst_late = late;
}

tmill__detail_row *tmill__add_detail(tmill__analysis *self, tmill__wait_sums *sums, unsigned kind, tmill__place place) {
    if (!place.time || !self->threads[place.location].selected ||
        !tmill__analysis_check(self, TMILL_RESERVE(self->details, 1)))
        return NULL;
    const uint64_t key = (uint64_t)place.location << 32 | (uint64_t)kind << TMILL_NODE_BITS | place.node;
    const uint32_t row = place_for(self, &sums->details, key, self->details.count);
    self->detail_time[kind] += place.time;
    if (row == self->details.count)
        self->details.at[self->details.count++] = (tmill__detail_row){.place = place, .kind = kind};
    else if (row != TMILL_ABSENT)
        self->details.at[row].place.time += place.time;
    return row != TMILL_ABSENT ? &self->details.at[row] : NULL;
}

void tmill__wait_sums_free(tmill__wait_sums *sums) {
    tmill__map *const maps[] = {&sums->groups, &sums->rows, &sums->details, &sums->late_places, &sums->late};
    for (size_t i = 0; i < TMILL_COUNT(maps); i++) tmill__map_free(maps[i]);
}

double tmill__share_of_run(const tmill__analysis *analysis, unsigned state, uint64_t time) {
    size_t locations = state < TMILL_FIRST_THREAD_STATE ? TMILL_MAX(analysis->mpi_threads, analysis->selected_processes)
                                                        : analysis->selected_threads;
    if (analysis->devices && state == TMILL_IDLE_DEVICE) locations = analysis->devices->selected;
    if (analysis->devices && state == TMILL_WAIT_DEVICE)
        locations = TMILL_MAX(analysis->devices->waiting_threads, analysis->selected_processes);
    return time ? (double)time /
                      ((double)(analysis->window.until - analysis->window.from) * (double)TMILL_MAX(locations, 1))
                : 0;
}

static int by_share(const void *left, const void *right, void *analysis) {
    const tmill__finding *a = left, *b = right;
    const double first = tmill__share_of_run(analysis, a->state, a->ranked_time),
                 second = tmill__share_of_run(analysis, b->state, b->ranked_time);
    if (first != second) return TMILL_ORDER(second, first);
    return a->state != b->state ? TMILL_ORDER(a->state, b->state) : tmill__path_order(analysis, a->node, b->node);
}

static int by_state(const void *left, const void *right, void *analysis) {
    const tmill__wait_row *a = left, *b = right;
    return a->state != b->state ? TMILL_ORDER(a->state, b->state) : tmill__by_falling_time(a, b, analysis);
}

static int by_row(const void *left, const void *right, void *analysis) {
    const tmill__late_partner *a = left, *b = right;
    return a->row != b->row ? TMILL_ORDER(a->row, b->row) : tmill__by_falling_time(a, b, analysis);
}

static void order_rows(tmill__analysis *self) {
    if (self->late.count) qsort_r(self->late.at, self->late.count, sizeof *self->late.at, by_row, self);
    for (size_t i = 0; i < self->late.count; i++) {
        tmill__wait_row *row = &self->rows.at[self->late.at[i].row];
        if (!row->late_count) row->first_late = i;
        row->late_count += row->late_count < TMILL_MAX_LATE;
    }
    if (self->rows.count) qsort_r(self->rows.at, self->rows.count, sizeof *self->rows.at, by_state, self);
}

/* A send whose receive is missing shifts all later ones in its channel, and the time in that receive passes for work.
 * Ends that the trace admits to lacking do neither, since their calls count as unexplained. */
static bool is_matching_in_doubt(const tmill__match_counts *counts) {
    const uint64_t admitted = counts->gaps[TMILL_GAP_UNSEEN_RECEIVES] + counts->gaps[TMILL_GAP_SILENT_CALLS];
    return counts->matched && counts->stray_ends >= admitted + TMILL_MAX(LEAST_STRAY_ENDS, counts->matched / 4);
}

/* Makes a group of each parallel region's management. Returns how many of those are too small to be findings. */
static size_t add_team_overheads(tmill__analysis *self) {
    const size_t first = self->groups.count;
    tmill__map places = {0};
    size_t minor = 0;
    for (size_t i = 0; i < self->details.count; i++) {
        tmill__detail_row *row = &self->details.at[i];
        if (row->kind != TMILL_TEAM_MANAGEMENT || !row->place.time) continue;
        if (!tmill__analysis_check(self, TMILL_RESERVE(self->groups, 1))) break;
        row->group = place_for(self, &places, row->place.node, self->groups.count);
        if (row->group == TMILL_ABSENT) break;
        if (row->group == self->groups.count)
            self->groups.at[self->groups.count++] =
                (tmill__finding){.state = TMILL_TEAM_OVERHEAD, .node = row->place.node};
        tmill__finding *group = &self->groups.at[row->group];
        self->path_times.at[group->node].managing += (int64_t)row->place.time;
        group->ranked_time = group->time = tmill__add_ticks(group->time, row->place.time);
        group->count += row->count;
        group->locations++;
        const uint64_t worst = (uint64_t)(row->worst.until - row->worst.from);
        if (worst < group->worst_late.time ||
            (worst == group->worst_late.time && row->place.location > group->worst_location))
            continue;
        group->worst = row->worst;
        group->worst_location = row->place.location;
        group->worst_late = (tmill__place){row->place.location, group->node, worst};
    }
    tmill__map_free(&places);
    for (size_t i = first; i < self->groups.count; i++) {
        if (tmill__share_of_run(self, TMILL_TEAM_OVERHEAD, self->groups.at[i].time) >= least_overhead) continue;
        self->groups.at[i].ranked_time = 0; /* It is sorted after all others. */
        minor++;
    }
    return minor;
}

void tmill__rank_findings(tmill__analysis *self) {
    uint32_t other_keys[TMILL_FINDING_STATES] = {0};
    const size_t minor = add_team_overheads(self);
    order_rows(self);
    /* A copy may have the messages, but lack the calls that waited for them. */
    self->is_matching_in_doubt = self->trace->origin.lacks_kinds;
    if (!self->groups.count || !tmill__analysis_check(self, TMILL_RESERVE(self->findings, self->groups.count))) return;
    for (uint32_t i = 0; i < self->groups.count; i++) {
        tmill__finding *group = &self->groups.at[i];
        group->share = tmill__share_of_run(self, group->state, group->time);
        group->key = i; /* until they are sorted */
        self->findings.at[i] = *group;
        if (group->state == TMILL_TEAM_OVERHEAD) continue;
        self->state_time[group->state] = tmill__add_ticks(self->state_time[group->state], group->time);
        self->state_count[group->state] += group->count;
    }
    qsort_r(self->findings.at, self->groups.count, sizeof *self->findings.at, by_share, self);
    for (uint32_t i = 0, next_key = TMILL_MAX_FINDINGS; i < self->groups.count; i++) {
        tmill__finding *finding = &self->findings.at[i];
        if (i >= TMILL_MAX_FINDINGS && !other_keys[finding->state]) other_keys[finding->state] = next_key++;
        const uint32_t key = i < TMILL_MAX_FINDINGS ? i : other_keys[finding->state];
        self->groups.at[finding->key].key = key;
        finding->key = key;
    }
    self->is_matching_in_doubt |= is_matching_in_doubt(&self->counts);
    self->findings.count = self->is_matching_in_doubt ? 0 : TMILL_MIN(self->groups.count - minor, TMILL_MAX_FINDINGS);
    TMILL_FIT(self->findings);
}
