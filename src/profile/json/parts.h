/* The parts of the JSON profile. */
#ifndef TMILL_PROFILE_JSON_PARTS_H
#define TMILL_PROFILE_JSON_PARTS_H

#include "base/json_writer.h"
#include "profile/totals.h"

/* IOOperations and Files. */
void tmill__add_io_json(tmill__json *json, const tmill__profile *profile);
void tmill__add_call_paths_json(tmill__json *json, const tmill__profile_view *view);
void tmill__add_summary_json(tmill__json *json, const tmill__profile_view *view, const tmill__counter_totals *counters);

#endif
