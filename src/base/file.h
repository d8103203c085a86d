/* Whole reads and writes, and paths. */
#ifndef TMILL_BASE_FILE_H
#define TMILL_BASE_FILE_H

#include "base/buffer.h"

#include <limits.h>

typedef char tmill__path[PATH_MAX];

tmill_status tmill__make_path(tmill__path out, tmill_error *err, const char *format, ...) TMILL_PRINTF(3, 4);

bool tmill__ends_with(const char *text, const char *ending);

/* Opens a regular file for reading. A missing one is TMILL_ERR_DAMAGED. `size` may be NULL. */
tmill_status tmill__open_input(const char *path, int *fd, uint64_t *size, tmill_error *err);

/* Opens a file that is expected to be there, with no checks; -1 if that fails. Call tmill__open_input() to learn why.
 */
int tmill__open_quickly(int folder, const char *name);

/* Reads exactly `size` bytes. A file that has become shorter is TMILL_ERR_DAMAGED. */
tmill_status tmill__read_at(int fd, const char *path, void *out, size_t size, uint64_t offset, tmill_error *err);

/* Replaces the contents of *out with the file, or with its first `most` bytes. */
tmill_status tmill__read_file(const char *path, size_t most, tmill__buffer *out, tmill_error *err);

tmill_status tmill__write_all(int fd, const char *path, const void *bytes, size_t size, tmill_error *err);

/* Closes a file that was written, where the last errors of a network file system show. Sets *fd to -1. */
tmill_status tmill__close_output(int *fd, const char *path, tmill_error *err);

#endif
