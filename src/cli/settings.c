#include "cli/settings.h"

int cli_load_settings(cli_session *session, tmill__configuration *out) {
    const char *file = session->given[CLI_CONFIG];
    tmill_status status = TMILL_OK;
    *out = (tmill__configuration){0};
    if (file && !*file) return cli_usage(session, "--config takes the name of a file");
    if (cli_is_leader(session)) status = tmill__configuration_load(out, session->given, file, &session->err);
    for (uint32_t i = 0; i < tmill__pool_count(&out->warnings); i++)
        cli_log(session, CLI_WARN, "%s", tmill__pool_text(&out->warnings, i));
    tmill__configuration_free(out);
    status = tmill__ranks_agree(session->run.rank_group, status, &session->err);
    if (status == TMILL_ERR_ARGUMENT) return cli_usage(session, "%s", session->err.message);
    return status == TMILL_OK ? CLI_OK : cli_finish(session, status);
}
