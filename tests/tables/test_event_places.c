/* The events of a set of kinds are found alike with and without vector code. */
#include "support/check.h"

#include "tables/event_places.h"

enum { MOST = 300 };

/* About `share` of 16 events have a kind in the set. */
static void check_batch(uint32_t count, unsigned share) {
    const uint8_t wanted[] = {(uint8_t)(draw() % 128), (uint8_t)(draw() % 128)};
    uint8_t kinds[MOST];
    tmill__kind_set set = {0};
    tmill__event_places places = {0};
    for (size_t i = 0; i < sizeof wanted; i++) tmill__kind_set_add(&set, wanted[i]);
    for (uint32_t i = 0; i < count; i++) kinds[i] = draw() % 16 < share ? wanted[draw() % 2] : (uint8_t)draw();
    CHECK(tmill__find_events(&places, &(tmill__batch){.count = count, .kind = kinds}, &set));
    size_t found = 0;
    for (uint32_t i = 0; i < count; i++)
        if (memchr(wanted, kinds[i], sizeof wanted)) CHECK(found < places.count && places.at[found++] == i);
    CHECK(found == places.count);
    free(places.at);
}

int main(void) {
    for (int portable = 0; portable < 2; portable++) {
        if (portable) setenv("TRACEMILL_PORTABLE", "1", 1);
        for (uint32_t count = 0; count <= MOST; count++)
            for (unsigned share = 0; share <= 16; share++) check_batch(count, share);
    }
    return 0;
}
