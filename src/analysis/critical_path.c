/* The critical path starts at the last thread to finish and goes back in time. At the end of each wait it moves to the
 * partner that was late, and at the start of a thread to its process's main thread.
 *
 * The log has each wait after those that can have caused it, so one reading backwards meets the path's waits in turn.
 * The start of a thread has no place in that order. If the main thread's waits have gone by, the log is read again. */
#include "analysis/backwards.h"
#include "analysis/devices.h"

enum { MOST_REWINDS = 32 };

bool tmill__start_critical_path(tmill__critical_tracer *self, tmill__analysis *analysis, tmill__wait_log *log) {
    const size_t count = analysis->trace->locations.count;
    *self = (tmill__critical_tracer){.analysis = analysis,
                                     .log = log,
                                     .timelines = calloc(count + 1, sizeof *self->timelines),
                                     .grafts = calloc(count + 1, sizeof *self->grafts),
                                     .location = TMILL_ABSENT,
                                     .time = analysis->run.until};
    if (!self->timelines || !self->grafts) return false;
    for (uint32_t i = 0; i < count; i++) {
        self->grafts[i] = log->grafts[i];
        self->timelines[i].now = analysis->index.locations[i].last;
        if (analysis->threads[i].counts && self->timelines[i].now == analysis->run.until) self->location = i;
    }
    /* With devices it starts where it can reach them: at the last to finish of those that deal with any other. */
    for (uint32_t i = 0, last = TMILL_ABSENT; analysis->devices && i < count; i++) {
        const bool takes_part =
            tmill__runs_device_work(analysis, i) || analysis->devices->cuts[i] || analysis->index.locations[i].op_count;
        if (takes_part && (last == TMILL_ABSENT || self->timelines[i].now > self->timelines[last].now))
            self->location = last = i;
    }
    return true;
}

static void keep_stretch(tmill__analysis *analysis, tmill__critical_stretch stretch) {
    const size_t count = analysis->critical_stretches.count;
    if (count && analysis->critical_stretches.at[count - 1].location == stretch.location)
        analysis->critical_stretches.at[count - 1].span.from = stretch.span.from;
    else
        tmill__analysis_check(analysis, TMILL_PUSH(analysis->critical_stretches, stretch));
}

static void add_critical_time(tmill__critical_tracer *self, uint32_t shown, int64_t from) {
    tmill__analysis *analysis = self->analysis;
    if (from >= self->time) return;
    const uint64_t time = (uint64_t)tmill__overlap((tmill__span){from, self->time}, analysis->window);
    analysis->path_times.at[shown].critical += time;
    analysis->threads[self->location].critical += time;
    if (time && analysis->keeps_critical_stretches)
        keep_stretch(analysis, (tmill__critical_stretch){{from, self->time}, self->location});
    self->time = from;
}

/* Goes back to the stretch that holds the moment before `time`, or to the first of the chunk. */
static void go_back(tmill__timeline_end *own, int64_t time) {
    const char *at = own->reader.end;
    int64_t now = own->now;
    do {
        at -= sizeof(tmill__stored_stretch);
        now -= tmill__stretch_at(at).length;
    } while (now >= time && at > own->reader.start);
    own->reader.end = at;
    own->stretch = tmill__stretch_at(at);
    own->now = now;
}

/* Follows the path on its present location back to `time`. A worker is outside teams on it only after a fork. */
static void extend(tmill__critical_tracer *self, int64_t time) {
    tmill__analysis *analysis = self->analysis;
    const tmill__location_ops *ops = &analysis->index.locations[self->location];
    tmill__timeline_end *own = &self->timelines[self->location];
    const tmill__graft graft = self->grafts[self->location];
    const uint32_t outside = ops->is_worker ? graft.team : 0;
    add_critical_time(self, 0, TMILL_MAX(own->now + own->stretch.length, time));
    while (self->time > time) {
        if (own->now < self->time) {
            uint32_t node = own->stretch.node;
            if (own->stretch.activity == TMILL_TRACER_PAUSE)
                node = self->log->grafter.tracer_node;
            else if (own->stretch.activity != TMILL_OUTSIDE_TEAMS)
                node = tmill__grafted(&self->log->grafter, graft, node);
            else if (outside)
                node = outside;
            add_critical_time(self, tmill__shown_node(analysis, node), TMILL_MAX(own->now, time));
            continue;
        }
        if (own->reader.start == own->reader.end &&
            !tmill__match_spool_read(&analysis->index.store, &ops->timeline, &own->reader, true))
            break;
        go_back(own, self->time);
    }
    add_critical_time(self, outside, time);
}

