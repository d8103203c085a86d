/* The parts of a dump. Each file writes its part into the open object, and reads it back. `top` is the whole dump, and
 * `own` is the object that holds what otf-profiler's layout has no place for. */
#ifndef TMILL_COMPAT_OTF_PROFILER_DUMP_PARTS_H
#define TMILL_COMPAT_OTF_PROFILER_DUMP_PARTS_H

#include "base/json_writer.h"
#include "calltree/profile.h"
#include "compat/otf_profiler/dump_json.h"

/* dump_definitions.c */
void tmill__dump_write_definitions(tmill__json *json, const tmill__profile *profile, bool metrics);
void tmill__dump_read_definitions(const tmill__dump_value *top);

/* dump_system.c */
void tmill__dump_write_system(tmill__json *json, const tmill__trace *trace);
void tmill__dump_read_system(const tmill__dump_value *top);

/* dump_records.c: in `own`, the fields and definitions that those two lose. It stands in for the system tree. */
void tmill__dump_write_records(tmill__json *json, const tmill__defs *defs, bool metrics);
void tmill__dump_read_records(const tmill__dump_value *own);

/* dump_calls.c: the call tree, and in `own` the numbers that it loses. `own` is NULL for a dump of the original. */
void tmill__dump_write_calls(tmill__json *json, const tmill__profile *profile);
void tmill__dump_write_call_details(tmill__json *json, const tmill__profile *profile);
void tmill__dump_read_calls(const tmill__dump_value *top, const tmill__dump_value *own, tmill__profile *profile);

/* Opens an object like {"7": ...} in a list, and returns the key for its value. */
typedef char tmill__id_key[24];
const char *tmill__dump_open_id(tmill__json *json, uint64_t id, tmill__id_key key);

/* otf-profiler's number for a counter's value type. */
static inline uint64_t tmill__dump_type(uint64_t type) {
    return type == TMILL_VALUE_TYPE_DOUBLE ? 2 : type == TMILL_VALUE_TYPE_INT64;
}

#endif
