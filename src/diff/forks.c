/* Gives worker threads the call path of their fork.
 *
 * A worker does not record the calls that led to its team. So one scan lists the teams of each process's main thread,
 * with the call path of the fork and the time at which the team ended. A second scan counts the other threads' calls
 * again. A worker that begins a team belongs to the first such team that has not yet ended, since it may begin before
 * the main thread does, but never before the previous team's end. Teams are known by their communicator, and where the
 * trace or the window lacks their events, by their parallel region. A frame's `user` is its node in the paths. */
#include "diff/forks.h"

#include "calltree/paths.h"
#include "engine/processes.h"

/* One team, or several in a row that were forked from the same call path. */
typedef struct {
    uint64_t end;
    uint32_t node;
} team_fork;
typedef TMILL_ARRAY(team_fork) fork_list;

typedef struct {
    TMILL_ARRAY(fork_list) lists; /* each in the order of time */
    tmill__map list_of;           /* by team_key() or region_key() */
} process_forks;

typedef struct {
    tmill__profile *profile;
    tmill__paths paths;
    tmill__processes processes;
    tmill__id_map parallel_regions;
    process_forks *forks; /* by process */
} fork_scan;

typedef struct {
    fork_scan *shared;
    tmill__map known_paths;
} fork_reader;

typedef struct {
    uint64_t key;
    uint32_t base, root; /* Calls from the path `base` go under `root`. */
} open_team;

typedef struct {
    fork_reader *reader;
    const tmill__batch *batch;
    process_forks *forks;
    bool is_main, failed;
    TMILL_ARRAY(open_team) teams;
    TMILL_ARRAY(tmill__visits) visits; /* of a worker */
    tmill__map places;                 /* node -> its place in `visits` */
} fork_location;

static uint64_t region_key(uint32_t region) { return region; }
static uint64_t team_key(uint64_t communicator) { return (uint64_t)1 << 32 | (uint32_t)communicator; }

static void add_fork(fork_location *self, uint64_t key, team_fork fork) {
    process_forks *forks = self->forks;
    uint32_t place = tmill__map_get(&forks->list_of, key);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)forks->lists.count;
        self->failed =
            self->failed || !TMILL_PUSH(forks->lists, (fork_list){0}) || !tmill__map_put(&forks->list_of, key, place);
    }
    if (self->failed) return;
    fork_list *list = &forks->lists.at[place];
    if (list->count && list->at[list->count - 1].node == fork.node)
        list->at[list->count - 1].end = fork.end;
    else
        self->failed = !TMILL_PUSH(*list, fork);
}

