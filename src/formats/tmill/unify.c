#include "formats/tmill/unify.h"

#include "model/own_threads.h"

enum { WORLD_GROUP = 0 }; /* the id of the group that lists the location of each rank */

static bool is_numbered(tmill__meaning space) {
    return space != (tmill__meaning)TMILL_SPACE_COUNT && !tmill__has_chosen_ids(space);
}

static bool lists_ranks(const tmill__def_group *group) {
    return group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && group->paradigm == TMILL_PARADIGM_MPI;
}

static bool lists_threads(unsigned kind, const void *record) {
    const tmill__def_group *group = record;
    return kind == TMILL_DEF_GROUP && group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && !lists_ranks(group) &&
           group->group_flags & TMILL_GROUP_OF_OWN_THREADS;
}

/* The space that a word refers to, also where the record's other fields decide that. */
static tmill__meaning space_of(unsigned kind, const tmill__fields *at) {
    const tmill__def_group *group = (const void *)at->words;
    const tmill__def_metric_instance *instance = (const void *)at->words;
    const tmill__def_marker *marker = (const void *)at->words;
    const uint64_t *word = &at->words[at->word];
    if (kind == TMILL_DEF_GROUP && at->field->item) {
        if (group->group_type == TMILL_GROUP_TYPE_REGIONS) return TMILL_IS_REGION;
        if (group->group_type == TMILL_GROUP_TYPE_METRIC) return TMILL_IS_METRIC;
    } else if (kind == TMILL_DEF_METRIC_INSTANCE && word == &instance->scope) {
        if (instance->metric_scope == TMILL_METRIC_SCOPE_SYSTEM_TREE_NODE) return TMILL_IS_NODE;
        if (instance->metric_scope == TMILL_METRIC_SCOPE_GROUP) return TMILL_IS_GROUP;
    } else if (kind == TMILL_DEF_MARKER && word == &marker->scope) {
        if (marker->scope_type == TMILL_MARKER_SCOPE_SYSTEM_TREE_NODE) return TMILL_IS_NODE;
        if (marker->scope_type == TMILL_MARKER_SCOPE_GROUP) return TMILL_IS_GROUP;
        if (marker->scope_type == TMILL_MARKER_SCOPE_COMM) return TMILL_IS_COMM;
    }
    return tmill__field_space(at);
}

typedef struct {
    tmill__unifier *unifier;
    const tmill__defs *own;
    tmill__mapping *mapping;
    tmill__id_map ids[TMILL_SPACE_COUNT]; /* own to unified */
    tmill__words words;
} file_unifier;

static void count_ranks(file_unifier *self, unsigned kind, const uint64_t *words) {
    const tmill__def_group *group = (const void *)words;
    for (size_t i = 0; kind == TMILL_DEF_GROUP && lists_ranks(group) && i < group->count; i++)
        if (group->items[i] < TMILL_MOST_RANKS)
            self->unifier->ranks = TMILL_MAX(self->unifier->ranks, group->items[i] + 1);
}

/* A communicator or window that a process defines again has been given a name. Its first definition identifies it. */
static bool take_new_name(file_unifier *self, unsigned kind, const uint64_t *stored) {
    if (kind != TMILL_DEF_COMM && kind != TMILL_DEF_INTER_COMM && kind != TMILL_DEF_RMA_WIN) return false;
    tmill__defs *all = self->unifier->builder.defs;
    tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    uint32_t id = tmill__id_map_get(&self->ids[space], stored[0]);
    uint32_t place = id == TMILL_ABSENT ? TMILL_ABSENT : tmill__defs_place(all, space, id);
    if (place == TMILL_ABSENT) return false;
    all->words.at[all->list.at[place].word + 1] = tmill__id_map_get(&self->ids[TMILL_IS_STRING], stored[1]);
    return true;
}

/* From the numbers of threads to the ids of their locations. */
static void locate_threads(const file_unifier *self, tmill__def_group *group) {
    const tmill__def_location_group *process = tmill__defs_next(self->own, TMILL_DEF_LOCATION_GROUP, &(size_t){0});
    uint32_t *list = &self->unifier->thread_lists[group->paradigm & UINT8_MAX];
    if (!*list) *list = tmill__unused_id(&self->unifier->builder, TMILL_IS_GROUP); /* OTF2 wants ids in order */
    for (size_t i = 0; i < group->count; i++)
        group->items[i] = group->items[i] << 32 | (process ? process->self : TMILL_NONE32);
}

static bool join(file_unifier *self, size_t place) {
    unsigned kind = self->own->list.at[place].kind;
    const tmill__record *record = &tmill__definitions[kind];
    const uint64_t *stored = tmill__defs_at(self->own, place);
    if (take_new_name(self, kind, stored)) return true;
    const char *texts[TMILL_MAX_FIELDS] = {0};
    size_t count = tmill__record_words(record, stored), text_count = 0;
    if (!TMILL_RESERVE(self->words, count)) return false;
    uint64_t *words = memcpy(self->words.at, stored, count * sizeof *words);
    for (tmill__fields at = tmill__fields_of(record, stored); tmill__next_field(&at);) {
        tmill__meaning space = space_of(kind, &at);
        if (at.field->width == TMILL_TEXT) texts[text_count++] = tmill__defs_text(self->own, stored[at.word]);
        if (is_numbered(space)) words[at.word] = tmill__id_map_get(&self->ids[space], stored[at.word]);
    }
    if (lists_threads(kind, words)) locate_threads(self, (tmill__def_group *)words);
    tmill__define(&self->unifier->builder, kind, words, texts);
    if (self->unifier->builder.defs->failed) return false;
    count_ranks(self, kind, words);
    tmill__meaning space = tmill__record_space(record);
    if (!is_numbered(space) || tmill__id_map_get(&self->ids[space], stored[0]) != TMILL_ABSENT) return true;
    return tmill__id_map_put(&self->ids[space], stored[0], (uint32_t)words[0]) &&
           (space >= (tmill__meaning)TMILL_MAPPED_SPACES ||
            tmill__mapping_add(self->mapping, space, stored[0], words[0]));
}

