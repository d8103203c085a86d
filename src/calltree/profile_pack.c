#include "calltree/profile_pack.h"

#include "base/unpack.h"

static void put(tmill__buffer *out, uint64_t value) { tmill__buffer_varint(out, value); }

static void pack_location(const tmill__location_profile *own, tmill__buffer *out) {
    put(out, own->visits.count);
    for (size_t i = 0; i < own->visits.count; i++) {
        const tmill__visits *visits = &own->visits.at[i];
        put(out, tmill__zigzag((int64_t)visits->node - (i ? visits[-1].node : 0)));
        put(out, visits->count);
        put(out, visits->exclusive);
        put(out, visits->inclusive - visits->exclusive);
        put(out, visits->min);
        put(out, visits->max);
    }
    put(out, own->measures.count);
    for (size_t i = 0; i < own->measures.count; i++) {
        put(out, own->measures.at[i].node);
        put(out, own->measures.at[i].measure);
        put(out, own->measures.at[i].value);
    }
    tmill__buffer_sized(out, own->busy.at, own->busy.count);
}

void tmill__profile_pack(const tmill__profile *profile, tmill__buffer *out) {
    out->failed |= profile->failed;
    put(out, profile->tree.nodes.count - 1);
    for (size_t i = 1; i < profile->tree.nodes.count; i++) {
        put(out, i - 1 - profile->tree.nodes.at[i].parent);
        put(out, profile->tree.nodes.at[i].region);
    }
    for (size_t i = 0, last = 0; i < profile->trace->locations.count; i++) {
        if (!profile->locations[i].visits.count && !profile->locations[i].measures.count) continue;
        put(out, i + 1 - last);
        last = i + 1;
        pack_location(&profile->locations[i], out);
    }
    put(out, 0);
    for (size_t paradigm = 0; paradigm < TMILL_IO_PARADIGMS; paradigm++) {
        const tmill__io_totals *io = &profile->io[paradigm];
        const uint64_t values[] = {io->count, paradigm, io->bytes, io->transfer_time, io->meta_time};
        for (size_t i = 0; io->count && i < TMILL_COUNT(values); i++) put(out, values[i]);
    }
    put(out, 0);
    /* By the order of the definitions, since that of the map depends on how it was filled. */
    const tmill__def_io_handle *handle = NULL;
    for (size_t next = 0; (handle = tmill__defs_next_distinct(&profile->trace->defs, TMILL_DEF_IO_HANDLE, &next));) {
        uint32_t bits = tmill__map_get(&profile->access, handle->self);
        if (bits && bits != TMILL_ABSENT) put(out, bits), put(out, handle->self);
    }
    put(out, 0);
    put(out, profile->has_wall_times);
    put(out, profile->one_active);
    put(out, profile->several_active);
}

static bool merge_location(tmill__profile *profile, uint32_t location, const uint32_t *nodes, size_t last_node,
                           tmill__unpack *in) {
    tmill__location_profile *own = &profile->locations[location];
    size_t count = tmill__take_count(in);
    if (own->visits.at) return false; /* a location is in one part only */
    if (!(own->visits.at = tmill__arena_take(&profile->arena, count * sizeof *own->visits.at))) return false;
    for (uint64_t node = 0; count && !in->bad; count--) {
        node += (uint64_t)tmill__unzigzag(tmill__take_varint(in));
        if (node > last_node) return false;
        tmill__visits visits = {.node = nodes[node], .location = location, .count = tmill__take_varint(in)};
        visits.exclusive = tmill__take_varint(in);
        visits.inclusive = visits.exclusive + tmill__take_varint(in);
        visits.min = tmill__take_varint(in);
        visits.max = tmill__take_varint(in);
        own->visits.at[own->visits.count++] = visits;
    }
    for (count = tmill__take_count(in); count && !in->bad; count--) {
        tmill__measure measure = {.node = nodes[tmill__take_at_most(in, last_node)], .location = location};
        measure.measure = (uint32_t)tmill__take_at_most(in, tmill__counter_measure(profile->counters.count, 0) - 1);
        measure.value = tmill__take_varint(in);
        if (!TMILL_PUSH(own->measures, measure)) return false;
    }
    tmill__unpack busy = tmill__take_sized(in);
    if (busy.at < busy.end) tmill__buffer_add(&own->busy, busy.at, tmill__unpack_left(&busy));
    return !own->busy.failed;
}

bool tmill__profile_merge(tmill__profile *profile, const void *bytes, size_t size) {
    tmill__unpack in = tmill__unpack_of(bytes, size);
    size_t count = tmill__take_count(&in), locations = profile->trace->locations.count;
    uint32_t *nodes = calloc(count + 1, sizeof *nodes);
    bool ok = nodes;
    for (size_t i = 1; ok && i <= count; i++) {
        uint32_t parent = nodes[i - 1 - tmill__take_at_most(&in, i - 1)];
        nodes[i] = tmill__profile_child(profile, parent, (uint32_t)tmill__take_at_most(&in, TMILL_NONE32));
    }
    for (size_t last = 0, step; ok && (step = tmill__take_at_most(&in, locations - last));) {
        last += step;
        ok = merge_location(profile, (uint32_t)last - 1, nodes, count, &in);
    }
    free(nodes);
    for (uint64_t operations; (operations = tmill__take_varint(&in));) {
        tmill__io_totals *io = &profile->io[tmill__take_at_most(&in, TMILL_IO_PARADIGMS - 1)];
        io->count += operations;
        io->bytes += tmill__take_varint(&in);
        io->transfer_time += tmill__take_varint(&in);
        io->meta_time += tmill__take_varint(&in);
    }
    for (uint64_t bits; (bits = tmill__take_varint(&in));)
        tmill__profile_add_access(profile, tmill__take_varint(&in), (unsigned)bits);
    profile->has_wall_times = tmill__take_varint(&in);
    profile->one_active = tmill__take_varint(&in);
    profile->several_active = tmill__take_varint(&in);
    return ok && !in.bad && !profile->failed;
}
