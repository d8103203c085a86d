/* A definition is interned under a key that spells out its content: its kind, and then each field as a varint or as
 * text. A pool numbers the distinct keys, and `ids` gives the id for each number. References are ids that were interned
 * before, so equal keys mean equal definitions all the way down. */
#include "formats/common/builder.h"

#include <assert.h>

/* What makes two records of one kind the same definition. */
typedef enum { SAME_CONTENT, SAME_ID, SAME_ID_AND_CONTENT } sameness;

void tmill__builder_free(tmill__builder *builder) {
    tmill__pool_free(&builder->keys);
    free(builder->ids.at);
    free(builder->members.at);
    free(builder->key.at);
    free(builder->text.at);
    *builder = (tmill__builder){0};
}

static bool is_taken(const tmill__defs *defs, tmill__meaning space, uint64_t id) {
    return defs && tmill__defs_place(defs, space, id) != TMILL_ABSENT;
}

uint32_t tmill__unused_id(tmill__builder *builder, tmill__meaning space) {
    assert(space < (tmill__meaning)TMILL_SPACE_COUNT);
    uint32_t *next = &builder->next_id[space];
    while (is_taken(builder->defs, space, *next) || is_taken(builder->reserved, space, *next)) ++*next;
    return (*next)++;
}

static const char *next_text(const char *const **texts) {
    const char *text = *texts ? *(*texts)++ : NULL;
    return text ? text : "";
}

void tmill__define_as_is(tmill__builder *builder, unsigned kind, const void *record, const char *const *texts) {
    const tmill__record *layout = &tmill__definitions[kind];
    uint64_t words[TMILL_MAX_FIELDS];
    if (layout->plain == layout->field_count) { /* Only records without a list have text. */
        record = memcpy(words, record, layout->plain * sizeof *words);
        for (size_t at = 0; at < layout->plain; at++) {
            if (layout->fields[at].width != TMILL_TEXT) continue;
            const char *text = next_text(&texts);
            words[at] = tmill__defs_add_text(builder->defs, text, strlen(text));
        }
    }
    tmill__defs_add(builder->defs, kind, record);
}

/* Two openings of one file, or the thread teams of two processes, may read the same and yet be different things. */
static bool is_never_shared(unsigned kind, const void *record) {
    const tmill__def_group *group = record;
    if (kind == TMILL_DEF_IO_HANDLE) return ((const tmill__def_io_handle *)record)->comm == TMILL_NONE32;
    return kind == TMILL_DEF_GROUP && group->group_type == TMILL_GROUP_TYPE_COMM_GROUP &&
           group->paradigm != TMILL_PARADIGM_MPI;
}

/* Returns the number of the record's key, which is ids.count if the key is new; or TMILL_ABSENT after a failure. */
static uint32_t find_key(tmill__builder *builder, unsigned kind, const uint64_t *words, const char *const *texts,
                         sameness same) {
    tmill__buffer *key = &builder->key;
    key->count = 0;
    tmill__buffer_add(key, (uint8_t[]){(uint8_t)kind, (uint8_t)same}, 2);
    for (tmill__fields at = tmill__fields_of(&tmill__definitions[kind], words); tmill__next_field(&at);) {
        if (at.field->width == TMILL_TEXT) {
            const char *text = next_text(&texts);
            tmill__buffer_add(key, text, strlen(text) + 1);
        } else if (at.word ? same != SAME_ID : same != SAME_CONTENT) {
            tmill__buffer_varint(key, words[at.word]);
        }
    }
    bool ready = !builder->defs->failed && !key->failed && TMILL_RESERVE(builder->ids, 1);
    uint32_t number = ready ? tmill__pool_add(&builder->keys, key->at, key->count) : TMILL_ABSENT;
    builder->defs->failed |= number == TMILL_ABSENT;
    return number;
}

static uint64_t intern(tmill__builder *builder, unsigned kind, uint64_t *words, const char *const *texts,
                       sameness same) {
    tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    bool has_id = space != (tmill__meaning)TMILL_SPACE_COUNT;
    /* Where there is no id, the first word is content like any other. */
    uint32_t number = find_key(builder, kind, words, texts, has_id ? same : SAME_ID_AND_CONTENT);
    if (number == TMILL_ABSENT) return TMILL_NONE32;
    assert(number <= builder->ids.count);
    if (number == builder->ids.count) {
        bool keeps_id =
            !has_id || same == SAME_ID ||
            (same == SAME_ID_AND_CONTENT && words[0] != TMILL_NONE32 && !is_taken(builder->defs, space, words[0]));
        if (!keeps_id) words[0] = tmill__unused_id(builder, space);
        builder->ids.at[builder->ids.count++] = words[0];
        tmill__define_as_is(builder, kind, words, texts);
    }
    if (!has_id) return TMILL_NONE32;
    words[0] = builder->ids.at[number];
    return words[0];
}

uint64_t tmill__define(tmill__builder *builder, unsigned kind, void *record, const char *const *texts) {
    tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    uint64_t *words = record;
    if (!is_never_shared(kind, record))
        return intern(builder, kind, words, texts, tmill__has_chosen_ids(space) ? SAME_ID : SAME_CONTENT);
    words[0] = tmill__unused_id(builder, space);
    tmill__define_as_is(builder, kind, words, texts);
    return words[0];
}

uint64_t tmill__define_keeping_id(tmill__builder *builder, unsigned kind, void *record, const char *const *texts) {
    return intern(builder, kind, record, texts, SAME_ID_AND_CONTENT);
}

