/* Tracks form a tree. A thread's track becomes that thread, and any other with slices a location of the nearest process
 * above it. A counter's samples go to the thread that is its parent, or else to its process's location for counters. */
#include "formats/perfetto/read/reader.h"

#include "model/limits.h"

enum { DEEPEST_TRACK = 64 };

uint32_t tmill__find_perfetto_track(perfetto_reader *self, uint64_t uuid) {
    tmill__source *source = self->source;
    uint32_t index = tmill__map_get(&self->track_ids, uuid);
    if (index != TMILL_ABSENT) return index;
    if (self->tracks.count == TMILL_MAX_LOCATIONS && source->status == TMILL_OK)
        source->status = tmill__fail(source->err, TMILL_ERR_LIMIT, source->path, self->offset,
                                     "the trace has more than 4194304 tracks, which is the limit");
    index = (uint32_t)self->tracks.count;
    perfetto_track track = {.name = TMILL_NONE32, .unit = TMILL_NONE32, .multiplier = 1};
    bool ok = TMILL_PUSH(self->tracks, track) && tmill__map_put(&self->track_ids, uuid, index);
    return perfetto_check(self, ok) ? index : TMILL_ABSENT;
}

static uint32_t name_in(perfetto_reader *self, const proto_field *field, uint32_t otherwise) {
    return field->bytes.at == field->bytes.end ? otherwise : perfetto_string(self, field->bytes);
}

void tmill__describe_perfetto_process(perfetto_reader *self, tmill__unpack in, perfetto_track *track) {
    enum { PID = 1, PROCESS_NAME = 6 };
    uint32_t name = TMILL_NONE32;
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        if (field.number == PID) track->pid = (int32_t)field.value;
        if (field.number == PROCESS_NAME) name = name_in(self, &field, name);
    }
    track->is_process = true;
    if (name != TMILL_NONE32) tmill__name_owner(self->source, tmill__import_process(self->source, track->pid), name);
}

static uint32_t import_thread(tmill__source *source, const perfetto_track *track) {
    return tmill__import_track(source, tmill__import_process(source, track->pid), TMILL_THREAD_TRACK, track->tid);
}

void tmill__describe_perfetto_thread(perfetto_reader *self, tmill__unpack in, perfetto_track *track) {
    enum { PID = 1, TID = 2, THREAD_NAME = 5 };
    uint32_t name = TMILL_NONE32;
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        if (field.number == PID) track->pid = (int32_t)field.value;
        if (field.number == TID) track->tid = (int64_t)field.value;
        if (field.number == THREAD_NAME) name = name_in(self, &field, name);
    }
    track->is_thread = true;
    if (name != TMILL_NONE32) tmill__name_track(self->source, import_thread(self->source, track), name);
}

static void describe_counter(perfetto_reader *self, tmill__unpack in, perfetto_track *track) {
    enum { TYPE = 1, UNIT = 3, UNIT_MULTIPLIER = 4, IS_INCREMENTAL = 5, UNIT_NAME = 6 };
    static const char *const units[] = {"", "ns", "#", "bytes"};
    static const char *const types[] = {"", "thread_time", "thread_instruction_count"};
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        if (field.number == TYPE && field.value && field.value < TMILL_COUNT(types) && track->name == TMILL_NONE32)
            track->name = tmill__import_text(self->source, types[field.value]);
        if (field.number == UNIT && field.value < TMILL_COUNT(units))
            track->unit = tmill__import_text(self->source, units[field.value]);
        if (field.number == UNIT_NAME) track->unit = name_in(self, &field, track->unit);
        if (field.number == UNIT_MULTIPLIER && field.value) track->multiplier = (int64_t)field.value;
        if (field.number == IS_INCREMENTAL) track->is_incremental = field.value;
    }
}

