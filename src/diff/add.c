/* Adds one run to a diff.
 *
 * The run's profile is merged into the diff's call tree by name, since region ids differ from run to run. Its visits
 * are then added up for each function and each call path, one location after the other and process by process. A
 * process counts with its slowest thread, and the mean and the maximum are over the processes. */
#include "diff/diff.h"

#include "calltree/profiler.h"
#include "diff/forks.h"
#include "engine/processes.h"
#include "model/names.h"
#include "profile/gpu_view.h"
#include "profile/totals.h"

/* A kernel is not the host's function of the same name. */
static uint32_t function_named(tmill__diff *diff, const tmill__profile_view *view, uint32_t region, bool on_gpu) {
    tmill__spare spare;
    const char *name = tmill__whole_name(&view->names, view->profile->trace, region, spare);
    const uint32_t number = tmill__pool_add(&diff->names, name, strlen(name) + on_gpu);
    if (number != diff->functions.count) return number;
    const uint32_t label =
        tmill__pool_add_text(&diff->labels, tmill__screen_name(&view->names, view->profile->trace, region, spare));
    const tmill__diff_item function = {number, TMILL_ABSENT, label, .on_gpu = on_gpu};
    return label != TMILL_ABSENT && TMILL_PUSH(diff->functions, function) ? number : TMILL_ABSENT;
}

/* Finds or adds the node of the diff's tree for a call of a function. Returns 0 when memory runs out. */
static uint32_t path_under(tmill__diff *diff, uint32_t parent, uint32_t function) {
    const uint32_t node = tmill__call_tree_child(&diff->tree, parent, function);
    const tmill__diff_item item = {function, parent ? parent - 1 : TMILL_ABSENT, diff->functions.at[function].label,
                                   .on_gpu = diff->functions.at[function].on_gpu};
    return node <= diff->paths.count || TMILL_PUSH(diff->paths, item) ? node : 0;
}

/* By node, for the caller to free: whether it or a path below it has visits, as a worker's own path has not. */
static bool *find_visited(const tmill__profile *profile) {
    bool *visited = calloc(profile->tree.nodes.count, sizeof *visited);
    for (size_t at = 0; visited && at < profile->trace->locations.count; at++)
        for (size_t i = 0; i < profile->locations[at].visits.count; i++)
            visited[profile->locations[at].visits.at[i].node] = true;
    for (size_t node = profile->tree.nodes.count - 1; visited && node; node--)
        visited[profile->tree.nodes.at[node].parent] |= visited[node];
    return visited;
}

/* Merges the profile's tree into the diff's by name, and fills in the diff's node for each of the profile's. */
static bool match_nodes(tmill__diff *diff, unsigned side, const tmill__profile_view *view, uint32_t *matches) {
    const tmill__profile *profile = view->profile;
    tmill__id_map function_of = {0};
    bool *on_gpu = tmill__nodes_on_gpus(profile), *visited = find_visited(profile);
    bool ok = on_gpu && visited && (diff->tree.nodes.count || tmill__call_tree_init(&diff->tree));
    for (uint32_t i = 1; ok && i < profile->tree.nodes.count; i++) {
        if (!visited[i]) continue;
        const tmill__node *node = &profile->tree.nodes.at[i];
        const uint64_t key = 2 * (uint64_t)node->region + on_gpu[i];
        uint32_t function = tmill__id_map_get(&function_of, key);
        if (function == TMILL_ABSENT) {
            function = function_named(diff, view, node->region, on_gpu[i]);
            ok = function != TMILL_ABSENT && tmill__id_map_put(&function_of, key, function) &&
                 TMILL_PUSH(diff->runs[side].regions, (tmill__diff_region){node->region, function});
        }
        if (ok) matches[i] = path_under(diff, matches[node->parent], function);
        ok = matches[i] != 0;
    }
    tmill__id_map_free(&function_of);
    free(on_gpu);
    free(visited);
    uint32_t *preorder = ok ? tmill__call_tree_order(&diff->tree) : NULL; /* to find the recursive calls */
    ok = preorder != NULL;
    free(preorder);
    return ok;
}

/* An item's time so far, in ticks: on the current thread, on the slowest thread of the current process, and on the
 * slowest thread of the run. The first only grows, so the others can follow it as it does. */
typedef struct {
    uint64_t thread, process, max;
    tmill__u128 sum; /* of `process` over the processes */
} running_time;

typedef struct {
    running_time exclusive, inclusive;
    uint64_t calls, processes;
    uint64_t last_location, last_process; /* counted from 1 */
} running_item;

static void add_ticks(running_time *time, uint64_t ticks) {
    time->thread = tmill__add_ticks(time->thread, ticks);
    if (time->thread <= time->process) return;
    time->sum += time->thread - time->process;
    time->process = time->thread;
    time->max = TMILL_MAX(time->max, time->process);
}

