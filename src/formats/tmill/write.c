/* Converting to .tmill. Each thread adds the events of its task to a block, and encodes the block when it is full or
 * the task ends. Encoded blocks go to a scratch file in whatever order the threads finish them. The output is put
 * together from that in the order of the plan, so it is the same with any number of threads. The same pass counts the
 * events and makes the profile, for the stored summaries. */
#include "formats/common/writers.h"

#include "calltree/profiler.h"
#include "engine/copy_notes.h"
#include "engine/threads.h"
#include "formats/common/place.h"
#include "formats/tmill/codec/codec.h"
#include "formats/tmill/codec/huge_pages.h"
#include "formats/tmill/codec/rounding.h"
#include "formats/tmill/container/attachments.h"
#include "formats/tmill/container/definitions.h"
#include "formats/tmill/container/file_writer.h"
#include "formats/tmill/container/layout.h"
#include "formats/tmill/container/opening.h"
#include "formats/tmill/container/summary.h"
#include "formats/tmill/tmill.h"

#include <unistd.h>

/* Small locations share a block, up to this many events. */
enum { BLOCK_EVENTS = 1 << 20, TASK_BYTES = 12 << 20 };

/* While another thread waits to go on with a location, this many full blocks may wait to be encoded. */
enum { MOST_UNENCODED = 8 };

typedef struct {
    size_t task; /* its place in the plan */
    uint64_t offset, size;
} stored_section;

typedef struct {
    const tmill__run *run;
    const tmill__settings *settings;
    bool is_small; /* the plan has one task */
    tmill__stage stage;
    tmill__grid grid;
    tmill__profile profile;
    tmill__profiler profiler;
    tmill__event_counts event_counts;
    uint64_t *events, *estimated_bytes; /* by location */
    pthread_mutex_t lock;
    int scratch;
    uint64_t scratch_size;
    TMILL_ARRAY(stored_section) stored;
} file_conversion;

typedef struct {
    file_conversion *all;
    tmill__block blocks[MOST_UNENCODED]; /* those before `open` are full */
    size_t open;
    const tmill__location *location; /* of the open segment */
    tmill__block_encoder encoder;
    tmill__buffer bytes;
    tmill__event_counts event_counts;
} block_writer;

static bool start(void *worker, void *context) {
    block_writer *self = worker;
    self->all = context;
    self->encoder.columns.settings = self->all->settings;
    self->encoder.columns.thorough = self->all->is_small;
    self->event_counts.first = UINT64_MAX;
    return true;
}

static void stop(void *worker) {
    block_writer *self = worker;
    tmill__event_counts_merge(&self->all->event_counts, &self->event_counts);
    for (size_t i = 0; i < MOST_UNENCODED; i++) tmill__block_free(&self->blocks[i]);
    tmill__block_encoder_free(&self->encoder);
    free(self->bytes.at);
}

/* Puts one encoded section in the scratch file. */
static tmill_status store_section(file_conversion *all, const tmill__buffer *bytes, size_t task, tmill_error *err) {
    pthread_mutex_lock(&all->lock);
    tmill_status status =
        bytes->failed || !TMILL_PUSH(all->stored, (stored_section){task, all->scratch_size, bytes->count})
            ? tmill__no_memory(err)
            : tmill__write_all(all->scratch, all->stage.folder, bytes->at, bytes->count, err);
    all->scratch_size += bytes->count;
    pthread_mutex_unlock(&all->lock);
    return status;
}

static tmill_status store(block_writer *self, const tmill__task *task, tmill__block *block) {
    self->bytes.count = 0;
    tmill__prepare_encoder(&self->encoder, block);
    tmill__encode_block(&self->encoder, block, &self->bytes);
    tmill__block_clear(block);
    return store_section(self->all, &self->bytes, task->planned, task->err);
}

static tmill_status flush(void *worker, const tmill__task *task) {
    block_writer *self = worker;
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < MOST_UNENCODED && self->blocks[i].segments.count; i++)
        status = store(self, task, &self->blocks[i]);
    self->open = 0;
    self->location = NULL;
    return status;
}

