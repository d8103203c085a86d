#include "engine/excluded_time.h"

#include "model/devices.h"

/* A region's facts are its kind, or GPU_CALL, and two flags. To the analysis, all that MPI or a GPU's runtime calls is
 * that library's time, so those regions enclose. */
enum { GPU_CALL = TMILL_REGION_KINDS, KIND_MASK = 0xff, EXCLUDED = 0x100, ENCLOSES = 0x200 };

/* A frame's `user` is the kind that its time has in the copy, and whether it is enclosed there and in the original. */
enum { ENCLOSED_IN_COPY = 0x400, ENCLOSED = 0x800 };

typedef struct {
    tmill__id_map facts; /* by region */
    tmill__u128 all, changed;
} time_sums;

typedef struct {
    time_sums *shared;
    tmill__u128 all, changed;
} time_counter;

static uint32_t facts_of(const time_counter *self, uint32_t region) {
    const uint32_t facts = tmill__id_map_get(&self->shared->facts, region);
    return facts == TMILL_ABSENT ? TMILL_COMPUTATION : facts;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    const uint32_t facts = facts_of(job, frame->region);
    frame->user = facts & EXCLUDED ? frame[-1].user : (frame[-1].user & ~(uint32_t)KIND_MASK) | (facts & KIND_MASK);
    if (facts & ENCLOSES) frame->user |= facts & EXCLUDED ? ENCLOSED : ENCLOSED | ENCLOSED_IN_COPY;
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    time_counter *self = job;
    const uint64_t own = time - frame->start - frame->children;
    self->all += own;
    if ((facts_of(self, frame->region) ^ frame->user) & KIND_MASK ||
        (frame->user & (ENCLOSED | ENCLOSED_IN_COPY)) == ENCLOSED)
        self->changed += own;
}

static bool start(void *worker, void *shared) {
    ((time_counter *)worker)->shared = shared;
    return true;
}

static void stop(void *worker) {
    const time_counter *self = worker;
    self->shared->all += self->all;
    self->shared->changed += self->changed;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    return tmill__pair(&location_state->pairer, batch, 0, batch->count, worker, on_enter, on_leave, tmill__skip_event,
                       task->err);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    tmill__frame *frames = location_state->pairer.frames.at;
    const uint64_t end = TMILL_MIN(location_state->latest, location_state->selection->until);
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--) {
        frames[depth - 1].children += end - frames[depth].start;
        on_leave(worker, &frames[depth], depth, end, 0, true);
    }
    return TMILL_OK;
}

/* Sets *may_change if an excluded region is no computation, or is a task, which runs inside a barrier or a taskwait. */
static bool find_facts(const tmill__selection *selection, tmill__id_map *out, bool *may_change) {
    const tmill__defs *defs = &selection->trace->defs;
    const tmill__def_region *region = NULL;
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const bool excluded = tmill__id_map_get(&selection->excluded, region->self) != TMILL_ABSENT;
        const tmill__region_class class = tmill__classify_region(defs, region->self);
        const uint32_t kind = tmill__gpu_call_role_of(defs, region->self) ? GPU_CALL : class.kind;
        const bool encloses = kind == GPU_CALL || class.use == TMILL_USED_BY_MPI;
        *may_change |= excluded && (kind != TMILL_COMPUTATION || region->region_role == TMILL_ROLE_TASK ||
                                    region->region_role == TMILL_ROLE_TASK_UNTIED);
        if (!tmill__id_map_put(out, region->self, kind | (excluded ? EXCLUDED : 0) | (encloses ? ENCLOSES : 0)))
            return false;
    }
    return true;
}

tmill_status tmill__share_that_changes_kind(const tmill__run *run, double *share, tmill_error *err) {
    static const tmill__job job = {
        .worker_size = sizeof(time_counter), .start = start, .stop = stop, .feed = feed, .finish = finish};
    tmill__selection all = *run->selection;
    tmill__filter filter = *all.filter;
    const tmill__run over_all = {.selection = &all, .threads = run->threads, .cancel = run->cancel};
    time_sums sums = {0};
    bool may_change = false;
    *share = 0;
    if (!tmill__pool_count(&filter.exclusions)) return TMILL_OK;
    tmill_status status = find_facts(&all, &sums.facts, &may_change) ? TMILL_OK : tmill__no_memory(err);
    filter.exclusions = (tmill__pool){0};
    all.filter = &filter;
    all.excluded = (tmill__id_map){0};
    all.cuts_calls = filter.has_from || filter.has_until;
    all.keeps_attributes = false;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&all.trace->diagnostics);
    if (status == TMILL_OK && may_change) status = tmill__scan_all(&over_all, &job, &sums, err);
    tmill__rewind_diagnostics(&all.trace->diagnostics, &before);
    if (sums.all) *share = (double)sums.changed / (double)sums.all;
    tmill__id_map_free(&sums.facts);
    return status;
}
