/* The table of commands, and choosing one by the arguments. */
#include "cli/command.h"

#include <stdio.h>

/* clang-format off */
static const tmill__command *const commands[] = {
    TMILL_COMMANDS(TMILL_COMMAND_ADDRESS) &cli_view, &cli_record,
    &cli_fastotf2, &cli_otf_profiler, &cli_pallas_print, &cli_otfmerge, &cli_otf2vtf, &cli_otf2sqlite, &cli_prof_py,
    NULL};
/* clang-format on */

static const tmill__command *find(const char *name, bool is_tool) {
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->is_tool == is_tool && !strcmp(commands[i]->name, name)) return commands[i];
    return NULL;
}

static int show_help(FILE *to) {
    fputs("Usage: tracemill COMMAND [OPTIONS]\nRecords, converts, profiles and diagnoses the execution traces of "
          "parallel "
          "programs.\n\n",
          to);
    for (size_t i = 0; commands[i]; i++)
        fprintf(to, "  %s%-*s  %s\n", commands[i]->is_tool ? "as " : "", commands[i]->is_tool ? 17 : 20,
                commands[i]->name, commands[i]->summary);
    fputs("\n\"tracemill COMMAND --help\" lists a command's options; \"tracemill --version\" shows the version.\n"
          "\"tracemill --completion bash|zsh\" prints a script for the shell's completion.\n",
          to);
    return to == stdout ? CLI_OK : CLI_USAGE;
}

static bool is_help(const char *word) {
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

int cli_dispatch(int argc, char **argv) {
    const tmill__command *command = find(basename(argv[0]), true); /* called through a link with a tool's name */
    if (command) return cli_run_command(command, argv, 0);
    bool is_tool = argc > 1 && !strcmp(argv[1], "as");
    int at = 1 + is_tool;
    if (at == argc) return show_help(stderr);
    if (is_help(argv[at])) return show_help(stdout);
    if (!strcmp(argv[at], "--version")) return puts("tracemill " TMILL_VERSION), CLI_OK;
    if (!strcmp(argv[at], "--completion"))
        return argc == at + 2 && cli_show_completion(argv[at + 1], commands) ? CLI_OK : show_help(stderr);
    command = find(argv[at], is_tool);
    if (command) return cli_run_command(command, argv, at);
    fprintf(stderr, "tracemill: error: unknown %s \"%s\"\n", is_tool ? "tool" : "command", argv[at]);
    return show_help(stderr);
}
