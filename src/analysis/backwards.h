/* The pass backwards over the log of waits, which delay_costs.c makes and critical_path.c follows. */
#ifndef TMILL_ANALYSIS_BACKWARDS_H
#define TMILL_ANALYSIS_BACKWARDS_H

#include "analysis/steps.h"

typedef struct tmill__timeline_end {
    tmill__match_spool_reader reader;
    tmill__stretch stretch; /* what is left of the present one */
    int64_t now;
} tmill__timeline_end;

typedef struct tmill__critical_tracer {
    tmill__analysis *analysis;
    tmill__wait_log *log;
    tmill__timeline_end *timelines; /* by location */
    tmill__graft *grafts;           /* by location, at the present place in the log */
    unsigned rewinds;
    uint32_t location; /* where the path is, or TMILL_ABSENT */
    int64_t time;      /* from which on it is known */
} tmill__critical_tracer;

/* False when memory runs out; end it even then. */
bool tmill__start_critical_path(tmill__critical_tracer *tracer, tmill__analysis *analysis, tmill__wait_log *log);

/* Takes the log's next record, which ends at `end`. */
void tmill__follow_record(tmill__critical_tracer *tracer, const uint64_t *fields, int64_t end);

/* After the last record: true if the path has yet to follow waits, for which the log must be read again. */
bool tmill__rewind_critical_path(tmill__critical_tracer *tracer);

/* Follows it to the start of the run, and finds the imbalances. */
void tmill__end_critical_path(tmill__critical_tracer *tracer);

#endif
