/* Checks a request against the trace, and hands it to its route. */
#include "view/routes/answer.h"

#include <assert.h>
#include <microhttpd.h>

enum { USUAL_WIDTH = 1000 };

static tmill_status read_time(tmill__answer *self, tmill__parameter parameter, int64_t *time) {
    if (!self->request->given[parameter]) return TMILL_OK;
    if (__builtin_add_overflow(self->request->numbers[parameter], self->index->origin, time) || *time < -TMILL_MAX_NS ||
        *time > TMILL_MAX_NS)
        return TMILL_REFUSE(self, "%s is more than 146 years away", tmill__parameter_names[parameter]);
    return TMILL_OK;
}

static tmill_status read_window(tmill__answer *self) {
    const tmill__request *request = self->request;
    self->window = self->index->span;
    self->time = self->window.from;
    tmill_status status = read_time(self, TMILL_ASK_FROM, &self->window.from);
    if (status == TMILL_OK) status = read_time(self, TMILL_ASK_UNTIL, &self->window.until);
    if (status == TMILL_OK) status = read_time(self, TMILL_ASK_TIME, &self->time);
    if (status != TMILL_OK) return status;
    if (self->window.from >= self->window.until) return TMILL_REFUSE(self, "from must be before until");
    self->width = (uint32_t)TMILL_MIN(request->given[TMILL_ASK_WIDTH] ? request->numbers[TMILL_ASK_WIDTH] : USUAL_WIDTH,
                                      self->window.until - self->window.from);
    return TMILL_OK;
}

static tmill_status refuse_index(tmill__answer *self, tmill__parameter parameter, size_t count) {
    return TMILL_REFUSE(self, "%s takes numbers below %zu", tmill__parameter_names[parameter], count);
}

/* Without the parameter, each of the `count` is `usual`. */
static tmill_status read_list(tmill__answer *self, tmill__parameter parameter, size_t count, bool usual,
                              bool **listed) {
    const char *list = self->request->given[parameter];
    if (!(*listed = malloc(count + 1))) return tmill__no_memory(self->err);
    memset(*listed, usual && !list, count);
    for (uint32_t first = 0, last = 0; tmill__next_range(&list, &first, &last);) {
        if (last >= count) return refuse_index(self, parameter, count);
        memset(*listed + first, true, last - first + 1);
    }
    return TMILL_OK;
}

static tmill_status read_lists(tmill__answer *self) {
    const tmill__request *request = self->request;
    const size_t rows = self->index->rows.count, functions = self->index->paths.functions.count;
    if (request->given[TMILL_ASK_ROW] && (size_t)request->numbers[TMILL_ASK_ROW] >= rows)
        return refuse_index(self, TMILL_ASK_ROW, rows);
    if (request->given[TMILL_ASK_FUNCTION] && (size_t)request->numbers[TMILL_ASK_FUNCTION] >= functions)
        return refuse_index(self, TMILL_ASK_FUNCTION, functions);
    tmill_status status = read_list(self, TMILL_ASK_ROWS, rows, true, &self->has_row);
    if (status == TMILL_OK) status = read_list(self, TMILL_ASK_EXPAND, rows, false, &self->expanded);
    if (status == TMILL_OK) status = read_list(self, TMILL_ASK_HIDE, functions, false, &self->hidden);
    if (status == TMILL_OK)
        status = read_list(self, TMILL_ASK_COUNTERS, self->index->sampled_counters, true, &self->has_counter);
    for (uint32_t row = 0; status == TMILL_OK && row < rows; row++)
        if (self->has_row[row] && !TMILL_PUSH(self->rows, row)) status = tmill__no_memory(self->err);
    return status;
}

#define AS_FUNCTION(NAME, name, takes) tmill__answer_##name,

tmill_status tmill__answer_request(tmill__answer *self) {
    static tmill_status (*const routes[])(tmill__answer *) = {TMILL_ROUTES(AS_FUNCTION)};
    const bool is_info = self->request->route == TMILL_ROUTE_INFO;
    tmill_status status = is_info ? TMILL_OK : read_window(self);
    if (status == TMILL_OK && !is_info) status = read_lists(self);
    if (status == TMILL_OK) status = routes[self->request->route](self);
    assert(status != TMILL_OK || self->json.depth == 0);
    void *const arrays[] = {self->rows.at, self->has_row, self->expanded, self->hidden, self->has_counter};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    return status == TMILL_OK && self->json.sink->text.failed ? tmill__no_memory(self->err) : status;
}

unsigned tmill__viewer_answer(tmill__viewer *viewer, const tmill__request *request, tmill__buffer *out,
                              tmill_error *err) {
    if (request->route != TMILL_ROUTE_INFO && viewer->state != TMILL_READY)
        return tmill__fail(err, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, TMILL_NO_OFFSET, "the trace is not loaded");
    tmill__sink sink = {.text = *out};
    tmill_status status = tmill__answer_request(&(tmill__answer){
        .viewer = viewer, .index = &viewer->index, .request = request, .json = tmill__answer_json(&sink), .err = err});
    *out = sink.text;
    if (status != TMILL_OK) return status == TMILL_ERR_ARGUMENT ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
    return MHD_HTTP_OK;
}
