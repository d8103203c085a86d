/* The layout with a folder for each table, and a part in it for each partition of the plan. */
#include "engine/coverage.h"
#include "tables/extract.h"
#include "tables/matches.h"
#include "tables/table_file.h"

#include <stdio.h>

typedef char part_name[64];

typedef struct {
    const tmill__run *run;
    const tmill__table_options *options;
    tmill__stage stage;
    tmill__plan plan;
    tmill__table_file (*files)[TMILL_EVENT_TABLES]; /* by partition */
} conversion;

typedef struct {
    tmill__extractor extractor; /* first, for tmill__extract_end() */
    conversion *all;
    tmill__encoder encoder;
    tmill__pending_pages pending_pages[TMILL_TABLES];
    part_name names[TMILL_TABLES];
} writer;

static bool start(void *worker, void *context) {
    writer *self = worker;
    self->all = context;
    tmill__extractor_init(&self->extractor, self->all->run->selection, self->all->options->with_ids);
    self->extractor.keeps_cycles = !self->all->options->csv;
    self->encoder = tmill__encoder_make(&self->all->stage, self->all->options, &self->extractor.texts);
    for (unsigned table = 0; table < TMILL_TABLES; table++) {
        self->pending_pages[table].rows = &self->extractor.rows[table];
        self->pending_pages[table].name = self->names[table];
    }
    return true;
}

static void stop(void *worker) {
    writer *self = worker;
    tmill__extractor_free(&self->extractor);
    tmill__encoder_free(&self->encoder);
    for (unsigned table = 0; table < TMILL_TABLES; table++) tmill__pending_pages_free(&self->pending_pages[table]);
}

static void name_part(part_name out, unsigned table, size_t part, const char *extension) {
    snprintf(out, sizeof(part_name), "%s/part-%05zu%s", tmill__table_schema(table, false).name, part, extension);
}

static void choose_files(writer *self, const tmill__task *task) {
    for (unsigned table = 0; table < TMILL_EVENT_TABLES; table++) {
        if (self->pending_pages[table].file == &self->all->files[task->partition][table]) return;
        name_part(self->names[table], table, task->partition, "");
        self->pending_pages[table].file = &self->all->files[task->partition][table];
    }
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    writer *self = worker;
    choose_files(self, task);
    tmill_status status = tmill__extract(&self->extractor, location_state, batch, task->err);
    for (unsigned table = 0; status == TMILL_OK && table < TMILL_EVENT_TABLES; table++)
        status = tmill__offer_rows(&self->encoder, &self->pending_pages[table], task, task->err);
    return status;
}

static tmill_status flush(void *worker, const tmill__task *task) {
    writer *self = worker;
    choose_files(self, task);
    tmill_status status =
        tmill__write_pending_pages(&self->encoder, self->pending_pages, TMILL_EVENT_TABLES, task, task->err);
    for (unsigned table = 0; status == TMILL_OK && task->ends_partition && table < TMILL_EVENT_TABLES; table++)
        status = tmill__table_file_close(&self->encoder, &self->pending_pages[table], task->err);
    return status;
}

/* Partitions without rows left no part. Numbers the others from 0, and counts them. */
static tmill_status renumber(const conversion *all, unsigned table, size_t *parts, tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (size_t partition = 0; status == TMILL_OK && partition < all->plan.partitions.count; partition++) {
        part_name from, to;
        name_part(from, table, partition, tmill__table_extension(all->options));
        name_part(to, table, *parts, tmill__table_extension(all->options));
        status = tmill__stage_rename(&all->stage, from, to, parts, err);
    }
    return status;
}

