/* Lays out the index's rows, sections and counters before the pass over the trace (pass.c), and links and adds up the
 * sections after it. */
#include "view/index/index.h"

#include "calltree/counter_survey.h"

/* The finest bins hold this many events each, or more where the trace would otherwise have too many bins. */
enum { LEAST_GRAIN = 32, MOST_BINS = 8 << 20, PARTITION_BYTES = 12 << 20 };

#define EXACT_IN_JAVASCRIPT ((int64_t)1 << 53)

static bool list_rows(tmill__index *index, const tmill__selection *selection, tmill__locations *in_order) {
    const size_t count = index->trace->locations.count;
    tmill__processes processes;
    uint64_t estimated_bytes = 0;
    bool ok =
        tmill__processes_find(&processes, index->trace) && (index->row_of = calloc(count + 1, sizeof *index->row_of));
    for (size_t i = 0; ok && i < count; i++) index->row_of[i] = TMILL_ABSENT;
    for (size_t i = 0; ok && i < selection->locations.count; i++) index->row_of[selection->locations.at[i]->index] = 0;
    for (size_t i = 0, last = SIZE_MAX; ok && i < count; i++) {
        const tmill__location *location = processes.members[i];
        if (index->row_of[location->index] == TMILL_ABSENT) continue;
        index->row_of[location->index] = (uint32_t)index->rows.count;
        if (processes.of[location->index] != last) ok = TMILL_PUSH(index->first_rows, (uint32_t)index->rows.count);
        last = processes.of[location->index];
        estimated_bytes += location->estimated_bytes;
        ok = ok && TMILL_PUSH(*in_order, location) &&
             TMILL_PUSH(index->rows, (tmill__row){.location = location,
                                                  .process = (uint32_t)index->first_rows.count - 1,
                                                  .rank = processes.list.at[last].rank});
    }
    index->grain = TMILL_MAX(LEAST_GRAIN, estimated_bytes / TMILL_BYTES_PER_EVENT / MOST_BINS);
    tmill__processes_free(&processes);
    return ok;
}

static bool list_sections(tmill__index *index, const tmill__plan *plan) {
    if (!TMILL_EXTEND(index->sections, plan->tasks.count)) return false;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        const tmill__planned_task *task = &plan->tasks.at[i];
        tmill__row *row = &index->rows.at[task->first];
        index->sections.at[i] =
            (tmill__row_section){.row = (uint32_t)task->first,
                                 .first_chunk = task->first_chunk,
                                 .end_chunk = task->end_chunk ? task->end_chunk : row->location->chunks};
        if (!row->first) row->first = &index->sections.at[i];
        row->end = &index->sections.at[i + 1];
    }
    return true;
}

/* Each metric's counters are followed by one without a member. */
static bool list_counters(tmill__index *index, const tmill__counters *surveyed) {
    const tmill__defs *defs = &index->trace->defs;
    static const tmill__def_metric_member undefined = {.self = TMILL_NONE32, .unit = TMILL_NONE32, .metric_mode = 1};
    for (size_t place = 0; place < defs->list.count; place++) {
        if (tmill__record_space(&tmill__definitions[defs->list.at[place].kind]) != TMILL_IS_METRIC) continue;
        const uint64_t metric = *(const uint64_t *)tmill__defs_at(defs, place);
        const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
        if (!members) continue;
        if (!tmill__id_map_put(&index->first_counter, metric, (uint32_t)index->counters.count)) return false;
        for (uint64_t i = 0; i < members->count; i++) {
            const tmill__def_metric_member *member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[i]);
            if (!member) member = &undefined;
            const uint32_t number = tmill__id_map_get(&surveyed->of_member, member->self);
            tmill__shown_counter shown = {member, {"", 1, NULL}, TMILL_GAUGE, 0};
            if (number != TMILL_ABSENT)
                shown.unit = surveyed->list.at[number].unit, shown.kind = surveyed->list.at[number].kind;
            if (!TMILL_PUSH(index->counters, shown)) return false;
        }
        if (!TMILL_PUSH(index->counters, (tmill__shown_counter){0})) return false;
    }
    return true;
}

