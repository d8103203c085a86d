/* The typed calls for definitions. */
#include "api/writer.h"

tmill_id tmill__process_define(tmill_process *process, unsigned kind, void *record, const char *const *texts) {
    if (!process || !tmill__recorder_is_running(process->recorder)) return TMILL_NO_ID;
    uint64_t *words = record;
    bool is_new = false;
    /* The lock is held until the recorder has it, so that no thread uses the id in a block that is written first. */
    pthread_mutex_lock(&process->lock);
    bool ok = tmill__catalogue_add(&process->catalogue, kind, words, texts, &is_new);
    if (ok && is_new) tmill__recorder_define(process->recorder, kind, record, texts);
    pthread_mutex_unlock(&process->lock);
    if (!ok) tmill__recorder_no_memory(process->recorder);
    bool has_id = tmill__record_space(&tmill__definitions[kind]) != (tmill__meaning)TMILL_SPACE_COUNT;
    return ok && has_id && words[0] < TMILL_NO_ID ? (tmill_id)words[0] : TMILL_NO_ID;
}

tmill_id tmill_define_string(tmill_process *process, const char *text) {
    if (!text) text = "";
    return tmill__process_define(process, TMILL_DEF_STRING, &(tmill__def_string){0}, &text);
}

tmill_id tmill_define_region(tmill_process *process, const char *name) {
    tmill_id string = tmill_define_string(process, name);
    tmill__def_region region = {.name = string,
                                .description = TMILL_NONE32,
                                .source_file = TMILL_NONE32,
                                .canonical_name = string,
                                .region_role = TMILL_ROLE_FUNCTION,
                                .paradigm = TMILL_PARADIGM_USER};
    return tmill__process_define(process, TMILL_DEF_REGION, &region, NULL);
}

tmill_id tmill_define_attribute(tmill_process *process, const char *name, tmill_type type) {
    tmill__def_attribute attribute = {0, tmill_define_string(process, name), (uint8_t)type, TMILL_NONE32};
    return tmill__process_define(process, TMILL_DEF_ATTRIBUTE, &attribute, NULL);
}

tmill_id tmill_define_metric(tmill_process *process, const char *name, const char *unit, tmill_type type) {
    tmill__def_metric_member member = {.name = tmill_define_string(process, name),
                                       .description = TMILL_NONE32,
                                       .metric_type = TMILL_METRIC_TYPE_USER,
                                       .metric_mode = TMILL_METRIC_MODE_ABSOLUTE_POINT,
                                       .value_type = (uint8_t)type,
                                       .base = TMILL_BASE_DECIMAL};
    member.unit = tmill_define_string(process, unit);
    uint64_t class_of_one[] = {0, 1, TMILL_OCCURRENCE_ASYNCHRONOUS, TMILL_RECORDER_CPU,
                               tmill__process_define(process, TMILL_DEF_METRIC_MEMBER, &member, NULL)};
    return tmill__process_define(process, TMILL_DEF_METRIC_CLASS, class_of_one, NULL);
}

tmill_id tmill_define_communicator(tmill_process *process, const char *name, uint32_t size, const uint32_t *members) {
    if (!process) return TMILL_NO_ID;
    tmill__def_group *group = malloc(sizeof *group + (size_t)size * sizeof *group->items);
    if (!group) {
        tmill__recorder_no_memory(process->recorder);
        return TMILL_NO_ID;
    }
    *group = (tmill__def_group){.name = tmill_define_string(process, ""),
                                .count = size,
                                .group_type = TMILL_GROUP_TYPE_COMM_GROUP,
                                .paradigm = TMILL_PARADIGM_MPI};
    for (uint32_t rank = 0; rank < size; rank++) group->items[rank] = members ? members[rank] : rank;
    tmill__def_comm comm = {.name = tmill_define_string(process, name), .parent = TMILL_NONE32};
    comm.group = tmill__process_define(process, TMILL_DEF_GROUP, group, NULL);
    free(group);
    return tmill__process_define(process, TMILL_DEF_COMM, &comm, NULL);
}
