/* Prints the bytes that a trace's messages carry, and the call on each location that spent most time in itself.
 *
 *   cc longest-call.c $(pkg-config --cflags --libs tracemill) -o longest-call && ./longest-call TRACE */
#include <tracemill/reader.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static tmill_status print_bytes_sent(tmill_reader *reader, tmill_error *err) {
    tmill_events *events = NULL;
    const tmill_event *event = NULL;
    uint64_t bytes = 0;
    tmill_status status = tmill_events_open(reader, TMILL_ALL_LOCATIONS, &events, err);
    while (status == TMILL_OK && (status = tmill_events_next(events, &event, err)) == TMILL_OK && event) {
        if (strcmp(event->kind, "mpi_send") != 0 && strcmp(event->kind, "mpi_isend") != 0) continue;
        for (size_t i = 0; i < event->value_count; i++) {
            const tmill_value *value = tmill_event_value(event, i);
            if (!value->is_attribute && !strcmp(value->name, "msg_length")) bytes += value->number.as_unsigned;
        }
    }
    tmill_events_close(events);
    if (status == TMILL_OK) printf("%" PRIu64 " bytes sent\n", bytes);
    return status;
}

static tmill_status print_longest_call(tmill_reader *reader, size_t number, tmill_error *err) {
    const tmill_location *location = tmill_reader_location(reader, number);
    tmill_calls *calls = NULL;
    const tmill_call *call = NULL;
    char name[256] = "";
    int64_t longest = -1;
    tmill_status status = tmill_calls_open(reader, number, &calls, err);
    while (status == TMILL_OK && (status = tmill_calls_next(calls, &call, err)) == TMILL_OK && call) {
        if (call->exclusive <= longest) continue;
        longest = call->exclusive;
        snprintf(name, sizeof name, "%s", call->name);
    }
    tmill_calls_close(calls);
    if (longest >= 0) printf("%s, %s: %s, %" PRId64 " ns\n", location->group, location->thread, name, longest);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: longest-call TRACE\n", stderr), 2;
    tmill_reader *reader = NULL;
    tmill_error err;
    tmill_status status = tmill_reader_open(argv[1], NULL, &reader, &err);
    if (status == TMILL_OK) status = print_bytes_sent(reader, &err);
    for (size_t i = 0; status == TMILL_OK && i < tmill_reader_location_count(reader); i++)
        status = print_longest_call(reader, i, &err);
    if (status != TMILL_OK) fprintf(stderr, "%s: %s\n", err.file, err.message);
    tmill_reader_close(reader);
    return status != TMILL_OK;
}
