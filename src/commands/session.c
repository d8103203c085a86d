#include "commands/command.h"

#include "engine/coverage.h"
#include "formats/packed/packed.h"
#include "formats/registry/formats.h"
#include "iterations/iterations.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void tmill__session_start(tmill__session *session, const tmill__command *command, const tmill__front *front) {
    *session = (tmill__session){.command = command, .front = front, .level = TMILL_LOG_WARN};
    session->run = (tmill__run){.threads = tmill__usual_threads(), .context = session};
}

void tmill__session_end(tmill__session *session) {
    for (size_t i = 0; i < session->input_count; i++) {
        tmill__selection_free(&session->inputs[i].selection);
        if (!session->lent) tmill__trace_close(session->inputs[i].trace);
    }
    tmill__filter_free(&session->filter);
    tmill__pool_free(&session->warnings);
    free(session->inputs);
    free(session->location_ids.at);
    free(session->text.at);
    free(session->json.at);
}

static tmill_status keep_chosen_locations(tmill__session *session, tmill__input *input) {
    tmill__words *ids = &session->location_ids;
    tmill__locations *locations = &input->selection.locations;
    size_t kept = 0;
    if (!ids->count) return TMILL_OK;
    for (size_t i = 0; i < ids->count; i++)
        if (!tmill__trace_location(input->trace, ids->at[i]))
            return tmill__refuse(&session->err, "no location has the id %" PRIu64, ids->at[i]);
    qsort(ids->at, ids->count, sizeof *ids->at, tmill__by_unsigned);
    for (size_t i = 0; i < locations->count; i++)
        if (bsearch(&locations->at[i]->id, ids->at, ids->count, sizeof *ids->at, tmill__by_unsigned))
            locations->at[kept++] = locations->at[i];
    locations->count = kept;
    return TMILL_OK;
}

static tmill_status apply_filter(tmill__session *session, tmill__input *input) {
    if (!session->filter.has_steps)
        return tmill__select(&input->selection, input->trace, &session->filter, &session->err);
    tmill__selection whole = tmill__select_whole(input->trace);
    tmill__run run = session->run;
    input->step_filter = session->filter;
    whole.filter = &input->step_filter;
    run.selection = &whole;
    const tmill_status status = tmill__window_of_steps(&run, &input->step_filter, &session->err);
    return status == TMILL_OK ? tmill__select(&input->selection, input->trace, whole.filter, &session->err) : status;
}

static tmill_status open_and_select(tmill__session *session, tmill__input *input) {
    tmill_error *err = &session->err;
    tmill_status status = TMILL_OK;
    session->opening.threads = session->run.threads;
    if (session->run.rank_group && session->run.rank_group->size > 1 && tmill__is_piped(input->path))
        return tmill__refuse(err, "only one rank could read a pipe; name a file, or start without the launcher");
    if (session->lent)
        input->trace = session->lent[input - session->inputs];
    else if (session->format)
        status = tmill__open_main_file(session->format, input->path, &session->opening, &input->trace, err);
    else
        status = tmill__trace_open(input->path, &session->opening, &input->trace, err);
    if (status == TMILL_OK) status = apply_filter(session, input);
    if (status == TMILL_OK) status = keep_chosen_locations(session, input);
    return status;
}

static tmill_status announce_input(tmill__session *session, tmill__input *input) {
    const tmill__pool *warnings = &input->selection.warnings;
    tmill__buffer line = {0};
    tmill__log(session, TMILL_LOG_INFO, "reading %zu locations of %s", input->selection.locations.count,
               tmill__shown_path(input->trace->path));
    for (uint32_t i = 0; i < tmill__pool_count(warnings); i++)
        tmill__log_warning(session, input, tmill__pool_text(warnings, i));
    tmill__describe_lossy_times(input->trace, &line);
    tmill_status status = line.count ? tmill__add_warning(session, input, tmill__buffer_string(&line)) : TMILL_OK;
    free(line.at);
    return line.failed ? tmill__no_memory(&session->err) : status;
}

static tmill_status open_inputs(tmill__session *session, const char *const *paths, size_t count) {
    assert(count && !session->inputs);
    session->inputs = calloc(count, sizeof *session->inputs);
    if (!session->inputs)
        return tmill__ranks_agree(session->run.rank_group, tmill__no_memory(&session->err), &session->err);
    session->input_count = count;
    for (size_t i = 0; i < count; i++) {
        session->inputs[i].path = paths[i];
        tmill_status status = open_and_select(session, &session->inputs[i]);
        status = tmill__ranks_agree(session->run.rank_group, status, &session->err);
        if (status == TMILL_OK) status = announce_input(session, &session->inputs[i]);
        if (status != TMILL_OK) return status;
    }
    session->run = tmill__run_over_input(session, 0);
    session->selection = session->run.selection;
    session->trace = session->selection->trace;
    return TMILL_OK;
}

tmill_status tmill__open_trace(tmill__session *session, const char *path) { return open_inputs(session, &path, 1); }

tmill_status tmill__open_operands(tmill__session *session) {
    return open_inputs(session, (const char *const *)session->operands, session->operand_count);
}

tmill__run tmill__run_over_input(tmill__session *session, size_t input) {
    assert(input < session->input_count);
    tmill__run run = session->run;
    run.selection = &session->inputs[input].selection;
    if (session->front) session->front->start_progress(session);
    return run;
}

void tmill__catch_signals(tmill__session *session) {
    if (!session->front) return;
    session->front->catch_signals(session);
    for (size_t i = 0; i < session->input_count; i++)
        if (session->inputs[i].trace) session->inputs[i].trace->cancel = session->run.cancel;
}

tmill_status tmill__write_stdout(tmill__session *session, tmill__buffer *text) {
    const size_t size = text->count;
    assert(session->front);
    if (text->failed) return tmill__no_memory(&session->err);
    text->count = 0;
    session->front->before_stdout(session);
    return tmill__write_all(STDOUT_FILENO, "standard output", text->at, size, &session->err);
}

/* Under MPI the first rank logs for all, except for debugging. */
void tmill__log(tmill__session *session, tmill__log_level level, const char *format, ...) {
    char *line = NULL;
    va_list arguments;
    if (!session->front || level > session->level) return;
    if (level < TMILL_LOG_DEBUG && !tmill__is_leader(session->run.rank_group)) return;
    va_start(arguments, format);
    const int size = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (size < 0) return;
    session->front->log(session, level, line);
    free(line);
}
