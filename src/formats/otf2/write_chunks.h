/* A file of chunks, written one chunk at a time. */
#ifndef TMILL_FORMATS_OTF2_WRITE_CHUNKS_H
#define TMILL_FORMATS_OTF2_WRITE_CHUNKS_H

#include "base/stage.h"
#include "formats/otf2/wire.h"

enum { OTF2_TRAILER_SIZE = 2 }; /* every chunk keeps room for the two marks that end a file */

/* A zeroed struct is closed. Its memory is reused for one file after another. */
typedef struct tmill__chunks {
    bool is_open;
    tmill__output output;
    tmill__buffer bytes; /* of the last chunk, with room for all `size` */
    size_t size;
    uint64_t events, earlier; /* in the file, which the caller counts; of those, in the chunks before the last */
} tmill__chunks;

/* The smallest standard chunk size that holds a record of `record` bytes; 0 if none does. */
size_t tmill__chunk_size_for(size_t record);

tmill_status tmill__chunks_open(tmill__chunks *file, const tmill__stage *stage, const char *name, size_t size,
                                tmill_error *err);

/* The bytes that still fit in the last chunk. */
static inline size_t tmill__chunks_room(const tmill__chunks *file) {
    return file->size - OTF2_TRAILER_SIZE - file->bytes.count;
}

/* Writes the last chunk, and starts another. */
tmill_status tmill__chunks_next(tmill__chunks *file, tmill_error *err);
tmill_status tmill__chunks_close(tmill__chunks *file, tmill_error *err);

/* Abandons the file if it is still open. */
void tmill__chunks_free(tmill__chunks *file);

#endif
