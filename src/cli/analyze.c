#include "analysis/analysis.h"
#include "calltree/profiler.h"
#include "cli/profile.h"

enum { JSON, CUBE, OUTPUT, BINS, CLOCKS };

static const cli_option options[] = {
    [JSON] = {"json", 0, NULL, "everything, as JSON"},
    [CUBE] = {"cube", 0, NULL, "a CUBE4 profile with the wait states as metrics"},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json and PREFIX.cubex; otherwise stdout and result.cubex"},
    [BINS] = {"bins", 0, "N", "parts of the run in the JSON's series over time; 50 by default"},
    [CLOCKS] = {"clocks", 0, "recorded|aligned", "shift the ranks' clocks to agree? By default only EZTrace's"},
};

typedef struct {
    tmill__analysis analysis;
    uint64_t bins;
    unsigned clocks;
} analyzing;

static const tmill__analysis *analysis_of(const tmill__profile_view *view) {
    return &((const analyzing *)((const cli_profile_job *)view)->context)->analysis;
}

static void write_text(const tmill__profile_view *view, tmill__sink *sink) {
    tmill__write_analysis_text(analysis_of(view), sink);
}
static void write_json(const tmill__profile_view *view, tmill__sink *sink) {
    tmill__write_analysis_json(analysis_of(view), sink);
}

static tmill_status analyze(cli_session *session, cli_profile_job *job, tmill__profile *profile) {
    analyzing *self = job->context;
    tmill_status status = TMILL_OK;
    if (session->given[CUBE]) {
        const tmill__diagnostics_mark before = tmill__mark_diagnostics(&session->trace->diagnostics);
        status = tmill__profile_fill(&session->run, (tmill__profile_options){0}, profile, &session->err);
        tmill__rewind_diagnostics(&session->trace->diagnostics, &before);
    }
    if (status == TMILL_OK)
        status = tmill__analyze(&session->run, (unsigned)self->bins, self->clocks, &self->analysis, &session->err);
    if (status != TMILL_OK || !session->given[CUBE]) return status;
    return tmill__add_waits_to_profile(&self->analysis, profile) ? tmill__profile_finish(profile, &session->err)
                                                                 : tmill__no_memory(&session->err);
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    analyzing self = {.bins = TMILL_USUAL_BINS, .clocks = TMILL_USUAL_CLOCKS};
    tmill__path prefix;
    cli_profile_job job = {.view.file_name = session->operands[0], .prefix = prefix, .context = &self, .make = analyze};
    if (given[BINS] && !cli_number(session, "--bins", given[BINS], 1, TMILL_MAX_BINS, &self.bins)) return CLI_USAGE;
    if (!cli_choice(session, "--clocks", given[CLOCKS], "recorded|aligned", &self.clocks)) return CLI_USAGE;
    if (given[OUTPUT] && !given[JSON] && !given[CUBE]) return cli_usage(session, "-o needs --json or --cube");
    if (!cli_prefix(session, given[OUTPUT] ? given[OUTPUT] : "result", prefix)) return CLI_USAGE;
    if (!given[JSON]) job.files[job.file_count++] = (cli_profile_file){NULL, write_text};
    if (given[JSON]) job.files[job.file_count++] = (cli_profile_file){given[OUTPUT] ? ".json" : NULL, write_json};
    if (given[CUBE]) job.files[job.file_count++] = (cli_profile_file){".cubex", tmill__write_cube};
    tmill_status status = cli_open(session, session->operands[0]);
    if (status == TMILL_OK) cli_warn_if_lossy(session);
    if (status == TMILL_OK) status = cli_write_profile(session, &job);
    tmill__analysis_free(&self.analysis);
    return cli_finish(session, status);
}

const cli_command cli_analyze = {.name = "analyze",
                                 .usage = "TRACE [--json] [--cube] [-o PREFIX] [OPTIONS]",
                                 .summary = "Say where a parallel run lost its time, and what caused it",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_READING | CLI_FORCE,
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .run = run};
