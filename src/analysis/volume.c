/* Who sent how much to whom, and when. A message counts at its send, or at its receive if the trace lacks the send. */
#include "analysis/steps.h"

static int by_pair(const void *left, const void *right) {
    const tmill__matrix_cell *a = left, *b = right;
    return a->sender != b->sender ? TMILL_ORDER(a->sender, b->sender) : TMILL_ORDER(a->receiver, b->receiver);
}

static int by_volume(const void *left, const void *right) {
    const tmill__matrix_cell *a = left, *b = right;
    if (a->bytes != b->bytes) return TMILL_ORDER(b->bytes, a->bytes);
    return a->count != b->count ? TMILL_ORDER(b->count, a->count) : by_pair(a, b);
}

static uint64_t known(uint64_t bytes) { return bytes == TMILL_NONE64 ? 0 : bytes; }

/* The bin of an operation that counts, or SIZE_MAX. */
static size_t add_bytes(tmill__analysis *self, unsigned series, uint32_t location, int64_t time, uint64_t bytes) {
    if (!self->threads[location].selected || time < self->window.from || time > self->window.until) return SIZE_MAX;
    const size_t bin = (size_t)TMILL_MIN((time - self->window.from) / self->bin_length, self->bins - 1);
    self->traffic_bins[series][bin] = tmill__add_ticks(self->traffic_bins[series][bin], bytes);
    return bin;
}

void tmill__count_collective(tmill__analysis *self, uint32_t location, const tmill__sync_op *op) {
    if (op->bytes) add_bytes(self, TMILL_SERIES_COLLECTIVE_BYTES, location, op->time, known(op->bytes));
}

/* Merges the cells from `first` on. */
static void merge_cells(tmill__analysis *self, size_t first) {
    if (self->matrix.count == first) return;
    tmill__matrix_cell *cells = self->matrix.at + first;
    const size_t count = self->matrix.count - first;
    size_t kept = 0;
    qsort(cells, count, sizeof *cells, by_pair);
    for (size_t i = 0; i < count; i++) {
        if (!kept || by_pair(&cells[kept - 1], &cells[i])) {
            cells[kept++] = cells[i];
        } else {
            cells[kept - 1].count += cells[i].count;
            cells[kept - 1].bytes = tmill__add_ticks(cells[kept - 1].bytes, cells[i].bytes);
        }
    }
    self->matrix.count = first + kept;
    self->merged_cells = kept;
}

static bool has_doubled(const tmill__analysis *self, size_t first) {
    return self->matrix.count - first >= 2 * self->merged_cells + 16 * TMILL_COUNT(self->recent_cells);
}

static void spill_cells(tmill__analysis *self) {
    for (size_t i = 0; i < self->matrix.count; i++) {
        const tmill__matrix_cell *cell = &self->matrix.at[i];
        tmill__match_spool *spool = &self->spilled_cells[cell->sender % TMILL_COUNT(self->spilled_cells)];
        char *room = tmill__match_spool_room(&self->index.store, spool, sizeof *cell);
        if (!room) break;
        memcpy(room, cell, sizeof *cell);
        spool->tail.count += sizeof *cell;
    }
    self->matrix.count = self->merged_cells = 0;
    self->has_spilled_cells = true;
}

/* A pair that is not among the recent ones gets another cell. Such cells are merged whenever their number has doubled.
 */
void tmill__count_message(tmill__analysis *self, const tmill__message *message) {
    const tmill__sync_op *op = message->send ? message->send : message->delivery;
    if (!op) return;
    const uint64_t bytes = known(op->bytes);
    const size_t bin =
        add_bytes(self, TMILL_SERIES_BYTES,
                  tmill__op_location(message->send ? message->send_ref : message->delivery_ref), op->time, bytes);
    if (bin == SIZE_MAX) return;
    self->traffic_bins[TMILL_SERIES_MESSAGES][bin]++;
    self->message_sizes[tmill__bit_width(bytes)]++;
    const tmill__matrix_cell fresh = {message->sender, message->receiver, 0, 0};
    if (fresh.sender == TMILL_NONE32 || fresh.receiver == TMILL_NONE32) return;
    uint32_t *place = &self->recent_cells[tmill__hash((uint64_t)fresh.sender << 32 | fresh.receiver) %
                                          TMILL_COUNT(self->recent_cells)];
    if (*place >= self->matrix.count || by_pair(&self->matrix.at[*place], &fresh)) {
        if (self->matrix.count * sizeof fresh > self->index.store.budget / 8)
            spill_cells(self);
        else if (!self->has_spilled_cells && has_doubled(self, 0))
            merge_cells(self, 0);
        if (!tmill__analysis_check(self, TMILL_PUSH(self->matrix, fresh))) return;
        *place = (uint32_t)self->matrix.count - 1;
    }
    self->matrix.at[*place].count++;
    self->matrix.at[*place].bytes = tmill__add_ticks(self->matrix.at[*place].bytes, bytes);
}

static void keep_largest_cells(tmill__analysis *self) {
    if (self->matrix.count <= TMILL_MAX_LISTED) return;
    qsort(self->matrix.at, self->matrix.count, sizeof *self->matrix.at, by_volume);
    for (; self->matrix.count > TMILL_MAX_LISTED; self->omitted_cells.count++)
        self->omitted_cells.sum =
            tmill__add_ticks(self->omitted_cells.sum, self->matrix.at[--self->matrix.count].bytes);
}

/* No pair is in two spools, so each spool's cells are complete when they compete with the largest so far. */
static void read_spilled_cells(tmill__analysis *self, tmill__match_spool *spool) {
    tmill__match_spool_reader reader = {0};
    const size_t first = self->matrix.count;
    self->merged_cells = 0;
    tmill__match_spool_close(&self->index.store, spool);
    while (tmill__match_spool_read(&self->index.store, spool, &reader, false)) {
        const size_t size = (size_t)(reader.end - reader.start), count = size / sizeof *self->matrix.at;
        if (!tmill__analysis_check(self, TMILL_RESERVE(self->matrix, count))) break;
        memcpy(self->matrix.at + self->matrix.count, reader.start, size);
        self->matrix.count += count;
        if (has_doubled(self, first)) merge_cells(self, first);
    }
    free(reader.loaded.at);
    tmill__match_spool_free(spool);
    merge_cells(self, first);
    keep_largest_cells(self);
}

void tmill__finish_matrix(tmill__analysis *self) {
    if (self->has_spilled_cells) spill_cells(self);
    for (size_t i = 0; self->has_spilled_cells && i < TMILL_COUNT(self->spilled_cells); i++)
        read_spilled_cells(self, &self->spilled_cells[i]);
    merge_cells(self, 0);
    keep_largest_cells(self);
    TMILL_FIT(self->matrix);
    merge_cells(self, 0);
}
