/* Collectives that the trace does not record. A kernel of NCCL such as SendRecv names no partners, and Score-P records
 * none for any kernel. But the members of a collective finish together. So where every rank has such a kernel, all of
 * them overlap, and they end at nearly the same time, they are taken to be one collective. The ranks' kernels are read
 * side by side, and one that ends too early for that is passed over. */
#include "analysis/devices.h"

/* The ends may differ by this part of the longest kernel, or by so many nanoseconds. */
enum { END_SPREAD_PART = 20, LEAST_END_SPREAD = 20000 };

typedef struct {
    const tmill__device_work *next, *end;
} rank_kernels;

/* False if the rank has no more. */
static bool skip_others(rank_kernels *rank) {
    while (rank->next != rank->end && (rank->next->kind != TMILL_COMMUNICATION_WORK || rank->next->holds_collective))
        rank->next++;
    return rank->next != rank->end;
}

bool tmill__infer_collectives(const tmill__launches *launches, tmill__map *inferred) {
    TMILL_ARRAY(rank_kernels) ranks = {0};
    bool ok = true, goes_on = true;
    for (size_t i = 0; ok && goes_on && i < launches->processes.count; i++) {
        const tmill__gpu_activity *activity = &launches->processes.at[i];
        if (launches->all.list.at[i].rank == TMILL_NONE32) continue;
        goes_on = activity->work.count;
        if (goes_on)
            ok = TMILL_PUSH(ranks, (rank_kernels){activity->work.at, activity->work.at + activity->work.count});
    }
    while (ok && goes_on && ranks.count > 1) {
        int64_t last_start = INT64_MIN, first_end = INT64_MAX, last_end = INT64_MIN, longest = 0;
        for (size_t i = 0; i < ranks.count && (goes_on = skip_others(&ranks.at[i])); i++) {
            const tmill__span span = tmill__work_span(ranks.at[i].next);
            last_start = TMILL_MAX(last_start, span.from);
            first_end = TMILL_MIN(first_end, span.until);
            last_end = TMILL_MAX(last_end, span.until);
            longest = TMILL_MAX(longest, span.until - span.from);
        }
        if (!goes_on) break;
        const int64_t earliest_end =
            TMILL_MAX(last_start, last_end - TMILL_MAX(longest / END_SPREAD_PART, LEAST_END_SPREAD));
        for (size_t i = 0; ok && i < ranks.count; i++) {
            if (first_end >= earliest_end) ok = tmill__map_put(inferred, (uintptr_t)ranks.at[i].next, 0);
            ranks.at[i].next += first_end >= earliest_end || (int64_t)ranks.at[i].next->end < earliest_end;
        }
    }
    free(ranks.at);
    return ok;
}
