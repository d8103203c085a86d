/* Makes the trace's definitions from those of its sources, in the order of their ranks, so that the ids do not depend
 * on which file was read first.
 *
 * Ranks are stated as Score-P states MPI's: a group of type COMM_LOCATIONS has the first thread of each, and a
 * communicator lists ranks. A rank whose file is absent has no location in that group, and is in no communicator. */
#include "formats/common/builder.h"
#include "formats/common/import/state.h"
#include "formats/common/task_attributes.h"

#include <inttypes.h>
#include <stdio.h>

/* A rank's use of a communicator. */
typedef struct {
    uint32_t name, rank; /* the name is the trace's string */
    import_source *source;
    uint32_t local_name;
} membership;

typedef struct {
    import_trace *import;
    tmill__builder builder;
    tmill_error *err;
    uint32_t groups;
    tmill__words world; /* by rank: its first location plus 1, or 0 */
    TMILL_ARRAY(membership) memberships;
    tmill__buffer text;
} definer;

static const struct {
    const char *before, *after; /* its number, in a track's name */
    uint8_t location_type;
} track_kinds[TMILL_TRACK_KINDS] = {
    [TMILL_THREAD_TRACK] = {"Thread ", "", TMILL_LOCATION_TYPE_CPU_THREAD},
    [TMILL_TASK_TRACK] = {TMILL_TASK_THREAD, "", TMILL_LOCATION_TYPE_CPU_THREAD},
    [TMILL_ASYNC_TRACK] = {"Async ", "", TMILL_LOCATION_TYPE_CPU_THREAD},
    [TMILL_STREAM_TRACK] = {"Stream ", "", TMILL_LOCATION_TYPE_ACCELERATOR_STREAM},
    [TMILL_ANNOTATION_TRACK] = {"Stream ", " annotations", TMILL_LOCATION_TYPE_ACCELERATOR_STREAM},
    [TMILL_SYNC_TRACK] = {"Stream ", " waits", TMILL_LOCATION_TYPE_ACCELERATOR_STREAM},
    [TMILL_COUNTER_TRACK] = {"Counters ", "", TMILL_LOCATION_TYPE_METRIC}};

/* No run is silent for months. So if all times but 0 lie that far away, and close together, the run starts with them,
 * and the engine treats the zeros as stray. */
static int64_t start_of_run(const import_source *source) {
    const int64_t month = (int64_t)30 * 24 * 3600 * TMILL_NS_PER_SECOND, next = source->first_not_zero;
    const bool is_stray = !source->first && !source->public.time_base && next > month && source->last > next &&
                          source->last - next < next / 1000;
    return is_stray ? next : source->first;
}

static tmill_status define_clock(definer *self) {
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < self->import->sources.count; i++) {
        const import_source *source = &self->import->sources.at[i];
        int64_t from = 0, until = 0;
        if (source->first > source->last) continue;
        if (__builtin_add_overflow(start_of_run(source), source->public.time_base, &from) ||
            __builtin_add_overflow(source->last, source->public.time_base, &until))
            return tmill__fail(self->err, TMILL_ERR_LIMIT, source->public.path, TMILL_NO_OFFSET,
                               "with their base, the times pass 2^63 nanoseconds, which is the limit");
        first = TMILL_MIN(first, from);
        last = TMILL_MAX(last, until);
    }
    if (first > last) first = last = 0;
    int64_t origin = TMILL_MIN(first, 0);
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, origin);
    if (origin) tmill__define_property(&self->builder, TMILL_TASK_ORIGIN, text);
    tmill__define_clock(&self->builder, TMILL_NS_PER_SECOND, (uint64_t)(first - origin),
                        (uint64_t)last - (uint64_t)first);
    for (size_t i = 0; i < self->import->sources.count; i++)
        self->import->sources.at[i].tick_of_zero =
            (uint64_t)self->import->sources.at[i].public.time_base - (uint64_t)origin;
    return TMILL_OK;
}

