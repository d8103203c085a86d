/* The trace's messages, as the engine matches them. */
#include "view/index/insights.h"

static uint32_t row_of_process(const tmill__traffic *traffic, const tmill__index *index, uint32_t process) {
    return process == TMILL_NONE32 ? TMILL_ABSENT
                                   : index->row_of[tmill__main_thread(&traffic->processes, process)->index];
}

/* `known` is the send, or else the posted receive. `receive` is the completion, or NULL if the message never came. */
static bool add_message(tmill__insights *self, const tmill__traffic *traffic, const tmill__index *index,
                        const tmill__contact *known, const tmill__contact *receive) {
    const tmill__channel *channel = &traffic->channels.at[known->channel];
    const tmill__contact *send = known->kind == TMILL_SEND ? known : NULL;
    const uint32_t from = send ? index->row_of[send->location] : row_of_process(traffic, index, channel->from),
                   to = receive ? index->row_of[receive->location] : row_of_process(traffic, index, channel->to);
    const int64_t sent = send || !receive ? known->time : receive->time;
    return from == TMILL_ABSENT || to == TMILL_ABSENT || sent < index->span.from || sent > index->span.until ||
           TMILL_PUSH(self->messages, (tmill__shown_message){sent, receive ? receive->time : sent, 0,
                                                             known->bytes == TMILL_NONE64 ? 0 : known->bytes, from,
                                                             to & INT32_MAX, send && receive});
}

/* Receives come first. They mark their sends as void, so that the sends left over are those without a partner. */
static bool add_messages(tmill__insights *self, tmill__traffic *traffic, const tmill__index *index, unsigned kind) {
    tmill__location_ops *locations = traffic->lanes;
    for (size_t at = 0; at < index->trace->locations.count; at++) {
        for (size_t i = 0; i < locations[at].contacts.count; i++) {
            const tmill__contact *contact = &locations[at].contacts.at[i];
            const tmill__contact *receive = kind == TMILL_RECEIVE ? contact->done : NULL;
            if (contact->kind != kind || contact->channel == TMILL_NONE32 || (kind == TMILL_RECEIVE && !receive))
                continue;
            const tmill__contact *send = receive ? receive->awaited : NULL;
            if (!add_message(self, traffic, index, send ? send : contact, receive)) return false;
            if (send)
                locations[send->location].contacts.at[send - locations[send->location].contacts.at].kind = TMILL_VOID;
        }
    }
    return true;
}

static int by_sending(const void *left, const void *right) {
    const tmill__shown_message *a = left, *b = right;
    if (a->sent != b->sent) return TMILL_ORDER(a->sent, b->sent);
    return a->from != b->from ? TMILL_ORDER(a->from, b->from) : TMILL_ORDER((uint32_t)a->to, (uint32_t)b->to);
}

static void order_messages(tmill__insights *self) {
    int64_t reach = INT64_MIN;
    if (self->messages.count) qsort(self->messages.at, self->messages.count, sizeof *self->messages.at, by_sending);
    for (size_t i = 0; i < self->messages.count; i++) {
        tmill__shown_message *message = &self->messages.at[i];
        message->reach = reach = TMILL_MAX(reach, TMILL_MAX(message->sent, message->received));
    }
}

tmill_status tmill__find_messages(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                  tmill_error *err) {
    if (!index->has_messages) return TMILL_OK;
    tmill__traffic traffic = {0};
    tmill_status status = tmill__traffic_read(run, true, &traffic, err);
    if (status == TMILL_OK && !(tmill__match(&traffic) && add_messages(self, &traffic, index, TMILL_RECEIVE) &&
                                add_messages(self, &traffic, index, TMILL_SEND)))
        status = tmill__no_memory(err);
    tmill__traffic_free(&traffic);
    order_messages(self);
    return status;
}
