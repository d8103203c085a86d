/* Unites the definitions of the main file and the archives into one set, each after those that it refers to, and adds
 * what Pallas does not store: a clock, a system tree, and the locations behind the ranks. */
#include "formats/pallas/archive.h"

typedef struct {
    tmill__pallas_trace *pallas;
    const tmill__pallas_tables *tables;
    tmill__defs *defs;
    uint32_t next_id[TMILL_SPACE_COUNT];
    tmill__words record;
    tmill__buffer key;
    tmill__pool met;        /* the definitions so far, each with its stored id */
    tmill__words ids;       /* the model's id for each of those */
    tmill__pool properties; /* their names */
    bool failed;
} uniting;

/* An id that no file uses. */
static uint64_t fresh_id(uniting *self, tmill__meaning space) {
    uint32_t *next = &self->next_id[space];
    while (tmill__defs_place(&self->tables->defs, space, *next) != TMILL_ABSENT ||
           tmill__defs_place(self->defs, space, *next) != TMILL_ABSENT)
        ++*next;
    return (*next)++;
}

/* Fresh ids start above the stored ones, so that they give no meaning to a reference that is undefined. */
static void start_ids(uniting *self) {
    const tmill__defs *stored = &self->tables->defs;
    for (size_t place = 0; place < stored->list.count; place++) {
        unsigned space = tmill__record_space(&tmill__definitions[stored->list.at[place].kind]);
        uint64_t id = *(const uint64_t *)tmill__defs_at(stored, place);
        if (space < TMILL_SPACE_COUNT && id <= INT32_MAX && id >= self->next_id[space])
            self->next_id[space] = (uint32_t)id + 1;
    }
}

static uint64_t distinct_id(uniting *self, tmill__meaning space, uint64_t id) {
    bool is_free = id != TMILL_NONE32 && tmill__defs_place(self->defs, space, id) == TMILL_ABSENT;
    return is_free ? id : fresh_id(self, space);
}

static void rename_id(uniting *self, uint32_t scope, tmill__meaning space, uint64_t stored, uint64_t id) {
    if (id != stored && stored != TMILL_NONE32)
        self->failed |= !tmill__map_put(&self->pallas->renamed[space], tmill__pallas_key(scope, stored), (uint32_t)id);
}

static uint64_t add_string(uniting *self, uint64_t id, const char *text) {
    tmill__def_string string = {id, tmill__defs_add_text(self->defs, text, strlen(text))};
    tmill__defs_add(self->defs, TMILL_DEF_STRING, &string);
    return id;
}

static void translate(const uniting *self, uint32_t scope, unsigned kind, uint64_t *words) {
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

/* A definition keeps its id unless a different one has it already. Equal ones with one id become one. */
static void unite(uniting *self, size_t place) {
    const tmill__defs *stored = &self->tables->defs;
    const unsigned kind = stored->list.at[place].kind;
    const uint32_t scope = self->tables->scopes.at[place];
    const tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    const uint64_t *from = tmill__defs_at(stored, place);
    const size_t count = tmill__record_words(&tmill__definitions[kind], from);
    const char *text = kind == TMILL_DEF_STRING ? tmill__defs_text(stored, from[1]) : "";
    self->failed |= !TMILL_RESERVE(self->record, count);
    if (self->failed) return;
    uint64_t *words = memcpy(self->record.at, from, count * sizeof *from);
    translate(self, scope, kind, words);

    self->key.count = 0;
    tmill__buffer_byte(&self->key, kind);
    tmill__buffer_add(&self->key, words, (kind == TMILL_DEF_STRING ? 1 : count) * sizeof *words);
    tmill__buffer_text(&self->key, text);
    uint32_t number = tmill__pool_add(&self->met, self->key.at, self->key.count);
    self->failed |= self->key.failed || number == TMILL_ABSENT;
    if (!self->failed && number == self->ids.count) {
        words[0] = distinct_id(self, space, from[0]);
        self->failed |= !TMILL_PUSH(self->ids, words[0]);
        if (kind == TMILL_DEF_STRING)
            add_string(self, words[0], text);
        else
            tmill__defs_add(self->defs, kind, words);
    }
    if (!self->failed && scope != PALLAS_MAIN_SCOPE) rename_id(self, scope, space, from[0], self->ids.at[number]);
}

static void unite_all(uniting *self, unsigned kind) {
    for (size_t next = 0; tmill__defs_next(&self->tables->defs, kind, &next);) unite(self, next - 1);
}

static bool is_world(const tmill__def_group *group) { return group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS; }

static int by_process(const void *left, const void *right, void *defs) {
    const tmill__def_location *a = tmill__defs_find(defs, TMILL_DEF_LOCATION, *(const uint64_t *)left);
    const tmill__def_location *b = tmill__defs_find(defs, TMILL_DEF_LOCATION, *(const uint64_t *)right);
    int order = TMILL_ORDER(a->location_group, b->location_group);
    return order ? order : TMILL_ORDER(a->self, b->self);
}

/* The locations that a paradigm's ranks count in: for MPI the first thread of each process, and otherwise all. */
static void add_world(uniting *self, uint64_t paradigm, uint64_t name) {
    self->failed |= self->defs->failed || !TMILL_RESERVE(self->record, TMILL_MAX_FIELDS + self->pallas->threads.count);
    if (self->failed) return;
    tmill__def_group *world = (tmill__def_group *)self->record.at;
    *world = (tmill__def_group){.self = fresh_id(self, TMILL_IS_GROUP),
                                .name = name,
                                .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS,
                                .paradigm = paradigm};
    const tmill__def_location *location = NULL;
    size_t count = 0;
    for (size_t next = 0; (location = tmill__defs_next(self->defs, TMILL_DEF_LOCATION, &next));)
        world->items[count++] = location->self;
    qsort_r(world->items, count, sizeof *world->items, by_process, self->defs);
    uint64_t process = TMILL_NONE64;
    for (size_t i = 0; i < count; i++) {
        location = tmill__defs_find(self->defs, TMILL_DEF_LOCATION, world->items[i]);
        if (paradigm != TMILL_PARADIGM_MPI || location->location_group != process)
            world->items[world->count++] = location->self;
        process = location->location_group;
    }
    tmill__defs_add(self->defs, TMILL_DEF_GROUP, world);
}

static void unite_groups(uniting *self, uint64_t world_name) {
    const tmill__defs *stored = &self->tables->defs;
    const tmill__def_group *group = NULL;
    bool has_world[UINT8_MAX + 1] = {false};
    /* The main file's lists of locations come first. An archive's wait, or they could take the main file's ids. */
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_GROUP, &next));) {
        if (!is_world(group)) continue;
        has_world[group->paradigm] = true;
        if (self->tables->scopes.at[next - 1] == PALLAS_MAIN_SCOPE) unite(self, next - 1);
    }
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_GROUP, &next));) {
        if (group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && !has_world[group->paradigm]) {
            has_world[group->paradigm] = true;
            add_world(self, group->paradigm, world_name);
        }
        unite(self, next - 1);
    }
}

