/* Pallas's payloads and attribute lists as the model's. */
#include "formats/pallas/archive.h"

/* By Pallas's kind: the model's, and one bit for each of its fields that Pallas stores. They come in the model's order,
 * in 8 bytes if they have 64 bits and otherwise in 4. */
static const struct {
    uint8_t kind, stored;
} layouts[] = {
    [2] = {TMILL_EV_ENTER, 0x1},
    [3] = {TMILL_EV_LEAVE, 0x1},
    [4] = {TMILL_EV_MPI_SEND, 0xf},
    [5] = {TMILL_EV_MPI_ISEND, 0x1f},
    [6] = {TMILL_EV_MPI_ISEND_COMPLETE, 0x1},
    [7] = {TMILL_EV_MPI_IRECV_REQUEST, 0x1},
    [8] = {TMILL_EV_MPI_RECV, 0xf},
    [9] = {TMILL_EV_MPI_IRECV, 0x1f},
    [12] = {TMILL_EV_MPI_COLLECTIVE_BEGIN, 0},
    [13] = {TMILL_EV_MPI_COLLECTIVE_END, 0x1f},
    [14] = {TMILL_EV_OMP_FORK, 0x1},
    [15] = {TMILL_EV_OMP_JOIN, 0},
    [16] = {TMILL_EV_OMP_ACQUIRE_LOCK, 0x1},
    [17] = {TMILL_EV_OMP_RELEASE_LOCK, 0x1},
    [18] = {TMILL_EV_OMP_TASK_CREATE, 0x1},
    [19] = {TMILL_EV_OMP_TASK_SWITCH, 0x1},
    [20] = {TMILL_EV_OMP_TASK_COMPLETE, 0x1},
    [25] = {TMILL_EV_THREAD_FORK, 0x2},
    [26] = {TMILL_EV_THREAD_JOIN, 0},
    [27] = {TMILL_EV_THREAD_TEAM_BEGIN, 0},
    [28] = {TMILL_EV_THREAD_TEAM_END, 0},
    [29] = {TMILL_EV_THREAD_ACQUIRE_LOCK, 0x2},
    [30] = {TMILL_EV_THREAD_RELEASE_LOCK, 0x2},
    [31] = {TMILL_EV_THREAD_TASK_CREATE, 0},
    [32] = {TMILL_EV_THREAD_TASK_SWITCH, 0},
    [33] = {TMILL_EV_THREAD_TASK_COMPLETE, 0},
    [35] = {TMILL_EV_THREAD_BEGIN, 0},
    [37] = {TMILL_EV_THREAD_END, 0},
    [58] = {TMILL_EV_GENERIC, 0x1},
};

/* False if the payload is not of this layout. */
static bool unpack(const tmill__pallas_trace *pallas, uint32_t scope, uint64_t kind, const uint8_t *payload,
                   size_t size, uint64_t *out) {
    const tmill__record *record = &tmill__events[layouts[kind].kind];
    for (unsigned i = 0; i < record->plain; i++) {
        const tmill__field *field = &record->fields[i];
        size_t width = field->width == TMILL_C64 ? 8 : 4;
        if (!(layouts[kind].stored >> i & 1)) {
            out[i] = field->width == TMILL_U8 ? TMILL_PARADIGM_UNKNOWN : width == 8 ? TMILL_NONE64 : TMILL_NONE32;
            continue;
        }
        if (size < width) return false;
        out[i] = tmill__pallas_id(pallas, scope, field->meaning, tmill__pallas_load(payload, width));
        if (field->width == TMILL_U8 && out[i] > UINT8_MAX) return false;
        payload += width;
        size -= width;
    }
    return !size;
}

unsigned tmill__pallas_record(const tmill__pallas_trace *pallas, uint32_t scope, uint64_t kind, const uint8_t *payload,
                              size_t size, tmill__words *out) {
    if (!TMILL_RESERVE(*out, TMILL_MAX_FIELDS + size)) return 0;
    uint64_t *words = out->at + out->count;
    unsigned ours = kind < TMILL_COUNT(layouts) ? layouts[kind].kind : 0;
    if (!ours || !unpack(pallas, scope, kind, payload, size, words)) {
        ours = TMILL_EV_OPAQUE;
        words[0] = kind;
        words[1] = size;
        for (size_t i = 0; i < size; i++) words[2 + i] = payload[i];
    }
    out->count += tmill__record_words(&tmill__events[ours], words);
    return ours;
}

static size_t stored_size(uint64_t type) {
    static const uint8_t numbers[TMILL_VALUE_TYPE_STRING] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
    if (type < TMILL_VALUE_TYPE_STRING) return numbers[type];
    return type <= TMILL_VALUE_TYPE_LOCATION_GROUP ? 4 : 0;
}

/* A value has no type of its own. Where its attribute's type does not fit its size, it is taken as unsigned. */
static tmill__attribute typed(const tmill__trace *trace, uint32_t scope, uint64_t id, uint64_t value, size_t size) {
    tmill__attribute out = {tmill__pallas_id(trace->state, scope, TMILL_IS_ATTRIBUTE, id), TMILL_VALUE_TYPE_UINT8, 0};
    const tmill__def_attribute *def = tmill__defs_find(&trace->defs, TMILL_DEF_ATTRIBUTE, out.attribute);
    if (def && size && stored_size(def->type) == size) out.type = def->type;
    while (stored_size(out.type) < size) out.type++;
    out.value = tmill__pallas_id(trace->state, scope, tmill__value_space(out.type), value);
    if (out.type == TMILL_VALUE_TYPE_LOCATION && value == TMILL_NONE32) out.value = TMILL_NONE64;
    return out;
}

void tmill__pallas_attributes(const tmill__trace *trace, uint32_t scope, tmill__pallas_input *in, tmill__batch *batch) {
    enum { OCCURRENCE = 4, VALUE_HEAD = 6 };
    uint64_t start = in->at - OCCURRENCE, size = tmill__pallas_number(in, 2), count = tmill__pallas_number(in, 1);
    if (!tmill__pallas_got(in, TMILL_RESERVE(batch->words, 3 * count))) return;
    tmill__attribute *out = (tmill__attribute *)(batch->words.at + batch->words.count);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t width = tmill__pallas_number(in, 2) - VALUE_HEAD, id = tmill__pallas_number(in, 4);
        if (width > 8) tmill__pallas_damage(in, in->at - VALUE_HEAD, "an attribute has a size that no value has");
        if (in->status != TMILL_OK) return;
        out[i] = typed(trace, scope, id, tmill__pallas_number(in, width), width);
    }
    if (in->at - start != size) tmill__pallas_damage(in, start, "a list of attributes is not of the size that it says");
    if (in->status != TMILL_OK || !count) return;
    tmill__attribute_list list = {batch->count, (uint32_t)count, (uint32_t)batch->words.count};
    if (tmill__pallas_got(in, TMILL_PUSH(batch->lists, list))) batch->words.count += 3 * count;
}
