/* A metric's rows: one for each call path that has it, with a cell for every location. */
#include "profile/cube/cube.h"

static bool counts_for(const tmill__cube_metric *metric, const tmill__measure *measure) {
    if (metric->measure != TMILL_CUBE_COLLECTIVES) return measure->measure == metric->measure;
    return measure->measure == TMILL_COLLECTIVE_SENDS || measure->measure == TMILL_COLLECTIVE_RECEIVES;
}

static bool is_of_visits(const tmill__cube_metric *metric) {
    return metric->measure == TMILL_CUBE_VISITS || metric->measure == TMILL_CUBE_TIME;
}

bool tmill__cube_has_row(const tmill__cube *cube, const tmill__cube_metric *metric, size_t node) {
    const tmill__profile *profile = cube->view->profile;
    if (is_of_visits(metric))
        return node && (metric->paradigm == TMILL_ABSENT || metric->paradigm == cube->paradigm_of[node]);
    for (size_t i = profile->first_measure[node]; i < profile->first_measure[node + 1]; i++)
        if (counts_for(metric, profile->measures[i])) return true;
    return false;
}

/* Visits lie by location, so picking each row out of them would miss the cache for every cell. */
void tmill__cube_gather(tmill__cube *cube) {
    const tmill__profile *profile = cube->view->profile;
    const size_t nodes = profile->tree.nodes.count;
    const double resolution = (double)profile->trace->clock.resolution;
    size_t *const next = tmill__arena_take(&cube->arena, nodes * sizeof *next);
    tmill__cube_cell *const cells = tmill__arena_take(&cube->arena, profile->first_visits[nodes] * sizeof *cells);
    cube->cells = cells;
    cube->failed |= !next || !cells;
    if (cube->failed) return;
    memcpy(next, profile->first_visits, nodes * sizeof *next);
    for (size_t at = 0; at < profile->trace->locations.count; at++) {
        const tmill__visits *visits = profile->locations[at].visits.at;
        const uint32_t column = cube->column_of[at];
        for (size_t left = profile->locations[at].visits.count; left; left--, visits++)
            cells[next[visits->node]++] =
                (tmill__cube_cell){column, visits->count, tmill__real_bits((double)visits->exclusive / resolution)};
    }
}

void tmill__cube_fill_row(const tmill__cube *cube, const tmill__cube_metric *metric, size_t node, char *row) {
    const tmill__profile *profile = cube->view->profile;
    if (is_of_visits(metric)) {
        const bool counts = metric->measure == TMILL_CUBE_VISITS;
        const tmill__cube_cell *const end = cube->cells + profile->first_visits[node + 1];
        for (const tmill__cube_cell *cell = cube->cells + profile->first_visits[node]; cell < end; cell++)
            tmill__store_le64(row + (size_t)8 * cell->column, counts ? cell->count : cell->seconds);
        return;
    }
    for (size_t i = profile->first_measure[node]; i < profile->first_measure[node + 1]; i++) {
        char *cell = row + (size_t)8 * cube->column_of[profile->measures[i]->location];
        if (!counts_for(metric, profile->measures[i])) continue;
        uint64_t value = profile->measures[i]->value;
        if (tmill__cube_scales(cube, profile->measures[i]->measure)) {
            const tmill__counter *counter = tmill__measured_counter(profile, metric->measure);
            value = tmill__real_bits(tmill__counted_value(counter, value) * counter->unit.scale);
        }
        tmill__store_le64(cell, tmill__load_le64(cell) + value);
    }
}
