/* A block's memory and its segments. shapes.c fills it with events. */
#include "formats/tmill/codec/block.h"

#include "base/cpu.h"

#include <assert.h>

void tmill__block_clear(tmill__block *block) {
    block->segments.count = block->openings.count = block->shapes.count = block->shape_words.count = 0;
    block->tokens.count = block->times.count = block->values.count = block->sequences.count = block->items.count = 0;
    block->words = block->index.calls.count = block->index.recent.count = 0;
    tmill__id_map_free(&block->index.by_region);
    tmill__map_free(&block->index.by_key);
    tmill__map_free(&block->index.guesses);
    tmill__map_free(&block->index.by_hash);
}

void tmill__block_free(tmill__block *block) {
    tmill__block_clear(block);
    void *arrays[] = {block->segments.at, block->openings.at,    block->shapes.at,      block->shape_words.at,
                      block->tokens.at,   block->times.at,       block->values.at,      block->sequences.at,
                      block->items.at,    block->index.kinds.at, block->index.calls.at, block->index.recent.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    *block = (tmill__block){0};
}

void tmill__block_start_segment(tmill__block *block, uint64_t location, uint32_t pairing_version) {
    tmill__segment segment = {.location = location,
                              .pairing_version = pairing_version,
                              .first_event = (uint32_t)block->tokens.count,
                              .first_value = (uint32_t)block->values.count,
                              .opening = (uint32_t)block->openings.count};
    if (!block->segments.count) block->avx2 = tmill__has_avx2();
    block->failed |= !TMILL_PUSH(block->segments, segment);
}

void tmill__block_close_segments(tmill__block *block) {
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        bool last = i + 1 == block->segments.count;
        const uint64_t *times = block->times.at + segment->first_event;
        segment->events = (uint32_t)(last ? block->tokens.count : segment[1].first_event) - segment->first_event;
        segment->opening_size = (uint32_t)(last ? block->openings.count : segment[1].opening) - segment->opening;
        assert(segment->events);
        segment->least_time = times[0];
        segment->greatest_time = times[segment->events - 1];
        for (size_t k = 0, end = segment->may_run_backwards ? segment->events : 0; k < end; k++) {
            segment->least_time = TMILL_MIN(segment->least_time, times[k]);
            segment->greatest_time = TMILL_MAX(segment->greatest_time, times[k]);
        }
    }
}

void tmill__add_segments(const tmill__segment *segments, size_t count, tmill__buffer *out) {
    tmill__buffer_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        tmill__buffer_varint(out, tmill__zigzag((int64_t)(segments[i].location - (i ? segments[i - 1].location : 0))));
        tmill__buffer_varint(out, segments[i].events);
        tmill__buffer_varint(out, segments[i].pairing_version);
        tmill__buffer_varint(out,
                             tmill__zigzag((int64_t)(segments[i].least_time - (i ? segments[i - 1].least_time : 0))));
        tmill__buffer_varint(out, segments[i].greatest_time - segments[i].least_time);
    }
}

void tmill__take_segment(tmill__unpack *in, tmill__segment *segment) {
    segment->first_event += segment->events;
    segment->location += (uint64_t)tmill__unzigzag(tmill__take_varint(in));
    segment->events = (uint32_t)tmill__take_at_most(in, TMILL_MAX_BLOCK_EVENTS - segment->first_event);
    segment->pairing_version = (uint32_t)tmill__take_at_most(in, UINT32_MAX);
    segment->least_time += (uint64_t)tmill__unzigzag(tmill__take_varint(in));
    segment->greatest_time = segment->least_time + tmill__take_varint(in);
    in->bad |= !segment->events;
}
