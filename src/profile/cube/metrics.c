/* Which metrics a CUBE file has. */
#include "profile/cube/cube.h"

#include "base/text.h"
#include "model/names.h"

static uint32_t add_text(tmill__cube *cube, tmill__pool *pool, tmill__buffer *text) {
    uint32_t number = text->failed ? TMILL_ABSENT : tmill__pool_add(pool, text->at, text->count);
    cube->failed |= number == TMILL_ABSENT;
    text->count = 0;
    return cube->failed ? 0 : number;
}

/* The displayed name is `name` and `ending`. The unique name is `prefix` and `ending`, with a number if that is taken.
 */
static void add_metric(tmill__cube *cube, tmill__cube_metric metric, const char *name, const char *prefix,
                       const char *ending) {
    tmill__buffer text = {0};
    tmill__add_utf8(&text, name);
    tmill__add_utf8(&text, ending);
    metric.name = add_text(cube, &cube->texts, &text);
    tmill__add_utf8(&text, prefix);
    tmill__add_utf8(&text, ending);
    while (!text.failed && tmill__pool_find(&cube->unique_names, text.at, text.count) != TMILL_ABSENT)
        tmill__buffer_format(&text, "_%zu", cube->metrics.count);
    metric.unique = add_text(cube, &cube->unique_names, &text);
    cube->failed |= !TMILL_PUSH(cube->metrics, metric);
    free(text.at);
}

static void add_with_paradigms(tmill__cube *cube, tmill__cube_metric metric, const char *name, const char *unique,
                               const char *prefix) {
    add_metric(cube, metric, name, unique, "");
    metric.is_child = true;
    for (metric.paradigm = 0; metric.paradigm < tmill__pool_count(&cube->paradigms); metric.paradigm++)
        add_metric(cube, metric, "", prefix, tmill__pool_text(&cube->paradigms, metric.paradigm));
}

static void add_counter(tmill__cube *cube, size_t number) {
    const tmill__profile *profile = cube->view->profile;
    const tmill__counter *counter = &profile->counters.at[number];
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__derived_time *derived = counter->derived;
    if (derived) {
        add_metric(cube,
                   (tmill__cube_metric){tmill__counter_measure(number, TMILL_TOTAL), TMILL_ABSENT, false, 0, 0,
                                        "DOUBLE", "sec", derived->description},
                   derived->name, derived->unique_name, "");
        return;
    }
    tmill__spare spare;
    const char *name = tmill__name(defs, TMILL_IS_METRIC_MEMBER, counter->member->self, spare);
    const char *unit = tmill__defs_string(defs, counter->member->unit),
               *description = tmill__defs_string(defs, counter->member->description);
    tmill__cube_metric metric = {
        .paradigm = TMILL_ABSENT, .unit = unit ? unit : "", .description = description ? description : ""};
    if (!cube->view->as_otf_profiler) metric.unit = counter->unit.name;
    const char *ending = counter->ending ? counter->ending : "";
    for (unsigned which = counter->absolute ? TMILL_LEAST : TMILL_TOTAL;
         which <= (counter->absolute ? TMILL_GREATEST : TMILL_TOTAL); which++) {
        metric.measure = tmill__counter_measure(number, which);
        metric.type = counter->type == TMILL_VALUE_TYPE_DOUBLE || tmill__cube_scales(cube, metric.measure) ? "DOUBLE"
                      : counter->type == TMILL_VALUE_TYPE_INT64                                            ? "INT64"
                                                                                                           : "UINT64";
        if (counter->absolute) metric.type = which == TMILL_LEAST ? "MINDOUBLE" : "MAXDOUBLE";
        add_metric(cube, metric, name, name, !counter->absolute ? ending : which == TMILL_LEAST ? " (min)" : " (max)");
    }
}

