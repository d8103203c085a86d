/* The report for a person at a terminal: one screen, the worst first. */
#include "analysis/wording.h"

#include "analysis/devices.h"
#include "analysis/ending.h"
#include "analysis/priorities.h"
#include "base/durations.h"
#include "model/classify.h"
#include "model/names.h"

#include <math.h>

enum { FINDINGS_SHOWN = 4, CAUSES_SHOWN = 3, PATHS_SHOWN = 4 };
static const double least_share = 0.001;   /* of a finding after the first */
static const double least_cause = 0.05;    /* of a cause after the first */
static const double notable_margin = 0.05; /* of a trace, outside its run */
static const double least_contention = 0.05;

static void add_heading(tmill__buffer *out, const tmill__analysis *self) {
    tmill__add_count(out, self->selected_processes, "process", "processes");
    if (self->selected_threads != self->selected_processes)
        tmill__buffer_format(out, " with %zu threads", self->selected_threads);
    tmill__buffer_text(out, ", ");
    tmill__add_duration(out, (double)(self->window.until - self->window.from), false);
    tmill__buffer_text(out, ", ");
    tmill__add_count(out, self->counts.matched, "matched message", "matched messages");
    tmill__buffer_text(out, ".\n");
}

/* A GPU profiler's own events, and the threads of a driver, may begin long before the program's first call. Locations
 * without calls were not read, so for those the length that the trace declares has to do. */
static void add_extent(tmill__buffer *out, const tmill__analysis *self) {
    const tmill__trace *trace = self->trace;
    tmill__span all = self->run;
    for (size_t i = 0; i < trace->locations.count; i++) {
        const tmill__location_ops *ops = &self->index.locations[i];
        tmill__span own = {ops->first, ops->last};
        if (!tmill__has_calls(&trace->locations.at[i]) && trace->declared_ticks)
            own = (tmill__span){0, tmill__span_ns(&trace->clock, trace->declared_ticks)};
        else if (!ops->has_events)
            continue;
        all = (tmill__span){TMILL_MIN(all.from, own.from), TMILL_MAX(all.until, own.until)};
    }
    if ((double)(self->run.until - self->run.from) >= (double)(all.until - all.from) * (1 - notable_margin)) return;
    tmill__buffer_text(out, "The trace lasts ");
    tmill__add_duration(out, (double)(all.until - all.from), false);
    tmill__buffer_format(out, ", but the run is only from the program's first call at %.6f s to its last at %.6f s.\n",
                         (double)self->run.from / 1e9, (double)self->run.until / 1e9);
}

static void add_causes(tmill__buffer *out, const tmill__analysis *self, size_t finding) {
    const tmill__causes *causes = &self->causes[finding];
    const double time = (double)self->findings.at[finding].time;
    uint32_t shown = 1;
    while (shown < TMILL_MIN(causes->count, CAUSES_SHOWN) && (double)causes->places[shown].time >= time * least_cause)
        shown++;
    for (uint32_t i = 0; i < shown; i++) {
        const tmill__place *place = &causes->places[i];
        uint32_t others[CAUSES_SHOWN];
        for (uint32_t k = 0; k < shown; k++)
            others[k] = causes->places[k].location == place->location ? causes->places[k].node : 0;
        tmill__buffer_text(out, i ? ", " : "   Causes: ");
        tmill__add_share(out, (double)place->time / time);
        tmill__buffer_byte(out, ' ');
        tmill__add_activity(out, self, place->node);
        tmill__add_distinction(out, self, place->node, false, others, shown);
        tmill__buffer_text(out, " on ");
        tmill__add_who(out, self, place->location);
    }
    tmill__buffer_text(out, ".\n");
}

static void add_fixes(tmill__buffer *out, const tmill__analysis *self) {
    tmill__fix fixes[TMILL_MAX_FIXES];
    const size_t count = tmill__list_fixes(self, fixes);
    if (count) tmill__buffer_text(out, "\nFix this first (the waiting, idling and forking that each causes)\n");
    for (size_t i = 0; i < count; i++) {
        tmill__buffer_format(out, "   %5.1f%% ", 100 * fixes[i].share);
        tmill__add_duration(out, (double)fixes[i].time, true);
        tmill__buffer_text(out, "  ");
        tmill__add_fix(out, self, &fixes[i]);
        tmill__buffer_byte(out, '\n');
    }
}

