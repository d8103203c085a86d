/* Reading back what tmill__buffer_varint() and friends wrote. Past the end, `bad` is set and values are 0. */
#ifndef TMILL_BASE_UNPACK_H
#define TMILL_BASE_UNPACK_H

#include "base/buffer.h"
#include "base/bytes.h"

typedef struct tmill__unpack {
    const uint8_t *at, *end;
    bool bad;
} tmill__unpack;

static inline tmill__unpack tmill__unpack_of(const void *bytes, size_t size) {
    const uint8_t *at = size ? bytes : (const uint8_t *)"";
    return (tmill__unpack){at, at + size, false};
}

static inline size_t tmill__unpack_left(const tmill__unpack *in) { return (size_t)(in->end - in->at); }

static inline uint64_t tmill__take_varint(tmill__unpack *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    in->bad = true;
    return 0;
}

/* Reads a number, and sets `bad` if it is above `most`. */
static inline uint64_t tmill__take_at_most(tmill__unpack *in, uint64_t most) {
    uint64_t value = tmill__take_varint(in);
    in->bad |= value > most;
    return value > most ? 0 : value;
}

/* Reads a count of items. Each takes at least a byte, so a damaged count cannot ask for much more memory than that. */
static inline size_t tmill__take_count(tmill__unpack *in) {
    uint64_t count = tmill__take_varint(in);
    in->bad |= count > tmill__unpack_left(in);
    return in->bad ? 0 : (size_t)count;
}

/* A size and that many bytes, as tmill__buffer_sized() writes them. */
static inline tmill__unpack tmill__take_sized(tmill__unpack *in) {
    size_t size = tmill__take_count(in);
    in->at += size;
    return (tmill__unpack){in->at - size, in->at, in->bad};
}

static inline void tmill__buffer_sized(tmill__buffer *out, const void *bytes, size_t size) {
    tmill__buffer_varint(out, size);
    tmill__buffer_add(out, bytes, size);
}

static inline int64_t tmill__unzigzag(uint64_t value) { return (int64_t)(value >> 1 ^ -(value & 1)); }

#endif
