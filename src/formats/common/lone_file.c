#include "formats/common/lone_file.h"

#include "formats/common/place.h"

tmill_status tmill__lone_file_begin(tmill__lone_file *file, const tmill__trace *trace,
                                    const tmill__write_options *options, const char *const *marks, tmill_error *err) {
    const tmill__file_kind kind = {"the same kind of file", marks};
    *file = (tmill__lone_file){.output.fd = -1};
    tmill_status status = tmill__claim_place(&file->stage, trace, options->path, &kind, options->force, err);
    return status == TMILL_OK ? tmill__stage_create(&file->stage, basename(options->path), &file->output, err) : status;
}

tmill_status tmill__lone_file_end(tmill__lone_file *file, const tmill__run *run, tmill_status status,
                                  tmill_error *err) {
    tmill_status closed = tmill__output_close(&file->output, status == TMILL_OK ? err : NULL);
    status = tmill__run_commit(run, &file->stage, status == TMILL_OK ? closed : status, err);
    tmill__stage_close(&file->stage);
    return status;
}