static tmill_status add_events(block_writer *self, const tmill__task *task, const tmill__location_state *location_state,
                               const tmill__batch *batch) {
    tmill__block *block = &self->blocks[self->open];
    if (self->location != location_state->location) {
        /* An opening holds no attributes, so a window starts reading before the calls that have some. Nor does it
         * hold what unwinding has to know. */
        bool has_opening = !location_state->unwinder.active && tmill__opening_fits(&location_state->pairer) &&
                           !location_state->attributes.calls.count;
        tmill__block_start_segment(block, location_state->location->id, has_opening ? TMILL_PAIRING_VERSION : 0);
        if (has_opening) tmill__add_opening(&location_state->pairer, &block->openings);
        self->location = location_state->location;
    }
    if (!self->open) tmill__prepare_block(block, batch); /* the other blocks are seldom used */
    tmill__block_add_batch(block, batch);
    if (block->failed) return tmill__no_memory(task->err);
    size_t in_segment = block->tokens.count - block->segments.at[block->segments.count - 1].first_event;
    if (in_segment < TMILL_SEGMENT_EVENTS && block->tokens.count < BLOCK_EVENTS && block->words < TMILL_BLOCK_WORDS)
        return TMILL_OK;
    self->location = NULL;
    return ++self->open < MOST_UNENCODED && tmill__task_is_awaited(task) ? TMILL_OK : flush(self, task);
}

/* Takes a batch of records whose times never decrease, or NULL at the location's end. */
static tmill_status add_calls(block_writer *self, const tmill__task *task, tmill__location_state *location_state,
                              tmill__batch *batch) {
    tmill_status status = tmill__location_to_calls(location_state, &batch, task->err);
    if (status != TMILL_OK || !batch || !batch->count) return status;
    tmill__pairer *pairer = &location_state->pairer;
    const uint64_t entered = pairer->entered;
    status = tmill__has_calls(location_state->location)
                 ? tmill__profiler_feed(&self->all->profiler, location_state->job_state, pairer, batch, task->err)
                 : tmill__pair(pairer, batch, 0, batch->count, NULL, tmill__skip_event, tmill__skip_leave,
                               tmill__skip_event, task->err);
    return tmill__open_attributes_update(&location_state->attributes, pairer, batch, batch->count, entered)
               ? status
               : tmill__no_memory(task->err);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    block_writer *self = worker;
    location_state->pairer.after_gap = batch->after_gap = false; /* a reader of the file sees no gap here */
    tmill__round_batch(&self->all->grid, batch);
    tmill_status status = add_events(self, task, location_state, batch);
    if (status != TMILL_OK) return status;
    tmill__location_clamp(location_state, batch);
    tmill__event_counts_add(&self->event_counts, batch);
    self->all->events[location_state->location->index] += batch->count;
    return add_calls(self, task, location_state, batch);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    file_conversion *all = ((block_writer *)worker)->all;
    size_t index = location_state->location->index;
    all->estimated_bytes[index] = tmill__selects_all(location_state->selection)
                                      ? location_state->location->estimated_bytes
                                      : all->events[index] * TMILL_BYTES_PER_EVENT;
    const tmill_status status = add_calls(worker, task, location_state, NULL);
    return status == TMILL_OK && tmill__has_calls(location_state->location)
               ? tmill__profiler_end(&all->profiler, location_state->job_state, &location_state->pairer, task->err)
               : status;
}

static int by_task(const void *left, const void *right) {
    const stored_section *a = left, *b = right;
    return a->task != b->task ? TMILL_ORDER(a->task, b->task) : TMILL_ORDER(a->offset, b->offset);
}

typedef struct {
    file_conversion *all;
    tmill__buffer plain, bytes;
    struct ZSTD_CCtx_s *zstd;
} attachment_copier;

static tmill_status store_piece(void *context, const tmill__attachment_piece *piece, tmill_error *err) {
    attachment_copier *self = context;
    self->plain.count = self->bytes.count = 0;
    tmill__add_attachment_piece(piece, &self->plain);
    const size_t start = tmill__begin_section(&self->bytes);
    tmill__add_packed(&self->bytes, &self->plain, self->all->settings->zstd_level, &self->zstd);
    tmill__end_section(&self->bytes, start, TMILL_TAG_ATTACHMENT);
    return store_section(self->all, &self->bytes, SIZE_MAX, err);
}

static tmill_status store_attachments(file_conversion *all, tmill_error *err) {
    tmill__trace *trace = all->run->selection->trace;
    attachment_copier self = {.all = all};
    if (!tmill__keeps_attachments(all->run->selection)) return TMILL_OK;
    const tmill_status status = trace->format->read_attachments(trace, store_piece, &self, err);
    tmill__free_packer(self.zstd);
    free(self.plain.at);
    free(self.bytes.at);
    return status;
}

