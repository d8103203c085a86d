#include "commands/result.h"

#include "diff/diff.h"

enum { JSON, OUTPUT, TOP, FAIL_ABOVE, NOISE, NO_WAITS };
enum { REGRESSIONS_SHOWN = 10 };

static const tmill__option options[] = {
    [JSON] = {"json", 0, NULL, "every function and call path, as JSON", TMILL_FORM_FLAG},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json; otherwise stdout", TMILL_OUTPUT_PATH},
    [TOP] = {"top", 0, "N", "show the N largest changes in each table", TMILL_NUMBER(1, UINT64_MAX)},
    [FAIL_ABOVE] = {"fail-above", 0, "PERCENT", "exit 1 if the run or a function got slower by more than this",
                    TMILL_PERCENT(0)},
    [NOISE] = {"noise", 0, "TIME", "growth that never fails; by default 1ms, or for a function 1% of A's run if more",
               TMILL_DURATION},
    [NO_WAITS] = {"no-waits", 0, NULL, "leave out the efficiencies and waits, which take most of the time", TMILL_FLAG},
};

typedef struct {
    tmill__session *session;
    tmill__diff diff;
} comparison;

static void write_text(const void *data, tmill__sink *sink) {
    const comparison *self = data;
    tmill__write_diff_text(&self->diff, tmill__number_or(self->session, TOP, 0), sink);
}
static void write_json(const void *data, tmill__sink *sink) {
    tmill__write_diff_json(&((const comparison *)data)->diff, sink);
}

static const tmill__form forms[] = {{.write = write_text}, {".json", write_json, JSON, .lists_warnings = true}};

static tmill_status read_rule(tmill__session *session, tmill__diff_rule *rule) {
    *rule = (tmill__diff_rule){.checks = session->given[FAIL_ABOVE] != NULL,
                               .percent = session->values[FAIL_ABOVE].percent,
                               .has_noise = session->given[NOISE] != NULL,
                               .noise = session->values[NOISE].ns};
    if (rule->has_noise && !rule->checks) return tmill__usage(session, "--noise needs --fail-above");
    return rule->noise < 0 ? tmill__usage(session, "--noise cannot be negative") : TMILL_OK;
}

static tmill_status compare(tmill__session *session, tmill__result *result, tmill__diff *diff) {
    tmill_status status = tmill__result_claim(session, result);
    for (unsigned side = 0; status == TMILL_OK && side < TMILL_SIDES; side++) {
        const tmill__run run = tmill__run_over_input(session, side);
        status = tmill__diff_add(diff, side, &run, &session->err);
        if (status == TMILL_OK && !session->given[NO_WAITS])
            status = tmill__wait_diff_add(&diff->waits, side, &run, &session->err);
    }
    if (status == TMILL_OK) status = tmill__diff_finish(diff, &session->err);
    return tmill__result_write(session, result, status);
}

static void log_regression(comparison *self, const char *what, const char *name, int64_t before, int64_t after) {
    tmill__buffer change = {0};
    tmill__add_change(&change, before, after);
    tmill__log(self->session, TMILL_LOG_ERROR, "%s%s regressed by more than %g%%: %s", what, name,
               self->diff.rule.percent, tmill__buffer_string(&change));
    free(change.at);
}

/* Logs the regressions, and returns the exit status. */
static int judge(comparison *self) {
    const tmill__diff *diff = &self->diff;
    size_t count = tmill__count_regressions(diff), shown = tmill__run_time_regressed(diff);
    if (shown) log_regression(self, "the run time", "", diff->runs[TMILL_A].duration, diff->runs[TMILL_B].duration);
    for (size_t i = 0; i < diff->functions.count && shown < REGRESSIONS_SHOWN; i++) {
        const tmill__diff_item *function = &diff->functions.at[i];
        if (!tmill__function_regressed(diff, function)) continue;
        log_regression(self, function->in[TMILL_A].processes ? "function " : "new function ",
                       tmill__pool_text(&diff->names, function->name), function->in[TMILL_A].exclusive.mean,
                       function->in[TMILL_B].exclusive.mean);
        shown++;
    }
    if (shown < count) tmill__log(self->session, TMILL_LOG_ERROR, "and %zu more, which --json lists", count - shown);
    return count ? EXIT_FAILURE : EXIT_SUCCESS;
}

static tmill_status run(tmill__session *session) {
    comparison self = {.session = session};
    tmill__result result = {.data = &self};
    tmill_status status = read_rule(session, &self.diff.rule);
    if (status == TMILL_OK)
        status = tmill__result_choose(session, &result, forms, TMILL_COUNT(forms), !session->given[JSON],
                                      session->given[OUTPUT]);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status == TMILL_OK) status = compare(session, &result, &self.diff);
    if (status == TMILL_OK) status = tmill__log_warnings(session); /* before the verdict, which they qualify */
    if (status == TMILL_OK) session->exit_status = judge(&self);
    tmill__diff_free(&self.diff);
    return status;
}

const tmill__command tmill__diff_command = {.name = "diff",
                                            .usage = "A B [--json] [--fail-above PERCENT] [OPTIONS]",
                                            .summary = "Show what got slower or faster from one run to another",
                                            TMILL_OPTIONS(options),
                                            .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
                                            TMILL_OPERANDS(2, 2),
                                            .is_report = true,
                                            .run = run};
