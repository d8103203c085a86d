/* Traces inside packed files and pipes. */
#ifndef TMILL_FORMATS_REGISTRY_INSIDE_H
#define TMILL_FORMATS_REGISTRY_INSIDE_H

#include "engine/trace.h"

/* Whether `path` is a pipe or a packed file, or leads into one, as "runs.tar/first/traces.otf2" does. */
bool tmill__is_inside(const char *path);

/* As tmill__trace_open(), for such a path. */
tmill_status tmill__open_inside(const char *path, const tmill__open_options *options, tmill__trace **out,
                                tmill_error *err);

/* What formats.c provides for that. The first is tmill__trace_open() for what is not packed. The second says whether
 * `name` in `folder` is a main file or a recording. The third sets `found` to the trace that `folder` itself holds. */
tmill_status tmill__open_plain(const char *path, const tmill__open_options *options, tmill__trace **out,
                               tmill_error *err);
bool tmill__is_main_file(const char *folder, const char *name);
bool tmill__holds_trace(const char *folder, tmill__path found);

#endif
