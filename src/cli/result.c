#include "cli/result.h"

#include "formats/common/place.h"

#include <unistd.h>

bool cli_result_options(cli_result *self, cli_session *session, const char *json, const char *output) {
    if (output && !json) return cli_usage(session, "-o needs --json"), false;
    return !output || cli_prefix(session, output, self->prefix);
}

tmill_status cli_result_open(cli_result *self, cli_session *session, const tmill__trace *trace) {
    tmill_error *err = &session->err;
    tmill__path path;
    self->output = (tmill__output){*self->prefix ? -1 : STDOUT_FILENO, 0, "standard output"};
    self->sink = (tmill__sink){.output = &self->output, .err = err};
    if (!*self->prefix) return TMILL_OK;
    cli_catch_signals(session);
    tmill_status status = tmill__make_path(path, err, "%s.json", self->prefix);
    if (status == TMILL_OK) status = tmill__claim_place(&self->stage, trace, path, NULL, session->force, err);
    return status == TMILL_OK ? tmill__stage_create(&self->stage, basename(path), &self->output, err) : status;
}

tmill_status cli_result_end(cli_result *self, cli_session *session, tmill_status status) {
    if (!self->sink.output) return status;
    cli_progress_clear(&session->progress);
    if (status != TMILL_OK) self->sink.status = status;
    status = tmill__sink_end(&self->sink);
    if (!*self->prefix) return status;
    tmill_status closed = tmill__output_close(&self->output, status == TMILL_OK ? &session->err : NULL);
    status = tmill__run_commit(&session->run, &self->stage, status == TMILL_OK ? closed : status, &session->err);
    tmill__stage_close(&self->stage);
    return status;
}
