#include "tables/tables.h"

tmill_status tmill__write_sqlite(const tmill__run *run, const tmill__table_options *options, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, options->folder, TMILL_NO_OFFSET, "SQLite is not built yet");
}
