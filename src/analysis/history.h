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

/* Adds up times by node. It is empty between uses. */
typedef struct tmill__path_sums {
    TMILL_ARRAY(struct tmill__path_sum {
        int64_t time[2];
        bool is_listed;
    })
    by_node;
    TMILL_ARRAY(uint32_t) nodes; /* that are listed, in the order in which they came */
} tmill__path_sums;

/* Each is false when memory runs out. */
bool tmill__path_sums_reserve(tmill__path_sums *sums, size_t nodes);

/* Adds the profile from a mark until now to one of the two sides of sums[0]. It works in sums[1]. */
bool tmill__add_interval(tmill__history *history, const tmill__mark *mark, tmill__path_sums *sums, unsigned side);

/* Merges the entries that lie between the same two marks. With `uses_threads` the marks of teams and locks count. */
bool tmill__merge_history(tmill__history *history, tmill__path_sums *sums, bool uses_threads);

/* The place of the mark for a key, which is added if it is new; TMILL_ABSENT when memory runs out. */
uint32_t tmill__mark_for(tmill__marks *marks, tmill__map *places, uint64_t key);

/* Moves all meetings to the scratch file, straight after a merge. False when memory runs out. */
bool tmill__store_meetings(tmill__history *history, tmill__match_store *store, size_t processes);

/* The stored mark for a process, in *recalled, if it is later than `mark`; or else `mark`. */
const tmill__mark *tmill__recall_meeting(const tmill__history *history, tmill__match_store *store, uint32_t process,
                                         const tmill__mark *mark, tmill__recalled_mark *recalled);
void tmill__add_entries(const tmill__path_list *entries, tmill__path_sums *sums, unsigned side);

static inline void tmill__move_mark(tmill__history *history, tmill__mark *mark, uint32_t node, int64_t spent) {
    *mark = (tmill__mark){
        ++history->serial, history->entries.count, history->wait_count, history->wait_time, {spent, node}};
}

static inline void tmill__set_mark(tmill__history *history, uint32_t place, uint32_t node, int64_t spent) {
    tmill__move_mark(history, &history->marks.at[place], node, spent);
}

void tmill__history_free(tmill__history *history);

#endif