/* The main thread that started the path's thread, or TMILL_ABSENT. */
static uint32_t starter(const tmill__critical_tracer *self) {
    const tmill__comm_index *index = &self->analysis->index;
    const uint32_t main = (uint32_t)tmill__main_thread(&index->processes, index->processes.of[self->location])->index;
    return self->analysis->threads[main].counts && index->locations[main].first < index->locations[self->location].first
               ? main
               : TMILL_ABSENT;
}

static void move_to_starter(tmill__critical_tracer *self) {
    const uint32_t main = starter(self);
    if (main == TMILL_ABSENT) return;
    extend(self, self->analysis->index.locations[self->location].first);
    self->location = main;
}

void tmill__follow_record(tmill__critical_tracer *self, const uint64_t *fields, int64_t end) {
    const uint32_t location = (uint32_t)fields[TMILL_LOG_LOCATION];
    if (self->location == TMILL_ABSENT || (fields[TMILL_LOG_LENGTH] && fields[TMILL_LOG_LATE] == location)) return;
    if (TMILL_UNLIKELY(self->log->first_waits[self->location] > self->time) && location != self->location)
        move_to_starter(self);
    if (location == self->location && end <= self->time) {
        extend(self, end);
        if (fields[TMILL_LOG_LENGTH]) self->location = (uint32_t)fields[TMILL_LOG_LATE];
    }
    if (!fields[TMILL_LOG_LENGTH])
        self->grafts[location] = (tmill__graft){(uint32_t)fields[TMILL_LOG_LATE], (uint32_t)fields[TMILL_LOG_GROUP],
                                                (uint32_t)fields[TMILL_LOG_INNER_WAITS]};
}

bool tmill__rewind_critical_path(tmill__critical_tracer *self) {
    if (self->location == TMILL_ABSENT) return false;
    if (self->log->first_waits[self->location] > self->time || self->rewinds == MOST_REWINDS) move_to_starter(self);
    if (self->log->first_waits[self->location] > self->time || self->rewinds++ == MOST_REWINDS) return false;
    memcpy(self->grafts, self->log->grafts, self->analysis->trace->locations.count * sizeof *self->grafts);
    return true;
}

/* Scalasca's: the part of a path's time on the critical path, with all that it calls, that lies above the mean time
 * that threads are busy there. That fraction applies to its own time on the critical path. */
static void find_imbalances(tmill__analysis *analysis) {
    const size_t count = analysis->path_times.count;
    struct {
        double critical, busy;
    } *inclusive = calloc(count, sizeof *inclusive);
    if (!tmill__analysis_check(analysis, inclusive)) return;
    for (size_t node = count; node--;) {
        tmill__path_times *times = &analysis->path_times.at[node];
        if (!node) inclusive[0].critical = inclusive[0].busy = 0; /* It stands only for the time outside any call. */
        const double critical = inclusive[node].critical + (double)times->critical,
                     busy = inclusive[node].busy + (double)TMILL_MAX(times->busy, 0),
                     above = critical - busy / (double)TMILL_MAX(analysis->thread_count, 1);
        if (above > 0) times->imbalance = (uint64_t)((double)times->critical * (above / critical) + 0.5);
        inclusive[analysis->paths.tree.nodes.at[node].parent].critical += critical;
        inclusive[analysis->paths.tree.nodes.at[node].parent].busy += busy;
    }
    free(inclusive);
}

static int by_critical_time(const void *left, const void *right, void *context) {
    const tmill__analysis *self = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = TMILL_ORDER(self->path_times.at[b].critical, self->path_times.at[a].critical);
    return order ? order : tmill__path_order(self, a, b);
}

void tmill__end_critical_path(tmill__critical_tracer *self) {
    tmill__analysis *analysis = self->analysis;
    const tmill__comm_index *index = &analysis->index;
    if (self->location != TMILL_ABSENT) {
        const tmill__span before = {analysis->run.from, TMILL_MIN(index->locations[self->location].first, self->time)};
        analysis->late_start = (tmill__place){self->location, 0, (uint64_t)tmill__overlap(before, analysis->window)};
        extend(self, analysis->run.from);
    }
    for (size_t i = 0; self->timelines && i < analysis->trace->locations.count; i++)
        free(self->timelines[i].reader.loaded.at);
    free(self->timelines);
    free(self->grafts);
    find_imbalances(analysis);
    for (uint32_t node = 0; node < analysis->path_times.count; node++)
        if (analysis->path_times.at[node].critical)
            tmill__analysis_check(analysis, TMILL_PUSH(analysis->critical, node));
    if (analysis->critical.count)
        qsort_r(analysis->critical.at, analysis->critical.count, sizeof(uint32_t), by_critical_time, analysis);
}
