/* Gathers samples into blocks, and lays each block over one timeline or outlines it for a sweep over several.
 *
 * What a total gains in a jump goes to the call that ends there. Nothing is known before the first sample, nor after
 * the last unless that holds until the next. A block ends after a fixed number of samples and not with a batch, so the
 * rounding is the same for every format of a trace.
 *
 * The counters of a metric share one walk, which finds the place of each move once for all of them. If their timelines
 * differ, or an event has values for only some of them, it splits into a walk for each. */
#include "calltree/counter_series.h"

#include "base/cpu.h"
#include "calltree/counter_block.h"
#include "calltree/counter_sensors.h"

enum {
    LEAST_SUMMED = 6,    /* spans, since a summary takes the room of several samples */
    COPIED_AT_ONCE = 128 /* events, which stay in the first cache while each counter takes its values */
};

/* Mostly the differences of the levels are a total's increases. `total` is used only in a block where they are not. */
typedef struct {
    tmill__series *series;
    bool adds_up, has_totals;
    tmill__sample_timing timing;
    tmill__last_sample last;
    uint64_t quiet_until;
    double level[TMILL_BLOCK_SPANS + 1], total[TMILL_BLOCK_SPANS + 1];
} walked_counter;

struct tmill__series_walk {
    tmill__series_walk *next; /* for the other counters of the metric, after a split */
    tmill__list_store *store;
    uint64_t from, until;
    bool avx2, has_samples;
    size_t width; /* counters */
    walked_counter *counters;
    tmill__block_column *columns;

    size_t spans;                         /* in the block */
    uint64_t time[TMILL_BLOCK_SPANS + 1]; /* Sample 0 is the last one of the block before. */
    double ticks[TMILL_BLOCK_SPANS];

    /* Each place has a figure for each counter. Place 0 is for the whole window, and the others for call paths. */
    TMILL_ARRAY(tmill__figures) figures;
    TMILL_ARRAY(uint32_t) node_at;
    tmill__id_map place_of;
    uint32_t node; /* the innermost call at the block's start */
    tmill__list_reader moves;
};

/* TMILL_ABSENT when memory runs out. */
static __attribute__((noinline)) uint32_t add_place(tmill__series_walk *walk, uint32_t node) {
    const uint32_t place = (uint32_t)walk->node_at.count;
    const bool ok = TMILL_RESERVE(walk->figures, walk->width) && tmill__id_map_put(&walk->place_of, node, place) &&
                    TMILL_PUSH(walk->node_at, node);
    for (size_t i = 0; ok && i < walk->width; i++) walk->figures.at[walk->figures.count++] = TMILL_NO_FIGURES;
    return tmill__list_store_check(walk->store, ok) ? place : TMILL_ABSENT;
}

TMILL_INLINE tmill__block_column column_of(walked_counter *counter, const tmill__span_block *block) {
    const double *total = counter->has_totals ? counter->total : counter->level;
    uint64_t rises = 0, falls = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < block->spans; k++) {
        rises += total[k + 1] > total[k];
        falls += total[k + 1] < total[k];
    }
    counter->series->behaviour.rises += rises;
    counter->series->behaviour.falls += falls;
    return (tmill__block_column){counter->level + (counter->timing == TMILL_SINCE_LAST),
                                 counter->level + (counter->timing != TMILL_UNTIL_NEXT), total,
                                 !falls && !counter->has_totals && !block->has_jumps};
}

/* A jump at the window's start belongs to the window before, if there is one. */
TMILL_INLINE void add_to_whole(tmill__series_walk *walk, const tmill__span_block *block) {
    const tmill__span_place from =
        walk->from ? tmill__place_in_block(block, 0, walk->from) : (tmill__span_place){0, block->time[0]};
    tmill__add_between(walk->figures.at, block, from, tmill__place_in_block(block, from.span, walk->until));
    for (size_t k = 1; block->has_jumps && k <= block->spans; k++) {
        if (block->ticks[k - 1] > 0 || block->time[k] < walk->from || block->time[k] > walk->until) continue;
        for (size_t i = 0; i < walk->width; i++)
            tmill__widen(&walk->figures.at[i], walk->counters[i].level[k], walk->counters[i].level[k]);
    }
}

