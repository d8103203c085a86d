/* The route marks: the pixels in which a call that matches the search starts.
 *
 * A section's entries have the first and the last start of each call path. The section is read again only if it has
 * further matches, and pixels between those two. If that would be too much to read, the answer is not `exact`. */
#include "view/routes/answer.h"

enum { MOST_ROW_PIXELS = 1 << 17 };

typedef struct {
    tmill__answer *answer;
    bool *matches; /* by node */
    bool *marked;  /* by pixel, for one row */
    uint64_t events_read;
    bool exact;
} marker;

static void mark_time(marker *self, int64_t time) {
    if (time >= self->answer->window.from && time < self->answer->window.until)
        self->marked[tmill__pixel_at(self->answer, time)] = true;
}

static tmill_status mark_section(marker *self, const tmill__row_section *section) {
    tmill__answer *answer = self->answer;
    bool has_more = false;
    for (size_t i = 0; i < section->entries.count; i++) {
        const tmill__path_summary *entry = &section->entries.at[i];
        if (!self->matches[entry->node] || !entry->calls) continue;
        mark_time(self, entry->first);
        mark_time(self, entry->last);
        has_more |= entry->calls > 2 && entry->last - entry->first > tmill__pixel_length(answer) &&
                    tmill__is_in_window(answer, entry->first, entry->last);
    }
    if (!has_more) return TMILL_OK;
    if (self->events_read >= TMILL_MAX_EVENTS_READ) {
        self->exact = false;
        return TMILL_OK;
    }
    self->events_read += section->events + TMILL_OPENING_COST;
    const tmill__transitions *transitions = NULL;
    const tmill_status status = tmill__replay_transitions(&answer->viewer->replay, section, &transitions, answer->err);
    for (size_t i = 0; status == TMILL_OK && i < transitions->times.count; i++) {
        const uint32_t node = transitions->nodes.at[i];
        if (self->matches[node] && node > tmill__node_before(section, transitions, i))
            mark_time(self, transitions->times.at[i]);
    }
    return status;
}

/* Writes the first pixel and the length of each run of marked pixels. */
static tmill_status write_row(marker *self, uint32_t number) {
    tmill__answer *answer = self->answer;
    const tmill__row *row = &answer->index->rows.at[number];
    tmill_status status = TMILL_OK;
    memset(self->marked, false, answer->width);
    for (const tmill__row_section *section = tmill__section_at(row, answer->window.from);
         status == TMILL_OK && section < row->end && section->span.from < answer->window.until; section++)
        status = mark_section(self, section);
    tmill__json_open(&answer->json, NULL, '{');
    tmill__write_row(answer, "row", number);
    tmill__json_open(&answer->json, "runs", '[');
    for (uint32_t x = 0; x < answer->width; x++) {
        const uint32_t first = x;
        while (x < answer->width && self->marked[x]) x++;
        if (x == first) continue;
        tmill__json_signed(&answer->json, NULL, first);
        tmill__json_signed(&answer->json, NULL, x - first);
    }
    tmill__json_close(&answer->json, ']');
    tmill__json_close(&answer->json, '}');
    return status;
}

tmill_status tmill__answer_marks(tmill__answer *self) {
    if (self->rows.count > TMILL_MAX_ROWS)
        return TMILL_REFUSE(self, "ask for at most %d rows at a time", TMILL_MAX_ROWS);
    self->width = (uint32_t)TMILL_MIN(self->width, MOST_ROW_PIXELS / TMILL_MAX(self->rows.count, 1));
    marker work = {.answer = self, .marked = malloc(self->width), .exact = true};
    if (!work.marked) return tmill__no_memory(self->err);
    tmill_status status = tmill__find_matching_nodes(self, &work.matches);
    tmill__write_window(self, true);
    tmill__json_open(&self->json, "rows", '[');
    for (size_t i = 0; status == TMILL_OK && i < self->rows.count; i++) status = write_row(&work, self->rows.at[i]);
    tmill__json_close(&self->json, ']');
    tmill__json_flag(&self->json, "exact", work.exact);
    tmill__json_close(&self->json, '}');
    free(work.matches);
    free(work.marked);
    return status;
}
