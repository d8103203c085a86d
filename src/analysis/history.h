/* What a location has done since it was last in step with each of its partners. */
#ifndef TMILL_ANALYSIS_HISTORY_H
#define TMILL_ANALYSIS_HISTORY_H

#include "base/map.h"
#include "match/spool.h"

/* Time in a call path. A wait is taken off its call path by an entry with a negative time. */
typedef struct tmill__path_time {
    int64_t time;
    uint32_t node;
} tmill__path_time;

typedef TMILL_ARRAY(tmill__path_time) tmill__path_list;

/* Where an interval starts: at the call in which the location met a partner. */
typedef struct tmill__mark {
    uint64_t serial; /* higher for a later one; 0 for the start of the run */
    size_t position; /* among the entries */
    uint64_t wait_count;
    int64_t wait_time;
    tmill__path_time spent; /* the part of that call that came before both could go on */
} tmill__mark;

typedef struct tmill__checkpoint {
    size_t position;   /* among the entries */
    size_t first, end; /* of the sums of all entries before that */
} tmill__checkpoint;

/* These marks come first. Each of the others is for one thread or communicator. */
enum { TMILL_MARK_ALL_RANKS, TMILL_MARK_TEAM, TMILL_MARK_LOCK, TMILL_FIXED_MARKS };

typedef TMILL_ARRAY(tmill__mark) tmill__marks;

/* A mark that was read from the scratch file. Its interval is these entries and those after its position. */
typedef struct tmill__recalled_mark {
    tmill__mark mark;
    tmill__path_list entries;
} tmill__recalled_mark;

typedef struct tmill__history {
    tmill__path_list entries;
    size_t most_entries; /* before they are merged */
    tmill__marks marks;
    tmill__map places;         /* of the marks, by the owner's keys */
    tmill__marks meetings;     /* the marks for other processes, since the last were stored */
    tmill__map meeting_places; /* by process */
    tmill__marks fences;       /* where each stored run of entries ends; one with a serial of 0 is free */
    tmill__words stored;       /* by process: its mark's offset in the scratch file and its fence, or 0 */
    TMILL_ARRAY(tmill__checkpoint) checkpoints;
    tmill__path_list sums;
    uint64_t serial, wait_count;
    int64_t wait_time;
} tmill__history;

/* Adds up times by node, for two sides. Only side 0 lists nodes, and it comes first. Between uses no node is listed and
 * side 0 is all zeros. */
typedef struct tmill__path_sums {
    TMILL_ARRAY(struct tmill__path_sum {
        uint64_t time[2]; /* modulo 2^64, since side 1 of a node that is not listed is never cleared */
        bool is_listed;
    })
    by_node;
    TMILL_ARRAY(uint32_t) nodes; /* that are listed, in the order in which they came */
} tmill__path_sums;

enum { TMILL_BETWEEN_CHECKPOINTS = 64 }; /* entries, at least */

/* Each is false when memory runs out. */
static inline bool tmill__path_sums_reserve(tmill__path_sums *sums, size_t nodes) {
    return TMILL_LIKELY(sums->by_node.count >= nodes) ||
           (TMILL_RESERVE(sums->nodes, nodes + 1) && TMILL_EXTEND(sums->by_node, nodes));
}

TMILL_INLINE void tmill__add_times(tmill__path_sums *sums, unsigned side, const tmill__path_time *times, size_t first,
                                   size_t end, int64_t sign) {
    struct tmill__path_sum *const by_node = sums->by_node.at;
    uint32_t *const nodes = sums->nodes.at;
    size_t count = sums->nodes.count;
    for (size_t i = first; i < end; i++) {
        const uint32_t node = times[i].node;
        struct tmill__path_sum *sum = &by_node[node];
        sum->time[side] += (uint64_t)(sign * times[i].time);
        if (side) continue;
        nodes[count] = node;
        count += !sum->is_listed;
        sum->is_listed = true;
        sum->time[1] = 0;
    }
    if (!side) sums->nodes.count = count;
}

/* Adds the entries from *position to the last checkpoint, and moves it there. */
bool tmill__add_checkpoints(tmill__history *history, size_t *position, tmill__path_sums *sums, unsigned side);

/* Adds the profile from a mark until now to one of the two sides of sums[0]. It works in sums[1]. */
TMILL_INLINE bool tmill__add_interval(tmill__history *history, const tmill__mark *mark, tmill__path_sums *sums,
                                      unsigned side) {
    size_t position = mark->position;
    if (TMILL_UNLIKELY(history->entries.count - position > (size_t)2 * TMILL_BETWEEN_CHECKPOINTS) &&
        !tmill__add_checkpoints(history, &position, sums, side))
        return false;
    tmill__add_times(sums, side, history->entries.at, position, history->entries.count, 1);
    tmill__add_times(sums, side, &mark->spent, 0, 1, -1);
    return true;
}

/* Merges the entries that lie between the same two marks. With `uses_threads` the marks of teams and locks count. */
bool tmill__merge_history(tmill__history *history, tmill__path_sums *sums, bool uses_threads);

/* The place of the mark for a key, which is added if it is new; TMILL_ABSENT when memory runs out. */
uint32_t tmill__new_mark(tmill__marks *marks, tmill__map *places, uint64_t key);
static inline uint32_t tmill__mark_for(tmill__marks *marks, tmill__map *places, uint64_t key) {
    const uint32_t place = tmill__map_get(places, key);
    return TMILL_LIKELY(place != TMILL_ABSENT) ? place : tmill__new_mark(marks, places, key);
}

/* Moves all meetings to the scratch file, straight after a merge. False when memory runs out. */
bool tmill__store_meetings(tmill__history *history, tmill__match_store *store, size_t processes);

/* The stored mark for a process, in *recalled, if it is later than `mark`; or else `mark`. */
const tmill__mark *tmill__recall_meeting(const tmill__history *history, tmill__match_store *store, uint32_t process,
                                         const tmill__mark *mark, tmill__recalled_mark *recalled);

static inline void tmill__move_mark(tmill__history *history, tmill__mark *mark, uint32_t node, int64_t spent) {
    *mark = (tmill__mark){
        ++history->serial, history->entries.count, history->wait_count, history->wait_time, {spent, node}};
}

static inline void tmill__set_mark(tmill__history *history, uint32_t place, uint32_t node, int64_t spent) {
    tmill__move_mark(history, &history->marks.at[place], node, spent);
}

/* Among processes alone, a meeting of all ranks makes every earlier mark useless, and so all entries. */
static inline void tmill__forget_entries(tmill__history *history) {
    history->entries.count = history->checkpoints.count = history->sums.count = 0;
}

void tmill__history_free(tmill__history *history);

#endif
