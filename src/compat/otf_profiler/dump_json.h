/* A parsed dump, and checked access to its values. The first fault is kept with its path, such as "a.b[2].c". After
 * it every call yields zero, empty text or an empty list, so one check at the end is enough. */
#ifndef TMILL_COMPAT_OTF_PROFILER_DUMP_JSON_H
#define TMILL_COMPAT_OTF_PROFILER_DUMP_JSON_H

#include "base/pool.h"
#include "engine/trace.h"

#include <jansson.h>

typedef struct tmill__dump {
    tmill__trace *trace;
    json_t *root;
    tmill__pool strings; /* numbered like the trace's string definitions */
    tmill_status status;
    tmill_error *err;
} tmill__dump;

/* A value and the way to it. It must not outlive its parent. */
typedef struct tmill__dump_value {
    tmill__dump *dump;
    json_t *value;
    const struct tmill__dump_value *parent;
    const char *key; /* NULL in a list */
    size_t index;
} tmill__dump_value;

/* Fills in `root` from the trace's file. */
tmill_status tmill__dump_parse(tmill__dump *dump);

/* Takes NULL for the item itself, as does every `key` below. */
void tmill__item_fail(const tmill__dump_value *item, const char *key, const char *format, ...) TMILL_PRINTF(3, 4);

/* Records a lack of memory unless `allocated`, and returns that. */
bool tmill__dump_allocated(tmill__dump *dump, bool allocated);

tmill__dump_value tmill__item_member(const tmill__dump_value *object, const char *key);

/* Steps through a list. *each starts as all zeros. */
bool tmill__item_next(const tmill__dump_value *list, tmill__dump_value *each);

/* The value in an object like {"7": value}, whose key goes to *id. */
tmill__dump_value tmill__item_by_id(const tmill__dump_value *object, uint64_t most, uint64_t *id);

uint64_t tmill__item_unsigned(const tmill__dump_value *object, const char *key, uint64_t most);
int64_t tmill__item_signed(const tmill__dump_value *object, const char *key);
const char *tmill__item_text(const tmill__dump_value *object, const char *key);

/* The id of a string with this text, which is defined if it is new. */
uint64_t tmill__dump_string(tmill__dump *dump, const char *text, size_t size);
uint64_t tmill__item_string(const tmill__dump_value *object, const char *key);

/* Adds a definition that `item` describes. An id that is taken is a fault. */
void tmill__item_define(const tmill__dump_value *item, unsigned kind, const void *record);

#endif
