#include "api/event_view.h"

#include "engine/stream.h"

struct tmill_events {
    tmill__stream *stream;
    tmill__event_view view;
    tmill_error unseen;
};

tmill_status tmill_events_open(tmill_reader *reader, size_t location, tmill_events **out, tmill_error *err) {
    size_t first = 0, count = 0;
    tmill_events *events = calloc(1, sizeof *events);
    *out = NULL;
    if (!events) return tmill__no_memory(err);
    events->view.reader = reader;
    tmill_status status = tmill__reader_range(reader, location, &first, &count, err);
    if (status == TMILL_OK)
        status = tmill__stream_open(&reader->selection, count ? reader->selection.locations.at + first : NULL, count,
                                    TMILL_AS_RECORDS, &events->stream, err ? err : &events->unseen);
    if (status == TMILL_OK)
        *out = events;
    else
        free(events);
    return status;
}

tmill_status tmill_events_next(tmill_events *events, const tmill_event **event, tmill_error *err) {
    const tmill__location *location = NULL;
    tmill_status status =
        tmill__stream_next(events->stream, &location, &events->view.inner, err ? err : &events->unseen);
    events->view.event.value_count = 0;
    *event = location ? tmill__view_event(&events->view, location) : NULL;
    return status;
}

void tmill_events_close(tmill_events *events) {
    if (events) tmill__stream_close(events->stream);
    free(events);
}
