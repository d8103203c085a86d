/* What the routes share: a request's window and lists, checked against the trace, and compact JSON. */
#ifndef TMILL_VIEW_ROUTES_ANSWER_H
#define TMILL_VIEW_ROUTES_ANSWER_H

#include "base/digits.h"
#include "view/viewer.h"

enum { TMILL_MAX_ANSWER = 1000000 }; /* bytes */

/* What a report lists, so that its size does not follow the trace's. */
typedef struct tmill__excerpt {
    uint32_t *row_numbers;           /* by row; TMILL_ABSENT if it is left out */
    uint32_t *function_numbers;      /* by function: the place in `functions` plus 1, or 0 */
    TMILL_ARRAY(uint32_t) functions; /* in the order of their first use; it has room for all */
    size_t longest_text;
} tmill__excerpt;

typedef struct tmill__answer {
    tmill__viewer *viewer;
    const tmill__index *index;
    const tmill__request *request;
    tmill__excerpt *excerpt; /* NULL unless it is for a report */
    tmill__buffer *out;
    tmill_error *err;

    tmill__span window;
    int64_t time;
    uint32_t width;
    TMILL_ARRAY(uint32_t) rows; /* rising */
    bool *has_row, *expanded;   /* by row */
    bool *hidden;               /* by function */
    bool *has_counter;          /* by number */
} tmill__answer;

/* Each appends one JSON object. A request that makes no sense for this trace is TMILL_ERR_ARGUMENT. */
#define TMILL_AS_ANSWER(NAME, name, takes) tmill_status tmill__answer_##name(tmill__answer *self);
TMILL_ROUTES(TMILL_AS_ANSWER)

/* Fills in the second half from the first, and calls the request's route. */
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

/* Every value is written with a comma after it, which closing takes back. `key` is NULL in an array. */
void tmill__say_word(tmill__answer *self, const char *key, const char *word);
void tmill__say_open(tmill__answer *self, const char *key, char bracket);
void tmill__say_close(tmill__answer *self, char bracket);
void tmill__say_text(tmill__answer *self, const char *key, const char *text); /* null for NULL */
void tmill__say_number(tmill__answer *self, const char *key, int64_t number);
void tmill__say_sum(tmill__answer *self, const char *key, uint64_t sum);
void tmill__say_real(tmill__answer *self, const char *key, double value); /* in at most 14 bytes; null if not finite */
void tmill__say_function(tmill__answer *self, const char *key, uint32_t function); /* -1 for TMILL_ABSENT */
void tmill__say_texts(tmill__answer *self, const char *key, const tmill__pool *texts);

static inline void tmill__say_flag(tmill__answer *self, const char *key, bool flag) {
    tmill__say_word(self, key, flag ? "true" : "false");
}

static inline void tmill__say_time(tmill__answer *self, const char *key, int64_t time) {
    tmill__say_number(self, key, time - self->index->origin);
}

static inline void tmill__say_row(tmill__answer *self, const char *key, uint32_t row) {
    tmill__say_number(self, key, self->excerpt ? self->excerpt->row_numbers[row] : row);
}

/* Opens the answer with the window, and with the width if `has_width`. */
void tmill__say_window(tmill__answer *self, bool has_width);

/* Opens the answer with a state and its error. True if that is ready. */
bool tmill__say_state(tmill__answer *self, tmill__readiness state);

/* The members of a call's object. */
void tmill__say_call(tmill__answer *self, const tmill__shown_call *call);

/* The source, attributes and inner events of a call, as members. */
tmill_status tmill__say_details(tmill__answer *self, const tmill__row *row, const tmill__shown_call *call);

#endif
