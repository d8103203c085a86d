#include "base/json_writer.h"

#include "base/digits.h"

#include <assert.h>
#include <math.h>
#include <unistr.h>

enum { DEEPEST_INDENT = 64 }; /* further levels line up with this one, so that the size follows the content */

static void add_escape(tmill__buffer *out, uint8_t byte) {
    static const char bytes[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = strchr(bytes, byte);
    if (found)
        tmill__buffer_add(out, (const char[]){'\\', letters[found - bytes]}, 2);
    else
        tmill__buffer_format(out, "\\u%04X", byte);
}

void tmill__add_json_string(tmill__buffer *out, const char *text) {
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    tmill__buffer_byte(out, '"');
    while (at < end) {
        const uint8_t *plain = at;
        while (*at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\') at++;
        tmill__buffer_add(out, plain, (size_t)(at - plain));
        if (*at >= 0x80) {
            ucs4_t code = 0; /* becomes U+FFFD if the bytes are not UTF-8 */
            uint8_t bytes[4];
            at += u8_mbtouc(&code, at, (size_t)(end - at));
            tmill__buffer_add(out, bytes, (size_t)u8_uctomb(bytes, code, sizeof bytes));
        } else if (*at) {
            add_escape(out, *at++);
        }
    }
    tmill__buffer_byte(out, '"');
}

/* Whether each value of the innermost object or array starts a line. */
static bool has_lines(const tmill__json *json) {
    return json->layout != TMILL_JSON_COMPACT && (!json->deepest_line || json->depth <= json->deepest_line);
}

static void start_line(const tmill__json *json, size_t depth) {
    size_t indent = (json->layout == TMILL_JSON_INDENT_2 ? 2 : 4) * TMILL_MIN(depth, DEEPEST_INDENT);
    char *room = tmill__buffer_room(&json->sink->text, indent + 1);
    if (!room) return;
    *room = '\n';
    memset(room + 1, ' ', indent);
    json->sink->text.count += indent + 1;
}

/* Writes all that comes before a value: the comma, the white space and the key. */
static inline tmill__buffer *start_value(tmill__json *json, const char *key) {
    tmill__buffer *out = &json->sink->text;
    const bool spaced = json->layout != TMILL_JSON_COMPACT;
    tmill__sink_pass(json->sink);
    if (json->has_items) tmill__buffer_byte(out, ',');
    if (json->depth && has_lines(json))
        start_line(json, json->depth);
    else if (json->has_items && spaced)
        tmill__buffer_byte(out, ' ');
    if (key) {
        tmill__add_json_string(out, key);
        tmill__buffer_add(out, ": ", spaced ? 2 : 1);
    }
    json->has_items = json->depth > 0;
    return out;
}

void tmill__json_open(tmill__json *json, const char *key, char bracket) {
    assert(bracket == '{' || bracket == '[');
    tmill__buffer_add(start_value(json, key), &bracket, 1);
    json->depth++;
    json->has_items = false;
}

void tmill__json_close(tmill__json *json, char bracket) {
    assert(json->depth > 0 && (bracket == '}' || bracket == ']'));
    if (json->has_items && has_lines(json)) start_line(json, json->depth - 1);
    tmill__buffer_add(&json->sink->text, &bracket, 1);
    json->has_items = --json->depth > 0;
    if (!json->depth && has_lines(json)) start_line(json, 0);
}

void tmill__json_raw(tmill__json *json, const char *key, const char *value) {
    tmill__buffer_text(start_value(json, key), value);
}

void tmill__json_null(tmill__json *json, const char *key) { tmill__json_raw(json, key, "null"); }

void tmill__json_flag(tmill__json *json, const char *key, bool value) {
    tmill__json_raw(json, key, value ? "true" : "false");
}

void tmill__json_text(tmill__json *json, const char *key, const char *text) {
    if (text)
        tmill__add_json_string(start_value(json, key), text);
    else
        tmill__json_null(json, key);
}

void tmill__json_unsigned(tmill__json *json, const char *key, uint64_t value) {
    tmill__buffer_unsigned(start_value(json, key), value);
}

static inline void add_signed(tmill__buffer *out, int64_t value) {
    char *room = tmill__buffer_room(out, TMILL_INTEGER_ROOM);
    if (room) out->count += (size_t)(tmill__put_signed(room, value) - room);
}

void tmill__json_signed(tmill__json *json, const char *key, int64_t value) {
    add_signed(start_value(json, key), value);
}

void tmill__json_real(tmill__json *json, const char *key, double value) {
    tmill__buffer *out = start_value(json, key);
    char *room = tmill__buffer_room(out, TMILL_REAL_ROOM);
    if (room) out->count += (size_t)((isfinite(value) ? tmill__put_real(room, value) : stpcpy(room, "null")) - room);
}

/* A whole number of up to 13 digits, or else 7 digits and an exponent. printf would be many times slower. */
void tmill__json_short_real(tmill__json *json, const char *key, double value) {
    const double size = fabs(value);
    if (!isfinite(value)) {
        tmill__json_null(json, key);
    } else if (size < 1e13 && (size >= 1e6 || size < 1e-300 || value == (double)(int64_t)value)) {
        tmill__json_signed(json, key, llround(value));
    } else {
        const int exponent = (int)floor(log10(size)) - 6;
        tmill__json_signed(json, key, llround(value / pow(10, exponent)));
        tmill__buffer_byte(&json->sink->text, 'e');
        add_signed(&json->sink->text, exponent);
    }
}
