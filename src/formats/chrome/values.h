/* What a JSON value means as a number or a time. Each takes a number that is given as a string too. */
#ifndef TMILL_FORMATS_CHROME_VALUES_H
#define TMILL_FORMATS_CHROME_VALUES_H

#include "formats/chrome/parser.h"

#include <string.h>

static inline bool chrome_is(chrome_value value, const char *text) {
    return value.size == strlen(text) && (!value.size || !memcmp(value.at, text, strlen(text)));
}

static inline bool chrome_starts(chrome_value value, const char *text) {
    return value.size >= strlen(text) && !memcmp(value.at, text, strlen(text));
}

/* Returns TMILL_VALUE_TYPE_INT64, _UINT64 from 2^63 up, _DOUBLE, or _NONE for what is no number. */
unsigned tmill__chrome_number(chrome_value value, uint64_t *bits);

bool tmill__chrome_integer(chrome_value value, int64_t *out);

/* Microseconds to the nearest nanosecond, exactly. False for what is no number, or is 2^62 ns or more from 0. */
bool tmill__chrome_time(chrome_value value, int64_t *nanoseconds);

#endif
