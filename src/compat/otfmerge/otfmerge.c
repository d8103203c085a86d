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

static const tmill__option options[] = {
    [INPUT] = {NULL, 'i', "NAME", "the input, which may also stand alone; the last one counts", TMILL_ANY_TEXT},
    [OUTPUT] = {NULL, 'o', "NAME", "the output; by default out", TMILL_ANY_TEXT},
    [STREAMS] = {NULL, 'n', "N", "streams to write; by default 1, and 0 for one for each process",
                 TMILL_NUMBER(0, UINT32_MAX)},
    [FILES] = {NULL, 'f', "N", "files to keep open at most; by default 100", TMILL_NUMBER(1, UINT32_MAX)},
    [READ_BUFFER] = {"rb", 0, "BYTES", "accepted; buffers size themselves", TMILL_NUMBER(0, UINT64_MAX)},
    [WRITE_BUFFER] = {"wb", 0, "BYTES", "likewise", TMILL_NUMBER(0, UINT64_MAX)},
    [LEVEL] = {NULL, 'z', "LEVEL", "compress, from 1 to 9; by default 0, for plain files", TMILL_NUMBER(0, 9)},
    [LONG_FORM] = {"long", 'l', NULL, "write full keywords", TMILL_FLAG},
    [STATISTICS] = {"stats", 0, NULL, "copy the statistics too", TMILL_FLAG},
    [SNAPSHOTS] = {"snaps", 0, NULL, "copy the snapshots and the thumbnail too", TMILL_FLAG},
    [PROGRESS] = {NULL, 'p', NULL, "show progress on standard output", TMILL_FLAG},
    [VERSION] = {NULL, 'V', NULL, "show the version of OTF that this stands in for", TMILL_FLAG},
};

static void show_progress(void *context, uint64_t done, uint64_t total) {
    printf("%7.2f %%\r", 100 * (double)done / (double)total);
    fflush(stdout);
}

/* The arguments lie in memory in their order, so the later one has the higher address. */
static const char *last_input(const tmill__session *session) {
    const char *named = session->given[INPUT];
    const char *alone = session->operand_count ? session->operands[session->operand_count - 1] : NULL;
    return (uintptr_t)named > (uintptr_t)alone ? named : alone;
}

static tmill_status master_of(const char *name, tmill__path path, tmill_error *err) {
    return tmill__make_path(path, err, "%s%s", name, tmill__ends_with(name, ".otf") ? "" : ".otf");
}

static tmill_status without_input(tmill__session *session) {
    for (size_t i = 0; i < TMILL_COUNT(options); i++)
        if (session->given[i]) return tmill__usage(session, "name the input trace");
    return cli_show_help(session->command), TMILL_OK;
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    tmill__merge_options merge = {tmill__number_or(session, STREAMS, 1), tmill__number_or(session, FILES, 100),
                                  given[SNAPSHOTS] != NULL, given[STATISTICS] != NULL};
    tmill__path input, output;
    if (given[VERSION]) return puts(TMILL_OTF1_VERSION), TMILL_OK;
    if (!last_input(session)) return without_input(session);
    tmill__write_options writing = {.path = output,
                                    .force = true,
                                    .long_form = given[LONG_FORM] != NULL,
                                    .zlib_level = (int)session->values[LEVEL].number};
    session->format = &tmill__otf1_to_merge;
    session->run.progress = given[PROGRESS] ? show_progress : session->run.progress;
    tmill_status status = master_of(last_input(session), input, &session->err);
    if (status == TMILL_OK) status = master_of(given[OUTPUT] ? given[OUTPUT] : "out", output, &session->err);
    if (status == TMILL_OK) status = tmill__open_trace(session, input);
    tmill__catch_signals(session);
    if (status == TMILL_OK) status = tmill__otf1_copy(&session->run, &writing, &merge, &session->err);
    if (status == TMILL_OK && given[PROGRESS]) puts(" 100.00 % done");
    return status;
}

const tmill__command cli_otfmerge = {.name = "otfmerge",
                                     .usage = "[OPTIONS] NAME",
                                     .summary = "Change the number of streams of an OTF 1 trace",
                                     TMILL_OPTIONS(options),
                                     .shared = TMILL_TAKES_SALVAGE,
                                     TMILL_OPERANDS(0, UINT_MAX),
                                     .is_tool = true,
                                     .usage_fails = true,
                                     .run = run};
