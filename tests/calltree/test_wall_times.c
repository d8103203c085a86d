/* Wall times of random busy intervals, against a count of the busy locations at each tick. */
#include "support/check.h"

#include "calltree/profiler.h"

enum { MOST_LOCATIONS = 19, MOST_TICKS = 1 << 18 };

/* Adds to `busy` for each tick in an interval. Some intervals start before the one before has ended, as kernels do. */
static tmill__buffer draw_list(unsigned *busy, uint64_t ticks, uint64_t scale, unsigned gap_bits,
                               unsigned length_bits) {
    tmill__busy_list list = {0};
    const bool overlaps = draw() % 4 == 0;
    for (uint64_t tick = draw_sized(10), last = 0, end; (end = tick + draw_sized(length_bits)) <= ticks;
         tick += draw_sized(gap_bits)) {
        if (overlaps && draw() % 50 == 0) tick = draw() % (tick + 1);
        CHECK(TMILL_PUSH(list.waiting, (tmill__busy_interval){tick * scale, end * scale}));
        for (tick = TMILL_MAX(tick, last); tick < end; tick++) busy[tick]++;
        last = end;
        if (draw() % 40 == 0) tmill__busy_list_flush(&list, false);
    }
    tmill__busy_list_flush(&list, true);
    free(list.waiting.at);
    return list.bytes;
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
        for (size_t i = 0; i < trace.locations.count; i++) /* a long interval covers whole blocks */
            locations[i].busy =
                draw_list(busy, ticks, scale, is_long ? 4 : 8, 1 + (unsigned)(draw() % (is_long && i ? 5 : 12)));
        for (size_t tick = 0; tick < ticks; tick++) one += busy[tick] == 1, several += busy[tick] > 1;
        CHECK(tmill__profile_find_wall_times(&profile));
        CHECK(profile.one_active == one * scale && profile.several_active == several * scale);
    }
    return 0;
}
