#include "formats/tmill/container/definitions.h"

enum { MOST_PLAIN = 64 };

/* Each word is stored as its difference from the same field of the last record of its kind, or from the item before. */
typedef uint64_t history[TMILL_KINDS][MOST_PLAIN];

static void add_record(const tmill__defs *defs, unsigned kind, const uint64_t *words, uint64_t *last,
                       tmill__buffer *numbers, tmill__buffer *texts) {
    const tmill__record *record = &tmill__definitions[kind];
    size_t count = tmill__record_words(record, words), item_words = record->field_count - record->plain, at = 0;
    tmill__buffer_varint(numbers, kind);
    for (const tmill__field *field = record->fields; field->name; field++) {
        if (field->item) continue;
        if (field->width == TMILL_TEXT)
            tmill__buffer_add(texts, tmill__defs_text(defs, words[at]), strlen(tmill__defs_text(defs, words[at])) + 1);
        else
            tmill__buffer_varint(numbers, tmill__zigzag((int64_t)(words[at] - last[at])));
        last[at] = words[at];
        at++;
    }
    if (item_words) tmill__buffer_varint(numbers, count - at);
    for (; at < count; at++)
        tmill__buffer_varint(
            numbers,
            tmill__zigzag((int64_t)(words[at] - (at >= record->plain + item_words ? words[at - item_words] : 0))));
}

void tmill__add_definitions(const tmill__defs *defs, size_t first, uint64_t resolution, tmill__buffer *out) {
    tmill__buffer numbers = {0}, texts = {0};
    history *last = calloc(1, sizeof *last);
    for (size_t place = first; last && place < defs->list.count; place++) {
        unsigned kind = defs->list.at[place].kind;
        const void *record = tmill__defs_at(defs, place);
        tmill__def_clock_properties clock;
        if (kind == TMILL_DEF_CLOCK_PROPERTIES && resolution) {
            clock = *(const tmill__def_clock_properties *)record;
            clock.timer_resolution = resolution;
            record = &clock;
            resolution = 0;
        }
        add_record(defs, kind, record, (*last)[kind], &numbers, &texts);
    }
    const uint64_t clock[] = {resolution, 0, 0, TMILL_NONE64};
    if (last && resolution)
        add_record(defs, TMILL_DEF_CLOCK_PROPERTIES, clock, (*last)[TMILL_DEF_CLOCK_PROPERTIES], &numbers, &texts);
    tmill__buffer_sized(out, numbers.at, numbers.count);
    tmill__buffer_add(out, texts.at, texts.count);
    out->failed |= !last || numbers.failed || texts.failed;
    free(numbers.at);
    free(texts.at);
    free(last);
}

static uint64_t take_text(tmill__unpack *texts, tmill__defs *defs) {
    const uint8_t *start = texts->at, *nul = memchr(start, 0, tmill__unpack_left(texts));
    texts->bad |= !nul;
    if (nul) texts->at = nul + 1;
    return tmill__defs_add_text(defs, (const char *)start, nul ? (size_t)(nul - start) : 0);
}

static bool take_words(tmill__unpack *numbers, tmill__unpack *texts, const tmill__layout *layout, uint64_t *last,
                       tmill__defs *defs, tmill__words *words) {
    words->count = 0;
    if (!TMILL_RESERVE(*words, MOST_PLAIN)) return false;
    for (size_t at = 0; at < layout->plain; at++)
        words->at[words->count++] = last[at] = layout->texts >> at & 1
                                                   ? take_text(texts, defs)
                                                   : last[at] + (uint64_t)tmill__unzigzag(tmill__take_varint(numbers));
    size_t left = layout->item ? tmill__take_count(numbers) : 0;
    if (left > TMILL_LONGEST_LIST) tmill__defs_refuse(defs, TMILL_LIST_TOO_LONG);
    if (defs->refusal || !TMILL_RESERVE(*words, left)) return false;
    for (size_t at = words->count; left; left--, at++)
        words->at[words->count++] = (at >= (size_t)layout->plain + layout->item ? words->at[at - layout->item] : 0) +
                                    (uint64_t)tmill__unzigzag(tmill__take_varint(numbers));
    return !numbers->bad && !texts->bad;
}

static bool add_ours(const tmill__layout *layout, unsigned kind, const tmill__words *stored, tmill__words *ours,
                     tmill__defs *defs) {
    const tmill__record *record = &tmill__definitions[kind];
    if (!TMILL_RESERVE(*ours, TMILL_MAX_FIELDS + 3 * stored->count) ||
        tmill__blank_record(layout, record, stored->count, ours->at) == SIZE_MAX)
        return false;
    for (size_t at = layout->plain; at < record->plain; at++) /* records with text have no list */
        if (record->fields[at].width == TMILL_TEXT) ours->at[at] = tmill__defs_add_text(defs, "", 0);
    for (size_t at = 0; at < stored->count; at++) {
        uint64_t mask = 0;
        size_t place = tmill__place_word(layout, record, at, &mask);
        if (place != SIZE_MAX) ours->at[place] = stored->at[at] & mask;
    }
    tmill__defs_add(defs, kind, ours->at);
    return true;
}

bool tmill__take_definitions(tmill__unpack *in, const tmill__layouts *layouts, tmill__defs *defs, uint64_t *skipped) {
    tmill__unpack numbers = tmill__take_sized(in);
    tmill__words stored = {0}, ours = {0};
    history *last = calloc(1, sizeof *last);
    bool ok = last && !in->bad;
    while (ok && !defs->failed && numbers.at < numbers.end) {
        uint64_t kind = tmill__take_at_most(&numbers, TMILL_KINDS - 1);
        const tmill__layout *layout = &layouts->definitions[kind];
        ok = layout->listed && take_words(&numbers, in, layout, (*last)[kind], defs, &stored) &&
             (!layout->known || add_ours(layout, (unsigned)kind, &stored, &ours, defs));
        *skipped += !layout->known;
    }
    free(stored.at);
    free(ours.at);
    free(last);
    return ok;
}

bool tmill__take_mapping(tmill__unpack *in, tmill__mapping *mapping) {
    for (size_t left = tmill__take_count(in); left && !in->bad; left--) {
        uint64_t space = tmill__take_varint(in), local = tmill__take_varint(in), global = tmill__take_varint(in);
        if (space < TMILL_MAPPED_SPACES && !tmill__mapping_add(mapping, (tmill__meaning)space, local, global))
            return false;
    }
    for (size_t left = tmill__take_count(in); left && !in->bad; left--) {
        tmill__clock_offset offset = {.time = tmill__take_varint(in)};
        offset.offset = tmill__unzigzag(tmill__take_varint(in));
        bool rises = !mapping->offsets.count || offset.time > mapping->offsets.at[mapping->offsets.count - 1].time;
        if (!rises || !TMILL_PUSH(mapping->offsets, offset)) return false;
    }
    return !in->bad;
}