/* Parents come first. A cycle of them is broken where it closes. */
static void unite_comms(uniting *self) {
    const tmill__defs *stored = &self->tables->defs;
    const uint32_t *scopes = self->tables->scopes.at;
    const tmill__def_comm *comm = NULL;
    tmill__map waiting = {0};
    TMILL_ARRAY(uint32_t) line = {0};
    for (size_t next = 0; (comm = tmill__defs_next(stored, TMILL_DEF_COMM, &next));)
        self->failed |= !tmill__map_put(&waiting, tmill__pallas_key(scopes[next - 1], comm->self), (uint32_t)next - 1);
    for (size_t next = 0; (comm = tmill__defs_next(stored, TMILL_DEF_COMM, &next));) {
        uint64_t key = tmill__pallas_key(scopes[next - 1], comm->self);
        for (uint32_t place; (place = tmill__map_get(&waiting, key)) != TMILL_ABSENT;) {
            tmill__map_remove(&waiting, key);
            self->failed |= !TMILL_PUSH(line, place);
            key = tmill__pallas_key(scopes[place], ((const tmill__def_comm *)tmill__defs_at(stored, place))->parent);
        }
        while (line.count) unite(self, line.at[--line.count]);
    }
    tmill__map_free(&waiting);
    free(line.at);
}

static uint64_t group_name(const uniting *self, uint32_t place) {
    const tmill__def_location_group *group = tmill__defs_at(&self->tables->defs, place);
    return tmill__pallas_id(self->pallas, self->tables->scopes.at[place], TMILL_IS_STRING, group->name);
}

/* One machine, with a node under it for each location group that is the parent of others. */
static void add_system(uniting *self, uint64_t machine, uint64_t node_class) {
    const tmill__defs *stored = &self->tables->defs;
    const tmill__def_location_group *group = NULL;
    tmill__map nodes = {0};
    tmill__def_system_tree_node root = {0, machine, machine, TMILL_NONE32};
    tmill__defs_add(self->defs, TMILL_DEF_SYSTEM_TREE_NODE, &root);
    for (size_t next = 0; (group = tmill__defs_next_distinct(stored, TMILL_DEF_LOCATION_GROUP, &next));) {
        uint32_t parent = tmill__defs_place(stored, TMILL_IS_LOCATION_GROUP, group->creating_location_group);
        if (parent == TMILL_ABSENT || tmill__map_get(&nodes, group->creating_location_group) != TMILL_ABSENT) continue;
        tmill__def_system_tree_node node = {nodes.count + 1, group_name(self, parent), node_class, root.self};
        self->failed |= !tmill__map_put(&nodes, group->creating_location_group, (uint32_t)node.self);
        tmill__defs_add(self->defs, TMILL_DEF_SYSTEM_TREE_NODE, &node);
    }
    for (size_t next = 0; (group = tmill__defs_next_distinct(stored, TMILL_DEF_LOCATION_GROUP, &next));) {
        uint32_t node = tmill__map_get(&nodes, group->creating_location_group);
        tmill__def_location_group process = {group->self, group_name(self, (uint32_t)next - 1),
                                             TMILL_LOCATION_GROUP_TYPE_PROCESS, node == TMILL_ABSENT ? root.self : node,
                                             TMILL_NONE32};
        tmill__defs_add(self->defs, TMILL_DEF_LOCATION_GROUP, &process);
    }
    tmill__map_free(&nodes);
}

