/* The steps of the analysis, in order. */
#include "analysis/devices.h"
#include "analysis/iterations.h"

static void count_threads(tmill__analysis *self, bool accelerators) {
    for (size_t i = 0; i < self->trace->locations.count; i++) {
        const tmill__location_ops *ops = &self->index.locations[i];
        if ((tmill__kind_of_location(self->trace->locations.at[i].def) == TMILL_GPU_LOCATION) != accelerators ||
            (!ops->has_calls && !ops->op_count))
            continue;
        if (self->devices && tmill__is_helper_thread(self, (uint32_t)i)) continue;
        self->threads[i].counts = true;
        self->window.from = self->thread_count ? TMILL_MIN(self->window.from, ops->first) : ops->first;
        self->window.until = self->thread_count ? TMILL_MAX(self->window.until, ops->last) : ops->last;
        self->thread_count++;
    }
}

static void find_run(tmill__analysis *self) {
    self->thread_count = 0;
    count_threads(self, false);
    if (self->devices) {
        const tmill__span span = tmill__span_of_devices(self);
        if (!self->thread_count) self->window = span;
        self->window =
            (tmill__span){TMILL_MIN(self->window.from, span.from), TMILL_MAX(self->window.until, span.until)};
    } else if (!self->thread_count) {
        count_threads(self, true);
    }
    self->run = self->window;
}

static void count_selected(tmill__analysis *self, const tmill__selection *selection) {
    const tmill__processes *processes = &self->index.processes;
    for (size_t i = 0; i < selection->locations.count; i++)
        self->threads[selection->locations.at[i]->index].selected = true;
    for (size_t at = 0; at < processes->list.count; at++) {
        size_t before = self->selected_threads;
        bool has_work = false;
        for (uint32_t i = 0; i < processes->list.at[at].count; i++) {
            size_t location = processes->members[processes->list.at[at].first + i]->index;
            has_work |= self->threads[location].selected && tmill__runs_device_work(self, location);
            if (!self->threads[location].counts || !self->threads[location].selected) continue;
            self->selected_threads++;
            self->mpi_threads += self->index.locations[location].calls_mpi;
        }
        has_work |= self->selected_threads > before;
        self->selected_processes += has_work;
        self->lost_main_threads +=
            has_work && !self->index.locations[tmill__main_thread(processes, (uint32_t)at)->index].has_events;
    }
}

/* From the first rank's leaving MPI_Init to the last one's entering MPI_Finalize, which holds all the work of each. */
static void find_mpi_window(tmill__analysis *self) {
    tmill__span found = {INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < self->trace->locations.count; at++) {
        const tmill__location_ops *ops = &self->index.locations[at];
        if (ops->has_init) found.from = TMILL_MIN(found.from, ops->init_end);
        if (ops->has_finalize) found.until = TMILL_MAX(found.until, ops->finalize_start);
    }
    if (self->has_start_up) found.from = self->started;
    self->between_mpi_calls = found.from < found.until;
    if (!self->between_mpi_calls) found.until = self->window.until; /* the run or its recording was cut short */
    self->after_init = found.from < found.until;
    if (self->after_init) self->measured = found;
}

tmill__binned_window tmill__window_in_run(const tmill__analysis *analysis, const tmill__filter *filter, tmill__span run,
                                          unsigned bins) {
    const tmill__span wanted = tmill__filter_window(analysis, filter);
    if (filter->has_from) run.from = TMILL_MIN(TMILL_MAX(run.from, wanted.from), run.until);
    if (filter->has_until) run.until = TMILL_MAX(TMILL_MIN(run.until, wanted.until), run.from);
    const int64_t length = run.until - run.from, each = TMILL_MAX(length / bins + (length % bins != 0), 1);
    return (tmill__binned_window){run, each, (unsigned)TMILL_MAX(length / each + (length % each != 0), 1)};
}

