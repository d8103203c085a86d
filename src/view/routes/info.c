/* The routes info and rows: what there is to show. */
#include "view/routes/resumed.h"

#include "model/names.h"

#include <inttypes.h>
#include <stdio.h>

enum { ALL_PROCESSES_NAMED = 20000 }; /* in a report, up to this many */

static void write_functions(tmill__answer *self) {
    const tmill__view_paths *paths = &self->index->paths;
    tmill__json_open(&self->json, "functions", '[');
    for (uint32_t i = 0; i < (self->excerpt ? self->excerpt->functions.count : paths->functions.count); i++) {
        const uint32_t function = self->excerpt ? self->excerpt->functions.at[i] : i;
        tmill__json_open(&self->json, NULL, '{');
        tmill__write_text(self, "name", tmill__function_name(paths, function));
        tmill__write_text(self, "kind", tmill__category_keys[paths->functions.at[function].category]);
        tmill__json_unsigned(&self->json, "time", paths->functions.at[function].time);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

static void write_counters(tmill__answer *self) {
    const tmill__defs *defs = &self->index->trace->defs;
    tmill__json_open(&self->json, "counters", '[');
    for (size_t i = 0; !self->excerpt && i < self->index->counters.count; i++) {
        const tmill__shown_counter *counter = &self->index->counters.at[i];
        tmill__spare spare;
        if (counter->number == TMILL_ABSENT) continue;
        tmill__json_open(&self->json, NULL, '{');
        tmill__write_text(self, "name", tmill__name(defs, TMILL_IS_METRIC_MEMBER, counter->member->self, spare));
        tmill__write_text(self, "unit", counter->unit.name);
        tmill__json_flag(&self->json, "rate", counter->kind != TMILL_GAUGE);
        if (counter->unit.assumed) tmill__write_text(self, "assumed_unit", counter->unit.assumed);
        if (counter->kind != tmill__declared_kind(counter->member)) tmill__json_flag(&self->json, "overruled", true);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

static void write_kinds(tmill__answer *self) {
    tmill__json_open(&self->json, "kinds", '{');
    for (size_t category = 0; category < TMILL_CATEGORIES; category++) {
        tmill__u128 time = 0;
        for (size_t cell = 0; cell < TMILL_OVERVIEW_CELLS; cell++) time += self->index->overview.cells[cell][category];
        if (time)
            tmill__json_unsigned(&self->json, tmill__category_keys[category], (uint64_t)TMILL_MIN(time, UINT64_MAX));
    }
    tmill__json_close(&self->json, '}');
}

static void write_contents(tmill__answer *self, uint64_t resumed) {
    const tmill__index *index = self->index;
    tmill__spare origin;
    snprintf(origin, sizeof origin, "%" PRId64, index->origin);
    tmill__write_text(self, "format", self->viewer->run->selection->trace->format->name);
    tmill__json_text(&self->json, "origin", origin);
    tmill__write_time(self, "start", index->span.from);
    tmill__write_time(self, "end", index->span.until);
    tmill__json_unsigned(&self->json, "events", index->events);
    tmill__json_flag(&self->json, "unwound", index->trace->has_stacks);
    tmill__json_unsigned(&self->json, "calls", index->calls - resumed);
    tmill__json_unsigned(&self->json, "rows", index->rows.count);
    tmill__json_unsigned(&self->json, "processes", index->first_rows.count);
    tmill__json_flag(&self->json, "messages", index->has_messages);
    write_functions(self);
    write_kinds(self);
    write_counters(self);
    tmill__write_texts(self, "coverage", &self->viewer->coverage);
    tmill__json_flag(&self->json, "partial", self->viewer->is_partial);
    tmill__write_texts(self, "warnings", &self->viewer->warnings);
}

tmill_status tmill__answer_info(tmill__answer *self) {
    tmill__viewer *viewer = self->viewer;
    const tmill__readiness state = viewer->state;
    const bool ready = tmill__write_state(self, state);
    tmill__json_short_real(&self->json, "progress", ready ? 1 : viewer->progress / 1000.0);
    tmill__write_text(self, "name", basename(viewer->run->selection->trace->path));
    tmill__write_text(self, "path", viewer->path);
    uint64_t resumed = 0;
    const tmill_status status = ready ? tmill__count_resumed(self, self->index->span, NULL, &resumed, NULL) : TMILL_OK;
    if (ready) write_contents(self, resumed);
    if (state == TMILL_FAILED) viewer->told_failure = true;
    tmill__json_close(&self->json, '}');
    return status;
}

/* An id is text, because JavaScript cannot hold every 64-bit number. */
static void write_id(tmill__answer *self, const tmill__row *row) {
    tmill__spare id;
    snprintf(id, sizeof id, "%" PRIu64, row->location->id);
    tmill__json_text(&self->json, NULL, id);
}

static void write_name(tmill__answer *self, const tmill__row *row) {
    tmill__spare spare;
    tmill__write_text(self, NULL, tmill__name(&self->index->trace->defs, TMILL_IS_LOCATION, row->location->id, spare));
}

static void write_process(tmill__answer *self, const tmill__row *row) {
    tmill__json_signed(&self->json, NULL, row->process);
}
static void write_depth(tmill__answer *self, const tmill__row *row) {
    tmill__json_signed(&self->json, NULL, row->depth);
}

static void write_type(tmill__answer *self, const tmill__row *row) {
    static const char *const names[] = {
        [TMILL_CPU_LOCATION] = "cpu", [TMILL_GPU_LOCATION] = "gpu", [TMILL_METRICS_LOCATION] = "metric"};
    tmill__json_text(&self->json, NULL, names[tmill__kind_of_location(row->location->def)]);
}

static void write_sampled(tmill__answer *self, const tmill__row *row) {
    tmill__json_open(&self->json, NULL, '[');
    for (size_t i = 0; !self->excerpt && i < row->samples.count; i++)
        tmill__json_signed(&self->json, NULL, self->index->counters.at[row->samples.at[i].counter].number);
    tmill__json_close(&self->json, ']');
}

static void write_processes(tmill__answer *self) {
    const tmill__index *index = self->index;
    const bool all = !self->excerpt || index->first_rows.count <= ALL_PROCESSES_NAMED;
    tmill__json_open(&self->json, "processes", '[');
    for (size_t process = 0, next = 0; process < index->first_rows.count; process++) {
        bool named = all;
        for (; next < self->rows.count && index->rows.at[self->rows.at[next]].process == process; next++) named = true;
        if (named)
            tmill__write_process_name(self, NULL, index->rows.at[index->first_rows.at[process]].location);
        else
            tmill__json_null(&self->json, NULL);
    }
    tmill__json_close(&self->json, ']');
    tmill__json_open(&self->json, "ranks", '[');
    for (size_t process = 0; process < index->first_rows.count; process++)
        tmill__json_signed(&self->json, NULL, (int32_t)index->rows.at[index->first_rows.at[process]].rank);
    tmill__json_close(&self->json, ']');
}

tmill_status tmill__answer_rows(tmill__answer *self) {
    static const struct {
        const char *key;
        void (*write)(tmill__answer *self, const tmill__row *row);
    } columns[] = {{"id", write_id},     {"name", write_name},   {"process", write_process},
                   {"type", write_type}, {"depth", write_depth}, {"counters", write_sampled}};
    tmill__json_open(&self->json, NULL, '{');
    write_processes(self);
    for (size_t column = 0; column < TMILL_COUNT(columns); column++) {
        tmill__json_open(&self->json, columns[column].key, '[');
        for (size_t i = 0; i < self->rows.count; i++)
            columns[column].write(self, &self->index->rows.at[self->rows.at[i]]);
        tmill__json_close(&self->json, ']');
    }
    if (self->excerpt) tmill__json_unsigned(&self->json, "omitted", self->index->rows.count - self->rows.count);
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}
