/* Whole reads and writes, and paths. */
#ifndef TMILL_BASE_FILE_H
#define TMILL_BASE_FILE_H

#include "base/buffer.h"

#include <limits.h>

typedef char tmill__path[PATH_MAX];

tmill_status tmill__make_path(tmill__path out, tmill_error *err, const char *format, ...) TMILL_PRINTF(3, 4);

/* In any letter case, as the extensions of files are compared. */
bool tmill__ends_with(const char *text, const char *ending);

/* A hash of a file's inode, size and time of writing, or 0 before it is first seen. A reader keeps one for each file.
 * A file that no longer fits its stamp is TMILL_ERR_IO, so it is never salvaged, and none of its new bytes are used. */
typedef uint64_t tmill__stamp;
enum { TMILL_NO_FILE = 1 }; /* the stamp of one that is missing or not regular */

/* `size` may be NULL, and is 0 with TMILL_NO_FILE. */
tmill__stamp tmill__stamp_at(int folder, const char *name, uint64_t *size);

/* Sets a stamp that is 0, and otherwise compares. Safe from any thread. */
tmill_status tmill__check_stamp(tmill__stamp *stamp, tmill__stamp found, const char *path, tmill_error *err);

/* Opens a regular file for reading. A missing one is TMILL_ERR_DAMAGED. With no `size` the stamp must be set, and it
 * is left to the reads to check it. */
tmill_status tmill__open_input(const char *path, tmill__stamp *stamp, int *fd, uint64_t *size, tmill_error *err);

/* Opens a file with no checks, or returns -1. After a failure, tmill__open_input() gives the reason. */
int tmill__open_quickly(int folder, const char *name);

/* Reads exactly `size` bytes. A file that has become shorter is TMILL_ERR_DAMAGED. */
tmill_status tmill__read_at(int fd, const char *path, void *out, size_t size, uint64_t offset, tmill_error *err);

/* The same, and then checks that the file is as it was. */
tmill_status tmill__read_input(int fd, const char *path, tmill__stamp stamp, void *out, size_t size, uint64_t offset,
                               tmill_error *err);

/* Says that the file will be read in order, so that the system reads further ahead while the caller computes. */
void tmill__expect_sequential(int fd);

/* Brings up to `size` bytes of a regular file into the page cache, and waits for them. Failures are ignored. */
void tmill__prefetch(int folder, const char *name, uint64_t offset, uint64_t size);

/* Replaces the contents of *out with the file, or with its first `most` bytes. */
tmill_status tmill__read_file(const char *path, size_t most, tmill__buffer *out, tmill_error *err);
tmill_status tmill__read_stamped_file(const char *path, tmill__stamp *stamp, size_t most, tmill__buffer *out,
                                      tmill_error *err);

tmill_status tmill__write_all(int fd, const char *path, const void *bytes, size_t size, tmill_error *err);

/* Closes a file that was written, where the last errors of a network file system show. Sets *fd to -1. */
tmill_status tmill__close_output(int *fd, const char *path, tmill_error *err);

#endif
