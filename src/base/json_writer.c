#include "base/json_writer.h"

#include "base/digits.h"
#include "base/json.h"

#include <math.h>

enum { DEEPEST_INDENT = 64 }; /* further levels line up with this one, so that the size follows the content */

static void new_line(const tmill__json *json) {
    size_t indent = 4 * TMILL_MIN(json->depth, DEEPEST_INDENT);
    char *room = tmill__buffer_room(&json->sink->text, indent + 1);
    if (!room) return;
    *room = '\n';
    memset(room + 1, ' ', indent);
    json->sink->text.count += indent + 1;
}

/* Returns room for a number. */
static char *start_value(tmill__json *json, const char *key) {
    tmill__buffer *out = &json->sink->text;
    tmill__sink_pass(json->sink);
    if (json->has_items) tmill__buffer_byte(out, ',');
    if (json->depth) new_line(json);
    if (key) tmill__json_add_text(out, key), tmill__buffer_text(out, ": ");
    json->has_items = true;
    return tmill__buffer_room(out, TMILL_REAL_ROOM);
}

void tmill__json_open(tmill__json *json, const char *key, char bracket) {
    tmill__json_word(json, key, (const char[]){bracket, '\0'});
    json->depth++;
    json->has_items = false;
}

void tmill__json_close(tmill__json *json, char bracket) {
    json->depth--;
    if (json->has_items) new_line(json);
    tmill__buffer_add(&json->sink->text, (const char[]){bracket, '\n'}, json->depth ? 1 : 2);
    json->has_items = true;
}

void tmill__json_text(tmill__json *json, const char *key, const char *text) {
    start_value(json, key);
    tmill__json_add_text(&json->sink->text, text);
}

void tmill__json_unsigned(tmill__json *json, const char *key, uint64_t value) {
    char *room = start_value(json, key);
    if (room) json->sink->text.count += (size_t)(tmill__put_unsigned(room, value) - room);
}

void tmill__json_signed(tmill__json *json, const char *key, int64_t value) {
    char *room = start_value(json, key);
    if (room) json->sink->text.count += (size_t)(tmill__put_signed(room, value) - room);
}

void tmill__json_real(tmill__json *json, const char *key, double value) {
    char *room = start_value(json, key);
    if (room)
        json->sink->text.count +=
            (size_t)((isfinite(value) ? tmill__put_real(room, value) : stpcpy(room, "null")) - room);
}

void tmill__json_word(tmill__json *json, const char *key, const char *word) {
    start_value(json, key);
    tmill__buffer_text(&json->sink->text, word);
}

void tmill__json_flag(tmill__json *json, const char *key, bool value) {
    tmill__json_word(json, key, value ? "true" : "false");
}
