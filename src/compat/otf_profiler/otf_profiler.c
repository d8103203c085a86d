/* otf-profiler's flags, and what it prints. */
#include "cli/command.h"

#include "commands/profile.h"
#include "compat/otf_profiler/dump_file.h"

#include <stdio.h>
#include <strings.h>

enum {
    INPUT,
    PREFIX,
    CUBE,
    JSON,
    DOT,
    DUMP,
    FILTER,
    FI,
    TOP,
    RANK,
    NO_METRICS,
    NM,
    VERBOSE,
    BUFFER,
    HANDLES,
    SUMMARIZE,
    VERSION
};

static const tmill__option options[] = {
    [INPUT] = {NULL, 'i', "FILE", "a trace, or an earlier dump if it ends in .json", TMILL_ANY_TEXT},
    [PREFIX] = {NULL, 'o', "PREFIX", "of the outputs, which are overwritten; result by default", TMILL_ANY_TEXT},
    [CUBE] = {"cube", 0, NULL, "write PREFIX.cubex", TMILL_FLAG},
    [JSON] = {"json", 0, NULL, "write a summary to PREFIX.json", TMILL_FLAG},
    [DOT] = {"dot", 0, NULL, "write the call tree to PREFIX.dot", TMILL_FLAG},
    [DUMP] = {"datadump", 0, NULL, "write all data to PREFIX.json, or with --json to PREFIX.datadump.json", TMILL_FLAG},
    [FILTER] = {"filter", 0, "PERCENT", "DOT: only the call paths above this share of the time", TMILL_PERCENT(100)},
    [FI] = {"fi", 0, "PERCENT", "the same as --filter", TMILL_PERCENT(100)},
    [TOP] = {"top", 't', "N", "DOT: only the N heaviest call paths; turns --dot on", TMILL_NUMBER(0, UINT32_MAX)},
    [RANK] = {"rank", 'r', "N", "DOT: the numbers of the location with this id", TMILL_NUMBER(0, UINT64_MAX)},
    [NO_METRICS] = {"no-metrics", 0, NULL, "ignore counters", TMILL_FLAG},
    [NM] = {"nm", 0, NULL, "the same as --no-metrics", TMILL_FLAG},
    [VERBOSE] = {NULL, 'v', "LEVEL", "1 prints the steps and the total time, 2 adds the time of each",
                 TMILL_NUMBER(0, UINT32_MAX)},
    [BUFFER] = {NULL, 'b', "BYTES", "only recorded in a dump", TMILL_NUMBER(0, UINT32_MAX)},
    [HANDLES] = {NULL, 'f', "N", "only recorded in a dump", TMILL_NUMBER(0, UINT32_MAX)},
    [SUMMARIZE] = {"summarize", 's', NULL, "only recorded in a dump", TMILL_FLAG},
    [VERSION] = {"version", 0, NULL, "show the version of otf-profiler that this stands in for", TMILL_FLAG},
};

typedef struct {
    tmill__session *session;
    tmill__profile_view view;
    tmill__dump_params params;
    double collected;         /* when the first output was begun */
    double seconds[DUMP + 1]; /* by the output's option */
} run_state;

static void print_step(const run_state *state, uint64_t verbosity, const char *line) {
    if (state->params.verbosity < verbosity || !cli_is_leader(state->session)) return;
    cli_progress_clear(&cli_terminal_of(state->session)->progress);
    puts(line);
    fflush(stdout);
}

static const struct {
    const char *ending, *announcement, *phase;
    tmill__profile_writer *write; /* NULL for the dump, which takes more */
} outputs[] = {
    [CUBE] = {".cubex", "producing cube output", "Cube creation process", tmill__write_cube},
    [JSON] = {".json", "Creating JSON profile", "JSON creation process", tmill__write_profile_json},
    [DOT] = {".dot", "producing dot output", "DOT creation process", tmill__write_dot},
    [DUMP] = {".json", "producing json output", "JSON data output creation process", NULL},
};

static void write_output(unsigned which, const void *data, tmill__sink *sink) {
    run_state *state = *(run_state *const *)data;
    double started = cli_seconds();
    if (state->collected == 0) state->collected = started;
    print_step(state, which != JSON, outputs[which].announcement);
    if (outputs[which].write)
        outputs[which].write(&state->view, sink);
    else
        tmill__write_dump(&state->view, &state->params, sink);
    state->seconds[which] = cli_seconds() - started;
}

static void timed_cube(const void *data, tmill__sink *sink) { write_output(CUBE, data, sink); }
static void timed_json(const void *data, tmill__sink *sink) { write_output(JSON, data, sink); }
static void timed_dot(const void *data, tmill__sink *sink) { write_output(DOT, data, sink); }
static void timed_dump(const void *data, tmill__sink *sink) { write_output(DUMP, data, sink); }

