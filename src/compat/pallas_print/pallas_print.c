/* pallas_print's flags, and the order of its threads and events. */
#include "compat/pallas_print/pallas_print.h"

#include "cli/command.h"
#include "engine/event_counts.h"
#include "engine/stream.h"

#include <inttypes.h>

enum {
    BY_THREAD,
    THREAD,
    NO_TIMES,
    DURATIONS,
    TREE,
    FOLD_SEQUENCES,
    FOLD_LOOPS,
    FOLDED,
    STRETCHES,
    CALLS,
    INTERVALS,
    VERBOSE
};
enum { CHUNK = 64 << 10, MAX_INTERVALS = 1000000 };

static const tmill__option options[] = {
    [BY_THREAD] = {NULL, 'T', NULL, "one thread after another, not merged by time", TMILL_FLAG},
    [THREAD] = {"thread", 0, "ID", "only this thread", TMILL_NUMBER(0, UINT64_MAX)},
    [NO_TIMES] = {NULL, 't', NULL, "leave out the times", TMILL_FLAG},
    [DURATIONS] = {NULL, 'd', NULL, "add a column of durations", TMILL_FLAG},
    [TREE] = {NULL, 'S', NULL, "each thread's tree of sequences and loops", TMILL_FLAG},
    [FOLD_SEQUENCES] = {NULL, 's', NULL, "in the tree, keep sequences folded", TMILL_FLAG},
    [FOLD_LOOPS] = {NULL, 'l', NULL, "in the tree, keep loops folded", TMILL_FLAG},
    [FOLDED] = {NULL, 'f', NULL, "folded stacks, for a flame graph", TMILL_FLAG},
    [STRETCHES] = {NULL, 'c', NULL, "CSV with a row for each stretch of time in one function", TMILL_FLAG},
    [CALLS] = {"cb", 0, NULL, "CSV with a row for each call", TMILL_FLAG},
    [INTERVALS] = {NULL, 'i', "N", "each thread's profile in each of N intervals", TMILL_NUMBER(1, MAX_INTERVALS)},
    [VERBOSE] = {NULL, 'v', NULL, "say on stderr what is being done", TMILL_FLAG},
};

bool cli_pallas_pass(cli_pallas *print) {
    if (print->status != TMILL_OK)
        print->out.count = 0;
    else if (print->out.count >= CHUNK || print->out.failed)
        print->status = tmill__write_stdout(print->session, &print->out);
    return print->status == TMILL_OK;
}

static void add_heading(cli_pallas *print, const tmill__location *location) {
    if (print->form == PRINT_INTERVALS) cli_pallas_thread_heading(print, location);
    if (print->form != PRINT_EVENTS) return;
    if (print->times) tmill__buffer_format(&print->out, "%*s", CLI_PALLAS_TIME_COLUMNS, "Timestamp");
    if (print->durations) tmill__buffer_format(&print->out, "%*s", CLI_PALLAS_TIME_COLUMNS, "Duration");
    tmill__buffer_byte(&print->out, '\n');
}

static void add_event(cli_pallas *print, const cli_pallas_thread *thread, const tmill__event *event) {
    if (print->times) cli_pallas_time(print, tmill__time_ns(&print->session->trace->clock, event->time));
    if (print->durations && thread->duration >= 0) cli_pallas_time(print, thread->duration);
    if (print->durations && thread->duration < 0) cli_pallas_blank(print, CLI_PALLAS_TIME_COLUMNS);
    cli_pallas_event(print, thread->pairer.location, event);
}

/* Merges the locations. `threads` has an entry of all zeros for each of the trace's. */
static tmill_status print_threads(cli_pallas *print, const tmill__location *const *locations, size_t count,
                                  cli_pallas_thread *threads) {
    tmill__session *session = print->session;
    const bool as_stored = print->form == PRINT_EVENTS, pairs = !as_stored || print->durations;
    tmill__stream *stream = NULL;
    tmill_status status = tmill__stream_open(session->selection, locations, count,
                                             as_stored ? TMILL_AS_STORED : TMILL_AS_CALLS, &stream, &session->err);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) {
        threads[locations[i]->index].print = print;
        if (!tmill__pairer_start(&threads[locations[i]->index].pairer, session->trace, locations[i]))
            status = tmill__no_memory(&session->err);
    }
    if (status == TMILL_OK) add_heading(print, count ? locations[0] : NULL);
    while (status == TMILL_OK && cli_pallas_pass(print)) {
        const tmill__location *location = NULL;
        tmill__event event;
        status = tmill__stream_next(stream, &location, &event, &session->err);
        if (!location) break;
        threads[location->index].pairer.after_gap |= tmill__stream_after_gap(stream);
        if (pairs) status = cli_pallas_follow(&threads[location->index], &event);
        if (as_stored) add_event(print, &threads[location->index], &event);
    }
    for (size_t i = 0; i < count; i++) {
        if (status == TMILL_OK) cli_pallas_finish(&threads[locations[i]->index]);
        cli_pallas_thread_free(&threads[locations[i]->index]);
    }
    tmill__stream_close(stream);
    return status == TMILL_OK ? print->status : status;
}

