/* The report: the page with the answers for the whole trace. Rows, pixels and names shrink until it fits. */
#include "view/page.h"
#include "view/routes/answer.h"

enum { MOST_BYTES = 5000000, MOST_ROWS = 2000, WIDEST = 4096, NARROWEST = 64, MOST_PIXELS = 1 << 20 };
enum { LONGEST_NAME = 1024, SHORTEST_NAME = 16, LONGEST_SENTENCE = 1024 };

typedef struct {
    size_t rows, width, longest_name;
} allowance;

/* Numbers an even sample of the rows and those that findings point to, and lists them. */
static void choose_rows(const tmill__viewer *viewer, size_t most, uint32_t *numbers, tmill__buffer *list) {
    const size_t count = viewer->index.rows.count;
    memset(numbers, 0xff, count * sizeof *numbers);
    for (size_t i = 0; i < most; i++) numbers[i * count / most] = 0;
    for (size_t i = 0; i < viewer->insights.findings.count; i++)
        numbers[viewer->index.row_of[viewer->insights.findings.at[i].finding.worst_location]] = 0;
    for (uint32_t row = 0, next = 0; row < count; row++) {
        if (numbers[row] == TMILL_ABSENT) continue;
        tmill__buffer_format(list, "%s%u", next ? "," : "", row);
        numbers[row] = next++;
    }
}

static tmill_status add_answers(tmill__viewer *viewer, const allowance *allowed, tmill__excerpt *excerpt,
                                tmill__sink *sink, tmill_error *err) {
    static const struct {
        const char *key;
        tmill__route route;
    } parts[] = {{"rows", TMILL_ROUTE_ROWS},         {"overview", TMILL_ROUTE_OVERVIEW},
                 {"timeline", TMILL_ROUTE_TIMELINE}, {"profile", TMILL_ROUTE_PROFILE},
                 {"matrix", TMILL_ROUTE_MATRIX},     {"findings", TMILL_ROUTE_FINDINGS},
                 {"info", TMILL_ROUTE_INFO}}; /* last, since it names the functions that the others have used */
    tmill__buffer rows = {0};
    tmill_status status = TMILL_OK;
    choose_rows(viewer, allowed->rows, excerpt->row_numbers, &rows);
    tmill__json json = tmill__answer_json(sink);
    tmill__json_open(&json, NULL, '{');
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(parts); i++) {
        tmill__request request = {.route = parts[i].route, .given[TMILL_ASK_WIDTH] = ""};
        request.numbers[TMILL_ASK_WIDTH] =
            request.route == TMILL_ROUTE_TIMELINE ? (int64_t)allowed->width : TMILL_OVERVIEW_CELLS;
        if (request.route == TMILL_ROUTE_ROWS || request.route == TMILL_ROUTE_TIMELINE)
            request.given[TMILL_ASK_ROWS] = tmill__buffer_string(&rows);
        excerpt->longest_text = request.route == TMILL_ROUTE_FINDINGS ? LONGEST_SENTENCE : allowed->longest_name;
        tmill__json_raw(&json, parts[i].key, ""); /* the route appends the value */
        status = tmill__answer_request(&(tmill__answer){.viewer = viewer,
                                                        .index = &viewer->index,
                                                        .request = &request,
                                                        .excerpt = excerpt,
                                                        .json = tmill__answer_json(sink),
                                                        .err = err});
    }
    tmill__json_close(&json, '}');
    sink->text.failed |= rows.failed;
    free(rows.at);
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
