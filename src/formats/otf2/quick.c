/* The tuned path of the OTF2 reader.
 *
 * One loop takes a timestamp and a record at a time, and writes the batch's columns with the ids already global. Each
 * kind of record gets straight code from the record table. A value is read as eight bytes and masked to its size, and
 * a record's bounds are checked once, after its fields. The next record is found from the record's length, so the
 * processor works on several records at once. Nothing here reports a fault: the loop stops before any record that is
 * unusual, and the careful path in events.c takes that one. */
#include "formats/otf2/quick.h"

#include "formats/otf2/wire.h"

enum { STAMP = 9, LONGEST_EDGE = STAMP + 6, LONG_HEAD = 10 };

static const uint64_t masks[] = {
    0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};

/* Each take function reads from `at` into `out`, and returns the place after what it read, or NULL if that is unusual.
 */
TMILL_INLINE const uint8_t *take(const uint8_t *at, uint64_t *out, tmill__width width) {
    if (!at || width >= TMILL_TYPED) return NULL;
    size_t size = width == TMILL_U8 ? 1 : width == TMILL_U64 ? 8 : *at++;
    if (TMILL_LIKELY(size <= (width == TMILL_C32 ? 4 : 8))) {
        *out = tmill__load_le64(at) & masks[size];
        return at + size;
    }
    *out = width == TMILL_C32 ? TMILL_NONE32 : TMILL_NONE64;
    return size == OTF2_ALL_ONES ? at : NULL;
}

TMILL_INLINE const uint8_t *take_field(const uint8_t *at, uint64_t *out, tmill__width width, tmill__meaning meaning,
                                       const tmill__mapping *mapping) {
    uint64_t value = 0;
    at = take(at, &value, width);
    *out = (unsigned)meaning < TMILL_MAPPED_SPACES ? tmill__mapping_id(mapping, meaning, value) : value;
    return at;
}

/* The lists of the other records are left to the careful path. */
#define TAKE_FIELD(name, width, meaning) at = take_field(at, (*out)++, TMILL_##width, TMILL_IS_##meaning, mapping);
#define TAKE_ITEM(name, width, meaning) at = NULL;
/* NOLINTBEGIN(bugprone-macro-parentheses): `fields` is a list of statements */
#define TAKE_RECORD(KIND, kind, number, fields)                                                                        \
    case number: at += tmill__otf2_has_length(number); fields return at;
/* NOLINTEND(bugprone-macro-parentheses) */
TMILL_INLINE const uint8_t *take_record(size_t kind, const uint8_t *at, uint64_t **out, const tmill__mapping *mapping) {
    switch (kind) {
        TMILL_EVENTS(TAKE_RECORD, TAKE_FIELD, TAKE_ITEM) /* NOLINT(bugprone-branch-clone) */
    default: return NULL;
    }
}

TMILL_INLINE const uint8_t *take_metric(const uint8_t *at, const uint8_t *end, uint64_t **out,
                                        const tmill__mapping *mapping) {
    uint64_t *word = *out;
    if (!(at = take_field(at, word, TMILL_C32, TMILL_IS_METRIC, mapping))) return NULL;
    size_t left = word[1] = *at++;
    for (word += 2; left; left--, word += 2) {
        if (TMILL_UNLIKELY(at >= end)) return NULL;
        word[0] = *at;
        if (!(at = take(at + 1, &word[1], TMILL_C64))) return NULL;
    }
    *out = word;
    return at;
}

TMILL_INLINE const uint8_t *take_value(const uint8_t *at, uint64_t *out, uint64_t type, const tmill__mapping *mapping) {
    if (TMILL_LIKELY(type == TMILL_VALUE_TYPE_UINT64)) return take(at, out, TMILL_C64);
    const int size = tmill__otf2_value_size(type);
    if (size < 0) return take_field(at, out, size == -4 ? TMILL_C32 : TMILL_C64, tmill__value_space(type), mapping);
    *out = tmill__load_le64(at) & masks[size];
    return at + size;
}

TMILL_INLINE const uint8_t *take_attributes(const uint8_t *at, const uint8_t *end, uint64_t **out, uint64_t *count,
                                            const tmill__mapping *mapping) {
    uint64_t *word = *out;
    if (!(at = take(at, count, TMILL_C32)) || !*count) return NULL;
    for (uint64_t left = *count; left; left--, word += 3) {
        if (TMILL_UNLIKELY(at >= end) || !(at = take_field(at, word, TMILL_C32, TMILL_IS_ATTRIBUTE, mapping)))
            return NULL;
        const uint64_t type = word[1] = *at;
        if (!(at = take_value(at + 1, &word[2], type, mapping))) return NULL;
    }
    *out = word;
    return at;
}

/* A sensor's location is a series of samples of one metric with one value, which differ only in time and value. The
 * batch's last event is such a sample, from `sample` to `at`. This adds those that follow it with the same bytes
 * before the value, and returns where it stopped. */
