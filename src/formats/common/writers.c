#include "formats/common/writers.h"

#include "engine/cut_operations.h"

tmill_status tmill__write_copy(tmill__trace_writer *write, const tmill__run *run, const tmill__write_options *options,
                               tmill_error *err) {
    tmill__selection part = *run->selection;
    tmill__run over_part = *run;
    tmill__edits drops = {0};
    if (tmill__selects_all(&part)) return write(run, options, err);
    tmill_status status = tmill__find_cut_operations(&part, &drops, err);
    part.left_out = &drops;
    over_part.selection = &part;
    if (status == TMILL_OK) status = write(&over_part, options, err);
    free(drops.at);
    return status;
}
