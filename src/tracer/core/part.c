/* Which processes get a file in the run's folder, and under which number.
 *
 * The tracer is loaded into every program that the recorded one starts, such as those of a shell script. Events wait in
 * the rings until it is clear that the process matters.
 *
 * - A rank's number is its rank. The launcher tells that beforehand; with a launcher that is not known, MPI does.
 * - Without a launcher, each process that makes a recorded call or computes for a while takes the next free number.
 * - Under a launcher there is one number for each `record`. A process without MPI takes it only if it is the first.
 * - If no other process has a file when the first one ends, that writes its own. */
#include "tracer/core/core.h"

#include "formats/tmill/container/part.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { SAMPLES_THAT_MATTER = 25 };

static bool has_failed;

static bool path_of(uint32_t number, tmill__path path) {
    return tmill__make_path(path, NULL, "%s/%" PRIu32 TMILL_PART_EXTENSION, tracer.folder, number) == TMILL_OK;
}

static void define_process(void) {
    char name[NAME_MAX + 32];
    if (tracer.has_rank || tracer.ranks)
        snprintf(name, sizeof name, "MPI Rank %" PRIu32, tracer.rank);
    else
        snprintf(name, sizeof name, "%s", program_invocation_short_name);
    tmill__builder *builder = tmill__recorder_begin_definitions(tracer.recorder);
    if (!builder) return;
    tmill__define_process(builder, tracer.number, name, tracer.node);
    tmill__recorder_end_definitions(tracer.recorder);
}

/* The lock, which lasts as long as the writer, tells the other ranks that the file is of this run. */
static void lock_part(void) {
    tmill__path path;
    int fd = path_of(tracer.number, path) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd >= 0) fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1});
}

static bool is_locked(uint32_t number) {
    tmill__path path;
    struct flock lock = {.l_type = F_RDLCK, .l_start = INT64_MAX - 1, .l_len = 1};
    int fd = path_of(number, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) return false;
    bool locked = fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK; /* a file system may have no locks */
    close(fd);
    return locked;
}

static bool create(bool only_if_absent) {
    tmill_error err;
    if (!tracer.has_rank) {
        tracer.rank = tracer.launch_rank;
        tracer.ranks = tracer.launch_ranks > 1 ? tracer.launch_ranks : 0;
    }
    tmill_status status = TMILL_OK;
    for (tracer.number = tracer.rank;; tracer.number++) {
        status = tmill__recorder_create_file(tracer.recorder, tracer.folder, tracer.number, tracer.ranks, &err);
        if (status != TMILL_ERR_EXISTS || tracer.ranks || only_if_absent) break;
    }
    has_failed = status != TMILL_OK;
    if (has_failed) {
        if (status != TMILL_ERR_EXISTS || !only_if_absent) tmill__recorder_fail(tracer.recorder, status, &err);
        return false;
    }
    if (tracer.ranks) lock_part();
    define_process();
    tracer.has_file = true;
    return true;
}

static bool matters(void) {
    if (tracer.launch_ranks > 1 && tracer.expects_rank) return true;
    return (tracer.has_calls || tracer.samples >= SAMPLES_THAT_MATTER) && (tracer.launch_ranks < 2 || tracer.is_first);
}

bool tracer_open_part(bool needed) {
    if (tracer.has_file || has_failed) return tracer.has_file;
    bool awaits_rank = tracer.expects_rank && tracer.launch_ranks < 2;
    return (needed || (matters() && !awaits_rank)) && create(false);
}

bool tracer_open_last_part(tracer_ending ending) {
    if (!tracer.has_file && !has_failed) {
        if (matters())
            create(false);
        else if (tracer.is_first && ending != TRACER_EXECS)
            create(true);
    }
    if (tracer.has_file && ending == TRACER_EXITS && tracer.ranks && !tracer.rank && !tracer.expects_rank)
        tmill__tracer_say("%s made no MPI call that could be seen; an MPI that is linked statically cannot be traced",
                          program_invocation_short_name);
    return tracer.has_file;
}

void tracer_remove_part(void) {
    tmill__path path;
    if (path_of(tracer.number, path)) unlink(path);
}

void tmill__tracer_expect_rank(bool now) {
    tracer_start();
    tracer.expects_rank = true;
    if (now && tracer.launch_ranks > 1) tracer_await_writer(true);
}

/* Each rank has locked its file before MPI_Init, which none leaves before all have entered it. Only on one node do all
 * see the same files at once, so with several nodes the answer is a promise of the user's. */
bool tmill__tracer_has_all_ranks(uint32_t ranks) {
    static const char *const local_sizes[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"};
    bool one_node = false, all = true;
    int saved = errno;
    for (size_t i = 0; i < TMILL_COUNT(local_sizes); i++) {
        const char *size = getenv(local_sizes[i]);
        one_node |= size && strtoul(size, NULL, 10) == ranks;
    }
    for (uint32_t rank = 0; one_node && all && ranks == tracer.launch_ranks && rank < ranks; rank++)
        all = is_locked(rank);
    errno = saved;
    return all;
}

uint32_t tmill__tracer_set_rank(uint32_t rank, uint32_t ranks) {
    if (!tracer_is_own_process()) return 0;
    uint32_t processes = ranks > 1 ? ranks : 0;
    tracer_await_writer(false); /* it may be creating the file at this moment */
    if (!tracer.has_file) {
        tracer.rank = rank;
        tracer.ranks = processes;
    } else if (tracer.rank != rank || tracer.ranks != processes) {
        tmill__tracer_say("rank %" PRIu32 " of %" PRIu32 " is not recorded: the launcher gave it another number", rank,
                          ranks);
        tracer_finish(TRACER_DIES);
    }
    tracer.has_rank = true;
    tracer_await_writer(true);
    return processes ? 0 : tracer.number;
}
