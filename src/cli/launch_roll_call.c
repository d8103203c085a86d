/* The roll call. MPI_Init hangs or aborts unless every rank calls it, so the ranks first meet in a folder of the user's
 * cache, which is named after the launch and the command. Each adds a file with its rank as the name. The decision is a
 * symbolic link, since only one process can create that, even over NFS. It says "all" if a rank found every rank
 * present. Otherwise it names the one rank that does the job: the first that cannot start MPI, or that has waited in
 * vain. That rank holds a lock on its file while it works, and then writes its exit status there.
 *
 * A script may run one command again, so a rank takes the first folder in which it has no file yet. Nobody knows
 * whether more ranks will come, so a folder stays until it is old, unless all have come. */
#include "cli/launch_roll_call.h"

#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, RANKS_PER_SECOND = 50, NAP_MICROSECONDS = 20000, KEPT_SECONDS = 7 * 24 * 3600 };
enum { NAME_SIZE = 16 };

#define DECISION "decision"
#define ALL "all"

static tmill__path launches, meeting;
static int folder = -1, own_file = -1;

static bool find_launches(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_cache = cache && *cache;
    tmill__path parent;
    if (!has_cache && !home) return false;
    if (tmill__make_path(parent, NULL, "%s%s", has_cache ? cache : home, has_cache ? "" : "/.cache") != TMILL_OK ||
        tmill__make_path(launches, NULL, "%s/tracemill-launches", parent) != TMILL_OK)
        return false;
    mkdir(parent, 0700);
    return !mkdir(launches, 0700) || errno == EEXIST;
}

static void remove_old_folders(void) {
    DIR *listing = opendir(launches);
    if (!listing) return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        tmill__path path;
        struct stat about;
        if (entry->d_name[0] != '.' && tmill__make_path(path, NULL, "%s/%s", launches, entry->d_name) == TMILL_OK &&
            !lstat(path, &about) && time(NULL) - about.st_mtime > KEPT_SECONDS)
            tmill__remove_scratch_folder(path);
    }
    closedir(listing);
}

static bool sign_in(uint64_t job, const char *name) {
    for (unsigned round = 0; own_file < 0; round++) {
        if (folder >= 0) close(folder);
        if (tmill__make_path(meeting, NULL, "%s/%016" PRIx64 "-%u", launches, job, round) != TMILL_OK) return false;
        mkdir(meeting, 0700);
        folder = open(meeting, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0) return false;
        own_file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (own_file < 0 && errno != EEXIST) return false;
    }
    fcntl(own_file, F_SETLK, &(struct flock){.l_type = F_WRLCK}); /* not every file system has locks */
    return true;
}

static unsigned count_present(void) {
    unsigned count = 0;
    DIR *listing = opendir(meeting);
    if (!listing) return 0;
    for (struct dirent *entry; (entry = readdir(listing));) count += entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
    closedir(listing);
    return count;
}

static bool read_decision(char decision[NAME_SIZE]) {
    const ssize_t size = readlinkat(folder, DECISION, decision, NAME_SIZE - 1);
    decision[TMILL_MAX(size, 0)] = '\0';
    return size > 0;
}

/* Makes the decision unless another rank has, and reads it. */
static bool decide(const char *proposal, char decision[NAME_SIZE]) {
    return (!symlinkat(proposal, folder, DECISION) || errno == EEXIST) && read_decision(decision);
}

static bool await_all(const cli_launch *launch, const char *name, char decision[NAME_SIZE]) {
    const double deadline = cli_seconds() + PATIENCE_SECONDS + (double)launch->size / RANKS_PER_SECOND;
    if (count_present() >= launch->size) return decide(ALL, decision);
    while (!read_decision(decision) && cli_seconds() < deadline) usleep(NAP_MICROSECONDS);
    return decide(count_present() >= launch->size ? ALL : name, decision);
}

/* The exit status of the rank that does the job. One that ends without leaving any has failed. */
static int await_worker(const char *name) {
    for (;; usleep(NAP_MICROSECONDS)) {
        struct flock lock = {.l_type = F_RDLCK};
        unsigned char status = CLI_FAILURE;
        const int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
        if (file < 0) return CLI_FAILURE;
        const bool has_ended = !fcntl(file, F_GETLK, &lock) && lock.l_type == F_UNLCK;
        const bool has_status = read(file, &status, 1) == 1;
        close(file);
        if (has_ended || has_status) return status;
    }
}

/* Without a roll call, a command that the launcher started is taken to be every rank's, and a script's to be its own.
 */
static cli_workers assume_workers(const cli_task *task, bool can_share) {
    if (can_share) return CLI_ALL_RANKS;
    return task->is_direct && task->launch.rank ? CLI_ANOTHER_RANK : CLI_THIS_RANK;
}

static cli_workers choose_workers(tmill__session *session, const cli_task *task, bool can_share) {
    char name[NAME_SIZE], decision[NAME_SIZE];
    snprintf(name, sizeof name, "%u", task->launch.rank);
    if (task->is_forced || !task->job || (can_share && task->launch.may_be_larger) || !find_launches() ||
        !sign_in(task->job, name) || !(can_share ? await_all(&task->launch, name, decision) : decide(name, decision)))
        return assume_workers(task, can_share);
    if (!strcmp(decision, ALL)) return CLI_ALL_RANKS;
    if (!strcmp(decision, name)) return remove_old_folders(), CLI_THIS_RANK;
    if (!task->is_direct) cli_exit_with(session, await_worker(decision)); /* a script's next line may need the output */
    return CLI_ANOTHER_RANK;
}

cli_workers cli_roll_call(tmill__session *session, const cli_task *task, const char *obstacle) {
    const bool should_share = task->is_direct && session->command->shares_work;
    const cli_workers workers = choose_workers(session, task, should_share && !obstacle);
    const char *why = !session->command->shares_work ? "this command does not share its work"
                      : !task->is_direct             ? "another program stands between the launcher and this one"
                      : obstacle                     ? obstacle
                                                     : "not all ranks came with this command";
    if (workers == CLI_THIS_RANK)
        tmill__log(session, should_share ? TMILL_LOG_WARN : TMILL_LOG_INFO, "%s, so rank %u does this job alone", why,
                   task->launch.rank);
    return workers;
}

void cli_roll_call_remove(void) {
    if (own_file < 0) return;
    close(own_file);
    own_file = -1;
    tmill__remove_scratch_folder(meeting);
}

void cli_roll_call_end(int exit_status) {
    if (own_file < 0) return;
    fflush(stdout);
    (void)tmill__write_all(own_file, meeting, &(unsigned char){(unsigned char)exit_status}, 1, NULL);
    close(own_file);
    own_file = -1;
}
