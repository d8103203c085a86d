#include "formats/chrome/values.h"

#include "base/buffer.h"
#include "model/clock.h"
#include "model/enums.h"

#include <locale.h>
#include <math.h>

/* A number is its digits times ten to its exponent. Digits past the 36th are dropped. */
typedef struct {
    tmill__u128 digits;
    int exponent;
    bool negative, whole; /* whole: it is spelled without a point and an exponent */
} decimal;

enum { QUICK_DIGITS = 19, MOST_DIGITS = 36, MOST_EXPONENT = 9999 };

static inline bool is_digit(char c) { return (unsigned)(c - '0') < 10; }

static bool read_exponent(const char *at, const char *end, decimal *number) {
    if ((*at++ | ' ') != 'e' || at == end) return false;
    bool negative = *at == '-';
    int exponent = 0;
    at += negative || *at == '+';
    if (at == end) return false;
    for (; at < end && is_digit(*at); at++) exponent = TMILL_MIN(exponent * 10 + (*at - '0'), MOST_EXPONENT);
    number->exponent += negative ? -exponent : exponent;
    number->whole = false;
    return at == end;
}

TMILL_INLINE bool read_decimal(chrome_value value, decimal *number) {
    if (!value.size) return false;
    const char *at = value.at + (*value.at == '-'), *end = value.at + value.size, *point = NULL;
    const char *quick_end = at + TMILL_MIN(end - at, QUICK_DIGITS);
    uint64_t digits = 0;
    if (at == end || !is_digit(*at)) return false;
    for (; at < quick_end && is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    if (at < quick_end && *at == '.')
        for (point = ++at; at < quick_end && is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    *number = (decimal){digits, point ? (int)(point - at) : 0, *value.at == '-', !point};
    for (unsigned count = QUICK_DIGITS; at < end && (is_digit(*at) || (*at == '.' && number->whole)); at++) {
        if (*at == '.') {
            number->whole = false;
        } else if (count++ < MOST_DIGITS) {
            number->digits = number->digits * 10 + (unsigned)(*at - '0');
            number->exponent -= !number->whole;
        } else {
            number->exponent += number->whole;
        }
    }
    return at == end || read_exponent(at, end, number);
}

/* The program that has loaded the library may have chosen a locale with a decimal comma. */
static bool read_real_slowly(chrome_value value, double *real) {
    char *text = strndup(value.at, value.size), *end = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (text && plain) *real = strtod_l(text, &end, plain);
    bool whole = end && end == text + value.size;
    if (plain) freelocale(plain);
    free(text);
    return whole;
}

unsigned tmill__chrome_number(chrome_value value, uint64_t *bits) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    decimal number;
    double real = 0;
    if (!read_decimal(value, &number)) {
        /* Writers print infinity and NaN as their language spells them. */
        if (!value.size || value.kind != CHROME_WORD || !read_real_slowly(value, &real) || isfinite(real))
            return TMILL_VALUE_TYPE_NONE;
    } else if (number.whole && number.digits <= (number.negative ? (uint64_t)INT64_MAX + 1 : UINT64_MAX)) {
        *bits = number.negative ? -(uint64_t)number.digits : (uint64_t)number.digits;
        return !number.negative && *bits > INT64_MAX ? TMILL_VALUE_TYPE_UINT64 : TMILL_VALUE_TYPE_INT64;
    } else if (!(number.digits >> 53) && (size_t)-number.exponent < TMILL_COUNT(powers)) {
        /* Both are exact as doubles, so their quotient is the nearest one. */
        real = (double)(uint64_t)number.digits / powers[-number.exponent] * (number.negative ? -1 : 1);
    } else if (!read_real_slowly(value, &real)) {
        return TMILL_VALUE_TYPE_NONE;
    }
    *bits = tmill__real_bits(real);
    return TMILL_VALUE_TYPE_DOUBLE;
}

bool tmill__chrome_integer(chrome_value value, int64_t *out) {
    uint64_t bits = 0;
    if (tmill__chrome_number(value, &bits) != TMILL_VALUE_TYPE_INT64) return false;
    *out = (int64_t)bits;
    return true;
}

bool tmill__chrome_time(chrome_value value, int64_t *nanoseconds) {
    decimal number;
    if (!read_decimal(value, &number)) return false;
    int exponent = number.exponent + 3;
    for (; exponent > 0 && number.digits && number.digits <= TMILL_MAX_NS; exponent--) number.digits *= 10;
    for (; exponent < 0 && number.digits; exponent++) number.digits = (number.digits + (exponent == -1 ? 5 : 0)) / 10;
    if (number.digits > TMILL_MAX_NS) return false;
    *nanoseconds = number.negative ? -(int64_t)number.digits : (int64_t)number.digits;
    return true;
}
