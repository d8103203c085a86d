/* Recorders with global ids, read back as one trace. */
#include "support/check.h"

#include "formats/registry/formats.h"
#include "formats/tmill/archive.h"
#include "record/recorder.h"

#include <unistd.h>

static char folder[] = "recorder-XXXXXX";

static tmill__recorder *record_call(uint64_t location, uint64_t start) {
    tmill__recorder *recorder = NULL;
    tmill__track *track = NULL, *second = NULL;
    CHECK(tmill__recorder_open(&(tmill__recorder_options){.folder = folder}, &recorder, NULL) == TMILL_OK);
    CHECK(tmill__track_open(recorder, location, &track, NULL) == TMILL_OK);
    CHECK(tmill__track_open(recorder, location, &second, NULL) == TMILL_ERR_ARGUMENT);
    tmill__track_edge(track, TMILL_EV_ENTER, start, 1);
    tmill__track_edge(track, TMILL_EV_LEAVE, start + 100, 1);
    tmill__track_close(track);
    return recorder;
}

static void check_call(tmill__trace *trace, uint64_t location, uint32_t region, uint64_t start, uint64_t end) {
    tmill__range range = {.location = tmill__trace_location(trace, location), .end = 1};
    tmill__batch batch = {0};
    tmill_error err;
    void *cursor = NULL;
    CHECK(range.location && tmill__batch_reset(&batch, 8));
    CHECK(trace->format->seek(trace, &range, &cursor, &err) == TMILL_OK);
    CHECK(trace->format->next(cursor, &batch, &err) == TMILL_OK && batch.count == 2);
    CHECK(batch.ref[0] == region && batch.time[0] == start && batch.time[1] == end);
    trace->format->close_cursor(cursor);
    tmill__batch_free(&batch);
}

static void remove_parts(void) {
    tmill__buffer paths = {0};
    CHECK(tmill__list_parts(folder, &paths, NULL) == TMILL_OK);
    for (size_t at = 0; at < paths.count; at += strlen(paths.at + at) + 1) CHECK(!unlink(paths.at + at));
    free(paths.at);
}

static void mappings_hold_for_earlier_events_and_a_second_run_is_refused(void) {
    tmill__recorder *first = record_call(0, 1000), *second = record_call(7, 1000);
    tmill__trace *trace = NULL;
    tmill_error err;
    tmill__recorder_define(first, TMILL_DEF_STRING, &(tmill__def_string){.self = 4}, (const char *[]){"four"});
    tmill__recorder_map(second, 7, TMILL_IS_REGION, 1, 9);
    tmill__recorder_clock_offset(second, 7, (tmill__clock_offset){1000, -50});
    tmill__recorder_clock_offset(second, 7, (tmill__clock_offset){1000, 999}); /* dropped */
    tmill__recorder_clock_offset(second, 7, (tmill__clock_offset){1100, -40});
    CHECK(tmill__recorder_close(first, NULL) == TMILL_OK && tmill__recorder_close(second, NULL) == TMILL_OK);
    CHECK(tmill__trace_open(folder, &(tmill__open_options){0}, &trace, &err) == TMILL_OK);
    CHECK(trace->clock.offset == 950 && !strcmp(tmill__defs_string(&trace->defs, 4), "four"));
    check_call(trace, 0, 1, 1000, 1100);
    check_call(trace, 7, 9, 950, 1060);
    tmill__trace_close(trace);

    CHECK(tmill__recorder_close(record_call(7, 5000), NULL) == TMILL_OK);
    CHECK(tmill__trace_open(folder, &(tmill__open_options){0}, &trace, &err) == TMILL_ERR_FORMAT);
    CHECK(strstr(err.message, "same location"));
    remove_parts();
}

static void a_slow_clock_widens_the_lossy_bound(void) {
    const tmill__def_clock_properties microseconds = {1000000, 0, 0, TMILL_NONE64};
    tmill__trace *trace = NULL;
    tmill_error err;
    setenv("TRACEMILL_MAX_ERROR", "10ns", 1);
    tmill__recorder *recorder = record_call(0, 1000);
    tmill__recorder_define(recorder, TMILL_DEF_CLOCK_PROPERTIES, &microseconds, NULL);
    CHECK(tmill__recorder_close(recorder, NULL) == TMILL_OK);
    CHECK(tmill__trace_open(folder, &(tmill__open_options){0}, &trace, &err) == TMILL_OK);
    CHECK(trace->max_error_ns == 10000);
    tmill__trace_close(trace);
    remove_parts();
}

int main(void) {
    CHECK(!clearenv() && mkdtemp(folder)); /* the settings of whoever runs this stay out */
    mappings_hold_for_earlier_events_and_a_second_run_is_refused();
    a_slow_clock_widens_the_lossy_bound();
    return rmdir(folder);
}