/* The call path that forked the team which a worker begins at `time`, or `otherwise`. */
static uint32_t find_fork(const process_forks *forks, uint64_t key, uint64_t time, uint32_t otherwise) {
    const uint32_t place = tmill__map_get(&forks->list_of, key);
    if (place == TMILL_ABSENT) return otherwise;
    const fork_list *list = &forks->lists.at[place];
    size_t low = 0;
    for (size_t high = list->count - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (list->at[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return list->at[low].node;
}

static uint32_t region_of(const fork_location *self, const tmill__frame *frame) {
    return tmill__profile_region(self->reader->shared->profile, frame->region);
}

static bool is_parallel(const fork_location *self, const tmill__frame *frame) {
    return tmill__id_map_get(&self->reader->shared->parallel_regions, frame->region) != TMILL_ABSENT;
}

static uint32_t caller_in_team(const fork_location *self, uint32_t node) {
    const open_team *team = self->teams.count ? &self->teams.at[self->teams.count - 1] : NULL;
    return team && team->base == node ? team->root : node;
}

static void enter(void *job, tmill__frame *frame, uint32_t i) {
    fork_location *self = job;
    uint32_t caller = caller_in_team(self, frame[-1].user);
    if (!self->is_main && !caller && is_parallel(self, frame))
        caller = find_fork(self->forks, region_key(region_of(self, frame)), frame->start, 0);
    frame->user =
        tmill__path_child(&self->reader->shared->paths, &self->reader->known_paths, caller, region_of(self, frame));
}

static void leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    fork_location *self = job;
    if (self->is_main) {
        if (is_parallel(self, frame))
            add_fork(self, region_key(region_of(self, frame)), (team_fork){time, frame[-1].user});
        return;
    }
    uint32_t place = tmill__map_get(&self->places, frame->user);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->visits.count;
        self->failed = self->failed || !TMILL_PUSH(self->visits, (tmill__visits){.node = frame->user}) ||
                       !tmill__map_put(&self->places, frame->user, place);
    }
    if (self->failed) return;
    self->visits.at[place].count++;
    self->visits.at[place].inclusive += time - frame->start;
    self->visits.at[place].exclusive += time - frame->start - frame->children;
}

static void end_team(fork_location *self, uint64_t time) {
    const open_team team = self->teams.at[--self->teams.count];
    if (self->is_main) add_fork(self, team.key, (team_fork){time, team.root});
}

static void read_team(void *job, tmill__frame *frame, uint32_t i) {
    fork_location *self = job;
    const tmill__batch *batch = self->batch;
    if (batch->kind[i] == TMILL_EV_THREAD_TEAM_END && self->teams.count) end_team(self, batch->time[i]);
    if (batch->kind[i] != TMILL_EV_THREAD_TEAM_BEGIN) return;
    open_team team = {team_key(batch->words.at[batch->ref[i]]), frame->user, caller_in_team(self, frame->user)};
    if (!self->is_main && !self->teams.count) team.root = find_fork(self->forks, team.key, batch->time[i], team.root);
    self->failed = self->failed || !TMILL_PUSH(self->teams, team);
}

static fork_location *resume(void *worker, tmill__location_state *state) {
    fork_location *self = state->job_state;
    self->reader = worker;
    const fork_scan *shared = self->reader->shared;
    const uint32_t process = shared->processes.of[state->location->index];
    self->forks = &shared->forks[process];
    self->is_main = tmill__main_thread(&shared->processes, process) == state->location;
    return self;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *state, tmill__batch *batch) {
    fork_location *self = resume(worker, state);
    self->batch = batch;
    const tmill_status status =
        tmill__pair(&state->pairer, batch, 0, batch->count, self, enter, leave, read_team, task->err);
    return self->failed ? tmill__no_memory(task->err) : status;
}

/* As in a profile, a call that is never left lasts until its location's last event. A worker's visits take the place of
 * those in the profile, with the nodes of the paths for now. */
static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *state) {
    fork_location *self = resume(worker, state);
    for (size_t depth = tmill__pairer_depth(&state->pairer); depth; depth--) {
        tmill__frame *frame = &state->pairer.frames.at[depth];
        frame[-1].children += state->latest - frame->start;
        leave(self, frame, depth, state->latest, 0, true);
    }
    while (self->teams.count) end_team(self, state->latest);
    tmill__location_profile *own = &self->reader->shared->profile->locations[state->location->index];
    if (!self->is_main) {
        if (own->visits.capacity) free(own->visits.at);
        own->visits.at = self->visits.at;
        own->visits.count = self->visits.count;
        own->visits.capacity = self->visits.capacity;
        self->visits.at = NULL;
    }
    return self->failed ? tmill__no_memory(task->err) : TMILL_OK;
}

static bool start(void *worker, void *shared) {
    ((fork_reader *)worker)->shared = shared;
    return true;
}

static void stop(void *worker) { tmill__map_free(&((fork_reader *)worker)->known_paths); }

static void free_state(void *state) {
    fork_location *self = state;
    free(self->teams.at);
    free(self->visits.at);
    tmill__map_free(&self->places);
}

static tmill_status scan(const tmill__run *run, fork_scan *shared, tmill__locations locations, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(fork_reader),
                                   .state_size = sizeof(fork_location),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_state,
                                   .feed = feed,
                                   .finish = finish};
    tmill__selection selection = *run->selection;
    tmill__run part = *run;
    selection.locations = locations;
    part.selection = &selection;
    return locations.count ? tmill__scan_all(&part, &job, shared, err) : TMILL_OK;
}

