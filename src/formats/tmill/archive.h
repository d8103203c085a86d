/* An open .tmill trace: what its index says, and the blocks that are in use. */
#ifndef TMILL_FORMATS_TMILL_ARCHIVE_H
#define TMILL_FORMATS_TMILL_ARCHIVE_H

#include "engine/location_state.h"
#include "formats/tmill/codec/codec.h"
#include "formats/tmill/container/layout.h"
#include "formats/tmill/container/part.h"
#include "model/mapping.h"

typedef struct tmill__file {
    char *path;
    uint64_t size;
    tmill__stamp stamp;
    bool growing; /* an unfinished part that is being salvaged: checksums stand in for the stamp */
    tmill__patch patch;
    bool has_unused_parity; /* only salvaging repairs a file */
    tmill__layouts *layouts;
    TMILL_ARRAY(tmill__section) sections;
    bool is_part;
    tmill__part part;
    uint32_t mapping; /* for a part with its own ids: the place of its locations' mapping in the archive */
} tmill__file;

/* A segment, as the index gives it. It is what the engine calls a chunk: the least that can be read of a location. */
typedef struct tmill__chunk {
    uint64_t location, least_time, greatest_time;
    uint32_t events, pairing_version;
    uint32_t block, segment;
} tmill__chunk;

/* How to make an event of one shape. `words` is our form of its fields, and then its attributes. */
typedef struct tmill__recipe {
    uint8_t kind; /* 0 for one that we do not know */
    bool plain;   /* an enter or leave with no attributes, whose region is `first_word` */
    uint32_t first_word, fields, attributes;
    uint32_t first_slot, values;
} tmill__recipe;

/* Where a value goes among those words. */
typedef struct tmill__slot {
    uint32_t word; /* one past the last if it is dropped */
    uint64_t mask;
} tmill__slot;

typedef struct tmill__loaded {
    tmill__block block;
    TMILL_ARRAY(tmill__recipe) recipes;
    tmill__words words;
    TMILL_ARRAY(tmill__slot) slots;
    uint32_t number; /* of the block */
    unsigned users;
    bool ready;
} tmill__loaded;

typedef struct tmill__block_place {
    uint32_t file, section, segments;
    uint64_t loads, uses;
    tmill__loaded *loaded;
    _Atomic(tmill__separated *) separated; /* once it has been loaded too often for what was used of it */
    bool corrupt;                          /* so that it is not decoded again for each of its locations */
} tmill__block_place;

typedef struct tmill__archive {
    TMILL_ARRAY(tmill__file) files;
    TMILL_ARRAY(tmill__block_place) blocks;
    TMILL_ARRAY(tmill__chunk) chunks;   /* by location, and then in order */
    tmill__map first_chunk, mapping_of; /* by location */
    TMILL_ARRAY(tmill__mapping) mappings;
    uint64_t mapping_bytes;
    tmill__section event_counts, profile;
    bool summaries_hold;
    tmill__words estimated_bytes;

    pthread_mutex_t lock;
    pthread_cond_t loaded;
    uint64_t separated_bytes;
    TMILL_ARRAY(tmill__loaded *) idle; /* the longest unused first */
} tmill__archive;

/* index.c. Lists the sections of the last file, and adds its blocks and chunks. */
tmill_status tmill__read_index(tmill__trace *trace, tmill_error *err);

/* These read a section as it is, or with its packed payload made plain. The file is open only during the call. */
tmill_status tmill__read_file_section(const tmill__file *file, const tmill__section *section, tmill__buffer *bytes,
                                      tmill__unpack *payload, tmill_error *err);
tmill_status tmill__read_packed_section(const tmill__file *file, const tmill__section *section, tmill__buffer *bytes,
                                        tmill__buffer *scratch, tmill__unpack *payload, tmill_error *err);

/* archive.c. A location's chunks; and its mapping, or NULL. */
const tmill__chunk *tmill__chunks_of(const tmill__archive *archive, uint64_t location, size_t *count);
const tmill__mapping *tmill__mapping_of(const tmill__archive *archive, uint64_t location);

/* folder.c. Appends the path of each part in a folder, and a NUL after it, in the order of their numbers. */
tmill_status tmill__list_parts(const char *folder, tmill__buffer *paths, tmill_error *err);

/* Once the chunks are listed: fails unless the files are one whole run, and gives the trace a clock if it has none. */
tmill_status tmill__check_run(tmill__trace *trace, tmill_error *err);

/* load.c */
typedef struct tmill__block_loader {
    tmill__block_decoder decoder;
    tmill__buffer bytes;
} tmill__block_loader;
typedef enum { TMILL_TO_STRUCTURE, TMILL_TO_COLUMNS, TMILL_TO_EVENTS } tmill__depth;

/* Reads a chunk's block and its recipes; or with `apart` just the chunk, from the block's separated form. The columns
 * stay in the loader. */
tmill_status tmill__load_block(const tmill__archive *archive, tmill__block_loader *loader, const tmill__chunk *chunk,
                               bool apart, tmill__depth depth, tmill__loaded *into, tmill_error *err);
tmill_status tmill__refuse_block(const tmill__archive *archive, const tmill__chunk *chunk, tmill_error *err);
void tmill__free_loaded(tmill__loaded *loaded);
void tmill__loader_free(tmill__block_loader *loader);

/* cache.c. Threads share a decoded block of several segments, and a few that nobody uses are kept. */
tmill_status tmill__acquire_block(tmill__trace *trace, tmill__block_loader *loader, const tmill__chunk *chunk,
                                  tmill__loaded **out, tmill_error *err);
void tmill__release_block(tmill__archive *archive, tmill__loaded *loaded); /* accepts NULL */

/* cursor.c */
tmill_status tmill__tmill_seek(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err);
tmill_status tmill__tmill_next(void *cursor, tmill__batch *batch, tmill_error *err);
void tmill__tmill_close_cursor(void *cursor);
void tmill__tmill_narrow(const tmill__trace *trace, uint64_t from, uint64_t until, tmill__location *location);
tmill_status tmill__tmill_resume(void *cursor, tmill__location_state *location_state, tmill_error *err);

#endif
