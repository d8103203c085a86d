#include "profile/counter_output.h"

#include "base/durations.h"
#include "base/text.h"
#include "model/names.h"

enum { USUAL_ROWS = 10, CELL = 12 };

static bool is_gauge(const tmill__named_counter *counter) { return counter->kind == TMILL_GAUGE; }
static bool has_figures(const tmill__named_counter *counter) { return counter->whole.least <= counter->whole.most; }

const char *tmill__kind_name(tmill__counter_kind kind) { return kind == TMILL_GAUGE ? "gauge" : "total"; }

const char *tmill__why_overruled(const tmill__named_counter *counter) {
    if (!is_gauge(counter)) return "only rises";
    const bool by_unit =
        tmill__kind_of_counter(counter->member, &counter->unit, &(tmill__counter_behaviour){0}) == TMILL_GAUGE;
    return by_unit ? "measures a level" : "falls";
}

static void add_quantity(tmill__buffer *out, double value, const char *unit) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
    enum { NO_PREFIX = 3 };
    if (!strcmp(unit, "#") || !strcmp(unit, "count")) unit = "";
    const bool is_bytes = !strcasecmp(unit, "bytes") || !strcasecmp(unit, "byte") || !strcmp(unit, "B");
    if (is_bytes) unit = "B";
    const bool is_si = !strcmp(unit, "J") || !strcmp(unit, "W") || !strcmp(unit, "s") || !strcmp(unit, "Hz");
    /* Joules and watts read best as they are, up to five digits. */
    const bool grows = ((is_bytes || (is_si && *unit != 's')) && fabs(value) >= 1e5) || (!*unit && fabs(value) >= 1e6);
    size_t prefix = NO_PREFIX;
    for (; grows && fabs(value) >= 1000 && prefix + 1 < TMILL_COUNT(prefixes); prefix++) value /= 1000;
    for (; is_si && value != 0 && fabs(value) < 1 && prefix; prefix--) value *= 1000;
    tmill__buffer_format(out, fabs(value) >= 1000 && fabs(value) < 1e9 ? "%.0f" : "%.4g", value);
    if (*unit || prefix != NO_PREFIX) tmill__buffer_format(out, " %s", prefixes[prefix]);
    tmill__add_printable(out, unit);
}

static double seconds_in(const tmill__profile_view *view, const tmill__function_totals *function) {
    return (double)function->totals.inclusive.sum / (double)view->profile->trace->clock.resolution;
}

static bool is_shorter_than_period(const tmill__profile_view *view, const tmill__function_totals *function,
                                   const tmill__named_counter *counter) {
    return seconds_in(view, function) / (double)function->totals.calls < tmill__sampling_period(counter);
}

/* The time of a shared sensor counts once for all its threads, and so cannot be compared with theirs. */
static bool is_partly_sampled(const tmill__profile_view *view, const tmill__function_totals *function,
                              const tmill__named_counter *counter, const tmill__figures *figures) {
    return counter->swept && !counter->shared && figures->time < 0.9 * seconds_in(view, function);
}

/* A counter that the profiler counts covers all of a function's time. */
static double rate_of(const tmill__profile_view *view, const tmill__function_totals *function,
                      const tmill__figures *figures) {
    const double seconds = figures->time > 0 ? figures->time : seconds_in(view, function);
    return seconds > 0 ? figures->increase / seconds : 0;
}

/* The counter under the first of these names, of PAPI and of Linux's perf, that the trace has; or NULL. */
static const tmill__named_counter *find_total(const tmill__counters *counters, const char *const *names) {
    for (; *names; names++) {
        const uint32_t number = tmill__pool_find(&counters->names, *names, strlen(*names));
        if (number != TMILL_ABSENT && has_figures(&counters->list.at[number]) && !is_gauge(&counters->list.at[number]))
            return &counters->list.at[number];
    }
    return NULL;
}

static const tmill__named_counter *find_instructions(const tmill__counters *counters) {
    return find_total(counters, (const char *const[]){"PAPI_TOT_INS", "instructions", "perf::INSTRUCTIONS", NULL});
}

