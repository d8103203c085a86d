/* otf2sqlite's table: the samples of the metrics that the selection names, in the order of their raw times. */
#ifndef TMILL_COMPAT_OTF2SQLITE_COUNTER_TABLE_H
#define TMILL_COMPAT_OTF2SQLITE_COUNTER_TABLE_H

#include "engine/scan.h"

typedef struct tmill__counter_options {
    const char *path, *table; /* each is created if absent */
    uint64_t start, end;      /* ticks; the end is not included */
    bool has_end;
} tmill__counter_options;

/* Samples that the table held before are not added again. For a process on its own. */
tmill_status tmill__write_counter_table(const tmill__run *run, const tmill__counter_options *options, uint64_t *added,
                                        tmill_error *err);

#endif
