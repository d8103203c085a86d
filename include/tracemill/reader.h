/* tracemill/reader.h: read a trace of any supported format.
 *
 * An open trace may be shared by any number of threads; use each cursor from one thread at a time. Text is as the trace
 * stores it, so it may not be UTF-8. Times are nanoseconds since the trace's clock offset. Untidy traces follow the
 * rules in docs/commands.md. */
#ifndef TRACEMILL_READER_H
#define TRACEMILL_READER_H

#include <tracemill/error.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". */
TMILL_API const char *tmill_version(void);

typedef struct tmill_reader tmill_reader;

/* Opens the trace at `path`, its main file or its folder. On success the caller ends *out with tmill_reader_close(),
 * after its cursors. On failure *out is NULL. Neither argument is kept. `options` is NULL, or a list that ends with
 * NULL:
 *
 *   "salvage"              read all that is sound in a damaged trace, and report the rest as warnings
 *   "clock-resolution=N"   ticks per second, in place of the trace's own */
TMILL_API tmill_status tmill_reader_open(const char *path, const char *const *options, tmill_reader **out,
                                         tmill_error *err);
TMILL_API void tmill_reader_close(tmill_reader *reader); /* accepts NULL */

/* The format's name, such as "otf2". */
TMILL_API const char *tmill_reader_format(const tmill_reader *reader);

/* Calls `callback` with one line for each damaged place and each kind of oddity that cursors have met. No cursor may be
 * running meanwhile. */
TMILL_API tmill_status tmill_reader_warnings(tmill_reader *reader, void (*callback)(void *context, const char *line),
                                             void *context, tmill_error *err);

/* The structs below belong to the library, and later releases may add members at their ends, and values to
 * their enums. */

typedef struct tmill_location {
    uint64_t id;        /* the trace's own */
    const char *thread; /* its name */
    const char *group;  /* the name of its process */
} tmill_location;

/* Locations are numbered from 0, by rising id. One past the end gives NULL. Valid until the reader is closed. */
TMILL_API size_t tmill_reader_location_count(const tmill_reader *reader);
TMILL_API const tmill_location *tmill_reader_location(const tmill_reader *reader, size_t number);

typedef enum tmill_value_type {
    TMILL_VALUE_UNSIGNED = 0,
    TMILL_VALUE_SIGNED = 1,
    TMILL_VALUE_REAL = 2
} tmill_value_type;

/* A field of an event, one of its samples, or one of its attributes. */
typedef struct tmill_value {
    const char *name; /* of the field, as `tracemill print` shows it; of the metric; or of the attribute */
    bool is_attribute;
    tmill_value_type type;
    union {
        uint64_t as_unsigned;
        int64_t as_signed;
        double as_real;
    } number;
    const char *text; /* the name that a reference or an enumerated number stands for; otherwise NULL */
} tmill_value;

typedef struct tmill_event {
    const tmill_location *location;
    int64_t time;
    const char *kind; /* as `tracemill print` shows it, such as "mpi_send" */
    size_t value_count;
} tmill_event;

/* A value of an event that a cursor gave, and not of a copy: its fields, then its attributes. NULL past the end. Valid
 * until another value is asked for, and no longer than the event. */
TMILL_API const tmill_value *tmill_event_value(const tmill_event *event, size_t number);

typedef struct tmill_call {
    const tmill_location *location;
    const char *name;
    uint64_t depth; /* from 1 */
    int64_t start, end, exclusive;
    bool left; /* if not, it ends at the location's last event */
} tmill_call;

#define TMILL_ALL_LOCATIONS SIZE_MAX

/* The events of one location, or those of all merged by time. */
typedef struct tmill_events tmill_events;
TMILL_API tmill_status tmill_events_open(tmill_reader *reader, size_t location, tmill_events **out, tmill_error *err);

/* *event is NULL after the last one, and after a failure. It is valid until the next call on this cursor. */
TMILL_API tmill_status tmill_events_next(tmill_events *events, const tmill_event **event, tmill_error *err);
TMILL_API void tmill_events_close(tmill_events *events); /* accepts NULL */

/* The calls of one location, or of all, one location after another. They come in the order they end. */
typedef struct tmill_calls tmill_calls;
TMILL_API tmill_status tmill_calls_open(tmill_reader *reader, size_t location, tmill_calls **out, tmill_error *err);

/* *call is NULL after the last one, and after a failure. It is valid until the next call on this cursor. */
TMILL_API tmill_status tmill_calls_next(tmill_calls *calls, const tmill_call **call, tmill_error *err);
TMILL_API void tmill_calls_close(tmill_calls *calls); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