static void add_losses(tmill__buffer *out, const tmill__analysis *self) {
#define AS_NAME(PART, key, name) name,
    static const char *const names[] = {TMILL_LOSSES(AS_NAME)};
    const double all = tmill__measured_time(self);
    if (!self->lost_total) return;
    tmill__buffer_format(out, "   %-9s%5.1f%%", "Lost", 100 * (double)self->lost_total / all);
    for (size_t i = 0, shown = 0; i < TMILL_LOSS_KINDS; i++)
        if ((double)self->lost[i] >= all * least_share / 2)
            tmill__buffer_format(
                out, " %c %s %.1f%%", shown++ ? '+' : '=',
                i == TMILL_LOST_IDLE && self->selected_threads == self->selected_processes ? "not running" : names[i],
                100 * (double)self->lost[i] / all);
    tmill__buffer_byte(out, '\n');
}

static void add_advice(tmill__buffer *out, const tmill__analysis *self) {
    const size_t start = out->count;
    tmill__buffer_text(out, "   Next: ");
    if (tmill__add_device_advice(out, self, self->findings.at))
        tmill__buffer_byte(out, '\n');
    else
        out->count = start;
}

static void add_findings(tmill__buffer *out, const tmill__analysis *self, bool has_verdict) {
    uint32_t nodes[FINDINGS_SHOWN];
    for (size_t i = 0;
         i < self->findings.count && i < FINDINGS_SHOWN && (!i || self->findings.at[i].share >= least_share); i++) {
        const tmill__finding *finding = &self->findings.at[i];
        tmill__buffer_format(out, "%zu. ", i + 1);
        tmill__add_finding(out, self, finding);
        tmill__buffer_format(out, ".\n   %s: ", tmill__state_names[finding->state]);
        tmill__add_duration(out, (double)finding->time, false);
        tmill__buffer_text(out, " in ");
        if (finding->state == TMILL_IDLE_THREADS || finding->state == TMILL_TEAM_OVERHEAD ||
            finding->state == TMILL_IDLE_DEVICE)
            tmill__add_count(out, finding->count, "stretch", "stretches");
        else
            tmill__add_count(out, finding->count, "call", "calls");
        nodes[i] = finding->node;
        tmill__add_distinction(out, self, finding->node, true, nodes, i);
        tmill__buffer_text(out, ". The worst is ");
        tmill__add_duration(out, (double)(finding->worst.until - finding->worst.from), false);
        tmill__buffer_text(out, ", on ");
        tmill__add_who(out, self, finding->worst_location);
        tmill__buffer_format(out, " at %.6f s.\n", (double)finding->worst.from / 1e9);
        if (finding->state != TMILL_TEAM_OVERHEAD) add_causes(out, self, i);
        if (!i && self->devices) add_advice(out, self);
    }
    if (!self->findings.count)
        tmill__buffer_format(out, "%s: %s.\n", has_verdict ? "No findings" : "No waiting was found",
                             tmill__why_no_findings(self));
}

/* Where no partner is known, calls that are often slower than they can be still point to contention. */
static void add_contention(tmill__buffer *out, const tmill__analysis *self) {
    const tmill__function_activity *worst = NULL;
    for (size_t i = 0; i < self->functions.count; i++) {
        const tmill__function_activity *function = &self->functions.at[i];
        if (function->contention >= (worst ? worst->contention : least_contention) &&
            tmill__classify_region(&self->trace->defs, function->region).kind != TMILL_COMPUTATION)
            worst = function;
    }
    if (!worst) return;
    tmill__spare spare;
    tmill__buffer_text(out, "The highest contention score is ");
    tmill__add_short_name(out, tmill__trace_name(self->trace, TMILL_IS_REGION, worst->region, spare));
    tmill__buffer_text(out, "'s: ");
    tmill__add_who(out, self, worst->contended);
    tmill__buffer_text(out, " would save ");
    tmill__add_share(out, worst->contention);
    tmill__buffer_text(out, " if every call were as quick as its quickest.\n");
}

static void add_efficiency(tmill__buffer *out, const char *title, tmill__efficiency efficiency, bool with_offload) {
    if (isnan(efficiency.load_balance)) return;
    tmill__buffer_format(out, "   %-9s%5.1f%% = load balance %5.1f%% x communication%s %5.1f%%\n", title,
                         100 * efficiency.parallel, 100 * efficiency.load_balance, with_offload ? " and GPU calls" : "",
                         100 * efficiency.communication);
}

static void add_device_efficiency(tmill__buffer *out, const tmill__analysis *self) {
    const tmill__device_efficiency found = tmill__find_device_efficiency(self);
    if (self->used[TMILL_USED_BY_OFFLOAD])
        tmill__buffer_format(out, "   %-9s%5.1f%% of the host's work is outside GPU calls\n", "Offload",
                             100 * self->offload);
    if (!isnan(found.factors.load_balance))
        tmill__buffer_format(
            out, "   %-9s%5.1f%% = load balance %5.1f%% x copies and communication %5.1f%% x orchestration %5.1f%%\n",
            "Devices", 100 * found.factors.parallel, 100 * found.factors.load_balance,
            100 * found.factors.communication, 100 * found.orchestration);
}

