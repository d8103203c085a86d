/* From the objects of a trace's list of events to the importer's calls, instants, samples and flows. */
#ifndef TMILL_FORMATS_CHROME_EVENTS_H
#define TMILL_FORMATS_CHROME_EVENTS_H

#include "formats/chrome/values.h"
#include "formats/common/import/gpu.h"

typedef struct chrome_event {
    chrome_value phase, name, category, pid, tid, ts, dur, id, id2, scope, bind_id, flow_in, flow_out;
    const chrome_member *arguments, *end_of_arguments;
    int64_t start, end;
} chrome_event;

/* What is known of a string of the source. Ids are plus 1 here, so that 0 is "not yet". */
typedef struct chrome_string {
    uint32_t attributes[4];           /* as a key, for each type of value */
    uint32_t region, region_category; /* as a name, with the category that it last had */
} chrome_string;

/* Set `source` and `gpu.source`, and zero the rest. */
typedef struct chrome_reader {
    tmill__source *source;
    tmill__gpu_importer gpu;
    TMILL_ARRAY(chrome_string) strings;
    tmill__map rocprof_tracks; /* by a hash of the pid and tid that the file shows them under */
    tmill__buffer text;
    struct {
        int64_t pid, tid;
        uint32_t track; /* plus 1 */
    } last;
} chrome_reader;

void tmill__free_chrome_reader(chrome_reader *self);

/* events.c. Returns NULL, or why the object is no event; nothing is added then. */
const char *tmill__read_chrome_event(chrome_reader *self, const chrome_objects *objects, const chrome_object *object);

/* The thread of the event's pid and tid. */
uint32_t tmill__chrome_thread(chrome_reader *self, const chrome_event *event);

/* Gives the next event an attribute, which is a number if the value is one or if `as_number` and it reads as one. */
void tmill__add_chrome_argument(chrome_reader *self, const chrome_member *argument, bool as_number);

static inline uint32_t chrome_string_id(chrome_reader *self, chrome_value value) {
    return tmill__import_string(self->source, value.size ? value.at : "", value.size);
}

/* A value of kind CHROME_ABSENT if there is none. */
static inline chrome_value chrome_argument(const chrome_event *event, const char *key) {
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++)
        if (chrome_is(at->key, key)) return at->value;
    return (chrome_value){0};
}

/* pytorch.c and rocprof.c. Each adds a complete event if it is one that its profiler gives a meaning, and says so. */
bool tmill__read_pytorch_call(chrome_reader *self, const chrome_event *event);
bool tmill__read_rocprof_call(chrome_reader *self, const chrome_event *event);

/* Whether a flow leads from a launch to its kernel, which their correlation ids say too. */
bool tmill__is_pytorch_launch_flow(const chrome_event *event);

/* When PyTorch's profiler started, how long it ran and when it stopped are instants on a track that is no thread. */
bool tmill__is_pytorch_mark(const chrome_event *event);
uint32_t tmill__pytorch_marks(chrome_reader *self);
void tmill__note_pytorch_span(chrome_reader *self, const chrome_event *event);

/* Whether the pid is no process, but a heading under which PyTorch shows things of its one process. */
bool tmill__has_pytorch_heading(const chrome_event *event);

/* The track that rocprof's calls with this event's pid and tid went to, or TMILL_ABSENT. */
uint32_t tmill__rocprof_track(const chrome_reader *self, const chrome_event *event);

#endif
