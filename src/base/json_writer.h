/* JSON, written to a sink as it is made. No tree is built, so neither its size nor its depth is limited, and unsigned
 * 64-bit numbers are exact. Failures are kept in the sink. */
#ifndef TMILL_BASE_JSON_WRITER_H
#define TMILL_BASE_JSON_WRITER_H

#include "base/sink.h"

typedef enum {
    TMILL_JSON_INDENT_4,
    TMILL_JSON_INDENT_2,
    TMILL_JSON_COMPACT /* no white space at all */
} tmill__json_layout;

/* Fill in the sink and, if wanted, the next two fields. The rest starts as zeros. */
typedef struct tmill__json {
    tmill__sink *sink;
    tmill__json_layout layout;
    size_t deepest_line; /* values nested deeper than this stay on their parent's line; 0 for no such limit */
    size_t depth;
    bool has_items; /* in the innermost object or array */
} tmill__json;

/* In every call, `key` is NULL inside an array and for the outermost value. */

/* `bracket` is { or [, and then } or ]. In an indented layout the outermost value ends with a newline. */
void tmill__json_open(tmill__json *json, const char *key, char bracket);
void tmill__json_close(tmill__json *json, char bracket);

void tmill__json_text(tmill__json *json, const char *key, const char *text); /* null for NULL */
void tmill__json_unsigned(tmill__json *json, const char *key, uint64_t value);
void tmill__json_signed(tmill__json *json, const char *key, int64_t value);
void tmill__json_flag(tmill__json *json, const char *key, bool value);
void tmill__json_null(tmill__json *json, const char *key);

/* Both write null for a value that is not finite. The first reads back as the same double. The second keeps at least 7
 * digits and takes at most 14 bytes. */
void tmill__json_real(tmill__json *json, const char *key, double value);
void tmill__json_short_real(tmill__json *json, const char *key, double value);

/* Writes a value that is JSON already. If `value` is empty, the caller appends one to the sink next. */
void tmill__json_raw(tmill__json *json, const char *key, const char *value);

/* Appends `text` as a quoted JSON string, with U+FFFD for bytes that are not UTF-8. This is for a writer that prepares
 * pieces of text once and copies them for each event. */
void tmill__add_json_string(tmill__buffer *out, const char *text);

#endif