static const tmill__named_counter *find_cycles(const tmill__counters *counters) {
    return find_total(counters, (const char *const[]){"PAPI_TOT_CYC", "cycles", "cpu-cycles", "perf::CYCLES", NULL});
}

/* Instructions per cycle, or not a number. */
static double ipc_of(const tmill__counters *counters, uint32_t region) {
    const tmill__named_counter *instructions = find_instructions(counters), *cycles = find_cycles(counters);
    const tmill__figures *done = instructions ? tmill__function_figures(counters, instructions, region) : NULL;
    const tmill__figures *spent = cycles ? tmill__function_figures(counters, cycles, region) : NULL;
    return done && spent && spent->increase > 0 ? done->increase / spent->increase : (double)NAN;
}

static void add_number(tmill__json *json, const char *key, double value) {
    if (fabs(value) < 0x1p63 && value == rint(value))
        tmill__json_signed(json, key, (int64_t)value);
    else
        tmill__json_real(json, key, value);
}

void tmill__add_figures_json(tmill__json *json, const tmill__named_counter *counter, const tmill__figures *figures) {
    if (!is_gauge(counter)) {
        add_number(json, "total", figures->increase);
        return;
    }
    tmill__json_real(json, "mean", tmill__mean_level(figures));
    tmill__json_real(json, "min", figures->least);
    tmill__json_real(json, "max", figures->most);
    tmill__json_real(json, "integral", figures->integral);
}

void tmill__add_declaration_json(tmill__json *json, const tmill__counters *counters, size_t number) {
    const tmill__named_counter *counter = &counters->list.at[number];
    tmill__spare spare;
    tmill__json_text(json, "name", tmill__pool_text(&counters->names, (uint32_t)number));
    tmill__json_text(json, "unit", counter->unit.name);
    tmill__json_text(json, "mode", tmill__enum_name(TMILL_IS_METRIC_MODE, counter->member->metric_mode, spare));
    tmill__json_real(json, "scale", counter->unit.scale);
    tmill__json_text(json, "assumed_unit", counter->unit.assumed);
    tmill__json_text(json, "kind", counter->is_unread ? NULL : tmill__kind_name(counter->kind));
    tmill__json_flag(json, "overruled", tmill__is_overruled(counter));
}

