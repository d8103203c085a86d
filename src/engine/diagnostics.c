#include "engine/diagnostics.h"

#include "model/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define AS_TEXT(kind, text) text,
static const char *const texts[] = {TMILL_NOTES(AS_TEXT)};

void tmill__notes_init(tmill__notes *notes) {
    memset(notes, 0, sizeof *notes);
    pthread_mutex_init(&notes->lock, NULL);
}

void tmill__notes_free(tmill__notes *notes) {
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++) tmill__map_free(&notes->undefined[space]);
    tmill__map_free(&notes->skipping);
    tmill__pool_free(&notes->damage);
    pthread_mutex_destroy(&notes->lock);
}

void tmill__note(tmill__notes *notes, tmill__note_kind kind, uint64_t count, uint64_t location, uint64_t position,
                 const char *format, ...) {
    if (!count) return;
    pthread_mutex_lock(&notes->lock);
    tmill__tally *tally = &notes->tallies[kind];
    if (!tally->count || location < tally->location || (location == tally->location && position < tally->position)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(tally->where, sizeof tally->where, format, arguments);
        va_end(arguments);
        tally->location = location;
        tally->position = position;
    }
    tally->count += count;
    pthread_mutex_unlock(&notes->lock);
}

void tmill__note_skips(tmill__notes *notes, uint64_t location) {
    pthread_mutex_lock(&notes->lock);
    notes->failed |= !tmill__map_put(&notes->skipping, location, 0);
    pthread_mutex_unlock(&notes->lock);
}

bool tmill__notes_has_skips(tmill__notes *notes, uint64_t location) {
    pthread_mutex_lock(&notes->lock);
    bool has = tmill__map_get(&notes->skipping, location) != TMILL_ABSENT;
    pthread_mutex_unlock(&notes->lock);
    return has;
}

void tmill__note_undefined(tmill__notes *notes, tmill__meaning space, uint64_t id) {
    static const tmill__defs nothing;
    tmill__spare spare;
    pthread_mutex_lock(&notes->lock);
    bool known = tmill__map_get(&notes->undefined[space], id) != TMILL_ABSENT;
    if (!known) notes->failed |= !tmill__map_put(&notes->undefined[space], id, 0);
    pthread_mutex_unlock(&notes->lock);
    if (!known) tmill__note(notes, TMILL_NOTE_UNDEFINED, 1, space, id, "%s", tmill__name(&nothing, space, id, spare));
}

void tmill__note_damage(tmill__notes *notes, const tmill_error *damage) {
    char line[TMILL_ERROR_TEXT];
    tmill__error_text(damage, line);
    pthread_mutex_lock(&notes->lock);
    notes->failed |= tmill__pool_add_text(&notes->damage, line) == TMILL_ABSENT;
    pthread_mutex_unlock(&notes->lock);
}

void tmill__notes_pack_tallies(const tmill__notes *notes, unsigned kinds, tmill__buffer *out) {
    for (unsigned kind = 0; kind < TMILL_NOTE_KINDS; kind++) {
        const tmill__tally *tally = &notes->tallies[kind];
        const uint64_t values[] = {tally->count, kind, tally->location, tally->position};
        if (!tally->count || !(kinds >> kind & 1)) continue;
        for (size_t i = 0; i < TMILL_COUNT(values); i++) tmill__buffer_varint(out, values[i]);
        tmill__buffer_sized(out, tally->where, strlen(tally->where));
    }
    tmill__buffer_varint(out, 0);
}

void tmill__notes_pack_undefined(const tmill__notes *notes, tmill__buffer *out) {
    tmill__words ids = {0};
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++, ids.count = 0) {
        const tmill__map *map = &notes->undefined[space];
        for (size_t i = 0; map->slots && i <= map->mask; i++)
            if (map->slots[i].value != TMILL_ABSENT) out->failed |= !TMILL_PUSH(ids, map->slots[i].key);
        if (ids.count) qsort(ids.at, ids.count, sizeof *ids.at, tmill__by_unsigned);
        for (size_t i = 0; i < ids.count; i++)
            tmill__buffer_varint(out, space + 1), tmill__buffer_varint(out, ids.at[i]);
    }
    free(ids.at);
}

