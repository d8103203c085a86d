/* The steps of the analysis, in order. */
#include "analysis/steps.h"

static void count_threads(tmill__analysis *self, bool accelerators) {
    for (size_t i = 0; i < self->trace->locations.count; i++) {
        const tmill__location_ops *lane = &self->traffic.lanes[i];
        if ((tmill__kind_of_location(self->trace->locations.at[i].def) == TMILL_GPU_LOCATION) != accelerators ||
            (!lane->has_calls && !lane->contacts.count))
            continue;
        self->threads[i].counts = true;
        self->window.from = self->thread_count ? TMILL_MIN(self->window.from, lane->first) : lane->first;
        self->window.until = self->thread_count ? TMILL_MAX(self->window.until, lane->last) : lane->last;
        self->thread_count++;
    }
}

static void find_run(tmill__analysis *self) {
    self->thread_count = 0;
    count_threads(self, false);
    if (!self->thread_count) count_threads(self, true);
}

static void count_selected(tmill__analysis *self, const tmill__selection *selection) {
    const tmill__processes *processes = &self->traffic.processes;
    for (size_t i = 0; i < selection->locations.count; i++)
        self->threads[selection->locations.at[i]->index].selected = true;
    for (size_t at = 0; at < processes->list.count; at++) {
        size_t before = self->selected_threads;
        for (uint32_t i = 0; i < processes->list.at[at].count; i++) {
            size_t location = processes->members[processes->list.at[at].first + i]->index;
            if (!self->threads[location].counts || !self->threads[location].selected) continue;
            self->selected_threads++;
            self->mpi_threads += self->traffic.lanes[location].calls_mpi;
        }
        self->selected_processes += self->selected_threads > before;
    }
}

/* From the first rank's leaving MPI_Init to the last one's entering MPI_Finalize, which holds all the work of each. */
static void find_mpi_window(tmill__analysis *self) {
    tmill__span found = {INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < self->trace->locations.count; at++) {
        const tmill__location_ops *lane = &self->traffic.lanes[at];
        if (lane->has_init) found.from = TMILL_MIN(found.from, lane->init_end);
        for (size_t i = 0; i < lane->contacts.count; i++)
            if (lane->contacts.at[i].kind == TMILL_FINALIZE)
                found.until = TMILL_MAX(found.until, lane->contacts.at[i].enter);
    }
    if (self->traffic.has_start_up) found.from = self->traffic.started;
    self->between_mpi_calls = found.from < found.until;
    if (!self->between_mpi_calls) found.until = self->window.until; /* the run or its recording was cut short */
    self->after_init = found.from < found.until;
    if (self->after_init) self->measured = found;
}

static void find_windows(tmill__analysis *self, const tmill__filter *filter, unsigned bins) {
    tmill__span *window = &self->window;
    const bool early = filter->has_until && filter->until_ns < window->from;
    if (self->thread_count && (early || (filter->has_from && filter->from_ns > window->until)))
        tmill__warn_missed_window(&self->trace->diagnostics, early, early ? window->from : window->until);
    if (filter->has_from) window->from = TMILL_MIN(TMILL_MAX(window->from, filter->from_ns), window->until);
    if (filter->has_until) window->until = TMILL_MAX(TMILL_MIN(window->until, filter->until_ns), window->from);
    self->measured = *window;
    if (!filter->has_from && !filter->has_until) find_mpi_window(self);
    const int64_t length = window->until - window->from;
    self->bin_length = TMILL_MAX(length / bins + (length % bins != 0), 1);
    self->bins = (unsigned)TMILL_MAX(length / self->bin_length + (length % self->bin_length != 0), 1);
}

int tmill__path_order(const tmill__analysis *analysis, uint32_t a, uint32_t b) {
    const tmill__node *nodes = analysis->paths.tree.nodes.at;
    if (nodes[a].depth != nodes[b].depth) return TMILL_ORDER(nodes[a].depth, nodes[b].depth);
    const uint64_t *hashes = analysis->paths.hashes.at; /* They save climbing two deep paths that end alike. */
    if (nodes[a].region == nodes[b].region && hashes[a] != hashes[b]) return TMILL_ORDER(hashes[a], hashes[b]);
    while (a != b && nodes[a].region == nodes[b].region) a = nodes[a].parent, b = nodes[b].parent;
    return TMILL_ORDER(nodes[a].region, nodes[b].region);
}

