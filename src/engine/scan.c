/* The scheduler.
 *
 * One lock guards which task is next in each partition and which tasks are done. A partition's tasks are taken in
 * order, so a task waits only for earlier ones, which already have a thread: the earliest task that is not done can
 * always go on. A task waits for two things. A slice needs the location's state from the slice before, and a task that
 * writes needs its turn. The first failure is kept and wakes every thread that waits. */
#include "engine/scan.h"

#include "engine/read_ahead.h"
#include "engine/threads.h"

#include <assert.h>
#include <sched.h>

enum { MOST_AHEAD = 128 }; /* batches that a thread decodes while it waits for a location state */
enum { YIELDS = 2000 };    /* before a wait sleeps, since waking again is slow */

typedef struct {
    _Atomic(tmill__location_state *) location_state; /* handed over by the slice before */
    bool done;
} task_state;

typedef struct {
    atomic_size_t next; /* the task to be taken */
    atomic_size_t turn; /* the first that is not done */
} partition_state;

typedef struct {
    struct tmill__scan *scan;
    pthread_t thread;
    void *state, *cursor;
    tmill__location_state *location_state;
    tmill__batch batches[MOST_AHEAD];
    size_t partition; /* SIZE_MAX before the first */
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
    task_state *tasks;
    partition_state *partitions;
    size_t *order;         /* the partitions that this process takes, the largest first */
    size_t share, started; /* how many those are, and how many have had a thread */
    uint64_t done, total;
    tmill__read_ahead *read_ahead; /* NULL until a task finds its input on the disk */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic(tmill_status) status;
    tmill_error *err;
} scan;

tmill_status tmill__run_check(const tmill__run *run, tmill_error *err) { return tmill__check_cancel(run->cancel, err); }

tmill_status tmill__run_commit(const tmill__run *run, tmill__stage *stage, tmill_status status, tmill_error *err) {
    bool commits = tmill__is_leader(run->rank_group) && stage->hidden[0];
    if (status == TMILL_OK && commits) status = tmill__run_check(run, err);
    if (status == TMILL_OK && commits) status = tmill__stage_commit(stage, err);
    return tmill__ranks_agree(run->rank_group, status, err);
}

bool tmill__task_has_turn(const tmill__task *task) {
    return task->scan->partitions[task->partition].turn == task->planned;
}

bool tmill__task_is_awaited(const tmill__task *task) {
    return !task->ends_location && task->scan->partitions[task->partition].next > task->planned + 1;
}

static bool has_location_state(const tmill__task *task) {
    return task->scan->tasks[task->planned].location_state != NULL;
}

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

static void clear_state(const tmill__job *job, tmill__location_state *location_state) {
    if (job->free_state) job->free_state(location_state->job_state);
    memset(location_state->job_state, 0, job->state_size);
}

static void free_location_state(const tmill__job *job, tmill__location_state *location_state) {
    if (!location_state) return;
    if (location_state->job_state) clear_state(job, location_state);
    free(location_state->job_state);
    tmill__location_state_free(location_state);
    free(location_state);
}

static bool start_location_state(worker *self, const tmill__location *location) {
    const tmill__job *job = self->scan->job;
    if (!self->location_state && (self->location_state = calloc(1, sizeof *self->location_state)))
        self->location_state->job_state = calloc(1, job->state_size + 1);
    if (!self->location_state || !self->location_state->job_state ||
        !tmill__location_start(self->location_state, self->scan->run->selection, location,
                               job->as_stored ? TMILL_AS_STORED : TMILL_AS_CALLS))
        return false;
    self->location_state->unwinder.at.skips_samples = job->skips_samples;
    return true;
}

static tmill_status decode(worker *self, tmill__batch *batch) {
    scan *all = self->scan;
    tmill_status status = all->status == TMILL_OK ? tmill__run_check(all->run, &self->err) : all->status;
    if (status != TMILL_OK) return status;
    if (!tmill__batch_reset(batch, TMILL_BATCH_EVENTS)) return tmill__no_memory(&self->err);
    return all->trace->format->next(self->cursor, batch, &self->err);
}

static tmill_status feed(worker *self, const tmill__task *task, tmill__batch *batch) {
    tmill_status status = tmill__location_select(self->location_state, &batch, &self->err);
    if (status != TMILL_OK || !batch->count) return status;
    self->events += batch->count;
    return self->scan->job->feed(self->state, task, self->location_state, batch);
}

static tmill_status finish_location(worker *self, const tmill__task *task) {
    const tmill__job *job = self->scan->job;
    tmill__batch *rest = NULL;
    tmill_status status = tmill__location_drain(self->location_state, &rest, &self->err);
    if (rest) self->events += rest->count;
    if (rest) status = job->feed(self->state, task, self->location_state, rest);
    if (status == TMILL_OK && job->finish) status = job->finish(self->state, task, self->location_state);
    tmill__location_finish(self->location_state);
    if (!job->keeps_state) clear_state(job, self->location_state);
    self->locations++;
    return status;
}

