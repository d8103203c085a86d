/* The list of steps, and its statistics.
 *
 * An outlier is slower than the median by a tenth, and by six times the median distance from it. Neither measure moves
 * when a few steps are very slow. Medians are exact, and are found digit by digit in a few passes over the list, so
 * that no copy of it has to be sorted. */
#include "iterations/loop.h"

#include <assert.h>

enum { PAGE_STEPS = 4096, MEMORY_BYTES = 4 << 20, DIGIT_BITS = 11, OUTLIER_DEVIATIONS = 6, OUTLIER_PART = 10 };

tmill_status tmill__close_steps(tmill__iterations *self, tmill_error *err) {
    if (!self->page.count) return TMILL_OK;
    if (!self->spool) {
        self->spool = malloc(sizeof *self->spool);
        if (!self->spool) return tmill__no_memory(err);
        tmill__spool_init(self->spool, MEMORY_BYTES);
    }
    return tmill__spool_write(self->spool, &self->page, &self->pages, err);
}

tmill_status tmill__add_step(tmill__iterations *self, tmill__step step, tmill_error *err) {
    if (self->corrections) {
        step.start = tmill__corrected(&self->corrections[self->location], step.start);
        step.end = tmill__corrected(&self->corrections[self->location], step.end);
    }
    tmill__buffer_add(&self->page, &step, sizeof step);
    if (self->page.failed) return tmill__no_memory(err);
    return ++self->total % PAGE_STEPS ? TMILL_OK : tmill__close_steps(self, err);
}

tmill_status tmill__visit_steps(const tmill__iterations *self, uint64_t first, uint64_t count,
                                tmill__step_callback *callback, void *context, tmill_error *err) {
    const uint64_t end = first + count;
    tmill__step *steps = calloc(TMILL_MIN(count, PAGE_STEPS) + 1, sizeof *steps);
    tmill_status status = steps ? TMILL_OK : tmill__no_memory(err);
    assert(end <= self->total);
    while (status == TMILL_OK && first < end) {
        const size_t skipped = first % PAGE_STEPS, size = TMILL_MIN(PAGE_STEPS - skipped, end - first);
        status = tmill__spool_read(self->spool, steps, size * sizeof *steps,
                                   self->pages.at[first / PAGE_STEPS].offset + skipped * sizeof *steps, err);
        for (size_t i = 0; status == TMILL_OK && i < size; i++) status = callback(context, first++, steps[i], err);
    }
    free(steps);
    return status;
}

void tmill__iterations_free(tmill__iterations *self) {
    if (self->spool) tmill__spool_free(self->spool);
    tmill__id_map_free(&self->markers);
    free(self->spool);
    free(self->marker.at);
    free(self->pages.at);
    free(self->page.at);
    free(self->outliers.at);
}

typedef struct {
    int64_t centre;
    uint64_t prefix; /* the digits above the one that is counted */
    unsigned shift;
    uint64_t counts[1 << DIGIT_BITS];
} digit_counts;

static tmill_status count_digit(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    digit_counts *self = context;
    const uint64_t digits = (uint64_t)llabs(step.end - step.start - self->centre) >> self->shift;
    self->counts[digits % TMILL_COUNT(self->counts)] += digits >> DIGIT_BITS == self->prefix;
    return TMILL_OK;
}

/* Of the distances of some steps' durations from `centre`, finds the one with `rank` smaller ones. */
static tmill_status select_distance(const tmill__iterations *self, uint64_t first, uint64_t count, int64_t centre,
                                    uint64_t rank, int64_t *out, tmill_error *err) {
    digit_counts digits = {.centre = centre};
    for (unsigned place = tmill__bit_width((uint64_t)self->longest) / DIGIT_BITS + 1; place--;) {
        uint64_t digit = 0;
        digits.shift = place * DIGIT_BITS;
        memset(digits.counts, 0, sizeof digits.counts);
        const tmill_status status = tmill__visit_steps(self, first, count, count_digit, &digits, err);
        if (status != TMILL_OK) return status;
        while (rank >= digits.counts[digit]) rank -= digits.counts[digit++];
        digits.prefix = digits.prefix << DIGIT_BITS | digit;
    }
    *out = (int64_t)digits.prefix;
    return TMILL_OK;
}

