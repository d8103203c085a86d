/* Prints all that the public reading API gives: dump TRACE SALVAGE. The exit status is the library's. */
#include <tracemill/reader.h>

#include <inttypes.h>
#include <stdio.h>

static void print_value(const tmill_value *value) {
    printf(" %s%s=", value->is_attribute ? "@" : "", value->name);
    if (value->type == TMILL_VALUE_UNSIGNED) printf("%" PRIu64, value->number.as_unsigned);
    if (value->type == TMILL_VALUE_SIGNED) printf("%" PRId64, value->number.as_signed);
    if (value->type == TMILL_VALUE_REAL) printf("%g", value->number.as_real);
    if (value->text) printf(":%s", value->text);
}

static void print_warning(void *context, const char *line) { printf("warning: %s\n", line); }

int main(int argc, char **argv) {
    tmill_reader *reader = NULL;
    tmill_events *events = NULL;
    tmill_calls *calls = NULL;
    const tmill_event *event = NULL;
    const tmill_call *call = NULL;
    tmill_error err;
    if (argc != 3) return 100;
    tmill_status status =
        tmill_reader_open(argv[1], (const char *[]){*argv[2] == '1' ? "salvage" : NULL, NULL}, &reader, &err);
    if (!status) status = tmill_events_open(reader, TMILL_ALL_LOCATIONS, &events, &err);
    while (!status && !(status = tmill_events_next(events, &event, &err)) && event) {
        printf("%" PRId64 " %" PRIu64 " %s", event->time, event->location->id, event->kind);
        for (size_t i = 0; i < event->value_count; i++) print_value(tmill_event_value(event, i));
        putchar('\n');
    }
    if (!status) status = tmill_calls_open(reader, TMILL_ALL_LOCATIONS, &calls, NULL);
    while (!status && !(status = tmill_calls_next(calls, &call, &err)) && call)
        printf("call %" PRIu64 " %" PRIu64 " %s %" PRId64 " %" PRId64 " %" PRId64 " %s\n", call->location->id,
               call->depth, call->name, call->start, call->end, call->exclusive, call->left ? "left" : "open");
    if (!status) status = tmill_reader_warnings(reader, print_warning, NULL, &err);
    if (status) fprintf(stderr, "%s: %" PRIu64 ": %s\n", err.file, err.offset, err.message);
    tmill_calls_close(calls);
    tmill_events_close(events);
    tmill_reader_close(reader);
    return (int)status;
}
