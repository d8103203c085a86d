/* Gathers one file's names, tracks and events. */
#include "formats/common/import/state.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_HELD_BYTES = 8 << 20 };

static import_source *state_of(tmill__source *source) { return (import_source *)source; }

static void refuse(tmill__source *source, const char *limit) {
    if (source->status == TMILL_OK)
        source->status = tmill__fail(source->err, TMILL_ERR_LIMIT, source->path, TMILL_NO_OFFSET, "%s", limit);
}

static uint32_t intern(import_source *self, tmill__pool *pool, const void *key, size_t size) {
    uint32_t id = self->public.status == TMILL_OK ? tmill__pool_add(pool, key, size) : 0;
    return import_check(self, id != TMILL_ABSENT) ? id : 0;
}

uint32_t tmill__import_string(tmill__source *source, const char *text, size_t size) {
    import_source *self = state_of(source);
    if (size > TMILL_LONGEST_TEXT) refuse(source, TMILL_TEXT_TOO_LONG);
    if (self->strings.bytes.count > tmill__most_held(self->bytes)) refuse(source, TMILL_TOO_MUCH_HELD);
    return intern(self, &self->strings, text, size);
}

uint32_t tmill__import_format(tmill__source *source, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) return import_check(state_of(source), false);
    uint32_t string = tmill__import_string(source, text, (size_t)size);
    free(text);
    return string;
}

const char *tmill__imported_text(const tmill__source *source, uint32_t string) {
    return source->status == TMILL_OK ? tmill__pool_text(&((const import_source *)source)->strings, string) : "";
}

static uint32_t intern_name(tmill__source *source, import_name name) {
    return intern(state_of(source), &state_of(source)->names, &name, sizeof name);
}

uint32_t tmill__import_region(tmill__source *source, uint32_t name, uint32_t category, unsigned role,
                              unsigned paradigm) {
    return intern_name(source, (import_name){name, category, TMILL_IS_REGION, (uint16_t)paradigm, role});
}

uint32_t tmill__import_attribute(tmill__source *source, uint32_t name, unsigned type) {
    return intern_name(source, (import_name){name, TMILL_NONE32, TMILL_IS_ATTRIBUTE, 0, type});
}

uint32_t tmill__import_counter(tmill__source *source, uint32_t name, uint32_t unit, unsigned type) {
    return intern_name(source, (import_name){name, unit, TMILL_IS_METRIC, 0, type});
}

/* `process` is TMILL_NONE32 for a process itself, and TMILL_NONE64 for the main one. */
static uint32_t intern_owner(import_source *self, uint64_t process, int64_t number) {
    const uint64_t key[] = {process, (uint64_t)number};
    uint32_t id = intern(self, &self->owner_keys, key, sizeof key);
    import_owner owner = {number, process >= TMILL_NONE32 ? id : (uint32_t)process, .name = TMILL_NONE32,
                          .rank = TMILL_NONE32};
    if (id == self->owners.count) import_check(self, TMILL_PUSH(self->owners, owner));
    if (id == TMILL_MAX_LOCATIONS) refuse(&self->public, TMILL_TOO_MANY_LOCATIONS);
    return id;
}

uint32_t tmill__import_process(tmill__source *source, int64_t number) {
    return intern_owner(state_of(source), TMILL_NONE32, number);
}

uint32_t tmill__import_device(tmill__source *source, uint32_t process, int64_t number) {
    return intern_owner(state_of(source), process, number);
}

void tmill__name_owner(tmill__source *source, uint32_t owner, uint32_t name) {
    if (source->status == TMILL_OK) state_of(source)->owners.at[owner].name = name;
}

void tmill__rank_of_process(tmill__source *source, uint32_t process, uint32_t rank) {
    if (source->status == TMILL_OK) state_of(source)->owners.at[process].rank = rank;
}

uint32_t tmill__import_track(tmill__source *source, uint32_t owner, tmill__track_kind kind, int64_t number) {
    import_source *self = state_of(source);
    const uint64_t key[] = {(uint64_t)kind << 32 | owner, (uint64_t)number};
    uint32_t id = intern(self, &self->track_keys, key, sizeof key);
    if (id < self->tracks.count) return id;
    bool flat = kind == TMILL_TASK_TRACK || kind == TMILL_STREAM_TRACK;
    import_track track = {owner, TMILL_NONE32, kind, number,
                          .items.ties = flat ? IMPORT_EMPTY_FIRST : IMPORT_LONGEST_FIRST};
    import_check(self, TMILL_PUSH(self->tracks, track));
    if (id == TMILL_MAX_LOCATIONS) refuse(source, TMILL_TOO_MANY_LOCATIONS);
    return id;
}

void tmill__name_track(tmill__source *source, uint32_t track, uint32_t name) {
    if (source->status == TMILL_OK) state_of(source)->tracks.at[track].name = name;
}

void tmill__import_value(tmill__source *source, uint32_t attribute, uint64_t value) {
    import_source *self = state_of(source);
    if (!import_check(self, TMILL_EXTEND(self->value_place, (size_t)attribute + 1) && TMILL_RESERVE(self->values, 1)))
        return;
    uint32_t *place = &self->value_place.at[attribute];
    if (*place >= self->values.count || self->values.at[*place].attribute != attribute)
        *place = (uint32_t)self->values.count++;
    self->values.at[*place] = (import_value){attribute, value};
}

