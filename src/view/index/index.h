/* What the viewer keeps of a trace, built in one pass. Times are nanoseconds.
 *
 * A row is a location, and a section is one of its chunks. A section has summaries at several resolutions, and all that
 * is needed to read it again on its own (reread.h) when they are too coarse. */
#ifndef TMILL_VIEW_INDEX_INDEX_H
#define TMILL_VIEW_INDEX_INDEX_H

#include "analysis/analysis.h"
#include "model/counter_rule.h"
#include "view/index/paths.h"

enum { TMILL_MAX_STACK_LEVELS = 64, TMILL_MAX_VIEW_DEPTH = 1 << 16, TMILL_OVERVIEW_CELLS = 2048 };

typedef struct tmill__shown_call {
    int64_t start, end;
    uint32_t node;
} tmill__shown_call;

/* The two nodes that dominated a bin (see tmill__dominant). A share of n stands for n + 1 256ths of the bin. */
typedef struct tmill__bin {
    uint32_t innermost : 24, innermost_share : 8;
    uint32_t stack : 24, busy_share : 8;
} tmill__bin;

/* A call path's numbers in one section. `calls` counts the calls that begin in the section, and `longest` is the
 * duration of the longest that ends in it. */
typedef struct tmill__path_summary {
    uint32_t node, calls;
    uint64_t exclusive, longest;
    int64_t first, last; /* the starts of the first and last of `calls` */
} tmill__path_summary;

/* A row's latest sample of a counter. */
typedef struct tmill__counter_sample {
    uint32_t counter, type;
    int64_t time;
    uint64_t bits;
} tmill__counter_sample;
typedef TMILL_ARRAY(tmill__counter_sample) tmill__counter_samples;

typedef struct tmill__counter_range {
    float least, most; /* least > most if there is no value */
} tmill__counter_range;

/* One counter in one section. */
typedef struct tmill__series_bins {
    tmill__span span;
    unsigned shift;
    double least, most;
    tmill__counter_range *bins; /* all levels; NULL if it has no value here */
} tmill__series_bins;

typedef struct tmill__row_section {
    uint32_t row;
    uint64_t first_chunk, end_chunk;
    uint64_t events, transitions; /* a transition is the start or the end of a call */
    tmill__span span;             /* from the last transition before it to its own last */

    /* The row's state where the section begins. */
    uint32_t node;
    TMILL_ARRAY(tmill__span) open; /* the open calls, the outermost first */
    tmill__buffer pairing;
    uint64_t latest_tick, records;
    bool after_gap;
    tmill__unwinder *unwinder; /* NULL where the row begins, or needs none */
    tmill__counter_samples samples;

    unsigned shift;
    tmill__bin *bins; /* all levels */
    TMILL_ARRAY(tmill__path_summary) entries;
    TMILL_ARRAY(tmill__shown_call) outliers; /* calls far longer than nearly all others of the section */
    TMILL_ARRAY(tmill__series_bins) series;  /* by place in the row's `samples` */
    uint32_t floor, deepest;                 /* the least and greatest depth of its stack */
} tmill__row_section;

typedef struct tmill__row {
    const tmill__location *location;
    uint32_t process, depth;
    uint32_t rank; /* of its process, or TMILL_NONE32 */
    tmill__row_section *first, *end;
    tmill__span span;               /* of its events, if it has any */
    uint32_t unfinished;            /* the path of the innermost call that is never left */
    tmill__counter_samples samples; /* the last of each counter */
} tmill__row;

typedef struct tmill__shown_counter {
    const tmill__def_metric_member *member;
    tmill__counter_unit unit;
    tmill__counter_kind kind; /* all but a gauge are drawn as rates */
    uint32_t number;          /* in requests and answers, or TMILL_ABSENT if it has no samples */
} tmill__shown_counter;

/* The time of all rows in each category of function. Time t is in cell (t >> shift) - (span.from >> shift). */
typedef struct tmill__overview {
    tmill__span span;
    unsigned shift;
    bool used;
    uint32_t rows; /* that have calls */
    tmill__u128 cells[TMILL_OVERVIEW_CELLS][TMILL_CATEGORIES];
} tmill__overview;

typedef struct tmill__index {
    tmill__trace *trace;
    tmill__view_paths paths;
    TMILL_ARRAY(tmill__row) rows;             /* by process */
    TMILL_ARRAY(uint32_t) first_rows;         /* of the processes that have any */
    uint32_t *row_of;                         /* by a location's index; TMILL_ABSENT if it is not selected */
    TMILL_ARRAY(tmill__row_section) sections; /* by row and time */
    TMILL_ARRAY(tmill__shown_counter) counters;
    tmill__id_map first_counter; /* metric -> the place of its first member in `counters` */
    uint32_t sampled_counters;
    tmill__overview overview;
    tmill__span span;
    int64_t origin; /* of the times in requests and answers */
    uint64_t events, calls;
    atomic_bool has_messages;
    uint64_t grain; /* about how many events share one of the finest bins */
} tmill__index;

/* The selection may choose locations, but cuts no calls. *index starts as all zeros; free it even if this fails. */
tmill_status tmill__index_build(const tmill__run *run, tmill__index *index, tmill_error *err);
void tmill__index_free(tmill__index *index);

/* Reads all sections of the rows, by a plan with one task for each. For tmill__index_build() alone. */
tmill_status tmill__index_fill(const tmill__run *run, const tmill__plan *plan, tmill__index *index, tmill_error *err);

/* The row's first section that reaches `time`, or row->end. */
const tmill__row_section *tmill__section_at(const tmill__row *row, int64_t time);

/* Widens the overview to hold a span. */
void tmill__overview_cover(tmill__overview *overview, tmill__span span);
void tmill__overview_merge(tmill__overview *overview, const tmill__overview *other);

#endif
