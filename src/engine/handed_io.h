/* I/O operations that begin on one location and complete on another, as a kernel's worker completes a block request. */
#ifndef TMILL_ENGINE_HANDED_IO_H
#define TMILL_ENGINE_HANDED_IO_H

#include "engine/selection.h"

typedef struct tmill__handed_io tmill__handed_io;

typedef struct tmill__handed_operation {
    uint64_t began_on, ended_on; /* the ids of locations */
    uint64_t start, end;         /* ticks */
    uint64_t mode, bytes;
    bool cancelled;
} tmill__handed_operation;

/* One end of an operation, as a location holds it. */
typedef struct tmill__io_record {
    uint64_t location, handle, matching_id;
    int64_t ns;
    bool begins;
} tmill__io_record;

/* For a record whose other end is not on its own location. NULL unless another location has that end, and it is
 * selected. The first call reads the whole trace, which keeps the result. Safe from any thread. *failed is set when
 * memory runs out. */
const tmill__handed_operation *tmill__find_handed_io(const tmill__selection *selection, tmill__io_record record,
                                                     bool *failed);
void tmill__handed_io_free(tmill__handed_io *handed); /* accepts NULL */

#endif
