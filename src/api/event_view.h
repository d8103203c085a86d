/* An event and its values in their public form. */
#ifndef TMILL_API_EVENT_VIEW_H
#define TMILL_API_EVENT_VIEW_H

#include "api/reader.h"
#include "model/names.h"

typedef struct tmill__event_view {
    tmill_event event; /* first, so that it leads to the rest; a cursor sets its value_count to 0 once it is stale */
    tmill_reader *reader;
    tmill__event inner;
    size_t field_count;
    tmill_value value;
    tmill__spare name, text;
} tmill__event_view;

/* Once `inner` is filled in. */
const tmill_event *tmill__view_event(tmill__event_view *view, const tmill__location *location);

#endif
