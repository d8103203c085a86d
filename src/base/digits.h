/* Numbers as text, many times faster than printf. Each call returns the end of what it wrote, adds no NUL, and may
 * scribble on the bytes after it: `out` needs TMILL_INTEGER_ROOM, or TMILL_REAL_ROOM for a double. */
#ifndef TMILL_BASE_DIGITS_H
#define TMILL_BASE_DIGITS_H

#include "base/buffer.h"
#include "base/bytes.h"

enum { TMILL_INTEGER_ROOM = 32, TMILL_REAL_ROOM = 352 };

#define TMILL_ZEROS 0x3030303030303030

/* The eight digits of a value below 10^8, one to a byte, the first in the lowest. Splits all lanes at once. */
static inline uint64_t tmill__eight_digits(uint32_t value) {
    uint64_t high = value / 10000, halves = high | (value - high * 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

static inline char *tmill__put_eight(char *out, uint32_t value) {
    tmill__store_le64(out, tmill__eight_digits(value) | TMILL_ZEROS);
    return out + 8;
}

static inline char *tmill__put_short(char *out, uint32_t value) {
    if (value < 10) {
        *out = (char)('0' + value);
        return out + 1;
    }
    uint64_t digits = tmill__eight_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits) / 8;
    tmill__store_le64(out, (digits | TMILL_ZEROS) >> zeros * 8);
    return out + 8 - zeros;
}

static inline char *tmill__put_unsigned(char *out, uint64_t value) {
    const uint64_t unit = 100000000;
    if (value < unit) return tmill__put_short(out, (uint32_t)value);
    uint64_t high = value / unit;
    if (high < unit)
        out = tmill__put_short(out, (uint32_t)high);
    else
        out = tmill__put_eight(tmill__put_short(out, (uint32_t)(high / unit)), (uint32_t)(high % unit));
    return tmill__put_eight(out, (uint32_t)(value - high * unit));
}

static inline char *tmill__put_signed(char *out, int64_t value) {
    if (value < 0) *out++ = '-';
    return tmill__put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Nanoseconds as seconds with nine decimals. */
TMILL_INLINE char *tmill__put_seconds(char *out, int64_t nanoseconds) {
    uint64_t size = (uint64_t)nanoseconds;
    if (TMILL_UNLIKELY(nanoseconds < 0)) {
        *out++ = '-';
        size = -size;
    }
    uint64_t tenths = size / 100000000, whole = size / 1000000000;
    out = tmill__put_unsigned(out, whole);
    out[0] = '.';
    out[1] = (char)('0' + (tenths - whole * 10));
    return tmill__put_eight(out + 2, (uint32_t)(size - tenths * 100000000));
}

/* Exactly what "%.15f" gives. */
char *tmill__put_fixed(char *out, double value);

/* Digits that read back as the same double, always with a point or an exponent if it is finite. */
char *tmill__put_real(char *out, double value);

static inline void tmill__buffer_unsigned(tmill__buffer *out, uint64_t value) {
    char *room = tmill__buffer_room(out, TMILL_INTEGER_ROOM);
    if (room) out->count += (size_t)(tmill__put_unsigned(room, value) - room);
}

#endif
