#include "cli/command.h"

#include "cli/launch.h"

#include <getopt.h>
#include <stdio.h>

enum {
    JOBS,
    PROCESSES,
    METRICS,
    EXCLUDE,
    EXCLUDE_MPI,
    EXCLUDE_HIP,
    FROM,
    UNTIL,
    RESOLUTION,
    SALVAGE,
    FORCE,
    LOG,
    HELP
};
enum { SHARED = HELP + 1, ALL = SHARED + CLI_MAX_OPTIONS, FIRST_CODE = 256 };

static const struct {
    unsigned set;
    cli_option option;
} shared[SHARED] = {
    [JOBS] = {CLI_THREADS, {"jobs", 'j', "N", "threads; by default one for each core"}},
    [PROCESSES] = {CLI_FILTERS, {"processes", 0, "A,B", "only the processes of these names"}},
    [METRICS] = {CLI_FILTERS, {"metrics", 0, "A,B", "only the metrics of these names"}},
    [EXCLUDE] = {CLI_FILTERS, {"exclude", 0, "PATTERN", "drop the calls whose name matches this shell pattern"}},
    [EXCLUDE_MPI] = {CLI_FILTERS, {"exclude-mpi", 0, NULL, "drop the calls whose name starts with mpi"}},
    [EXCLUDE_HIP] = {CLI_FILTERS, {"exclude-hip", 0, NULL, "drop the calls whose name starts with hip"}},
    [FROM] = {CLI_FILTERS, {"from", 0, "TIME", "start of the window, such as 1.5s"}},
    [UNTIL] = {CLI_FILTERS, {"until", 0, "TIME", "end of the window"}},
    [RESOLUTION] = {CLI_FILTERS, {"clock-resolution", 0, "N", "ticks per second, in place of the trace's own"}},
    [SALVAGE] = {CLI_SALVAGE, {"salvage", 0, NULL, "read all that is sound in a damaged trace"}},
    [FORCE] = {CLI_FORCE, {"force", 0, NULL, "replace earlier output"}},
    [LOG] = {CLI_LOG, {"log", 0, "LEVEL", "none, error, warn (the default), info or debug"}},
    [HELP] = {0, {"help", 'h', NULL, "show this help"}},
};

static bool take_shared(cli_session *session, unsigned which, const char *value) {
    tmill__filter *filter = &session->filter;
    uint64_t threads = 0;
    switch (which) {
    case JOBS:
        if (!cli_number(session, "-j", value, 1, TMILL_MAX_THREADS, &threads)) return false;
        session->run.threads = (unsigned)threads;
        return session->threads_given = true;
    case PROCESSES: return cli_list(session, value, &filter->processes);
    case METRICS: return cli_list(session, value, &filter->metrics);
    case EXCLUDE: return cli_exclude(session, value);
    case EXCLUDE_MPI: return cli_exclude(session, TMILL_MPI_PATTERN);
    case EXCLUDE_HIP: return cli_exclude(session, TMILL_HIP_PATTERN);
    case FROM: return filter->has_from = cli_duration(session, "--from", value, &filter->from_ns);
    case UNTIL: return filter->has_until = cli_duration(session, "--until", value, &filter->until_ns);
    case RESOLUTION:
        return cli_number(session, "--clock-resolution", value, 1, UINT64_MAX, &session->opening.clock_resolution);
    case SALVAGE: return session->opening.salvage = true;
    case FORCE: return session->force = true;
    default: return cli_choice(session, "--log", value, "none|error|warn|info|debug", &session->level);
    }
}

/* A command's own options come first; NULL for one that it does not have. */
static const cli_option *option_at(const cli_command *command, unsigned at) {
    if (at < CLI_MAX_OPTIONS) return at < command->option_count ? &command->options[at] : NULL;
    unsigned set = shared[at - CLI_MAX_OPTIONS].set;
    return !set || (set & command->shared) ? &shared[at - CLI_MAX_OPTIONS].option : NULL;
}

static int argument_kind(const cli_option *option) {
    return !option->value ? no_argument : *option->value == '[' ? optional_argument : required_argument;
}

