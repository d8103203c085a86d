/* The route matrix: the messages between processes in a window, as a grid and as a list of the heaviest pairs. Where
 * there are more processes than cells along a side, a cell is a block of them, but a pair is always two processes. */
#include "view/routes/answer.h"

enum { USUAL_SIDE = 128, MOST_PAIRS = 50 };
enum { MESSAGES, BYTES, MEASURES };

/* A range of the parties. */
typedef struct {
    uint32_t first, count;
} axis;

typedef struct {
    uint32_t sender, receiver; /* parties */
    uint64_t sums[MEASURES];
} pair;

typedef struct {
    tmill__answer *answer;
    const tmill__insights *insights;
    axis senders, receivers;
    TMILL_ARRAY(pair) pairs;
} matrix;

static tmill_status read_axis(matrix *self, tmill__parameter parameter, axis *out) {
    const char *list = self->answer->request->given[parameter];
    uint32_t last = 0;
    *out = (axis){0, (uint32_t)self->insights->parties.count};
    if (!tmill__next_range(&list, &out->first, &last)) return TMILL_OK;
    if (*list || last >= out->count)
        return TMILL_REFUSE(self->answer, "%s takes one range below %u", tmill__parameter_names[parameter], out->count);
    out->count = last + 1 - out->first;
    return TMILL_OK;
}

static bool sum_pairs(matrix *self) {
    const tmill__insights *insights = self->insights;
    const size_t end = tmill__first_message(&insights->messages, self->answer->window.until + 1, false);
    tmill__map places = {0};
    bool ok = true;
    for (size_t i = tmill__first_message(&insights->messages, self->answer->window.from, false); i < end; i++) {
        const tmill__shown_message *message = &insights->messages.at[i];
        const uint32_t from = insights->party_of[message->from], to = insights->party_of[message->to];
        if (from - self->senders.first >= self->senders.count || to - self->receivers.first >= self->receivers.count)
            continue;
        const uint64_t key = (uint64_t)from << 32 | to;
        uint32_t place = tmill__map_get(&places, key);
        if (place == TMILL_ABSENT) {
            place = (uint32_t)self->pairs.count;
            ok = TMILL_PUSH(self->pairs, (pair){from, to, {0}}) && tmill__map_put(&places, key, place);
            if (!ok) break;
        }
        uint64_t *sums = self->pairs.at[place].sums;
        sums[MESSAGES]++;
        sums[BYTES] = tmill__add_ticks(sums[BYTES], message->bytes);
    }
    tmill__map_free(&places);
    return ok;
}

static void write_party(matrix *self, const char *key, uint32_t number, bool with_row) {
    const tmill__party *party = &self->insights->parties.at[number];
    tmill__answer *answer = self->answer;
    tmill__json_open(&answer->json, key, '{');
    tmill__write_process_name(answer, "name", party->main_thread);
    tmill__json_unsigned(&answer->json, "number", party->number);
    if (with_row) tmill__write_row(answer, "row", party->row);
    tmill__json_close(&answer->json, '}');
}

static bool is_heavier(const pair *a, const pair *b, int measure) {
    if (a->sums[measure] != b->sums[measure]) return a->sums[measure] > b->sums[measure];
    return a->sender != b->sender ? a->sender < b->sender : a->receiver < b->receiver;
}