void tmill__add_counters_json(tmill__json *json, const tmill__counters *counters) {
    tmill__json_open(json, "counters", '[');
    for (size_t i = 0; i < counters->list.count; i++) {
        const tmill__named_counter *counter = &counters->list.at[i];
        if (!has_figures(counter)) continue;
        tmill__json_open(json, NULL, '{');
        tmill__add_declaration_json(json, counters, i);
        tmill__json_flag(json, "shared", counter->shared);
        add_number(json, "period_ns", rint(tmill__sampling_period(counter) * 1e9));
        tmill__add_figures_json(json, counter, &counter->whole);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

void tmill__add_function_counters_json(tmill__json *json, const tmill__profile_view *view,
                                       const tmill__function_totals *function) {
    const tmill__counters *counters = view->counters;
    tmill__json_open(json, "counters", '{');
    for (uint32_t i = 0; i < counters->list.count; i++) {
        const tmill__named_counter *counter = &counters->list.at[i];
        const tmill__figures *figures = tmill__function_figures(counters, counter, function->region);
        if (!figures) continue;
        tmill__json_open(json, tmill__pool_text(&counters->names, i), '{');
        tmill__add_figures_json(json, counter, figures);
        if (!is_gauge(counter) && tmill__is_energy(&counter->unit))
            tmill__json_real(json, "mean_watts", rate_of(view, function, figures));
        if (is_shorter_than_period(view, function, counter)) tmill__json_flag(json, "shorter_than_period", true);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
    const double ipc = ipc_of(counters, function->region);
    if (!isnan(ipc)) tmill__json_real(json, "ipc", ipc);
}

void tmill__add_quantity_cell(tmill__buffer *out, double value, const char *unit) {
    tmill__buffer cell = {0};
    isnan(value) ? tmill__buffer_byte(&cell, '-') : add_quantity(&cell, value, unit);
    tmill__buffer_format(out, " %*s", CELL, tmill__buffer_string(&cell));
    out->failed |= cell.failed;
    free(cell.at);
}

/* On each location that has it. A gauge then has no figures for functions, since it covers no time. */
static bool is_sampled_once(const tmill__named_counter *counter) {
    return is_gauge(counter) && !counter->behaviour.steps && counter->whole.time == 0;
}

static void add_whole(tmill__buffer *out, const tmill__named_counter *counter) {
    const tmill__figures *whole = &counter->whole;
    const char *unit = counter->unit.name;
    if (is_gauge(counter) && (whole->least < whole->most || !is_sampled_once(counter))) {
        tmill__buffer_text(out, "mean ");
        add_quantity(out, tmill__mean_level(whole), unit);
        tmill__buffer_text(out, ", from ");
        add_quantity(out, whole->least, unit);
        tmill__buffer_text(out, " to ");
    }
    add_quantity(out, is_gauge(counter) ? whole->most : whole->increase, unit);
    if (is_sampled_once(counter)) {
        tmill__buffer_text(out, ", sampled once");
    } else if (is_gauge(counter) && tmill__is_power(&counter->unit)) {
        tmill__buffer_text(out, "; ");
        add_quantity(out, whole->integral, "J");
    } else if (!is_gauge(counter) && tmill__is_energy(&counter->unit) && whole->time > 0) {
        tmill__buffer_text(out, " at ");
        add_quantity(out, whole->increase / whole->time, "W");
    }
    tmill__buffer_byte(out, '\n');
    if (tmill__is_overruled(counter))
        tmill__buffer_format(out, "    Read as a %s, although the trace declares a %s: it %s.\n",
                             tmill__kind_name(counter->kind), tmill__kind_name(tmill__declared_kind(counter->member)),
                             tmill__why_overruled(counter));
    if (counter->unit.assumed)
        tmill__buffer_format(out, "    The trace gives no unit, so %s is assumed; --unit sets another.\n",
                             counter->unit.assumed);
}

typedef struct {
    const tmill__function_totals *function;
    const tmill__figures *figures;
    double weight;
} counter_row;

static int by_weight(const void *left, const void *right) {
    const counter_row *a = left, *b = right;
    const int order = TMILL_ORDER(b->weight, a->weight);
    return order ? order : TMILL_ORDER(a->function, b->function);
}

/* The columns of a counter's table, after the time. */
typedef struct {
    const char *titles[4], *units[4];
    double values[4];
    unsigned count;
} row_cells;

static row_cells cells_of(const tmill__profile_view *view, const tmill__named_counter *counter,
                          const counter_row *row) {
    const tmill__figures *figures = row->figures;
    const char *unit = counter->unit.name;
    if (is_gauge(counter))
        return (row_cells){{"Mean", "Min", "Max", "Energy"},
                           {unit, unit, unit, "J"},
                           {tmill__mean_level(figures), figures->least, figures->most, figures->integral},
                           3U + tmill__is_power(&counter->unit)};
    const double rate = rate_of(view, row->function, figures);
    if (tmill__is_energy(&counter->unit))
        return (row_cells){{"Energy", "Mean power"}, {"J", "W"}, {figures->increase, rate}, 2};
    return (row_cells){{"Total", "Per second", "IPC"},
                       {unit, unit, ""},
                       {figures->increase, rate, ipc_of(view->counters, row->function->region)},
                       2U + (counter == find_instructions(view->counters) && find_cycles(view->counters))};
}

/* A long time fills its column, and would touch the one before. */
static void add_time_cell(tmill__buffer *out, double seconds) {
    if (seconds >= 999999) tmill__buffer_byte(out, ' ');
    tmill__add_duration(out, seconds * 1e9, true);
}

static void add_table(const tmill__profile_view *view, const tmill__flat_profile *flat,
                      const tmill__named_counter *counter, counter_row *rows, tmill__buffer *out) {
    size_t count = 0, shown = 0;
    bool any_short = false, any_partial = false;
    for (size_t i = 0; i < flat->functions.count; i++) {
        const tmill__figures *figures = tmill__function_figures(view->counters, counter, flat->functions.at[i].region);
        if (!figures) continue;
        const double weight = is_gauge(counter) ? figures->integral : figures->increase;
        rows[count++] = (counter_row){&flat->functions.at[i], figures, isnan(weight) ? 0 : weight};
    }
    qsort(rows, count, sizeof *rows, by_weight);
    for (; shown < count && shown < (view->top ? view->top : USUAL_ROWS); shown++) {
        const row_cells cells = cells_of(view, counter, &rows[shown]);
        const bool is_short = is_shorter_than_period(view, rows[shown].function, counter);
        const bool is_partial = is_partly_sampled(view, rows[shown].function, counter, rows[shown].figures);
        tmill__spare spare;
        for (unsigned i = 0; !shown && i < cells.count; i++) tmill__buffer_format(out, " %*s", CELL, cells.titles[i]);
        if (!shown) tmill__buffer_text(out, counter->shared ? " Wall time  Function\n" : " Inclusive  Function\n");
        for (unsigned i = 0; i < cells.count; i++) tmill__add_quantity_cell(out, cells.values[i], cells.units[i]);
        add_time_cell(out, counter->shared ? rows[shown].figures->time : seconds_in(view, rows[shown].function));
        tmill__buffer_text(out, is_partial && is_short ? "~*" : is_partial ? " ~" : is_short ? " *" : "  ");
        tmill__add_printable(
            out, tmill__screen_name(&view->names, view->profile->trace, rows[shown].function->region, spare));
        tmill__buffer_byte(out, '\n');
        any_short |= is_short;
        any_partial |= is_partial;
    }
    if (!count) tmill__buffer_text(out, "    No call ran where and while it was measured.\n");
    if (shown < count) tmill__buffer_format(out, "    ... and %zu more; --top N shows N\n", count - shown);
    if (any_short) {
        tmill__buffer_text(out, "    * Its calls are shorter than the sampling period of ");
        tmill__add_duration(out, tmill__sampling_period(counter) * 1e9, false);
        tmill__buffer_text(out, ", so its figures are also its neighbours'.\n");
    }
    if (any_partial)
        tmill__buffer_text(out, "    ~ The samples cover only part of its time, and its figures are for that part.\n");
    if (count && counter->shared)
        tmill__buffer_text(
            out,
            "    Threads share this sensor. Functions that ran at the same time each get all that it measured then.\n");
}

void tmill__add_counters_text(const tmill__profile_view *view, const tmill__flat_profile *flat, tmill__sink *sink) {
    const tmill__counters *counters = view->counters;
    tmill__buffer *out = &sink->text;
    const bool by_function = tmill__filters_metrics(view->selection);
    counter_row *rows = calloc(flat->functions.count + 1, sizeof *rows);
    size_t shown = 0;
    out->failed |= !rows;
    for (uint32_t i = 0; rows && i < counters->list.count && tmill__sink_pass(sink); i++) {
        const tmill__named_counter *counter = &counters->list.at[i];
        if (!has_figures(counter) && !by_function) continue;
        tmill__buffer_text(out, !shown++ ? "\nCounters\n  " : by_function ? "\n  " : "  ");
        tmill__add_printable(out, tmill__pool_text(&counters->names, i));
        tmill__buffer_text(out, ": ");
        if (!has_figures(counter)) {
            tmill__buffer_text(out, counter->has_samples ? "no samples in the window\n" : "no samples\n");
            continue;
        }
        add_whole(out, counter);
        if (by_function && !is_sampled_once(counter)) add_table(view, flat, counter, rows, out);
    }
    const tmill__named_counter *instructions = find_instructions(counters), *cycles = find_cycles(counters);
    if (instructions && cycles && cycles->whole.increase > 0)
        tmill__buffer_format(out, "%s  IPC: %.2f\n", by_function ? "\n" : "",
                             instructions->whole.increase / cycles->whole.increase);
    if (!by_function && counters->list.count) {
        tmill__buffer_text(out, shown ? "The trace has " : "\nThe trace has ");
        tmill__add_count(out, counters->list.count, "counter", "counters");
        tmill__buffer_text(out, "; --metrics PATTERN shows them by function.\n");
    }
    free(rows);
}
