/* The writers of global definitions, local definitions and markers. Of the local ones only mapping tables and clock
 * offsets mean anything to a reader, so the others are dropped. */
#include "formats/otf2/legacy.h"
#include "record/otf2/archive.h"
#include "record/otf2/signature.h"

static otf2_code define(otf2_archive *archive, unsigned kind, void *record, const char *const *texts) {
    if (!archive) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__otf2_derive_legacy(kind, record);
    archive->definitions += kind < TMILL_DEF_MARKER_DEFINITION;
    archive->locations += kind == TMILL_DEF_LOCATION;
    tmill__recorder *recorder = tmill__otf2_borrow(archive);
    if (recorder) tmill__recorder_define(recorder, kind, record, texts);
    tmill__otf2_return(archive);
    return OTF2_SUCCESS;
}

/* For a record that ends in a list of at most 255 ids or coordinates. */
static otf2_code define_with_list(otf2_archive *archive, unsigned kind, const uint64_t *plain, uint8_t count,
                                  const uint32_t *items) {
    if (count && !items) return OTF2_REFUSE(INVALID_ARGUMENT);
    uint64_t words[TMILL_MAX_FIELDS + UINT8_MAX];
    size_t first = tmill__definitions[kind].plain;
    memcpy(words, plain, first * sizeof *words);
    for (size_t i = 0; i < count; i++) words[first + i] = items[i];
    return define(archive, kind, words, NULL);
}

/* clang-format off */
/* The head of a global writer's function, whose body follows; BOTH puts its local twin before it. */
#define GLOBAL(Name, ...) OTF2_API otf2_code OTF2_GlobalDefWriter_Write##Name(otf2_archive *archive, __VA_ARGS__)
#define BOTH(Name, ...) \
    OTF2_API otf2_code OTF2_DefWriter_Write##Name(otf2_writer *writer, __VA_ARGS__) { return OTF2_ACCEPT(writer); } \
    GLOBAL(Name, __VA_ARGS__)

#define WRITERS(Name, number, fields) \
    OTF2_API otf2_code OTF2_DefWriter_Write##Name(otf2_writer *writer OTF2_PARAMETERS(fields)) { \
        return OTF2_ACCEPT(writer); \
    } \
    OTF2_API otf2_code OTF2_GlobalDefWriter_Write##Name(otf2_archive *archive OTF2_PARAMETERS(fields)) { \
        return define(archive, number, (uint64_t[]){OTF2_WORDS(fields)}, NULL); \
    }
#define AS_WRITERS(KIND, kind, number, fields) OTF2_DEFINITION_##kind(WRITERS, number, fields)
TMILL_DEFINITIONS(AS_WRITERS, OTF2_FIELD, TMILL_NO_FIELD)

#define PROPERTY(Name, KIND, owner_type) \
    BOTH(Name, owner_type owner, uint32_t name, uint8_t type, otf2_value value) { \
        return define(archive, TMILL_DEF_##KIND, (uint64_t[]){owner, name, 0, type, otf2_value_bits(type, value)}, \
                      NULL); \
    }
PROPERTY(SystemTreeNodeProperty, SYSTEM_TREE_NODE_PROPERTY, uint32_t)
PROPERTY(LocationGroupProperty, LOCATION_GROUP_PROPERTY, uint32_t)
PROPERTY(LocationProperty, LOCATION_PROPERTY, uint64_t)
/* clang-format on */

GLOBAL(ClockProperties, uint64_t resolution, uint64_t offset, uint64_t length, uint64_t realtime) {
    return define(archive, TMILL_DEF_CLOCK_PROPERTIES, (uint64_t[]){resolution, offset, length, realtime}, NULL);
}

GLOBAL(Paradigm, uint8_t paradigm, uint32_t name, uint8_t paradigm_class) {
    return define(archive, TMILL_DEF_PARADIGM, (uint64_t[]){paradigm, name, paradigm_class}, NULL);
}

GLOBAL(ParadigmProperty, uint8_t paradigm, uint8_t property, uint8_t type, otf2_value value) {
    uint64_t words[] = {paradigm, property, type, otf2_value_bits(type, value)};
    return define(archive, TMILL_DEF_PARADIGM_PROPERTY, words, NULL);
}

GLOBAL(IoParadigm, uint8_t self, uint32_t identification, uint32_t name, uint8_t io_class, uint32_t flags,
       uint8_t count, const uint8_t *properties, const uint8_t *types, const otf2_value *values) {
    if (count && (!properties || !types || !values)) return OTF2_REFUSE(INVALID_ARGUMENT);
    uint64_t words[6 + 3 * UINT8_MAX] = {self, identification, name, io_class, flags, count}, *item = words + 6;
    for (size_t i = 0; i < count; i++) {
        *item++ = properties[i];
        *item++ = types[i];
        *item++ = otf2_value_bits(types[i], values[i]);
    }
    return define(archive, TMILL_DEF_IO_PARADIGM, words, NULL);
}