static void write_heaviest(matrix *self, const char *key, int measure) {
    tmill__json *json = &self->answer->json;
    const pair *heaviest[MOST_PAIRS + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->pairs.count; i++) {
        size_t at = count;
        for (; at && is_heavier(&self->pairs.at[i], heaviest[at - 1], measure); at--) heaviest[at] = heaviest[at - 1];
        heaviest[at] = &self->pairs.at[i];
        count = TMILL_MIN(count + 1, MOST_PAIRS);
    }
    tmill__json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        tmill__json_open(json, NULL, '{');
        write_party(self, "sender", heaviest[i]->sender, true);
        write_party(self, "receiver", heaviest[i]->receiver, true);
        tmill__json_unsigned(json, "messages", heaviest[i]->sums[MESSAGES]);
        tmill__json_unsigned(json, "size", heaviest[i]->sums[BYTES]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

/* Writes the axis's range, and the first and last party of each cell along it. */
static void write_axis(matrix *self, const char *range_key, const char *cells_key, axis range, uint32_t step) {
    tmill__json *json = &self->answer->json;
    const uint32_t end = range.first + range.count;
    tmill__json_open(json, range_key, '[');
    tmill__json_signed(json, NULL, range.first);
    tmill__json_signed(json, NULL, (int64_t)end - 1);
    tmill__json_close(json, ']');
    tmill__json_open(json, cells_key, '[');
    for (uint32_t first = range.first; first < end; first += step) {
        tmill__json_open(json, NULL, '[');
        write_party(self, NULL, first, step == 1);
        if (step > 1) write_party(self, NULL, TMILL_MIN(first + step, end) - 1, false);
        tmill__json_close(json, ']');
    }
    tmill__json_close(json, ']');
}

static void write_grid(matrix *self, uint32_t side, uint64_t (*cells)[MEASURES]) {
    tmill__json *json = &self->answer->json;
    const uint32_t step = TMILL_MAX((TMILL_MAX(self->senders.count, self->receivers.count) + side - 1) / side, 1);
    memset(cells, 0, (size_t)side * side * sizeof *cells);
    for (size_t i = 0; i < self->pairs.count; i++) {
        const pair *each = &self->pairs.at[i];
        uint64_t *sums =
            cells[(each->sender - self->senders.first) / step * side + (each->receiver - self->receivers.first) / step];
        for (int measure = 0; measure < MEASURES; measure++)
            sums[measure] = tmill__add_ticks(sums[measure], each->sums[measure]);
    }
    write_axis(self, "senders", "down", self->senders, step);
    write_axis(self, "receivers", "across", self->receivers, step);
    tmill__json_signed(json, "step", step);
    tmill__json_open(json, "cells", '[');
    for (uint32_t i = 0; i < side * side; i++) {
        if (!cells[i][MESSAGES]) continue;
        tmill__json_signed(json, NULL, i / side);
        tmill__json_signed(json, NULL, i % side);
        tmill__json_unsigned(json, NULL, cells[i][MESSAGES]);
        tmill__json_unsigned(json, NULL, cells[i][BYTES]);
    }
    tmill__json_close(json, ']');
}

/* A grid that makes the answer too long is written again with larger blocks. */
static tmill_status write_matrix(matrix *self, size_t answer_start) {
    tmill__answer *answer = self->answer;
    tmill__buffer *text = &answer->json.sink->text;
    uint32_t side =
        answer->request->given[TMILL_ASK_SIZE] ? (uint32_t)answer->request->numbers[TMILL_ASK_SIZE] : USUAL_SIDE;
    uint64_t(*cells)[MEASURES] = calloc((size_t)side * side, sizeof *cells);
    if (!cells) return tmill__no_memory(answer->err);
    tmill__json_open(&answer->json, "pairs", '{');
    write_heaviest(self, "size", BYTES);
    write_heaviest(self, "messages", MESSAGES);
    tmill__json_close(&answer->json, '}');
    for (const size_t start = text->count;; text->count = start, side = (side + 1) / 2) {
        write_grid(self, side, cells);
        if (text->count - answer_start < TMILL_MAX_ANSWER - 1 || side == 1) break;
    }
    tmill__json_close(&answer->json, '}');
    free(cells);
    return TMILL_OK;
}

tmill_status tmill__answer_matrix(tmill__answer *self) {
    const size_t start = self->json.sink->text.count;
    matrix work = {.answer = self, .insights = tmill__open_insights(self, self->viewer->messages_state)};
    tmill_status status = read_axis(&work, TMILL_ASK_SENDERS, &work.senders);
    if (status == TMILL_OK) status = read_axis(&work, TMILL_ASK_RECEIVERS, &work.receivers);
    if (status == TMILL_OK) status = sum_pairs(&work) ? write_matrix(&work, start) : tmill__no_memory(self->err);
    free(work.pairs.at);
    return status;
}
