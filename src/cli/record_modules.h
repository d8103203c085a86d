/* Which of EZTrace's modules `record` asks for. */
#ifndef TMILL_CLI_RECORD_MODULES_H
#define TMILL_CLI_RECORD_MODULES_H

#include "cli/terminal.h"

/* Writes the list as EZTrace wants it, with a blank before it. `given` is what the user typed. */
tmill_status cli_choose_modules(tmill__session *session, const char *given, char *program, tmill__buffer *out);

#endif