/* A move at the block's very end waits for the next block, which may begin with a jump. */
TMILL_INLINE void add_to_paths(tmill__series_walk *walk, const tmill__span_block *block) {
    const uint64_t end = block->time[block->spans];
    for (tmill__span_place from = {0, block->time[0]};; walk->moves.next++) {
        const tmill__list_entry *move = tmill__list_peek(walk->store, &walk->moves);
        const bool is_inside = move && move->time < end;
        const tmill__span_place until = tmill__place_in_block(block, from.span, is_inside ? move->time : end);
        if (walk->node && (until.span > from.span || until.time > from.time)) {
            uint32_t place = tmill__id_map_get(&walk->place_of, walk->node);
            if (TMILL_UNLIKELY(place == TMILL_ABSENT) && (place = add_place(walk, walk->node)) == TMILL_ABSENT) return;
            tmill__add_between(walk->figures.at + place * walk->width, block, from, until);
        }
        if (!is_inside) return;
        walk->node = (uint32_t)move->node;
        from = until;
    }
}

TMILL_INLINE void add_to_outline(tmill__list_store *store, walked_counter *counter, const tmill__span_block *block,
                                 const tmill__block_column *column) {
    tmill__entry_list *outline = &counter->series->outline;
    const uint64_t *time = block->time;
    const bool is_plain = !block->has_jumps && !counter->has_totals;
    if (!tmill__list_store_check(store, TMILL_RESERVE(outline->tail, TMILL_MOST_OUTLINE * block->spans))) return;
    tmill__list_entry *restrict out = outline->tail.at + outline->tail.count;
    for (size_t k = 0; k < block->spans;) {
        const size_t end = TMILL_MIN(k + LEAST_SUMMED, block->spans);
        if (counter->quiet_until <= time[k]) counter->quiet_until = tmill__quiet_until(counter->series->bins, time[k]);
        if (time[end] < counter->quiet_until) {
            const size_t last = tmill__place_in_block(block, end, counter->quiet_until - 1).span;
            tmill__figures figures = TMILL_NO_FIGURES;
            tmill__add_spans(&figures, block, column, k, last);
            out = tmill__outline_summary(out, &figures);
            *out++ = (tmill__list_entry){.time = time[last], .level = counter->level[last]};
            k = last;
        }
        for (; k < end; k++) {
            if (TMILL_UNLIKELY(!is_plain)) {
                const tmill__figures jump = {column->total[k + 1] - column->total[k], 0, 0, INFINITY, -INFINITY};
                if (time[k + 1] == time[k])
                    out = tmill__outline_summary(out, &jump);
                else if (counter->has_totals)
                    out = tmill__outline_increase(out, jump.increase);
            }
            *out++ = (tmill__list_entry){.time = time[k + 1], .level = counter->level[k + 1]};
        }
    }
    outline->tail.count = (size_t)(out - outline->tail.at);
    tmill__list_spool(store, outline, 0);
}

/* Takes the block, and starts the next. */
TMILL_INLINE void take_block(tmill__series_walk *walk) {
    tmill__span_block block = {walk->spans, walk->width, walk->time, walk->columns, .ticks = walk->ticks};
    tmill__measure_spans(&block);
    for (size_t i = 0; i < walk->width; i++) block.columns[i] = column_of(&walk->counters[i], &block);
    add_to_whole(walk, &block);
    if (walk->moves.list) add_to_paths(walk, &block);
    for (size_t i = 0; i < walk->width; i++) {
        walked_counter *counter = &walk->counters[i];
        if (counter->series->bins) add_to_outline(walk->store, counter, &block, &block.columns[i]);
        counter->level[0] = counter->level[walk->spans];
        counter->has_totals = false;
    }
    walk->time[0] = walk->time[walk->spans];
    walk->spans = 0;
}
TMILL_TWINS(end_block, take_block, (tmill__series_walk * walk), (walk))

/* A walk that is like `model`, with room for some counters and no places yet; or NULL. */
static tmill__series_walk *new_walk(const tmill__series_walk *model, size_t width) {
    tmill__series_walk *walk = malloc(sizeof *walk);
    walked_counter *counters = reallocarray(NULL, width, sizeof *counters);
    tmill__block_column *columns = calloc(width, sizeof *columns);
    if (walk && counters && columns) {
        *walk = *model;
        walk->next = NULL;
        walk->width = width;
        walk->counters = counters;
        walk->columns = columns;
        memset(&walk->figures, 0, sizeof walk->figures);
        memset(&walk->node_at, 0, sizeof walk->node_at);
        walk->place_of = (tmill__id_map){0};
        return walk;
    }
    tmill__list_store_check(model->store, false);
    free(walk);
    free(counters);
    free(columns);
    return NULL;
}

static void follow_timeline(tmill__series_walk *walk) {
    const tmill__path_timeline *timeline = walk->counters[0].series->timeline;
    walk->moves.list = timeline ? &timeline->moves : NULL;
}

