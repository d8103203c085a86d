#include "formats/lone_file.h"

#include <libgen.h>

enum { LONGEST_MARK = 64 };

static bool is_foreign(const char *path, const char *const *marks) {
    tmill__buffer head = {0};
    bool foreign = tmill__read_file(path, LONGEST_MARK, &head, NULL) == TMILL_OK && head.count;
    for (; foreign && *marks; marks++)
        foreign = **marks == '.' ? !tmill__ends_with(path, *marks)
                                 : strncmp(tmill__buffer_string(&head), *marks, strlen(*marks)) != 0;
    free(head.at);
    return foreign;
}

tmill_status tmill__lone_file_begin(tmill__lone_file *file, const tmill__trace *trace,
                                    const tmill__write_options *options, const char *const *marks, tmill_error *err) {
    const char *path = options->path, *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    tmill__path folder;
    *file = (tmill__lone_file){.output.fd = -1};
    if (!*name) return tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET, "the output needs a file's name");
    tmill_status status = tmill__refuse_input(trace, path, err);
    if (status == TMILL_OK && is_foreign(path, marks))
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET,
                             "this exists and is another kind of file, so it is never replaced");
    if (status == TMILL_OK) status = tmill__make_path(folder, err, "%s", path);
    if (status == TMILL_OK) status = tmill__stage_open(&file->stage, dirname(folder), options->force, err);
    if (status == TMILL_OK) status = tmill__stage_claim(&file->stage, name, err);
    return status == TMILL_OK ? tmill__stage_create(&file->stage, name, &file->output, err) : status;
}

tmill_status tmill__lone_file_end(tmill__lone_file *file, const tmill__run *run, tmill_status status,
                                  tmill_error *err) {
    tmill_status closed = tmill__output_close(&file->output, status == TMILL_OK ? err : NULL);
    status = tmill__run_commit(run, &file->stage, status == TMILL_OK ? closed : status, err);
    tmill__stage_close(&file->stage);
    return status;
}