static void show_help(const cli_session *session, const cli_command *command) {
    printf("Usage: %s %s\n%s.\n\n", session->command, command->usage, command->summary);
    for (unsigned at = 0; at < ALL; at++) {
        const cli_option *option = option_at(command, at);
        if (!option || !option->help) continue;
        int width = printf("  ");
        if (option->letter) width += printf("-%c%s", option->letter, option->name ? ", " : "");
        if (option->name)
            width += printf("%s%s", strlen(option->name) == 2 && command->is_tool ? "-" : "--", option->name);
        if (option->value)
            width += printf("%s%s", argument_kind(option) == optional_argument ? "" : " ", option->value);
        printf("%*s  %s\n", TMILL_MAX(28 - width, 0), "", option->help);
    }
}

/* getopt takes abbreviations, which a later option could make ambiguous. */
static bool is_spelled_out(const char *argument, const char *name) {
    argument += strspn(argument, "-");
    return strcspn(argument, "=") == strlen(name);
}

/* Nobody means a file of such a name. */
static bool check_output(cli_session *session, const char *path) {
    if (!strcmp(path, "-"))
        return cli_usage(session, "-o takes a file; what can go to stdout does so without it"), false;
    if (strncmp(path, "~/", 2) != 0) return true;
    return cli_usage(session, "the shell did not expand the ~ in %s; write $HOME", path), false;
}

/* Returns the exit status, or -1 to go on. */
static int read_options(cli_session *session, const cli_command *command, int argc, char **argv) {
    struct option names[ALL + 1] = {{0}}, *next_name = names;
    char letters[2 * ALL + 3] = "-:", *next_letter = letters + 2;
    unsigned by_letter[FIRST_CODE] = {0};
    for (unsigned at = 0; at < ALL; at++) {
        const cli_option *option = option_at(command, at);
        if (option && option->name)
            *next_name++ = (struct option){option->name, argument_kind(option), NULL, (int)(FIRST_CODE + at)};
        if (!option || !option->letter) continue;
        by_letter[(unsigned char)option->letter] = at;
        *next_letter++ = option->letter;
        if (option->value) *next_letter++ = ':';
    }
    optind = 0; /* starts getopt afresh, since a process may run several commands */
    for (int code = 0, place = 1; code >= 0; place = optind) {
        code = (command->is_tool ? getopt_long_only : getopt_long)(argc, argv, letters, names, NULL);
        if (code == 1) argv[++session->operand_count] = optarg;
        if (code <= 1) continue;
        unsigned at = code < FIRST_CODE ? by_letter[code] : (unsigned)code - FIRST_CODE;
        if (code == ':') return cli_usage(session, "%s needs a value", argv[place]);
        if (code == '?' || (code >= FIRST_CODE && !is_spelled_out(argv[place], option_at(command, at)->name)))
            return cli_usage(session, "unknown option %s", argv[place]);
        if (at == CLI_MAX_OPTIONS + HELP) return show_help(session, command), CLI_OK;
        if (!command->is_tool && option_at(command, at)->letter == 'o' && !check_output(session, optarg))
            return CLI_USAGE;
        if (at < CLI_MAX_OPTIONS)
            session->given[at] = optarg ? optarg : "";
        else if (!take_shared(session, at - CLI_MAX_OPTIONS, optarg))
            return CLI_USAGE;
    }
    while (optind < argc) argv[++session->operand_count] = argv[optind++];
    session->operands = argv + 1;
    if (session->operand_count < command->least_operands)
        return cli_usage(session, "expected %s %s", session->command, command->usage);
    if (session->operand_count > command->most_operands)
        return cli_usage(session, "unexpected argument %s", session->operands[command->most_operands]);
    if (session->filter.has_from && session->filter.has_until && session->filter.from_ns > session->filter.until_ns)
        return cli_usage(session, "--from is after --until");
    return -1;
}

int cli_run_command(const cli_command *command, char **argv, int skipped) {
    cli_session session;
    int count = 0;
    while (argv[skipped + count]) count++;
    char **words = calloc((size_t)count + 1, sizeof *words); /* reading options moves them about */
    if (!words) return perror("tracemill"), CLI_FAILURE;
    memcpy(words, argv + skipped, (size_t)count * sizeof *words);
    cli_session_start(&session, command->is_tool ? "tracemill as " : "tracemill ", command->name);
    session.argv = argv;
    int status = read_options(&session, command, count, words);
    if (status < 0 && command->shares_work && !cli_join(&session)) status = CLI_OK;
    if (status < 0) status = command->run(&session);
    if (status == CLI_USAGE && command->usage_fails) status = CLI_FAILURE;
    cli_leave(&session);
    cli_session_end(&session);
    free(words);
    return status;
}
