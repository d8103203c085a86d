#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

const char *tmill__tmpdir(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool make_template(tmill__path out, const char *folder, const char *prefix) {
    if (tmill__make_path(out, NULL, "%s/%sXXXXXX", folder, prefix) == TMILL_OK) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* O_TMPFILE would spare the name, but network file systems lack it. */
int tmill__open_scratch_file(const char *folder) {
    tmill__path path;
    int fd = make_template(path, folder, "tracemill-") ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd >= 0) unlink(path);
    return fd;
}

bool tmill__make_scratch_folder(const char *parent, const char *prefix, tmill__path out) {
    if (make_template(out, parent, prefix) && mkdtemp(out)) return true;
    out[0] = '\0';
    return false;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *position) {
    remove(path);
    return 0;
}

void tmill__remove_scratch_folder(tmill__path path) {
    if (path[0]) nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    path[0] = '\0';
}
