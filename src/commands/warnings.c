/* The warnings of a result, in the words that every front gives. Some are known before the events are read, and the
 * command line logs those at once. The rest are the trace's diagnostics, which are worded when they are asked for. */
#include "commands/session.h"
#include "engine/coverage.h"

#include <stdio.h>

enum { DAMAGE_SHOWN = 10 };

typedef struct {
    tmill__line_callback *callback;
    void *context;
    uint32_t damaged_places, damaged_seen;
} listener;

static void word_diagnostic(void *context, bool damage, const char *line) {
    listener *self = context;
    char text[TMILL_ERROR_TEXT + 16];
    if (!damage || ++self->damaged_seen <= DAMAGE_SHOWN)
        snprintf(text, sizeof text, "%s%s", damage ? "salvaged: " : "", line);
    else if (self->damaged_seen == self->damaged_places)
        snprintf(text, sizeof text, "salvaged: %u more damaged places, which \"tracemill check\" lists",
                 self->damaged_places - DAMAGE_SHOWN);
    else
        return;
    self->callback(self->context, text);
}

tmill_status tmill__read_event_warnings(tmill__trace *trace, tmill__line_callback *callback, void *context,
                                        tmill_error *err) {
    listener self = {callback, context, tmill__pool_count(&trace->diagnostics.damage), 0};
    return tmill__diagnostics_read(&trace->diagnostics, word_diagnostic, &self, err);
}

static void read_lines(const tmill__pool *lines, tmill__line_callback *callback, void *context) {
    for (uint32_t i = 0; i < tmill__pool_count(lines); i++) callback(context, tmill__pool_text(lines, i));
}

void tmill__read_early_warnings(const tmill__session *session, tmill__line_callback *callback, void *context) {
    read_lines(&session->warnings, callback, context);
    if (session->input_count) read_lines(&session->inputs->selection.warnings, callback, context);
}

/* Passes lines on, each after the path of its trace if there are several. */
typedef struct {
    tmill__session *session;
    const tmill__input *input;
    tmill__line_callback *callback;
    void *context;
    bool failed;
} labeller;

static void add_label(void *context, const char *line) {
    labeller *self = context;
    tmill__buffer text = {0};
    if (self->input && self->session->input_count > 1) tmill__buffer_format(&text, "%s: ", self->input->path);
    tmill__buffer_text(&text, line);
    self->callback(self->context, tmill__buffer_string(&text));
    self->failed |= text.failed;
    free(text.at);
}

static tmill_status read_inputs(tmill__session *session, bool early_too, tmill__line_callback *callback,
                                void *context) {
    labeller self = {session, NULL, callback, context, false};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < session->input_count; i++) {
        self.input = &session->inputs[i];
        if (early_too) read_lines(&self.input->selection.warnings, add_label, &self);
        status = tmill__read_event_warnings(self.input->trace, add_label, &self, &session->err);
    }
    return self.failed ? tmill__no_memory(&session->err) : status;
}

tmill_status tmill__read_warnings(tmill__session *session, tmill__line_callback *callback, void *context) {
    read_lines(&session->warnings, callback, context);
    return read_inputs(session, true, callback, context);
}

static void keep_line(void *context, const char *line) {
    tmill__pool *lines = context;
    lines->bytes.failed |= tmill__pool_add_text(lines, line) == TMILL_ABSENT;
}

tmill_status tmill__keep_warnings(void *context, tmill__pool *lines) {
    tmill__session *session = context;
    const tmill_status status = tmill__read_warnings(session, keep_line, lines);
    return lines->bytes.failed ? tmill__no_memory(&session->err) : status;
}

tmill_status tmill__read_coverage(tmill__session *session, tmill__line_callback *callback, void *context) {
    labeller self = {session, NULL, callback, context, false};
    for (size_t i = 0; i < session->input_count; i++) {
        tmill__buffer text = {0};
        self.input = &session->inputs[i];
        tmill__describe_coverage(&self.input->selection, true, &text);
        if (text.count) tmill__buffer_byte(&text, '\0');
        for (char *rest = text.count && !text.failed ? text.at : NULL; rest;) add_label(&self, strsep(&rest, "\n"));
        self.failed |= text.failed;
        free(text.at);
    }
    return self.failed ? tmill__no_memory(&session->err) : TMILL_OK;
}

static void log_line(void *session, const char *line) { tmill__log(session, TMILL_LOG_WARN, "%s", line); }

void tmill__log_warning(tmill__session *session, const tmill__input *input, const char *line) {
    add_label(&(labeller){session, input, log_line, session, false}, line);
}

tmill_status tmill__log_warnings(tmill__session *session) {
    if (session->warnings_logged) return TMILL_OK;
    session->warnings_logged = true;
    return read_inputs(session, false, log_line, session);
}

tmill_status tmill__add_warning(tmill__session *session, tmill__input *input, const char *line) {
    tmill__pool *warnings = input ? &input->selection.warnings : &session->warnings;
    tmill__log_warning(session, input, line);
    return tmill__pool_add_text(warnings, line) == TMILL_ABSENT ? tmill__no_memory(&session->err) : TMILL_OK;
}
