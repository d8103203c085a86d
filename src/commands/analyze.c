#include "analysis/ending.h"
#include "analysis/iterations.h"
#include "calltree/profiler.h"
#include "commands/result.h"
#include "profile/gpu_view.h"

enum { JSON, CUBE, OUTPUT, BINS, CLOCKS };

static const tmill__option options[] = {
    [JSON] = {"json", 0, NULL, "everything, as JSON", TMILL_FORM_FLAG},
    [CUBE] = {"cube", 0, NULL, "a CUBE4 profile with the wait states and delay costs as metrics", TMILL_FORM_FLAG},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json and PREFIX.cubex; otherwise stdout and result.cubex",
                TMILL_OUTPUT_PATH},
    [BINS] = {"bins", 0, "N", "parts of the run in the JSON's series over time; 50 by default",
              TMILL_NUMBER(1, TMILL_MAX_BINS)},
    [CLOCKS] = {"clocks", 0, "recorded|aligned", "correct the ranks' clocks to agree? By default only EZTrace's",
                TMILL_CHOICE("recorded|aligned")},
};

typedef struct {
    tmill__analysis analysis;
    tmill__iterations steps;
    tmill__profile profile; /* only for --cube */
    tmill__profile_view view;
} analysis_result;

static void write_text(const void *data, tmill__sink *sink) {
    const analysis_result *result = data;
    tmill__write_analysis_text(&result->analysis, sink);
    tmill__add_iterations_text(&sink->text, &result->analysis, &result->steps);
}
static void write_json(const void *data, tmill__sink *sink) {
    tmill__write_analysis_json(&((const analysis_result *)data)->analysis, sink);
}
static void add_steps(const void *data, tmill__json *json) {
    const analysis_result *result = data;
    tmill__add_iterations_json(&result->analysis, &result->steps, json);
}
static void write_cube(const void *data, tmill__sink *sink) {
    const tmill__profile_view paths = tmill__view_of_paths(&((const analysis_result *)data)->view);
    tmill__write_cube(&paths, sink);
}

static const tmill__form forms[] = {
    {.write = write_text},
    {".json", write_json, JSON, .lists_warnings = true, .add_keys = add_steps},
    {".cubex", write_cube, CUBE, .needs_file = true},
};

static tmill_status analyze(tmill__session *session, analysis_result *out) {
    const bool writes_json = session->given[JSON] || !session->front; /* the library always gives it */
    const tmill__analysis_options wanted = {
        .bins = writes_json ? (unsigned)tmill__number_or(session, BINS, TMILL_USUAL_BINS) : 0,
        .clocks = (unsigned)tmill__number_or(session, CLOCKS, TMILL_USUAL_CLOCKS),
        .keep_steps_apart = session->given[CUBE]}; /* as they are in its profile */
    tmill_status status = TMILL_OK;
    if (session->given[CUBE]) {
        const tmill__diagnostics_mark before = tmill__mark_diagnostics(&session->trace->diagnostics);
        status = tmill__profile_fill(&session->run, (tmill__profile_options){0}, &out->profile, &session->err);
        tmill__rewind_diagnostics(&session->trace->diagnostics, &before);
    }
    if (status == TMILL_OK) status = tmill__analyze(&session->run, &wanted, &out->analysis, &session->err);
    if (status == TMILL_OK) status = tmill__find_ending(&session->run, &out->analysis, &session->err);
    if (status == TMILL_OK)
        status = tmill__analyze_iterations(&session->run, &out->analysis, &out->steps, &session->err);
    if (status != TMILL_OK || !session->given[CUBE]) return status;
    out->view = (tmill__profile_view){.profile = &out->profile,
                                      .selection = session->selection,
                                      .file_name = session->operands[0],
                                      .links_launches = true};
    if (!tmill__add_waits_to_profile(&out->analysis, &out->profile)) return tmill__no_memory(&session->err);
    status = tmill__profile_finish(&out->profile, &session->err);
    return status == TMILL_OK ? tmill__add_gpus_to_view(&session->run, &out->view, &session->err) : status;
}

static tmill_status run(tmill__session *session) {
    analysis_result found = {0};
    tmill__result result = {.data = &found};
    tmill_status status = tmill__result_choose(session, &result, forms, TMILL_COUNT(forms), !session->given[JSON],
                                               session->given[OUTPUT]);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status != TMILL_OK) return status;
    status = tmill__result_claim(session, &result);
    if (status == TMILL_OK) status = analyze(session, &found);
    status = tmill__result_write(session, &result, status);
    tmill__clear_gpus_of_view(&found.view);
    tmill__profile_free(&found.profile);
    tmill__iterations_free(&found.steps);
    tmill__ending_free(&found.analysis);
    tmill__analysis_free(&found.analysis);
    return status;
}

const tmill__command tmill__analyze_command = {.name = "analyze",
                                               .usage = "TRACE [--json] [--cube] [-o PREFIX] [OPTIONS]",
                                               .summary = "Say where a parallel run lost its time, and what caused it",
                                               TMILL_OPTIONS(options),
                                               .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
                                               TMILL_OPERANDS(1, 1),
                                               .is_report = true,
                                               .run = run};
