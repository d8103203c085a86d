/* Counters and their figures, as text and as JSON. */
#ifndef TMILL_PROFILE_COUNTER_OUTPUT_H
#define TMILL_PROFILE_COUNTER_OUTPUT_H

#include "base/json_writer.h"
#include "profile/totals.h"

/* Appends the likes of "388 W", or a dash for what is not a number, right-aligned in a table's column. */
void tmill__add_quantity_cell(tmill__buffer *out, double value, const char *unit);

/* The key "counters" of a summary, and of one of its functions. */
void tmill__add_counters_json(tmill__json *json, const tmill__counters *counters);
void tmill__add_function_counters_json(tmill__json *json, const tmill__profile_view *view,
                                       const tmill__function_totals *function);

/* The members "total", or "mean", "min", "max" and "integral", of an open object. */
void tmill__add_figures_json(tmill__json *json, const tmill__named_counter *counter, const tmill__figures *figures);

/* The members of an open object that say what a counter's definition declares. */
void tmill__add_declaration_json(tmill__json *json, const tmill__counters *counters, size_t number);

/* Each counter's figures for the run and, if the user chose counters, for its heaviest functions. */
void tmill__add_counters_text(const tmill__profile_view *view, const tmill__flat_profile *flat, tmill__sink *sink);

/* "total" or "gauge". */
const char *tmill__kind_name(tmill__counter_kind kind);

/* What a counter does that overrules its declaration, to follow "it". */
const char *tmill__why_overruled(const tmill__named_counter *counter);

#endif
