/* What the parts of `tracemill record` share. */
#ifndef TMILL_CLI_RECORD_H
#define TMILL_CLI_RECORD_H

#include "base/file.h"
#include "cli/terminal.h"

typedef struct cli_recording {
    tmill__path program, folder; /* the folder's path is absolute */
    const char *modules;         /* as the user typed them, or "" */
    bool with_stacks;
} cli_recording;

/* record.c */
bool cli_find_program(const char *name, tmill__path found); /* as a shell does; the result never starts with a dash */
tmill_status cli_preload(tmill__session *session, const char *library); /* a path within the installed libraries */

/* A list of modules has commas or blanks between its names. */
#define CLI_MODULE_SEPARATORS ", "
static inline const char *cli_first_module(const char *list) { return list + strspn(list, CLI_MODULE_SEPARATORS); }
static inline int cli_module_size(const char *at) { return (int)strcspn(at, CLI_MODULE_SEPARATORS); }
static inline const char *cli_next_module(const char *at) { return cli_first_module(at + cli_module_size(at)); }
static inline bool cli_is_module(const char *at, const char *name) {
    return (size_t)cli_module_size(at) == strlen(name) && !strncmp(at, name, strlen(name));
}

/* record_folder.c: refuses a folder that holds anything, or with --force removes an earlier recording. */
tmill_status cli_clear_folder(tmill__session *session, const char *folder, bool named_by_rank);

/* record_tracer.c and record_eztrace.c. Those that become another program return only if they fail. */
const char *cli_module_not_ours(const char *modules); /* the first, or NULL */
tmill_status cli_become_traced(tmill__session *session, const cli_recording *recording);
tmill_status cli_become_mpi_adder(tmill__session *session, const char *compiler);
tmill_status cli_become_eztrace(tmill__session *session, cli_recording *recording);

#endif
