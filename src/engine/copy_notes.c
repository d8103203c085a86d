#include "engine/copy_notes.h"

#include "base/text.h"
#include "engine/coverage.h"
#include "engine/excluded_time.h"

#include <inttypes.h>
#include <stdio.h>

/* A name is one of these and a number, since a copy of a copy has the notes of both and OTF2's names are unique. */
#define ANY_NOTE "TRACEMILL::COVERAGE::"
#define FILTER_NOTE ANY_NOTE "FILTER_"
#define KINDS_NOTE ANY_NOTE "KINDS_"
#define SALVAGE_NOTE ANY_NOTE "SALVAGE_"

/* Only comments need this note, since OTF2 and .tmill have places of their own for the bound. */
#define LOSSY_NOTE "TRACEMILL::MAX_ERROR_NS="
#define NO_BOUND "unknown"

enum { MOST_LINES = 64, LONGEST_LINE = 2000 };
static const double notable_share = 0.01; /* as for a finding of the analysis */

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static const char *description_of(const tmill__defs *defs) {
    const tmill__def_archive *about = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &(size_t){0});
    return about ? tmill__defs_text(defs, about->description) : "";
}

static bool take_note(tmill__trace_origin *origin, const char *name, const char *text) {
    if (!starts_with(name, ANY_NOTE)) return true;
    origin->notes++;
    origin->is_filtered |= starts_with(name, FILTER_NOTE);
    origin->lacks_kinds |= starts_with(name, KINDS_NOTE);
    if (!*text || tmill__pool_count(&origin->lines) == MOST_LINES) return true;
    tmill__buffer line = {0};
    tmill__add_printable(&line, text);
    const char *printable = tmill__buffer_string(&line);
    const size_t size = TMILL_MIN(strlen(printable), LONGEST_LINE);
    const bool ok = tmill__pool_add(&origin->lines, printable, tmill__utf8_prefix(printable, size)) != TMILL_ABSENT;
    free(line.at);
    return ok && !line.failed;
}

static bool take_comment(tmill__trace *trace, const char *comment) {
    const char *equals = strchr(comment, '=');
    if (!equals) return true;
    if (!starts_with(comment, LOSSY_NOTE)) return take_note(&trace->origin, comment, equals + 1);
    const uint64_t bound = strtoull(equals + 1, NULL, 10);
    trace->lossy_unbounded |= !strcmp(equals + 1, NO_BOUND);
    trace->max_error_ns = TMILL_MAX(trace->max_error_ns, (int64_t)TMILL_MIN(bound, (uint64_t)TMILL_MAX_NS));
    return true;
}

bool tmill__read_copy_notes(tmill__trace *trace) {
    const tmill__defs *defs = &trace->defs;
    const tmill__def_archive_property *property = NULL;
    char *comments = strdup(description_of(defs));
    bool ok = comments;
    for (char *rest = comments; ok && rest;) ok = take_comment(trace, strsep(&rest, "\n"));
    free(comments);
    for (size_t next = 0; ok && (property = tmill__defs_next(defs, TMILL_DEF_ARCHIVE_PROPERTY, &next));)
        ok = take_note(&trace->origin, tmill__defs_text(defs, property->name), tmill__defs_text(defs, property->value));
    return ok;
}

static void add_property(const tmill__trace *trace, const char *name, const char *text, tmill__defs *out) {
    char numbered[64];
    snprintf(numbered, sizeof numbered, "%s%zu", name, trace->origin.notes + out->list.count + 1);
    tmill__def_archive_property property = {0};
    property.name = tmill__defs_add_text(out, numbered, strlen(numbered));
    property.value = tmill__defs_add_text(out, text, strlen(text));
    tmill__defs_add(out, TMILL_DEF_ARCHIVE_PROPERTY, &property);
}

bool tmill__notes_as_properties(const tmill__run *run, tmill__defs *out) {
    const tmill__selection *selection = run->selection;
    const tmill__trace *trace = selection->trace;
    tmill__buffer line = {0};
    if (!tmill__selects_all(selection)) tmill__list_filters(selection, "the trace is a filtered copy: ", &line);
    if (line.count) add_property(trace, FILTER_NOTE, tmill__buffer_string(&line), out);
    /* The writer has just read the same events. So this fails only for lack of memory, or because the job is cancelled,
     * which its commit finds too. */
    double share = 0;
    const bool failed = tmill__share_that_changes_kind(run, &share, NULL) == TMILL_ERR_NOMEM;
    line.count = 0;
    tmill__buffer_format(&line,
                         "the kinds of time are unknown, since %.0f%% of the time would change its kind without the "
                         "calls that the copy lacks; use --exclude on the original",
                         100 * share);
    if (share >= notable_share) add_property(trace, KINDS_NOTE, tmill__buffer_string(&line), out);
    if (tmill__pool_count(&trace->diagnostics.damage))
        add_property(trace, SALVAGE_NOTE, "the trace is a copy of what --salvage could read of a damaged one", out);
    free(line.at);
    return !failed && !line.failed && !out->failed;
}

static bool add_comment(tmill__buffer *comment, tmill__pool *out) {
    const bool ok = tmill__pool_add_text(out, tmill__buffer_string(comment)) != TMILL_ABSENT && !comment->failed;
    free(comment->at);
    return ok;
}

static bool add_comments(const tmill__defs *defs, tmill__pool *out) {
    const tmill__def_archive_property *property = NULL;
    for (size_t next = 0; (property = tmill__defs_next(defs, TMILL_DEF_ARCHIVE_PROPERTY, &next));) {
        if (!starts_with(tmill__defs_text(defs, property->name), ANY_NOTE)) continue;
        tmill__buffer comment = {0};
        tmill__add_printable(&comment, tmill__defs_text(defs, property->name));
        tmill__buffer_byte(&comment, '=');
        tmill__add_printable(&comment, tmill__defs_text(defs, property->value));
        if (!add_comment(&comment, out)) return false;
    }
    return true;
}

bool tmill__notes_as_comments(const tmill__run *run, tmill__pool *out) {
    const tmill__trace *trace = run->selection->trace;
    tmill__defs added = {0};
    const bool ok =
        tmill__notes_as_properties(run, &added) && add_comments(&trace->defs, out) && add_comments(&added, out);
    tmill__defs_free(&added);
    if (!ok || (!trace->max_error_ns && !trace->lossy_unbounded)) return ok;
    tmill__buffer comment = {0};
    if (trace->lossy_unbounded)
        tmill__buffer_text(&comment, LOSSY_NOTE NO_BOUND);
    else
        tmill__buffer_format(&comment, LOSSY_NOTE "%" PRId64, trace->max_error_ns);
    return add_comment(&comment, out);
}
