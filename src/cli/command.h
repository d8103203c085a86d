/* What a command is, and how its arguments are read. */
#ifndef TMILL_CLI_COMMAND_H
#define TMILL_CLI_COMMAND_H

#include "cli/session.h"

typedef struct cli_option {
    const char *name;  /* may be NULL if there is a letter */
    char letter;       /* or 0 */
    const char *value; /* what to call its value, like "[=BOOL]" if it may be left out; NULL for a flag */
    const char *help;  /* NULL to leave it out of the help */
} cli_option;

/* The sets of shared options. */
enum {
    CLI_THREADS = 1 << 0,
    CLI_SALVAGE = 1 << 1,
    CLI_FILTERS = 1 << 2,
    CLI_FORCE = 1 << 3,
    CLI_LOG = 1 << 4,
    CLI_READING = CLI_THREADS | CLI_SALVAGE | CLI_FILTERS | CLI_LOG
};

typedef struct cli_command {
    const char *name, *usage, *summary;
    const cli_option *options; /* its own; their values land in session->given */
    size_t option_count;
    unsigned shared;
    unsigned least_operands, most_operands;
    bool is_tool;     /* another tool's flags, where one dash may start a long option */
    bool shares_work; /* among the ranks of an MPI launch */
    bool usage_fails; /* with exit status 1, as its original does */
    int (*run)(cli_session *session);
} cli_command;

/* Reads the program's arguments after argv[skipped], runs the command and returns the exit status. */
int cli_run_command(const cli_command *command, char **argv, int skipped);

/* The same for the command that the arguments name. There is at least one. */
int cli_dispatch(int argc, char **argv);

/* Each reports wrong usage and returns false if the text is not right. */
bool cli_number(cli_session *session, const char *option, const char *text, uint64_t least, uint64_t most,
                uint64_t *out);
bool cli_duration(cli_session *session, const char *option, const char *text, int64_t *ns);
bool cli_percent(cli_session *session, const char *option, const char *text, double most, double *out);
bool cli_prefix(cli_session *session, const char *text, tmill__path out); /* drops an ending such as .json */

/* `choices` is like "a|b|c", matched in any letter case. *out stays as it is if `text` is NULL. */
bool cli_choice(cli_session *session, const char *option, const char *text, const char *choices, unsigned *out);

/* Adds the trimmed items of a comma list. */
bool cli_list(cli_session *session, const char *text, tmill__pool *items);
bool cli_exclude(cli_session *session, const char *pattern);

extern const cli_command cli_info, cli_print, cli_check, cli_convert, cli_profile, cli_analyze, cli_diff, cli_view,
    cli_report, cli_record, cli_config;
extern const cli_command cli_fastotf2, cli_otf_profiler, cli_pallas_print, cli_otfmerge, cli_otf2vtf, cli_otf2sqlite,
    cli_prof_py;

#endif
