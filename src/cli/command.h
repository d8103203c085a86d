/* Running a command from the program's arguments. */
#ifndef TMILL_CLI_COMMAND_H
#define TMILL_CLI_COMMAND_H

#include "cli/terminal.h"

/* The commands that make sense only in a program of their own, and the stand-ins for other tools. */
extern const tmill__command cli_view, cli_record, cli_fastotf2, cli_otf_profiler, cli_pallas_print, cli_otfmerge,
    cli_otf2vtf, cli_otf2sqlite, cli_prof_py;

/* Reads the program's arguments after argv[skipped], runs the command and returns the exit status. */
int cli_run_command(const tmill__command *command, char **argv, int skipped);

/* The same for the command that the arguments name. There is at least one. */
int cli_dispatch(int argc, char **argv);

/* As tmill__option_at(), for the options of the command line. The slot CLI_HELP_SLOT is --help. */
enum { CLI_HELP_SLOT = TMILL_OPTION_SLOTS, CLI_SLOTS };
const tmill__option *cli_option_at(const tmill__command *command, unsigned slot);

static inline bool cli_value_is_optional(const tmill__option *option) { return option->value && *option->value == '['; }

/* Each prints to stdout. `commands` ends with NULL. Completion is false for a shell that it does not know. */
void cli_show_help(const tmill__command *command);
bool cli_show_completion(const char *shell, const tmill__command *const *commands);

#endif
