/* The routes info and rows: what there is to show. */
#include "view/routes/answer.h"

#include "model/names.h"

#include <inttypes.h>
#include <stdio.h>

enum { ALL_PROCESSES_NAMED = 20000 }; /* in a report, up to this many */

static void say_functions(tmill__answer *self) {
    const tmill__call_tree *tree = &self->index->tree;
    tmill__say_open(self, "functions", '[');
    for (uint32_t i = 0; i < (self->excerpt ? self->excerpt->functions.count : tree->functions.count); i++) {
        const uint32_t function = self->excerpt ? self->excerpt->functions.at[i] : i;
        tmill__say_open(self, NULL, '{');
        tmill__say_text(self, "name", tmill__function_name(tree, function));
        tmill__say_text(self, "kind", tmill__function_kinds[tree->functions.at[function].kind]);
        tmill__say_sum(self, "time", tree->functions.at[function].time);
        tmill__say_close(self, '}');
    }
    tmill__say_close(self, ']');
}

static void say_counters(tmill__answer *self) {
    const tmill__defs *defs = &self->index->trace->defs;
    tmill__say_open(self, "counters", '[');
    for (size_t i = 0; !self->excerpt && i < self->index->counters.count; i++) {
        const tmill__shown_counter *counter = &self->index->counters.at[i];
        tmill__spare spare;
        if (counter->number == TMILL_ABSENT) continue;
        const char *unit = tmill__defs_string(defs, counter->member->unit);
        tmill__say_open(self, NULL, '{');
        tmill__say_text(self, "name", tmill__name(defs, TMILL_IS_METRIC_MEMBER, counter->member->self, spare));
        tmill__say_text(self, "unit", unit ? unit : "");
        tmill__say_flag(self, "rate", counter->is_rate);
        tmill__say_close(self, '}');
    }
    tmill__say_close(self, ']');
}

static void say_contents(tmill__answer *self) {
    const tmill__index *index = self->index;
    tmill__spare origin;
    snprintf(origin, sizeof origin, "\"%" PRId64 "\"", index->origin);
    tmill__say_text(self, "format", self->viewer->run->selection->trace->format->name);
    tmill__say_word(self, "origin", origin);
    tmill__say_time(self, "start", index->span.from);
    tmill__say_time(self, "end", index->span.until);
    tmill__say_sum(self, "events", index->events);
    tmill__say_sum(self, "calls", index->calls);
    tmill__say_sum(self, "rows", index->rows.count);
    tmill__say_sum(self, "processes", index->first_rows.count);
    tmill__say_flag(self, "messages", index->has_messages);
    say_functions(self);
    say_counters(self);
    tmill__say_texts(self, "warnings", &self->viewer->warnings);
}

tmill_status tmill__answer_info(tmill__answer *self) {
    tmill__viewer *viewer = self->viewer;
    const tmill__readiness state = viewer->state;
    const bool ready = tmill__say_state(self, state);
    tmill__say_real(self, "progress", ready ? 1 : viewer->progress / 1000.0);
    tmill__say_text(self, "name", basename(viewer->run->selection->trace->path));
    tmill__say_text(self, "path", viewer->path);
    if (ready) say_contents(self);
    if (state == TMILL_FAILED) viewer->told_failure = true;
    tmill__say_close(self, '}');
    return TMILL_OK;
}

static void say_id(tmill__answer *self, const tmill__row *row) {
    tmill__spare id;
    snprintf(id, sizeof id, "\"%" PRIu64 "\"", row->location->id);
    tmill__say_word(self, NULL, id);
}

static void say_name(tmill__answer *self, const tmill__row *row) {
    tmill__spare spare;
    tmill__say_text(self, NULL, tmill__name(&self->index->trace->defs, TMILL_IS_LOCATION, row->location->id, spare));
}

static void say_process(tmill__answer *self, const tmill__row *row) { tmill__say_number(self, NULL, row->process); }
static void say_depth(tmill__answer *self, const tmill__row *row) { tmill__say_number(self, NULL, row->depth); }

static void say_type(tmill__answer *self, const tmill__row *row) {
    const uint64_t type = row->location->def->location_type;
    tmill__say_word(self, NULL,
                    type == TMILL_LOCATION_TYPE_METRIC               ? "\"metric\""
                    : type == TMILL_LOCATION_TYPE_ACCELERATOR_STREAM ? "\"gpu\""
                                                                     : "\"cpu\"");
}

static void say_sampled(tmill__answer *self, const tmill__row *row) {
    tmill__say_open(self, NULL, '[');
    for (size_t i = 0; !self->excerpt && i < row->samples.count; i++)
        tmill__say_number(self, NULL, self->index->counters.at[row->samples.at[i].counter].number);
    tmill__say_close(self, ']');
}

static void say_processes(tmill__answer *self) {
    const tmill__index *index = self->index;
    const bool all = !self->excerpt || index->first_rows.count <= ALL_PROCESSES_NAMED;
    tmill__say_open(self, "processes", '[');
    for (size_t process = 0, next = 0; process < index->first_rows.count; process++) {
        const tmill__def_location *first = index->rows.at[index->first_rows.at[process]].location->def;
        const uint64_t group = tmill__process_of(&index->trace->defs, first);
        tmill__spare spare;
        bool named = all;
        for (; next < self->rows.count && index->rows.at[self->rows.at[next]].process == process; next++) named = true;
        tmill__say_text(self, NULL,
                        !named ? NULL
                        : group == TMILL_NONE32
                            ? tmill__name(&index->trace->defs, TMILL_IS_LOCATION, first->self, spare)
                            : tmill__name(&index->trace->defs, TMILL_IS_LOCATION_GROUP, group, spare));
    }
    tmill__say_close(self, ']');
}

tmill_status tmill__answer_rows(tmill__answer *self) {
    static const struct {
        const char *key;
        void (*say)(tmill__answer *self, const tmill__row *row);
    } columns[] = {{"id", say_id},     {"name", say_name},   {"process", say_process},
                   {"type", say_type}, {"depth", say_depth}, {"counters", say_sampled}};
    tmill__say_open(self, NULL, '{');
    say_processes(self);
    for (size_t column = 0; column < TMILL_COUNT(columns); column++) {
        tmill__say_open(self, columns[column].key, '[');
        for (size_t i = 0; i < self->rows.count; i++)
            columns[column].say(self, &self->index->rows.at[self->rows.at[i]]);
        tmill__say_close(self, ']');
    }
    if (self->excerpt) tmill__say_sum(self, "omitted", self->index->rows.count - self->rows.count);
    tmill__say_close(self, '}');
    return TMILL_OK;
}
