#include "analysis/wording.h"

#include "analysis/devices.h"
#include "base/durations.h"
#include "base/text.h"
#include "model/names.h"

#include <inttypes.h>
#include <strings.h>

enum { LONGEST_NAME = 60 }; /* bytes; C++ names run to thousands */

#define AS_KEY(STATE, key, name, description) #key,
#define AS_NAME(STATE, key, name, description) name,
const char *const tmill__state_keys[] = {TMILL_STATES(AS_KEY) "omp_management"}, *const tmill__state_names[] = {
                                                                                     TMILL_STATES(
                                                                                         AS_NAME) "OpenMP management"};

const char *tmill__node_name(const tmill__analysis *analysis, uint32_t node, char *spare) {
    const uint32_t region = analysis->paths.tree.nodes.at[node].region;
    if (!node) return "(outside any call)";
    if (region == TMILL_TRACER_REGION) return "(the tracer)";
    if (region == TMILL_COPY_REGION) return "(a copy)";
    if (region == TMILL_GAP_REGION) return "(the GPU between kernels)";
    return tmill__whole_name(&analysis->names, analysis->trace, region, spare);
}

static bool is_silence(const tmill__analysis *analysis, uint32_t node) {
    return node && analysis->trace->silence_region != TMILL_NONE32 &&
           analysis->paths.tree.nodes.at[node].region == analysis->trace->silence_region;
}

const char *tmill__place_function(const tmill__analysis *analysis, uint32_t node, char *spare) {
    return tmill__node_name(analysis, is_silence(analysis, node) ? analysis->paths.tree.nodes.at[node].parent : node,
                            spare);
}

void tmill__add_short_name(tmill__buffer *out, const char *name) {
    const size_t start = out->count;
    tmill__add_printable(out, name);
    if (out->count <= start + LONGEST_NAME + 3) return;
    out->count = start + tmill__utf8_prefix(out->at + start, LONGEST_NAME);
    tmill__buffer_text(out, "...");
}

void tmill__add_function(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node) {
    const uint32_t region = analysis->paths.tree.nodes.at[node].region;
    tmill__spare spare;
    tmill__add_short_name(out, region >= TMILL_GAP_REGION
                                   ? tmill__node_name(analysis, node, spare)
                                   : tmill__screen_name(&analysis->names, analysis->trace, region, spare));
}

void tmill__add_share(tmill__buffer *out, double share) {
    if (share > 0 && share < 0.0005)
        tmill__buffer_text(out, "<0.1%");
    else
        tmill__buffer_format(out, "%.*f%%", share > 0 && share < 0.0995, 100 * share);
}

