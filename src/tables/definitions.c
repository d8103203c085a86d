/* The tables of locations, regions and metrics. */
#include "tables/extract.h"

#include "engine/processes.h"

#include <math.h>

static tmill__cell name(tmill__texts *texts, tmill__meaning space, uint64_t id) {
    return tmill__cell_of(tmill__name_text(texts, space, id));
}

static tmill__cell enumerated(tmill__texts *texts, tmill__meaning meaning, uint64_t value) {
    return tmill__cell_of(tmill__enum_text(texts, meaning, value));
}

static void add_location(tmill__extractor *self, const tmill__location *location, uint32_t rank) {
    tmill__texts *texts = &self->texts;
    uint64_t group_id = location->def->location_group;
    const tmill__def_location_group *group = tmill__defs_find(&self->trace->defs, TMILL_DEF_LOCATION_GROUP, group_id);
    const tmill__cell cells[] = {tmill__cell_of(location->id),
                                 name(texts, TMILL_IS_LOCATION, location->id),
                                 enumerated(texts, TMILL_IS_LOCATION_TYPE, location->def->location_type),
                                 tmill__cell_of(tmill__group_text(texts, location)),
                                 tmill__cell_32(group_id),
                                 name(texts, TMILL_IS_LOCATION_GROUP, group_id),
                                 group ? tmill__name_cell(texts, TMILL_IS_NODE, group->system_tree_parent) : TMILL_NULL,
                                 tmill__cell_32(rank)};
    tmill__rows_add(&self->rows[TMILL_TABLE_LOCATIONS], cells);
}

static void add_region(tmill__extractor *self, const tmill__def_region *region) {
    tmill__texts *texts = &self->texts;
    const tmill__cell cells[] = {tmill__cell_of(region->self),
                                 name(texts, TMILL_IS_REGION, region->self),
                                 tmill__name_cell(texts, TMILL_IS_STRING, region->canonical_name),
                                 enumerated(texts, TMILL_IS_PARADIGM, region->paradigm),
                                 enumerated(texts, TMILL_IS_ROLE, region->region_role),
                                 tmill__name_cell(texts, TMILL_IS_STRING, region->source_file),
                                 tmill__cell_of(region->begin_line_number),
                                 tmill__cell_of(region->end_line_number)};
    tmill__rows_add(&self->rows[TMILL_TABLE_REGIONS], cells);
}

static void add_metric(tmill__extractor *self, uint64_t metric) {
    enum { DESCRIPTION = 2, UNIT, MODE, VALUE_TYPE, SCALE, OCCURRENCE, SCOPE_TYPE, SCOPE, RECORDER, CELLS };
    static const tmill__meaning scopes[] = {TMILL_IS_LOCATION, TMILL_IS_LOCATION_GROUP, TMILL_IS_NODE, TMILL_IS_GROUP};
    const tmill__defs *defs = &self->trace->defs;
    tmill__texts *texts = &self->texts;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    const tmill__def_metric_instance *instance = tmill__defs_find(defs, TMILL_DEF_METRIC_INSTANCE, metric);
    for (uint64_t i = 0; members && i < members->count; i++) {
        tmill__cell cells[CELLS] = {tmill__cell_of(metric), tmill__cell_of(tmill__sample_text(texts, metric, i))};
        if (cells[1].value == TMILL_NOT_CHOSEN) continue;
        for (unsigned k = DESCRIPTION; k < CELLS; k++) cells[k] = TMILL_NULL;
        cells[OCCURRENCE] = enumerated(texts, TMILL_IS_OCCURRENCE, members->metric_occurrence);
        const tmill__def_metric_member *member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[i]);
        if (member) {
            double scale = pow(member->base == TMILL_BASE_BINARY ? 2 : 10, (double)(int64_t)member->exponent);
            cells[DESCRIPTION] = tmill__name_cell(texts, TMILL_IS_STRING, member->description);
            cells[UNIT] = tmill__name_cell(texts, TMILL_IS_STRING, member->unit);
            cells[MODE] = enumerated(texts, TMILL_IS_METRIC_MODE, member->metric_mode);
            cells[VALUE_TYPE] = enumerated(texts, TMILL_IS_VALUE_TYPE, member->value_type);
            cells[SCALE] = tmill__cell_of(tmill__real_bits(scale));
        }
        if (instance) {
            cells[SCOPE_TYPE] = enumerated(texts, TMILL_IS_METRIC_SCOPE, instance->metric_scope);
            if (instance->metric_scope < TMILL_COUNT(scopes))
                cells[SCOPE] = tmill__name_cell(texts, scopes[instance->metric_scope], instance->scope);
            cells[RECORDER] = tmill__cell_64(instance->recorder);
        }
        tmill__rows_add(&self->rows[TMILL_TABLE_METRIC_DEFINITIONS], cells);
    }
}

tmill_status tmill__extract_definitions(tmill__extractor *self, tmill_error *err) {
    const tmill__defs *defs = &self->trace->defs;
    const tmill__locations *locations = &self->texts.selection->locations;
    tmill__processes processes = {0};
    const bool found = tmill__processes_find(&processes, self->trace);
    for (size_t i = 0; found && i < locations->count; i++)
        add_location(self, locations->at[i], processes.list.at[processes.of[locations->at[i]->index]].rank);
    tmill__processes_free(&processes);
    if (!found) return tmill__no_memory(err);
    for (size_t place = 0; place < defs->list.count; place++) {
        tmill__meaning space = tmill__record_space(&tmill__definitions[defs->list.at[place].kind]);
        const uint64_t *record = tmill__defs_at(defs, place);
        if (space != TMILL_IS_REGION && space != TMILL_IS_METRIC) continue;
        if (tmill__defs_place(defs, space, record[0]) != place) continue;
        if (space == TMILL_IS_REGION)
            add_region(self, (const tmill__def_region *)record);
        else
            add_metric(self, record[0]);
    }
    return tmill__extractor_status(self, err);
}
