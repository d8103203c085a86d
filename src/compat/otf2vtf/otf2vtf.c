/* otf2vtf's flags. */
#include "cli/command.h"
#include "formats/otf1/otf1.h"

#include <stdio.h>
#include <unistd.h>

enum { OUTPUT, INPUT, ASCII, BINARY, BUFFER, VERSION };

static const cli_option options[] = {
    [OUTPUT] = {NULL, 'o', "OUT", "the file to write"},
    [INPUT] = {NULL, 'i', "IN", "the trace; -i may be left out"},
    [ASCII] = {NULL, 'A', NULL, "write ASCII (the default)"},
    [BINARY] = {NULL, 'B', NULL, "write the binary form"},
    [BUFFER] = {NULL, 'b', "N", "size of the read buffer; accepted, and not needed"},
    [VERSION] = {NULL, 'V', NULL, "show the version of OTF"},
};

static bool has_arguments(const cli_session *session) {
    for (size_t i = 0; i < TMILL_COUNT(options); i++)
        if (session->given[i]) return true;
    return session->operand_count;
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    const char *input = session->operand_count ? session->operands[0] : given[INPUT];
    uint64_t buffer = 0;
    tmill__path master;
    if (!has_arguments(session)) return cli_run_command(&cli_otf2vtf, (char *[]){"otf2vtf", "--help", NULL}, 0);
    if (given[VERSION]) return puts(TMILL_OTF1_VERSION), CLI_OK;
    if (!input || !*input) return puts(" no input file specified"), CLI_FAILURE;
    if (!given[OUTPUT] || !*given[OUTPUT]) return puts(" no output file specified"), CLI_FAILURE;
    if (given[INPUT] && session->operand_count) return cli_usage(session, "there are two inputs");
    if (given[ASCII] && given[BINARY]) return cli_usage(session, "choose one of -A and -B");
    if (given[BUFFER] && !cli_number(session, "-b", given[BUFFER], 0, UINT64_MAX, &buffer)) return CLI_USAGE;
    bool is_stem = tmill__make_path(master, NULL, "%s.otf", input) == TMILL_OK && !access(master, F_OK);
    tmill_status status = cli_open(session, is_stem ? master : input);
    if (status != TMILL_OK) fprintf(stderr, "cannot open input trace '%s'\n", input);
    if (status == TMILL_OK && !session->trace->locations.count)
        return fputs("There are no cpus.\n", stderr), CLI_FAILURE;
    cli_catch_signals(session);
    tmill__write_options writing = {.path = given[OUTPUT], .force = true, .binary = given[BINARY] != NULL};
    return cli_finish(session, status == TMILL_OK ? tmill__write_vtf3(&session->run, &writing, &session->err) : status);
}

const cli_command cli_otf2vtf = {.name = "otf2vtf",
                                 .usage = "[-A|-B] -o OUT [-i] IN",
                                 .summary = "Write a trace in the classic Vampir format",
                                 .options = options,
                                 .option_count = TMILL_COUNT(options),
                                 .shared = CLI_SALVAGE,
                                 .most_operands = 1,
                                 .is_tool = true,
                                 .usage_fails = true,
                                 .run = run};
