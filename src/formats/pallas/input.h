/* Reads the little-endian fields of a Pallas file through a window. The first failure is kept, and after it all values
 * are 0, so a run of fields needs one check. */
#ifndef TMILL_FORMATS_PALLAS_INPUT_H
#define TMILL_FORMATS_PALLAS_INPUT_H

#include "base/file.h"

/* A zeroed struct is closed. Each read opens the file if it has to, so it may be closed at any time. */
typedef struct tmill__pallas_file {
    char *path;
    bool is_open;
    int fd;
    uint64_t size;
    tmill__stamp stamp;
} tmill__pallas_file;

/* Points at FOLDER/NAME, and opens it to learn its size. `stamp` is 0 the first time. */
tmill_status tmill__pallas_open(tmill__pallas_file *file, const char *folder, const char *name, tmill__stamp stamp,
                                tmill_error *err);
void tmill__pallas_close(tmill__pallas_file *file);
void tmill__pallas_file_free(tmill__pallas_file *file);

/* Released with free(window.at). */
typedef struct tmill__pallas_input {
    tmill__pallas_file *file;
    uint64_t at, end; /* the part of the file that is left */
    size_t step;      /* bytes to read at a time */
    tmill_error *err;
    tmill_status status;
    tmill__buffer window;
    uint64_t window_at;
} tmill__pallas_input;

static inline tmill__pallas_input tmill__pallas_input_of(tmill__pallas_file *file, tmill_error *err) {
    return (tmill__pallas_input){.file = file, .end = file->size, .step = 32 << 10, .err = err};
}

/* Reports damage at a byte of the file, unless something has failed before. */
#define tmill__pallas_damage(in, offset, ...)                                                                          \
    ((in)->status == TMILL_OK                                                                                          \
         ? (void)((in)->status = tmill__fail((in)->err, TMILL_ERR_DAMAGED, (in)->file->path, offset, __VA_ARGS__))     \
         : (void)0)

/* Records the outcome of an allocation, and returns true if nothing has failed so far. */
static inline bool tmill__pallas_got(tmill__pallas_input *in, bool memory) {
    if (!memory && in->status == TMILL_OK) in->status = tmill__no_memory(in->err);
    return memory && in->status == TMILL_OK;
}

/* Reads `size` bytes, which stay valid until the next call. Returns NULL after a failure. */
const uint8_t *tmill__pallas_bytes(tmill__pallas_input *in, uint64_t size);
void tmill__pallas_skip(tmill__pallas_input *in, uint64_t size);

/* A little-endian number of up to 8 bytes. */
uint64_t tmill__pallas_load(const uint8_t *bytes, size_t size);
uint64_t tmill__pallas_number(tmill__pallas_input *in, size_t size);

/* A number of items that take at least `least` bytes each, which the rest of the input must have room for. */
uint64_t tmill__pallas_count(tmill__pallas_input *in, size_t size, size_t least, const char *items);
void tmill__pallas_expect_end(tmill__pallas_input *in);

#endif