/* Writes the definitions, and an empty part for each table that has no other. */
static tmill_status write_definitions_and_empty_tables(conversion *all, tmill_error *err) {
    writer *self = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    start(self, all);
    tmill_status status = tmill__extract_definitions(&self->extractor, err);
    for (unsigned table = 0; status == TMILL_OK && table < TMILL_TABLES; table++) {
        if (table == TMILL_TABLE_ATTRIBUTES && !all->options->with_ids) continue;
        size_t parts = 0;
        if (table < TMILL_EVENT_TABLES) status = renumber(all, table, &parts, err);
        if (status != TMILL_OK || parts) continue;
        tmill__table_file file = {0};
        tmill__pending_pages *pending_pages = &self->pending_pages[table];
        name_part(self->names[table], table, 0, "");
        pending_pages->file = &file;
        status = tmill__table_file_open(&self->encoder, pending_pages, err);
        if (status == TMILL_OK) status = tmill__write_pending_pages(&self->encoder, pending_pages, 1, NULL, err);
        if (status == TMILL_OK) status = tmill__table_file_close(&self->encoder, pending_pages, err);
        tmill__table_file_abandon(&file);
    }
    stop(self);
    free(self);
    return status;
}

static bool is_part(const char *name) {
    if (strncmp(name, "part-", 5) != 0) return false;
    size_t digits = strspn(name + 5, "0123456789");
    return digits >= 5 && (!strcmp(name + 5 + digits, ".csv") || !strcmp(name + 5 + digits, ".parquet"));
}

tmill_status tmill__write_tables(const tmill__run *run, const tmill__table_options *options, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(writer),
                                   .state_size = sizeof(tmill__pending),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__pending_free,
                                   .feed = feed,
                                   .finish = tmill__extract_end,
                                   .flush = flush};
    conversion all = {.run = run, .options = options};
    bool leads = tmill__is_leader(run->rank_group);
    tmill_status status = leads ? tmill__stage_open(&all.stage, options->folder, options->force, err) : TMILL_OK;
    for (unsigned table = 0; leads && status == TMILL_OK && table < TMILL_TABLES; table++)
        status = tmill__stage_claim_all(&all.stage, tmill__table_schema(table, false).name, is_part, err);
    static const char *const optional[] = {TMILL_MATCHES, TMILL_WAITS, TMILL_DELAY_COSTS, TMILL_ITERATIONS};
    for (size_t i = 0; leads && status == TMILL_OK && i < TMILL_COUNT(optional); i++)
        status = tmill__stage_claim_all(&all.stage, optional[i], is_part, err);
    if (leads && status == TMILL_OK) status = tmill__stage_claim(&all.stage, TMILL_COVERAGE_FILE, err);
    if (tmill__plan_parts(&all.plan, &run->selection->locations))
        all.files = calloc(all.plan.partitions.count + 1, sizeof *all.files);
    status = tmill__ranks_share_stage(run->rank_group, &all.stage,
                                      status == TMILL_OK && !all.files ? tmill__no_memory(err) : status, err);
    if (status == TMILL_OK) status = tmill__scan(run, &all.plan, &job, &all, err);
    if (status == TMILL_OK && leads) status = write_definitions_and_empty_tables(&all, err);
    if (status == TMILL_OK && leads && options->with_matches)
        status = tmill__write_listed_table(run, options, &all.stage, &TMILL_MATCHES_TABLE, err);
    for (size_t i = 0; status == TMILL_OK && leads && i < options->listed_count; i++)
        status = tmill__write_listed_table(run, options, &all.stage, &options->listed[i], err);
    if (status == TMILL_OK && leads && options->csv)
        status = tmill__stage_coverage(&all.stage, TMILL_COVERAGE_FILE, run->selection, err);
    status = tmill__run_commit(run, &all.stage, status, err);
    for (size_t partition = 0; all.files && partition < all.plan.partitions.count; partition++)
        for (unsigned table = 0; table < TMILL_EVENT_TABLES; table++)
            tmill__table_file_abandon(&all.files[partition][table]);
    free(all.files);
    tmill__plan_free(&all.plan);
    tmill__stage_close(&all.stage);
    return status;
}
