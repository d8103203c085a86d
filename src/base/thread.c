#include "base/thread.h"

#include <sched.h>
#include <string.h>

/* Linux refuses a mask with fewer bits than the machine may have CPUs. It is built for at most 8,192. */
typedef cpu_set_t core_mask[8192 / CPU_SETSIZE];

unsigned tmill__usable_cores(void) {
    core_mask cores;
    return sched_getaffinity(0, sizeof cores, cores) ? 1 : (unsigned)CPU_COUNT_S(sizeof cores, cores);
}

/* Linux may leave a new thread on its parent's core for longer than a short job lasts. So it is moved, then let go. */
bool tmill__start_thread(pthread_t *thread, void *(*work)(void *context), void *context) {
    core_mask allowed, others;
    if (pthread_create(thread, NULL, work, context)) return false;
    const int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, allowed)) return true;
    memcpy(others, allowed, sizeof others);
    CPU_CLR_S((size_t)here, sizeof others, others);
    if (!pthread_setaffinity_np(*thread, sizeof others, others))
        pthread_setaffinity_np(*thread, sizeof allowed, allowed);
    return true;
}
