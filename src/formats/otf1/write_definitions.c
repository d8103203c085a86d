/* The model's definitions and markers as OTF 1's, for a trace that has no lines of its own. */
#include "formats/otf1/write.h"
#include "model/classify.h"

#include <inttypes.h>

typedef struct {
    otf1_writing *writing;
    const tmill__defs *defs;
    otf1_output out, markers;
    tmill__pool names[OTF1_ID_SPACES]; /* of the source files and the groups of functions and counters */
    tmill__map function_groups;        /* region -> the name of its first group */
    tmill__map first_of;               /* process -> the place of the location that stands for it */
    tmill__buffer list;
    uint32_t last_source;
    bool failed, has_gpu_hint;
} otf1_definition_writer;

/* The fields that are given a text take their sizes from it. */
static void add(otf1_definition_writer *self, otf1_record record) {
    for (unsigned i = 0; i < OTF1_MOST_FIELDS; i++)
        if (record.text[i]) record.value[i] = strlen(record.text[i]);
    otf1_add_line(record.kind >= OTF1_DEF_MARKER ? &self->markers.lines : &self->out.lines, &record);
}

static const char *text(const otf1_definition_writer *self, uint64_t string) {
    const char *found = tmill__defs_string(self->defs, string);
    return found ? found : "";
}

/* The id of a definition that is only a name, which is written on first use. */
static uint64_t named(otf1_definition_writer *self, unsigned kind, const char *name) {
    tmill__pool *names = &self->names[tmill__otf1_syntax[kind].fields[0].type];
    uint32_t known = tmill__pool_count(names), number = tmill__pool_add_text(names, name);
    self->failed |= number == TMILL_ABSENT;
    if (number == known) add(self, (otf1_record){kind, {number + 1}, {[1] = name}});
    return number + 1;
}

static void add_head(otf1_definition_writer *self) {
    const otf1_writing *writing = self->writing;
    const tmill__clock *clock = &writing->trace->clock;
    size_t next = 0;
    const tmill__def_archive *about = tmill__defs_next(self->defs, TMILL_DEF_ARCHIVE, &next);
    const char *creator = about ? tmill__defs_text(self->defs, about->creator) : "";
    add(self, (otf1_record){OTF1_DEF_VERSION, {1, 12, 5}, {[3] = "salmon"}});
    if (about && about->trace_id) add(self, (otf1_record){.kind = OTF1_DEF_UNIQUE_ID, .value = {about->trace_id}});
    if (*creator) add(self, (otf1_record){.kind = OTF1_DEF_CREATOR, .text = {creator}});
    for (const char *rest = about ? tmill__defs_text(self->defs, about->description) : ""; *rest;
         rest += *rest == '\n') {
        otf1_record comment = {OTF1_DEF_COMMENT, {strcspn(rest, "\n")}, {rest}};
        otf1_add_line(&self->out.lines, &comment);
        rest += comment.value[0];
    }
    tmill__otf1_add_copy_notes(writing, &self->out);
    add(self, (otf1_record){.kind = OTF1_DEF_RESOLUTION, .value = {clock->resolution}});
    add(self, (otf1_record){
                  .kind = OTF1_DEF_TIME_RANGE,
                  .value = {TMILL_MIN(clock->offset, writing->earliest), TMILL_MAX(clock->offset, writing->latest)}});
    for (unsigned code = 0; code < OTF1_COLLECTIVE_CODES; code++) {
        tmill__spare name;
        uint64_t type = tmill__otf1_name_collective(code, name);
        if (writing->collectives_used >> code & 1)
            add(self, (otf1_record){OTF1_DEF_COLLECTIVE, {code + 1, 0, type}, {[1] = name}});
    }
}

/* A process's first thread stands for it, under its name, and is the parent of its other locations. */
static void add_processes(otf1_definition_writer *self) {
    tmill__trace *trace = self->writing->trace;
    for (unsigned pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < trace->locations.count; i++) {
            const tmill__def_location *def = trace->locations.at[i].def;
            uint64_t process = tmill__process_of(self->defs, def);
            if ((pass || def->location_type == TMILL_LOCATION_TYPE_CPU_THREAD) && process != TMILL_NONE32 &&
                tmill__map_get(&self->first_of, process) == TMILL_ABSENT)
                self->failed |= !tmill__map_put(&self->first_of, process, i);
        }
    }
    for (uint32_t i = 0; i < trace->locations.count; i++) {
        const tmill__location *location = &trace->locations.at[i];
        uint32_t first = tmill__map_get(&self->first_of, tmill__process_of(self->defs, location->def));
        uint64_t id = tmill__otf1_process(self->writing, location->id);
        uint64_t parent =
            first == i || first == TMILL_ABSENT ? 0 : tmill__otf1_process(self->writing, trace->locations.at[first].id);
        tmill__spare spare;
        const char *name = first == i ? tmill__group_name(trace, location, spare)
                                      : tmill__name(self->defs, TMILL_IS_LOCATION, location->id, spare);
        add(self, (otf1_record){OTF1_DEF_PROCESS, {id, 0, parent}, {[1] = name}});
        if (tmill__kind_of_location(location->def) != TMILL_GPU_LOCATION) continue;
        if (!self->has_gpu_hint) add(self, (otf1_record){OTF1_DEF_HINTS, {1}, {[1] = "8,"}});
        self->has_gpu_hint = true;
        add(self, (otf1_record){.kind = OTF1_DEF_HINTS_OF, .value = {id, 1}});
    }
}

