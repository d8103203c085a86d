#include "commands/command.h"
#include "formats/common/place.h"
#include "view/viewer.h"

enum { OUTPUT };

static const tmill__option options[] = {
    [OUTPUT] = {"output", 'o', "FILE", "the page to write, such as report.html", TMILL_ANY_TEXT}};

static tmill_status write_report(tmill__session *session, tmill__viewer *viewer, tmill__stage *stage) {
    const char *path = session->given[OUTPUT];
    tmill_error *err = &session->err;
    tmill__buffer page = {0};
    const tmill__file_kind kind = {"a web page", (const char *[]){".html", ".htm", "<!doctype html>", NULL}};
    tmill_status status = tmill__claim_place(stage, session->trace, path, &kind, session->force, err);
    if (status == TMILL_OK) status = tmill__viewer_load(viewer, err);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&session->trace->diagnostics);
    if (status == TMILL_OK) status = tmill__viewer_analyze(viewer, err);
    if (status == TMILL_OK) status = tmill__viewer_report(viewer, &page, err);
    tmill__rewind_diagnostics(&session->trace->diagnostics, &before);
    if (status == TMILL_OK) status = tmill__stage_write(stage, basename(path), &page, err);
    free(page.at);
    return tmill__run_commit(&session->run, stage, status, err);
}

static tmill_status run(tmill__session *session) {
    const char *path = session->given[OUTPUT];
    if (!path || !*path || tmill__ends_with(path, "/"))
        return tmill__usage(session, "say which file to write, such as -o report.html");
    tmill_status status = tmill__open_trace(session, session->operands[0]);
    if (status != TMILL_OK) return status;
    tmill__viewer viewer = {
        .run = &session->run, .path = session->operands[0], .keep_warnings = tmill__keep_warnings, .context = session};
    tmill__stage stage = {0};
    tmill__catch_signals(session);
    status = write_report(session, &viewer, &stage);
    tmill__stage_close(&stage);
    tmill__viewer_free(&viewer);
    return status;
}

const tmill__command tmill__report_command = {
    .name = "report",
    .usage = "TRACE -o FILE [OPTIONS]",
    .summary = "Write one page with the overview, profile and findings, to send to a colleague",
    TMILL_OPTIONS(options),
    .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
    TMILL_OPERANDS(1, 1),
    .run = run};
