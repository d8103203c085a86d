/* What a command is: its table of options, and the function that does its work. The command line, the C API and Python
 * all run these, so they cannot differ in a default, a result or a warning. */
#ifndef TMILL_COMMANDS_COMMAND_H
#define TMILL_COMMANDS_COMMAND_H

#include "commands/session.h"

/* Each is the tmill__NAME_command of commands/NAME.c, and has a page in docs/commands/. */
/* clang-format off */
#define TMILL_COMMANDS(X) \
    X(info) \
    X(print) \
    X(check) \
    X(convert) \
    X(profile) \
    X(analyze) \
    X(diff) \
    X(scaling) \
    X(report) \
    X(config)
/* clang-format on */

typedef enum {
    TMILL_OPTION_FLAG,
    TMILL_OPTION_TEXT,
    TMILL_OPTION_NUMBER,
    TMILL_OPTION_DURATION,
    TMILL_OPTION_PERCENT,
    TMILL_OPTION_CHOICE
} tmill__option_type;

/* A row is {name, letter, value, help, TYPE}, where TYPE is one of the macros below. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in the order in which a row reads best */
typedef struct tmill__option {
    const char *name;  /* may be NULL if there is a letter */
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value, like "[=BOOL]" if it may be left out; NULL for a flag */
    const char *help;  /* NULL to leave it out of the help */
    tmill__option_type type;
    uint64_t least, most; /* a percentage whose `most` is 0 has no bound */
    const char *choices;  /* like "a|b|c", in any letter case. For a text they serve only the shell's completion */
    bool command_line_only, library_only;
} tmill__option;

#define TMILL_FLAG .type = TMILL_OPTION_FLAG
#define TMILL_ANY_TEXT .type = TMILL_OPTION_TEXT
#define TMILL_NUMBER(from, to) .type = TMILL_OPTION_NUMBER, .least = (from), .most = (to)
#define TMILL_DURATION .type = TMILL_OPTION_DURATION
#define TMILL_PERCENT(to) .type = TMILL_OPTION_PERCENT, .most = (to)
#define TMILL_CHOICE(words) .type = TMILL_OPTION_CHOICE, .choices = (words)

/* The types of the options that choose the forms of a result and its files. The library returns the result instead. */
#define TMILL_FORM_FLAG TMILL_FLAG, .command_line_only = true
#define TMILL_OUTPUT_PATH TMILL_ANY_TEXT, .command_line_only = true

/* The sets of options that commands share. */
enum {
    TMILL_TAKES_THREADS = 1 << 0,
    TMILL_TAKES_SALVAGE = 1 << 1,
    TMILL_TAKES_CLOCK = 1 << 2,
    TMILL_TAKES_FILTERS = 1 << 3,
    TMILL_TAKES_FORCE = 1 << 4,
    TMILL_TAKES_LOG = 1 << 5,
    TMILL_TAKES_OPENING = TMILL_TAKES_SALVAGE | TMILL_TAKES_CLOCK,
    TMILL_TAKES_READING = TMILL_TAKES_THREADS | TMILL_TAKES_OPENING | TMILL_TAKES_FILTERS | TMILL_TAKES_LOG
};

struct tmill__command {
    const char *name, *usage, *summary;
    const tmill__option *options; /* its own, which index session->given and session->values */
    size_t option_count;
    unsigned shared;
    unsigned least_operands, most_operands;
    bool is_report;     /* tmill_job_report() returns its text and JSON */
    bool shares_work;   /* among the ranks of an MPI launch */
    bool is_tool;       /* it has another tool's flags, where one dash may start a long option */
    bool usage_fails;   /* wrong usage exits with 1, as in that tool */
    bool bracketed_log; /* it logs "[INFO] text" on stdout, as that tool does */
    tmill_status (*run)(tmill__session *session);
};

/* For the definition of a command. */
#define TMILL_OPTIONS(table) .options = (table), .option_count = TMILL_COUNT(table)
#define TMILL_OPERANDS(least, most) .least_operands = (least), .most_operands = (most)

#define TMILL_DECLARE_COMMAND(name) extern const tmill__command tmill__##name##_command;
TMILL_COMMANDS(TMILL_DECLARE_COMMAND)
#define TMILL_COMMAND_ADDRESS(name) &tmill__##name##_command,

/* Options are numbered below TMILL_OPTION_SLOTS: a command's own, and then the shared ones. NULL for a number that the
 * command does not use. */
enum { TMILL_OPTION_SLOTS = TMILL_MAX_OPTIONS + 24 };
const tmill__option *tmill__option_at(const tmill__command *command, unsigned slot);

/* Records one option, whose `text` is empty for a flag. The session keeps the text of a command's own option. */
tmill_status tmill__take_option(tmill__session *session, unsigned slot, const char *text);

/* Records the library's form: NULL, or a list of "NAME=VALUE" and "NAME" that ends with NULL. The shared sets in
 * `refused` count as unknown. */
tmill_status tmill__take_option_list(tmill__session *session, const char *const *options, unsigned refused);

/* Fills in session->values once all options are recorded, and checks those that depend on each other. */
tmill_status tmill__finish_options(tmill__session *session);

/* Reads a value by the type of its row. A wrong one is wrong usage. */
tmill_status tmill__parse_option(tmill__session *session, const tmill__option *option, const char *text,
                                 tmill__option_value *out);

/* Each adds to a filter's names: one as it is, or the trimmed items of a comma list, which may be NULL. */
tmill_status tmill__add_name(tmill__session *session, tmill__pool *names, const char *name);
tmill_status tmill__add_names(tmill__session *session, tmill__pool *names, const char *list);

/* The number that the option was given, or `usual`. */
static inline uint64_t tmill__number_or(const tmill__session *session, unsigned option, uint64_t usual) {
    return session->given[option] ? session->values[option].number : usual;
}

/* The dashes before an option's name on the command line. */
static inline const char *tmill__dashes(const tmill__command *command, const tmill__option *option) {
    return !option->name || (command->is_tool && strlen(option->name) == 2) ? "-" : "--";
}

#endif
