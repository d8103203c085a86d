/* Where an output file goes, and what it may replace there. */
#ifndef TMILL_FORMATS_COMMON_PLACE_H
#define TMILL_FORMATS_COMMON_PLACE_H

#include "base/stage.h"
#include "engine/trace.h"

/* How to tell that an existing file is an earlier output, so that --force never replaces a file of another kind. A mark
 * that starts with a dot is an ending of the name, and any other is the start of the content. An empty file matches. */
typedef struct tmill__file_kind {
    const char *name;         /* such as "an SQLite database" */
    const char *const *marks; /* ends with NULL */
} tmill__file_kind;

/* Claims `path`, whose name in the stage is basename(path). It refuses the input, and a file of another kind unless
 * `kind` is NULL. A stage that is not open yet is opened on the file's folder; close it even if this fails. */
tmill_status tmill__claim_place(tmill__stage *stage, const tmill__trace *trace, const char *path,
                                const tmill__file_kind *kind, bool force, tmill_error *err);

#endif
