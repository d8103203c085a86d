/* The calls of OpenMP tasks that were suspended. Such a call is in pieces, each of which a job sees as an enter and a
 * leave on one thread (task_stacks.h). This tells a job that counts calls which pieces belong together. */
#ifndef TMILL_ENGINE_TASK_PIECES_H
#define TMILL_ENGINE_TASK_PIECES_H

#include "engine/selection.h"

typedef struct tmill__task_piece {
    uint64_t start, end; /* ticks */
    uint32_t region;
    uint32_t location;              /* its index */
    uint32_t first, previous, next; /* pieces of the same call; the last two may be TMILL_ABSENT */
} tmill__task_piece;

/* Those of one location. */
typedef struct tmill__task_pieces {
    tmill__task_piece *all;      /* of its process, as the pieces number each other */
    TMILL_ARRAY(uint32_t) ended; /* its own, in the order of their leaves */
    bool is_known, owns_all;
} tmill__task_pieces;

/* The first call for a process in which a task was suspended reads all its threads once more, and the trace keeps the
 * result. Ask only about a location that switches tasks. Safe from any thread. */
tmill_status tmill__find_task_pieces(tmill__trace *trace, const tmill__location *location,
                                     const tmill__task_pieces **out, tmill_error *err);
void tmill__free_task_pieces(tmill__trace *trace);

/* Whether the events that were read so far may hold any. */
bool tmill__may_have_task_pieces(tmill__trace *trace);

bool tmill__selects_piece(const tmill__selection *selection, const tmill__task_piece *piece);

/* Whether an earlier piece of the same call is selected. The call counts where its first selected piece is. */
bool tmill__piece_resumes_call(const tmill__selection *selection, const tmill__task_pieces *pieces,
                               const tmill__task_piece *piece);

/* The selected time of this piece and the later ones of its call, in ticks. */
uint64_t tmill__time_of_pieces(const tmill__selection *selection, const tmill__task_pieces *pieces,
                               const tmill__task_piece *piece);

/* Follows a location's calls as they end. All zeros finds no piece. */
typedef struct tmill__piece_cursor {
    const tmill__task_pieces *pieces;
    size_t next;
} tmill__piece_cursor;

/* The piece that the next selected call to end is, or NULL if that is a whole call. Its times are as the window cuts
 * them, in nanoseconds if `in_ns`. */
const tmill__task_piece *tmill__take_piece(tmill__piece_cursor *cursor, const tmill__selection *selection,
                                           uint32_t region, uint64_t start, uint64_t end, bool in_ns);

#endif
