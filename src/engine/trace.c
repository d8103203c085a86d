#include "engine/trace.h"

#include "base/input_copy.h"
#include "engine/copy_notes.h"
#include "engine/handed_io.h"
#include "engine/task_pieces.h"
#include "model/classify.h"
#include "model/names.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static int by_id(const void *a, const void *b) {
    return TMILL_ORDER(((const tmill__location *)a)->id, ((const tmill__location *)b)->id);
}

static bool list_locations(tmill__trace *trace) {
    const tmill__def_location *def = NULL;
    if (!TMILL_RESERVE(trace->locations, 1)) return false;
    for (size_t next = 0; (def = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_LOCATION, &next));)
        if (!TMILL_PUSH(trace->locations, (tmill__location){.id = def->self, .def = def, .chunks = 1})) return false;
    qsort(trace->locations.at, trace->locations.count, sizeof *trace->locations.at, by_id);
    for (size_t i = 0; i < trace->locations.count; i++) {
        trace->locations.at[i].index = i;
        trace->format->measure(trace, &trace->locations.at[i]);
    }
    return true;
}

/* Names are hashed, compared and written once for each use, so a long one with very many uses takes quadratic time. */
static void check_names(tmill__defs *defs) {
    uint64_t used = 0, most = tmill__most_held(defs->text.count + defs->list.count);
    for (size_t place = 0; place < defs->list.count && used <= most; place++) {
        const tmill__record *record = &tmill__definitions[defs->list.at[place].kind];
        for (tmill__fields at = tmill__fields_of(record, tmill__defs_at(defs, place));
             used <= most && tmill__next_field(&at);) {
            if (at.field->item && defs->list.at[place].kind == TMILL_DEF_GROUP) break; /* no member is a string */
            const char *name =
                tmill__field_space(&at) == TMILL_IS_STRING ? tmill__defs_string(defs, at.words[at.word]) : NULL;
            used += name ? strlen(name) : 0;
        }
    }
    if (used > most)
        tmill__defs_refuse(defs, "the names, counted once for each definition that uses them, expand past 256 MiB plus "
                                 "1024 times their size, which is the limit");
}

static uint32_t find_silence_region(const tmill__defs *defs) {
    const tmill__def_region *region = NULL;
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const char *name = tmill__defs_string(defs, region->name);
        if (name && !strcmp(name, TMILL_SILENCE_NAME)) return (uint32_t)region->self;
    }
    return TMILL_NONE32;
}

static bool has_stacks(const tmill__defs *defs) {
    size_t next = 0;
    const bool sampled = tmill__defs_next(defs, TMILL_DEF_INTERRUPT_GENERATOR, &next);
    const tmill__def_calling_context *context = NULL;
    for (next = 0; (context = tmill__defs_next(defs, TMILL_DEF_CALLING_CONTEXT, &next));)
        if (sampled || context->parent != TMILL_NONE32) return true;
    return false;
}

static void set_clock(tmill__trace *trace) {
    size_t next = 0;
    const tmill__def_clock_properties *clock = tmill__defs_next(&trace->defs, TMILL_DEF_CLOCK_PROPERTIES, &next);
    uint64_t resolution = trace->options.clock_resolution;
    if (!resolution && clock) resolution = clock->timer_resolution;
    if (!resolution) {
        tmill__warn(&trace->diagnostics, TMILL_WARN_NO_CLOCK, 1, 0, 0, "%s", "");
        resolution = TMILL_NS_PER_SECOND;
    }
    trace->declared_ticks = clock && clock->trace_length != TMILL_NONE64 ? clock->trace_length : 0;
    trace->clock =
        tmill__clock_make(resolution, clock && clock->global_offset != TMILL_NONE64 ? clock->global_offset : 0);
}

