/* Translates OTF 1's processes into locations, and its process groups into communicators. OTF 1 calls a thread or a GPU
 * stream a process too, and gives it a parent. So each process without a parent becomes a location group, which holds
 * its descendants; a GPU stream gets a location group of its own. */
#include "formats/otf1/model.h"

#include <stdio.h>

static otf1_process *find(const otf1_model *model, uint64_t id) {
    uint32_t place = tmill__id_map_get(&model->place_of, id);
    return place < model->processes.count ? &model->processes.at[place] : NULL;
}

static void add(otf1_model *model, uint64_t id) {
    otf1_record record;
    char name[32];
    if (find(model, id)) return;
    if (!tmill__otf1_find(model->archive, OTF1_PROCESS_ID, id, &record) || !record.value[1]) {
        record.value[1] = (uint64_t)snprintf(name, sizeof name, "Process %u", (unsigned)id);
        record.text[1] = name;
    }
    otf1_process process = {(uint32_t)id, (uint32_t)record.value[2],
                            tmill__define_sized_string(&model->builder, record.text[1], record.value[1]), (uint32_t)id};
    model->defs->failed |= !TMILL_PUSH(model->processes, process) ||
                           !tmill__id_map_put(&model->place_of, id, (uint32_t)model->processes.count - 1);
}

static otf1_process *parent_of(const otf1_model *model, const otf1_process *process) {
    return process->parent ? find(model, process->parent) : NULL;
}

/* Sets each process's root. A link to a parent is cut once it is followed, so the time is linear and cycles end. */
static void find_roots(otf1_model *model) {
    TMILL_ARRAY(otf1_process *) path = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        otf1_process *top = &model->processes.at[i];
        for (otf1_process *parent; (parent = parent_of(model, top)); top = parent) {
            top->parent = 0;
            model->defs->failed |= !TMILL_PUSH(path, top);
        }
        while (path.count) path.at[--path.count]->root = top->root;
    }
    free(path.at);
}

static int roots_first(const void *left, const void *right) {
    const otf1_process *a = left, *b = right;
    int order = TMILL_ORDER(a->root != a->id, b->root != b->id);
    return order ? order : TMILL_ORDER(a->id, b->id);
}

static void list_processes(otf1_model *model) {
    const otf1_archive *archive = model->archive;
    otf1_record record;
    uint64_t member = 0;
    for (size_t line = 0; tmill__otf1_next_defining(archive, OTF1_DEF_PROCESS, &line, &record);)
        add(model, record.value[0]);
    for (size_t i = 0; i < archive->members.count; i++) add(model, archive->members.at[i].process);
    for (size_t line = 0; tmill__otf1_next_defining(archive, OTF1_DEF_GROUP, &line, &record);)
        while (tmill__otf1_next_item(&record.text[1], &member)) add(model, member);
    find_roots(model);
    if (model->processes.count) qsort(model->processes.at, model->processes.count, sizeof(otf1_process), roots_first);
    for (uint32_t i = 0; i < model->processes.count; i++)
        model->defs->failed |= !tmill__id_map_put(&model->place_of, model->processes.at[i].id, i);
}

/* The processes that a hint calls GPU streams, by themselves or through a group. */
static bool find_gpus(const otf1_archive *archive, tmill__map *gpus) {
    tmill__map hints = {0}, seen = {0};
    otf1_record record, group;
    uint64_t item = 0;
    bool ok = true;
    for (size_t line = 0; tmill__otf1_next_defining(archive, OTF1_DEF_HINTS, &line, &record);)
        while (tmill__otf1_next_item(&record.text[1], &item))
            if (item == OTF1_IS_GPU) ok &= tmill__map_put(&hints, record.value[0], 0);
    for (size_t line = 0; line < archive->lines.count; line++) {
        if (archive->lines.at[line].kind != OTF1_DEF_HINTS_OF) continue;
        tmill__otf1_line(archive, line, &record);
        uint64_t id = record.value[0];
        if (tmill__map_get(&hints, record.value[1]) == TMILL_ABSENT || tmill__map_get(&seen, id) != TMILL_ABSENT)
            continue;
        ok &= tmill__map_put(&seen, id, 0) && tmill__map_put(gpus, id, 0);
        if (tmill__map_get(&archive->defined[OTF1_PROCESS_ID], id) != TMILL_ABSENT ||
            !tmill__otf1_find(archive, OTF1_GROUP_ID, id, &group))
            continue;
        while (tmill__otf1_next_item(&group.text[1], &item)) ok &= tmill__map_put(gpus, item, 0);
    }
    tmill__map_free(&hints);
    tmill__map_free(&seen);
    return ok;
}

