#include "tables/samples.h"

#include <assert.h>

bool tmill__find_samples(tmill__event_places *places, const tmill__batch *batch) {
    tmill__kind_set samples = {0};
    tmill__kind_set_add(&samples, TMILL_EV_METRIC);
    return tmill__find_events(places, batch, &samples);
}

void tmill__find_sample_run(tmill__sample_run *run, const tmill__batch *batch, const uint32_t *places, size_t most,
                            uint64_t *times) {
    const uint64_t *const words = batch->words.at, *const event_times = batch->time;
    const uint32_t *const refs = batch->ref;
    const tmill__ev_metric *const model = tmill__sample_at(batch, *places);
    const uint64_t metric = model->metric, members = model->count;
    size_t count = 0;
    most = TMILL_MIN(most, TMILL_MOST_RUN_EVENTS);
#pragma GCC unroll 4
    for (; count < most; count++) {
        const tmill__ev_metric *sample = (const void *)(words + refs[places[count]]);
        if (sample->metric != metric || sample->count != members) break;
        run->samples[count] = sample;
        times[count] = event_times[places[count]];
    }
    run->count = count;
}

bool tmill__copy_member(const tmill__sample_run *run, size_t member, uint64_t type, uint64_t *out, size_t stride) {
    typedef uint64_t typed_value __attribute__((vector_size(16), aligned(8), may_alias));
    const typed_value wanted = {type, 0};
    typed_value differences = {0, 0};
    assert(member < run->samples[0]->count);
#pragma GCC unroll 4
    for (size_t i = 0, count = run->count; i < count; i++, out += stride) {
        const typed_value item = ((const typed_value *)run->samples[i]->items)[member];
        differences |= item ^ wanted;
        *out = item[1];
    }
    return !differences[0] && tmill__is_plain_number(type, differences[1]);
}
