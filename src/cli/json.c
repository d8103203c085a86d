#include "cli/json.h"

#include "base/text.h"

json_t *cli_json_text(const char *text) {
    tmill__buffer clean = {0};
    tmill__add_utf8(&clean, text);
    json_t *string = clean.failed ? NULL : json_stringn(clean.at, clean.count);
    free(clean.at);
    return string;
}

static int append(const char *bytes, size_t size, void *out) {
    tmill__buffer_add(out, bytes, size);
    return 0;
}

void cli_json_add(tmill__buffer *out, json_t *value) {
    if (!value || json_dump_callback(value, append, out, JSON_INDENT(2))) out->failed = true;
    tmill__buffer_byte(out, '\n');
    json_decref(value);
}
