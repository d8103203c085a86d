/* Measures each run against the one with the fewest threads.
 *
 * In perfect strong scaling the time of all threads together stays the same, and in perfect weak scaling the time of
 * each does. That holds for the run, for its useful time, and for each function and wait. What one of them takes beyond
 * that is its excess. Every moment of a thread is in one function or outside all, so the excess of those rows adds up
 * to the run's. */
#include "scaling/scaling.h"

#include "calltree/profiler.h"
#include "model/names.h"
#include "profile/kernel_names.h"

#include <math.h>

/* Adds the exclusive time of each function on the run's threads or, for kernels, on its GPUs. */
static bool add_functions(tmill__scaling *self, size_t place, const tmill__analysis *analysis,
                          const tmill__profile *profile) {
    tmill__trace *trace = profile->trace;
    const tmill__run_summary *summary = &self->runs[place].summary;
    uint64_t(*ticks)[2] = calloc(profile->tree.nodes.count, sizeof *ticks); /* by node and kind */
    double outside = (double)summary->threads * (double)summary->duration;
    tmill__kernel_names names = {0};
    bool ok = ticks && tmill__find_kernel_names(&names, &trace->defs);
    for (size_t at = 0; ok && at < trace->locations.count; at++) {
        const tmill__location_profile *own = &profile->locations[at];
        const unsigned kind = analysis->threads[at].counts ? TMILL_HOST_FUNCTION : TMILL_GPU_FUNCTION;
        for (size_t i = 0; i < own->visits.count; i++) {
            uint64_t *sum = &ticks[own->visits.at[i].node][kind];
            *sum = tmill__add_ticks(*sum, own->visits.at[i].exclusive);
        }
    }
    for (size_t node = 1; ok && node < profile->tree.nodes.count; node++)
        for (unsigned kind = TMILL_HOST_FUNCTION; ok && kind <= TMILL_GPU_FUNCTION; kind++) {
            if (!ticks[node][kind]) continue;
            tmill__spare spare;
            const char *name = tmill__whole_name(&names, trace, profile->tree.nodes.at[node].region, spare);
            const uint64_t time = (uint64_t)tmill__span_ns(&trace->clock, ticks[node][kind]);
            uint64_t *times = tmill__times_of(&self->functions, self->count, kind, name);
            ok = times != NULL;
            if (ok) times[place] = tmill__add_ticks(times[place], time);
            if (kind == TMILL_HOST_FUNCTION) outside -= (double)time;
        }
    free(ticks);
    tmill__kernel_names_free(&names);
    uint64_t *times =
        ok ? tmill__times_of(&self->functions, self->count, TMILL_OUTSIDE_CALLS, "(idle, or outside any call)") : NULL;
    if (times) times[place] = (uint64_t)fmin(fmax(outside, 0), (double)TMILL_MAX_NS);
    return times != NULL;
}

tmill_status tmill__scaling_add(tmill__scaling *self, size_t place, const tmill__run *run, tmill__clocks clocks,
                                tmill_error *err) {
    if (!self->runs && !(self->runs = calloc(self->count, sizeof *self->runs))) return tmill__no_memory(err);
    tmill__trace *trace = run->selection->trace;
    tmill__scaling_run *own = &self->runs[place];
    tmill__profile profile = {0};
    tmill__analysis analysis = {0};
    *own = (tmill__scaling_run){.trace = trace, .column = place};
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    tmill_status status = tmill__profile_trace(run, (tmill__profile_options){.no_counters = true}, &profile, err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before); /* The analysis gives the same warnings. */
    if (status == TMILL_OK) status = tmill__analyze(run, &(tmill__analysis_options){.clocks = clocks}, &analysis, err);
    if (status == TMILL_OK && (!analysis.selected_threads || analysis.window.from == analysis.window.until))
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, trace->path, TMILL_NO_OFFSET,
                             "there are no calls to compare with the other runs");
    if (status == TMILL_OK && !(tmill__summarize_run(&analysis, place, self->count, &own->summary, &self->waits) &&
                                add_functions(self, place, &analysis, &profile)))
        status = tmill__no_memory(err);
    tmill__analysis_free(&analysis);
    tmill__profile_free(&profile);
    return status;
}

static int by_threads(const void *left, const void *right) {
    const tmill__scaling_run *a = left, *b = right;
    const int order = TMILL_ORDER(a->summary.threads, b->summary.threads);
    return order ? order : TMILL_ORDER(a->column, b->column);
}

/* How many times the first run's problem a run solves. */
static double problem_size(const tmill__scaling *self, const tmill__scaling_run *run) {
    return self->is_weak ? run->ideal_speedup : 1;
}

double tmill__time_per_thread(const tmill__scaling_run *run, const tmill__time_row *row) {
    return (double)row->times[run->column] / (double)run->summary.threads;
}

double tmill__excess_time(const tmill__scaling *self, const tmill__scaling_run *run, const tmill__time_row *row) {
    const double ideal = (double)row->times[self->runs[0].column] * problem_size(self, run);
    return ((double)row->times[run->column] - ideal) / (double)run->summary.threads;
}

static void rank(const tmill__scaling *self, tmill__time_table *table) {
    for (size_t i = 0; i < table->rows.count; i++)
        table->rows.at[i].weight = tmill__excess_time(self, &self->runs[self->count - 1], &table->rows.at[i]);
    tmill__time_table_sort(table);
}

void tmill__scaling_finish(tmill__scaling *self) {
    qsort(self->runs, self->count, sizeof *self->runs, by_threads);
    const tmill__run_summary *first = &self->runs[0].summary;
    for (size_t i = 0; i < self->count; i++) {
        tmill__scaling_run *run = &self->runs[i];
        run->ideal_speedup = (double)run->summary.threads / (double)first->threads;
        run->speedup = problem_size(self, run) * (double)first->duration / (double)run->summary.duration;
        run->efficiency = run->speedup / run->ideal_speedup;
        run->computation = first->useful && run->summary.useful
                               ? problem_size(self, run) * (double)first->useful / (double)run->summary.useful
                               : (double)NAN;
        run->global = run->summary.overall.parallel * run->computation;
    }
    rank(self, &self->functions);
    rank(self, &self->waits);
}

bool tmill__scaling_knows_waits(const tmill__scaling *self) {
    for (size_t i = 0; i < self->count; i++)
        if (!self->runs[i].summary.shows_waits) return false;
    return true;
}

void tmill__scaling_free(tmill__scaling *self) {
    for (size_t i = 0; self->runs && i < self->count; i++) free(self->runs[i].summary.caveat.at);
    free(self->runs);
    tmill__time_table_free(&self->functions);
    tmill__time_table_free(&self->waits);
}