void tmill__add_who(tmill__buffer *out, const tmill__analysis *analysis, uint32_t index) {
    const tmill__processes *processes = &analysis->index.processes;
    const tmill__location *location = &analysis->trace->locations.at[index];
    const uint32_t rank = processes->list.at[processes->of[index]].rank;
    const bool is_main = tmill__main_thread(processes, processes->of[index]) == location;
    tmill__spare spare;
    if (tmill__runs_device_work(analysis, index)) {
        const tmill__devices *devices = analysis->devices;
        tmill__add_short_name(out, tmill__pool_text(&devices->names, devices->list.at[devices->of[index]].name));
        if (processes->list.count == 1) return;
        tmill__buffer_text(out, " of ");
    } else if (!is_main || processes->list.count == 1) {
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
    tmill__add_function(out, analysis, node);
    if (parent) {
        tmill__buffer_text(out, " under ");
        tmill__add_function(out, analysis, parent);
    }
    /* Without a recorded fork, a team's other threads lack the calls that led to it, and would look like its first. */
    while (analysis->paths.tree.nodes.at[node].parent) node = analysis->paths.tree.nodes.at[node].parent;
    const tmill__def_region *root =
        tmill__defs_find(&analysis->trace->defs, TMILL_DEF_REGION, analysis->paths.tree.nodes.at[node].region);
    if (root && root->region_role == TMILL_ROLE_PARALLEL) tmill__buffer_text(out, " on worker threads");
}

void tmill__add_distinction(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node, bool has_caller,
                            const uint32_t *others, size_t count) {
    const tmill__node *nodes = analysis->paths.tree.nodes.at;
    uint32_t most = 0, parting = 0; /* the calls that it shares with the most similar path, and the one above those */
    for (size_t i = 0; i < count; i++) {
        uint32_t own = node, other = others[i], shared = 0;
        for (; own && other && nodes[own].region == nodes[other].region; shared++)
            own = nodes[own].parent, other = nodes[other].parent;
        if (others[i] != node && shared > most) most = shared, parting = own;
    }
    if (most && !has_caller && nodes[node].parent) {
        tmill__buffer_text(out, " under ");
        tmill__add_function(out, analysis, nodes[node].parent);
    }
    if (most < 2 || !parting) return;
    tmill__buffer_text(out, " by way of ");
    tmill__add_function(out, analysis, parting);
}

bool tmill__starts_or_ends_mpi(const tmill__analysis *analysis, uint32_t node) {
    for (tmill__spare spare; node; node = analysis->paths.tree.nodes.at[node].parent) {
        const char *name = tmill__node_name(analysis, node, spare);
        if (!strcasecmp(name, "MPI_Init") || !strcasecmp(name, "MPI_Init_thread") || !strcasecmp(name, "MPI_Finalize"))
            return true;
    }
    return false;
}

void tmill__add_activity(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node) {
    const tmill__path_times *times = &analysis->path_times.at[node];
    if (node && times->managing > TMILL_MAX(times->busy, 0)) tmill__buffer_text(out, "forking and joining ");
    if (is_silence(analysis, node)) {
        tmill__add_function(out, analysis, analysis->paths.tree.nodes.at[node].parent);
        tmill__buffer_byte(out, ' ');
    }
    tmill__add_function(out, analysis, node);
}

static const char *plural_of_locations(const tmill__analysis *analysis) {
    return analysis->thread_count > analysis->selected_processes && analysis->thread_count > analysis->mpi_threads
               ? "threads"
               : "ranks";
}

void tmill__add_root_cause(tmill__buffer *out, const tmill__analysis *analysis, const tmill__root_cause *cause) {
    const uint32_t node = cause->largest.node;
    const tmill__node *nodes = analysis->paths.tree.nodes.at;
    uint32_t namesakes[TMILL_MAX_CAUSES];
    size_t count = 0;
    for (size_t i = 0; i < analysis->root_causes.count && i < TMILL_MAX_CAUSES; i++) {
        const uint32_t other = analysis->root_causes.at[i].largest.node;
        if (other != node && nodes[other].region == nodes[node].region) namesakes[count++] = other;
    }
    (count && !is_silence(analysis, node) ? tmill__add_where : tmill__add_activity)(out, analysis, node);
    tmill__add_distinction(out, analysis, node, true, namesakes, count);
    tmill__buffer_text(out, " on ");
    if (cause->locations > 1 && cause->largest.time < cause->time / 10 * 9) {
        const bool are_alike = (double)cause->largest.time * cause->locations < 1.25 * (double)cause->time;
        tmill__buffer_format(out, "%u %s%s", cause->locations,
                             tmill__runs_device_work(analysis, cause->largest.location) ? "streams"
                                                                                        : plural_of_locations(analysis),
                             are_alike ? " alike" : ", most on ");
        if (are_alike) return;
    }
    tmill__add_who(out, analysis, cause->largest.location);
}

/* A place that has less than a fifth of a finding's delay costs is not named as its cause. */
void tmill__add_finding(tmill__buffer *out, const tmill__analysis *analysis, const tmill__finding *finding) {
    const tmill__filter *filter = analysis->paths.selection->filter;
    const tmill__causes *causes = &analysis->causes[finding->key];
    const tmill__place *cause = &causes->places[0];
    if (finding->state == TMILL_IDLE_DEVICE) {
        tmill__add_idle_finding(out, analysis);
        return;
    }
    tmill__add_share(out, finding->share);
    tmill__buffer_format(out, " of the %s is ", filter->has_from || filter->has_until ? "window" : "run");
    if (finding->state == TMILL_IDLE_THREADS) {
        tmill__buffer_text(out, "lost to idle threads");
        if (finding->ranked_time < finding->time - finding->time / 4) {
            tmill__buffer_text(out, " (");
            tmill__add_share(out, tmill__share_of_run(analysis, finding->state, finding->ranked_time));
            tmill__buffer_text(out, " without MPI's start and end)");
        }
        if (causes->first.time < causes->total / 2) {
            tmill__buffer_text(out, "; no one cause has half of it, and ");
            tmill__add_share(out, (double)causes->first.time / (double)finding->time);
            tmill__buffer_text(out, " is due to ");
        } else {
            tmill__buffer_text(out, ", above all because of ");
        }
        tmill__add_root_cause(out, analysis, &causes->first);
        return;
    }
    if (finding->state == TMILL_TEAM_OVERHEAD) {
        tmill__buffer_text(out, finding->node ? "spent forking and joining " : "spent forking and joining teams ");
        tmill__add_where(out, analysis, finding->node);
        return;
    }
    tmill__buffer_text(out, finding->node ? "spent waiting in " : "spent waiting ");
    tmill__add_where(out, analysis, finding->node);
    tmill__buffer_text(out, "; ");
    if (finding->state == TMILL_WAIT_DEVICE && tmill__runs_device_work(analysis, causes->first.largest.location)) {
        tmill__add_who(out, analysis, causes->first.largest.location);
        const uint32_t node = causes->first.largest.node;
        if (analysis->paths.tree.nodes.at[node].region == TMILL_GAP_REGION) {
            tmill__buffer_text(out, " pauses between its kernels and copies");
            return;
        }
        tmill__buffer_text(out,
                           causes->first.time > causes->total / 2 ? " is busy with " : " is busy, most of all with ");
        tmill__add_function(out, analysis, node);
    } else if (cause->time < causes->total / 5) {
        tmill__buffer_text(out, "the delay is spread thinly, with ");
        tmill__add_share(out, (double)causes->first.time / (double)finding->time);
        tmill__buffer_text(out, " in ");
        tmill__add_root_cause(out, analysis, &causes->first);
    } else {
        const bool is_lock = finding->state == TMILL_LOCK_CONTENTION || finding->state == TMILL_WINDOW_LOCK;
        tmill__add_who(out, analysis, cause->location);
        tmill__buffer_text(out, is_lock ? " holds the lock" : " is late");
        if (cause->time < causes->total - causes->total / 2) tmill__buffer_text(out, " more than any other");
        tmill__buffer_text(out, cause->node ? ", in " : ", outside any recorded call");
        if (cause->node) tmill__add_activity(out, analysis, cause->node);
        if (is_silence(analysis, cause->node)) tmill__buffer_text(out, ": it slept, was blocked or had no CPU");
        if (cause->time && analysis->path_times.at[cause->node].unexplained >= (int64_t)cause->time / 2 + 1)
            tmill__buffer_text(out, ", where it may itself have waited");
    }
    if (tmill__is_inferred(finding)) tmill__buffer_text(out, " (inferred from the calls' names and times)");
}

void tmill__add_longest_worker(tmill__buffer *out, const tmill__analysis *analysis) {
    uint32_t longest = 0;
    uint64_t most = 0;
    for (uint32_t i = 0; i < analysis->trace->locations.count; i++) {
        const tmill__thread_times *thread = &analysis->threads[i];
        if (thread->counts && thread->selected && thread->used[TMILL_USEFUL] > most)
            longest = i, most = thread->used[TMILL_USEFUL];
    }
    if (!most || analysis->selected_threads < 2) return;
    tmill__buffer_text(out, " Of all, ");
    tmill__add_who(out, analysis, longest);
    tmill__buffer_text(out, " works longest: ");
    tmill__add_duration(out, (double)most, false);
    tmill__buffer_text(out, ", against a mean of ");
    tmill__add_duration(out, (double)analysis->used[TMILL_USEFUL] / (double)analysis->selected_threads, false);
    tmill__buffer_byte(out, '.');
}

bool tmill__add_verdict(tmill__buffer *out, const tmill__analysis *analysis) {
    const uint64_t unexplained = analysis->lost[TMILL_LOST_UNEXPLAINED];
    const double all = tmill__measured_time(analysis);
    if (analysis->trace->origin.lacks_kinds) {
        tmill__buffer_text(out, "No verdict: this copy lacks calls whose time would now count as work. Analyze the "
                                "original, with --exclude if you like.");
        return true;
    }
    if (analysis->is_matching_in_doubt) {
        tmill__buffer_format(out,
                             "No verdict: %" PRIu64 " sends or receives are missing from the trace, so the others may "
                             "be paired wrongly, and the waits in them count as work.",
                             analysis->counts.stray_ends);
        return true;
    }
    if (analysis->lost_main_threads) {
        tmill__buffer_text(out, "No verdict: the trace lacks ");
        tmill__add_count(out, analysis->lost_main_threads, "main thread", "main threads");
        tmill__buffer_text(out, ", so the run's efficiency and critical path are unknown.");
        return true;
    }
    for (size_t i = 0; i < TMILL_LOSS_KINDS; i++)
        if (analysis->lost[i] > unexplained) return false;
    if (!unexplained || (double)unexplained < all / 100) return false;
    uint32_t most = 0;
    for (uint32_t node = 1; node < analysis->path_times.count; node++) {
        const int64_t more = analysis->path_times.at[node].unexplained - analysis->path_times.at[most].unexplained;
        if (more > 0 || (!more && most && tmill__path_order(analysis, node, most) < 0)) most = node;
    }
    tmill__buffer_text(out, "The largest loss is unexplained: ");
    tmill__add_share(out, (double)unexplained / all);
    tmill__buffer_text(out, " of the time is in calls whose partners the trace does not show, most of all ");
    tmill__add_function(out, analysis, most);
    tmill__buffer_byte(out, '.');
    tmill__add_longest_worker(out, analysis);
    return true;
}

const char *tmill__why_no_findings(const tmill__analysis *analysis) {
    const bool has_partners = analysis->counts.links_threads;
    if (analysis->trace->origin.lacks_kinds) return "the copy lacks calls in which threads may have waited";
    if (analysis->is_matching_in_doubt) return "too many messages lack an end for a cause to be named";
    if (!analysis->thread_count && analysis->devices) return "the trace holds no calls of a host thread";
    if (!analysis->thread_count) return "the trace holds no calls";
    if (!analysis->selected_threads || analysis->window.from == analysis->window.until)
        return "nothing ran in what was selected";
    if (analysis->thread_count == 1) return "the run has only one thread, which has nobody to wait for";
    return has_partners ? "no thread was seen to wait for another"
                        : "the trace records no message, collective, barrier or lock that links two threads";
}

const char *tmill__useful_time(const tmill__analysis *analysis) {
    return analysis->used[TMILL_USED_BY_OFFLOAD] ? "time outside MPI, OpenMP, pthread and GPU calls, and not idle"
                                                 : "time outside MPI, OpenMP and pthread calls, and not idle";
}

const char *tmill__measured_window(const tmill__analysis *analysis) {
    const tmill__filter *filter = analysis->paths.selection->filter;
    return analysis->between_mpi_calls             ? "between MPI_Init and MPI_Finalize"
           : analysis->after_init                  ? "after MPI_Init"
           : filter->has_from || filter->has_until ? "in the chosen window"
           : analysis->trace->origin.is_filtered   ? "over the whole copy"
                                                   : "over the whole run";
}

static void add_gap(tmill__buffer *out, const tmill__analysis *analysis, unsigned gap) {
#define AS_TEXTS(KIND, key, counted, consequence) {counted, consequence},
    static const char *const texts[][2] = {TMILL_GAPS(AS_TEXTS)};
    tmill__spare spare;
    tmill__buffer_format(out, "%s: %" PRIu64, texts[gap][0], analysis->counts.gaps[gap]);
    if (gap == TMILL_GAP_SILENT_CALLS) {
        tmill__buffer_text(out, ", most of all ");
        tmill__add_short_name(
            out, tmill__trace_name(analysis->trace, TMILL_IS_REGION, analysis->counts.silent_region, spare));
    }
    if (gap == TMILL_GAP_START_UP_WAITS) tmill__buffer_format(out, ", until %.6f s", (double)analysis->started / 1e9);
    if (gap == TMILL_GAP_CLOCK_VIOLATIONS) {
        tmill__buffer_text(out, ", by up to ");
        tmill__add_duration(out, (double)analysis->counts.worst_violation, false);
    }
    if (gap == TMILL_GAP_CLOCK_VIOLATIONS && analysis->corrections) {
        tmill__buffer_text(out, "; the ranks' clocks were shifted to agree");
        if (!analysis->violation_left) return;
        tmill__buffer_text(out, ", which leaves violations of up to ");
        tmill__add_duration(out, (double)analysis->violation_left, false);
    } else if (*texts[gap][1])
        tmill__buffer_format(out, "; %s", texts[gap][1]);
}

static bool add_filters(tmill__buffer *out, const tmill__filter *filter) {
    const char *const parts[] = {filter->has_from || filter->has_until ? "only a window of the run counts" : NULL,
                                 tmill__pool_count(&filter->processes) ? "only some processes count" : NULL,
                                 tmill__pool_count(&filter->exclusions) ? "excluded calls are shown as their callers"
                                                                        : NULL};
    bool any = false;
    for (size_t i = 0; i < TMILL_COUNT(parts); i++) {
        if (parts[i]) tmill__buffer_format(out, "%s%s", any ? "; " : "filters: ", parts[i]);
        any |= parts[i] != NULL;
    }
    return any;
}

bool tmill__add_note(tmill__buffer *out, const tmill__analysis *analysis, unsigned note) {
    switch (note) {
    case TMILL_NOTE_DAMAGE:
        if (!analysis->damaged_places) return false;
        tmill__buffer_text(out, "damage in ");
        tmill__add_count(out, analysis->damaged_places, "place", "places");
        tmill__buffer_text(out, "; what --salvage could not read is missing");
        return true;
    case TMILL_NOTE_LOST_THREADS:
        if (!analysis->lost_main_threads) return false;
        tmill__buffer_format(out, "main threads without events: %zu; their work and waits could not be seen",
                             analysis->lost_main_threads);
        return true;
    case TMILL_NOTE_FILTERS: return add_filters(out, analysis->paths.selection->filter);
    case TMILL_NOTE_EZTRACE:
        if (!analysis->index.calls.is_eztrace) return false;
        tmill__buffer_text(out, "EZTrace's blind spots: what it does not record counts as useful, such as waits in "
                                "one-sided calls, in MPI-IO and, without its module, in OpenMP");
        return true;
    default:
        if (analysis->counts.gaps[note]) add_gap(out, analysis, note);
        return analysis->counts.gaps[note];
    }
}
