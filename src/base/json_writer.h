/* JSON written as it goes, indented by four. jansson escapes the strings; its values cannot hold otf-profiler's
 * unsigned 64-bit numbers, or a tree of any depth. */
#ifndef TMILL_BASE_JSON_WRITER_H
#define TMILL_BASE_JSON_WRITER_H

#include "base/sink.h"

/* All zeros, with the sink filled in. In each call `key` is NULL inside an array and at the top. */
typedef struct tmill__json {
    tmill__sink *sink;
    size_t depth;
    bool has_items; /* in the innermost object or array */
} tmill__json;

/* `bracket` is { or [, and then } or ]. The last close adds a newline. */
void tmill__json_open(tmill__json *json, const char *key, char bracket);
void tmill__json_close(tmill__json *json, char bracket);

void tmill__json_text(tmill__json *json, const char *key, const char *text);
void tmill__json_unsigned(tmill__json *json, const char *key, uint64_t value);
void tmill__json_signed(tmill__json *json, const char *key, int64_t value);
void tmill__json_real(tmill__json *json, const char *key, double value); /* null if it is not finite */
void tmill__json_flag(tmill__json *json, const char *key, bool value);
void tmill__json_word(tmill__json *json, const char *key, const char *word); /* as it stands, such as null */

#endif
