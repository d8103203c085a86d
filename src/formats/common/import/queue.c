/* An external merge sort of each track's items. When a source holds too many, each track's are sorted and written to
 * the spool as a run. At the end a track's runs are merged through a heap, with a small window on each. In a run, an
 * item is its start less the one before, its length, the size of its payload, and the payload. */
#include "base/heap.h"
#include "formats/common/import/state.h"

enum { WINDOW = 16 << 10, LONGEST_HEAD = 3 * TMILL_VARINT_MAX };

/* Of items with one start, those with the lower value come first. An empty call overlaps nothing, so where calls never
 * nest it goes before the others. Instants and samples come last, within the calls that start with them. */
static inline uint64_t tie_of(unsigned ties, uint64_t length, uint8_t kind) {
    if (ties == IMPORT_AS_ADDED) return 0;
    if (kind == IMPORT_INSTANT || kind == IMPORT_SAMPLE) return UINT64_MAX;
    if (!length && ties == IMPORT_EMPTY_FIRST) return 0;
    return UINT64_MAX - 1 - TMILL_MIN(length, UINT64_MAX - 2);
}

typedef struct {
    const uint8_t *payloads;
    unsigned ties;
} queue_sorting;

static inline int by_start(const void *left, const void *right, void *context) {
    const import_item *a = left, *b = right;
    const queue_sorting *how = context;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    uint64_t first = tie_of(how->ties, a->length, how->payloads[a->payload]);
    uint64_t second = tie_of(how->ties, b->length, how->payloads[b->payload]);
    return first != second ? TMILL_ORDER(first, second) : TMILL_ORDER(a->payload, b->payload);
}

static void spill(import_source *self, import_queue *queue, tmill__buffer *run) {
    queue_sorting how = {(const uint8_t *)self->payloads.at, queue->ties};
    import_item *items = queue->held.at;
    size_t count = queue->held.count, sorted = 1;
    if (!count) return;
    while (sorted < count && by_start(&items[sorted - 1], &items[sorted], &how) < 0) sorted++;
    if (sorted < count) qsort_r(items, count, sizeof *items, by_start, &how);
    uint64_t before = 0;
    for (const import_item *item = items; item < items + count; before = (uint64_t)item++->start) {
        uint8_t *out = (uint8_t *)tmill__buffer_room(run, (size_t)LONGEST_HEAD + item->size);
        if (!out) break;
        out = tmill__put_varint(tmill__put_varint(out, (uint64_t)item->start - before), item->length);
        out = mempcpy(tmill__put_varint(out, item->size), how.payloads + item->payload, item->size);
        run->count = (size_t)((char *)out - run->at);
    }
    self->public.status = tmill__spool_write(self->spool, run, &queue->runs, self->public.err);
    free(items);
    memset(&queue->held, 0, sizeof queue->held);
}

void tmill__spill_queues(import_source *self) {
    tmill__source *source = &self->public;
    tmill__buffer run = {0};
    if (source->status == TMILL_OK) source->status = tmill__check_cancel(source->trace->cancel, source->err);
    for (size_t i = 0; i < self->tracks.count; i++) {
        if (source->status == TMILL_OK) spill(self, &self->tracks.at[i].items, &run);
        if (source->status == TMILL_OK) spill(self, &self->tracks.at[i].halves, &run);
    }
    free(run.at);
    self->payloads.count = self->held_items = 0;
}

typedef struct {
    tmill__extent unread;
    tmill__buffer window;
    tmill__unpack in, payload;
    int64_t start;
    uint64_t length, tie;
} run_reader;

/* Makes the window hold `size` more bytes, or all that is left. */
static bool fill(import_source *self, run_reader *run, size_t size) {
    size_t left = tmill__unpack_left(&run->in);
    if (TMILL_LIKELY(left >= size || !run->unread.size)) return true;
    size_t more = TMILL_MIN(run->unread.size, size + WINDOW);
    if (left) memmove(run->window.at, run->in.at, left);
    run->window.count = left;
    char *room = tmill__buffer_room(&run->window, more);
    if (!import_check(self, room)) return false;
    self->public.status = tmill__spool_read(self->spool, room, more, run->unread.offset, self->public.err);
    run->unread = (tmill__extent){run->unread.offset + more, run->unread.size - more};
    run->in = tmill__unpack_of(run->window.at, left + more);
    return self->public.status == TMILL_OK;
}

/* False after the run's last item, or a failure. */
static bool advance(import_source *self, run_reader *run, unsigned ties) {
    if (!fill(self, run, LONGEST_HEAD) || !tmill__unpack_left(&run->in)) return false;
    run->start = (int64_t)((uint64_t)run->start + tmill__take_varint(&run->in));
    run->length = tmill__take_varint(&run->in);
    size_t size = tmill__take_varint(&run->in);
    if (!fill(self, run, size)) return false;
    run->payload = tmill__unpack_of(run->in.at, size);
    run->in.at += size;
    run->tie = tie_of(ties, run->length, *run->payload.at);
    return true;
}

static bool comes_first(const void *left, const void *right) {
    const run_reader *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start;
    return a->tie != b->tie ? a->tie < b->tie : a < b;
}

void tmill__drain_queue(import_source *self, tmill__extents *runs, unsigned ties, import_take *take, void *context) {
    size_t count = runs->count, live = 0;
    if (!count) return;
    run_reader *readers = calloc(count, sizeof *readers);
    void **heap = calloc(count, sizeof *heap);
    for (size_t i = 0; i < count && import_check(self, readers && heap); i++) {
        readers[i] = (run_reader){.unread = runs->at[i], .in = tmill__unpack_of(NULL, 0)};
        if (advance(self, &readers[i], ties)) heap[live++] = &readers[i];
    }
    runs->count = 0;
    tmill__heap_build(heap, live, comes_first);
    while (live && self->public.status == TMILL_OK) {
        run_reader *run = heap[0];
        take(context, run->start, run->length, run->payload);
        if (!advance(self, run, ties)) heap[0] = heap[--live];
        tmill__heap_sink(heap, live, 0, comes_first);
    }
    for (size_t i = 0; readers && i < count; i++) free(readers[i].window.at);
    free(readers);
    free(heap);
}