static bool is_wanted(const tmill__session *session, unsigned output) {
    return session->given[output] || (output == DOT && session->given[TOP]);
}

static void print_time(const run_state *state, uint64_t verbosity, const char *phase, double seconds) {
    char line[96];
    snprintf(line, sizeof line, "%s: %gs", phase, seconds);
    print_step(state, verbosity, line);
}

static void print_times(const run_state *state) {
    print_time(state, 1, "Total time", cli_seconds() - cli_terminal_of(state->session)->started);
    print_time(state, 2, "collection data process", state->collected - cli_terminal_of(state->session)->started);
    for (unsigned which = CUBE; which <= DUMP; which++)
        if (is_wanted(state->session, which)) print_time(state, 2, outputs[which].phase, state->seconds[which]);
    print_step(state, 1, "done");
}

static tmill_status read_flags(tmill__session *session, run_state *state, tmill__result *result) {
    static void (*const timed[])(const void *,
                                 tmill__sink *) = {[CUBE] = timed_cube, timed_json, timed_dot, timed_dump};
    const char *const *given = session->given;
    if (!given[INPUT] || !*given[INPUT]) return tmill__usage(session, "name the input with -i FILE");
    if (!given[CUBE] && !given[JSON] && !given[DOT] && !given[DUMP])
        return tmill__usage(session, "name an output: --json, --dot, --cube or --datadump");
    for (unsigned which = DUMP; which >= CUBE; which--) { /* a result writes its last form first */
        const char *ending = which == DUMP && given[JSON] ? ".datadump.json" : outputs[which].ending;
        if (is_wanted(session, which))
            result->chosen[result->count++] = (tmill__form){.ending = ending, .write = timed[which]};
    }
    state->view = (tmill__profile_view){.file_name = given[INPUT],
                                        .as_otf_profiler = true,
                                        .filter = session->values[given[FI] ? FI : FILTER].percent,
                                        .top = session->values[TOP].number};
    state->params = (tmill__dump_params){.verbosity = session->values[VERBOSE].number,
                                         .file_handles = tmill__number_or(session, HANDLES, 50),
                                         .buffer_size = tmill__number_or(session, BUFFER, 1 << 20),
                                         .metrics = !given[NO_METRICS] && !given[NM],
                                         .cube = given[CUBE] != NULL,
                                         .json = given[JSON] != NULL,
                                         .summarize = given[SUMMARIZE] != NULL,
                                         .prefix = result->prefix};
    return tmill__make_path(result->prefix, &session->err, "%s", given[PREFIX] ? given[PREFIX] : "result");
}

/* The original takes its "rank" as the id of a location. Where there is none, the MPI rank is what was meant. */
static tmill_status choose_location(tmill__session *session, tmill__profile_view *view) {
    const uint64_t id = session->values[RANK].number;
    view->only = tmill__trace_location(session->trace, id);
    const tmill_status status =
        view->only ? TMILL_OK : tmill__find_rank(session->trace, id, &view->only, &session->err);
    return tmill__ranks_agree(session->run.rank_group, status, &session->err);
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    run_state state = {.session = session}, *timed_state = &state;
    tmill__result result = {.data = &timed_state};
    if (given[VERSION]) return print_step(&state, 0, "OTF-Profiler version 2.0.0"), TMILL_OK;
    tmill_status status = read_flags(session, &state, &result);
    if (status != TMILL_OK) return status;
    const tmill__profile_options profiling = {!state.params.metrics, given[JSON] || given[DUMP], NULL};
    session->force = true;
    const char *extension = strrchr(given[INPUT], '.');
    if (extension && !strcasecmp(extension, tmill__dump_format.extension)) session->format = &tmill__dump_format;
    bool is_otf1 = extension && !strcasecmp(extension, ".otf");
    if (!session->format) print_step(&state, 1, is_otf1 ? "OTF: read definitions" : "OTF2: read definitions");
    status = tmill__open_trace(session, given[INPUT]);
    if (status == TMILL_OK && !session->format)
        print_step(&state, 1, is_otf1 ? "OTF: read events" : "OTF2: read events");
    if (status == TMILL_OK && given[RANK]) status = choose_location(session, &state.view);
    if (status == TMILL_OK) status = tmill__write_profile(session, &result, &state.view, profiling);
    if (status == TMILL_OK) print_times(&state);
    return status;
}

const tmill__command cli_otf_profiler = {.name = "otf-profiler",
                                         .usage = "-i FILE [OPTIONS]",
                                         .summary = "Write a profile as JSON, DOT, CUBE or a dump",
                                         TMILL_OPTIONS(options),
                                         .shared = TMILL_TAKES_THREADS | TMILL_TAKES_SALVAGE,
                                         .is_tool = true,
                                         .shares_work = true,
                                         .usage_fails = true,
                                         .run = run};