/* Leaves the walk its first counter, and puts a walk for each other one after it. False when memory runs out. */
static bool split_walk(tmill__series_walk *walk) {
    const size_t width = walk->width;
    tmill__list_unread(&walk->moves);
    for (size_t i = width; --i;) {
        tmill__series_walk *single = new_walk(walk, 1);
        if (!single) return false;
        single->next = walk->next;
        walk->next = single;
        single->counters[0] = walk->counters[i];
        follow_timeline(single);
        for (size_t place = 0; place < walk->node_at.count; place++) {
            if (add_place(single, walk->node_at.at[place]) == TMILL_ABSENT) return false;
            single->figures.at[place] = walk->figures.at[place * width + i];
        }
    }
    for (size_t place = 0; place < walk->node_at.count; place++)
        walk->figures.at[place] = walk->figures.at[place * width];
    walk->figures.count = walk->node_at.count;
    walk->width = 1;
    return true;
}

tmill__series_walk *tmill__start_walk(tmill__list_store *store, tmill__series *const *series, size_t count,
                                      uint64_t from, uint64_t until) {
    const tmill__series_walk model = {.store = store, .from = from, .until = until, .avx2 = tmill__has_avx2()};
    tmill__series_walk *walk = count ? new_walk(&model, count) : NULL;
    if (!walk) return NULL;
    bool differ = false;
    for (size_t i = 0; i < count; i++) {
        walked_counter *counter = &walk->counters[i];
        counter->series = series[i];
        counter->adds_up = tmill__declared_kind(series[i]->member) == TMILL_INCREMENTS;
        counter->has_totals = false;
        counter->timing = tmill__timing_of(series[i]->member);
        counter->quiet_until = 0;
        differ |= series[i]->timeline != series[0]->timeline || series[i]->bins != series[0]->bins;
    }
    follow_timeline(walk);
    if (add_place(walk, 0) != TMILL_ABSENT && (!differ || split_walk(walk))) return walk;
    tmill__free_walk(walk);
    return NULL;
}

/* Sets the end of span k. */
static void end_span(walked_counter *counter, size_t k, double level, double increase) {
    if (!counter->has_totals && increase != level - counter->level[k]) {
        for (size_t i = 0; i <= k; i++) counter->total[i] = counter->level[i] - counter->level[0];
        counter->has_totals = true;
    }
    counter->level[k + 1] = level;
    if (counter->has_totals) counter->total[k + 1] = counter->total[k] + increase;
}

/* The first sample is a jump, by its value if that is an increment since some earlier time. */
static void add_sample(walked_counter *counter, size_t k, uint64_t time, const tmill__last_sample *sample) {
    tmill__series *series = counter->series;
    double increase = 0;
    if (series->has_samples) {
        increase = counter->adds_up ? counter->last.level : tmill__change_between(&counter->last, sample);
        series->behaviour.steps++;
    } else {
        series->has_samples = true;
        series->first_time = time;
        counter->level[0] = sample->level;
    }
    end_span(counter, k, sample->level,
             counter->adds_up && counter->timing != TMILL_UNTIL_NEXT ? sample->level : increase);
    counter->last = *sample;
}

/* Adds event i. False, with nothing added, if it has values for some of the counters and not for all. */
static bool add_event(tmill__series_walk *walk, const tmill__metric_events *events, size_t i, size_t first_move) {
    const tmill__ev_metric *event = tmill__metric_event(events, i);
    tmill__last_sample sample;
    size_t values = 0;
    for (size_t c = 0; c < walk->width; c++)
        values += tmill__read_sample(event, walk->counters[c].series->item, &sample);
    if (values < walk->width) return !values;
    if (!walk->has_samples) {
        walk->has_samples = true;
        walk->time[0] = events->time[i];
        walk->moves.position = first_move;
    }
    for (size_t c = 0; c < walk->width; c++) {
        if (walk->width > 1) tmill__read_sample(event, walk->counters[c].series->item, &sample);
        add_sample(&walk->counters[c], walk->spans, events->time[i], &sample);
    }
    walk->time[++walk->spans] = events->time[i];
    return true;
}

