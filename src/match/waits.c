#include "match/waits.h"

/* The end of a contact's wait less its start, which is not above 0 if it did not wait. */
static int64_t length_of(const tmill__contact *contact) {
    if (!contact->awaited || !(contact->flags & TMILL_CAN_WAIT)) return 0;
    /* A send that is over before its receive is posted did not need it. */
    if (contact->begins == TMILL_LATE_RECEIVER &&
        (contact->awaited->enter >= contact->leave || contact->awaited->flags & TMILL_POSTED_EARLIER))
        return 0;
    int64_t length = TMILL_MIN(contact->awaited->enter, contact->leave) - contact->enter;
    return contact->kind == TMILL_THREAD_BARRIER && length > 0 ? length - (int64_t)contact->bytes : length;
}

/* A call that completes several requests waits for the latest, and for no receiver if a sender is late. */
static bool outweighs(const tmill__contact *a, const tmill__contact *b) {
    bool a_yields = a->begins == TMILL_LATE_RECEIVER, b_yields = b->begins == TMILL_LATE_RECEIVER;
    return a_yields != b_yields ? b_yields : length_of(a) > length_of(b);
}

static bool list_lane(tmill__traffic *traffic, const tmill__location_ops *lane, tmill__waits *waits) {
    tmill__contact *contacts = lane->contacts.at;
    int64_t free_since = traffic->has_start_up ? TMILL_MAX(lane->first, traffic->started) : lane->first;
    if (!TMILL_PUSH(*waits, (tmill__wait){0})) return false;
    for (size_t first = 0, end = 0; first < lane->contacts.count; first = end) {
        tmill__contact *chosen = NULL;
        for (; end < lane->contacts.count && contacts[end].enter == contacts[first].enter &&
               contacts[end].leave == contacts[first].leave;
             end++)
            if (length_of(&contacts[end]) > 0 && (!chosen || outweighs(&contacts[end], chosen)))
                chosen = &contacts[end];
        if (!chosen) continue;
        int64_t until = TMILL_MIN(chosen->awaited->enter, chosen->leave),
                length = TMILL_MIN(length_of(chosen), until - free_since);
        traffic->gaps[TMILL_GAP_START_UP_WAITS] +=
            traffic->has_start_up && chosen->begins != TMILL_IDLE && until - length_of(chosen) < traffic->started;
        if (length <= 0) continue;
        int64_t total = waits->at[waits->count - 1].total + length;
        if (!TMILL_PUSH(*waits, (tmill__wait){chosen, until, total})) return false;
        free_since = until;
    }
    TMILL_FIT(*waits);
    return true;
}

tmill__waits *tmill__list_waits(tmill__traffic *traffic) {
    size_t locations = traffic->selection->trace->locations.count;
    tmill__waits *waits = calloc(locations + 1, sizeof *waits);
    for (size_t i = 0; waits && i < locations; i++)
        if (!list_lane(traffic, &traffic->lanes[i], &waits[i])) return tmill__waits_free(waits, locations), NULL;
    return waits;
}

void tmill__waits_free(tmill__waits *waits, size_t locations) {
    for (size_t i = 0; waits && i < locations; i++) free(waits[i].at);
    free(waits);
}

size_t tmill__wait_before(const tmill__waits *waits, int64_t time, size_t near) {
    size_t low = near, high = near + 1;
    for (size_t step = 1; low && waits->at[low].end > time; step *= 2) high = low, low -= TMILL_MIN(step, low);
    for (size_t step = 1; high < waits->count && waits->at[high].end <= time; step *= 2)
        low = high, high = TMILL_MIN(high + step, waits->count);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(waits->at[middle].end <= time ? &low : &high) = middle;
    }
    return low;
}

int64_t tmill__waited_at(const tmill__waits *waits, const tmill__contact *contact, size_t *near) {
    if (!contact->awaited) return 0;
    *near = tmill__wait_before(waits, TMILL_MIN(contact->awaited->enter, contact->leave), *near);
    return waits->at[*near].contact == contact ? tmill__wait_length(&waits->at[*near]) : 0;
}