void tmill__cube_list_metrics(tmill__cube *cube) {
    enum { P2P = TMILL_SENDS, COLLECTIVE = TMILL_COLLECTIVE_SENDS, IO = TMILL_IO_OPERATIONS };
    static const struct {
        uint32_t measure, family; /* it is listed if the profile has the measure `family` or the next */
        bool is_child;
        const char *name, *unique, *unit;
    } fixed[] = {
        {TMILL_SENDS, P2P, false, "P2P Communication sent", "met_p2psendcomm", "occ"},
        {TMILL_RECEIVES, P2P, false, "P2P Communication received", "met_p2precvcomm", "occ"},
        {TMILL_BYTES_SENT, P2P, false, "P2P Bytes sent", "met_p2pbytessend", "Bytes"},
        {TMILL_BYTES_RECEIVED, P2P, false, "P2P Bytes received", "met_p2pbytesrecv", "Bytes"},
        {TMILL_COLLECTIVE_BYTES_SENT, COLLECTIVE, false, "Collective Communication Bytes sent", "met_collopbytesout",
         "Bytes"},
        {TMILL_COLLECTIVE_BYTES_RECEIVED, COLLECTIVE, false, "Collective Communication Bytes received",
         "met_collopbytesin", "Bytes"},
        {TMILL_CUBE_COLLECTIVES, COLLECTIVE, false, "Collective Communication", "met_collopcomm_sum", "occ"},
        {TMILL_COLLECTIVE_SENDS, COLLECTIVE, true, "Collective Communication sent (occ)", "met_collopcomm_send", "occ"},
        {TMILL_COLLECTIVE_RECEIVES, COLLECTIVE, true, "Collective Communication received (occ)", "met_collopcomm_recv",
         "occ"},
        {TMILL_IO_OPERATIONS, IO, false, "I/O Operations", "met_io_operations", "occ"},
        {TMILL_IO_BYTES_READ, IO, false, "I/O Bytes read", "met_io_bytes_read", "Bytes"},
        {TMILL_IO_BYTES_WRITTEN, IO, false, "I/O Bytes written", "met_io_bytes_written", "Bytes"},
    };
    const tmill__profile *profile = cube->view->profile;
    bool *present = calloc(tmill__counter_measure(profile->counters.count, 0), sizeof *present);
    cube->failed |= !present;
    if (!present) return;
    for (size_t i = 0; i < profile->first_measure[profile->tree.nodes.count]; i++)
        present[profile->measures[i]->measure] = true;
    cube->paradigm_of[0] = TMILL_ABSENT;
    for (size_t node = 1; node < profile->tree.nodes.count; node++)
        cube->failed |=
            (cube->paradigm_of[node] = tmill__pool_add_text(&cube->paradigms, tmill__node_paradigm(profile, node))) ==
            TMILL_ABSENT;
    const bool as_tool = cube->view->as_otf_profiler; /* Cube's own tools look for "visits" and "time" */
    add_with_paradigms(
        cube, (tmill__cube_metric){TMILL_CUBE_VISITS, TMILL_ABSENT, false, 0, 0, "UINT64", "occ", "Number of calls"},
        "Visits", as_tool ? "met_visits" : "visits", as_tool ? "met_visits_" : "visits_");
    add_with_paradigms(
        cube, (tmill__cube_metric){TMILL_CUBE_TIME, TMILL_ABSENT, false, 0, 0, "DOUBLE", "sec", "Time in calls"},
        "Time", as_tool ? "met_time" : "time", as_tool ? "met_time_" : "time_");
    for (size_t i = 0; i < TMILL_COUNT(fixed); i++)
        if (present[fixed[i].family] || present[fixed[i].family + 1])
            add_metric(cube,
                       (tmill__cube_metric){fixed[i].measure, TMILL_ABSENT, fixed[i].is_child, 0, 0, "UINT64",
                                            fixed[i].unit, ""},
                       fixed[i].name, fixed[i].unique, "");
    for (size_t i = 0; i < profile->counters.count; i++)
        if (present[tmill__counter_measure(i, TMILL_TOTAL)] || profile->counters.at[i].derived) add_counter(cube, i);
    free(present);
}
