/* OTF2_EvtWriter_*: one function for each kind of event. */
#include "record/otf2/archive.h"
#include "record/otf2/signature.h"

static otf2_code keep_early(otf2_writer *writer, const tmill__event *event) {
    if (writer->location != TMILL_NONE64) return OTF2_SUCCESS;
    return tmill__batch_add(&writer->early, event) ? OTF2_SUCCESS : OTF2_REFUSE(MEM_FAULT);
}

/* `busy` lets the program's exit wait for this call; see finish_at_exit(). Writing empties the list. */
TMILL_INLINE otf2_code add(otf2_writer *writer, otf2_attributes *list, uint64_t time, uint8_t kind,
                           const uint64_t *words) {
    if (TMILL_UNLIKELY(!writer)) return OTF2_REFUSE(INVALID_ARGUMENT);
    otf2_code code = OTF2_SUCCESS;
    bool nested = atomic_load_explicit(&writer->busy, memory_order_relaxed);
    atomic_store_explicit(&writer->busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    tmill__track *track = atomic_load_explicit(&writer->track, memory_order_acquire);
    uint32_t attributes = list ? (uint32_t)list->count : 0;
    if (tmill__is_call_edge(kind) && TMILL_LIKELY(track && !attributes)) {
        tmill__track_edge(track, kind, time, (uint32_t)words[0]);
    } else {
        tmill__event event = {kind, attributes, time, words[0], words, attributes ? list->at : NULL};
        if (TMILL_LIKELY(track))
            tmill__track_add(track, &event);
        else
            code = keep_early(writer, &event);
        if (attributes) list->count = 0;
    }
    writer->events++;
    atomic_store_explicit(&writer->busy, nested, memory_order_release);
    return code;
}

/* clang-format off */
#define WRITER(Name, number, fields) \
    OTF2_API otf2_code OTF2_EvtWriter_##Name(otf2_writer *writer, otf2_attributes *list, \
                                             uint64_t time OTF2_PARAMETERS(fields)) { \
        return add(writer, list, time, number, (const uint64_t[]){OTF2_WORDS(fields) 0}); \
    }
#define AS_WRITER(KIND, kind, number, fields) OTF2_EVENT_##kind(WRITER, number, fields)
TMILL_EVENTS(AS_WRITER, OTF2_FIELD, TMILL_NO_FIELD)
/* clang-format on */

OTF2_API otf2_code OTF2_EvtWriter_Metric(otf2_writer *writer, otf2_attributes *list, uint64_t time, uint32_t metric,
                                         uint8_t count, const uint8_t *types, const otf2_value *values) {
    if (count && (!types || !values)) return OTF2_REFUSE(INVALID_ARGUMENT);
    uint64_t words[2 + 2 * UINT8_MAX];
    words[0] = metric;
    words[1] = count;
    for (size_t i = 0; i < count; i++) {
        words[2 + 2 * i] = types[i];
        words[3 + 2 * i] = values[i].u64;
    }
    return add(writer, list, time, TMILL_EV_METRIC, words);
}

OTF2_API otf2_code OTF2_EvtWriter_ProgramBegin(otf2_writer *writer, otf2_attributes *list, uint64_t time, uint32_t name,
                                               uint32_t count, const uint32_t *arguments) {
    if (count && !arguments) return OTF2_REFUSE(INVALID_ARGUMENT);
    uint64_t *words = calloc(2 + (size_t)count, sizeof *words);
    if (!words) return OTF2_REFUSE(MEM_FAULT);
    words[0] = name;
    words[1] = count;
    for (size_t i = 0; i < count; i++) words[2 + i] = arguments[i];
    otf2_code code = add(writer, list, time, TMILL_EV_PROGRAM_BEGIN, words);
    free(words);
    return code;
}
