/* What is read ahead of one worker: each chunk at most once, each task before it is taken, and nothing far ahead. */
#include "support/check.h"

#include "engine/read_ahead.h"

enum { LOCATIONS = 14, MOST_CHUNKS = 40, CHUNK_BYTES = 4000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool fetched[LOCATIONS][MOST_CHUNKS];

static void prefetch(const tmill__trace *trace, const tmill__range *range) {
    pthread_mutex_lock(&lock);
    CHECK(range->first < range->end && range->end <= range->location->chunks);
    for (uint64_t chunk = range->first; chunk < range->end; chunk++) {
        CHECK(!fetched[range->location->index][chunk]);
        fetched[range->location->index][chunk] = true;
    }
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* The caller holds the lock. */
static bool is_fetched(const tmill__plan *plan, size_t task) {
    bool all = true;
    for (size_t i = 0; i < plan->tasks.at[task].count; i++) {
        const tmill__range range = tmill__task_range(plan, &plan->tasks.at[task], i);
        for (uint64_t chunk = range.first; chunk < range.end; chunk++) all &= fetched[range.location->index][chunk];
    }
    return all;
}

/* The worker takes the partitions in their order, and so the tasks too. */
static void follow(tmill__trace *trace, const tmill__plan *plan) {
    size_t order[LOCATIONS];
    for (size_t i = 0; i < plan->partitions.count; i++) order[i] = i;
    memset(fetched, 0, sizeof fetched);
    tmill__read_ahead *read_ahead = tmill__read_ahead_start(trace, plan, 1);
    CHECK(read_ahead);
    for (size_t task = 0; task < plan->tasks.count; task++) {
        const size_t started = plan->tasks.at[task].partition + 1;
        tmill__read_ahead_advance(read_ahead, task, order + started, plan->partitions.count - started);
        pthread_mutex_lock(&lock);
        while (task + 1 < plan->tasks.count && !is_fetched(plan, task + 1)) pthread_cond_wait(&changed, &lock);
        for (size_t far = task + (size_t)2 * TMILL_TASKS_AHEAD; far < plan->tasks.count; far++)
            CHECK(!is_fetched(plan, far));
        pthread_mutex_unlock(&lock);
    }
    tmill__read_ahead_stop(read_ahead);
    CHECK(!is_fetched(plan, 0));
}

int main(void) {
    static const tmill__format format = {.prefetch = prefetch};
    static tmill__trace trace = {.format = &format};
    tmill__location all[LOCATIONS];
    const tmill__location *pointers[LOCATIONS];
    for (unsigned round = 0; round < 12; round++) {
        for (size_t i = 0; i < LOCATIONS; i++) {
            const uint64_t chunks = draw() % 2 ? 1 : 1 + draw() % MOST_CHUNKS;
            all[i] = (tmill__location){.id = i, .index = i, .estimated_bytes = chunks * CHUNK_BYTES, .chunks = chunks};
            pointers[i] = &all[i];
        }
        const uint64_t partition_bytes[] = {0, (uint64_t)30 * CHUNK_BYTES, UINT64_MAX};
        tmill__plan plan = {.task_bytes = round % 2 ? CHUNK_BYTES : 3 * CHUNK_BYTES};
        CHECK(
            tmill__plan_groups(&plan, &(tmill__locations){pointers, LOCATIONS, LOCATIONS}, partition_bytes[round % 3]));
        follow(&trace, &plan);
        tmill__plan_free(&plan);
    }
    return 0;
}
