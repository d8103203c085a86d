/* Merges the definitions of the main file and of each archive into one set. Each file numbers its own, so a definition
 * whose id is taken gets a new one, which pallas->renamed remembers for the events. The kinds are merged in an order
 * that puts each definition after those that it refers to. What Pallas does not store is made up: a clock, a system
 * tree, and the locations behind the ranks. */
#include "formats/common/builder.h"
#include "formats/pallas/archive.h"

typedef struct {
    tmill__pallas_trace *pallas;
    const tmill__pallas_tables *tables;
    tmill__defs *defs;
    tmill__builder builder;
    tmill__words record;
    tmill__buffer name;
    tmill__pool property_names;
} definition_merger;

/* New ids start above the stored ones, so that they give no meaning to a reference that is undefined. */
static void start_ids(definition_merger *self) {
    const tmill__defs *stored = &self->tables->defs;
    for (size_t place = 0; place < stored->list.count; place++) {
        unsigned space = tmill__record_space(&tmill__definitions[stored->list.at[place].kind]);
        uint64_t id = *(const uint64_t *)tmill__defs_at(stored, place);
        if (space < TMILL_SPACE_COUNT && id <= INT32_MAX && id >= self->builder.next_id[space])
            self->builder.next_id[space] = (uint32_t)id + 1;
    }
}

static void rename_id(definition_merger *self, uint32_t scope, tmill__meaning space, uint64_t stored, uint64_t id) {
    if (id != stored && stored != TMILL_NONE32)
        self->defs->failed |=
            !tmill__map_put(&self->pallas->renamed[space], tmill__pallas_key(scope, stored), (uint32_t)id);
}

static void translate(const definition_merger *self, uint32_t scope, unsigned kind, uint64_t *words) {
    for (tmill__fields at = tmill__fields_of(&tmill__definitions[kind], words); tmill__next_field(&at);)
        if (at.word) words[at.word] = tmill__pallas_id(self->pallas, scope, tmill__field_space(&at), words[at.word]);
    tmill__def_comm *comm = (tmill__def_comm *)words;
    if (kind == TMILL_DEF_COMM && !tmill__defs_find(self->defs, TMILL_DEF_COMM, comm->parent))
        comm->parent = TMILL_NONE32;
    if (kind != TMILL_DEF_GROUP) return;
    tmill__def_group *group = (tmill__def_group *)words;
    tmill__meaning members = TMILL_IS_NUMBER;
    if (group->group_type == TMILL_GROUP_TYPE_REGIONS) members = TMILL_IS_REGION;
    if (group->group_type == TMILL_GROUP_TYPE_LOCATIONS) members = TMILL_IS_LOCATION;
    for (uint64_t i = 0; i < group->count; i++)
        group->items[i] = tmill__pallas_id(self->pallas, scope, members, group->items[i]);
}

static void merge(definition_merger *self, size_t place) {
    const tmill__defs *stored = &self->tables->defs;
    const unsigned kind = stored->list.at[place].kind;
    const uint32_t scope = self->tables->scopes.at[place];
    const tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    const uint64_t *from = tmill__defs_at(stored, place);
    const size_t count = tmill__record_words(&tmill__definitions[kind], from);
    const char *text = kind == TMILL_DEF_STRING ? tmill__defs_text(stored, from[1]) : "";
    self->defs->failed |= !TMILL_RESERVE(self->record, count);
    if (self->defs->failed) return;
    uint64_t *words = memcpy(self->record.at, from, count * sizeof *from);
    translate(self, scope, kind, words);
    uint64_t id = tmill__define_keeping_id(&self->builder, kind, words, &text);
    if (!self->defs->failed && scope != PALLAS_MAIN_SCOPE) rename_id(self, scope, space, from[0], id);
}

static void merge_all(definition_merger *self, unsigned kind) {
    for (size_t next = 0; tmill__defs_next(&self->tables->defs, kind, &next);) merge(self, next - 1);
}

static bool is_world(const tmill__def_group *group) { return group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS; }

static int by_process(const void *left, const void *right, void *defs) {
    const tmill__def_location *a = tmill__defs_find(defs, TMILL_DEF_LOCATION, *(const uint64_t *)left);
    const tmill__def_location *b = tmill__defs_find(defs, TMILL_DEF_LOCATION, *(const uint64_t *)right);
    int order = TMILL_ORDER(a->location_group, b->location_group);
    return order ? order : TMILL_ORDER(a->self, b->self);
}

