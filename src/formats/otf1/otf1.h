/* OTF 1: lines of text in a master file, and in the files of each stream. */
#ifndef TMILL_FORMATS_OTF1_OTF1_H
#define TMILL_FORMATS_OTF1_OTF1_H

#include "formats/common/writers.h"

extern const tmill__format tmill__otf1;

/* The same without snapshots and statistics in the model, for a trace that will only be merged. */
extern const tmill__format tmill__otf1_to_merge;

/* The version of the format's library whose files we write. */
#define TMILL_OTF1_VERSION "1.12.5 \"salmon\""

typedef struct tmill__merge_options {
    uint64_t streams; /* 0 for one for each process */
    uint64_t open_files;
    bool snapshots, statistics;
} tmill__merge_options;

/* Copies an OTF 1 trace record by record into other streams, or with `merge` NULL into the same ones. */
tmill_status tmill__otf1_copy(const tmill__run *run, const tmill__write_options *options,
                              const tmill__merge_options *merge, tmill_error *err);

#endif