/* Takes over the location state from the slice before, and decodes ahead until it comes. */
static tmill_status catch_up(worker *self, const tmill__task *task) {
    tmill_status status = TMILL_OK;
    size_t ahead = 0;
    while (ahead < MOST_AHEAD && !has_location_state(task)) {
        status = decode(self, &self->batches[ahead]);
        if (status != TMILL_OK || !self->batches[ahead].count) break;
        ahead++;
    }
    if (status == TMILL_OK) status = wait_for(task, has_location_state);
    if (status != TMILL_OK) return status;
    free_location_state(self->scan->job, self->location_state);
    self->location_state = atomic_exchange(&self->scan->tasks[task->planned].location_state, NULL);
    assert(self->location_state->location == task->location);
    if (self->scan->job->take_over) status = self->scan->job->take_over(self->state, task, self->location_state);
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
        status = start_location_state(self, range->location)
                     ? tmill__location_resume(self->location_state, self->cursor, &self->err)
                     : tmill__no_memory(&self->err);
    while (status == TMILL_OK && !self->location_state->over) {
        status = decode(self, &self->batches[0]);
        if (status != TMILL_OK || !self->batches[0].count) break;
        status = feed(self, task, &self->batches[0]);
    }
    if (status != TMILL_OK) return status;
    if (task->ends_location) return finish_location(self, task);
    pthread_mutex_lock(&all->lock);
    assert(!task->ends_partition && !all->tasks[task->planned + 1].location_state);
    all->tasks[task->planned + 1].location_state = self->location_state;
    self->location_state = NULL;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    return TMILL_OK;
}

static tmill_status run_task(worker *self, size_t at) {
    scan *all = self->scan;
    const tmill__planned_task *planned = &all->plan->tasks.at[at];
    const tmill__location *const *locations = all->plan->locations.at + planned->first;
    tmill__task task = {
        .partition = planned->partition,
        .location = locations[planned->count - 1],
        .starts_location = planned->end_chunk == 0 || planned->first_chunk == locations[0]->first_chunk,
        .ends_location = planned->end_chunk == 0 || planned->end_chunk == locations[0]->chunks,
        .ends_partition = at + 1 == all->plan->partitions.at[planned->partition].end,
        .err = &self->err,
        .scan = all,
        .planned = at,
    };
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < planned->count; i++) {
        const tmill__range range = tmill__task_range(all->plan, planned, i);
        status = read_range(self, &task, &range);
    }
    if (status == TMILL_OK && all->job->flush) status = all->job->flush(self->state, &task);
    /* Of several faults in a partition, the earliest is the one to report, whichever thread meets its own first. */
    if (status != TMILL_OK) (void)tmill__task_wait_turn(&task);
    return status;
}

static size_t tasks_left(const scan *all, size_t partition) {
    return partition == SIZE_MAX ? 0 : all->plan->partitions.at[partition].end - all->partitions[partition].next;
}

/* Keeps the present partition, or starts the next, or joins the one with most tasks left. The caller holds the lock.
 * False when no work is left. */
static bool choose_partition(worker *self) {
    scan *all = self->scan;
    if (tasks_left(all, self->partition)) return true;
    if (all->started < all->share) self->partition = all->order[all->started++];
    for (unsigned i = 0, joining = !tasks_left(all, self->partition); joining && i < all->worker_count; i++)
        if (tasks_left(all, all->workers[i].partition) > tasks_left(all, self->partition))
            self->partition = all->workers[i].partition;
    return tasks_left(all, self->partition) > 0;
}

/* A location is read only as far as a window's end, and where that lies is not known before. */
static bool may_read_ahead(const scan *all) {
    return all->trace->format->prefetch && all->run->selection->until == UINT64_MAX;
}