/* Leaving out the layouts of the other kinds saves more than the parity of a small file takes. */
static tmill__used_kinds find_used_kinds(const file_conversion *all, const tmill__defs *notes) {
    const tmill__defs *defs = &all->run->selection->trace->defs;
    tmill__used_kinds used = {.definitions[TMILL_DEF_CLOCK_PROPERTIES] = true};
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) used.events[kind] = all->event_counts.kinds[kind] > 0;
    for (size_t i = 0; i < defs->list.count; i++) used.definitions[defs->list.at[i].kind] = true;
    used.definitions[TMILL_DEF_ARCHIVE_PROPERTY] |= notes->list.count > 0;
    return used;
}

static void add_stored_sections(file_conversion *all, tmill__file_writer *file) {
    tmill__buffer *text = &file->sink.text;
    if (all->stored.count) qsort(all->stored.at, all->stored.count, sizeof *all->stored.at, by_task);
    for (size_t i = 0; i < all->stored.count && tmill__sink_pass(&file->sink); i++) {
        const stored_section *stored = &all->stored.at[i];
        char *room = tmill__buffer_room(text, stored->size);
        if (!room) break;
        file->sink.status =
            tmill__read_at(all->scratch, all->stage.folder, room, stored->size, stored->offset, file->sink.err);
        if (file->sink.status != TMILL_OK) break;
        text->count += stored->size;
        tmill__file_list_sections(file, text->count - stored->size);
    }
}

static void *find_wall_times(void *profile) {
    tmill__profile_find_wall_times(profile);
    return NULL;
}

/* Copying the sections and releasing the scratch file keep one thread busy, so the others finish the profile. */
static void add_sections_and_find_wall_times(file_conversion *all, tmill__file_writer *file) {
    pthread_t thread;
    const bool started =
        all->run->threads > 1 && !all->is_small && tmill__start_thread(&thread, find_wall_times, &all->profile);
    add_stored_sections(all, file);
    close(all->scratch);
    all->scratch = -1;
    if (started)
        pthread_join(thread, NULL);
    else
        find_wall_times(&all->profile);
    file->sink.text.failed |= !all->profile.has_wall_times;
}

/* Exchanges the numbers of events that the locations declare with those that were written. */
static void swap_counts(file_conversion *all) {
    tmill__trace *trace = all->run->selection->trace;
    for (size_t i = 0; i < trace->locations.count; i++) {
        tmill__def_location *def =
            (void *)(trace->defs.words.at + ((const uint64_t *)trace->locations.at[i].def - trace->defs.words.at));
        uint64_t declared = def->number_of_events;
        def->number_of_events = all->events[i];
        all->events[i] = declared;
    }
}

static tmill_status write_file(file_conversion *all, const char *name, const tmill__defs *notes, tmill_error *err) {
    tmill__trace *trace = all->run->selection->trace;
    tmill__output output;
    tmill_status status = tmill__profile_order(&all->profile, err);
    if (status == TMILL_OK) status = tmill__stage_create(&all->stage, name, &output, err);
    if (status != TMILL_OK) return status;
    const tmill__used_kinds used = find_used_kinds(all, notes);
    const int64_t added_error = all->grid.reach ? all->settings->max_error_ns : 0;
    const bool protects = all->event_counts.events >= TMILL_PARITY_EVENTS;
    tmill__file_writer file = {.sink = {.output = &output, .err = err},
                               .level = all->settings->zstd_level,
                               .used = protects ? &used : NULL,
                               .thorough = all->is_small,
                               .protects = protects};
    tmill__file_begin(&file, (uint64_t)TMILL_MIN(trace->max_error_ns + added_error, TMILL_MAX_NS));
    if (trace->lossy_unbounded) tmill__file_add_packed(&file, TMILL_TAG_UNBOUNDED);
    if (tmill__keeps_attachments(all->run->selection)) {
        tmill__add_attachment_counts(&trace->attachments, &file.plain);
        tmill__file_add_packed(&file, TMILL_TAG_ATTACHMENT_COUNTS);
    }
    bool partial = !tmill__selects_all(all->run->selection) || tmill__pool_count(&trace->diagnostics.damage);
    if (partial) swap_counts(all);
    tmill__add_definitions(&trace->defs, 0, trace->options.clock_resolution, &file.plain);
    if (partial) swap_counts(all);
    tmill__file_add_packed(&file, TMILL_TAG_DEFINITIONS);
    if (notes->list.count) {
        tmill__add_definitions(notes, 0, 0, &file.plain);
        tmill__file_add_packed(&file, TMILL_TAG_DEFINITIONS);
    }
    add_sections_and_find_wall_times(all, &file);
    tmill__add_event_counts(trace, &all->event_counts, all->estimated_bytes, &file.plain);
    tmill__file_add_packed(&file, TMILL_TAG_EVENT_COUNTS);
    /* I/O that ends on another location is looked up by the times of the input, which rounded times do not find. And
     * a stored profile cannot hold a call that is in pieces. A reader makes the profile of such files from the events.
     */
    if ((!all->grid.reach || !trace->handed_io) && !tmill__may_have_task_pieces(trace)) {
        tmill__add_profile(&all->profile, &file.plain);
        tmill__file_add_packed(&file, TMILL_TAG_PROFILE);
    }
    /* Unless a filter cut calls, untidy events were stored as they are, so there is nothing to warn of. */
    if (!all->run->selection->cuts_calls) tmill__diagnostics_forget(&trace->diagnostics, TMILL_PAIRING_WARNINGS);
    status = tmill__file_end(&file, true);
    tmill_status closed = tmill__output_close(&output, status == TMILL_OK ? err : NULL);
    return status == TMILL_OK ? closed : status;
}

