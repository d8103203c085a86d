#include "formats/tmill/container/layout.h"

enum { MOST_FIELDS = 64, ITEM = 8 };

static void add_table(const tmill__record *records, const bool *used, tmill__buffer *out) {
    for (unsigned kind = 1; kind < TMILL_KINDS; kind++) {
        const tmill__record *record = &records[kind];
        if (!record->name || (used && !used[kind])) continue;
        tmill__buffer_varint(out, kind);
        tmill__buffer_sized(out, record->name, strlen(record->name));
        tmill__buffer_varint(out, record->field_count);
        for (const tmill__field *field = record->fields; field->name; field++) {
            tmill__buffer_varint(out, field->width | (field->item ? ITEM : 0U));
            tmill__buffer_sized(out, field->name, strlen(field->name));
        }
    }
    tmill__buffer_varint(out, 0);
}

void tmill__add_layouts(const tmill__used_kinds *used, tmill__buffer *out) {
    add_table(tmill__events, used ? used->events : NULL, out);
    add_table(tmill__definitions, used ? used->definitions : NULL, out);
}

/* The field that a record's `nth` plain or item word is; NULL if it has none. */
static const tmill__field *nth_field(const tmill__record *record, bool item, size_t nth) {
    for (const tmill__field *field = record->fields; field && field->name; field++)
        if (field->item == item && !nth--) return field;
    return NULL;
}

static void take_table(tmill__unpack *in, const tmill__record *records, tmill__layout *layouts) {
    for (uint64_t kind; (kind = tmill__take_at_most(in, TMILL_KINDS - 1));) {
        tmill__layout layout = {.listed = true, .known = records[kind].name != NULL};
        tmill__take_sized(in);
        for (uint64_t left = tmill__take_at_most(in, MOST_FIELDS); left; left--) {
            uint64_t code = tmill__take_at_most(in, 2 * ITEM - 1), width = code % ITEM;
            bool item = code & ITEM;
            const tmill__field *ours = nth_field(&records[kind], item, item ? layout.item : layout.plain);
            tmill__take_sized(in);
            if (width == TMILL_TEXT) layout.texts |= 1ULL << layout.plain % MOST_FIELDS;
            in->bad |= item && width == TMILL_TEXT;
            layout.known &= !ours || ours->width == width;
            ++*(item ? &layout.item : &layout.plain);
        }
        layouts[kind] = layout;
    }
}

bool tmill__take_layouts(tmill__unpack *in, tmill__layouts *layouts) {
    take_table(in, tmill__events, layouts->events);
    take_table(in, tmill__definitions, layouts->definitions);
    return !in->bad;
}

bool tmill__own_layouts(tmill__layouts *layouts) {
    tmill__buffer bytes = {0};
    tmill__add_layouts(NULL, &bytes);
    tmill__unpack in = tmill__unpack_of(bytes.at, bytes.count);
    bool ok = !bytes.failed && tmill__take_layouts(&in, layouts);
    free(bytes.at);
    return ok;
}

static uint64_t field_mask(const tmill__field *field) {
    return field->width == TMILL_U8 ? UINT8_MAX : field->width == TMILL_C32 ? UINT32_MAX : UINT64_MAX;
}

size_t tmill__blank_record(const tmill__layout *layout, const tmill__record *ours, size_t count, uint64_t *out) {
    size_t item_words = ours->field_count - ours->plain, size = 0;
    if (count < layout->plain || (layout->item ? (count - layout->plain) % layout->item : count - layout->plain))
        return SIZE_MAX;
    size_t items = layout->item ? (count - layout->plain) / layout->item : 0;
    for (const tmill__field *field = ours->fields; field->name; field++) {
        if (field->item) continue;
        if (field->meaning == TMILL_IS_COUNT && items > field_mask(field)) return SIZE_MAX;
        out[size++] = field->meaning == TMILL_IS_COUNT     ? items
                      : field->meaning < TMILL_SPACE_COUNT ? field_mask(field)
                                                           : 0;
    }
    memset(out + size, 0, items * item_words * sizeof *out);
    return size + items * item_words;
}

size_t tmill__place_word(const tmill__layout *layout, const tmill__record *ours, size_t word, uint64_t *mask) {
    bool item = word >= layout->plain;
    size_t nth = item ? (word - layout->plain) % layout->item : word;
    const tmill__field *field = nth_field(ours, item, nth);
    if (!field || field->meaning == TMILL_IS_COUNT) return SIZE_MAX; /* the count follows from the size */
    *mask = field_mask(field);
    return item ? ours->plain + (word - layout->plain) / layout->item * (size_t)(ours->field_count - ours->plain) + nth
                : word;
}
