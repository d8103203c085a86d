/* Records many calls on several threads, and then meets a fate.
 *
 *   record_load OUT THREADS CALLS close|kill|hang|flush|fork|steal
 *
 * Call i of a thread lies inside "main", lasts from 1000 + 10 i to 1005 + 10 i, and is named "fN" with N = i / 1000. */
#include <tracemill/writer.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 16, MOST_DESCRIPTORS = 16 };

static tmill_process *process;
static tmill_thread *threads[MOST_THREADS];
static uint64_t calls;

static void say(void *context, const tmill_error *err) { printf("stopped: %s\n", err->message); }

static void add_calls(tmill_thread *thread) {
    tmill_id region = TMILL_NO_ID;
    for (uint64_t i = 0; i < calls; i++) {
        if (i % 1000 == 0) {
            char name[32];
            snprintf(name, sizeof name, "f%u", (unsigned)(i / 1000));
            region = tmill_define_region(process, name);
        }
        errno = 0;
        tmill_enter(thread, 1000 + 10 * i, region);
        tmill_leave(thread, 1005 + 10 * i, region);
        if (errno) puts("errno changed");
    }
}

static void *work(void *slot) {
    tmill_thread **thread = slot;
    uint32_t number = (uint32_t)(thread - threads);
    if (tmill_thread_open(process, number, NULL, thread, NULL) != TMILL_OK) abort();
    tmill_enter(*thread, 0, tmill_define_region(process, "main"));
    add_calls(*thread);
    tmill_leave(*thread, 1000 + 10 * calls, tmill_define_region(process, "main"));
    if (number % 2) tmill_thread_close(*thread, NULL); /* the others are left to the process */
    return NULL;
}

static void record_in_child(void) {
    int status = 0;
    pid_t child = fork();
    if (!child) {
        add_calls(threads[0]);
        _exit(tmill_thread_close(threads[0], NULL) || tmill_process_close(process, NULL));
    }
    if (waitpid(child, &status, 0) != child || status) abort();
}

/* As a daemon does: every descriptor now means a file of the program's own. */
static void steal_descriptors(void) {
    int own = open("own", O_WRONLY | O_CREAT, 0666);
    for (int fd = 3; fd < MOST_DESCRIPTORS; fd++) dup2(own, fd);
}

int main(int argc, char **argv) {
    tmill_writer *writer = NULL;
    pthread_t handles[MOST_THREADS];
    size_t count = argc == 5 ? strtoul(argv[2], NULL, 10) : 0;
    if (!count || count > MOST_THREADS || tmill_writer_open(argv[1], 1, &writer, NULL) != TMILL_OK) return 2;
    calls = strtoull(argv[3], NULL, 10);
    signal(SIGXFSZ, SIG_DFL);
    tmill_writer_on_failure(writer, say, NULL);
    if (tmill_process_open(writer, 0, NULL, &process, NULL) != TMILL_OK) return 2;
    tmill_writer_close(writer);
    for (size_t i = 0; i < count; i++) pthread_create(&handles[i], NULL, work, &threads[i]);
    for (size_t i = 0; i < count; i++) pthread_join(handles[i], NULL);
    if (!strcmp(argv[4], "hang")) sleep(1);
    if (!strcmp(argv[4], "flush")) tmill_process_flush(process, NULL);
    if (strstr("kill hang flush", argv[4])) raise(SIGKILL);
    if (!strcmp(argv[4], "fork")) record_in_child();
    if (!strcmp(argv[4], "steal")) steal_descriptors();
    printf("closed: %d\n", tmill_process_close(process, NULL));
    return 0;
}