/* The locations that a paradigm's ranks count in: for MPI the first thread of each process, and otherwise all. */
static void add_world(definition_merger *self, uint64_t paradigm, uint64_t name) {
    tmill__words *members = &self->builder.members;
    const tmill__def_location *location = NULL;
    for (size_t next = 0; (location = tmill__defs_next(self->defs, TMILL_DEF_LOCATION, &next));)
        tmill__add_member(&self->builder, location->self);
    if (self->defs->failed) return;
    if (members->count) qsort_r(members->at, members->count, sizeof *members->at, by_process, self->defs);
    uint64_t process = TMILL_NONE64;
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        location = tmill__defs_find(self->defs, TMILL_DEF_LOCATION, members->at[i]);
        if (paradigm != TMILL_PARADIGM_MPI || location->location_group != process) members->at[kept++] = location->self;
        process = location->location_group;
    }
    members->count = kept;
    tmill__define_group(
        &self->builder,
        (tmill__def_group){TMILL_NEW_ID, name, .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS, .paradigm = paradigm});
}

static void merge_groups(definition_merger *self, uint64_t world_name) {
    const tmill__defs *stored = &self->tables->defs;
    const tmill__def_group *group = NULL;
    bool has_world[UINT8_MAX + 1] = {false};
    /* The main file's lists of locations come first. Those of the archives come later, so as not to take its ids. */
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_GROUP, &next));) {
        if (!is_world(group)) continue;
        has_world[group->paradigm] = true;
        if (self->tables->scopes.at[next - 1] == PALLAS_MAIN_SCOPE) merge(self, next - 1);
    }
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_GROUP, &next));) {
        if (group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && !has_world[group->paradigm]) {
            has_world[group->paradigm] = true;
            add_world(self, group->paradigm, world_name);
        }
        merge(self, next - 1);
    }
}

/* Merges each communicator after its parent. A cycle of parents is broken where it closes. */
static void merge_comms(definition_merger *self) {
    const tmill__defs *stored = &self->tables->defs;
    const uint32_t *scopes = self->tables->scopes.at;
    const tmill__def_comm *comm = NULL;
    tmill__map waiting = {0};
    TMILL_ARRAY(uint32_t) ancestors = {0};
    for (size_t next = 0; (comm = tmill__defs_next(stored, TMILL_DEF_COMM, &next));)
        self->defs->failed |=
            !tmill__map_put(&waiting, tmill__pallas_key(scopes[next - 1], comm->self), (uint32_t)next - 1);
    for (size_t next = 0; (comm = tmill__defs_next(stored, TMILL_DEF_COMM, &next));) {
        uint64_t key = tmill__pallas_key(scopes[next - 1], comm->self);
        for (uint32_t place; (place = tmill__map_get(&waiting, key)) != TMILL_ABSENT;) {
            tmill__map_remove(&waiting, key);
            self->defs->failed |= !TMILL_PUSH(ancestors, place);
            key = tmill__pallas_key(scopes[place], ((const tmill__def_comm *)tmill__defs_at(stored, place))->parent);
        }
        while (ancestors.count) merge(self, ancestors.at[--ancestors.count]);
    }
    tmill__map_free(&waiting);
    free(ancestors.at);
}

static uint64_t group_name(const definition_merger *self, uint32_t place) {
    const tmill__def_location_group *group = tmill__defs_at(&self->tables->defs, place);
    return tmill__pallas_id(self->pallas, self->tables->scopes.at[place], TMILL_IS_STRING, group->name);
}

/* One machine, with a node under it for each location group that is the parent of others. */
static void add_system(definition_merger *self, uint64_t node_class) {
    const tmill__defs *stored = &self->tables->defs;
    const tmill__def_location_group *group = NULL;
    tmill__map nodes = {0};
    uint32_t root = tmill__define_machine(&self->builder);
    for (size_t next = 0; (group = tmill__defs_next_distinct(stored, TMILL_DEF_LOCATION_GROUP, &next));) {
        uint32_t parent = tmill__defs_place(stored, TMILL_IS_LOCATION_GROUP, group->creating_location_group);
        if (parent == TMILL_ABSENT || tmill__map_get(&nodes, group->creating_location_group) != TMILL_ABSENT) continue;
        tmill__def_system_tree_node node = {nodes.count + 1, group_name(self, parent), node_class, root};
        self->defs->failed |= !tmill__map_put(&nodes, group->creating_location_group, (uint32_t)node.self);
        tmill__defs_add(self->defs, TMILL_DEF_SYSTEM_TREE_NODE, &node);
    }
    for (size_t next = 0; (group = tmill__defs_next_distinct(stored, TMILL_DEF_LOCATION_GROUP, &next));) {
        uint32_t node = tmill__map_get(&nodes, group->creating_location_group);
        tmill__def_location_group process = {group->self, group_name(self, (uint32_t)next - 1),
                                             TMILL_LOCATION_GROUP_TYPE_PROCESS, node == TMILL_ABSENT ? root : node,
                                             TMILL_NONE32};
        tmill__defs_add(self->defs, TMILL_DEF_LOCATION_GROUP, &process);
    }
    tmill__map_free(&nodes);
}

