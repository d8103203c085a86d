/* What the routes share: a request's window and lists, checked against the trace, and the values of answers. */
#ifndef TMILL_VIEW_ROUTES_ANSWER_H
#define TMILL_VIEW_ROUTES_ANSWER_H

#include "base/json_writer.h"
#include "view/viewer.h"

enum { TMILL_MAX_ANSWER = 1000000 }; /* bytes */

enum { TMILL_MAX_ROWS = 512 }; /* of a request for pixels */

/* How many events a request may read again, and as how many the opening of a section counts. */
enum { TMILL_MAX_EVENTS_READ = 3500000, TMILL_OPENING_COST = 3000 };

/* What a report lists, so that its size does not follow the trace's. */
typedef struct tmill__excerpt {
    uint32_t *row_numbers;           /* by row; TMILL_ABSENT if it is left out */
    uint32_t *function_numbers;      /* by function: the place in `functions` plus 1, or 0 */
    TMILL_ARRAY(uint32_t) functions; /* in the order of their first use; it has room for all */
    size_t longest_text;
    bool is_choosing_rows; /* Each row that an answer names is taken in. Rows are numbered afterwards. */
} tmill__excerpt;

typedef struct tmill__answer {
    tmill__viewer *viewer;
    const tmill__index *index;
    const tmill__request *request;
    tmill__excerpt *excerpt; /* NULL unless it is for a report */
    tmill__json json;        /* see tmill__answer_json() */
    tmill_error *err;

    /* Read from the request by tmill__answer_request(). */
    tmill__span window;
    int64_t time;
    uint32_t width;
    TMILL_ARRAY(uint32_t) rows; /* rising */
    bool *has_row, *expanded;   /* by row */
    bool *hidden;               /* by function */
    bool *has_counter;          /* by number */
} tmill__answer;

/* Answers are mostly long lists of numbers under a limit in bytes, so they have no white space. The sink has no output
 * file, which lets a route take back an answer that came out too long. */
static inline tmill__json tmill__answer_json(tmill__sink *sink) {
    return (tmill__json){.sink = sink, .layout = TMILL_JSON_COMPACT};
}

/* Each appends one JSON object. A request that makes no sense for this trace is TMILL_ERR_ARGUMENT. */
#define TMILL_AS_ANSWER(NAME, name, takes) tmill_status tmill__answer_##name(tmill__answer *self);
TMILL_ROUTES(TMILL_AS_ANSWER)

/* Reads the request's window, width and lists into *self, and calls its route. */
tmill_status tmill__answer_request(tmill__answer *self);

#define TMILL_REFUSE(self, ...) tmill__fail((self)->err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET, __VA_ARGS__)

/* Where pixel x starts. */
static inline int64_t tmill__pixel_start(const tmill__answer *self, uint32_t x) {
    const uint64_t length = (uint64_t)(self->window.until - self->window.from);
    return self->window.from + (int64_t)(length / self->width * x + length % self->width * x / self->width);
}

/* The start of each pixel, and the end of the last. */
static inline void tmill__find_edges(const tmill__answer *self, int64_t *edges) {
    edges[0] = self->window.from;
    for (uint32_t x = 1; x < self->width; x++) edges[x] = tmill__pixel_start(self, x);
    edges[self->width] = self->window.until;
}

static inline int64_t tmill__pixel_length(const tmill__answer *self) {
    return (self->window.until - self->window.from) / self->width;
}

/* The pixel that holds a time in the window. */
static inline uint32_t tmill__pixel_at(const tmill__answer *self, int64_t time) {
    return (uint32_t)((((tmill__u128)(time - self->window.from) + 1) * self->width - 1) /
                      (uint64_t)(self->window.until - self->window.from));
}

/* Whether a call or a stretch of time shows in the window. One of no length does if it lies inside. */
static inline bool tmill__is_in_window(const tmill__answer *self, int64_t start, int64_t end) {
    return start < self->window.until && (end > self->window.from || start >= self->window.from);
}

/* As in base/json_writer.h, `key` is NULL in an array. A long text is cut short, and NULL becomes null. */
void tmill__write_text(tmill__answer *self, const char *key, const char *text);
void tmill__write_texts(tmill__answer *self, const char *key, const tmill__pool *texts);
void tmill__write_function(tmill__answer *self, const char *key, uint32_t function); /* -1 for TMILL_ABSENT */
void tmill__write_row(tmill__answer *self, const char *key, uint32_t row);           /* likewise */
void tmill__write_process_name(tmill__answer *self, const char *key, const tmill__location *member);

static inline void tmill__write_time(tmill__answer *self, const char *key, int64_t time) {
    tmill__json_signed(&self->json, key, time - self->index->origin);
}

/* Opens the answer with the window, and with the width if `has_width`. */
void tmill__write_window(tmill__answer *self, bool has_width);

/* Opens the answer with a state and its error. Returns whether the state is TMILL_READY. */
bool tmill__write_state(tmill__answer *self, tmill__readiness state);

/* The same, but returns the viewer's insights, or empty ones unless they are ready. */
const tmill__insights *tmill__open_insights(tmill__answer *self, tmill__readiness state);

/* Which nodes the request's `text`, `function` or `path` names. The caller frees *matches, even on failure. */
tmill_status tmill__find_matching_nodes(tmill__answer *self, bool **matches);

/* Writes the members of a call's object. */
void tmill__write_call(tmill__answer *self, const tmill__shown_call *call);

/* Writes the source, attributes and inner events of a call, as members. */
tmill_status tmill__write_details(tmill__answer *self, const tmill__row *row, const tmill__shown_call *call);

#endif
