#include "compat/otf2sqlite/counter_table.h"

#include "database/database.h"
#include "engine/stream.h"
#include "formats/common/texts.h"

#include <inttypes.h>
#include <math.h>

enum { TIME = 1, NAME, PROCESS, INTEGER, REAL };

typedef struct {
    const tmill__counter_options *options;
    tmill__database database;
    sqlite3_stmt *insert;
    tmill__texts texts;
    uint64_t added;
} counter_writer;

static void create_index(counter_writer *self) {
    const char *table = self->options->table;
    tmill__database_run(&self->database, "CREATE INDEX IF NOT EXISTS \"%w_by_time\" ON \"%w\" (TIME, PROCESS)", table,
                        table);
}

static void prepare(counter_writer *self) {
    tmill__database *database = &self->database;
    const char *table = self->options->table;
    tmill__database_run(database,
                        "CREATE TABLE IF NOT EXISTS \"%w\" (TIME INT8 NOT NULL, COUNTER_NAME TEXT, PROCESS INT, "
                        "INT_VALUE INT8, DOUBLE_VALUE REAL)",
                        table);
    sqlite3_stmt *keys = tmill__database_prepare(database, "SELECT sum(pk) FROM pragma_table_info(%Q)", table);
    if (tmill__database_step(database, keys))
        database->status =
            tmill__fail(&database->err, TMILL_ERR_ARGUMENT, database->path, TMILL_NO_OFFSET,
                        "the table %s has a primary key, which would lose samples; name a new one with --table", table);
    long long earlier =
        tmill__database_step(database, tmill__database_prepare(database, "SELECT max(rowid) FROM \"%w\"", table));
    if (earlier) create_index(self);
    /* The plus keeps SQLite from searching by rowid. */
    self->insert = tmill__database_prepare(
        database,
        "INSERT OR FAIL INTO \"%w\" (TIME, COUNTER_NAME, PROCESS, INT_VALUE, DOUBLE_VALUE) SELECT ?1, ?2, ?3, ?4, ?5 "
        "WHERE %lld = 0 OR NOT EXISTS (SELECT 1 FROM \"%w\" WHERE TIME = ?1 AND COUNTER_NAME = ?2 AND PROCESS = ?3 "
        "AND INT_VALUE IS ?4 AND DOUBLE_VALUE IS ?5 AND +rowid <= %lld)",
        table, earlier, table, earlier);
}

static void add_sample(counter_writer *self, uint64_t location, uint64_t time, uint32_t name, const uint64_t *item) {
    tmill__diagnostics *diagnostics = &self->texts.selection->trace->diagnostics;
    int64_t integer = 0;
    double real = 0;
    tmill__number_kind kind = tmill__value_number(item[0], item[1], &integer, &real);
    sqlite3_clear_bindings(self->insert);
    sqlite3_bind_int64(self->insert, TIME, (int64_t)time);
    sqlite3_bind_text(self->insert, NAME, tmill__pool_text(&self->texts.pool, name), -1, SQLITE_STATIC);
    sqlite3_bind_int64(self->insert, PROCESS, (int64_t)location);
    if (kind == TMILL_NUMBER_INTEGER)
        sqlite3_bind_int64(self->insert, INTEGER, integer);
    else
        sqlite3_bind_double(self->insert, REAL, real);
    tmill__database_step(&self->database, self->insert);
    self->added += (uint64_t)sqlite3_changes(self->database.handle);
    if (kind == TMILL_NUMBER_HUGE)
        tmill__warn(diagnostics, TMILL_WARN_HUGE_VALUE, 1, location, 0, "location %" PRIu64 ", here in DOUBLE_VALUE",
                    location);
    if (kind == TMILL_NUMBER_REAL && isnan(real)) tmill__warn_nans(diagnostics, 1);
}

static void add_event(counter_writer *self, uint64_t location, const tmill__event *event) {
    const tmill__ev_metric *sample = (const void *)event->words;
    for (uint64_t i = 0; i < sample->count; i++) {
        uint32_t name = tmill__sample_text(&self->texts, sample->metric, i);
        if (!tmill__database_check(&self->database, self->texts.failed ? SQLITE_NOMEM : SQLITE_OK)) return;
        if (name != TMILL_NOT_CHOSEN) add_sample(self, location, event->time, name, &sample->items[2 * i]);
    }
}

static tmill_status add_samples(counter_writer *self, const tmill__run *run, tmill_error *err) {
    const tmill__selection *selection = run->selection;
    const tmill__location *location = NULL;
    tmill__stream *stream = NULL;
    tmill__event event;
    tmill_status status = tmill__stream_open(selection, selection->locations.at, selection->locations.count,
                                             TMILL_AS_RECORDS, &stream, err);
    while (status == TMILL_OK && (status = tmill__stream_next(stream, &location, &event, err)) == TMILL_OK &&
           location) {
        if (self->options->has_end && event.time >= self->options->end) break;
        if (event.kind == TMILL_EV_METRIC && event.time >= self->options->start) add_event(self, location->id, &event);
        status = tmill__database_status(&self->database, err);
        if (status == TMILL_OK) status = tmill__run_check(run, err);
    }
    tmill__stream_close(stream);
    return status;
}

tmill_status tmill__write_counter_table(const tmill__run *run, const tmill__counter_options *options, uint64_t *added,
                                        tmill_error *err) {
    counter_writer self = {.options = options, .texts.selection = run->selection};
    if (tmill__database_open(&self.database, run, options->path, TMILL_DATABASE_APPEND)) prepare(&self);
    tmill_status status = tmill__database_status(&self.database, err);
    if (status == TMILL_OK && tmill__filters_metrics(run->selection)) status = add_samples(&self, run, err);
    if (status == TMILL_OK) create_index(&self);
    status = tmill__database_finish(&self.database, status, err);
    tmill__texts_free(&self.texts);
    *added = self.added;
    return status;
}
