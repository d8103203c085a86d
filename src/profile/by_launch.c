/* A profile with kernels and copies under their launches.
 *
 * A stream's outermost calls are counted again, by the call path of their launch. These parts take the place of the
 * stream's entry for a kernel if they add up to it, which they do unless the kernel holds other calls. A measure that
 * adds up is shared out over the parts by their time. */
#include "profile/by_launch.h"

typedef struct {
    tmill__visits visits; /* whose node is the launch's, in the paths */
    uint32_t next;        /* of the same stream and kernel, or TMILL_ABSENT */
} launch_part;

typedef struct {
    const tmill__profile *profile;
    tmill__profile *copy;
    tmill__paths paths;
    TMILL_ARRAY(launch_part) parts;
    tmill__map first_parts, places;  /* by stream and kernel; by the first of its parts to be met, and launch */
    uint32_t *of_profile, *of_paths; /* the copy's node for each of theirs, or 0 */
    TMILL_ARRAY(uint32_t) way;
} profile_copier;

static bool add_part(profile_copier *self, const tmill__device_work *work, uint32_t launch, uint64_t time) {
    const uint64_t key = (uint64_t)work->location << 32 | tmill__profile_region(self->profile, work->region);
    const uint32_t fresh = (uint32_t)self->parts.count, known = tmill__map_get(&self->first_parts, key);
    const uint32_t first = known == TMILL_ABSENT ? fresh : known;
    uint32_t place = tmill__map_get(&self->places, (uint64_t)first << 32 | launch);
    if (place == TMILL_ABSENT) {
        const launch_part part = {{launch, work->location, .min = UINT64_MAX},
                                  first == fresh ? TMILL_ABSENT : self->parts.at[first].next};
        if (!TMILL_PUSH(self->parts, part) || !tmill__map_put(&self->first_parts, key, first) ||
            !tmill__map_put(&self->places, (uint64_t)first << 32 | launch, place = fresh))
            return false;
        if (first != fresh) self->parts.at[first].next = fresh;
    }
    tmill__visits *visits = &self->parts.at[place].visits;
    visits->count++;
    visits->exclusive = visits->inclusive += time;
    visits->min = TMILL_MIN(visits->min, time);
    visits->max = TMILL_MAX(visits->max, time);
    return true;
}

static bool count_parts(profile_copier *self, tmill__launches *launches, uint32_t process) {
    const tmill__selection *selection = self->paths.selection;
    tmill__work_reader reader;
    tmill__device_work work;
    bool ok = true;
    tmill__open_work(launches, process, &reader);
    while (ok && tmill__read_work(&reader, &work)) {
        const tmill__gpu_call *launch = tmill__launch_of(&reader, &work);
        const uint64_t from = TMILL_MAX((uint64_t)work.start, selection->from),
                       until = TMILL_MIN((uint64_t)work.end, selection->until);
        if (work.is_outermost && from <= until)
            ok = add_part(self, &work, launch ? self->paths.facts.at[launch->node].shown : 0, until - from);
    }
    tmill__close_work(&reader);
    return ok;
}

static uint32_t copy_path(profile_copier *self, const tmill__call_tree *tree, uint32_t *found, uint32_t node) {
    for (uint32_t above = node; above && !found[above]; above = tree->nodes.at[above].parent)
        self->copy->failed |= !TMILL_PUSH(self->way, above);
    while (self->way.count) {
        const uint32_t next = self->way.at[--self->way.count];
        found[next] = tmill__profile_child(self->copy, found[tree->nodes.at[next].parent], tree->nodes.at[next].region);
    }
    return found[node];
}

/* The first of the parts that stand for a location's visits, or TMILL_ABSENT if those stay where they are. */
static uint32_t parts_of(const profile_copier *self, const tmill__visits *visits) {
    const tmill__node *node = &self->profile->tree.nodes.at[visits->node];
    if (node->depth != 1 || visits->inclusive != visits->exclusive) return TMILL_ABSENT;
    const uint32_t first = tmill__map_get(&self->first_parts, (uint64_t)visits->location << 32 | node->region);
    uint64_t time = 0;
    for (uint32_t at = first; at != TMILL_ABSENT; at = self->parts.at[at].next)
        time += self->parts.at[at].visits.inclusive;
    return time == visits->inclusive ? first : TMILL_ABSENT;
}

static uint32_t node_of_part(profile_copier *self, uint32_t part, uint32_t kernel) {
    return tmill__profile_child(self->copy,
                                copy_path(self, &self->paths.tree, self->of_paths, self->parts.at[part].visits.node),
                                self->profile->tree.nodes.at[kernel].region);
}

