/* Tables of communicators, windows, files and messages, and the names that tell them apart in the trace. */
#include "tracer/mpi/wrappers/wrappers.h"

#include <inttypes.h>
#include <stdio.h>

void *mpi_find_handle(mpi_handles *in, uint64_t key) {
    mpi_lock();
    uint32_t place = tmill__map_get(&in->places, key);
    void *item = place == TMILL_ABSENT ? NULL : in->items.at[place];
    mpi_unlock();
    return item;
}

void mpi_drop_handle(mpi_handles *in, uint64_t key) {
    mpi_lock();
    uint32_t place = tmill__map_get(&in->places, key);
    if (place != TMILL_ABSENT) {
        free(in->items.at[place]);
        tmill__map_remove(&in->places, key);
        (void)TMILL_PUSH(in->unused, place); /* without memory, the place is just not used again */
    }
    mpi_unlock();
}

void *mpi_keep_handle(mpi_handles *in, uint64_t key, void *item) {
    mpi_drop_handle(in, key);
    mpi_lock();
    uint32_t place = in->unused.count ? in->unused.at[--in->unused.count] : (uint32_t)in->items.count;
    bool kept = item && TMILL_EXTEND(in->items, (size_t)place + 1) && tmill__map_put(&in->places, key, place);
    if (kept) in->items.at[place] = item;
    mpi_unlock();
    if (!kept) free(item);
    return kept ? item : NULL;
}

/* The reader joins the definitions of the ranks by their content, so two duplicates of a communicator need different
 * names, and all members must find the same ones. They do so without a message by counting: all create the
 * communicators that have one parent and the same members in the same order. */
uint32_t mpi_numbered_name(const char *kind, uint32_t parent, uint32_t group, uint32_t other_group) {
    static tmill__map counts;
    char name[64];
    uint64_t key = tmill__hash_bytes((uint32_t[]){parent, group, other_group}, 3 * sizeof(uint32_t));
    mpi_lock();
    uint32_t before = tmill__map_get(&counts, key), count = before == TMILL_ABSENT ? 1 : before + 1;
    tmill__map_put(&counts, key, count);
    mpi_unlock();
    snprintf(name, sizeof name, "%s %" PRIu32, kind, count);
    return tmill__tracer_string(name);
}
