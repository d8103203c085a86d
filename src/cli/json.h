/* Between jansson and our buffers. */
#ifndef TMILL_CLI_JSON_H
#define TMILL_CLI_JSON_H

#include "base/buffer.h"

#include <jansson.h>

/* A string from a trace's bytes; NULL when memory runs out. */
json_t *cli_json_text(const char *text);

/* Appends `value` and a newline, and releases it. NULL counts as memory having run out. */
void cli_json_add(tmill__buffer *out, json_t *value);

#endif
