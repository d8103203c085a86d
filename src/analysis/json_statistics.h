/* The part of the JSON that describes the run and diagnoses nothing: the matrix, histograms and series over time. */
#ifndef TMILL_ANALYSIS_JSON_STATISTICS_H
#define TMILL_ANALYSIS_JSON_STATISTICS_H

#include "analysis/analysis.h"
#include "base/json_writer.h"

void tmill__add_statistics_json(const tmill__analysis *analysis, tmill__json *json);

/* A process's MPI rank, or null. */
void tmill__json_rank(tmill__json *json, const char *key, const tmill__analysis *analysis, uint32_t process);

/* The count and the sum of what a list leaves out, if it does. */
void tmill__json_omitted(tmill__json *json, const char *key, const char *sum_key, tmill__omitted omitted);

#endif
