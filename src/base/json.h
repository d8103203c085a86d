/* Between jansson and our buffers. */
#ifndef TMILL_BASE_JSON_H
#define TMILL_BASE_JSON_H

#include "base/buffer.h"

#include <jansson.h>

/* A string from a trace's bytes; NULL when memory runs out. */
json_t *tmill__json_string(const char *text);

/* Appends `value`, and releases it. NULL counts as memory having run out. */
void tmill__json_add(tmill__buffer *out, json_t *value, size_t flags);

/* Appends a trace's bytes as a JSON string. */
static inline void tmill__json_add_text(tmill__buffer *out, const char *text) {
    tmill__json_add(out, tmill__json_string(text), JSON_ENCODE_ANY);
}

#endif