static bool define_names(definer *self, import_source *source) {
    tmill__builder *builder = &self->builder;
    uint32_t strings = tmill__pool_count(&source->strings), names = tmill__pool_count(&source->names);
    source->string_ids = calloc((size_t)strings + 1, sizeof *source->string_ids);
    source->name_ids = calloc((size_t)names + 1, sizeof *source->name_ids);
    if (!source->string_ids || !source->name_ids) return false;
    for (uint32_t i = 0; i < strings; i++)
        source->string_ids[i] = tmill__define_string(builder, tmill__pool_text(&source->strings, i));
    for (uint32_t i = 0; i < names; i++) {
        import_name name;
        memcpy(&name, tmill__pool_text(&source->names, i), sizeof name);
        const char *text = tmill__pool_text(&source->strings, name.name);
        const char *detail = name.detail == TMILL_NONE32 ? "" : tmill__pool_text(&source->strings, name.detail);
        uint32_t id = 0;
        if (name.space == TMILL_IS_REGION) {
            unsigned paradigm = name.paradigm == TMILL_PARADIGM_CUDA ? source->public.gpu_paradigm : name.paradigm;
            id = tmill__define_region(builder, text, detail, name.type, paradigm);
        } else if (name.space == TMILL_IS_ATTRIBUTE) {
            id = tmill__define_attribute(builder, text, "", name.type);
        } else {
            tmill__def_metric_member member = {TMILL_NEW_ID,
                                               source->string_ids[name.name],
                                               tmill__define_string(builder, ""),
                                               TMILL_METRIC_TYPE_OTHER,
                                               TMILL_METRIC_MODE_ABSOLUTE_POINT,
                                               name.type,
                                               .base = TMILL_BASE_DECIMAL};
            member.unit = tmill__define_string(builder, detail);
            id = tmill__define_metric(builder, member, TMILL_OCCURRENCE_ASYNCHRONOUS);
        }
        source->name_ids[i] = (struct import_id){id, name.type};
    }
    return true;
}

/* Hands what belongs to TMILL_MAIN_PROCESS to the process with the most events, and gives that the source's rank. */
static void find_main_process(import_source *source) {
    import_owner *owners = source->owners.at;
    uint32_t best = TMILL_MAIN_PROCESS;
    for (uint32_t i = 1; i < source->owners.count; i++)
        if (owners[i].process == i && owners[i].events > (best ? owners[best].events : 0)) best = i;
    for (uint32_t i = 0; i < source->owners.count; i++)
        if (owners[i].process == TMILL_MAIN_PROCESS) owners[i].process = best;
    if (owners[best].rank == TMILL_NONE32) owners[best].rank = source->public.rank;
}

static uint32_t owner_of(const import_lane *lane) {
    uint32_t owner = lane->source->tracks.at[lane->track].owner;
    return owner == TMILL_MAIN_PROCESS ? lane->source->owners.at[owner].process : owner;
}

/* A process's own threads come first, led by the one that has its number. Then comes what was handed to it, and then
 * its devices. */
static int by_place(const void *left, const void *right) {
    const import_lane *lanes[] = {left, right};
    enum { KEYS = 10 };
    int64_t keys[2][KEYS];
    for (size_t i = 0; i < 2; i++) {
        const import_track *track = &lanes[i]->source->tracks.at[lanes[i]->track];
        const import_owner *owners = lanes[i]->source->owners.at, *owner = &owners[owner_of(lanes[i])];
        const import_owner *process = &owners[owner->process];
        const int64_t key[KEYS] = {
            process->rank,  process->number,
            owner->process, owner != process,
            owner->number,  track->owner == TMILL_MAIN_PROCESS,
            track->kind,    track->kind == TMILL_THREAD_TRACK && track->number != process->number,
            track->number,  lanes[i]->number};
        memcpy(keys[i], key, sizeof key);
    }
    for (size_t i = 0; i < KEYS; i++)
        if (keys[0][i] != keys[1][i]) return TMILL_ORDER(keys[0][i], keys[1][i]);
    return TMILL_ORDER(lanes[0]->track, lanes[1]->track);
}

static uint32_t take_text(definer *self) {
    uint32_t string = tmill__define_string(&self->builder, tmill__buffer_string(&self->text));
    self->builder.defs->failed |= self->text.failed;
    self->text.count = 0;
    return string;
}