/* Drops the sections that hold nothing, and gives each call that stays open through a section its end. */
static void link_sections(tmill__row *row) {
    tmill__row_section *kept = row->first;
    for (tmill__row_section *at = row->first; at < row->end; at++) {
        if (!at->events && !at->transitions) continue;
        const tmill__row_section section = *at;
        *at = *kept;
        *kept++ = section;
    }
    row->end = kept;
    for (tmill__row_section *at = row->end; at > row->first + 1; at--)
        for (size_t i = 0; i < at[-2].floor; i++) at[-2].open.at[i].until = at[-1].open.at[i].until;
}

static void add_up(tmill__index *index, tmill__row *row) {
    if (row->first == row->end) return;
    index->span.from = index->events ? TMILL_MIN(index->span.from, row->span.from) : row->span.from;
    index->span.until = index->events ? TMILL_MAX(index->span.until, row->span.until) : row->span.until;
    for (size_t i = 0; i < row->samples.count; i++) index->counters.at[row->samples.at[i].counter].number = 1;
    for (const tmill__row_section *section = row->first; section < row->end; section++) {
        index->events += section->events;
        row->depth = TMILL_MAX(row->depth, section->deepest);
        for (size_t i = 0; i < section->entries.count; i++) {
            const tmill__path_summary *entry = &section->entries.at[i];
            tmill__view_function *function =
                &index->paths.functions.at[index->paths.tree.nodes.at[entry->node].function];
            function->time = tmill__add_ticks(function->time, entry->exclusive);
            index->calls += entry->calls;
        }
    }
}

static void finish(tmill__index *index) {
    for (size_t i = 0; i < index->rows.count; i++) {
        link_sections(&index->rows.at[i]);
        add_up(index, &index->rows.at[i]);
        index->overview.rows += index->rows.at[i].depth > 0;
    }
    for (size_t i = 0; i < index->counters.count; i++)
        index->counters.at[i].number = index->counters.at[i].number ? index->sampled_counters++ : TMILL_ABSENT;
    if (index->span.until == TMILL_MAX_NS) index->span.from = TMILL_MIN(index->span.from, TMILL_MAX_NS - 1);
    index->span.until = TMILL_MAX(index->span.until, index->span.from + 1);
    if (index->span.from < -EXACT_IN_JAVASCRIPT / 2 || index->span.until > EXACT_IN_JAVASCRIPT / 2)
        index->origin = index->span.from;
}

tmill_status tmill__index_build(const tmill__run *run, tmill__index *index, tmill_error *err) {
    tmill__locations in_order = {0};
    tmill__plan plan = {.task_bytes = 1}; /* so that a task is one chunk of one location */
    index->trace = run->selection->trace;
    tmill__counters surveyed = {0};
    tmill_status status = tmill__survey_counters(run, &surveyed, err);
    bool ok = tmill__view_paths_init(&index->paths, index->trace) && list_rows(index, run->selection, &in_order) &&
              tmill__plan_groups(&plan, &in_order, PARTITION_BYTES) && list_sections(index, &plan) &&
              list_counters(index, &surveyed);
    tmill__counters_free(&surveyed);
    if (status == TMILL_OK) status = ok ? tmill__index_fill(run, &plan, index, err) : tmill__no_memory(err);
    if (status == TMILL_OK && !tmill__view_paths_finish(&index->paths)) status = tmill__no_memory(err);
    if (status == TMILL_OK) finish(index);
    tmill__plan_free(&plan);
    free(in_order.at);
    return status;
}

void tmill__index_free(tmill__index *index) {
    for (size_t at = 0; at < index->sections.count; at++) {
        tmill__row_section *section = &index->sections.at[at];
        for (size_t i = 0; i < section->series.count; i++) free(section->series.at[i].bins);
        if (section->unwinder) tmill__unwinder_free(section->unwinder);
        free(section->unwinder);
        void *const arrays[] = {section->open.at,    section->pairing.at,  section->samples.at, section->bins,
                                section->entries.at, section->outliers.at, section->series.at};
        for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    }
    for (size_t i = 0; i < index->rows.count; i++) free(index->rows.at[i].samples.at);
    void *const arrays[] = {index->rows.at, index->first_rows.at, index->row_of, index->sections.at,
                            index->counters.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__id_map_free(&index->first_counter);
    tmill__view_paths_free(&index->paths);
}

const tmill__row_section *tmill__section_at(const tmill__row *row, int64_t time) {
    const tmill__row_section *low = row->first, *high = row->end;
    while (low < high) {
        const tmill__row_section *middle = low + (high - low) / 2;
        if (middle->span.until < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
