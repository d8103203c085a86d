/* The lines that the model keeps of an OTF 1 trace, for the outputs that can use them. */
#ifndef TMILL_FORMATS_COMMON_OTF1_LINES_KEPT_H
#define TMILL_FORMATS_COMMON_OTF1_LINES_KEPT_H

#include "formats/common/otf1_lines/codes.h"

/* What those lines say about the trace's events. */
typedef struct otf1_origin {
    bool native; /* the trace came from OTF 1, so it has such lines */
    otf1_codes codes;
    tmill__map groups;            /* the communicators that it defined, unlike those that its reader made up */
    uint64_t extras[OTF1_EXTRAS]; /* attributes, or TMILL_NONE64 */
} otf1_origin;

/* False when memory runs out. Free the origin even then. */
bool tmill__otf1_find_origin(otf1_origin *origin, const tmill__defs *defs);
void tmill__otf1_free_origin(otf1_origin *origin);

/* Parses the line in a definition's TEXT field, or in an event. The record points into `defs`, or into `text`. */
bool tmill__otf1_parse_kept(const tmill__defs *defs, uint64_t field, otf1_record *record);
bool tmill__otf1_parse_event(const tmill__ev_otf1_record *line, tmill__buffer *text, otf1_record *record);

#endif