static uint32_t define_owner(definer *self, import_source *source, import_owner *owner, uint32_t creator) {
    if (owner->group) return owner->group - 1;
    bool is_process = creator == TMILL_NONE32;
    uint32_t node = tmill__define_machine(&self->builder), host = source->public.host;
    if (host != TMILL_NONE32) node = tmill__define_node(&self->builder, tmill__pool_text(&source->strings, host), node);
    if (owner->rank != TMILL_NONE32)
        tmill__buffer_format(&self->text, "Rank %" PRIu32, owner->rank);
    else if (owner->name != TMILL_NONE32)
        tmill__buffer_text(&self->text, tmill__pool_text(&source->strings, owner->name));
    else
        tmill__buffer_format(&self->text, "%s %" PRId64, is_process ? "Process" : "GPU", owner->number);
    tmill__def_location_group group = {
        self->groups, take_text(self),
        is_process ? TMILL_LOCATION_GROUP_TYPE_PROCESS : TMILL_LOCATION_GROUP_TYPE_ACCELERATOR, node, creator};
    tmill__define(&self->builder, TMILL_DEF_LOCATION_GROUP, &group, NULL);
    owner->group = ++self->groups;
    return owner->group - 1;
}

static tmill_status add_rank(definer *self, const import_source *source, uint32_t rank) {
    if (rank >= TMILL_MAX_LOCATIONS)
        return tmill__fail(self->err, TMILL_ERR_LIMIT, source->public.path, TMILL_NO_OFFSET,
                           "rank %" PRIu32 " is past 4194303, which is the limit", rank);
    if (!TMILL_EXTEND(self->world, (size_t)rank + 1)) return tmill__no_memory(self->err);
    if (self->world.at[rank])
        return tmill__fail(self->err, TMILL_ERR_FORMAT, source->public.path, TMILL_NO_OFFSET,
                           "this is rank %" PRIu32 ", and so is %s; name one file, or a folder with one for each rank",
                           rank, basename(self->import->locations.at[self->world.at[rank] - 1]->source->public.path));
    self->world.at[rank] = self->import->locations.count + 1;
    return TMILL_OK;
}

static tmill_status define_location(definer *self, import_source *source, const import_lane *lane) {
    const import_track *track = &source->tracks.at[lane->track];
    import_owner *owner = &source->owners.at[owner_of(lane)], *process = &source->owners.at[owner->process];
    tmill_status status =
        process->group || process->rank == TMILL_NONE32 ? TMILL_OK : add_rank(self, source, process->rank);
    if (status != TMILL_OK) return status;
    uint32_t group = define_owner(self, source, process, TMILL_NONE32);
    if (owner != process) group = define_owner(self, source, owner, group);
    if (track->name != TMILL_NONE32)
        tmill__buffer_text(&self->text, tmill__pool_text(&source->strings, track->name));
    else
        tmill__buffer_format(&self->text, "%s%" PRId64 "%s", track_kinds[track->kind].before, track->number,
                             track_kinds[track->kind].after);
    if (lane->number) tmill__buffer_format(&self->text, " lane %" PRIu32, lane->number + 1);
    tmill__def_location location = {self->import->locations.count, take_text(self),
                                    track_kinds[track->kind].location_type, lane->events, group};
    tmill__define(&self->builder, TMILL_DEF_LOCATION, &location, NULL);
    return TMILL_PUSH(self->import->locations, lane) ? TMILL_OK : tmill__no_memory(self->err);
}

/* A process with collectives needs a rank. If the file gives it none, it takes the lowest that is free there. */
static bool note_memberships(definer *self, import_source *source) {
    const tmill__map *uses = &source->communicators;
    import_owner *owners = source->owners.at;
    tmill__map users = {0}, taken = {0};
    bool ok = true;
    for (size_t i = 0; ok && uses->slots && i <= uses->mask; i++)
        if (uses->slots[i].value != TMILL_ABSENT)
            ok = tmill__map_put(&users, owners[uses->slots[i].key >> 32].process, 0);
    for (uint32_t i = 0; ok && users.count && i < source->owners.count; i++)
        ok = tmill__map_put(&taken, owners[i].rank, 0);
    for (uint32_t i = 0, rank = 0; ok && i < source->owners.count; i++) {
        if (owners[i].rank != TMILL_NONE32 || tmill__map_get(&users, i) == TMILL_ABSENT) continue;
        while (tmill__map_get(&taken, rank) != TMILL_ABSENT) rank++;
        owners[i].rank = rank++;
    }
    for (size_t i = 0; ok && uses->slots && i <= uses->mask; i++) {
        if (uses->slots[i].value == TMILL_ABSENT) continue;
        uint32_t name = (uint32_t)uses->slots[i].key, rank = owners[owners[uses->slots[i].key >> 32].process].rank;
        ok = TMILL_PUSH(self->memberships, (membership){source->string_ids[name], rank, source, name});
    }
    tmill__map_free(&users);
    tmill__map_free(&taken);
    return ok;
}

