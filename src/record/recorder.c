/* Definitions and id mappings wait in memory, and go to the file just before the next block of events. So whatever a
 * block refers to precedes it, and a file that a crash has cut short is readable up to its last whole block. */
#include "record/recorder_state.h"

#include "formats/tmill/container/definitions.h"
#include "settings/load.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_WAITING_BYTES = 1 << 20 }; /* of definitions */

bool tmill__recorder_is_inherited(const tmill__recorder *recorder) { return getpid() != recorder->owner; }

bool tmill__recorder_is_running(const tmill__recorder *recorder) {
    return !atomic_load(&recorder->stopped) && !tmill__recorder_is_inherited(recorder);
}

void tmill__recorder_fail(tmill__recorder *recorder, tmill_status status, const tmill_error *err) {
    if (!tmill__recorder_is_running(recorder)) return;
    int saved = errno;
    pthread_mutex_lock(&recorder->lock);
    bool first = !atomic_exchange(&recorder->stopped, true);
    if (first) {
        recorder->status = status;
        recorder->err = *err;
    }
    pthread_mutex_unlock(&recorder->lock);
    if (first && recorder->options.on_failure) recorder->options.on_failure(recorder->options.context, err);
    errno = saved;
}

void tmill__recorder_no_memory(tmill__recorder *recorder) {
    tmill_error err;
    tmill__recorder_fail(recorder, tmill__no_memory(&err), &err);
}

tmill_status tmill__recorder_status(tmill__recorder *recorder, tmill_error *err) {
    if (!atomic_load(&recorder->stopped) || tmill__recorder_is_inherited(recorder)) return TMILL_OK;
    pthread_mutex_lock(&recorder->lock);
    tmill_status status = recorder->status;
    if (err) *err = recorder->err;
    pthread_mutex_unlock(&recorder->lock);
    return status;
}

tmill__recorded_location *tmill__recorder_location(tmill__recorder *recorder, uint64_t id) {
    uint32_t place = tmill__map_get(&recorder->location_places, id);
    if (place != TMILL_ABSENT) return &recorder->locations.at[place];
    place = (uint32_t)recorder->locations.count;
    if (!TMILL_PUSH(recorder->locations, (tmill__recorded_location){.id = id}) ||
        !tmill__map_put(&recorder->location_places, id, place))
        return NULL;
    return &recorder->locations.at[place];
}

/* Empties `bytes` into `out`, after the number of its items. */
static void move_list(tmill__buffer *bytes, uint64_t *count, tmill__buffer *out) {
    tmill__buffer_varint(out, *count);
    tmill__buffer_add(out, bytes->at, bytes->count);
    out->failed |= bytes->failed;
    free(bytes->at);
    *bytes = (tmill__buffer){0};
    *count = 0;
}

/* Moves one section's worth of what is waiting to `out`. Returns its tag, or 0 if nothing waits. */
static uint32_t take_waiting(tmill__recorder *recorder, bool definitions, tmill__buffer *out) {
    uint32_t tag = 0;
    pthread_mutex_lock(&recorder->lock);
    if (definitions && recorder->defs.list.count) {
        tag = TMILL_TAG_DEFINITIONS;
        out->failed |= recorder->defs.failed;
        if (!out->failed) tmill__add_definitions(&recorder->defs, 0, 0, out);
        tmill__defs_free(&recorder->defs);
    } else if (recorder->max_error_ns) {
        tag = TMILL_TAG_LOSSY;
        tmill__buffer_varint(out, recorder->max_error_ns);
        recorder->max_error_ns = 0;
    } else if (recorder->remapped.count) {
        tmill__recorded_location *location = &recorder->locations.at[recorder->remapped.at[--recorder->remapped.count]];
        tag = TMILL_TAG_MAPPING;
        tmill__buffer_varint(out, location->id);
        move_list(&location->pairs, &location->pair_count, out);
        move_list(&location->offsets, &location->offset_count, out);
    }
    pthread_mutex_unlock(&recorder->lock);
    return tag;
}

