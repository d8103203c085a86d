/* The flags for the settings of .tmill output, which `convert` and `config` share. */
#ifndef TMILL_CLI_SETTINGS_H
#define TMILL_CLI_SETTINGS_H

#include "cli/command.h"
#include "engine/settings.h"

/* They come first among a command's options. */
enum { CLI_MAX_ERROR, CLI_COMPRESSION, CLI_ZSTD_LEVEL, CLI_MAX_LOOP_LENGTH, CLI_CONFIG, CLI_SETTING_FLAGS };

#define CLI_SETTING_OPTIONS(compression_help)                                                                          \
    [CLI_MAX_ERROR] = {"max-error", 0, "TIME", "let each time in a .tmill file be off by this much, such as 1us"},     \
    [CLI_COMPRESSION] = {"compression", 0, "none|zstd", compression_help},                                             \
    [CLI_ZSTD_LEVEL] = {"zstd-level", 0, "N", "for a .tmill file, from 1 to 22"},                                      \
    [CLI_MAX_LOOP_LENGTH] = {"max-loop-length", 0, "N", "the longest loop body to look for; 0 finds no loops"},        \
    [CLI_CONFIG] = {"config", 0, "FILE", "read settings from this file"}

/* Reports what is wrong, and returns the exit status. */
int cli_load_settings(cli_session *session, tmill__settings *out);

#endif
