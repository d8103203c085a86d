/* Preloaded, it shows a program a machine with 2,048 CPUs. As in Linux, a mask that is too small for them is refused.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for the masks */
#include <errno.h>
#include <pthread.h>
#include <sched.h>

enum { CPUS = 2048 };

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
    if (size < CPUS / 8) {
        errno = EINVAL;
        return -1;
    }
    CPU_ZERO_S(size, cpus);
    for (size_t cpu = 0; cpu < CPUS; cpu++) CPU_SET_S(cpu, size, cpus);
    return 0;
}

int sched_getcpu(void) { return CPUS - 1; }

/* The threads stay on the CPUs that there really are. */
int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus) { return 0; }
