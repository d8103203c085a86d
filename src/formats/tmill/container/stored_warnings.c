#include "formats/tmill/container/stored_warnings.h"

/* A file numbers the kinds of warnings, and the spaces of ids, by their place in these lists, starting from 1. */
static const tmill__warning_kind stored_kinds[] = {
    TMILL_WARN_BACKWARDS,   TMILL_WARN_OUT_OF_RANGE, TMILL_WARN_CUT_SHORT, TMILL_WARN_MISNAMED_LEAVE,
    TMILL_WARN_STRAY_LEAVE, TMILL_WARN_NEVER_LEFT,   TMILL_WARN_STRAY_TIME};
static const tmill__meaning stored_spaces[] = {
    TMILL_IS_STRING,        TMILL_IS_ATTRIBUTE,       TMILL_IS_LOCATION,
    TMILL_IS_REGION,        TMILL_IS_GROUP,           TMILL_IS_METRIC,
    TMILL_IS_COMM,          TMILL_IS_PARAMETER,       TMILL_IS_RMA_WIN,
    TMILL_IS_SOURCE,        TMILL_IS_CALLING_CONTEXT, TMILL_IS_INTERRUPT_GENERATOR,
    TMILL_IS_IO_FILE,       TMILL_IS_IO_HANDLE,       TMILL_IS_LOCATION_GROUP,
    TMILL_IS_NODE,          TMILL_IS_METRIC_MEMBER,   TMILL_IS_IO_PARADIGM,
    TMILL_IS_CALLSITE,      TMILL_IS_CALLPATH,        TMILL_IS_CART_DIMENSION,
    TMILL_IS_CART_TOPOLOGY, TMILL_IS_MARKER};

enum { LONGEST_TEXT = 256 };

static void add_undefined(const tmill__diagnostics *diagnostics, tmill__buffer *out) {
    tmill__words ids = {0};
    for (size_t space = 0; space < TMILL_COUNT(stored_spaces); space++, ids.count = 0) {
        const tmill__map *map = &diagnostics->undefined[stored_spaces[space]];
        for (size_t i = 0; map->slots && i <= map->mask; i++)
            if (map->slots[i].value != TMILL_ABSENT) out->failed |= !TMILL_PUSH(ids, map->slots[i].key);
        if (ids.count) qsort(ids.at, ids.count, sizeof *ids.at, tmill__by_unsigned);
        for (size_t i = 0; i < ids.count; i++) {
            tmill__buffer_varint(out, space + 1);
            tmill__buffer_varint(out, ids.at[i]);
        }
    }
    free(ids.at);
}

void tmill__add_stored_warnings(const tmill__diagnostics *diagnostics, bool paired, tmill__buffer *out) {
    for (size_t kind = 0; kind < TMILL_COUNT(stored_kinds); kind++) {
        const tmill__warning_count *counted = &diagnostics->counts[stored_kinds[kind]];
        const uint64_t values[] = {counted->count, kind + 1, counted->location, counted->position};
        const bool of_times = stored_kinds[kind] == TMILL_WARN_BACKWARDS || stored_kinds[kind] == TMILL_WARN_STRAY_TIME;
        if (!counted->count || !(paired || of_times)) continue;
        for (size_t i = 0; i < TMILL_COUNT(values); i++) tmill__buffer_varint(out, values[i]);
        tmill__buffer_sized(out, counted->where, strlen(counted->where));
    }
    tmill__buffer_varint(out, 0);
    if (paired) add_undefined(diagnostics, out);
}

void tmill__take_stored_warnings(tmill__unpack *in, tmill__diagnostics *diagnostics) {
    for (uint64_t count; (count = tmill__take_varint(in));) {
        const uint64_t kind = tmill__take_at_most(in, TMILL_COUNT(stored_kinds));
        const uint64_t location = tmill__take_varint(in);
        const uint64_t position = tmill__take_varint(in);
        const tmill__unpack where = tmill__take_sized(in);
        in->bad |= !kind;
        if (!kind) return;
        tmill__warn(diagnostics, stored_kinds[kind - 1], count, location, position, "%.*s",
                    (int)TMILL_MIN(tmill__unpack_left(&where), LONGEST_TEXT), where.at);
    }
    for (uint64_t space; in->at < in->end && (space = tmill__take_at_most(in, TMILL_COUNT(stored_spaces)));)
        tmill__warn_undefined(diagnostics, stored_spaces[space - 1], tmill__take_varint(in));
}
