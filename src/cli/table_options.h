/* The options of table output that `convert` and `as FastOTF2Converter` share. */
#ifndef TMILL_CLI_TABLE_OPTIONS_H
#define TMILL_CLI_TABLE_OPTIONS_H

#include "cli/command.h"
#include "tables/tables.h"

#define CLI_COMPRESSION_OPTION                                                                                         \
    { "compression", 0, "none|zstd", "for Parquet; none by default" }
#define CLI_TIME_UNIT_OPTION                                                                                           \
    { "time-unit", 0, "s|ns", "by default nanoseconds in Parquet and seconds in CSV" }

/* Reads the two, either of which may be NULL, once options->csv is set. */
static inline bool cli_table_options(cli_session *session, const char *compression, const char *time_unit,
                                     tmill__table_options *options) {
    unsigned zstd = 0, seconds = options->csv;
    if (!cli_choice(session, "--compression", compression, "none|zstd", &zstd) ||
        !cli_choice(session, "--time-unit", time_unit, "ns|s", &seconds))
        return false;
    if (zstd && options->csv) return cli_usage(session, "--compression is for Parquet"), false;
    options->zstd = zstd;
    options->seconds = seconds;
    return true;
}

#endif
