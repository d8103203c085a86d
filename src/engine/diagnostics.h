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
#define TMILL_NOTES(X) \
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
    X(CUT_TASKS, "tasks that were already running at --from, written without their group and end thread") \
    X(WINDOW_MISSED, "nothing happens between --from and --until") \
    X(WINDOW_MET, "") /* by some location, which silences the one before */
#define TMILL_AS_NOTE(kind, text) TMILL_NOTE_##kind,
typedef enum { TMILL_NOTES(TMILL_AS_NOTE) TMILL_NOTE_KINDS } tmill__note_kind;
/* clang-format on */

/* A count, and the first case: the least by location and then position. */
typedef struct tmill__tally {
    uint64_t count, location, position;
    char where[160];
} tmill__tally;

typedef struct tmill__notes {
    pthread_mutex_t lock;
    tmill__tally tallies[TMILL_NOTE_KINDS];
    tmill__map undefined[TMILL_SPACE_COUNT];
    tmill__map skipping; /* locations of which some events could not be read */
    tmill__pool damage;  /* one line for each place */
    bool failed;         /* memory ran out */
} tmill__notes;

void tmill__notes_init(tmill__notes *notes);
void tmill__notes_free(tmill__notes *notes);

/* The counts at one moment. Going back to them drops what a pass noted, where another pass notes the same again.
 * Undefined references stay, since each is noted only once. */
typedef struct tmill__notes_mark {
    tmill__tally tallies[TMILL_NOTE_KINDS];
} tmill__notes_mark;
tmill__notes_mark tmill__mark_notes(tmill__notes *notes);
void tmill__rewind_notes(tmill__notes *notes, const tmill__notes_mark *mark);

/* Adds `count` cases, which may be 0; the format says where the first of them is. */
void tmill__note(tmill__notes *notes, tmill__note_kind kind, uint64_t count, uint64_t location, uint64_t position,
                 const char *format, ...) TMILL_PRINTF(6, 7);

/* Whether a reader had to skip events of a location, so that they cannot be counted. */
void tmill__note_skips(tmill__notes *notes, uint64_t location);
bool tmill__notes_has_skips(tmill__notes *notes, uint64_t location);

/* Counts each distinct reference once. */
void tmill__note_undefined(tmill__notes *notes, tmill__meaning space, uint64_t id);
void tmill__note_damage(tmill__notes *notes, const tmill_error *damage);

/* The notes as bytes, and adding those to others. Merging is false if the bytes are not sound. */
void tmill__notes_pack(void *notes, tmill__buffer *out);
bool tmill__notes_merge(void *notes, const tmill__buffer *packed);

/* The same for the counts alone, of the kinds whose bits are set. Stored files hold the numbers of the kinds that a
 * walk notes, so those never change. */
enum { TMILL_WALK_NOTES = (1 << (TMILL_NOTE_NEVER_LEFT + 1)) - (1 << TMILL_NOTE_BACKWARDS) };
_Static_assert(TMILL_NOTE_BACKWARDS == 1 && TMILL_NOTE_NEVER_LEFT == 6, "add new kinds after these");
void tmill__notes_pack_tallies(const tmill__notes *notes, unsigned kinds, tmill__buffer *out);
void tmill__notes_merge_tallies(tmill__notes *notes, tmill__unpack *in);
void tmill__notes_forget(tmill__notes *notes, unsigned kinds);

/* And for the undefined references, which end with the bytes or at a 0. */
void tmill__notes_pack_undefined(const tmill__notes *notes, tmill__buffer *out);
void tmill__notes_merge_undefined(tmill__notes *notes, tmill__unpack *in);

/* Calls `say` with a line for each damaged place, sorted, and then for each kind that was noted. */
typedef void tmill__note_reader(void *context, bool damage, const char *line);
tmill_status tmill__notes_read(tmill__notes *notes, tmill__note_reader *say, void *context, tmill_error *err);

#endif
