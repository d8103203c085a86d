#include "tables/supply.h"

#include "tables/extract.h"
#include "tables/matches.h"

enum { MOST_THREADS = 4 }; /* more would only wait for the one that takes the batches */

typedef struct {
    const tmill__supply *supply;
    tmill__extractor extractor;
    tmill__arrow_encoder encoder;
} supplier;

/* Hands over the rows, if there are any, and clears them. With a task, it does so in that task's turn. */
static tmill_status supply_rows(const tmill__supply *supply, tmill__arrow_encoder *encoder, tmill__rows *rows,
                                const tmill__pool *texts, const tmill__task *task, tmill_error *err) {
    struct ArrowArray batch;
    if (!rows->failed && !rows->count) return TMILL_OK;
    if (rows->failed || !tmill__arrow_batch(encoder, rows, texts, &batch)) return tmill__no_memory(err);
    tmill__rows_clear(rows);
    tmill_status status = task ? tmill__task_wait_turn(task) : TMILL_OK;
    if (status == TMILL_OK) return supply->take(supply->context, &batch, err);
    batch.release(&batch);
    return status;
}

static bool start(void *worker, void *context) {
    supplier *self = worker;
    *self = (supplier){.supply = context};
    tmill__extractor_init(&self->extractor, self->supply->run->selection, self->supply->with_ids);
    return true;
}

static void stop(void *worker) {
    supplier *self = worker;
    tmill__extractor_free(&self->extractor);
    tmill__arrow_encoder_free(&self->encoder);
}

static void free_pending(void *pending) { tmill__pending_free(pending); }

static tmill_status hand_over(supplier *self, const tmill__task *task, tmill_error *err) {
    return supply_rows(self->supply, &self->encoder, &self->extractor.rows[self->supply->table],
                       &self->extractor.texts.pool, task, err);
}

static tmill_status flush(void *worker, const tmill__task *task) { return hand_over(worker, task, task->err); }

static tmill_status feed(void *worker, const tmill__task *task, tmill__walk *walk, tmill__batch *batch) {
    supplier *self = worker;
    tmill_status status = tmill__extract(&self->extractor, walk, walk->state, batch, task->err);
    for (unsigned table = 0; table < TMILL_EVENT_TABLES; table++)
        if (table != self->supply->table) tmill__rows_clear(&self->extractor.rows[table]);
    bool full = self->extractor.rows[self->supply->table].count >= TMILL_BATCH_ROWS;
    return status == TMILL_OK && full ? flush(self, task) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__walk *walk) {
    return tmill__extract_end(&((supplier *)worker)->extractor, walk, walk->state, task->err);
}

static tmill_status supply_events(const tmill__supply *supply, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(supplier),
                                   .state_size = sizeof(tmill__pending),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_pending,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    tmill__run run = *supply->run;
    tmill__plan plan = {0};
    run.threads = TMILL_MIN(run.threads, MOST_THREADS);
    tmill_status status = tmill__plan_groups(&plan, &run.selection->locations, UINT64_MAX)
                              ? tmill__scan(&run, &plan, &job, (void *)supply, err)
                              : tmill__no_memory(err);
    tmill__plan_free(&plan);
    return status;
}

tmill_status tmill__supply_table(const tmill__supply *supply, tmill_error *err) {
    if ((unsigned)supply->table < TMILL_EVENT_TABLES) return supply_events(supply, err);
    supplier self;
    start(&self, (void *)supply);
    tmill_status status = tmill__extract_definitions(&self.extractor, err);
    if (status == TMILL_OK) status = hand_over(&self, NULL, err);
    stop(&self);
    return status;
}

static tmill_status hand_over_all(tmill__lone_table *self, tmill_error *err) {
    self->rows.failed |= self->texts.failed;
    return supply_rows(self->supply, &self->encoder, &self->rows, &self->texts.pool, NULL, err);
}

tmill_status tmill__lone_table_pass(void *table, tmill_error *err) {
    return ((tmill__lone_table *)table)->rows.count < TMILL_BATCH_ROWS ? TMILL_OK : hand_over_all(table, err);
}

tmill_status tmill__lone_table_end(tmill__lone_table *table, tmill_status status, tmill_error *err) {
    if (status == TMILL_OK) status = hand_over_all(table, err);
    tmill__rows_free(&table->rows);
    tmill__texts_free(&table->texts);
    tmill__arrow_encoder_free(&table->encoder);
    return status;
}

tmill_status tmill__supply_matches(const tmill__supply *supply, tmill_error *err) {
    tmill__lone_table table = tmill__lone_table_make(supply, tmill__matches_schema);
    tmill_status status =
        tmill__list_matches(supply->run, &table.rows, &table.texts, tmill__lone_table_pass, &table, err);
    return tmill__lone_table_end(&table, status, err);
}
