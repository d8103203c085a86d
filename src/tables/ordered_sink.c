#include "tables/ordered_sink.h"

enum { OF_EVENTS = (1 << TMILL_EVENT_TABLES) - 1 };

typedef struct {
    tmill__extractor extractor; /* first, for tmill__extract_end() */
    const tmill__ordered_sink *sink;
    void *own;
} runner;

static bool start(void *worker, void *context) {
    const tmill__ordered_sink *sink = context;
    runner *self = worker;
    *self = (runner){.sink = sink, .own = calloc(1, sink->own_size + 1)};
    tmill__extractor_init(&self->extractor, sink->run->selection, sink->with_ids);
    return self->own;
}

static void stop(void *worker) {
    runner *self = worker;
    if (self->own && self->sink->free_own) self->sink->free_own(self->own);
    free(self->own);
    tmill__extractor_free(&self->extractor);
}

static tmill_status hand_over(runner *self, const tmill__task *task, tmill_error *err) {
    return self->sink->take(self->sink->context, self->own, &self->extractor, task, err);
}

static tmill_status flush(void *worker, const tmill__task *task) { return hand_over(worker, task, task->err); }

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    runner *self = worker;
    tmill_status status = tmill__extract(&self->extractor, location_state, batch, task->err);
    size_t held = 0;
    for (unsigned table = 0; table < TMILL_EVENT_TABLES; table++) {
        if (!(self->sink->tables >> table & 1)) tmill__rows_clear(&self->extractor.rows[table]);
        held += self->extractor.rows[table].count;
    }
    return status == TMILL_OK && held >= self->sink->most_rows ? flush(self, task) : status;
}

static tmill_status scan_events(const tmill__ordered_sink *sink, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(runner),
                                   .state_size = sizeof(tmill__pending),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__pending_free,
                                   .feed = feed,
                                   .finish = tmill__extract_end,
                                   .flush = flush};
    tmill__run run = *sink->run;
    tmill__plan plan = {0};
    run.threads = TMILL_MIN(run.threads, sink->most_threads);
    tmill_status status = tmill__plan_groups(&plan, &run.selection->locations, UINT64_MAX)
                              ? tmill__scan(&run, &plan, &job, (void *)sink, err)
                              : tmill__no_memory(err);
    tmill__plan_free(&plan);
    return status;
}

tmill_status tmill__feed_ordered_sink(const tmill__ordered_sink *sink, tmill_error *err) {
    tmill_status status = sink->tables & OF_EVENTS ? scan_events(sink, err) : TMILL_OK;
    if (status != TMILL_OK || sink->tables <= OF_EVENTS) return status;
    runner self;
    status = start(&self, (void *)sink) ? tmill__extract_definitions(&self.extractor, err) : tmill__no_memory(err);
    if (status == TMILL_OK) status = hand_over(&self, NULL, err);
    stop(&self);
    return status;
}
