/* Putting a .tmill file together from its sections, with the index at the end. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_FILE_WRITER_H
#define TMILL_FORMATS_TMILL_CONTAINER_FILE_WRITER_H

#include "base/sink.h"
#include "formats/tmill/container/parity.h"

/* All zeros, with the sink's output and error, and the level, filled in. A failure shows in the sink. */
typedef struct tmill__file_writer {
    tmill__sink sink;
    int level;
    const struct tmill__used_kinds *used; /* if not NULL, the layouts list only these */
    tmill__buffer plain;                  /* the caller fills this for tmill__file_add_packed() */
    bool thorough;                        /* as for tmill__packing_level(); the layouts always are */
    bool protects;                        /* whether the file ends with a parity; the caller may decide that last */
    uint64_t events;                      /* in the blocks so far */
    tmill__buffer index;
    tmill__parity parity;
    struct ZSTD_CCtx_s *zstd;
} tmill__file_writer;

/* The header and the layouts; and the bound on times, if there is one. */
void tmill__file_begin(tmill__file_writer *file, uint64_t max_error_ns);

/* A section that holds `plain`, which is then emptied. */
void tmill__file_add_packed(tmill__file_writer *file, uint32_t tag);

/* Whole sections of blocks, as tmill__encode_block() made them. */
void tmill__file_add_blocks(tmill__file_writer *file, const tmill__buffer *sections);

/* The same for whole sections of any kind that the caller has put in the sink's text, from `start` on. */
void tmill__file_list_sections(tmill__file_writer *file, size_t start);

/* Adds the parity, the index and the tail if `whole`, writes what is left, and releases the writer. */
tmill_status tmill__file_end(tmill__file_writer *file, bool whole);

#endif
