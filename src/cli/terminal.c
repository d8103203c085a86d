#include "cli/terminal.h"

#include "base/text.h"

#include <assert.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int caught_signal;

static void on_progress(void *context, uint64_t done, uint64_t total) {
    tmill__session *session = context;
    if (session->level >= TMILL_LOG_WARN && cli_is_leader(session))
        cli_progress_show(&cli_terminal_of(session)->progress, done, total);
}

static void on_thread_done(void *context, unsigned thread, uint64_t locations, uint64_t events) {
    tmill__session *session = context;
    cli_terminal *terminal = cli_terminal_of(session);
    tmill__log(session, TMILL_LOG_DEBUG, "thread %u read %" PRIu64 " events and finished %" PRIu64 " locations", thread,
               events, locations);
    if (!TMILL_PUSH(terminal->work, (cli_thread_work){locations, events}))
        tmill__log(session, TMILL_LOG_WARN, "out of memory");
}

static void on_share_chosen(void *context, const tmill__locations *share) {
    tmill__session *session = context;
    tmill__buffer ids = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; session->level >= TMILL_LOG_DEBUG && i < share->count; i++) {
        bytes += share->at[i]->estimated_bytes;
        tmill__buffer_format(&ids, " %" PRIu64, share->at[i]->id);
    }
    tmill__log(session, TMILL_LOG_DEBUG, "rank %u of %u reads %zu of %zu locations, %" PRIu64 " bytes:%s",
               session->run.rank_group->rank, session->run.rank_group->size, share->count,
               session->selection->locations.count, bytes, tmill__buffer_string(&ids));
    free(ids.at);
}

static void on_signal(int number) { caught_signal = number; }

static void catch_signals(tmill__session *session) {
    /* Batch systems announce the end of a job's time with those from SIGUSR1 on. */
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM};
    fflush(stdout); /* a closed pipe must end the program before it has changed anything */
    session->run.cancel = &caught_signal;
    /* A signal stays ignored, as under nohup, or stays with its handler, such as a fuzzer's timer. */
    for (size_t i = 0; i < TMILL_COUNT(numbers); i++) {
        struct sigaction present;
        if (!sigaction(numbers[i], NULL, &present) && present.sa_handler == SIG_DFL) signal(numbers[i], on_signal);
    }
}

void cli_pass_on_signal(void) {
    if (!caught_signal) return;
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

static void print_message(tmill__session *session, tmill__log_level level, const char *message) {
    static const char *const plain[] = {"", "error", "warning", "info", "debug"};
    static const char *const capitals[] = {"", "ERROR", "WARN", "INFO", "DEBUG"};
    static const char *const colours[] = {"", "\033[31m", "\033[33m", "\033[32m", "\033[36m"};
    const bool bracketed = session->command->bracketed_log;
    tmill__buffer line = {0};
    FILE *to = bracketed && level > TMILL_LOG_ERROR ? stdout : stderr;
    bool colour = isatty(fileno(to)) && !getenv("NO_COLOR");
    cli_progress_clear(&cli_terminal_of(session)->progress);
    tmill__buffer_format(&line, bracketed ? "%s[%s]%s " : "tracemill: %s%s:%s ", colour ? colours[level] : "",
                         (bracketed ? capitals : plain)[level], colour ? "\033[0m" : "");
    tmill__add_printable(&line, message);
    fprintf(to, "%s\n", tmill__buffer_string(&line));
    free(line.at);
}

static void start_progress(tmill__session *session) {
    cli_progress_clear(&cli_terminal_of(session)->progress);
    cli_progress_start(&cli_terminal_of(session)->progress);
}

static void before_stdout(tmill__session *session) {
    cli_progress_clear(&cli_terminal_of(session)->progress);
    fflush(stdout);
}

static const tmill__front front = {print_message, start_progress, before_stdout, catch_signals};

cli_terminal *cli_terminal_of(tmill__session *session) {
    assert(session->front == &front);
    return (cli_terminal *)session;
}

void cli_terminal_start(cli_terminal *terminal, const tmill__command *command, char **argv) {
    tmill__run *run = &terminal->session.run;
    *terminal = (cli_terminal){.argv = argv, .started = cli_seconds()};
    tmill__session_start(&terminal->session, command, &front);
    run->progress = on_progress;
    run->thread_done = on_thread_done;
    run->share_chosen = on_share_chosen;
}

void cli_terminal_end(cli_terminal *terminal) {
    tmill__session_end(&terminal->session);
    free(terminal->work.at);
}

static int report_usage(tmill__session *session) {
    const tmill__command *command = session->command;
    session->level = TMILL_MAX(session->level, TMILL_LOG_ERROR);
    tmill__log(session, TMILL_LOG_ERROR, "%s", session->err.message);
    if (cli_is_leader(session)) fprintf(stderr, "See \"%s %s --help\".\n", cli_program_words(command), command->name);
    return command->usage_fails ? CLI_FAILURE : CLI_USAGE;
}

int cli_finish(tmill__session *session, tmill_status status) {
    cli_terminal *terminal = cli_terminal_of(session);
    cli_progress_clear(&terminal->progress);
    if (status == TMILL_OK) status = tmill__log_warnings(session);
    if (status == TMILL_OK && session->trace && !session->exit_status)
        tmill__log(session, TMILL_LOG_INFO, "done in %.3f s", cli_seconds() - terminal->started);
    if (status == TMILL_OK) return session->exit_status;
    if (session->wrong_usage) return report_usage(session);
    char text[TMILL_ERROR_TEXT];
    const char *advice = "";
    if (status == TMILL_ERR_DAMAGED && !session->opening.salvage) advice = "; --salvage reads all that is sound";
    if (status == TMILL_ERR_EXISTS) advice = "; --force replaces it";
    /* A rank that was lost to a signal looks like a lack of memory to the others, so the signal is named instead. */
    if (status == TMILL_ERR_NOMEM) tmill__run_check(&session->run, &session->err);
    tmill__error_text(&session->err, text);
    tmill__log(session, TMILL_LOG_ERROR, "%s%s", text, advice);
    return CLI_FAILURE;
}
