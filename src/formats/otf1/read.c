#include "formats/otf1/otf1.h"

static bool recognises(const char *head, size_t size) { return false; }
static tmill_status open_trace(tmill__trace *trace, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, trace->path, TMILL_NO_OFFSET, "OTF 1 is not built yet");
}

const tmill__format tmill__otf1 = {
    .name = "OTF 1", .extension = ".otf", .recognises = recognises, .open = open_trace, .close = free};
