/* The parity of a .tmill file, from which one damaged place is repaired. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_PARITY_H
#define TMILL_FORMATS_TMILL_CONTAINER_PARITY_H

#include "formats/tmill/container/section.h"

/* A file of fewer events is so small that parity would be a large part of it. */
enum { TMILL_PARITY_EVENTS = 64000 };

/* The parity of the bytes that have been added so far, starting with the file's first. */
typedef struct tmill__parity {
    size_t width;      /* of the XOR */
    size_t stripe;     /* the bytes in each sum. It divides the width, and in the end equals it */
    uint64_t size;     /* of all that was added */
    uint8_t *columns;  /* the XOR */
    tmill__words sums; /* by stripe */
} tmill__parity;

/* These three are false when memory runs out; free the parity in either case. The file's size need not be known. */
bool tmill__parity_start(tmill__parity *parity);
bool tmill__parity_add(tmill__parity *parity, const void *bytes, size_t size);

/* Settles the width, once all bytes are in. If the file has `room` for a larger section anyway, it is used. */
bool tmill__parity_finish(tmill__parity *parity, uint64_t room);
void tmill__parity_free(tmill__parity *parity);

/* Appends the payload of the section, which must directly follow the bytes that were added. */
void tmill__add_parity_payload(const tmill__parity *parity, tmill__buffer *out);

/* Reads all that `section` covers. If that is damaged and can be repaired, it fills in the empty `patch`, and sets
 * *first_damaged to the offset of a byte that was wrong. Damage past repair is left for the checksums to find. */
tmill_status tmill__find_repair(int fd, const char *path, const tmill__section *section, tmill__patch *patch,
                                uint64_t *first_damaged, tmill_error *err);

#endif
