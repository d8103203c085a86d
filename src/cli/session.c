#include "cli/session.h"

#include "base/text.h"
#include "formats/registry/formats.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { DAMAGE_SHOWN = 10 };

static atomic_int caught_signal;

static void on_progress(void *context, uint64_t done, uint64_t total) {
    cli_session *session = context;
    if (session->level >= CLI_WARN && cli_is_leader(session)) cli_progress_show(&session->progress, done, total);
}

static void on_thread_done(void *context, unsigned thread, uint64_t locations, uint64_t events) {
    cli_session *session = context;
    cli_log(session, CLI_DEBUG, "thread %u read %" PRIu64 " events and finished %" PRIu64 " locations", thread, events,
            locations);
    if (!TMILL_PUSH(session->work, (cli_thread_work){locations, events})) cli_log(session, CLI_WARN, "out of memory");
}

static void on_share_chosen(void *context, const tmill__locations *share) {
    cli_session *session = context;
    tmill__buffer ids = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; session->level >= CLI_DEBUG && i < share->count; i++) {
        bytes += share->at[i]->estimated_bytes;
        tmill__buffer_format(&ids, " %" PRIu64, share->at[i]->id);
    }
    cli_log(session, CLI_DEBUG, "rank %u of %u reads %zu of %zu locations, %" PRIu64 " bytes:%s",
            session->run.rank_group->rank, session->run.rank_group->size, share->count,
            session->selection.locations.count, bytes, tmill__buffer_string(&ids));
    free(ids.at);
}

void cli_session_start(cli_session *session, const char *prefix, const char *name) {
    *session = (cli_session){.level = CLI_WARN, .started = cli_seconds()};
    snprintf(session->command, sizeof session->command, "%s%s", prefix, name);
    session->run = (tmill__run){
        .selection = &session->selection,
        .threads = tmill__usual_threads(),
        .progress = on_progress,
        .thread_done = on_thread_done,
        .share_chosen = on_share_chosen,
        .context = session,
    };
}

void cli_session_end(cli_session *session) {
    cli_branch_end(session);
    tmill__filter_free(&session->filter);
}

void cli_branch_start(cli_session *branch, const cli_session *parent, const char *subject) {
    *branch = *parent; /* the filter's names stay the parent's */
    branch->subject = subject;
    branch->run.selection = &branch->selection;
    branch->run.context = branch;
}

void cli_branch_end(cli_session *branch) {
    tmill__selection_free(&branch->selection);
    tmill__trace_close(branch->trace);
    free(branch->work.at);
}

tmill_status cli_open(cli_session *session, const char *path) {
    const tmill__pool *warnings = &session->selection.warnings;
    tmill_status status =
        session->format ? tmill__trace_open_as(session->format, path, &session->opening, &session->trace, &session->err)
                        : tmill__trace_open(path, &session->opening, &session->trace, &session->err);
    if (status == TMILL_OK)
        status = tmill__select(&session->selection, session->trace, &session->filter, &session->err);
    status = tmill__ranks_agree(session->run.rank_group, status, &session->err);
    if (status != TMILL_OK) return status;
    cli_log(session, CLI_INFO, "reading %zu locations of %s", session->selection.locations.count, session->trace->path);
    for (uint32_t i = 0; i < tmill__pool_count(warnings); i++)
        cli_log(session, CLI_WARN, "%s", tmill__pool_text(warnings, i));
    cli_progress_start(&session->progress);
    return TMILL_OK;
}

static void on_signal(int number) { caught_signal = number; }

void cli_catch_signals(cli_session *session) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    fflush(stdout); /* a closed pipe must end the program before it has changed anything */
    session->run.cancel = &caught_signal;
    if (session->trace) session->trace->cancel = &caught_signal;
    for (size_t i = 0; i < TMILL_COUNT(numbers); i++)
        if (signal(numbers[i], on_signal) == SIG_IGN) signal(numbers[i], SIG_IGN); /* as under nohup */
}

