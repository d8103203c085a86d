/* Unpacks an input and finds the one trace in it, at any depth, since people pack a trace's files, its folder, or a
 * whole job's. What is found has one of three degrees of certainty, and the highest that occurs decides. */
#include "formats/registry/inside.h"

#include "formats/chrome/chrome.h"
#include "formats/packed/packed.h"
#include "formats/tmill/tmill.h"

#include <dirent.h>
#include <sys/stat.h>

/* A download is often a zip file of a tar file. */
enum { MOST_NESTED = 3 };

typedef enum { ANY_FILE, JSON_OR_CSV, MAIN_FILE, CERTAINTIES } certainty;

typedef struct {
    size_t count;
    tmill__path first, second;
} candidates;

static bool is_folder(const char *path) {
    struct stat about;
    return !stat(path, &about) && S_ISDIR(about.st_mode);
}

/* Sets `packed` to the packed file that `path` is, or leads through. */
static bool find_packed(const char *path, tmill__path packed) {
    struct stat about;
    if (tmill__make_path(packed, NULL, "%s", path) != TMILL_OK) return false;
    for (char *slash; stat(packed, &about); *slash = '\0')
        if (!(slash = strrchr(packed, '/'))) return false;
    return S_ISREG(about.st_mode) && tmill__is_packed(packed, tmill__chrome.recognises);
}

bool tmill__is_inside(const char *path) {
    tmill__path packed;
    return tmill__is_piped(path) || find_packed(path, packed);
}

static void add_candidate(candidates *to, const char *path) {
    if (to->count < 2) tmill__make_path(to->count ? to->second : to->first, NULL, "%s", path);
    to->count++;
}

static int is_visible(const struct dirent *entry) {
    const char *name = entry->d_name;
    /* A Pallas trace has these in its folders. */
    return name[0] != '.' && strcmp(name, "archive.pallas") != 0 && strcmp(name, "thread.pallas") != 0;
}

static tmill_status search(const char *folder, candidates found[CERTAINTIES], tmill_error *err) {
    struct dirent **entries = NULL;
    tmill__path path;
    if (tmill__is_recording(folder)) return add_candidate(&found[MAIN_FILE], folder), TMILL_OK;
    if (!found[MAIN_FILE].count && tmill__holds_trace(folder, path)) add_candidate(&found[JSON_OR_CSV], path);
    const int count = scandir(folder, &entries, is_visible, versionsort);
    tmill_status status = count < 0 ? tmill__fail_system(err, folder, "cannot list") : TMILL_OK;
    for (int i = 0; i < count; free(entries[i++])) {
        if (status == TMILL_OK) status = tmill__make_path(path, err, "%s/%s", folder, entries[i]->d_name);
        if (status != TMILL_OK) continue;
        if (is_folder(path))
            status = search(path, found, err);
        else
            add_candidate(&found[tmill__is_main_file(folder, entries[i]->d_name) ? MAIN_FILE : ANY_FILE], path);
    }
    free(entries);
    return status;
}

/* Replaces the folder `path` by the trace in it. */
static tmill_status find_trace(tmill__path path, tmill_error *err) {
    candidates found[CERTAINTIES] = {0};
    const tmill_status status = search(path, found, err);
    const candidates *best = &found[MAIN_FILE];
    while (best > found && !best->count) best--;
    if (status != TMILL_OK) return status;
    if (best->count == 1) return tmill__make_path(path, err, "%s", best->first);
    if (best == &found[ANY_FILE]) return TMILL_OK; /* Opening the folder then says what it lacks. */
    const size_t skipped = strlen(path);
    return tmill__fail(err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                       "it holds %zu traces, such as %s and %s; name one, as in %s", best->count,
                       best->first[skipped] ? best->first + skipped + 1 : ".", best->second + skipped + 1,
                       tmill__shown_path(best->second));
}

/* Sets `found` to the trace's path in the copy. */
static tmill_status unpack_and_find(tmill__unpacking *unpacking, const char *path, tmill__path found,
                                    tmill_error *err) {
    tmill__path packed;
    const char *outer = !tmill__is_piped(path) && find_packed(path, packed) ? packed : path;
    tmill_status status = tmill__unpack_input(unpacking, outer, err);
    if (status == TMILL_OK) status = tmill__make_path(found, err, "%s%s", unpacking->copy->root, path + strlen(outer));
    for (unsigned level = 1; status == TMILL_OK; level++) {
        while (tmill__ends_with(found, "/")) found[strlen(found) - 1] = '\0';
        if (is_folder(found)) status = find_trace(found, err);
        if (status != TMILL_OK || !find_packed(found, packed)) break;
        if (level == MOST_NESTED)
            return tmill__fail(err, TMILL_ERR_LIMIT, packed, TMILL_NO_OFFSET,
                               "packed files lie more than %d deep in each other, which is the limit", MOST_NESTED);
        status = tmill__unpack_in_place(unpacking, packed, err);
    }
    return status;
}

tmill_status tmill__open_inside(const char *path, const tmill__open_options *options, tmill__trace **out,
                                tmill_error *err) {
    tmill__unpacking unpacking = {.salvage = options->salvage};
    tmill__path found;
    *out = NULL;
    tmill_status status = unpack_and_find(&unpacking, path, found, err);
    if (status == TMILL_OK) status = tmill__open_plain(found, options, out, err);
    if (status == TMILL_OK) {
        (*out)->copy = unpacking.copy;
        for (size_t i = 0; i < unpacking.damage.count; i++)
            tmill__warn_damage(&(*out)->diagnostics, &unpacking.damage.at[i]);
    } else {
        if (unpacking.damage.count) {
            const tmill_error *cause = unpacking.damage.at;
            status = tmill__fail(err, TMILL_ERR_DAMAGED, cause->file, TMILL_NO_OFFSET,
                                 "%s; too little is left to salvage", cause->message);
        }
        tmill__input_copy_close(unpacking.copy);
    }
    free(unpacking.damage.at);
    return status;
}
