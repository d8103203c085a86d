/* Runs the program's own commands on an input, inside this process. */
#include "targets.h"

#include "cli/command.h"

#include <stdio.h>
#include <unistd.h>

/* No name in a bundle has a plus sign, so none is in the way. */
#define OUT "out+"

typedef struct {
    const tmill__command *command;
    const char *words;   /* where @ is the input */
    const char *written; /* a trace that must then be sound; or NULL */
} job;

static const job trace_jobs[] = {
    {&tmill__info_command, "@", NULL},
    {&tmill__info_command, "@ --json --recount", NULL},
    {&tmill__info_command, "@ --structure", NULL},
    {&tmill__check_command, "@", NULL},
    {&tmill__print_command, "@", NULL},
    {&tmill__print_command, "@ --raw --by-location", NULL},
    {&tmill__print_command, "@ --definitions", NULL},
    {&tmill__convert_command, "@ --to parquet --with-ids --with-matches -o " OUT, NULL},
    {&tmill__convert_command, "@ --to parquet --layout threads --compression zstd -o " OUT, NULL},
    {&tmill__convert_command, "@ --to csv --with-ids --with-matches -o " OUT, NULL},
    {&tmill__convert_command, "@ --with-ids -o " OUT "/t.db", NULL},
    {&tmill__convert_command, "@ -o " OUT "/t.tmill", OUT "/t.tmill"},
    {&tmill__convert_command, "@ --max-error 20ns --encoding bytes -o " OUT "/t.tmill", OUT "/t.tmill"},
    {&tmill__convert_command, "@ -o " OUT "/t.otf2", OUT "/t.otf2"},
    {&tmill__convert_command, "@ -o " OUT "/t.otf", OUT "/t.otf"},
    {&tmill__convert_command, "@ --long-form --zlib-level 1 -o " OUT "/t.otf", OUT "/t.otf"},
    {&tmill__convert_command, "@ -o " OUT "/t.vtf", NULL},
    {&tmill__convert_command, "@ --binary -o " OUT "/t.vtf", NULL},
    {&tmill__convert_command, "@ -o " OUT "/t.pftrace", NULL},
    {&tmill__convert_command, "@ -o " OUT "/t.json", NULL},
    {&tmill__convert_command, "@ -o " OUT "/t.nvprof", NULL},
    {&tmill__profile_command, "@", NULL},
    {&tmill__profile_command, "@ --tree --top 9", NULL},
    {&tmill__profile_command, "@ --json --dot --folded --cube -o " OUT "/p", NULL},
    {&tmill__analyze_command, "@", NULL},
    {&tmill__analyze_command, "@ --json --cube --clocks aligned -o " OUT "/p", NULL},
    {&tmill__diff_command, "@ @", NULL},
    {&tmill__diff_command, "@ @ --json", NULL},
    {&cli_fastotf2, "@ --sortCallgraph --strategy serial --outputDir " OUT, NULL},
    {&cli_otf_profiler, "-i @ --datadump -o " OUT "/p", NULL},
    {&cli_otfmerge, "@ -n 2 --stats --snaps -o " OUT "/t", NULL},
    {&cli_otfmerge, "@ -n 0 --long -z 1 -o " OUT "/t", NULL},
    {&cli_otf2vtf, "@ -o " OUT "/t.vtf", NULL},
    {&cli_otf2sqlite, "--otf @ --counter cycles --db " OUT ".db", NULL},
    {&cli_prof_py, "@ -o " OUT ".nvprof", NULL},
    {&cli_pallas_print, "@ -d", NULL},
    {&cli_pallas_print, "@ -S", NULL},
    {&cli_pallas_print, "@ -f", NULL},
    {&cli_pallas_print, "@ -c", NULL},
    {&cli_pallas_print, "@ -i 3", NULL},
};
_Static_assert(TMILL_COUNT(trace_jobs) == FUZZ_TRACE_JOBS, "count them");

/* The lowest bit of the options asks to salvage, and the next three pick one of these. */
static const char *const filters[8] = {"",
                                       "",
                                       "",
                                       "",
                                       "--from 1us --until 3us",
                                       "--until 70ns --exclude-mpi",
                                       "--exclude s* --metrics cycles",
                                       "--clock-resolution 3"};

