/* Records to OTF2's bytes, which are always written in little-endian order. */
#ifndef TMILL_FORMATS_OTF2_WRITE_RECORDS_H
#define TMILL_FORMATS_OTF2_WRITE_RECORDS_H

#include "formats/otf2/wire.h"
#include "model/batch.h"

/* Each of these returns the end of what it wrote, and may scribble up to this far from `at`. */
enum { OTF2_VALUE_ROOM = 9 };

static inline uint8_t *tmill__otf2_put_fixed(uint8_t *at, uint64_t value, unsigned size) {
    tmill__store_le64(at, value);
    return at + size;
}

/* A compressed value with no short form for all ones, as signed numbers are. */
static inline uint8_t *tmill__otf2_put_sized(uint8_t *at, uint64_t value) {
    unsigned size = (tmill__bit_width(value) + 7) / 8;
    *at = (uint8_t)size;
    return tmill__otf2_put_fixed(at + 1, value, size);
}

/* `ones` is TMILL_NONE32 or TMILL_NONE64, by the field's width. */
static inline uint8_t *tmill__otf2_put_compressed(uint8_t *at, uint64_t value, uint64_t ones) {
    if (TMILL_LIKELY((value & ones) != ones)) return tmill__otf2_put_sized(at, value & ones);
    *at = OTF2_ALL_ONES;
    return at + 1;
}

static inline uint8_t *tmill__otf2_put_time(uint8_t *at, uint64_t time) {
    *at = OTF2_TIMESTAMP;
    return tmill__otf2_put_fixed(at + 1, time, 8);
}

/* Appends an event's attributes and the event, without its time. */
void tmill__otf2_add_event(tmill__buffer *out, const tmill__event *event);

/* Appends a definition of `kind` under the `id` that it has in its file. `defs` holds its text. */
void tmill__otf2_add_definition(tmill__buffer *out, unsigned id, unsigned kind, const uint64_t *words,
                                const tmill__defs *defs);

#endif
