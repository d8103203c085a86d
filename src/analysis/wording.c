#include "analysis/wording.h"

#include "base/durations.h"
#include "base/text.h"
#include "model/names.h"

#include <inttypes.h>

enum { LONGEST_NAME = 60 }; /* bytes; C++ names run to thousands */

#define AS_KEY(STATE, key, name, description) #key,
#define AS_NAME(STATE, key, name, description) name,
const char *const tmill__state_keys[] = {TMILL_STATES(AS_KEY)}, *const tmill__state_names[] = {TMILL_STATES(AS_NAME)};

const char *tmill__node_name(const tmill__analysis *analysis, uint32_t node, char *spare) {
    return node ? tmill__trace_name(analysis->trace, TMILL_IS_REGION, analysis->paths.tree.nodes.at[node].region, spare)
                : "(outside any call)";
}

void tmill__add_short_name(tmill__buffer *out, const char *name) {
    const size_t start = out->count;
    tmill__add_printable(out, name);
    if (out->count <= start + LONGEST_NAME + 3) return;
    out->count = start + tmill__utf8_prefix(out->at + start, LONGEST_NAME);
    tmill__buffer_text(out, "...");
}

void tmill__add_share(tmill__buffer *out, double share) {
    if (share > 0 && share < 0.0005)
        tmill__buffer_text(out, "<0.1%");
    else
        tmill__buffer_format(out, "%.*f%%", share > 0 && share < 0.0995, 100 * share);
}

void tmill__add_who(tmill__buffer *out, const tmill__analysis *analysis, uint32_t index) {
    const tmill__processes *processes = &analysis->traffic.processes;
    const tmill__location *location = &analysis->trace->locations.at[index];
    const uint32_t rank = processes->list.at[processes->of[index]].rank;
    const bool is_main = tmill__main_thread(processes, processes->of[index]) == location;
    tmill__spare spare;
    if (!is_main || processes->list.count == 1) {
        const char *name = tmill__stored_name(&analysis->trace->defs, TMILL_IS_LOCATION, location->id);
        (name && *name) ? tmill__add_short_name(out, name)
                        : tmill__buffer_format(out, "location %" PRIu64, location->id);
        if (processes->list.count == 1) return;
        tmill__buffer_text(out, " of ");
    }
    rank != TMILL_NONE32 ? tmill__buffer_format(out, "rank %u", rank)
                         : tmill__add_short_name(out, tmill__group_name(analysis->trace, location, spare));
}

void tmill__add_where(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node) {
    const uint32_t parent = analysis->paths.tree.nodes.at[node].parent;
    tmill__spare spare;
    tmill__add_short_name(out, tmill__node_name(analysis, node, spare));
    if (parent) {
        tmill__buffer_text(out, " under ");
        tmill__add_short_name(out, tmill__node_name(analysis, parent, spare));
    }
    /* Without a recorded fork, a team's other threads lack the calls that led to it, and would look like its first. */
    while (analysis->paths.tree.nodes.at[node].parent) node = analysis->paths.tree.nodes.at[node].parent;
    const tmill__def_region *root =
        tmill__defs_find(&analysis->trace->defs, TMILL_DEF_REGION, analysis->paths.tree.nodes.at[node].region);
    if (root && root->region_role == TMILL_ROLE_PARALLEL) tmill__buffer_text(out, " on worker threads");
}

void tmill__add_finding(tmill__buffer *out, const tmill__analysis *analysis, const tmill__finding *finding) {
    const tmill__filter *filter = analysis->paths.selection->filter;
    tmill__spare spare;
    tmill__add_share(out, finding->share);
    tmill__buffer_format(out, " of the %s is spent waiting %s",
                         filter->has_from || filter->has_until ? "window" : "run", finding->node ? "in " : "");
    tmill__add_where(out, analysis, finding->node);
    tmill__buffer_text(out, "; ");
    tmill__add_who(out, analysis, finding->culprit.location);
    tmill__buffer_text(out, finding->state == TMILL_LOCK_CONTENTION ? " holds the lock" : " is late");
    if (finding->culprit.time < finding->time - finding->time / 2) tmill__buffer_text(out, " more than any other");
    tmill__buffer_text(out, finding->culprit.node ? ", in " : ", outside any recorded call");
    if (finding->culprit.node) tmill__add_short_name(out, tmill__node_name(analysis, finding->culprit.node, spare));
    if (finding->is_inferred) tmill__buffer_text(out, " (inferred from its extra work)");
}

const char *tmill__why_no_findings(const tmill__analysis *analysis) {
    bool has_partners = false;
    for (size_t at = 0; at < analysis->trace->locations.count; at++)
        for (size_t i = 0; !has_partners && i < analysis->traffic.lanes[at].contacts.count; i++)
            has_partners = analysis->traffic.lanes[at].contacts.at[i].awaited != NULL;
    if (!analysis->thread_count) return "the trace holds no calls";
    if (!analysis->selected_threads || analysis->window.from == analysis->window.until)
        return "nothing ran in what was selected";
    if (analysis->thread_count == 1) return "the run has only one thread, which has nobody to wait for";
    return has_partners ? "no thread was seen to wait for another"
                        : "the trace records no message, collective, barrier or lock that links two threads";
}

const char *tmill__measured_window(const tmill__analysis *analysis) {
    const tmill__filter *filter = analysis->paths.selection->filter;
    return analysis->between_mpi_calls             ? "between MPI_Init and MPI_Finalize"
           : analysis->after_init                  ? "after MPI_Init"
           : filter->has_from || filter->has_until ? "in the chosen window"
                                                   : "over the whole run";
}

void tmill__add_gap(tmill__buffer *out, const tmill__analysis *analysis, unsigned gap) {
#define AS_TEXTS(KIND, key, counted, consequence) {counted, consequence},
    static const char *const texts[][2] = {TMILL_GAPS(AS_TEXTS)};
    tmill__spare spare;
    tmill__buffer_format(out, "%s: %" PRIu64, texts[gap][0], analysis->traffic.gaps[gap]);
    if (gap == TMILL_GAP_SILENT_CALLS) {
        tmill__buffer_text(out, ", most of all ");
        tmill__add_short_name(
            out, tmill__trace_name(analysis->trace, TMILL_IS_REGION, analysis->traffic.silent_region, spare));
    }
    if (gap == TMILL_GAP_START_UP_WAITS)
        tmill__buffer_format(out, ", until %.6f s", (double)analysis->traffic.started / 1e9);
    if (gap == TMILL_GAP_CLOCK_VIOLATIONS) {
        tmill__buffer_text(out, ", by up to ");
        tmill__add_duration(out, (double)analysis->traffic.worst_violation, false);
    }
    if (gap == TMILL_GAP_CLOCK_VIOLATIONS && analysis->largest_shift) {
        tmill__buffer_text(out, "; the ranks' clocks were shifted to agree");
        if (!analysis->violation_left) return;
        tmill__buffer_text(out, ", which leaves violations of up to ");
        tmill__add_duration(out, (double)analysis->violation_left, false);
    } else if (*texts[gap][1])
        tmill__buffer_format(out, "; %s", texts[gap][1]);
}