static void add_efficiencies(tmill__buffer *out, const tmill__analysis *self) {
    const bool has_devices = self->devices && !self->lost_main_threads;
    if (!has_devices && (self->selected_threads < 2 || isnan(self->overall.load_balance))) return;
    tmill__buffer_format(out, "\nEfficiency %s (", tmill__measured_window(self));
    tmill__add_duration(out, (double)(self->measured.until - self->measured.from), false);
    tmill__buffer_format(out, "). Useful is %s.\n", tmill__useful_time(self));
    if (self->selected_threads > 1) add_efficiency(out, "Parallel", self->overall, self->used[TMILL_USED_BY_OFFLOAD]);
    add_losses(out, self);
    if (self->devices) add_device_efficiency(out, self);
    if (self->selected_threads == self->selected_processes || !self->mpi_threads || self->selected_processes < 2)
        return;
    add_efficiency(out, "MPI", self->mpi, false);
    add_efficiency(out, "OpenMP", self->threading, false);
}

static void add_critical_path(tmill__buffer *out, const tmill__analysis *self) {
    const bool linked = self->thread_count == 1 || self->rows.count;
    const size_t shown = TMILL_MIN(self->critical.count, PATHS_SHOWN);
    if (shown)
        tmill__buffer_format(out, "\nCritical path%s\n    Share       Time  Imbalance\n",
                             linked ? "" : " (with no wait to follow, only the last thread to finish)");
    for (size_t i = 0; i < shown; i++) {
        const uint32_t node = self->critical.at[i];
        const double time = (double)self->path_times.at[node].critical;
        tmill__buffer_format(out, "   %5.1f%% ", 100 * time / (double)(self->window.until - self->window.from));
        tmill__add_duration(out, time, true);
        tmill__buffer_byte(out, ' ');
        tmill__add_duration(out, (double)self->path_times.at[node].imbalance, true);
        tmill__buffer_text(out, "  ");
        tmill__add_where(out, self, node);
        tmill__add_distinction(out, self, node, true, self->critical.at, shown);
        if (!node && (double)self->late_start.time > time / 2) {
            tmill__buffer_text(out, ", mostly before ");
            tmill__add_who(out, self, self->late_start.location);
            tmill__buffer_text(out, " started");
        } else if (node && self->path_times.at[node].managing > TMILL_MAX(self->path_times.at[node].busy, 0)) {
            tmill__buffer_text(out, ", mostly to fork and join");
        }
        tmill__buffer_byte(out, '\n');
    }
}

static void add_notes(tmill__buffer *out, const tmill__analysis *self) {
    for (unsigned note = 0, shown = 0; note < TMILL_NOTES; note++) {
        const size_t start = out->count;
        tmill__buffer_text(out, shown ? "   " : "\nWhat limits this analysis\n   ");
        if (tmill__add_note(out, self, note))
            tmill__buffer_byte(out, '\n'), shown++;
        else
            out->count = start;
    }
}

void tmill__write_analysis_text(const tmill__analysis *self, tmill__sink *sink) {
    tmill__buffer *out = &sink->text;
    const size_t start = out->count;
    /* Without findings, the rest would only measure how long the ranks were left to hang. */
    if (tmill__add_ending_text(self, out) && !self->findings.count) return;
    if (out->count > start) tmill__buffer_byte(out, '\n');
    const bool has_verdict = tmill__add_verdict(out, self);
    if (has_verdict) tmill__buffer_byte(out, '\n');
    if (self->thread_count) add_heading(out, self);
    if (self->thread_count && self->devices) add_extent(out, self);
    add_notes(out, self);
    if (out->count) tmill__buffer_byte(out, '\n');
    for (unsigned i = 0; !has_verdict && i < TMILL_PROPORTIONS; i++)
        if (tmill__add_proportion(out, self, i)) tmill__buffer_byte(out, '\n');
    add_findings(out, self, has_verdict);
    if (!self->findings.count && !self->is_matching_in_doubt && self->thread_count > 1) add_contention(out, self);
    if (!has_verdict) add_fixes(out, self);
    if (self->devices) tmill__add_devices_text(out, self);
    add_efficiencies(out, self);
    /* A path that cannot follow the largest waits would point at those who waited. */
    if (!has_verdict) add_critical_path(out, self);
}
