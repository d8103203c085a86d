/* Wall times of random busy intervals, against a count of the busy locations at each tick. */
#include "support/check.h"

#include "calltree/profiler.h"

enum { MOST_LOCATIONS = 19, MOST_TICKS = 1 << 18 };

static size_t dropped; /* intervals that lay within a cover */

/* Adds to `busy` for each tick in an interval. Some intervals start before the one before has ended, as kernels do. */
static void draw_list(tmill__profiler *profiler, tmill__buffer *bytes, unsigned *busy, uint64_t ticks, uint64_t scale,
                      unsigned gap_bits, unsigned length_bits) {
    tmill__busy_list list = {0};
    const bool overlaps = draw() % 4 == 0;
    uint64_t busy_time = 0;
    for (uint64_t tick = draw_sized(10), start = 0, last = 0, end; (end = tick + draw_sized(length_bits)) <= ticks;
         tick += draw_sized(gap_bits)) {
        start = overlaps && draw() % 50 == 0 ? start + draw() % (tick - start + 1) : tick;
        CHECK(TMILL_PUSH(list.waiting, (tmill__busy_interval){start * scale, end * scale}));
        const size_t count = list.waiting.count;
        tmill__cover_drop_intervals(&profiler->cover, &list, count - 1);
        dropped += count - list.waiting.count;
        for (tick = TMILL_MAX(start, last); tick < end; tick++) busy[tick]++, busy_time += scale;
        last = end;
        if (draw() % 40 == 0) tmill__busy_list_flush(&list, false);
    }
    tmill__busy_list_flush(&list, true);
    free(list.waiting.at);
    *bytes = list.bytes;
    if (bytes->count) tmill__cover_add_list(profiler, bytes, (tmill__busy_interval){list.start, list.end}, busy_time);
}

int main(void) {
    static tmill__trace trace;
    static unsigned busy[MOST_TICKS];
    for (unsigned round = 0; round < 520; round++) {
        const bool is_long = round >= 500; /* enough to be shared among threads */
        const unsigned tick_bits = is_long ? 18 : 12;
        const uint64_t ticks = ((uint64_t)1 << tick_bits) - 1;
        const uint64_t scale = round % 4 ? 1 + draw_sized(64 - tick_bits) : UINT64_MAX / ticks; /* for every size */
        tmill__location_profile locations[MOST_LOCATIONS] = {0};
        tmill__profile profile = {.trace = &trace, .locations = locations, .threads = round % 9};
        uint64_t one = 0, several = 0;
        memset(busy, 0, ticks * sizeof *busy);
        trace.locations.count = is_long ? 2 + draw() % 5 : draw() % (MOST_LOCATIONS + 1);
        tmill__profiler profiler;
        CHECK(tmill__profiler_init(&profiler, &profile, NULL, (tmill__profile_options){0}));
        profiler.cover.begun = round % 3 == 0;             /* so that it never gets ready */
        for (size_t i = 0; i < trace.locations.count; i++) /* a long interval covers whole blocks */
            draw_list(&profiler, &locations[i].busy, busy, ticks, scale, is_long || round % 2 ? 4 : 8,
                      1 + (unsigned)(draw() % (is_long && i ? 5 : 12)));
        tmill__profiler_free(&profiler);
        for (size_t tick = 0; tick < ticks; tick++) one += busy[tick] == 1, several += busy[tick] > 1;
        CHECK(tmill__profile_find_wall_times(&profile));
        CHECK(profile.one_active == one * scale && profile.several_active == several * scale);
    }
    CHECK(dropped > 1000);
    return 0;
}
