/* From the text of an HTTP request to what it asks for. Nothing here knows a socket or a trace. */
#ifndef TMILL_VIEW_HTTP_REQUEST_H
#define TMILL_VIEW_HTTP_REQUEST_H

#include "base/buffer.h"

/* X(NAME, name, form, least, most); the bounds are for numbers. */
/* clang-format off */
#define TMILL_PARAMETERS(X) \
    X(FROM, from, NUMBER, -INT64_MAX, INT64_MAX) X(UNTIL, until, NUMBER, -INT64_MAX, INT64_MAX) \
    X(WIDTH, width, NUMBER, 1, 8192) X(ROWS, rows, LIST, 0, 0) X(EXPAND, expand, LIST, 0, 0) X(HIDE, hide, LIST, 0, 0) \
    X(ROW, row, NUMBER, 0, INT32_MAX) X(TIME, time, NUMBER, -INT64_MAX, INT64_MAX) \
    X(DEPTH, depth, NUMBER, 1, INT32_MAX) X(FUNCTION, function, NUMBER, 0, INT32_MAX) \
    X(SLACK, slack, NUMBER, 0, INT64_MAX / 2) X(TEXT, text, TEXT, 0, 0) X(GO, go, TEXT, 0, 0) \
    X(COUNTERS, counters, LIST, 0, 0) X(SIZE, size, NUMBER, 1, 200) X(SENDERS, senders, LIST, 0, 0) \
    X(RECEIVERS, receivers, LIST, 0, 0) X(PATH, path, NUMBER, 1, INT32_MAX) \
    X(SWITCHED, switched, NUMBER, 0, 1) X(TOKEN, token, TEXT, 0, 0)

/* X(NAME, name, the parameters that it takes) */
#define TMILL_WITH(NAME) (1U << TMILL_ASK_##NAME)
#define TMILL_WITH_WINDOW (TMILL_WITH(FROM) | TMILL_WITH(UNTIL))
#define TMILL_ROUTES(X) \
    X(INFO, info, 0) \
    X(ROWS, rows, 0) \
    X(TIMELINE, timeline, \
      TMILL_WITH_WINDOW | TMILL_WITH(WIDTH) | TMILL_WITH(ROWS) | TMILL_WITH(EXPAND) | TMILL_WITH(HIDE)) \
    X(OVERVIEW, overview, TMILL_WITH_WINDOW | TMILL_WITH(WIDTH)) \
    X(CALL, call, TMILL_WITH(ROW) | TMILL_WITH(TIME) | TMILL_WITH(DEPTH) | TMILL_WITH(FUNCTION) | \
                  TMILL_WITH(SLACK) | TMILL_WITH(HIDE)) \
    X(SEARCH, search, TMILL_WITH(TEXT) | TMILL_WITH(FUNCTION) | TMILL_WITH(GO) | TMILL_WITH(TIME) | \
                      TMILL_WITH(ROW) | TMILL_WITH(DEPTH) | TMILL_WITH(PATH)) \
    X(MARKS, marks, \
      TMILL_WITH_WINDOW | TMILL_WITH(WIDTH) | TMILL_WITH(ROWS) | TMILL_WITH(TEXT) | TMILL_WITH(FUNCTION)) \
    X(LAUNCHES, launches, TMILL_WITH_WINDOW | TMILL_WITH(ROWS)) \
    X(MESSAGES, messages, TMILL_WITH_WINDOW | TMILL_WITH(ROWS)) \
    X(COUNTERS, counters, TMILL_WITH_WINDOW | TMILL_WITH(WIDTH) | TMILL_WITH(ROWS) | TMILL_WITH(COUNTERS) | \
                          TMILL_WITH(TIME) | TMILL_WITH(SWITCHED)) \
    X(PROFILE, profile, TMILL_WITH_WINDOW | TMILL_WITH(ROWS)) \
    X(MATRIX, matrix, TMILL_WITH_WINDOW | TMILL_WITH(SIZE) | TMILL_WITH(SENDERS) | TMILL_WITH(RECEIVERS)) \
    X(FINDINGS, findings, TMILL_WITH_WINDOW) \
    X(STEPS, steps, TMILL_WITH_WINDOW | TMILL_WITH(WIDTH)) \
    X(CRITICAL, critical, TMILL_WITH_WINDOW | TMILL_WITH(WIDTH))

#define TMILL_AS_PARAMETER(NAME, name, form, least, most) TMILL_ASK_##NAME,
#define TMILL_AS_ROUTE(NAME, name, takes) TMILL_ROUTE_##NAME,
typedef enum { TMILL_PARAMETERS(TMILL_AS_PARAMETER) TMILL_PARAMETER_COUNT } tmill__parameter;
typedef enum { TMILL_ROUTES(TMILL_AS_ROUTE) TMILL_ROUTE_FILE } tmill__route;
/* clang-format on */

extern const char *const tmill__parameter_names[TMILL_PARAMETER_COUNT];

typedef struct tmill__request {
    tmill__route route;
    const char *file;                         /* of the page, which need not exist */
    const char *given[TMILL_PARAMETER_COUNT]; /* NULL if absent or empty */
    int64_t numbers[TMILL_PARAMETER_COUNT];
} tmill__request;

/* Returns the HTTP status: 200, or another with the cause in *err. `target` is the path and query as they were sent; it
 * is changed, and the request points into it. `host` is NULL without that header. */
unsigned tmill__parse_request(const char *method, char *target, const char *host, const char *token,
                              tmill__request *request, tmill_error *err);

/* Takes the next item of a list such as "0-39,45", which may be NULL. False at its end, or where it is malformed. */
bool tmill__next_range(const char **list, uint32_t *first, uint32_t *last);

#endif
