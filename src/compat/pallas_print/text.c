/* Times, names and events in pallas_print's words. */
#include "compat/pallas_print/pallas_print.h"

#include "base/digits.h"
#include "base/text.h"
#include "model/describe.h"
#include "model/names.h"

#include <ctype.h>
#include <inttypes.h>

/* Each # takes the record's next field, and each ~ passes over one. */
static const char *const texts[TMILL_KINDS] = {
    [TMILL_EV_MPI_SEND] = "MPI_SEND(dest=#, comm=#, tag=#, len=#)",
    [TMILL_EV_MPI_ISEND] = "MPI_ISEND(dest=#, comm=#, tag=#, len=#, req=#)",
    [TMILL_EV_MPI_ISEND_COMPLETE] = "MPI_ISEND_COMPLETE(req=#)",
    [TMILL_EV_MPI_IRECV_REQUEST] = "MPI_IRECV_REQUEST(req=#)",
    [TMILL_EV_MPI_RECV] = "MPI_RECV(src=#, comm=#, tag=#, len=#)",
    [TMILL_EV_MPI_IRECV] = "MPI_IRECV(src=#, comm=#, tag=#, len=#, req=#)",
    [TMILL_EV_MPI_COLLECTIVE_BEGIN] = "MPI_COLLECTIVE_BEGIN()",
    [TMILL_EV_MPI_COLLECTIVE_END] = "MPI_COLLECTIVE_END(op=#, comm=#, root=#, sent=#, recv=#)",
    [TMILL_EV_OMP_FORK] = "OMP_FORK(nThreads=#)",
    [TMILL_EV_OMP_JOIN] = "OMP_JOIN()",
    [TMILL_EV_OMP_ACQUIRE_LOCK] = "OMP_ACQUIRE_LOCK(lockID=#)",
    [TMILL_EV_OMP_RELEASE_LOCK] = "OMP_RELEASE_LOCK(lockID=#)",
    [TMILL_EV_OMP_TASK_CREATE] = "OMP_TASK_CREATE(taskID=#)",
    [TMILL_EV_OMP_TASK_SWITCH] = "OMP_TASK_SWITCH(taskID=#)",
    [TMILL_EV_OMP_TASK_COMPLETE] = "OMP_TASK_COMPLETE(taskID=#)",
    [TMILL_EV_THREAD_FORK] = "~THREAD_FORK(nThreads= #)",
    [TMILL_EV_THREAD_JOIN] = "THREAD_JOIN",
    [TMILL_EV_THREAD_TEAM_BEGIN] = "THREAD_TEAM_BEGIN()",
    [TMILL_EV_THREAD_TEAM_END] = "THREAD_TEAM_END()",
    [TMILL_EV_THREAD_ACQUIRE_LOCK] = "~THREAD_ACQUIRE_LOCK(lockID=#)",
    [TMILL_EV_THREAD_RELEASE_LOCK] = "~THREAD_RELEASE_LOCK(lockID=#)",
    [TMILL_EV_THREAD_TASK_CREATE] = "THREAD_TASK_CREATE()",
    [TMILL_EV_THREAD_TASK_SWITCH] = "THREAD_TASK_SWITCH()",
    [TMILL_EV_THREAD_TASK_COMPLETE] = "THREAD_TASK_COMPLETE()",
    [TMILL_EV_THREAD_BEGIN] = "THREAD_BEGIN()",
    [TMILL_EV_THREAD_END] = "THREAD_END()",
};

enum { PALLAS_EVENT_HEADER = 5 };

void cli_pallas_blank(cli_pallas *print, size_t columns) {
    char *room = tmill__buffer_room(&print->out, columns);
    if (!room) return;
    memset(room, ' ', columns);
    print->out.count += columns;
}

void cli_pallas_time(cli_pallas *print, int64_t time) {
    char text[TMILL_INTEGER_ROOM];
    size_t size = (size_t)(tmill__put_seconds(text, time) - text);
    cli_pallas_blank(print, CLI_PALLAS_TIME_COLUMNS - TMILL_MIN(size, CLI_PALLAS_TIME_COLUMNS));
    tmill__buffer_add(&print->out, text, size);
}

void cli_pallas_name(cli_pallas *print, tmill__meaning space, uint64_t id, size_t columns) {
    tmill__spare spare;
    const char *name = tmill__trace_name(print->session->trace, space, id, spare);
    cli_pallas_blank(print, columns - strnlen(name, columns));
    tmill__add_printable(&print->out, name);
}

void cli_pallas_thread_heading(cli_pallas *print, const tmill__location *location) {
    tmill__buffer_format(&print->out, "--- Thread %" PRIu64 "(", location->id);
    cli_pallas_name(print, TMILL_IS_LOCATION, location->id, 0);
    tmill__buffer_text(&print->out, ") ---\n");
}

static void fill_in(tmill__buffer *out, const char *text, const uint64_t *field) {
    while (*text) {
        size_t plain = strcspn(text, "#~");
        tmill__buffer_add(out, text, plain);
        text += plain;
        if (!*text) break;
        if (*text++ == '#') tmill__buffer_unsigned(out, *field);
        field++;
    }
}

/* For a kind that Pallas lacks, the line of `tracemill print` is recast as KIND(field=value, ...). */
static void recast(cli_pallas *print, const tmill__location *location, tmill__event event) {
    const tmill__trace *trace = print->session->trace;
    tmill__buffer line = {0}, *out = &print->out;
    event.attribute_count = 0;
    tmill__describe_event(&(tmill__describer){&trace->ranks, &trace->clock, false}, location->id, &event, &line);
    const char *at = tmill__buffer_string(&line);
    out->failed |= line.failed;
    while (*at && !islower((unsigned char)*at)) at++; /* the time and the location */
    for (; *at > ' '; at++) tmill__buffer_byte(out, (unsigned)toupper((unsigned char)*at));
    tmill__buffer_byte(out, '(');
    at += *at == ' ';
    for (bool quoted = false, bracketed = false; *at && *at != '\n'; at++) {
        if (*at == '"') quoted = !quoted;
        if (!quoted && (*at == '(' || *at == ')')) bracketed = *at == '(';
        if (!quoted && !bracketed && *at == ' ' && at[1] != '(') tmill__buffer_byte(out, ',');
        if (*at == '\\') tmill__buffer_add(out, at++, 1);
        tmill__buffer_add(out, at, 1);
    }
    tmill__buffer_byte(out, ')');
    free(line.at);
}

void cli_pallas_event(cli_pallas *print, const tmill__location *location, const tmill__event *event) {
    tmill__buffer *out = &print->out;
    const uint64_t *fields = tmill__event_fields(event);
    if (!print->by_thread) cli_pallas_name(print, TMILL_IS_LOCATION, location->id, 10);
    cli_pallas_blank(print, 4);
    if (tmill__is_call_edge(event->kind)) {
        fill_in(out, event->kind == TMILL_EV_ENTER ? "Enter # (" : "Leave # (", fields);
        cli_pallas_name(print, TMILL_IS_REGION, fields[0], 0);
        tmill__buffer_byte(out, ')');
    } else if (event->kind == TMILL_EV_GENERIC) {
        cli_pallas_name(print, TMILL_IS_STRING, fields[0], 0);
    } else if (event->kind == TMILL_EV_OPAQUE) {
        fill_in(out, "{.record=#, .size=#}", (const uint64_t[]){fields[0], fields[1] + PALLAS_EVENT_HEADER});
    } else if (texts[event->kind]) {
        fill_in(out, texts[event->kind], fields);
    } else {
        recast(print, location, *event);
    }
    tmill__buffer_byte(out, '\n');
}
