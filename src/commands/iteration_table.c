#include "commands/iteration_table.h"

#include "iterations/iterations.h"

static const tmill__column columns[] = {
    {.name = "step", .type = TMILL_COLUMN_INT},   {.name = "location", .type = TMILL_COLUMN_UINT},
    {.name = "start", .type = TMILL_COLUMN_TIME}, {.name = "duration", .type = TMILL_COLUMN_TIME},
    {.name = "calls", .type = TMILL_COLUMN_INT},  {.name = "outlier", .type = TMILL_COLUMN_INT},
};

typedef struct {
    tmill__iterations iterations;
    const tmill__trace *trace;
    tmill__rows *rows;
    tmill_status (*added)(void *context, tmill_error *err);
    void *context;
} step_lister;

static tmill_status add_row(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    step_lister *self = context;
    const tmill__cell cells[] = {tmill__cell_of(number),
                                 tmill__cell_of(self->trace->locations.at[self->iterations.location].id),
                                 tmill__cell_of((uint64_t)step.start),
                                 tmill__cell_of((uint64_t)(step.end - step.start)),
                                 tmill__cell_of(step.calls),
                                 tmill__cell_of(step.end - step.start > self->iterations.limit)};
    tmill__rows_add(self->rows, cells);
    return self->added(self->context, err);
}

static tmill_status list(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                         tmill_status (*added)(void *context, tmill_error *err), void *context, tmill_error *err) {
    const tmill__filter *filter = run->selection->filter;
    step_lister self = {.trace = run->selection->trace, .rows = rows, .added = added, .context = context};
    tmill__iterations *steps = &self.iterations;
    tmill_status status = tmill__find_steps(run, NULL, steps, err);
    if (status == TMILL_OK)
        status = tmill__measure_steps(steps, filter->has_from ? filter->from_ns : INT64_MIN,
                                      filter->has_until ? filter->until_ns : INT64_MAX, err);
    if (status == TMILL_OK) status = tmill__visit_steps(steps, steps->first, steps->count, add_row, &self, err);
    tmill__iterations_free(steps);
    return status;
}

const tmill__listed_table tmill__iteration_table = {{TMILL_ITERATIONS, columns, TMILL_COUNT(columns), 0}, list};
