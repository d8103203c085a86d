/* The routes messages and launches: the arrows of a window. Until their ends are matched they list none. */
#include "view/routes/answer.h"

enum { MOST_ARROWS = 2000 };

static bool is_arrow(const tmill__answer *self, const tmill__shown_message *message) {
    const uint32_t from = self->index->row_of[message->from], to = self->index->row_of[message->to];
    return message->matched && TMILL_MAX(message->sent, message->received) >= self->window.from &&
           from != TMILL_ABSENT && to != TMILL_ABSENT && (self->has_row[from] || self->has_row[to]);
}

static tmill_status write_arrows(tmill__answer *self, const tmill__shown_messages *list) {
    const size_t first = tmill__first_message(list, self->window.from, true),
                 end = tmill__first_message(list, self->window.until + 1, false);
    uint64_t total = 0, due = 0;
    for (size_t i = first; i < end; i++) total += is_arrow(self, &list->at[i]);
    tmill__json_unsigned(&self->json, "total", total);
    tmill__json_open(&self->json, "messages", '[');
    /* The sample takes one message from each of equal groups, at a place that a hash picks. A fixed stride could pick
     * the messages of one rank alone. */
    for (uint64_t i = first, seen = 0, written = 0, most = TMILL_MIN(total, MOST_ARROWS); i < end && written < most;
         i++) {
        const tmill__shown_message *message = &list->at[i];
        if (!is_arrow(self, message) || seen++ < due) continue;
        tmill__write_row(self, NULL, self->index->row_of[message->from]);
        tmill__write_time(self, NULL, message->sent);
        tmill__write_row(self, NULL, self->index->row_of[message->to]);
        tmill__write_time(self, NULL, message->received);
        tmill__json_unsigned(&self->json, NULL, message->bytes);
        written++;
        due = total * written / most + tmill__hash(written) % (total / most);
    }
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}

tmill_status tmill__answer_messages(tmill__answer *self) {
    return write_arrows(self, &tmill__open_insights(self, self->viewer->messages_state)->messages);
}

tmill_status tmill__answer_launches(tmill__answer *self) {
    return write_arrows(self, &tmill__open_insights(self, self->viewer->messages_state)->launches);
}
