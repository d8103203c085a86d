/* The files of a new OTF 1 trace. */
#ifndef TMILL_FORMATS_OTF1_OUTPUT_H
#define TMILL_FORMATS_OTF1_OUTPUT_H

#include "formats/common/writers.h"
#include "formats/otf1/archive.h"
#include "formats/otf1/lines.h"

enum { OTF1_WRITE_SIZE = 256 << 10 };

typedef struct otf1_destination {
    const tmill__write_options *options;
    tmill__stage stage;
    tmill__path stem; /* the master's name without its extension */
} otf1_destination;

/* Opens the stage, once it is sure that the trace may be written there. Close the stage even if this fails. */
tmill_status tmill__otf1_claim_place(otf1_destination *place, const tmill__trace *trace,
                                     const tmill__write_options *options, tmill_error *err);

/* Writes the file whose name is the stem and `ending`, and releases `bytes`. */
tmill_status tmill__otf1_write_whole(const otf1_destination *place, const char *ending, tmill__buffer *bytes,
                                     tmill_error *err);

/* A stream's file, which is created when something is first written. A zeroed struct is closed. */
typedef struct otf1_output {
    otf1_lines lines;
    const otf1_destination *place;
    uint32_t stream;
    otf1_file file;
    bool is_open;
    tmill__output output;
    struct z_stream_s *zlib;
    tmill__buffer packed;
} otf1_output;

void tmill__otf1_start_output(otf1_output *out, const otf1_destination *place, uint32_t stream, otf1_file file);

/* Writes and empties the lines. */
tmill_status tmill__otf1_flush(otf1_output *out, tmill_error *err);

/* Writes the lines once they have reached OTF1_WRITE_SIZE. */
static inline tmill_status otf1_flush_if_full(otf1_output *out, tmill_error *err) {
    return out->lines.text.count < OTF1_WRITE_SIZE ? TMILL_OK : tmill__otf1_flush(out, err);
}

/* Finishes the file if `status` is TMILL_OK, and frees its memory in any case. */
tmill_status tmill__otf1_end_output(otf1_output *out, tmill_status status, tmill_error *err);

#endif
