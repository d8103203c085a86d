#include "engine/diagnostics.h"

#include "model/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define AS_TEXT(kind, text) text,
static const char *const texts[] = {TMILL_WARNINGS(AS_TEXT)};

void tmill__diagnostics_init(tmill__diagnostics *diagnostics) {
    memset(diagnostics, 0, sizeof *diagnostics);
    pthread_mutex_init(&diagnostics->lock, NULL);
}

void tmill__diagnostics_free(tmill__diagnostics *diagnostics) {
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++) tmill__map_free(&diagnostics->undefined[space]);
    tmill__map_free(&diagnostics->skipping);
    tmill__pool_free(&diagnostics->damage);
    pthread_mutex_destroy(&diagnostics->lock);
}

void tmill__warn(tmill__diagnostics *diagnostics, tmill__warning_kind kind, uint64_t count, uint64_t location,
                 uint64_t position, const char *format, ...) {
    if (!count) return;
    pthread_mutex_lock(&diagnostics->lock);
    tmill__warning_count *counted = &diagnostics->counts[kind];
    if (!counted->count || location < counted->location ||
        (location == counted->location && position < counted->position)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(counted->where, sizeof counted->where, format, arguments);
        va_end(arguments);
        counted->location = location;
        counted->position = position;
    }
    counted->count += count;
    pthread_mutex_unlock(&diagnostics->lock);
}

void tmill__warn_skips(tmill__diagnostics *diagnostics, uint64_t location) {
    pthread_mutex_lock(&diagnostics->lock);
    diagnostics->failed |= !tmill__map_put(&diagnostics->skipping, location, 0);
    pthread_mutex_unlock(&diagnostics->lock);
}

bool tmill__diagnostics_has_skips(tmill__diagnostics *diagnostics, uint64_t location) {
    pthread_mutex_lock(&diagnostics->lock);
    bool has = tmill__map_get(&diagnostics->skipping, location) != TMILL_ABSENT;
    pthread_mutex_unlock(&diagnostics->lock);
    return has;
}

void tmill__warn_undefined(tmill__diagnostics *diagnostics, tmill__meaning space, uint64_t id) {
    static const tmill__defs nothing;
    tmill__spare spare;
    pthread_mutex_lock(&diagnostics->lock);
    bool known = tmill__map_get(&diagnostics->undefined[space], id) != TMILL_ABSENT;
    if (!known) diagnostics->failed |= !tmill__map_put(&diagnostics->undefined[space], id, 0);
    pthread_mutex_unlock(&diagnostics->lock);
    if (!known)
        tmill__warn(diagnostics, TMILL_WARN_UNDEFINED, 1, space, id, "%s", tmill__name(&nothing, space, id, spare));
}

void tmill__warn_damage(tmill__diagnostics *diagnostics, const tmill_error *damage) {
    char line[TMILL_ERROR_TEXT];
    tmill__error_text(damage, line);
    pthread_mutex_lock(&diagnostics->lock);
    diagnostics->failed |= tmill__pool_add_text(&diagnostics->damage, line) == TMILL_ABSENT;
    pthread_mutex_unlock(&diagnostics->lock);
}

static void pack_counts(const tmill__diagnostics *diagnostics, tmill__buffer *out) {
    for (unsigned kind = 0; kind < TMILL_WARN_KINDS; kind++) {
        const tmill__warning_count *counted = &diagnostics->counts[kind];
        const uint64_t values[] = {counted->count, kind, counted->location, counted->position};
        if (!counted->count || kind == TMILL_WARN_UNDEFINED) continue;
        for (size_t i = 0; i < TMILL_COUNT(values); i++) tmill__buffer_varint(out, values[i]);
        tmill__buffer_sized(out, counted->where, strlen(counted->where));
    }
    tmill__buffer_varint(out, 0);
}

static void pack_undefined(const tmill__diagnostics *diagnostics, tmill__buffer *out) {
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++) {
        const tmill__map *map = &diagnostics->undefined[space];
        for (size_t i = 0; map->slots && i <= map->mask; i++)
            if (map->slots[i].value != TMILL_ABSENT)
                tmill__buffer_varint(out, space + 1), tmill__buffer_varint(out, map->slots[i].key);
    }
}

static void merge_undefined(tmill__diagnostics *diagnostics, tmill__unpack *in) {
    for (uint64_t space; in->at < in->end && (space = tmill__take_at_most(in, TMILL_SPACE_COUNT));)
        tmill__warn_undefined(diagnostics, (tmill__meaning)(space - 1), tmill__take_varint(in));
}