/* Takes `fraction` of what is left of a measure out of it. Extremes, and what gives a gauge's mean, hold for each part.
 */
static uint64_t take_share(const tmill__profile *profile, tmill__measure *left, double fraction) {
    const tmill__counter *counter =
        left->measure < TMILL_FIRST_COUNTER
            ? NULL
            : &profile->counters.at[(left->measure - TMILL_FIRST_COUNTER) / TMILL_COUNTER_MEASURES];
    if (fraction >= 1 ||
        (counter && (counter->absolute || (left->measure - TMILL_FIRST_COUNTER) % TMILL_COUNTER_MEASURES)))
        return left->value;
    if (counter && counter->type == TMILL_VALUE_TYPE_DOUBLE) {
        const double whole = tmill__real(left->value);
        left->value = tmill__real_bits(whole - whole * fraction);
        return tmill__real_bits(whole * fraction);
    }
    const uint64_t share = (uint64_t)(int64_t)((double)(int64_t)left->value * fraction);
    left->value -= share;
    return share;
}

static bool copy_location(profile_copier *self, uint32_t location) {
    const tmill__location_profile *own = &self->profile->locations[location];
    tmill__location_profile *out = &self->copy->locations[location];
    tmill__map moved = {0}; /* node -> the place of its visits */
    bool ok = true;
    for (uint32_t i = 0; ok && i < own->visits.count; i++) {
        tmill__visits visits = own->visits.at[i];
        const uint32_t kernel = visits.node, first = parts_of(self, &visits);
        if (first == TMILL_ABSENT) visits.node = copy_path(self, &self->profile->tree, self->of_profile, visits.node);
        ok = first == TMILL_ABSENT ? TMILL_PUSH(out->visits, visits) : tmill__map_put(&moved, kernel, i);
        for (uint32_t at = first; ok && at != TMILL_ABSENT; at = self->parts.at[at].next) {
            visits = self->parts.at[at].visits;
            visits.node = node_of_part(self, at, kernel);
            ok = TMILL_PUSH(out->visits, visits);
        }
    }
    for (size_t i = 0; ok && i < own->measures.count; i++) {
        tmill__measure left = own->measures.at[i];
        const uint32_t place = tmill__map_get(&moved, left.node);
        if (place == TMILL_ABSENT) {
            left.node = copy_path(self, &self->profile->tree, self->of_profile, left.node);
            ok = TMILL_PUSH(out->measures, left);
            continue;
        }
        uint64_t time_left = own->visits.at[place].inclusive;
        for (uint32_t at = parts_of(self, &own->visits.at[place]); ok && at != TMILL_ABSENT;
             at = self->parts.at[at].next) {
            const uint64_t time = self->parts.at[at].visits.inclusive;
            const uint64_t value =
                take_share(self->profile, &left, time < time_left ? (double)time / (double)time_left : 1);
            ok = TMILL_PUSH(out->measures,
                            (tmill__measure){node_of_part(self, at, left.node), location, left.measure, value});
            if (!(time_left -= time)) break;
        }
    }
    tmill__map_free(&moved);
    return ok;
}

tmill_status tmill__profile_by_launch(const tmill__run *run, const tmill__profile *profile, tmill__profile *copy,
                                      tmill_error *err) {
    profile_copier self = {.profile = profile, .copy = copy};
    tmill__launches launches = {0};
    bool ok = tmill__paths_init(&self.paths, run->selection);
    ok &= tmill__profile_init(copy, profile->trace);
    tmill_status status = ok ? tmill__find_launches(run, &self.paths, 0, &launches, err) : TMILL_OK;
    self.of_profile = calloc(profile->tree.nodes.count, sizeof *self.of_profile);
    self.of_paths = calloc(self.paths.tree.nodes.count + 1, sizeof *self.of_paths);
    ok = ok && status == TMILL_OK && self.of_profile && self.of_paths;
    copy->counters.count = 0;
    for (size_t i = 0; ok && i < profile->counters.count; i++) ok = TMILL_PUSH(copy->counters, profile->counters.at[i]);
    for (uint32_t i = 0; ok && i < launches.processes.count; i++) ok = count_parts(&self, &launches, i);
    if (ok) status = tmill__store_status(&launches.store, err);
    for (uint32_t i = 0; ok && i < profile->trace->locations.count; i++) ok = copy_location(&self, i);
    tmill__launches_free(&launches);
    tmill__paths_free(&self.paths);
    tmill__map_free(&self.first_parts);
    tmill__map_free(&self.places);
    void *const arrays[] = {self.parts.at, self.of_profile, self.of_paths, self.way.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    return status == TMILL_OK && !ok ? tmill__no_memory(err) : status;
}
