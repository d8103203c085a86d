#include "match/flows.h"

#include "match/match.h"

enum { DIRECTION_BITS = 2 };

struct tmill__flows {
    tmill__words *flows; /* by location, for each selected record of a send or a receive: number and direction */
    size_t location_count;
};

typedef struct {
    tmill__matching matching;
    tmill__flows *flows;
    uint64_t *passed;  /* operations, by location */
    bool *is_selected; /* by location */
    uint64_t count;
} numbering;

/* An operation's `next` is free, since a message is in no match group. It carries the number to the drain. */
static void number_message(void *context, const tmill__message *message) {
    numbering *self = context;
    if (!message->send || !message->delivery) return;
    const uint32_t sender = tmill__op_location(message->send_ref), receiver = tmill__op_location(message->delivery_ref);
    const int64_t sent = message->send->time, received = message->delivery->time;
    const unsigned direction = received < sent                          ? TMILL_BACKWARD_FLOW
                               : received == sent && receiver <= sender ? TMILL_TIED_FLOW
                                                                        : TMILL_FORWARD_FLOW;
    const uint64_t flow = ++self->count << DIRECTION_BITS | direction;
    if (!(message->send->flags & message->delivery->flags & TMILL_IS_SELECTED) || !self->is_selected[sender] ||
        !self->is_selected[receiver])
        return;
    tmill__op(&self->matching.queue, message->send_ref)->next = flow;
    tmill__op(&self->matching.queue, message->delivery_ref)->next = flow;
}

static void keep_numbers(void *context, bool is_last) {
    numbering *self = context;
    tmill__op_queue *queue = &self->matching.queue;
    for (uint32_t at = 0; at < queue->location_count; at++) {
        for (uint64_t *index = &self->passed[at]; *index < queue->locations[at].count; ++*index) {
            tmill__op_queue_trim(queue);
            const tmill__matched_op *matched = tmill__op(queue, tmill__op_ref_of(at, *index));
            if (!(matched->outcome & TMILL_IS_SETTLED) && !is_last) break;
            if (matched->op.flags & TMILL_IS_SELECTED)
                tmill__store_check(queue->store, TMILL_PUSH(self->flows->flows[at], matched->next));
        }
        tmill__op_queue_pass(queue, at, self->passed[at]);
        if (is_last) TMILL_FIT(self->flows->flows[at]);
    }
}

tmill_status tmill__find_flows(const tmill__run *run, tmill__flows **out, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    tmill__comm_index index = {0};
    numbering self = {{.index = &index, .context = &self, .on_message = number_message, .drain = keep_numbers},
                      calloc(1, sizeof *self.flows),
                      calloc(trace->locations.count + 1, sizeof *self.passed),
                      calloc(trace->locations.count + 1, sizeof *self.is_selected),
                      0};
    size_t place = 0;
    if (self.flows) self.flows->flows = calloc(trace->locations.count + 1, sizeof *self.flows->flows);
    tmill_status status =
        self.passed && self.is_selected && self.flows && self.flows->flows ? TMILL_OK : tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && i < run->selection->locations.count; i++)
        self.is_selected[run->selection->locations.at[i]->index] = true;
    if (status == TMILL_OK) self.flows->location_count = trace->locations.count;
    if (status == TMILL_OK && tmill__defs_next(&trace->defs, TMILL_DEF_COMM, &place)) {
        status = tmill__comm_index_read(run, false, &index, err);
        if (status == TMILL_OK) status = tmill__match(run, &self.matching, err);
    }
    tmill__op_queue_free(&self.matching.queue);
    tmill__comm_index_free(&index);
    free(self.passed);
    free(self.is_selected);
    if (status != TMILL_OK) tmill__flows_free(self.flows);
    *out = status == TMILL_OK ? self.flows : NULL;
    return status;
}

void tmill__flows_free(tmill__flows *flows) {
    if (!flows) return;
    for (size_t i = 0; i < flows->location_count; i++) free(flows->flows[i].at);
    free(flows->flows);
    free(flows);
}

tmill__flow tmill__flow_of(const tmill__flows *flows, const tmill__location *location, uint64_t n) {
    const tmill__words *own = &flows->flows[location->index];
    const uint64_t flow = n < own->count ? own->at[n] : 0;
    return (tmill__flow){flow >> DIRECTION_BITS, flow % (1 << DIRECTION_BITS)};
}
