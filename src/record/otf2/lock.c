#include "record/otf2/archive.h"

#include <sched.h>

static atomic_flag taken = ATOMIC_FLAG_INIT;
static _Thread_local unsigned depth;

void tmill__otf2_lock(void) {
    tmill__otf2_hide();
    if (depth++) return;
    while (atomic_flag_test_and_set(&taken)) sched_yield();
}

void tmill__otf2_unlock(void) {
    if (!--depth) atomic_flag_clear(&taken);
    tmill__otf2_show();
}
