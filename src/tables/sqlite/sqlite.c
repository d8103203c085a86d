/* All tables in one SQLite database. SQLite takes rows from one thread at a time, and the others decode ahead. */
#include "engine/coverage.h"
#include "tables/matches.h"
#include "tables/ordered_sink.h"
#include "tables/sqlite/rows.h"
#include "tables/tables.h"

enum { MOST_THREADS = 3, MOST_ROWS = 1 << 18 /* that a thread holds, where a location cannot be sliced */ };
enum { MOST_MATCHES = 1 << 12 };

/* Each is named after its table and its first column. */
static const struct {
    const char *columns[2], *for_joins[2];
} indexes[TMILL_TABLES] = {
    [TMILL_TABLE_CALLS] = {{"location, start_time", "name"}, {"call_id", "parent_id"}},
    [TMILL_TABLE_METRICS] = {{"location, time", "metric_name"}, {"call_id"}},
    [TMILL_TABLE_MESSAGES] = {{"location, time"}, {"call_id"}},
    [TMILL_TABLE_COLLECTIVES] = {{"location, start_time"}, {"call_id"}},
    [TMILL_TABLE_TRANSFERS] = {{"location, start_time"}, {"call_id"}},
    [TMILL_TABLE_IO] = {{"location, start_time"}, {"call_id"}},
    [TMILL_TABLE_ATTRIBUTES] = {{NULL}, {"location, time", "call_id"}},
    [TMILL_TABLE_LOCATIONS] = {{"location"}, {NULL}},
    [TMILL_TABLE_REGIONS] = {{"region"}, {NULL}},
    [TMILL_TABLE_METRIC_DEFINITIONS] = {{"metric_id, metric_name"}, {NULL}},
};

typedef struct {
    const tmill__table_options *options;
    tmill__database database;
    tmill__sqlite_loader loader;
    sqlite3_stmt *inserts[TMILL_TABLES];
} sqlite_conversion;

static tmill_status load(void *context, void *own, tmill__extractor *extractor, const tmill__task *task,
                         tmill_error *err) {
    sqlite_conversion *all = context;
    tmill_status status = task ? tmill__task_wait_turn(task) : TMILL_OK;
    if (status != TMILL_OK) return status;
    for (unsigned table = 0; table < TMILL_TABLES; table++) {
        tmill__rows *rows = &extractor->rows[table];
        if (rows->count) tmill__load(&all->loader, all->inserts[table], rows, &extractor->texts.pool);
        tmill__rows_clear(rows);
    }
    return tmill__database_status(&all->database, err);
}

typedef struct {
    sqlite_conversion *all;
    sqlite3_stmt *insert;
    tmill__rows rows;
    tmill__texts texts;
} matches;

static tmill_status load_matches(matches *self, tmill_error *err) {
    if (self->rows.failed || self->texts.failed) return tmill__no_memory(err);
    if (self->rows.count) tmill__load(&self->all->loader, self->insert, &self->rows, &self->texts.pool);
    tmill__rows_clear(&self->rows);
    return tmill__database_status(&self->all->database, err);
}

static tmill_status pass_matches(void *self, tmill_error *err) {
    return ((matches *)self)->rows.count < MOST_MATCHES ? TMILL_OK : load_matches(self, err);
}

static tmill_status add_listed_table(sqlite_conversion *all, const tmill__run *run, const tmill__listed_table *table,
                                     tmill_error *err) {
    matches self = {all, tmill__loader_create(&all->loader, &table->schema), .rows.schema = table->schema,
                    .texts.selection = run->selection};
    tmill_status status = table->list(run, &self.rows, &self.texts, pass_matches, &self, err);
    if (status == TMILL_OK) status = load_matches(&self, err);
    tmill__rows_free(&self.rows);
    tmill__texts_free(&self.texts);
    return status;
}

static void create_index(sqlite_conversion *all, const char *table, const char *columns) {
    if (columns)
        tmill__database_run(&all->database, "CREATE INDEX %s_by_%.*s ON %s (%s)", table, (int)strcspn(columns, ","),
                            columns, table, columns);
}

/* After the rows, since sorting once is several times faster than keeping an index up to date. */
static tmill_status create_indexes(sqlite_conversion *all, tmill_error *err) {
    for (unsigned table = 0; table < TMILL_TABLES; table++) {
        const char *name = tmill__table_schema(table, false).name;
        for (unsigned i = 0; i < 2; i++) create_index(all, name, indexes[table].columns[i]);
        for (unsigned i = 0; i < 2 && all->options->with_ids; i++) create_index(all, name, indexes[table].for_joins[i]);
    }
    if (all->options->with_matches) create_index(all, TMILL_MATCHES, "receiver, receive_time");
    if (all->database.status != TMILL_ERR_IO) return tmill__database_status(&all->database, err);
    return tmill__fail(err, TMILL_ERR_IO, all->database.path, TMILL_NO_OFFSET,
                       "%s; indexing also needs room in the folder that TMPDIR names", all->database.err.message);
}

static tmill_status add_coverage(sqlite_conversion *all, const tmill__selection *selection, tmill_error *err) {
    tmill__buffer lines = {0};
    tmill__describe_coverage(selection, true, &lines);
    if (lines.count) {
        tmill__database_run(&all->database, "CREATE TABLE metadata (key TEXT NOT NULL, value TEXT NOT NULL)");
        tmill__database_run(&all->database, "INSERT INTO metadata VALUES (%Q, %Q)", TMILL_COVERAGE_KEY,
                            tmill__buffer_string(&lines));
    }
    free(lines.at);
    return lines.failed ? tmill__no_memory(err) : tmill__database_status(&all->database, err);
}

tmill_status tmill__write_sqlite(const tmill__run *run, const tmill__table_options *options, tmill_error *err) {
    sqlite_conversion all = {.options = options, .loader = {.database = &all.database, .seconds = options->seconds}};
    tmill__database_open(&all.database, run, options->folder,
                         options->force ? TMILL_DATABASE_REPLACE : TMILL_DATABASE_NEW);
    for (unsigned table = 0; table < TMILL_TABLES; table++) {
        tmill__schema schema = tmill__table_schema(table, options->with_ids);
        if (table != TMILL_TABLE_ATTRIBUTES || options->with_ids)
            all.inserts[table] = tmill__loader_create(&all.loader, &schema);
    }
    tmill_status status = tmill__database_status(&all.database, err);
    const tmill__ordered_sink sink = {.run = run,
                                      .with_ids = options->with_ids,
                                      .tables = (1 << TMILL_TABLES) - 1,
                                      .most_threads = MOST_THREADS,
                                      .most_rows = MOST_ROWS,
                                      .take = load,
                                      .context = &all};
    if (status == TMILL_OK) status = tmill__feed_ordered_sink(&sink, err);
    if (status == TMILL_OK && options->with_matches) status = add_listed_table(&all, run, &TMILL_MATCHES_TABLE, err);
    for (size_t i = 0; status == TMILL_OK && i < options->listed_count; i++)
        status = add_listed_table(&all, run, &options->listed[i], err);
    if (status == TMILL_OK) status = add_coverage(&all, run->selection, err);
    if (status == TMILL_OK) status = create_indexes(&all, err);
    tmill__warn_nans(&run->selection->trace->diagnostics, all.loader.nans);
    return tmill__database_finish(&all.database, status, err);
}
