#include "tables/arrow_producer.h"

#include "tables/matches.h"
#include "tables/ordered_sink.h"

enum { MOST_THREADS = 4 };

/* Hands over the rows, if there are any, and clears them. With a task, it does so in that task's turn. */
static tmill_status produce_rows(const tmill__arrow_producer *producer, tmill__arrow_encoder *encoder,
                                 tmill__rows *rows, const tmill__pool *texts, const tmill__task *task,
                                 tmill_error *err) {
    struct ArrowArray batch;
    if (!rows->failed && !rows->count) return TMILL_OK;
    if (rows->failed || !tmill__arrow_batch(encoder, rows, texts, &batch)) return tmill__no_memory(err);
    tmill__rows_clear(rows);
    tmill_status status = task ? tmill__task_wait_turn(task) : TMILL_OK;
    if (status == TMILL_OK) return producer->take(producer->context, &batch, err);
    batch.release(&batch);
    return status;
}

static tmill_status take(void *context, void *encoder, tmill__extractor *rows, const tmill__task *task,
                         tmill_error *err) {
    const tmill__arrow_producer *producer = context;
    return produce_rows(producer, encoder, &rows->rows[producer->table], &rows->texts.pool, task, err);
}

static void free_encoder(void *encoder) { tmill__arrow_encoder_free(encoder); }

tmill_status tmill__produce_table(const tmill__arrow_producer *producer, tmill_error *err) {
    const tmill__ordered_sink sink = {.run = producer->run,
                                      .with_ids = producer->with_ids,
                                      .tables = 1U << producer->table,
                                      .most_threads = MOST_THREADS,
                                      .most_rows = TMILL_BATCH_ROWS,
                                      .take = take,
                                      .context = (void *)producer,
                                      .own_size = sizeof(tmill__arrow_encoder),
                                      .free_own = free_encoder};
    return tmill__feed_ordered_sink(&sink, err);
}

static tmill_status hand_over_all(tmill__arrow_table *self, tmill_error *err) {
    self->rows.failed |= self->texts.failed;
    return produce_rows(self->producer, &self->encoder, &self->rows, &self->texts.pool, NULL, err);
}

tmill_status tmill__arrow_table_offer(void *table, tmill_error *err) {
    return ((tmill__arrow_table *)table)->rows.count < TMILL_BATCH_ROWS ? TMILL_OK : hand_over_all(table, err);
}

tmill_status tmill__arrow_table_end(tmill__arrow_table *table, tmill_status status, tmill_error *err) {
    if (status == TMILL_OK) status = hand_over_all(table, err);
    tmill__rows_free(&table->rows);
    tmill__texts_free(&table->texts);
    tmill__arrow_encoder_free(&table->encoder);
    return status;
}

tmill_status tmill__produce_matches(const tmill__arrow_producer *producer, tmill_error *err) {
    tmill__arrow_table table = tmill__arrow_table_make(producer, tmill__matches_schema);
    tmill_status status =
        tmill__list_matches(producer->run, &table.rows, &table.texts, tmill__arrow_table_offer, &table, err);
    return tmill__arrow_table_end(&table, status, err);
}
