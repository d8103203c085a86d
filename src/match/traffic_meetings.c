/* Channels to meetings. */
#include "match/traffic.h"

enum { FETCHED = 16 }; /* meetings at a time */

static size_t meeting_of(const tmill__traffic *traffic, const tmill__contact *contact) {
    return traffic->channels.at[contact->channel].size +
           (size_t)(contact->kind > TMILL_FINALIZE ? 0 : contact->ordinal);
}

/* Chains the contacts of each meeting. `size` is then the number of a channel's first meeting. */
static void chain_contacts(tmill__traffic *traffic, tmill__contact **heads) {
    for (size_t at = traffic->selection->trace->locations.count; at--;) {
        for (size_t i = traffic->lanes[at].contacts.count; i--;) {
            tmill__contact *contact = &traffic->lanes[at].contacts.at[i];
            tmill__contact **head = contact->channel == TMILL_NONE32 ? NULL : &heads[meeting_of(traffic, contact)];
            contact->next = head ? *head : NULL;
            if (head) *head = contact;
        }
    }
}

/* Members lie far apart. Following several chains side by side lets their cache misses overlap. */
static void fetch_members(tmill__contact *const *heads) {
    const tmill__contact *members[FETCHED];
    memcpy(members, heads, sizeof members);
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < FETCHED; i++) {
            if (!members[i]) continue;
            __builtin_prefetch(&members[i]->kind);
            members[i] = members[i]->next;
            more = true;
        }
    }
}

bool tmill__traffic_meet(tmill__traffic *traffic, tmill__meeting *meet, void *context) {
    tmill__channel *channels = traffic->channels.at;
    TMILL_ARRAY(tmill__contact *) members = {0};
    size_t meetings = 0;
    free(traffic->slots);
    traffic->slots = NULL;
    for (size_t i = 0; i < traffic->channels.count; i++) {
        meetings += channels[i].size;
        channels[i].size = (uint32_t)(meetings - channels[i].size);
    }
    tmill__contact **heads = meetings < UINT32_MAX ? calloc(meetings + FETCHED, sizeof(tmill__contact *)) : NULL;
    bool ok = heads;
    if (ok) chain_contacts(traffic, heads);
    for (size_t i = 0; ok && i < traffic->channels.count; i++) {
        const size_t first = channels[i].size, end = i + 1 < traffic->channels.count ? channels[i + 1].size : meetings;
        channels[i].size = (uint32_t)(end - first);
        for (size_t meeting = first; ok && meeting < end; meeting++) {
            if (meeting % FETCHED == 0) fetch_members(heads + meeting);
            members.count = 0;
            for (tmill__contact *member = heads[meeting]; ok && member; member = member->next)
                ok = TMILL_PUSH(members, member);
            for (size_t k = 0; k < members.count; k++) members.at[k]->awaited = NULL;
            ok = ok && (!members.count || meet(context, &channels[i], members.at, members.count));
        }
    }
    free(heads);
    free(members.at);
    return ok;
}
