/* Which files a new archive replaces, and that none of them is part of the input. */
#include "formats/otf2/write.h"

#include "formats/otf2/archive.h"
#include "formats/otf2/otf2.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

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

typedef struct {
    uint64_t device, inode;
} identity;

static bool identify(int folder, const char *name, identity *out) {
    struct stat about;
    if (fstatat(folder, name, &about, 0)) return false;
    *out = (identity){about.st_dev, about.st_ino};
    return true;
}

/* False when memory runs out. */
static bool remember(tmill__pool *files, int folder, const char *name) {
    identity file = {0};
    return !identify(folder, name, &file) || tmill__pool_add(files, &file, sizeof file) != TMILL_ABSENT;
}

static bool list_input(const tmill__trace *trace, tmill__pool *files) {
    bool ok = remember(files, AT_FDCWD, trace->path);
    if (trace->format != &tmill__otf2) return ok;
    const tmill__otf2_archive *archive = trace->state;
    for (size_t i = 1; ok && i < TMILL_COUNT(endings); i++) {
        tmill__path path;
        if (tmill__make_path(path, NULL, "%s%s", archive->stem, endings[i]) == TMILL_OK)
            ok = remember(files, AT_FDCWD, path);
    }
    for (size_t i = 0; ok && i < trace->locations.count; i++) {
        tmill__otf2_name name;
        ok = remember(files, archive->folder, tmill__otf2_file(name, trace->locations.at[i].id, ".evt")) &&
             remember(files, archive->folder, tmill__otf2_file(name, trace->locations.at[i].id, ".def"));
    }
    return ok;
}

/* Two archives share files through links, or when their anchors differ only in the extension. */
static tmill_status refuse_shared_files(const tmill__stage *stage, const tmill__trace *trace, tmill_error *err) {
    uint32_t count = tmill__pool_count(&stage->earlier);
    tmill__pool input = {0};
    tmill_status status = !count || list_input(trace, &input) ? TMILL_OK : tmill__no_memory(err);
    for (uint32_t i = 0; status == TMILL_OK && i < count; i++) {
        tmill__path path;
        identity file = {0};
        status = tmill__make_path(path, err, "%s/%s", stage->folder, tmill__pool_text(&stage->earlier, i));
        if (status == TMILL_OK && identify(AT_FDCWD, path, &file) &&
            tmill__pool_find(&input, &file, sizeof file) != TMILL_ABSENT)
            status = tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET,
                                 "this is part of the input, which is never replaced");
    }
    tmill__pool_free(&input);
    return status;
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
    tmill_status status = tmill__refuse_input(trace, options->path, err);
    if (status == TMILL_OK) status = tmill__make_path(copy, err, "%s", options->path);
    if (status == TMILL_OK) status = tmill__make_path(writing->stem, err, "%.*s", (int)(strlen(name) - ending), name);
    if (status == TMILL_OK) status = tmill__stage_open(&writing->stage, dirname(copy), options->force, err);
    if (status == TMILL_OK) status = claim_files(&writing->stage, writing->stem, err);
    return status == TMILL_OK ? refuse_shared_files(&writing->stage, trace, err) : status;
}
