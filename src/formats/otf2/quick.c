/* The tuned path of the OTF2 reader.
 *
 * One loop takes a timestamp and a record at a time, and writes the batch's columns with the ids already global. Each
 * kind of record gets a function of straight code from the record table. A value is read as eight bytes and masked to
 * its size, and a record's bounds are checked once, after its fields. The next record is found from the record's
 * length, so the processor works on several records at once. Nothing here reports a fault: the loop stops before any
 * record that is unusual, and the careful path in events.c takes that one. */
#include "formats/otf2/quick.h"

#include "formats/otf2/wire.h"

enum { STAMP = 9, LONGEST_EDGE = STAMP + 6 };

static const uint64_t masks[] = {
    0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};

/* Each take function reads from `at` into `out`, and returns the place after what it read, or NULL if that is unusual.
 */
TMILL_INLINE const uint8_t *take(const uint8_t *at, uint64_t *out, tmill__width width) {
    if (!at || width >= TMILL_TYPED) return NULL;
    size_t size = width == TMILL_U8 ? 1 : width == TMILL_U64 ? 8 : *at++;
    if (TMILL_LIKELY(size <= (width == TMILL_C32 ? 4 : 8))) {
        const uint64_t value = tmill__load_le64(at) & masks[size];
        *out = width == TMILL_C32 ? (uint32_t)value : value; /* the cast spares the mapping of an id a test */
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

TMILL_INLINE const uint8_t *take_samples(const uint8_t *at, const uint8_t *end, uint64_t *out, size_t count) {
    for (; count; count--, out += 2) {
        if (TMILL_UNLIKELY(at >= end)) return NULL;
        out[0] = *at;
        if (!(at = take(at + 1, &out[1], TMILL_C64))) return NULL;
    }
    return at;
}

TMILL_INLINE const uint8_t *take_value(const uint8_t *at, uint64_t *out, uint64_t type, const tmill__mapping *mapping) {
    if (TMILL_LIKELY(type == TMILL_VALUE_TYPE_UINT64)) return take(at, out, TMILL_C64);
    const int size = tmill__otf2_value_size(type);
    if (size < 0) return take_field(at, out, size == -4 ? TMILL_C32 : TMILL_C64, tmill__value_space(type), mapping);
    *out = tmill__load_le64(at) & masks[size];
    return at + size;
}

TMILL_INLINE const uint8_t *take_attributes(const uint8_t *at, const uint8_t *end, uint64_t *out, size_t count,
                                            const tmill__mapping *mapping) {
    for (; count; count--, out += 3) {
        if (TMILL_UNLIKELY(at >= end) || !(at = take_field(at, out, TMILL_C32, TMILL_IS_ATTRIBUTE, mapping)))
            return NULL;
        const uint64_t type = out[1] = *at;
        if (!(at = take_value(at + 1, &out[2], type, mapping))) return NULL;
    }
    return at;
}

/* A tracer gives the same few attributes again and again, so most lists differ from an earlier one only in their
 * values. A layout says where those lie, and which other bytes must be the same. Its places are known in advance, so
 * no read waits for a size that was read before. */
enum { LAYOUTS = 8, LAYOUT_ITEMS = 8, MOST_LAYOUTS_LEARNED = 32 };

typedef struct {
    uint64_t attribute, type; /* as the batch has them */
    uint64_t head, head_mask; /* the bytes before the value */
    uint64_t value_mask;
    uint32_t head_at, value_at; /* from the start of the record */
} layout_item;

typedef struct {
    layout_item items[LAYOUT_ITEMS];
    bool has_mapped_values;
} list_layout;

/* What the main loop does not need for an enter or leave, and so keeps out of its registers. */
typedef struct {
    const tmill__mapping *mapping;
    tmill__batch *batch;
    const uint8_t *end;
    uint64_t *word;                /* where the next record's fields go */
    uint64_t *full;                /* from here on, a record's plain fields might not fit */
    uint32_t layout_keys[LAYOUTS]; /* the first four bytes of a list: its id, length and count; 0 for none */
    list_layout *layouts;
    unsigned layouts_learned; /* bounded, since learning is wasted where layouts keep changing */
} decoder;

/* Each decode function takes the record that starts at `at`, and returns its end; or NULL, with nothing added. */
typedef const uint8_t *decode_record(decoder *self, const uint8_t *at);

/* For the kinds without a length, the size of their one value says as much. Lists are left to the careful path. */
#define TAKE_FIELD(name, width, meaning) at = take_field(at, out++, TMILL_##width, TMILL_IS_##meaning, self->mapping);
#define TAKE_ITEM(name, width, meaning) at = NULL;
/* NOLINTBEGIN(bugprone-macro-parentheses): `fields` is a list of statements */
#define DEFINE_DECODER(KIND, kind, number, fields)                                                                     \
    static const uint8_t *decode_##kind(decoder *self, const uint8_t *at) {                                            \
        const uint8_t *const next = at + 2 + at[1];                                                                    \
        uint64_t *out = self->word;                                                                                    \
        if (TMILL_UNLIKELY(at[1] == OTF2_ALL_ONES || next > self->end || out >= self->full)) return NULL;              \
        at += 1 + tmill__otf2_has_length(number);                                                                      \
        fields if (TMILL_UNLIKELY(!at || at > next)) return NULL;                                                      \
        self->word = out;                                                                                              \
        return next;                                                                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define DECODER_ROW(KIND, kind, number, fields) [number] = (number) == TMILL_EV_METRIC ? NULL : decode_##kind,
TMILL_EVENTS(DEFINE_DECODER, TAKE_FIELD, TAKE_ITEM)
static decode_record *const decoders[TMILL_KINDS] = {TMILL_EVENTS(DECODER_ROW, TMILL_NO_FIELD, TMILL_NO_FIELD)};

/* Moves *at to the fields of a record with a list, and returns the record's end; or NULL if it might not fit. A list
 * yields at most a word for each of its bytes. */
TMILL_INLINE const uint8_t *open_list(const decoder *self, const uint8_t **at) {
    uint64_t size = (*at)[1];
    *at += 2;
    if (TMILL_UNLIKELY(size == OTF2_ALL_ONES)) {
        size = TMILL_MIN(tmill__load_le64(*at), TMILL_BATCH_WORDS);
        *at += 8;
    }
    return (ptrdiff_t)size <= self->end - *at && (ptrdiff_t)size < self->full - self->word ? *at + size : NULL;
}

static __attribute__((noinline)) const uint8_t *decode_samples(decoder *self, const uint8_t *at) {
    const uint8_t *const next = open_list(self, &at);
    uint64_t *const out = self->word;
    if (!next || !(at = take_field(at, out, TMILL_C32, TMILL_IS_METRIC, self->mapping))) return NULL;
    const size_t count = out[1] = *at;
    at = take_samples(at + 1, next, out + 2, count);
    if (TMILL_UNLIKELY(!at || at > next)) return NULL;
    self->word = out + 2 + 2 * count;
    return next;
}

static inline size_t layout_slot(uint32_t key) { return (uint32_t)(key * 0x9e3779b1U) / (UINT32_MAX / LAYOUTS + 1); }

/* `record` is a sound list of `count` attributes, which has just been decoded into `decoded`. */
static __attribute__((noinline)) void learn_layout(decoder *self, const uint8_t *record, const uint64_t *decoded,
                                                   size_t count) {
    const uint32_t key = tmill__load_le32(record);
    list_layout *const layout = &self->layouts[layout_slot(key)];
    self->layouts_learned++;
    self->layout_keys[layout_slot(key)] = 0;
    layout->has_mapped_values = false;
    for (uint32_t i = 0, at = 4; i < count; i++, decoded += 3) {
        if (record[at] == OTF2_ALL_ONES) return;
        const int fixed_size = tmill__otf2_value_size(decoded[1]);
        const uint32_t head_size = 2U + record[at] + (fixed_size < 0),
                       size = fixed_size < 0 ? record[at + head_size - 1] : (uint32_t)fixed_size;
        if (size == OTF2_ALL_ONES) return;
        layout->items[i] = (layout_item){
            decoded[0], decoded[1],    tmill__load_le64(record + at) & masks[head_size], masks[head_size], masks[size],
            at,         at + head_size};
        layout->has_mapped_values |= self->mapping->mapped_spaces >> tmill__value_space(decoded[1]) & 1;
        at += head_size + size;
    }
    self->layout_keys[layout_slot(key)] = key;
}

TMILL_INLINE void add_list(decoder *self, size_t event, size_t count) {
    tmill__batch *const batch = self->batch;
    batch->lists.at[batch->lists.count++] =
        (tmill__attribute_list){(uint32_t)event, (uint32_t)count, (uint32_t)(self->word - batch->words.at)};
    self->word += 3 * count;
}

static __attribute__((noinline)) const uint8_t *decode_any_attributes(decoder *self, const uint8_t *record,
                                                                      size_t event) {
    const uint8_t *at = record, *const next = open_list(self, &at);
    uint64_t count = 0;
    if (!next || !(at = take(at, &count, TMILL_C32)) || !count) return NULL;
    at = take_attributes(at, next, self->word, count, self->mapping);
    if (TMILL_UNLIKELY(!at || at > next)) return NULL;
    if (self->layouts_learned < MOST_LAYOUTS_LEARNED && count <= LAYOUT_ITEMS && record[1] != OTF2_ALL_ONES &&
        record[2] == 1)
        learn_layout(self, record, self->word, count);
    add_list(self, event, count);
    return next;
}

static __attribute__((noinline)) const uint8_t *add_list_mapping_values(decoder *self, const uint8_t *at,
                                                                        size_t event) {
    for (uint64_t *out = self->word, left = at[3]; left; left--, out += 3)
        out[2] = tmill__mapping_id(self->mapping, tmill__value_space(out[1]), out[2]);
    add_list(self, event, at[3]);
    return at + 2 + at[1];
}

TMILL_INLINE const uint8_t *decode_attributes(decoder *self, const uint8_t *at, size_t event) {
    const tmill__batch *const batch = self->batch;
    if (TMILL_UNLIKELY(batch->lists.count == batch->lists.capacity || tmill__batch_ends_with_list(batch, event)))
        return NULL;
    const uint32_t key = tmill__load_le32(at);
    uint64_t *out = self->word, differences = 0;
    if (TMILL_UNLIKELY(self->layout_keys[layout_slot(key)] != key || at + 2 + at[1] > self->end ||
                       self->full - out <= (ptrdiff_t)3 * LAYOUT_ITEMS))
        return decode_any_attributes(self, at, event);
    const list_layout *const layout = &self->layouts[layout_slot(key)];
    for (const layout_item *item = layout->items, *const stop = item + at[3]; item < stop; item++, out += 3) {
        differences |= (tmill__load_le64(at + item->head_at) & item->head_mask) ^ item->head;
        memcpy(out, item, 2 * sizeof *out);
        out[2] = tmill__load_le64(at + item->value_at) & item->value_mask;
    }
    if (TMILL_UNLIKELY(differences)) return decode_any_attributes(self, at, event);
    if (layout->has_mapped_values) return add_list_mapping_values(self, at, event);
    add_list(self, event, at[3]);
    return at + 2 + at[1];
}

enum { MOST_SERIES_VALUES = 25 }; /* as many of the longest values as a record with a short length holds */

/* Whether a timestamp and an event that starts alike come after the Metric event at `sample`. */
TMILL_INLINE bool starts_series(const uint8_t *sample, const uint8_t *next) {
    return *next == OTF2_TIMESTAMP && tmill__load_le32(next + STAMP) == tmill__load_le32(sample);
}

/* Where one value lies in each event of a series, counted from the timestamp. */
typedef struct {
    size_t at;
    uint64_t head; /* its type and size, which are the two bytes before it */
    uint64_t type, mask;
} series_value;

/* decode_series() for samples with this many values. One value is so common that it gets code of its own. */
TMILL_INLINE size_t decode_series_of(decoder *self, const uint8_t *sample, const uint8_t *at, size_t first,
                                     size_t members) {
    tmill__batch *const batch = self->batch;
    const size_t head_size = 4 + (size_t)sample[2], stride = STAMP + (size_t)(at - sample), words = 2 + 2 * members;
    series_value values[MOST_SERIES_VALUES];
    for (size_t i = 0, place = head_size; i < members; place += 2U + sample[place + 1], i++) {
        if (sample[place + 1] == OTF2_ALL_ONES) return 0;
        values[i] = (series_value){STAMP + place + 2, tmill__load_le32(sample + place) & UINT16_MAX, sample[place],
                                   masks[sample[place + 1]]};
    }
    /* The first value's type and size are compared together with the bytes before them. */
    const uint64_t head_mask = masks[head_size + 2], head = tmill__load_le64(sample) & head_mask;
    uint64_t *const times = batch->time + first, *word = self->word;
    const uint64_t metric = *(word - words);
    const size_t fitting = TMILL_MIN((size_t)(self->end - at) / stride, (size_t)(self->full - word) / words),
                 most = TMILL_MIN(fitting, batch->capacity - first);
    size_t count = 0;
    for (; count < most && *at == OTF2_TIMESTAMP && (tmill__load_le64(at + STAMP) & head_mask) == head; count++) {
        uint64_t differences = 0;
        times[count] = tmill__load_le64(at + 1);
        word[0] = metric;
        word[1] = members;
        for (size_t i = 0; i < members; i++) {
            if (i) differences |= (tmill__load_le32(at + values[i].at - 2) & UINT16_MAX) ^ values[i].head;
            word[2 + 2 * i] = values[i].type;
            word[3 + 2 * i] = tmill__load_le64(at + values[i].at) & values[i].mask;
        }
        if (differences) break;
        word += words;
        at += stride;
    }
    uint32_t *const refs = batch->ref + first, ref = (uint32_t)(self->word - batch->words.at);
    for (size_t i = 0; i < count; i++, ref += (uint32_t)words) refs[i] = ref;
    memset(batch->kind + first, TMILL_EV_METRIC, count);
    self->word = word;
    return count;
}

/* A sensor's location is a series of samples of one metric, which differ only in time and values. Event `first - 1` is
 * such a sample, from `sample` to `at`. This adds those after it whose other bytes are the same, and returns how many
 * there were. Their values lie at known places, so no read waits for a size that was read before. */
static __attribute__((noinline)) size_t decode_series(decoder *self, const uint8_t *sample, const uint8_t *at,
                                                      size_t first) {
    if (sample[1] == OTF2_ALL_ONES || sample[2] > 2 || self->word >= self->full) return 0;
    const size_t members = sample[3 + sample[2]];
    if (members == 1) return decode_series_of(self, sample, at, first, 1);
    return members && members <= MOST_SERIES_VALUES ? decode_series_of(self, sample, at, first, members) : 0;
}

TMILL_INLINE const uint8_t *decode_events(const uint8_t *at, const uint8_t *end, uint64_t *time,
                                          const tmill__mapping *mapping, bool maps_regions, tmill__batch *batch) {
    const uint8_t *const last = end - LONGEST_EDGE;
    const tmill__id_map regions = mapping->tables[TMILL_IS_REGION].places; /* a copy, which the stores cannot alias */
    const size_t capacity = batch->capacity, room = TMILL_MIN(batch->words.capacity, TMILL_BATCH_WORDS);
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    uint64_t *const times = batch->time, *const words = batch->words.at, now = *time;
    list_layout layouts[LAYOUTS];
    decoder self = {.mapping = mapping,
                    .batch = batch,
                    .end = end,
                    .word = words + batch->words.count,
                    .full = words + room - TMILL_MIN(room, TMILL_MAX_FIELDS),
                    .layouts = layouts};
    size_t count = batch->count;
    while (count < capacity && at < last) {
        if (TMILL_LIKELY(at[0] == OTF2_TIMESTAMP)) {
            now = tmill__load_le64(at + 1);
            at += STAMP;
        }
        const size_t kind = at[0], size = at[1];
        if (TMILL_LIKELY(tmill__is_call_edge((unsigned)kind))) {
            uint32_t region = at[2];
            if (TMILL_LIKELY(size == 1)) { /* branches, so that finding the next record need not wait for the size */
                at += 3;
            } else if (TMILL_LIKELY(size == 2)) {
                region = tmill__load_le32(at + 2) & UINT16_MAX;
                at += 4;
            } else if (TMILL_LIKELY(size <= 4)) {
                region = tmill__load_le32(at + 2) & (uint32_t)masks[size];
                at += 2 + size;
            } else {
                break;
            }
            kinds[count] = (uint8_t)kind;
            times[count] = now;
            refs[count++] = maps_regions ? tmill__mapped_id32(&regions, region) : region;
            continue;
        }
        const uint8_t *next = NULL;
        if (kind == OTF2_ATTRIBUTES) {
            if (TMILL_UNLIKELY(!(next = decode_attributes(&self, at, count)))) break;
            at = next;
            continue;
        }
        kinds[count] = (uint8_t)kind;
        times[count] = now;
        refs[count] = (uint32_t)(self.word - words);
        if (TMILL_LIKELY(decoders[kind])) {
            if (TMILL_UNLIKELY(!(next = decoders[kind](&self, at)))) break;
            count++;
        } else if (kind == TMILL_EV_METRIC) {
            if (TMILL_UNLIKELY(!(next = decode_samples(&self, at)))) break;
            count++;
            if (starts_series(at, next)) {
                const size_t more = decode_series(&self, at, next, count);
                next += more * (STAMP + (size_t)(next - at));
                count += more;
                now = times[count - 1];
            }
        } else {
            break;
        }
        at = next;
    }
    *time = now;
    batch->count = (uint32_t)count;
    batch->words.count = (size_t)(self.word - words);
    return at;
}

const uint8_t *tmill__otf2_decode_quickly(const uint8_t *at, const uint8_t *end, uint64_t *time,
                                          const tmill__mapping *mapping, tmill__batch *batch) {
    if (end - at <= LONGEST_EDGE) return at;
    if (mapping->mapped_spaces >> TMILL_IS_REGION & 1) return decode_events(at, end, time, mapping, true, batch);
    return decode_events(at, end, time, mapping, false, batch);
}
