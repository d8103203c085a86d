/* The rows of a profile: a range is two markers and perhaps a colour. Failures are kept in the database. */
#ifndef TMILL_FORMATS_NVPROF_MARKERS_H
#define TMILL_FORMATS_NVPROF_MARKERS_H

#include "formats/nvprof/nvprof.h"

#define NVPROF_KIND "CUPTI_ACTIVITY_KIND_"

enum { NVPROF_PROCESS = 1, NVPROF_THREAD = 2 };

typedef struct tmill__nvprof_range {
    const char *name, *group;
    uint32_t rank;
    int64_t thread, end_thread, start, end;
} tmill__nvprof_range;

typedef struct tmill__nvprof_text {
    int64_t id;                 /* in the string table; 0 until it is needed there */
    uint32_t as_name, as_group; /* its colours, or 0 */
} tmill__nvprof_text;

typedef struct tmill__markers {
    const tmill__nvprof_options *options;
    tmill__database database;
    sqlite3_stmt *find_string, *add_string, *add_name, *add_markers, *add_colour;
    tmill__pool texts;
    TMILL_ARRAY(tmill__nvprof_text) known; /* by text */
    tmill__buffer scratch;
    int64_t last_id;
} tmill__markers;

/* Finish the markers even if the database has failed. */
void tmill__markers_open(tmill__markers *markers, const tmill__run *run, const tmill__nvprof_options *options);
tmill_status tmill__markers_finish(tmill__markers *markers, tmill_status status, tmill_error *err);

/* Names a process or a thread. In a profile that is added to, it keeps the name that it has. */
void tmill__markers_name(tmill__markers *markers, int kind, uint32_t rank, int64_t thread, const char *name);
void tmill__markers_add(tmill__markers *markers, const tmill__nvprof_range *range);

void tmill__nvprof_create_tables(tmill__database *database);
void tmill__nvprof_create_indexes(tmill__database *database);

#endif
