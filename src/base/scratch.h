/* Temporary files and folders. Only their owner can read them. On failure errno has the cause, for the caller to report
 * with tmill__fail_system() under a name that the user knows. */
#ifndef TMILL_BASE_SCRATCH_H
#define TMILL_BASE_SCRATCH_H

#include "base/file.h"

/* The folder that TMPDIR names, or /tmp. Work that has an output folder uses tmill__stage_scratch() instead. */
const char *tmill__tmpdir(void);

/* Opens a nameless file in `folder` for reading and writing, which vanishes when it is closed. Returns -1 on failure.
 */
int tmill__open_scratch_file(const char *folder);

/* Makes a folder in `parent` whose name starts with `prefix`, and puts its path in `out`, which is empty on failure. */
bool tmill__make_scratch_folder(const char *parent, const char *prefix, tmill__path out);

/* Removes such a folder with all that is in it, and empties `path`. An empty path is accepted. */
void tmill__remove_scratch_folder(tmill__path path);

#endif
