#include "model/ranks.h"

#include "model/names.h"

static const tmill__def_group *world_of(const tmill__ranks *ranks, const tmill__def_group *group) {
    uint32_t place = tmill__map_get(&ranks->world_of, group->self);
    return place == TMILL_ABSENT ? NULL : tmill__defs_at(ranks->defs, place);
}

static uint64_t item(const tmill__def_group *group, uint64_t position) {
    return group && position < group->count ? group->items[position] : TMILL_NONE64;
}

uint64_t tmill__member_location(const tmill__ranks *ranks, const tmill__def_group *group, uint64_t position) {
    uint64_t member = item(group, position);
    return group->group_type == TMILL_GROUP_TYPE_COMM_GROUP ? item(world_of(ranks, group), member) : member;
}

static uint64_t side_key(const tmill__defs *defs, uint64_t group, uint64_t location_id) {
    const tmill__def_location *location = tmill__defs_find(defs, TMILL_DEF_LOCATION, location_id);
    return group << 32 | (location ? tmill__process_of(defs, location) : TMILL_NONE32);
}

/* A paradigm may have several COMM_LOCATIONS groups: a group takes the last one before it, or else the first. */
static bool find_worlds(tmill__ranks *ranks) {
    uint32_t worlds[UINT8_MAX + 1];
    const tmill__def_group *group = NULL;
    memset(worlds, 0xff, sizeof worlds);
    for (size_t next = 0; (group = tmill__defs_next(ranks->defs, TMILL_DEF_GROUP, &next));) {
        uint32_t *world = &worlds[group->paradigm & UINT8_MAX];
        if (group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS && *world == TMILL_ABSENT) *world = (uint32_t)next - 1;
    }
    for (size_t next = 0; (group = tmill__defs_next(ranks->defs, TMILL_DEF_GROUP, &next));) {
        uint32_t *world = &worlds[group->paradigm & UINT8_MAX];
        if (group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS)
            *world = (uint32_t)next - 1;
        else if (*world != TMILL_ABSENT && !tmill__map_put(&ranks->world_of, group->self, *world))
            return false;
    }
    return true;
}

static bool add_side(tmill__ranks *ranks, uint64_t id, tmill__map *added) {
    const tmill__def_group *group = tmill__defs_find(ranks->defs, TMILL_DEF_GROUP, id);
    if (!group || tmill__map_get(added, id) != TMILL_ABSENT) return true;
    for (uint64_t i = 0; i < group->count; i++)
        if (!tmill__map_put(&ranks->sides, side_key(ranks->defs, id, tmill__member_location(ranks, group, i)), 0))
            return false;
    return tmill__map_put(added, id, 0);
}

bool tmill__ranks_build(tmill__ranks *ranks, const tmill__defs *defs) {
    tmill__map added = {0};
    const tmill__def_inter_comm *inter = NULL;
    *ranks = (tmill__ranks){.defs = defs};
    bool ok = find_worlds(ranks);
    for (size_t next = 0; ok && (inter = tmill__defs_next(defs, TMILL_DEF_INTER_COMM, &next));)
        ok = add_side(ranks, inter->group_a, &added) && add_side(ranks, inter->group_b, &added);
    tmill__map_free(&added);
    return ok;
}

void tmill__ranks_free(tmill__ranks *ranks) {
    tmill__map_free(&ranks->world_of);
    tmill__map_free(&ranks->sides);
}

static bool is_on_side(const tmill__ranks *ranks, uint64_t group, uint64_t own) {
    return tmill__map_get(&ranks->sides, side_key(ranks->defs, group, own)) != TMILL_ABSENT;
}

/* The group that ranks in `comm` count in: for an inter-communicator, the side that `own` is not on. */
static uint64_t peer_group(const tmill__ranks *ranks, uint64_t comm, uint64_t own) {
    const tmill__def_comm *plain = tmill__defs_find(ranks->defs, TMILL_DEF_COMM, comm);
    if (plain) return plain->group;
    const tmill__def_inter_comm *inter = tmill__defs_find(ranks->defs, TMILL_DEF_INTER_COMM, comm);
    if (!inter) return TMILL_NONE32;
    if (is_on_side(ranks, inter->group_a, own)) return inter->group_b;
    if (is_on_side(ranks, inter->group_b, own)) return inter->group_a;
    /* A side of type COMM_SELF lists nobody. */
    const tmill__def_group *a = tmill__defs_find(ranks->defs, TMILL_DEF_GROUP, inter->group_a);
    return a && a->group_type == TMILL_GROUP_TYPE_COMM_SELF ? inter->group_b : inter->group_a;
}

uint64_t tmill__rank_location(const tmill__ranks *ranks, uint64_t comm, uint64_t rank, uint64_t own) {
    if (rank == TMILL_ROOT_SELF) return own;
    if (rank == TMILL_NONE32) return TMILL_NONE64; /* the root of most collectives */
    const tmill__def_group *group = tmill__defs_find(ranks->defs, TMILL_DEF_GROUP, peer_group(ranks, comm, own));
    if (!group) return TMILL_NONE64;
    if (group->group_type == TMILL_GROUP_TYPE_COMM_SELF) {
        bool intra = tmill__defs_find(ranks->defs, TMILL_DEF_COMM, comm);
        return rank == 0 && intra ? own : TMILL_NONE64;
    }
    if (group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && group->group_flags & TMILL_GROUP_FLAG_GLOBAL_MEMBERS)
        return item(world_of(ranks, group), rank);
    bool lists_locations = group->group_type == TMILL_GROUP_TYPE_COMM_GROUP ||
                           group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS ||
                           group->group_type == TMILL_GROUP_TYPE_LOCATIONS;
    return lists_locations ? tmill__member_location(ranks, group, rank) : TMILL_NONE64;
}

uint64_t tmill__window_comm(const tmill__defs *defs, uint64_t window) {
    const tmill__def_rma_win *win = tmill__defs_find(defs, TMILL_DEF_RMA_WIN, window);
    return win ? win->comm : TMILL_NONE32;
}
