#include "commands/command.h"

#include "engine/stream.h"
#include "model/describe.h"

enum { BY_LOCATION, DEFINITIONS, RAW };
enum { CHUNK = 64 << 10 };

static const tmill__option options[] = {
    [BY_LOCATION] = {"by-location", 0, NULL, "one location after another, not merged by time", TMILL_FLAG},
    [DEFINITIONS] = {"definitions", 0, NULL, "the definitions and markers, in place of the events", TMILL_FLAG},
    [RAW] = {"raw", 0, NULL, "ticks and stored numbers, with no names", TMILL_FLAG},
};

static tmill_status print_events(tmill__session *session, const tmill__describer *how,
                                 const tmill__location *const *locations, size_t count, tmill__buffer *out) {
    tmill__stream *stream = NULL;
    tmill_status status =
        tmill__stream_open(session->selection, locations, count, TMILL_AS_STORED, &stream, &session->err);
    while (status == TMILL_OK) {
        const tmill__location *location = NULL;
        tmill__event event;
        status = tmill__stream_next(stream, &location, &event, &session->err);
        if (!location) break;
        tmill__describe_event(how, location->id, &event, out);
        if (out->count >= CHUNK) status = tmill__write_stdout(session, out);
    }
    tmill__stream_close(stream);
    return status;
}

static tmill_status run(tmill__session *session) {
    tmill_status status = tmill__open_trace(session, session->operands[0]);
    if (status != TMILL_OK) return status;
    tmill__keep_attributes(&session->inputs->selection);
    const tmill__describer how = {&session->trace->ranks, &session->trace->clock, session->given[RAW] != NULL};
    const tmill__locations *locations = &session->selection->locations;
    tmill__buffer out = {0};
    if (session->given[DEFINITIONS]) {
        for (size_t i = 0; i < session->trace->defs.list.count; i++) tmill__describe_definition(&how, i, &out);
    } else {
        size_t together = session->given[BY_LOCATION] ? 1 : locations->count;
        for (size_t i = 0; status == TMILL_OK && i < locations->count; i += together)
            status = print_events(session, &how, locations->at + i, together, &out);
    }
    /* What came before any damage is shown too. */
    tmill_status written = tmill__write_stdout(session, &out);
    free(out.at);
    return written == TMILL_OK ? status : written;
}

const tmill__command tmill__print_command = {.name = "print",
                                             .usage = "TRACE [OPTIONS]",
                                             .summary = "Show every event as text",
                                             TMILL_OPTIONS(options),
                                             .shared = TMILL_TAKES_READING,
                                             TMILL_OPERANDS(1, 1),
                                             .run = run};
