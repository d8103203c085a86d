/* Doubles as exact decimals. A double is an integer mantissa over a power of two, so its digits are the mantissa times
 * a power of ten, shifted right and rounded with ties to even. For the sizes that traces hold, that product fits in 128
 * bits; the others are left to printf. */
#include "base/digits.h"

#include <math.h>
#include <stdio.h>

/* Splits a non-negative double below 2^53 into its whole part and `fraction` / 2^`shift`. */
static uint64_t split(double value, uint64_t *fraction, unsigned *shift) {
    uint64_t bits = tmill__real_bits(value), hidden = (uint64_t)1 << 52;
    unsigned exponent = (unsigned)(bits >> 52);
    uint64_t mantissa = (bits & (hidden - 1)) | (exponent ? hidden : 0);
    *shift = TMILL_MIN(1075 - exponent, 120U);
    uint64_t whole = *shift < 64 ? mantissa >> *shift : 0;
    *fraction = *shift < 64 ? mantissa - (whole << *shift) : mantissa;
    return whole;
}

/* fraction / 2^shift in units of 1 / `scale`, with ties to even. */
static uint64_t scaled(uint64_t fraction, unsigned shift, uint64_t scale) {
    if (!fraction) return 0;
    tmill__u128 product = (tmill__u128)fraction * scale;
    tmill__u128 below_half = ((tmill__u128)1 << (shift - 1)) - 1;
    return (uint64_t)((product + below_half + ((uint64_t)(product >> shift) & 1)) >> shift);
}

char *tmill__put_fixed(char *out, double value) {
    const uint64_t scale = 1000000000000000;
    if (!(fabs(value) < 0x1p53)) return out + snprintf(out, TMILL_REAL_ROOM, "%.15f", value);
    if (signbit(value)) *out++ = '-';
    uint64_t fraction = 0;
    unsigned shift = 0;
    uint64_t whole = split(fabs(value), &fraction, &shift), decimals = scaled(fraction, shift, scale);
    if (decimals == scale) {
        whole++;
        decimals = 0;
    }
    char *point = tmill__put_unsigned(out, whole);
    out = tmill__put_eight(tmill__put_eight(point, (uint32_t)(decimals / 100000000)), (uint32_t)(decimals % 100000000));
    *point = '.'; /* over the first of sixteen digits, which is 0 */
    return out;
}

enum { SIGNIFICANT = 17 }; /* digits that are enough for any double to read back the same */

/* `value` times 10^`power`, rounded. The twos of that power go into the shift. */
static uint64_t times_power_of_ten(double value, unsigned power) {
    static const uint64_t fives[] = {1,
                                     5,
                                     25,
                                     125,
                                     625,
                                     3125,
                                     15625,
                                     78125,
                                     390625,
                                     1953125,
                                     9765625,
                                     48828125,
                                     244140625,
                                     1220703125,
                                     6103515625,
                                     30517578125,
                                     152587890625,
                                     762939453125,
                                     3814697265625,
                                     19073486328125,
                                     95367431640625,
                                     476837158203125,
                                     2384185791015625,
                                     11920928955078125,
                                     59604644775390625,
                                     298023223876953125,
                                     1490116119384765625,
                                     7450580596923828125};
    const uint64_t bits = tmill__real_bits(value), hidden = (uint64_t)1 << 52,
                   mantissa = (bits & (hidden - 1)) | hidden;
    int shift = 1075 - (int)(bits >> 52) - (int)power;
    return shift > 0 ? scaled(mantissa, (unsigned)shift, fives[power]) : mantissa * fives[power] << -shift;
}

/* Exactly what "%.17g" gives for a value from 1e-10 on that is not an integer. */
static char *put_significant(char *out, double value) {
    const uint64_t unit = 100000000, too_many = 10 * unit * unit;
    /* 1233 / 4096 is nearly log10(2), so this is the decimal exponent or one less. The 64 keeps it from being negative.
     */
    int exponent = (((int)(tmill__real_bits(value) >> 52) - 1023) * 1233 + 64 * 4096) / 4096 - 64;
    uint64_t digits = times_power_of_ten(value, (unsigned)(SIGNIFICANT - 1 - exponent));
    if (digits >= too_many) digits = times_power_of_ten(value, (unsigned)(SIGNIFICANT - 1 - ++exponent));
    const bool scientific = exponent < -4;
    char *end = NULL;
    if (exponent < 0 && !scientific) {
        tmill__store_le64(out, TMILL_ZEROS);
        out[1] = '.';
        end = tmill__put_unsigned(out + 1 - exponent, digits);
    } else {
        /* The digits start one place to the right, and those before the point move back. */
        end = tmill__put_unsigned(out + 1, digits);
        char carried = '.';
        for (int i = scientific ? 1 : exponent + 1; i >= 0; i--) {
            char digit = out[i];
            out[i] = carried;
            carried = digit;
        }
    }
    while (end[-1] == '0') end--;
    if (!scientific) return end;
    if (end[-1] == '.') end--;
    *end++ = 'e';
    *end++ = '-';
    *end++ = (char)('0' + -exponent / 10);
    *end++ = (char)('0' + -exponent % 10);
    return end;
}

char *tmill__put_real(char *out, double value) {
    /* Sensor readings mostly have a few decimals. A division of two exact doubles rounds as reading the text does. */
    const double scale = 1e8;
    double size = fabs(value);
    if (size < 0x1p53) {
        uint64_t whole = (uint64_t)size, units = size < 1e7 ? (uint64_t)(size * scale + 0.5) : 0;
        bool integral = (double)whole == size;
        if (integral || (double)units / scale == size) {
            if (signbit(value)) *out++ = '-';
            out = tmill__put_unsigned(out, whole);
            *out++ = '.';
            out = tmill__put_eight(out, (uint32_t)(units % 100000000));
            while (out[-1] == '0' && out[-2] != '.') out--;
            return out;
        }
        if (size >= 1e-10) {
            if (signbit(value)) *out++ = '-';
            return put_significant(out, size);
        }
    }
    if (isnan(value)) return stpcpy(out, "nan");
    return out + snprintf(out, TMILL_REAL_ROOM, size < 0x1p53 ? "%.17g" : "%.16e", value);
}
