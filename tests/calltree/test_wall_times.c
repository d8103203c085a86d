/* Wall times of random busy intervals, against a count of the busy locations at each tick. */
#include "support/check.h"

#include "calltree/profiler.h"

enum { MOST_LOCATIONS = 19, TICKS = 400 };

int main(void) {
    static tmill__trace trace;
    for (unsigned round = 0; round < 3000; round++) {
        const uint64_t scale = 1 + draw_sized(55); /* so that gaps and lengths take every size */
        tmill__location_profile locations[MOST_LOCATIONS] = {0};
        tmill__profile profile = {.trace = &trace, .locations = locations};
        unsigned busy[TICKS] = {0};
        uint64_t one = 0, several = 0;
        trace.locations.count = draw() % (MOST_LOCATIONS + 1);
        for (size_t i = 0; i < trace.locations.count; i++) {
            tmill__busy_list list = {0};
            for (uint64_t tick = draw_sized(10), end; (end = tick + draw_sized(6)) <= TICKS; tick += draw_sized(8)) {
                list.start = tick * scale;
                list.end = end * scale;
                tmill__busy_list_flush(&list);
                while (tick < end) busy[tick++]++;
            }
            locations[i].busy = list.bytes;
        }
        for (size_t tick = 0; tick < TICKS; tick++) one += busy[tick] == 1, several += busy[tick] > 1;
        CHECK(tmill__profile_find_wall_times(&profile));
        CHECK(profile.one_active == one * scale && profile.several_active == several * scale);
    }
    return 0;
}
