/* The route timeline: each row as exact spans if they are few, and otherwise as runs of pixels; and how busy it is.
 * A lane is one strip of the picture: a collapsed row has one, and an expanded row has one for each stack level. */
#include "view/routes/excluded.h"

#include "view/index/levels.h"

enum { MOST_LANES = 1024, MOST_ROW_PIXELS = 1 << 18, MOST_LANE_PIXELS = 1 << 20 };

typedef struct {
    tmill__answer *answer;
    TMILL_ARRAY(tmill__shown_call) calls;
    bool failed;
} call_list;

static uint32_t lanes_of(const tmill__answer *self, uint32_t row) {
    return self->expanded[row] ? TMILL_MAX(TMILL_MIN(self->index->rows.at[row].depth, TMILL_MAX_STACK_LEVELS), 1) : 1;
}

static uint32_t visible_function(const tmill__answer *self, uint32_t node) {
    const uint32_t function = self->index->paths.tree.nodes.at[node].function;
    return node && !self->hidden[function] ? function : TMILL_ABSENT;
}

static void open_lane(tmill__answer *self, const char *form) {
    tmill__json_open(&self->json, NULL, '{');
    tmill__json_open(&self->json, form, '[');
}

static void close_lane(tmill__answer *self) {
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
}

/* A depth of 0 is the collapsed lane. */
static void write_runs(tmill__answer *self, const uint32_t *pixels, uint32_t depth) {
    const tmill__path_accumulator *accumulator = &self->viewer->accumulator;
    uint32_t function = TMILL_ABSENT, start = 0;
    open_lane(self, "runs");
    for (uint32_t x = 0; x <= self->width; x++) {
        if (x && x < self->width && pixels[x] == pixels[x - 1]) continue;
        uint32_t node = x == self->width ? 0
                        : depth          ? tmill__accumulator_ancestor(accumulator, pixels[x], depth)
                                         : pixels[x];
        const uint32_t next = accumulator->nodes.at[node].depth < depth ? TMILL_ABSENT : visible_function(self, node);
        if (next == function && x < self->width) continue;
        if (x) tmill__write_function(self, NULL, function), tmill__json_signed(&self->json, NULL, x - start);
        function = next;
        start = x;
    }
    close_lane(self);
}

/* A blank pixel goes on with the run before it. */
static void write_busy(tmill__answer *self, const tmill__pixel_row *pixel_row) {
    uint32_t level = TMILL_ALL_BUSY, start = 0;
    tmill__json_open(&self->json, "busy", '[');
    for (uint32_t x = 0; x < self->width; x++) {
        if (!pixel_row->pixels[x] || pixel_row->busy[x] == level) continue;
        if (x) tmill__json_signed(&self->json, NULL, level), tmill__json_signed(&self->json, NULL, x - start);
        level = pixel_row->busy[x];
        start = x;
    }
    if (level < TMILL_ALL_BUSY)
        tmill__json_signed(&self->json, NULL, level), tmill__json_signed(&self->json, NULL, self->width - start);
    tmill__json_close(&self->json, ']');
}

static void write_span(tmill__answer *self, const tmill__shown_call *call) {
    tmill__write_time(self, NULL, call->start);
    tmill__write_time(self, NULL, call->end);
    tmill__write_function(self, NULL, self->index->paths.tree.nodes.at[call->node].function);
}

/* Whether the window has at most `most` transitions. Summed-up sections count whole, so that few have to be read. */
static tmill_status has_few_transitions(tmill__answer *self, const tmill__row *row, uint64_t most, bool *few) {
    const tmill__row_section *first = tmill__section_at(row, self->window.from), *end = first;
    uint64_t count = 0;
    for (; end < row->end && end->span.from < self->window.until && count <= most; end++)
        if (end->transitions && !tmill__is_too_coarse(end->span, end->shift, tmill__pixel_length(self)))
            count += end->events;
    for (const tmill__row_section *section = first; section < end && count <= most; section++) {
        const tmill__transitions *transitions = NULL;
        if (!section->transitions || !tmill__is_too_coarse(section->span, section->shift, tmill__pixel_length(self)))
            continue;
        tmill_status status = tmill__replay_transitions(&self->viewer->replay, section, &transitions, self->err);
        if (status != TMILL_OK) return status;
        count += tmill__transitions_until(transitions, self->window.until) -
                 tmill__transitions_until(transitions, self->window.from - 1);
    }
    *few = count <= most;
    return TMILL_OK;
}