static void *work(void *argument) {
    worker *self = argument;
    scan *all = self->scan;
    pthread_mutex_lock(&all->lock);
    while (all->status == TMILL_OK && choose_partition(self)) {
        partition_state *partition = &all->partitions[self->partition];
        size_t at = partition->next++;
        if (all->read_ahead)
            tmill__read_ahead_advance(all->read_ahead, at, all->order + all->started, all->share - all->started);
        const bool watches = !all->read_ahead && may_read_ahead(all);
        pthread_mutex_unlock(&all->lock);
        const uint64_t fetched = watches ? tmill__bytes_from_storage() : 0;
        tmill_status status = run_task(self, at);
        const bool was_cold =
            watches && tmill__bytes_from_storage() - fetched > all->plan->tasks.at[at].estimated_bytes / 2;
        pthread_mutex_lock(&all->lock);
        if (was_cold && !all->read_ahead)
            all->read_ahead = tmill__read_ahead_start(all->trace, all->plan, all->worker_count);
        if (status == TMILL_OK && all->run->rank_group && all->run->rank_group->hears_alarm(all->run->rank_group))
            status = tmill__fail(&self->err, TMILL_ERR_CANCELLED, NULL, TMILL_NO_OFFSET, "interrupted");
        if (status == TMILL_OK) {
            assert(!all->tasks[at].done && partition->turn <= at);
            all->tasks[at].done = true;
            while (partition->turn < partition->next && all->tasks[partition->turn].done) partition->turn++;
            all->done += all->plan->tasks.at[at].estimated_bytes;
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

static bool report_share(const scan *all) {
    const tmill__plan *plan = all->plan;
    tmill__locations share = {0};
    bool ok = true;
    for (size_t i = 0; i < all->share; i++) {
        const tmill__partition *partition = &plan->partitions.at[all->order[i]];
        const tmill__planned_task *last = &plan->tasks.at[partition->end - 1];
        for (size_t at = plan->tasks.at[partition->first].first; ok && at < last->first + last->count; at++)
            ok = TMILL_PUSH(share, plan->locations.at[at]);
    }
    if (ok) all->run->share_chosen(all->run->context, &share);
    free(share.at);
    return ok;
}

static bool prepare(scan *all, void *context) {
    const tmill__plan *plan = all->plan;
    unsigned threads = (unsigned)TMILL_MIN(all->run->threads, plan->tasks.count);
    all->tasks = calloc(plan->tasks.count + 1, sizeof *all->tasks);
    all->partitions = calloc(plan->partitions.count + 1, sizeof *all->partitions);
    all->order = calloc(plan->partitions.count + 1, sizeof *all->order);
    all->workers = calloc((size_t)threads + 1, sizeof *all->workers);
    if (!all->tasks || !all->partitions || !all->order || !all->workers) return false;
    const tmill__rank_group *rank_group = all->run->rank_group;
    all->share =
        tmill__plan_share(plan, rank_group ? rank_group->rank : 0, rank_group ? rank_group->size : 1, all->order);
    if (all->share == SIZE_MAX || (rank_group && all->run->share_chosen && !report_share(all))) return false;
    for (size_t i = 0; i < all->share; i++) {
        const tmill__partition *partition = &plan->partitions.at[all->order[i]];
        all->partitions[all->order[i]].next = partition->first;
        all->partitions[all->order[i]].turn = partition->first;
        for (size_t planned = partition->first; planned < partition->end; planned++)
            all->total += plan->tasks.at[planned].estimated_bytes;
    }
    do {
        worker *self = &all->workers[all->worker_count];
        self->scan = all;
        self->partition = SIZE_MAX;
        self->state = calloc(1, all->job->worker_size + 1);
        if (!self->state) return false;
        all->worker_count++;
        if (all->job->start && !all->job->start(self->state, context)) return false;
    } while (all->worker_count < threads);
    return true;
}

/* A missing file has a size of 0, so it would be met last. Looking at those first makes the job fail at once. */
static tmill_status try_empty_locations(scan *all, worker *self) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && !all->trace->options.salvage && i < all->plan->locations.count; i++) {
        const tmill__location *location = all->plan->locations.at[i];
        if (location->estimated_bytes) continue;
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
        free_location_state(all->job, self->location_state);
        free(self->state);
    }
    for (size_t i = 0; all->tasks && i < all->plan->tasks.count; i++)
        free_location_state(all->job, all->tasks[i].location_state);
    free(all->tasks);
    free(all->partitions);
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
    if (status == TMILL_OK && tmill__is_leader(run->rank_group)) status = try_empty_locations(&all, &all.workers[0]);
    if (!tmill__is_leader(run->rank_group)) tmill__diagnostics_forget(&all.trace->diagnostics, ~0U);
    if (status == TMILL_OK) {
        unsigned running = 1; /* the result is the same if the system grants fewer threads */
        while (running < all.worker_count &&
               tmill__start_thread(&all.workers[running].thread, work, &all.workers[running]))
            running++;
        work(&all.workers[0]);
        while (--running) pthread_join(all.workers[running].thread, NULL);
        tmill__read_ahead_stop(all.read_ahead);
        status = all.status;
        assert(status != TMILL_OK || all.done == all.total);
    }
    clean_up(&all);
    if (run->rank_group && status != TMILL_OK && status != TMILL_ERR_CANCELLED)
        run->rank_group->raise_alarm(run->rank_group);
    status = tmill__ranks_agree(run->rank_group, status, err);
    if (status != TMILL_OK) return status;
    return tmill__ranks_agree(run->rank_group,
                              tmill__ranks_reduce(run->rank_group, &all.trace->diagnostics, tmill__diagnostics_pack,
                                                  tmill__diagnostics_merge, err),
                              err);
}

tmill_status tmill__scan_all(const tmill__run *run, const tmill__job *job, void *context, tmill_error *err) {
    tmill__plan plan = {0};
    bool planned = tmill__plan_shares(&plan, &run->selection->locations, run->rank_group ? run->rank_group->size : 1);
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
    alone.rank_group = NULL;
    return tmill__scan_all(&alone, job, context, err);
}
