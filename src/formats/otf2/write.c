#include "formats/otf2/write.h"

#include "formats/common/writing.h"
#include "formats/otf2/wire.h"

/* One chunk size serves the whole archive, and readers hold a chunk for each location. So it starts at the smallest
 * size, and the rare trace with a larger event is written again. */
static tmill_status write_until_all_fits(tmill__otf2_writing *writing, const tmill__write_options *options,
                                         tmill_error *err) {
    tmill__diagnostics *diagnostics = &writing->run->selection->trace->diagnostics;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(diagnostics);
    for (;;) {
        size_t tried = writing->event_chunk;
        tmill_status status = tmill__otf2_claim_place(writing, options, err);
        if (status == TMILL_OK) status = tmill__otf2_write_events(writing, err);
        if (writing->event_chunk == tried) return status;
        tmill__stage_close(&writing->stage);
        memset(writing->lost_events, 0, sizeof writing->lost_events);
        tmill__rewind_diagnostics(diagnostics, &before);
    }
}

static void note_losses(const tmill__otf2_writing *writing) {
    tmill__trace *trace = writing->run->selection->trace;
    size_t first = 0;
    while (first < trace->locations.count && !writing->locations[first].has_losses) first++;
    tmill__warn_lost_records(trace, writing->lost_definitions, writing->lost_events,
                             first < trace->locations.count ? trace->locations.at[first].id : 0);
}

tmill_status tmill__write_otf2(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    tmill__otf2_writing writing = {.run = run, .event_chunk = OTF2_MIN_CHUNK};
    if (run->selection->trace->attachments.snapshots) /* their chunks must fit in those of the events */
        while (writing.event_chunk < run->selection->trace->attachments.chunk_size) writing.event_chunk *= 2;
    writing.locations = calloc(run->selection->trace->locations.count + 1, sizeof *writing.locations);
    if (!writing.locations) return tmill__no_memory(err);
    tmill_status status =
        tmill__otf2_choose_ids(&writing) ? write_until_all_fits(&writing, options, err) : tmill__no_memory(err);
    if (status == TMILL_OK) status = tmill__otf2_write_attachments(&writing, err);
    if (status == TMILL_OK) status = tmill__otf2_write_definitions(&writing, err);
    if (status == TMILL_OK) note_losses(&writing);
    status = tmill__run_commit(run, &writing.stage, status, err);
    tmill__stage_close(&writing.stage);
    tmill__mapping_free(&writing.ids);
    free(writing.locations);
    return status;
}
