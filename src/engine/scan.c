#include "engine/scan.h"

#include <sched.h>

enum { MOST_AHEAD = 128 }; /* batches that a thread decodes while it waits for a walk */
enum { YIELDS = 2000 };    /* before a wait sleeps, since waking again is slow */

typedef struct {
    _Atomic(tmill__walk *) walk; /* handed over by the slice before */
    bool done;
} step_state;

typedef struct {
    atomic_size_t next; /* the step to be taken */
    atomic_size_t turn; /* the first that is not done */
} chain_state;

typedef struct {
    struct tmill__scan *scan;
    pthread_t thread;
    void *state, *cursor;
    tmill__walk *walk;
    tmill__batch batches[MOST_AHEAD];
    size_t chain; /* SIZE_MAX before the first */
    uint64_t locations, events;
    tmill_error err;
} worker;

typedef struct tmill__scan {
    const tmill__run *run;
    const tmill__plan *plan;
    const tmill__job *job;
    tmill__trace *trace;
    worker *workers;
    unsigned worker_count;
    step_state *steps;
    chain_state *chains;
    size_t *order, share, started; /* the chains that this process takes, the heaviest first */
    uint64_t done, total;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic(tmill_status) status;
    tmill_error *err;
} scan;

unsigned tmill__usual_threads(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

tmill_status tmill__run_check(const tmill__run *run, tmill_error *err) { return tmill__check_cancel(run->cancel, err); }

tmill_status tmill__run_commit(const tmill__run *run, tmill__stage *stage, tmill_status status, tmill_error *err) {
    bool commits = tmill__is_leader(run->team) && stage->hidden[0];
    if (status == TMILL_OK && commits) status = tmill__run_check(run, err);
    if (status == TMILL_OK && commits) status = tmill__stage_commit(stage, err);
    return tmill__team_agree(run->team, status, err);
}

bool tmill__task_has_turn(const tmill__task *task) { return task->scan->chains[task->chain].turn == task->step; }

bool tmill__task_is_awaited(const tmill__task *task) {
    return !task->ends_location && task->scan->chains[task->chain].next > task->step + 1;
}

static bool has_walk(const tmill__task *task) { return task->scan->steps[task->step].walk != NULL; }

static tmill_status wait_for(const tmill__task *task, bool (*ready)(const tmill__task *)) {
    scan *all = task->scan;
    for (unsigned i = 0; i < YIELDS && !ready(task); i++) sched_yield();
    if (ready(task)) return TMILL_OK;
    pthread_mutex_lock(&all->lock);
    while (all->status == TMILL_OK && !ready(task)) pthread_cond_wait(&all->changed, &all->lock);
    pthread_mutex_unlock(&all->lock);
    return all->status;
}

tmill_status tmill__task_wait_turn(const tmill__task *task) { return wait_for(task, tmill__task_has_turn); }

static void clear_state(const tmill__job *job, tmill__walk *walk) {
    if (job->free_state) job->free_state(walk->state);
    memset(walk->state, 0, job->state_size);
}

static void free_walk(const tmill__job *job, tmill__walk *walk) {
    if (!walk) return;
    if (walk->state) clear_state(job, walk);
    free(walk->state);
    tmill__walk_free(walk);
    free(walk);
}

static bool start_walk(worker *self, const tmill__location *location) {
    const tmill__job *job = self->scan->job;
    if (!self->walk && (self->walk = calloc(1, sizeof *self->walk))) self->walk->state = calloc(1, job->state_size + 1);
    return self->walk && self->walk->state &&
           tmill__walk_start(self->walk, self->scan->run->selection, location, job->as_stored);
}

static tmill_status decode(worker *self, tmill__batch *batch) {
    scan *all = self->scan;
    tmill_status status = all->status == TMILL_OK ? tmill__run_check(all->run, &self->err) : all->status;
    if (status != TMILL_OK) return status;
    if (!tmill__batch_reset(batch, TMILL_BATCH_EVENTS)) return tmill__no_memory(&self->err);
    return all->trace->format->next(self->cursor, batch, &self->err);
}

static tmill_status feed(worker *self, const tmill__task *task, tmill__batch *batch) {
    tmill_status status = tmill__walk_step(self->walk, &batch, &self->err);
    if (status != TMILL_OK || !batch->count) return status;
    self->events += batch->count;
    return self->scan->job->feed(self->state, task, self->walk, batch);
}

/* Takes over the walk from the slice before, and decodes ahead until it comes. */
static tmill_status catch_up(worker *self, const tmill__task *task) {
    tmill_status status = TMILL_OK;
    size_t ahead = 0;
    while (ahead < MOST_AHEAD && !has_walk(task)) {
        status = decode(self, &self->batches[ahead]);
        if (status != TMILL_OK || !self->batches[ahead].count) break;
        ahead++;
    }
    if (status == TMILL_OK) status = wait_for(task, has_walk);
    if (status != TMILL_OK) return status;
    free_walk(self->scan->job, self->walk);
    self->walk = atomic_exchange(&self->scan->steps[task->step].walk, NULL);
    for (size_t i = 0; status == TMILL_OK && i < ahead; i++) status = feed(self, task, &self->batches[i]);
    return status;
}

static tmill_status read_range(worker *self, const tmill__task *task, const tmill__range *range) {
    scan *all = self->scan;
    tmill_status status = all->trace->format->seek(all->trace, range, &self->cursor, &self->err);
    if (status != TMILL_OK) return status;
    if (!task->starts_location)
        status = catch_up(self, task);
    else
        status = start_walk(self, range->location) ? tmill__walk_resume(self->walk, self->cursor, &self->err)
                                                   : tmill__no_memory(&self->err);
    while (status == TMILL_OK && !self->walk->over) {
        status = decode(self, &self->batches[0]);
        if (status != TMILL_OK || !self->batches[0].count) break;
        status = feed(self, task, &self->batches[0]);
    }
    if (status != TMILL_OK) return status;
    if (task->ends_location) {
        if (all->job->finish) status = all->job->finish(self->state, task, self->walk);
        tmill__walk_finish(self->walk);
        if (!all->job->keeps_state) clear_state(all->job, self->walk);
        self->locations++;
        return status;
    }
    pthread_mutex_lock(&all->lock);
    all->steps[task->step + 1].walk = self->walk;
    self->walk = NULL;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    return TMILL_OK;
}

static tmill_status run_step(worker *self, size_t at) {
    scan *all = self->scan;
    const tmill__step *step = &all->plan->steps.at[at];
    const tmill__location *const *locations = all->plan->locations.at + step->first;
    tmill__task task = {
        .chain = step->chain,
        .location = locations[step->count - 1],
        .starts_location = step->end_piece == 0 || step->first_piece == locations[0]->first_piece,
        .ends_location = step->end_piece == 0 || step->end_piece == locations[0]->pieces,
        .ends_chain = at + 1 == all->plan->chains.at[step->chain].end,
        .err = &self->err,
        .scan = all,
        .step = at,
    };
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < step->count; i++) {
        uint64_t end = step->end_piece ? step->end_piece : locations[i]->pieces;
        uint64_t first = step->end_piece ? step->first_piece : locations[i]->first_piece;
        status = read_range(self, &task, &(tmill__range){locations[i], first, end, false});
    }
    if (status == TMILL_OK && all->job->flush) status = all->job->flush(self->state, &task);
    /* Of several faults in a chain, the earliest is the one to report, whichever thread meets its own first. */
    if (status != TMILL_OK) (void)tmill__task_wait_turn(&task);
    return status;
}

