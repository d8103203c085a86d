/* Reading the monotonic clock cheaply.
 *
 * Two readings were a third of what recording a call costs. Where the kernel itself keeps time by the processor's
 * counter, a thread reads the clock at most once in 20 microseconds, and goes on from that anchor by the counter. Its
 * rate is taken over a millisecond or more, so the result stays within some tens of nanoseconds of the clock. */
#include "tracer/core/core.h"

#include <fcntl.h>
#include <unistd.h>

enum { REACH = 20000, SHORTEST_BASE = TRACER_MILLISECOND, MOST_TICKS_TO_READ = 250 };

static bool has_counter;

static inline uint64_t read_counter(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

void tracer_choose_clock(void) {
    char source[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    has_counter = read(fd, source, sizeof source - 1) > 0 && !strcmp(source, "tsc\n") && read_counter();
    close(fd);
}

/* A reading that was interrupted makes no anchor. The base starts anew each second, which follows a slewed clock. */
static __attribute__((noinline)) uint64_t anchor(tracer_clock *clock) {
    uint64_t before = read_counter(), now = tracer_now(), spent = read_counter() - before;
    clock->reach = 0;
    if (spent > MOST_TICKS_TO_READ) return now;
    clock->last = (tracer_anchor){before + spent / 2, now};
    if (now - clock->first.time > (uint64_t)1000 * TRACER_MILLISECOND || clock->last.ticks <= clock->first.ticks)
        clock->first = clock->last;
    if (now - clock->first.time < SHORTEST_BASE) return now;
    clock->scale = ((now - clock->first.time) << 32) / (clock->last.ticks - clock->first.ticks);
    if (clock->scale) clock->reach = ((uint64_t)REACH << 32) / clock->scale;
    return now;
}

uint64_t tmill__tracer_time(tracer_thread *thread) {
    if (!has_counter) return tracer_now();
    tracer_clock *clock = &thread->clock;
    uint64_t ticks = read_counter() - clock->last.ticks;
    uint64_t now = TMILL_LIKELY(ticks < clock->reach) ? clock->last.time + (ticks * clock->scale >> 32) : anchor(clock);
    return clock->latest = TMILL_MAX(clock->latest, now);
}
