/* The flags of both programs that have been called otfmerge. */
#include "cli/command.h"

#include "formats/otf1/otf1.h"

#include <stdio.h>

enum {
    INPUT,
    OUTPUT,
    STREAMS,
    FILES,
    READ_BUFFER,
    WRITE_BUFFER,
    LEVEL,
    LONG_FORM,
    STATISTICS,
    SNAPSHOTS,
    PROGRESS,
    VERSION
};

static const cli_option options[] = {
    [INPUT] = {NULL, 'i', "NAME", "the input, which may also stand alone; the last one counts"},
    [OUTPUT] = {NULL, 'o', "NAME", "the output; by default out"},
    [STREAMS] = {NULL, 'n', "N", "streams to write; by default 1, and 0 for one for each process"},
    [FILES] = {NULL, 'f', "N", "files to keep open at most; by default 100"},
    [READ_BUFFER] = {"rb", 0, "BYTES", "accepted; buffers size themselves"},
    [WRITE_BUFFER] = {"wb", 0, "BYTES", "likewise"},
    [LEVEL] = {NULL, 'z', "LEVEL", "compress, from 1 to 9; by default 0, for plain files"},
    [LONG_FORM] = {"long", 'l', NULL, "write full keywords"},
    [STATISTICS] = {"stats", 0, NULL, "copy the statistics too"},
    [SNAPSHOTS] = {"snaps", 0, NULL, "copy the snapshots and the thumbnail too"},
    [PROGRESS] = {NULL, 'p', NULL, "show progress on standard output"},
    [VERSION] = {NULL, 'V', NULL, "show the version of OTF that this stands in for"},
};

static void show_progress(void *context, uint64_t done, uint64_t total) {
    printf("%7.2f %%\r", 100 * (double)done / (double)total);
    fflush(stdout);
}

static bool read_number(cli_session *session, unsigned option, uint64_t least, uint64_t most, uint64_t *out) {
    char name[8];
    snprintf(name, sizeof name, "-%s",
             options[option].name ? options[option].name : (char[]){options[option].letter, 0});
    return !session->given[option] || cli_number(session, name, session->given[option], least, most, out);
}

/* Arguments lie in memory in their order. */
static const char *last_input(const cli_session *session) {
    const char *named = session->given[INPUT];
    const char *alone = session->operand_count ? session->operands[session->operand_count - 1] : NULL;
    return (uintptr_t)named > (uintptr_t)alone ? named : alone;
}

static tmill_status master_of(const char *name, tmill__path path, tmill_error *err) {
    return tmill__make_path(path, err, "%s%s", name, tmill__ends_with(name, ".otf") ? "" : ".otf");
}

static int without_input(cli_session *session) {
    for (size_t i = 0; i < TMILL_COUNT(options); i++)
        if (session->given[i]) return cli_usage(session, "name the input trace");
    return cli_run_command(&cli_otfmerge, (char *[]){(char[]){"otfmerge"}, (char[]){"--help"}, NULL}, 0);
}

static int run(cli_session *session) {
    const char *const *given = session->given;
    tmill__merge_options merge = {1, 100, given[SNAPSHOTS] != NULL, given[STATISTICS] != NULL};
    uint64_t level = 0, ignored = 0;
    tmill__path input, output;
    if (given[VERSION]) return puts(TMILL_OTF1_VERSION), CLI_OK;
    if (!last_input(session)) return without_input(session);
    if (!read_number(session, STREAMS, 0, UINT32_MAX, &merge.streams) ||
        !read_number(session, FILES, 1, UINT32_MAX, &merge.open_files) || !read_number(session, LEVEL, 0, 9, &level) ||
        !read_number(session, READ_BUFFER, 0, UINT64_MAX, &ignored) ||
        !read_number(session, WRITE_BUFFER, 0, UINT64_MAX, &ignored))
        return CLI_USAGE;
    tmill__write_options writing = {
        .path = output, .force = true, .long_form = given[LONG_FORM] != NULL, .zlib_level = (int)level};
    session->format = &tmill__otf1_to_merge;
    session->run.progress = given[PROGRESS] ? show_progress : session->run.progress;
    tmill_status status = master_of(last_input(session), input, &session->err);
    if (status == TMILL_OK) status = master_of(given[OUTPUT] ? given[OUTPUT] : "out", output, &session->err);
    if (status == TMILL_OK) status = cli_open(session, input);
    cli_catch_signals(session);
    if (status == TMILL_OK) status = tmill__otf1_copy(&session->run, &writing, &merge, &session->err);
    if (status == TMILL_OK && given[PROGRESS]) puts(" 100.00 % done");
    return cli_finish(session, status);
}

const cli_command cli_otfmerge = {.name = "otfmerge",
                                  .usage = "[OPTIONS] NAME",
                                  .summary = "Change the number of streams of an OTF 1 trace",
                                  .options = options,
                                  .option_count = TMILL_COUNT(options),
                                  .shared = CLI_SALVAGE,
                                  .most_operands = UINT_MAX,
                                  .is_tool = true,
                                  .usage_fails = true,
                                  .run = run};
