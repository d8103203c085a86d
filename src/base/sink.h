/* Text on its way to a file, written a piece at a time. A failure is kept, so one check at the end is enough. */
#ifndef TMILL_BASE_SINK_H
#define TMILL_BASE_SINK_H

#include "base/stage.h"

/* Set `output` and `err`, and zero the rest. Without an output, all text stays in `text` for the caller to free. */
typedef struct tmill__sink {
    tmill__output *output;
    tmill_error *err;
    tmill__buffer text;
    tmill_status status;
} tmill__sink;

static inline void tmill__sink_flush(tmill__sink *sink) {
    if (sink->status == TMILL_OK) sink->status = tmill__output_write(sink->output, &sink->text, sink->err);
    sink->text.count = 0;
}

/* Writes the text out once enough has gathered; call it now and then. Returns false after a failure. */
static inline bool tmill__sink_pass(tmill__sink *sink) {
    if (sink->output && sink->text.count >= 256 << 10) tmill__sink_flush(sink);
    return sink->status == TMILL_OK && !sink->text.failed;
}

static inline tmill_status tmill__sink_end(tmill__sink *sink) {
    tmill__sink_flush(sink);
    free(sink->text.at);
    sink->text = (tmill__buffer){0};
    return sink->status;
}

#endif
