/* A dump's `meta_data_profiler` and `Definitions`. */
#include "compat/otf_profiler/dump_parts.h"

#include "model/names.h"
#include "profile/outputs.h"

#include <inttypes.h>
#include <stdio.h>

static const uint64_t metric_modes[] = {
    TMILL_METRIC_MODE_ACCUMULATED_POINT, TMILL_METRIC_MODE_ACCUMULATED_LAST, TMILL_METRIC_MODE_ACCUMULATED_NEXT,
    TMILL_METRIC_MODE_ABSOLUTE_POINT,    TMILL_METRIC_MODE_ABSOLUTE_LAST,    TMILL_METRIC_MODE_ABSOLUTE_NEXT,
    TMILL_METRIC_MODE_RELATIVE_POINT,    TMILL_METRIC_MODE_RELATIVE_LAST,    TMILL_METRIC_MODE_RELATIVE_NEXT};
static const uint64_t value_types[] = {TMILL_VALUE_TYPE_UINT64, TMILL_VALUE_TYPE_INT64, TMILL_VALUE_TYPE_DOUBLE};

const char *tmill__dump_open_id(tmill__json *json, uint64_t id, tmill__id_key key) {
    snprintf(key, sizeof(tmill__id_key), "%" PRIu64, id);
    tmill__json_open(json, NULL, '{');
    return key;
}

static void write_string(tmill__json *json, const char *key, const tmill__defs *defs, uint64_t id) {
    const char *text = tmill__defs_string(defs, id);
    tmill__json_text(json, key, text ? text : "");
}

static void write_name(tmill__json *json, const char *key, const tmill__defs *defs, tmill__meaning space, uint64_t id) {
    tmill__spare spare;
    const char *name = tmill__stored_name(defs, space, id);
    tmill__json_text(json, key, name ? name : tmill__name(defs, space, id, spare));
}

