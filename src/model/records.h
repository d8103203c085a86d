/* What the record table yields: kinds, a struct for each record, and descriptions for code that handles any record.
 *
 * In memory a record is a run of 64-bit words: its plain fields in table order, then its list's items. Each holds the
 * field's bits at its own width, so an undefined 32-bit reference is TMILL_NONE32. */
#ifndef TMILL_MODEL_RECORDS_H
#define TMILL_MODEL_RECORDS_H

#include "model/enums.h"
#include "model/record_table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TMILL_NONE32 UINT32_MAX
#define TMILL_NONE64 UINT64_MAX

/* C32, C64 and S64 are mostly small. TYPED takes its width from the field before it. TEXT is an offset into the
 * definitions' text. */
typedef enum { TMILL_U8, TMILL_U64, TMILL_C32, TMILL_C64, TMILL_S64, TMILL_TYPED, TMILL_TEXT } tmill__width;

/* The spaces of ids, with the word for an undefined one. The first 15 are in the order of OTF2's mapping types. */
/* clang-format off */
#define TMILL_SPACES(X) \
    X(STRING, "String") X(ATTRIBUTE, "Attribute") X(LOCATION, "Location") X(REGION, "Region") \
    X(GROUP, "MemberGroup") X(METRIC, "MetricClass") X(COMM, "Communicator") X(PARAMETER, "Parameter") \
    X(RMA_WIN, "Window") X(SOURCE, "SourceLocation") X(CALLING_CONTEXT, "CallingContext") \
    X(INTERRUPT_GENERATOR, "InterruptGenerator") X(IO_FILE, "File") X(IO_HANDLE, "Handle") \
    X(LOCATION_GROUP, "Group") X(NODE, "Node") X(METRIC_MEMBER, "MetricMember") X(IO_PARADIGM, "IoParadigm") \
    X(CALLSITE, "Callsite") X(CALLPATH, "Callpath") X(CART_DIMENSION, "Dimension") X(CART_TOPOLOGY, "Topology") \
    X(MARKER, "Marker")

#define TMILL_AS_SPACE(space, word) TMILL_IS_##space,
#define TMILL_AS_MEANING(set) TMILL_IS_##set,
typedef enum {
    TMILL_SPACES(TMILL_AS_SPACE)
    TMILL_IS_NUMBER,
    TMILL_IS_SIGNED,
    TMILL_IS_TIME,   /* ticks, on the same clock as the events */
    TMILL_IS_RANK,   /* within the record's communicator or window */
    TMILL_IS_COUNT,  /* of the list's items */
    TMILL_IS_VALUE,  /* of the VALUE_TYPE in the field before */
    TMILL_IS_TEXT,
    TMILL_IS_LEGACY, /* only old OTF2 readers want it */
    TMILL_ENUMS(TMILL_AS_MEANING)
    TMILL_FLAG_SETS(TMILL_AS_MEANING)
    TMILL_MEANINGS
} tmill__meaning;
enum { TMILL_MAPPED_SPACES = TMILL_IS_NODE, TMILL_SPACE_COUNT = TMILL_IS_NUMBER, TMILL_KINDS = 256 };

#define TMILL_NO_FIELD(name, width, meaning)
#define TMILL_AS_MEMBER(name, width, meaning) uint64_t name;
#define TMILL_AS_EVENT_KIND(KIND, kind, number, fields) TMILL_EV_##KIND = (number),
#define TMILL_AS_DEFINITION_KIND(KIND, kind, number, fields) TMILL_DEF_##KIND = (number),
#define TMILL_AS_EVENT(KIND, kind, number, fields) typedef struct { fields uint64_t items[0]; } tmill__ev_##kind;
#define TMILL_AS_DEFINITION(KIND, kind, number, fields) typedef struct { fields uint64_t items[]; } tmill__def_##kind;
enum { TMILL_ALL_EVENTS(TMILL_AS_EVENT_KIND, TMILL_NO_FIELD, TMILL_NO_FIELD) };
enum { TMILL_ALL_DEFINITIONS(TMILL_AS_DEFINITION_KIND, TMILL_NO_FIELD, TMILL_NO_FIELD) };
TMILL_ALL_EVENTS(TMILL_AS_EVENT, TMILL_AS_MEMBER, TMILL_NO_FIELD)
TMILL_ALL_DEFINITIONS(TMILL_AS_DEFINITION, TMILL_AS_MEMBER, TMILL_NO_FIELD)
/* clang-format on */

typedef struct tmill__field {
    const char *name;
    uint8_t width;   /* tmill__width */
    uint8_t meaning; /* tmill__meaning */
    bool item;
} tmill__field;

enum { TMILL_MAX_FIELDS = 12 };

typedef struct tmill__record {
    const char *name; /* NULL for a number that is no kind */
    const tmill__field *fields;
    uint8_t field_count;
    uint8_t plain; /* words before the items */
} tmill__record;

extern const tmill__record tmill__events[TMILL_KINDS], tmill__definitions[TMILL_KINDS];

/* The number of words in a record. */
size_t tmill__record_words(const tmill__record *record, const uint64_t *words);

/* The space in which a definition has its id, or TMILL_SPACE_COUNT if it has none. */
tmill__meaning tmill__record_space(const tmill__record *record);

/* Visits a record's fields in table order, each item of its list in turn. */
typedef struct tmill__fields {
    const tmill__record *record;
    const uint64_t *words;
    const tmill__field *field; /* the one visited */
    size_t word;               /* its place in `words` */
    unsigned next_field, list_start;
    size_t next_plain, next_item;
    uint64_t items_left;
} tmill__fields;

static inline tmill__fields tmill__fields_of(const tmill__record *record, const uint64_t *words) {
    return (tmill__fields){.record = record, .words = words, .next_item = record->plain};
}

/* A decoder may fill in each word as it is visited: the list's count is read only by the call after it. */
bool tmill__next_field(tmill__fields *fields);

/* The space that a field's word refers to, looking at the type of a value; TMILL_SPACE_COUNT if it is no reference. */
tmill__meaning tmill__field_space(const tmill__fields *fields);

static inline tmill__meaning tmill__value_space(uint64_t type) {
    uint64_t space = type - TMILL_VALUE_TYPE_STRING;
    return (tmill__meaning)(space < TMILL_MAPPED_SPACES ? space : TMILL_SPACE_COUNT);
}

/* The id that means "none" in a space. */
static inline uint64_t tmill__no_id(tmill__meaning space) {
    if (space == TMILL_IS_LOCATION) return TMILL_NONE64;
    return space == TMILL_IS_IO_PARADIGM ? UINT8_MAX : TMILL_NONE32;
}

/* A typed value as a number. Unsigned values from 2^63 up are TMILL_NUMBER_HUGE. */
typedef enum { TMILL_NUMBER_INTEGER, TMILL_NUMBER_REAL, TMILL_NUMBER_HUGE } tmill__number_kind;
tmill__number_kind tmill__value_number(uint64_t type, uint64_t bits, int64_t *integer, double *real);

#endif
