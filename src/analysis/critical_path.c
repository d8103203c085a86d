/* The critical path starts at the last thread to finish and goes back in time. At the end of each wait it moves to the
 * partner that was late. */
#include "analysis/backwards.h"

bool tmill__start_critical_path(tmill__critical_tracer *self, tmill__analysis *analysis, tmill__wait_log *log) {
    const size_t count = analysis->trace->locations.count;
    *self = (tmill__critical_tracer){analysis, log, calloc(count + 1, sizeof *self->timelines), TMILL_ABSENT,
                                     analysis->run.until};
    for (uint32_t i = 0; self->timelines && i < count; i++) {
        self->timelines[i].now = analysis->index.locations[i].last;
        if (analysis->threads[i].counts && self->timelines[i].now == analysis->run.until) self->location = i;
    }
    return self->timelines;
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

void tmill__extend_critical_path(tmill__critical_tracer *self, int64_t time) {
    tmill__analysis *analysis = self->analysis;
    const tmill__location_ops *ops = &analysis->index.locations[self->location];
    tmill__timeline_end *own = &self->timelines[self->location];
    add_critical_time(self, 0, TMILL_MAX(own->now + own->stretch.length, time));
    while (self->time > time) {
        if (own->now < self->time) {
            uint32_t node = own->stretch.node;
            if (own->stretch.activity == TMILL_TRACER_PAUSE)
                node = self->log->grafter.tracer_node;
            else if (own->stretch.activity != TMILL_OUTSIDE_TEAMS)
                node = tmill__grafted(&self->log->grafter, self->log->grafts[self->location], node);
            add_critical_time(self, tmill__shown_node(analysis, node), TMILL_MAX(own->now, time));
            continue;
        }
        if (own->reader.start == own->reader.end &&
            !tmill__match_spool_read(&analysis->index.store, &ops->timeline, &own->reader, true))
            break;
        own->reader.end -= sizeof(uint64_t);
        own->stretch = tmill__stretch_at(own->reader.end);
        own->now -= own->stretch.length;
    }
    add_critical_time(self, 0, time);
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
    if (self->timelines && self->location != TMILL_ABSENT) {
        /* A thread that starts after its process's main thread was started by that. */
        const uint32_t main =
            (uint32_t)tmill__main_thread(&index->processes, index->processes.of[self->location])->index;
        tmill__extend_critical_path(self, TMILL_MAX(index->locations[self->location].first, analysis->run.from));
        if (analysis->threads[main].counts && index->locations[main].first < self->time) self->location = main;
        tmill__extend_critical_path(self, analysis->run.from);
    }
    for (size_t i = 0; self->timelines && i < analysis->trace->locations.count; i++)
        free(self->timelines[i].reader.loaded.at);
    free(self->timelines);
    find_imbalances(analysis);
    for (uint32_t node = 0; node < analysis->path_times.count; node++)
        if (analysis->path_times.at[node].critical)
            tmill__analysis_check(analysis, TMILL_PUSH(analysis->critical, node));
    if (analysis->critical.count)
        qsort_r(analysis->critical.at, analysis->critical.count, sizeof(uint32_t), by_critical_time, analysis);
}
