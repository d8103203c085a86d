/* Between the steps of the analysis. Those that return nothing report a failure to the index's store. */
#ifndef TMILL_ANALYSIS_STEPS_H
#define TMILL_ANALYSIS_STEPS_H

#include "analysis/analysis.h"

static inline bool tmill__analysis_check(tmill__analysis *analysis, bool allocated) {
    return tmill__store_check(&analysis->index.store, allocated);
}

static inline uint32_t tmill__shown_node(const tmill__analysis *analysis, uint32_t node) {
    return analysis->paths.facts.at[node].shown;
}

/* Orders call paths by what they are, which does not depend on the threads. */
int tmill__path_order(const tmill__analysis *analysis, uint32_t a, uint32_t b);

/* For qsort_r() on anything that starts with a place: the most time first. The context is the analysis. */
int tmill__by_falling_time(const void *left, const void *right, void *analysis);

/* A team's other threads do not record the calls that led to it. They get those of the thread that forked it, so that
 * the same code has one call path on all of them. */
typedef struct tmill__graft {
    uint32_t base; /* the thread's own path when it began the team */
    uint32_t root; /* the path of the fork, which takes its place */
    uint32_t team; /* the shown path of the parallel region, which has the time from the fork to the begin */
} tmill__graft;

typedef struct tmill__grafter {
    tmill__analysis *analysis;
    tmill__map known_paths, grafted; /* the second: root << 32 | node -> the same calls under that root */
    TMILL_ARRAY(uint32_t) way;
    uint32_t tracer_node;
} tmill__grafter;

uint32_t tmill__find_grafted(tmill__grafter *grafter, tmill__graft graft, uint32_t node);

static inline uint32_t tmill__grafted(tmill__grafter *grafter, tmill__graft graft, uint32_t node) {
    if (graft.base == graft.root) return node;
    const uint32_t found = tmill__map_get(&grafter->grafted, (uint64_t)graft.root << 32 | node);
    return found != TMILL_ABSENT ? found : tmill__find_grafted(grafter, graft, node);
}

/* What the replay leaves for the pass backwards: a record for each wait, after those of all waits that can have caused
 * it. A record is its delays and then its fields. A change of a thread's graft
 * is a record too, with a length of 0. */
enum {
    TMILL_LOG_LOCATION,
    TMILL_LOG_LATE,        /* location; or the earlier graft's base */
    TMILL_LOG_GROUP,       /* plus 1, or 0 if the wait is not selected; or the earlier graft's root */
    TMILL_LOG_DELAYS,      /* how many there are */
    TMILL_LOG_INNER_WAITS, /* how many of the late location's latest waits lie in its interval; or the earlier team */
    TMILL_LOG_LENGTH,
    TMILL_LOG_END,    /* since the start of the run */
    TMILL_LOG_EXCESS, /* the sum of the delays and the inner waits */
    TMILL_LOG_FIELDS
};

/* A delay is one word: a node, and its fraction of the excess in these low bits. */
enum { TMILL_FRACTION_BITS = 64 - TMILL_NODE_BITS };
#define TMILL_WHOLE_FRACTION (((uint64_t)1 << TMILL_FRACTION_BITS) - 1)

typedef struct tmill__wait_log {
    tmill__match_spool records;
    tmill__grafter grafter;
    tmill__graft *grafts; /* by location: the last */
    int64_t *first_waits; /* by location: when its first wait ends, or INT64_MAX */
} tmill__wait_log;

/* Most records have their fields in three words, whose last byte is 0. The fields of the others are packed, and
 * followed by a byte with their size. */
enum { TMILL_SHORT_FIELDS = 3 * sizeof(uint64_t) };

/* Room for a record with this many delays, or NULL. The caller puts them there, and then the fields. */
static inline char *tmill__room_for_record(tmill__wait_log *log, size_t delays) {
    return tmill__match_spool_room(&log->grafter.analysis->index.store, &log->records,
                                   delays * sizeof(uint64_t) + (size_t)TMILL_LOG_FIELDS * TMILL_PACKED_VALUE + 1);
}

TMILL_INLINE void tmill__write_record(tmill__wait_log *log, char *room, const uint64_t *fields) {
    const uint64_t location = fields[TMILL_LOG_LOCATION], late = fields[TMILL_LOG_LATE],
                   group = fields[TMILL_LOG_GROUP], delays = fields[TMILL_LOG_DELAYS],
                   inner = fields[TMILL_LOG_INNER_WAITS], length = fields[TMILL_LOG_LENGTH],
                   excess = fields[TMILL_LOG_EXCESS], time = fields[TMILL_LOG_END];
    char *start = room + delays * sizeof(uint64_t), *end = start + TMILL_SHORT_FIELDS;
    if (TMILL_LIKELY(
            !((location | late | group) >> 16 | (delays | inner) >> 8 | (length | excess) >> 32 | time >> 56))) {
        tmill__store_le64(start, location | late << 16 | group << 32 | delays << 48 | inner << 56);
        tmill__store_le64(start + sizeof(uint64_t), length | excess << 32);
        tmill__store_le64(start + 2 * sizeof(uint64_t), time);
    } else {
        end = tmill__pack_values(start, fields, TMILL_LOG_FIELDS);
        *end = (char)(end - start);
        end++;
    }
    log->records.tail.count += (size_t)(end - room);
}

