/* What the writers of traces share. */
#ifndef TMILL_FORMATS_COMMON_WRITING_H
#define TMILL_FORMATS_COMMON_WRITING_H

#include "base/stage.h"
#include "engine/trace.h"

/* Adds a file, if it exists, to a set of files keyed by device and inode. False when memory runs out. */
bool tmill__remember_file(tmill__pool *files, int folder, const char *name);

/* Fails if the stage would replace a file that `list_input` adds to the set. Two traces share files through links, or
 * when their main files differ only in the extension. */
typedef bool tmill__input_lister(const tmill__trace *trace, tmill__pool *files);
tmill_status tmill__refuse_shared_files(const tmill__stage *stage, const tmill__trace *trace,
                                        tmill__input_lister *list_input, tmill_error *err);

/* Warns of the records that an output cannot hold, counted by kind. `location` is the first that lost an event. */
void tmill__warn_lost_records(tmill__trace *trace, const uint64_t *definitions, const uint64_t *events,
                              uint64_t location);

/* The events that an output cannot hold, counted by kind. It starts zeroed. */
typedef struct tmill__losses {
    uint64_t total, location; /* the lowest id among the locations that lost an event */
    uint64_t events[TMILL_KINDS];
} tmill__losses;

static inline void tmill__lose(tmill__losses *losses, unsigned kind, uint64_t location) {
    if (!losses->total++ || location < losses->location) losses->location = location;
    losses->events[kind]++;
}

void tmill__losses_merge(tmill__losses *losses, const tmill__losses *more);
void tmill__warn_losses(tmill__trace *trace, const tmill__losses *losses);

#endif
