/* The command line as the front of a session: its messages, progress, signals and exit status. */
#ifndef TMILL_CLI_TERMINAL_H
#define TMILL_CLI_TERMINAL_H

#include "cli/progress.h"
#include "commands/command.h"

enum { CLI_OK = 0, CLI_FAILURE = 1, CLI_USAGE = 2 };

typedef struct cli_thread_work {
    uint64_t locations, events;
} cli_thread_work;

typedef struct cli_terminal {
    tmill__session session; /* the first member, for cli_terminal_of() */
    char **argv;            /* the program's, as it was started */
    cli_progress progress;
    double started;
    TMILL_ARRAY(cli_thread_work) work;
} cli_terminal;

void cli_terminal_start(cli_terminal *terminal, const tmill__command *command, char **argv);
void cli_terminal_end(cli_terminal *terminal);
cli_terminal *cli_terminal_of(tmill__session *session);

/* What the user types before a command's name. */
static inline const char *cli_program_words(const tmill__command *command) {
    return command->is_tool ? "tracemill as" : "tracemill";
}

/* Whether this process is alone or the first rank, which prints for all. */
static inline bool cli_is_leader(const tmill__session *session) { return tmill__is_leader(session->run.rank_group); }

/* Logs the failure in session->err, or else what was untidy in the traces. Returns the exit status. */
int cli_finish(tmill__session *session, tmill_status status);

/* For a command that has printed its own last words: ends it with this exit status and no further message. */
static inline tmill_status cli_exit_with(tmill__session *session, int exit_status) {
    session->exit_status = exit_status;
    session->warnings_logged = true;
    return TMILL_OK;
}

/* Ends the program by the signal that was caught, if one was. */
void cli_pass_on_signal(void);

#endif
