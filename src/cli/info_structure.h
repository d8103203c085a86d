/* `info --structure`: a trace's sequences and loops. */
#ifndef TMILL_CLI_INFO_STRUCTURE_H
#define TMILL_CLI_INFO_STRUCTURE_H

#include "base/sink.h"
#include "cli/session.h"

/* Of the session's open trace. */
tmill_status cli_show_structure(cli_session *session, bool json, tmill__sink *sink);

#endif