static size_t steps_left(const scan *all, size_t chain) {
    return chain == SIZE_MAX ? 0 : all->plan->chains.at[chain].end - all->chains[chain].next;
}

/* Under the lock. False when no work is left. */
static bool choose_chain(worker *self) {
    scan *all = self->scan;
    if (steps_left(all, self->chain)) return true;
    if (all->started < all->share) self->chain = all->order[all->started++];
    for (unsigned i = 0, joining = !steps_left(all, self->chain); joining && i < all->worker_count; i++)
        if (steps_left(all, all->workers[i].chain) > steps_left(all, self->chain)) self->chain = all->workers[i].chain;
    return steps_left(all, self->chain) > 0;
}

static void *work(void *argument) {
    worker *self = argument;
    scan *all = self->scan;
    pthread_mutex_lock(&all->lock);
    while (all->status == TMILL_OK && choose_chain(self)) {
        chain_state *chain = &all->chains[self->chain];
        size_t at = chain->next++;
        pthread_mutex_unlock(&all->lock);
        tmill_status status = run_step(self, at);
        pthread_mutex_lock(&all->lock);
        if (status == TMILL_OK && all->run->team && all->run->team->hears_alarm(all->run->team))
            status = tmill__fail(&self->err, TMILL_ERR_CANCELLED, NULL, TMILL_NO_OFFSET, "interrupted");
        if (status == TMILL_OK) {
            all->steps[at].done = true;
            while (chain->turn < chain->next && all->steps[chain->turn].done) chain->turn++;
            all->done += all->plan->steps.at[at].weight;
            if (all->run->progress) all->run->progress(all->run->context, all->done, all->total);
        } else if (all->status == TMILL_OK) {
            all->status = status;
            if (all->err) *all->err = self->err;
        }
        pthread_cond_broadcast(&all->changed);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

/* Linux may leave a new thread on its parent's core for longer than a short job lasts. So it is moved, then let go. */
static bool start(worker *self) {
    cpu_set_t allowed, others;
    if (pthread_create(&self->thread, NULL, work, self)) return false;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed)) return true;
    others = allowed;
    CPU_CLR((size_t)here, &others);
    if (!pthread_setaffinity_np(self->thread, sizeof others, &others))
        pthread_setaffinity_np(self->thread, sizeof allowed, &allowed);
    return true;
}