static void add_locations(uniting *self) {
    tmill__pallas_trace *pallas = self->pallas;
    for (size_t i = 0; i < pallas->threads.count; i++) {
        const tmill__pallas_thread *thread = &pallas->threads.at[i];
        tmill__def_location location = {distinct_id(self, TMILL_IS_LOCATION, thread->id),
                                        tmill__pallas_id(pallas, thread->name_scope, TMILL_IS_STRING, thread->name),
                                        TMILL_LOCATION_TYPE_CPU_THREAD, thread->events, thread->archive};
        tmill__defs_add(self->defs, TMILL_DEF_LOCATION, &location);
        rename_id(self, thread->scope, TMILL_IS_LOCATION, thread->id, location.self);
        self->failed |= !tmill__map_put(&pallas->thread_of, location.self, (uint32_t)i);
    }
}

/* OTF2 takes only distinct names like A::B, of capitals, digits and underscores. */
static void add_property(uniting *self, uint32_t scope, const char *key, const char *value) {
    tmill__buffer *name = &self->key;
    name->count = 0;
    tmill__buffer_text(name, "PALLAS::");
    if (scope != PALLAS_MAIN_SCOPE) tmill__buffer_format(name, "ARCHIVE_%u::", self->tables->archives.at[scope - 1]);
    for (const char *at = *key ? key : "_"; *at; at++) {
        unsigned letter = (unsigned char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
        tmill__buffer_byte(name, (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ? letter : '_');
    }
    while (!name->failed && tmill__pool_find(&self->properties, name->at, name->count) != TMILL_ABSENT)
        tmill__buffer_format(name, "_%u", tmill__pool_count(&self->properties) + 1);
    self->failed |= name->failed || tmill__pool_add(&self->properties, name->at, name->count) == TMILL_ABSENT;
    tmill__def_archive_property property = {tmill__defs_add_text(self->defs, name->at, name->count), 0};
    property.value = tmill__defs_add_text(self->defs, value, strlen(value));
    tmill__defs_add(self->defs, TMILL_DEF_ARCHIVE_PROPERTY, &property);
}

static void describe_archive(uniting *self, const char *description) {
    static const char creator[] = "Pallas";
    const tmill__defs *stored = &self->tables->defs;
    tmill__def_archive about = {tmill__defs_add_text(self->defs, "", 0), 0, 0, 0};
    about.creator = tmill__defs_add_text(self->defs, creator, strlen(creator));
    about.description = tmill__defs_add_text(self->defs, description, strlen(description));
    tmill__defs_add(self->defs, TMILL_DEF_ARCHIVE, &about);
    const tmill__def_archive_property *entry = NULL;
    for (size_t next = 0; (entry = tmill__defs_next(stored, TMILL_DEF_ARCHIVE_PROPERTY, &next));)
        add_property(self, self->tables->scopes.at[next - 1], tmill__defs_text(stored, entry->name),
                     tmill__defs_text(stored, entry->value));

    /* Pallas's times count from the start of the run. */
    tmill__def_clock_properties clock = {TMILL_NS_PER_SECOND, 0, 0, TMILL_NONE64};
    for (size_t i = 0; i < self->pallas->threads.count; i++)
        clock.trace_length = TMILL_MAX(clock.trace_length, self->pallas->threads.at[i].last_time);
    tmill__defs_add(self->defs, TMILL_DEF_CLOCK_PROPERTIES, &clock);
}

bool tmill__pallas_define(tmill__trace *trace, const tmill__pallas_tables *tables, const char *description) {
    uniting self = {.pallas = trace->state, .tables = tables, .defs = &trace->defs};
    start_ids(&self);
    describe_archive(&self, description);
    unite_all(&self, TMILL_DEF_STRING);
    uint64_t machine = add_string(&self, fresh_id(&self, TMILL_IS_STRING), "machine");
    uint64_t node = add_string(&self, fresh_id(&self, TMILL_IS_STRING), "node");
    uint64_t ranks = add_string(&self, fresh_id(&self, TMILL_IS_STRING), "ranks");
    unite_all(&self, TMILL_DEF_ATTRIBUTE);
    add_system(&self, machine, node);
    add_locations(&self);
    unite_all(&self, TMILL_DEF_REGION);
    unite_groups(&self, ranks);
    unite_comms(&self);
    free(self.record.at);
    free(self.key.at);
    free(self.ids.at);
    tmill__pool_free(&self.met);
    tmill__pool_free(&self.properties);
    return !self.failed && !trace->defs.failed;
}
