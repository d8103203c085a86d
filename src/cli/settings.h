/* The flags for the settings of .tmill output, which `convert` and `config` share. */
#ifndef TMILL_CLI_SETTINGS_H
#define TMILL_CLI_SETTINGS_H

#include "cli/command.h"
#include "settings/load.h"

/* They come first among a command's options: one for each setting, and then the file. */
enum { CLI_CONFIG = TMILL_SETTINGS, CLI_SETTING_FLAGS };

/* clang-format off */
#define CLI_SETTING_OPTIONS(compression_help) \
    [TMILL_SET_MAX_ERROR] = {"max-error", 0, "TIME", "let each time in a .tmill file be off by this much, such as 1us"}, \
    [TMILL_SET_COMPRESSION] = {"compression", 0, TMILL_COMPRESSIONS, compression_help}, \
    [TMILL_SET_ZSTD_LEVEL] = {"zstd-level", 0, "N", "for a .tmill file, from 1 to 22"}, \
    [TMILL_SET_ENCODING] = {"encoding", 0, "NAME", "of a .tmill file's times and values: entropy, bits or bytes"}, \
    [TMILL_SET_MAX_LOOP_LENGTH] = {"max-loop-length", 0, "N", "the longest loop body to look for; 0 finds no loops"}, \
    [CLI_CONFIG] = {"config", 0, "FILE", "read the settings of a .tmill file from here"}
/* clang-format on */

/* Reports warnings or what is wrong, and returns the exit status. Only the leader gets the settings. There is nothing
 * to free. */
int cli_load_settings(cli_session *session, tmill__configuration *out);

#endif
