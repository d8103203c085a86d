/* threads MODE: OpenMP and pthread programs in which one thread is late, because of the function named planted. */
#include <pthread.h>
#include <string.h>
#include <time.h>

static __attribute__((noinline)) void planted(void) {
    volatile double x = 1;
    for (int i = 0; i < 8000000; i++) x = x / 3 + 1;
}

static __attribute__((noinline)) void usual(void) { nanosleep(&(struct timespec){0, 100000}, NULL); }

static __attribute__((noinline)) void imbalance(void) {
    for (int step = 0; step < 4; step++) {
#pragma omp parallel for schedule(static, 1) num_threads(3)
        for (int i = 0; i < 3; i++) {
            usual();
            if (i == 1) planted();
        }
    }
}

static void critical(void) {
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
#pragma omp critical
        planted();
        usual();
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int is_held;

static void *hold(void *unused) {
    static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&other);
    pthread_mutex_lock(&mutex);
    is_held = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < 4; i++) planted();
    pthread_mutex_unlock(&other);
    return NULL;
}

static void *sleep_on(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push((void (*)(void *))(void (*)(void))pthread_mutex_unlock, &mutex);
    for (;;) pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
}

static void join(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, hold, NULL);
    pthread_mutex_lock(&mutex);
    while (!is_held) pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, sleep_on, NULL);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    if (!strcmp(words[1], "imbalance")) imbalance();
    if (!strcmp(words[1], "critical")) critical();
    if (!strcmp(words[1], "join")) join();
    return 0;
}
