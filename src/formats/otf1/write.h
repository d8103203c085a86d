/* The parts of the writer that turns the model into OTF 1, with a stream for each location. */
#ifndef TMILL_FORMATS_OTF1_WRITE_H
#define TMILL_FORMATS_OTF1_WRITE_H

#include "engine/pending.h"
#include "formats/common/otf1_lines/kept.h"
#include "formats/common/writing.h"
#include "formats/otf1/output.h"

typedef struct otf1_writing {
    const tmill__run *run;
    tmill__trace *trace;
    otf1_destination place;

    otf1_origin origin; /* a native trace keeps its lines of definitions and its ids; others count from 1 */
    bool keeps_locations;
    uint32_t after_files; /* the ids of files end here, and those of handles without one follow */

    uint64_t earliest, latest, collectives_used; /* ticks; a bit for each code */
    uint64_t lost_definitions[TMILL_KINDS];
    tmill__losses losses;
} otf1_writing;

static inline uint32_t otf1_id(const otf1_writing *writing, uint64_t id) {
    return id == TMILL_NONE32 ? 0 : (uint32_t)id + !writing->origin.native;
}

/* write.c. A location's process and stream, or 0. */
uint32_t tmill__otf1_process(const otf1_writing *writing, uint64_t location);
uint32_t tmill__otf1_stream(const otf1_writing *writing, uint64_t location);
uint32_t tmill__otf1_file(const otf1_writing *writing, uint64_t handle);

/* write.c. Adds the comments that say what the copy covers. */
void tmill__otf1_add_copy_notes(const otf1_writing *writing, otf1_output *out);

/* write_events.c and write_definitions.c. The definitions come last. */
tmill_status tmill__otf1_write_events(otf1_writing *writing, tmill_error *err);
tmill_status tmill__otf1_describe(otf1_writing *writing, tmill_error *err);

/* OTF 1 describes a collective in its begin record, and the model in its end event. So the text is buffered with a hole
 * for the begin record, which is filled when the end comes. */
typedef struct otf1_hole {
    size_t keys, at; /* where its key-values start, and end */
    uint64_t collective, group;
    otf1_record record; /* its kind is OTF1_NONE until the end comes */
} otf1_hole;

/* One location's file, which is handed from each of its tasks to the next. */
typedef struct otf1_event_file {
    otf1_output out;
    uint64_t location, made_up_ids;
    uint32_t process;
    size_t samples; /* how many bytes at the text's end are samples of the current time */
    TMILL_ARRAY(otf1_hole) holes;
    tmill__pending collectives, operations;
} otf1_event_file;

typedef struct otf1_encoder {
    otf1_writing *writing;
    otf1_event_file *file;
    uint64_t extras[OTF1_EXTRAS]; /* of the current event */
    tmill__buffer spare;
    uint64_t earliest, latest, collectives_used;
    tmill__losses losses;
} otf1_encoder;

/* write_operations.c. Adds the lines of an event that is no call or sample. False if OTF 1 cannot hold it. */
bool tmill__otf1_add_operation(otf1_encoder *self, const tmill__event *event);

/* write_events.c. Adds the time and the key-values that go before an event's record, and fills in the extras. Returns
 * where the key-values start. */
size_t tmill__otf1_begin_record(otf1_encoder *self, const tmill__event *event);

#endif
