/* The records of OTF 1, and their lines in the short and the long form. The model keeps such lines as they are, and
 * more than one output reads them, which is why this folder is not part of formats/otf1. */
#ifndef TMILL_FORMATS_COMMON_OTF1_LINES_SYNTAX_H
#define TMILL_FORMATS_COMMON_OTF1_LINES_SYNTAX_H

#include "base/buffer.h"
#include "base/bytes.h"

/* What a field holds. First come the spaces of ids, each after those that its definitions refer to. */
/* clang-format off */
typedef enum {
    OTF1_SOURCE_FILE_ID, OTF1_SOURCE_ID, OTF1_FUNCTION_GROUP_ID, OTF1_FUNCTION_ID, OTF1_COUNTER_GROUP_ID,
    OTF1_COUNTER_ID, OTF1_FILE_GROUP_ID, OTF1_FILE_ID, OTF1_COLLECTIVE_ID, OTF1_KEY_ID, OTF1_MARKER_ID, OTF1_HINTS_ID,
    OTF1_GROUP_ID, OTF1_PROCESS_ID,
    OTF1_U32, OTF1_U64, OTF1_TEXT, OTF1_LIST, OTF1_BYTES
} otf1_type;

typedef enum {
    OTF1_NONE,
    /* In the files of events, snapshots and statistics. */
    OTF1_ENTER, OTF1_LEAVE, OTF1_COUNTER, OTF1_SEND, OTF1_RECEIVE, OTF1_COLLECTIVE, OTF1_COLLECTIVE_BEGIN,
    OTF1_COLLECTIVE_END, OTF1_FILE_OP, OTF1_FILE_BEGIN, OTF1_FILE_END, OTF1_OLD_FILE_BEGIN, OTF1_OLD_FILE_END, OTF1_PUT,
    OTF1_PUT_REMOTE_END, OTF1_GET, OTF1_RMA_END, OTF1_PROCESS_BEGIN, OTF1_PROCESS_END, OTF1_COMMENT, OTF1_NO_OP,
    OTF1_SNAP_COMMENT, OTF1_SNAP_ENTER, OTF1_SNAP_SEND, OTF1_SNAP_OPEN_FILE, OTF1_SNAP_COLLECTIVE, OTF1_SNAP_FILE_OP,
    OTF1_SNAP_COLLECTIVE_COUNT, OTF1_SNAP_COUNTER, OTF1_SUM_COMMENT, OTF1_SUM_FUNCTION, OTF1_SUM_FUNCTION_GROUP,
    OTF1_SUM_MESSAGE, OTF1_SUM_COLLECTIVE, OTF1_SUM_FILE, OTF1_SUM_FILE_GROUP,
    /* In any file, before the record that they belong to. */
    OTF1_KEY, OTF1_KEY_BYTES,
    /* In the files of definitions. From DEF_PROCESS to DEF_MARKER, the first field is an id that the record defines. */
    OTF1_DEF_VERSION, OTF1_DEF_UNIQUE_ID, OTF1_DEF_CREATOR, OTF1_DEF_COMMENT, OTF1_DEF_RESOLUTION, OTF1_DEF_TIME_RANGE,
    OTF1_DEF_HINTS_OF, OTF1_DEF_SUBSTITUTES, OTF1_DEF_COUNTER_SCOPE, OTF1_DEF_SAMPLE_POINT,
    OTF1_DEF_PROCESS, OTF1_DEF_GROUP, OTF1_DEF_HINTS, OTF1_DEF_FUNCTION, OTF1_DEF_FUNCTION_GROUP, OTF1_DEF_SOURCE,
    OTF1_DEF_SOURCE_FILE, OTF1_DEF_COLLECTIVE, OTF1_DEF_COUNTER, OTF1_DEF_COUNTER_GROUP, OTF1_DEF_FILE,
    OTF1_DEF_FILE_GROUP, OTF1_DEF_KEY,
    /* In the files of markers. */
    OTF1_DEF_MARKER, OTF1_MARKER,
    OTF1_KINDS
} otf1_kind;
/* clang-format on */

enum { OTF1_ID_SPACES = OTF1_U32, OTF1_MOST_FIELDS = 8, OTF1_BYTES_TYPE = 0xb, OTF1_BYTES_PER_LINE = 100 };

typedef struct otf1_field {
    const char *label, *long_label; /* NULL after the last field; the long one has its spaces */
    uint8_t type;
    bool optional;
} otf1_field;

typedef struct otf1_syntax {
    const char *keyword, *long_keyword;
    otf1_field fields[OTF1_MOST_FIELDS + 1];
} otf1_syntax;

