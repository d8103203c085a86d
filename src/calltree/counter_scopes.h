/* Which threads and streams a counter speaks for. */
#ifndef TMILL_CALLTREE_COUNTER_SCOPES_H
#define TMILL_CALLTREE_COUNTER_SCOPES_H

#include "engine/selection.h"

/* The part of the system that a sensor measures. */
typedef struct tmill__sensor_scope {
    uint64_t kind, id; /* a TMILL_METRIC_SCOPE_ constant, and the id of such a thing */
    uint64_t device;   /* the number of one GPU in it, or TMILL_NONE64 */
} tmill__sensor_scope;

/* `instance` is NULL for a class that a location of metrics records itself, which speaks for that location's process.
 */
tmill__sensor_scope tmill__scope_of_sensor(const tmill__trace *trace, const tmill__def_metric_instance *instance,
                                           const tmill__location *recorder, const char *name);

/* Appends those of `candidates` that lie in the scope. False when memory runs out. */
bool tmill__locations_in_scope(const tmill__trace *trace, const tmill__sensor_scope *scope,
                               const tmill__locations *candidates, tmill__locations *found);

#endif