BOTH(String, uint32_t self, const char *text) {
    if (!text) return OTF2_REFUSE(INVALID_ARGUMENT);
    return define(archive, TMILL_DEF_STRING, &(tmill__def_string){.self = self}, &text);
}

BOTH(Attribute, uint32_t self, uint32_t name, uint32_t description, uint8_t type) {
    return define(archive, TMILL_DEF_ATTRIBUTE, (uint64_t[]){self, name, type, description}, NULL);
}

BOTH(Region, uint32_t self, uint32_t name, uint32_t canonical_name, uint32_t description, uint8_t role,
     uint8_t paradigm, uint32_t flags, uint32_t file, uint32_t begin_line, uint32_t end_line) {
    uint64_t words[] = {self, name, description, 0, file, begin_line, end_line, canonical_name, role, paradigm, flags};
    return define(archive, TMILL_DEF_REGION, words, NULL);
}

BOTH(Group, uint32_t self, uint32_t name, uint8_t type, uint8_t paradigm, uint32_t flags, uint32_t count,
     const uint64_t *members) {
    if (count && !members) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__otf2_hide();
    tmill__def_group *group = malloc(sizeof *group + count * sizeof *members);
    if (!group) return tmill__otf2_show(), OTF2_REFUSE(MEM_FAULT);
    *group = (tmill__def_group){
        .self = self, .name = name, .count = count, .group_type = type, .paradigm = paradigm, .group_flags = flags};
    if (count) memcpy(group->items, members, count * sizeof *members);
    otf2_code code = define(archive, TMILL_DEF_GROUP, group, NULL);
    free(group);
    tmill__otf2_show();
    return code;
}

BOTH(MetricClass, uint32_t self, uint8_t count, const uint32_t *members, uint8_t occurrence, uint8_t recorder) {
    uint64_t plain[TMILL_MAX_FIELDS] = {self, count, occurrence, recorder};
    return define_with_list(archive, TMILL_DEF_METRIC_CLASS, plain, count, members);
}

BOTH(CartTopology, uint32_t self, uint32_t name, uint32_t comm, uint8_t count, const uint32_t *dimensions) {
    uint64_t plain[TMILL_MAX_FIELDS] = {self, name, comm, count};
    return define_with_list(archive, TMILL_DEF_CART_TOPOLOGY, plain, count, dimensions);
}

BOTH(CartCoordinate, uint32_t topology, uint32_t rank, uint8_t count, const uint32_t *coordinates) {
    uint64_t plain[TMILL_MAX_FIELDS] = {topology, rank, count};
    return define_with_list(archive, TMILL_DEF_CART_COORDINATE, plain, count, coordinates);
}

OTF2_API otf2_code OTF2_GlobalDefWriter_GetNumberOfDefinitions(otf2_archive *archive, uint64_t *out) {
    return OTF2_GIVE(archive, out, archive->definitions);
}

OTF2_API otf2_code OTF2_GlobalDefWriter_GetNumberOfLocations(otf2_archive *archive, uint64_t *out) {
    return OTF2_GIVE(archive, out, archive->locations);
}

OTF2_API otf2_code OTF2_DefWriter_WriteMappingTable(otf2_writer *writer, uint8_t type, const otf2_id_map *map) {
    if (!writer || !map || type >= TMILL_MAPPED_SPACES) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__meaning space = (tmill__meaning)type;
    tmill__recorder *recorder = tmill__otf2_borrow(writer->archive);
    for (size_t i = 0; recorder && i < map->pairs.count; i++) {
        otf2_id_pair pair = map->pairs.at[i];
        tmill__recorder_map(recorder, writer->location, space, pair.local, pair.global & tmill__no_id(space));
    }
    tmill__otf2_return(writer->archive);
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_DefWriter_WriteClockOffset(otf2_writer *writer, uint64_t time, int64_t offset,
                                                   double deviation) {
    if (!writer) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__recorder *recorder = tmill__otf2_borrow(writer->archive);
    if (recorder) tmill__recorder_clock_offset(recorder, writer->location, (tmill__clock_offset){time, offset});
    tmill__otf2_return(writer->archive);
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_MarkerWriter_WriteDefMarker(otf2_archive *archive, uint32_t self, const char *group,
                                                    const char *category, uint8_t severity) {
    return define(archive, TMILL_DEF_MARKER_DEFINITION, (uint64_t[]){self, 0, 0, severity},
                  (const char *[]){group, category});
}

OTF2_API otf2_code OTF2_MarkerWriter_WriteMarker(otf2_archive *archive, uint64_t time, uint64_t duration,
                                                 uint32_t marker, uint8_t scope_type, uint64_t scope,
                                                 const char *text) {
    return define(archive, TMILL_DEF_MARKER, (uint64_t[]){time, duration, marker, scope_type, scope, 0}, &text);
}
