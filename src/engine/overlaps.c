#include "engine/overlaps.h"

bool tmill__nest_overlaps(const tmill__pairer *pairer, tmill__batch **batch, tmill__batch *nested) {
    const tmill__batch *in = *batch;
    if (!tmill__may_overlap(pairer)) return true;
    TMILL_ARRAY(uint32_t) open = {0};
    tmill__edits edits = {0};
    /* Nothing deeper can take part, since each event ends at most one call. */
    const size_t known = TMILL_MIN(tmill__pairer_depth(pairer), in->count + (size_t)TMILL_MOST_OVERLAPPING);
    bool ok = TMILL_RESERVE(open, known + in->count + 1);
    for (size_t depth = pairer->frames.count - known; ok && depth < pairer->frames.count; depth++)
        open.at[open.count++] = pairer->frames.at[depth].region;
    for (uint32_t i = 0; ok && i < in->count; i++) {
        if (in->kind[i] == TMILL_EV_ENTER) open.at[open.count++] = in->ref[i];
        if (in->kind[i] != TMILL_EV_LEAVE) continue;
        const size_t most = TMILL_MIN(open.count, (size_t)TMILL_MOST_OVERLAPPING + 1);
        size_t later = 0;
        while (later < most && open.at[open.count - 1 - later] != in->ref[i]) later++;
        if (later == most) later = 0;
        for (size_t k = 1; k <= later; k++)
            ok &= TMILL_PUSH(edits, (tmill__edit){i, TMILL_LEAVE_BEFORE, open.at[open.count - k]});
        for (size_t k = open.count - later; k < open.count; k++) {
            ok &= TMILL_PUSH(edits, (tmill__edit){i, TMILL_ENTER_AFTER, open.at[k]});
            open.at[k - 1] = open.at[k];
        }
        open.count -= open.count > 0;
    }
    ok = ok && tmill__apply_edits(&edits, NULL, 0, batch, nested);
    free(open.at);
    free(edits.at);
    return ok;
}
