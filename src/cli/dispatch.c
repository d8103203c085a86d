/* The table of commands, and choosing one by the arguments. */
#include "cli/command.h"

#include <stdio.h>

static const cli_command *const commands[] = {
    &cli_info,         &cli_print,        &cli_check,    &cli_convert, &cli_profile,    &cli_analyze,
    &cli_diff,         &cli_view,         &cli_report,   &cli_record,  &cli_config,     &cli_fastotf2,
    &cli_otf_profiler, &cli_pallas_print, &cli_otfmerge, &cli_otf2vtf, &cli_otf2sqlite, &cli_prof_py};

static const cli_command *find(const char *name, bool is_tool) {
    for (size_t i = 0; i < TMILL_COUNT(commands); i++)
        if (commands[i]->is_tool == is_tool && !strcmp(commands[i]->name, name)) return commands[i];
    return NULL;
}

static int show_help(FILE *to) {
    fputs("Usage: tracemill COMMAND [OPTIONS]\nReads, converts and profiles the execution traces of parallel "
          "programs.\n\n",
          to);
    for (size_t i = 0; i < TMILL_COUNT(commands); i++)
        fprintf(to, "  %s%-*s  %s\n", commands[i]->is_tool ? "as " : "", commands[i]->is_tool ? 17 : 20,
                commands[i]->name, commands[i]->summary);
    fputs("\n\"tracemill COMMAND --help\" lists a command's options; \"tracemill --version\" shows the version.\n", to);
    return to == stdout ? CLI_OK : CLI_USAGE;
}

static bool is_help(const char *word) {
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

int cli_dispatch(int argc, char **argv) {
    const cli_command *command = find(basename(argv[0]), true); /* called through a link with a tool's name */
    if (command) return cli_run_command(command, argv, 0);
    bool is_tool = argc > 1 && !strcmp(argv[1], "as");
    int at = 1 + is_tool;
    if (at == argc) return show_help(stderr);
    if (is_help(argv[at])) return show_help(stdout);
    if (!strcmp(argv[at], "--version")) return puts("tracemill " TMILL_VERSION), CLI_OK;
    command = find(argv[at], is_tool);
    if (command) return cli_run_command(command, argv, at);
    fprintf(stderr, "tracemill: error: unknown %s \"%s\"\n", is_tool ? "tool" : "command", argv[at]);
    return show_help(stderr);
}