/* Pallas goes through the processes, and the threads of each, as they are defined. */
static int as_defined(const void *left, const void *right, void *defs) {
    const tmill__def_location *a = (*(const tmill__location *const *)left)->def;
    const tmill__def_location *b = (*(const tmill__location *const *)right)->def;
    uint32_t first = tmill__defs_place(defs, TMILL_IS_LOCATION_GROUP, a->location_group);
    uint32_t second = tmill__defs_place(defs, TMILL_IS_LOCATION_GROUP, b->location_group);
    return first != second ? TMILL_ORDER(first, second) : TMILL_ORDER(a, b);
}

static tmill_status choose_threads(tmill__session *session, const uint64_t *only, tmill__locations *chosen) {
    const tmill__locations *all = &session->selection->locations;
    if (!TMILL_RESERVE(*chosen, all->count)) return tmill__no_memory(&session->err);
    for (size_t i = 0; i < all->count; i++)
        if (!only || all->at[i]->id == *only) chosen->at[chosen->count++] = all->at[i];
    qsort_r(chosen->at, chosen->count, sizeof(const tmill__location *), as_defined, &session->trace->defs);
    if (!only || chosen->count) return TMILL_OK;
    return tmill__fail(&session->err, TMILL_ERR_ARGUMENT, session->trace->path, TMILL_NO_OFFSET,
                       "there is no thread %" PRIu64 "; \"tracemill print --definitions\" lists the locations", *only);
}

/* Takes a pass over the events of its own, whose diagnostics are dropped, since the next pass counts them again. */
static tmill_status find_span(cli_pallas *print) {
    tmill__trace *trace = print->session->trace;
    tmill__event_counts event_counts = {0};
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    tmill_status status = tmill__count_events(&print->session->run, false, &event_counts, &print->session->err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    print->first = tmill__time_ns(&trace->clock, event_counts.first);
    print->last = tmill__time_ns(&trace->clock, event_counts.last);
    if (status == TMILL_OK)
        tmill__buffer_format(&print->out, "PrintInterval(nb_intervals=%" PRIu64 ")\n", print->intervals);
    return status;
}

static tmill_status print_trace(cli_pallas *print, const tmill__locations *chosen) {
    cli_pallas_thread *threads = calloc(print->session->trace->locations.count + 1, sizeof *threads);
    if (!threads) return tmill__no_memory(&print->session->err);
    tmill_status status = print->form == PRINT_INTERVALS ? find_span(print) : TMILL_OK;
    if (print->form == PRINT_STRETCHES || print->form == PRINT_CALLS)
        tmill__buffer_text(&print->out, "Thread,Function,Start,Finish,Duration\n");
    if (!print->by_thread) status = print_threads(print, chosen->at, chosen->count, threads);
    for (size_t i = 0; print->by_thread && status == TMILL_OK && i < chosen->count; i++)
        status = print_threads(print, chosen->at + i, 1, threads);
    free(threads);
    return status;
}

/* Of several forms, the one that Pallas would take. */
static void read_flags(tmill__session *session, cli_pallas *print) {
    const char *const *given = session->given;
    if (given[VERBOSE]) session->level = TMILL_LOG_DEBUG;
    if (given[STRETCHES]) print->form = PRINT_STRETCHES;
    if (given[FOLDED]) print->form = PRINT_FOLDED;
    if (given[CALLS]) print->form = PRINT_CALLS;
    if (given[TREE]) print->form = PRINT_TREE;
    if (given[INTERVALS]) print->form = PRINT_INTERVALS;
    print->times = !given[NO_TIMES];
    print->durations = given[DURATIONS] != NULL;
    print->folds_sequences = given[FOLD_SEQUENCES] != NULL;
    print->folds_loops = given[FOLD_LOOPS] != NULL;
    print->by_thread = given[BY_THREAD] || given[THREAD] || given[TREE] || given[CALLS] || given[INTERVALS];
    print->intervals = session->values[INTERVALS].number;
}

static tmill_status run(tmill__session *session) {
    cli_pallas print = {.session = session};
    tmill__locations chosen = {0};
    read_flags(session, &print);
    tmill_status status = tmill__open_trace(session, session->operands[0]);
    if (status == TMILL_OK)
        status = choose_threads(session, session->given[THREAD] ? &session->values[THREAD].number : NULL, &chosen);
    if (status == TMILL_OK) status = (print.form == PRINT_TREE ? cli_pallas_trees : print_trace)(&print, &chosen);
    /* What came before any damage is shown too. */
    if (print.status == TMILL_OK) print.status = tmill__write_stdout(session, &print.out);
    free(print.out.at);
    free(chosen.at);
    return print.status == TMILL_OK ? status : print.status;
}

const tmill__command cli_pallas_print = {.name = "pallas_print",
                                         .usage = "[OPTIONS] TRACE",
                                         .summary = "Show the events of any trace in Pallas's words",
                                         TMILL_OPTIONS(options),
                                         .shared = TMILL_TAKES_SALVAGE,
                                         TMILL_OPERANDS(1, 1),
                                         .is_tool = true,
                                         .run = run};
