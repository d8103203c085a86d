/* Several files as one input, with what a mutation would spoil (sizes, checksums, compression) left to be worked out.
 *
 * A bundle is a run of pieces. Each is FUZZ_MARK, a letter, and the bytes up to the next mark. */
#ifndef TMILL_FUZZ_BUNDLE_H
#define TMILL_FUZZ_BUNDLE_H

#include <stddef.h>
#include <stdint.h>

#define FUZZ_MARK "\n@@@"

enum {
    FUZZ_FILE = 'F',     /* starts the file of this name */
    FUZZ_RAW = 'R',      /* the bytes as they are; so does any other letter */
    FUZZ_DEFLATED = 'Z', /* as a zlib stream */
    FUZZ_SECTION = 'S',  /* starts a .tmill section with this tag */
    FUZZ_SIZED = 'V',    /* after their size */
    FUZZ_PACKED = 'P',   /* as .tmill packs them without compression */
    FUZZ_ZSTD = 'C',     /* and with it */
    FUZZ_INDEX = 'I'     /* the index of the sections so far, followed by these bytes, and the tail */
};

/* Writes the files into the current folder. Bytes before the first mark go to the file `main`. */
void fuzz_unbundle(const uint8_t *bytes, size_t size, const char *main);

#endif