/* Adds the events from `first` on, as add_event() would, while all their values are plain. Returns how many. */
static size_t add_plain_events(tmill__series_walk *walk, const tmill__metric_events *events, size_t first) {
    const uint32_t *refs = events->ref + first;
    size_t count = TMILL_MIN(events->count - first, TMILL_BLOCK_SPANS - walk->spans);
    if (walk->width > 1) count = TMILL_MIN(count, (size_t)COPIED_AT_ONCE);
    for (size_t c = 0; c < walk->width && count; c++) {
        walked_counter *counter = &walk->counters[c];
        double *levels = counter->level + walk->spans + 1;
        if (counter->adds_up || counter->has_totals || counter->series->item >= events->least_items) return 0;
        if (!tmill__is_plain_sample(&counter->last)) return 0;
        tmill__copy_levels(walk->avx2, levels, tmill__item_words(events, counter->series->item), refs, &count,
                           counter->last.type);
    }
    if (!count) return 0;
    memcpy(walk->time + walk->spans + 1, events->time + first, count * sizeof *walk->time);
    walk->spans += count;
    for (size_t c = 0; c < walk->width; c++) {
        walked_counter *counter = &walk->counters[c];
        counter->last.bits = tmill__item_words(events, counter->series->item)[refs[count - 1] + 1];
        counter->last.level = counter->level[walk->spans];
        counter->series->behaviour.steps += count;
    }
    return count;
}

/* Adds the events from `first` on. Returns the one at which the walk has to split, or their number. */
static size_t add_events(tmill__series_walk *walk, const tmill__metric_events *events, size_t first,
                         size_t first_move) {
    size_t i = first;
    while (i < events->count) {
        const size_t plain = walk->has_samples ? add_plain_events(walk, events, i) : 0;
        if (!plain && !add_event(walk, events, i, first_move)) break;
        i += plain ? plain : 1;
        if (walk->spans == TMILL_BLOCK_SPANS) end_block(walk->avx2, walk);
    }
    return i;
}

/* A walk of several counters is the only one of its metric. */
void tmill__walk_samples(tmill__series_walk *walk, const tmill__metric_events *events, size_t first_move) {
    size_t first = 0;
    if (walk && walk->width > 1) {
        first = add_events(walk, events, 0, first_move);
        if (first == events->count || !split_walk(walk)) return;
    }
    for (; walk; walk = walk->next) add_events(walk, events, first, first_move);
}

size_t tmill__moves_walked(const tmill__series_walk *walk) {
    size_t least = SIZE_MAX;
    for (; walk; walk = walk->next)
        if (walk->has_samples) least = TMILL_MIN(least, tmill__list_passed(&walk->moves));
    return least;
}

static bool holds_on(const walked_counter *counter) { return counter->timing == TMILL_UNTIL_NEXT && !counter->adds_up; }

static void hand_over(tmill__series_walk *walk, size_t c) {
    tmill__series *series = walk->counters[c].series;
    series->whole = walk->figures.at[c];
    tmill__list_close(walk->store, &series->outline);
    if (!tmill__list_store_check(walk->store, TMILL_RESERVE(series->paths, walk->node_at.count))) return;
    for (size_t place = 1; place < walk->node_at.count; place++)
        series->paths.at[series->paths.count++] = (tmill__path_figures){
            .node = walk->node_at.at[place], .figures = walk->figures.at[place * walk->width + c]};
}

/* A last sample that holds until the next lasts to the last move. */
void tmill__end_walk(tmill__series_walk *walk) {
    for (; walk && walk->store->status == TMILL_OK; walk = walk->next) {
        if (!walk->has_samples) continue;
        for (size_t c = 0; walk->width > 1 && c < walk->width; c++)
            if (holds_on(&walk->counters[c]) && !split_walk(walk)) return;
        for (size_t c = 0; c < walk->width; c++) walk->counters[c].series->last_time = walk->time[walk->spans];
        walked_counter *first = &walk->counters[0];
        const tmill__series *series = first->series;
        const uint64_t last_move = series->timeline ? series->timeline->end : series->bins ? series->bins->end : 0;
        if (holds_on(first) && last_move > series->last_time) {
            end_span(first, walk->spans, first->last.level, 0);
            walk->time[++walk->spans] = last_move;
        }
        if (walk->spans) end_block(walk->avx2, walk);
        for (size_t c = 0; c < walk->width; c++) hand_over(walk, c);
    }
}

void tmill__free_walk(tmill__series_walk *walk) {
    while (walk) {
        tmill__series_walk *next = walk->next;
        tmill__id_map_free(&walk->place_of);
        void *const arrays[] = {walk->counters, walk->columns, walk->figures.at, walk->node_at.at, walk};
        for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
        walk = next;
    }
}

void tmill__series_free(tmill__series *self) {
    free(self->paths.at);
    tmill__list_free(&self->outline);
}
