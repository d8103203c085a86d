#include "commands/profile.h"

#include "engine/processes.h"
#include "profile/gpu_view.h"

#include <inttypes.h>

enum { JSON, DOT, FOLDED, CUBE, OUTPUT, TREE, FILTER, TOP, RANK };

static const tmill__option options[] = {
    [JSON] = {"json", 0, NULL, "otf-profiler's JSON, with a summary", TMILL_FORM_FLAG},
    [DOT] = {"dot", 0, NULL, "the call tree for Graphviz", TMILL_FORM_FLAG},
    [FOLDED] = {"folded", 0, NULL, "folded stacks, for flame graphs and speedscope", TMILL_FORM_FLAG},
    [CUBE] = {"cube", 0, NULL, "a CUBE4 file", TMILL_FORM_FLAG},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json and so on; otherwise stdout, then result.EXT",
                TMILL_OUTPUT_PATH},
    [TREE] = {"tree", 0, NULL, "show the call tree in place of the functions", TMILL_FLAG},
    [FILTER] = {"filter", 0, "PERCENT", "only what has more than this share of the time", TMILL_PERCENT(100)},
    [TOP] = {"top", 0, "N", "only the N heaviest", TMILL_NUMBER(0, UINT64_MAX)},
    [RANK] = {"rank", 0, "N", "only the numbers of this MPI rank's main thread", TMILL_NUMBER(0, UINT64_MAX)},
};

static void write_text(const void *view, tmill__sink *sink) { tmill__write_profile_text(view, sink); }
static void write_json(const void *view, tmill__sink *sink) { tmill__write_profile_json(view, sink); }

static void write_paths(tmill__profile_writer *writer, const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile_view paths = tmill__view_of_paths(view);
    writer(&paths, sink);
}
static void write_dot(const void *view, tmill__sink *sink) { tmill__write_dot(view, sink); }
static void write_folded(const void *view, tmill__sink *sink) { write_paths(tmill__write_folded, view, sink); }
static void write_cube(const void *view, tmill__sink *sink) { write_paths(tmill__write_cube, view, sink); }

static const tmill__form forms[] = {
    {.write = write_text},
    {".json", write_json, .option = JSON, .lists_coverage = true},
    {".dot", write_dot, .option = DOT, .note_start = "// "},
    {".folded", write_folded, .option = FOLDED, .has_notes_beside = true},
    {".cubex", write_cube, CUBE, .needs_file = true},
};

/* A trace that names no ranks has them in the order of its processes. */
tmill_status tmill__find_rank(const tmill__trace *trace, uint64_t rank, const tmill__location **out, tmill_error *err) {
    tmill__processes all;
    bool ok = tmill__processes_find(&all, trace), names_ranks = false;
    uint64_t count = 0;
    for (uint32_t i = 0; ok && i < all.list.count; i++) names_ranks |= all.list.at[i].rank != TMILL_NONE32;
    for (uint32_t i = 0; ok && i < all.list.count; i++) {
        if (names_ranks ? all.list.at[i].rank == TMILL_NONE32 : !tmill__has_calls(tmill__main_thread(&all, i)))
            continue;
        if (rank == (names_ranks ? all.list.at[i].rank : count)) *out = tmill__main_thread(&all, i);
        count++;
    }
    tmill__processes_free(&all);
    if (!ok) return tmill__no_memory(err);
    return *out ? TMILL_OK
                : tmill__fail(err, TMILL_ERR_ARGUMENT, trace->path, TMILL_NO_OFFSET,
                              "there is no rank %" PRIu64 " among the trace's %" PRIu64
                              "; --location chooses a location by its id",
                              rank, count);
}

/* An excluded call's time goes to its caller, but stays the kind of time that it was. So the split by kind comes from a
 * profile without the exclusions. */
static tmill_status profile_unexcluded(tmill__session *session, tmill__profile *profile) {
    tmill__selection all = *session->selection;
    tmill__filter filter = *all.filter;
    tmill__run run = session->run;
    filter.exclusions = (tmill__pool){0};
    all.filter = &filter;
    all.excluded = (tmill__id_map){0};
    all.cuts_calls = filter.has_from || filter.has_until;
    run.selection = &all;
    run.share_chosen = NULL; /* the other pass logs the same share */
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&all.trace->diagnostics);
    const tmill_status status =
        tmill__profile_trace(&run, (tmill__profile_options){.no_counters = true}, profile, &session->err);
    tmill__rewind_diagnostics(&all.trace->diagnostics, &before);
    return status;
}

tmill_status tmill__write_profile(tmill__session *session, tmill__result *result, tmill__profile_view *view,
                                  tmill__profile_options profiling) {
    tmill__profile profile = {0}, unexcluded = {0};
    tmill__counters counters = {.shares_out_sensors = view->has_cube};
    view->profile = &profile;
    view->counters = view->as_otf_profiler || profiling.no_counters ? NULL : &counters;
    view->selection = session->selection;
    if (tmill__pool_count(&session->filter.exclusions)) view->unexcluded = &unexcluded;
    tmill_status status = tmill__result_claim(session, result);
    if (status == TMILL_OK && view->unexcluded) status = profile_unexcluded(session, &unexcluded);
    if (status == TMILL_OK)
        status = view->counters ? tmill__profile_with_counters(&session->run, profiling, view->counters_of, &profile,
                                                               &counters, &session->err)
                                : tmill__profile_fill(&session->run, profiling, &profile, &session->err);
    const bool leads = tmill__is_leader(session->run.rank_group);
    if (status == TMILL_OK && leads) status = tmill__profile_finish(&profile, &session->err);
    if (status == TMILL_OK && leads && !view->as_otf_profiler)
        status = tmill__add_gpus_to_view(&session->run, view, &session->err);
    status = tmill__result_write(session, result, status);
    tmill__clear_gpus_of_view(view);
    tmill__profile_free(&profile);
    tmill__profile_free(&unexcluded);
    tmill__counters_free(&counters);
    view->counters = NULL;
    view->profile = view->unexcluded = NULL;
    return status;
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    tmill__profile_view view = {.file_name = session->operands[0],
                                .tree = given[TREE] != NULL,
                                .has_cube = given[CUBE] != NULL,
                                .links_launches = given[TREE] || given[FOLDED] || given[CUBE],
                                .filter = session->values[FILTER].percent,
                                .top = session->values[TOP].number};
    tmill__result result = {.data = &view};
    const bool with_text = given[TREE] || !(given[JSON] || given[DOT] || given[FOLDED] || given[CUBE]);
    const tmill__profile_options profiling = {.wall_times = given[JSON] || !session->front};
    tmill_status status = tmill__result_choose(session, &result, forms, TMILL_COUNT(forms), with_text, given[OUTPUT]);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status != TMILL_OK) return status;
    if (given[RANK]) status = tmill__find_rank(session->trace, session->values[RANK].number, &view.only, &session->err);
    if (!given[JSON] && !given[CUBE] && session->front) view.counters_of = view.only;
    status = tmill__ranks_agree(session->run.rank_group, status, &session->err);
    return status == TMILL_OK ? tmill__write_profile(session, &result, &view, profiling) : status;
}

const tmill__command tmill__profile_command = {.name = "profile",
                                               .usage =
                                                   "TRACE [--json] [--dot] [--cube] [--folded] [-o PREFIX] [OPTIONS]",
                                               .summary = "Show where the time went, or write a profile",
                                               TMILL_OPTIONS(options),
                                               .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
                                               TMILL_OPERANDS(1, 1),
                                               .shares_work = true,
                                               .is_report = true,
                                               .run = run};
