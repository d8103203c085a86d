#include "formats/registry/formats.h"

#include "database/input.h"
#include "formats/chrome/chrome.h"
#include "formats/common/import/import.h"
#include "formats/nsys/nsys.h"
#include "formats/nvprof/read.h"
#include "formats/otf1/otf1.h"
#include "formats/otf2/otf2.h"
#include "formats/packed/packed.h"
#include "formats/pallas/pallas.h"
#include "formats/perfetto/read/perfetto.h"
#include "formats/registry/inside.h"
#include "formats/rocpd/rocpd.h"
#include "formats/tasks/tasks.h"
#include "formats/tmill/tmill.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIGNATURE_BYTES = 256 };

static const tmill__format *const formats[] = {&tmill__otf2,     &tmill__tmill, &tmill__pallas, &tmill__otf1,
                                               &tmill__chrome,   &tmill__nsys,  &tmill__rocpd,  &tmill__nvprof,
                                               &tmill__perfetto, &tmill__tasks};
#define MAIN_FILES ".otf2, .tmill, .pallas, .otf, .json, .pftrace, .sqlite, .db, .nvprof or task .csv file"

static const tmill__format *by_extension(const char *name) {
    for (size_t i = 0; i < TMILL_COUNT(formats); i++)
        if (tmill__ends_with(name, formats[i]->extension)) return formats[i];
    return NULL;
}

/* A format is recognised by content, or else by extension, so that its reader can say what is wrong. A task list
 * has no signature, and the line of an OTF 1 master can pass for a task, so there the extension comes first. */
static const tmill__format *format_of(const char *path, const tmill__buffer *head) {
    for (size_t i = 0; i < TMILL_COUNT(formats); i++)
        if (formats[i] != &tmill__tasks && formats[i]->recognises && formats[i]->recognises(head->at, head->count))
            return formats[i];
    const tmill__format *named = by_extension(path);
    const bool is_database = tmill__starts_database(head->at, head->count);
    if (named && !named->is_rank_file && !is_database) return named;
    /* Databases are told apart by their tables. Any of their readers can say that one is no profile. */
    for (size_t i = 0; i < TMILL_COUNT(formats); i++)
        if (formats[i]->is_rank_file && formats[i]->is_rank_file(path)) return formats[i];
    if (is_database) return &tmill__nsys;
    return !named && tmill__tasks.recognises(head->at, head->count) ? &tmill__tasks : named;
}

static bool is_trace(const char *folder, const char *name, bool tasks) {
    tmill__path path;
    struct stat about;
    /* Hidden files include the "._" companions that macOS leaves in archives. */
    if (name[0] == '.' || !by_extension(name) || (by_extension(name) == &tmill__tasks) != tasks) return false;
    if (by_extension(name)->is_rank_file) return false;
    return tmill__make_path(path, NULL, "%s/%s", folder, name) != TMILL_OK || stat(path, &about) ||
           !S_ISDIR(about.st_mode) || tmill__is_recording(path);
}

static tmill_status list_main_files(const char *folder, bool tasks, tmill__path found, tmill_error *err) {
    DIR *listing = opendir(folder);
    if (!listing) return tmill__fail_system(err, folder, "cannot open");
    tmill_status status = TMILL_OK;
    found[0] = '\0';
    for (struct dirent *entry; status == TMILL_OK && (entry = readdir(listing));) {
        if (!is_trace(folder, entry->d_name, tasks)) continue;
        if (found[0])
            status = tmill__fail(err, TMILL_ERR_FORMAT, folder, TMILL_NO_OFFSET,
                                 "the folder holds several traces, such as %s and %s; name one",
                                 strrchr(found, '/') + 1, entry->d_name);
        else
            status =
                tmill__make_path(found, err, "%s%s%s", folder, tmill__ends_with(folder, "/") ? "" : "/", entry->d_name);
    }
    closedir(listing);
    return status;
}

static bool is_task_list(const char *path) {
    tmill__buffer head = {0};
    bool found = tmill__read_file(path, SIGNATURE_BYTES, &head, NULL) == TMILL_OK &&
                 tmill__tasks.recognises(head.at, head.count);
    free(head.at);
    return found;
}

/* JSON and CSV files of all kinds lie beside traces, so they count only where there is nothing else. For a folder of
 * ranks this sets *format in place of `found`. */
