/* OTF 1's codes and names, and what they are in the model. */
#ifndef TMILL_FORMATS_COMMON_OTF1_LINES_CODES_H
#define TMILL_FORMATS_COMMON_OTF1_LINES_CODES_H

#include "formats/common/otf1_lines/syntax.h"
#include "model/names.h"

/* clang-format off */
enum {
    OTF1_OPEN, OTF1_CLOSE, OTF1_READ, OTF1_WRITE, OTF1_SEEK, OTF1_UNLINK, OTF1_RENAME, OTF1_DUP, OTF1_SYNC, OTF1_LOCK,
    OTF1_UNLOCK, OTF1_OPERATION_BITS = 0x1f,
    OTF1_FAILED = 0x20, OTF1_ASYNCHRONOUS = 0x40, OTF1_TOGETHER = 0x80, OTF1_DIRECT = 0x100, OTF1_SYNCHRONOUS = 0x200,
    OTF1_READ_LOCK = 0x400
};
/* clang-format on */

enum { OTF1_IS_GPU = 8, OTF1_DEFAULT_RESOLUTION = 1000000 };

/* Fields that the model's events lack, and carry as attributes of these names. */
enum { OTF1_EXTRA_SOURCE, OTF1_EXTRA_COLLECTIVE, OTF1_EXTRA_GROUP, OTF1_EXTRA_HANDLE, OTF1_EXTRA_ORIGIN, OTF1_EXTRAS };
extern const char *const tmill__otf1_extra_names[OTF1_EXTRAS];

/* A collective's code is the model's operation, plus OTF1_NON_BLOCKING if it is. */
enum { OTF1_NON_BLOCKING = 32, OTF1_COLLECTIVE_CODES = 64 };

/* What the events need to know of the collectives and counters that a trace defines. It starts zeroed. */
typedef struct otf1_codes {
    tmill__id_map collectives, counters; /* id -> code; id -> properties */
    struct {
        uint32_t id;
        uint8_t fit; /* 0 for none, 1 by type and 2 by name */
    } usual[OTF1_COLLECTIVE_CODES];
} otf1_codes;

/* Remembers a definition of a collective or a counter, and ignores any other. False when memory runs out. */
bool tmill__otf1_learn(otf1_codes *codes, const otf1_record *definition);
void tmill__otf1_free_codes(otf1_codes *codes);

/* The name and the type with which a code is defined. */
uint64_t tmill__otf1_name_collective(unsigned code, tmill__spare name);

/* Fills in a region's role and paradigm. The reverse gives the name of a function group. */
void tmill__otf1_classify(const char *name, const char *group, tmill__def_region *region);
const char *tmill__otf1_paradigm_group(uint64_t paradigm);

/* A counter's properties from and to a member's mode and type. */
void tmill__otf1_describe_counter(uint64_t properties, tmill__def_metric_member *member);
uint32_t tmill__otf1_counter_properties(const tmill__def_metric_member *member);

/* Turns a counter's bits into a sample's, whose type is returned; and back. */
uint64_t tmill__otf1_to_sample(uint32_t properties, uint64_t *bits);
uint64_t tmill__otf1_from_sample(uint32_t properties, uint64_t type, uint64_t bits);

/* A key's type as the model's, which is NONE if it has none; and back, where references are numbers. */
uint64_t tmill__otf1_attribute_type(uint64_t key_type);
uint64_t tmill__otf1_key_type(uint64_t attribute_type);

#endif
