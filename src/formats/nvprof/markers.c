#include "formats/nvprof/markers.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

void tmill__markers_open(tmill__markers *self, const tmill__run *run, const tmill__nvprof_options *options) {
    tmill__database *database = &self->database;
    *self = (tmill__markers){.options = options};
    if (tmill__database_open(database, run, options->path, options->mode) && !database->existed)
        tmill__nvprof_create_tables(database);
    self->last_id =
        tmill__database_step(database, tmill__database_prepare(database, "SELECT max(id) FROM " NVPROF_KIND "MARKER"));
    self->find_string = tmill__database_prepare(database, "SELECT _id_ FROM StringTable WHERE value = ?");
    self->add_string = tmill__database_prepare(database, "INSERT INTO StringTable (value) VALUES (?)");
    self->add_name = tmill__database_prepare(
        database, "INSERT INTO " NVPROF_KIND "NAME (objectKind, objectId, name) SELECT ?1, ?2, ?3 %s",
        database->existed ? "WHERE (?1, ?2) NOT IN (SELECT objectKind, objectId FROM " NVPROF_KIND "NAME)" : "");
    /* The flags 2 and 4 are a start and an end. */
    self->add_markers =
        tmill__database_prepare(database, "INSERT OR FAIL INTO " NVPROF_KIND
                                          "MARKER (flags, timestamp, id, objectKind, objectId, name, domain) "
                                          "VALUES (2, ?2, ?1, 2, ?3, ?6, ?7), (4, ?4, ?1, 2, ?5, 0, 0)");
    self->add_colour = tmill__database_prepare(
        database, "INSERT INTO " NVPROF_KIND "MARKER_DATA (flags, id, payloadKind, payload, color, category) "
                  "VALUES (2, ?, 1, zeroblob(8), ?, 0)");
}

tmill_status tmill__markers_finish(tmill__markers *self, tmill_status status, tmill_error *err) {
    if (status == TMILL_OK && !self->database.existed) tmill__nvprof_create_indexes(&self->database);
    tmill__pool_free(&self->texts);
    free(self->known.at);
    free(self->scratch.at);
    return tmill__database_finish(&self->database, status, err);
}

static uint32_t colour_of(const tmill__colour_rules *rules, const char *text) {
    for (size_t i = 0; i < rules->count; i++)
        if (!strncmp(text, rules->at[i].prefix, strlen(rules->at[i].prefix))) return rules->at[i].colour;
    return 0;
}

static int64_t store_string(tmill__markers *self, const char *text) {
    self->scratch.count = 0;
    tmill__add_utf8(&self->scratch, text);
    text = tmill__buffer_string(&self->scratch);
    if (!tmill__database_check(&self->database, self->scratch.failed ? SQLITE_NOMEM : SQLITE_OK)) return 0;
    sqlite3_bind_text(self->find_string, 1, text, -1, SQLITE_STATIC);
    int64_t id = tmill__database_step(&self->database, self->find_string);
    if (id) return id;
    sqlite3_bind_text(self->add_string, 1, text, -1, SQLITE_STATIC);
    tmill__database_step(&self->database, self->add_string);
    return sqlite3_last_insert_rowid(self->database.handle);
}

static tmill__nvprof_text look_up(tmill__markers *self, const char *text, bool stored) {
    const tmill__nvprof_options *options = self->options;
    uint32_t number = tmill__pool_add_text(&self->texts, text);
    if (number == self->known.count && TMILL_RESERVE(self->known, 1))
        self->known.at[self->known.count++] =
            (tmill__nvprof_text){0, colour_of(&options->by_name, text), colour_of(&options->by_group, text)};
    if (number >= self->known.count || !self->known.at) {
        tmill__database_check(&self->database, SQLITE_NOMEM);
        return (tmill__nvprof_text){0};
    }
    if (stored && !self->known.at[number].id) self->known.at[number].id = store_string(self, text);
    return self->known.at[number];
}

/* An object's id is a blob: the rank in 32 bits, and then the thread in 64. */
static void bind_object(tmill__markers *self, sqlite3_stmt *statement, int at, uint32_t rank, int64_t thread) {
    char bytes[12];
    tmill__store_le64(bytes, rank);
    tmill__store_le64(bytes + 4, (uint64_t)thread);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
    tmill__database_check(&self->database, sqlite3_bind_blob(statement, at, bytes, sizeof bytes, SQLITE_TRANSIENT));
}

void tmill__markers_name(tmill__markers *self, int kind, uint32_t rank, int64_t thread, const char *name) {
    if (self->database.status != TMILL_OK) return;
    sqlite3_bind_int(self->add_name, 1, kind);
    bind_object(self, self->add_name, 2, rank, thread);
    sqlite3_bind_int64(self->add_name, 3, look_up(self, name, true).id);
    tmill__database_step(&self->database, self->add_name);
}

void tmill__markers_add(tmill__markers *self, const tmill__nvprof_range *range) {
    if (self->database.status != TMILL_OK) return;
    bool combined = self->options->combine_threads && range->thread >= 0;
    tmill__nvprof_text name = look_up(self, range->name, true), group = look_up(self, range->group, !combined);
    if (combined) {
        char domain[32];
        snprintf(domain, sizeof domain, "Thread %" PRId64, range->thread);
        group.id = look_up(self, domain, true).id;
    }
    sqlite3_bind_int64(self->add_markers, 1, ++self->last_id);
    sqlite3_bind_int64(self->add_markers, 2, range->start);
    bind_object(self, self->add_markers, 3, range->rank, combined ? 0 : range->thread);
    sqlite3_bind_int64(self->add_markers, 4, range->end);
    bind_object(self, self->add_markers, 5, range->rank, combined ? 0 : range->end_thread);
    sqlite3_bind_int64(self->add_markers, 6, name.id);
    sqlite3_bind_int64(self->add_markers, 7, group.id);
    tmill__database_step(&self->database, self->add_markers);
    if (!name.as_name && !group.as_group) return;
    sqlite3_bind_int64(self->add_colour, 1, self->last_id);
    sqlite3_bind_int64(self->add_colour, 2, name.as_name ? name.as_name : group.as_group);
    tmill__database_step(&self->database, self->add_colour);
}
