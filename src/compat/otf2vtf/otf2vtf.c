/* otf2vtf's flags. */
#include "cli/command.h"
#include "formats/otf1/otf1.h"

#include <stdio.h>
#include <unistd.h>

enum { OUTPUT, INPUT, ASCII, BINARY, BUFFER, VERSION };

static const tmill__option options[] = {
    [OUTPUT] = {NULL, 'o', "OUT", "the file to write", TMILL_ANY_TEXT},
    [INPUT] = {NULL, 'i', "IN", "the trace; -i may be left out", TMILL_ANY_TEXT},
    [ASCII] = {NULL, 'A', NULL, "write ASCII (the default)", TMILL_FLAG},
    [BINARY] = {NULL, 'B', NULL, "write the binary form", TMILL_FLAG},
    [BUFFER] = {NULL, 'b', "N", "size of the read buffer; accepted, and not needed", TMILL_NUMBER(0, UINT64_MAX)},
    [VERSION] = {NULL, 'V', NULL, "show the version of OTF", TMILL_FLAG},
};

static bool has_arguments(const tmill__session *session) {
    for (size_t i = 0; i < TMILL_COUNT(options); i++)
        if (session->given[i]) return true;
    return session->operand_count;
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    const char *input = session->operand_count ? session->operands[0] : given[INPUT];
    tmill__path master;
    if (!has_arguments(session)) return cli_show_help(session->command), TMILL_OK;
    if (given[VERSION]) return puts(TMILL_OTF1_VERSION), TMILL_OK;
    if (!input || !*input) return puts(" no input file specified"), cli_exit_with(session, CLI_FAILURE);
    if (!given[OUTPUT] || !*given[OUTPUT])
        return puts(" no output file specified"), cli_exit_with(session, CLI_FAILURE);
    if (given[INPUT] && session->operand_count) return tmill__usage(session, "there are two inputs");
    if (given[ASCII] && given[BINARY]) return tmill__usage(session, "choose one of -A and -B");
    bool is_stem = tmill__make_path(master, NULL, "%s.otf", input) == TMILL_OK && !access(master, F_OK);
    tmill_status status = tmill__open_trace(session, is_stem ? master : input);
    if (status != TMILL_OK) fprintf(stderr, "cannot open input trace '%s'\n", input);
    if (status == TMILL_OK && !session->trace->locations.count)
        return fputs("There are no cpus.\n", stderr), cli_exit_with(session, CLI_FAILURE);
    tmill__catch_signals(session);
    tmill__write_options writing = {.path = given[OUTPUT], .force = true, .binary = given[BINARY] != NULL};
    return status == TMILL_OK ? tmill__write_vtf3(&session->run, &writing, &session->err) : status;
}

const tmill__command cli_otf2vtf = {.name = "otf2vtf",
                                    .usage = "[-A|-B] -o OUT [-i] IN",
                                    .summary = "Write a trace in the classic Vampir format",
                                    TMILL_OPTIONS(options),
                                    .shared = TMILL_TAKES_SALVAGE,
                                    TMILL_OPERANDS(0, 1),
                                    .is_tool = true,
                                    .usage_fails = true,
                                    .run = run};
