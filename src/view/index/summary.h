/* From a section's steps to its summaries. Each call is false when memory runs out. */
#ifndef TMILL_VIEW_INDEX_SUMMARY_H
#define TMILL_VIEW_INDEX_SUMMARY_H

#include "view/index/accumulator.h"
#include "view/index/steps.h"

enum { TMILL_MAX_OUTLIERS = 16 }; /* of one lane in one section */

/* The longest calls of a lane so far, the longest first. */
typedef struct tmill__longest {
    uint64_t seen;
    int64_t bar; /* what a call has to exceed to be listed */
    tmill__shown_call calls[TMILL_MAX_OUTLIERS + 1];
} tmill__longest;

/* One thread's working memory; all zeros at first. */
typedef struct tmill__summariser {
    tmill__path_accumulator accumulator;
    TMILL_ARRAY(tmill__path_time) parts;   /* of the bins of one level, in order */
    TMILL_ARRAY(size_t) ends;              /* of each bin's parts */
    TMILL_ARRAY(tmill__bin_entry) entries; /* by node */
    TMILL_ARRAY(uint32_t) used;
    TMILL_ARRAY(int64_t) starts; /* by depth */
    tmill__longest lanes[TMILL_MAX_LANES + 1];
    tmill__overview overview;
} tmill__summariser;

void tmill__summariser_free(tmill__summariser *self);

/* Its entries, outliers and depths, the ends of the calls that were open, and its share of the overview. */
bool tmill__sum_calls(tmill__summariser *self, tmill__row_section *section, const tmill__steps *steps);

/* At most about `bins` at the finest level. */
bool tmill__bin_calls(tmill__summariser *self, tmill__row_section *section, const tmill__steps *steps, uint64_t bins);
bool tmill__bin_counters(tmill__row_section *section, const tmill__steps *steps, uint64_t bins);

#endif
