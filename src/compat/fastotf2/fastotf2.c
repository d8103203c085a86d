/* FastOTF2Converter's flags, and its timing reports. */
#include "cli/table_options.h"

#include "base/stage.h"
#include "cli/installed.h"
#include "tables/csv.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    FORMAT,
    OUTPUT_DIR,
    METRICS,
    PROCESSES,
    EXCLUDE_MPI,
    EXCLUDE_HIP,
    SORT,
    STRATEGY,
    LOG,
    TIMINGS,
    TIMINGS_CSV,
    LOCALES,
    NUM_LOCALES,
    MEM_TRACK,
    COMPRESSION,
    TIME_UNIT
};

static const cli_option options[] = {
    [FORMAT] = {"format", 0, "CSV|PARQUET", "CSV by default"},
    [OUTPUT_DIR] = {"outputDir", 0, "DIR", "the current folder by default; files are overwritten"},
    [METRICS] = {"metrics", 0, "A,B", "only the metrics of these names"},
    [PROCESSES] = {"processes", 0, "A,B", "only the groups of these names"},
    [EXCLUDE_MPI] = {"excludeMPI", 0, NULL, "drop the calls whose name starts with mpi"},
    [EXCLUDE_HIP] = {"excludeHIP", 0, NULL, "drop the calls whose name starts with hip"},
    [SORT] = {"sortCallgraph", 0, NULL, "sort calls by start, end and depth"},
    [STRATEGY] = {"strategy", 0, "NAME", "serial uses one thread; the others make no difference"},
    [LOG] = {"log", 0, "LEVEL", "NONE, ERROR, WARN, INFO (the default), DEBUG or TRACE"},
    [TIMINGS] = {"timings", 0, NULL, "print the time of each phase"},
    [TIMINGS_CSV] = {"timings-csv", 0, "DIR", "write the timings there as CSV"},
    [LOCALES] = {"nl", 0, "N", NULL},
    [NUM_LOCALES] = {"numLocales", 0, "N", NULL},
    [MEM_TRACK] = {"memTrack", 0, NULL, NULL},
    [COMPRESSION] = CLI_COMPRESSION_OPTION,
    [TIME_UNIT] = CLI_TIME_UNIT_OPTION,
};

static const char *const phase_names[] = {"read definitions", "convert events"};

typedef struct {
    double phases[TMILL_COUNT(phase_names)], total, throughput;
} timings;

static const char *strategy(const cli_session *session) {
    return session->given[STRATEGY] ? session->given[STRATEGY] : "locgroup_block";
}

static tmill_status write_timings(cli_session *session, const timings *times) {
    static const char *const names[] = {"run", "tasks", "phases"};
    tmill__buffer files[TMILL_COUNT(names)] = {{0}};
    char stamp[64];
    struct timespec now;
    struct tm local;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = strftime(stamp, sizeof stamp, "%Y-%m-%dT%H-%M-%S", localtime_r(&now.tv_sec, &local));
    snprintf(stamp + size, sizeof stamp - size, ".%06ld", now.tv_nsec / 1000);

    tmill__buffer_format(&files[0], "timestamp,strategy,numLocales,tracePath,totalTime,throughput\n%s,%s,1,", stamp,
                         strategy(session));
    tmill__csv_quote(&files[0], session->trace->path);
    tmill__buffer_format(&files[0], ",%.6f,%.0f\n", times->total, times->throughput);
    tmill__buffer_text(&files[1], "Task,Locale,Locations,Events\n");
    for (size_t i = 0; i < session->work.count; i++)
        tmill__buffer_format(&files[1], "%zu,0,%" PRIu64 ",%" PRIu64 "\n", i, session->work.at[i].locations,
                             session->work.at[i].events);
    tmill__buffer_text(&files[2], "phase,time,pctTotal\n");
    for (size_t i = 0; i < TMILL_COUNT(phase_names); i++)
        tmill__buffer_format(&files[2], "%s,%.6f,%.2f\n", phase_names[i], times->phases[i],
                             100 * times->phases[i] / times->total);

    tmill__stage stage;
    tmill_status status = tmill__stage_open(&stage, session->given[TIMINGS_CSV], true, &session->err);
    for (size_t i = 0; i < TMILL_COUNT(names); i++) {
        char name[96];
        snprintf(name, sizeof name, "%s_%s.csv", names[i], stamp);
        if (status == TMILL_OK) status = tmill__stage_write(&stage, name, &files[i], &session->err);
        free(files[i].at);
    }
    if (status == TMILL_OK) status = tmill__stage_commit(&stage, &session->err);
    tmill__stage_close(&stage);
    return status;
}

