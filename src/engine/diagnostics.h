/* What was untidy or damaged in a trace: counted from any thread, and reported once at the end. The report does not
 * depend on the order in which the threads came. */
#ifndef TMILL_ENGINE_DIAGNOSTICS_H
#define TMILL_ENGINE_DIAGNOSTICS_H

#include "base/pool.h"
#include "base/unpack.h"
#include "model/records.h"

#include <pthread.h>

/* X(KIND, what was counted and what became of it) */
/* clang-format off */
#define TMILL_WARNINGS(X) \
    X(NO_CLOCK, "the trace has no usable clock, so ticks are taken as nanoseconds") \
    X(BACKWARDS, "events whose time runs backwards, clamped to the time before") \
    X(OUT_OF_RANGE, "locations with times more than 146 years from the clock's offset, clamped") \
    X(CUT_SHORT, "calls cut short by the leave of an outer call") \
    X(MISNAMED_LEAVE, "leaves that name no open call, taken to close the innermost one") \
    X(STRAY_LEAVE, "leaves that name no open call, ignored") \
    X(NEVER_LEFT, "calls never left") \
    X(UNDEFINED, "undefined references, given placeholder names") \
    X(UNKNOWN_RECORD, "unknown records of a newer format version, skipped") \
    X(LOCAL_DEFINITION, "local copies of definitions, which the global ones supersede") \
    X(WRONG_COUNT, "locations that declare a wrong number of events, which is harmless") \
    X(HUGE_VALUE, "unsigned values from 2^63 up, written to value_real") \
    X(NOT_HELD, "records that the output cannot hold, left out") \
    X(IN_FLIGHT, "operations left without an end, since too many were in flight") \
    X(MOVED, "changes of the origin of time, since the output cannot hold the times as they are") \
    X(NO_MAPPING, "locations that lack the local definitions which others have, so names and times may be wrong") \
    X(CUT_OPERATIONS, "records of messages, collectives, teams and locks that are only partly selected, left out") \
    X(STRAY_TIME, "events whose time is 0 or near 2^64, far from the run, moved to the time of their neighbour") \
    X(WRONG_LENGTH, "the clock declares a far longer run than the events cover") \
    X(UNFINISHED, "files that their writer never closed, read as far as they go") \
    X(MISSING_RANKS, "ranks of the run whose files are not here, so collectives are matched without them") \
    X(FORMULA, "text that a spreadsheet would run as a formula has a ' before it; Parquet and SQLite keep it exactly") \
    X(NO_STREAM, "processes that are defined, but have no stream in the master file and so no events") \
    X(SNAPSHOT, "snapshots among the events, which repeat earlier events and are skipped") \
    X(NOT_READ, "records that are not read, skipped") \
    X(WINDOW_MISSED, "nothing happens between --from and --until") \
    X(WINDOW_MET, "") /* by some location, which silences the one before */
#define TMILL_AS_WARNING(kind, text) TMILL_WARN_##kind,
typedef enum { TMILL_WARNINGS(TMILL_AS_WARNING) TMILL_WARN_KINDS } tmill__warning_kind;
/* clang-format on */

/* A count, and the first case: the least by location and then position. */
typedef struct tmill__warning_count {
    uint64_t count, location, position;
    char where[160];
} tmill__warning_count;

typedef struct tmill__diagnostics {
    pthread_mutex_t lock;
    tmill__warning_count counts[TMILL_WARN_KINDS];
    tmill__map undefined[TMILL_SPACE_COUNT];
    tmill__map skipping; /* locations of which some events could not be read */
    tmill__pool damage;  /* one line for each place */
    bool failed;         /* memory ran out */
} tmill__diagnostics;

void tmill__diagnostics_init(tmill__diagnostics *diagnostics);
void tmill__diagnostics_free(tmill__diagnostics *diagnostics);

/* The counts at one moment. Going back to them drops the warnings of one pass that a second pass will give again.
 * Undefined references stay, since each is counted only once. */
typedef struct tmill__diagnostics_mark {
    tmill__warning_count counts[TMILL_WARN_KINDS];
} tmill__diagnostics_mark;
tmill__diagnostics_mark tmill__mark_diagnostics(tmill__diagnostics *diagnostics);
void tmill__rewind_diagnostics(tmill__diagnostics *diagnostics, const tmill__diagnostics_mark *mark);

/* Adds `count` cases, which may be 0; the format says where the first of them is. */
void tmill__warn(tmill__diagnostics *diagnostics, tmill__warning_kind kind, uint64_t count, uint64_t location,
                 uint64_t position, const char *format, ...) TMILL_PRINTF(6, 7);

/* Whether a reader had to skip events of a location, so that they cannot be counted. */
void tmill__warn_skips(tmill__diagnostics *diagnostics, uint64_t location);
bool tmill__diagnostics_has_skips(tmill__diagnostics *diagnostics, uint64_t location);

/* Counts each distinct reference once. */
void tmill__warn_undefined(tmill__diagnostics *diagnostics, tmill__meaning space, uint64_t id);
void tmill__warn_damage(tmill__diagnostics *diagnostics, const tmill_error *damage);

/* The diagnostics as a message to another process of this build, and adding such a message to one's own. No file holds
 * these bytes. Merging is false if the bytes are not sound. */
void tmill__diagnostics_pack(void *diagnostics, tmill__buffer *out);
bool tmill__diagnostics_merge(void *diagnostics, const tmill__buffer *packed);

/* Drops the counts of the kinds whose bits are set. TMILL_PAIRING_WARNINGS has the kinds that a location state gives.
 */
enum {
    TMILL_PAIRING_WARNINGS =
        ((1 << (TMILL_WARN_NEVER_LEFT + 1)) - (1 << TMILL_WARN_BACKWARDS)) | 1 << TMILL_WARN_STRAY_TIME
};
void tmill__diagnostics_forget(tmill__diagnostics *diagnostics, unsigned kinds);

/* Calls `callback` with a line for each damaged place, sorted, and then for each kind of warning that occurred. */
typedef void tmill__warning_callback(void *context, bool damage, const char *line);
tmill_status tmill__diagnostics_read(tmill__diagnostics *diagnostics, tmill__warning_callback *callback, void *context,
                                     tmill_error *err);

#endif
