/* One run of a command: its options, its traces and its warnings. */
#ifndef TMILL_COMMANDS_SESSION_H
#define TMILL_COMMANDS_SESSION_H

#include "engine/scan.h"

enum { TMILL_MAX_OPTIONS = 32 }; /* of a command's own */

typedef struct tmill__command tmill__command;
typedef struct tmill__session tmill__session;

typedef enum { TMILL_LOG_NONE, TMILL_LOG_ERROR, TMILL_LOG_WARN, TMILL_LOG_INFO, TMILL_LOG_DEBUG } tmill__log_level;

typedef union tmill__option_value {
    uint64_t number; /* also the number of a choice */
    int64_t ns;
    double percent;
} tmill__option_value;

/* What the command line does around a command. The library has no front, because it never prints or catches signals. */
typedef struct tmill__front {
    void (*log)(tmill__session *session, tmill__log_level level, const char *line);
    void (*start_progress)(tmill__session *session);
    void (*before_stdout)(tmill__session *session);
    void (*catch_signals)(tmill__session *session); /* sets session->run.cancel */
} tmill__front;

typedef struct tmill__input {
    const char *path; /* as the user gave it */
    tmill__trace *trace;
    tmill__filter step_filter;  /* with --steps, a view of the session's filter that has this trace's window */
    tmill__selection selection; /* its `warnings` are all that is known of this trace before its events are read */
} tmill__input;

struct tmill__session {
    const tmill__command *command;
    const tmill__front *front; /* NULL in the library */

    /* The command's own options. A text is NULL if the option is absent, and empty for a flag. */
    const char *given[TMILL_MAX_OPTIONS];
    tmill__option_value values[TMILL_MAX_OPTIONS];
    char **operands;
    unsigned operand_count;

    /* The shared options. */
    tmill__open_options opening;
    tmill__filter filter;
    tmill__words location_ids; /* empty for all */
    bool force, threads_given;
    tmill__log_level level;

    const tmill__format *format; /* NULL to recognise it */
    tmill__trace *const *lent;   /* the library's open trace for each operand; NULL to open them */
    tmill__input *inputs;
    size_t input_count;
    tmill__trace *trace;               /* of the first input */
    const tmill__selection *selection; /* likewise */
    tmill__run run;                    /* likewise */

    tmill__pool warnings;     /* those that concern no trace */
    tmill__buffer text, json; /* the result, in the library */
    tmill_error err;
    bool wrong_usage; /* the failure in `err` lies in the arguments */
    bool warnings_logged;
    int exit_status; /* of a command that has a verdict, if it does not fail */
};

void tmill__session_start(tmill__session *session, const tmill__command *command, const tmill__front *front);
void tmill__session_end(tmill__session *session); /* accepts one of all zeros */

/* Each opens traces, applies the filters and warns of those that match nothing. A session calls one of them, once. */
tmill_status tmill__open_trace(tmill__session *session, const char *path);
tmill_status tmill__open_operands(tmill__session *session);

/* The run for the next pass over one of several inputs. */
tmill__run tmill__run_over_input(tmill__session *session, size_t input);

/* From here on a signal cancels the work, so that its output can be removed before the program ends. */
void tmill__catch_signals(tmill__session *session);

/* Writes and empties `text`. Only the command line may get here. */
tmill_status tmill__write_stdout(tmill__session *session, tmill__buffer *text);

/* Only the command line shows the log. What a user of the result must know is a warning instead. */
void tmill__log(tmill__session *session, tmill__log_level level, const char *format, ...) TMILL_PRINTF(3, 4);

/* Adds a warning to the result, and logs it at once. It concerns `input`, or no trace if that is NULL. */
tmill_status tmill__add_warning(tmill__session *session, tmill__input *input, const char *line);

/* Passes each warning of the result to `callback`. Where there are several traces, a line starts with its trace's path.
 */
typedef void tmill__line_callback(void *context, const char *line);
tmill_status tmill__read_warnings(tmill__session *session, tmill__line_callback *callback, void *context);

/* Adds those warnings to `lines`, for the viewer and the report. The context is the session. */
tmill_status tmill__keep_warnings(void *session, tmill__pool *lines);

/* Passes each line about what the result covers, as in engine/coverage.h, with the same labels. */
tmill_status tmill__read_coverage(tmill__session *session, tmill__line_callback *callback, void *context);

/* The warnings of the first input alone and without its path: first what was known before the events, then what reading
 * them found. */
void tmill__read_early_warnings(const tmill__session *session, tmill__line_callback *callback, void *context);
tmill_status tmill__read_event_warnings(tmill__trace *trace, tmill__line_callback *callback, void *context,
                                        tmill_error *err);

/* Logs one warning; and what reading the events found, unless that has been done. */
void tmill__log_warning(tmill__session *session, const tmill__input *input, const char *line);
tmill_status tmill__log_warnings(tmill__session *session);

/* Each fills in the error and yields TMILL_ERR_ARGUMENT. */
#define tmill__refuse(err, ...) tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET, __VA_ARGS__)
#define tmill__usage(session, ...)                                                                                     \
    ((session)->wrong_usage = true, (tmill_status)tmill__refuse(&(session)->err, __VA_ARGS__))

#endif
