/* The typed calls for definitions. */
#include "api/writer.h"

static tmill__builder *begin(tmill_process *process) {
    return process ? tmill__recorder_begin_definitions(process->recorder) : NULL;
}

static tmill_id end(tmill_process *process, uint32_t id) {
    return tmill__recorder_end_definitions(process->recorder) ? id : TMILL_NO_ID;
}

tmill_id tmill_define_string(tmill_process *process, const char *text) {
    tmill__builder *builder = begin(process);
    return builder ? end(process, tmill__define_string(builder, text)) : TMILL_NO_ID;
}

tmill_id tmill_define_region(tmill_process *process, const char *name) {
    tmill__builder *builder = begin(process);
    if (!builder) return TMILL_NO_ID;
    return end(process, tmill__define_region(builder, name, NULL, TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER));
}

tmill_id tmill_define_attribute(tmill_process *process, const char *name, tmill_type type) {
    tmill__builder *builder = begin(process);
    return builder ? end(process, tmill__define_attribute(builder, name, NULL, (uint8_t)type)) : TMILL_NO_ID;
}

tmill_id tmill_define_metric(tmill_process *process, const char *name, const char *unit, tmill_type type) {
    tmill__builder *builder = begin(process);
    if (!builder) return TMILL_NO_ID;
    tmill__def_metric_member member = {.self = TMILL_NEW_ID,
                                       .name = tmill__define_string(builder, name),
                                       .description = TMILL_NONE32,
                                       .metric_type = TMILL_METRIC_TYPE_USER,
                                       .metric_mode = TMILL_METRIC_MODE_ABSOLUTE_POINT,
                                       .value_type = (uint8_t)type,
                                       .base = TMILL_BASE_DECIMAL};
    member.unit = tmill__define_string(builder, unit);
    return end(process, tmill__define_metric(builder, member, TMILL_OCCURRENCE_ASYNCHRONOUS));
}

tmill_id tmill_define_communicator(tmill_process *process, const char *name, uint32_t size, const uint32_t *members) {
    tmill__builder *builder = begin(process);
    if (!builder) return TMILL_NO_ID;
    if (size > TMILL_LONGEST_LIST) tmill__defs_refuse(builder->defs, TMILL_LIST_TOO_LONG);
    for (uint32_t rank = 0; rank < size && !builder->defs->failed; rank++)
        tmill__add_member(builder, members ? members[rank] : rank);
    return end(process, tmill__define_communicator(builder, name));
}
