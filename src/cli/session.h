/* One run of a command: its settings, its trace, and what it tells the user. */
#ifndef TMILL_CLI_SESSION_H
#define TMILL_CLI_SESSION_H

#include "cli/progress.h"
#include "engine/scan.h"

enum { CLI_OK = 0, CLI_FAILURE = 1, CLI_USAGE = 2 };
enum { CLI_SILENT, CLI_ERROR, CLI_WARN, CLI_INFO, CLI_DEBUG };
enum { CLI_MAX_OPTIONS = 24 };

typedef struct cli_thread_work {
    uint64_t locations, events;
} cli_thread_work;

typedef struct cli_session {
    char command[64];                   /* as the user would type it */
    const char *given[CLI_MAX_OPTIONS]; /* the command's own options: NULL if absent, empty for a flag */
    char **argv;                        /* the program's, as it was started */
    char **operands;
    unsigned operand_count;

    const tmill__format *format; /* NULL to recognise it */
    tmill__open_options opening;
    tmill__filter filter;
    bool force, threads_given;
    unsigned level;
    bool bracketed_log;  /* "[INFO] text" on stdout */
    const char *subject; /* the trace that its warnings name; NULL if there is only one */

    tmill__trace *trace;
    tmill__selection selection;
    tmill__run run;
    tmill_error err;
    cli_progress progress;
    double started;
    TMILL_ARRAY(cli_thread_work) work;
} cli_session;

void cli_session_start(cli_session *session, const char *prefix, const char *name);
void cli_session_end(cli_session *session);

/* A session for one of a command's several traces, with the options of `parent`, which has opened none. */
void cli_branch_start(cli_session *branch, const cli_session *parent, const char *subject);
void cli_branch_end(cli_session *branch);

/* Whether this process is alone or the first rank, which speaks for all. */
static inline bool cli_is_leader(const cli_session *session) { return tmill__is_leader(session->run.rank_group); }

/* Opens the trace and applies the filters. */
tmill_status cli_open(cli_session *session, const char *path);

/* From here on a signal cancels the job, so that its output can be removed before the program ends. */
void cli_catch_signals(cli_session *session);

/* Ends the program by the signal that was caught, if one was. */
void cli_pass_on_signal(void);

/* For a command whose verdicts turn on short times. */
void cli_warn_if_lossy(cli_session *session);

/* Warns of what was untidy in the open trace. */
tmill_status cli_print_warnings(cli_session *session, tmill_error *err);

/* Reports the failure in session->err, or else what was untidy in the trace. Returns the exit status. */
int cli_finish(cli_session *session, tmill_status status);

void cli_log(cli_session *session, unsigned level, const char *format, ...) TMILL_PRINTF(3, 4);

/* Reports wrong usage, and returns CLI_USAGE. */
int cli_usage(cli_session *session, const char *format, ...) TMILL_PRINTF(2, 3);

/* Writes and empties `text`. */
tmill_status cli_write_stdout(cli_session *session, tmill__buffer *text);

#endif
