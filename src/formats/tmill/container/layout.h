/* The record layouts that a file was written with. A later release may append fields to a record, or add kinds. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_LAYOUT_H
#define TMILL_FORMATS_TMILL_CONTAINER_LAYOUT_H

#include "base/unpack.h"
#include "model/records.h"

typedef struct tmill__layout {
    bool listed, known;  /* the file lists the kind; this release knows it, with the same widths */
    uint8_t plain, item; /* words before the list, and in each item */
    uint64_t texts;      /* a bit for each plain word that is text */
} tmill__layout;

typedef struct tmill__layouts {
    tmill__layout events[TMILL_KINDS], definitions[TMILL_KINDS];
} tmill__layouts;

typedef struct tmill__used_kinds {
    bool events[TMILL_KINDS], definitions[TMILL_KINDS];
} tmill__used_kinds;

/* `used` is NULL to list every kind. */
void tmill__add_layouts(const tmill__used_kinds *used, tmill__buffer *out);
bool tmill__take_layouts(tmill__unpack *in, tmill__layouts *layouts);

/* This release's layouts, for a file whose own are lost. */
bool tmill__own_layouts(tmill__layouts *layouts);

/* Makes `out` our form of a stored record of `count` words, with every field undefined. Returns its size, or SIZE_MAX
 * if `count` does not fit the layout. `out` has room for TMILL_MAX_FIELDS more than three times `count`. */
size_t tmill__blank_record(const tmill__layout *layout, const tmill__record *ours, size_t count, uint64_t *out);

/* Where a stored word goes in our form, and the bits it may have; SIZE_MAX if we have no such field. */
size_t tmill__place_word(const tmill__layout *layout, const tmill__record *ours, size_t word, uint64_t *mask);

#endif