static void find_windows(tmill__analysis *self, const tmill__filter *filter, unsigned bins) {
    const tmill__span wanted = tmill__filter_window(self, filter), run = self->run;
    const bool early = filter->has_until && wanted.until < run.from;
    if (self->thread_count && (early || (filter->has_from && wanted.from > run.until)))
        tmill__warn_missed_window(&self->trace->diagnostics, early, early ? run.from : run.until);
    const tmill__binned_window window = tmill__window_in_run(self, filter, run, bins);
    self->measured = self->window = window.span;
    self->bin_length = window.bin_length;
    self->bins = window.bins;
    if (!filter->has_from && !filter->has_until) find_mpi_window(self);
}

int tmill__path_order(const tmill__analysis *analysis, uint32_t a, uint32_t b) {
    const tmill__node *nodes = analysis->paths.tree.nodes.at;
    if (nodes[a].depth != nodes[b].depth) return TMILL_ORDER(nodes[a].depth, nodes[b].depth);
    const uint64_t *hashes = analysis->paths.hashes.at; /* They save climbing two deep paths that end alike. */
    if (nodes[a].region == nodes[b].region && hashes[a] != hashes[b]) return TMILL_ORDER(hashes[a], hashes[b]);
    while (a != b && nodes[a].region == nodes[b].region) a = nodes[a].parent, b = nodes[b].parent;
    return TMILL_ORDER(nodes[a].region, nodes[b].region);
}

int tmill__by_falling_time(const void *left, const void *right, void *analysis) {
    const tmill__place *a = left, *b = right;
    if (a->time != b->time) return TMILL_ORDER(b->time, a->time);
    return a->location != b->location ? TMILL_ORDER(a->location, b->location)
                                      : tmill__path_order(analysis, a->node, b->node);
}

/* EZTrace starts to record at the end of MPI_Init, but rank 0 first makes the trace's files, and the others run on. */
static void find_start_up(tmill__analysis *self) {
    for (uint32_t i = 0; i < self->index.processes.list.count; i++) {
        const tmill__location_ops *ops = &self->index.locations[tmill__main_thread(&self->index.processes, i)->index];
        if (!ops->calls_mpi || (self->has_start_up && ops->first < self->started)) continue;
        self->has_start_up = true;
        self->started = ops->first;
    }
}

/* Reads the trace, and again if its clocks turn out to need correcting. */
static tmill_status read_trace(const tmill__run *run, tmill__analysis *self, tmill__clocks clocks, tmill_error *err) {
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&self->trace->diagnostics);
    tmill_status status = tmill__comm_index_read(run, true, &self->index, err);
    if (status != TMILL_OK) return status;
    find_run(self);
    status = tmill__find_corrections(run, self, clocks, err);
    if (status != TMILL_OK || !self->corrections) return status;
    tmill__rewind_diagnostics(&self->trace->diagnostics, &before);
    tmill__comm_index_free(&self->index);
    self->index.corrections = self->corrections;
    status = tmill__comm_index_read(run, true, &self->index, err);
    if (status != TMILL_OK) return status;
    find_run(self);
    if (self->index.calls.is_eztrace && self->largest_shift) find_start_up(self);
    return TMILL_OK;
}

static tmill_status find_causes(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *self,
                                tmill_error *err) {
    const size_t locations = self->trace->locations.count;
    tmill__wait_log log = {.grafter.analysis = self,
                           .grafts = calloc(locations + 1, sizeof *log.grafts),
                           .first_waits = calloc(locations + 1, sizeof *log.first_waits)};
    log.grafter.tracer_node = tmill__path_child(&self->paths, &log.grafter.known_paths, 0, TMILL_TRACER_REGION);
    tmill_status status = log.grafts && log.first_waits && log.grafter.tracer_node
                              ? tmill__replay(run, options, self, &log, err)
                              : tmill__no_memory(err);
    for (size_t i = 0; i < locations; i++) tmill__match_spool_free(&self->index.locations[i].ops);
    if (status == TMILL_OK) tmill__rank_findings(self);
    if (status == TMILL_OK) status = tmill__store_status(&self->index.store, err);
    if (status == TMILL_OK) status = tmill__trace_backwards(run, self, &log, err);
    for (size_t i = 0; i < locations; i++) tmill__match_spool_free(&self->index.locations[i].timeline);
    tmill__match_spool_free(&log.records);
    tmill__map_free(&log.grafter.known_paths);
    tmill__map_free(&log.grafter.grafted);
    free(log.grafter.way.at);
    free(log.grafts);
    free(log.first_waits);
    return status;
}

