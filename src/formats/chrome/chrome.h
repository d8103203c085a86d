/* Chrome's trace event format, plain or gzipped, as PyTorch, rocprof and many others write it. */
#ifndef TMILL_FORMATS_CHROME_CHROME_H
#define TMILL_FORMATS_CHROME_CHROME_H

#include "engine/trace.h"

extern const tmill__format tmill__chrome;

#endif
