/* What the parts of pallas_print share. Times are nanoseconds on the trace's clock. */
#ifndef TMILL_COMPAT_PALLAS_PRINT_PALLAS_PRINT_H
#define TMILL_COMPAT_PALLAS_PRINT_PALLAS_PRINT_H

#include "commands/session.h"

enum { CLI_PALLAS_TIME_COLUMNS = 21 };

typedef enum { PRINT_EVENTS, PRINT_FOLDED, PRINT_STRETCHES, PRINT_CALLS, PRINT_INTERVALS, PRINT_TREE } cli_pallas_form;

typedef struct cli_pallas {
    tmill__session *session;
    cli_pallas_form form;
    bool times, durations, by_thread, folds_sequences, folds_loops;
    uint64_t intervals;
    int64_t first, last; /* of the whole trace, for intervals */
    tmill__buffer out;
    tmill_status status; /* of writing */
} cli_pallas;

typedef struct cli_pallas_share {
    uint32_t region;
    int64_t time;
} cli_pallas_share;

/* One location's calls so far. All zeros, then tmill__pairer_start(). */
typedef struct cli_pallas_thread {
    cli_pallas *print;
    tmill__pairer pairer;
    bool started;
    int64_t now, since; /* the latest time, and the latest at which the stack changed */
    int64_t duration;   /* of the call that the latest event ended, or -1 */
    uint64_t interval;
    TMILL_ARRAY(cli_pallas_share) shares; /* of the present interval */
    tmill__map share_of;
} cli_pallas_thread;

/* Writes the text so far if there is enough of it. False once there is no point in going on. */
bool cli_pallas_pass(cli_pallas *print);

/* text.c: parts of a line. */
void cli_pallas_time(cli_pallas *print, int64_t time); /* as a column */
void cli_pallas_blank(cli_pallas *print, size_t columns);
void cli_pallas_name(cli_pallas *print, tmill__meaning space, uint64_t id, size_t columns);
void cli_pallas_event(cli_pallas *print, const tmill__location *location, const tmill__event *event); /* ends it */
void cli_pallas_thread_heading(cli_pallas *print, const tmill__location *location);

/* calls.c: follows the calls, and prints the forms that are made of them. */
tmill_status cli_pallas_follow(cli_pallas_thread *thread, const tmill__event *event);
void cli_pallas_finish(cli_pallas_thread *thread);
void cli_pallas_thread_free(cli_pallas_thread *thread);

/* tree.c */
tmill_status cli_pallas_trees(cli_pallas *print, const tmill__locations *chosen);

#endif
