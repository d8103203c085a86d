#include "formats/common/place.h"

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

tmill_status tmill__claim_place(tmill__stage *stage, const tmill__trace *trace, const char *path,
                                const tmill__file_kind *kind, bool force, tmill_error *err) {
    const char *name = basename(path);
    tmill__path folder = ".";
    if (!*name) return tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET, "the output needs a file's name");
    tmill_status status = tmill__refuse_input(trace, path, err);
    if (status == TMILL_OK && kind && !tmill__is_stream(path) && is_foreign(path, kind->marks))
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET,
                             "this exists and is not %s, so it is never replaced", kind->name);
    if (status == TMILL_OK && name > path)
        status = tmill__make_path(folder, err, "%.*s", (int)TMILL_MAX(name - path - 1, 1), path);
    if (status == TMILL_OK && !stage->hidden[0] && tmill__is_stream(path))
        return tmill__stage_open_stream(stage, folder, name, err);
    if (status == TMILL_OK && !stage->hidden[0]) status = tmill__stage_open(stage, folder, force, err);
    return status == TMILL_OK ? tmill__stage_claim(stage, name, err) : status;
}
