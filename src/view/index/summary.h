/* From a section's transitions to its summaries. Each call is false when memory runs out. */
#ifndef TMILL_VIEW_INDEX_SUMMARY_H
#define TMILL_VIEW_INDEX_SUMMARY_H

#include "view/index/accumulator.h"
#include "view/index/transitions.h"

enum { TMILL_MAX_LONG_CALLS = 16 }; /* of one stack level in one section */

/* The longest calls of a stack level so far, the longest first. */
typedef struct tmill__longest_calls {
    uint64_t seen;
    int64_t threshold; /* what a call has to exceed to be listed */
    tmill__shown_call calls[TMILL_MAX_LONG_CALLS + 1];
} tmill__longest_calls;

/* One thread's working memory; all zeros at first. */
typedef struct tmill__summarizer {
    tmill__path_accumulator accumulator;
    TMILL_ARRAY(tmill__accumulated_time) parts;               /* of the bins of one level, in order */
    TMILL_ARRAY(size_t) ends;                                 /* of each bin's parts */
    TMILL_ARRAY(tmill__path_summary) entries;                 /* by node */
    TMILL_ARRAY(uint32_t) used;                               /* the nodes whose entries this section has used */
    TMILL_ARRAY(int64_t) starts;                              /* by depth */
    tmill__longest_calls longest[TMILL_MAX_STACK_LEVELS + 1]; /* by depth; at 0, the stretches of a collapsed row */
    tmill__overview overview;
} tmill__summarizer;

void tmill__summarizer_free(tmill__summarizer *self);

/* Fills in the section's entries, outliers and depths, the ends of the calls that were open, and its share of the
 * overview. */
bool tmill__sum_calls(tmill__summarizer *self, tmill__row_section *section, const tmill__transitions *transitions);

/* Each makes the section's bins at all zoom levels, with at most about `bins` at the finest. */
bool tmill__bin_calls(tmill__summarizer *self, tmill__row_section *section, const tmill__transitions *transitions,
                      uint64_t bins);
bool tmill__bin_counters(tmill__row_section *section, const tmill__transitions *transitions, uint64_t bins);

#endif
