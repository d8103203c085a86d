/* The parity of a .tmill file, from which one damaged place is repaired. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_PARITY_H
#define TMILL_FORMATS_TMILL_CONTAINER_PARITY_H

#include "formats/tmill/container/section.h"

/* A file of fewer events is so small that parity would be a large part of it. */
enum { TMILL_PARITY_EVENTS = 64000 };

/* The parity of the bytes that have been added so far, starting with the file's first. */
typedef struct tmill__parity {
    size_t width;      /* of a stripe */
    uint64_t size;     /* of all that was added */
    uint8_t *columns;  /* the XOR of the stripes */
    tmill__words sums; /* by stripe */
} tmill__parity;

/* The width for `size` bytes, of which the last `expendable` hold at most an eighth of the events. */
size_t tmill__parity_width(uint64_t size, uint64_t expendable);

/* Makes room for exactly `size` bytes. False when memory runs out; free the parity in either case. */
bool tmill__parity_start(tmill__parity *parity, size_t width, uint64_t size);
void tmill__parity_add(tmill__parity *parity, const void *bytes, size_t size);
void tmill__parity_free(tmill__parity *parity);

/* Appends the payload of the section, which must directly follow the bytes that were added. */
void tmill__add_parity_payload(const tmill__parity *parity, tmill__buffer *out);

/* Reads all that `section` covers. If that is damaged and can be repaired, it fills in the empty `patch`, and sets
 * *first_damaged to the offset of a byte that was wrong. Damage past repair is left for the checksums to find. */
tmill_status tmill__find_repair(int fd, const char *path, const tmill__section *section, tmill__patch *patch,
                                uint64_t *first_damaged, tmill_error *err);

#endif
