#include "cli/result.h"

#include "diff/diff.h"

#include <math.h>

enum { JSON, OUTPUT, TOP, FAIL_ABOVE, NOISE };
enum { REGRESSIONS_SHOWN = 10 };

static const cli_option options[] = {
    [JSON] = {"json", 0, NULL, "every function and call path, as JSON"},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json; otherwise stdout"},
    [TOP] = {"top", 0, "N", "show the N largest changes in each table"},
    [FAIL_ABOVE] = {"fail-above", 0, "PERCENT", "exit 1 if the run or a function got slower by more than this"},
    [NOISE] = {"noise", 0, "TIME", "growth that never fails; by default 1ms, or for a function 1% of A's run if more"},
};

typedef struct {
    cli_session *session;
    cli_session sides[TMILL_SIDES];
    tmill__diff diff;
    uint64_t top;
    cli_result result;
} comparison;

static bool read_rule(cli_session *session, tmill__diff_rule *rule) {
    const char *percent = session->given[FAIL_ABOVE], *noise = session->given[NOISE];
    if (!percent) return !noise || (cli_usage(session, "--noise needs --fail-above"), false);
    *rule = (tmill__diff_rule){.checks = true, .has_noise = noise != NULL};
    if (!cli_percent(session, "--fail-above", percent, INFINITY, &rule->percent)) return false;
    if (noise && !cli_duration(session, "--noise", noise, &rule->noise)) return false;
    return rule->noise >= 0 || (cli_usage(session, "--noise cannot be negative"), false);
}

static tmill_status open_result(comparison *self, tmill_error *err) {
    tmill__path path;
    if (*self->result.prefix) {
        tmill_status status = tmill__make_path(path, err, "%s.json", self->result.prefix);
        if (status == TMILL_OK) status = tmill__refuse_input(self->sides[TMILL_B].trace, path, err);
        if (status != TMILL_OK) return status;
        for (unsigned side = 0; side < TMILL_SIDES; side++) cli_catch_signals(&self->sides[side]);
    }
    return cli_result_open(&self->result, self->session, self->sides[TMILL_A].trace);
}

static tmill_status compare(comparison *self, tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (unsigned side = 0; status == TMILL_OK && side < TMILL_SIDES; side++) {
        status = cli_open(&self->sides[side], self->session->operands[side]);
        if (status != TMILL_OK) *err = self->sides[side].err;
        if (status == TMILL_OK) cli_warn_if_lossy(&self->sides[side]);
    }
    if (status == TMILL_OK) status = open_result(self, err);
    for (unsigned side = 0; status == TMILL_OK && side < TMILL_SIDES; side++) {
        cli_progress_start(&self->sides[side].progress);
        status = tmill__diff_add(&self->diff, side, &self->sides[side].run, err);
        cli_progress_clear(&self->sides[side].progress);
    }
    if (status == TMILL_OK) status = tmill__diff_finish(&self->diff, err);
    if (status == TMILL_OK && self->session->given[JSON])
        tmill__write_diff_json(&self->diff, &self->result.sink);
    else if (status == TMILL_OK)
        tmill__write_diff_text(&self->diff, self->top, &self->result.sink);
    status = cli_result_end(&self->result, self->session, status);
    for (unsigned side = 0; status == TMILL_OK && side < TMILL_SIDES; side++)
        status = cli_print_warnings(&self->sides[side], err);
    return status;
}

static void say_regressed(comparison *self, const char *what, const char *name, int64_t before, int64_t after) {
    tmill__buffer change = {0};
    tmill__add_change(&change, before, after);
    cli_log(self->session, CLI_ERROR, "%s%s regressed by more than %g%%: %s", what, name, self->diff.rule.percent,
            tmill__buffer_string(&change));
    free(change.at);
}

static int judge(comparison *self) {
    const tmill__diff *diff = &self->diff;
    size_t count = tmill__count_regressions(diff), shown = tmill__run_time_regressed(diff);
    if (shown) say_regressed(self, "the run time", "", diff->runs[TMILL_A].duration, diff->runs[TMILL_B].duration);
    for (size_t i = 0; i < diff->functions.count && shown < REGRESSIONS_SHOWN; i++) {
        const tmill__diff_item *function = &diff->functions.at[i];
        if (!tmill__function_regressed(diff, function)) continue;
        say_regressed(self, function->in[TMILL_A].processes ? "function " : "new function ",
                      tmill__pool_text(&diff->names, function->name), function->in[TMILL_A].exclusive.mean,
                      function->in[TMILL_B].exclusive.mean);
        shown++;
    }
    if (shown < count) cli_log(self->session, CLI_ERROR, "and %zu more, which --json lists", count - shown);
    return count ? CLI_FAILURE : CLI_OK;
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    comparison self = {.session = session};
    if (!read_rule(session, &self.diff.rule)) return CLI_USAGE;
    if (given[TOP] && !cli_number(session, "--top", given[TOP], 1, UINT64_MAX, &self.top)) return CLI_USAGE;
    if (!cli_result_options(&self.result, session, given[JSON], given[OUTPUT])) return CLI_USAGE;
    for (unsigned side = 0; side < TMILL_SIDES; side++)
        cli_branch_start(&self.sides[side], session, session->operands[side]);
    int status = cli_finish(session, compare(&self, &session->err));
    if (status == CLI_OK) status = judge(&self);
    tmill__diff_free(&self.diff);
    for (unsigned side = 0; side < TMILL_SIDES; side++) cli_branch_end(&self.sides[side]);
    return status;
}

const cli_command cli_diff = {.name = "diff",
                              .usage = "A B [--json] [--fail-above PERCENT] [OPTIONS]",
                              .summary = "Show what got slower or faster from one run to another",
                              .options = options,
                              .option_count = TMILL_COUNT(options),
                              .shared = CLI_READING | CLI_FORCE,
                              .least_operands = 2,
                              .most_operands = 2,
                              .run = run};
