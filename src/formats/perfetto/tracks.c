/* What definitions become: the tracks of processes, threads and counters, categories and markers. */
#include "formats/perfetto/timeline.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

uint32_t tmill__region_category(tmill__timeline_encoder *self, uint32_t region) {
    const tmill__def_region *def = tmill__defs_find(&self->trace->defs, TMILL_DEF_REGION, region);
    if (!def || def->paradigm == TMILL_PARADIGM_UNKNOWN || def->paradigm == TMILL_PARADIGM_NONE) return TMILL_ABSENT;
    return tmill__enum_text(&self->texts, TMILL_IS_PARADIGM, def->paradigm);
}

static void add_name(tmill__timeline_encoder *self, tmill__buffer *out, tmill__meaning space, uint64_t id) {
    tmill__spare spare;
    tmill__add_utf8(out, tmill__trace_name(self->trace, space, id, spare));
}

void tmill__timeline_add_tracks(tmill__timeline_encoder *self) {
    const tmill__locations *locations = &self->all->run->selection->locations;
    tmill__map pid_of = {0};
    tmill__buffer name = {0};
    for (size_t i = 0; i < locations->count; i++) {
        const tmill__location *location = self->location = locations->at[i];
        uint64_t process = tmill__process_of(&self->trace->defs, location->def);
        uint32_t pid = tmill__map_get(&pid_of, process);
        self->all->pids[location->index] = pid == TMILL_ABSENT ? tmill__tid(location) : pid;
        if (pid == TMILL_ABSENT) {
            self->failed |= !tmill__map_put(&pid_of, process, tmill__tid(location));
            add_name(self, &name, TMILL_IS_LOCATION_GROUP, process);
            self->all->encoding->add_process(self, tmill__buffer_string(&name));
            name.count = 0;
        }
        if (location->def->location_group != process) {
            add_name(self, &name, TMILL_IS_LOCATION_GROUP, location->def->location_group);
            tmill__buffer_text(&name, ": ");
        }
        add_name(self, &name, TMILL_IS_LOCATION, location->id);
        self->all->encoding->add_thread(self, tmill__buffer_string(&name));
        name.count = 0;
    }
    self->failed |= name.failed;
    tmill__map_free(&pid_of);
    free(name.at);
}

static void add_argument(tmill__timeline_encoder *self, const char *name, tmill__argument_type holds, uint64_t bits) {
    tmill__argument argument = {tmill__word_text(&self->texts, name), holds, bits};
    self->failed |= !TMILL_PUSH(self->arguments, argument);
}

void tmill__timeline_add_markers(tmill__timeline_encoder *self) {
    const tmill__selection *selection = self->all->run->selection;
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_marker *marker = NULL;
    for (size_t next = 0; (marker = tmill__defs_next(defs, TMILL_DEF_MARKER, &next));) {
        const tmill__def_marker_definition *kind = tmill__defs_find(defs, TMILL_DEF_MARKER_DEFINITION, marker->marker);
        const tmill__location *location = marker->scope_type == TMILL_MARKER_SCOPE_LOCATION
                                              ? tmill__trace_location(self->trace, marker->scope)
                                              : NULL;
        if (marker->time < selection->from || marker->time > selection->until) continue;
        if (location && !self->all->pids[location->index]) continue;
        tmill__timeline_switch_to(self, location);
        add_argument(self, "text", TMILL_ARGUMENT_TEXT,
                     tmill__text(&self->texts, tmill__defs_text(defs, marker->text)));
        if (kind) {
            add_argument(self, "group", TMILL_ARGUMENT_TEXT,
                         tmill__text(&self->texts, tmill__defs_text(defs, kind->group)));
            add_argument(self, "severity", TMILL_ARGUMENT_TEXT,
                         tmill__enum_text(&self->texts, TMILL_IS_SEVERITY, kind->severity));
        }
        if (marker->duration)
            add_argument(self, "duration", TMILL_ARGUMENT_SIGNED,
                         (uint64_t)tmill__span_ns(&self->trace->clock, marker->duration));
        self->all->encoding->instant(self, tmill__timeline_time(self, marker->time),
                                     tmill__name_text(&self->texts, TMILL_IS_MARKER, marker->marker), 0, false);
        self->arguments.count = 0;
    }
}

