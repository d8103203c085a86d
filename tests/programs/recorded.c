/* Small programs for EZTrace to record, chosen by the first argument. Build it with -fopenmp. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_turns(void *count) {
    for (long i = 0; i < *(long *)count; i++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static int threads(long count) {
    pthread_t all[3];
    for (int i = 0; i < 3; i++)
        if (pthread_create(&all[i], NULL, take_turns, &count)) return 1;
    for (int i = 0; i < 3; i++) pthread_join(all[i], NULL);
    return 0;
}

static int teams(long count) {
    long sum = 0;
    for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(3) reduction(+ : sum)
        sum++;
    }
    return sum != 3 * count;
}

static int writes(long count) {
    int file = open("/dev/null", O_WRONLY);
    for (long i = 0; i < count; i++)
        if (write(file, "12345678", (size_t)(i % 8 + 1)) < 0) return 1;
    return close(file);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    long number = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "threads")) return threads(number);
    if (!strcmp(argv[1], "teams")) return teams(number);
    if (!strcmp(argv[1], "writes")) return writes(number);
    if (!strcmp(argv[1], "killed")) return writes(number) || raise(SIGKILL);
    if (!strcmp(argv[1], "waits")) return puts("ready") < 0 || fflush(stdout) || sleep((unsigned)number);
    for (int i = 3; i < argc; i++) puts(argv[i]);
    return (int)number;
}
