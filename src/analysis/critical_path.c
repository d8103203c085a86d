/* The chain of work that the run's end depends on, traced back from the last thread to finish. */
#include "analysis/steps.h"

static uint32_t last_to_finish(const tmill__analysis *self) {
    const tmill__location_ops *lanes = self->traffic.lanes;
    uint32_t last = TMILL_NONE32;
    for (uint32_t i = 0; i < self->trace->locations.count; i++)
        if (self->threads[i].counts && (last == TMILL_NONE32 || lanes[i].last > lanes[last].last)) last = i;
    return last;
}

/* Where a thread begins, its process's main thread takes over, if that was running by then. */
static uint32_t starter_of(const tmill__analysis *self, uint32_t location) {
    const tmill__processes *processes = &self->traffic.processes;
    size_t starter = tmill__main_thread(processes, processes->of[location])->index;
    bool earlier =
        self->threads[starter].counts && self->traffic.lanes[starter].first < self->traffic.lanes[location].first;
    return earlier ? (uint32_t)starter : location;
}

/* Each wait is passed at most once, so this ends even where clocks disagree and waits form a circle. */
bool tmill__trace_critical_path(tmill__analysis *self, tmill__watches *watches) {
    size_t *passed = calloc(self->trace->locations.count + 1, sizeof *passed); /* of each location's last waits */
    uint32_t location = last_to_finish(self);
    watches->critical = calloc(self->trace->locations.count + 1, sizeof *watches->critical);
    bool ok = passed && watches->critical;
    for (int64_t now = location == TMILL_NONE32 ? INT64_MIN : self->traffic.lanes[location].last;
         ok && now > self->window.from;) {
        const tmill__waits *waits = &self->waits[location];
        size_t at = waits->count - 1 - passed[location];
        while (at && waits->at[at].end > now) at--;
        uint32_t next = at ? waits->at[at].contact->awaited->location : starter_of(self, location);
        int64_t since = at                 ? waits->at[at].end
                        : next != location ? TMILL_MIN(self->traffic.lanes[location].first, now)
                                           : self->window.from;
        const tmill__span span = {TMILL_MAX(since, self->window.from), TMILL_MIN(now, self->window.until)};
        ok = span.from >= span.until || (TMILL_PUSH(watches->critical[location], span.until) &&
                                         TMILL_PUSH(watches->critical[location], span.from));
        self->threads[location].critical += (uint64_t)tmill__overlap(span, self->window);
        passed[location] = waits->count - TMILL_MAX(at, 1);
        location = next;
        now = since;
    }
    free(passed);
    return ok;
}
