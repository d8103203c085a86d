/* Which files a new archive replaces, and that none of them is part of the input. */
#include "formats/otf2/write.h"

#include "formats/common/writing.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/otf2.h"

#include <fcntl.h>
#include <libgen.h>

static const char *const endings[] = {".otf2", ".def", ".marker"};

static bool is_of_a_location(const char *name) {
    const char *ending = name + strspn(name, "0123456789");
    return ending > name && (!strcmp(ending, ".evt") || !strcmp(ending, ".def") || !strcmp(ending, ".snap"));
}

static tmill_status claim_files(tmill__stage *stage, const char *stem, tmill_error *err) {
    tmill__path name;
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(endings); i++) {
        status = tmill__make_path(name, err, "%s%s", stem, endings[i]);
        if (status == TMILL_OK) status = tmill__stage_claim(stage, name, err);
    }
    /* Thumbnails are numbered from 0. */
    uint32_t others = tmill__pool_count(&stage->earlier);
    for (uint32_t i = 0; status == TMILL_OK && tmill__pool_count(&stage->earlier) == others + i; i++) {
        status = tmill__make_path(name, err, "%s.%u.thumb", stem, i);
        if (status == TMILL_OK) status = tmill__stage_claim(stage, name, err);
    }
    return status == TMILL_OK ? tmill__stage_claim_all(stage, stem, is_of_a_location, err) : status;
}

static bool list_input(const tmill__trace *trace, tmill__pool *files) {
    bool ok = tmill__remember_file(files, AT_FDCWD, trace->path);
    if (trace->format != &tmill__otf2) return ok;
    const tmill__otf2_archive *archive = trace->state;
    for (size_t i = 1; ok && i < TMILL_COUNT(endings); i++) {
        tmill__path path;
        if (tmill__make_path(path, NULL, "%s%s", archive->stem, endings[i]) == TMILL_OK)
            ok = tmill__remember_file(files, AT_FDCWD, path);
    }
    for (size_t i = 0; ok && i < trace->locations.count; i++) {
        tmill__otf2_name name;
        ok = tmill__remember_file(files, archive->folder, tmill__otf2_file(name, trace->locations.at[i].id, ".evt")) &&
             tmill__remember_file(files, archive->folder, tmill__otf2_file(name, trace->locations.at[i].id, ".def"));
    }
    return ok;
}

tmill_status tmill__otf2_claim_place(tmill__otf2_writing *writing, const tmill__write_options *options,
                                     tmill_error *err) {
    const tmill__trace *trace = writing->run->selection->trace;
    const char *slash = strrchr(options->path, '/'), *name = slash ? slash + 1 : options->path;
    size_t ending = strlen(endings[0]);
    if (!tmill__ends_with(name, endings[0]) || strspn(name, ".") > strlen(name) - ending)
        return tmill__fail(err, TMILL_ERR_ARGUMENT, options->path, TMILL_NO_OFFSET,
                           "an anchor file needs a name such as traces.otf2");
    tmill__path copy;
    writing->anchor = name;
    tmill_status status = tmill__refuse_input(trace, options->path, err);
    if (status == TMILL_OK) status = tmill__make_path(copy, err, "%s", options->path);
    if (status == TMILL_OK) status = tmill__make_path(writing->stem, err, "%.*s", (int)(strlen(name) - ending), name);
    if (status == TMILL_OK) status = tmill__stage_open(&writing->stage, dirname(copy), options->force, err);
    /* An anchor in lower case is replaced too, since it names the same files. */
    if (status == TMILL_OK && strcmp(name + strlen(name) - ending, endings[0]) != 0)
        status = tmill__stage_claim(&writing->stage, name, err);
    if (status == TMILL_OK) status = claim_files(&writing->stage, writing->stem, err);
    return status == TMILL_OK ? tmill__refuse_shared_files(&writing->stage, trace, list_input, err) : status;
}
