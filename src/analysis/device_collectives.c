/* Collectives that the trace does not record. A kernel of NCCL such as SendRecv names no partners, and Score-P records
 * none for any kernel. But the members of a collective finish together. So where every rank has such a kernel, all of
 * them overlap, and they end at nearly the same time, they are taken to be one collective. The ranks' kernels are read
 * side by side, and one that ends too early for that is passed over. */
#include "analysis/devices.h"

/* The ends may differ by this part of the longest kernel, or by so many nanoseconds. */
enum { END_SPREAD_PART = 20, LEAST_END_SPREAD = 20000 };

typedef struct {
    uint32_t process;
    tmill__work_reader reader;
    uint64_t read;    /* how much of its work */
    tmill__span span; /* of the kernel that was read last */
} rank_kernels;

/* False if the rank has no more. */
static bool next_kernel(const tmill__analysis *analysis, rank_kernels *rank) {
    for (tmill__device_work work; tmill__read_work(&rank->reader, &work);) {
        rank->read++;
        if (work.kind != TMILL_COMMUNICATION_WORK || work.holds_collective) continue;
        rank->span = tmill__work_span(analysis, &work);
        return true;
    }
    return false;
}

/* Judges the ranks' present kernels, and moves on. False once a rank has no more. */
static bool judge_kernels(tmill__analysis *analysis, rank_kernels *ranks, size_t count) {
    tmill__devices *devices = analysis->devices;
    int64_t last_start = INT64_MIN, first_end = INT64_MAX, last_end = INT64_MIN, longest = 0;
    bool goes_on = true;
    for (size_t i = 0; i < count; i++) {
        const tmill__span span = ranks[i].span;
        last_start = TMILL_MAX(last_start, span.from);
        first_end = TMILL_MIN(first_end, span.until);
        last_end = TMILL_MAX(last_end, span.until);
        longest = TMILL_MAX(longest, span.until - span.from);
    }
    const int64_t earliest_end =
        TMILL_MAX(last_start, last_end - TMILL_MAX(longest / END_SPREAD_PART, LEAST_END_SPREAD));
    const bool is_collective = first_end >= earliest_end;
    for (size_t i = 0; i < count; i++) {
        if (is_collective)
            tmill__write_timed(&devices->launches.store, &devices->processes[ranks[i].process].collectives,
                               (uint64_t[TMILL_PLACE_VALUES]){ranks[i].read - 1}, TMILL_PLACE_VALUES);
        if (is_collective || ranks[i].span.until < earliest_end) goes_on &= next_kernel(analysis, &ranks[i]);
    }
    return goes_on;
}

void tmill__infer_collectives(tmill__analysis *analysis) {
    tmill__devices *devices = analysis->devices;
    tmill__launches *launches = &devices->launches;
    TMILL_ARRAY(rank_kernels) ranks = {0};
    bool goes_on = true;
    for (uint32_t i = 0; goes_on && i < launches->processes.count; i++) {
        if (launches->all.list.at[i].rank == TMILL_NONE32) continue;
        goes_on = devices->processes[i].nccl_kernels &&
                  tmill__analysis_check(analysis, TMILL_PUSH(ranks, (rank_kernels){.process = i}));
        if (!goes_on) break;
        tmill__open_work(launches, i, &ranks.at[ranks.count - 1].reader);
        goes_on = next_kernel(analysis, &ranks.at[ranks.count - 1]);
    }
    while (goes_on && ranks.count > 1) goes_on = judge_kernels(analysis, ranks.at, ranks.count);
    for (size_t i = 0; i < ranks.count; i++) {
        tmill__close_work(&ranks.at[i].reader);
        tmill__match_spool_close(&launches->store, &devices->processes[ranks.at[i].process].collectives.bytes);
    }
    free(ranks.at);
}
