#include "view/index/transitions.h"

#include "match/flows.h"

#include <math.h>

typedef struct {
    const tmill__transition_builder *builder;
    const tmill__batch *batch;
    const tmill__map *known;
    int64_t *time;
    uint32_t *node;
    bool failed;
} batch_state;

static __attribute__((noinline)) uint32_t learn_path(const tmill__transition_builder *builder, uint32_t parent,
                                                     uint32_t region) {
    if (builder->known == &builder->index->paths.by_region) return 0;
    uint32_t node = tmill__view_paths_child(&builder->index->paths, parent, region);
    return node && tmill__map_put(builder->known, tmill__child_key(parent, region), node) ? node : 0;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    batch_state *self = job;
    uint32_t node = tmill__map_get(self->known, tmill__child_key(frame[-1].user, frame->region));
    if (TMILL_UNLIKELY(node == TMILL_ABSENT)) {
        node = learn_path(self->builder, frame[-1].user, frame->region);
        self->failed |= !node;
    }
    *self->time++ = (int64_t)frame->start;
    *self->node++ = frame->user = node;
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    batch_state *self = job;
    *self->time++ = (int64_t)time;
    *self->node++ = frame[-1].user;
}

double tmill__sample_value(const tmill__counter_sample *sample) {
    int64_t integer = 0;
    double real = 0;
    if (sample->type == TMILL_VALUE_TYPE_UINT64) return (double)sample->bits;
    return tmill__value_number(sample->type, sample->bits, &integer, &real) == TMILL_NUMBER_REAL ? real
                                                                                                 : (double)integer;
}

/* The value between two samples. */
static double value_between(const tmill__shown_counter *counter, const tmill__counter_sample *before,
                            const tmill__counter_sample *now) {
    const tmill__sample_timing timing = tmill__timing_of(counter->member);
    double value = 0;
    if (counter->kind == TMILL_GAUGE) return tmill__sample_value(timing == TMILL_SINCE_LAST ? now : before);
    if (counter->kind == TMILL_INCREMENTS)
        value = tmill__sample_value(timing == TMILL_UNTIL_NEXT ? before : now);
    else if (now->type == TMILL_VALUE_TYPE_UINT64 && before->type == now->type)
        value = (double)(int64_t)(now->bits - before->bits);
    else
        value = tmill__sample_value(now) - tmill__sample_value(before);
    return value * TMILL_NS_PER_SECOND / (double)(now->time - before->time);
}

static bool add_value(tmill__transitions *out, tmill__span span, double value, uint32_t place) {
    return !isfinite(value) || TMILL_PUSH(out->values, (tmill__counter_value){span, value, place});
}

static bool add_sample(const tmill__transition_builder *builder, const tmill__counter_sample *now) {
    const tmill__shown_counter *counter = &builder->index->counters.at[now->counter];
    tmill__sampled *sampled = builder->sampled;
    uint32_t place = tmill__map_get(&sampled->places, now->counter);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)sampled->samples.count;
        if (!TMILL_PUSH(sampled->samples, *now) || !tmill__map_put(&sampled->places, now->counter, place)) return false;
    }
    const bool is_gauge = counter->kind == TMILL_GAUGE;
    if (!TMILL_PUSH(builder->out->samples, *now)) return false;
    tmill__counter_sample *before = &sampled->samples.at[place];
    if (now->time > before->time && !add_value(builder->out, (tmill__span){before->time, now->time},
                                               value_between(counter, before, now) * counter->unit.scale, place))
        return false;
    if (now->time > before->time || is_gauge) *before = *now; /* a change in no time counts to the next */
    return !is_gauge || add_value(builder->out, (tmill__span){now->time, now->time},
                                  tmill__sample_value(now) * counter->unit.scale, place);
}

static __attribute__((noinline)) bool add_samples(const tmill__transition_builder *builder, const tmill__batch *batch,
                                                  uint32_t i) {
    const tmill__ev_metric *event = (const tmill__ev_metric *)(batch->words.at + batch->ref[i]);
    const uint32_t first = tmill__id_map_get(&builder->index->first_counter, event->metric);
    for (uint32_t k = 0; first != TMILL_ABSENT && k < event->count && builder->index->counters.at[first + k].member;
         k++) {
        const uint64_t *item = event->items + (size_t)2 * k;
        if (!add_sample(builder,
                        &(tmill__counter_sample){first + k, (uint32_t)item[0], (int64_t)batch->time[i], item[1]}))
            return false;
    }
    return true;
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    batch_state *self = job;
    const unsigned kind = self->batch->kind[i];
    if (kind == TMILL_EV_METRIC && self->builder->sampled)
        self->failed |= !add_samples(self->builder, self->batch, i);
    else if ((tmill__is_send(kind) || tmill__is_receive(kind)) && !self->builder->index->has_messages)
        self->builder->index->has_messages = true;
}

static tmill_status failure(const tmill__transition_builder *builder, tmill_error *err) {
    tmill__view_paths *paths = &builder->index->paths;
    if (builder->known == &paths->by_region)
        return tmill__fail(err, TMILL_ERR_IO, paths->trace->path, TMILL_NO_OFFSET,
                           "the trace has changed since it was opened, or memory ran out");
    pthread_mutex_lock(&paths->lock);
    const bool full = paths->tree.nodes.count > TMILL_MAX_PATHS;
    pthread_mutex_unlock(&paths->lock);
    if (!full) return tmill__no_memory(err);
    return tmill__fail(err, TMILL_ERR_LIMIT, paths->trace->path, TMILL_NO_OFFSET,
                       "there are more than %d call paths, which is the viewer's limit", TMILL_MAX_PATHS);
}

tmill_status tmill__add_transitions(const tmill__transition_builder *builder, tmill__pairer *pairer,
                                    const tmill__batch *batch, tmill_error *err) {
    tmill__transitions *out = builder->out;
    const size_t most = (size_t)2 * batch->count + pairer->frames.count;
    if (!TMILL_RESERVE(out->times, most) || !TMILL_RESERVE(out->nodes, most)) return tmill__no_memory(err);
    batch_state self = {
        builder, batch, builder->known, out->times.at + out->times.count, out->nodes.at + out->nodes.count, false};
    tmill_status status = tmill__pair(pairer, batch, 0, batch->count, &self, on_enter, on_leave, on_other, err);
    out->times.count = out->nodes.count = (size_t)(self.node - out->nodes.at);
    return self.failed ? failure(builder, err) : status;
}

bool tmill__end_transitions(tmill__transitions *transitions, const tmill__pairer *pairer, int64_t time) {
    for (size_t depth = tmill__pairer_depth(pairer); depth; depth--)
        if (!TMILL_PUSH(transitions->times, time) || !TMILL_PUSH(transitions->nodes, pairer->frames.at[depth - 1].user))
            return false;
    return true;
}

void tmill__transitions_free(tmill__transitions *transitions) {
    free(transitions->times.at);
    free(transitions->nodes.at);
    free(transitions->values.at);
    free(transitions->samples.at);
    *transitions = (tmill__transitions){0};
}

void tmill__sampled_free(tmill__sampled *sampled) {
    free(sampled->samples.at);
    tmill__map_free(&sampled->places);
}
