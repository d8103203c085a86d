/* A command's one result: on stdout, or as JSON in a file that appears whole or not at all. */
#ifndef TMILL_CLI_RESULT_H
#define TMILL_CLI_RESULT_H

#include "base/sink.h"
#include "cli/command.h"

/* All zeros to start with. */
typedef struct cli_result {
    tmill__path prefix; /* empty for stdout */
    tmill__stage stage;
    tmill__output output;
    tmill__sink sink;
} cli_result;

/* Takes the values of --json and -o, which may be NULL. Reports wrong usage. */
bool cli_result_options(cli_result *self, cli_session *session, const char *json, const char *output);

/* Makes the sink ready. Call it before any work on `trace`, so that earlier output is found first. */
tmill_status cli_result_open(cli_result *self, cli_session *session, const tmill__trace *trace);

/* Completes the result if `status` is TMILL_OK, and otherwise drops it. It need not have been opened. */
tmill_status cli_result_end(cli_result *self, cli_session *session, tmill_status status);

#endif
