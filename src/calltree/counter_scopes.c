/* A metric instance names its scope: a location, a process, a node of the system tree or a group of locations. Tracers
 * give the counters of all of a node's GPUs the whole node as their scope, and name the device in the counter's name
 * alone. Such a counter goes to the streams of that device. */
#include "calltree/counter_scopes.h"

#include "model/classify.h"
#include "model/names.h"

#include <ctype.h>

enum { DEEPEST_NODE = 64 }; /* which ends a search in a system tree that has a cycle */

/* The number after one of the words, as in "device=0", "accel0_power" and "HIP[0:1]"; or TMILL_NONE64. */
static uint64_t device_in_name(const char *name) {
    static const char *const words[] = {"device", "accel", "gpu", "hip[", "cuda["};
    for (size_t i = 0; i < TMILL_COUNT(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i]));) {
            at += strlen(words[i]);
            const char *digits = at + (*at && strchr("=_ :", *at));
            if (isdigit((unsigned char)*digits)) return strtoull(digits, NULL, 10);
        }
    }
    return TMILL_NONE64;
}

static const tmill__def_system_tree_node *node_of(const tmill__defs *defs, const tmill__location *location) {
    const tmill__def_location_group *group =
        tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, location->def->location_group);
    return group ? tmill__defs_find(defs, TMILL_DEF_SYSTEM_TREE_NODE, group->system_tree_parent) : NULL;
}

static uint64_t device_of_stream(const tmill__defs *defs, const tmill__location *stream) {
    const tmill__def_system_tree_node *node = node_of(defs, stream);
    const char *class = node ? tmill__defs_string(defs, node->class_name) : NULL;
    const char *name = node ? tmill__defs_string(defs, node->name) : NULL;
    if (class && name && strcasestr(class, "device") && isdigit((unsigned char)*name)) return strtoull(name, NULL, 10);
    tmill__spare spare;
    const uint64_t device = device_in_name(tmill__name(defs, TMILL_IS_LOCATION, stream->id, spare));
    if (device != TMILL_NONE64) return device;
    return device_in_name(tmill__name(defs, TMILL_IS_LOCATION_GROUP, stream->def->location_group, spare));
}

static bool is_stream(const tmill__location *location) {
    return tmill__kind_of_location(location->def) == TMILL_GPU_LOCATION;
}

static bool lies_in(const tmill__defs *defs, const tmill__sensor_scope *scope, const tmill__location *location) {
    switch (scope->kind) {
    case TMILL_METRIC_SCOPE_LOCATION: return location->id == scope->id;
    case TMILL_METRIC_SCOPE_LOCATION_GROUP:
        return location->def->location_group == scope->id ||
               (scope->device != TMILL_NONE64 && tmill__process_of(defs, location->def) == scope->id);
    case TMILL_METRIC_SCOPE_SYSTEM_TREE_NODE: {
        const tmill__def_system_tree_node *node = node_of(defs, location);
        for (unsigned depth = 0; node && node->self != scope->id && depth < DEEPEST_NODE; depth++)
            node = tmill__defs_find(defs, TMILL_DEF_SYSTEM_TREE_NODE, node->parent);
        return node && node->self == scope->id;
    }
    default: {
        const tmill__def_group *group = tmill__defs_find(defs, TMILL_DEF_GROUP, scope->id);
        for (uint64_t i = 0; group && i < group->count; i++)
            if (group->items[i] == location->id) return true;
        return false;
    }
    }
}

tmill__sensor_scope tmill__scope_of_sensor(const tmill__trace *trace, const tmill__def_metric_instance *instance,
                                           const tmill__location *recorder, const char *name) {
    tmill__sensor_scope scope = {instance ? instance->metric_scope : TMILL_METRIC_SCOPE_LOCATION_GROUP,
                                 instance ? instance->scope : recorder->def->location_group, device_in_name(name)};
    /* A trace without the GPUs' streams has only the host's calls to give a device's counter to. */
    bool has_streams = false;
    for (size_t i = 0; scope.device != TMILL_NONE64 && !has_streams && i < trace->locations.count; i++)
        has_streams = is_stream(&trace->locations.at[i]);
    if (!has_streams || scope.kind == TMILL_METRIC_SCOPE_LOCATION) scope.device = TMILL_NONE64;
    return scope;
}

bool tmill__locations_in_scope(const tmill__trace *trace, const tmill__sensor_scope *scope,
                               const tmill__locations *candidates, tmill__locations *found) {
    for (size_t i = 0; i < candidates->count; i++) {
        const tmill__location *location = candidates->at[i];
        if (!lies_in(&trace->defs, scope, location)) continue;
        if (scope->device != TMILL_NONE64 &&
            (!is_stream(location) || device_of_stream(&trace->defs, location) != scope->device))
            continue;
        if (!TMILL_PUSH(*found, location)) return false;
    }
    return true;
}
