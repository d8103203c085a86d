/* An output that is one file. */
#ifndef TMILL_FORMATS_COMMON_LONE_FILE_H
#define TMILL_FORMATS_COMMON_LONE_FILE_H

#include "formats/common/writers.h"
#include "formats/common/writing.h"

typedef struct tmill__lone_file {
    tmill__stage stage;
    tmill__output output;
} tmill__lone_file;

/* Creates the staged file. place.h explains `marks`. End the file even if this fails. */
tmill_status tmill__lone_file_begin(tmill__lone_file *file, const tmill__trace *trace,
                                    const tmill__write_options *options, const char *const *marks, tmill_error *err);

/* Puts the file in place if `status` is TMILL_OK, and otherwise removes it. */
tmill_status tmill__lone_file_end(tmill__lone_file *file, const tmill__run *run, tmill_status status, tmill_error *err);

#endif
