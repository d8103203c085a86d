/* The options of table output that `convert` and `as FastOTF2Converter` share. */
#ifndef TMILL_CLI_TABLE_OPTIONS_H
#define TMILL_CLI_TABLE_OPTIONS_H

#include "cli/command.h"
#include "commands/conversion.h"

#define CLI_COMPRESSION_OPTION                                                                                         \
    { "compression", 0, "none|zstd", "for Parquet; none by default" }
#define CLI_TIME_UNIT_OPTION                                                                                           \
    { "time-unit", 0, "s|ns", "by default nanoseconds in Parquet and seconds in CSV" }

/* Reads the two, either of which may be NULL, once options->csv is set. */
static inline bool cli_table_options(cli_session *session, const char *compression, const char *time_unit,
                                     tmill__table_options *options) {
    if (tmill__table_choices(compression, time_unit, options, &session->err) == TMILL_OK) return true;
    return cli_usage(session, "%s", session->err.message), false;
}

#endif
