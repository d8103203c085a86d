/* Finds what kind each counter is, from its samples over the whole trace. The counters start empty. Their `behaviour`
 * then says only as much as the rule needs. */
#ifndef TMILL_CALLTREE_COUNTER_SURVEY_H
#define TMILL_CALLTREE_COUNTER_SURVEY_H

#include "calltree/counters.h"
#include "engine/event_counts.h"

tmill_status tmill__survey_counters(const tmill__run *run, tmill__counters *counters, tmill_error *err);

/* Also does what tmill__count_events() does, and reads no more than that. If a filter or stored counts leave out
 * samples that might change a counter's kind, it stays as declared and is marked `is_unread`. */
tmill_status tmill__count_and_survey(const tmill__run *run, bool recount, tmill__event_counts *event_counts,
                                     tmill__counters *counters, tmill_error *err);

#endif
