#include "engine/edits.h"

typedef struct {
    const tmill__edit *next, *end;
} edit_range;

static const tmill__edit *first_from(const tmill__edits *edits, uint64_t record) {
    size_t low = 0, high = edits->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (edits->at[middle].record < record)
            low = middle + 1;
        else
            high = middle;
    }
    return edits->at + low;
}

static edit_range range_of(const tmill__edits *edits, uint64_t first, uint64_t end) {
    return edits && edits->count ? (edit_range){first_from(edits, first), first_from(edits, end)} : (edit_range){0};
}

static const tmill__edit *take(edit_range *range, uint64_t record, tmill__edit_kind kind) {
    const bool due = range->next != range->end && range->next->record == record && range->next->kind == kind;
    return due ? range->next++ : NULL;
}

bool tmill__apply_edits(const tmill__edits *calls, const tmill__edits *drops, uint64_t first, tmill__batch **batch,
                        tmill__batch *edited) {
    const tmill__batch *in = *batch;
    edit_range edges = range_of(calls, first, first + in->count), dropped = range_of(drops, first, first + in->count);
    if (edges.next == edges.end && dropped.next == dropped.end) return true;
    bool ok = tmill__batch_reset(edited, in->count);
    size_t list = 0;
    edited->after_gap = in->after_gap;
    for (uint32_t i = 0; ok && i < in->count; i++) {
        const tmill__event event = tmill__batch_event(in, i, &list);
        for (const tmill__edit *edit; (edit = take(&edges, first + i, TMILL_LEAVE_BEFORE));)
            ok &= tmill__batch_add_edge(edited, TMILL_EV_LEAVE, event.time, edit->region);
        if (!take(&dropped, first + i, TMILL_DROP)) ok &= tmill__batch_add(edited, &event);
        for (const tmill__edit *edit; (edit = take(&edges, first + i, TMILL_ENTER_AFTER));)
            ok &= tmill__batch_add_edge(edited, TMILL_EV_ENTER, event.time, edit->region);
    }
    *batch = edited;
    return ok;
}
