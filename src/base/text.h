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

#endif