static int run(const tmill__command *command, const char *input, const char *words, const char *more) {
    char line[256], *argv[32], **next = argv, *rest = line;
    snprintf(line, sizeof line, "%s %s %s %s", command->name, words,
             command->shared & TMILL_TAKES_THREADS ? "-j 1" : "", more);
    for (char *word; (word = strsep(&rest, " "));)
        if (*word) *next++ = *word == '@' ? (char *)input : word;
    *next = NULL;
    int status = cli_run_command(command, argv, 0);
    fflush(stdout);
    cli_pass_on_signal();
    fuzz_require(status == CLI_OK ||
                     !access(OUT, F_OK) == (command == &tmill__check_command && !strncmp(input, OUT, strlen(OUT))),
                 "no output from a command that failed");
    return status;
}

static void run_job(const job *chosen, const char *input, const char *more) {
    int status = run(chosen->command, input, chosen->words, more);
    fuzz_require(status != CLI_USAGE, "bad input not to be called wrong usage");
    if (status == CLI_OK && chosen->written)
        fuzz_require(run(&tmill__check_command, chosen->written, "@", "") == CLI_OK, "what was written to be sound");
}

static void run_on_trace(const job *chosen, const char *main, unsigned options) {
    char more[64];
    snprintf(more, sizeof more, "%s %s",
             (options & 1) && (chosen->command->shared & TMILL_TAKES_SALVAGE) ? "--salvage" : "",
             chosen->command->shared & TMILL_TAKES_FILTERS ? filters[options >> 1 & 7] : "");
    run_job(chosen, main, more);
}

void fuzz_trace(const char *main, unsigned number, unsigned options) {
    run_on_trace(&trace_jobs[number], main, options);
}

/* Only jobs whose output grows no faster than the events, as folded stacks do under deep calls. */
void fuzz_long(const char *main, unsigned number, unsigned options) {
    static const job jobs[FUZZ_LONG_JOBS] = {
        {&tmill__check_command, "@", NULL},
        {&tmill__print_command, "@ --raw", NULL},
        {&tmill__convert_command, "@ --to parquet --with-ids -o " OUT, NULL},
        {&tmill__convert_command, "@ -o " OUT "/t.tmill", OUT "/t.tmill"},
        {&tmill__convert_command, "@ --zlib-level 1 -o " OUT "/t.otf", OUT "/t.otf"},
        {&tmill__convert_command, "@ --binary -o " OUT "/t.vtf", NULL},
        {&tmill__convert_command, "@ -o " OUT "/t.pftrace", NULL},
        {&cli_otfmerge, "trace/t -n 2 -f 1 -o " OUT "/t", NULL},
    };
    run_on_trace(&jobs[number], main, options);
}

/* The file is our own, or Pallas's, or both. The bundle has a list of tasks to convert with what it says. */
void fuzz_settings(const char *main, unsigned number, unsigned options) {
    static const job jobs[FUZZ_SETTINGS_JOBS] = {
        {&tmill__config_command, "", NULL},
        {&tmill__config_command, "--json", NULL},
        {&tmill__config_command, "--zstd-level 2 --encoding bits", NULL},
        {&tmill__config_command, "--json --compression none --max-error 0", NULL},
        {&tmill__convert_command, "tasks.csv --zstd-level 1 -o " OUT "/t.tmill", OUT "/t.tmill"},
        {&tmill__convert_command, "tasks.csv -o " OUT "/t.tmill", OUT "/t.tmill"},
    };
    setenv("TRACEMILL_CONFIG", options & 1 ? "/dev/null" : main, 1);
    setenv("PALLAS_CONFIG_PATH", options & 3 ? main : "", 1);
    run_job(&jobs[number], main, "");
}

/* A profile that otf-profiler's --datadump wrote. */
void fuzz_dump(const char *main, unsigned number, unsigned options) {
    static const job jobs[FUZZ_DUMP_JOBS] = {
        {&cli_otf_profiler, "-i @ --json --dot --cube -o " OUT "/p", NULL},
        {&cli_otf_profiler, "-i @ --datadump -o " OUT "/p", NULL},
        {&tmill__diff_command, "@ @", NULL},
    };
    run_job(&jobs[number], main, "");
}
