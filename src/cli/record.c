/* `tracemill record`: becomes EZTrace, with the OTF2-compatible library in front of libotf2. */
#include "cli/command.h"
#include "cli/installed.h"
#include "cli/launch.h"
#include "cli/record_modules.h"
#include "formats/tmill/container/part.h"
#include "record/otf2/variable.h"
#include "settings/load.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "otf2/libtracemill-otf2.so"

enum { OUTPUT, MODULES };
enum { NOT_FOUND = 127 };

static const tmill__option options[] = {
    [OUTPUT] = {"output", 'o', "OUT", "the folder to record into, such as run.tmill", TMILL_ANY_TEXT},
    [MODULES] = {"modules", 't', "A,B", "EZTrace's modules; by default the program's MPI, or else pthread",
                 TMILL_ANY_TEXT},
};

static bool is_program(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

/* As a shell does. The result never starts with a dash. */
static bool find_program(const char *name, tmill__path found) {
    if (strchr(name, '/'))
        return tmill__make_path(found, NULL, "%s%s", *name == '-' ? "./" : "", name) == TMILL_OK && is_program(found);
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin";; at++) {
        int size = (int)strcspn(at, ":");
        if (tmill__make_path(found, NULL, "%s%.*s/%s", *at == '/' ? "" : "./", size, at, name) == TMILL_OK &&
            is_program(found))
            return true;
        at += size;
        if (!*at) return false;
    }
}

/* Goes through the folder's files, and fails at one that may not be replaced. */
static tmill_status visit_earlier(tmill__session *session, const char *folder, bool removing) {
    tmill_error *err = &session->err;
    tmill_status status = TMILL_OK;
    DIR *listing = opendir(folder);
    if (!listing) return errno == ENOENT ? TMILL_OK : tmill__fail_system(err, folder, "cannot record into it");
    for (const struct dirent *entry = NULL; status == TMILL_OK && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        if (!tmill__ends_with(entry->d_name, TMILL_PART_EXTENSION))
            status = tmill__fail(err, TMILL_ERR_ARGUMENT, folder, TMILL_NO_OFFSET,
                                 "holds %s, which is not part of a recording", entry->d_name);
        else if (!session->force)
            status = tmill__fail(err, TMILL_ERR_EXISTS, folder, TMILL_NO_OFFSET, "holds an earlier recording");
        else if (removing && unlinkat(dirfd(listing), entry->d_name, 0))
            status = tmill__fail_system(err, folder, "cannot remove the earlier recording");
    }
    closedir(listing);
    return status;
}

/* No rank makes its file before all are past MPI_Init, so whatever is there now is from an earlier run. */
static tmill_status clear_earlier(tmill__session *session, const char *folder) {
    tmill_status status = visit_earlier(session, folder, false);
    if (status != TMILL_OK || cli_find_launch().rank) return status;
    tmill__stage trial; /* a folder that takes no files would otherwise show only once the program runs */
    status = tmill__stage_open(&trial, folder, false, &session->err);
    tmill__stage_close(&trial);
    return status == TMILL_OK ? visit_earlier(session, folder, true) : status;
}

static tmill_status set_variables(tmill__session *session, const char *folder) {
    tmill_error *err = &session->err;
    tmill__path library;
    if (!cli_find_installed(TMILL_LIBRARIES_FROM_BIN, LIBRARY, library))
        return tmill__fail(err, TMILL_ERR_IO, NULL, TMILL_NO_OFFSET, LIBRARY " is not installed with this program");
    if (strpbrk(library, ": "))
        return tmill__fail(err, TMILL_ERR_IO, library, TMILL_NO_OFFSET, "LD_PRELOAD cannot hold a space or a colon");
    const char *earlier = getenv("LD_PRELOAD");
    tmill__buffer preload = {0};
    tmill__buffer_format(&preload, "%s%s%s", earlier ? earlier : "", earlier ? ":" : "", library);
    bool failed = setenv("LD_PRELOAD", tmill__buffer_string(&preload), 1) || preload.failed ||
                  setenv(TMILL_OUTPUT_VARIABLE, folder, 1);
    free(preload.at);
    return failed ? tmill__no_memory(err) : TMILL_OK;
}

