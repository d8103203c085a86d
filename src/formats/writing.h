/* What the writers of traces with many files share. */
#ifndef TMILL_FORMATS_WRITING_H
#define TMILL_FORMATS_WRITING_H

#include "base/stage.h"
#include "engine/trace.h"

/* Adds a file, if it exists, to a set that knows files whatever their names. False when memory runs out. */
bool tmill__remember_file(tmill__pool *files, int folder, const char *name);

/* An error if the stage would replace a file that `list_input` remembers. Two traces share files through links, or
 * when their main files differ only in the extension. */
typedef bool tmill__input_lister(const tmill__trace *trace, tmill__pool *files);
tmill_status tmill__refuse_shared_files(const tmill__stage *stage, const tmill__trace *trace,
                                        tmill__input_lister *list_input, tmill_error *err);

/* Notes the records that an output cannot hold, counted by kind. `location` is the first that lost an event. */
void tmill__note_lost_records(tmill__trace *trace, const uint64_t *definitions, const uint64_t *events,
                              uint64_t location);

#endif