static tmill_status report_timings(cli_session *session, double opened) {
    timings times = {.phases = {opened - session->started, cli_seconds() - opened}};
    times.total = times.phases[0] + times.phases[1];
    for (size_t i = 0; i < session->work.count; i++)
        times.throughput += (double)session->work.at[i].events / times.total;
    if (session->given[TIMINGS]) {
        printf("%-18s %10s %8s\n", "Phase", "Time (s)", "Share");
        for (size_t i = 0; i < TMILL_COUNT(phase_names); i++)
            printf("%-18s %10.6f %7.1f%%\n", phase_names[i], times.phases[i], 100 * times.phases[i] / times.total);
        printf("%-18s %10.6f\nThroughput: %.0f events per second\n", "total", times.total, times.throughput);
    }
    return session->given[TIMINGS_CSV] ? write_timings(session, &times) : TMILL_OK;
}

static bool read_flags(cli_session *session, tmill__table_options *tables) {
    const char *const *given = session->given;
    unsigned parquet = 0, parallel = 1, level = CLI_INFO;
    const char *locales = given[LOCALES] ? given[LOCALES] : given[NUM_LOCALES];
    if (given[LOG] && strpbrk(given[LOG], "abcdefghijklmnopqrstuvwxyz"))
        return cli_usage(session, "--log takes its level in upper case"), false;
    bool ok = cli_choice(session, "--log", given[LOG], "NONE|ERROR|WARN|INFO|DEBUG|TRACE", &level) &&
              cli_choice(session, "--format", given[FORMAT], "CSV|PARQUET", &parquet) &&
              cli_choice(session, "--strategy", given[STRATEGY], "serial|locgroup_block|loc_block|locgroup_dist_block",
                         &parallel) &&
              (!locales || cli_number(session, "-nl", locales, 1, UINT32_MAX, &(uint64_t){0})) &&
              cli_list(session, given[METRICS], &session->filter.metrics) &&
              cli_list(session, given[PROCESSES], &session->filter.processes) &&
              (!given[EXCLUDE_MPI] || cli_exclude(session, TMILL_MPI_PATTERN)) &&
              (!given[EXCLUDE_HIP] || cli_exclude(session, TMILL_HIP_PATTERN));
    session->level = level;
    if (!parallel) session->run.threads = 1;
    *tables = (tmill__table_options){.folder = given[OUTPUT_DIR] && *given[OUTPUT_DIR] ? given[OUTPUT_DIR] : ".",
                                     .force = true,
                                     .csv = !parquet,
                                     .sorted = given[SORT] != NULL};
    return ok && cli_table_options(session, given[COMPRESSION], given[TIME_UNIT], tables);
}

static int run(cli_session *session) {
    tmill__table_options tables;
    tmill__path example;
    session->bracketed_log = true;
    if (!read_flags(session, &tables)) return CLI_USAGE;
    if (!session->operand_count && !cli_find_installed(TMILL_DATA_FROM_BIN, "example-trace", example))
        return cli_usage(session, "name a trace; the bundled one is not installed");
    tmill_status status = cli_open(session, session->operand_count ? session->operands[0] : example);
    double opened = cli_seconds();
    cli_catch_signals(session);
    if (status == TMILL_OK) status = tmill__write_thread_tables(&session->run, &tables, &session->err);
    cli_progress_clear(&session->progress);
    if (status == TMILL_OK && cli_is_leader(session)) status = report_timings(session, opened);
    return cli_finish(session, status);
}

const cli_command cli_fastotf2 = {.name = "FastOTF2Converter",
                                  .usage = "[TRACE] [OPTIONS]",
                                  .summary = "Write a file of calls for each thread, and of samples for each group",
                                  .options = options,
                                  .option_count = TMILL_COUNT(options),
                                  .shared = CLI_THREADS | CLI_SALVAGE,
                                  .most_operands = 1,
                                  .is_tool = true,
                                  .shares_work = true,
                                  .run = run};
