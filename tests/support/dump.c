/* Prints what libotf2's reader finds in an archive, in the form of `tracemill print --raw`.
 *
 *   dump ANCHOR definitions
 *   dump ANCHOR events [KIND...]      by location id; without a KIND, all of them
 *
 * judge.py generates callbacks.inc from libotf2's headers. Locations without an event file are passed over. */
#include <otf2/otf2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **kinds;
static uint64_t *locations;
static size_t location_count;

static void require(OTF2_ErrorCode status) {
    if (status != OTF2_SUCCESS) exit(1);
}

static bool wanted(const char *kind) {
    for (char **name = kinds; *name; name++)
        if (!strcmp(*name, kind)) return true;
    return !*kinds;
}

static void put(const char *text) {
    while (*text) putchar_unlocked(*text++);
}

static void put_number(const char *label, uint64_t value) {
    char digits[21] = {0}, *first = digits + 20;
    do {
        *--first = (char)('0' + value % 10);
    } while (value /= 10);
    put(label);
    put(first);
}

static void put_text(const char *label, const char *text) {
    printf("%s\"", label);
    for (const unsigned char *byte = (const unsigned char *)(text ? text : ""); *byte; byte++)
        printf(*byte < ' ' || *byte > '~' || *byte == '"' || *byte == '\\' ? "\\x%02x" : "%c", *byte);
    put("\"");
}

static uint64_t bits(OTF2_Type type, OTF2_AttributeValue value) {
    if (type == OTF2_TYPE_UINT8 || type == OTF2_TYPE_INT8) return value.uint8;
    if (type == OTF2_TYPE_UINT16 || type == OTF2_TYPE_INT16) return value.uint16;
    if (type == OTF2_TYPE_UINT64 || type == OTF2_TYPE_INT64) return value.uint64;
    if (type == OTF2_TYPE_DOUBLE || type == OTF2_TYPE_LOCATION) return value.uint64;
    return value.uint32;
}

static void put_attributes(const OTF2_AttributeList *list) {
    for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(list); i++) {
        OTF2_AttributeRef attribute;
        OTF2_Type type;
        OTF2_AttributeValue value;
        require(OTF2_AttributeList_GetAttributeByIndex(list, i, &attribute, &type, &value));
        put_number(" attribute=", attribute);
        put_number(" type=", type);
        put_number(" value=", bits(type, value));
    }
}

#if __has_include("callbacks.inc")
#include "callbacks.inc"
#else /* for the linter, which runs without the generator */
void register_Evt(OTF2_EvtReaderCallbacks *all);
void register_GlobalDef(OTF2_GlobalDefReaderCallbacks *all);
#endif

static OTF2_CallbackCode on_marker_definition(void *data, OTF2_MarkerRef self, const char *group, const char *category,
                                              OTF2_MarkerSeverity severity) {
    put_number("marker_definition self=", self);
    put_text(" group=", group);
    put_text(" category=", category);
    put_number(" severity=", severity);
    put("\n");
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_marker(void *data, OTF2_TimeStamp time, OTF2_TimeStamp duration, OTF2_MarkerRef marker,
                                   OTF2_MarkerScope scope_type, uint64_t scope, const char *text) {
    put_number("marker time=", time);
    put_number(" duration=", duration);
    put_number(" marker=", marker);
    put_number(" scope_type=", scope_type);
    put_number(" scope=", scope);
    put_text(" text=", text);
    put("\n");
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode collect_location(void *data, OTF2_LocationRef self, OTF2_StringRef name,
                                          OTF2_LocationType type, uint64_t events, OTF2_LocationGroupRef group) {
    locations = realloc(locations, (location_count + 1) * sizeof *locations);
    if (!locations) exit(1);
    locations[location_count++] = self;
    return OTF2_CALLBACK_SUCCESS;
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void read_definitions(OTF2_Reader *reader, OTF2_GlobalDefReaderCallbacks *callbacks) {
    uint64_t count;
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    require(OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, NULL));
    require(OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count));
}

static void dump_anchor(OTF2_Reader *reader) {
    char *text, **names;
    uint64_t id;
    uint32_t count;
    require(OTF2_Reader_GetMachineName(reader, &text));
    put_text("archive machine=", text);
    require(OTF2_Reader_GetCreator(reader, &text));
    put_text(" creator=", text);
    require(OTF2_Reader_GetDescription(reader, &text));
    put_text(" description=", text);
    require(OTF2_Reader_GetTraceId(reader, &id));
    put_number(" trace_id=", id);
    put("\n");
    require(OTF2_Reader_GetPropertyNames(reader, &count, &names));
    for (uint32_t i = 0; i < count; i++) {
        require(OTF2_Reader_GetProperty(reader, names[i], &text));
        put_text("archive_property name=", names[i]);
        put_text(" value=", text);
        put("\n");
    }
}

static void dump_definitions(OTF2_Reader *reader) {
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    register_GlobalDef(callbacks);
    read_definitions(reader, callbacks);
}

static void dump_markers(OTF2_Reader *reader) {
    uint64_t count;
    OTF2_MarkerReader *markers = OTF2_Reader_GetMarkerReader(reader);
    if (!markers) return;
    OTF2_MarkerReaderCallbacks *callbacks = OTF2_MarkerReaderCallbacks_New();
    OTF2_MarkerReaderCallbacks_SetDefMarkerCallback(callbacks, on_marker_definition);
    OTF2_MarkerReaderCallbacks_SetMarkerCallback(callbacks, on_marker);
    require(OTF2_Reader_RegisterMarkerCallbacks(reader, markers, callbacks, NULL));
    require(OTF2_Reader_ReadAllMarkers(reader, markers, &count));
}

static void dump_events(OTF2_Reader *reader) {
    OTF2_GlobalDefReaderCallbacks *on_definitions = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_definitions, collect_location);
    read_definitions(reader, on_definitions);
    if (!location_count) return;
    qsort(locations, location_count, sizeof *locations, ascending);
    for (size_t i = 0; i < location_count; i++) require(OTF2_Reader_SelectLocation(reader, locations[i]));
    require(OTF2_Reader_OpenDefFiles(reader));
    require(OTF2_Reader_OpenEvtFiles(reader));

    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    register_Evt(callbacks);
    for (size_t i = 0; i < location_count; i++) {
        uint64_t count;
        OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, locations[i]);
        if (!events) continue;
        OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, locations[i]);
        if (local) {
            require(OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count));
            require(OTF2_Reader_CloseDefReader(reader, local));
        }
        require(OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, NULL));
        require(OTF2_Reader_ReadAllLocalEvents(reader, events, &count));
        require(OTF2_Reader_CloseEvtReader(reader, events));
    }
}

int main(int argc, char **argv) {
    OTF2_Reader *reader = argc < 3 ? NULL : OTF2_Reader_Open(argv[1]);
    if (!reader) return 1;
    require(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
    kinds = argv + 3;
    if (!strcmp(argv[2], "events")) {
        dump_events(reader);
    } else {
        dump_anchor(reader);
        dump_definitions(reader);
        dump_markers(reader);
    }
    return fflush(stdout) != 0;
}
