#include "commands/settings.h"

tmill_status tmill__load_settings(tmill__session *session, tmill__configuration *out) {
    const char *file = session->given[TMILL_CONFIG_OPTION];
    tmill_status status = TMILL_OK;
    *out = (tmill__configuration){0};
    if (file && !*file) return tmill__usage(session, "--config takes the name of a file");
    if (tmill__is_leader(session->run.rank_group))
        status = tmill__configuration_load(out, session->given, file, &session->err);
    for (uint32_t i = 0; i < tmill__pool_count(&out->warnings); i++)
        if (tmill__add_warning(session, NULL, tmill__pool_text(&out->warnings, i)) != TMILL_OK)
            status = TMILL_ERR_NOMEM;
    tmill__configuration_free(out);
    status = tmill__ranks_agree(session->run.rank_group, status, &session->err);
    session->wrong_usage = status == TMILL_ERR_ARGUMENT;
    return status;
}
