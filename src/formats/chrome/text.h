/* A window on a file's JSON text, which is inflated on the way if the file is gzipped. */
#ifndef TMILL_FORMATS_CHROME_TEXT_H
#define TMILL_FORMATS_CHROME_TEXT_H

#include "formats/common/import/import.h"

#include <zlib.h>

typedef struct chrome_text {
    tmill__source *source; /* Failures go to its status. */
    gzFile file;
    tmill__stamp stamp;
    tmill__buffer window;
    size_t next;        /* the first byte in the window that is still needed */
    uint64_t passed;    /* bytes before the window */
    bool ended, broken; /* broken: it ended at damage to the compression, which has been reported */
    unsigned damaged;   /* places so far */
} chrome_text;

/* Close it even if this fails. */
void tmill__open_chrome_text(chrome_text *text, tmill__source *source);
void tmill__close_chrome_text(chrome_text *text);

static inline const char *chrome_here(const chrome_text *text) { return text->window.at + text->next; }
static inline uint64_t chrome_offset(const chrome_text *text) { return text->passed + text->next; }

/* Makes `size` bytes from `next` on available, unless the file ends or fails first. Returns how many there are. */
size_t tmill__chrome_ahead(chrome_text *text, size_t size);

/* Skips white space, and returns the next byte without taking it; -1 at the end. */
int tmill__chrome_peek(chrome_text *text);

/* Reports damage at an offset in the text. Unless the trace is being salvaged, the source has then failed. */
void tmill__chrome_damage(chrome_text *text, uint64_t offset, const char *why);

/* Finds the end of the value at `next` by its quotes and brackets alone, and returns false if the file ends first.
 * Measuring leaves `next`, looks at most `most` bytes ahead, and sets *size to the value's or to how far it looked.
 * Skipping takes a value of any size. */
bool tmill__measure_chrome_value(chrome_text *text, size_t most, size_t *size);
bool tmill__skip_chrome_value(chrome_text *text);

#endif
