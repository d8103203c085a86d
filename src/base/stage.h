/* Output that appears whole or not at all: files are written in a hidden folder, and renamed into place at the end. */
#ifndef TMILL_BASE_STAGE_H
#define TMILL_BASE_STAGE_H

#include "base/file.h"
#include "base/pool.h"

typedef struct tmill__stage {
    tmill__path folder;        /* where the files belong */
    tmill__path hidden;        /* holds `new/`, which mirrors `folder`; empty when there is none */
    char stream[NAME_MAX + 1]; /* the only file, if it goes to a pipe or a device; otherwise empty */
    bool force;
    bool holds_earlier;  /* a failed commit could not put the earlier output back, so `hidden` must stay */
    bool borrowed;       /* another process opened it, and will commit or remove it */
    tmill__pool earlier; /* files of an earlier output, relative to `folder`, that go away with the commit */
} tmill__stage;

/* `folder` and its parents are created only by the commit. Close the stage even if this fails. */
tmill_status tmill__stage_open(tmill__stage *stage, const char *folder, bool force, tmill_error *err);

/* Whether `path` leads to a pipe, a device or the standard output. Those are written to, and never replaced. */
bool tmill__is_stream(const char *path);

/* As tmill__stage_open(), for the one file `name` if that is a stream. It needs no claim. */
tmill_status tmill__stage_open_stream(tmill__stage *stage, const char *folder, const char *name, tmill_error *err);

/* Declares that `name`, if it exists, is earlier output: an error without force, otherwise replaced or removed. */
tmill_status tmill__stage_claim(tmill__stage *stage, const char *name, tmill_error *err);

/* Claims each of the files in `subfolder` whose names `is_ours` accepts. */
tmill_status tmill__stage_claim_all(tmill__stage *stage, const char *subfolder, bool (*is_ours)(const char *name),
                                    tmill_error *err);

/* A file being written. Errors name `shown`, the path that it will have after the commit. */
typedef struct tmill__output {
    int fd; /* -1 when closed */
    uint64_t size;
    tmill__path shown;
} tmill__output;

/* Creates `name`, which may be in one subfolder. Safe from any thread. */
tmill_status tmill__stage_create(const tmill__stage *stage, const char *name, tmill__output *out, tmill_error *err);

/* Appends `bytes` to the file and empties the buffer. A buffer that has `failed` is TMILL_ERR_NOMEM. */
tmill_status tmill__output_write(tmill__output *output, tmill__buffer *bytes, tmill_error *err);
/* The same for up to TMILL_MAX_PIECES buffers, in one system call. */
enum { TMILL_MAX_PIECES = 32 };
tmill_status tmill__output_write_pieces(tmill__output *output, tmill__buffer *pieces, size_t count, tmill_error *err);
tmill_status tmill__output_close(tmill__output *output, tmill_error *err);

/* Creates `name` with the contents of `bytes`, and empties the buffer. */
tmill_status tmill__stage_write(const tmill__stage *stage, const char *name, tmill__buffer *bytes, tmill_error *err);

/* Opens a nameless file for reading and writing, on the output's file system. */
tmill_status tmill__stage_scratch(const tmill__stage *stage, int *fd, tmill_error *err);

/* Renames a staged file, if there is one, and then adds 1 to *renamed. */
tmill_status tmill__stage_rename(const tmill__stage *stage, const char *from, const char *to, size_t *renamed,
                                 tmill_error *err);

/* Moves everything into place. On failure the folder is as it was. */
tmill_status tmill__stage_commit(tmill__stage *stage, tmill_error *err);

/* Removes whatever was not committed. Accepts a stage of all zeros. */
void tmill__stage_close(tmill__stage *stage);

#endif