static tmill_status take_steps(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *self,
                               tmill__call_statistics *statistics, tmill_error *err) {
    tmill_status status = tmill__find_devices(run, self, err);
    if (status == TMILL_OK && options->bins && tmill__foresee_statistics(run, self, options->bins, statistics))
        self->index.statistics = statistics;
    if (status == TMILL_OK) status = read_trace(run, self, options->clocks, err);
    if (status != TMILL_OK) return status;
    self->damaged_places = tmill__pool_count(&self->trace->diagnostics.damage);
    count_selected(self, run->selection);
    find_windows(self, run->selection->filter, TMILL_MAX(options->bins, 1));
    if (self->devices) status = tmill__account_devices(run, options, self, err);
    if (status == TMILL_OK) status = tmill__store_status(&self->index.store, err);
    if (status == TMILL_OK) status = find_causes(run, options, self, err);
    if (status != TMILL_OK) return status;
    tmill__find_efficiencies(self);
    /* Where nobody is seen to wait for another thread, the statistics still point to contention. */
    if (options->bins || (!self->findings.count && self->thread_count > 1))
        status = tmill__find_statistics(run, self, statistics, err);
    return status;
}

/* PyTorch calls its steps ProfilerStep#1 and so on, which would give each step call paths and findings of its own. */
static bool merge_steps(tmill__analysis *self) {
    static const char pattern[] = "ProfilerStep#*";
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_region *region = NULL;
    uint32_t first = TMILL_NONE32;
    bool ok = true;
    for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const char *name = tmill__defs_string(defs, region->name);
        if (!name || strncmp(name, pattern, strlen(pattern) - 1) != 0) continue;
        if (first == TMILL_NONE32) first = (uint32_t)region->self;
        ok = tmill__id_map_put(&self->paths.aliases, region->self, first);
    }
    if (!ok || first == TMILL_NONE32) return ok;
    const uint32_t text = tmill__pool_add_text(&self->names.texts, pattern);
    return text != TMILL_ABSENT && tmill__id_map_put(&self->names.whole, first, text);
}

tmill_status tmill__analyze(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *self,
                            tmill_error *err) {
    *self = (tmill__analysis){.trace = run->selection->trace, .index.paths = &self->paths};
    self->keeps_critical_stretches = options->keep_critical_path;
    self->threads = calloc(self->trace->locations.count + 1, sizeof *self->threads);
    if (!tmill__paths_init(&self->paths, run->selection) || !self->threads) return tmill__no_memory(err);
    if (!tmill__find_kernel_names(&self->names, &self->trace->defs)) return tmill__no_memory(err);
    if (!options->keep_steps_apart && !merge_steps(self)) return tmill__no_memory(err);
    tmill__call_statistics statistics = {0};
    const tmill_status status = take_steps(run, options, self, &statistics, err);
    self->index.statistics = NULL;
    tmill__call_statistics_free(&statistics);
    return status;
}

void tmill__analysis_free(tmill__analysis *self) {
    if (!self->trace) return;
    for (size_t i = 0; i < TMILL_COUNT(self->spilled_cells); i++) tmill__match_spool_free(&self->spilled_cells[i]);
    tmill__comm_index_free(&self->index);
    tmill__paths_free(&self->paths);
    tmill__kernel_names_free(&self->names);
    tmill__devices_free(self->devices);
    for (size_t i = 0; self->corrections && i < self->trace->locations.count; i++)
        for (size_t round = 0; round < TMILL_CLOCK_ROUNDS; round++) free(self->corrections[i].rounds[round].at);
    for (size_t i = 0; i < self->functions.count; i++) free(self->functions.at[i].bins);
    void *const arrays[] = {self->threads,        self->corrections,   self->groups.at,   self->findings.at,
                            self->rows.at,        self->late.at,       self->details.at,  self->delay_costs.at,
                            self->root_causes.at, self->path_times.at, self->critical.at, self->critical_stretches.at,
                            self->functions.at,   self->matrix.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
}