static void add_locations(otf1_model *model) {
    tmill__map gpus = {0};
    uint32_t machine = tmill__define_machine(&model->builder);
    model->defs->failed |= !find_gpus(model->archive, &gpus);
    for (size_t i = 0; i < model->processes.count; i++) {
        const otf1_process *process = &model->processes.at[i];
        const char *name = tmill__defs_string(model->defs, process->name);
        bool root = process->root == process->id;
        bool gpu = tmill__map_get(&gpus, process->id) != TMILL_ABSENT || (!root && name && strstr(name, "CUDA["));
        tmill__def_location_group group = {
            process->id, process->name, gpu ? TMILL_LOCATION_GROUP_TYPE_ACCELERATOR : TMILL_LOCATION_GROUP_TYPE_PROCESS,
            machine, root ? TMILL_NONE32 : process->root};
        tmill__def_location location = {process->id, process->name,
                                        gpu ? TMILL_LOCATION_TYPE_ACCELERATOR_STREAM : TMILL_LOCATION_TYPE_CPU_THREAD,
                                        TMILL_NONE64, gpu ? process->id : process->root};
        if (root || gpu) tmill__defs_add(model->defs, TMILL_DEF_LOCATION_GROUP, &group);
        tmill__defs_add(model->defs, TMILL_DEF_LOCATION, &location);
    }
    tmill__map_free(&gpus);
}

/* Takes the ranks that the builder has gathered. A group without members stands for each process alone. */
static void add_communicator(otf1_model *model, uint64_t id, uint64_t name) {
    uint64_t type = model->builder.members.count ? TMILL_GROUP_TYPE_COMM_GROUP : TMILL_GROUP_TYPE_COMM_SELF;
    tmill__define_group(&model->builder,
                        (tmill__def_group){id, name, .group_type = type, .paradigm = TMILL_PARADIGM_MPI});
    tmill__defs_add(model->defs, TMILL_DEF_COMM, &(tmill__def_comm){id, name, .group = id, .parent = TMILL_NONE32});
    tmill__defs_add(model->defs, TMILL_DEF_RMA_WIN, &(tmill__def_rma_win){id, name, .comm = id});
}

static void add_communicators(otf1_model *model) {
    tmill__builder *builder = &model->builder;
    uint64_t name = tmill__define_string(builder, "All processes"), member = 0;
    otf1_record record;
    for (size_t i = 0; i < model->processes.count; i++) tmill__add_member(builder, model->processes.at[i].id);
    tmill__define_group(builder, (tmill__def_group){tmill__otf1_unused_id(model, OTF1_GROUP_ID, &model->last_group),
                                                    name, .group_type = TMILL_GROUP_TYPE_COMM_LOCATIONS,
                                                    .paradigm = TMILL_PARADIGM_MPI});
    for (size_t line = 0;
         !model->defs->failed && tmill__otf1_next_defining(model->archive, OTF1_DEF_GROUP, &line, &record);) {
        for (uint32_t rank = 0; tmill__otf1_next_item(&record.text[1], &member); rank++) {
            tmill__add_member(builder, tmill__id_map_get(&model->place_of, member));
            model->defs->failed |= !tmill__map_put(&model->ranks, record.value[0] << 32 | member, rank);
        }
        add_communicator(model, record.value[0],
                         tmill__define_sized_string(&model->builder, record.text[2], record.value[2]));
    }
    for (size_t i = 0; i < model->processes.count; i++) tmill__add_member(builder, i);
    model->world = tmill__otf1_unused_id(model, OTF1_GROUP_ID, &model->last_group);
    add_communicator(model, model->world, name);
}

void tmill__otf1_add_processes(otf1_model *model) {
    list_processes(model);
    add_locations(model);
    add_communicators(model);
}

uint32_t tmill__otf1_rank(const otf1_model *model, uint32_t group, uint32_t process, uint32_t own) {
    if (group == model->world) return tmill__id_map_get(&model->place_of, process);
    uint32_t rank = tmill__map_get(&model->ranks, (uint64_t)group << 32 | process);
    if (rank != TMILL_ABSENT) return rank;
    const otf1_process *peer = find(model, process), *self = find(model, own);
    const tmill__def_group *about = tmill__defs_find(model->defs, TMILL_DEF_GROUP, group);
    if (!peer || !self || !about) return TMILL_NONE32;
    if (about->group_type == TMILL_GROUP_TYPE_COMM_SELF) return peer->root == self->root ? 0 : TMILL_NONE32;
    return tmill__map_get(&model->ranks, (uint64_t)group << 32 | peer->root);
}
