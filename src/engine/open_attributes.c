#include "engine/open_attributes.h"

static bool is_enter(unsigned kind) { return kind == TMILL_EV_ENTER || kind == TMILL_EV_CALLING_CONTEXT_ENTER; }

/* A kernel may end below others, which then move down the stack. */
static void follow_kernels(tmill__open_attributes *open, const tmill__pairer *pairer) {
    size_t kept = 0, items = 0;
    for (size_t i = 0; i < open->calls.count; i++) {
        tmill__attributed_call call = open->calls.at[i];
        call.depth = TMILL_MIN(call.depth, tmill__pairer_depth(pairer));
        while (call.depth && pairer->frames.at[call.depth].ordinal > call.ordinal) call.depth--;
        if (pairer->frames.at[call.depth].ordinal != call.ordinal) continue;
        memmove(open->items.at + items, open->items.at + call.first, call.count * sizeof *open->items.at);
        call.first = items;
        items += call.count;
        open->calls.at[kept++] = call;
    }
    open->calls.count = kept;
    open->items.count = items;
}

static void forget_ended(tmill__open_attributes *open, const tmill__pairer *pairer) {
    if (tmill__may_overlap(pairer)) follow_kernels(open, pairer);
    for (; open->calls.count; open->calls.count--) {
        const tmill__attributed_call *call = &open->calls.at[open->calls.count - 1];
        if (call->depth < pairer->frames.count && pairer->frames.at[call->depth].ordinal == call->ordinal) return;
        open->items.count = call->first;
    }
}

bool tmill__open_attributes_update(tmill__open_attributes *open, const tmill__pairer *pairer, const tmill__batch *batch,
                                   uint32_t end, uint64_t ordinal) {
    const tmill__frame *frames = pairer->frames.at;
    size_t depth = pairer->frames.count, list = 0;
    forget_ended(open, pairer);
    if (!batch->lists.count) return true;
    while (depth > 1 && frames[depth - 1].ordinal >= ordinal) depth--;
    for (uint32_t i = 0; i < end && depth < pairer->frames.count; i++) {
        if (!is_enter(batch->kind[i]) || ordinal++ != frames[depth].ordinal) continue;
        const tmill__event event = tmill__batch_event(batch, i, &list);
        const tmill__attributed_call call = {frames[depth].ordinal, depth, open->items.count, event.attribute_count};
        if (call.count && (!TMILL_PUSH(open->calls, call) || !TMILL_RESERVE(open->items, call.count))) return false;
        for (uint32_t k = 0; k < call.count; k++) open->items.at[open->items.count++] = event.attributes[k];
        depth++;
    }
    return true;
}

void tmill__open_attributes_free(tmill__open_attributes *open) {
    free(open->calls.at);
    free(open->items.at);
    *open = (tmill__open_attributes){0};
}
