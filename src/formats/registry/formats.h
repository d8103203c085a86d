/* Opening a trace of any format. */
#ifndef TMILL_FORMATS_REGISTRY_FORMATS_H
#define TMILL_FORMATS_REGISTRY_FORMATS_H

#include "engine/trace.h"

/* `path` is the main file, recognised by its content, or a folder that holds exactly one, or one for each rank; or a
 * packed file that holds a trace, or "-" for standard input. `err` is not NULL. */
tmill_status tmill__trace_open(const char *path, const tmill__open_options *options, tmill__trace **out,
                               tmill_error *err);

/* Opens a main file of a known format. A link that has none of the archive's other files beside it is followed. */
tmill_status tmill__open_main_file(const tmill__format *format, const char *path, const tmill__open_options *options,
                                   tmill__trace **out, tmill_error *err);

#endif