void tmill__diagnostics_pack(void *state, tmill__buffer *out) {
    const tmill__diagnostics *diagnostics = state;
    pack_counts(diagnostics, out);
    pack_undefined(diagnostics, out);
    tmill__buffer_varint(out, 0);
    for (uint32_t i = 0; i < tmill__pool_count(&diagnostics->damage); i++)
        tmill__buffer_sized(out, tmill__pool_text(&diagnostics->damage, i), tmill__pool_size(&diagnostics->damage, i));
}

static void merge_counts(tmill__diagnostics *diagnostics, tmill__unpack *in) {
    for (uint64_t count; (count = tmill__take_varint(in));) {
        uint64_t kind = tmill__take_at_most(in, TMILL_WARN_KINDS - 1), location = tmill__take_varint(in),
                 position = tmill__take_varint(in);
        tmill__unpack where = tmill__take_sized(in);
        tmill__warn(diagnostics, (tmill__warning_kind)kind, count, location, position, "%.*s",
                    (int)TMILL_MIN(tmill__unpack_left(&where), 256), where.at);
    }
}

bool tmill__diagnostics_merge(void *state, const tmill__buffer *packed) {
    tmill__diagnostics *diagnostics = state;
    tmill__unpack in = tmill__unpack_of(packed->at, packed->count);
    merge_counts(diagnostics, &in);
    merge_undefined(diagnostics, &in);
    while (!in.bad && in.at < in.end) {
        tmill__unpack line = tmill__take_sized(&in);
        diagnostics->failed |=
            tmill__pool_add(&diagnostics->damage, line.at, tmill__unpack_left(&line)) == TMILL_ABSENT;
    }
    return !in.bad;
}

void tmill__diagnostics_forget(tmill__diagnostics *diagnostics, unsigned kinds) {
    for (unsigned kind = 0; kind < TMILL_WARN_KINDS; kind++)
        if (kinds >> kind & 1 && kind != TMILL_WARN_UNDEFINED) diagnostics->counts[kind].count = 0;
}

static int by_text(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

tmill_status tmill__diagnostics_read(tmill__diagnostics *diagnostics, tmill__warning_callback *callback, void *context,
                                     tmill_error *err) {
    uint32_t count = tmill__pool_count(&diagnostics->damage);
    const char **lines = diagnostics->failed ? NULL : calloc((size_t)count + 1, sizeof *lines);
    if (!lines) return tmill__no_memory(err);
    for (uint32_t i = 0; i < count; i++) lines[i] = tmill__pool_text(&diagnostics->damage, i);
    qsort(lines, count, sizeof *lines, by_text);
    for (uint32_t i = 0; i < count; i++) callback(context, true, lines[i]);
    free(lines);
    for (unsigned kind = 0; kind < TMILL_WARN_KINDS; kind++) {
        const tmill__warning_count *counted = &diagnostics->counts[kind];
        char line[sizeof counted->where + 160];
        if (!counted->count || (kind >= TMILL_WARN_WINDOW_MISSED && diagnostics->counts[TMILL_WARN_WINDOW_MET].count))
            continue;
        if (kind == TMILL_WARN_WINDOW_MISSED || kind == TMILL_WARN_WRONG_LENGTH)
            snprintf(line, sizeof line, "%s: %s", texts[kind], counted->where);
        else
            snprintf(line, sizeof line, "%s: %" PRIu64 " (first: %s)", texts[kind], counted->count, counted->where);
        callback(context, false, kind == TMILL_WARN_NO_CLOCK || kind == TMILL_WARN_FORMULA ? texts[kind] : line);
    }
    return TMILL_OK;
}

tmill__diagnostics_mark tmill__mark_diagnostics(tmill__diagnostics *diagnostics) {
    tmill__diagnostics_mark mark;
    pthread_mutex_lock(&diagnostics->lock);
    memcpy(mark.counts, diagnostics->counts, sizeof mark.counts);
    pthread_mutex_unlock(&diagnostics->lock);
    return mark;
}

void tmill__rewind_diagnostics(tmill__diagnostics *diagnostics, const tmill__diagnostics_mark *mark) {
    pthread_mutex_lock(&diagnostics->lock);
    for (unsigned kind = 0; kind < TMILL_WARN_KINDS; kind++)
        if (kind != TMILL_WARN_UNDEFINED) diagnostics->counts[kind] = mark->counts[kind];
    pthread_mutex_unlock(&diagnostics->lock);
}
