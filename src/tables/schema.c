#include "tables/schema.h"

#define COLUMN(label, kind)                                                                                            \
    { .name = #label, .type = TMILL_COLUMN_##kind }
#define NULLABLE(label, kind)                                                                                          \
    { .name = #label, .type = TMILL_COLUMN_##kind, .nullable = true }

static const tmill__column calls[] = {
    COLUMN(location, UINT),    COLUMN(group, TEXT),      COLUMN(thread, TEXT),     COLUMN(depth, INT),
    COLUMN(name, TEXT),        COLUMN(start_time, TIME), NULLABLE(end_time, TIME), NULLABLE(duration, TIME),
    NULLABLE(exclusive, TIME), COLUMN(call_id, INT),     NULLABLE(parent_id, INT), COLUMN(region, INT),
};
static const tmill__column metrics[] = {
    COLUMN(location, UINT), COLUMN(group, TEXT),      COLUMN(metric_id, INT),     COLUMN(metric_name, TEXT),
    COLUMN(time, TIME),     NULLABLE(value_int, INT), NULLABLE(value_real, REAL), NULLABLE(call_id, INT),
};
static const tmill__column messages[] = {
    COLUMN(location, UINT),       COLUMN(time, TIME), COLUMN(direction, TEXT), NULLABLE(peer, UINT),
    NULLABLE(communicator, TEXT), NULLABLE(tag, INT), NULLABLE(bytes, UINT),   NULLABLE(call_id, INT),
};
static const tmill__column collectives[] = {
    COLUMN(location, UINT),     COLUMN(start_time, TIME),       NULLABLE(end_time, TIME),     NULLABLE(duration, TIME),
    COLUMN(kind, TEXT),         NULLABLE(operation, TEXT),      NULLABLE(communicator, TEXT), NULLABLE(root, UINT),
    NULLABLE(bytes_sent, UINT), NULLABLE(bytes_received, UINT), NULLABLE(call_id, INT),
};
static const tmill__column transfers[] = {
    COLUMN(location, UINT),         COLUMN(start_time, TIME), NULLABLE(end_time, TIME), NULLABLE(duration, TIME),
    COLUMN(operation, TEXT),        COLUMN(window, TEXT),     NULLABLE(peer, UINT),     NULLABLE(bytes_sent, UINT),
    NULLABLE(bytes_received, UINT), NULLABLE(call_id, INT),
};
static const tmill__column io[] = {
    COLUMN(location, UINT),          COLUMN(start_time, TIME), NULLABLE(end_time, TIME), NULLABLE(duration, TIME),
    COLUMN(operation, TEXT),         NULLABLE(paradigm, TEXT), NULLABLE(file, TEXT),     NULLABLE(handle, INT),
    NULLABLE(bytes_requested, UINT), NULLABLE(bytes, UINT),    NULLABLE(offset, UINT),   NULLABLE(call_id, INT),
};
static const tmill__column attributes[] = {
    COLUMN(location, UINT),   COLUMN(time, TIME),         COLUMN(record, TEXT),       COLUMN(name, TEXT),
    NULLABLE(value_int, INT), NULLABLE(value_real, REAL), NULLABLE(value_text, TEXT), NULLABLE(call_id, INT),
};
static const tmill__column locations[] = {
    COLUMN(location, UINT), COLUMN(thread, TEXT),          COLUMN(type, TEXT),
    COLUMN(group, TEXT),    NULLABLE(location_group, INT), COLUMN(location_group_name, TEXT),
    NULLABLE(node, TEXT),   NULLABLE(rank, INT),
};
static const tmill__column regions[] = {
    COLUMN(region, INT), COLUMN(name, TEXT),   NULLABLE(canonical_name, TEXT), COLUMN(paradigm, TEXT),
    COLUMN(role, TEXT),  NULLABLE(file, TEXT), COLUMN(begin_line, INT),        COLUMN(end_line, INT),
};
static const tmill__column metric_definitions[] = {
    COLUMN(metric_id, INT),     COLUMN(metric_name, TEXT),  NULLABLE(description, TEXT), NULLABLE(unit, TEXT),
    NULLABLE(mode, TEXT),       NULLABLE(value_type, TEXT), NULLABLE(scale, REAL),       COLUMN(occurrence, TEXT),
    NULLABLE(scope_type, TEXT), NULLABLE(scope, TEXT),      NULLABLE(recorder, UINT),
};

#define TABLE(table, leading, ids)                                                                                     \
    { {#table, table, TMILL_COUNT(table), leading}, ids }
static const struct {
    tmill__schema schema;
    unsigned ids; /* the last columns, which only joins need */
} tables[TMILL_TABLES] = {
    TABLE(calls, 3, 3),      TABLE(metrics, 2, 1),
    TABLE(messages, 1, 1),   TABLE(collectives, 1, 1),
    TABLE(transfers, 1, 1),  TABLE(io, 1, 1),
    TABLE(attributes, 1, 0), TABLE(locations, 0, 0),
    TABLE(regions, 0, 0),    TABLE(metric_definitions, 0, 0),
};

tmill__schema tmill__table_schema(tmill__table_kind table, bool with_ids) {
    tmill__schema schema = tables[table].schema;
    if (!with_ids) schema.count -= tables[table].ids;
    return schema;
}
