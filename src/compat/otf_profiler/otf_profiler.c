/* otf-profiler's flags, and what it prints. */
#include "cli/profile.h"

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

static const cli_option options[] = {
    [INPUT] = {NULL, 'i', "FILE", "a trace, or an earlier dump if it ends in .json"},
    [PREFIX] = {NULL, 'o', "PREFIX", "of the outputs, which are overwritten; result by default"},
    [CUBE] = {"cube", 0, NULL, "write PREFIX.cubex"},
    [JSON] = {"json", 0, NULL, "write a summary to PREFIX.json"},
    [DOT] = {"dot", 0, NULL, "write the call tree to PREFIX.dot"},
    [DUMP] = {"datadump", 0, NULL, "write all data to PREFIX.json, or with --json to PREFIX.datadump.json"},
    [FILTER] = {"filter", 0, "PERCENT", "DOT: only the call paths above this share of the time"},
    [FI] = {"fi", 0, "PERCENT", "the same as --filter"},
    [TOP] = {"top", 't', "N", "DOT: only the N heaviest call paths; turns --dot on"},
    [RANK] = {"rank", 'r', "N", "DOT: the numbers of the location with this id"},
    [NO_METRICS] = {"no-metrics", 0, NULL, "ignore counters"},
    [NM] = {"nm", 0, NULL, "the same as --no-metrics"},
    [VERBOSE] = {NULL, 'v', "LEVEL", "1 prints the steps and the total time, 2 adds the time of each"},
    [BUFFER] = {NULL, 'b', "BYTES", "only recorded in a dump"},
    [HANDLES] = {NULL, 'f', "N", "only recorded in a dump"},
    [SUMMARIZE] = {"summarize", 's', NULL, "only recorded in a dump"},
    [VERSION] = {"version", 0, NULL, "show the version of otf-profiler that this stands in for"},
};

typedef struct {
    cli_session *session;
    tmill__dump_params params;
    double collected;         /* when the first output was begun */
    double seconds[DUMP + 1]; /* by the output's option */
} run_state;

static void say(const run_state *state, uint64_t verbosity, const char *line) {
    if (state->params.verbosity < verbosity || !cli_is_leader(state->session)) return;
    cli_progress_clear(&state->session->progress);
    puts(line);
    fflush(stdout);
}

static run_state *state_of(const tmill__profile_view *view) { return ((const cli_profile_job *)view)->context; }

static void write_dump(const tmill__profile_view *view, tmill__sink *sink) {
    tmill__write_dump(view, &state_of(view)->params, sink);
}

static const struct {
    const char *ending, *announcement, *phase;
    tmill__profile_writer *write;
} outputs[] = {
    [CUBE] = {".cubex", "producing cube output", "Cube creation process", tmill__write_cube},
    [JSON] = {".json", "Creating JSON profile", "JSON creation process", tmill__write_profile_json},
    [DOT] = {".dot", "producing dot output", "DOT creation process", tmill__write_dot},
    [DUMP] = {".json", "producing json output", "JSON data output creation process", write_dump},
};

static void write_output(unsigned which, const tmill__profile_view *view, tmill__sink *sink) {
    run_state *state = state_of(view);
    double started = cli_seconds();
    if (state->collected == 0) state->collected = started;
    say(state, which != JSON, outputs[which].announcement);
    outputs[which].write(view, sink);
    state->seconds[which] = cli_seconds() - started;
}

static void timed_cube(const tmill__profile_view *view, tmill__sink *sink) { write_output(CUBE, view, sink); }
static void timed_json(const tmill__profile_view *view, tmill__sink *sink) { write_output(JSON, view, sink); }
static void timed_dot(const tmill__profile_view *view, tmill__sink *sink) { write_output(DOT, view, sink); }
static void timed_dump(const tmill__profile_view *view, tmill__sink *sink) { write_output(DUMP, view, sink); }

static bool is_wanted(const cli_session *session, unsigned output) {
    return session->given[output] || (output == DOT && session->given[TOP]);
}