void cli_pass_on_signal(void) {
    if (!caught_signal) return;
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

static void say(cli_session *session, unsigned level, const char *format, va_list arguments) {
    static const char *const plain[] = {"", "error", "warning", "info", "debug"};
    static const char *const bracketed[] = {"", "ERROR", "WARN", "INFO", "DEBUG"};
    static const char *const colours[] = {"", "\033[31m", "\033[33m", "\033[32m", "\033[36m"};
    char *message = NULL;
    tmill__buffer line = {0};
    if (level < CLI_DEBUG && !cli_is_leader(session)) return;
    if (level > session->level || vasprintf(&message, format, arguments) < 0) return;
    FILE *to = session->bracketed_log && level > CLI_ERROR ? stdout : stderr;
    bool colour = isatty(fileno(to)) && !getenv("NO_COLOR");
    cli_progress_clear(&session->progress);
    tmill__buffer_format(&line, session->bracketed_log ? "%s[%s]%s " : "tracemill: %s%s:%s ",
                         colour ? colours[level] : "", (session->bracketed_log ? bracketed : plain)[level],
                         colour ? "\033[0m" : "");
    if (session->subject && level == CLI_WARN) {
        tmill__add_printable(&line, session->subject);
        tmill__buffer_text(&line, ": ");
    }
    tmill__add_printable(&line, message);
    fprintf(to, "%s\n", tmill__buffer_string(&line));
    free(line.at);
    free(message);
}

void cli_log(cli_session *session, unsigned level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(session, level, format, arguments);
    va_end(arguments);
}

int cli_usage(cli_session *session, const char *format, ...) {
    va_list arguments;
    session->level = TMILL_MAX(session->level, CLI_ERROR);
    va_start(arguments, format);
    say(session, CLI_ERROR, format, arguments);
    va_end(arguments);
    if (cli_is_leader(session)) fprintf(stderr, "See \"%s --help\".\n", session->command);
    return CLI_USAGE;
}

tmill_status cli_write_stdout(cli_session *session, tmill__buffer *text) {
    size_t size = text->count;
    if (text->failed) return tmill__no_memory(&session->err);
    text->count = 0;
    cli_progress_clear(&session->progress);
    fflush(stdout);
    return tmill__write_all(STDOUT_FILENO, "standard output", text->at, size, &session->err);
}

typedef struct {
    cli_session *session;
    uint32_t damaged;
} warning;

static void warn(void *context, bool damage, const char *line) {
    warning *self = context;
    uint32_t places = tmill__pool_count(&self->session->trace->diagnostics.damage);
    if (!damage || ++self->damaged <= DAMAGE_SHOWN)
        cli_log(self->session, CLI_WARN, "%s%s", damage ? "salvaged: " : "", line);
    else if (self->damaged == places)
        cli_log(self->session, CLI_WARN, "salvaged: %u more damaged places, which \"tracemill check\" lists",
                places - DAMAGE_SHOWN);
}

void cli_warn_if_lossy(cli_session *session) {
    int64_t error = session->trace->max_error_ns;
    if (error) cli_log(session, CLI_WARN, "the trace is lossy: each time may be off by %" PRId64 " ns", error);
}

tmill_status cli_print_warnings(cli_session *session, tmill_error *err) {
    return tmill__diagnostics_read(&session->trace->diagnostics, warn, &(warning){session, 0}, err);
}

int cli_finish(cli_session *session, tmill_status status) {
    cli_progress_clear(&session->progress);
    if (status == TMILL_OK && session->trace) status = cli_print_warnings(session, &session->err);
    if (status == TMILL_OK) {
        cli_log(session, CLI_INFO, "done in %.3f s", cli_seconds() - session->started);
        return CLI_OK;
    }
    char text[TMILL_ERROR_TEXT];
    const char *advice = "";
    if (status == TMILL_ERR_DAMAGED && !session->opening.salvage) advice = "; --salvage reads all that is sound";
    if (status == TMILL_ERR_EXISTS) advice = "; --force replaces it";
    if (status == TMILL_ERR_NOMEM)
        tmill__run_check(&session->run, &session->err); /* as a lost rank looks to a rank group */
    tmill__error_text(&session->err, text);
    cli_log(session, CLI_ERROR, "%s%s", text, advice);
    return CLI_FAILURE;
}