/* A counter is named after its metric member. Its scope is added if that is not its own location, and its id if the
 * name is taken. */
static void name_counter(tmill__timeline_encoder *self, uint64_t metric, uint64_t position, tmill__buffer *name) {
    static const tmill__meaning scopes[] = {TMILL_IS_LOCATION, TMILL_IS_LOCATION_GROUP, TMILL_IS_NODE, TMILL_IS_GROUP};
    const tmill__def_metric_instance *instance =
        tmill__defs_find(&self->trace->defs, TMILL_DEF_METRIC_INSTANCE, metric);
    tmill__pool *taken = &self->track->counter_names;
    tmill__spare spare;
    tmill__add_utf8(name, tmill__sample_name(&self->trace->defs, metric, position, spare));
    if (instance && instance->metric_scope < TMILL_COUNT(scopes) &&
        (instance->metric_scope != TMILL_METRIC_SCOPE_LOCATION || instance->scope != self->location->id)) {
        tmill__buffer_text(name, " of ");
        add_name(self, name, scopes[instance->metric_scope], instance->scope);
    }
    if (tmill__pool_find(taken, name->at, name->count) != TMILL_ABSENT)
        tmill__buffer_format(name, " <%" PRIu64 ".%" PRIu64 ">", metric, position);
    self->failed |= name->failed || tmill__pool_add(taken, name->at, name->count) == TMILL_ABSENT;
}

static void find_scale(const tmill__def_metric_member *member, tmill__counter_track *counter) {
    double exponent = (double)(int64_t)member->exponent; /* a division gives 0.3 for 3 tenths, and a product does not */
    *(exponent < 0 ? &counter->divisor : &counter->factor) =
        pow(member->base == TMILL_BASE_BINARY ? 2 : 10, fabs(exponent));
}

/* Returns the new counter's number, or TMILL_NOT_CHOSEN. */
static uint32_t add_counter(tmill__timeline_encoder *self, uint64_t metric, uint64_t position) {
    if (tmill__sample_text(&self->texts, metric, position) == TMILL_NOT_CHOSEN) return TMILL_NOT_CHOSEN;
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    const tmill__def_metric_member *member =
        members && position < members->count ? tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[position])
                                             : NULL;
    const char *stored_unit = member ? tmill__defs_string(defs, member->unit) : NULL;
    tmill__timeline_track *track = self->track;
    tmill__counter_track counter = {(uint32_t)track->counters.count, 1, 1, track->openings.count, 0};
    tmill__buffer name = {0}, unit = {0};
    name_counter(self, metric, position, &name);
    if (stored_unit) tmill__add_utf8(&unit, stored_unit);
    if (member) find_scale(member, &counter);
    self->all->encoding->add_counter(self, &counter, tmill__buffer_string(&name), tmill__buffer_string(&unit));
    counter.size = track->openings.count - counter.at;
    self->failed |= unit.failed || track->openings.failed || !TMILL_PUSH(track->counters, counter) ||
                    !tmill__map_put(&track->counter_of, metric << 8 | position, counter.number);
    free(name.at);
    free(unit.at);
    return self->failed ? TMILL_NOT_CHOSEN : counter.number;
}

void tmill__timeline_add_samples(tmill__timeline_encoder *self, const tmill__ev_metric *sample, uint64_t time) {
    for (uint64_t i = 0; i < sample->count; i++) {
        uint32_t number = tmill__map_get(&self->track->counter_of, sample->metric << 8 | i);
        if (TMILL_UNLIKELY(number == TMILL_ABSENT)) number = add_counter(self, sample->metric, i);
        if (number == TMILL_NOT_CHOSEN) continue;
        const tmill__counter_track *counter = &self->track->counters.at[number];
        int64_t integer = 0;
        double value = 0;
        bool real = tmill__value_number(sample->items[2 * i], sample->items[2 * i + 1], &integer, &value) !=
                        TMILL_NUMBER_INTEGER ||
                    counter->factor != counter->divisor;
        self->all->encoding->sample(self, counter, time, real,
                                    real ? tmill__real_bits(value * counter->factor / counter->divisor)
                                         : (uint64_t)integer);
    }
}
