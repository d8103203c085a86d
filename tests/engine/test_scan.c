/* The scheduler on a trace in memory, with any number of threads: the order of batches and of output, each task once,
 * and what a failure or a cancellation gives. */
#include "support/check.h"

#include "engine/scan.h"

#include <sched.h>

enum { LOCATIONS = 12, MOST_CHUNKS = 9, CHUNK_BYTES = 4000, MOST_TASKS = LOCATIONS * MOST_CHUNKS };

/* Each chunk of the trace is one event. Its time is its number in the whole trace, counted from 1. */
static uint64_t number_of(const tmill__location *location, uint64_t chunk) {
    return location->index * MOST_CHUNKS + chunk + 1;
}

typedef enum { NOWHERE, IN_DECODE, IN_FEED, IN_FLUSH, BY_CANCEL, FAULT_PLACES } fault_place;

typedef struct {
    fault_place fault;
    uint64_t faulty[2]; /* the events that fail */
    atomic_int cancel;
    atomic_uint flushes[MOST_TASKS], finishes[LOCATIONS];
    unsigned started, stopped;
    uint64_t done, total;
    tmill__words output[LOCATIONS]; /* by partition */
} experiment;

static tmill_status fail_if_faulty(experiment *all, fault_place place, uint64_t event, tmill_error *err) {
    if (event % 3 == 0) sched_yield(); /* so that threads overtake each other */
    if (event != all->faulty[0] && event != all->faulty[1]) return TMILL_OK;
    if (all->fault == BY_CANCEL) all->cancel = 1;
    return all->fault == place ? tmill__fail(err, TMILL_ERR_IO, "fault", event, "as planned") : TMILL_OK;
}

typedef struct {
    experiment *all;
    tmill__range range;
} cursor;

static tmill_status seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    if (!*opaque) *opaque = malloc(sizeof(cursor));
    CHECK(*opaque);
    *(cursor *)*opaque = (cursor){trace->state, *range};
    return TMILL_OK;
}

static tmill_status next(void *opaque, tmill__batch *batch, tmill_error *err) {
    cursor *self = opaque;
    if (self->range.first == self->range.end) return TMILL_OK;
    const uint64_t event = number_of(self->range.location, self->range.first++);
    CHECK(tmill__batch_add(batch, &(tmill__event){.kind = TMILL_EV_ENTER, .time = event}));
    return fail_if_faulty(self->all, IN_DECODE, event, err);
}

typedef struct {
    experiment *all;
    uint64_t events[MOST_TASKS]; /* of the present task */
    size_t count;
} worker;

static bool start(void *self, void *all) {
    ((worker *)self)->all = all;
    ((experiment *)all)->started++;
    return true;
}

static void stop(void *self) { ((worker *)self)->all->stopped++; }

static tmill_status feed(void *opaque, const tmill__task *task, tmill__location_state *state, tmill__batch *batch) {
    worker *self = opaque;
    uint64_t *chunks_fed = state->job_state;
    CHECK(batch->count == 1 && batch->time[0] == number_of(state->location, (*chunks_fed)++));
    self->events[self->count++] = batch->time[0];
    return fail_if_faulty(self->all, IN_FEED, batch->time[0], task->err);
}

static tmill_status finish(void *self, const tmill__task *task, tmill__location_state *state) {
    CHECK(*(const uint64_t *)state->job_state == state->location->chunks);
    ((worker *)self)->all->finishes[state->location->index]++;
    return TMILL_OK;
}

static tmill_status flush(void *opaque, const tmill__task *task) {
    worker *self = opaque;
    tmill_status status = TMILL_OK;
    self->all->flushes[task->planned]++;
    for (size_t i = 0; status == TMILL_OK && i < self->count; i++)
        status = fail_if_faulty(self->all, IN_FLUSH, self->events[i], task->err);
    if (status == TMILL_OK) status = tmill__task_wait_turn(task);
    if (status != TMILL_OK) return status;
    CHECK(tmill__task_has_turn(task));
    for (size_t i = 0; i < self->count; i++) CHECK(TMILL_PUSH(self->all->output[task->partition], self->events[i]));
    self->count = 0;
    return TMILL_OK;
}

static void progress(void *context, uint64_t done, uint64_t total) {
    experiment *all = context;
    CHECK(done > all->done && done <= total);
    all->done = done;
    all->total = total;
}