static void add_locations(definition_merger *self) {
    tmill__pallas_trace *pallas = self->pallas;
    for (size_t i = 0; i < pallas->threads.count; i++) {
        const tmill__pallas_thread *thread = &pallas->threads.at[i];
        bool is_free = thread->id != TMILL_NONE32 && !tmill__defs_find(self->defs, TMILL_DEF_LOCATION, thread->id);
        tmill__def_location location = {is_free ? thread->id : tmill__unused_id(&self->builder, TMILL_IS_LOCATION),
                                        tmill__pallas_id(pallas, thread->name_scope, TMILL_IS_STRING, thread->name),
                                        TMILL_LOCATION_TYPE_CPU_THREAD, thread->events, thread->archive};
        tmill__defs_add(self->defs, TMILL_DEF_LOCATION, &location);
        rename_id(self, thread->scope, TMILL_IS_LOCATION, thread->id, location.self);
        self->defs->failed |= !tmill__map_put(&pallas->thread_of, location.self, (uint32_t)i);
    }
}

/* OTF2 takes only distinct names like A::B, of capitals, digits and underscores. */
static void add_property(definition_merger *self, uint32_t scope, const char *key, const char *value) {
    tmill__buffer *name = &self->name;
    name->count = 0;
    tmill__buffer_text(name, "PALLAS::");
    if (scope != PALLAS_MAIN_SCOPE) tmill__buffer_format(name, "ARCHIVE_%u::", self->tables->archives.at[scope - 1]);
    for (const char *at = *key ? key : "_"; *at; at++) {
        unsigned letter = (unsigned char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
        tmill__buffer_byte(name, (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ? letter : '_');
    }
    while (!name->failed && tmill__pool_find(&self->property_names, name->at, name->count) != TMILL_ABSENT)
        tmill__buffer_format(name, "_%u", tmill__pool_count(&self->property_names) + 1);
    self->defs->failed |= name->failed || tmill__pool_add(&self->property_names, name->at, name->count) == TMILL_ABSENT;
    tmill__define_property(&self->builder, tmill__buffer_string(name), value);
    self->defs->failed |= name->failed;
}

static void describe_archive(definition_merger *self, const char *description) {
    const tmill__defs *stored = &self->tables->defs;
    tmill__define(&self->builder, TMILL_DEF_ARCHIVE, &(tmill__def_archive){0},
                  (const char *[]){"", "Pallas", description});
    const tmill__def_archive_property *entry = NULL;
    for (size_t next = 0; (entry = tmill__defs_next(stored, TMILL_DEF_ARCHIVE_PROPERTY, &next));)
        add_property(self, self->tables->scopes.at[next - 1], tmill__defs_text(stored, entry->name),
                     tmill__defs_text(stored, entry->value));

    /* Pallas's times count from the start of the run. */
    uint64_t length = 0;
    for (size_t i = 0; i < self->pallas->threads.count; i++)
        length = TMILL_MAX(length, self->pallas->threads.at[i].last_time);
    tmill__define_clock(&self->builder, TMILL_NS_PER_SECOND, 0, length);
}

bool tmill__pallas_define(tmill__trace *trace, const tmill__pallas_tables *tables, const char *description) {
    definition_merger self = {.pallas = trace->state,
                              .tables = tables,
                              .defs = &trace->defs,
                              .builder = {.defs = &trace->defs, .reserved = &tables->defs}};
    start_ids(&self);
    describe_archive(&self, description);
    merge_all(&self, TMILL_DEF_STRING);
    tmill__define_string(&self.builder, "machine");
    uint64_t node = tmill__define_string(&self.builder, "node");
    uint64_t ranks = tmill__define_string(&self.builder, "ranks");
    merge_all(&self, TMILL_DEF_ATTRIBUTE);
    add_system(&self, node);
    add_locations(&self);
    merge_all(&self, TMILL_DEF_REGION);
    merge_groups(&self, ranks);
    merge_comms(&self);
    free(self.record.at);
    free(self.name.at);
    tmill__builder_free(&self.builder);
    tmill__pool_free(&self.property_names);
    return !trace->defs.failed;
}
