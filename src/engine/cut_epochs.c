/* For one window of MPI, one origin and one target, the n-th post, start, complete and wait make an epoch. As with a
 * message, a copy leaves out all of an epoch that began before the selection or on a thread that is not selected.
 *
 * But one record names a whole group, and so belongs to an epoch with each member. Leaving it out spoils those too. So
 * records that share an epoch are united in a set, and a set is left out if any of its epochs is cut. */
#include "engine/cut_epochs.h"

#include "engine/pending.h"
#include "model/names.h"

typedef enum { POST, START, COMPLETE, WAIT, NO_STEP } epoch_step;

/* The four steps have the same kind of record, so the call's name decides. */
static epoch_step step_of(const tmill__defs *defs, uint64_t region) {
    static const char *const names[] = {"_win_post", "_win_start", "_win_complete", "_win_wait", "_win_test"};
    tmill__spare spare;
    const char *name = tmill__name(defs, TMILL_IS_REGION, region, spare);
    for (unsigned i = 0; i < TMILL_COUNT(names); i++)
        if (strcasestr(name, names[i])) return i < WAIT ? (epoch_step)i : WAIT;
    return NO_STEP;
}

static uint32_t count_at(const tmill__map *counts, uint64_t key) {
    const uint32_t count = tmill__map_get(counts, key);
    return count == TMILL_ABSENT ? 0 : count;
}

bool tmill__epochs_add(tmill__epochs *epochs, const tmill__trace *trace, const tmill__processes *processes,
                       const tmill__epoch_call *call) {
    const tmill__def_group *group = tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, call->group);
    const epoch_step step = step_of(&trace->defs, call->region);
    const uint32_t place = (uint32_t)epochs->records.count;
    if (!group || step == NO_STEP) return true;
    bool ok = call->early ||
              TMILL_PUSH(epochs->records, (tmill__epoch_record){call->record, place, call->selected, !call->selected});
    for (uint64_t i = 0; ok && i < group->count; i++) {
        const tmill__location *member = tmill__trace_location(trace, tmill__member_location(&trace->ranks, group, i));
        if (!member) continue;
        const uint64_t own = call->process, peer = processes->of[member->index];
        const uint64_t channel =
            tmill__pending_key(0, call->win, step == START || step == COMPLETE ? own << 32 | peer : peer << 32 | own);
        const uint32_t ordinal = count_at(&epochs->calls, channel + step) + 1;
        ok = tmill__map_put(&epochs->calls, channel + step, ordinal) &&
             (call->early
                  ? ordinal <= count_at(&epochs->early, channel) || tmill__map_put(&epochs->early, channel, ordinal)
                  : TMILL_PUSH(epochs->links, (tmill__epoch_link){channel, ordinal, place}));
    }
    return ok;
}

static tmill__epoch_record *root_of(tmill__epoch_record *records, uint32_t place) {
    while (records[place].parent != place) place = records[place].parent = records[records[place].parent].parent;
    return &records[place];
}

bool tmill__epochs_drop(tmill__epochs *epochs, tmill__edits *drops) {
    tmill__epoch_record *records = epochs->records.at;
    tmill__map member_of = {0}; /* epoch -> one of its records */
    bool ok = true;
    for (size_t i = 0; ok && i < epochs->links.count; i++) {
        const tmill__epoch_link *link = &epochs->links.at[i];
        const uint64_t epoch = link->channel + tmill__hash(link->ordinal);
        const uint32_t member = tmill__map_get(&member_of, epoch);
        tmill__epoch_record *own = root_of(records, link->record);
        tmill__epoch_record *other = member == TMILL_ABSENT ? own : root_of(records, member);
        other->spoiled |= own->spoiled || link->ordinal <= count_at(&epochs->early, link->channel);
        own->parent = other->parent;
        ok = tmill__map_put(&member_of, epoch, link->record);
    }
    tmill__map_free(&member_of);
    for (uint32_t i = 0; ok && i < epochs->records.count; i++)
        if (records[i].selected && root_of(records, i)->spoiled)
            ok = TMILL_PUSH(*drops, (tmill__edit){records[i].id, TMILL_DROP, 0});
    return ok;
}

void tmill__epochs_free(tmill__epochs *epochs) {
    tmill__map_free(&epochs->calls);
    tmill__map_free(&epochs->early);
    free(epochs->records.at);
    free(epochs->links.at);
}
