/* The options for the settings of .tmill output, which `convert` and `config` share. */
#ifndef TMILL_COMMANDS_SETTINGS_H
#define TMILL_COMMANDS_SETTINGS_H

#include "commands/command.h"
#include "settings/load.h"

/* They come first among a command's options: one for each setting, and then the file. They are texts here, because
 * settings/load.c reads them as it reads variables and files. */
enum { TMILL_CONFIG_OPTION = TMILL_SETTINGS, TMILL_SETTING_OPTION_COUNT };

/* clang-format off */
#define TMILL_SETTING_OPTIONS(compression_help) \
    [TMILL_SET_MAX_ERROR] = \
        {"max-error", 0, "TIME", "let each time in a .tmill file be off by this much, such as 1us", TMILL_ANY_TEXT}, \
    [TMILL_SET_COMPRESSION] = \
        {"compression", 0, TMILL_COMPRESSIONS, compression_help, TMILL_ANY_TEXT, .choices = TMILL_COMPRESSIONS}, \
    [TMILL_SET_ZSTD_LEVEL] = {"zstd-level", 0, "N", "for a .tmill file, from 1 to 22", TMILL_ANY_TEXT}, \
    [TMILL_SET_ENCODING] = {"encoding", 0, "NAME", "of a .tmill file's times and values: entropy, bits or bytes", \
                            TMILL_ANY_TEXT, .choices = TMILL_ENCODINGS}, \
    [TMILL_SET_MAX_LOOP_LENGTH] = \
        {"max-loop-length", 0, "N", "the longest loop body to look for; 0 finds no loops", TMILL_ANY_TEXT}, \
    [TMILL_CONFIG_OPTION] = {"config", 0, "FILE", "read the settings of a .tmill file from here", TMILL_ANY_TEXT}
/* clang-format on */

/* Under MPI only the first rank gets the settings. Their warnings go to the session, and there is nothing to free. */
tmill_status tmill__load_settings(tmill__session *session, tmill__configuration *out);

#endif