tmill_status tmill__trace_open_as(const tmill__format *format, const char *path, const tmill__open_options *options,
                                  tmill__trace **out, tmill_error *err) {
    tmill__trace *trace = calloc(1, sizeof *trace);
    *out = NULL;
    if (!trace) return tmill__no_memory(err);
    tmill__diagnostics_init(&trace->diagnostics);
    pthread_mutex_init(&trace->lock, NULL);
    trace->format = format;
    trace->options = *options;
    tmill__stamp stamp = tmill__stamp_at(AT_FDCWD, path, NULL);
    tmill_status status = tmill__make_path(trace->path, err, "%s", path);
    if (status == TMILL_OK) status = format->open(trace, err);
    if (status == TMILL_OK && !trace->defs.failed) check_names(&trace->defs);
    if (trace->defs.refusal)
        status = tmill__fail(err, TMILL_ERR_LIMIT, path, TMILL_NO_OFFSET, "%s", trace->defs.refusal);
    if (status == TMILL_OK && (trace->defs.failed || !tmill__ranks_build(&trace->ranks, &trace->defs) ||
                               !list_locations(trace) || !tmill__read_copy_notes(trace)))
        status = tmill__no_memory(err);
    /* If the trace was replaced meanwhile, the old definitions would be used with the new event files. */
    if (tmill__check_stamp(&stamp, tmill__stamp_at(AT_FDCWD, path, NULL), path, err) != TMILL_OK) status = TMILL_ERR_IO;
    if (status != TMILL_OK) {
        tmill__trace_close(trace);
        return status;
    }
    set_clock(trace);
    trace->has_stacks = has_stacks(&trace->defs);
    trace->silence_region = trace->has_stacks ? find_silence_region(&trace->defs) : TMILL_NONE32;
    *out = trace;
    return TMILL_OK;
}

void tmill__trace_close(tmill__trace *trace) {
    if (!trace) return;
    if (trace->state) trace->format->close(trace->state);
    tmill__input_copy_close(trace->copy);
    tmill__ranks_free(&trace->ranks);
    tmill__defs_free(&trace->defs);
    tmill__diagnostics_free(&trace->diagnostics);
    for (size_t i = 0; trace->task_edits && i < trace->locations.count; i++) free(trace->task_edits[i].at);
    free(trace->task_edits);
    tmill__free_task_pieces(trace);
    tmill__pool_free(&trace->origin.lines);
    tmill__handed_io_free(trace->handed_io);
    pthread_mutex_destroy(&trace->lock);
    free(trace->locations.at);
    free(trace);
}

static bool is_input(const tmill__trace *trace, const char *path) {
    struct stat input, other;
    if (trace->copy)
        return !stat(path, &other) && other.st_dev == trace->copy->device && other.st_ino == trace->copy->inode;
    return !stat(trace->path, &input) && !stat(path, &other) && input.st_dev == other.st_dev &&
           input.st_ino == other.st_ino;
}

tmill_status tmill__refuse_input(const tmill__trace *trace, const char *path, tmill_error *err) {
    tmill__path copy;
    if (is_input(trace, path))
        return tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET,
                           "this is the input, which is never replaced");
    if (access(path, F_OK) || tmill__make_path(copy, NULL, "%s", path) != TMILL_OK || !is_input(trace, dirname(copy)))
        return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_ARGUMENT, path, TMILL_NO_OFFSET,
                       "this is in the input's folder, where nothing is replaced");
}

const tmill__location *tmill__trace_location(const tmill__trace *trace, uint64_t id) {
    tmill__location key = {.id = id};
    return bsearch(&key, trace->locations.at, trace->locations.count, sizeof key, by_id);
}

bool tmill__is_stray_time(const tmill__trace *trace, uint64_t time) {
    /* On a clock that started fewer ticks before the run, a real event may well fall on 0. */
    enum { MANY_TICKS = 1000 };
    const tmill__clock *clock = &trace->clock;
    if (!time) return clock->offset > TMILL_MIN(clock->resolution, MANY_TICKS);
    return time >> 56 == UINT8_MAX && !(clock->offset >> 63) && time - clock->offset > clock->max_ticks;
}

tmill_status tmill__salvage(tmill__trace *trace, tmill_status status, const tmill_error *err) {
    if (status != TMILL_ERR_DAMAGED || !trace->options.salvage) return status;
    tmill__warn_damage(&trace->diagnostics, err);
    return TMILL_OK;
}

const char *tmill__trace_name(tmill__trace *trace, tmill__meaning space, uint64_t id, char *spare) {
    if (id != tmill__no_id(space) && !tmill__stored_name(&trace->defs, space, id))
        tmill__warn_undefined(&trace->diagnostics, space, id);
    return tmill__name(&trace->defs, space, id, spare);
}

const char *tmill__trace_sample_name(tmill__trace *trace, uint64_t metric, uint64_t position, char *spare) {
    const tmill__def_metric_class *members = tmill__defs_metric_class(&trace->defs, metric);
    if (members && position < members->count)
        return tmill__trace_name(trace, TMILL_IS_METRIC_MEMBER, members->items[position], spare);
    tmill__warn_undefined(&trace->diagnostics, TMILL_IS_METRIC, metric);
    return tmill__sample_name(&trace->defs, metric, position, spare);
}

const char *tmill__group_name(tmill__trace *trace, const tmill__location *location, char *spare) {
    return tmill__trace_name(trace, TMILL_IS_LOCATION_GROUP, tmill__process_of(&trace->defs, location->def), spare);
}