static void list_members(otf1_definition_writer *self, uint64_t id) {
    const tmill__def_group *group = tmill__defs_find(self->defs, TMILL_DEF_GROUP, id);
    for (uint64_t i = 0; group && i < group->count; i++) {
        uint32_t process =
            tmill__otf1_process(self->writing, tmill__member_location(&self->writing->trace->ranks, group, i));
        if (process) tmill__buffer_format(&self->list, "%" PRIx32 ",", process);
    }
}

static void add_communicator(otf1_definition_writer *self, const tmill__def_comm *comm, uint64_t other_side) {
    self->list.count = 0;
    list_members(self, comm->group);
    list_members(self, other_side);
    add(self, (otf1_record){OTF1_DEF_GROUP,
                            {otf1_id(self->writing, comm->self)},
                            {NULL, tmill__buffer_string(&self->list), text(self, comm->name)}});
}

static void add_source(otf1_definition_writer *self, uint64_t id, uint64_t file, uint64_t line) {
    add(self, (otf1_record){.kind = OTF1_DEF_SOURCE,
                            .value = {id, named(self, OTF1_DEF_SOURCE_FILE, text(self, file)), line}});
}

static void add_function(otf1_definition_writer *self, const tmill__def_region *region) {
    tmill__spare spare;
    tmill__category category = tmill__classify_region(self->defs, region->self).category;
    const char *group = text(self, tmill__map_get(&self->function_groups, region->self));
    if (!*group && category == TMILL_CATEGORY_IO) group = "I/O";
    if (!*group)
        group = tmill__otf1_paradigm_group(category == TMILL_CATEGORY_MPI ? TMILL_PARADIGM_MPI : region->paradigm);
    uint64_t source = *text(self, region->source_file) || region->begin_line_number ? ++self->last_source : 0;
    if (source) add_source(self, source, region->source_file, region->begin_line_number);
    add(self,
        (otf1_record){OTF1_DEF_FUNCTION,
                      {otf1_id(self->writing, region->self), named(self, OTF1_DEF_FUNCTION_GROUP, group), 0, source},
                      {[2] = tmill__name(self->defs, TMILL_IS_REGION, region->self, spare)}});
}

/* OTF 1's counters have no scale factor, so it is written into the unit. */
static void add_counter(otf1_definition_writer *self, const tmill__def_metric_member *member) {
    tmill__spare spare;
    uint64_t group =
        named(self, OTF1_DEF_COUNTER_GROUP, member->metric_type == TMILL_METRIC_TYPE_PAPI ? "PAPI" : "Counters");
    self->list.count = 0;
    if (member->exponent)
        tmill__buffer_format(&self->list, "%d^%" PRId64 " ", member->base == TMILL_BASE_BINARY ? 2 : 10,
                             (int64_t)member->exponent);
    tmill__buffer_text(&self->list, text(self, member->unit));
    add(self, (otf1_record){OTF1_DEF_COUNTER,
                            {otf1_id(self->writing, member->self), group, 0, tmill__otf1_counter_properties(member)},
                            {[2] = tmill__name(self->defs, TMILL_IS_METRIC_MEMBER, member->self, spare),
                             [4] = tmill__buffer_string(&self->list)}});
}

static void add_file(otf1_definition_writer *self, uint64_t id, uint64_t name) {
    add(self,
        (otf1_record){OTF1_DEF_FILE, {id, 0, named(self, OTF1_DEF_FILE_GROUP, "Files")}, {[1] = text(self, name)}});
}

static void add_marker(otf1_definition_writer *self, const tmill__def_marker *marker) {
    uint32_t first = marker->scope_type == TMILL_MARKER_SCOPE_LOCATION_GROUP
                         ? tmill__map_get(&self->first_of, marker->scope)
                         : TMILL_ABSENT;
    uint64_t location = marker->scope_type == TMILL_MARKER_SCOPE_LOCATION ? marker->scope
                        : first != TMILL_ABSENT                           ? self->writing->trace->locations.at[first].id
                                                                          : TMILL_NONE64;
    add(self, (otf1_record){
                  OTF1_MARKER,
                  {otf1_id(self->writing, marker->marker), marker->time, tmill__otf1_process(self->writing, location)},
                  {[3] = tmill__defs_text(self->defs, marker->text)}});
}

