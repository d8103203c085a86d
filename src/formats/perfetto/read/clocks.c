/* A snapshot reads several clocks at one moment. Each reading is kept with the trace's time at that moment, which comes
 * from the trace's own clock if the snapshot has it, or else through a clock that an earlier snapshot tied to it. A
 * stamp is converted by the last reading at or before it. A system clock that no snapshot ties is taken as it is.
 *
 * Sums wrap around, and a time that comes out negative is refused. */
#include "formats/perfetto/read/reader.h"

enum { FIRST_SEQUENCE_CLOCK = 64, FIRST_GLOBAL_CLOCK = 128 };

typedef struct {
    uint64_t id, stamp, unit;
    bool is_incremental;
} clock_reading;

static bool is_of_sequence(uint64_t id) { return id >= FIRST_SEQUENCE_CLOCK && id < FIRST_GLOBAL_CLOCK; }

static uint64_t key_of(uint64_t sequence, uint64_t id) {
    return (is_of_sequence(id) ? sequence << 32 : 0) | (uint32_t)id;
}

static perfetto_clock *find_clock(const perfetto_reader *self, uint64_t sequence, uint64_t id) {
    uint32_t index = tmill__map_get(&self->clock_ids, key_of(sequence, id));
    return index == TMILL_ABSENT || !self->clocks.at[index].readings.count ? NULL : &self->clocks.at[index];
}

static uint64_t convert(const perfetto_clock *clock, uint64_t nanoseconds) {
    size_t low = 0, high = clock->readings.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(clock->readings.at[middle].own <= (int64_t)nanoseconds ? &low : &high) = middle;
    }
    return nanoseconds - (uint64_t)clock->readings.at[low].own + (uint64_t)clock->readings.at[low].trace;
}

bool tmill__perfetto_time(perfetto_reader *self, uint64_t sequence, uint64_t id, uint64_t stamp, int64_t *time) {
    perfetto_clock *clock = id ? find_clock(self, sequence, id) : NULL;
    if (clock) {
        clock->latest = stamp * clock->unit + (clock->is_incremental ? clock->latest : 0);
        stamp = convert(clock, clock->latest);
    }
    *time = (int64_t)stamp;
    return *time >= 0 && (clock || id < FIRST_SEQUENCE_CLOCK);
}

static bool next_reading(perfetto_reader *self, tmill__unpack *snapshot, clock_reading *reading) {
    enum { CLOCKS = 1, CLOCK_ID = 1, TIMESTAMP = 2, IS_INCREMENTAL = 3, UNIT_MULTIPLIER_NS = 4 };
    for (proto_field outer, field; proto_next(snapshot, &outer, &self->bad);) {
        if (outer.number != CLOCKS) continue;
        *reading = (clock_reading){.unit = 1};
        while (proto_next(&outer.bytes, &field, &self->bad)) {
            if (field.number == CLOCK_ID) reading->id = (uint32_t)field.value;
            if (field.number == TIMESTAMP) reading->stamp = field.value;
            if (field.number == IS_INCREMENTAL) reading->is_incremental = field.value;
            if (field.number == UNIT_MULTIPLIER_NS && field.value) reading->unit = field.value;
        }
        return true;
    }
    return false;
}

/* A sequence's clock needs only its latest reading. A clock that has been set back starts again. */
static void keep_reading(perfetto_reader *self, uint64_t sequence, const clock_reading *reading, uint64_t now) {
    uint64_t key = key_of(sequence, reading->id);
    uint32_t index = tmill__map_get(&self->clock_ids, key);
    if (index == TMILL_ABSENT) {
        index = (uint32_t)self->clocks.count;
        bool ok = TMILL_PUSH(self->clocks, (perfetto_clock){0}) && tmill__map_put(&self->clock_ids, key, index);
        if (!perfetto_check(self, ok)) return;
    }
    perfetto_clock *clock = &self->clocks.at[index];
    clock->unit = reading->unit;
    clock->is_incremental = reading->is_incremental;
    clock->latest = reading->stamp * reading->unit;
    perfetto_reading kept = {(int64_t)clock->latest, (int64_t)now};
    size_t count = clock->readings.count;
    if (is_of_sequence(reading->id) || (count && clock->readings.at[count - 1].own > kept.own))
        clock->readings.count = 0;
    perfetto_check(self, TMILL_PUSH(clock->readings, kept));
}

void tmill__read_clock_snapshot(perfetto_reader *self, uint64_t sequence, tmill__unpack snapshot, bool preview) {
    enum { PRIMARY_TRACE_CLOCK = 2 };
    enum { UNKNOWN, BY_UNTIED_CLOCK, BY_TIED_CLOCK, BY_TRACE_CLOCK } best = UNKNOWN;
    clock_reading reading;
    proto_field field;
    uint64_t now = 0;
    for (tmill__unpack in = snapshot; preview && !self->clocks.count && proto_next(&in, &field, &self->bad);)
        if (field.number == PRIMARY_TRACE_CLOCK && field.value) self->trace_clock = field.value;
    for (tmill__unpack in = snapshot; best != BY_TRACE_CLOCK && next_reading(self, &in, &reading);) {
        const perfetto_clock *tied = is_of_sequence(reading.id) ? NULL : find_clock(self, sequence, reading.id);
        uint64_t nanoseconds = reading.stamp * reading.unit;
        if (reading.id == self->trace_clock)
            best = BY_TRACE_CLOCK, now = nanoseconds;
        else if (tied && best < BY_TIED_CLOCK)
            best = BY_TIED_CLOCK, now = convert(tied, nanoseconds);
        else if (reading.id < FIRST_SEQUENCE_CLOCK && best == UNKNOWN)
            best = BY_UNTIED_CLOCK, now = nanoseconds;
    }
    if (self->bad || best == UNKNOWN || (preview && best != BY_TRACE_CLOCK)) return;
    for (tmill__unpack in = snapshot; next_reading(self, &in, &reading);)
        if (!preview || (!is_of_sequence(reading.id) && !find_clock(self, sequence, reading.id)))
            keep_reading(self, sequence, &reading, now);
}