void tmill__notes_merge_undefined(tmill__notes *notes, tmill__unpack *in) {
    for (uint64_t space; in->at < in->end && (space = tmill__take_at_most(in, TMILL_SPACE_COUNT));)
        tmill__note_undefined(notes, (tmill__meaning)(space - 1), tmill__take_varint(in));
}

void tmill__notes_pack(void *state, tmill__buffer *out) {
    const tmill__notes *notes = state;
    tmill__notes_pack_tallies(notes, ~(1U << TMILL_NOTE_UNDEFINED), out);
    tmill__notes_pack_undefined(notes, out);
    tmill__buffer_varint(out, 0);
    for (uint32_t i = 0; i < tmill__pool_count(&notes->damage); i++)
        tmill__buffer_sized(out, tmill__pool_text(&notes->damage, i), tmill__pool_size(&notes->damage, i));
}

void tmill__notes_merge_tallies(tmill__notes *notes, tmill__unpack *in) {
    for (uint64_t count; (count = tmill__take_varint(in));) {
        uint64_t kind = tmill__take_at_most(in, TMILL_NOTE_KINDS - 1), location = tmill__take_varint(in),
                 position = tmill__take_varint(in);
        tmill__unpack where = tmill__take_sized(in);
        tmill__note(notes, (tmill__note_kind)kind, count, location, position, "%.*s",
                    (int)TMILL_MIN(tmill__unpack_left(&where), 256), where.at);
    }
}

bool tmill__notes_merge(void *state, const tmill__buffer *packed) {
    tmill__notes *notes = state;
    tmill__unpack in = tmill__unpack_of(packed->at, packed->count);
    tmill__notes_merge_tallies(notes, &in);
    tmill__notes_merge_undefined(notes, &in);
    while (!in.bad && in.at < in.end) {
        tmill__unpack line = tmill__take_sized(&in);
        notes->failed |= tmill__pool_add(&notes->damage, line.at, tmill__unpack_left(&line)) == TMILL_ABSENT;
    }
    return !in.bad;
}

void tmill__notes_forget(tmill__notes *notes, unsigned kinds) {
    for (unsigned kind = 0; kind < TMILL_NOTE_KINDS; kind++)
        if (kinds >> kind & 1 && kind != TMILL_NOTE_UNDEFINED) notes->tallies[kind].count = 0;
}

static int by_text(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

tmill_status tmill__notes_read(tmill__notes *notes, tmill__note_reader *say, void *context, tmill_error *err) {
    uint32_t count = tmill__pool_count(&notes->damage);
    const char **lines = notes->failed ? NULL : calloc((size_t)count + 1, sizeof *lines);
    if (!lines) return tmill__no_memory(err);
    for (uint32_t i = 0; i < count; i++) lines[i] = tmill__pool_text(&notes->damage, i);
    qsort(lines, count, sizeof *lines, by_text);
    for (uint32_t i = 0; i < count; i++) say(context, true, lines[i]);
    free(lines);
    for (unsigned kind = 0; kind < TMILL_NOTE_KINDS; kind++) {
        const tmill__tally *tally = &notes->tallies[kind];
        char line[sizeof tally->where + 160];
        if (!tally->count || (kind >= TMILL_NOTE_WINDOW_MISSED && notes->tallies[TMILL_NOTE_WINDOW_MET].count))
            continue;
        if (kind == TMILL_NOTE_WINDOW_MISSED)
            snprintf(line, sizeof line, "%s: %s", texts[kind], tally->where);
        else
            snprintf(line, sizeof line, "%s: %" PRIu64 " (first: %s)", texts[kind], tally->count, tally->where);
        say(context, false, kind == TMILL_NOTE_NO_CLOCK ? texts[kind] : line);
    }
    return TMILL_OK;
}

tmill__notes_mark tmill__mark_notes(tmill__notes *notes) {
    tmill__notes_mark mark;
    pthread_mutex_lock(&notes->lock);
    memcpy(mark.tallies, notes->tallies, sizeof mark.tallies);
    pthread_mutex_unlock(&notes->lock);
    return mark;
}

void tmill__rewind_notes(tmill__notes *notes, const tmill__notes_mark *mark) {
    pthread_mutex_lock(&notes->lock);
    for (unsigned kind = 0; kind < TMILL_NOTE_KINDS; kind++)
        if (kind != TMILL_NOTE_UNDEFINED) notes->tallies[kind] = mark->tallies[kind];
    pthread_mutex_unlock(&notes->lock);
}