extern const otf1_syntax tmill__otf1_syntax[OTF1_KINDS];

/* Fields stand in the order of the line. Text, a list or bytes are `value[i]` characters at `text[i]`, as the line has
 * them. A field that is absent is 0 and NULL. */
typedef struct otf1_record {
    unsigned kind;
    uint64_t value[OTF1_MOST_FIELDS];
    const char *text[OTF1_MOST_FIELDS];
} otf1_record;

static inline bool otf1_is_key(unsigned kind) { return kind == OTF1_KEY || kind == OTF1_KEY_BYTES; }
static inline bool otf1_defines_id(unsigned kind) { return kind >= OTF1_DEF_PROCESS && kind <= OTF1_DEF_MARKER; }

/* A digit's value plus 1; 0 for any other character. */
extern const uint8_t tmill__otf1_digits[256];

/* Takes digits while there are any. The value is right for up to 16. */
TMILL_INLINE const char *otf1_take_digits(const char *at, uint64_t *value) {
    uint64_t sum = 0;
    for (unsigned digit; (digit = tmill__otf1_digits[(uint8_t)*at]); at++) sum = (sum << 4) + digit - 1;
    *value = sum;
    return at;
}

/* Eight values below 16, one to a byte, as digits. */
TMILL_INLINE uint64_t otf1_as_digits(uint64_t values) {
    return values + 0x3030303030303030 + ((values + 0x0606060606060606) >> 4 & 0x0101010101010101) * 39;
}

/* Reads eight characters at once, and returns how many digits they start with. *value has those in its highest
 * places. A character is a digit if its value spells it again. */
TMILL_INLINE unsigned otf1_take_eight(const char *at, uint32_t *value) {
    uint64_t text = tmill__load_le64(at);
    uint64_t values = ((text & 0x0f0f0f0f0f0f0f0f) + (text >> 6 & 0x0101010101010101) * 9) & 0x0f0f0f0f0f0f0f0f;
    uint64_t others = otf1_as_digits(values) ^ text, packed = __builtin_bswap64(values);
    packed = (packed | packed >> 4) & 0x00ff00ff00ff00ff;
    packed = (packed | packed >> 8) & 0x0000ffff0000ffff;
    *value = (uint32_t)(packed | packed >> 16);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* Takes 1 to 16 digits, where 16 characters may be read. */
TMILL_INLINE const char *otf1_take_sixteen(const char *at, uint64_t *value) {
    uint32_t high = 0, low = 0;
    unsigned count = otf1_take_eight(at, &high);
    if (count == 8) count += otf1_take_eight(at + 8, &low);
    *value = ((uint64_t)high << 32 | low) >> (64 - 4 * count) % 64;
    return at + count;
}

static inline const char *otf1_skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t' || *at == '\r') at++;
    return at;
}

/* Takes a number and the blanks round it. NULL if there is none, or it is above `most`. */
const char *tmill__otf1_take_number(const char *at, uint64_t most, uint64_t *value);

/* Takes the next number of a list, and says whether there was one. The list has been parsed. */
bool tmill__otf1_next_item(const char **at, uint64_t *item);

/* Parses a line, which ends in '\n' or NUL. If it is no record, the result is false and `why` says what is wrong. */
typedef char otf1_why[96];
bool tmill__otf1_parse(const char *line, otf1_record *record, otf1_why why);

/* Appends a record's line. Quotes and line ends in its text become spaces. */
void tmill__otf1_add(tmill__buffer *out, const otf1_record *record, bool long_form);

/* Writes up to 8 digits, and may scribble on 8 bytes. */
TMILL_INLINE char *otf1_put_digits(char *out, uint32_t value, unsigned count) {
    uint64_t spread = (value | (uint64_t)value << 16) & 0x0000ffff0000ffff;
    spread = (spread | spread << 8) & 0x00ff00ff00ff00ff;
    spread = (spread | spread << 4) & 0x0f0f0f0f0f0f0f0f;
    tmill__store_le64(out, __builtin_bswap64(otf1_as_digits(spread)) >> (8 - count) * 8);
    return out + count;
}

/* `out` needs room for 16 bytes. */
TMILL_INLINE char *otf1_put_number(char *out, uint64_t value) {
    unsigned count = (tmill__bit_width(value | 1) + 3) / 4;
    if (count <= 8) return otf1_put_digits(out, (uint32_t)value, count);
    return otf1_put_digits(otf1_put_digits(out, (uint32_t)(value >> 32), count - 8), (uint32_t)value, 8);
}

#endif