/* The caller holds file_lock, which this releases. */
static void write_and_unlock(tmill__recorder *recorder, const tmill__buffer *blocks) {
    tmill__file_writer *writer = &recorder->file.writer;
    tmill_error err;
    tmill__part_file_begin(&recorder->file);
    for (uint32_t tag = take_waiting(recorder, true, &writer->plain); tag;
         tag = take_waiting(recorder, false, &writer->plain)) {
        /* With global ids, the events of all other parts need these definitions too. */
        writer->protects |= tag == TMILL_TAG_DEFINITIONS && !recorder->options.own_ids;
        tmill__file_add_packed(writer, tag);
    }
    if (blocks) tmill__file_add_blocks(writer, blocks);
    tmill_status status = tmill__part_file_end(&recorder->file);
    if (status != TMILL_OK) err = recorder->file.err;
    pthread_mutex_unlock(&recorder->file_lock);
    if (status != TMILL_OK) tmill__recorder_fail(recorder, status, &err);
}

void tmill__recorder_write(tmill__recorder *recorder, const tmill__buffer *blocks) {
    if (!tmill__recorder_is_running(recorder)) return;
    pthread_mutex_lock(&recorder->file_lock);
    write_and_unlock(recorder, blocks);
}

/* Times were rounded in ticks, so a clock that is slower than was assumed widens the bound. */
static void widen_error_bound(tmill__recorder *recorder, const tmill__def_clock_properties *clock) {
    if (!clock->timer_resolution) return;
    tmill__u128 bound = ((tmill__u128)recorder->grid.reach * TMILL_NS_PER_SECOND + clock->timer_resolution - 1) /
                        clock->timer_resolution;
    if (bound > (uint64_t)recorder->settings.max_error_ns)
        recorder->max_error_ns = (uint64_t)TMILL_MIN(bound, (uint64_t)TMILL_MAX_NS);
}

tmill__builder *tmill__recorder_begin_definitions(tmill__recorder *recorder) {
    if (!tmill__recorder_is_running(recorder)) return NULL;
    pthread_mutex_lock(&recorder->lock);
    recorder->saved_errno = errno;
    recorder->first_new_definition = recorder->defs.list.count;
    return &recorder->builder;
}

bool tmill__recorder_end_definitions(tmill__recorder *recorder) {
    const tmill__def_clock_properties *clock = NULL;
    size_t next = recorder->first_new_definition;
    while ((clock = tmill__defs_next(&recorder->defs, TMILL_DEF_CLOCK_PROPERTIES, &next)))
        widen_error_bound(recorder, clock);
    int saved = recorder->saved_errno;
    bool failed = recorder->defs.failed;
    bool many = recorder->defs.words.count * sizeof(uint64_t) + recorder->defs.text.count > MOST_WAITING_BYTES;
    pthread_mutex_unlock(&recorder->lock);
    if (failed)
        tmill__recorder_no_memory(recorder);
    else if (many && !recorder->file_comes_later && !pthread_mutex_trylock(&recorder->file_lock))
        write_and_unlock(recorder, NULL);
    errno = saved;
    return !failed;
}

void tmill__recorder_define(tmill__recorder *recorder, unsigned kind, const void *record, const char *const *texts) {
    tmill__builder *builder = tmill__recorder_begin_definitions(recorder);
    if (!builder) return;
    tmill__define_as_is(builder, kind, record, texts);
    tmill__recorder_end_definitions(recorder);
}

/* Takes the lock, and returns a location whose mapping is about to grow. Once the recording has stopped it returns
 * NULL, without the lock. */
static tmill__recorded_location *lock_mapping(tmill__recorder *recorder, uint64_t id) {
    if (!tmill__recorder_is_running(recorder)) return NULL;
    pthread_mutex_lock(&recorder->lock);
    tmill__recorded_location *location = tmill__recorder_location(recorder, id);
    if (location && (location->pair_count || location->offset_count ||
                     TMILL_PUSH(recorder->remapped, (uint32_t)(location - recorder->locations.at))))
        return location;
    pthread_mutex_unlock(&recorder->lock);
    tmill__recorder_no_memory(recorder);
    return NULL;
}

void tmill__recorder_map(tmill__recorder *recorder, uint64_t location, tmill__meaning space, uint64_t local,
                         uint64_t global) {
    tmill__recorded_location *mapped = lock_mapping(recorder, location);
    if (!mapped) return;
    tmill__buffer_varint(&mapped->pairs, space);
    tmill__buffer_varint(&mapped->pairs, local);
    tmill__buffer_varint(&mapped->pairs, global);
    mapped->pair_count++;
    pthread_mutex_unlock(&recorder->lock);
}

