/* Plans over random locations: each chunk is in exactly one task, in order, and each partition has one member. */
#include "support/check.h"

#include "engine/plan.h"

enum { MOST_LOCATIONS = 60, MOST_MEMBERS = 7 };

static void check_tasks(const tmill__plan *plan, const tmill__locations *locations) {
    size_t location = 0, task = 0;
    uint64_t chunk = 0; /* where the next slice must start, or 0 between locations */
    CHECK(plan->locations.count == locations->count);
    for (size_t i = 0; i < locations->count; i++) CHECK(plan->locations.at[i] == locations->at[i]);
    for (size_t p = 0; p < plan->partitions.count; p++) {
        CHECK(plan->partitions.at[p].first == task && task < plan->partitions.at[p].end);
        for (; task < plan->partitions.at[p].end; task++) {
            const tmill__planned_task *planned = &plan->tasks.at[task];
            CHECK(planned->partition == p && planned->first == location && planned->count > 0);
            if (!planned->end_chunk) {
                CHECK(!chunk && (planned->count == 1 || planned->estimated_bytes <= plan->task_bytes));
                location += planned->count;
                continue;
            }
            const tmill__location *sliced = locations->at[location];
            CHECK(planned->count == 1 && planned->first_chunk == (chunk ? chunk : sliced->first_chunk));
            CHECK(planned->first_chunk < planned->end_chunk && planned->end_chunk <= sliced->chunks);
            chunk = planned->end_chunk == sliced->chunks ? 0 : planned->end_chunk;
            location += !chunk;
        }
        CHECK(!chunk); /* no location spans two partitions */
    }
    CHECK(task == plan->tasks.count && location == locations->count);
}

static void check_shares(const tmill__plan *plan, unsigned members) {
    size_t taken[MOST_LOCATIONS + 1];
    unsigned takers[MOST_LOCATIONS] = {0};
    uint64_t least = UINT64_MAX, most = 0, largest = 0;
    for (unsigned rank = 0; rank < members; rank++) {
        const size_t count = tmill__plan_share(plan, rank, members, taken);
        uint64_t load = 0;
        CHECK(count <= plan->partitions.count);
        for (size_t i = 0; i < count; i++) {
            takers[taken[i]]++;
            load += plan->partitions.at[taken[i]].estimated_bytes;
            largest = TMILL_MAX(largest, plan->partitions.at[taken[i]].estimated_bytes);
        }
        least = TMILL_MIN(least, load);
        most = TMILL_MAX(most, load);
    }
    for (size_t p = 0; p < plan->partitions.count; p++) CHECK(takers[p] == 1);
    CHECK(most - least <= largest);
}

static void check_apart(const tmill__locations *locations) {
    tmill__plan plan = {.task_bytes = 1 << 20};
    CHECK(tmill__plan_add_partition(&plan, locations->at, locations->count, true));
    check_tasks(&plan, locations);
    CHECK(plan.partitions.count == (locations->count > 0));
    for (size_t i = 0; i < plan.tasks.count; i++) CHECK(plan.tasks.at[i].count == 1);
    tmill__plan_free(&plan);
}

int main(void) {
    tmill__location all[MOST_LOCATIONS];
    const tmill__location *pointers[MOST_LOCATIONS];
    for (unsigned round = 0; round < 1500; round++) {
        const tmill__locations locations = {pointers, draw() % (MOST_LOCATIONS + 1), MOST_LOCATIONS};
        const unsigned members = 1 + (unsigned)(draw() % MOST_MEMBERS);
        for (size_t i = 0; i < locations.count; i++) {
            all[i] = (tmill__location){.id = i, .estimated_bytes = draw_sized(28), .chunks = 1 + draw_sized(7)};
            if (draw() % 4 == 0) all[i].first_chunk = draw() % all[i].chunks;
            pointers[i] = &all[i];
        }
        tmill__plan plan = {.task_bytes = 1 + draw_sized(26)};
        CHECK(round % 3 == 0   ? tmill__plan_groups(&plan, &locations, draw_sized(30))
              : round % 3 == 1 ? tmill__plan_shares(&plan, &locations, members)
                               : tmill__plan_parts(&plan, &locations));
        check_tasks(&plan, &locations);
        check_shares(&plan, members);
        tmill__plan_free(&plan);
        check_apart(&locations);
    }
    return 0;
}
