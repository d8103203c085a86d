/* The trace's messages and launches, as the engine matches them, and the processes that the messages link. */
#include "view/index/insights.h"

#include "match/launches.h"

typedef struct {
    tmill__matching matching; /* first, for tmill__drop_settled_ops() */
    const tmill__index *index;
    tmill__insights *insights;
} message_list;

static uint32_t location_of(const message_list *self, tmill__op_ref op, uint32_t process) {
    if (op) return tmill__op_location(op);
    if (process == TMILL_NONE32) return TMILL_ABSENT;
    return (uint32_t)tmill__main_thread(&self->matching.index->processes, process)->index;
}

static void add_message(void *context, const tmill__message *message) {
    message_list *self = context;
    const tmill__sync_op *send = message->send, *delivery = message->delivery;
    if (!send && !delivery) return;
    const uint32_t from = location_of(self, message->send_ref, message->sender),
                   to = location_of(self, message->delivery_ref, message->receiver);
    const int64_t sent = send ? send->time : delivery->time;
    const uint64_t bytes = send ? send->bytes : delivery->bytes;
    if (from == TMILL_ABSENT || to == TMILL_ABSENT || sent < self->index->span.from || sent > self->index->span.until)
        return;
    if (self->index->row_of[from] == TMILL_ABSENT && self->index->row_of[to] == TMILL_ABSENT) return;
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

static void order_messages(tmill__shown_messages *messages) {
    int64_t reach = INT64_MIN;
    if (messages->count) qsort(messages->at, messages->count, sizeof *messages->at, by_sending);
    for (size_t i = 0; i < messages->count; i++) {
        tmill__shown_message *message = &messages->at[i];
        message->reach = reach = TMILL_MAX(reach, TMILL_MAX(message->sent, message->received));
    }
}

size_t tmill__first_message(const tmill__shown_messages *messages, int64_t time, bool lasting) {
    size_t low = 0, high = messages->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((lasting ? messages->at[middle].reach : messages->at[middle].sent) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_rank(const void *left, const void *right) {
    const tmill__party *a = left, *b = right;
    if (a->is_rank != b->is_rank) return TMILL_ORDER(b->is_rank, a->is_rank);
    return a->number != b->number ? TMILL_ORDER(a->number, b->number)
                                  : TMILL_ORDER(a->main_thread->index, b->main_thread->index);
}

/* Beside MPI's ranks, a process without messages is no party: it is a device, or a node with sensors. Until the parties
 * are sorted, `party_of` says whether a location has messages. */
static bool list_parties(tmill__insights *self, const tmill__index *index, const tmill__processes *processes) {
    bool has_ranks = false;
    if (!(self->party_of = calloc(index->trace->locations.count + 1, sizeof *self->party_of))) return false;
    for (size_t i = 0; i < self->messages.count; i++)
        self->party_of[self->messages.at[i].from] = self->party_of[self->messages.at[i].to] = true;
    for (size_t i = 0; i < processes->list.count; i++) has_ranks |= processes->list.at[i].rank != TMILL_NONE32;
    for (uint32_t i = 0; i < processes->list.count; i++) {
        const tmill__process *process = &processes->list.at[i];
        const bool is_rank = process->rank != TMILL_NONE32;
        tmill__party party = {tmill__main_thread(processes, i), is_rank ? process->rank : i, TMILL_ABSENT, is_rank};
        bool has_messages = false;
        for (uint32_t member = process->first; member < process->first + process->count; member++) {
            party.row = TMILL_MIN(party.row, index->row_of[processes->members[member]->index]);
            has_messages |= self->party_of[processes->members[member]->index];
        }
        const bool is_party = has_messages || (party.row != TMILL_ABSENT && is_rank == has_ranks);
        if (is_party && !TMILL_PUSH(self->parties, party)) return false;
    }
    if (self->parties.count) qsort(self->parties.at, self->parties.count, sizeof *self->parties.at, by_rank);
    for (uint32_t i = 0; i < self->parties.count; i++) {
        const tmill__process *process = &processes->list.at[processes->of[self->parties.at[i].main_thread->index]];
        for (uint32_t member = process->first; member < process->first + process->count; member++)
            self->party_of[processes->members[member]->index] = i;
    }
    return true;
}

static tmill_status match_messages(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                   tmill_error *err) {
    tmill__comm_index comm_index = {0};
    message_list list = {
        {.index = &comm_index, .context = &list, .on_message = add_message, .drain = tmill__drop_settled_ops},
        index,
        self};
    tmill_status status = tmill__comm_index_read(run, true, &comm_index, err);
    if (status == TMILL_OK) status = tmill__match(run, &list.matching, err);
    tmill__op_queue_free(&list.matching.queue);
    tmill__comm_index_free(&comm_index);
    order_messages(&self->messages);
    return status;
}

static bool add_launches(tmill__insights *self, tmill__launches *launches, uint32_t process) {
    tmill__work_reader reader;
    tmill__device_work work;
    bool ok = true;
    tmill__open_work(launches, process, &reader);
    while (ok && tmill__read_work(&reader, &work)) {
        const tmill__gpu_call *launch = tmill__launch_of(&reader, &work);
        if (!launch) continue;
        const tmill__shown_message shown = {.sent = launch->start,
                                            .received = work.start,
                                            .from = launch->location,
                                            .to = work.location & INT32_MAX,
                                            .matched = true};
        ok = TMILL_PUSH(self->launches, shown);
    }
    tmill__close_work(&reader);
    return ok;
}

static tmill_status link_launches(const tmill__run *run, tmill__insights *self, tmill_error *err) {
    tmill__launches launches = {0};
    tmill_status status = tmill__find_launches(run, NULL, TMILL_IN_NANOSECONDS, &launches, err);
    for (uint32_t i = 0; status == TMILL_OK && i < launches.processes.count; i++)
        status = add_launches(self, &launches, i) ? tmill__store_status(&launches.store, err) : tmill__no_memory(err);
    tmill__launches_free(&launches);
    order_messages(&self->launches);
    return status;
}

tmill_status tmill__find_messages(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                  tmill_error *err) {
    tmill__processes processes;
    tmill_status status = index->has_messages ? match_messages(run, index, self, err) : TMILL_OK;
    if (status == TMILL_OK && tmill__has_streams(run->selection->trace)) status = link_launches(run, self, err);
    if (status != TMILL_OK) return status;
    const bool ok = tmill__processes_find(&processes, run->selection->trace) && list_parties(self, index, &processes);
    tmill__processes_free(&processes);
    return ok ? TMILL_OK : tmill__no_memory(err);
}
