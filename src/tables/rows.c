#include "tables/rows.h"

#include <assert.h>

bool tmill__rows_enlarge(tmill__rows *rows, size_t more) {
    /* Not a power of two, so that the columns do not compete for the same cache sets. */
    size_t capacity = (rows->count + more) * 3 / 2 + 72;
    for (unsigned i = rows->schema.leading; i < rows->schema.count && !rows->failed; i++) {
        const tmill__column *column = &rows->schema.columns[i];
        uint64_t *values = reallocarray(rows->values[i], capacity, sizeof *values);
        if (values) rows->values[i] = values;
        rows->failed = !values;
        if (rows->failed || (!column->nullable && column->type != TMILL_COLUMN_MIXED)) continue;
        uint8_t *marks = calloc(capacity, 1);
        rows->failed = !marks;
        if (marks && rows->marks[i]) memcpy(marks, rows->marks[i], rows->capacity);
        free(rows->marks[i]);
        rows->marks[i] = marks;
    }
    rows->capacity = rows->failed ? 0 : capacity;
    return !rows->failed;
}

void tmill__rows_lead(tmill__rows *rows, const uint64_t values[TMILL_MAX_LEADING]) {
    tmill__rows_run run = {.first = rows->count};
    memcpy(run.values, values, sizeof run.values);
    if (rows->runs.count && rows->runs.at[rows->runs.count - 1].first == rows->count) rows->runs.count--;
    if (rows->runs.count && !memcmp(rows->runs.at[rows->runs.count - 1].values, values, sizeof run.values)) return;
    rows->failed |= !TMILL_PUSH(rows->runs, run);
}

void tmill__rows_lead_all(tmill__rows *rows, const uint64_t values[TMILL_MAX_LEADING]) {
    rows->runs.count = 0;
    tmill__rows_lead(rows, values);
    if (rows->runs.count) rows->runs.at[0].first = 0;
}

void tmill__rows_add(tmill__rows *rows, const tmill__cell *cells) {
    if (!tmill__rows_reserve(rows, 1)) return;
    for (unsigned i = rows->schema.leading; i < rows->schema.count; i++, cells++) {
        rows->values[i][rows->count] = cells->value;
        assert(!cells->null || rows->schema.columns[i].nullable);
        if (cells->null) tmill__rows_set_null(rows, i, rows->count);
    }
    rows->count++;
}

/* Words only move towards the end, so the last is moved first. */
void tmill__expand_cycles(uint64_t *out, const tmill__rows *rows, unsigned column) {
    const size_t first = rows->cycles.first, period = rows->cycles.period, count = rows->count - first;
    const uint64_t *const words = rows->values[column] + first;
    if (rows->cycles.forms[column] == TMILL_FIRST_CYCLE) {
        memmove(out, words, period * sizeof *out);
        tmill__repeat_bytes(out, period * sizeof *out, count * sizeof *out);
    } else if (period == 1 || (rows->cycles.forms[column] == TMILL_ALL_BUT_NULLS && !rows->nulls[column])) {
        if (out != words) memcpy(out, words, count * sizeof *out);
    } else if (rows->cycles.forms[column] == TMILL_ONE_PER_CYCLE) {
        for (size_t cycle = count / period; cycle--;) {
            const uint64_t word = words[cycle];
            for (size_t i = 0; i < period; i++) out[cycle * period + i] = word;
        }
    } else {
        const uint8_t *const nulls = rows->marks[column] + first;
        size_t left = 0;
        for (size_t i = 0; i < period; i++) left += nulls[i] ? 0 : count / period;
        for (size_t cycle = count / period; left && cycle--;)
            for (size_t i = period; i--;)
                if (!nulls[i]) out[cycle * period + i] = words[--left];
    }
}

void tmill__rows_end_cycles(tmill__rows *rows) {
    const size_t first = rows->cycles.first, period = rows->cycles.period, count = rows->count - first;
    if (!period) return;
    assert(count % period == 0);
    for (unsigned i = rows->schema.leading; i < rows->schema.count; i++) {
        tmill__expand_cycles(rows->values[i] + first, rows, i);
        if (!rows->marks[i]) continue;
        if (count)
            tmill__repeat_bytes(rows->marks[i] + first, period, count);
        else
            memset(rows->marks[i] + first, 0, period);
    }
    rows->cycles = (tmill__cycles){0};
}

void tmill__rows_clear(tmill__rows *rows) {
    const size_t marked = rows->cycles.period ? rows->cycles.first + rows->cycles.period : rows->count;
    assert(marked <= rows->count);
    rows->cycles = (tmill__cycles){0};
    for (unsigned i = 0; i < rows->schema.count; i++) {
        if (rows->nulls[i]) memset(rows->marks[i], 0, marked);
        rows->nulls[i] = 0;
    }
    rows->count = 0;
    if (!rows->runs.count) return;
    rows->runs.at[0] = rows->runs.at[rows->runs.count - 1];
    rows->runs.at[0].first = 0;
    rows->runs.count = 1;
}

void tmill__rows_free(tmill__rows *rows) {
    for (unsigned i = 0; i < TMILL_MAX_COLUMNS; i++) {
        free(rows->values[i]);
        free(rows->marks[i]);
    }
    free(rows->runs.at);
}