/* `head` is the payload up to its attributes. */
static void add(tmill__source *source, uint32_t id, int64_t start, int64_t end, const uint64_t *head, size_t words) {
    import_source *self = state_of(source);
    if (source->status != TMILL_OK) return;
    assert(id < self->tracks.count);
    import_track *track = &self->tracks.at[id];
    import_queue *queue = *head == IMPORT_HALF_BEGIN || *head == IMPORT_HALF_END ? &track->halves : &track->items;
    if (end < start) {
        tmill__warn(&source->trace->diagnostics, TMILL_WARN_BACKWARDS, 1, 0, (uint64_t)start,
                    "a call that ends before its start at %" PRId64 " ns", start);
        end = start;
    }
    size_t most = (words + 1 + 2 * self->values.count) * TMILL_VARINT_MAX;
    uint8_t *payload = (uint8_t *)tmill__buffer_room(&self->payloads, most), *out = payload;
    if (!import_check(self, payload && TMILL_RESERVE(queue->held, 1))) return;
    for (size_t i = 0; i < words; i++) out = tmill__put_varint(out, head[i]);
    out = tmill__put_varint(out, self->values.count);
    for (const import_value *at = self->values.at; self->values.count; at++, self->values.count--)
        out = tmill__put_varint(tmill__put_varint(out, at->attribute), at->value);
    queue->held.at[queue->held.count++] = (import_item){start, (uint64_t)end - (uint64_t)start,
                                                        (uint32_t)self->payloads.count, (uint32_t)(out - payload)};
    self->payloads.count += (size_t)(out - payload);
    self->owners.at[track->owner].events++;
    self->first = TMILL_MIN(self->first, start);
    self->last = TMILL_MAX(self->last, end);
    if (start || end) self->first_not_zero = TMILL_MIN(self->first_not_zero, start ? start : end);
    /* A spill visits every track, so with very many it waits longer. */
    if (++self->held_items * sizeof(import_item) + self->payloads.count > MOST_HELD_BYTES + 64 * self->tracks.count)
        tmill__spill_queues(self);
}

void tmill__import_call(tmill__source *source, uint32_t track, int64_t start, int64_t end, uint32_t region) {
    add(source, track, start, end, (uint64_t[]){IMPORT_ENTER, region}, 2);
}

void tmill__import_begin(tmill__source *source, uint32_t track, int64_t time, uint64_t key, uint32_t region) {
    add(source, track, time, time, (uint64_t[]){IMPORT_HALF_BEGIN, region, key}, 3);
}

void tmill__import_end(tmill__source *source, uint32_t track, int64_t time, uint64_t key) {
    add(source, track, time, time, (uint64_t[]){IMPORT_HALF_END, 0, key}, 3);
}

void tmill__import_instant(tmill__source *source, uint32_t track, int64_t time, uint32_t name) {
    add(source, track, time, time, (uint64_t[]){IMPORT_INSTANT, name}, 2);
}

void tmill__import_sample(tmill__source *source, uint32_t track, int64_t time, uint32_t counter, uint64_t bits) {
    add(source, track, time, time, (uint64_t[]){IMPORT_SAMPLE, counter, bits}, 3);
}

void tmill__import_flow(tmill__source *source, uint32_t track, int64_t time, uint32_t name, tmill__flow_point point,
                        uint64_t id) {
    static const char *const names[] = {"flow_start", "flow_step", "flow_end"};
    uint32_t attribute =
        tmill__import_attribute(source, tmill__import_text(source, names[point]), TMILL_VALUE_TYPE_UINT64);
    tmill__import_value(source, attribute, id);
    tmill__import_instant(source, track, time, name);
}

void tmill__import_collective(tmill__source *source, uint32_t track, int64_t start, int64_t end, uint32_t region,
                              const tmill__imported_collective *collective) {
    import_source *self = state_of(source);
    const uint64_t head[] = {IMPORT_COLLECTIVE,     region,           collective->communicator,
                             collective->operation, collective->sent, collective->received};
    if (source->status != TMILL_OK) return;
    uint64_t use = (uint64_t)self->tracks.at[track].owner << 32 | collective->communicator;
    import_check(self, tmill__map_put(&self->communicators, use, 0));
    add(source, track, start, end, head, TMILL_COUNT(head));
}

void tmill__start_source(import_source *self) {
    self->public.rank = self->public.host = TMILL_NONE32;
    self->public.gpu_paradigm = TMILL_PARADIGM_CUDA;
    self->first = self->first_not_zero = INT64_MAX;
    self->last = INT64_MIN;
    uint32_t main_process = intern_owner(self, TMILL_NONE64, 0);
    assert(main_process == TMILL_MAIN_PROCESS);
}

void tmill__free_source_names(import_source *self) {
    tmill__pool_free(&self->strings);
    tmill__pool_free(&self->names);
    tmill__pool_free(&self->owner_keys);
    tmill__pool_free(&self->track_keys);
    tmill__map_free(&self->communicators);
}

void tmill__free_source(import_source *self) {
    tmill__free_source_names(self);
    for (size_t i = 0; i < self->tracks.count; i++) {
        free(self->tracks.at[i].items.held.at);
        free(self->tracks.at[i].items.runs.at);
        free(self->tracks.at[i].halves.held.at);
        free(self->tracks.at[i].halves.runs.at);
    }
    for (size_t i = 0; i < self->lanes.count; i++) free(self->lanes.at[i].chunks.at);
    free(self->lanes.at);
    free(self->tracks.at);
    free(self->owners.at);
    free(self->values.at);
    free(self->value_place.at);
    free(self->payloads.at);
    free(self->string_ids);
    free(self->name_ids);
    tmill__map_free(&self->communicator_ids);
}