static tmill_status find_main_file(const char *folder, tmill__path found, const tmill__format **format,
                                   tmill_error *err) {
    tmill_status status = list_main_files(folder, false, found, err);
    if (status != TMILL_OK || found[0]) return status;
    status = list_main_files(folder, true, found, err);
    if (status == TMILL_OK && found[0] && is_task_list(found)) return TMILL_OK;
    for (size_t i = 0; i < TMILL_COUNT(formats); i++)
        if (formats[i]->is_rank_file && tmill__has_rank_files(folder, formats[i]))
            return *format = formats[i], TMILL_OK;
    if (status != TMILL_OK || found[0]) return status;
    /* Completing a name in the shell often gives the folder of an archive's events, which lies beside its anchor. */
    int stem = (int)strlen(folder) - tmill__ends_with(folder, "/");
    if (tmill__make_path(found, NULL, "%.*s.otf2", stem, folder) == TMILL_OK && !access(found, F_OK)) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_FORMAT, folder, TMILL_NO_OFFSET, "the folder holds no trace (no " MAIN_FILES ")");
}

/* The other files of an archive lie beside its main file. If that is a link, they may be linked beside it too, and
 * are otherwise beside its target. */
static bool is_lone_link(const tmill__format *format, const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    const int folder = (int)(name - path), stem = dot ? (int)(dot - path) : (int)strlen(path);
    struct stat about;
    if (!format->companions[0] || lstat(path, &about) || !S_ISLNK(about.st_mode)) return false;
    for (size_t i = 0; i < TMILL_COUNT(format->companions) && format->companions[i]; i++) {
        const char *companion = format->companions[i];
        tmill__path other;
        if (tmill__make_path(other, NULL, "%.*s%s", companion[0] == '.' ? stem : folder, path, companion) == TMILL_OK &&
            !access(other, F_OK))
            return false;
    }
    return true;
}

tmill_status tmill__open_main_file(const tmill__format *format, const char *path, const tmill__open_options *options,
                                   tmill__trace **out, tmill_error *err) {
    tmill__path target;
    if (is_lone_link(format, path) && realpath(path, target)) path = target;
    return tmill__trace_open_as(format, path, options, out, err);
}

bool tmill__is_main_file(const char *folder, const char *name) { return is_trace(folder, name, false); }

bool tmill__holds_trace(const char *folder, tmill__path found) {
    const tmill__format *format = NULL;
    if (find_main_file(folder, found, &format, NULL) != TMILL_OK) return false;
    return format ? tmill__make_path(found, NULL, "%s", folder) == TMILL_OK : is_task_list(found);
}

/* The head of the file is read once, to tell both whether it is packed and which format it has. */
static tmill_status open_path(const char *path, bool may_unpack, const tmill__open_options *options, tmill__trace **out,
                              tmill_error *err) {
    tmill__path found;
    tmill__buffer head = {0};
    const tmill__format *format = NULL;
    struct stat about;
    *out = NULL;
    if (may_unpack && (tmill__is_piped(path) || access(path, F_OK)) && tmill__is_inside(path))
        return tmill__open_inside(path, options, out, err);
    if (stat(path, &about)) return tmill__fail_system(err, path, "cannot open");
    if (S_ISDIR(about.st_mode) && !tmill__is_recording(path)) {
        tmill_status status = find_main_file(path, found, &format, err);
        if (status != TMILL_OK) return status;
        if (format) return tmill__trace_open_as(format, path, options, out, err);
        path = found;
        if (stat(path, &about)) return tmill__fail_system(err, path, "cannot open");
    }
    if (S_ISDIR(about.st_mode)) return tmill__trace_open_as(&tmill__tmill, path, options, out, err);
    tmill_status status = tmill__read_file(path, TMILL_PACKED_HEAD_BYTES, &head, err);
    const bool is_packed =
        may_unpack && status == TMILL_OK && tmill__starts_packed(head.at, head.count) && tmill__is_inside(path);
    head.count = TMILL_MIN(head.count, SIGNATURE_BYTES);
    if (status == TMILL_OK && !is_packed) format = format_of(path, &head);
    free(head.at);
    if (is_packed) return tmill__open_inside(path, options, out, err);
    if (status != TMILL_OK) return status == TMILL_ERR_DAMAGED ? TMILL_ERR_FORMAT : status;
    if (format) return tmill__open_main_file(format, path, options, out, err);
    return tmill__fail(err, TMILL_ERR_FORMAT, path, 0, "not a trace in a known format; name the " MAIN_FILES);
}

tmill_status tmill__open_plain(const char *path, const tmill__open_options *options, tmill__trace **out,
                               tmill_error *err) {
    return open_path(path, false, options, out, err);
}

tmill_status tmill__trace_open(const char *path, const tmill__open_options *options, tmill__trace **out,
                               tmill_error *err) {
    return open_path(path, true, options, out, err);
}
