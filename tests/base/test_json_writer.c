/* The JSON writer's layouts, and its strings as jansson reads them. */
#include "support/check.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>

static void check_layout(tmill__json_layout layout, size_t deepest_line, const char *expected) {
    tmill__sink sink = {0};
    tmill__json json = {.sink = &sink, .layout = layout, .deepest_line = deepest_line};
    tmill__json_open(&json, NULL, '{');
    tmill__json_open(&json, "a", '[');
    tmill__json_unsigned(&json, NULL, UINT64_MAX);
    tmill__json_short_real(&json, NULL, -0.25);
    tmill__json_close(&json, ']');
    tmill__json_open(&json, "b", '{');
    tmill__json_close(&json, '}');
    tmill__json_real(&json, "c", (double)INFINITY);
    tmill__json_close(&json, '}');
    CHECK(!strcmp(tmill__buffer_string(&sink.text), expected));
    free(sink.text.at);
}

static void check_random_string(void) {
    char text[9] = "";
    tmill__buffer quoted = {0}, expected = {0};
    for (size_t i = 0; i + 1 < sizeof text; i++) text[i] = (char)(draw() % 2 ? draw() : 0x80 + draw() % 64);
    tmill__add_json_string(&quoted, text);
    tmill__add_utf8(&expected, text);
    json_t *read = json_loadb(quoted.at, quoted.count, JSON_DECODE_ANY, NULL);
    CHECK(read && !strcmp(json_string_value(read), tmill__buffer_string(&expected)));
    json_decref(read);
    free(quoted.at);
    free(expected.at);
}

int main(void) {
    check_layout(TMILL_JSON_COMPACT, 0, "{\"a\":[18446744073709551615,-2500000e-7],\"b\":{},\"c\":null}");
    check_layout(TMILL_JSON_INDENT_2, 0,
                 "{\n  \"a\": [\n    18446744073709551615,\n    -2500000e-7\n  ],\n  \"b\": {},\n  \"c\": null\n}\n");
    check_layout(TMILL_JSON_INDENT_4, 1,
                 "{\n    \"a\": [18446744073709551615, -2500000e-7],\n    \"b\": {},\n    \"c\": null\n}\n");
    for (int i = 0; i < 50000; i++) check_random_string();
    return 0;
}
