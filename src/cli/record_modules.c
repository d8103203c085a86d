#include "cli/record_modules.h"

#include "cli/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATORS ", "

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

static bool is_word(const char *at, const char *word) {
    return strcspn(at, SEPARATORS) == strlen(word) && !strncmp(at, word, strlen(word));
}

static const char *next_word(const char *at) {
    at += strcspn(at, SEPARATORS);
    return at + strspn(at, SEPARATORS);
}

/* EZTrace would run the program without it. */
static bool is_unknown(const char *module) {
    tmill__buffer listing = {0}, line = {0};
    capture_output((char *[]){"eztrace_avail", NULL}, &listing);
    tmill__buffer_format(&line, "\n%.*s\t", (int)strcspn(module, SEPARATORS), module);
    const char *text = tmill__buffer_string(&listing);
    bool unknown = strstr(text, "\npthread\t") && !strstr(text, tmill__buffer_string(&line));
    free(listing.at);
    free(line.at);
    return unknown;
}

/* Without the MPI module every rank would take itself for the first. */
tmill_status cli_choose_modules(tmill__session *session, const char *given, char *program, tmill__buffer *out) {
    const char *mpi = mpi_module(program);
    bool wants_mpi = false;
    for (const char *at = given + strspn(given, SEPARATORS); *at; at = next_word(at)) {
        if (is_word(at, "mpi"))
            wants_mpi = true;
        else if (is_word(at, "openmpi"))
            mpi = "openmpi";
        else if (is_word(at, "mpich"))
            mpi = "mpich";
        else if (is_unknown(at))
            return tmill__usage(session, "EZTrace has no module \"%.*s\"; eztrace_avail lists them",
                                (int)strcspn(at, SEPARATORS), at);
        else
            tmill__buffer_format(out, " %.*s", (int)strcspn(at, SEPARATORS), at);
    }
    if (mpi || !out->count) tmill__buffer_format(out, " %s", mpi ? mpi : "pthread");
    if (strstr(given, "pthread") && strstr(given, "posixio") && !cli_find_launch().rank)
        tmill__log(session, TMILL_LOG_WARN, "EZTrace 2.0 hangs with both pthread and posixio");
    if (mpi || (!wants_mpi && cli_find_launch().size < 2)) return TMILL_OK;
    return tmill__usage(session, "%s is not linked with an MPI; if it loads one, say -t openmpi or -t mpich", program);
}
