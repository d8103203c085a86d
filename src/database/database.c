#include "database/database.h"

#include "formats/common/place.h"

#include <errno.h>
#include <sys/stat.h>

enum { WAIT_MS = 20, MOST_WAITS = 60 * 1000 / WAIT_MS, STEPS_BETWEEN_CHECKS = 1 << 16 };

static int is_cancelled(void *context) {
    return tmill__run_check(((const tmill__database *)context)->run, NULL) != TMILL_OK;
}

/* Ranks of one job may add to the same file. */
static int keeps_waiting(void *context, int waits) {
    return waits < MOST_WAITS && !is_cancelled(context) && sqlite3_sleep(WAIT_MS);
}

bool tmill__database_check(tmill__database *self, int code) {
    if (self->status != TMILL_OK || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return self->status == TMILL_OK;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(self->handle) : 0;
    /* SQLite tries to read a journal that it could not create, and keeps only that second cause. */
    const char *why = code == SQLITE_CANTOPEN && cause == ENOENT
                          ? "its journal cannot be created, as when the disk is full"
                      : cause ? strerror(cause)
                              : sqlite3_errmsg(self->handle);
    self->status = code == SQLITE_NOMEM ? tmill__no_memory(&self->err) : tmill__run_check(self->run, &self->err);
    if (self->status == TMILL_OK)
        self->status = tmill__fail(&self->err, TMILL_ERR_IO, self->path, TMILL_NO_OFFSET, "cannot %s: %s",
                                   self->existed ? "add to it" : "write", why);
    return false;
}

tmill_status tmill__database_status(const tmill__database *self, tmill_error *err) {
    if (self->status != TMILL_OK && err) *err = self->err;
    return self->status;
}

bool tmill__database_run(tmill__database *self, const char *format, ...) {
    if (self->status != TMILL_OK) return false;
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int code = sql ? sqlite3_exec(self->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return tmill__database_check(self, code);
}

sqlite3_stmt *tmill__database_prepare(tmill__database *self, const char *format, ...) {
    if (self->status != TMILL_OK) return NULL;
    sqlite3_stmt *statement = NULL;
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    tmill__database_check(self, sql ? sqlite3_prepare_v2(self->handle, sql, -1, &statement, NULL) : SQLITE_NOMEM);
    sqlite3_free(sql);
    return statement;
}

int64_t tmill__database_step(tmill__database *self, sqlite3_stmt *statement) {
    if (self->status != TMILL_OK) return 0;
    int code = sqlite3_step(statement);
    int64_t value = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    tmill__database_check(self, code);
    sqlite3_reset(statement);
    return value;
}

/* Gives the path to open, spelled so that SQLite cannot take it for a URI or for ":memory:". */
static tmill_status find_place(tmill__database *self, bool force, tmill__path place) {
    /* SQLite would apply an earlier database's journal to the new one. */
    static const char *const endings[] = {"-journal", "-wal", "-shm"};
    const tmill__file_kind kind = {"an SQLite database", (const char *[]){"SQLite format 3", NULL}};
    const char *name = basename(self->path), *start = *self->path == '/' ? "" : "./";
    tmill_error *err = &self->err;
    tmill_status status =
        tmill__claim_place(&self->stage, self->run->selection->trace, self->path, &kind, force || self->existed, err);
    if (status != TMILL_OK) return status;
    if (self->existed) return tmill__make_path(place, err, "%s%s", start, self->path);
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(endings); i++) {
        status = tmill__make_path(place, err, "%s%s", name, endings[i]);
        if (status == TMILL_OK) status = tmill__stage_claim(&self->stage, place, err);
    }
    if (status == TMILL_OK) status = tmill__stage_create(&self->stage, name, &self->file, err);
    return status == TMILL_OK ? tmill__make_path(place, err, "%s%s/new/%s", start, self->stage.hidden, name) : status;
}

bool tmill__database_open(tmill__database *self, const tmill__run *run, const char *path, tmill__database_mode mode) {
    tmill__path place;
    struct stat about;
    *self = (tmill__database){.run = run, .path = path, .file.fd = -1};
    self->existed = mode == TMILL_DATABASE_APPEND && !stat(path, &about) && S_ISREG(about.st_mode);
    self->status = find_place(self, mode == TMILL_DATABASE_REPLACE, place);
    if (self->status != TMILL_OK) return false;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    /* No other process sees a staged file, and some cluster file systems have no locks. */
    if (!tmill__database_check(self, sqlite3_open_v2(place, &self->handle, flags, self->existed ? NULL : "unix-none")))
        return false;
    sqlite3_progress_handler(self->handle, STEPS_BETWEEN_CHECKS, is_cancelled, self);
    sqlite3_busy_handler(self->handle, keeps_waiting, self);
    /* Indexing sorts runs of the cache's size, and holds a page of each to merge them: a thousandth of the index. */
    if (!self->existed)
        tmill__database_run(self, "PRAGMA page_size = 8192; PRAGMA cache_size = 1024; PRAGMA journal_mode = OFF; "
                                  "PRAGMA synchronous = OFF");
    return tmill__database_run(self, "BEGIN IMMEDIATE");
}

tmill_status tmill__database_finish(tmill__database *self, tmill_status status, tmill_error *err) {
    if (status == TMILL_OK) status = tmill__run_check(self->run, err);
    if (status == TMILL_OK && !tmill__database_run(self, "COMMIT")) status = tmill__database_status(self, err);
    for (sqlite3_stmt *open; self->handle && (open = sqlite3_next_stmt(self->handle, NULL));) sqlite3_finalize(open);
    /* After a failed write, it is the next read that rolls the file back. */
    if (status != TMILL_OK && self->existed && self->handle) {
        sqlite3_busy_handler(self->handle, NULL, NULL);
        sqlite3_exec(self->handle, "PRAGMA schema_version", NULL, NULL, NULL);
    }
    tmill_status closed = tmill__output_close(&self->file, status == TMILL_OK ? err : NULL);
    if (status == TMILL_OK) status = closed;
    sqlite3_close(self->handle);
    if (!self->existed) status = tmill__run_commit(self->run, &self->stage, status, err);
    tmill__stage_close(&self->stage);
    return status;
}
