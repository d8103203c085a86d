#include "cli/profile.h"

#include "calltree/profiler.h"
#include "engine/processes.h"
#include "formats/common/place.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { JSON, DOT, FOLDED, CUBE, OUTPUT, TREE, FILTER, TOP, RANK };

static const cli_option options[] = {
    [JSON] = {"json", 0, NULL, "otf-profiler's JSON, with a summary"},
    [DOT] = {"dot", 0, NULL, "the call tree for Graphviz"},
    [FOLDED] = {"folded", 0, NULL, "folded stacks, for flame graphs and speedscope"},
    [CUBE] = {"cube", 0, NULL, "a CUBE4 file"},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json and so on; otherwise stdout, then result.EXT"},
    [TREE] = {"tree", 0, NULL, "show the call tree in place of the functions"},
    [FILTER] = {"filter", 0, "PERCENT", "only what has more than this share of the time"},
    [TOP] = {"top", 0, "N", "only the N heaviest"},
    [RANK] = {"rank", 0, "ID", "only the numbers of this location, or else of this MPI rank's main thread"},
};

bool cli_profile_options(cli_session *session, const char *filter, const char *top, const char *rank,
                         cli_profile_job *job) {
    if (filter && !cli_percent(session, "--filter", filter, 100, &job->view.filter)) return false;
    job->has_rank = rank != NULL;
    return (!top || cli_number(session, "--top", top, 0, UINT64_MAX, &job->view.top)) &&
           (!rank || cli_number(session, "--rank", rank, 0, UINT64_MAX, &job->rank));
}

static tmill_status name_file(const cli_profile_job *job, size_t file, tmill__path name, tmill_error *err) {
    return tmill__make_path(name, err, "%s%s", basename(job->prefix), job->files[file].ending);
}

/* The leader opens the stage if there are files to write, and finds earlier output before any work is done. */
static tmill_status claim_files(cli_session *session, const cli_profile_job *job, tmill__stage *stage) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < job->file_count; i++) {
        tmill__path path;
        if (!job->files[i].ending) continue;
        status = tmill__make_path(path, &session->err, "%s%s", job->prefix, job->files[i].ending);
        cli_catch_signals(session);
        if (status == TMILL_OK && cli_is_leader(session))
            status = tmill__claim_place(stage, session->trace, path, NULL, session->force, &session->err);
    }
    return status;
}

static tmill_status write_file(cli_session *session, const cli_profile_job *job, size_t file,
                               const tmill__stage *stage) {
    tmill__output output = {STDOUT_FILENO, 0, "standard output"};
    tmill__path name;
    tmill_status status = tmill__run_check(&session->run, &session->err);
    if (status == TMILL_OK && job->files[file].ending) status = name_file(job, file, name, &session->err);
    if (status == TMILL_OK && job->files[file].ending)
        status = tmill__stage_create(stage, name, &output, &session->err);
    if (status != TMILL_OK) return status;
    tmill__sink sink = {.output = &output, .err = &session->err};
    job->files[file].write(&job->view, &sink);
    status = tmill__sink_end(&sink);
    tmill_status closed =
        job->files[file].ending ? tmill__output_close(&output, status == TMILL_OK ? &session->err : NULL) : TMILL_OK;
    return status == TMILL_OK ? closed : status;
}

/* Score-P gives a rank's main thread the rank as its id. Other tracers do not, and the rank is what users know. */
static tmill_status find_rank(const tmill__trace *trace, uint64_t rank, const tmill__location **out, tmill_error *err) {
    tmill__processes all;
    if ((*out = tmill__trace_location(trace, rank))) return TMILL_OK;
    bool ok = tmill__processes_find(&all, trace);
    for (uint32_t i = 0; ok && rank < TMILL_NONE32 && i < all.list.count; i++)
        if (all.list.at[i].rank == rank) *out = tmill__main_thread(&all, i);
    tmill__processes_free(&all);
    if (!ok) return tmill__no_memory(err);
    return *out ? TMILL_OK
                : tmill__fail(err, TMILL_ERR_ARGUMENT, trace->path, TMILL_NO_OFFSET,
                              "no location has the id %" PRIu64 ", and no process that MPI rank", rank);
}

tmill_status cli_write_profile(cli_session *session, cli_profile_job *job) {
    tmill__rank_group *rank_group = session->run.rank_group;
    tmill__stage stage = {0};
    tmill__profile profile = {0};
    tmill_status status = TMILL_OK;
    job->view.profile = &profile;
    job->view.selection = &session->selection;
    if (job->has_rank) status = find_rank(session->trace, job->rank, &job->view.only, &session->err);
    if (status == TMILL_OK) status = claim_files(session, job, &stage);
    status = tmill__ranks_agree(rank_group, status, &session->err);
    if (status == TMILL_OK)
        status = job->make ? job->make(session, job, &profile)
                           : tmill__profile_trace(&session->run,
                                                  (tmill__profile_options){job->no_counters, job->wall_times, NULL},
                                                  &profile, &session->err);
    cli_progress_clear(&session->progress);
    fflush(stdout);
    for (size_t i = job->file_count; status == TMILL_OK && tmill__is_leader(rank_group) && i--;)
        status = write_file(session, job, i, &stage);
    status = tmill__run_commit(&session->run, &stage, status, &session->err);
    tmill__stage_close(&stage);
    tmill__profile_free(&profile);
    job->view.profile = NULL;
    return status;
}

static int run(cli_session *session) {
    static const cli_profile_file files[] = {[JSON] = {".json", tmill__write_profile_json},
                                             [DOT] = {".dot", tmill__write_dot},
                                             [FOLDED] = {".folded", tmill__write_folded},
                                             [CUBE] = {".cubex", tmill__write_cube}};
    const char *const *given = session->given;
    tmill__path prefix;
    cli_profile_job job = {.view = {.file_name = session->operands[0], .tree = given[TREE] != NULL},
                           .prefix = prefix,
                           .wall_times = given[JSON] != NULL};
    if (!cli_profile_options(session, given[FILTER], given[TOP], given[RANK], &job)) return CLI_USAGE;
    bool has_format = given[JSON] || given[DOT] || given[FOLDED] || given[CUBE];
    if (given[OUTPUT] && !has_format) return cli_usage(session, "-o needs one of --json, --dot, --cube and --folded");
    if (!cli_prefix(session, given[OUTPUT] ? given[OUTPUT] : "result", prefix)) return CLI_USAGE;
    if (given[TREE] || !has_format) job.files[job.file_count++] = (cli_profile_file){NULL, tmill__write_profile_text};
    for (size_t i = 0; i < TMILL_COUNT(files); i++) {
        if (!given[i]) continue;
        job.files[job.file_count] = files[i];
        if (!job.file_count++ && !given[OUTPUT] && i != CUBE) job.files[0].ending = NULL;
    }
    tmill_status status = cli_open(session, session->operands[0]);
    return cli_finish(session, status == TMILL_OK ? cli_write_profile(session, &job) : status);
}

const cli_command cli_profile = {.name = "profile",
                                 .usage = "TRACE [--json] [--dot] [--cube] [--folded] [-o PREFIX] [OPTIONS]",
                                 .summary = "Show where the time went, or write a profile",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_READING | CLI_FORCE,
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .shares_work = true,
                                 .run = run};
