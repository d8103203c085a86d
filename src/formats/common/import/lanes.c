/* Lays out a track's items, which come here sorted by start, as lanes of enters and leaves.
 *
 * A call takes the first lane that it fits. The first NESTING_LANES lanes of a track whose calls may nest have a stack,
 * and a call fits there if it ends no later than the innermost call that is open at its start. Any other lane holds one
 * call at a time. There may be millions of those, so they are the leaves of a binary tree, in which each node holds the
 * earliest time at which a lane below it is free. Instants and samples go to the first lane. */
#include "formats/common/import/state.h"

#include <assert.h>

enum { NESTING_LANES = 16, CHUNK_BYTES = 32 << 10, MOST_HELD_BYTES = 8 << 20 };

typedef struct {
    int64_t end;
    uint32_t region;
    bool is_collective;
    uint64_t collective[IMPORT_COLLECTIVE_FIELDS];
} open_interval;

typedef struct {
    tmill__buffer chunk;
    uint64_t time; /* of the chunk's last event, or 0 */
    TMILL_ARRAY(open_interval) stack;
} lane_writer;

typedef struct {
    import_source *source;
    uint32_t track;
    size_t first_lane; /* among the source's */
    size_t nesting;    /* how many lanes nest */
    TMILL_ARRAY(lane_writer) writers;
    size_t held;
    int64_t *free_at; /* the tree: node 1 is the root, and the leaves start at `leaves` */
    size_t leaves;
} layout;

static void end_chunk(layout *self, size_t lane) {
    tmill__source *source = &self->source->public;
    lane_writer *writer = &self->writers.at[lane];
    tmill__extents *chunks = &self->source->lanes.at[self->first_lane + lane].chunks;
    self->held -= writer->chunk.count;
    if (source->status == TMILL_OK)
        source->status = tmill__spool_write(self->source->spool, &writer->chunk, chunks, source->err);
    free(writer->chunk.at);
    writer->chunk = (tmill__buffer){0};
    writer->time = 0;
}

/* Writes an event whose payload is the varints of `head`, and then the bytes of `rest`. */
TMILL_INLINE void put(layout *self, size_t lane, int64_t time, const uint64_t *head, size_t words, tmill__unpack rest) {
    lane_writer *writer = &self->writers.at[lane];
    size_t size = tmill__unpack_left(&rest);
    uint8_t *start = (uint8_t *)tmill__buffer_room(&writer->chunk, (words + 1) * TMILL_VARINT_MAX + size);
    if (!import_check(self->source, start)) return;
    uint8_t *out = tmill__put_varint(start, (uint64_t)time - writer->time);
    for (size_t i = 0; i < words; i++) out = tmill__put_varint(out, head[i]);
    size = (size_t)((uint8_t *)mempcpy(out, rest.at, size) - start);
    writer->time = (uint64_t)time;
    writer->chunk.count += size;
    self->held += size;
    self->source->lanes.at[self->first_lane + lane].events++;
    if (writer->chunk.count >= CHUNK_BYTES) end_chunk(self, lane);
    if (self->held > MOST_HELD_BYTES + 256 * self->writers.count)
        for (size_t i = 0; i < self->writers.count; i++) end_chunk(self, i);
}

static void leave(layout *self, size_t lane, const open_interval *call) {
    const tmill__unpack nothing = tmill__unpack_of(NULL, 0);
    if (call->is_collective) {
        uint64_t end[2 + IMPORT_COLLECTIVE_FIELDS + 1] = {IMPORT_COLLECTIVE_END};
        memcpy(end + 2, call->collective, sizeof call->collective);
        put(self, lane, call->end, end, TMILL_COUNT(end), nothing);
    }
    put(self, lane, call->end, (uint64_t[]){IMPORT_LEAVE, call->region}, 2, nothing);
}

/* Leaves the calls that end by `time`, and returns the end of the innermost one that stays open. */
static int64_t leave_until(layout *self, size_t lane, int64_t time) {
    lane_writer *writer = &self->writers.at[lane];
    for (; writer->stack.count; writer->stack.count--) {
        const open_interval *call = &writer->stack.at[writer->stack.count - 1];
        if (call->end > time) return call->end;
        leave(self, lane, call);
    }
    return INT64_MAX;
}

