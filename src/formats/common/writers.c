#include "formats/common/writers.h"

#include "engine/cut_operations.h"

bool tmill__keeps_attachments(const tmill__selection *selection) {
    const tmill__trace *trace = selection->trace;
    return (trace->attachments.snapshots || trace->attachments.thumbnails) && tmill__selects_all(selection) &&
           !tmill__pool_count(&trace->diagnostics.damage);
}

tmill_status tmill__write_copy(tmill__trace_writer *write, const tmill__run *run, const tmill__write_options *options,
                               tmill_error *err) {
    tmill__selection part = *run->selection;
    tmill__run over_part = *run;
    tmill__edits drops = {0};
    tmill__locations whole = {0};
    if (tmill__selects_all(&part)) return write(run, options, err);
    tmill_status status = tmill__find_cut_operations(&part, &drops, err);
    /* The enter of a barrier that is left out may lie in a chunk that the window would skip. */
    for (size_t i = 0; drops.count && status == TMILL_OK && i < part.locations.count; i++)
        if (!TMILL_PUSH(whole, &part.trace->locations.at[part.locations.at[i]->index])) status = tmill__no_memory(err);
    if (whole.count) part.locations = whole;
    part.left_out = &drops;
    tmill__keep_attributes(&part);
    over_part.selection = &part;
    if (status == TMILL_OK) status = write(&over_part, options, err);
    free(whole.at);
    free(drops.at);
    return status;
}
