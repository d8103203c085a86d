/* Wall times of random busy intervals, against a count of the busy locations at each tick. */
#include "support/check.h"

#include "calltree/profiler.h"

enum { MOST_LOCATIONS = 19, TICKS = 4000 };

int main(void) {
    static tmill__trace trace;
    for (unsigned round = 0; round < 500; round++) {
        const uint64_t scale = 1 + draw_sized(52); /* so that gaps and lengths take every size */
        tmill__location_profile locations[MOST_LOCATIONS] = {0};
        tmill__profile profile = {.trace = &trace, .locations = locations};
        unsigned busy[TICKS] = {0};
        uint64_t one = 0, several = 0;
        trace.locations.count = draw() % (MOST_LOCATIONS + 1);
        for (size_t i = 0; i < trace.locations.count; i++) {
            tmill__busy_list list = {0};
            const unsigned longest_bits = 1 + (unsigned)(draw() % 12); /* a long interval covers whole blocks */
            for (uint64_t tick = draw_sized(10), end; (end = tick + draw_sized(longest_bits)) <= TICKS;
                 tick += draw_sized(8)) {
                if (tick < end) tmill__busy_list_add(&list, tick * scale, end * scale);
                while (tick < end) busy[tick++]++;
            }
            tmill__busy_list_flush(&list);
            locations[i].busy = list.bytes;
        }
        for (size_t tick = 0; tick < TICKS; tick++) one += busy[tick] == 1, several += busy[tick] > 1;
        CHECK(tmill__profile_find_wall_times(&profile));
        CHECK(profile.one_active == one * scale && profile.several_active == several * scale);
    }
    return 0;
}
