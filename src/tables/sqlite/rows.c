#include "tables/sqlite/rows.h"

#include <math.h>

typedef struct {
    sqlite3_vtab base;
    tmill__sqlite_loader *loader;
} virtual_table;

typedef struct {
    const uint64_t *values;
    const uint8_t *nulls; /* NULL if there are none */
    tmill__column_type type;
} column_view;

typedef struct {
    sqlite3_vtab_cursor base;
    size_t row, end;
    tmill__sqlite_loader *loader;
    column_view columns[TMILL_MAX_COLUMNS];
} table_cursor;

static int connect_source(sqlite3 *handle, void *loader, int count, const char *const *arguments, sqlite3_vtab **out,
                          char **message) {
    _Static_assert(TMILL_MAX_COLUMNS == 12, "declare them all");
    int code = sqlite3_declare_vtab(handle, "CREATE TABLE x(c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11)");
    if (code != SQLITE_OK) return code;
    virtual_table *self = calloc(1, sizeof *self);
    if (!self) return SQLITE_NOMEM;
    self->loader = loader;
    *out = &self->base;
    return SQLITE_OK;
}

static int disconnect_source(sqlite3_vtab *self) { return free(self), SQLITE_OK; }
static int plan(sqlite3_vtab *self, sqlite3_index_info *info) { return SQLITE_OK; }

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    table_cursor *self = calloc(1, sizeof *self);
    *out = (sqlite3_vtab_cursor *)self;
    return self ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *self) { return free(self), SQLITE_OK; }

static int start(sqlite3_vtab_cursor *base, int number, const char *name, int count, sqlite3_value **values) {
    table_cursor *self = (table_cursor *)base;
    self->loader = ((virtual_table *)base->pVtab)->loader;
    self->row = self->loader->first;
    self->end = self->loader->end;
    const tmill__rows *rows = self->loader->rows;
    for (unsigned i = rows->schema.leading; i < rows->schema.count; i++) {
        tmill__column_type type = rows->schema.columns[i].type;
        if (type == TMILL_COLUMN_UINT || (type == TMILL_COLUMN_TIME && !self->loader->seconds)) type = TMILL_COLUMN_INT;
        self->columns[i] = (column_view){rows->values[i], rows->nulls[i] ? rows->marks[i] : NULL, type};
    }
    return SQLITE_OK;
}

static int next(sqlite3_vtab_cursor *self) { return ((table_cursor *)self)->row++, SQLITE_OK; }
static int is_over(sqlite3_vtab_cursor *self) { return ((table_cursor *)self)->row == ((table_cursor *)self)->end; }

/* A cell that is given no value is null. */
static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *out, int at) {
    table_cursor *self = (table_cursor *)base;
    const column_view *column = &self->columns[at];
    if (column->nulls && column->nulls[self->row]) return SQLITE_OK;
    uint64_t value = column->values[self->row];
    if (column->type == TMILL_COLUMN_INT) {
        sqlite3_result_int64(out, (int64_t)value);
    } else if (column->type == TMILL_COLUMN_TEXT) {
        const tmill__pool *texts = self->loader->texts;
        sqlite3_result_text(out, tmill__pool_text(texts, (uint32_t)value),
                            (int)tmill__pool_size(texts, (uint32_t)value), SQLITE_STATIC);
    } else if (column->type == TMILL_COLUMN_TIME) {
        sqlite3_result_double(out, (double)(int64_t)value / TMILL_NS_PER_SECOND);
    } else {
        self->loader->nans += isnan(tmill__real(value)) != 0;
        sqlite3_result_double(out, tmill__real(value));
    }
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *self, sqlite3_int64 *out) {
    *out = (sqlite3_int64)((table_cursor *)self)->row;
    return SQLITE_OK;
}

/* With no xCreate, the table exists by the module's name, and leaves nothing in the file. */
static const sqlite3_module module = {.xConnect = connect_source,
                                      .xBestIndex = plan,
                                      .xDisconnect = disconnect_source,
                                      .xOpen = open_cursor,
                                      .xClose = close_cursor,
                                      .xFilter = start,
                                      .xNext = next,
                                      .xEof = is_over,
                                      .xColumn = give_cell,
                                      .xRowid = give_rowid};

static const char *type_name(const tmill__sqlite_loader *loader, tmill__column_type type) {
    if (type == TMILL_COLUMN_TEXT) return "TEXT";
    return type == TMILL_COLUMN_REAL || (type == TMILL_COLUMN_TIME && loader->seconds) ? "REAL" : "INTEGER";
}

sqlite3_stmt *tmill__loader_create(tmill__sqlite_loader *loader, const tmill__schema *schema) {
    tmill__database *database = loader->database;
    tmill__buffer columns = {0}, cells = {0};
    if (database->status != TMILL_OK) return NULL;
    if (!loader->has_module)
        loader->has_module =
            tmill__database_check(database, sqlite3_create_module(database->handle, "loaded", &module, loader));
    for (unsigned i = 0; i < schema->count; i++) {
        const tmill__column *column = &schema->columns[i];
        tmill__buffer_format(&columns, "%s\"%s\" %s%s", i ? ", " : "", column->name, type_name(loader, column->type),
                             column->nullable ? "" : " NOT NULL");
        tmill__buffer_format(&cells, i < schema->leading ? "%s?" : "%sc%u", i ? ", " : "", i);
    }
    const char *declared = tmill__buffer_string(&columns), *selected = tmill__buffer_string(&cells);
    if (columns.failed || cells.failed) tmill__database_check(database, SQLITE_NOMEM);
    tmill__database_run(database, "CREATE TABLE %s (%s)", schema->name, declared);
    sqlite3_stmt *insert =
        tmill__database_prepare(database, "INSERT OR FAIL INTO %s SELECT %s FROM loaded", schema->name, selected);
    free(columns.at);
    free(cells.at);
    return insert;
}

void tmill__load(tmill__sqlite_loader *loader, sqlite3_stmt *insert, const tmill__rows *rows,
                 const tmill__pool *texts) {
    const tmill__schema *schema = &rows->schema;
    loader->rows = rows;
    loader->texts = texts;
    for (size_t run = 0; run < (schema->leading ? rows->runs.count : 1); run++) {
        loader->first = schema->leading ? rows->runs.at[run].first : 0;
        loader->end = tmill__run_end(rows, run);
        if (loader->first == loader->end || loader->database->status != TMILL_OK) continue;
        for (unsigned i = 0; i < schema->leading; i++) {
            uint64_t value = rows->runs.at[run].values[i];
            tmill__database_check(
                loader->database,
                schema->columns[i].type == TMILL_COLUMN_TEXT
                    ? sqlite3_bind_text(insert, (int)i + 1, tmill__pool_text(texts, (uint32_t)value), -1, SQLITE_STATIC)
                    : sqlite3_bind_int64(insert, (int)i + 1, (int64_t)value));
        }
        tmill__database_step(loader->database, insert);
    }
}
