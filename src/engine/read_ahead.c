/* Workers put runs of tasks in a queue, and the readers take them in that order. A partition's run is added only when
 * half of the lead is used up, since the system's own read-ahead starts afresh, and slowly, each time a file is opened.
 */
#include "engine/read_ahead.h"

#include "engine/threads.h"

#include <assert.h>
#include <sys/resource.h>

enum { READERS = 2 }; /* so that the disk still has work while one of them copies, or waits for a core */

typedef struct {
    size_t first, end; /* in the plan's tasks, all of one partition */
} task_run;

typedef struct {
    size_t taken, queued; /* the first task that no worker has taken, and the first that is not in the queue */
} partition_progress;

struct tmill__read_ahead {
    tmill__trace *trace;
    const tmill__plan *plan;
    unsigned workers, running;
    pthread_t threads[READERS];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    partition_progress *partitions;
    task_run *queue; /* with a place for each task, since none is in two runs */
    size_t head, tail;
    bool stopping;
};

uint64_t tmill__bytes_from_storage(void) {
    enum { BLOCK_BYTES = 512 };
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) ? 0 : (uint64_t)usage.ru_inblock * BLOCK_BYTES;
}

/* Consecutive slices of a location are read in one go. */
static void read_run(const tmill__read_ahead *self, task_run run) {
    const tmill__planned_task *tasks = self->plan->tasks.at;
    for (size_t at = run.first; at < run.end; at++) {
        tmill__planned_task task = tasks[at];
        while (at + 1 < run.end && tasks[at + 1].first == task.first) task.end_chunk = tasks[++at].end_chunk;
        for (size_t i = 0; i < task.count; i++) {
            const tmill__range range = tmill__task_range(self->plan, &task, i);
            self->trace->format->prefetch(self->trace, &range);
        }
    }
}

static void *read_queue(void *argument) {
    tmill__read_ahead *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (self->head == self->tail) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        task_run run = self->queue[self->head++];
        run.first = TMILL_MAX(run.first, self->partitions[self->plan->tasks.at[run.first].partition].taken);
        pthread_mutex_unlock(&self->lock);
        read_run(self, run);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void free_read_ahead(tmill__read_ahead *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->partitions);
    free(self->queue);
    free(self);
}

tmill__read_ahead *tmill__read_ahead_start(tmill__trace *trace, const tmill__plan *plan, unsigned workers) {
    assert(trace->format->prefetch);
    tmill__read_ahead *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = (tmill__read_ahead){.trace = trace,
                                .plan = plan,
                                .workers = workers,
                                .partitions = calloc(plan->partitions.count + 1, sizeof *self->partitions),
                                .queue = calloc(plan->tasks.count + 1, sizeof *self->queue)};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    const unsigned readers = self->partitions && self->queue ? READERS : 0;
    while (self->running < readers && tmill__start_thread(&self->threads[self->running], read_queue, self))
        self->running++;
    if (self->running) return self;
    free_read_ahead(self);
    return NULL;
}

/* Queues what is missing of a partition's lead from task `next` on. Returns how many tasks the whole lead has. */
static size_t extend_lead(tmill__read_ahead *self, size_t partition, size_t next) {
    partition_progress *progress = &self->partitions[partition];
    const task_run run = {TMILL_MAX(progress->queued, next),
                          TMILL_MIN(next + TMILL_TASKS_AHEAD, self->plan->partitions.at[partition].end)};
    if (run.first < run.end && run.first - next <= TMILL_TASKS_AHEAD / 2) {
        assert(self->tail < self->plan->tasks.count);
        self->queue[self->tail++] = run;
        progress->queued = run.end;
        pthread_cond_signal(&self->changed);
    }
    return run.end - next;
}

void tmill__read_ahead_advance(tmill__read_ahead *self, size_t task, const size_t *coming, size_t coming_count) {
    const size_t partition = self->plan->tasks.at[task].partition;
    pthread_mutex_lock(&self->lock);
    self->partitions[partition].taken = task + 1;
    if (extend_lead(self, partition, task + 1) <= TMILL_TASKS_AHEAD / 2)
        for (size_t i = 0, tasks = 0; i < coming_count && tasks < (size_t)self->workers * TMILL_TASKS_AHEAD / 2; i++) {
            const size_t lead = extend_lead(self, coming[i], self->plan->partitions.at[coming[i]].first);
            tasks += TMILL_MIN(lead, TMILL_TASKS_AHEAD / 2); /* so that each worker's next partition gets its turn */
        }
    pthread_mutex_unlock(&self->lock);
}

void tmill__read_ahead_stop(tmill__read_ahead *self) {
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    while (self->running) pthread_join(self->threads[--self->running], NULL);
    free_read_ahead(self);
}
