#include "diff/run_summary.h"

#include "analysis/wording.h"
#include "model/names.h"

uint64_t *tmill__times_of(tmill__time_table *table, size_t runs, uint32_t kind, const char *name) {
    const uint32_t number = tmill__pool_add_text(&table->names, name);
    if (number == TMILL_ABSENT) return NULL;
    const uint64_t key = (uint64_t)kind << 32 | number;
    const uint32_t place = tmill__map_get(&table->places, key);
    if (place != TMILL_ABSENT) return table->rows.at[place].times;
    if (!TMILL_RESERVE(table->rows, 1) || !tmill__map_put(&table->places, key, (uint32_t)table->rows.count))
        return NULL;
    tmill__time_row *row = &table->rows.at[table->rows.count++];
    *row = (tmill__time_row){.kind = kind, .name = number, .times = calloc(runs, sizeof *row->times)};
    return row->times;
}

static int by_weight(const void *left, const void *right, void *names) {
    const tmill__time_row *a = left, *b = right;
    if (a->weight != b->weight) return TMILL_ORDER(b->weight, a->weight);
    if (a->kind != b->kind) return TMILL_ORDER(a->kind, b->kind);
    return strcmp(tmill__pool_text(names, a->name), tmill__pool_text(names, b->name));
}

void tmill__time_table_sort(tmill__time_table *table) {
    if (table->rows.count) qsort_r(table->rows.at, table->rows.count, sizeof *table->rows.at, by_weight, &table->names);
}

void tmill__time_table_free(tmill__time_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) free(table->rows.at[i].times);
    free(table->rows.at);
    tmill__pool_free(&table->names);
    tmill__map_free(&table->places);
}

bool tmill__summarize_run(const tmill__analysis *analysis, size_t run, size_t runs, tmill__run_summary *summary,
                          tmill__time_table *waits) {
    *summary = (tmill__run_summary){
        .processes = analysis->selected_processes,
        .threads = analysis->selected_threads,
        .duration = analysis->window.until - analysis->window.from,
        .window = tmill__measured_window(analysis),
        .measured = analysis->measured.until - analysis->measured.from,
        .useful = analysis->used[TMILL_USEFUL],
        .overall = analysis->overall,
        .mpi = analysis->mpi,
        .threading = analysis->threading,
        .calls_gpus = analysis->used[TMILL_USED_BY_OFFLOAD],
        .is_hybrid = analysis->mpi_threads && analysis->selected_processes > 1 &&
                     analysis->selected_threads > analysis->selected_processes,
        .shows_waits = !analysis->is_matching_in_doubt &&
                       (analysis->counts.links_threads || analysis->groups.count || analysis->thread_count == 1)};
    for (unsigned state = 0; summary->duration && state < TMILL_WAIT_STATES; state++)
        summary->waiters[state] = 1 / tmill__share_of_run(analysis, state, (uint64_t)summary->duration);
    if (!tmill__add_verdict(&summary->caveat, analysis) && !summary->shows_waits && summary->threads)
        tmill__buffer_format(&summary->caveat, "Its waits are unknown: %s.", tmill__why_no_findings(analysis));
    for (size_t i = 0; summary->shows_waits && i < analysis->groups.count; i++) {
        const tmill__finding *group = &analysis->groups.at[i];
        if (!group->time || group->state == TMILL_TEAM_OVERHEAD) continue; /* Forking and joining is no wait. */
        tmill__spare spare;
        uint64_t *times = tmill__times_of(waits, runs, group->state, tmill__node_name(analysis, group->node, spare));
        if (!times) return false;
        times[run] = tmill__add_ticks(times[run], group->time);
    }
    return !summary->caveat.failed;
}

static void add_factors(tmill__json *json, tmill__efficiency efficiency) {
    tmill__json_real(json, "parallel", efficiency.parallel);
    tmill__json_real(json, "load_balance", efficiency.load_balance);
    tmill__json_real(json, "communication", efficiency.communication);
}

void tmill__add_efficiency_json(tmill__json *json, const tmill__run_summary *summary) {
    tmill__json_text(json, "window", summary->window);
    tmill__json_signed(json, "window_ns", summary->measured);
    tmill__json_unsigned(json, "useful_ns", summary->useful);
    add_factors(json, summary->overall);
    tmill__json_open(json, "mpi", '{');
    add_factors(json, summary->mpi);
    tmill__json_close(json, '}');
    tmill__json_open(json, "openmp", '{');
    add_factors(json, summary->threading);
    tmill__json_close(json, '}');
}

void tmill__add_caveat_json(tmill__json *json, const char *key, const tmill__run_summary *summary) {
    tmill__buffer text = {0};
    if (summary->caveat.count) tmill__buffer_format(&text, "%.*s", (int)summary->caveat.count, summary->caveat.at);
    tmill__json_text(json, key, text.count ? tmill__buffer_string(&text) : NULL);
    json->sink->text.failed |= text.failed;
    free(text.at);
}

void tmill__add_wait_name(tmill__buffer *out, const tmill__time_table *waits, const tmill__time_row *row) {
    tmill__buffer_text(out, tmill__state_names[row->kind]);
    if (row->kind == TMILL_IDLE_THREADS || row->kind == TMILL_IDLE_DEVICE) return; /* They are in no call. */
    tmill__buffer_text(out, " in ");
    tmill__add_short_name(out, tmill__pool_text(&waits->names, row->name));
}
