#include "engine/plan.h"

#include "base/heap.h"

#include <assert.h>

/* A task's rows stay in the last-level cache, and still make a fair Parquet row group. */
static const uint64_t usual_task = 2 << 20, least_part = 16 << 20, most_part = 256 << 20, usual_parts = 8;

/* Opening a location costs about as much as reading this much of it. */
static uint64_t cost(const tmill__location *location) { return location->estimated_bytes + 1024; }

static uint64_t total_cost(const tmill__locations *locations) {
    uint64_t total = 0;
    for (size_t i = 0; i < locations->count; i++) total += cost(locations->at[i]);
    return total;
}

static uint64_t task_bytes(const tmill__plan *plan) { return plan->task_bytes ? plan->task_bytes : usual_task; }

static bool add_slices(tmill__plan *plan, size_t at) {
    const tmill__location *location = plan->locations.at[at];
    uint64_t chunks = location->chunks - location->first_chunk;
    uint64_t slices = TMILL_MIN(chunks, (location->estimated_bytes + task_bytes(plan) - 1) / task_bytes(plan));
    for (uint64_t i = 0; i < slices; i++) {
        uint64_t first = location->first_chunk + (uint64_t)((tmill__u128)chunks * i / slices);
        uint64_t end = location->first_chunk + (uint64_t)((tmill__u128)chunks * (i + 1) / slices);
        assert(first < end); /* an end of 0 would mean the whole location */
        if (!TMILL_PUSH(plan->tasks,
                        (tmill__planned_task){plan->partitions.count, at, 1, first, end, cost(location) / slices}))
            return false;
    }
    return true;
}

bool tmill__plan_add_partition(tmill__plan *plan, const tmill__location *const *locations, size_t count, bool apart) {
    tmill__partition partition = {.first = plan->tasks.count};
    bool can_join = false;
    for (size_t i = 0; i < count; i++) {
        size_t at = plan->locations.count;
        uint64_t estimated_bytes = cost(locations[i]);
        if (!TMILL_PUSH(plan->locations, locations[i])) return false;
        partition.estimated_bytes += estimated_bytes;
        if (locations[i]->estimated_bytes > task_bytes(plan) && locations[i]->chunks > locations[i]->first_chunk + 1) {
            if (!add_slices(plan, at)) return false;
            can_join = false;
        } else if (can_join &&
                   plan->tasks.at[plan->tasks.count - 1].estimated_bytes + estimated_bytes <= task_bytes(plan)) {
            plan->tasks.at[plan->tasks.count - 1].count++;
            plan->tasks.at[plan->tasks.count - 1].estimated_bytes += estimated_bytes;
        } else {
            if (!TMILL_PUSH(plan->tasks, (tmill__planned_task){plan->partitions.count, at, 1, 0, 0, estimated_bytes}))
                return false;
            can_join = !apart;
        }
    }
    partition.end = plan->tasks.count;
    return !count || TMILL_PUSH(plan->partitions, partition);
}

bool tmill__plan_groups(tmill__plan *plan, const tmill__locations *locations, uint64_t target) {
    uint64_t estimated_bytes = 0;
    for (size_t first = 0, end = 1; end <= locations->count; end++) {
        estimated_bytes += cost(locations->at[end - 1]);
        if (end < locations->count && estimated_bytes + cost(locations->at[end]) / 2 <= target) continue;
        if (!tmill__plan_add_partition(plan, locations->at + first, end - first, false)) return false;
        first = end;
        estimated_bytes = 0;
    }
    return true;
}

bool tmill__plan_shares(tmill__plan *plan, const tmill__locations *locations, unsigned members) {
    return tmill__plan_groups(plan, locations,
                              TMILL_MIN(total_cost(locations) / (16 * (uint64_t)members), 6 * usual_task));
}

bool tmill__plan_parts(tmill__plan *plan, const tmill__locations *locations) {
    return tmill__plan_groups(plan, locations,
                              TMILL_MIN(TMILL_MAX(total_cost(locations) / usual_parts, least_part), most_part));
}

tmill__range tmill__task_range(const tmill__plan *plan, const tmill__planned_task *task, size_t place) {
    const tmill__location *location = plan->locations.at[task->first + place];
    return task->end_chunk ? (tmill__range){location, task->first_chunk, task->end_chunk, false}
                           : (tmill__range){location, location->first_chunk, location->chunks, false};
}

/* Small partitions stay in order, since neighbours may share a block of the input. */
static int by_size_if_large(const void *left, const void *right, void *partitions) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    uint64_t first = ((const tmill__partition *)partitions)[a].estimated_bytes / least_part,
             second = ((const tmill__partition *)partitions)[b].estimated_bytes / least_part;
    return first != second ? TMILL_ORDER(second, first) : TMILL_ORDER(a, b);
}

static int by_size(const void *left, const void *right, void *partitions) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = TMILL_ORDER(((const tmill__partition *)partitions)[b].estimated_bytes,
                            ((const tmill__partition *)partitions)[a].estimated_bytes);
    return order ? order : TMILL_ORDER(a, b);
}

static bool has_less_load(const void *a, const void *b) {
    return *(const uint64_t *)a < *(const uint64_t *)b || (*(const uint64_t *)a == *(const uint64_t *)b && a < b);
}

size_t tmill__plan_share(const tmill__plan *plan, unsigned rank, unsigned size, size_t *partitions) {
    assert(rank < size);
    uint64_t *loads = calloc(size, sizeof *loads);
    void **heap = calloc(size, sizeof *heap);
    size_t taken = loads && heap ? 0 : SIZE_MAX;
    for (size_t i = 0; i < plan->partitions.count; i++) partitions[i] = i;
    qsort_r(partitions, plan->partitions.count, sizeof *partitions, by_size, plan->partitions.at);
    for (size_t i = 0; loads && heap && i < size; i++) heap[i] = &loads[i];
    for (size_t i = 0; loads && heap && i < plan->partitions.count; i++) {
        *(uint64_t *)heap[0] += plan->partitions.at[partitions[i]].estimated_bytes;
        if (heap[0] == &loads[rank]) partitions[taken++] = partitions[i];
        tmill__heap_sink(heap, size, 0, has_less_load);
    }
    if (taken != SIZE_MAX) qsort_r(partitions, taken, sizeof *partitions, by_size_if_large, plan->partitions.at);
    free(loads);
    free(heap);
    return taken;
}

void tmill__plan_free(tmill__plan *plan) {
    free(plan->locations.at);
    free(plan->tasks.at);
    free(plan->partitions.at);
    *plan = (tmill__plan){0};
}