static tmill_status convert(file_conversion *all, const tmill__write_options *options, tmill_error *err) {
    static const tmill__job job = {.as_stored = true,
                                   .keeps_state = true,
                                   .worker_size = sizeof(block_writer),
                                   .state_size = sizeof(tmill__local_profile),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__local_profile_free,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    const tmill__file_kind kind = {"a .tmill file", (const char *[]){tmill__tmill.extension, TMILL_MAGIC, NULL}};
    tmill__plan plan = {.task_bytes = TASK_BYTES};
    tmill_status status =
        tmill__claim_place(&all->stage, all->run->selection->trace, options->path, &kind, options->force, err);
    if (status == TMILL_OK) status = tmill__stage_scratch(&all->stage, &all->scratch, err);
    if (status == TMILL_OK && !tmill__plan_groups(&plan, &all->run->selection->locations, TASK_BYTES))
        status = tmill__no_memory(err);
    all->is_small = plan.tasks.count <= 1;
    if (status == TMILL_OK) status = tmill__scan(all->run, &plan, &job, all, err);
    tmill__plan_free(&plan);
    if (status == TMILL_OK) status = store_attachments(all, err);
    tmill__defs notes = {0};
    if (status == TMILL_OK && !tmill__notes_as_properties(all->run, &notes)) status = tmill__no_memory(err);
    if (status == TMILL_OK) status = write_file(all, basename(options->path), &notes, err);
    tmill__defs_free(&notes);
    return tmill__run_commit(all->run, &all->stage, status, err);
}

tmill_status tmill__write_tmill(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    static const tmill__filter everything;
    tmill__trace *trace = run->selection->trace;
    file_conversion all = {.run = run,
                           .settings = &options->settings,
                           .grid = tmill__grid_make(&trace->clock, options->settings.max_error_ns),
                           .event_counts.first = UINT64_MAX,
                           .events = calloc(trace->locations.count + 1, sizeof *all.events),
                           .estimated_bytes = calloc(trace->locations.count + 1, sizeof *all.estimated_bytes),
                           .scratch = -1};
    pthread_mutex_init(&all.lock, NULL);
    bool ready = tmill__profile_init(&all.profile, trace);
    ready &=
        tmill__profiler_init(&all.profiler, &all.profile, &(tmill__selection){.trace = trace, .filter = &everything},
                             (tmill__profile_options){.wall_times = true});
    all.profiler.selection = run->selection;
    all.profile.threads = run->threads;
    tmill_status status =
        ready && all.events && all.estimated_bytes ? convert(&all, options, err) : tmill__no_memory(err);
    if (all.scratch >= 0) close(all.scratch);
    tmill__stage_close(&all.stage);
    tmill__profiler_free(&all.profiler);
    tmill__profile_free(&all.profile);
    pthread_mutex_destroy(&all.lock);
    free(all.stored.at);
    free(all.events);
    free(all.estimated_bytes);
    return status;
}
