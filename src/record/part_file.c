#include "record/part_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAMES_TRIED = 1000 };

/* Other processes may be making the same folders. */
static tmill_status make_folders(const char *folder, tmill_error *err) {
    tmill__path path;
    if (!*folder) return tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET, "the folder needs a name");
    tmill_status status = tmill__make_path(path, err, "%s", folder);
    if (status != TMILL_OK) return status;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    return mkdir(path, 0777) && errno != EEXIST ? tmill__fail_system(err, folder, "cannot create") : TMILL_OK;
}

static tmill_status create(tmill__output *output, const char *folder, const tmill__part *part, tmill_error *err) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "./")] = '\0';
    for (int attempt = 0; attempt < NAMES_TRIED; attempt++) {
        tmill_status status = part->own_ids ? tmill__make_path(output->shown, err, "%s/%" PRIu32 TMILL_PART_EXTENSION,
                                                               folder, part->process)
                                            : tmill__make_path(output->shown, err, "%s/%s-%d-%d" TMILL_PART_EXTENSION,
                                                               folder, host, (int)getpid(), attempt);
        if (status != TMILL_OK) return status;
        output->fd = open(output->shown, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->fd >= 0) return TMILL_OK;
        if (errno != EEXIST) return tmill__fail_system(err, output->shown, "cannot create");
        if (part->own_ids) break;
    }
    return tmill__fail(err, TMILL_ERR_EXISTS, output->shown, TMILL_NO_OFFSET,
                       "this process has been recorded already; remove the earlier run's folder, or name another");
}

/* A program may close descriptors that it does not know, and then get the same number for a file of its own. */
static bool is_still_ours(const tmill__part_file *file) {
    struct stat about;
    return !fstat(file->output.fd, &about) && about.st_dev == file->device && about.st_ino == file->inode;
}

static sigset_t size_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

void tmill__part_file_begin(tmill__part_file *file) {
    sigset_t blocked = size_signal();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &file->cancel_state);
    pthread_sigmask(SIG_BLOCK, &blocked, &file->mask);
    if (is_still_ours(file)) return;
    file->output.fd = -1;
    if (file->writer.sink.status == TMILL_OK)
        file->writer.sink.status = tmill__fail(&file->err, TMILL_ERR_IO, file->output.shown, TMILL_NO_OFFSET,
                                               "cannot write: the program has closed the file");
}

static void restore_thread(const tmill__part_file *file, bool failed) {
    sigset_t blocked = size_signal();
    if (failed) sigtimedwait(&blocked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &file->mask, NULL);
    pthread_setcancelstate(file->cancel_state, NULL);
}

tmill_status tmill__part_file_end(tmill__part_file *file) {
    tmill__sink_flush(&file->writer.sink);
    restore_thread(file, file->writer.sink.status != TMILL_OK);
    return file->writer.sink.status;
}

tmill_status tmill__part_file_close(tmill__part_file *file, bool whole) {
    /* A smaller part holds at most an eighth of the events of a recording that is large enough to be protected. */
    file->writer.protects |= file->writer.events > TMILL_PARITY_EVENTS / 8;
    tmill__part_file_begin(file);
    tmill_status status = tmill__file_end(&file->writer, whole);
    tmill_status closed = tmill__output_close(&file->output, status == TMILL_OK ? &file->err : NULL);
    restore_thread(file, status != TMILL_OK);
    return status == TMILL_OK ? closed : status;
}

tmill_status tmill__part_file_create(tmill__part_file *file, const char *folder, const tmill__part *part, int level,
                                     uint64_t max_error_ns, tmill_error *err) {
    struct stat about = {0};
    tmill_status status = make_folders(folder, err);
    if (status == TMILL_OK) status = create(&file->output, folder, part, err);
    if (status != TMILL_OK) return status;
    fstat(file->output.fd, &about);
    file->device = about.st_dev;
    file->inode = about.st_ino;
    file->writer = (tmill__file_writer){.sink = {.output = &file->output, .err = &file->err}, .level = level};
    tmill__part_file_begin(file);
    tmill__file_begin(&file->writer, max_error_ns);
    tmill__add_part(part, &file->writer.plain);
    tmill__file_add_packed(&file->writer, TMILL_TAG_PART);
    if (part->traced) tmill__file_add_packed(&file->writer, TMILL_TAG_TRACED);
    status = tmill__part_file_end(file);
    if (status == TMILL_OK) return status;
    if (err) *err = file->err;
    tmill__part_file_close(file, false);
    unlink(file->output.shown);
    return status;
}
