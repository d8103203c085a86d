#include "match/flows.h"

#include "match/traffic.h"

typedef struct {
    uint32_t channel, ordinal; /* the first plus 1, or 0 */
} message_end;

typedef struct {
    message_end *ends;
    size_t count;
} lane_ends;

struct tmill__flows {
    tmill__traffic traffic; /* the first member, so that it can be cast back */
    lane_ends *lanes;
    size_t lane_count;
    uint64_t *first; /* by channel */
};

static bool make_room(lane_ends *own, const tmill__location_ops *lane) {
    for (size_t i = 0; i < lane->contacts.count; i++) own->count += lane->contacts.at[i].record != TMILL_NONE32;
    return !own->count || (own->ends = calloc(own->count, sizeof *own->ends));
}

/* Keeps the place of each end, and lets the process's contacts go. */
static bool keep_ends(tmill__traffic *traffic, const tmill__process *process) {
    tmill__flows *flows = (tmill__flows *)traffic;
    const tmill__location *const *members = traffic->processes.members + process->first;
    for (uint32_t i = 0; i < process->count; i++)
        if (!make_room(&flows->lanes[members[i]->index], &traffic->lanes[members[i]->index])) return false;
    for (uint32_t i = 0; i < process->count; i++) {
        const tmill__location_ops *lane = &traffic->lanes[members[i]->index];
        for (size_t k = 0; k < lane->contacts.count; k++) {
            const tmill__contact *contact = &lane->contacts.at[k];
            const tmill__contact *drawn = contact->kind == TMILL_SEND      ? contact
                                          : contact->kind == TMILL_RECEIVE ? contact->done
                                                                           : NULL;
            if (drawn && drawn->record != TMILL_NONE32)
                flows->lanes[drawn->location].ends[drawn->record] =
                    (message_end){contact->channel + 1, contact->ordinal};
        }
    }
    for (uint32_t i = 0; i < process->count; i++) {
        free(traffic->lanes[members[i]->index].contacts.at);
        traffic->lanes[members[i]->index] = (tmill__location_ops){0};
    }
    return true;
}

static int by_channel(const void *a, const void *b, void *channels) {
    return tmill__channel_order((tmill__channel *)channels + *(const uint32_t *)a,
                                (tmill__channel *)channels + *(const uint32_t *)b);
}

static bool number_messages(tmill__flows *flows) {
    tmill__channel *channels = flows->traffic.channels.at;
    size_t count = flows->traffic.channels.count;
    uint32_t *order = calloc(count + 1, sizeof *order);
    flows->first = order ? calloc(count + 1, sizeof *flows->first) : NULL;
    for (uint32_t i = 0; flows->first && i < count; i++) order[i] = i;
    if (flows->first) qsort_r(order, count, sizeof *order, by_channel, channels);
    for (uint64_t i = 0, next = 1; flows->first && i < count; i++) {
        flows->first[order[i]] = next;
        next += TMILL_MIN(channels[order[i]].sent, channels[order[i]].received);
    }
    free(order);
    return flows->first;
}

tmill_status tmill__find_flows(const tmill__run *run, tmill__flows **out, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    tmill__flows *flows = calloc(1, sizeof *flows);
    size_t place = 0;
    *out = NULL;
    if (!flows || !(flows->lanes = calloc(trace->locations.count + 1, sizeof *flows->lanes)))
        return free(flows), tmill__no_memory(err);
    flows->lane_count = trace->locations.count;
    flows->traffic.numbered = keep_ends;
    tmill_status status = tmill__defs_next(&trace->defs, TMILL_DEF_COMM, &place)
                              ? tmill__traffic_read(run, false, &flows->traffic, err)
                              : TMILL_OK;
    if (status == TMILL_OK && !number_messages(flows)) status = tmill__no_memory(err);
    if (status != TMILL_OK) return tmill__flows_free(flows), status;
    *out = flows;
    return TMILL_OK;
}

void tmill__flows_free(tmill__flows *flows) {
    if (!flows) return;
    for (size_t i = 0; i < flows->lane_count; i++) free(flows->lanes[i].ends);
    tmill__traffic_free(&flows->traffic);
    free(flows->lanes);
    free(flows->first);
    free(flows);
}

uint64_t tmill__flow_of(const tmill__flows *flows, const tmill__location *location, uint64_t n) {
    const lane_ends *own = &flows->lanes[location->index];
    if (n >= own->count || !own->ends[n].channel) return 0;
    const message_end *end = &own->ends[n];
    const tmill__channel *channel = &flows->traffic.channels.at[end->channel - 1];
    return end->ordinal < TMILL_MIN(channel->sent, channel->received) ? flows->first[end->channel - 1] + end->ordinal
                                                                      : 0;
}
