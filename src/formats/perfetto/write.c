#include "formats/writers.h"

tmill_status tmill__write_perfetto(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, options->path, TMILL_NO_OFFSET, "perfetto is not built yet");
}