static void say_time(const run_state *state, uint64_t verbosity, const char *phase, double seconds) {
    char line[96];
    snprintf(line, sizeof line, "%s: %gs", phase, seconds);
    say(state, verbosity, line);
}

static void say_times(const run_state *state) {
    say_time(state, 1, "Total time", cli_seconds() - state->session->started);
    say_time(state, 2, "collection data process", state->collected - state->session->started);
    for (unsigned which = CUBE; which <= DUMP; which++)
        if (is_wanted(state->session, which)) say_time(state, 2, outputs[which].phase, state->seconds[which]);
    say(state, 1, "done");
}

static bool read_number(cli_session *session, unsigned option, uint64_t *out) {
    const char name[] = {'-', options[option].letter, '\0'};
    return !session->given[option] || cli_number(session, name, session->given[option], 0, UINT32_MAX, out);
}

static bool read_flags(cli_session *session, cli_profile_job *job, tmill__dump_params *params) {
    static tmill__profile_writer *const timed[] = {[CUBE] = timed_cube, timed_json, timed_dot, timed_dump};
    const char *const *given = session->given;
    if (!given[INPUT] || !*given[INPUT]) return cli_usage(session, "name the input with -i FILE"), false;
    if (!given[CUBE] && !given[JSON] && !given[DOT] && !given[DUMP])
        return cli_usage(session, "name an output: --json, --dot, --cube or --datadump"), false;
    job->view.file_name = given[INPUT];
    job->prefix = given[PREFIX] ? given[PREFIX] : "result";
    job->no_counters = given[NO_METRICS] || given[NM];
    job->wall_times = given[JSON] || given[DUMP];
    for (unsigned which = DUMP; which >= CUBE; which--) { /* a job writes its last file first */
        const char *ending = which == DUMP && given[JSON] ? ".datadump.json" : outputs[which].ending;
        if (is_wanted(session, which)) job->files[job->file_count++] = (cli_profile_file){ending, timed[which]};
    }
    *params = (tmill__dump_params){.file_handles = 50,
                                   .buffer_size = 1 << 20,
                                   .metrics = !job->no_counters,
                                   .cube = given[CUBE] != NULL,
                                   .json = given[JSON] != NULL,
                                   .summarize = given[SUMMARIZE] != NULL,
                                   .prefix = job->prefix};
    return read_number(session, VERBOSE, &params->verbosity) && read_number(session, BUFFER, &params->buffer_size) &&
           read_number(session, HANDLES, &params->file_handles) && read_number(session, TOP, &job->view.top) &&
           cli_profile_options(session, given[FI] ? given[FI] : given[FILTER], NULL, given[RANK], job);
}

static int run(cli_session *session) {
    run_state state = {.session = session};
    cli_profile_job job = {.context = &state};
    if (session->given[VERSION]) return say(&state, 0, "OTF-Profiler version 2.0.0"), CLI_OK;
    if (!read_flags(session, &job, &state.params)) return CLI_FAILURE;
    session->force = true;
    const char *extension = strrchr(job.view.file_name, '.');
    if (extension && !strcasecmp(extension, tmill__dump_format.extension)) session->format = &tmill__dump_format;
    bool is_otf1 = extension && !strcmp(extension, ".otf");
    if (!session->format) say(&state, 1, is_otf1 ? "OTF: read definitions" : "OTF2: read definitions");
    tmill_status status = cli_open(session, job.view.file_name);
    if (status == TMILL_OK && !session->format) say(&state, 1, is_otf1 ? "OTF: read events" : "OTF2: read events");
    if (status == TMILL_OK) status = cli_write_profile(session, &job);
    if (status == TMILL_OK) say_times(&state);
    return cli_finish(session, status);
}

const cli_command cli_otf_profiler = {.name = "otf-profiler",
                                      .usage = "-i FILE [OPTIONS]",
                                      .summary = "Write a profile as JSON, DOT, CUBE or a dump",
                                      .options = options,
                                      .option_count = TMILL_COUNT(options),
                                      .shared = CLI_THREADS | CLI_SALVAGE,
                                      .is_tool = true,
                                      .shares_work = true,
                                      .usage_fails = true,
                                      .run = run};
