/* The completion scripts for bash and zsh, written from the commands' tables of options. */
#include "cli/command.h"

#include "settings/values.h"

#include <stdio.h>

/* Follows the function _tracemill_words, which show_bash() writes. */
static const char bash_code[] = "_tracemill() {\n"
                                "    local word=$2 before=$3 command=${COMP_WORDS[1]} first=2 words\n"
                                "    [[ $command == as ]] && command=\"as ${COMP_WORDS[2]}\" first=3\n"
                                "    # Bash cuts --flag=value into three words.\n"
                                "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
                                "    [[ $word == = ]] && word=\n"
                                "    if ((COMP_CWORD < first)); then\n"
                                "        words=$(_tracemill_words \"${COMP_WORDS[*]:1:COMP_CWORD-1}\")\n"
                                "    elif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *\" -- \"* ]]; then\n"
                                "        words=/file\n"
                                "    elif ! words=$(_tracemill_words \"$command $before\"); then\n"
                                "        words=/file\n"
                                "        [[ $word == -* ]] && words=$(_tracemill_words \"$command\")\n"
                                "    fi\n"
                                "    COMPREPLY=()\n"
                                "    case $words in\n"
                                "    /file) compopt -o default ;;\n"
                                "    /directory) compopt -o dirnames ;;\n"
                                "    *) mapfile -t COMPREPLY < <(IFS=' ' compgen -W \"$words\" -- \"$word\") ;;\n"
                                "    esac\n"
                                "}\n"
                                "complete -F _tracemill tracemill";

/* Follows the arrays `commands` and `tools`, and leaves the name of the one that was typed in $command. */
static const char zsh_code[] = "((CURRENT == 2)) && { _describe command commands; return }\n"
                               "shift words; ((CURRENT--))\n"
                               "if [[ $command == as ]]; then\n"
                               "    ((CURRENT == 2)) && { _describe tool tools; return }\n"
                               "    shift words; ((CURRENT--)); command+=\" $words[1]\"\n"
                               "fi";

/* One spelling of an option, such as -o or --output. */
typedef struct {
    const tmill__option *option;
    char text[64];
} flag;

/* Steps through a command's flags. *next starts as 0. */
static bool next_flag(const tmill__command *command, unsigned *next, flag *out) {
    while (*next < 2 * CLI_SLOTS) {
        const bool is_long = *next % 2;
        const tmill__option *option = out->option = cli_option_at(command, (*next)++ / 2);
        if (!option || !option->help || (is_long ? !option->name : !option->letter)) continue;
        if (is_long)
            snprintf(out->text, sizeof out->text, "%s%s", tmill__dashes(command, option), option->name);
        else
            snprintf(out->text, sizeof out->text, "-%c", option->letter);
        return true;
    }
    return false;
}

/* Prints within single quotes, with a backslash before each of the `special` characters. */
static void put_quoted(const char *text, const char *special) {
    for (; *text; text++) *text == '\'' ? printf("'\"'\"'") : printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* Prints what a value may be: the shell's word for files or for folders, or else the choices between two texts. */
static void put_values(const tmill__option *option, const char *files, const char *folders, const char *before,
                       const char *after) {
    if (tmill__parse_choice(option->value, "FILE|OUT|PREFIX|TRACE", &(unsigned){0})) {
        fputs(files, stdout);
    } else if (!strcmp(option->value, "DIR")) {
        fputs(folders, stdout);
    } else {
        fputs(option->choices ? before : "", stdout);
        for (const char *at = option->choices; at && *at; at++) putchar(*at == '|' ? ' ' : *at);
        fputs(option->choices ? after : " ", stdout);
    }
}

static void show_bash(const tmill__command *const *commands) {
    puts("# The words that may follow a command, or its flag. It fails for a flag that takes no value.\n"
         "_tracemill_words() {\n    case $1 in");
    for (int tools = 0; tools < 2; tools++) {
        fputs(tools ? "    as) echo '" : "    '') echo 'as --help --version", stdout);
        for (const tmill__command *const *at = commands; *at; at++)
            if ((*at)->is_tool == tools) printf(" %s", (*at)->name);
        puts("' ;;");
    }
    for (; *commands; commands++) {
        const char *as = (*commands)->is_tool ? "as " : "", *name = (*commands)->name;
        flag each;
        printf("    '%s%s') echo '", as, name);
        for (unsigned next = 0; next_flag(*commands, &next, &each);) printf(" %s", each.text);
        puts("' ;;");
        for (unsigned next = 0; next_flag(*commands, &next, &each);) {
            if (!each.option->value || cli_value_is_optional(each.option)) continue;
            printf("    '%s%s %s') echo '", as, name, each.text);
            put_values(each.option, "/file", "/directory", "", "");
            puts("' ;;");
        }
    }
    printf("    *) return 1 ;;\n    esac\n}\n\n%s\n", bash_code);
}

/* Prints one flag as _arguments wants it. */
static void put_zsh_flag(const flag *each) {
    const tmill__option *option = each->option;
    const char *joint = cli_value_is_optional(option) ? "=-" : option->value && each->text[1] == '-' ? "=" : "";
    printf("    '%s%s%s[", option->value ? "*" : "", each->text, joint);
    put_quoted(option->help, "[]:\\");
    putchar(']');
    if (option->value) {
        putchar(':');
        put_quoted(option->value, "[]:\\");
        putchar(':');
        put_values(option, "_files", "_files -/", "(", ")");
    }
    puts("'");
}

static void show_zsh(const tmill__command *const *commands) {
    puts("#compdef tracemill\n\nlocal -a commands tools flags\nlocal command=$words[2]\n"
         "commands=('as:Take the flags of another tool')");
    for (const tmill__command *const *at = commands; *at; at++) {
        printf("%s+=('%s:", (*at)->is_tool ? "tools" : "commands", (*at)->name);
        put_quoted((*at)->summary, "");
        puts("')");
    }
    printf("%s\n\ncase $command in\n", zsh_code);
    for (; *commands; commands++) {
        flag each;
        printf("'%s%s') flags=(\n", (*commands)->is_tool ? "as " : "", (*commands)->name);
        for (unsigned next = 0; next_flag(*commands, &next, &each);) put_zsh_flag(&each);
        puts(") ;;");
    }
    puts("esac\n_arguments -S : $flags '*:file:_files'");
}

bool cli_show_completion(const char *shell, const tmill__command *const *commands) {
    unsigned is_zsh = 0;
    if (!tmill__parse_choice(shell, "bash|zsh", &is_zsh)) return false;
    (is_zsh ? show_zsh : show_bash)(commands);
    return true;
}
