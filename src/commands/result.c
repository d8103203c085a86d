#include "commands/result.h"

#include "base/text.h"
#include "engine/coverage.h"
#include "formats/common/place.h"

#include <assert.h>
#include <unistd.h>

enum { TEXT, JSON };
#define NOTES_ENDING ".coverage.txt"

/* An ending such as .json is dropped, since each form adds its own. */
static tmill_status take_prefix(tmill__session *session, const char *text, tmill__path out) {
    static const char *const endings[] = {".json", ".dot", ".folded", ".cubex"};
    if (tmill__make_path(out, NULL, "%s", text) != TMILL_OK) return tmill__usage(session, "-o: the path is too long");
    for (size_t i = 0; i < TMILL_COUNT(endings); i++)
        if (tmill__ends_with(text, endings[i])) *strrchr(out, '.') = '\0';
    if (*out && !tmill__ends_with(out, "/")) return TMILL_OK;
    return tmill__usage(session, "-o takes the start of a file name, such as out/run");
}

static tmill_status refuse_prefix(tmill__session *session, const tmill__form *forms, size_t count) {
    tmill__buffer flags = {0};
    for (size_t i = JSON; i < count; i++)
        tmill__buffer_format(&flags, "%s--%s",
                             i == JSON       ? ""
                             : i + 1 < count ? ", "
                                             : " or ",
                             session->command->options[forms[i].option].name);
    tmill_status status = tmill__usage(session, "-o needs %s", tmill__buffer_string(&flags));
    free(flags.at);
    return status;
}

tmill_status tmill__result_choose(tmill__session *session, tmill__result *result, const tmill__form *forms,
                                  size_t count, bool with_text, const char *prefix) {
    assert(count > JSON && count <= TMILL_MAX_FORMS && !forms[TEXT].ending && !result->count);
    tmill__form text = forms[TEXT];
    text.note_start = "Note: ";
    if (!session->front) {
        result->chosen[result->count++] = text;
        result->chosen[result->count++] = forms[JSON];
        return TMILL_OK;
    }
    if (with_text) result->chosen[result->count++] = text;
    for (size_t i = JSON; i < count; i++)
        if (session->given[forms[i].option]) result->chosen[result->count++] = forms[i];
    if (prefix && result->count == with_text) return refuse_prefix(session, forms, count);
    if (prefix && tmill__is_stream(prefix)) {
        if (result->count - with_text > 1) return tmill__usage(session, "%s can take only one form", prefix);
        result->chosen[with_text].ending = "";
        return tmill__make_path(result->prefix, &session->err, "%s", prefix);
    }
    if (!prefix && !result->chosen[0].needs_file) result->chosen[0].ending = NULL;
    return take_prefix(session, prefix ? prefix : "result", result->prefix);
}

static tmill_status claim_file(tmill__session *session, tmill__result *result, const char *ending) {
    tmill__path path;
    tmill__catch_signals(session);
    tmill_status status = tmill__make_path(path, &session->err, "%s%s", result->prefix, ending);
    if (!tmill__is_leader(session->run.rank_group)) return status;
    for (size_t i = 1; status == TMILL_OK && i < session->input_count; i++)
        status = tmill__refuse_input(session->inputs[i].trace, path, &session->err);
    if (status != TMILL_OK) return status;
    return tmill__claim_place(&result->stage, session->trace, path, NULL, session->force, &session->err);
}

static bool has_notes_file(const tmill__form *form) { return form->has_notes_beside && form->ending && *form->ending; }

tmill_status tmill__result_claim(tmill__session *session, tmill__result *result) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; session->front && status == TMILL_OK && i < result->count; i++) {
        if (result->chosen[i].ending) status = claim_file(session, result, result->chosen[i].ending);
        if (status == TMILL_OK && has_notes_file(&result->chosen[i]))
            status = claim_file(session, result, NOTES_ENDING);
    }
    return tmill__ranks_agree(session->run.rank_group, status, &session->err);
}

static void add_warning(void *json, const char *line) { tmill__json_text(json, NULL, line); }

typedef struct {
    const char *start;
    tmill__buffer *out; /* NULL to count only */
    size_t count;
} note_writer;

static void add_note(void *context, const char *line) {
    note_writer *self = context;
    self->count++;
    if (!self->out) return;
    tmill__buffer_text(self->out, self->start);
    tmill__add_printable(self->out, line);
    tmill__buffer_byte(self->out, '\n');
}

