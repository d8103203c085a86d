#include "analysis/iterations.h"

#include "analysis/json_statistics.h"
#include "analysis/wording.h"
#include "base/durations.h"
#include "model/names.h"

#include <inttypes.h>
#include <math.h>

enum { OUTLIERS_SHOWN = 3, LEAST_FOR_TREND = 12 };
static const double steady_deviation = 0.05; /* of the median */
static const double notable_trend = 0.1;

tmill__span tmill__filter_window(const tmill__analysis *self, const tmill__filter *filter) {
    if (!filter->has_steps || !self->corrections)
        return (tmill__span){filter->has_from ? filter->from_ns : INT64_MIN,
                             filter->has_until ? filter->until_ns : INT64_MAX};
    const tmill__correction *correction = &self->corrections[filter->step_location];
    return (tmill__span){tmill__corrected(correction, filter->from_ns),
                         tmill__corrected(correction, filter->until_ns + 1) - 1};
}

tmill_status tmill__analyze_iterations(const tmill__run *run, const tmill__analysis *self, tmill__iterations *steps,
                                       tmill_error *err) {
    const tmill__filter *filter = run->selection->filter;
    tmill_status status = tmill__find_steps(run, self->corrections, steps, err);
    const tmill__span window = tmill__filter_window(self, filter);
    if (status == TMILL_OK) status = tmill__measure_steps(steps, window.from, window.until, err);
    return status == TMILL_OK ? tmill__explain_outliers(run, &self->paths.aliases, steps, err) : status;
}

/* NULL for TMILL_NONE32. */
static const char *function_name(const tmill__analysis *self, const tmill__iterations *steps, uint32_t region,
                                 char *spare) {
    if (region == TMILL_STEP_MARKER) return steps->marker.at;
    return region == TMILL_NONE32 ? NULL : tmill__name(&self->trace->defs, TMILL_IS_REGION, region, spare);
}

/* As the rest of the screen shows it, so that a kernel's name is shortened in the same way. */
static void add_function(tmill__buffer *out, const tmill__analysis *self, const tmill__iterations *steps,
                         uint32_t region) {
    tmill__spare spare;
    if (region == TMILL_STEP_MARKER && !steps->is_named) region = steps->marker_region;
    tmill__add_short_name(out, region == TMILL_STEP_MARKER ? steps->marker.at
                               : region == TMILL_NONE32    ? "code outside any call"
                                                        : tmill__screen_name(&self->names, self->trace, region, spare));
}

void tmill__add_outlier_cause(tmill__buffer *out, const tmill__analysis *self, const tmill__iterations *steps,
                              const tmill__outlier *outlier) {
    const tmill__step_difference *cause = outlier->differences;
    if (!outlier->difference_count) {
        tmill__buffer_text(out, "no single function stands out");
        return;
    }
    add_function(out, self, steps, cause->region);
    tmill__buffer_text(out, " on ");
    tmill__add_who(out, self, cause->location);
    tmill__buffer_text(out, " took ");
    tmill__add_duration(out, (double)(cause->usual + cause->extra), false);
    if (!cause->usual && cause->usual_calls == 0) {
        tmill__buffer_text(out, ", and is not in a usual step");
        return;
    }
    const bool has_more_calls =
        (double)cause->calls >= 1.5 * cause->usual_calls && (double)cause->calls > cause->usual_calls + 1;
    if (has_more_calls) tmill__buffer_format(out, " in %" PRIu64 " calls", cause->calls);
    tmill__buffer_text(out, ", usually ");
    tmill__add_duration(out, (double)cause->usual, false);
    if (has_more_calls) tmill__buffer_format(out, " in %.*f", cause->usual_calls < 1, cause->usual_calls);
}

static void add_heading(tmill__buffer *out, const tmill__analysis *self, const tmill__iterations *steps) {
    tmill__buffer_text(out, "\nSteps (each starts with ");
    add_function(out, self, steps, TMILL_STEP_MARKER);
    if (steps->host != TMILL_NONE32 && !steps->is_named) {
        tmill__buffer_text(out, " under ");
        add_function(out, self, steps, steps->host);
    }
    tmill__buffer_text(out, " on ");
    tmill__add_who(out, self, steps->location);
    tmill__buffer_text(out, ")\n   ");
}

static void add_steadiness(tmill__buffer *out, const tmill__analysis *self, const tmill__iterations *steps) {
    const double median = (double)TMILL_MAX(steps->median, 1);
    tmill__add_count(out, steps->count, "step", "steps");
    tmill__buffer_text(out, " of ");
    tmill__add_duration(out, (double)steps->median, false);
    tmill__buffer_text(out, ", ");
    tmill__add_share(out, fmin((double)steps->sum / (double)TMILL_MAX(self->window.until - self->window.from, 1), 1));
    tmill__buffer_text(out, " of the run.");
    if (steps->count > 2)
        tmill__buffer_format(out, " %s: half are within %.1f%% of that median.",
                             (double)steps->deviation <= median * steady_deviation &&
                                     steps->outlier_count <= steps->count / 4
                                 ? "Steady"
                                 : "Uneven",
                             ceil(1000 * (double)steps->deviation / median) / 10);
    if (steps->count > 2 && !steps->outlier_count) tmill__buffer_text(out, " No outliers.");
    tmill__buffer_byte(out, '\n');
    const double trend = fabs((double)(steps->late - steps->early));
    if (steps->count < LEAST_FOR_TREND || trend <= fmax(median * notable_trend, (double)steps->deviation)) return;
    tmill__buffer_format(out, "   They get %s, from ", steps->late > steps->early ? "slower" : "faster");
    tmill__add_duration(out, (double)steps->early, false);
    tmill__buffer_text(out, " in the first quarter to ");
    tmill__add_duration(out, (double)steps->late, false);
    tmill__buffer_text(out, " in the last.\n");
}

