/* Coding each segment of a shared block as a block of its own, so that it can be had without the others. */
#include "formats/tmill/codec/codec.h"

/* `local` has each shape's number in `alone`, plus 1, or 0. */
static bool copy_shape(const tmill__block *block, uint32_t token, uint32_t *local, tmill__block *alone) {
    tmill__shape shape = block->shapes.at[token];
    const size_t words = tmill__shape_words(&shape), first = alone->shape_words.count;
    if (!TMILL_RESERVE(alone->shape_words, words)) return false;
    for (size_t i = 0; i < words; i++) alone->shape_words.at[first + i] = block->shape_words.at[shape.first_word + i];
    alone->shape_words.count += words;
    shape.first_word = (uint32_t)first;
    local[token] = (uint32_t)alone->shapes.count + 1;
    return TMILL_PUSH(alone->shapes, shape);
}

static bool copy_segment(const tmill__block *block, const tmill__segment *segment, uint32_t *local,
                         tmill__block *alone) {
    const uint32_t *tokens = block->tokens.at + segment->first_event;
    size_t values = 0;
    tmill__block_clear(alone);
    tmill__block_start_segment(alone, segment->location, segment->pairing_version);
    if (alone->failed) return false;
    alone->segments.at[0].may_run_backwards = true;
    if (segment->opening_size)
        tmill__buffer_add(&alone->openings, block->openings.at + segment->opening, segment->opening_size);
    for (size_t i = 0; i < segment->events; i++) {
        if ((!local[tokens[i]] && !copy_shape(block, tokens[i], local, alone)) ||
            !TMILL_PUSH(alone->tokens, local[tokens[i]] - 1) ||
            !TMILL_PUSH(alone->times, block->times.at[segment->first_event + i]))
            return false;
        values += block->shapes.at[tokens[i]].values;
    }
    for (size_t i = 0; i < segment->events; i++) local[tokens[i]] = 0;
    if (!TMILL_RESERVE(alone->values, values)) return false;
    memcpy(alone->values.at, block->values.at + segment->first_value, values * sizeof *alone->values.at);
    alone->values.count = values;
    return true;
}

tmill__separated *tmill__separate(const tmill__block *block) {
    tmill__settings settings = TMILL_DEFAULT_SETTINGS;
    tmill__block_encoder encoder = {.columns.settings = &settings};
    tmill__block alone = {0};
    tmill__separated *out = calloc(1, sizeof *out);
    uint32_t *local = calloc(block->shapes.count, sizeof *local);
    bool ok = out && local && TMILL_PUSH(out->starts, 0);
    settings.zstd_level = 1;
    for (size_t i = 0; ok && i < block->segments.count; i++) {
        ok = copy_segment(block, &block->segments.at[i], local, &alone);
        if (ok) tmill__encode_block(&encoder, &alone, &out->bytes);
        ok = ok && !out->bytes.failed && TMILL_PUSH(out->starts, out->bytes.count);
    }
    if (ok) tmill__buffer_add(&out->bytes, (const char[TMILL_PAYLOAD_SLACK]){0}, TMILL_PAYLOAD_SLACK);
    if (ok) TMILL_FIT(out->bytes);
    tmill__block_encoder_free(&encoder);
    tmill__block_free(&alone);
    free(local);
    if (ok && !out->bytes.failed) return out;
    tmill__separated_free(out);
    return NULL;
}

void tmill__separated_free(tmill__separated *separated) {
    if (!separated) return;
    free(separated->bytes.at);
    free(separated->starts.at);
    free(separated);
}