void tmill__recorder_clock_offset(tmill__recorder *recorder, uint64_t location, tmill__clock_offset offset) {
    tmill__recorded_location *mapped = lock_mapping(recorder, location);
    if (!mapped) return;
    if (!mapped->has_offset || offset.time > mapped->last_offset_time) {
        tmill__buffer_varint(&mapped->offsets, offset.time);
        tmill__buffer_varint(&mapped->offsets, tmill__zigzag(offset.offset));
        mapped->offset_count++;
        mapped->has_offset = true;
        mapped->last_offset_time = offset.time;
    }
    pthread_mutex_unlock(&recorder->lock);
}

static tmill_status load_settings(const tmill__recorder_options *options, tmill__settings *settings, tmill_error *err) {
    static const char *const no_flags[TMILL_SETTINGS];
    tmill__configuration *found = calloc(1, sizeof *found);
    if (!found) return tmill__no_memory(err);
    tmill_status status = tmill__configuration_load(found, no_flags, NULL, err);
    for (uint32_t i = 0; options->on_warning && i < tmill__pool_count(&found->warnings); i++)
        options->on_warning(options->context, tmill__pool_text(&found->warnings, i));
    *settings = found->settings;
    tmill__configuration_free(found);
    free(found);
    return status;
}

tmill_status tmill__recorder_create_file(tmill__recorder *recorder, const char *folder, uint32_t process,
                                         uint32_t processes, tmill_error *err) {
    const tmill__part part = {recorder->options.own_ids, recorder->options.traced, process, processes};
    return tmill__part_file_create(&recorder->file, folder, &part, recorder->settings.zstd_level,
                                   (uint64_t)recorder->settings.max_error_ns, err);
}

tmill_status tmill__recorder_open(const tmill__recorder_options *options, tmill__recorder **out, tmill_error *err) {
    tmill__recorder *recorder = calloc(1, sizeof *recorder);
    *out = NULL;
    if (!recorder) return tmill__no_memory(err);
    tmill_status status = load_settings(options, &recorder->settings, &recorder->err);
    recorder->options = *options;
    recorder->options.folder = NULL;
    recorder->file_comes_later = !options->folder;
    if (status == TMILL_OK && options->folder)
        status = tmill__recorder_create_file(recorder, options->folder, options->process, options->processes,
                                             &recorder->err);
    if (status != TMILL_OK) {
        if (err) *err = recorder->err;
        free(recorder);
        return status;
    }
    tmill__clock clock =
        tmill__clock_make(options->ticks_per_second ? options->ticks_per_second : TMILL_NS_PER_SECOND, 0);
    recorder->grid = tmill__grid_make(&clock, recorder->settings.max_error_ns);
    recorder->builder.defs = &recorder->defs;
    recorder->owner = getpid();
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_mutex_init(&recorder->file_lock, NULL);
    pthread_mutex_init(&recorder->flush_lock, NULL);
    pthread_cond_init(&recorder->tracks_closed, NULL);
    *out = recorder;
    return TMILL_OK;
}

void tmill__recorder_end_file(tmill__recorder *recorder) {
    tmill__recorder_write(recorder, NULL);
    tmill_status status = tmill__part_file_close(&recorder->file, !atomic_load(&recorder->stopped));
    if (status != TMILL_OK) tmill__recorder_fail(recorder, status, &recorder->file.err);
    atomic_store(&recorder->stopped, true);
}

tmill_status tmill__recorder_close(tmill__recorder *recorder, tmill_error *err) {
    /* A forked child leaves it all alone: the parent's other threads may have been halfway through a change. */
    if (!recorder || tmill__recorder_is_inherited(recorder)) return TMILL_OK;
    for (size_t i = 0; i < recorder->locations.count; i++) tmill__track_close(recorder->locations.at[i].track);
    tmill__recorder_join_flusher(recorder);
    tmill__recorder_end_file(recorder);
    tmill_status status = tmill__recorder_status(recorder, err);
    for (size_t i = 0; i < recorder->locations.count; i++) {
        free(recorder->locations.at[i].pairs.at);
        free(recorder->locations.at[i].offsets.at);
    }
    tmill__defs_free(&recorder->defs);
    tmill__builder_free(&recorder->builder);
    tmill__map_free(&recorder->location_places);
    free(recorder->locations.at);
    free(recorder->remapped.at);
    pthread_mutex_destroy(&recorder->lock);
    pthread_mutex_destroy(&recorder->file_lock);
    pthread_mutex_destroy(&recorder->flush_lock);
    pthread_cond_destroy(&recorder->tracks_closed);
    free(recorder);
    return status;
}