static int by_critical_time(const void *left, const void *right, void *context) {
    const tmill__analysis *self = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = TMILL_ORDER(self->path_times.at[b].critical, self->path_times.at[a].critical);
    return order ? order : tmill__path_order(self, a, b);
}

static int by_function_time(const void *left, const void *right, void *context) {
    const tmill__analysis *self = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = TMILL_ORDER(self->functions.at[b]->time, self->functions.at[a]->time);
    return order ? order : TMILL_ORDER(self->paths.regions.at[a], self->paths.regions.at[b]);
}

static bool rank_results(tmill__analysis *self) {
    if (!TMILL_EXTEND(self->path_times, 1) || !TMILL_RESERVE(self->critical, self->path_times.count) ||
        !TMILL_RESERVE(self->active, self->functions.count + 1))
        return false;
    /* What lies before a thread's first event is outside any call too. */
    self->path_times.at[0].critical = (uint64_t)(self->window.until - self->window.from);
    for (size_t node = 1; node < self->path_times.count; node++)
        self->path_times.at[0].critical -= self->path_times.at[node].critical;
    for (uint32_t node = 0; node < self->path_times.count; node++)
        if (self->path_times.at[node].critical) self->critical.at[self->critical.count++] = node;
    for (uint32_t function = 1; function < self->functions.count; function++)
        if (self->functions.at[function]) self->active.at[self->active.count++] = function;
    qsort_r(self->critical.at, self->critical.count, sizeof(uint32_t), by_critical_time, self);
    qsort_r(self->active.at, self->active.count, sizeof(uint32_t), by_function_time, self);
    return true;
}

tmill_status tmill__analyze(const tmill__run *run, unsigned bins, tmill__clocks clocks, tmill__analysis *self,
                            tmill_error *err) {
    tmill__watches watches = {0};
    *self = (tmill__analysis){.trace = run->selection->trace, .traffic.paths = &self->paths};
    self->threads = calloc(self->trace->locations.count + 1, sizeof *self->threads);
    if (!tmill__paths_init(&self->paths, run->selection) || !self->threads) return tmill__no_memory(err);
    tmill_status status = tmill__traffic_read(run, true, &self->traffic, err);
    if (status != TMILL_OK) return status;
    find_run(self);
    if (!tmill__match(&self->traffic) || !tmill__align_clocks(self, clocks)) return tmill__no_memory(err);
    if (self->largest_shift) find_run(self);
    count_selected(self, run->selection);
    find_windows(self, run->selection->filter, bins);
    bool ok = tmill__count_volume(self);
    free(self->traffic.channels.at); /* which makes room for the waits */
    memset(&self->traffic.channels, 0, sizeof self->traffic.channels);
    ok = ok && tmill__graft_teams(self) && (self->waits = tmill__list_waits(&self->traffic)) &&
         tmill__find_sources(self) && tmill__gather_waits(self, &watches) && tmill__trace_critical_path(self, &watches);
    status = ok ? tmill__attribute_time(run, self, &watches, err) : tmill__no_memory(err);
    if (status == TMILL_OK && !(tmill__find_culprits_paths(self, &watches) && rank_results(self)))
        status = tmill__no_memory(err);
    if (status == TMILL_OK) tmill__find_efficiencies(self);
    free(watches.switches.at);
    free(watches.seen.at);
    for (size_t i = 0; watches.critical && i < self->trace->locations.count; i++) free(watches.critical[i].at);
    free(watches.critical);
    return status;
}

uint64_t tmill__imbalance(const tmill__analysis *analysis, uint32_t node) {
    const tmill__path_times *times = &analysis->path_times.at[node];
    uint64_t mean = times->total / TMILL_MAX(analysis->thread_count, 1);
    return times->critical > mean ? times->critical - mean : 0;
}

void tmill__analysis_free(tmill__analysis *self) {
    if (!self->trace) return;
    tmill__waits_free(self->waits, self->trace->locations.count);
    tmill__traffic_free(&self->traffic);
    tmill__paths_free(&self->paths);
    tmill__map_free(&self->recorded_paths);
    for (size_t i = 0; i < self->functions.count; i++) free(self->functions.at[i]);
    void *const arrays[] = {self->threads,      self->rows.at,       self->late.at,
                            self->findings.at,  self->path_times.at, self->critical.at,
                            self->functions.at, self->active.at,     self->matrix.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
}
