/* Reads one section again, apart from the rest of its row. */
#ifndef TMILL_VIEW_INDEX_REREAD_H
#define TMILL_VIEW_INDEX_REREAD_H

#include "view/index/transitions.h"

/* One thread's own: all zeros, with the index filled in. */
typedef struct tmill__rereader {
    tmill__index *index;
    tmill__transitions transitions;
    void *cursor;
    tmill__location_state location_state;
    tmill__batch batch;
} tmill__rereader;

void tmill__rereader_free(tmill__rereader *self);

/* Gives `take` the section's batches in nanoseconds, with a pairer that is where the section begins. */
typedef tmill_status tmill__batch_taker(void *context, tmill__pairer *pairer, const tmill__batch *batch,
                                        tmill_error *err);
tmill_status tmill__reread_events(tmill__rereader *self, const tmill__row_section *section, tmill__batch_taker *take,
                                  void *context, tmill_error *err);

/* Replaces self->transitions. */
tmill_status tmill__reread_transitions(tmill__rereader *self, const tmill__row_section *section, bool with_values,
                                       tmill_error *err);

static inline uint32_t tmill__node_before(const tmill__row_section *section, const tmill__transitions *transitions,
                                          size_t transition) {
    return transition ? transitions->nodes.at[transition - 1] : section->node;
}

static inline int64_t tmill__time_before(const tmill__row_section *section, const tmill__transitions *transitions,
                                         size_t transition) {
    return transition ? transitions->times.at[transition - 1] : section->span.from;
}

#endif
