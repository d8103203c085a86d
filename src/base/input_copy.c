/* The copy of run.tar lies at TMPDIR/tracemill-input-XXXXXX/run.tar. So the path of each file in it ends with the name
 * that messages need, and no reader has to know that it reads a copy.
 *
 * The library catches no signals, and nothing can catch SIGKILL. So a shell in a session of its own watches a socket,
 * and removes the folder if that closes without a word. */
#include "base/input_copy.h"

#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PREFIX "tracemill-input-"

/* The shell puts the watcher in the background and ends, so that the program is left with no child to wait for. */
static char watcher[] = "trap '' HUP INT QUIT TERM USR1 USR2 ALRM XCPU; { read -r word <&3 || rm -rf -- \"$1\"; } &";

/* Returns 0 or an error number. */
static int start_watcher(tmill__input_copy *copy) {
    enum { WATCHED_FD = 3 };
    posix_spawn_file_actions_t files;
    posix_spawnattr_t apart;
    pid_t shell = 0;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return errno;
    copy->watcher_socket = ends[0];
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], WATCHED_FD);
    for (int fd = 0; fd < WATCHED_FD; fd++) posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&files, WATCHED_FD + 1);
#endif
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
    char *words[] = {"sh", "-c", watcher, "tracemill-cleanup", copy->folder, NULL};
    const int failure = posix_spawn(&shell, "/bin/sh", &files, &apart, words, (char *[]){"PATH=/usr/bin:/bin", NULL});
    if (!failure) TEMP_FAILURE_RETRY(waitpid(shell, NULL, 0));
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    return failure;
}

/* Signals wait until the folder is watched. */
static tmill_status make_folder(tmill__input_copy *copy, tmill_error *err) {
    sigset_t all, before;
    tmill_status status = TMILL_OK;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!tmill__make_scratch_folder(tmill__tmpdir(), PREFIX, copy->folder))
        status = tmill__fail_system(err, tmill__tmpdir(), "cannot make a scratch folder here (TMPDIR names another)");
    else if ((errno = start_watcher(copy)))
        status = tmill__fail_system(err, "/bin/sh", "cannot start it to remove the scratch folder");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

tmill_status tmill__input_copy_open(const char *name, int fd, tmill__input_copy **out, tmill_error *err) {
    tmill__path resolved;
    struct stat about;
    *out = NULL;
    /* A name that goes upwards would leave the folder. */
    const bool goes_up = strstr(name, "../");
    if (fstat(fd, &about) || (goes_up && !realpath(name, resolved)))
        return tmill__fail_system(err, name, "cannot open");
    tmill__input_copy *copy = malloc(sizeof *copy);
    if (!copy) return tmill__no_memory(err);
    *copy = (tmill__input_copy){.device = about.st_dev, .inode = about.st_ino, .owner = getpid(), .watcher_socket = -1};
    tmill_status status = make_folder(copy, err);
    if (status == TMILL_OK)
        status = tmill__make_path(copy->root, err, "%s/%s", copy->folder, goes_up ? resolved : name);
    if (status == TMILL_OK)
        *out = copy;
    else
        tmill__input_copy_close(copy);
    return status;
}

void tmill__input_copy_close(tmill__input_copy *copy) {
    if (!copy) return;
    if (copy->owner == getpid()) {
        tmill__remove_scratch_folder(copy->folder);
        if (copy->watcher_socket >= 0) send(copy->watcher_socket, "\n", 1, MSG_NOSIGNAL);
    }
    if (copy->watcher_socket >= 0) close(copy->watcher_socket);
    free(copy);
}

const char *tmill__shown_path(const char *path) {
    const size_t size = strlen("/" PREFIX "XXXXXX/");
    const char *folder = strstr(path, "/" PREFIX);
    return folder && strlen(folder) > size && folder[size - 1] == '/' ? folder + size : path;
}
