/* The trace's messages, as the engine matches them. */
#include "view/index/insights.h"

typedef struct {
    tmill__matching matching; /* first, for tmill__drop_settled_ops() */
    const tmill__index *index;
    tmill__insights *insights;
} message_list;

static uint32_t row_of(const message_list *self, tmill__op_ref op, uint32_t process) {
    if (op) return self->index->row_of[tmill__op_location(op)];
    if (process == TMILL_NONE32) return TMILL_ABSENT;
    return self->index->row_of[tmill__main_thread(&self->matching.index->processes, process)->index];
}

static void add_message(void *context, const tmill__message *message) {
    message_list *self = context;
    const tmill__sync_op *send = message->send, *delivery = message->delivery;
    if (!send && !delivery) return;
    const uint32_t from = row_of(self, message->send_ref, message->sender),
                   to = row_of(self, message->delivery_ref, message->receiver);
    const int64_t sent = send ? send->time : delivery->time;
    const uint64_t bytes = send ? send->bytes : delivery->bytes;
    if (from == TMILL_ABSENT || to == TMILL_ABSENT || sent < self->index->span.from || sent > self->index->span.until)
        return;
    const tmill__shown_message shown = {sent,
                                        delivery ? delivery->time : sent,
                                        0,
                                        bytes == TMILL_NONE64 ? 0 : bytes,
                                        from,
                                        to & INT32_MAX,
                                        send && delivery};
    tmill__store_check(&self->matching.index->store, TMILL_PUSH(self->insights->messages, shown));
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
    tmill__comm_index comm_index = {0};
    message_list list = {
        {.index = &comm_index, .context = &list, .on_message = add_message, .drain = tmill__drop_settled_ops},
        index,
        self};
    tmill_status status = tmill__comm_index_read(run, true, &comm_index, err);
    if (status == TMILL_OK) status = tmill__match(run, &list.matching, err);
    tmill__op_queue_free(&list.matching.queue);
    tmill__comm_index_free(&comm_index);
    order_messages(self);
    return status;
}