static void gather_call(void *context, const tmill__shown_call *call) {
    call_list *self = context;
    if (tmill__is_in_window(self->answer, call->start, call->end) &&
        visible_function(self->answer, call->node) != TMILL_ABSENT)
        self->failed |= !TMILL_PUSH(self->calls, *call);
}

/* A stretch goes on through hidden calls. One of no length is kept only if it is a whole call. */
static tmill_status gather_stretches(call_list *self, const uint32_t *shown, const tmill__row_section *section,
                                     bool *goes_on) {
    tmill__answer *answer = self->answer;
    const tmill__transitions *transitions = NULL;
    tmill_status status = tmill__replay_transitions(&answer->viewer->replay, section, &transitions, answer->err);
    if (status != TMILL_OK) return status;
    for (size_t i = tmill__transitions_until(transitions, answer->window.from - 1); i < transitions->times.count; i++) {
        const uint32_t node = tmill__node_before(section, transitions, i), next = transitions->nodes.at[i];
        const int64_t start = tmill__time_before(section, transitions, i), end = transitions->times.at[i];
        const tmill__shown_call stretch = {TMILL_MAX(start, answer->window.from), TMILL_MIN(end, answer->window.until),
                                           shown[node]};
        const bool whole =
            next < node && shown[node] == node && (!i || tmill__node_before(section, transitions, i - 1) < node);
        if (start >= answer->window.until) break;
        if (*goes_on) {
            self->calls.at[self->calls.count - 1].end = stretch.end;
        } else if (stretch.node && (start < end || whole) && tmill__is_in_window(answer, start, end)) {
            if (!TMILL_PUSH(self->calls, stretch)) return tmill__no_memory(answer->err);
            *goes_on = true;
        }
        *goes_on &= shown[next] == stretch.node;
    }
    return TMILL_OK;
}

static tmill_status write_spans(tmill__answer *self, const uint32_t *shown, uint32_t number) {
    const tmill__row *row = &self->index->rows.at[number];
    const bool expanded = self->expanded[number];
    call_list found = {.answer = self};
    tmill_status status = TMILL_OK;
    bool first = true, goes_on = false;
    for (const tmill__row_section *section = tmill__section_at(row, self->window.from);
         status == TMILL_OK && section < row->end && section->span.from < self->window.until; section++) {
        if (!section->transitions) continue;
        status = expanded ? tmill__replay_calls(&self->viewer->replay, section, first, gather_call, &found, self->err)
                          : gather_stretches(&found, shown, section, &goes_on);
        first = false;
    }
    for (uint32_t depth = 1; depth <= lanes_of(self, number); depth++) {
        open_lane(self, "spans");
        for (size_t i = 0; i < found.calls.count; i++)
            if (!expanded || self->index->paths.tree.nodes.at[found.calls.at[i].node].depth == depth)
                write_span(self, &found.calls.at[i]);
        close_lane(self);
    }
    free(found.calls.at);
    return found.failed ? tmill__no_memory(self->err) : status;
}

static tmill_status write_row(tmill__answer *self, tmill__pixel_row *pixel_row, uint32_t row,
                              uint64_t most_transitions) {
    bool few = false;
    tmill_status status =
        self->excerpt ? TMILL_OK : has_few_transitions(self, &self->index->rows.at[row], most_transitions, &few);
    tmill__json_open(&self->json, NULL, '{');
    tmill__write_row(self, "row", row);
    tmill__json_open(&self->json, "lanes", '[');
    if (status == TMILL_OK) status = tmill__paint_row(pixel_row, row);
    if (status == TMILL_OK && few) status = write_spans(self, pixel_row->shown, row);
    for (uint32_t lane = 0; status == TMILL_OK && !few && lane < lanes_of(self, row); lane++)
        write_runs(self, pixel_row->pixels, self->expanded[row] ? lane + 1 : 0);
    tmill__json_close(&self->json, ']');
    write_busy(self, pixel_row);
    if (status == TMILL_OK && self->viewer->unexcluded) status = tmill__write_excluded(pixel_row, row);
    tmill__json_close(&self->json, '}');
    return status;
}

