/* Running the viewer. Only tracemill-view does, since loading the HTTP library would slow the start of every command.
 * The other programs have a cli_serve() that hands over to it. */
#ifndef TMILL_CLI_SERVE_H
#define TMILL_CLI_SERVE_H

#include "cli/terminal.h"

enum { CLI_USUAL_PORT = -1 }; /* or a free one, if that is taken */

tmill_status cli_serve(tmill__session *session, int port, bool browse);

#endif