bool tmill__unify(tmill__unifier *unifier, const tmill__defs *own, tmill__defs *all, tmill__mapping *mapping) {
    file_unifier self = {.unifier = unifier, .own = own, .mapping = mapping};
    bool ok = true;
    unifier->builder.defs = all;
    if (!unifier->files++) unifier->builder.next_id[TMILL_IS_GROUP] = WORLD_GROUP + 1;
    for (size_t place = 0; ok && place < own->list.count; place++) ok = join(&self, place);
    for (size_t space = 0; space < TMILL_SPACE_COUNT; space++) tmill__id_map_free(&self.ids[space]);
    free(self.words.at);
    return ok && !all->failed;
}

static void add_world(tmill__unifier *unifier, tmill__defs *defs) {
    tmill__builder builder = {.defs = defs};
    tmill__words *ranks = &builder.members;
    const tmill__def_location *location = NULL;
    for (size_t rank = 0; rank < unifier->ranks; rank++) tmill__add_member(&builder, TMILL_NONE64);
    for (size_t next = 0; (location = tmill__defs_next(defs, TMILL_DEF_LOCATION, &next));)
        if (location->location_group < ranks->count)
            ranks->at[location->location_group] = TMILL_MIN(ranks->at[location->location_group], location->self);
    tmill__define_group(&builder,
                        (tmill__def_group){WORLD_GROUP, TMILL_NONE32, .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS,
                                           .paradigm = TMILL_PARADIGM_MPI});
    tmill__builder_free(&builder);
}

/* OTF2 wants the members of a team of threads as places in one list of locations for its paradigm. */
typedef struct {
    tmill__builder builder;
    tmill__words locations; /* ordered by process, each as process << 32 | thread */
    bool has_list[UINT8_MAX + 1];
} thread_lists;

static uint64_t swap_halves(uint64_t id) { return id << 32 | id >> 32; }

static size_t first_place_from(const tmill__words *sorted, uint64_t key) {
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted->at[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_thread_list(tmill__unifier *unifier, thread_lists *lists, uint64_t paradigm) {
    tmill__defs *defs = lists->builder.defs;
    const tmill__def_location *location = NULL;
    if (!lists->locations.count) {
        for (size_t next = 0; (location = tmill__defs_next(defs, TMILL_DEF_LOCATION, &next));)
            if (!TMILL_PUSH(lists->locations, swap_halves(location->self))) defs->failed = true;
        if (lists->locations.count)
            qsort(lists->locations.at, lists->locations.count, sizeof(uint64_t), tmill__by_unsigned);
    }
    for (size_t i = 0; i < lists->locations.count; i++)
        tmill__add_member(&lists->builder, swap_halves(lists->locations.at[i]));
    tmill__define_group(&lists->builder,
                        (tmill__def_group){unifier->thread_lists[paradigm & UINT8_MAX], TMILL_NONE32,
                                           .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS, .paradigm = paradigm});
    lists->has_list[paradigm & UINT8_MAX] = true;
}

/* A thread that was killed before any of its events was written has no location, and is left out. */
static void add_team(tmill__unifier *unifier, thread_lists *lists, const tmill__def_group *team) {
    const tmill__words *locations = &lists->locations;
    if (!lists->has_list[team->paradigm & UINT8_MAX]) add_thread_list(unifier, lists, team->paradigm);
    for (size_t i = 0; i < team->count; i++) {
        const uint64_t last = swap_halves(team->items[i]);
        const uint64_t first = team->count == 1 && (uint32_t)last == TMILL_NONE32 ? last - TMILL_NONE32 : last;
        for (size_t at = first_place_from(locations, first); at < locations->count && locations->at[at] <= last; at++)
            tmill__add_member(&lists->builder, at);
    }
    tmill__define_group(&lists->builder, (tmill__def_group){team->self, team->name, .group_type = team->group_type,
                                                            .paradigm = team->paradigm});
}

static bool precedes_world(unsigned kind) {
    return kind == TMILL_DEF_CLOCK_PROPERTIES || kind == TMILL_DEF_STRING || kind == TMILL_DEF_SYSTEM_TREE_NODE ||
           kind == TMILL_DEF_LOCATION_GROUP || kind == TMILL_DEF_LOCATION;
}

/* The world's group goes after the locations and before the other groups, as readers of OTF2 expect. */
bool tmill__unify_end(tmill__unifier *unifier, tmill__defs *all) {
    if (all->failed || unifier->builder.next_id[TMILL_IS_GROUP] <= WORLD_GROUP + 1) return !all->failed;
    tmill__defs ordered = {.text = all->text};
    all->text = (tmill__buffer){0};
    thread_lists lists = {.builder.defs = &ordered};
    for (int early = 1; early >= 0; early--) {
        for (size_t place = 0; place < all->list.count; place++) {
            const unsigned kind = all->list.at[place].kind;
            const void *record = tmill__defs_at(all, place);
            if (precedes_world(kind) != early) continue;
            if (lists_threads(kind, record))
                add_team(unifier, &lists, record);
            else
                tmill__defs_add(&ordered, kind, record);
        }
        if (early) add_world(unifier, &ordered);
    }
    tmill__builder_free(&lists.builder);
    free(lists.locations.at);
    tmill__defs_free(all);
    *all = ordered;
    return !all->failed;
}

void tmill__unifier_free(tmill__unifier *unifier) { tmill__builder_free(&unifier->builder); }