static void write_communicators(tmill__json *json, const tmill__defs *defs) {
    static const char *const unused[] = {"processIdToName", "metricIdToName", "metricClassToMetric"};
    const tmill__def_comm *comm = NULL;
    tmill__id_key key;
    tmill__json_open(json, "meta_data_profiler", '{');
    tmill__json_open(json, "communicators", '[');
    for (size_t next = 0; (comm = tmill__defs_next_distinct(defs, TMILL_DEF_COMM, &next));) {
        tmill__json_unsigned(json, tmill__dump_open_id(json, comm->self, key), comm->group);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    for (size_t i = 0; i < TMILL_COUNT(unused); i++) {
        tmill__json_open(json, unused[i], '[');
        tmill__json_close(json, ']');
    }
    tmill__json_unsigned(json, "myRank", 0);
    tmill__json_close(json, '}');
}

static void read_communicator(const tmill__dump_value *item) {
    tmill__def_comm comm = {.name = TMILL_NONE32, .parent = TMILL_NONE32};
    tmill__dump_value group = tmill__item_by_id(item, UINT32_MAX, &comm.self);
    comm.group = tmill__item_unsigned(&group, NULL, UINT32_MAX);
    tmill__item_define(item, TMILL_DEF_COMM, &comm);
}

static void write_paradigms(tmill__json *json, const tmill__defs *defs) {
    bool defined[UINT8_MAX + 1] = {0};
    const tmill__def_paradigm *paradigm = NULL;
    tmill__id_key key;
    for (size_t next = 0; (paradigm = tmill__defs_next(defs, TMILL_DEF_PARADIGM, &next));)
        defined[paradigm->paradigm & UINT8_MAX] = true;
    tmill__json_open(json, "paradigms", '[');
    for (unsigned id = 0; id <= UINT8_MAX; id++) {
        if (id >= TMILL_PARADIGM_NONE && !defined[id]) continue;
        tmill__json_text(json, tmill__dump_open_id(json, id, key), tmill__paradigm_label(defs, id));
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void read_paradigm(const tmill__dump_value *item) {
    tmill__def_paradigm paradigm = {0};
    tmill__dump_value name = tmill__item_by_id(item, UINT8_MAX, &paradigm.paradigm);
    paradigm.name = tmill__item_string(&name, NULL);
    tmill__item_define(item, TMILL_DEF_PARADIGM, &paradigm);
}

static void write_region(tmill__json *json, const tmill__profile *profile, const void *record) {
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__def_region *region = record;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "region_id", region->self);
    write_name(json, "name", defs, TMILL_IS_REGION, region->self);
    tmill__json_unsigned(json, "paradigm_id", region->paradigm);
    tmill__json_unsigned(json, "source_line", region->begin_line_number);
    write_string(json, "file_name", defs, region->source_file);
    tmill__json_close(json, '}');
}

static void read_region(const tmill__dump_value *item) {
    tmill__def_region region = {.description = TMILL_NONE32};
    region.self = tmill__item_unsigned(item, "region_id", UINT32_MAX);
    region.name = region.canonical_name = tmill__item_string(item, "name");
    region.paradigm = tmill__item_unsigned(item, "paradigm_id", UINT8_MAX);
    region.begin_line_number = tmill__item_unsigned(item, "source_line", UINT32_MAX);
    region.source_file = tmill__item_string(item, "file_name");
    tmill__item_define(item, TMILL_DEF_REGION, &region);
}

static void write_metric(tmill__json *json, const tmill__profile *profile, const void *record) {
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__def_metric_member *member = record;
    uint64_t mode = TMILL_COUNT(metric_modes) - 1;
    bool is_counter = false;
    while (mode && metric_modes[mode] != member->metric_mode) mode--; /* ACCUMULATED_START has no number of its own */
    for (size_t i = 0; i < profile->counters.count; i++) is_counter |= profile->counters.at[i].member == member;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "metric_id", member->self);
    write_name(json, "name", defs, TMILL_IS_METRIC_MEMBER, member->self);
    write_string(json, "description", defs, member->description);
    tmill__json_unsigned(json, "metricType", member->metric_type);
    tmill__json_unsigned(json, "metricMode", mode);
    tmill__json_unsigned(json, "type", tmill__dump_type(member->value_type));
    tmill__json_unsigned(json, "base", member->base);
    tmill__json_signed(json, "exponent", (int64_t)member->exponent);
    write_string(json, "unit", defs, member->unit);
    tmill__json_flag(json, "allowed", is_counter);
    tmill__json_close(json, '}');
}

static void read_metric(const tmill__dump_value *item) {
    tmill__def_metric_member member = {.self = tmill__item_unsigned(item, "metric_id", UINT32_MAX)};
    member.name = tmill__item_string(item, "name");
    member.description = tmill__item_string(item, "description");
    member.metric_type = tmill__item_unsigned(item, "metricType", UINT8_MAX);
    /* The original stores an arbitrary number for ACCUMULATED_START. */
    uint64_t mode = tmill__item_unsigned(item, "metricMode", UINT8_MAX);
    member.metric_mode = mode < TMILL_COUNT(metric_modes) ? metric_modes[mode] : TMILL_METRIC_MODE_ACCUMULATED_START;
    member.value_type = value_types[tmill__item_unsigned(item, "type", TMILL_COUNT(value_types) - 1)];
    member.base = tmill__item_unsigned(item, "base", UINT8_MAX);
    member.exponent = (uint64_t)tmill__item_signed(item, "exponent");
    member.unit = tmill__item_string(item, "unit");
    tmill__item_define(item, TMILL_DEF_METRIC_MEMBER, &member);
}

static void write_metric_class(tmill__json *json, const tmill__profile *profile, const void *record) {
    const tmill__def_metric_class *members = record;
    tmill__id_key key;
    if (members->metric_occurrence != TMILL_OCCURRENCE_SYNCHRONOUS_STRICT ||
        members->recorder_kind == TMILL_RECORDER_ABSTRACT)
        return;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "metric_class_id", members->self);
    tmill__json_unsigned(json, "num_of_metrics", members->count);
    tmill__json_open(json, "metric_member", '[');
    for (uint64_t i = 0; i < members->count; i++) {
        tmill__json_unsigned(json, tmill__dump_open_id(json, i, key), members->items[i]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_unsigned(json, "metric_occurrence", members->metric_occurrence);
    tmill__json_unsigned(json, "recorder_kind", members->recorder_kind);
    tmill__json_close(json, '}');
}

/* Zeroed room for a record of `size` bytes with an item for each in the list; or NULL. */
static void *new_record(const tmill__dump_value *list, size_t size) {
    void *record = calloc(1, size + json_array_size(list->value) * sizeof(uint64_t));
    tmill__dump_allocated(list->dump, record != NULL);
    return record;
}

static void read_metric_class(const tmill__dump_value *item) {
    tmill__dump_value list = tmill__item_member(item, "metric_member");
    tmill__def_metric_class *members = new_record(&list, sizeof *members);
    if (!members) return;
    members->self = tmill__item_unsigned(item, "metric_class_id", UINT32_MAX);
    for (tmill__dump_value each = {0}; tmill__item_next(&list, &each);) {
        uint64_t position = 0;
        tmill__dump_value member = tmill__item_by_id(&each, UINT8_MAX, &position);
        members->items[members->count++] = tmill__item_unsigned(&member, NULL, UINT32_MAX);
    }
    members->metric_occurrence = tmill__item_unsigned(item, "metric_occurrence", UINT8_MAX);
    members->recorder_kind = tmill__item_unsigned(item, "recorder_kind", UINT8_MAX);
    tmill__item_define(item, TMILL_DEF_METRIC_CLASS, members);
    free(members);
}

static void write_io_paradigm(tmill__json *json, const tmill__profile *profile, const void *record) {
    uint64_t id = ((const tmill__def_io_paradigm *)record)->self;
    tmill__id_key key;
    write_name(json, tmill__dump_open_id(json, id, key), &profile->trace->defs, TMILL_IS_IO_PARADIGM, id);
    tmill__json_close(json, '}');
}

static void read_io_paradigm(const tmill__dump_value *item) {
    tmill__def_io_paradigm paradigm = {0};
    tmill__dump_value name = tmill__item_by_id(item, UINT8_MAX, &paradigm.self);
    paradigm.name = paradigm.identification = tmill__item_string(&name, NULL);
    tmill__item_define(item, TMILL_DEF_IO_PARADIGM, &paradigm);
}

static void write_handle(tmill__json *json, const tmill__profile *profile, const void *record) {
    const tmill__def_io_handle *handle = record;
    bool has_file = handle->file != TMILL_NONE32;
    tmill__id_key key;
    tmill__json_open(json, tmill__dump_open_id(json, handle->self, key), '{');
    write_name(json, "name", &profile->trace->defs, has_file ? TMILL_IS_IO_FILE : TMILL_IS_IO_HANDLE,
               has_file ? handle->file : handle->self);
    tmill__json_unsigned(json, "io_paradigm", handle->io_paradigm);
    tmill__json_unsigned(json, "file", handle->file);
    tmill__json_unsigned(json, "parent", handle->parent);
    tmill__json_close(json, '}');
    tmill__json_close(json, '}');
}

static void read_handle(const tmill__dump_value *item) {
    tmill__def_io_handle handle = {.comm = TMILL_NONE32};
    tmill__dump_value fields = tmill__item_by_id(item, UINT32_MAX, &handle.self);
    handle.name = tmill__item_string(&fields, "name");
    handle.io_paradigm = tmill__item_unsigned(&fields, "io_paradigm", UINT8_MAX);
    handle.file = tmill__item_unsigned(&fields, "file", UINT32_MAX);
    handle.parent = tmill__item_unsigned(&fields, "parent", UINT32_MAX);
    if (handle.file != TMILL_NONE32 && !tmill__stored_name(&item->dump->trace->defs, TMILL_IS_IO_FILE, handle.file))
        tmill__item_define(item, TMILL_DEF_IO_REGULAR_FILE,
                           &(tmill__def_io_regular_file){handle.file, handle.name, TMILL_NONE32});
    tmill__item_define(item, TMILL_DEF_IO_HANDLE, &handle);
}

static void write_group(tmill__json *json, const tmill__profile *profile, const void *record) {
    const tmill__def_group *group = record;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "group_id", group->self);
    write_string(json, "name", &profile->trace->defs, group->name);
    tmill__json_unsigned(json, "type", group->group_type);
    tmill__json_unsigned(json, "paradigm_id", group->paradigm);
    tmill__json_open(json, "members", '[');
    for (uint64_t i = 0; i < group->count; i++) tmill__json_unsigned(json, NULL, group->items[i]);
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}

static void read_group(const tmill__dump_value *item) {
    tmill__dump_value list = tmill__item_member(item, "members");
    tmill__def_group *group = new_record(&list, sizeof *group);
    if (!group) return;
    group->self = tmill__item_unsigned(item, "group_id", UINT32_MAX);
    group->name = tmill__item_string(item, "name");
    group->group_type = tmill__item_unsigned(item, "type", UINT8_MAX);
    group->paradigm = tmill__item_unsigned(item, "paradigm_id", UINT8_MAX);
    for (tmill__dump_value each = {0}; tmill__item_next(&list, &each);)
        group->items[group->count++] = tmill__item_unsigned(&each, NULL, UINT64_MAX);
    tmill__item_define(item, TMILL_DEF_GROUP, group);
    free(group);
}

static const struct {
    const char *key;
    unsigned kind;
    void (*write)(tmill__json *json, const tmill__profile *profile, const void *record);
    void (*read)(const tmill__dump_value *item);
} lists[] = {
    {"regions", TMILL_DEF_REGION, write_region, read_region},
    {"metrics", TMILL_DEF_METRIC_MEMBER, write_metric, read_metric},
    {"metric_classes", TMILL_DEF_METRIC_CLASS, write_metric_class, read_metric_class},
    {"io_paradigms", TMILL_DEF_IO_PARADIGM, write_io_paradigm, read_io_paradigm},
    {"iohandles", TMILL_DEF_IO_HANDLE, write_handle, read_handle},
    {"groups", TMILL_DEF_GROUP, write_group, read_group},
};

void tmill__dump_write_definitions(tmill__json *json, const tmill__profile *profile, bool metrics) {
    const tmill__defs *defs = &profile->trace->defs;
    write_communicators(json, defs);
    tmill__json_open(json, "Definitions", '{');
    write_paradigms(json, defs);
    for (size_t i = 0; i < TMILL_COUNT(lists); i++) {
        unsigned kind = lists[i].kind;
        bool wanted = metrics || (kind != TMILL_DEF_METRIC_MEMBER && kind != TMILL_DEF_METRIC_CLASS);
        const uint64_t *record = NULL;
        tmill__json_open(json, lists[i].key, '[');
        for (size_t next = 0; wanted && (record = tmill__defs_next(defs, kind, &next)) && tmill__sink_pass(json->sink);)
            if (kind == TMILL_DEF_GROUP || tmill__defs_find(defs, kind, record[0]) == record)
                lists[i].write(json, profile, record);
        tmill__json_close(json, ']');
    }
    tmill__json_close(json, '}');
}

static void read_list(const tmill__dump_value *object, const char *key, void (*read)(const tmill__dump_value *item)) {
    tmill__dump_value list = tmill__item_member(object, key);
    for (tmill__dump_value each = {0}; tmill__item_next(&list, &each);) read(&each);
}

void tmill__dump_read_definitions(const tmill__dump_value *top) {
    tmill__dump_value profiler = tmill__item_member(top, "meta_data_profiler");
    tmill__dump_value definitions = tmill__item_member(top, "Definitions");
    read_list(&definitions, "paradigms", read_paradigm);
    read_list(&profiler, "communicators", read_communicator);
    for (size_t i = 0; i < TMILL_COUNT(lists); i++) read_list(&definitions, lists[i].key, lists[i].read);
}
