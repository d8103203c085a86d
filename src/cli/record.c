/* `tracemill record`: becomes EZTrace, with the OTF2-compatible library in front of libotf2. */
#include "cli/command.h"
#include "cli/installed.h"
#include "cli/launch.h"
#include "formats/tmill/part.h"
#include "record/otf2/variable.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "otf2/libtracemill-otf2.so"
#define SEPARATORS ", "

enum { OUTPUT, MODULES };
enum { NOT_FOUND = 127 };

static const cli_option options[] = {
    [OUTPUT] = {"output", 'o', "OUT", "the folder to record into, such as run.tmill"},
    [MODULES] = {"modules", 't', "A,B", "EZTrace's modules; by default the program's MPI, or else pthread"},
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

/* Appends what ldd says of the program; nothing if it cannot be asked. */
static void list_libraries(char *program, tmill__buffer *out) {
    int ends[2];
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC)) return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    bool spawned = !posix_spawnp(&child, "ldd", &actions, NULL, (char *[]){"ldd", program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char piece[4096];
    for (ssize_t size = 0; (size = read(ends[0], piece, sizeof piece)) > 0;)
        tmill__buffer_add(out, piece, (size_t)size);
    close(ends[0]);
    if (spawned) waitpid(child, NULL, 0);
}

/* EZTrace's module for the MPI that the program is linked with, or NULL. */
static const char *mpi_module(char *program) {
    tmill__buffer listing = {0};
    list_libraries(program, &listing);
    const char *text = tmill__buffer_string(&listing), *module = NULL;
    if (strstr(text, "\tlibmpich") || strstr(text, "\tlibmpi.so.12 "))
        module = "mpich";
    else if (strstr(text, "\tlibmpi.so"))
        module = "openmpi";
    free(listing.at);
    return module;
}

static bool is_word(const char *at, const char *word) {
    return strcspn(at, SEPARATORS) == strlen(word) && !strncmp(at, word, strlen(word));
}

static const char *next_word(const char *at) {
    at += strcspn(at, SEPARATORS);
    return at + strspn(at, SEPARATORS);
}

/* Writes the list as EZTrace wants it, with a blank before it. Without the MPI module every rank would take itself for
 * the first. */
static int choose_modules(cli_session *session, char *program, tmill__buffer *out) {
    const char *given = session->given[MODULES] ? session->given[MODULES] : "", *mpi = mpi_module(program);
    bool wants_mpi = false;
    for (const char *at = given + strspn(given, SEPARATORS); *at; at = next_word(at)) {
        if (is_word(at, "mpi"))
            wants_mpi = true;
        else if (is_word(at, "openmpi"))
            mpi = "openmpi";
        else if (is_word(at, "mpich"))
            mpi = "mpich";
        else
            tmill__buffer_format(out, " %.*s", (int)strcspn(at, SEPARATORS), at);
    }
    if (mpi || !out->count) tmill__buffer_format(out, " %s", mpi ? mpi : "pthread");
    if (strstr(given, "pthread") && strstr(given, "posixio") && !cli_find_launch().rank)
        cli_log(session, CLI_WARN, "EZTrace 2.0 hangs with both pthread and posixio");
    if (mpi || (!wants_mpi && cli_find_launch().size < 2)) return CLI_OK;
    return cli_usage(session, "%s is not linked with an MPI; if it loads one, say -t openmpi or -t mpich", program);
}

/* Goes through the folder's files, and fails at one that may not be replaced. */
static tmill_status visit_earlier(cli_session *session, const char *folder, bool removing) {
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
static tmill_status clear_earlier(cli_session *session, const char *folder) {
    tmill_status status = visit_earlier(session, folder, false);
    if (status != TMILL_OK || cli_find_launch().rank) return status;
    tmill__stage trial; /* a folder that takes no files would otherwise show only once the program runs */
    status = tmill__stage_open(&trial, folder, false, &session->err);
    tmill__stage_close(&trial);
    return status == TMILL_OK ? visit_earlier(session, folder, true) : status;
}

static tmill_status set_variables(cli_session *session, const char *folder) {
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

/* Returns only if it fails. EZTrace's own folder is put within ours, so that it touches no OTF2 trace of the user's. */
static tmill_status become_eztrace(cli_session *session, char *eztrace, char *program, tmill__buffer *modules) {
    tmill_error *err = &session->err;
    const char *given = session->given[OUTPUT];
    tmill__path here = "", folder;
    if (*given != '/' && !getcwd(here, sizeof here)) return tmill__fail_system(err, given, "cannot find its place");
    tmill_status status = tmill__make_path(folder, err, "%s%s%s", here, *here ? "/" : "", given);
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

static int run(cli_session *session) {
    tmill__path eztrace, program;
    if (!session->given[OUTPUT] || !*session->given[OUTPUT]) return cli_usage(session, "-o OUT is needed");
    if (!find_program("eztrace", eztrace)) {
        cli_log(session, CLI_ERROR, "eztrace is not in PATH; on Debian or Ubuntu: sudo apt-get install eztrace");
        return CLI_FAILURE;
    }
    if (!find_program(session->operands[0], program)) {
        cli_log(session, CLI_ERROR, "%s: no such program", session->operands[0]);
        return NOT_FOUND;
    }
    tmill__buffer modules = {0};
    int exit_status = choose_modules(session, program, &modules);
    if (exit_status == CLI_OK) exit_status = cli_finish(session, become_eztrace(session, eztrace, program, &modules));
    free(modules.at);
    return exit_status;
}

const cli_command cli_record = {.name = "record",
                                .usage = "-o OUT [-t MODULES] [--force] -- PROGRAM [ARGUMENTS]",
                                .summary = "Run a program under EZTrace, and record it as .tmill",
                                .options = options,
                                .option_count = TMILL_COUNT(options),
                                .shared = CLI_FORCE | CLI_LOG,
                                .least_operands = 1,
                                .most_operands = UINT_MAX,
                                .run = run};
