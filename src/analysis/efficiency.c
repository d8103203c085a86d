/* The account of the lost time, and POP's efficiencies in the multiplicative scheme: those of all threads are MPI's
 * times the threading's, and times the offload's where there are GPUs. */
#include "analysis/steps.h"

#include <math.h>

typedef struct {
    double sum, most, count;
} useful_times;

static void add(useful_times *times, uint64_t time) {
    times->sum += (double)time;
    times->most = fmax(times->most, (double)time);
    times->count++;
}

/* Threads that work while their process is in MPI can make a quotient of two efficiencies exceed 1. */
static double ratio(double part, double whole) { return whole > 0 && !isnan(part) ? fmin(part / whole, 1) : NAN; }

static tmill__efficiency efficiency_of(useful_times times, double length) {
    double mean = times.count > 0 ? times.sum / times.count : NAN;
    return (tmill__efficiency){ratio(mean, length), ratio(mean, times.most),
                               times.count > 0 ? ratio(times.most, length) : NAN};
}

/* All that is not useful is lost, and what no other part claims is idle. A pause of the tracer inside a call makes two
 * parts claim the same time, so the parts take their claims in turn. */
static void add_losses(tmill__analysis *self, const tmill__thread_times *thread, uint64_t length) {
    static const unsigned turns[] = {TMILL_LOST_TRACER, TMILL_LOST_WAITING, TMILL_LOST_UNEXPLAINED, TMILL_LOST_OVERHEAD,
                                     TMILL_LOST_TRANSFER};
    int64_t left = (int64_t)(length - thread->used[TMILL_USEFUL]), claimed = 0;
    self->lost_total = tmill__add_ticks(self->lost_total, (uint64_t)left);
    for (size_t i = 0; i < TMILL_COUNT(turns); i++) claimed += thread->lost[turns[i]];
    claimed = TMILL_MIN(TMILL_MAX(claimed, 0), left);
    self->lost[TMILL_LOST_IDLE] = tmill__add_ticks(self->lost[TMILL_LOST_IDLE], (uint64_t)(left - claimed));
    for (size_t i = 0; i < TMILL_COUNT(turns); i++) {
        const int64_t part = TMILL_MIN(TMILL_MAX(thread->lost[turns[i]], 0), claimed);
        self->lost[turns[i]] = tmill__add_ticks(self->lost[turns[i]], (uint64_t)part);
        claimed -= part;
    }
}

void tmill__find_efficiencies(tmill__analysis *self) {
    const tmill__processes *processes = &self->index.processes;
    const uint64_t length = (uint64_t)(self->measured.until - self->measured.from);
    useful_times of_threads = {0}, of_processes = {0};
    for (size_t at = 0; at < processes->list.count; at++) {
        tmill__span alive = {INT64_MAX / 2, INT64_MIN / 2};
        uint64_t in_mpi = 0;
        for (uint32_t i = 0; i < processes->list.at[at].count; i++) {
            const size_t location = processes->members[processes->list.at[at].first + i]->index;
            tmill__thread_times *thread = &self->threads[location];
            if (!thread->counts || !thread->selected) continue;
            thread->used[TMILL_USED_BY_THREADING] =
                TMILL_MIN(thread->used[TMILL_USED_BY_THREADING], length - thread->used[TMILL_USEFUL] -
                                                                     thread->used[TMILL_USED_BY_MPI] -
                                                                     thread->used[TMILL_USED_BY_OFFLOAD]);
            add_losses(self, thread, length);
            thread->used[TMILL_UNUSED] = length - thread->used[TMILL_USEFUL] - thread->used[TMILL_USED_BY_MPI] -
                                         thread->used[TMILL_USED_BY_THREADING] - thread->used[TMILL_USED_BY_OFFLOAD];
            for (size_t use = 0; use < TMILL_USES; use++)
                self->used[use] = tmill__add_ticks(self->used[use], thread->used[use]);
            add(&of_threads, thread->used[TMILL_USEFUL]);
            in_mpi = TMILL_MAX(in_mpi, thread->used[TMILL_USED_BY_MPI]);
            alive = (tmill__span){TMILL_MIN(alive.from, self->index.locations[location].first),
                                  TMILL_MAX(alive.until, self->index.locations[location].last)};
        }
        if (alive.from <= alive.until) add(&of_processes, (uint64_t)tmill__overlap(alive, self->measured) - in_mpi);
    }
    /* The time of a lost thread is unknown, and that in a lost receive passes for work. */
    if (self->lost_main_threads || self->is_matching_in_doubt) of_threads = of_processes = (useful_times){0};
    self->overall = efficiency_of(of_threads, (double)length);
    self->mpi = efficiency_of(of_processes, (double)length);
    const double useful = (double)self->used[TMILL_USEFUL], offload = (double)self->used[TMILL_USED_BY_OFFLOAD];
    self->offload = offload > 0 ? useful / (useful + offload) : 1;
    self->threading = (tmill__efficiency){ratio(self->overall.parallel, self->mpi.parallel * self->offload),
                                          ratio(self->overall.load_balance, self->mpi.load_balance),
                                          ratio(self->overall.communication, self->mpi.communication * self->offload)};
}
