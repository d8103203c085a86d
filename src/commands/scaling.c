#include "commands/result.h"

#include "scaling/scaling.h"

#include <limits.h>

enum { WEAK, JSON, OUTPUT, TOP, CLOCKS };

static const tmill__option options[] = {
    [WEAK] = {"weak", 0, NULL, "the problem grows with the threads; by default it stays the same", TMILL_FLAG},
    [JSON] = {"json", 0, NULL, "every run, function and wait, as JSON", TMILL_FORM_FLAG},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json; otherwise stdout", TMILL_OUTPUT_PATH},
    [TOP] = {"top", 0, "N", "show the N functions and waits that grow most", TMILL_NUMBER(1, UINT64_MAX)},
    [CLOCKS] = {"clocks", 0, "recorded|aligned", "correct the ranks' clocks to agree? By default only EZTrace's",
                TMILL_CHOICE("recorded|aligned")},
};

typedef struct {
    tmill__scaling scaling;
    uint64_t top;
} scaling_result;

static void write_text(const void *data, tmill__sink *sink) {
    const scaling_result *self = data;
    tmill__write_scaling_text(&self->scaling, self->top, sink);
}
static void write_json(const void *data, tmill__sink *sink) {
    tmill__write_scaling_json(&((const scaling_result *)data)->scaling, sink);
}

static const tmill__form forms[] = {{.write = write_text}, {".json", write_json, JSON, .lists_warnings = true}};

static tmill_status run(tmill__session *session) {
    scaling_result self = {{.is_weak = session->given[WEAK] != NULL, .count = session->operand_count},
                           tmill__number_or(session, TOP, 0)};
    const tmill__clocks clocks = (unsigned)tmill__number_or(session, CLOCKS, TMILL_USUAL_CLOCKS);
    tmill__result result = {.data = &self};
    tmill_status status = tmill__result_choose(session, &result, forms, TMILL_COUNT(forms), !session->given[JSON],
                                               session->given[OUTPUT]);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status != TMILL_OK) return status;
    status = tmill__result_claim(session, &result);
    for (size_t i = 0; status == TMILL_OK && i < self.scaling.count; i++) {
        const tmill__run pass = tmill__run_over_input(session, i);
        status = tmill__scaling_add(&self.scaling, i, &pass, clocks, &session->err);
    }
    if (status == TMILL_OK) tmill__scaling_finish(&self.scaling);
    status = tmill__result_write(session, &result, status);
    tmill__scaling_free(&self.scaling);
    return status;
}

const tmill__command tmill__scaling_command = {
    .name = "scaling",
    .usage = "A B [C...] [--weak] [--json] [OPTIONS]",
    .summary = "Show how a program scales over several runs, and what holds it back",
    TMILL_OPTIONS(options),
    .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
    TMILL_OPERANDS(2, UINT_MAX),
    .is_report = true,
    .run = run};