static bool have_lane(layout *self, size_t lane) {
    import_source *source = self->source;
    if (lane < self->writers.count) return true;
    assert(lane == self->writers.count);
    if (source->lanes.count == TMILL_MAX_LOCATIONS)
        source->public.status = tmill__fail(source->public.err, TMILL_ERR_LIMIT, source->public.path, TMILL_NO_OFFSET,
                                            "%s", TMILL_TOO_MANY_LOCATIONS);
    import_lane added = {source, self->track, .number = (uint32_t)lane};
    return import_check(source, TMILL_PUSH(source->lanes, added) && TMILL_PUSH(self->writers, (lane_writer){0}));
}

static bool double_tree(layout *self) {
    size_t leaves = self->leaves ? 2 * self->leaves : 1;
    int64_t *tree = calloc(2 * leaves, sizeof *tree);
    if (!tree) return false;
    for (size_t i = 0; i < leaves; i++)
        tree[leaves + i] = i < self->leaves ? self->free_at[self->leaves + i] : INT64_MIN;
    for (size_t node = leaves - 1; node; node--) tree[node] = TMILL_MIN(tree[2 * node], tree[2 * node + 1]);
    free(self->free_at);
    self->free_at = tree;
    self->leaves = leaves;
    return true;
}

/* Returns SIZE_MAX after a failure. */
static size_t choose_lane(layout *self, int64_t start, int64_t end) {
    for (size_t lane = 0; lane < self->nesting; lane++) {
        if (!have_lane(self, lane)) return SIZE_MAX;
        if (leave_until(self, lane, start) >= end) return lane;
    }
    if ((!self->leaves || self->free_at[1] > start) && !import_check(self->source, double_tree(self))) return SIZE_MAX;
    int64_t *tree = self->free_at;
    size_t node = 1;
    while (node < self->leaves) node = 2 * node + (tree[2 * node] > start);
    size_t lane = self->nesting + node - self->leaves;
    for (tree[node] = end; node /= 2;) tree[node] = TMILL_MIN(tree[2 * node], tree[2 * node + 1]);
    if (!have_lane(self, lane)) return SIZE_MAX;
    leave_until(self, lane, start);
    return lane;
}

static void take_item(void *context, int64_t start, uint64_t length, tmill__unpack payload) {
    layout *self = context;
    if (*payload.at == IMPORT_INSTANT || *payload.at == IMPORT_SAMPLE) {
        if (!have_lane(self, 0)) return;
        if (start > INT64_MIN) leave_until(self, 0, start - 1); /* It lies within a call that ends at its time. */
        put(self, 0, start, NULL, 0, payload);
        return;
    }
    open_interval call = {.end = (int64_t)((uint64_t)start + length),
                          .is_collective = *payload.at++ == IMPORT_COLLECTIVE};
    call.region = (uint32_t)tmill__take_varint(&payload);
    for (size_t i = 0; call.is_collective && i < IMPORT_COLLECTIVE_FIELDS; i++)
        call.collective[i] = tmill__take_varint(&payload);
    size_t lane = choose_lane(self, start, call.end);
    if (lane == SIZE_MAX) return;
    put(self, lane, start, (uint64_t[]){IMPORT_ENTER, call.region}, 2, payload);
    if (call.is_collective)
        put(self, lane, start, (uint64_t[]){IMPORT_COLLECTIVE_BEGIN, 0, 0}, 3, tmill__unpack_of(NULL, 0));
    import_check(self->source, TMILL_PUSH(self->writers.at[lane].stack, call));
}

void tmill__lay_out_track(import_source *source, uint32_t track) {
    import_queue *queue = &source->tracks.at[track].items;
    layout self = {source, track, source->lanes.count,
                   .nesting = queue->ties == IMPORT_EMPTY_FIRST ? 0 : NESTING_LANES};
    tmill__drain_queue(source, &queue->runs, queue->ties, take_item, &self);
    for (size_t lane = 0; lane < self.writers.count; lane++) {
        leave_until(&self, lane, INT64_MAX);
        end_chunk(&self, lane);
        free(self.writers.at[lane].stack.at);
    }
    free(self.writers.at);
    free(self.free_at);
}
