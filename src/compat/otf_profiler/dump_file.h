/* otf-profiler's --datadump: a whole profile as JSON, which can be read back in place of the trace. */
#ifndef TMILL_COMPAT_OTF_PROFILER_DUMP_FILE_H
#define TMILL_COMPAT_OTF_PROFILER_DUMP_FILE_H

#include "profile/outputs.h"

/* The flags that a dump records. */
typedef struct tmill__dump_params {
    uint64_t file_handles, buffer_size, verbosity;
    bool metrics, cube, json, summarize;
    const char *prefix;
} tmill__dump_params;

/* A failure shows in the sink. */
void tmill__write_dump(const tmill__profile_view *view, const tmill__dump_params *params, tmill__sink *sink);

/* A dump as a trace that has a stored profile and no events. */
extern const tmill__format tmill__dump_format;

#endif
