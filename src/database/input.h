/* A profiler's SQLite database as the source of an import. The file is untrusted: it is opened as immutable, so nothing
 * is locked or written beside it, and its views, triggers and virtual tables never run. A reader describes each table
 * as a scan, and gets rows whose types have been checked. Failures are kept in the source. */
#ifndef TMILL_DATABASE_INPUT_H
#define TMILL_DATABASE_INPUT_H

#include "formats/common/import/gpu.h"

#include <sqlite3.h>

typedef struct tmill__profile_database {
    tmill__source *source;
    tmill__gpu_importer gpu;
    sqlite3 *handle;
    const char *suffix; /* follows the name of every table */
    tmill__stamp stamp;
    tmill__pool scanned; /* the names of the tables that have been read */
    unsigned damaged;
} tmill__profile_database;

enum { TMILL_ROW_COLUMNS = 12 };

typedef struct tmill__database_row {
    tmill__profile_database *database;
    void *context;
    sqlite3_stmt *statement;
    int typed;                           /* how many columns have a type */
    int64_t number[TMILL_ROW_COLUMNS];   /* 0 for NULL */
    const char *text[TMILL_ROW_COLUMNS]; /* "" for NULL; also an object id's bytes */
    bool has[TMILL_ROW_COLUMNS];
} tmill__database_row;

/* The table is `t` in the SQL, and may be absent. There "?name" is a column that some versions lack, and then NULL, and
 * "[name]" is another table, which gets the suffix. A join must match at most one row.
 *
 * `types` has a letter for each of the first columns: i for an integer, t for text, and o for a CUPTI object id of 12
 * bytes. A capital allows NULL too. The other columns are attributes, under their names. */
typedef struct tmill__table_scan {
    const char *table, *types, *columns, *joins;
    void (*take)(const tmill__database_row *row);
    bool backwards;
} tmill__table_scan;

bool tmill__starts_database(const char *head, size_t size);

/* Whether this is a database with a table that matches the GLOB pattern. A file whose tables cannot be listed counts if
 * its name has the ending, so that a damaged rank is reported and not passed over. */
bool tmill__is_profile_database(const char *path, const char *pattern, const char *ending);

/* Refuses a database without such a table. Close it even if this fails; that returns the source's status. */
bool tmill__open_profile_database(tmill__profile_database *database, tmill__source *source, const char *pattern);
tmill_status tmill__close_profile_database(tmill__profile_database *database);

/* Adds the names of the tables that match the pattern. */
void tmill__list_tables(tmill__profile_database *database, const char *pattern, tmill__pool *names);

void tmill__scan_table(tmill__profile_database *database, const tmill__table_scan *scan, void *context);

/* Gives the next event the row's attributes. */
void tmill__import_row_attributes(const tmill__database_row *row);

/* Warns of the rows of the tables that have times and were not scanned. `ignored` lists how the names of those start
 * whose loss changes no result, and ends with NULL. */
void tmill__warn_of_unread_tables(tmill__profile_database *database, const char *const *ignored);

#endif
