/* The route steps. It lists those in the window, or every 10th, 100th and so on if there are more than pixels. */
#include "view/routes/answer.h"

typedef struct {
    int64_t time;
    bool is_before;
} step_probe;

static tmill_status probe(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    step_probe *self = context;
    self->is_before = step.end < self->time;
    return TMILL_OK;
}

/* Finds the first step that ends at `time` or later, or else the last. */
static tmill_status step_at(const tmill__iterations *list, int64_t time, uint64_t *number, tmill_error *err) {
    step_probe found = {.time = time};
    tmill_status status = TMILL_OK;
    *number = list->first;
    for (uint64_t high = list->first + list->count - 1; status == TMILL_OK && *number < high;) {
        const uint64_t middle = (*number + high) / 2;
        status = tmill__visit_steps(list, middle, 1, probe, &found, err);
        if (found.is_before)
            *number = middle + 1;
        else
            high = middle;
    }
    return status;
}

static tmill_status write_step(void *answer, uint64_t number, tmill__step step, tmill_error *err) {
    tmill__answer *self = answer;
    tmill__json_unsigned(&self->json, NULL, number);
    tmill__write_time(self, NULL, step.start);
    tmill__write_time(self, NULL, step.end);
    return TMILL_OK;
}

static void write_outliers(tmill__answer *self, const tmill__shown_steps *steps) {
    tmill__json_open(&self->json, "outliers", '[');
    for (size_t i = 0; i < steps->list.outliers.count; i++) {
        const tmill__outlier *outlier = &steps->list.outliers.at[i];
        if (!tmill__is_in_window(self, outlier->step.start, outlier->step.end)) continue;
        tmill__json_open(&self->json, NULL, '{');
        tmill__json_unsigned(&self->json, "number", outlier->number);
        tmill__write_time(self, "start", outlier->step.start);
        tmill__write_time(self, "end", outlier->step.end);
        tmill__write_text(self, "cause", i < TMILL_MAX_EXPLAINED ? steps->causes[i].at : NULL);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

tmill_status tmill__answer_steps(tmill__answer *self) {
    const tmill__shown_steps *steps = &tmill__open_insights(self, self->viewer->findings_state)->steps;
    const tmill__iterations *list = &steps->list;
    uint64_t first = 1, last = 0, stride = 1;
    tmill_status status = list->count ? step_at(list, self->window.from, &first, self->err) : TMILL_OK;
    if (status == TMILL_OK && list->count) status = step_at(list, self->window.until, &last, self->err);
    while (last > first && (last - first) / stride > self->width) stride *= 10;
    tmill__json_unsigned(&self->json, "count", list->count);
    tmill__json_signed(&self->json, "median", list->median);
    tmill__json_open(&self->json, "steps", '[');
    for (uint64_t at = (first + stride - 1) / stride * stride; status == TMILL_OK && at <= last; at += stride)
        status = tmill__visit_steps(list, at, 1, write_step, self, self->err);
    tmill__json_close(&self->json, ']');
    write_outliers(self, steps);
    tmill__json_close(&self->json, '}');
    return status;
}
