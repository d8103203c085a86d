#include "formats/otf2/quick.h"

#include "formats/otf2/wire.h"

enum { STAMP = 9, LONGEST_EDGE = STAMP + 6 };

static const uint64_t masks[] = {
    0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};

/* Each of these takes fields from `at` into *out, and returns the place after them, or NULL if they are unusual. */
TMILL_INLINE const uint8_t *take(const uint8_t *at, uint64_t **out, tmill__width width) {
    if (!at || width >= TMILL_TYPED) return NULL;
    size_t size = width == TMILL_U8 ? 1 : width == TMILL_U64 ? 8 : *at++;
    if (TMILL_LIKELY(size <= (width == TMILL_C32 ? 4 : 8))) {
        *(*out)++ = tmill__load_le64(at) & masks[size];
        return at + size;
    }
    *(*out)++ = width == TMILL_C32 ? TMILL_NONE32 : TMILL_NONE64;
    return size == OTF2_ALL_ONES ? at : NULL;
}

TMILL_INLINE const uint8_t *take_samples(const uint8_t *at, uint64_t **out, const uint8_t *end) {
    if (!(at = take(take(at, out, TMILL_C32), out, TMILL_U8))) return NULL;
    for (size_t left = (*out)[-1]; left; left--)
        if (at >= end || !(at = take(take(at, out, TMILL_U8), out, TMILL_C64))) return NULL;
    return at;
}

/* Each kind of record gets straight code of its own. Other lists are left to the careful path. */
#define TAKE_FIELD(name, width, meaning) at = take(at, out, TMILL_##width);
#define TAKE_ITEM(name, width, meaning) at = NULL;
/* NOLINTBEGIN(bugprone-macro-parentheses): `fields` is a list of statements */
#define TAKE_RECORD(KIND, kind, number, fields)                                                                        \
    case number: at += tmill__otf2_has_length(number); fields return at;
/* NOLINTEND(bugprone-macro-parentheses) */
TMILL_INLINE const uint8_t *take_fields(unsigned kind, const uint8_t *at, uint64_t **out) {
    switch (kind) {
        TMILL_EVENTS(TAKE_RECORD, TAKE_FIELD, TAKE_ITEM) /* NOLINT(bugprone-branch-clone) */
    default: return NULL;
    }
}

const uint8_t *tmill__otf2_decode_quickly(const uint8_t *at, const uint8_t *end, uint64_t *time, tmill__batch *batch) {
    if (end - at <= LONGEST_EDGE) return at;
    const uint8_t *const last = end - LONGEST_EDGE;
    uint8_t *const kinds = batch->kind;
    uint64_t *const times = batch->time, *const words = batch->words.at, *word = words + batch->words.count,
                    *const full = words + TMILL_MIN(batch->words.capacity, TMILL_BATCH_WORDS), now = *time;
    uint32_t *const refs = batch->ref;
    const size_t capacity = batch->capacity;
    size_t count = batch->count;
    for (; count < capacity && at < last; count++) {
        if (TMILL_LIKELY(at[0] == OTF2_TIMESTAMP)) {
            now = tmill__load_le64(at + 1);
            at += STAMP;
        }
        const size_t kind = at[0], size = at[1];
        kinds[count] = (uint8_t)kind;
        times[count] = now;
        if (TMILL_LIKELY(tmill__is_call_edge((unsigned)kind))) {
            if (TMILL_LIKELY(size == 1)) { /* a branch, so that finding the next record need not wait for this byte */
                refs[count] = at[2];
                at += 3;
                continue;
            }
            if (size > 4) break;
            refs[count] = tmill__load_le32(at + 2) & (uint32_t)masks[size];
            at += 2 + size;
            continue;
        }
        if (size == OTF2_ALL_ONES || size > (size_t)(end - at - 2) || (ptrdiff_t)size + TMILL_MAX_FIELDS > full - word)
            break;
        uint64_t *out = word;
        const uint8_t *const next = at + 2 + size, *const taken = kind == TMILL_EV_METRIC
                                                                      ? take_samples(at + 2, &out, next)
                                                                      : take_fields((unsigned)kind, at + 1, &out);
        if (!taken || taken > next) break;
        refs[count] = (uint32_t)(word - words);
        word = out;
        at = next;
    }
    *time = now;
    batch->count = (uint32_t)count;
    batch->words.count = (size_t)(word - words);
    return at;
}
