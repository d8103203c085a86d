/* Byte order, variable-length integers and bit patterns. */
#ifndef TMILL_BASE_BYTES_H
#define TMILL_BASE_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef unsigned __int128 tmill__u128;

static inline uint64_t tmill__load_le64(const void *at) {
    uint64_t value = 0;
    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

static inline uint32_t tmill__load_le32(const void *at) {
    uint32_t value = 0;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline void tmill__store_le64(void *at, uint64_t value) {
    value = htole64(value);
    memcpy(at, &value, sizeof value);
}

static inline void tmill__store_le32(void *at, uint32_t value) {
    value = htole32(value);
    memcpy(at, &value, sizeof value);
}

/* Bit i is set if byte i of the eight is `wanted`. The product gathers the high bits of the bytes. */
static inline uint64_t tmill__equal_among_eight(const uint8_t *bytes, uint8_t wanted) {
    const uint64_t each = 0x0101010101010101, low_bits = 0x7f * each;
    const uint64_t differences = tmill__load_le64(bytes) ^ wanted * each;
    return ~(((differences & low_bits) + low_bits) | differences | low_bits) * 0x0002040810204081 >> 56;
}

enum { TMILL_VARINT_MAX = 10 };

/* Writes `value` as unsigned LEB128, and returns the end of what it wrote. */
static inline uint8_t *tmill__put_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint64_t tmill__zigzag(int64_t value) { return (uint64_t)value << 1 ^ (uint64_t)(value >> 63); }

/* The number of bits that `value` needs; 0 for 0. */
static inline unsigned tmill__bit_width(uint64_t value) { return value ? 64 - (unsigned)__builtin_clzll(value) : 0; }

static inline double tmill__real(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t tmill__real_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
