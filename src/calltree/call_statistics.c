#include "calltree/call_statistics.h"

bool tmill__follow_function(tmill__call_statistics *self, uint32_t region) {
    tmill__function_activities *functions = &self->functions;
    return TMILL_PUSH(*functions, (tmill__function_activity){.region = region}) &&
           (functions->at[functions->count - 1].bins = calloc(self->bins, sizeof(uint64_t))) &&
           tmill__id_map_put(&self->slots, region, 2 * (uint32_t)functions->count);
}

void tmill__call_statistics_free(tmill__call_statistics *self) {
    for (size_t i = 0; i < self->functions.count; i++) free(self->functions.at[i].bins);
    free(self->functions.at);
    tmill__id_map_free(&self->slots);
    memset(self, 0, sizeof *self);
}

bool tmill__call_counter_start(tmill__call_counter *self, tmill__call_statistics *statistics) {
    const size_t functions = statistics->functions.count + 1;
    self->all = statistics;
    self->functions = calloc(functions, sizeof *self->functions);
    self->bins = calloc(functions * (statistics->bins + 1), sizeof *self->bins);
    return self->functions && self->bins && TMILL_RESERVE(self->used, functions);
}

void tmill__call_counter_stop(tmill__call_counter *self) {
    const size_t count = self->functions && self->bins ? self->all->functions.count : 0;
    for (size_t i = 0; i < count; i++) {
        tmill__function_activity *function = &self->all->functions.at[i];
        for (size_t k = 0; k < TMILL_BUCKETS; k++) function->durations[k] += self->functions[i + 1].durations[k];
        for (size_t k = 0; k < self->all->bins; k++) function->bins[k] += self->bins[k * (count + 1) + i + 1];
    }
    free(self->functions);
    free(self->bins);
    free(self->used.at);
}

/* An event at the very start of an empty window is in it only if it is the location's first. */
static struct tmill__bin_position position_at(const tmill__call_statistics *all, int64_t time, bool is_first) {
    if (time < all->from) return (struct tmill__bin_position){time, all->from, all->bins, false};
    if (time >= all->until && !(is_first && time == all->from))
        return (struct tmill__bin_position){time, INT64_MAX, all->bins, false};
    const uint32_t bin = (uint32_t)((time - all->from) / all->bin_length);
    return (struct tmill__bin_position){time, TMILL_MIN(all->from + (bin + 1) * all->bin_length, all->until), bin,
                                        true};
}

static void move_to(tmill__call_counter *self, struct tmill__bin_position position) {
    self->position = position;
    self->present_bin = self->bins + position.bin * (self->all->functions.count + 1);
}

void tmill__pass_bins(tmill__call_counter *self, uint32_t slot, int64_t time) {
    while (time > self->position.bin_end) {
        self->present_bin[slot / 2] += (uint64_t)(self->position.bin_end - self->position.now);
        move_to(self, position_at(self->all, self->position.bin_end, false));
    }
}

void tmill__resume_counting(tmill__call_counter *self, tmill__location_calls *location, int64_t time) {
    move_to(self, location->has_started ? location->position : position_at(self->all, time, true));
    location->has_started = true;
}

bool tmill__pause_counting(tmill__call_counter *self, tmill__location_calls *location) {
    location->position = self->position;
    for (; self->used.count; self->used.count--) {
        const uint32_t function = self->used.at[self->used.count - 1];
        tmill__call_totals *calls = &self->functions[function].calls;
        if (!TMILL_EXTEND(location->calls, (size_t)function + 1)) return false;
        tmill__call_totals *all = &location->calls.at[function];
        *all = (tmill__call_totals){all->count + calls->count, all->sum + calls->sum,
                                    all->count ? TMILL_MIN(all->least, calls->least) : calls->least};
        *calls = (tmill__call_totals){0};
    }
    return true;
}

/* Pallas's score is the share of a thread's time that it would save if every call were as quick as the quickest. */
void tmill__find_contention(tmill__call_statistics *self, const tmill__location_calls *location, uint32_t index,
                            int64_t first, int64_t last) {
    const int64_t length = TMILL_MAX(TMILL_MIN(last, self->until) - TMILL_MAX(first, self->from), 0);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 1; i < location->calls.count; i++) {
        tmill__function_activity *function = &self->functions.at[i - 1];
        const tmill__call_totals *calls = &location->calls.at[i];
        const uint64_t excess = calls->sum - calls->count * calls->least;
        if (!excess || excess > (uint64_t)length) continue; /* Recursion can give more, which means nothing. */
        const double score = (double)excess / (double)length;
        if (score > function->contention || (score == function->contention && index < function->contended))
            function->contention = score, function->contended = index;
    }
    pthread_mutex_unlock(&self->lock);
}
