#include "base/json.h"

#include "base/text.h"

json_t *tmill__json_string(const char *text) {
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

void tmill__json_add(tmill__buffer *out, json_t *value, size_t flags) {
    if (!value || json_dump_callback(value, append, out, flags)) out->failed = true;
    json_decref(value);
}
