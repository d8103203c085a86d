/* The counters of two runs side by side, matched by name. A total is compared by its increase, power by its energy, and
 * any other gauge by its mean. A function's figures are inclusive, and added up over all processes. */
#include "diff/diff.h"

#include "base/text.h"
#include "profile/counter_output.h"

enum { USUAL_ROWS = 5, CELL = 12 };

typedef struct {
    uint32_t name; /* of the function */
    tmill__figures in[TMILL_SIDES];
    double values[TMILL_SIDES]; /* 0 where it has no figures */
} compared_counter;

/* One counter. All zeros, and then for each counter in turn. */
typedef struct {
    const char *name;
    const tmill__named_counter *in[TMILL_SIDES], *either;
    compared_counter whole;
    TMILL_ARRAY(compared_counter) rows; /* the largest change first */
    size_t next;                        /* among A's counters and then B's */
    bool failed;
} counter_comparison;

static bool is_known(const tmill__figures *figures) { return figures->least <= figures->most; }

static const tmill__named_counter *find_counter(const tmill__counters *counters, const char *name) {
    const uint32_t number = tmill__pool_find(&counters->names, name, strlen(name));
    return number != TMILL_ABSENT && is_known(&counters->list.at[number].whole) ? &counters->list.at[number] : NULL;
}

static const char *compared_unit(const tmill__named_counter *counter) {
    return counter->kind == TMILL_GAUGE && tmill__is_power(&counter->unit) ? "J" : counter->unit.name;
}

static void set_values(const counter_comparison *self, compared_counter *row) {
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        const tmill__figures *figures = &row->in[side];
        if (!self->in[side] || !is_known(figures)) continue;
        if (self->in[side]->kind != TMILL_GAUGE)
            row->values[side] = figures->increase;
        else
            row->values[side] = tmill__is_power(&self->in[side]->unit) ? figures->integral : tmill__mean_level(figures);
    }
}

static double change_of(const compared_counter *row) {
    const double change = row->values[TMILL_B] - row->values[TMILL_A];
    return isfinite(change) ? change : 0;
}

static int by_change(const void *left, const void *right) {
    const compared_counter *a = left, *b = right;
    const int order = TMILL_ORDER(fabs(change_of(b)), fabs(change_of(a)));
    return order ? order : TMILL_ORDER(a->name, b->name);
}

static bool list_rows(const tmill__diff *diff, counter_comparison *self) {
    const uint32_t functions = tmill__pool_count(&diff->names);
    self->rows.count = 0;
    if (!TMILL_RESERVE(self->rows, (size_t)functions + 1)) return false;
    compared_counter *rows = self->rows.at;
    self->whole = (compared_counter){.in = {TMILL_NO_FIGURES, TMILL_NO_FIGURES}};
    for (uint32_t name = 0; name < functions; name++) rows[name] = self->whole, rows[name].name = name;
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        const tmill__diff_run *run = &diff->runs[side];
        if (self->in[side]) self->whole.in[side] = self->in[side]->whole;
        for (size_t i = 0; self->in[side] && i < run->regions.count; i++) {
            const tmill__figures *figures =
                tmill__function_figures(&run->counters, self->in[side], run->regions.at[i].region);
            if (figures) tmill__add_figures(&rows[run->regions.at[i].name].in[side], figures);
        }
    }
    set_values(self, &self->whole);
    for (uint32_t name = 0; name < functions; name++) {
        set_values(self, &rows[name]);
        if (is_known(&rows[name].in[TMILL_A]) || is_known(&rows[name].in[TMILL_B]))
            rows[self->rows.count++] = rows[name];
    }
    qsort(rows, self->rows.count, sizeof *rows, by_change);
    return true;
}

/* False after the last counter, when it also frees the rows. */
static bool next_counter(const tmill__diff *diff, counter_comparison *self) {
    const tmill__counters *a = &diff->runs[TMILL_A].counters, *b = &diff->runs[TMILL_B].counters;
    while (!self->failed && self->next < a->list.count + b->list.count) {
        const size_t place = self->next++;
        const bool of_a = place < a->list.count;
        self->name = tmill__pool_text(of_a ? &a->names : &b->names, (uint32_t)(of_a ? place : place - a->list.count));
        self->in[TMILL_A] = find_counter(a, self->name);
        self->in[TMILL_B] = find_counter(b, self->name);
        self->either = self->in[of_a ? TMILL_A : TMILL_B];
        if (!self->either || (!of_a && self->in[TMILL_A])) continue;
        self->failed = !list_rows(diff, self);
        if (!self->failed) return true;
    }
    free(self->rows.at);
    return false;
}

static void add_row_json(tmill__json *json, const counter_comparison *self, const compared_counter *row) {
    static const char *const keys[TMILL_SIDES] = {"a", "b"};
    tmill__json_real(json, "change", change_of(row));
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        if (!self->in[side] || !is_known(&row->in[side])) {
            tmill__json_null(json, keys[side]);
            continue;
        }
        tmill__json_open(json, keys[side], '{');
        tmill__add_figures_json(json, self->in[side], &row->in[side]);
        tmill__json_close(json, '}');
    }
}

void tmill__add_diff_counters_json(tmill__json *json, const tmill__diff *diff) {
    counter_comparison self = {0};
    if (!diff->has_counters) return;
    tmill__json_open(json, "counters", '[');
    while (next_counter(diff, &self)) {
        tmill__json_open(json, NULL, '{');
        tmill__json_text(json, "name", self.name);
        tmill__json_text(json, "unit", self.either->unit.name);
        tmill__json_text(json, "assumed_unit", self.either->unit.assumed);
        add_row_json(json, &self, &self.whole);
        tmill__json_open(json, "functions", '[');
        for (size_t i = 0; i < self.rows.count; i++) {
            tmill__json_open(json, NULL, '{');
            tmill__json_text(json, "name", tmill__pool_text(&diff->names, self.rows.at[i].name));
            add_row_json(json, &self, &self.rows.at[i]);
            tmill__json_close(json, '}');
        }
        tmill__json_close(json, ']');
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    json->sink->text.failed |= self.failed;
}

static void add_row_text(tmill__buffer *out, const counter_comparison *self, const compared_counter *row,
                         const char *name) {
    tmill__add_quantity_cell(out, change_of(row), compared_unit(self->either));
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        const bool known = self->in[side] && is_known(&row->in[side]);
        tmill__add_quantity_cell(out, known ? row->values[side] : (double)NAN,
                                 known ? compared_unit(self->in[side]) : "");
    }
    tmill__buffer_text(out, "  ");
    tmill__add_printable(out, name);
    tmill__buffer_byte(out, '\n');
}

void tmill__add_diff_counters_text(tmill__buffer *out, const tmill__diff *diff, uint64_t top) {
    counter_comparison self = {0};
    while (next_counter(diff, &self)) {
        tmill__buffer_format(out, "\n %*s %*s %*s  ", CELL, "Change", CELL, "A", CELL, "B");
        tmill__add_printable(out, self.name);
        if (self.either->unit.assumed)
            tmill__buffer_format(out, " (assumed to be recorded in %s)", self.either->unit.assumed);
        tmill__buffer_byte(out, '\n');
        add_row_text(out, &self, &self.whole, "(the run)");
        for (size_t i = 0; i < self.rows.count && i < (top ? top : USUAL_ROWS) && change_of(&self.rows.at[i]) != 0; i++)
            add_row_text(out, &self, &self.rows.at[i], tmill__pool_text(&diff->names, self.rows.at[i].name));
    }
    out->failed |= self.failed;
}