static bool tell_share(const scan *all) {
    const tmill__plan *plan = all->plan;
    tmill__locations share = {0};
    bool ok = true;
    for (size_t i = 0; i < all->share; i++) {
        const tmill__chain *chain = &plan->chains.at[all->order[i]];
        const tmill__step *last = &plan->steps.at[chain->end - 1];
        for (size_t at = plan->steps.at[chain->first].first; ok && at < last->first + last->count; at++)
            ok = TMILL_PUSH(share, plan->locations.at[at]);
    }
    if (ok) all->run->share_chosen(all->run->context, &share);
    free(share.at);
    return ok;
}

static bool prepare(scan *all, void *context) {
    const tmill__plan *plan = all->plan;
    unsigned threads = (unsigned)TMILL_MIN(all->run->threads, plan->steps.count);
    all->steps = calloc(plan->steps.count + 1, sizeof *all->steps);
    all->chains = calloc(plan->chains.count + 1, sizeof *all->chains);
    all->order = calloc(plan->chains.count + 1, sizeof *all->order);
    all->workers = calloc((size_t)threads + 1, sizeof *all->workers);
    if (!all->steps || !all->chains || !all->order || !all->workers) return false;
    const tmill__team *team = all->run->team;
    all->share = tmill__plan_share(plan, team ? team->rank : 0, team ? team->size : 1, all->order);
    if (all->share == SIZE_MAX || (team && all->run->share_chosen && !tell_share(all))) return false;
    for (size_t i = 0; i < all->share; i++) {
        const tmill__chain *chain = &plan->chains.at[all->order[i]];
        all->chains[all->order[i]].next = chain->first;
        all->chains[all->order[i]].turn = chain->first;
        for (size_t step = chain->first; step < chain->end; step++) all->total += plan->steps.at[step].weight;
    }
    do {
        worker *self = &all->workers[all->worker_count];
        self->scan = all;
        self->chain = SIZE_MAX;
        self->state = calloc(1, all->job->worker_size + 1);
        if (!self->state) return false;
        all->worker_count++;
        if (all->job->start && !all->job->start(self->state, context)) return false;
    } while (all->worker_count < threads);
    return true;
}

