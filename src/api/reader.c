#include "api/reader.h"

#include "engine/coverage.h"
#include "formats/registry/formats.h"
#include "model/names.h"

const char *tmill_version(void) { return TMILL_VERSION; }

static bool describe_locations(tmill_reader *reader) {
    tmill__trace *trace = reader->trace;
    reader->locations = calloc(trace->locations.count + 1, sizeof *reader->locations);
    if (!reader->locations) return false;
    /* The pool moves while it grows, so only the second pass keeps pointers. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < trace->locations.count; i++) {
            const tmill__location *location = &trace->locations.at[i];
            tmill__spare spare;
            uint32_t thread =
                tmill__pool_add_text(&reader->names, tmill__trace_name(trace, TMILL_IS_LOCATION, location->id, spare));
            uint32_t group = tmill__pool_add_text(&reader->names, tmill__group_name(trace, location, spare));
            if (thread == TMILL_ABSENT || group == TMILL_ABSENT) return false;
            reader->locations[i] = (tmill_location){location->id, tmill__pool_text(&reader->names, thread),
                                                    tmill__pool_text(&reader->names, group)};
        }
    }
    return true;
}

static tmill_status read_options(const char *const *options, tmill__open_options *out, tmill_error *err) {
    static const tmill__command opening = {.shared = TMILL_TAKES_OPENING};
    tmill__session session;
    tmill__session_start(&session, &opening, NULL);
    const tmill_status status = tmill__take_option_list(&session, options, 0);
    if (status != TMILL_OK) *err = session.err;
    *out = session.opening;
    tmill__session_end(&session);
    return status;
}

tmill_status tmill_reader_open(const char *path, const char *const *options, tmill_reader **out, tmill_error *err) {
    tmill__open_options opening = {0};
    tmill_error unseen;
    if (!err) err = &unseen;
    *out = NULL;
    tmill_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return tmill__no_memory(err);
    tmill_status status = read_options(options, &opening, err);
    if (status == TMILL_OK) status = tmill__trace_open(path, &opening, &reader->trace, err);
    if (status == TMILL_OK) status = tmill__select(&reader->selection, reader->trace, &reader->everything, err);
    if (status == TMILL_OK && !describe_locations(reader)) status = tmill__no_memory(err);
    if (status == TMILL_OK)
        *out = reader;
    else
        tmill_reader_close(reader);
    return status;
}

void tmill_reader_close(tmill_reader *reader) {
    if (!reader) return;
    tmill__selection_free(&reader->selection);
    tmill__trace_close(reader->trace);
    tmill__pool_free(&reader->names);
    free(reader->locations);
    free(reader);
}

const char *tmill_reader_format(const tmill_reader *reader) { return reader->trace->format->name; }

size_t tmill_reader_location_count(const tmill_reader *reader) { return reader->trace->locations.count; }

const tmill_location *tmill_reader_location(const tmill_reader *reader, size_t number) {
    return number < reader->trace->locations.count ? &reader->locations[number] : NULL;
}

typedef struct {
    void (*callback)(void *context, const char *line);
    void *context;
} warning_callback;

static void pass_on(void *context, bool damage, const char *line) {
    const warning_callback *to = context;
    to->callback(to->context, line);
}

tmill_status tmill_reader_warnings(tmill_reader *reader, void (*callback)(void *context, const char *line),
                                   void *context, tmill_error *err) {
    tmill__buffer lossy = {0};
    tmill__describe_lossy_times(reader->trace, &lossy);
    if (lossy.count) callback(context, tmill__buffer_string(&lossy));
    free(lossy.at);
    if (lossy.failed) return tmill__no_memory(err);
    return tmill__diagnostics_read(&reader->trace->diagnostics, pass_on, &(warning_callback){callback, context}, err);
}

tmill_status tmill__reader_range(const tmill_reader *reader, size_t location, size_t *first, size_t *count,
                                 tmill_error *err) {
    size_t all = reader->trace->locations.count;
    *first = location == TMILL_ALL_LOCATIONS ? 0 : location;
    *count = location == TMILL_ALL_LOCATIONS ? all : 1;
    if (location == TMILL_ALL_LOCATIONS || location < all) return TMILL_OK;
    return tmill__refuse(err, "there is no location number %zu among %zu", location, all);
}
