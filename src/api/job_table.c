/* A table as an Arrow stream. The work starts with the first batch that is asked for, and stays a few ahead. */
#include "api/job.h"

#include "commands/iteration_table.h"
#include "commands/wait_tables.h"
#include "engine/coverage.h"

#include <errno.h>

typedef struct {
    tmill_job *job;
    tmill__api_table table;
    tmill__arrow_producer producer;
    tmill__pool names; /* the patterns that choose rows; empty for all rows */
    unsigned name_column;
    enum { NEW, RUNNING, OVER } state;
    tmill_status status;
    char error[TMILL_ERROR_TEXT];
} stream;

static int as_errno(stream *self, tmill_status status, const tmill_error *err) {
    if (status == TMILL_OK) return 0;
    if (err) tmill__error_text(err, self->error);
    /* Not EINTR for a cancelled one, which a consumer might try again. */
    return status == TMILL_ERR_NOMEM ? ENOMEM : status == TMILL_ERR_CANCELLED ? ECANCELED : EIO;
}

static int get_schema(struct ArrowArrayStream *outer, struct ArrowSchema *out) {
    stream *self = outer->private_data;
    tmill_error err;
    tmill__buffer coverage = {0};
    tmill__describe_coverage(self->producer.run->selection, false, &coverage);
    const bool ok = !coverage.failed && tmill__arrow_schema(&self->table.schema, &coverage, out);
    free(coverage.at);
    return as_errno(self, ok ? TMILL_OK : tmill__no_memory(&err), &err);
}

static tmill_status produce(tmill_job *job, void *context) {
    stream *self = context;
    return self->table.producer(&self->producer, &job->session.err);
}

static int get_next(struct ArrowArrayStream *outer, struct ArrowArray *out) {
    stream *self = outer->private_data;
    tmill_error err;
    out->release = NULL;
    if (self->state == OVER) return as_errno(self, self->status, NULL);
    if (self->state == NEW) self->status = tmill__job_start(self->job, produce, self, &err);
    self->state = RUNNING;
    if (self->status == TMILL_OK && tmill__job_wait(self->job, out)) return 0;
    if (self->status == TMILL_OK) self->status = tmill__job_join(self->job, &err);
    self->state = OVER;
    return as_errno(self, self->status, &err);
}

static const char *get_last_error(struct ArrowArrayStream *outer) {
    stream *self = outer->private_data;
    return *self->error ? self->error : NULL;
}

static void release(struct ArrowArrayStream *outer) {
    stream *self = outer->private_data;
    if (self->state == RUNNING) {
        tmill__job_cancel(self->job);
        (void)tmill__job_join(self->job, NULL);
    }
    tmill__job_set_streaming(self->job, false);
    tmill__pool_free(&self->names);
    free(self);
    outer->release = NULL;
}

static tmill_status produce_listed(const tmill__arrow_producer *producer, const tmill__listed_table *listed,
                                   tmill_error *err) {
    tmill__arrow_table table = tmill__arrow_table_make(producer, listed->schema);
    tmill_status status = listed->list(producer->run, &table.rows, &table.texts, tmill__arrow_table_offer, &table, err);
    return tmill__arrow_table_end(&table, status, err);
}

static tmill_status produce_waits(const tmill__arrow_producer *producer, tmill_error *err) {
    return produce_listed(producer, &tmill__wait_tables[TMILL_WAITS_TABLE], err);
}

static tmill_status produce_delay_costs(const tmill__arrow_producer *producer, tmill_error *err) {
    return produce_listed(producer, &tmill__wait_tables[TMILL_DELAY_COSTS_TABLE], err);
}

static tmill_status produce_iterations(const tmill__arrow_producer *producer, tmill_error *err) {
    return produce_listed(producer, &tmill__iteration_table, err);
}

static bool find_table(stream *self, const char *name) {
    const tmill__api_table others[] = {{tmill__matches_schema, tmill__produce_matches},
                                       {tmill__wait_tables[TMILL_WAITS_TABLE].schema, produce_waits},
                                       {tmill__wait_tables[TMILL_DELAY_COSTS_TABLE].schema, produce_delay_costs},
                                       {tmill__iteration_table.schema, produce_iterations},
                                       tmill__definitions_table,
                                       tmill__processes_table,
                                       tmill__structure_table};
    for (size_t i = 0; i < TMILL_COUNT(others); i++) {
        self->table = others[i];
        if (!strcmp(self->table.schema.name, name)) return true;
    }
    for (unsigned table = 0; table < TMILL_TABLES; table++) {
        self->producer.table = table;
        self->table = (tmill__api_table){tmill__table_schema(table, self->producer.with_ids), tmill__produce_table};
        if (!strcmp(self->table.schema.name, name)) return true;
    }
    return false;
}

static tmill_status offer_named(void *context, struct ArrowArray *batch, tmill_error *err) {
    stream *self = context;
    const bool ok = tmill__arrow_keep_matching(batch, self->name_column, &self->names);
    if (ok && batch->length) return tmill__job_offer(self->job, batch, err);
    batch->release(batch);
    return ok ? tmill__run_check(self->producer.run, err) : tmill__no_memory(err);
}

/* The option may be repeated, and a session keeps only its last value. */
static tmill_status choose_names(stream *self, const char *const *options, tmill_error *err) {
    static const char option[] = "name=";
    const tmill__schema *schema = &self->table.schema;
    for (; options && *options; options++)
        if (!strncmp(*options, option, strlen(option)) &&
            tmill__pool_add_text(&self->names, *options + strlen(option)) == TMILL_ABSENT)
            return tmill__no_memory(err);
    if (!tmill__pool_count(&self->names)) return TMILL_OK;
    self->producer.take = offer_named;
    self->producer.context = self;
    for (; self->name_column < schema->count; self->name_column++) {
        const char *column = schema->columns[self->name_column].name;
        if (!strcmp(column, "name") || !strcmp(column, "function")) return TMILL_OK;
    }
    return tmill__refuse(err, "the table \"%s\" has no column of names to choose by", schema->name);
}

tmill_status tmill_job_table(tmill_job *job, const char *name, const char *const *options, struct ArrowArrayStream *out,
                             tmill_error *err) {
    static const tmill__option own[] = {{"with-ids", TMILL_FLAG}, {"name", 0, "PATTERN", NULL, TMILL_ANY_TEXT}};
    static const tmill__command command = {TMILL_OPTIONS(own), .shared = TMILL_TAKES_READING};
    out->release = NULL;
    tmill_status status = tmill__job_select(job, &command, options, err);
    if (status != TMILL_OK) return status;
    stream *self = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    self->job = job;
    self->producer = (tmill__arrow_producer){
        .run = &job->session.run, .with_ids = job->session.given[0] != NULL, .take = tmill__job_offer, .context = job};
    if (!find_table(self, name)) return free(self), tmill__refuse(err, "there is no table \"%s\"", name);
    status = choose_names(self, options, err);
    if (status != TMILL_OK) return tmill__pool_free(&self->names), free(self), status;
    self->producer.with_ids |= self->producer.table == TMILL_TABLE_ATTRIBUTES;
    if (self->producer.table == TMILL_TABLE_ATTRIBUTES) tmill__keep_attributes(&job->session.inputs->selection);
    tmill__job_set_streaming(job, true);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return TMILL_OK;
}
