/* An event and its values in their public form. */
#ifndef TMILL_API_EVENT_VIEW_H
#define TMILL_API_EVENT_VIEW_H

#include "api/reader.h"
#include "model/names.h"

typedef struct tmill__event_view {
    tmill_reader *reader;
    tmill__event inner;
    size_t field_count;
    tmill_event event; /* a cursor sets its value_count to 0 once `inner` is stale */
    tmill_value value;
    tmill__spare name, text;
} tmill__event_view;

/* Once `inner` is filled in. */
const tmill_event *tmill__view_event(tmill__event_view *view, const tmill__location *location);
const tmill_value *tmill__view_value(tmill__event_view *view, size_t number);

#endif
