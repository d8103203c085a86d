/* The report: the page with the answers for the whole trace. Rows, pixels and names shrink until it fits. */
#include "view/page.h"
#include "view/routes/answer.h"

enum { MOST_BYTES = 5000000, MOST_ROWS = 2000, WIDEST = 4096, NARROWEST = 64, MOST_PIXELS = 1 << 20 };
enum { LONGEST_NAME = 1024, SHORTEST_NAME = 16, LONGEST_SENTENCE = 1024 };

typedef struct {
    size_t rows, width, longest_name;
} allowance;

typedef struct {
    const char *key;
    tmill__route route;
    bool points_to_rows; /* The rows that its answer names are in the report. */
} part;

/* The answer of info comes last, since it names the functions that the others have used. */
static const part parts[] = {{"rows", TMILL_ROUTE_ROWS, false},         {"overview", TMILL_ROUTE_OVERVIEW, false},
                             {"timeline", TMILL_ROUTE_TIMELINE, false}, {"profile", TMILL_ROUTE_PROFILE, false},
                             {"matrix", TMILL_ROUTE_MATRIX, true},      {"findings", TMILL_ROUTE_FINDINGS, true},
                             {"critical", TMILL_ROUTE_CRITICAL, true},  {"steps", TMILL_ROUTE_STEPS, false},
                             {"info", TMILL_ROUTE_INFO, false}};

typedef struct {
    tmill__viewer *viewer;
    const allowance *allowed;
    tmill__excerpt *excerpt;
    tmill__buffer rows; /* the chosen ones, as a request lists them */
    tmill_error *err;
} report_writer;

static tmill_status add_answer(report_writer *self, tmill__route route, tmill__sink *sink) {
    tmill__request request = {.route = route, .given[TMILL_ASK_WIDTH] = ""};
    request.numbers[TMILL_ASK_WIDTH] =
        route == TMILL_ROUTE_OVERVIEW ? TMILL_OVERVIEW_CELLS : (int64_t)self->allowed->width;
    if (route == TMILL_ROUTE_ROWS || route == TMILL_ROUTE_TIMELINE)
        request.given[TMILL_ASK_ROWS] = tmill__buffer_string(&self->rows);
    self->excerpt->longest_text = route == TMILL_ROUTE_FINDINGS ? LONGEST_SENTENCE : self->allowed->longest_name;
    return tmill__answer_request(&(tmill__answer){.viewer = self->viewer,
                                                  .index = &self->viewer->index,
                                                  .request = &request,
                                                  .excerpt = self->excerpt,
                                                  .json = tmill__answer_json(sink),
                                                  .err = self->err});
}

/* Chooses an even sample of the rows and all that the panels point to, and numbers and lists them. */
static tmill_status choose_rows(report_writer *self) {
    const size_t count = self->viewer->index.rows.count, most = self->allowed->rows;
    uint32_t *numbers = self->excerpt->row_numbers;
    tmill__sink discarded = {0};
    tmill_status status = TMILL_OK;
    memset(numbers, 0xff, count * sizeof *numbers);
    for (size_t i = 0; i < most; i++) numbers[i * count / most] = 0;
    self->excerpt->is_choosing_rows = true;
    for (size_t i = 0; status == TMILL_OK && most < count && i < TMILL_COUNT(parts); i++)
        if (parts[i].points_to_rows) status = add_answer(self, parts[i].route, &discarded);
    self->excerpt->is_choosing_rows = false;
    free(discarded.text.at);
    for (uint32_t row = 0, next = 0; row < count; row++) {
        if (numbers[row] == TMILL_ABSENT) continue;
        tmill__buffer_format(&self->rows, "%s%u", next ? "," : "", row);
        numbers[row] = next++;
    }
    return status;
}

static tmill_status add_answers(tmill__viewer *viewer, const allowance *allowed, tmill__excerpt *excerpt,
                                tmill__sink *sink, tmill_error *err) {
    report_writer self = {viewer, allowed, excerpt, {0}, err};
    tmill_status status = choose_rows(&self);
    tmill__json json = tmill__answer_json(sink);
    tmill__json_open(&json, NULL, '{');
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(parts); i++) {
        tmill__json_raw(&json, parts[i].key, ""); /* the route appends the value */
        status = add_answer(&self, parts[i].route, sink);
    }
    tmill__json_close(&json, '}');
    sink->text.failed |= self.rows.failed;
    free(self.rows.at);
    return status;
}

static tmill_status add_report(tmill__viewer *viewer, const allowance *allowed, tmill__buffer *out, tmill_error *err) {
    const size_t functions = viewer->index.paths.functions.count + 1;
    tmill__sink json = {0};
    tmill__excerpt excerpt = {.row_numbers = calloc(viewer->index.rows.count + 1, sizeof(uint32_t)),
                              .function_numbers = calloc(functions, sizeof(uint32_t))};
    tmill_status status = excerpt.row_numbers && excerpt.function_numbers && TMILL_RESERVE(excerpt.functions, functions)
                              ? add_answers(viewer, allowed, &excerpt, &json, err)
                              : tmill__no_memory(err);
    if (status == TMILL_OK) tmill__add_whole_page(out, &json.text);
    free(excerpt.row_numbers);
    free(excerpt.function_numbers);
    free(excerpt.functions.at);
    free(json.text.at);
    return status == TMILL_OK && (json.text.failed || out->failed) ? tmill__no_memory(err) : status;
}

tmill_status tmill__viewer_report(tmill__viewer *viewer, tmill__buffer *out, tmill_error *err) {
    allowance allowed = {TMILL_MIN(viewer->index.rows.count, MOST_ROWS), 0, LONGEST_NAME};
    allowed.width = TMILL_MIN(MOST_PIXELS / TMILL_MAX(allowed.rows, 1), WIDEST);
    for (const size_t start = out->count;; out->count = start) {
        tmill_status status = tmill__run_check(viewer->run, err);
        if (status == TMILL_OK) status = add_report(viewer, &allowed, out, err);
        if (status != TMILL_OK || out->count - start < MOST_BYTES) return status;
        if (allowed.width == NARROWEST && allowed.longest_name == SHORTEST_NAME && allowed.rows <= 1)
            return tmill__fail(err, TMILL_ERR_LIMIT, viewer->path, TMILL_NO_OFFSET,
                               "there are too many processes for a report; choose some with --processes");
        if (allowed.width == NARROWEST) allowed.rows = (allowed.rows + 1) / 2;
        allowed.width = TMILL_MAX(allowed.width * 2 / 3, NARROWEST);
        allowed.longest_name = TMILL_MAX(allowed.longest_name / 2, SHORTEST_NAME);
    }
}
