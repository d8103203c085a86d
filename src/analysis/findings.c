/* The waits in the window, added up by state, call path and location. */
#include "analysis/steps.h"

typedef struct {
    tmill__finding finding;
    size_t first; /* of its waits */
} group;

typedef struct {
    tmill__analysis *analysis;
    TMILL_ARRAY(const tmill__wait *) waits; /* by group, and in each by location and time */
    TMILL_ARRAY(group) groups;
    tmill__map group_of, late_of;
} gathering;

static uint64_t time_of(const tmill__analysis *self, const tmill__wait *wait) {
    return (uint64_t)tmill__overlap(tmill__wait_span(wait), self->window);
}

static group *find_group(gathering *self, const tmill__wait *wait) {
    const tmill__finding fresh = {.state = tmill__state_of(wait),
                                  .node = tmill__shown_node(self->analysis, wait->contact)};
    const uint64_t key = (uint64_t)fresh.state << 32 | fresh.node;
    uint32_t at = tmill__map_get(&self->group_of, key);
    if (at != TMILL_ABSENT) return &self->groups.at[at];
    bool ok = tmill__map_put(&self->group_of, key, (uint32_t)self->groups.count) &&
              TMILL_PUSH(self->groups, (group){fresh, 0});
    return ok ? &self->groups.at[self->groups.count - 1] : NULL;
}

/* A counting sort: first to count, and then to place. */
static bool sort_waits(gathering *self, bool placing) {
    const tmill__analysis *analysis = self->analysis;
    for (size_t location = 0; location < analysis->trace->locations.count; location++) {
        for (size_t i = 1; analysis->threads[location].selected && i < analysis->waits[location].count; i++) {
            const tmill__wait *wait = &analysis->waits[location].at[i];
            if (tmill__state_of(wait) == TMILL_IDLE || !time_of(analysis, wait)) continue;
            group *own = find_group(self, wait);
            if (!own) return false;
            if (placing) self->waits.at[own->first + own->finding.count] = wait;
            own->finding.count++;
        }
    }
    return true;
}

static int by_late_time(const void *left, const void *right, void *analysis) {
    const tmill__place *a = left, *b = right;
    if (a->time != b->time) return TMILL_ORDER(b->time, a->time);
    return a->location != b->location ? TMILL_ORDER(a->location, b->location)
                                      : tmill__path_order(analysis, a->node, b->node);
}

static uint64_t key_of(const tmill__place *place) { return (uint64_t)place->location << 32 | place->node; }

/* Of one location's waits. */
static bool add_row(gathering *self, tmill__finding *finding, const tmill__wait *const *waits, size_t count) {
    tmill__analysis *analysis = self->analysis;
    tmill__wait_row row = {
        {waits[0]->contact->location, finding->node, 0}, count, finding->state, 0, analysis->late.count};
    for (size_t i = 0; i < count; i++) {
        const tmill__place late = {waits[i]->contact->awaited->location,
                                   tmill__shown_node(analysis, waits[i]->contact->awaited), 0};
        const uint64_t time = time_of(analysis, waits[i]);
        uint32_t at = tmill__map_get(&self->late_of, key_of(&late));
        if (at == TMILL_ABSENT &&
            !(tmill__map_put(&self->late_of, key_of(&late), at = row.late_count++) && TMILL_PUSH(analysis->late, late)))
            return false;
        analysis->late.at[row.first_late + at].time += time;
        row.place.time += time;
        if ((int64_t)time <= tmill__overlap(finding->worst, analysis->window)) continue;
        finding->worst = tmill__wait_span(waits[i]);
        finding->worst_location = row.place.location;
    }
    tmill__place *late = analysis->late.at + row.first_late;
    for (uint32_t i = 0; i < row.late_count; i++) tmill__map_remove(&self->late_of, key_of(&late[i]));
    qsort_r(late, row.late_count, sizeof *late, by_late_time, analysis);
    row.late_count = TMILL_MIN(row.late_count, TMILL_MAX_LATE);
    analysis->late.count = row.first_late + row.late_count;
    finding->locations++;
    finding->time = tmill__add_ticks(finding->time, row.place.time);
    return TMILL_PUSH(analysis->rows, row);
}

static bool add_group(gathering *self, group *own) {
    tmill__analysis *analysis = self->analysis;
    tmill__finding *finding = &own->finding;
    const tmill__wait *const *waits = self->waits.at + own->first;
    for (size_t first = 0, end = 0; first < finding->count; first = end) {
        while (end < finding->count && waits[end]->contact->location == waits[first]->contact->location) end++;
        if (!add_row(self, finding, waits + first, end - first)) return false;
    }
    finding->share = tmill__share_of_run(analysis, finding->state, finding->time);
    analysis->state_time[finding->state] = tmill__add_ticks(analysis->state_time[finding->state], finding->time);
    analysis->state_count[finding->state] += finding->count;
    return true;
}

double tmill__share_of_run(const tmill__analysis *analysis, unsigned state, uint64_t time) {
    size_t locations = state < TMILL_FIRST_THREAD_STATE ? TMILL_MAX(analysis->mpi_threads, analysis->selected_processes)
                                                        : analysis->selected_threads;
    return time ? (double)time /
                      ((double)(analysis->window.until - analysis->window.from) * (double)TMILL_MAX(locations, 1))
                : 0;
}

static int by_share(const void *left, const void *right, void *analysis) {
    const tmill__finding *a = &((const group *)left)->finding, *b = &((const group *)right)->finding;
    if (a->share != b->share) return TMILL_ORDER(b->share, a->share);
    return a->state != b->state ? TMILL_ORDER(a->state, b->state) : tmill__path_order(analysis, a->node, b->node);
}

static int by_state(const void *left, const void *right, void *analysis) {
    const tmill__wait_row *a = left, *b = right;
    return a->state != b->state ? TMILL_ORDER(a->state, b->state) : by_late_time(&a->place, &b->place, analysis);
}

bool tmill__gather_waits(tmill__analysis *analysis, tmill__watches *watches) {
    gathering self = {.analysis = analysis};
    bool ok = sort_waits(&self, false);
    size_t count = 0;
    for (size_t i = 0; i < self.groups.count; i++) {
        self.groups.at[i].first = count;
        count += self.groups.at[i].finding.count;
        self.groups.at[i].finding.count = 0;
    }
    ok = ok && TMILL_RESERVE(self.waits, count + 1) && sort_waits(&self, true);
    for (size_t i = 0; ok && i < self.groups.count; i++) ok = add_group(&self, &self.groups.at[i]);
    if (ok && self.groups.count) {
        qsort_r(self.groups.at, self.groups.count, sizeof(group), by_share, analysis);
        qsort_r(analysis->rows.at, analysis->rows.count, sizeof(tmill__wait_row), by_state, analysis);
    }
    for (size_t i = 0; ok && i < self.groups.count && i < TMILL_MAX_FINDINGS; i++) {
        const group *own = &self.groups.at[i];
        ok = TMILL_PUSH(analysis->findings, own->finding) &&
             tmill__find_culprit(analysis, i, self.waits.at + own->first, own->finding.count, watches);
    }
    free(self.waits.at);
    free(self.groups.at);
    tmill__map_free(&self.group_of);
    tmill__map_free(&self.late_of);
    return ok;
}
