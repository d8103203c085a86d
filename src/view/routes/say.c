/* The JSON of answers. They are mostly long lists of numbers under a limit in bytes, so profile/json_writer.h, which
 * indents each value on a line of its own, does not suit. */
#include "view/routes/answer.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>

enum { LONGEST_TEXT = 4096 };

static void say_key(tmill__answer *self, const char *key) {
    if (!key) return;
    tmill__buffer_byte(self->out, '"');
    tmill__buffer_text(self->out, key);
    tmill__buffer_text(self->out, "\":");
}

void tmill__say_word(tmill__answer *self, const char *key, const char *word) {
    say_key(self, key);
    tmill__buffer_text(self->out, word);
    tmill__buffer_byte(self->out, ',');
}

void tmill__say_open(tmill__answer *self, const char *key, char bracket) {
    say_key(self, key);
    tmill__buffer_add(self->out, &bracket, 1);
}

void tmill__say_close(tmill__answer *self, char bracket) {
    if (self->out->count && self->out->at[self->out->count - 1] == ',') self->out->count--;
    tmill__buffer_add(self->out, (const char[]){bracket, ','}, 2);
}

void tmill__say_text(tmill__answer *self, const char *key, const char *text) {
    char cut[LONGEST_TEXT + sizeof "…"];
    size_t size = self->excerpt ? self->excerpt->longest_text : LONGEST_TEXT;
    if (text && strnlen(text, size + 1) > size) {
        memcpy(mempcpy(cut, text, tmill__utf8_prefix(text, size)), "…", sizeof "…");
        text = cut;
    }
    say_key(self, key);
    tmill__json_add(self->out, text ? tmill__json_string(text) : json_null(), JSON_ENCODE_ANY);
    tmill__buffer_byte(self->out, ',');
}

void tmill__say_number(tmill__answer *self, const char *key, int64_t number) {
    say_key(self, key);
    char *room = tmill__buffer_room(self->out, TMILL_INTEGER_ROOM);
    if (!room) return;
    char *end = tmill__put_signed(room, number);
    *end++ = ',';
    self->out->count += (size_t)(end - room);
}

void tmill__say_sum(tmill__answer *self, const char *key, uint64_t sum) {
    say_key(self, key);
    tmill__buffer_unsigned(self->out, sum);
    tmill__buffer_byte(self->out, ',');
}

/* Whole up to 13 digits, and otherwise 7 digits with an exponent. printf would take most of a request's time. */
void tmill__say_real(tmill__answer *self, const char *key, double value) {
    const double size = fabs(value);
    if (!isfinite(value)) {
        tmill__say_word(self, key, "null");
    } else if (size < 1e13 && (size >= 1e6 || size < 1e-300 || value == (double)(int64_t)value)) {
        tmill__say_number(self, key, llround(value));
    } else {
        const int exponent = (int)floor(log10(size)) - 6;
        tmill__say_number(self, key, llround(value / pow(10, exponent)));
        if (!self->out->failed) self->out->at[self->out->count - 1] = 'e';
        tmill__say_number(self, NULL, exponent);
    }
}

void tmill__say_function(tmill__answer *self, const char *key, uint32_t function) {
    tmill__excerpt *excerpt = self->excerpt;
    if (excerpt && function != TMILL_ABSENT) {
        if (!excerpt->function_numbers[function]) {
            excerpt->functions.at[excerpt->functions.count++] = function;
            excerpt->function_numbers[function] = (uint32_t)excerpt->functions.count;
        }
        function = excerpt->function_numbers[function] - 1;
    }
    tmill__say_number(self, key, (int32_t)function);
}

void tmill__say_texts(tmill__answer *self, const char *key, const tmill__pool *texts) {
    tmill__say_open(self, key, '[');
    for (uint32_t i = 0; i < tmill__pool_count(texts); i++) tmill__say_text(self, NULL, tmill__pool_text(texts, i));
    tmill__say_close(self, ']');
}

void tmill__say_window(tmill__answer *self, bool has_width) {
    tmill__say_open(self, NULL, '{');
    tmill__say_time(self, "from", self->window.from);
    tmill__say_time(self, "until", self->window.until);
    if (has_width) tmill__say_number(self, "width", self->width);
}

bool tmill__say_state(tmill__answer *self, tmill__readiness state) {
    static const char *const names[] = {"loading", "ready", "failed"};
    tmill__say_open(self, NULL, '{');
    tmill__say_text(self, "state", names[state]);
    tmill__say_text(self, "error", state == TMILL_FAILED ? self->viewer->error : NULL);
    return state == TMILL_READY;
}

void tmill__say_call(tmill__answer *self, const tmill__shown_call *call) {
    tmill__say_function(self, "function", self->index->tree.nodes.at[call->node].function);
    tmill__say_number(self, "depth", self->index->tree.nodes.at[call->node].depth);
    tmill__say_time(self, "start", call->start);
    tmill__say_time(self, "end", call->end);
}
