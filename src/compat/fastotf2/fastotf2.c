/* FastOTF2Converter's flags, and its timing reports. */
#include "cli/command.h"

#include "base/input_copy.h"
#include "base/stage.h"
#include "cli/installed.h"
#include "commands/convert.h"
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

static const tmill__option options[] = {
    [FORMAT] = {"format", 0, "CSV|PARQUET", "CSV by default", TMILL_CHOICE("CSV|PARQUET")},
    [OUTPUT_DIR] = {"outputDir", 0, "DIR", "the current folder by default; files are overwritten", TMILL_ANY_TEXT},
    [METRICS] = {"metrics", 0, "A,B", "only the metrics of these names", TMILL_ANY_TEXT},
    [PROCESSES] = {"processes", 0, "A,B", "only the groups of these names", TMILL_ANY_TEXT},
    [EXCLUDE_MPI] = {"excludeMPI", 0, NULL, "drop the calls whose name starts with mpi", TMILL_FLAG},
    [EXCLUDE_HIP] = {"excludeHIP", 0, NULL, "drop the calls whose name starts with hip", TMILL_FLAG},
    [SORT] = {"sortCallgraph", 0, NULL, "sort calls by start, end and depth", TMILL_FLAG},
    [STRATEGY] = {"strategy", 0, "NAME", "serial uses one thread; the others make no difference",
                  TMILL_CHOICE("serial|locgroup_block|loc_block|locgroup_dist_block")},
    [LOG] = {"log", 0, "LEVEL", "NONE, ERROR, WARN, INFO (the default), DEBUG or TRACE",
             TMILL_CHOICE("NONE|ERROR|WARN|INFO|DEBUG|TRACE")},
    [TIMINGS] = {"timings", 0, NULL, "print the time of each phase", TMILL_FLAG},
    [TIMINGS_CSV] = {"timings-csv", 0, "DIR", "write the timings there as CSV", TMILL_ANY_TEXT},
    [LOCALES] = {"nl", 0, "N", NULL, TMILL_NUMBER(1, UINT32_MAX)},
    [NUM_LOCALES] = {"numLocales", 0, "N", NULL, TMILL_NUMBER(1, UINT32_MAX)},
    [MEM_TRACK] = {"memTrack", 0, NULL, NULL, TMILL_FLAG},
    [COMPRESSION] = TMILL_COMPRESSION_OPTION,
    [TIME_UNIT] = TMILL_TIME_UNIT_OPTION,
};

static const char *const phase_names[] = {"read definitions", "convert events"};

typedef struct {
    double phases[TMILL_COUNT(phase_names)], total, throughput;
} timings;

static const char *strategy(const tmill__session *session) {
    return session->given[STRATEGY] ? session->given[STRATEGY] : "locgroup_block";
}

static tmill_status write_timings(tmill__session *session, const timings *times) {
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
    tmill__csv_quote(&files[0], tmill__shown_path(session->trace->path));
    tmill__buffer_format(&files[0], ",%.6f,%.0f\n", times->total, times->throughput);
    tmill__buffer_text(&files[1], "Task,Locale,Locations,Events\n");
    for (size_t i = 0; i < cli_terminal_of(session)->work.count; i++)
        tmill__buffer_format(&files[1], "%zu,0,%" PRIu64 ",%" PRIu64 "\n", i,
                             cli_terminal_of(session)->work.at[i].locations,
                             cli_terminal_of(session)->work.at[i].events);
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

static tmill_status report_timings(tmill__session *session, double opened) {
    timings times = {.phases = {opened - cli_terminal_of(session)->started, cli_seconds() - opened}};
    times.total = times.phases[0] + times.phases[1];
    for (size_t i = 0; i < cli_terminal_of(session)->work.count; i++)
        times.throughput += (double)cli_terminal_of(session)->work.at[i].events / times.total;
    if (session->given[TIMINGS]) {
        printf("%-18s %10s %8s\n", "Phase", "Time (s)", "Share");
        for (size_t i = 0; i < TMILL_COUNT(phase_names); i++)
            printf("%-18s %10.6f %7.1f%%\n", phase_names[i], times.phases[i], 100 * times.phases[i] / times.total);
        printf("%-18s %10.6f\nThroughput: %.0f events per second\n", "total", times.total, times.throughput);
    }
    return session->given[TIMINGS_CSV] ? write_timings(session, &times) : TMILL_OK;
}

static tmill_status read_flags(tmill__session *session, tmill__table_options *tables) {
    const char *const *given = session->given;
    tmill__filter *filter = &session->filter;
    if (given[LOG] && strpbrk(given[LOG], "abcdefghijklmnopqrstuvwxyz"))
        return tmill__usage(session, "--log takes its level in upper case");
    session->level = (tmill__log_level)TMILL_MIN(tmill__number_or(session, LOG, TMILL_LOG_INFO), TMILL_LOG_DEBUG);
    if (given[STRATEGY] && !strcasecmp(given[STRATEGY], "serial")) session->run.threads = 1;
    *tables = (tmill__table_options){.folder = given[OUTPUT_DIR] && *given[OUTPUT_DIR] ? given[OUTPUT_DIR] : ".",
                                     .force = true,
                                     .as_fastotf2 = true,
                                     .csv = !session->values[FORMAT].number,
                                     .sorted = given[SORT] != NULL};
    tmill_status status = tmill__add_names(session, &filter->metrics, given[METRICS]);
    if (status == TMILL_OK) status = tmill__add_names(session, &filter->processes, given[PROCESSES]);
    if (status == TMILL_OK && given[EXCLUDE_MPI])
        status = tmill__add_name(session, &filter->exclusions, TMILL_MPI_PATTERN);
    if (status == TMILL_OK && given[EXCLUDE_HIP])
        status = tmill__add_name(session, &filter->exclusions, TMILL_HIP_PATTERN);
    return status == TMILL_OK ? tmill__take_table_options(session, COMPRESSION, TIME_UNIT, tables) : status;
}

static tmill_status run(tmill__session *session) {
    tmill__table_options tables;
    tmill__path example;
    tmill_status status = read_flags(session, &tables);
    if (status != TMILL_OK) return status;
    if (!session->operand_count && !cli_find_installed(TMILL_DATA_FROM_BIN, "example-trace", example))
        return tmill__usage(session, "name a trace; the bundled one is not installed");
    status = tmill__open_trace(session, session->operand_count ? session->operands[0] : example);
    double opened = cli_seconds();
    tmill__catch_signals(session);
    if (status == TMILL_OK) status = tmill__write_thread_tables(&session->run, &tables, &session->err);
    cli_progress_clear(&cli_terminal_of(session)->progress);
    if (status == TMILL_OK && cli_is_leader(session)) status = report_timings(session, opened);
    return status;
}

const tmill__command cli_fastotf2 = {.name = "FastOTF2Converter",
                                     .usage = "[TRACE] [OPTIONS]",
                                     .summary = "Write a file of calls for each thread, and of samples for each group",
                                     TMILL_OPTIONS(options),
                                     .shared = TMILL_TAKES_THREADS | TMILL_TAKES_SALVAGE,
                                     TMILL_OPERANDS(0, 1),
                                     .is_tool = true,
                                     .shares_work = true,
                                     .bracketed_log = true,
                                     .run = run};
