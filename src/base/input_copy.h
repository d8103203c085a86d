/* A scratch folder with a readable copy of an input, such as the members of a tar file. It lasts while the trace is
 * open, and goes away however the process ends. */
#ifndef TMILL_BASE_INPUT_COPY_H
#define TMILL_BASE_INPUT_COPY_H

#include "base/file.h"

#include <sys/types.h>

typedef struct tmill__input_copy {
    tmill__path folder;
    tmill__path root;   /* where the copy belongs, in `folder`; neither it nor its parents exist yet */
    dev_t device;       /* of the original, which no output may replace */
    ino_t inode;        /* likewise */
    pid_t owner;        /* a forked child leaves the folder alone */
    int watcher_socket; /* -1 if there is no watcher */
} tmill__input_copy;

/* `name` is the input as messages should call it, and `fd` is open on it. *out is NULL on failure. */
tmill_status tmill__input_copy_open(const char *name, int fd, tmill__input_copy **out, tmill_error *err);
void tmill__input_copy_close(tmill__input_copy *copy); /* accepts NULL */

/* The part of `path` that a user knows: "run.tar/traces.otf2" for a file in a copy, and otherwise all of it. */
const char *tmill__shown_path(const char *path);

#endif
