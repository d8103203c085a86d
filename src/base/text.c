#include "base/text.h"

#include <unistr.h>

void tmill__add_utf8(tmill__buffer *out, const char *text) {
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    for (const uint8_t *bad; (bad = u8_check(at, (size_t)(end - at)));) {
        ucs4_t replacement = 0;
        tmill__buffer_add(out, at, (size_t)(bad - at));
        tmill__buffer_text(out, "\xef\xbf\xbd");
        at = bad + u8_mbtouc(&replacement, bad, (size_t)(end - bad));
    }
    tmill__buffer_add(out, at, (size_t)(end - at));
}

size_t tmill__utf8_prefix(const char *text, size_t most) {
    size_t size = strnlen(text, most);
    while (size && !tmill__starts_character(text[size])) size--;
    return size;
}

static void add_escaped(tmill__buffer *out, const char *text, bool quoted) {
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text), *plain = at;
    while (at < end) {
        ucs4_t code = *at;
        int size = code < 0x80 ? 1 : u8_mbtoucr(&code, at, (size_t)(end - at));
        bool hidden = size < 0 || code < 0x20 || (code >= 0x7f && code < 0xa0);
        if (!hidden && !(quoted && (code == '"' || code == '\\'))) {
            at += size;
            continue;
        }
        tmill__buffer_add(out, plain, (size_t)(at - plain));
        tmill__buffer_format(out, hidden ? "\\x%02x" : "\\%c", *at);
        plain = ++at;
    }
    tmill__buffer_add(out, plain, (size_t)(end - plain));
}

void tmill__add_printable(tmill__buffer *out, const char *text) { add_escaped(out, text, false); }

void tmill__add_quoted(tmill__buffer *out, const char *text) {
    tmill__buffer_byte(out, '"');
    add_escaped(out, text, true);
    tmill__buffer_byte(out, '"');
}
