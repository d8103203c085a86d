/* Packed files and pipes. Readers need to seek and to list folders, so these are first unpacked in a scratch folder. */
#ifndef TMILL_FORMATS_PACKED_PACKED_H
#define TMILL_FORMATS_PACKED_PACKED_H

#include "base/input_copy.h"

/* The caller sets `salvage`, and in the end releases `copy` and `damage`, even after a failure. */
typedef struct tmill__unpacking {
    bool salvage;
    tmill__input_copy *copy;
    uint64_t allowance;              /* the bytes that may still be written */
    TMILL_ARRAY(tmill_error) damage; /* the first places that were passed over when salvaging */
} tmill__unpacking;

/* Whether `path` is "-", or names a pipe that the shell has opened, as /dev/stdin and <(command) do. */
bool tmill__is_piped(const char *path);

/* Whether a file whose first TMILL_PACKED_HEAD_BYTES are `head` is a tar or zip file, or is compressed. */
enum { TMILL_PACKED_HEAD_BYTES = 512 };
bool tmill__starts_packed(const char *head, size_t size);

/* Whether `path` is a tar or zip file, or is compressed. A gzipped file is not if `reads_gzip` accepts its first text.
 */
bool tmill__is_packed(const char *path, bool (*reads_gzip)(const char *head, size_t size));

/* Unpacks a packed file, or copies a pipe, to self->copy->root, which becomes a folder or a single file. */
tmill_status tmill__unpack_input(tmill__unpacking *self, const char *path, tmill_error *err);

/* Replaces a packed file within the copy by what it holds. */
tmill_status tmill__unpack_in_place(tmill__unpacking *self, const char *path, tmill_error *err);

#endif