/* A track may be described again, and then keeps what the new descriptor leaves out. */
void tmill__describe_perfetto_track(perfetto_reader *self, tmill__unpack descriptor) {
    enum { UUID = 1, NAME = 2, PROCESS = 3, THREAD = 4, PARENT = 5, COUNTER = 8, STATIC_NAME = 10, ATRACE_NAME = 13 };
    proto_field field;
    uint64_t uuid = 0;
    for (tmill__unpack in = descriptor; proto_next(&in, &field, &self->bad);)
        if (field.number == UUID) uuid = field.value;
    uint32_t index = self->bad ? TMILL_ABSENT : tmill__find_perfetto_track(self, uuid);
    if (index == TMILL_ABSENT) return;
    perfetto_track *track = &self->tracks.at[index];
    while (proto_next(&descriptor, &field, &self->bad)) {
        switch (field.number) {
        case NAME:
        case STATIC_NAME:
        case ATRACE_NAME: track->name = name_in(self, &field, track->name); break;
        case PARENT: track->parent = field.value; break;
        case PROCESS: tmill__describe_perfetto_process(self, field.bytes, track); break;
        case THREAD: tmill__describe_perfetto_thread(self, field.bytes, track); break;
        case COUNTER: describe_counter(self, field.bytes, track); break;
        default: break;
        }
    }
}

static const perfetto_track *described(const perfetto_reader *self, uint64_t uuid) {
    uint32_t index = tmill__map_get(&self->track_ids, uuid);
    return index == TMILL_ABSENT ? NULL : &self->tracks.at[index];
}

uint32_t tmill__perfetto_process_of(perfetto_reader *self, uint64_t uuid) {
    const perfetto_track *track = described(self, uuid);
    for (unsigned depth = 0; track && depth < DEEPEST_TRACK; depth++) {
        if (track->is_process || track->is_thread) return tmill__import_process(self->source, track->pid);
        track = track->parent ? described(self, track->parent) : NULL;
    }
    return TMILL_MAIN_PROCESS;
}

uint32_t tmill__import_perfetto_track(perfetto_reader *self, uint64_t uuid) {
    tmill__source *source = self->source;
    uint32_t index = tmill__find_perfetto_track(self, uuid);
    if (index == TMILL_ABSENT) return 0;
    perfetto_track *track = &self->tracks.at[index];
    if (track->imported) return track->imported - 1;
    uint32_t imported = track->is_thread ? import_thread(source, track)
                                         : tmill__import_track(source, tmill__perfetto_process_of(self, uuid),
                                                               TMILL_ASYNC_TRACK, index);
    if (!track->is_thread && track->name != TMILL_NONE32) tmill__name_track(source, imported, track->name);
    track->imported = imported + 1;
    return imported;
}

/* Counters below different tracks of one process may share a name, so each such parent gets a location. */
static uint32_t track_for_samples(perfetto_reader *self, uint64_t uuid, const perfetto_track *counter) {
    tmill__source *source = self->source;
    const perfetto_track *parent = counter->parent ? described(self, counter->parent) : NULL;
    if (parent && parent->is_thread) return import_thread(source, parent);
    bool is_own = parent && !parent->is_process;
    uint32_t track = tmill__import_track(source, tmill__perfetto_process_of(self, uuid), TMILL_COUNTER_TRACK,
                                         is_own ? parent - self->tracks.at + 1 : 0);
    if (!is_own) tmill__name_track(source, track, tmill__import_text(source, "Counters"));
    if (is_own && parent->name != TMILL_NONE32) tmill__name_track(source, track, parent->name);
    return track;
}

void tmill__import_perfetto_sample(perfetto_reader *self, const perfetto_sequence *sequence, uint64_t uuid,
                                   int64_t time, bool real, uint64_t bits) {
    tmill__source *source = self->source;
    uint32_t index = tmill__find_perfetto_track(self, uuid);
    if (index == TMILL_ABSENT) return;
    perfetto_track *track = &self->tracks.at[index];
    if (!track->is_incremental || track->generation != sequence->generation) track->total = 0, track->real_total = 0;
    track->generation = sequence->generation;
    if (real) {
        double value = tmill__real(bits) * (double)track->multiplier;
        track->real_total = track->is_incremental ? track->real_total + value : value;
    } else {
        track->total += bits * (uint64_t)track->multiplier;
    }
    if (track->name == TMILL_NONE32) track->name = tmill__import_format(source, "Counter %u", index);
    uint32_t counter = tmill__import_counter(source, track->name, track->unit,
                                             real ? TMILL_VALUE_TYPE_DOUBLE : TMILL_VALUE_TYPE_INT64);
    tmill__import_sample(source, track_for_samples(self, uuid, track), time, counter,
                         real ? tmill__real_bits(track->real_total) : track->total);
}
