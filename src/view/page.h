/* The files of src/view/page/, which cmake/view.cmake builds into the program. */
#ifndef TMILL_VIEW_PAGE_H
#define TMILL_VIEW_PAGE_H

#include "base/buffer.h"

typedef struct tmill__page_file {
    const char *name;
    const unsigned char *bytes; /* with a NUL after them */
    size_t size;
} tmill__page_file;

extern const tmill__page_file tmill__page_files[]; /* the last has no name */

/* NULL if there is none. */
const tmill__page_file *tmill__find_page_file(const char *name, size_t size);

/* Appends index.html as one file that needs no other, with this JSON in it. */
void tmill__add_whole_page(tmill__buffer *out, const tmill__buffer *json);

#endif
