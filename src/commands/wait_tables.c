#include "commands/wait_tables.h"

#include "analysis/wording.h"

enum { DEEPEST_PATH = 100 }; /* the innermost calls that a call path lists */

static const tmill__column wait_columns[] = {
    {.name = "location", .type = TMILL_COLUMN_UINT},      {.name = "state", .type = TMILL_COLUMN_TEXT},
    {.name = "function", .type = TMILL_COLUMN_TEXT},      {.name = "call_path", .type = TMILL_COLUMN_TEXT},
    {.name = "start", .type = TMILL_COLUMN_TIME},         {.name = "duration", .type = TMILL_COLUMN_TIME},
    {.name = "late_location", .type = TMILL_COLUMN_UINT}, {.name = "late_function", .type = TMILL_COLUMN_TEXT},
    {.name = "inferred", .type = TMILL_COLUMN_INT},
};

static const tmill__column cost_columns[] = {
    {.name = "location", .type = TMILL_COLUMN_UINT},   {.name = "state", .type = TMILL_COLUMN_TEXT},
    {.name = "function", .type = TMILL_COLUMN_TEXT},   {.name = "call_path", .type = TMILL_COLUMN_TEXT},
    {.name = "short_term", .type = TMILL_COLUMN_TIME}, {.name = "long_term", .type = TMILL_COLUMN_TIME},
};

typedef struct {
    tmill__rows *rows;
    tmill__texts *texts;
    tmill_status (*added)(void *context, tmill_error *err);
    void *context;
    tmill__buffer path;
} row_lister;

static tmill__cell function_cell(row_lister *self, const tmill__analysis *analysis, uint32_t node) {
    tmill__spare spare;
    return tmill__cell_of(tmill__text(self->texts, tmill__place_function(analysis, node, spare)));
}

static tmill__cell path_cell(row_lister *self, const tmill__analysis *analysis, uint32_t node) {
    uint32_t way[DEEPEST_PATH], count = 0;
    tmill__spare spare;
    self->path.count = 0;
    for (; node && count < DEEPEST_PATH; node = analysis->paths.tree.nodes.at[node].parent) way[count++] = node;
    while (count--) {
        tmill__buffer_text(&self->path, tmill__node_name(analysis, way[count], spare));
        if (count) tmill__buffer_byte(&self->path, ';');
    }
    const uint32_t text = tmill__text(self->texts, tmill__buffer_string(&self->path));
    self->rows->failed |= self->path.failed;
    return tmill__cell_of(text);
}

static tmill_status add_wait(void *context, const tmill__analysis *analysis, const tmill__found_wait *wait,
                             tmill_error *err) {
    row_lister *self = context;
    const tmill__cell state = tmill__cell_of(tmill__word_text(self->texts, tmill__state_keys[wait->state]));
    const tmill__cell function = function_cell(self, analysis, wait->node);
    const tmill__cell path = path_cell(self, analysis, wait->node);
    const tmill__cell cells[] = {tmill__cell_of(analysis->trace->locations.at[wait->location].id),
                                 state,
                                 function,
                                 path,
                                 tmill__cell_of((uint64_t)TMILL_MAX(wait->span.from, analysis->window.from)),
                                 tmill__cell_of((uint64_t)tmill__overlap(wait->span, analysis->window)),
                                 tmill__cell_of(analysis->trace->locations.at[wait->late_location].id),
                                 function_cell(self, analysis, wait->late_node),
                                 tmill__cell_of(wait->is_inferred)};
    tmill__rows_add(self->rows, cells);
    return self->added(self->context, err);
}

static tmill_status add_costs(row_lister *self, const tmill__analysis *analysis, tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < analysis->delay_costs.count; i++) {
        const tmill__delay_cost *cost = &analysis->delay_costs.at[i];
        const tmill__cell state = tmill__cell_of(tmill__word_text(self->texts, tmill__state_keys[cost->state]));
        const tmill__cell function = function_cell(self, analysis, cost->place.node);
        const tmill__cell cells[] = {tmill__cell_of(analysis->trace->locations.at[cost->place.location].id),
                                     state,
                                     function,
                                     path_cell(self, analysis, cost->place.node),
                                     tmill__cell_of(cost->short_term),
                                     tmill__cell_of(cost->place.time - cost->short_term)};
        tmill__rows_add(self->rows, cells);
        status = self->added(self->context, err);
    }
    return status;
}

/* The other tables give the trace's warnings, so this pass leaves none. */
static tmill_status list(const tmill__run *run, row_lister self, bool lists_waits, tmill_error *err) {
    const tmill__analysis_options options = {
        .clocks = TMILL_USUAL_CLOCKS, .on_wait = lists_waits ? add_wait : NULL, .context = &self};
    tmill__diagnostics *diagnostics = &run->selection->trace->diagnostics;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(diagnostics);
    tmill__analysis analysis;
    tmill_status status = tmill__analyze(run, &options, &analysis, err);
    tmill__rewind_diagnostics(diagnostics, &before);
    if (status == TMILL_OK && !lists_waits) status = add_costs(&self, &analysis, err);
    tmill__analysis_free(&analysis);
    free(self.path.at);
    return status;
}

static tmill_status list_waits(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                               tmill_status (*added)(void *context, tmill_error *err), void *context,
                               tmill_error *err) {
    return list(run, (row_lister){rows, texts, added, context, {0}}, true, err);
}

static tmill_status list_costs(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                               tmill_status (*added)(void *context, tmill_error *err), void *context,
                               tmill_error *err) {
    return list(run, (row_lister){rows, texts, added, context, {0}}, false, err);
}

const tmill__listed_table tmill__wait_tables[TMILL_WAIT_TABLES] = {
    {{TMILL_WAITS, wait_columns, TMILL_COUNT(wait_columns), 0}, list_waits},
    {{TMILL_DELAY_COSTS, cost_columns, TMILL_COUNT(cost_columns), 0}, list_costs},
};