/* Reads the record that ends at `end`, and returns its start, where its delays are. */
TMILL_INLINE const char *tmill__read_record(const char *end, uint64_t *fields) {
    if (TMILL_LIKELY(!end[-1])) {
        end -= TMILL_SHORT_FIELDS;
        const uint64_t ids = tmill__load_le64(end), times = tmill__load_le64(end + sizeof(uint64_t));
        fields[TMILL_LOG_LOCATION] = (uint16_t)ids;
        fields[TMILL_LOG_LATE] = (uint16_t)(ids >> 16);
        fields[TMILL_LOG_GROUP] = (uint16_t)(ids >> 32);
        fields[TMILL_LOG_DELAYS] = (uint8_t)(ids >> 48);
        fields[TMILL_LOG_INNER_WAITS] = ids >> 56;
        fields[TMILL_LOG_LENGTH] = (uint32_t)times;
        fields[TMILL_LOG_EXCESS] = times >> 32;
        fields[TMILL_LOG_END] = tmill__load_le64(end + 2 * sizeof(uint64_t));
    } else {
        end -= 1 + (unsigned char)end[-1];
        tmill__unpack_values(end, fields, TMILL_LOG_FIELDS);
    }
    return end - fields[TMILL_LOG_DELAYS] * sizeof(uint64_t);
}

/* The sums of waits and details while the replay finds them. */
typedef struct tmill__wait_sums {
    tmill__map groups, rows, details, late_places, late;
    struct tmill__recent_wait {
        uint64_t waiter, late; /* locations and nodes; the first also has the state, and is 0 for none */
        uint32_t group, row, partner;
    } recent[2048]; /* by a hash of the two */
} tmill__wait_sums;

/* Sets the wait's group. With `names_partners`, its row also learns who was late. */
void tmill__add_wait(tmill__analysis *analysis, tmill__wait_sums *sums, tmill__found_wait *wait, uint32_t recorded_node,
                     bool names_partners);
/* Returns the row, or NULL if there is none. */
tmill__detail_row *tmill__add_detail(tmill__analysis *analysis, tmill__wait_sums *sums, unsigned kind,
                                     tmill__place place);
void tmill__wait_sums_free(tmill__wait_sums *sums);

void tmill__count_message(tmill__analysis *analysis, const tmill__message *message);
void tmill__count_collective(tmill__analysis *analysis, uint32_t location, const tmill__sync_op *op);
void tmill__finish_matrix(tmill__analysis *analysis);

/* Leaves `corrections` NULL if there is nothing to correct. Otherwise `counts` are those of the recorded clocks. */
tmill_status tmill__find_corrections(const tmill__run *run, tmill__analysis *analysis, tmill__clocks clocks,
                                     tmill_error *err);
tmill_status tmill__replay(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *analysis,
                           tmill__wait_log *log, tmill_error *err);
void tmill__rank_findings(tmill__analysis *analysis);
tmill_status tmill__trace_backwards(const tmill__run *run, tmill__analysis *analysis, tmill__wait_log *log,
                                    tmill_error *err);
void tmill__find_efficiencies(tmill__analysis *analysis);

/* A window, cut into bins of equal length but for the last. */
typedef struct tmill__binned_window {
    tmill__span span;
    int64_t bin_length;
    unsigned bins;
} tmill__binned_window;

/* The part of `run` that the filter selects, in at most so many bins. */
tmill__binned_window tmill__window_in_run(const tmill__analysis *analysis, const tmill__filter *filter, tmill__span run,
                                          unsigned bins);

/* The statistics need their bins beforehand. Where the ends of the run can be foreseen at little cost, this prepares
 * `early` for the index's scan and returns true. */
bool tmill__foresee_statistics(const tmill__run *run, const tmill__analysis *analysis, unsigned bins,
                               tmill__call_statistics *early);

/* Takes what that scan has gathered if it was foreseen rightly, and scans for the rest. `early` may be all zeros, and
 * is the caller's to free. */
tmill_status tmill__find_statistics(const tmill__run *run, tmill__analysis *analysis, tmill__call_statistics *early,
                                    tmill_error *err);

#endif
