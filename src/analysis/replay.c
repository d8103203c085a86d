/* The start and the end of the replay, whose steps schedule.c puts in order. */
#include "analysis/replay.h"

enum { MEETING_BYTES = 256, LEAST_MEETINGS = 64 }; /* A mark with its entries takes about so many bytes. */
enum { LEAST_PENDING = 32, MOST_PENDING = 1024, ALL_PENDING = 1 << 16 }; /* times, for a location and for all */

static bool start_location(tmill__replayer *self, uint32_t index) {
    const tmill__analysis *analysis = self->analysis;
    const tmill__location_ops *ops = &analysis->index.locations[index];
    const uint32_t process = analysis->index.processes.of[index];
    const int64_t start = analysis->has_start_up ? analysis->started : analysis->run.from;
    tmill__replayed_location *own = &self->locations[index];
    *own = (tmill__replayed_location){
        .index = index,
        .process = process,
        .times = analysis->threads[index],
        .pending = self->pending + index * self->pending_count,
        .is_worker = ops->is_worker,
        .uses_threads = analysis->index.processes.list.at[process].count > 1 || ops->locks_windows,
        .is_stream = tmill__runs_device_work(analysis, index),
        .is_main = !tmill__runs_device_work(analysis, index) && tmill__is_main_thread(&analysis->index, index),
        .now = ops->first,
        .zone = {ops->first, ops->first},
        .free_since = TMILL_MIN(start, analysis->has_start_up ? start : ops->first)};
    self->log->first_waits[index] = INT64_MAX;
    /* A process that starts late is late outside any call. */
    if (ops->has_events && ops->first > start && own->is_main) tmill__remember(self, own, 0, ops->first - start);
    if (!TMILL_EXTEND(own->history.marks, TMILL_FIXED_MARKS)) return false;
    tmill__set_mark(&own->history, TMILL_MARK_TEAM, 0, 0); /* Its own threads did not wait for that. */
    return true;
}

static tmill_status end_location(tmill__replayer *self, tmill__replayed_location *own, tmill_error *err) {
    if (tmill__store_is_sound(&self->analysis->index.store)) {
        if (own->times.counts || own->is_stream) tmill__attribute_time(self, own, INT64_MAX);
        tmill__end_zone(self, own);
        self->analysis->threads[own->index] = own->times;
    }
    return tmill__store_status(&self->analysis->index.store, err);
}

static void keep_counts(tmill__analysis *analysis, tmill__match_counts counts) {
    counts.gaps[TMILL_GAP_START_UP_WAITS] = analysis->counts.gaps[TMILL_GAP_START_UP_WAITS];
    if (analysis->corrections) {
        analysis->violation_left = counts.worst_violation;
        counts.worst_violation = analysis->counts.worst_violation;
        counts.gaps[TMILL_GAP_CLOCK_VIOLATIONS] = analysis->counts.gaps[TMILL_GAP_CLOCK_VIOLATIONS];
    }
    analysis->counts = counts;
}

tmill_status tmill__replay(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *analysis,
                           tmill__wait_log *log, tmill_error *err) {
    const size_t count = analysis->trace->locations.count;
    tmill__replayer self = {.options = options,
                            .analysis = analysis,
                            .log = log,
                            .locations = calloc(count + 1, sizeof *self.locations),
                            .pending_count = MOST_PENDING};
    while (self.pending_count > LEAST_PENDING && self.pending_count * count > ALL_PENDING) self.pending_count /= 2;
    self.pending = calloc(count * self.pending_count + 1, sizeof *self.pending);
    const size_t budget = analysis->index.store.budget;
    self.most_meetings = budget ? TMILL_MAX(budget / MEETING_BYTES / (count + 1), LEAST_MEETINGS) : 1;
    bool ok = self.locations && self.pending && tmill__classify_losses(&self) &&
              TMILL_EXTEND(analysis->path_times, analysis->paths.facts.count);
    for (uint32_t i = 0; ok && i < count; i++) ok = start_location(&self, i);
    tmill__match_counts counts = {0};
    tmill_status status = ok ? tmill__schedule_replay(run, &self, &counts, err) : tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = end_location(&self, &self.locations[i], err);
    keep_counts(analysis, counts);
    if (status == TMILL_OK && analysis->devices) tmill__charge_idle_devices(analysis, &self.waits, log);
    tmill__match_spool_close(&analysis->index.store, &log->records);
    for (size_t i = 0; self.locations && i < count; i++) {
        tmill__replayed_location *own = &self.locations[i];
        log->grafts[i] = own->graft;
        tmill__history_free(&own->history);
        free(own->timeline.loaded.at);
        free(own->groups.at);
        free(own->workers.at);
        free(own->late_senders.at);
    }
    for (size_t i = 0; i < TMILL_COUNT(self.sums); i++) free(self.sums[i].by_node.at), free(self.sums[i].nodes.at);
    for (size_t i = 0; i < TMILL_COUNT(self.recalled); i++) free(self.recalled[i].entries.at);
    tmill__wait_sums_free(&self.waits);
    free(self.locations);
    free(self.pending);
    free(self.losses.at);
    if (status == TMILL_OK) tmill__finish_matrix(analysis);
    return status;
}