/* Interns a record without text if its `self` is TMILL_NEW_ID, and otherwise appends it. */
static uint32_t define(tmill__builder *builder, unsigned kind, void *record) {
    uint64_t id = *(const uint64_t *)record;
    if (id == TMILL_NEW_ID) return (uint32_t)tmill__define(builder, kind, record, NULL);
    tmill__defs_add(builder->defs, kind, record);
    return (uint32_t)id;
}

uint32_t tmill__define_string(tmill__builder *builder, const char *text) {
    return (uint32_t)tmill__define(builder, TMILL_DEF_STRING, &(tmill__def_string){0},
                                   (const char *[TMILL_MAX_FIELDS]){text});
}

uint32_t tmill__define_sized_string(tmill__builder *builder, const char *text, size_t size) {
    builder->text.count = 0;
    tmill__buffer_add(&builder->text, text, size);
    text = tmill__buffer_string(&builder->text);
    builder->defs->failed |= builder->text.failed;
    return tmill__define_string(builder, text);
}

static uint32_t define_description(tmill__builder *builder, const char *text) {
    return text ? tmill__define_string(builder, text) : TMILL_NONE32;
}

uint32_t tmill__define_region(tmill__builder *builder, const char *name, const char *description, unsigned role,
                              unsigned paradigm) {
    tmill__def_region region = {TMILL_NEW_ID, .source_file = TMILL_NONE32, .region_role = role, .paradigm = paradigm};
    region.name = region.canonical_name = tmill__define_string(builder, name);
    region.description = define_description(builder, description);
    return define(builder, TMILL_DEF_REGION, &region);
}

uint32_t tmill__define_attribute(tmill__builder *builder, const char *name, const char *description, unsigned type) {
    tmill__def_attribute attribute = {TMILL_NEW_ID, tmill__define_string(builder, name), .type = type};
    attribute.description = define_description(builder, description);
    return define(builder, TMILL_DEF_ATTRIBUTE, &attribute);
}

static uint32_t define_tree_node(tmill__builder *builder, const char *name, const char *class_name, uint32_t parent) {
    tmill__def_system_tree_node node = {TMILL_NEW_ID, tmill__define_string(builder, name), .parent = parent};
    node.class_name = tmill__define_string(builder, class_name);
    return define(builder, TMILL_DEF_SYSTEM_TREE_NODE, &node);
}

uint32_t tmill__define_machine(tmill__builder *builder) {
    return define_tree_node(builder, "machine", "machine", TMILL_NONE32);
}

uint32_t tmill__define_node(tmill__builder *builder, const char *name, uint32_t parent) {
    return define_tree_node(builder, name, "node", parent);
}

void tmill__define_process(tmill__builder *builder, uint32_t id, const char *name, uint32_t node) {
    tmill__def_location_group group = {id, tmill__define_string(builder, name), TMILL_LOCATION_GROUP_TYPE_PROCESS, node,
                                       TMILL_NONE32};
    tmill__define(builder, TMILL_DEF_LOCATION_GROUP, &group, NULL);
}

void tmill__define_thread(tmill__builder *builder, uint64_t id, const char *name, uint32_t process, uint64_t events) {
    tmill__def_location thread = {id, tmill__define_string(builder, name), TMILL_LOCATION_TYPE_CPU_THREAD, events,
                                  process};
    tmill__define(builder, TMILL_DEF_LOCATION, &thread, NULL);
}

uint32_t tmill__define_metric(tmill__builder *builder, tmill__def_metric_member member, unsigned occurrence) {
    uint64_t class_id = member.self, member_id = define(builder, TMILL_DEF_METRIC_MEMBER, &member);
    return define(builder, TMILL_DEF_METRIC_CLASS,
                  (uint64_t[]){class_id, 1, occurrence, TMILL_RECORDER_CPU, member_id});
}

uint32_t tmill__define_group(tmill__builder *builder, tmill__def_group group) {
    enum { PLAIN_WORDS = sizeof group / sizeof(uint64_t) };
    tmill__words *words = &builder->members;
    group.count = words->count;
    builder->defs->failed |= !TMILL_RESERVE(*words, PLAIN_WORDS);
    words->count = 0;
    if (builder->defs->failed) return TMILL_NONE32;
    memmove(words->at + PLAIN_WORDS, words->at, group.count * sizeof *words->at);
    return define(builder, TMILL_DEF_GROUP, memcpy(words->at, &group, sizeof group));
}

uint32_t tmill__define_communicator(tmill__builder *builder, const char *name) {
    tmill__def_group ranks = {TMILL_NEW_ID, tmill__define_string(builder, ""),
                              .group_type = TMILL_GROUP_TYPE_COMM_GROUP, .paradigm = TMILL_PARADIGM_MPI};
    tmill__def_comm comm = {TMILL_NEW_ID, tmill__define_string(builder, name), .parent = TMILL_NONE32};
    comm.group = tmill__define_group(builder, ranks);
    return define(builder, TMILL_DEF_COMM, &comm);
}

void tmill__define_clock(tmill__builder *builder, uint64_t ticks_per_second, uint64_t first, uint64_t length) {
    tmill__def_clock_properties clock = {ticks_per_second, first, length, TMILL_NONE64};
    tmill__define(builder, TMILL_DEF_CLOCK_PROPERTIES, &clock, NULL);
}

void tmill__define_property(tmill__builder *builder, const char *name, const char *value) {
    tmill__define(builder, TMILL_DEF_ARCHIVE_PROPERTY, &(tmill__def_archive_property){0},
                  (const char *[TMILL_MAX_FIELDS]){name, value});
}
