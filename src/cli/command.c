/* A command's table of options as getopt reads it, and as --help shows it. */
#include "cli/command.h"

#include "cli/launch_roll_call.h"

#include <getopt.h>
#include <stdio.h>

enum { FIRST_CODE = 256 }; /* getopt's code for a long option is this plus its slot */

const tmill__option *cli_option_at(const tmill__command *command, unsigned slot) {
    static const tmill__option help = {"help", 'h', NULL, "show this help", TMILL_FLAG};
    const tmill__option *option = slot == CLI_HELP_SLOT ? &help : tmill__option_at(command, slot);
    return option && !option->library_only ? option : NULL;
}

void cli_show_help(const tmill__command *command) {
    printf("Usage: %s %s %s\n%s.\n\n", cli_program_words(command), command->name, command->usage, command->summary);
    for (unsigned slot = 0; slot < CLI_SLOTS; slot++) {
        const tmill__option *option = cli_option_at(command, slot);
        if (!option || !option->help) continue;
        int width = printf("  ");
        if (option->letter) width += printf("-%c%s", option->letter, option->name ? ", " : "");
        if (option->name) width += printf("%s%s", tmill__dashes(command, option), option->name);
        if (option->value) width += printf("%s%s", cli_value_is_optional(option) ? "" : " ", option->value);
        printf("%*s  %s\n", TMILL_MAX(28 - width, 0), "", option->help);
    }
}

typedef struct {
    struct option names[CLI_SLOTS + 1];
    char letters[2 * CLI_SLOTS + 3];
    unsigned slot_of_letter[FIRST_CODE];
} getopt_tables;

static void fill_tables(const tmill__command *command, getopt_tables *tables) {
    *tables = (getopt_tables){.letters = "-:"};
    struct option *name = tables->names;
    char *letter = strchr(tables->letters, '\0');
    for (unsigned slot = 0; slot < CLI_SLOTS; slot++) {
        const tmill__option *option = cli_option_at(command, slot);
        if (!option) continue;
        const int kind = !option->value                  ? no_argument
                         : cli_value_is_optional(option) ? optional_argument
                                                         : required_argument;
        if (option->name) *name++ = (struct option){option->name, kind, NULL, (int)(FIRST_CODE + slot)};
        if (!option->letter) continue;
        tables->slot_of_letter[(unsigned char)option->letter] = slot;
        *letter++ = option->letter;
        if (option->value) *letter++ = ':';
    }
}

/* getopt takes abbreviations, which a later option could make ambiguous. */
static bool is_spelled_out(const char *argument, const char *name) {
    argument += strspn(argument, "-");
    return strcspn(argument, "=") == strlen(name);
}

/* Refuses the names "-" and "~/...", which users never mean as the name of a file. */
static tmill_status check_output(tmill__session *session, const char *path) {
    if (!strcmp(path, "-")) return tmill__usage(session, "-o takes a file; what can go to stdout does so without it");
    if (strncmp(path, "~/", 2) != 0) return TMILL_OK;
    return tmill__usage(session, "the shell did not expand the ~ in %s; write $HOME", path);
}

/* Gathers the operands at the start of `argv`. Stops at --help. */
static tmill_status read_arguments(tmill__session *session, int argc, char **argv, bool *wants_help) {
    const tmill__command *command = session->command;
    getopt_tables tables;
    fill_tables(command, &tables);
    optind = 0; /* starts getopt afresh, since a process may run several commands */
    for (int code = 0, place = 1; code >= 0; place = optind) {
        code = (command->is_tool ? getopt_long_only : getopt_long)(argc, argv, tables.letters, tables.names, NULL);
        if (code == 1) argv[++session->operand_count] = optarg;
        if (code <= 1) continue;
        const unsigned slot = code < FIRST_CODE ? tables.slot_of_letter[code] : (unsigned)code - FIRST_CODE;
        const tmill__option *option = cli_option_at(command, slot);
        const char *value = optarg ? optarg : "";
        if (code == ':') return tmill__usage(session, "%s needs a value", argv[place]);
        if (code == '?' || (code >= FIRST_CODE && !is_spelled_out(argv[place], option->name)))
            return tmill__usage(session, "unknown option %s", argv[place]);
        if (slot == CLI_HELP_SLOT) return *wants_help = true, TMILL_OK;
        tmill_status status = !command->is_tool && option->letter == 'o' ? check_output(session, value) : TMILL_OK;
        if (status == TMILL_OK) status = tmill__take_option(session, slot, value);
        if (status != TMILL_OK) return status;
    }
    while (optind < argc) argv[++session->operand_count] = argv[optind++];
    session->operands = argv + 1;
    if (session->operand_count < command->least_operands)
        return tmill__usage(session, "expected %s %s %s", cli_program_words(command), command->name, command->usage);
    if (session->operand_count > command->most_operands)
        return tmill__usage(session, "unexpected argument %s", session->operands[command->most_operands]);
    return TMILL_OK;
}

static tmill_status read_and_run(tmill__session *session, int argc, char **argv) {
    bool wants_help = false;
    tmill_status status = read_arguments(session, argc, argv, &wants_help);
    if (wants_help) cli_show_help(session->command);
    const bool is_for_each_rank = session->command == &cli_record || session->command == &cli_view;
    if (status != TMILL_OK || wants_help || (!is_for_each_rank && !cli_join(session))) return status;
    status = tmill__finish_options(session);
    return status == TMILL_OK ? session->command->run(session) : status;
}

int cli_run_command(const tmill__command *command, char **argv, int skipped) {
    cli_terminal terminal;
    int count = 0;
    while (argv[skipped + count]) count++;
    char **words = calloc((size_t)count + 1, sizeof *words); /* a copy, since reading the arguments reorders them */
    if (!words) return perror("tracemill"), CLI_FAILURE;
    memcpy(words, argv + skipped, (size_t)count * sizeof *words);
    cli_terminal_start(&terminal, command, argv);
    const int exit_status = cli_finish(&terminal.session, read_and_run(&terminal.session, count, words));
    cli_roll_call_end(exit_status);
    cli_leave(&terminal.session);
    cli_terminal_end(&terminal);
    free(words);
    return exit_status;
}
