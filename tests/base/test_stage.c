/* A commit that fails, and then cannot put the earlier output back. */
#include "base/scratch.h"
#include "base/stage.h"
#include "support/check.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int renames_left;

/* This takes the place of the C library's. */
int rename(const char *from, const char *to) { /* NOLINT(readability-inconsistent-declaration-parameter-name) */
    if (renames_left-- > 0) return renameat(AT_FDCWD, from, AT_FDCWD, to);
    errno = EIO;
    return -1;
}

static tmill_status replace(const char *folder, const char *text, int renames, tmill_error *err, tmill__path hidden) {
    tmill__stage stage;
    tmill__buffer bytes = {0};
    tmill__buffer_text(&bytes, text);
    renames_left = renames;
    CHECK(tmill__stage_open(&stage, folder, true, err) == TMILL_OK);
    CHECK(tmill__stage_write(&stage, "result", &bytes, err) == TMILL_OK);
    const tmill_status status = tmill__stage_commit(&stage, err);
    memcpy(hidden, stage.hidden, sizeof stage.hidden);
    tmill__stage_close(&stage);
    free(bytes.at);
    return status;
}

int main(void) {
    tmill__path folder, hidden, kept;
    tmill__buffer found = {0};
    tmill_error err;
    CHECK(tmill__make_scratch_folder(tmill__tmpdir(), "test-stage-", folder));
    CHECK(replace(folder, "earlier", 1, &err, hidden) == TMILL_OK && access(hidden, F_OK));
    CHECK(replace(folder, "later", 1, &err, hidden) == TMILL_ERR_IO && strstr(err.message, "kept here"));
    CHECK(tmill__make_path(kept, NULL, "%s/old-0-result", hidden) == TMILL_OK);
    CHECK(tmill__read_file(kept, 100, &found, NULL) == TMILL_OK && !strcmp(tmill__buffer_string(&found), "earlier"));
    free(found.at);
    tmill__remove_scratch_folder(folder);
    return 0;
}
