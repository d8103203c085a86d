#include "analysis/priorities.h"

#include "analysis/wording.h"

#include <math.h>

static const double notable_waiting = 0.01, notable_loss = 0.1; /* of the time */
static const double least_fix = 0.05;                           /* of the waiting */

/* The waiting is not worth ranking beside a loss that is this many times as large. */
static const double dwarfing = 10;

static double share_of_measured(const tmill__analysis *self, unsigned loss) {
    const double all = tmill__measured_time(self);
    return all > 0 ? (double)self->lost[loss] / all : 0;
}

static double measured_share_of_run(const tmill__analysis *self) {
    return (double)(self->measured.until - self->measured.from) / (double)(self->window.until - self->window.from);
}

static bool has_long_start_up(const tmill__analysis *self) {
    return tmill__measured_time(self) > 0 && measured_share_of_run(self) < 0.25;
}

static double share_of_waiting(const tmill__analysis *self) {
    double waiting = 0;
    for (unsigned state = 0; state < TMILL_WAIT_STATES; state++)
        waiting += tmill__share_of_run(self, state, self->state_time[state]);
    if (self->findings.count) waiting = fmax(waiting, self->findings.at[0].share); /* which may be forking */
    return has_long_start_up(self) ? fmax(waiting, share_of_measured(self, TMILL_LOST_WAITING)) : waiting;
}

static uint64_t time_of_findings(const tmill__analysis *self, unsigned state) {
    uint64_t time = 0;
    for (size_t i = 0; i < self->findings.count; i++)
        if (self->findings.at[i].state == state) time = tmill__add_ticks(time, self->findings.at[i].time);
    return time;
}

/* A host's idle threads and its time in a GPU's runtime are the normal price of offloading, and the findings about the
 * devices say whether they matter. */
static bool is_told_by_findings(const tmill__analysis *self, unsigned loss) {
    if (loss == TMILL_LOST_IDLE) return self->devices || self->state_time[TMILL_IDLE_THREADS] >= self->lost[loss] / 2;
    if (loss == TMILL_LOST_OVERHEAD)
        return self->devices || time_of_findings(self, TMILL_TEAM_OVERHEAD) >= self->lost[loss] / 2;
    return loss == TMILL_LOST_WAITING || loss == TMILL_LOST_UNEXPLAINED; /* which has a verdict */
}

/* The largest loss, if it is notable and no finding is about it; otherwise TMILL_NOT_LOST. */
static unsigned loss_without_finding(const tmill__analysis *self) {
    unsigned largest = 0;
    for (unsigned loss = 1; loss < TMILL_LOSS_KINDS; loss++)
        if (self->lost[loss] > self->lost[largest]) largest = loss;
    return share_of_measured(self, largest) < notable_loss || is_told_by_findings(self, largest) ? TMILL_NOT_LOST
                                                                                                 : largest;
}

static bool add_larger_loss(tmill__buffer *out, const tmill__analysis *self) {
    static const char *const names[] = {[TMILL_LOST_TRANSFER] = "the transfer of data",
                                        [TMILL_LOST_IDLE] = "idle threads",
                                        [TMILL_LOST_OVERHEAD] = "the overhead of the parallel runtime",
                                        [TMILL_LOST_TRACER] = "the tracer's own time"};
    const unsigned loss = loss_without_finding(self);
    if (loss == TMILL_NOT_LOST) return false;
    const bool is_absence = loss == TMILL_LOST_IDLE && self->selected_threads == self->selected_processes;
    tmill__buffer_format(out, "The largest loss is not waiting but %s: ",
                         is_absence ? "processes that start late or end early" : names[loss]);
    tmill__add_share(out, share_of_measured(self, loss));
    tmill__buffer_format(out, " of the time %s.", tmill__measured_window(self));
    if (loss == TMILL_LOST_IDLE) tmill__add_longest_worker(out, self);
    return true;
}