static tmill_status find_median(const tmill__iterations *self, uint64_t first, uint64_t count, int64_t centre,
                                int64_t *out, tmill_error *err) {
    int64_t low = 0, high = 0;
    tmill_status status = select_distance(self, first, count, centre, (count - 1) / 2, &low, err);
    high = low;
    if (status == TMILL_OK && count % 2 == 0)
        status = select_distance(self, first, count, centre, count / 2, &high, err);
    *out = low + (high - low) / 2;
    return status;
}

typedef struct {
    tmill__iterations *iterations;
    int64_t from, until;
} step_window;

/* A selected range of steps ends 1 ns before the next step starts. */
static tmill_status add_if_in_window(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    const step_window *window = context;
    tmill__iterations *self = window->iterations;
    const int64_t duration = step.end - step.start;
    if (step.start < window->from || step.start > window->until || step.end - 1 > window->until) return TMILL_OK;
    if (!self->count++) self->first = number, self->start = step.start, self->shortest = duration;
    self->end = step.end;
    self->sum += duration;
    self->shortest = TMILL_MIN(self->shortest, duration);
    self->longest = TMILL_MAX(self->longest, duration);
    return TMILL_OK;
}

static int by_falling_duration(const void *left, const void *right) {
    const tmill__outlier *a = left, *b = right;
    const int order = TMILL_ORDER(b->step.end - b->step.start, a->step.end - a->step.start);
    return order ? order : TMILL_ORDER(a->number, b->number);
}

static void keep_slowest(tmill__iterations *self) {
    if (self->outliers.count)
        qsort(self->outliers.at, self->outliers.count, sizeof *self->outliers.at, by_falling_duration);
    self->outliers.count = TMILL_MIN(self->outliers.count, TMILL_MAX_OUTLIERS);
}

static tmill_status add_if_outlier(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    tmill__iterations *self = context;
    if (step.end - step.start <= self->limit) return TMILL_OK;
    self->outlier_count++;
    self->outlier_excess += step.end - step.start - self->median;
    if (self->outliers.count / 2 == TMILL_MAX_OUTLIERS) keep_slowest(self);
    return TMILL_PUSH(self->outliers, (tmill__outlier){.number = number, .step = step}) ? TMILL_OK
                                                                                        : tmill__no_memory(err);
}

tmill_status tmill__measure_steps(tmill__iterations *self, int64_t from, int64_t until, tmill_error *err) {
    step_window window = {self, from, until};
    tmill_status status = tmill__visit_steps(self, 0, self->total, add_if_in_window, &window, err);
    if (status != TMILL_OK || !self->count) return status;
    const uint64_t quarter = (self->count + 3) / 4;
    status = find_median(self, self->first, self->count, 0, &self->median, err);
    if (status == TMILL_OK) status = find_median(self, self->first, self->count, self->median, &self->deviation, err);
    if (status == TMILL_OK) status = find_median(self, self->first, quarter, 0, &self->early, err);
    if (status == TMILL_OK)
        status = find_median(self, self->first + self->count - quarter, quarter, 0, &self->late, err);
    const int64_t spread =
        TMILL_MIN(self->deviation, (INT64_MAX - self->median) / OUTLIER_DEVIATIONS) * OUTLIER_DEVIATIONS;
    self->limit = self->median + TMILL_MAX(spread, TMILL_MIN(self->median / OUTLIER_PART, INT64_MAX - self->median));
    if (status == TMILL_OK) status = tmill__visit_steps(self, self->first, self->count, add_if_outlier, self, err);
    keep_slowest(self);
    return status;
}
