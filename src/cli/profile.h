/* What `profile`, `analyze` and `as otf-profiler` share. */
#ifndef TMILL_CLI_PROFILE_H
#define TMILL_CLI_PROFILE_H

#include "cli/command.h"
#include "profile/outputs.h"

typedef struct cli_profile_file {
    const char *ending; /* after the prefix, such as ".json"; NULL for stdout */
    tmill__profile_writer *write;
} cli_profile_file;

typedef struct cli_profile_job {
    tmill__profile_view view; /* the first member, so a writer may cast its view back to the job */
    const char *prefix;
    cli_profile_file files[5];
    size_t file_count;
    bool no_counters, wall_times;
    bool has_rank;
    uint64_t rank; /* a location id, or else an MPI rank */
    void *context; /* the command's own */
    /* NULL, or what to do in place of profiling. It may leave the profile all zeros if no writer needs it. */
    tmill_status (*make)(cli_session *session, struct cli_profile_job *job, tmill__profile *profile);
} cli_profile_job;

/* Reads the values of --filter, --top and --rank, any of which may be NULL. Reports wrong usage. */
bool cli_profile_options(cli_session *session, const char *filter, const char *top, const char *rank,
                         cli_profile_job *job);

/* Profiles the session's open trace and writes the files, all or none. Under MPI, only the first rank writes. */
tmill_status cli_write_profile(cli_session *session, cli_profile_job *job);

#endif
