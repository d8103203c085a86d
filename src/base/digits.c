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
    }
    if (isnan(value)) return stpcpy(out, "nan");
    return out + snprintf(out, TMILL_REAL_ROOM, size < 0x1p53 ? "%.17g" : "%.16e", value);
}
