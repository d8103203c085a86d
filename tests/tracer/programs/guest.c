/* guest MODE: computes for a while, and then does something that a tracer could disturb. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile double sum;
static volatile sig_atomic_t handled;

static __attribute__((noinline)) void compute(long milliseconds) {
    /* Asking for the time lets the kernel switch threads between its ticks, and samples come only at ticks. */
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 2000000; i++) sum = sum + i;
}

static void count_signal(int number) { handled++; }

static int overflow(int depth) {
    volatile char room[4096] = {(char)depth};
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    struct sigaction old;
    compute(150);
    if (!strcmp(mode, "signals")) {
        sigaction(SIGTERM, NULL, &old);
        printf("default %d\n", old.sa_handler == SIG_DFL);
        signal(SIGURG, count_signal);
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = count_signal, .sa_flags = (int)SA_RESETHAND}, NULL);
        compute(30);
        raise(SIGURG);
        raise(SIGTERM);
        printf("handled %d\n", handled);
        fflush(stdout);
        raise(SIGTERM);
    } else if (!strcmp(mode, "sleeps")) {
        int interrupted = 0;
        for (int i = 0; i < 50; i++, compute(1)) interrupted += nanosleep(&(struct timespec){0, 1000000}, NULL) != 0;
        printf("interrupted %d\n", interrupted);
    } else if (!strcmp(mode, "descriptors")) {
        usleep(700000); /* by when the trace is open */
        printf("next %d\n", open("/dev/null", O_RDONLY));
        for (int fd = 3; fd < 100; fd++) close(fd);
    } else if (!strcmp(mode, "forks")) {
        int status = 0;
        if (!fork()) exit(5);
        wait(&status);
        printf("child %d\n", WEXITSTATUS(status));
    } else if (!strcmp(mode, "overflows")) {
        return overflow(0);
    } else if (!strcmp(mode, "pthread_exit")) {
        pthread_exit(NULL);
    }
    fflush(stdout);
    _exit(4);
}
