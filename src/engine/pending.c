#include "engine/pending.h"

bool tmill__pending_add(tmill__pending *pending, uint64_t key, const tmill__operation *operation) {
    uint32_t slot = pending->free_slot;
    if (pending->count < pending->slots.count)
        pending->free_slot = pending->slots.at[slot].link;
    else if (TMILL_RESERVE(pending->slots, 1))
        slot = (uint32_t)pending->slots.count++;
    else
        return false;
    pending->count++;
    pending->slots.at[slot] = *operation;
    pending->slots.at[slot].order = ++pending->added;
    pending->slots.at[slot].link = tmill__map_get(&pending->latest, key);
    return tmill__map_put(&pending->latest, key, slot);
}

const tmill__operation *tmill__pending_take(tmill__pending *pending, uint64_t key) {
    uint32_t slot = tmill__map_get(&pending->latest, key);
    if (slot == TMILL_ABSENT) return NULL;
    tmill__operation *operation = &pending->slots.at[slot];
    tmill__map_remove(&pending->latest, key);
    if (operation->link != TMILL_ABSENT) tmill__map_put(&pending->latest, key, operation->link); /* in its old room */
    operation->order = 0;
    operation->link = pending->free_slot;
    pending->free_slot = slot;
    pending->count--;
    return operation;
}

static int by_order(const void *a, const void *b) {
    return TMILL_ORDER(((const tmill__operation *)a)->order - 1, ((const tmill__operation *)b)->order - 1);
}

const tmill__operation *tmill__pending_drain(tmill__pending *pending, size_t *count) {
    *count = pending->count;
    if (*count) qsort(pending->slots.at, pending->slots.count, sizeof *pending->slots.at, by_order);
    pending->count = pending->slots.count = 0;
    tmill__map_free(&pending->latest);
    return pending->slots.at;
}

void tmill__pending_free(void *state) {
    tmill__pending *pending = state;
    free(pending->slots.at);
    tmill__map_free(&pending->latest);
}
