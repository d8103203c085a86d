/* OTF2's snapshots and thumbnails in a .tmill file: one section that counts them, and one for each piece. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_ATTACHMENTS_H
#define TMILL_FORMATS_TMILL_CONTAINER_ATTACHMENTS_H

#include "engine/trace.h"

/* The plain payloads of the two kinds of section. */
void tmill__add_attachment_counts(const tmill__attachments *attachments, tmill__buffer *out);
bool tmill__take_attachment_counts(tmill__unpack *in, tmill__attachments *attachments);
void tmill__add_attachment_piece(const tmill__attachment_piece *piece, tmill__buffer *out);

tmill_status tmill__tmill_read_attachments(tmill__trace *trace, tmill__attachment_callback *callback, void *context,
                                           tmill_error *err);

#endif
