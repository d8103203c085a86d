#include "cli/settings.h"

int cli_load_settings(cli_session *session, tmill__settings *out) {
    const char *const *given = session->given;
    uint64_t level = 5, length = 100;
    unsigned zstd = 1;
    *out = TMILL_DEFAULT_SETTINGS;
    if ((given[CLI_MAX_ERROR] && !cli_duration(session, "--max-error", given[CLI_MAX_ERROR], &out->max_error_ns)) ||
        (given[CLI_ZSTD_LEVEL] && !cli_number(session, "--zstd-level", given[CLI_ZSTD_LEVEL], 1, 22, &level)) ||
        (given[CLI_MAX_LOOP_LENGTH] &&
         !cli_number(session, "--max-loop-length", given[CLI_MAX_LOOP_LENGTH], 0, TMILL_LONGEST_LOOP, &length)) ||
        !cli_choice(session, "--compression", given[CLI_COMPRESSION], "none|zstd", &zstd))
        return CLI_USAGE;
    out->zstd_level = zstd ? (int)level : 0;
    out->entropy_coding = zstd;
    out->max_loop_length = (uint32_t)length;
    return CLI_OK;
}
