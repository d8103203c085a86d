/* A thread that writes one file, while the thread that owns the file encodes what comes next. */
#ifndef TMILL_TABLES_WRITE_BEHIND_H
#define TMILL_TABLES_WRITE_BEHIND_H

#include "base/stage.h"

typedef struct tmill__write_behind tmill__write_behind;

/* NULL if the system grants no thread or memory. The caller then writes by itself. */
tmill__write_behind *tmill__write_behind_start(void);

/* As tmill__output_write_pieces(), but the pieces are swapped for empty ones, and a failure shows in a later call. */
tmill_status tmill__write_behind_add(tmill__write_behind *self, tmill__output *output, tmill__buffer *pieces,
                                     size_t count, tmill_error *err);

/* Waits until all is written, and frees `self`, which may be NULL. Returns `status`, unless only a write failed. */
tmill_status tmill__write_behind_end(tmill__write_behind *self, tmill_status status, tmill_error *err);

#endif
