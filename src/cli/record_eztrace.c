/* `tracemill record` with EZTrace: becomes that, with the OTF2-compatible library in front of libotf2. */
#include "cli/record.h"

#include "cli/command.h"
#include "cli/launch.h"
#include "record/otf2/variable.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Appends what a command prints; nothing if it cannot be run. */
static void capture_output(char *const *command, tmill__buffer *out) {
    int ends[2];
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC)) return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    bool spawned = !posix_spawnp(&child, *command, &actions, NULL, command, environ);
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
    capture_output((char *[]){"ldd", program, NULL}, &listing);
    const char *text = tmill__buffer_string(&listing), *module = NULL;
    if (strstr(text, "\tlibmpich") || strstr(text, "\tlibmpi.so.12 "))
        module = "mpich";
    else if (strstr(text, "\tlibmpi.so"))
        module = "openmpi";
    free(listing.at);
    return module;
}

/* EZTrace would run the program without it. */
static bool is_unknown(const char *module) {
    tmill__buffer listing = {0}, line = {0};
    capture_output((char *[]){"eztrace_avail", NULL}, &listing);
    tmill__buffer_format(&line, "\n%.*s\t", cli_module_size(module), module);
    const char *text = tmill__buffer_string(&listing);
    bool unknown = strstr(text, "\npthread\t") && !strstr(text, tmill__buffer_string(&line));
    free(listing.at);
    free(line.at);
    return unknown;
}

/* Writes the list as EZTrace wants it, with a blank before it. Without the MPI module every rank would take itself for
 * the first. */
static tmill_status choose_modules(tmill__session *session, const char *given, char *program, tmill__buffer *out) {
    const char *mpi = mpi_module(program);
    bool wants_mpi = false;
    for (const char *at = cli_first_module(given); *at; at = cli_next_module(at)) {
        if (cli_is_module(at, "mpi"))
            wants_mpi = true;
        else if (cli_is_module(at, "openmpi"))
            mpi = "openmpi";
        else if (cli_is_module(at, "mpich"))
            mpi = "mpich";
        else if (is_unknown(at))
            return tmill__usage(session, "EZTrace has no module \"%.*s\"; eztrace_avail lists them",
                                cli_module_size(at), at);
        else
            tmill__buffer_format(out, " %.*s", cli_module_size(at), at);
    }
    if (mpi || !out->count) tmill__buffer_format(out, " %s", mpi ? mpi : "pthread");
    if (strstr(given, "pthread") && strstr(given, "posixio") && !cli_find_launch().rank)
        tmill__log(session, TMILL_LOG_WARN, "EZTrace 2.0 hangs with both pthread and posixio");
    if (mpi || (!wants_mpi && cli_find_launch().size < 2)) return TMILL_OK;
    return tmill__usage(session, "%s is not linked with an MPI; if it loads one, say -t openmpi or -t mpich", program);
}

/* EZTrace's own folder is put within ours, so that it touches no OTF2 trace of the user's. */
static tmill_status become(tmill__session *session, char *eztrace, cli_recording *recording, tmill__buffer *modules) {
    tmill_error *err = &session->err;
    tmill_status status = cli_preload(session, "otf2/libtracemill-otf2.so");
    if (status == TMILL_OK && setenv(TMILL_OUTPUT_VARIABLE, recording->folder, 1)) status = tmill__no_memory(err);
    if (status == TMILL_OK) status = cli_clear_folder(session, recording->folder, false);
    if (status != TMILL_OK) return status;
    char *head[] = {eztrace,           "-t", (char *)tmill__buffer_string(modules) + 1, "-o", recording->folder,
                    recording->program};
    char **words = modules->failed ? NULL : calloc(TMILL_COUNT(head) + session->operand_count, sizeof *words);
    if (!words) return tmill__no_memory(err);
    memcpy(words, head, sizeof head);
    memcpy(words + TMILL_COUNT(head), session->operands + 1, (session->operand_count - 1) * sizeof *words);
    execv(eztrace, words);
    status = tmill__fail_system(err, eztrace, "cannot run");
    free(words);
    return status;
}

tmill_status cli_become_eztrace(tmill__session *session, cli_recording *recording) {
    const char *foreign = cli_module_not_ours(recording->modules);
    tmill__path eztrace;
    if (!cli_find_program("eztrace", eztrace)) {
        if (foreign)
            tmill__log(session, TMILL_LOG_ERROR, "Tracemill's tracer has no module \"%.*s\", so EZTrace is needed",
                       cli_module_size(foreign), foreign);
        tmill__log(session, TMILL_LOG_ERROR,
                   "eztrace is not in PATH; on Debian or Ubuntu: sudo apt-get install eztrace");
        return cli_exit_with(session, CLI_FAILURE);
    }
    tmill__buffer modules = {0};
    tmill_status status = choose_modules(session, recording->modules, recording->program, &modules);
    if (status == TMILL_OK) status = become(session, eztrace, recording, &modules);
    free(modules.at);
    return status;
}