/* The layers that write the JSON know nothing of sessions, so their object is opened again for its last keys. A sink
 * passes text on only before a value, so the object's end is still in it. */
static void add_last_keys(tmill__session *session, const tmill__form *form, const void *data, bool has_coverage,
                          tmill__sink *sink) {
    static const char end[] = "\n}\n";
    if (sink->status != TMILL_OK || sink->text.failed) return;
    assert(sink->text.count >= strlen(end));
    sink->text.count -= strlen(end);
    assert(!memcmp(sink->text.at + sink->text.count, end, strlen(end)));
    tmill__json json = {.sink = sink, .layout = form->layout, .depth = 1, .has_items = true};
    if (form->add_keys) form->add_keys(data, &json);
    if (has_coverage) {
        tmill__json_open(&json, "coverage", '[');
        sink->text.failed |= tmill__read_coverage(session, add_warning, &json) != TMILL_OK;
        tmill__json_close(&json, ']');
    }
    if (form->lists_warnings) {
        tmill__json_open(&json, "warnings", '[');
        sink->text.failed |= tmill__read_warnings(session, add_warning, &json) != TMILL_OK;
        tmill__json_close(&json, ']');
    }
    tmill__json_close(&json, '}');
}

static void fill_sink(tmill__session *session, const tmill__result *result, const tmill__form *form,
                      tmill__sink *sink) {
    note_writer notes = {form->note_start, form->note_start ? &sink->text : NULL, 0};
    sink->text.failed |= tmill__read_coverage(session, add_note, &notes) != TMILL_OK;
    form->write(result->data, sink);
    if (form->lists_warnings || (form->lists_coverage && notes.count))
        add_last_keys(session, form, result->data, notes.count > 0, sink);
}

static tmill_status keep_form(tmill__session *session, const tmill__result *result, const tmill__form *form) {
    tmill__sink sink = {.err = &session->err};
    fill_sink(session, result, form, &sink);
    tmill__buffer_byte(&sink.text, '\0');
    *(form->ending ? &session->json : &session->text) = sink.text;
    return sink.status == TMILL_OK && sink.text.failed ? tmill__no_memory(&session->err) : sink.status;
}

/* A stream has nothing beside it. The user knows the filters, and is warned about lossy times and salvage in any case,
 * which leaves how the trace was copied. */
static tmill_status write_notes_beside(tmill__session *session, const tmill__result *result, const tmill__form *form) {
    const tmill__pool *lines = &session->trace->origin.lines;
    tmill__path name;
    if (!has_notes_file(form)) {
        for (uint32_t i = 0; i < tmill__pool_count(lines); i++)
            tmill__log_warning(session, session->inputs, tmill__pool_text(lines, i));
        return TMILL_OK;
    }
    const tmill_status status = tmill__make_path(name, &session->err, "%s" NOTES_ENDING, basename(result->prefix));
    return status == TMILL_OK ? tmill__stage_coverage(&result->stage, name, session->selection, &session->err) : status;
}

static tmill_status write_form(tmill__session *session, const tmill__result *result, const tmill__form *form) {
    tmill_error *err = &session->err;
    tmill__output output = {STDOUT_FILENO, 0, "standard output"};
    tmill__sink sink = {.output = &output, .err = err};
    tmill__path name;
    session->front->before_stdout(session);
    tmill_status status = tmill__run_check(&session->run, err);
    if (status == TMILL_OK && form->has_notes_beside) status = write_notes_beside(session, result, form);
    if (status == TMILL_OK && form->ending)
        status = tmill__make_path(name, err, "%s%s", basename(result->prefix), form->ending);
    if (status == TMILL_OK && form->ending) status = tmill__stage_create(&result->stage, name, &output, err);
    if (status != TMILL_OK) return status;
    fill_sink(session, result, form, &sink);
    status = tmill__sink_end(&sink);
    tmill_status closed = form->ending ? tmill__output_close(&output, status == TMILL_OK ? err : NULL) : TMILL_OK;
    return status == TMILL_OK ? closed : status;
}

tmill_status tmill__result_write(tmill__session *session, tmill__result *result, tmill_status status) {
    for (size_t i = result->count; status == TMILL_OK && tmill__is_leader(session->run.rank_group) && i--;)
        status = (session->front ? write_form : keep_form)(session, result, &result->chosen[i]);
    status = tmill__run_commit(&session->run, &result->stage, status, &session->err);
    tmill__stage_close(&result->stage);
    return status;
}
