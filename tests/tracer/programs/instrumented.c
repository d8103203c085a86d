/* For -finstrument-functions: a tiny function that is called often, a recursive one, and one that never returns. */
#include <setjmp.h>
#include <stdio.h>
#include <time.h>

static jmp_buf escape;

static int tiny(int x) { return x % 7; }
static void nap(void) { nanosleep(&(struct timespec){0, 100000}, NULL); }

static __attribute__((noinline)) void jump(void) {
    volatile char deeper[256] = {1};
    longjmp(escape, deeper[0]);
}

static __attribute__((noinline)) void descend(int depth) {
    if (depth) descend(depth - 1);
    nap();
}

int main(void) {
    long sum = 0;
    if (!setjmp(escape)) jump();
    for (int i = 0; i < 1000000; i++) sum += tiny(i);
    descend(2);
    printf("%ld\n", sum);
    return 0;
}
