/* What is in a trace, as `info` shows it. */
#ifndef TMILL_PROFILE_INFO_H
#define TMILL_PROFILE_INFO_H

#include "engine/scan.h"

/* Appends to `text` and to `json`, either of which may be NULL. A lack of memory may show only in them. */
tmill_status tmill__write_info(const tmill__run *run, bool recount, tmill__buffer *text, tmill__buffer *json,
                               tmill_error *err);

#endif
