/* A table is scanned in the order of its row ids, each of which must be above the one before. So a damaged tree cannot
 * repeat rows, and after a damaged page a salvaging scan can go on: it seeks to ids ever further ahead, until one lies
 * on a sound page. */
#include "database/input.h"

#include "base/bytes.h"
#include "model/limits.h"

#include <assert.h>
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

enum { HEADER = 100, OBJECT_ID = 12, DAMAGE_LISTED = 20, STEPS_BETWEEN_CHECKS = 1 << 16 };
#define TABLES "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB ?"

bool tmill__starts_database(const char *head, size_t size) {
    static const char signature[] = "SQLite format 3";
    return size >= sizeof signature && !memcmp(head, signature, sizeof signature);
}

/* With `lenient`, SQLite accepts a file that is shorter than its header says. */
static int connect_to(const char *path, bool lenient, sqlite3 **handle) {
    tmill__buffer uri = {0};
    tmill__buffer_text(&uri, *path == '/' ? "file:" : "file:./");
    for (; *path; path++) tmill__buffer_format(&uri, "%%%02x", (unsigned char)*path);
    tmill__buffer_text(&uri, "?immutable=1");
    const char *name = tmill__buffer_string(&uri);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int code = uri.failed ? SQLITE_NOMEM : sqlite3_open_v2(name, handle, flags, NULL);
    free(uri.at);
    if (code != SQLITE_OK) return code;
    sqlite3_db_config(*handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(*handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(*handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(*handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, (int)lenient, NULL);
    sqlite3_drop_modules(*handle, NULL);
    sqlite3_limit(*handle, SQLITE_LIMIT_LENGTH, TMILL_LONGEST_TEXT);
    return sqlite3_exec(*handle, "PRAGMA cell_size_check = ON; PRAGMA cache_size = -4096; PRAGMA temp_store = FILE",
                        NULL, NULL, NULL);
}

static int list_tables(sqlite3 *handle, const char *pattern, tmill__pool *names) {
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v2(handle, TABLES, -1, &statement, NULL);
    if (code == SQLITE_OK) code = sqlite3_bind_text(statement, 1, pattern, -1, SQLITE_STATIC);
    while (code == SQLITE_OK && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(statement, 0);
        code = name && tmill__pool_add_text(names, name) != TMILL_ABSENT ? SQLITE_OK : SQLITE_NOMEM;
    }
    sqlite3_finalize(statement);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

bool tmill__is_profile_database(const char *path, const char *pattern, const char *ending) {
    tmill__buffer head = {0};
    tmill__pool names = {0};
    sqlite3 *handle = NULL;
    bool listed = tmill__read_file(path, HEADER, &head, NULL) == TMILL_OK &&
                  tmill__starts_database(head.at, head.count) && connect_to(path, true, &handle) == SQLITE_OK &&
                  list_tables(handle, pattern, &names) == SQLITE_OK;
    bool found = tmill__pool_count(&names) || (!listed && tmill__ends_with(path, ending));
    sqlite3_close(handle);
    tmill__pool_free(&names);
    free(head.at);
    return found;
}

TMILL_PRINTF(2, 3) static void damage(tmill__profile_database *self, const char *format, ...) {
    tmill__source *source = self->source;
    char why[sizeof source->err->message];
    if (source->status != TMILL_OK || ++self->damaged > DAMAGE_LISTED) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    tmill__set_error(source->err, source->path, TMILL_NO_OFFSET, "%s%s", why,
                     self->damaged == DAMAGE_LISTED ? "; later damage in this file is not listed" : "");
    source->status = tmill__salvage(source->trace, TMILL_ERR_DAMAGED, source->err);
}

/* Whether SQLite's `code` is a success. `place` says what was being read. */
static bool check(tmill__profile_database *self, int code, const char *place) {
    tmill__source *source = self->source;
    if (source->status != TMILL_OK) return false;
    if (code == SQLITE_OK || code == SQLITE_DONE) return true;
    const char *why = code == SQLITE_TOOBIG ? TMILL_TEXT_TOO_LONG : sqlite3_errmsg(self->handle);
    if (code == SQLITE_NOMEM)
        source->status = tmill__no_memory(source->err);
    else if (code == SQLITE_INTERRUPT)
        source->status = tmill__check_cancel(source->trace->cancel, source->err);
    else if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN || code == SQLITE_FULL || code == SQLITE_TOOBIG)
        source->status = tmill__fail(source->err, code == SQLITE_TOOBIG ? TMILL_ERR_LIMIT : TMILL_ERR_IO, source->path,
                                     TMILL_NO_OFFSET, "%s: %s", place, why);
    else
        damage(self, "%s: %s", place, why);
    return false;
}

void tmill__list_tables(tmill__profile_database *self, const char *pattern, tmill__pool *names) {
    if (self->source->status == TMILL_OK) check(self, list_tables(self->handle, pattern, names), "the list of tables");
}

static int is_cancelled(void *context) {
    return tmill__check_cancel(((const tmill__source *)context)->trace->cancel, NULL) != TMILL_OK;
}

static uint32_t big_endian(const char *at) { return __builtin_bswap32(tmill__load_le32(at)); }

/* The header counts the pages, and that count holds if the two change counters agree. */
static uint64_t declared_size(const char *header) {
    uint32_t page = big_endian(header + 16) >> 16;
    if (big_endian(header + 24) != big_endian(header + 92)) return 0;
    return (uint64_t)big_endian(header + 28) * (page == 1 ? 65536 : page);
}

/* SQLite could apply a log or a journal only by writing. A journal whose transaction has ended starts with zeros. */
static void check_for_unfinished_writes(tmill__profile_database *self) {
    static const char *const endings[] = {"-wal", "-journal"};
    tmill__buffer head = {0};
    for (size_t i = 0; i < TMILL_COUNT(endings); i++) {
        tmill__path path;
        if (tmill__make_path(path, NULL, "%s%s", self->source->path, endings[i]) == TMILL_OK &&
            tmill__read_file(path, 1, &head, NULL) == TMILL_OK && head.count && *head.at)
            damage(self,
                   "its writer has not finished, and changes are in the %s file beside it; once the writer has ended, "
                   "open a copy of both with sqlite3 and run VACUUM",
                   endings[i]);
    }
    free(head.at);
}

static bool refuse(tmill__source *source, const char *why) {
    if (source->status == TMILL_OK)
        source->status = tmill__fail(source->err, TMILL_ERR_FORMAT, source->path, TMILL_NO_OFFSET, "%s", why);
    return false;
}

bool tmill__open_profile_database(tmill__profile_database *self, tmill__source *source, const char *pattern) {
    tmill__buffer head = {0};
    tmill__pool names = {0};
    uint64_t size = 0, declared = 0;
    *self = (tmill__profile_database){source, {.source = source}, .suffix = ""};
    self->stamp = tmill__stamp_at(AT_FDCWD, source->path, &size);
    source->status = tmill__read_file(source->path, HEADER, &head, source->err);
    if (!tmill__starts_database(head.at, head.count))
        refuse(source, head.count ? "this is not an SQLite database" : "the file is empty");
    else
        declared = head.count < HEADER ? HEADER : declared_size(head.at);
    free(head.at);
    check_for_unfinished_writes(self);
    if (size < declared) damage(self, "the file is cut short: it has %" PRIu64 " of %" PRIu64 " bytes", size, declared);
    if (source->status != TMILL_OK) return false;
    if (!check(self, connect_to(source->path, source->trace->options.salvage, &self->handle), "the list of tables"))
        return refuse(source, "the list of tables is damaged, so nothing can be read");
    sqlite3_progress_handler(self->handle, STEPS_BETWEEN_CHECKS, is_cancelled, source);
    tmill__list_tables(self, pattern, &names);
    if (!tmill__pool_count(&names))
        refuse(source, self->damaged ? "the list of tables is damaged, so nothing can be read"
                                     : "this SQLite database is not a profile of Nsight Systems, rocprofv3 or nvprof");
    tmill__pool_free(&names);
    return source->status == TMILL_OK;
}

tmill_status tmill__close_profile_database(tmill__profile_database *self) {
    tmill__source *source = self->source;
    sqlite3_close(self->handle);
    tmill__pool_free(&self->scanned);
    if (source->status != TMILL_OK) return source->status;
    return tmill__check_stamp(&self->stamp, tmill__stamp_at(AT_FDCWD, source->path, NULL), source->path, source->err);
}

/* With no column, whether there is such a table. A view is none. */
static bool has_column(const tmill__profile_database *self, const char *table, const char *column) {
    return sqlite3_table_column_metadata(self->handle, NULL, table, column, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

static void add_sql(const tmill__profile_database *self, sqlite3_str *sql, const char *table, const char *at) {
    while (*at) {
        char name[64];
        size_t size = 0;
        char mark = *at++;
        if (mark != '?' && mark != '[') {
            sqlite3_str_appendchar(sql, 1, mark);
            continue;
        }
        while ((isalnum((unsigned char)*at) || *at == '_') && size + 1 < sizeof name) name[size++] = *at++;
        name[size] = '\0';
        if (mark == '[')
            sqlite3_str_appendf(sql, "\"%w%w\"", name, self->suffix), at++;
        else
            sqlite3_str_appendf(sql, has_column(self, table, name) ? "t.\"%w\"" : "NULL", name);
    }
}

/* The last column is a key that rises from row to row, and the parameter is the least key to give. */
static sqlite3_stmt *prepare(tmill__profile_database *self, const tmill__table_scan *scan, const char *table) {
    sqlite3_stmt *statement = NULL;
    char place[128];
    sqlite3_str *sql = sqlite3_str_new(self->handle);
    sqlite3_str_appendall(sql, "SELECT ");
    add_sql(self, sql, table, scan->columns);
    sqlite3_str_appendf(sql, ", %st.rowid FROM \"%w\" t ", scan->backwards ? "~" : "", table);
    add_sql(self, sql, table, scan->joins ? scan->joins : "");
    sqlite3_str_appendall(sql, scan->backwards ? " WHERE t.rowid <= ~?1 ORDER BY t.rowid DESC"
                                               : " WHERE t.rowid >= ?1 ORDER BY t.rowid");
    char *text = sqlite3_str_finish(sql);
    snprintf(place, sizeof place, "table %s", table);
    check(self, text ? sqlite3_prepare_v2(self->handle, text, -1, &statement, NULL) : SQLITE_NOMEM, place);
    sqlite3_free(text);
    return statement;
}

/* Returns NULL, or what is wrong with the value. */
static const char *read_column(tmill__database_row *row, int column, char letter) {
    sqlite3_stmt *statement = row->statement;
    int type = sqlite3_column_type(statement, column);
    row->number[column] = 0;
    row->text[column] = "";
    row->has[column] = type != SQLITE_NULL;
    if (type == SQLITE_NULL) return isupper(letter) ? NULL : "is missing";
    if (tolower(letter) == 'i') {
        row->number[column] = sqlite3_column_int64(statement, column);
        return type == SQLITE_INTEGER ? NULL : "is not a whole number";
    }
    row->text[column] = (const char *)sqlite3_column_text(statement, column);
    if (!row->text[column]) return check(row->database, SQLITE_NOMEM, ""), "cannot be read";
    if (tolower(letter) == 't') return NULL;
    return type == SQLITE_BLOB && sqlite3_column_bytes(statement, column) >= OBJECT_ID ? NULL : "is not 12 bytes long";
}

static void take_row(tmill__database_row *row, const tmill__table_scan *scan, const char *table, int64_t id) {
    for (int i = 0; i < row->typed; i++) {
        const char *problem = read_column(row, i, scan->types[i]);
        if (!problem) continue;
        const char *name = sqlite3_column_name(row->statement, i);
        damage(row->database, "table %s, row %" PRId64 ": its %s %s", table, id, name ? name : "value", problem);
        return;
    }
    scan->take(row);
}

static void scan_rows(tmill__database_row *row, const tmill__table_scan *scan, const char *table) {
    tmill__profile_database *self = row->database;
    int key_column = sqlite3_column_count(row->statement) - 1;
    int64_t least = INT64_MIN, leap = 0, id = 0;
    while (self->source->status == TMILL_OK) {
        int code = sqlite3_bind_int64(row->statement, 1, least);
        while (self->source->status == TMILL_OK && (code = sqlite3_step(row->statement)) == SQLITE_ROW) {
            int64_t key = sqlite3_column_int64(row->statement, key_column);
            if (key < least || key == INT64_MAX) break;
            least = key + 1, leap = 0, id = scan->backwards ? ~key : key;
            take_row(row, scan, table, id);
        }
        if (code == SQLITE_DONE) return;
        char place[160];
        snprintf(place, sizeof place, "table %s, after row %" PRId64, table, id);
        if (code == SQLITE_ROW)
            damage(self, "%s: rows are out of order, or an id that they refer to is defined twice", place);
        else if (!leap || code != SQLITE_CORRUPT)
            check(self, code, place);
        if (code != SQLITE_ROW && code != SQLITE_CORRUPT) return;
        sqlite3_reset(row->statement);
        if (least == INT64_MIN && !scan->backwards) least = 0;
        if (leap > INT64_MAX / 2 || __builtin_add_overflow(least, leap += leap / 8 + 1, &least)) return;
    }
}

void tmill__scan_table(tmill__profile_database *self, const tmill__table_scan *scan, void *context) {
    if (self->source->status != TMILL_OK) return;
    char *table = sqlite3_mprintf("%s%s", scan->table, self->suffix);
    if (!table || tmill__pool_add_text(&self->scanned, table) == TMILL_ABSENT) {
        check(self, SQLITE_NOMEM, "");
    } else if (has_column(self, table, NULL)) {
        tmill__database_row row = {self, context, prepare(self, scan, table), .typed = (int)strlen(scan->types)};
        assert(row.typed <= TMILL_ROW_COLUMNS);
        if (row.statement) scan_rows(&row, scan, table);
        sqlite3_finalize(row.statement);
    }
    sqlite3_free(table);
}

void tmill__import_row_attributes(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    sqlite3_stmt *statement = row->statement;
    for (int i = row->typed, end = sqlite3_column_count(statement) - 1; i < end; i++) {
        unsigned type = TMILL_VALUE_TYPE_INT64;
        uint64_t value = 0;
        switch (sqlite3_column_type(statement, i)) {
        case SQLITE_INTEGER: value = (uint64_t)sqlite3_column_int64(statement, i); break;
        case SQLITE_FLOAT:
            type = TMILL_VALUE_TYPE_DOUBLE;
            value = tmill__real_bits(sqlite3_column_double(statement, i));
            break;
        default: continue;
        }
        const char *name = sqlite3_column_name(statement, i);
        if (!check(row->database, name ? SQLITE_OK : SQLITE_NOMEM, "") || !name) return;
        tmill__import_value(source, tmill__import_attribute(source, tmill__import_text(source, name), type), value);
    }
}

static bool is_unread(const tmill__profile_database *self, const char *table, const char *const *ignored) {
    for (; *ignored; ignored++)
        if (!strncmp(table, *ignored, strlen(*ignored))) return false;
    return tmill__pool_find(&self->scanned, table, strlen(table)) == TMILL_ABSENT &&
           (has_column(self, table, "start") || has_column(self, table, "timestamp") ||
            has_column(self, table, "pmc_id"));
}

void tmill__warn_of_unread_tables(tmill__profile_database *self, const char *const *ignored) {
    tmill__pool names = {0};
    tmill__buffer list = {0};
    uint64_t total = 0;
    tmill__list_tables(self, "*", &names);
    for (uint32_t i = 0; i < tmill__pool_count(&names); i++) {
        const char *table = tmill__pool_text(&names, i);
        if (!is_unread(self, table, ignored)) continue;
        sqlite3_stmt *statement = NULL;
        char *sql = sqlite3_mprintf("SELECT count(*) FROM \"%w\"", table);
        if (sql && sqlite3_prepare_v2(self->handle, sql, -1, &statement, NULL) == SQLITE_OK &&
            sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_int64(statement, 0)) {
            tmill__buffer_format(&list, "%s%s", total ? ", " : "", table);
            total += (uint64_t)sqlite3_column_int64(statement, 0);
        }
        sqlite3_finalize(statement);
        sqlite3_free(sql);
    }
    if (total)
        tmill__warn(&self->source->trace->diagnostics, TMILL_WARN_NOT_READ, total, self->source->number, 0,
                    "rows of %s", tmill__buffer_string(&list));
    tmill__pool_free(&names);
    free(list.at);
}
