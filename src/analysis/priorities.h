/* How much the findings matter, and what to fix first. The terminal and the viewer say the same. */
#ifndef TMILL_ANALYSIS_PRIORITIES_H
#define TMILL_ANALYSIS_PRIORITIES_H

#include "analysis/analysis.h"

/* Sentences that say what the findings' shares would hide. */
enum { TMILL_LONG_START_UP, TMILL_SLIGHT_WAITING, TMILL_LARGER_LOSS, TMILL_PROPORTIONS };

/* False, with nothing added, if the sentence does not apply. */
bool tmill__add_proportion(tmill__buffer *out, const tmill__analysis *analysis, unsigned proportion);

enum { TMILL_MAX_FIXES = 3 };

/* A root cause, or the sum of those of one function, for which the largest stands. */
typedef struct tmill__fix {
    const tmill__root_cause *cause;
    uint32_t call_paths;
    uint64_t time;
    double share; /* of all waiting, idling and forking */
} tmill__fix;

/* Returns how many there are, the largest first. There are none where fixing the waits would gain little. */
size_t tmill__list_fixes(const tmill__analysis *analysis, tmill__fix fixes[static TMILL_MAX_FIXES]);

/* "assemble on rank 3", or "assemble, over 12 call paths" */
void tmill__add_fix(tmill__buffer *out, const tmill__analysis *analysis, const tmill__fix *fix);

#endif