/* Lists the selected threads with calls that are not their process's main thread, and the main threads of those. */
static bool choose_threads(const fork_scan *shared, const tmill__locations *selected, tmill__locations *mains,
                           tmill__locations *workers) {
    const tmill__processes *processes = &shared->processes;
    bool *has_workers = calloc(processes->list.count + 1, sizeof *has_workers), ok = has_workers != NULL;
    for (size_t i = 0; ok && i < selected->count; i++) {
        const tmill__location *location = selected->at[i];
        if (tmill__main_thread(processes, processes->of[location->index]) == location ||
            tmill__kind_of_location(location->def) != TMILL_CPU_LOCATION ||
            !shared->profile->locations[location->index].visits.count)
            continue;
        has_workers[processes->of[location->index]] = true;
        ok = TMILL_PUSH(*workers, location);
    }
    for (size_t i = 0; ok && i < selected->count; i++) {
        const uint32_t process = processes->of[selected->at[i]->index];
        if (has_workers[process] && tmill__main_thread(processes, process) == selected->at[i])
            ok = TMILL_PUSH(*mains, selected->at[i]);
    }
    free(has_workers);
    return ok;
}

static bool find_parallel_regions(fork_scan *shared) {
    const tmill__defs *defs = &shared->profile->trace->defs;
    const tmill__def_region *region = NULL;
    bool ok = true;
    for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));)
        if (region->region_role == TMILL_ROLE_PARALLEL)
            ok = tmill__id_map_put(&shared->parallel_regions, region->self, 0);
    return ok;
}

static bool number_as_in_profile(const fork_scan *shared, const tmill__locations *workers) {
    const tmill__call_tree *tree = &shared->paths.tree;
    uint32_t *numbers = calloc(tree->nodes.count, sizeof *numbers);
    bool ok = numbers && !tree->failed;
    for (size_t node = 1; ok && node < tree->nodes.count; node++) {
        numbers[node] =
            tmill__profile_child(shared->profile, numbers[tree->nodes.at[node].parent], tree->nodes.at[node].region);
        ok = numbers[node] != 0;
    }
    for (size_t i = 0; ok && i < workers->count; i++) {
        const tmill__location_profile *own = &shared->profile->locations[workers->at[i]->index];
        for (size_t k = 0; k < own->visits.count; k++) own->visits.at[k].node = numbers[own->visits.at[k].node];
    }
    free(numbers);
    return ok;
}

tmill_status tmill__move_workers_under_forks(const tmill__run *run, tmill__profile *profile, tmill_error *err) {
    fork_scan shared = {.profile = profile};
    tmill__locations mains = {0}, workers = {0};
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&profile->trace->diagnostics);
    const bool ok = tmill__paths_init(&shared.paths, run->selection) &&
                    tmill__processes_find(&shared.processes, profile->trace) && find_parallel_regions(&shared) &&
                    choose_threads(&shared, &run->selection->locations, &mains, &workers);
    shared.forks = calloc(shared.processes.list.count + 1, sizeof *shared.forks);
    tmill_status status = ok && shared.forks ? scan(run, &shared, mains, err) : tmill__no_memory(err);
    size_t kept = 0;
    for (size_t i = 0; shared.forks && i < workers.count; i++)
        if (shared.forks[shared.processes.of[workers.at[i]->index]].lists.count) workers.at[kept++] = workers.at[i];
    workers.count = kept;
    if (status == TMILL_OK) status = scan(run, &shared, workers, err);
    if (status == TMILL_OK && kept && !number_as_in_profile(&shared, &workers)) status = tmill__no_memory(err);
    tmill__rewind_diagnostics(&profile->trace->diagnostics, &before);
    for (size_t i = 0; shared.forks && i < shared.processes.list.count; i++) {
        for (size_t k = 0; k < shared.forks[i].lists.count; k++) free(shared.forks[i].lists.at[k].at);
        free(shared.forks[i].lists.at);
        tmill__map_free(&shared.forks[i].list_of);
    }
    free(shared.forks);
    free(mains.at);
    free(workers.at);
    tmill__id_map_free(&shared.parallel_regions);
    tmill__processes_free(&shared.processes);
    tmill__paths_free(&shared.paths);
    return status;
}
