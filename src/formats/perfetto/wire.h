/* Protobuf's wire format, and the numbers of the fields in Perfetto's schema that we write. */
#ifndef TMILL_FORMATS_PERFETTO_WIRE_H
#define TMILL_FORMATS_PERFETTO_WIRE_H

#include "base/unpack.h"

/* clang-format off */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIMESTAMP = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12, PACKET_FLAGS = 13,
       PACKET_DEFAULTS = 59, PACKET_TRACK = 60 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { PACKET_CHROME_EVENTS = 5, CHROME_METADATA = 2, METADATA_NAME = 1, METADATA_TEXT = 2 };
enum { DEFAULTS_EVENT = 11 };
enum { EVENT_CATEGORY = 3, EVENT_ARGUMENT = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11, EVENT_INTEGER = 30,
       EVENT_SOURCE = 34, EVENT_REAL = 44, EVENT_FLOW = 47 };
enum { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };
enum { ARGUMENT_NAME = 1, ARGUMENT_UNSIGNED = 3, ARGUMENT_SIGNED = 4, ARGUMENT_REAL = 5, ARGUMENT_STRING = 6,
       ARGUMENT_TEXT = 17 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_ARGUMENT_NAME = 3, INTERNED_SOURCE = 4, INTERNED_TEXT = 29 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2, SOURCE_LINE = 4 }; /* a source's text is its file */
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5, TRACK_COUNTER = 8,
       TRACK_RANK = 12, TRACK_MERGING = 15, TRACK_PROCESS_ORDER = 19, TRACK_THREAD_ORDER = 20 };
enum { ORDER_EXPLICIT = 1, MERGING_NONE = 2 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, COUNTER_UNIT_NAME = 6 };
/* clang-format on */

enum { WIRE_VARINT = 0, WIRE_FIXED = 1, WIRE_SIZED = 2 };

static inline uint8_t *wire_put_tag(uint8_t *at, unsigned field, unsigned type) {
    return tmill__put_varint(at, field << 3 | type);
}

static inline uint8_t *wire_put_number(uint8_t *at, unsigned field, uint64_t value) {
    return tmill__put_varint(wire_put_tag(at, field, WIRE_VARINT), value);
}

static inline uint8_t *wire_put_fixed(uint8_t *at, unsigned field, uint64_t bits) {
    at = wire_put_tag(at, field, WIRE_FIXED);
    tmill__store_le64(at, bits);
    return at + sizeof bits;
}

static inline void wire_number(tmill__buffer *out, unsigned field, uint64_t value) {
    uint8_t *at = (uint8_t *)tmill__buffer_room(out, (size_t)2 * TMILL_VARINT_MAX);
    if (at) out->count += (size_t)(wire_put_number(at, field, value) - at);
}

static inline void wire_fixed(tmill__buffer *out, unsigned field, uint64_t bits) {
    uint8_t *at = (uint8_t *)tmill__buffer_room(out, (size_t)2 * TMILL_VARINT_MAX);
    if (at) out->count += (size_t)(wire_put_fixed(at, field, bits) - at);
}

static inline void wire_text(tmill__buffer *out, unsigned field, const char *text) {
    tmill__buffer_varint(out, field << 3 | WIRE_SIZED);
    tmill__buffer_sized(out, text, strlen(text));
}

/* A message inside another. Its size gets one byte, and closing makes room if it needs more. */
static inline size_t wire_open(tmill__buffer *out, unsigned field) {
    uint8_t *at = (uint8_t *)tmill__buffer_room(out, TMILL_VARINT_MAX);
    if (at) out->count += (size_t)(wire_put_tag(at, field, WIRE_SIZED) + 1 - at);
    return out->count;
}

static inline void wire_close(tmill__buffer *out, size_t start) {
    size_t size = out->count - start, more = size < 0x80 ? 0 : (tmill__bit_width(size) - 1) / 7;
    if (!tmill__buffer_room(out, more) || out->failed) return;
    if (more) memmove(out->at + start + more, out->at + start, size);
    tmill__put_varint((uint8_t *)out->at + start - 1, size);
    out->count += more;
}

#endif
