#include "model/names.h"

#include <inttypes.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define AS_WORD(space, word) word,
#define AS_NAME(set, name, number) [number] = #name,
#define AS_NAMES(set) static const char *const set##_names[] = {TMILL_VALUES_##set(AS_NAME, set)};
#define AS_ENUM_ROW(set) [TMILL_IS_##set] = {set##_names, TMILL_COUNT(set##_names), false},
#define AS_FLAGS_ROW(set) [TMILL_IS_##set] = {set##_names, TMILL_COUNT(set##_names), true},
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *const space_words[] = {TMILL_SPACES(AS_WORD)};
TMILL_ENUMS(AS_NAMES)
TMILL_FLAG_SETS(AS_NAMES)
static const struct {
    const char *const *names;
    unsigned count;
    bool flags;
} sets[TMILL_MEANINGS] = {TMILL_ENUMS(AS_ENUM_ROW) TMILL_FLAG_SETS(AS_FLAGS_ROW)};

bool tmill__is_enum(tmill__meaning meaning) { return sets[meaning].names && !sets[meaning].flags; }

bool tmill__is_flags(tmill__meaning meaning) { return sets[meaning].flags; }

const char *tmill__enum_name(tmill__meaning meaning, uint64_t value, tmill__spare spare) {
    const char *name = value < sets[meaning].count ? sets[meaning].names[value] : NULL;
    if (!name) {
        snprintf(spare, sizeof(tmill__spare), "%" PRIu64, value);
        return spare;
    }
    char *out = spare;
    for (; *name; name++) *out++ = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    *out = '\0';
    return spare;
}

static const char *string_or_empty(const tmill__defs *defs, uint64_t id) {
    const char *text = tmill__defs_string(defs, id);
    return text || id != TMILL_NONE32 ? text : "";
}

const char *tmill__stored_name(const tmill__defs *defs, tmill__meaning space, uint64_t id) {
    uint32_t place = tmill__defs_place(defs, space, id);
    if (place == TMILL_ABSENT) return NULL;
    const void *record = tmill__defs_at(defs, place);
    switch (space) {
    case TMILL_IS_STRING: return tmill__defs_string(defs, id);
    case TMILL_IS_MARKER: return tmill__defs_text(defs, ((const tmill__def_marker_definition *)record)->category);
    case TMILL_IS_IO_PARADIGM: return string_or_empty(defs, ((const tmill__def_io_paradigm *)record)->name);
    case TMILL_IS_CALLPATH:
        return tmill__stored_name(defs, TMILL_IS_REGION, ((const tmill__def_callpath *)record)->region);
    case TMILL_IS_CALLING_CONTEXT:
        return tmill__stored_name(defs, TMILL_IS_REGION, ((const tmill__def_calling_context *)record)->region);
    case TMILL_IS_METRIC: return "";
    default: return string_or_empty(defs, ((const uint64_t *)record)[1]); /* the name, or a source file */
    }
}

const char *tmill__name(const tmill__defs *defs, tmill__meaning space, uint64_t id, tmill__spare spare) {
    const char *name = tmill__stored_name(defs, space, id);
    bool needs_name = space == TMILL_IS_REGION || space == TMILL_IS_LOCATION || space == TMILL_IS_LOCATION_GROUP ||
                      space == TMILL_IS_METRIC_MEMBER;
    if (name && (*name || !needs_name)) return name;
    if (name || id == tmill__no_id(space))
        snprintf(spare, sizeof(tmill__spare), "Unknown%s", space_words[space]);
    else
        snprintf(spare, sizeof(tmill__spare), "Unknown%s %" PRIu64, space_words[space], id);
    return spare;
}

const char *tmill__sample_name(const tmill__defs *defs, uint64_t metric, uint64_t position, tmill__spare spare) {
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    if (members && position < members->count)
        return tmill__name(defs, TMILL_IS_METRIC_MEMBER, members->items[position], spare);
    if (position)
        snprintf(spare, sizeof(tmill__spare), "UnknownMetricClass %" PRIu64 "[%" PRIu64 "]", metric, position);
    else
        snprintf(spare, sizeof(tmill__spare), "UnknownMetricClass %" PRIu64, metric);
    return spare;
}

uint64_t tmill__process_of(const tmill__defs *defs, const tmill__def_location *location) {
    const tmill__def_location_group *group = tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, location->location_group);
    bool created = group && tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, group->creating_location_group);
    return created ? group->creating_location_group : location->location_group;
}
