/* The routes messages, matrix and findings. Until their data is ready they list nothing. */
#include "view/routes/answer.h"

#include "analysis/wording.h"

enum { MOST_ARROWS = 2000, USUAL_SIDE = 128 };

static const tmill__insights *open_answer(tmill__answer *self, tmill__readiness state) {
    static tmill__shown_message none;
    static const tmill__insights nothing = {.messages.at = &none,
                                            .efficiency = {__builtin_nan(""), __builtin_nan(""), __builtin_nan("")}};
    return tmill__write_state(self, state) ? &self->viewer->insights : &nothing;
}

/* Returns the first message that was sent at `time` or later, or if `lasting`, the first that ends at `time` or later.
 */
static size_t first_message(const tmill__insights *insights, int64_t time, bool lasting) {
    size_t low = 0, high = insights->messages.count;
    while (low < high) {
        const tmill__shown_message *middle = &insights->messages.at[(low + high) / 2];
        if ((lasting ? middle->reach : middle->sent) < time)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static bool is_arrow(const tmill__answer *self, const tmill__shown_message *message) {
    return message->matched && TMILL_MAX(message->sent, message->received) >= self->window.from &&
           (self->has_row[message->from] || self->has_row[message->to]);
}

tmill_status tmill__answer_messages(tmill__answer *self) {
    const tmill__insights *insights = open_answer(self, self->viewer->messages_state);
    const size_t first = first_message(insights, self->window.from, true),
                 end = first_message(insights, self->window.until + 1, false);
    uint64_t total = 0, due = 0;
    for (size_t i = first; i < end; i++) total += is_arrow(self, &insights->messages.at[i]);
    tmill__json_unsigned(&self->json, "total", total);
    tmill__json_open(&self->json, "messages", '[');
    /* The sample takes one message from each of equal groups, at a place that a hash picks. A fixed stride could pick
     * the messages of one rank alone. */
    for (uint64_t i = first, seen = 0, written = 0, most = TMILL_MIN(total, MOST_ARROWS); i < end && written < most;
         i++) {
        const tmill__shown_message *message = &insights->messages.at[i];
        if (!is_arrow(self, message) || seen++ < due) continue;
        tmill__write_row(self, NULL, message->from);
        tmill__write_time(self, NULL, message->sent);
        tmill__write_row(self, NULL, message->to);
        tmill__write_time(self, NULL, message->received);
        tmill__json_unsigned(&self->json, NULL, message->bytes);
        written++;
        due = total * written / most + tmill__hash(written) % (total / most);
    }
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}

typedef struct {
    uint32_t first, count;
} axis;

typedef struct {
    uint64_t messages, bytes;
} cell;

static tmill_status read_axis(tmill__answer *self, tmill__parameter parameter, axis *out) {
    const char *list = self->request->given[parameter];
    uint32_t last = 0;
    *out = (axis){0, (uint32_t)self->index->first_rows.count};
    if (!tmill__next_range(&list, &out->first, &last)) return TMILL_OK;
    if (*list || last >= out->count)
        return TMILL_REFUSE(self, "%s takes one range below %u", tmill__parameter_names[parameter], out->count);
    out->count = last + 1 - out->first;
    return TMILL_OK;
}

static void write_axis(tmill__answer *self, const char *key, axis range) {
    tmill__json_open(&self->json, key, '[');
    tmill__json_signed(&self->json, NULL, range.first);
    tmill__json_signed(&self->json, NULL, (int64_t)range.first + range.count - 1);
    tmill__json_close(&self->json, ']');
}

static void write_cells(tmill__answer *self, const tmill__insights *insights, axis senders, axis receivers,
                        uint32_t side, cell *cells) {
    const tmill__row *rows = self->index->rows.at;
    const uint32_t step = TMILL_MAX((TMILL_MAX(senders.count, receivers.count) + side - 1) / side, 1);
    const size_t end = first_message(insights, self->window.until + 1, false);
    memset(cells, 0, (size_t)side * side * sizeof *cells);
    for (size_t i = first_message(insights, self->window.from, false); i < end; i++) {
        const tmill__shown_message *message = &insights->messages.at[i];
        const uint32_t from = rows[message->from].process - senders.first,
                       to = rows[message->to].process - receivers.first;
        if (from >= senders.count || to >= receivers.count) continue;
        cell *sum = &cells[from / step * side + to / step];
        *sum = (cell){sum->messages + 1, tmill__add_ticks(sum->bytes, message->bytes)};
    }
    tmill__json_signed(&self->json, "step", step);
    tmill__json_open(&self->json, "cells", '[');
    for (uint32_t i = 0; i < side * side; i++) {
        if (!cells[i].messages) continue;
        tmill__json_signed(&self->json, NULL, i / side);
        tmill__json_signed(&self->json, NULL, i % side);
        tmill__json_unsigned(&self->json, NULL, cells[i].messages);
        tmill__json_unsigned(&self->json, NULL, cells[i].bytes);
    }
    tmill__json_close(&self->json, ']');
}

tmill_status tmill__answer_matrix(tmill__answer *self) {
    uint32_t side =
        self->request->given[TMILL_ASK_SIZE] ? (uint32_t)self->request->numbers[TMILL_ASK_SIZE] : USUAL_SIDE;
    axis senders, receivers;
    tmill_status status = read_axis(self, TMILL_ASK_SENDERS, &senders);
    if (status == TMILL_OK) status = read_axis(self, TMILL_ASK_RECEIVERS, &receivers);
    if (status != TMILL_OK) return status;
    cell *cells = calloc((size_t)side * side, sizeof *cells);
    if (!cells) return tmill__no_memory(self->err);
    const size_t start = self->json.sink->text.count;
    do {
        self->json.sink->text.count = start;
        const tmill__insights *insights = open_answer(self, self->viewer->messages_state);
        write_axis(self, "senders", senders);
        write_axis(self, "receivers", receivers);
        write_cells(self, insights, senders, receivers, side, cells);
        tmill__json_close(&self->json, '}');
        side = (side + 1) / 2;
    } while (self->json.sink->text.count - start >= TMILL_MAX_ANSWER);
    free(cells);
    return TMILL_OK;
}

static void write_finding(tmill__answer *self, const tmill__shown_finding *shown) {
    const tmill__finding *finding = &shown->finding;
    tmill__shown_wait worst = {finding->worst, self->index->row_of[finding->worst_location]};
    uint64_t time = 0, count = 0;
    for (size_t i = 0; i < shown->waits.count; i++) {
        const int64_t inside = tmill__overlap(shown->waits.at[i].span, self->window);
        if (inside > tmill__overlap(worst.span, self->window)) worst = shown->waits.at[i];
        time = tmill__add_ticks(time, (uint64_t)inside);
        count += inside > 0;
    }
    tmill__json_open(&self->json, NULL, '{');
    tmill__write_text(self, "text", shown->text.at);
    tmill__write_text(self, "state", tmill__state_names[finding->state]);
    tmill__write_function(self, "function", shown->function);
    tmill__json_short_real(&self->json, "share", finding->share);
    tmill__json_unsigned(&self->json, "time", finding->time);
    tmill__json_unsigned(&self->json, "count", finding->count);
    tmill__json_open(&self->json, "window", '{');
    tmill__json_unsigned(&self->json, "time", time);
    tmill__json_unsigned(&self->json, "count", count);
    tmill__json_close(&self->json, '}');
    tmill__json_open(&self->json, "worst", '{');
    tmill__write_row(self, "row", worst.row);
    tmill__write_time(self, "start", worst.span.from);
    tmill__write_time(self, "end", worst.span.until);
    tmill__json_close(&self->json, '}');
    tmill__json_close(&self->json, '}');
}

tmill_status tmill__answer_findings(tmill__answer *self) {
    const tmill__insights *insights = open_answer(self, self->viewer->findings_state);
    tmill__write_text(self, "none", insights->why_none);
    tmill__write_texts(self, "notes", &insights->notes);
    tmill__json_open(&self->json, "efficiency", '{');
    tmill__json_short_real(&self->json, "parallel", insights->efficiency.parallel);
    tmill__json_short_real(&self->json, "load_balance", insights->efficiency.load_balance);
    tmill__json_short_real(&self->json, "communication", insights->efficiency.communication);
    tmill__json_close(&self->json, '}');
    tmill__json_open(&self->json, "findings", '[');
    for (size_t i = 0; i < insights->findings.count; i++) write_finding(self, &insights->findings.at[i]);
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}
