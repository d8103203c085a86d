/* Waiting spreads: a rank is often late only because it waited itself. This follows each wait back to the first. */
#include "analysis/steps.h"

enum { MOST_LOOKED_AT = 32 }; /* of the late location's latest waits */

/* What a wait's location last had in common with the late one: a message the same way, or the same meeting. */
static uint64_t bond_of(const tmill__contact *contact) {
    const tmill__contact *other = contact->awaited;
    if (other && contact->begins <= TMILL_LATE_RECEIVER) return (uint64_t)(contact->begins + 1) << 32 | other->location;
    return other                                                                        ? other->channel
           : contact->kind >= TMILL_COLLECTIVE && contact->kind <= TMILL_THREAD_BARRIER ? contact->channel
                                                                                        : TMILL_NONE32;
}

bool tmill__visit_waits(const tmill__analysis *self, uint32_t location, tmill__wait_visitor *visit, void *context) {
    const tmill__location_ops *lane = &self->traffic.lanes[location];
    const tmill__waits *waits = &self->waits[location];
    tmill__map latest = {0}; /* bond -> the place of a contact */
    int64_t with_ranks = lane->has_init ? lane->init_end : lane->first, with_threads = lane->first;
    bool ok = true;
    for (uint32_t i = 0, next = 1; ok && next < waits->count; i++) {
        const tmill__contact *contact = &lane->contacts.at[i];
        const uint64_t bond = bond_of(contact);
        if (contact == waits->at[next].contact) {
            const tmill__wait *wait = &waits->at[next++];
            const uint32_t before = tmill__map_get(&latest, bond);
            int64_t in_step = contact->begins < TMILL_FIRST_THREAD_STATE ? with_ranks : with_threads;
            if (before != TMILL_ABSENT) in_step = TMILL_MAX(in_step, lane->contacts.at[before].leave);
            if (contact->kind == TMILL_ACQUIRE) in_step = contact->enter;
            ok = visit(context, wait, TMILL_MIN(in_step, tmill__wait_start(wait)));
        }
        if (contact->kind == TMILL_TEAM_BEGIN) with_threads = contact->leave;
        if (contact->flags & TMILL_JOINS_ALL) with_ranks = contact->leave;
        /* The other requests of the same call are no earlier meeting. */
        bool call_goes_on = next < waits->count && waits->at[next].contact->enter == contact->enter;
        ok = ok && (bond == TMILL_NONE32 || call_goes_on || tmill__map_put(&latest, bond, i));
    }
    tmill__map_free(&latest);
    return ok;
}

typedef struct {
    const tmill__waits *waits;
    size_t *near; /* by location: where its waits were last searched */
} searching;

static int64_t waited_until(const tmill__waits *waits, int64_t time, size_t *near) {
    const size_t at = *near = tmill__wait_before(waits, time, *near);
    int64_t begun = at + 1 < waits->count ? time - tmill__wait_start(&waits->at[at + 1]) : 0;
    return waits->at[at].total + TMILL_MAX(begun, 0);
}

/* If half of a wait or more is matched by extra waiting of the late one, it follows from that one's longest wait. */
static bool find_cause(void *context, const tmill__wait *wait, int64_t in_step) {
    const searching *self = context;
    const tmill__waits *own = &self->waits[wait->contact->location],
                       *late = &self->waits[wait->contact->awaited->location];
    size_t own_place = (size_t)(wait - own->at) - 1, *near = &self->near[wait->contact->awaited->location];
    const int64_t end = wait->end, own_waiting = wait[-1].total - waited_until(own, in_step, &own_place);
    const int64_t waited_before = waited_until(late, in_step, near);
    wait->contact->source = wait->contact;
    if (waited_until(late, end, near) - waited_before - own_waiting <
        tmill__wait_length(wait) - tmill__wait_length(wait) / 2)
        return true;
    int64_t longest = 0;
    for (size_t at = tmill__wait_before(late, end - 1, *near), left = MOST_LOOKED_AT; at && left; at--, left--) {
        int64_t length = tmill__overlap(tmill__wait_span(&late->at[at]), (tmill__span){in_step, end});
        if (!length) break;
        if (length > longest && tmill__state_of(&late->at[at]) != TMILL_IDLE)
            longest = length, wait->contact->source = late->at[at].contact;
    }
    return true;
}

bool tmill__find_sources(tmill__analysis *self) {
    searching search = {self->waits, calloc(self->trace->locations.count + 1, sizeof(size_t))};
    bool ok = search.near;
    for (uint32_t location = 0; ok && location < self->trace->locations.count; location++)
        ok = tmill__visit_waits(self, location, find_cause, &search);
    free(search.near);
    if (!ok) return false;
    /* A cause ends before its effect, so every chain has a first wait. */
    for (size_t location = 0; location < self->trace->locations.count; location++) {
        for (size_t i = 1; i < self->waits[location].count; i++) {
            tmill__contact *own = self->waits[location].at[i].contact, *first = own;
            while (first->source != first) first = first->source;
            while (own != first) {
                tmill__contact *next = own->source;
                own->source = first;
                own = next;
            }
        }
    }
    return true;
}