/* Returns false if OTF 1 cannot express the definition, here or in another line. */
static bool add_definition(otf1_definition_writer *self, unsigned kind, const void *record) {
    const uint64_t *w = record;
    uint64_t id = otf1_id(self->writing, w[0]);
    switch (kind) {
    case TMILL_DEF_REGION: add_function(self, record); break;
    case TMILL_DEF_METRIC_MEMBER: add_counter(self, record); break;
    case TMILL_DEF_COMM: add_communicator(self, record, TMILL_NONE32); break;
    case TMILL_DEF_INTER_COMM: add_communicator(self, record, w[3]); break;
    case TMILL_DEF_SOURCE_CODE_LOCATION: add_source(self, id, w[1], w[2]); break;
    case TMILL_DEF_IO_REGULAR_FILE:
    case TMILL_DEF_IO_DIRECTORY: add_file(self, id, w[1]); break;
    case TMILL_DEF_IO_HANDLE:
        if (w[2] == TMILL_NONE32) add_file(self, tmill__otf1_file(self->writing, w[0]), w[1]);
        break;
    case TMILL_DEF_ATTRIBUTE:
        add(self,
            (otf1_record){OTF1_DEF_KEY, {id, tmill__otf1_key_type(w[2])}, {[2] = text(self, w[1]), text(self, w[3])}});
        break;
    case TMILL_DEF_MARKER_DEFINITION:
        add(self, (otf1_record){OTF1_DEF_MARKER,
                                {id, 0, w[3] && w[3] <= TMILL_SEVERITY_HIGH ? TMILL_SEVERITY_HIGH + 1 - w[3] : 0},
                                {[1] = tmill__defs_text(self->defs, w[2])}});
        break;
    case TMILL_DEF_MARKER: add_marker(self, record); break;
    default:
        return kind == TMILL_DEF_ARCHIVE || kind == TMILL_DEF_CLOCK_PROPERTIES || kind == TMILL_DEF_STRING ||
               kind == TMILL_DEF_LOCATION_GROUP || kind == TMILL_DEF_LOCATION || kind == TMILL_DEF_GROUP ||
               kind == TMILL_DEF_METRIC_CLASS || kind == TMILL_DEF_METRIC_INSTANCE || kind == TMILL_DEF_RMA_WIN;
    }
    return true;
}

static void survey(otf1_definition_writer *self) {
    const tmill__def_group *group = NULL;
    const tmill__def_source_code_location *source = NULL;
    for (size_t next = 0; (group = tmill__defs_next(self->defs, TMILL_DEF_GROUP, &next));)
        for (uint64_t i = 0;
             group->group_type == TMILL_GROUP_TYPE_REGIONS && *text(self, group->name) && i < group->count; i++)
            if (tmill__map_get(&self->function_groups, group->items[i]) == TMILL_ABSENT)
                self->failed |= !tmill__map_put(&self->function_groups, group->items[i], (uint32_t)group->name);
    for (size_t next = 0; (source = tmill__defs_next(self->defs, TMILL_DEF_SOURCE_CODE_LOCATION, &next));)
        self->last_source = TMILL_MAX(self->last_source, otf1_id(self->writing, source->self));
}

tmill_status tmill__otf1_describe(otf1_writing *writing, tmill_error *err) {
    const tmill__defs *defs = &writing->trace->defs;
    otf1_definition_writer self = {.writing = writing, .defs = defs};
    tmill_status status = TMILL_OK;
    tmill__otf1_start_output(&self.out, &writing->place, 0, OTF1_DEFINITIONS);
    tmill__otf1_start_output(&self.markers, &writing->place, 0, OTF1_MARKERS);
    survey(&self);
    add_head(&self);
    add_processes(&self);
    for (size_t i = 0; status == TMILL_OK && i < defs->list.count; i++) {
        unsigned kind = defs->list.at[i].kind;
        const uint64_t *record = tmill__defs_at(defs, i);
        tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
        if (space != (tmill__meaning)TMILL_SPACE_COUNT && tmill__defs_place(defs, space, record[0]) != i) continue;
        writing->lost_definitions[kind] += !add_definition(&self, kind, record);
        status = self.failed || self.list.failed ? tmill__no_memory(err) : otf1_flush_if_full(&self.out, err);
    }
    status = tmill__otf1_end_output(&self.markers, tmill__otf1_end_output(&self.out, status, err), err);
    for (size_t space = 0; space < OTF1_ID_SPACES; space++) tmill__pool_free(&self.names[space]);
    tmill__map_free(&self.function_groups);
    tmill__map_free(&self.first_of);
    free(self.list.at);
    return status;
}
