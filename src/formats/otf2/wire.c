#include "formats/otf2/wire.h"

uint64_t tmill__wire_value(tmill__wire *wire, uint64_t type) {
    int size = tmill__otf2_value_size(type);
    return size > 0 ? tmill__wire_fixed(wire, (unsigned)size) : tmill__wire_compressed(wire, (unsigned)-size);
}

uint64_t tmill__wire_text(tmill__wire *wire, tmill__defs *defs) {
    const uint8_t *start = wire->at, *nul = wire->bad ? NULL : memchr(start, 0, (size_t)(wire->end - start));
    wire->bad = !nul;
    if (nul) wire->at = nul + 1;
    return tmill__defs_add_text(defs, (const char *)start, nul ? (size_t)(nul - start) : 0);
}

void tmill__wire_header(tmill__wire *wire) {
    uint64_t mark = tmill__wire_fixed(wire, 1), order = tmill__wire_fixed(wire, 1);
    wire->big_endian = order == OTF2_BIG_ENDIAN;
    wire->bad |= mark != OTF2_CHUNK_HEADER || (order != OTF2_BIG_ENDIAN && order != OTF2_LITTLE_ENDIAN);
}

uint64_t tmill__wire_length(tmill__wire *wire) {
    uint64_t length = tmill__wire_fixed(wire, 1);
    return length == OTF2_ALL_ONES ? tmill__wire_fixed(wire, 8) : length;
}

TMILL_INLINE void read_field(tmill__wire *wire, unsigned width, uint64_t *word, tmill__defs *defs) {
    switch (width) {
    case TMILL_U8: *word = tmill__wire_fixed(wire, 1); break;
    case TMILL_U64: *word = tmill__wire_fixed(wire, 8); break;
    case TMILL_C32: *word = tmill__wire_compressed(wire, 4); break;
    case TMILL_TYPED: *word = tmill__wire_value(wire, word[-1]); break;
    case TMILL_TEXT: *word = tmill__wire_text(wire, defs); break;
    default: *word = tmill__wire_compressed(wire, 8);
    }
}

unsigned tmill__wire_record(tmill__wire *wire, const tmill__record *record, unsigned optional, uint64_t *words,
                            tmill__defs *defs) {
    if (record->plain == record->field_count) {
        for (unsigned i = 0; i < record->plain; i++) {
            if (i >= optional && wire->at == wire->end) return i;
            read_field(wire, record->fields[i].width, &words[i], defs);
        }
        return record->field_count;
    }
    for (tmill__fields at = tmill__fields_of(record, words); !wire->bad && tmill__next_field(&at);) {
        unsigned i = (unsigned)(at.field - record->fields);
        if (i >= optional && wire->at == wire->end) return i;
        read_field(wire, at.field->width, &words[at.word], defs);
    }
    return record->field_count;
}