static int by_name_and_rank(const void *left, const void *right) {
    const membership *a = left, *b = right;
    return a->name != b->name ? TMILL_ORDER(a->name, b->name) : TMILL_ORDER(a->rank, b->rank);
}

static bool define_communicators(definer *self) {
    tmill__builder *builder = &self->builder;
    membership *all = self->memberships.at;
    size_t count = self->memberships.count;
    if (!self->world.count) return true;
    for (size_t rank = 0; rank < self->world.count; rank++) tmill__add_member(builder, self->world.at[rank] - 1);
    tmill__define_group(builder, (tmill__def_group){TMILL_NEW_ID, tmill__define_string(builder, ""),
                                                    .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS,
                                                    .paradigm = TMILL_PARADIGM_MPI});
    if (count) qsort(all, count, sizeof *all, by_name_and_rank);
    for (size_t first = 0, end = 0; first < count && !builder->defs->failed;) {
        for (; end < count && all[end].name == all[first].name; end++)
            if (end == first || all[end].rank != all[end - 1].rank) tmill__add_member(builder, all[end].rank);
        uint32_t id =
            tmill__define_communicator(builder, tmill__pool_text(&all[first].source->strings, all[first].local_name));
        for (; first < end; first++)
            if (!builder->defs->failed &&
                !tmill__map_put(&all[first].source->communicator_ids, all[first].local_name, id))
                return false;
    }
    return true;
}

static void warn_of_missing_ranks(const definer *self, tmill__trace *trace) {
    uint64_t size = self->world.count, present = 0, first = 0;
    for (size_t i = 0; i < self->import->sources.count; i++)
        size = TMILL_MAX(size, self->import->sources.at[i].public.world_size);
    for (size_t rank = 0; rank < self->world.count; rank++) present += self->world.at[rank] != 0;
    while (first < self->world.count && self->world.at[first]) first++;
    tmill__warn(&trace->diagnostics, TMILL_WARN_MISSING_RANKS, size - present, 0, 0, "rank %" PRIu64 " of %" PRIu64,
                first, size);
}

static int by_rank(const void *left, const void *right) {
    const import_source *a = *(import_source *const *)left, *b = *(import_source *const *)right;
    return a->public.rank != b->public.rank ? TMILL_ORDER(a->public.rank, b->public.rank) : TMILL_ORDER(a, b);
}

static tmill_status define_source(definer *self, import_source *source) {
    tmill_status status = TMILL_OK;
    find_main_process(source);
    if (!define_names(self, source) || !note_memberships(self, source)) return tmill__no_memory(self->err);
    if (source->lanes.count) qsort(source->lanes.at, source->lanes.count, sizeof *source->lanes.at, by_place);
    for (size_t i = 0; status == TMILL_OK && i < source->lanes.count; i++)
        status = define_location(self, source, &source->lanes.at[i]);
    return status;
}

tmill_status tmill__define_imported(tmill__trace *trace, import_trace *import, tmill_error *err) {
    definer self = {import, .builder.defs = &trace->defs, .err = err};
    size_t count = import->sources.count;
    import_source **sources = calloc(count, sizeof(import_source *));
    if (!sources) return tmill__no_memory(err);
    bool has_ranks = false;
    for (size_t i = 0; i < count; i++) has_ranks |= (sources[i] = &import->sources.at[i])->public.rank != TMILL_NONE32;
    for (size_t i = 0; count > 1 && !has_ranks && i < count; i++) sources[i]->public.rank = (uint32_t)i;
    qsort(sources, count, sizeof(import_source *), by_rank);
    tmill_status status = define_clock(&self);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = define_source(&self, sources[i]);
    if (status == TMILL_OK && !define_communicators(&self)) status = tmill__no_memory(err);
    if (self.memberships.count) warn_of_missing_ranks(&self, trace);
    for (size_t i = 0; i < count; i++) tmill__free_source_names(sources[i]);
    tmill__builder_free(&self.builder);
    free(self.world.at);
    free(self.memberships.at);
    free(self.text.at);
    free(sources);
    return status;
}
