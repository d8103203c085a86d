#include "formats/common/writing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device, inode;
} identity;

static bool identify(int folder, const char *name, identity *out) {
    struct stat about;
    if (fstatat(folder, name, &about, 0)) return false;
    *out = (identity){about.st_dev, about.st_ino};
    return true;
}

bool tmill__remember_file(tmill__pool *files, int folder, const char *name) {
    identity file = {0};
    return !identify(folder, name, &file) || tmill__pool_add(files, &file, sizeof file) != TMILL_ABSENT;
}

tmill_status tmill__refuse_shared_files(const tmill__stage *stage, const tmill__trace *trace,
                                        tmill__input_lister *list_input, tmill_error *err) {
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

/* Lists as many kinds as a warning has room for, and returns the total of all kinds. */
static uint64_t list_losses(tmill__buffer *list, const tmill__record *records, const uint64_t *counts) {
    enum { ROOM = 125 };
    uint64_t total = 0;
    for (unsigned kind = 0; kind < TMILL_KINDS; total += counts[kind++]) {
        size_t before = list->count;
        if (!counts[kind] || tmill__ends_with(tmill__buffer_string(list), "...")) continue;
        tmill__buffer_format(list, "%s%" PRIu64 " %s", before ? ", " : "", counts[kind], records[kind].name);
        if (list->count <= ROOM) continue;
        list->count = before;
        tmill__buffer_text(list, ", ...");
    }
    return total;
}

void tmill__warn_lost_records(tmill__trace *trace, const uint64_t *definitions, const uint64_t *events,
                              uint64_t location) {
    tmill__buffer list = {0};
    uint64_t of_definitions = list_losses(&list, tmill__definitions, definitions);
    uint64_t of_events = list_losses(&list, tmill__events, events);
    if (tmill__ends_with(tmill__buffer_string(&list), "...")) { /* not all fit, so the events go first */
        list.count = 0;
        list_losses(&list, tmill__events, events);
        list_losses(&list, tmill__definitions, definitions);
    }
    if (of_definitions)
        tmill__warn(&trace->diagnostics, TMILL_WARN_NOT_HELD, of_definitions + of_events, 0, 0,
                    "a definition; by kind: %s", tmill__buffer_string(&list));
    else
        tmill__warn(&trace->diagnostics, TMILL_WARN_NOT_HELD, of_events, 0, 0, "location %" PRIu64 "; by kind: %s",
                    location, tmill__buffer_string(&list));
    free(list.at);
}

void tmill__losses_merge(tmill__losses *losses, const tmill__losses *more) {
    if (more->total && (!losses->total || more->location < losses->location)) losses->location = more->location;
    losses->total += more->total;
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) losses->events[kind] += more->events[kind];
}

void tmill__warn_losses(tmill__trace *trace, const tmill__losses *losses) {
    static const uint64_t no_definitions[TMILL_KINDS];
    tmill__warn_lost_records(trace, no_definitions, losses->events, losses->location);
}