/* The visits are of the latest location and process that `run` has counted. */
static void add_visits(running_item *item, const tmill__diff_run *run, const tmill__visits *visits, bool recursive) {
    if (item->last_location != run->locations) item->exclusive.thread = item->inclusive.thread = 0;
    if (item->last_process != run->processes) item->exclusive.process = item->inclusive.process = 0, item->processes++;
    item->last_location = run->locations;
    item->last_process = run->processes;
    item->calls += visits->count;
    add_ticks(&item->exclusive, visits->exclusive);
    if (!recursive) add_ticks(&item->inclusive, visits->inclusive);
}

static tmill__diff_time time_of(const running_time *time, const tmill__diff_run *run) {
    const tmill__clock *clock = &run->trace->clock;
    /* In two parts, so that a coarse clock's mean is not rounded to its ticks. */
    tmill__u128 rest = time->sum % run->processes * TMILL_NS_PER_SECOND;
    tmill__u128 ns =
        (time->sum / run->processes * TMILL_NS_PER_SECOND + rest / run->processes + clock->resolution / 2) /
        clock->resolution;
    return (tmill__diff_time){(int64_t)TMILL_MIN(ns, (tmill__u128)TMILL_MAX_NS), tmill__span_ns(clock, time->max)};
}

static void store(tmill__diff_items *items, unsigned side, const running_item *sums, const tmill__diff_run *run) {
    for (size_t i = 0; run->processes && i < items->count; i++)
        items->at[i].in[side] = (tmill__diff_numbers){
            sums[i].calls, sums[i].processes, time_of(&sums[i].exclusive, run), time_of(&sums[i].inclusive, run)};
}

static bool add_up(tmill__diff *diff, unsigned side, const tmill__profile *profile, const uint32_t *matches) {
    tmill__diff_run *run = &diff->runs[side];
    tmill__processes processes = {0};
    running_item *sums = calloc(diff->functions.count + diff->paths.count + 1, sizeof *sums);
    bool ok = sums && tmill__processes_find(&processes, profile->trace);
    uint32_t last_process = TMILL_NONE32;
    for (size_t member = 0; ok && member < profile->trace->locations.count; member++) {
        size_t location = processes.members[member]->index;
        const tmill__location_profile *own = &profile->locations[location];
        if (!own->visits.count) continue;
        run->locations++;
        run->processes += processes.of[location] != last_process;
        last_process = processes.of[location];
        for (size_t i = 0; i < own->visits.count; i++) {
            const tmill__visits *visits = &own->visits.at[i];
            const uint32_t node = matches[visits->node];
            const tmill__node *path = &diff->tree.nodes.at[node];
            run->calls += visits->count;
            add_visits(&sums[path->function], run, visits, path->recursive);
            add_visits(&sums[diff->functions.count + node - 1], run, visits, false);
        }
    }
    if (ok) store(&diff->functions, side, sums, run);
    if (ok) store(&diff->paths, side, sums + diff->functions.count, run);
    tmill__processes_free(&processes);
    free(sums);
    return ok;
}

static bool add_gpu_times(tmill__diff_run *run, const tmill__profile *profile) {
    tmill__flat_profile flat = {0};
    const bool ok = tmill__flatten(profile, NULL, &flat);
    run->has_gpus = flat.has_gpus;
    for (unsigned i = 0; run->processes && i <= TMILL_WORK_KINDS; i++)
        run->gpu_times[i] = tmill__span_ns(&run->trace->clock, i < TMILL_WORK_KINDS ? flat.by_work[i] : flat.waiting) /
                            (int64_t)run->processes;
    free(flat.functions.at);
    return ok;
}

tmill_status tmill__diff_add(tmill__diff *diff, unsigned side, const tmill__run *run, tmill_error *err) {
    tmill__profile profile = {0};
    tmill__event_counts event_counts = {0};
    diff->runs[side].trace = run->selection->trace;
    diff->has_counters = tmill__filters_metrics(run->selection);
    const tmill__profile_options options = {.no_counters = !diff->has_counters, .event_counts = &event_counts};
    tmill_status status =
        diff->has_counters ? tmill__profile_with_counters(run, options, NULL, &profile, &diff->runs[side].counters, err)
                           : tmill__profile_fill(run, options, &profile, err);
    if (status == TMILL_OK) status = tmill__move_workers_under_forks(run, &profile, err);
    if (status == TMILL_OK) status = tmill__profile_finish(&profile, err);
    diff->runs[side].duration =
        event_counts.events ? tmill__span_ns(&run->selection->trace->clock, event_counts.last - event_counts.first) : 0;
    tmill__profile_view view = {.profile = &profile, .links_launches = true};
    if (status == TMILL_OK) status = tmill__add_gpus_to_view(run, &view, err);
    const tmill__profile_view paths = tmill__view_of_paths(&view);
    uint32_t *matches = status == TMILL_OK ? calloc(paths.profile->tree.nodes.count, sizeof *matches) : NULL;
    if (status == TMILL_OK &&
        !(matches && match_nodes(diff, side, &paths, matches) && add_up(diff, side, paths.profile, matches) &&
          (!view.by_launch || add_gpu_times(&diff->runs[side], &profile))))
        status = tmill__no_memory(err);
    free(matches);
    tmill__clear_gpus_of_view(&view);
    tmill__profile_free(&profile);
    return status;
}