/* The library reads them when the program runs, and with wrong ones it can only let it run unrecorded. */
static tmill_status check_settings(tmill__session *session) {
    tmill__configuration found;
    tmill_status status = tmill__configuration_load(&found, (const char *[TMILL_SETTINGS]){0}, NULL, &session->err);
    tmill__configuration_free(&found);
    return status;
}

static bool is_launcher(const char *name) {
    static const char *const launchers[] = {"mpirun", "mpiexec", "srun", "aprun", "jsrun"};
    for (size_t i = 0, size = strcspn(name, "."); i < TMILL_COUNT(launchers); i++) /* as in mpirun.openmpi */
        if (size == strlen(launchers[i]) && !strncmp(name, launchers[i], size)) return true;
    return false;
}

/* Returns only if it fails. EZTrace's own folder is put within ours, so that it touches no OTF2 trace of the user's. */
static tmill_status become_eztrace(tmill__session *session, char *eztrace, char *program, tmill__buffer *modules) {
    tmill_error *err = &session->err;
    const char *given = session->given[OUTPUT];
    tmill__path here = "", folder;
    if (*given != '/' && !getcwd(here, sizeof here)) return tmill__fail_system(err, given, "cannot find its place");
    tmill_status status = tmill__make_path(folder, err, "%s%s%s", here, *here ? "/" : "", given);
    if (status == TMILL_OK) status = check_settings(session);
    if (status == TMILL_OK) status = set_variables(session, folder);
    if (status == TMILL_OK) status = clear_earlier(session, folder);
    if (status != TMILL_OK) return status;
    char *head[] = {eztrace, "-t", (char *)tmill__buffer_string(modules) + 1, "-o", folder, program};
    char **words = modules->failed ? NULL : calloc(TMILL_COUNT(head) + session->operand_count, sizeof *words);
    if (!words) return tmill__no_memory(err);
    memcpy(words, head, sizeof head);
    memcpy(words + TMILL_COUNT(head), session->operands + 1, (session->operand_count - 1) * sizeof *words);
    signal(SIGXFSZ, SIG_DFL);
    execv(eztrace, words);
    status = tmill__fail_system(err, eztrace, "cannot run");
    free(words);
    return status;
}

static tmill_status run(tmill__session *session) {
    tmill__path eztrace, program;
    if (!session->given[OUTPUT] || !*session->given[OUTPUT]) return tmill__usage(session, "-o OUT is needed");
    if (is_launcher(basename(session->operands[0])))
        return tmill__usage(session,
                            "that would record the launcher; put it first: %s ... tracemill record -o OUT -- PROGRAM",
                            session->operands[0]);
    if (!find_program("eztrace", eztrace)) {
        tmill__log(session, TMILL_LOG_ERROR,
                   "eztrace is not in PATH; on Debian or Ubuntu: sudo apt-get install eztrace");
        return cli_exit_with(session, CLI_FAILURE);
    }
    if (!find_program(session->operands[0], program)) {
        tmill__log(session, TMILL_LOG_ERROR, "%s: %s", session->operands[0],
                   strchr(session->operands[0], '/') && !access(session->operands[0], F_OK) ? "not executable"
                                                                                            : "no such program");
        return cli_exit_with(session, NOT_FOUND);
    }
    tmill__buffer modules = {0};
    tmill_status status =
        cli_choose_modules(session, session->given[MODULES] ? session->given[MODULES] : "", program, &modules);
    if (status == TMILL_OK) status = become_eztrace(session, eztrace, program, &modules);
    free(modules.at);
    return status;
}

const tmill__command cli_record = {.name = "record",
                                   .usage = "-o OUT [-t MODULES] [--force] -- PROGRAM [ARGUMENTS]",
                                   .summary = "Run a program under EZTrace, and record it as .tmill",
                                   TMILL_OPTIONS(options),
                                   .shared = TMILL_TAKES_FORCE | TMILL_TAKES_LOG,
                                   TMILL_OPERANDS(1, UINT_MAX),
                                   .run = run};
