/* The file that a recorder appends to, inside a program that is not ours and must not notice. */
#ifndef TMILL_RECORD_PART_FILE_H
#define TMILL_RECORD_PART_FILE_H

#include "formats/tmill/container/file_writer.h"
#include "formats/tmill/container/part.h"

#include <signal.h>
#include <sys/types.h>

/* It starts zeroed, and must not be moved, since it points into itself. */
typedef struct tmill__part_file {
    tmill__file_writer writer; /* for use between the two calls below; its sink keeps the first failure */
    tmill__output output;
    tmill_error err;
    dev_t device;
    ino_t inode;
    sigset_t mask;
    int cancel_state;
} tmill__part_file;

/* Creates the file and writes its opening sections. On failure there is nothing to close. */
tmill_status tmill__part_file_create(tmill__part_file *file, const char *folder, const tmill__part *part, int level,
                                     uint64_t max_error_ns, tmill_error *err);

/* What is added to the writer between these two is in the file after the second. Meanwhile the thread cannot be
 * cancelled, and passing the limit on a file's size raises no signal. */
void tmill__part_file_begin(tmill__part_file *file);
tmill_status tmill__part_file_end(tmill__part_file *file);

/* Closes the file, after adding the parity and the index if the recording is `whole`. */
tmill_status tmill__part_file_close(tmill__part_file *file, bool whole);

#endif
