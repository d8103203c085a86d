/* Which format `convert` writes, and how, from options as the user gave them. */
#ifndef TMILL_COMMANDS_CONVERSION_H
#define TMILL_COMMANDS_CONVERSION_H

#include "formats/common/writers.h"
#include "settings/load.h"
#include "tables/tables.h"

#define TMILL_CONVERT_FORMATS "parquet|csv|sqlite|tmill|otf2|otf|vtf3|perfetto|nvprof"

/* The settings of a .tmill file come first. */
enum {
    TMILL_CONVERT_CONFIG = TMILL_SETTINGS,
    TMILL_CONVERT_OUTPUT,
    TMILL_CONVERT_TO,
    TMILL_CONVERT_LAYOUT,
    TMILL_CONVERT_TIME_UNIT,
    TMILL_CONVERT_WITH_IDS,
    TMILL_CONVERT_WITH_MATCHES,
    TMILL_CONVERT_LONG_FORM,
    TMILL_CONVERT_ZLIB_LEVEL,
    TMILL_CONVERT_BINARY,
    TMILL_CONVERT_OPTIONS
};

/* Their names, which end with "=" if they take a value. The output has none. */
extern const char *const tmill__conversion_options[TMILL_CONVERT_OPTIONS];

typedef struct tmill__conversion {
    unsigned format;
    bool by_thread;
    bool has_settings; /* which the caller loads into writing.settings */
    tmill__table_options tables;
    tmill__write_options writing;
} tmill__conversion;

/* `given` has each option's value, empty for a flag, or NULL. It keeps the output's. A failure is wrong usage. */
tmill_status tmill__conversion_prepare(tmill__conversion *out, const char *const *given, bool force, tmill_error *err);
tmill_status tmill__convert(const tmill__run *run, const tmill__conversion *conversion, tmill_error *err);

/* Reads the two, either of which may be NULL, once options->csv is set. A failure is wrong usage. */
tmill_status tmill__table_choices(const char *compression, const char *time_unit, tmill__table_options *options,
                                  tmill_error *err);

#endif
