/* What the reports say about the steps of the main loop. */
#ifndef TMILL_ANALYSIS_ITERATIONS_H
#define TMILL_ANALYSIS_ITERATIONS_H

#include "analysis/analysis.h"
#include "base/json_writer.h"
#include "iterations/iterations.h"

/* The filter's window on the analysis's clocks. That of a range of steps was found on a recorded clock. */
tmill__span tmill__filter_window(const tmill__analysis *analysis, const tmill__filter *filter);

/* Finds, measures and explains the steps in an analysis's window, on its clocks. Free them even if this fails. */
tmill_status tmill__analyze_iterations(const tmill__run *run, const tmill__analysis *analysis, tmill__iterations *steps,
                                       tmill_error *err);

/* "solve on rank 3 took 40 ms more than its usual 2 ms" */
void tmill__add_outlier_cause(tmill__buffer *out, const tmill__analysis *analysis, const tmill__iterations *steps,
                              const tmill__outlier *outlier);

void tmill__add_iterations_text(tmill__buffer *out, const tmill__analysis *analysis, const tmill__iterations *steps);
void tmill__add_iterations_json(const tmill__analysis *analysis, const tmill__iterations *steps, tmill__json *json);

#endif
