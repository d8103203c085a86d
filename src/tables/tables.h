/* Converting a trace to a folder of Parquet or CSV files. */
#ifndef TMILL_TABLES_TABLES_H
#define TMILL_TABLES_TABLES_H

#include "engine/scan.h"

typedef struct tmill__table_options {
    const char *folder;
    bool force;
    bool csv;                                 /* or Parquet */
    bool zstd;                                /* for Parquet */
    bool seconds;                             /* or nanoseconds */
    bool with_ids;                            /* for a folder for each table */
    bool with_matches;                        /* likewise */
    const struct tmill__listed_table *listed; /* further tables, likewise */
    size_t listed_count;
    bool sorted;      /* for a file for each thread: calls by start, not by end */
    bool as_fastotf2; /* likewise: no file beside that tool's, unless the trace itself is lossy or a partial copy */
} tmill__table_options;

/* A folder for each table. */
tmill_status tmill__write_tables(const tmill__run *run, const tmill__table_options *options, tmill_error *err);

/* FastOTF2Converter's layout: a file of calls for each thread, and one of samples for each group. */
tmill_status tmill__write_thread_tables(const tmill__run *run, const tmill__table_options *options, tmill_error *err);

/* One database, whose path is options->folder. For a process on its own. */
tmill_status tmill__write_sqlite(const tmill__run *run, const tmill__table_options *options, tmill_error *err);

#endif
