/* The report for a person at a terminal: one screen, the worst first. */
#include "analysis/wording.h"

#include "base/durations.h"
#include "model/classify.h"
#include "model/names.h"

#include <math.h>

enum { FINDINGS_SHOWN = 4, PATHS_SHOWN = 4 };
static const double least_share = 0.001; /* of a finding after the first */
static const double notable_share = 0.01;
static const double least_contention = 0.05;

static void add_heading(tmill__buffer *out, const tmill__analysis *self) {
    tmill__add_count(out, self->selected_processes, "process", "processes");
    if (self->selected_threads != self->selected_processes)
        tmill__buffer_format(out, " with %zu threads", self->selected_threads);
    tmill__buffer_text(out, ", ");
    tmill__add_duration(out, (double)(self->window.until - self->window.from), false);
    tmill__buffer_text(out, ", ");
    tmill__add_count(out, self->traffic.matched, "matched message", "matched messages");
    tmill__buffer_text(out, ".\n\n");
}

/* Two paths that end alike would read the same, so the later one names the call at which they part. */
static void add_distinction(tmill__buffer *out, const tmill__analysis *self, size_t finding) {
    const tmill__node *nodes = self->paths.tree.nodes.at;
    for (size_t earlier = 0; earlier < finding; earlier++) {
        uint32_t own = self->findings.at[finding].node, other = self->findings.at[earlier].node, shared = 0;
        for (; own && other && nodes[own].region == nodes[other].region; shared++)
            own = nodes[own].parent, other = nodes[other].parent;
        if (shared < 2 || !own) continue;
        tmill__spare spare;
        tmill__buffer_text(out, " by way of ");
        tmill__add_short_name(out, tmill__node_name(self, own, spare));
        return;
    }
}

static void add_findings(tmill__buffer *out, const tmill__analysis *self) {
    double waiting = 0;
    for (unsigned state = 0; state < TMILL_WAIT_STATES; state++)
        waiting += tmill__share_of_run(self, state, self->state_time[state]);
    if (self->findings.count && waiting < notable_share)
        tmill__buffer_text(out, "All the waiting that was seen is less than 1% of the time.\n");
    for (size_t i = 0;
         i < self->findings.count && i < FINDINGS_SHOWN && (!i || self->findings.at[i].share >= least_share); i++) {
        const tmill__finding *finding = &self->findings.at[i];
        tmill__buffer_format(out, "%zu. ", i + 1);
        tmill__add_finding(out, self, finding);
        tmill__buffer_format(out, ".\n   %s: ", tmill__state_names[finding->state]);
        tmill__add_duration(out, (double)finding->time, false);
        tmill__buffer_text(out, " in ");
        tmill__add_count(out, finding->count, "call", "calls");
        add_distinction(out, self, i);
        tmill__buffer_text(out, ". The worst is ");
        tmill__add_duration(out, (double)(finding->worst.until - finding->worst.from), false);
        tmill__buffer_text(out, ", on ");
        tmill__add_who(out, self, finding->worst_location);
        tmill__buffer_format(out, " at %.6f s.\n", (double)finding->worst.from / 1e9);
    }
    if (!self->findings.count) tmill__buffer_format(out, "No waiting was found: %s.\n", tmill__why_no_findings(self));
}

/* Where no partner is known, calls that are often slower than they can be still point to contention. */
static void add_contention(tmill__buffer *out, const tmill__analysis *self) {
    uint32_t worst = 0;
    for (size_t i = 0; i < self->active.count; i++) {
        const uint32_t function = self->active.at[i];
        if (self->functions.at[function]->contention >=
                (worst ? self->functions.at[worst]->contention : least_contention) &&
            tmill__classify_region(&self->trace->defs, self->paths.regions.at[function]).kind != TMILL_COMPUTATION)
            worst = function;
    }
    if (!worst) return;
    tmill__spare spare;
    tmill__buffer_text(out, "The highest contention score is ");
    tmill__add_short_name(out, tmill__trace_name(self->trace, TMILL_IS_REGION, self->paths.regions.at[worst], spare));
    tmill__buffer_text(out, "'s: ");
    tmill__add_who(out, self, self->functions.at[worst]->contended);
    tmill__buffer_text(out, " would save ");
    tmill__add_share(out, self->functions.at[worst]->contention);
    tmill__buffer_text(out, " if every call were as quick as its quickest.\n");
}

static void add_efficiency(tmill__buffer *out, const char *title, tmill__efficiency efficiency) {
    if (isnan(efficiency.load_balance)) return;
    tmill__buffer_format(out, "   %-9s%5.1f%% = load balance %5.1f%% x communication %5.1f%%\n", title,
                         100 * efficiency.parallel, 100 * efficiency.load_balance, 100 * efficiency.communication);
}

static void add_efficiencies(tmill__buffer *out, const tmill__analysis *self) {
    if (self->selected_threads < 2 || isnan(self->overall.load_balance)) return;
    tmill__buffer_format(out, "\nEfficiency %s (", tmill__measured_window(self));
    tmill__add_duration(out, (double)(self->measured.until - self->measured.from), false);
    tmill__buffer_text(out, "). Useful is " TMILL_USEFUL_TIME ".\n");
    add_efficiency(out, "Parallel", self->overall);
    if (self->selected_threads == self->selected_processes || !self->mpi_threads || self->selected_processes < 2)
        return;
    add_efficiency(out, "MPI", self->mpi);
    add_efficiency(out, "OpenMP", self->threading);
}

static void add_critical_path(tmill__buffer *out, const tmill__analysis *self) {
    bool linked = self->thread_count == 1;
    for (size_t i = 0; i < self->trace->locations.count; i++) linked |= self->waits[i].count > 1;
    if (self->critical.count)
        tmill__buffer_format(out, "\nCritical path%s\n    Share       Time  Imbalance\n",
                             linked ? "" : " (with no wait to follow, only the last thread to finish)");
    for (size_t i = 0; i < self->critical.count && i < PATHS_SHOWN; i++) {
        const uint32_t node = self->critical.at[i];
        const double time = (double)self->path_times.at[node].critical;
        tmill__buffer_format(out, "   %5.1f%% ", 100 * time / (double)(self->window.until - self->window.from));
        tmill__add_duration(out, time, true);
        tmill__buffer_byte(out, ' ');
        tmill__add_duration(out, (double)tmill__imbalance(self, node), true);
        tmill__buffer_text(out, "  ");
        tmill__add_where(out, self, node);
        tmill__buffer_byte(out, '\n');
    }
}

void tmill__write_analysis_text(const tmill__analysis *self, tmill__sink *sink) {
    tmill__buffer *out = &sink->text;
    if (self->thread_count) add_heading(out, self);
    add_findings(out, self);
    if (!self->findings.count) add_contention(out, self);
    add_efficiencies(out, self);
    add_critical_path(out, self);
    for (unsigned gap = 0, shown = 0; gap < TMILL_GAP_KINDS; gap++) {
        if (!self->traffic.gaps[gap]) continue;
        tmill__buffer_text(out, shown++ ? "   " : "\nMind that the trace has\n   ");
        tmill__add_gap(out, self, gap);
        tmill__buffer_byte(out, '\n');
    }
}
