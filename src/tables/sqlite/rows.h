/* Rows into an SQLite table. A virtual table shows SQLite the columns where they lie, so that one statement takes all
 * the rows of a location, with no binding or stepping for each. */
#ifndef TMILL_TABLES_SQLITE_ROWS_H
#define TMILL_TABLES_SQLITE_ROWS_H

#include "database/database.h"
#include "tables/rows.h"

/* All zeros, with the first two filled in. It stays in place until the database is finished. */
typedef struct tmill__sqlite_loader {
    tmill__database *database;
    bool seconds; /* or nanoseconds */
    bool has_module;

    /* During a load. */
    const tmill__rows *rows;
    const tmill__pool *texts;
    size_t first, end;
    uint64_t nans; /* which SQLite stores as null */
} tmill__sqlite_loader;

/* Creates the table, and returns the statement that fills it; NULL after a failure. */
sqlite3_stmt *tmill__loader_create(tmill__sqlite_loader *loader, const tmill__schema *schema);
void tmill__load(tmill__sqlite_loader *loader, sqlite3_stmt *insert, const tmill__rows *rows, const tmill__pool *texts);

#endif
