/* Chrome's trace event format, plain or gzipped, as PyTorch, rocprof and many others write it. */
#ifndef TMILL_FORMATS_CHROME_CHROME_H
#define TMILL_FORMATS_CHROME_CHROME_H

#include "engine/trace.h"

extern const tmill__format tmill__chrome;

/* Whether a file in a folder is such a trace, and not one of the other JSON files that lie beside traces. */
bool tmill__is_chrome_file(const char *path);

#endif
