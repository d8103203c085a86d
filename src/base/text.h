/* Names from a trace are arbitrary bytes. These make them safe to show. */
#ifndef TMILL_BASE_TEXT_H
#define TMILL_BASE_TEXT_H

#include "base/buffer.h"

/* Appends `text` with U+FFFD in place of whatever is not UTF-8. */
void tmill__add_utf8(tmill__buffer *out, const char *text);

/* Appends `text` for a terminal: control characters and bytes that are not UTF-8 become \xNN. */
void tmill__add_printable(tmill__buffer *out, const char *text);

/* The same in double quotes, with a backslash before " and \, so that the bytes can be recovered. */
void tmill__add_quoted(tmill__buffer *out, const char *text);

/* Whether a byte of UTF-8 is the first of its character, so that the text may be cut before it. */
static inline bool tmill__starts_character(char byte) { return (byte & 0xc0) != 0x80; }

/* The size of the longest start of `text` that has at most `most` bytes and splits no character. The text ends with
 * a NUL, or is longer than `most`. */
size_t tmill__utf8_prefix(const char *text, size_t most);

#endif
