#include "formats/writers.h"

tmill_status tmill__write_nvprof(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, options->path, TMILL_NO_OFFSET, "nvprof is not built yet");
}
