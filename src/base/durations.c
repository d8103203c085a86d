#include "base/durations.h"

#include <inttypes.h>

void tmill__add_duration(tmill__buffer *out, double ns, bool padded) {
    double size = ns < 0 ? -ns : ns;
    int width = padded ? 7 : 0;
    if (size < 1e3)
        tmill__buffer_format(out, "%*.0f ns", width, size <= 0.5 ? 0 : ns);
    else if (size < 1e9)
        tmill__buffer_format(out, "%*.2f %s", width, ns / (size < 1e6 ? 1e3 : 1e6), size < 1e6 ? "us" : "ms");
    else
        tmill__buffer_format(out, "%*.*f s%s", width, size < 1e13 && ns > -1e12 ? 2 : 0, ns / 1e9, padded ? " " : "");
}

void tmill__add_count(tmill__buffer *out, uint64_t count, const char *one, const char *several) {
    tmill__buffer_format(out, "%" PRIu64 " %s", count, count == 1 ? one : several);
}