void tmill__add_iterations_text(tmill__buffer *out, const tmill__analysis *self, const tmill__iterations *steps) {
    if (!steps->count) {
        if (!steps->total && self->thread_count)
            tmill__buffer_text(
                out, "\nNo main loop was found. If there is one, --step-function names what marks its steps.\n");
        return;
    }
    add_heading(out, self, steps);
    add_steadiness(out, self, steps);
    if (!steps->outlier_count) return;
    tmill__buffer_text(out, "   ");
    tmill__add_count(out, steps->outlier_count, "outlier costs ", "outliers cost ");
    tmill__add_duration(out, (double)steps->outlier_excess, false);
    tmill__buffer_text(out, steps->outlier_count > OUTLIERS_SHOWN ? ". The slowest:\n" : ":\n");
    for (size_t i = 0; i < steps->outliers.count && i < OUTLIERS_SHOWN; i++) {
        const tmill__outlier *outlier = &steps->outliers.at[i];
        tmill__buffer_format(out, "   Step %" PRIu64 ", ", outlier->number);
        tmill__add_duration(out, (double)(outlier->step.end - outlier->step.start), false);
        tmill__buffer_text(out, ": ");
        tmill__add_outlier_cause(out, self, steps, outlier);
        tmill__buffer_text(out, ".\n");
    }
}

static void add_location(const tmill__analysis *self, tmill__json *json, uint32_t location) {
    tmill__json_unsigned(json, "location", self->trace->locations.at[location].id);
    tmill__json_rank(json, "rank", self, self->index.processes.of[location]);
}

static void add_outlier(const tmill__analysis *self, const tmill__iterations *steps, tmill__json *json,
                        const tmill__outlier *outlier) {
    tmill__spare spare;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "step", outlier->number);
    tmill__json_signed(json, "start_ns", outlier->step.start);
    tmill__json_signed(json, "duration_ns", outlier->step.end - outlier->step.start);
    tmill__json_text(json, "function",
                     outlier->difference_count ? function_name(self, steps, outlier->differences->region, spare)
                                               : NULL);
    tmill__json_open(json, "differences", '[');
    for (uint32_t i = 0; i < outlier->difference_count; i++) {
        const tmill__step_difference *difference = &outlier->differences[i];
        tmill__json_open(json, NULL, '{');
        tmill__json_text(json, "function", function_name(self, steps, difference->region, spare));
        add_location(self, json, difference->location);
        tmill__json_signed(json, "extra_ns", difference->extra);
        tmill__json_signed(json, "usual_ns", difference->usual);
        tmill__json_unsigned(json, "calls", difference->calls);
        tmill__json_short_real(json, "usual_calls", difference->usual_calls);
        tmill__json_flag(json, "waiting", difference->is_waiting);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}

void tmill__add_iterations_json(const tmill__analysis *self, const tmill__iterations *steps, tmill__json *json) {
    const struct {
        const char *key;
        int64_t value;
    } figures[] = {{"first_step", (int64_t)steps->first},
                   {"start_ns", steps->start},
                   {"end_ns", steps->end},
                   {"median_ns", steps->median},
                   {"deviation_ns", steps->deviation},
                   {"min_ns", steps->shortest},
                   {"max_ns", steps->longest},
                   {"first_quarter_ns", steps->early},
                   {"last_quarter_ns", steps->late},
                   {"outlier_limit_ns", steps->limit}};
    tmill__spare spare;
    tmill__json_open(json, "iterations", '{');
    tmill__json_unsigned(json, "count", steps->count);
    tmill__json_text(json, "function", steps->total ? steps->marker.at : NULL);
    tmill__json_text(json, "caller", steps->total ? function_name(self, steps, steps->host, spare) : NULL);
    tmill__json_flag(json, "inferred", steps->total && !steps->is_named);
    if (steps->total)
        add_location(self, json, steps->location);
    else
        tmill__json_null(json, "location"), tmill__json_null(json, "rank");
    for (size_t i = 0; i < TMILL_COUNT(figures); i++)
        if (steps->count)
            tmill__json_signed(json, figures[i].key, figures[i].value);
        else
            tmill__json_null(json, figures[i].key);
    tmill__json_unsigned(json, "outlier_count", steps->outlier_count);
    tmill__json_signed(json, "outlier_excess_ns", steps->outlier_excess);
    tmill__json_open(json, "outliers", '[');
    for (size_t i = 0; i < steps->outliers.count; i++) add_outlier(self, steps, json, &steps->outliers.at[i]);
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}
