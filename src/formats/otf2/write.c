#include "formats/writers.h"

tmill_status tmill__write_otf2(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, NULL, TMILL_NO_OFFSET, "not written yet");
}