bool tmill__add_proportion(tmill__buffer *out, const tmill__analysis *self, unsigned proportion) {
    switch (proportion) {
    case TMILL_LONG_START_UP:
        if (!has_long_start_up(self)) return false;
        tmill__buffer_text(out, "Starting and ending MPI takes ");
        tmill__add_share(out, 1 - measured_share_of_run(self));
        tmill__buffer_text(out, " of the run. Of the rest, ");
        tmill__add_share(out, share_of_measured(self, TMILL_LOST_WAITING));
        tmill__buffer_text(out, " is waiting.");
        return true;
    case TMILL_SLIGHT_WAITING:
        if (has_long_start_up(self) || !self->findings.count || share_of_waiting(self) >= notable_waiting) return false;
        tmill__buffer_text(out, "All the waiting that was seen is less than 1% of the time");
        tmill__buffer_text(out, self->index.calls.is_eztrace ? ", but EZTrace may have missed far more." : ".");
        return true;
    default: return add_larger_loss(out, self);
    }
}

static bool is_worth_fixing(const tmill__analysis *self) {
    const unsigned loss = loss_without_finding(self);
    const double waiting = share_of_waiting(self);
    return self->findings.count && waiting >= notable_waiting &&
           (loss == TMILL_NOT_LOST || share_of_measured(self, loss) < dwarfing * waiting);
}

/* Puts a fix in its place among the largest, and returns how many there are then. */
static size_t rank_fix(tmill__fix *fixes, size_t count, tmill__fix fix) {
    size_t at = count;
    for (; at && (fix.time != fixes[at - 1].time ? fix.time > fixes[at - 1].time : fix.cause < fixes[at - 1].cause);
         at--)
        if (at < TMILL_MAX_FIXES) fixes[at] = fixes[at - 1];
    if (at < TMILL_MAX_FIXES) fixes[at] = fix;
    return TMILL_MIN(count + 1, TMILL_MAX_FIXES);
}

/* `sums` has a place for each function. */
static size_t list_functions(const tmill__analysis *self, tmill__fix *sums, tmill__fix *fixes) {
    size_t count = 0;
    for (size_t i = 0; i < self->root_causes.count; i++) {
        const tmill__root_cause *cause = &self->root_causes.at[i];
        const tmill__path_facts *facts = &self->paths.facts.at[cause->largest.node];
        tmill__fix *sum = &sums[facts->function];
        if (facts->use == TMILL_USED_BY_MPI && tmill__starts_or_ends_mpi(self, cause->largest.node)) continue;
        if (!sum->call_paths++) sum->cause = cause;
        sum->time = tmill__add_ticks(sum->time, cause->time);
    }
    for (size_t i = 0; i < self->paths.regions.count; i++)
        if (sums[i].call_paths) count = rank_fix(fixes, count, sums[i]);
    return count;
}

/* Where no call path has a notable share, as when a network's layers all make the same calls, it ranks functions. */
size_t tmill__list_fixes(const tmill__analysis *self, tmill__fix fixes[static TMILL_MAX_FIXES]) {
    const tmill__root_cause *causes = self->root_causes.at;
    if (!self->root_causes.count || !is_worth_fixing(self)) return 0;
    double all = (double)time_of_findings(self, TMILL_TEAM_OVERHEAD);
    for (unsigned state = 0; state < TMILL_WAIT_STATES; state++) all += (double)self->state_time[state];
    size_t count = 0;
    tmill__fix *sums =
        (double)causes[0].time < all * least_fix ? calloc(self->paths.regions.count, sizeof *sums) : NULL;
    if (sums) {
        count = list_functions(self, sums, fixes);
        while (count > 1 && (double)fixes[count - 1].time < all * least_fix) count--;
    } else {
        for (size_t i = 0; i < self->root_causes.count && count < TMILL_MAX_FIXES; i++) {
            if (i && (double)causes[i].time < all * least_fix) break;
            if (!tmill__starts_or_ends_mpi(self, causes[i].largest.node))
                fixes[count++] = (tmill__fix){&causes[i], 1, causes[i].time, 0};
        }
    }
    free(sums);
    for (size_t i = 0; i < count; i++) fixes[i].share = (double)fixes[i].time / all;
    return count;
}

void tmill__add_fix(tmill__buffer *out, const tmill__analysis *self, const tmill__fix *fix) {
    if (fix->call_paths == 1) {
        tmill__add_root_cause(out, self, fix->cause);
        return;
    }
    tmill__add_function(out, self, fix->cause->largest.node);
    tmill__buffer_format(out, ", over %u call paths", fix->call_paths);
}
