/* Writes the values that several routes share, and keeps them within a report's excerpt. */
#include "view/routes/answer.h"

#include "base/text.h"
#include "model/names.h"

enum { LONGEST_TEXT = 4096 };

void tmill__write_text(tmill__answer *self, const char *key, const char *text) {
    char cut[LONGEST_TEXT + sizeof "…"];
    size_t size = self->excerpt ? self->excerpt->longest_text : LONGEST_TEXT;
    if (text && strnlen(text, size + 1) > size) {
        memcpy(mempcpy(cut, text, tmill__utf8_prefix(text, size)), "…", sizeof "…");
        text = cut;
    }
    tmill__json_text(&self->json, key, text);
}

void tmill__write_function(tmill__answer *self, const char *key, uint32_t function) {
    tmill__excerpt *excerpt = self->excerpt;
    if (excerpt && function != TMILL_ABSENT) {
        if (!excerpt->function_numbers[function]) {
            excerpt->functions.at[excerpt->functions.count++] = function;
            excerpt->function_numbers[function] = (uint32_t)excerpt->functions.count;
        }
        function = excerpt->function_numbers[function] - 1;
    }
    tmill__json_signed(&self->json, key, (int32_t)function);
}

void tmill__write_texts(tmill__answer *self, const char *key, const tmill__pool *texts) {
    tmill__json_open(&self->json, key, '[');
    for (uint32_t i = 0; i < tmill__pool_count(texts); i++) tmill__write_text(self, NULL, tmill__pool_text(texts, i));
    tmill__json_close(&self->json, ']');
}

void tmill__write_window(tmill__answer *self, bool has_width) {
    tmill__json_open(&self->json, NULL, '{');
    tmill__write_time(self, "from", self->window.from);
    tmill__write_time(self, "until", self->window.until);
    if (has_width) tmill__json_signed(&self->json, "width", self->width);
}

bool tmill__write_state(tmill__answer *self, tmill__readiness state) {
    static const char *const names[] = {"loading", "ready", "failed"};
    tmill__json_open(&self->json, NULL, '{');
    tmill__write_text(self, "state", names[state]);
    tmill__write_text(self, "error", state == TMILL_FAILED ? self->viewer->error : NULL);
    return state == TMILL_READY;
}

const tmill__insights *tmill__open_insights(tmill__answer *self, tmill__readiness state) {
    static const tmill__insights nothing = {.efficiency = {__builtin_nan(""), __builtin_nan(""), __builtin_nan("")}};
    return tmill__write_state(self, state) ? &self->viewer->insights : &nothing;
}

void tmill__write_row(tmill__answer *self, const char *key, uint32_t row) {
    tmill__excerpt *excerpt = self->excerpt;
    if (excerpt && row != TMILL_ABSENT) {
        if (excerpt->is_choosing_rows) excerpt->row_numbers[row] = 0;
        row = excerpt->row_numbers[row];
    }
    tmill__json_signed(&self->json, key, (int32_t)row);
}

void tmill__write_process_name(tmill__answer *self, const char *key, const tmill__location *member) {
    const tmill__defs *defs = &self->index->trace->defs;
    const uint64_t group = tmill__process_of(defs, member->def);
    tmill__spare spare;
    tmill__write_text(self, key,
                      group == TMILL_NONE32 ? tmill__name(defs, TMILL_IS_LOCATION, member->id, spare)
                                            : tmill__name(defs, TMILL_IS_LOCATION_GROUP, group, spare));
}

void tmill__write_call(tmill__answer *self, const tmill__shown_call *call) {
    tmill__write_function(self, "function", self->index->paths.tree.nodes.at[call->node].function);
    tmill__json_signed(&self->json, "depth", self->index->paths.tree.nodes.at[call->node].depth);
    tmill__write_time(self, "start", call->start);
    tmill__write_time(self, "end", call->end);
}
