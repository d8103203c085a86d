#include "view/routes/resumed.h"

#include "engine/task_pieces.h"
#include "model/names.h"

/* `known` caches the functions by region. */
static bool count_for_function(const tmill__index *index, tmill__id_map *known, uint32_t region,
                               uint64_t *by_function) {
    uint32_t function = tmill__id_map_get(known, region);
    if (function == TMILL_ABSENT) {
        tmill__spare spare;
        function =
            tmill__find_function(&index->paths, tmill__name(&index->trace->defs, TMILL_IS_REGION, region, spare));
        if (function == TMILL_ABSENT) return true;
        if (!tmill__id_map_put(known, region, function)) return false;
    }
    by_function[function]++;
    return true;
}

tmill_status tmill__count_resumed(const tmill__answer *self, tmill__span window, const bool *has_row, uint64_t *total,
                                  uint64_t *by_function) {
    const tmill__index *index = self->index;
    tmill__trace *trace = index->trace;
    if (!tmill__may_have_task_pieces(trace)) return TMILL_OK;
    /* A call that only touches an edge of the window is not in it, except at the trace's own edges. */
    tmill__selection chosen = tmill__select_whole(trace);
    if (window.from > index->span.from) chosen.from = tmill__first_tick_at(&trace->clock, window.from + 1);
    if (window.until < index->span.until) chosen.until = tmill__first_tick_at(&trace->clock, window.until) - 1;
    tmill__id_map known = {0};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < trace->locations.count; i++)
        if (index->row_of[i] != TMILL_ABSENT && (!has_row || has_row[index->row_of[i]]) &&
            !TMILL_PUSH(chosen.locations, &trace->locations.at[i]))
            status = tmill__no_memory(self->err);
    for (size_t i = 0; status == TMILL_OK && i < chosen.locations.count; i++) {
        const tmill__task_pieces *pieces = NULL;
        if (!trace->task_edits[chosen.locations.at[i]->index].at) continue; /* Its process switches no tasks. */
        status = tmill__find_task_pieces(trace, chosen.locations.at[i], &pieces, self->err);
        for (size_t k = 0; status == TMILL_OK && k < pieces->ended.count; k++) {
            const tmill__task_piece *piece = &pieces->all[pieces->ended.at[k]];
            if (!tmill__selects_piece(&chosen, piece) || !tmill__piece_resumes_call(&chosen, pieces, piece)) continue;
            ++*total;
            if (by_function && !count_for_function(index, &known, piece->region, by_function))
                status = tmill__no_memory(self->err);
        }
    }
    tmill__id_map_free(&known);
    tmill__selection_free(&chosen);
    return status;
}
