/* Finding ids in events that their process never gave. Left alone, such an id would read as whatever has that number
 * once the processes' definitions are joined. The event is kept, with an id that reads as undefined, and closing
 * reports the first case. A thread remembers how many ids it has seen given, so it rarely takes a lock. */
#include "api/writer.h"

#include "model/names.h"

#include <inttypes.h>

static const uint32_t never_given = TMILL_NONE32 - 1;

uint64_t tmill__check_new_id(tmill_thread *thread, tmill__meaning space, uint64_t id) {
    tmill_process *process = thread->process;
    if (id == TMILL_NO_ID || tmill__has_chosen_ids(space)) return id;
    const tmill__builder *builder = tmill__recorder_begin_definitions(process->recorder);
    if (!builder) return id;
    memcpy(thread->given, builder->next_id, sizeof thread->given);
    tmill__recorder_end_definitions(process->recorder);
    if (id < thread->given[space]) return id;
    if (thread->wrong_id.found) return never_given;
    thread->wrong_id = (tmill__wrong_id){true, space, id};
    pthread_mutex_lock(&process->lock);
    if (!process->wrong_id.found) process->wrong_id = thread->wrong_id;
    pthread_mutex_unlock(&process->lock);
    return never_given;
}

void tmill__check_event_ids(tmill_thread *thread, unsigned kind, uint64_t *words) {
    for (tmill__fields at = tmill__fields_of(&tmill__events[kind], words); tmill__next_field(&at);)
        words[at.word] = tmill__checked_id(thread, tmill__field_space(&at), words[at.word]);
}

tmill_status tmill__report_wrong_id(tmill__wrong_id wrong, uint32_t process, tmill_error *err) {
    static const tmill__defs nothing;
    tmill__spare spare;
    if (!wrong.found) return TMILL_OK;
    return tmill__refuse(err,
                         "an event has an id that process %" PRIu32 " never gave (%s); it is stored as undefined, "
                         "and all else is recorded",
                         process, tmill__name(&nothing, wrong.space, wrong.id, spare));
}