/* A missing file weighs nothing and would be met last. Look first, so that the job fails at once. */
static tmill_status try_weightless(scan *all, worker *self) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && !all->trace->options.salvage && i < all->plan->locations.count; i++) {
        const tmill__location *location = all->plan->locations.at[i];
        if (location->weight) continue;
        status =
            all->trace->format->seek(all->trace, &(tmill__range){location, 0, 1, false}, &self->cursor, &self->err);
    }
    if (status != TMILL_OK && all->err) *all->err = self->err;
    return status;
}

static void clean_up(scan *all) {
    for (unsigned i = 0; i < all->worker_count; i++) {
        worker *self = &all->workers[i];
        if (all->run->thread_done) all->run->thread_done(all->run->context, i, self->locations, self->events);
        if (all->job->stop) all->job->stop(self->state);
        if (self->cursor) all->trace->format->close_cursor(self->cursor);
        for (size_t k = 0; k < MOST_AHEAD; k++) tmill__batch_free(&self->batches[k]);
        free_walk(all->job, self->walk);
        free(self->state);
    }
    for (size_t i = 0; all->steps && i < all->plan->steps.count; i++) free_walk(all->job, all->steps[i].walk);
    free(all->steps);
    free(all->chains);
    free(all->order);
    free(all->workers);
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->lock);
}

tmill_status tmill__scan(const tmill__run *run, const tmill__plan *plan, const tmill__job *job, void *context,
                         tmill_error *err) {
    scan all = {.run = run, .plan = plan, .job = job, .trace = run->selection->trace, .err = err};
    pthread_mutex_init(&all.lock, NULL);
    pthread_cond_init(&all.changed, NULL);
    tmill_status status = prepare(&all, context) ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK && tmill__is_leader(run->team)) status = try_weightless(&all, &all.workers[0]);
    if (!tmill__is_leader(run->team)) tmill__notes_forget(&all.trace->notes, ~0U);
    if (status == TMILL_OK) {
        unsigned running = 1; /* the result is the same if the system grants fewer threads */
        while (running < all.worker_count && start(&all.workers[running])) running++;
        work(&all.workers[0]);
        while (--running) pthread_join(all.workers[running].thread, NULL);
        status = all.status;
    }
    clean_up(&all);
    if (run->team && status != TMILL_OK && status != TMILL_ERR_CANCELLED) run->team->raise_alarm(run->team);
    status = tmill__team_agree(run->team, status, err);
    if (status != TMILL_OK) return status;
    return tmill__team_agree(
        run->team, tmill__team_reduce(run->team, &all.trace->notes, tmill__notes_pack, tmill__notes_merge, err), err);
}

tmill_status tmill__scan_all(const tmill__run *run, const tmill__job *job, void *context, tmill_error *err) {
    tmill__plan plan = {0};
    bool planned = tmill__plan_shares(&plan, &run->selection->locations, run->team ? run->team->size : 1);
    tmill_status status = planned ? tmill__scan(run, &plan, job, context, err) : tmill__no_memory(err);
    tmill__plan_free(&plan);
    return status;
}

tmill_status tmill__scan_unfiltered(const tmill__run *run, const tmill__locations *locations, const tmill__job *job,
                                    void *context, tmill_error *err) {
    static const tmill__filter none;
    const tmill__selection whole = {
        .trace = run->selection->trace, .filter = &none, .locations = *locations, .until = UINT64_MAX};
    tmill__run alone = *run;
    alone.selection = &whole;
    alone.team = NULL;
    return tmill__scan_all(&alone, job, context, err);
}
