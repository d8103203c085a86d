/* An SQLite database as an output. A new one is staged, and an existing one is added to in one transaction, so either
 * changes whole or not at all. A failure is kept and makes the later calls do nothing. */
#ifndef TMILL_DATABASE_DATABASE_H
#define TMILL_DATABASE_DATABASE_H

#include "engine/scan.h"

#include <sqlite3.h>

typedef enum { TMILL_DATABASE_NEW, TMILL_DATABASE_REPLACE, TMILL_DATABASE_APPEND } tmill__database_mode;

/* A database is for one thread at a time. */
typedef struct tmill__database {
    sqlite3 *handle;
    const tmill__run *run;
    const char *path;
    bool existed;       /* an existing file is written in place */
    tmill__stage stage; /* beside it, also for scratch files */
    tmill__output file; /* kept open because SQLite ignores the errors of close() */
    tmill_status status;
    tmill_error err;
} tmill__database;

/* Keeps `path`, and begins the transaction. Finish the database even if this fails. */
bool tmill__database_open(tmill__database *database, const tmill__run *run, const char *path,
                          tmill__database_mode mode);

/* Commits, unless the database or the caller, whose `status` is given, has failed. Ends all statements. */
tmill_status tmill__database_finish(tmill__database *database, tmill_status status, tmill_error *err);

/* Keeps the failure, if SQLite's `code` is one. Like the calls below, false once anything has failed. */
bool tmill__database_check(tmill__database *database, int code);

/* The formats are those of sqlite3_mprintf(), where "%w" goes inside double quotes for a name. */
bool tmill__database_run(tmill__database *database, const char *format, ...);
sqlite3_stmt *tmill__database_prepare(tmill__database *database, const char *format, ...);

/* Runs a statement up to its first row, and resets it. Returns that row's first value, or 0. */
int64_t tmill__database_step(tmill__database *database, sqlite3_stmt *statement);

/* The kept failure, for a job's step to return. */
tmill_status tmill__database_status(const tmill__database *database, tmill_error *err);

/* Counts values that SQLite turns into null. */
static inline void tmill__warn_nans(tmill__diagnostics *diagnostics, uint64_t count) {
    tmill__warn(diagnostics, TMILL_WARN_NOT_HELD, count, 0, 0, "%s",
                "a value that is NaN, whose row has null in its place");
}

#endif
