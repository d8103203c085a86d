#include "tables/matches.h"

#include "match/match.h"
#include "tables/extract.h"
#include "tables/table_file.h"

#include <stdio.h>

static const tmill__column columns[] = {
    {.name = "sender", .type = TMILL_COLUMN_UINT},
    {.name = "receiver", .type = TMILL_COLUMN_UINT},
    {.name = "communicator", .type = TMILL_COLUMN_TEXT, .nullable = true},
    {.name = "tag", .type = TMILL_COLUMN_INT, .nullable = true},
    {.name = "bytes", .type = TMILL_COLUMN_UINT, .nullable = true},
    {.name = "send_time", .type = TMILL_COLUMN_TIME},
    {.name = "receive_time", .type = TMILL_COLUMN_TIME, .nullable = true},
    {.name = "late_sender", .type = TMILL_COLUMN_TIME},
    {.name = "late_receiver", .type = TMILL_COLUMN_TIME},
};

const tmill__schema tmill__matches_schema = {TMILL_MATCHES, columns, TMILL_COUNT(columns), 0};

typedef struct {
    tmill__matching matching;
    bool *is_selected; /* by location */
    tmill__texts *texts;
    tmill__rows *rows;
} match_table;

/* Leaves TMILL_WAITED only on the operation that each call waited for. The time in a probe belongs to the message that
 * it found, so it is added up in the send's `released`, which a send does not use. */
static void keep_chosen_waits(tmill__op_queue *queue, uint32_t location) {
    const tmill__op_ref last = tmill__op_ref_of(location, queue->locations[location].count);
    for (tmill__op_ref first = tmill__op_ref_of(location, 0), end = 0; first < last; first = end) {
        const tmill__wait wait = tmill__wait_of_call(queue, first, &end);
        for (tmill__op_ref ref = first; ref < end; ref++)
            if (ref != wait.waiter) tmill__op(queue, ref)->outcome &= (uint8_t)~TMILL_WAITED;
        if (wait.waiter && wait.state == TMILL_LATE_SENDER)
            tmill__op(queue, wait.late)->released += wait.end - wait.start;
        tmill__op_queue_trim(queue);
    }
}

static bool is_selected(const match_table *self, tmill__op_ref ref, const tmill__sync_op *op) {
    const tmill__filter *filter = self->matching.index->selection->filter;
    return self->is_selected[tmill__op_location(ref)] && (!filter->has_from || op->time >= filter->from_ns) &&
           (!filter->has_until || op->time <= filter->until_ns);
}

static void add_row(match_table *self, tmill__op_ref ref, const tmill__matched_op *receive) {
    tmill__op_queue *queue = &self->matching.queue;
    const tmill__op_ref end_ref = receive->done ? receive->done : ref;
    const tmill__matched_op *end = tmill__op(queue, end_ref);
    if (!end->awaited || end->state != TMILL_LATE_SENDER) return;
    const tmill__matched_op *send = tmill__op(queue, end->awaited),
                            *sent = send->done ? tmill__op(queue, send->done) : NULL;
    if (!is_selected(self, end->awaited, &send->op) && !is_selected(self, end_ref, &end->op)) return;
    const tmill__location *locations = self->matching.index->selection->trace->locations.at;
    const tmill__cell cells[] = {
        tmill__cell_of(locations[tmill__op_location(end->awaited)].id),
        tmill__cell_of(locations[tmill__op_location(end_ref)].id),
        tmill__name_cell(self->texts, TMILL_IS_COMM, send->op.comm),
        tmill__cell_32(send->op.tag),
        tmill__cell_64(send->op.bytes),
        tmill__cell_of((uint64_t)send->op.time),
        tmill__cell_if(receive->done, (uint64_t)end->op.time),
        tmill__cell_of((uint64_t)send->released),
        tmill__cell_of(sent && sent->outcome & TMILL_WAITED ? (uint64_t)tmill__wait_length(sent) : 0)};
    tmill__rows_add(self->rows, cells);
}

tmill_status tmill__list_matches(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                                 tmill_status (*added)(void *context, tmill_error *err), void *context,
                                 tmill_error *err) {
    const tmill__locations *selected = &run->selection->locations;
    const size_t count = run->selection->trace->locations.count;
    tmill__comm_index index = {0};
    match_table self = {{.index = &index}, calloc(count + 1, sizeof(bool)), texts, rows};
    tmill__op_queue *queue = &self.matching.queue;
    if (!self.is_selected) return tmill__no_memory(err);
    for (size_t i = 0; i < selected->count; i++) self.is_selected[selected->at[i]->index] = true;
    tmill_status status = tmill__comm_index_read(run, true, &index, err);
    if (status == TMILL_OK) status = tmill__match(run, &self.matching, err);
    for (uint32_t at = 0; status == TMILL_OK && at < count; at++) keep_chosen_waits(queue, at);
    for (uint32_t at = 0; status == TMILL_OK && at < count; at++) {
        for (uint64_t i = 0; status == TMILL_OK && i < queue->locations[at].count; i++) {
            tmill__op_queue_trim(queue);
            const tmill__matched_op *receive = tmill__op(queue, tmill__op_ref_of(at, i));
            if (receive->op.kind != TMILL_RECEIVE) continue;
            add_row(&self, tmill__op_ref_of(at, i), receive);
            status = added(context, err);
        }
    }
    if (status == TMILL_OK) status = tmill__store_status(&index.store, err);
    free(self.is_selected);
    tmill__op_queue_free(queue);
    tmill__comm_index_free(&index);
    return status;
}

typedef struct {
    tmill__encoder encoder;
    tmill__pending_pages pending_pages;
} match_writer;

static tmill_status offer(void *context, tmill_error *err) {
    match_writer *self = context;
    return tmill__offer_rows(&self->encoder, &self->pending_pages, NULL, err);
}

tmill_status tmill__write_listed_table(const tmill__run *run, const tmill__table_options *options,
                                       const tmill__stage *stage, const tmill__listed_table *table, tmill_error *err) {
    tmill__texts texts = {.selection = run->selection};
    tmill__rows rows = {.schema = table->schema};
    char name[64];
    snprintf(name, sizeof name, "%s/part-00000", table->schema.name);
    tmill__table_file file = {0};
    match_writer self = {tmill__encoder_make(stage, options, &texts), {.rows = &rows, .file = &file, .name = name}};
    tmill_status status = tmill__table_file_open(&self.encoder, &self.pending_pages, err);
    if (status == TMILL_OK) status = table->list(run, &rows, &texts, offer, &self, err);
    if (status == TMILL_OK) status = tmill__write_pending_pages(&self.encoder, &self.pending_pages, 1, NULL, err);
    if (status == TMILL_OK) status = tmill__table_file_close(&self.encoder, &self.pending_pages, err);
    tmill__table_file_abandon(&file);
    tmill__pending_pages_free(&self.pending_pages);
    tmill__encoder_free(&self.encoder);
    tmill__rows_free(&rows);
    tmill__texts_free(&texts);
    return status;
}
