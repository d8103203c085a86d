/* One run's profile, by name and per process. */
#include "diff/diff.h"

#include "calltree/profiler.h"
#include "engine/processes.h"
#include "model/names.h"

typedef struct {
    uint32_t function, path;
    bool recursive; /* an ancestor has the same name */
} node_role;

static uint32_t function_named(tmill__diff *diff, const char *name) {
    uint32_t number = tmill__pool_add_text(&diff->names, name);
    if (number != diff->functions.count) return number;
    tmill__diff_item function = {.name = number, .parent = TMILL_ABSENT};
    return TMILL_PUSH(diff->functions, function) ? number : TMILL_ABSENT;
}

static uint32_t path_under(tmill__diff *diff, uint32_t parent, uint32_t name) {
    uint64_t key = (uint64_t)parent << 32 | name;
    uint32_t path = tmill__map_get(&diff->children, key);
    if (path != TMILL_ABSENT) return path;
    path = (uint32_t)diff->paths.count;
    tmill__diff_item item = {.name = name, .parent = parent};
    return TMILL_PUSH(diff->paths, item) && tmill__map_put(&diff->children, key, path) ? path : TMILL_ABSENT;
}

static bool match_nodes(tmill__diff *diff, const tmill__profile *profile, node_role *roles) {
    tmill__id_map function_of = {0};
    uint32_t *open_until = calloc(diff->functions.count + profile->nodes.count, sizeof *open_until);
    bool ok = open_until;
    roles[0].path = TMILL_ABSENT;
    for (uint32_t i = 1; ok && i < profile->nodes.count; i++) {
        const tmill__node *node = &profile->nodes.at[i];
        uint32_t function = tmill__id_map_get(&function_of, node->region);
        if (function == TMILL_ABSENT) {
            tmill__spare spare;
            function = function_named(diff, tmill__trace_name(profile->trace, TMILL_IS_REGION, node->region, spare));
            ok = function != TMILL_ABSENT && tmill__id_map_put(&function_of, node->region, function);
            if (!ok) break;
        }
        roles[i] =
            (node_role){function, path_under(diff, roles[node->parent].path, function), i < open_until[function]};
        if (!roles[i].recursive) open_until[function] = node->end;
        ok = roles[i].path != TMILL_ABSENT;
    }
    tmill__id_map_free(&function_of);
    free(open_until);
    return ok;
}

/* An item's time so far, in ticks. A thread's only grows, and with it the most of its process and of the run. */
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

static bool add_up(tmill__diff *diff, unsigned side, const tmill__profile *profile, const node_role *roles) {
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
            const node_role *role = &roles[visits->node];
            run->calls += visits->count;
            add_visits(&sums[role->function], run, visits, role->recursive);
            add_visits(&sums[diff->functions.count + role->path], run, visits, false);
        }
    }
    if (ok) store(&diff->functions, side, sums, run);
    if (ok) store(&diff->paths, side, sums + diff->functions.count, run);
    tmill__processes_free(&processes);
    free(sums);
    return ok;
}

tmill_status tmill__diff_add(tmill__diff *diff, unsigned side, const tmill__run *run, tmill_error *err) {
    tmill__profile profile = {0};
    tmill__event_counts event_counts = {0};
    diff->runs[side].trace = run->selection->trace;
    tmill_status status = tmill__profile_trace(
        run, (tmill__profile_options){.no_counters = true, .event_counts = &event_counts}, &profile, err);
    diff->runs[side].duration =
        event_counts.events ? tmill__span_ns(&run->selection->trace->clock, event_counts.last - event_counts.first) : 0;
    node_role *roles = status == TMILL_OK ? calloc(profile.nodes.count, sizeof *roles) : NULL;
    if (status == TMILL_OK && !(roles && match_nodes(diff, &profile, roles) && add_up(diff, side, &profile, roles)))
        status = tmill__no_memory(err);
    free(roles);
    tmill__profile_free(&profile);
    return status;
}
