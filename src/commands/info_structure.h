/* `info --structure`: a trace's sequences and loops. */
#ifndef TMILL_COMMANDS_INFO_STRUCTURE_H
#define TMILL_COMMANDS_INFO_STRUCTURE_H

#include "base/sink.h"
#include "commands/session.h"

/* Of the session's open trace. */
tmill_status tmill__write_structure(tmill__session *session, bool json, tmill__sink *sink);

#endif