static void fetch_sections(tmill__answer *self) {
    for (size_t i = 0; i < self->rows.count; i++) {
        const tmill__row *row = &self->index->rows.at[self->rows.at[i]];
        for (const tmill__row_section *section = tmill__section_at(row, self->window.from);
             section < row->end && section->span.from < self->window.until; section++)
            if (tmill__is_too_coarse(section->span, section->shift, tmill__pixel_length(self)))
                tmill__replay_want(&self->viewer->replay, section);
    }
    tmill__replay_fetch(&self->viewer->replay);
}

static tmill_status write_rows(tmill__answer *self, tmill__pixel_row *pixel_row, uint64_t most_transitions) {
    tmill_status status = TMILL_OK;
    tmill__find_edges(self, pixel_row->edges);
    fetch_sections(self);
    tmill__write_window(self, true);
    tmill__json_open(&self->json, "rows", '[');
    for (size_t i = 0; status == TMILL_OK && i < self->rows.count; i++)
        status = write_row(self, pixel_row, self->rows.at[i], most_transitions);
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return status;
}

/* An answer that is too long is made again with fewer spans, and then with fewer pixels. */
static tmill_status write_within_limit(tmill__answer *self, tmill__pixel_row *pixel_row, uint64_t most_transitions) {
    for (const size_t start = self->json.sink->text.count;; self->json.sink->text.count = start) {
        tmill_status status = write_rows(self, pixel_row, most_transitions);
        const size_t size = self->json.sink->text.count - start;
        if (status != TMILL_OK || size < TMILL_MAX_ANSWER || self->excerpt || self->width == 1) return status;
        const uint64_t narrower = TMILL_MAX((uint64_t)self->width * (TMILL_MAX_ANSWER * 7 / 8) / size, 1);
        if (most_transitions <= self->width / 4) self->width = (uint32_t)narrower;
        most_transitions = self->width / 4;
    }
}

tmill_status tmill__answer_timeline(tmill__answer *self) {
    const tmill__call_tree *tree = &self->index->paths.tree;
    const size_t rows = TMILL_MAX(self->rows.count, 1);
    size_t lanes = 0;
    for (size_t i = 0; i < self->rows.count; i++) lanes += lanes_of(self, self->rows.at[i]);
    if (!self->excerpt && (rows > TMILL_MAX_ROWS || lanes > MOST_LANES))
        return TMILL_REFUSE(self, "ask for at most %d rows and %d lanes at a time", TMILL_MAX_ROWS, MOST_LANES);
    const int64_t asked = self->request->given[TMILL_ASK_WIDTH] ? self->request->numbers[TMILL_ASK_WIDTH] : self->width;
    if (!self->excerpt)
        self->width =
            (uint32_t)TMILL_MIN(self->width, TMILL_MIN(MOST_ROW_PIXELS / rows, MOST_LANE_PIXELS / (lanes + 1)));
    tmill__pixel_row pixel_row = {.answer = self,
                                  .edges = calloc(self->width + 1, sizeof *pixel_row.edges),
                                  .shown = calloc(tree->nodes.count, sizeof *pixel_row.shown),
                                  .pixels = calloc(self->width, sizeof *pixel_row.pixels),
                                  .busy = calloc(self->width, sizeof *pixel_row.busy)};
    for (uint32_t i = 1; pixel_row.shown && i < tree->nodes.count; i++)
        pixel_row.shown[i] = self->hidden[tree->nodes.at[i].function] ? pixel_row.shown[tree->nodes.at[i].parent] : i;
    tmill_status status =
        pixel_row.edges && pixel_row.shown && pixel_row.pixels && pixel_row.busy
            ? write_within_limit(self, &pixel_row, TMILL_MIN((uint64_t)asked, MOST_ROW_PIXELS / 4 / rows))
            : tmill__no_memory(self->err);
    free(pixel_row.edges);
    free(pixel_row.shown);
    free(pixel_row.pixels);
    free(pixel_row.busy);
    free(pixel_row.outliers.at);
    return status;
}
