#include "formats/nvprof/layout.h"

#include "model/names.h"

static void recognise_tasks(tmill__nvprof_layout *self, const tmill__defs *defs) {
    static const char *const names[] = {TMILL_TASK_ATTRIBUTE_NAMES};
    const tmill__def_attribute *attribute = NULL;
    const tmill__def_archive_property *property = NULL;
    unsigned found = 0;
    for (size_t next = 0; (attribute = tmill__defs_next(defs, TMILL_DEF_ATTRIBUTE, &next));) {
        const char *name = tmill__defs_string(defs, attribute->name);
        for (unsigned i = 0; name && i < TMILL_TASK_ATTRIBUTES; i++)
            if (!strcmp(name, names[i])) self->attributes[i] = attribute->self, found |= 1U << i;
    }
    self->has_tasks = found == (1U << TMILL_TASK_ATTRIBUTES) - 1;
    for (size_t next = 0; (property = tmill__defs_next(defs, TMILL_DEF_ARCHIVE_PROPERTY, &next));)
        if (!strcmp(tmill__defs_text(defs, property->name), TMILL_TASK_ORIGIN))
            self->origin = strtoll(tmill__defs_text(defs, property->value), NULL, 10);
}

/* Processes and their threads are numbered in the order of the whole trace's locations, whatever is selected. */
static bool place_locations(tmill__nvprof_layout *self, const tmill__trace *trace, uint32_t first_rank) {
    tmill__map ranks = {0};
    uint32_t *threads = calloc(trace->locations.count + 1, sizeof *threads);
    self->places = calloc(trace->locations.count + 1, sizeof *self->places);
    bool ok = threads && self->places;
    for (size_t i = 0; ok && i < trace->locations.count; i++) {
        const tmill__location *location = &trace->locations.at[i];
        uint64_t process = self->has_tasks ? 0 : tmill__process_of(&trace->defs, location->def);
        uint32_t rank = tmill__map_get(&ranks, process);
        if (rank == TMILL_ABSENT) ok = tmill__map_put(&ranks, process, rank = (uint32_t)ranks.count);
        self->places[i] = (tmill__nvprof_place){first_rank + rank, threads[rank]++};
        const char *name = tmill__stored_name(&trace->defs, TMILL_IS_LOCATION, location->id);
        if (self->has_tasks && name && !strncmp(name, TMILL_TASK_THREAD, strlen(TMILL_TASK_THREAD)))
            self->places[i].thread = strtoll(name + strlen(TMILL_TASK_THREAD), NULL, 10);
    }
    tmill__map_free(&ranks);
    free(threads);
    return ok;
}

tmill_status tmill__nvprof_lay_out(tmill__nvprof_layout *self, const tmill__selection *selection,
                                   tmill__markers *markers, tmill_error *err) {
    tmill__trace *trace = selection->trace;
    const tmill__locations *locations = &selection->locations;
    tmill__spare spare;
    uint32_t first_rank = markers->options->rank;
    recognise_tasks(self, &trace->defs);
    bool *named = place_locations(self, trace, first_rank) ? calloc(trace->locations.count + 1, sizeof *named) : NULL;
    if (!named) return tmill__no_memory(err);
    if (self->has_tasks) tmill__markers_name(markers, NVPROF_PROCESS, first_rank, 0, "Rank");
    for (size_t i = 0; !self->has_tasks && i < locations->count; i++) {
        const tmill__location *location = locations->at[i];
        tmill__nvprof_place at = self->places[location->index];
        if (!named[at.rank - first_rank])
            tmill__markers_name(markers, NVPROF_PROCESS, at.rank, 0, tmill__group_name(trace, location, spare));
        named[at.rank - first_rank] = true;
        tmill__markers_name(markers, NVPROF_THREAD, at.rank, at.thread,
                            tmill__trace_name(trace, TMILL_IS_LOCATION, location->id, spare));
    }
    free(named);
    return tmill__database_status(&markers->database, err);
}
