/* Ranks whose clocks have different origins, brought onto one by a constant shift for each. */
#include "analysis/steps.h"

#include "model/names.h"

enum { MOST_SAMPLES = 101, MOST_SWEEPS = 32 };

/* EZTrace starts each rank's clock on its own, and signs a trace only with this region. */
static bool is_eztrace(const tmill__defs *defs) {
    const tmill__def_region *region = NULL;
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const char *name = tmill__stored_name(defs, TMILL_IS_REGION, region->self);
        if (name && !strcmp(name, "EZTrace finalize")) return true;
    }
    return false;
}

/* When the first rank left each meeting, by its channel << 32 | ordinal. */
typedef struct {
    tmill__map places;
    TMILL_ARRAY(int64_t) ends;
} meetings;

/* All ranks leave a barrier or an all-to-all operation at nearly one time. The median passes over a rank's delays. */
static bool shift_by_meetings(const tmill__traffic *traffic, const tmill__process *process, meetings *known,
                              int64_t *shift) {
    int64_t samples[MOST_SAMPLES];
    size_t count = 0;
    for (uint32_t thread = 0; thread < process->count; thread++) {
        const tmill__location_ops *lane = &traffic->lanes[traffic->processes.members[process->first + thread]->index];
        for (size_t i = 0; i < lane->contacts.count && count < MOST_SAMPLES; i++) {
            const tmill__contact *contact = &lane->contacts.at[i];
            if (contact->kind != TMILL_COLLECTIVE || !(contact->flags & TMILL_JOINS_ALL)) continue;
            const uint64_t key = (uint64_t)contact->channel << 32 | contact->ordinal;
            uint32_t at = tmill__map_get(&known->places, key);
            if (at == TMILL_ABSENT && !(tmill__map_put(&known->places, key, at = (uint32_t)known->ends.count) &&
                                        TMILL_PUSH(known->ends, contact->leave)))
                return false;
            samples[count++] = known->ends.at[at] - contact->leave;
        }
    }
    qsort(samples, count, sizeof *samples, tmill__by_signed);
    *shift = count ? samples[count / 2] : 0;
    return true;
}

/* Without such meetings, a rank is put off until it receives nothing before it was sent. True if any was. */
static bool put_off_receivers(const tmill__analysis *self, int64_t *shifts) {
    const uint32_t *process_of = self->traffic.processes.of;
    bool moved = false;
    for (size_t at = 0; at < self->trace->locations.count; at++) {
        const tmill__location_ops *lane = &self->traffic.lanes[at];
        for (size_t i = 0; i < lane->contacts.count; i++) {
            const tmill__contact *contact = &lane->contacts.at[i], *sent = contact->awaited;
            if (!sent || contact->begins != TMILL_LATE_SENDER || process_of[sent->location] == process_of[at]) continue;
            const int64_t least = TMILL_MIN(shifts[process_of[sent->location]] + sent->time - contact->time,
                                            self->window.until - self->window.from);
            moved |= least > shifts[process_of[at]];
            shifts[process_of[at]] = TMILL_MAX(shifts[process_of[at]], least);
        }
    }
    return moved;
}

static void shift_lane(tmill__location_ops *lane, int64_t shift) {
    lane->shift = shift;
    lane->first += shift, lane->last += shift, lane->init_end += shift;
    for (size_t i = 0; i < lane->contacts.count; i++) {
        tmill__contact *contact = &lane->contacts.at[i];
        contact->time += shift, contact->enter += shift, contact->leave += shift;
    }
}

/* EZTrace starts to record at the end of MPI_Init, but rank 0 first makes the trace's files, and the others run on. */
static void find_start_up(tmill__traffic *traffic) {
    for (uint32_t i = 0; i < traffic->processes.list.count; i++) {
        const tmill__location_ops *lane = &traffic->lanes[tmill__main_thread(&traffic->processes, i)->index];
        if (!lane->calls_mpi || (traffic->has_start_up && lane->first < traffic->started)) continue;
        traffic->has_start_up = true;
        traffic->started = lane->first;
    }
}

bool tmill__align_clocks(tmill__analysis *self, tmill__clocks clocks) {
    tmill__traffic *traffic = &self->traffic;
    const size_t count = traffic->processes.list.count;
    const int64_t far = INT64_MAX / 8; /* beyond which a shift could overflow */
    if (clocks == TMILL_RECORDED_CLOCKS || self->window.from < -far || self->window.until > far ||
        (clocks == TMILL_USUAL_CLOCKS && !(traffic->worst_violation && is_eztrace(&self->trace->defs))))
        return true;
    meetings known = {0};
    int64_t *shifts = calloc(count + 1, sizeof *shifts), least = INT64_MAX;
    bool ok = shifts && TMILL_RESERVE(known.ends, 1);
    for (size_t i = 0; ok && i < count; i++)
        ok = shift_by_meetings(traffic, &traffic->processes.list.at[i], &known, &shifts[i]);
    for (size_t sweeps = 0; ok && !known.ends.count && sweeps < MOST_SWEEPS && put_off_receivers(self, shifts);)
        sweeps++;
    for (size_t i = 0; ok && i < count; i++) least = TMILL_MIN(least, shifts[i]);
    for (size_t at = 0; ok && at < self->trace->locations.count; at++) {
        shift_lane(&traffic->lanes[at], shifts[traffic->processes.of[at]] - least);
        self->largest_shift = TMILL_MAX(self->largest_shift, traffic->lanes[at].shift);
    }
    tmill__map_free(&known.places);
    free(known.ends.at);
    free(shifts);
    if (!ok || !self->largest_shift) return ok;

    /* Who came last may have changed. The counts stay those of the trace as it was recorded. */
    const tmill__traffic recorded = *traffic;
    traffic->worst_violation = 0;
    ok = tmill__match(traffic);
    self->violation_left = traffic->worst_violation;
    *traffic = recorded;
    if (is_eztrace(&self->trace->defs)) find_start_up(traffic);
    return ok;
}