static __attribute__((noinline)) const uint8_t *take_series(const uint8_t *sample, const uint8_t *at,
                                                            const uint8_t *end, size_t word_limit,
                                                            tmill__batch *batch) {
    enum { WORDS = 4 };
    const size_t head_size = 6 + (size_t)sample[2], stride = STAMP + (size_t)(at - sample), first = batch->count;
    if (head_size > 8 || sample[head_size - 1] > 8) return at;
    const uint64_t head_mask = masks[head_size], head = tmill__load_le64(sample) & head_mask,
                   value_mask = masks[sample[head_size - 1]];
    uint64_t *const times = batch->time + first, *word = batch->words.at + batch->words.count;
    const uint64_t metric = word[-WORDS], type = word[2 - WORDS];
    const size_t fitting = TMILL_MIN((size_t)(end - at) / stride, (word_limit - batch->words.count - 1) / WORDS),
                 most = TMILL_MIN(fitting, batch->capacity - first);
    size_t count = 0;
    for (; count < most && *at == OTF2_TIMESTAMP && (tmill__load_le64(at + STAMP) & head_mask) == head; count++) {
        times[count] = tmill__load_le64(at + 1);
        word[0] = metric;
        word[1] = 1;
        word[2] = type;
        word[3] = tmill__load_le64(at + STAMP + head_size) & value_mask;
        word += WORDS;
        at += stride;
    }
    uint32_t *const refs = batch->ref + first;
    for (uint32_t i = 0, start = (uint32_t)batch->words.count; i < (uint32_t)count; i++) refs[i] = start + WORDS * i;
    memset(batch->kind + first, TMILL_EV_METRIC, count);
    batch->count += (uint32_t)count;
    batch->words.count += WORDS * count;
    return at;
}

/* Whether a timestamp comes next, and then a record with the kind, length and low byte of the id that `sample` has. */
TMILL_INLINE bool starts_series(const uint8_t *sample, const uint8_t *next) {
    return *next == OTF2_TIMESTAMP && tmill__load_le32(next + STAMP) == tmill__load_le32(sample);
}

const uint8_t *tmill__otf2_decode_quickly(const uint8_t *at, const uint8_t *end, uint64_t *time,
                                          const tmill__mapping *mapping, tmill__batch *batch) {
    if (end - at <= LONGEST_EDGE) return at;
    const uint8_t *const last = end - LONGEST_EDGE;
    const tmill__id_map regions = mapping->tables[TMILL_IS_REGION].places; /* a copy, which the stores cannot alias */
    const size_t capacity = batch->capacity, word_limit = TMILL_MIN(batch->words.capacity, TMILL_BATCH_WORDS);
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    uint64_t *const times = batch->time, *const words = batch->words.at, now = *time;
    size_t count = batch->count, word = batch->words.count;
    while (count < capacity && at < last) {
        if (TMILL_LIKELY(at[0] == OTF2_TIMESTAMP)) {
            now = tmill__load_le64(at + 1);
            at += STAMP;
        }
        const size_t kind = at[0];
        size_t size = at[1];
        kinds[count] = (uint8_t)kind;
        times[count] = now;
        if (TMILL_LIKELY(tmill__is_call_edge((unsigned)kind))) {
            uint32_t region = at[2];
            if (TMILL_LIKELY(size == 1)) { /* a branch, so that finding the next record need not wait for this byte */
                at += 3;
            } else if (TMILL_LIKELY(size <= 4)) {
                region = tmill__load_le32(at + 2) & (uint32_t)masks[size];
                at += 2 + size;
            } else {
                break;
            }
            refs[count++] = tmill__mapped_id32(&regions, region);
            continue;
        }
        const uint8_t *fields = at + 2;
        if (TMILL_UNLIKELY(size == OTF2_ALL_ONES)) {
            if ((kind != TMILL_EV_METRIC && kind != OTF2_ATTRIBUTES) || end - at < LONG_HEAD) break;
            size = tmill__load_le64(fields);
            fields = at + LONG_HEAD;
        }
        /* A list yields at most a word for each of its bytes. */
        if (TMILL_UNLIKELY(size > (size_t)(end - fields) || word + size + TMILL_MAX_FIELDS > word_limit)) break;
        const uint8_t *next = fields + size, *taken = NULL;
        uint64_t *out = words + word;
        if (kind == OTF2_ATTRIBUTES) {
            uint64_t listed = 0;
            if (batch->lists.count == batch->lists.capacity || tmill__batch_ends_with_list(batch, count)) break;
            taken = take_attributes(fields, next, &out, &listed, mapping);
            if (TMILL_UNLIKELY(!taken || taken > next)) break;
            batch->lists.at[batch->lists.count++] =
                (tmill__attribute_list){(uint32_t)count, (uint32_t)listed, (uint32_t)word};
        } else if (kind == TMILL_EV_METRIC) {
            taken = take_metric(fields, next, &out, mapping);
            if (TMILL_UNLIKELY(!taken || taken > next)) break;
            refs[count++] = (uint32_t)word;
            if (words[word + 1] == 1 && fields == at + 2 && starts_series(at, next)) {
                batch->count = (uint32_t)count;
                batch->words.count = (size_t)(out - words);
                next = take_series(at, next, end, word_limit, batch);
                count = batch->count;
                out = words + batch->words.count;
                now = times[count - 1];
            }
        } else {
            taken = take_record(kind, at + 1, &out, mapping);
            if (TMILL_UNLIKELY(!taken || taken > next)) break;
            refs[count++] = (uint32_t)word;
        }
        word = (size_t)(out - words);
        at = next;
    }
    *time = now;
    batch->count = (uint32_t)count;
    batch->words.count = word;
    return at;
}