/* A partition's output is its events in order. After a failure it stops short, before the event that failed. */
static void check_output(const experiment *all, const tmill__plan *plan, size_t partition) {
    const tmill__words *output = &all->output[partition];
    const tmill__planned_task *first = &plan->tasks.at[plan->partitions.at[partition].first],
                              *last = &plan->tasks.at[plan->partitions.at[partition].end - 1];
    size_t count = 0;
    for (size_t i = first->first; i < last->first + last->count; i++) {
        for (uint64_t chunk = 0; chunk < plan->locations.at[i]->chunks; chunk++, count++) {
            if (count >= output->count) continue;
            CHECK(output->at[count] == number_of(plan->locations.at[i], chunk));
            CHECK(all->fault == NOWHERE || all->fault == BY_CANCEL || output->at[count] != all->faulty[0]);
        }
    }
    CHECK(all->fault == NOWHERE ? output->count == count : output->count <= count);
}

static void run_once(const tmill__selection *selection, const tmill__plan *plan, unsigned threads, fault_place fault) {
    static const tmill__job job = {.worker_size = sizeof(worker),
                                   .state_size = sizeof(uint64_t),
                                   .start = start,
                                   .stop = stop,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    /* Both faults are in one location, and so in one partition: the earlier must be reported. */
    const tmill__location *faulty = plan->locations.at[draw() % LOCATIONS];
    const uint64_t chunk = draw() % faulty->chunks;
    experiment all = {.fault = fault, .faulty = {number_of(faulty, chunk), number_of(faulty, faulty->chunks - 1)}};
    const tmill__run run = {
        .selection = selection, .threads = threads, .cancel = &all.cancel, .progress = progress, .context = &all};
    tmill_error err = {0};
    selection->trace->state = &all;
    const tmill_status status = tmill__scan(&run, plan, &job, &all, &err);
    selection->trace->state = NULL;

    CHECK(all.started == TMILL_MIN(threads, plan->tasks.count) && all.stopped == all.started);
    if (fault == NOWHERE)
        CHECK(status == TMILL_OK && all.done == all.total && all.total > 0);
    else if (fault == BY_CANCEL)
        CHECK(status == TMILL_ERR_CANCELLED);
    else
        CHECK(status == TMILL_ERR_IO && err.offset == all.faulty[0]);
    for (size_t i = 0; i < plan->tasks.count; i++) CHECK(fault == NOWHERE ? all.flushes[i] == 1 : all.flushes[i] <= 1);
    for (size_t i = 0; i < LOCATIONS; i++) CHECK(fault == NOWHERE ? all.finishes[i] == 1 : all.finishes[i] <= 1);
    for (size_t i = 0; i < plan->partitions.count; i++) {
        check_output(&all, plan, i);
        free(all.output[i].at);
    }
}

int main(void) {
    static const tmill__format format = {.seek = seek, .next = next, .close_cursor = free};
    static const unsigned thread_counts[] = {1, 2, 3, 8, 40};
    static const tmill__filter none;
    static tmill__trace trace = {.format = &format};
    tmill__location all[LOCATIONS];
    const tmill__location *pointers[LOCATIONS];
    const tmill__selection selection = {
        .trace = &trace, .filter = &none, .locations = {pointers, LOCATIONS, LOCATIONS}, .until = UINT64_MAX};
    tmill__diagnostics_init(&trace.diagnostics);
    for (unsigned round = 0; round < 6; round++) {
        for (size_t i = 0; i < LOCATIONS; i++) {
            const uint64_t chunks = draw() % 2 ? 1 : 1 + draw() % MOST_CHUNKS;
            all[i] = (tmill__location){.id = i, .index = i, .estimated_bytes = chunks * CHUNK_BYTES, .chunks = chunks};
            pointers[i] = &all[i];
        }
        /* The plans have a partition for each location, for a few, or for all; and slices of one chunk or several. */
        const uint64_t partition_bytes[] = {0, (uint64_t)12 * CHUNK_BYTES, UINT64_MAX};
        tmill__plan plan = {.task_bytes = round % 2 ? CHUNK_BYTES : 3 * CHUNK_BYTES};
        CHECK(tmill__plan_groups(&plan, &selection.locations, partition_bytes[round % 3]));
        for (size_t i = 0; i < TMILL_COUNT(thread_counts); i++)
            for (unsigned fault = NOWHERE; fault < FAULT_PLACES; fault++)
                run_once(&selection, &plan, thread_counts[i], (fault_place)fault);
        tmill__plan_free(&plan);
    }
    tmill__diagnostics_free(&trace.diagnostics);
    return 0;
}
