/* Several files as one input, with what a mutation would spoil (sizes, checksums, compression) left to be worked out.
 *
 * A bundle is a run of pieces. Each is FUZZ_MARK, a letter, and the bytes up to the next mark. */
#ifndef TMILL_FUZZ_BUNDLE_H
#define TMILL_FUZZ_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FUZZ_MARK "\n@@@"

enum {
    FUZZ_FILE = 'F',     /* starts the file of this name */
    FUZZ_RAW = 'R',      /* the bytes as they are; so does any other letter */
    FUZZ_DEFLATED = 'Z', /* as a zlib stream */
    FUZZ_FLUSHED = 'Y',  /* as a stored block of an unfinished one, with a flush */
    FUZZ_SECTION = 'S',  /* starts a .tmill section with this tag */
    FUZZ_SIZED = 'V',    /* after their size */
    FUZZ_PACKED = 'P',   /* as .tmill packs them without compression */
    FUZZ_ZSTD = 'C',     /* and with it */
    FUZZ_INDEX = 'I',    /* the index of the sections so far, followed by these bytes, and the tail */

    /* These make a file large, and then add the bytes as they are. */
    FUZZ_PADDED = 'K',  /* zeros to the end of an OTF2 chunk of the least size */
    FUZZ_REPEATED = 'N' /* what the piece before added, again until that outgrows a reader's window */
};

/* Writes the files into the current folder. Bytes before the first mark go to the file `main`. Unless it
 * `grows`, no piece makes a file large. */
void fuzz_unbundle(const uint8_t *bytes, size_t size, const char *main, bool grows);

#endif
