/* What other code needs to know of `convert`. */
#ifndef TMILL_COMMANDS_CONVERT_H
#define TMILL_COMMANDS_CONVERT_H

#include "commands/settings.h"
#include "tables/tables.h"

/* The option that tmill_job_convert() fills with its path. */
enum { TMILL_CONVERT_OUTPUT = TMILL_SETTING_OPTION_COUNT };

/* The rows that `as FastOTF2Converter` has too. */
/* clang-format off */
#define TMILL_COMPRESSION_OPTION {"compression", 0, "none|zstd", "for Parquet; none by default", TMILL_CHOICE("none|zstd")}
#define TMILL_TIME_UNIT_OPTION \
    {"time-unit", 0, "s|ns", "by default nanoseconds in Parquet and seconds in CSV", TMILL_CHOICE("ns|s")}
/* clang-format on */

/* Reads the options with these two numbers, once tables->csv is set. */
tmill_status tmill__take_table_options(tmill__session *session, unsigned compression, unsigned time_unit,
                                       tmill__table_options *tables);

#endif
