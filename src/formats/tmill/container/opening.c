#include "formats/tmill/container/opening.h"

void tmill__add_opening(const tmill__pairer *pairer, tmill__buffer *out) {
    tmill__buffer_varint(out, tmill__pairer_depth(pairer));
    for (size_t depth = 1; depth < pairer->frames.count; depth++) {
        uint64_t context = tmill__pairer_context(pairer, depth);
        tmill__buffer_varint(out, context == TMILL_NONE32 ? (uint64_t)pairer->frames.at[depth].region << 1
                                                          : context << 1 | 1);
    }
    for (size_t i = 0; pairer->cut.count && i <= pairer->cut.mask; i++) {
        const tmill__map_slot *slot = &pairer->cut.slots[i];
        if (slot->value != TMILL_ABSENT) tmill__buffer_varint(out, slot->key), tmill__buffer_varint(out, slot->value);
    }
}

bool tmill__take_opening(tmill__pairer *pairer, tmill__unpack *in, const tmill__mapping *mapping) {
    static const tmill__mapping unchanged;
    if (!mapping) mapping = &unchanged;
    for (size_t left = tmill__take_count(in); left && !in->bad && !pairer->failed; left--) {
        uint64_t code = tmill__take_at_most(in, (1ULL << 33) - 1),
                 id = tmill__mapping_id(mapping, code & 1 ? TMILL_IS_CALLING_CONTEXT : TMILL_IS_REGION, code >> 1);
        if (code & 1) tmill__pairer_enter_context(pairer, pairer->frames.count, pairer->entered, id);
        uint32_t region = code & 1 ? tmill__pairer_context_region(pairer, id) : (uint32_t)id;
        tmill__pairer_push(pairer, region);
    }
    while (!in->bad && in->at < in->end && !pairer->failed) {
        uint64_t region = tmill__mapping_id(mapping, TMILL_IS_REGION, tmill__take_at_most(in, TMILL_NONE32));
        pairer->failed = !tmill__map_put(&pairer->cut, region, (uint32_t)tmill__take_at_most(in, TMILL_ABSENT - 1));
    }
    return !in->bad && !pairer->failed;
}
