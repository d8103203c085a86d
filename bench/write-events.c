/* Writes the same events through libotf2 or through Tracemill's writing API, and prints the CPU time in nanoseconds
 * that it took for each, closing included.
 *
 *   write-events otf2|tmill calls|requests|values OUT EVENTS THREADS
 *
 * "calls" is a loop of nested calls with jittered times, "requests" has a new request id on every message, and "values"
 * has only messages whose fields are random. libotf2 writes OUT/traces.otf2, on one thread. */
#include <tracemill/writer.h>

#include <otf2/otf2.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ISEND, WAIT, FIRST_KERNEL, PHASES = 24, REGIONS = FIRST_KERNEL + 4 * PHASES, MOST_THREADS = 64 };

typedef struct {
    OTF2_EvtWriter *theirs; /* NULL when writing ours */
    tmill_thread *ours;
    uint64_t state, time, events;
} output;

static const char *workload;
static uint64_t wanted;
static unsigned isend_kind, complete_kind;
static pthread_barrier_t all_written;

static inline uint64_t draw(output *out) { return (out->state = out->state * 6364136223846793005 + 1) >> 33; }

static inline uint64_t next_time(output *out, uint64_t base) {
    out->events++;
    return out->time += base + (draw(out) & 31);
}

static inline void enter(output *out, uint32_t region) {
    if (out->theirs)
        OTF2_EvtWriter_Enter(out->theirs, NULL, next_time(out, 90), region);
    else
        tmill_enter(out->ours, next_time(out, 90), region);
}

static inline void leave(output *out, uint32_t region) {
    if (out->theirs)
        OTF2_EvtWriter_Leave(out->theirs, NULL, next_time(out, 400 + 37 * region), region);
    else
        tmill_leave(out->ours, next_time(out, 400 + 37 * region), region);
}

static inline void isend(output *out, uint32_t tag, uint64_t bytes, uint64_t request) {
    if (out->theirs)
        OTF2_EvtWriter_MpiIsend(out->theirs, NULL, next_time(out, 50), 0, 0, tag, bytes, request);
    else
        tmill_record(out->ours, next_time(out, 50), isend_kind, (uint64_t[]){0, 0, tag, bytes, request}, 5, NULL);
}

static void write_calls(output *out) {
    for (uint32_t phase = 0; out->events < wanted; phase = (phase + 1) % PHASES) {
        uint32_t outer = FIRST_KERNEL + 4 * phase;
        enter(out, outer);
        for (uint64_t rounds = 2 + phase % 5 + (phase % 6 ? 0 : draw(out) % 4); rounds; rounds--)
            for (uint32_t kernel = outer + 1; kernel <= outer + 1 + phase % 3; kernel++) {
                enter(out, kernel);
                leave(out, kernel);
            }
        leave(out, outer);
    }
}

static void write_requests(output *out) {
    for (uint64_t request = 1; out->events < wanted; request++) {
        enter(out, ISEND);
        isend(out, 7, 4096, request);
        leave(out, ISEND);
        enter(out, WAIT);
        if (out->theirs)
            OTF2_EvtWriter_MpiIsendComplete(out->theirs, NULL, next_time(out, 700), request);
        else
            tmill_record(out->ours, next_time(out, 700), complete_kind, &request, 1, NULL);
        leave(out, WAIT);
    }
}

static void write_events(output *out) {
    if (!strcmp(workload, "calls")) write_calls(out);
    if (!strcmp(workload, "requests")) write_requests(out);
    while (out->events < wanted) {
        uint64_t random = draw(out);
        isend(out, random & 0xffff, random >> 8, random * random);
    }
}

static OTF2_FlushType flush_always(void *user, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool last) {
    return OTF2_FLUSH;
}

static uint64_t write_theirs(const char *folder) {
    static const OTF2_FlushCallbacks flush = {flush_always, NULL};
    OTF2_Archive *archive = OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE, 1 << 20, 4 << 20,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    output out = {.theirs = OTF2_Archive_GetEvtWriter(archive, 0)};
    if (!out.theirs) return 0;
    write_events(&out);
    OTF2_Archive_CloseEvtWriter(archive, out.theirs);
    OTF2_Archive_CloseEvtFiles(archive);
    return OTF2_Archive_Close(archive) == OTF2_SUCCESS ? out.events : 0;
}

static void *write_thread(void *shared) {
    output out = *(output *)shared;
    write_events(&out);
    pthread_barrier_wait(&all_written); /* so that the peak has the memory of all */
    tmill_thread_close(out.ours, NULL);
    *(output *)shared = out;
    return NULL;
}

static uint64_t write_ours(const char *folder, uint32_t threads) {
    static output outputs[MOST_THREADS];
    pthread_t handles[MOST_THREADS];
    tmill_writer *writer = NULL;
    tmill_process *process = NULL;
    uint64_t events = 0;
    tmill_writer_open(folder, 1, &writer, NULL);
    tmill_process_open(writer, 0, NULL, &process, NULL);
    tmill_writer_close(writer);
    if (!process) return 0;
    for (int region = 0; region < REGIONS; region++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", region);
        tmill_define_region(process, name);
    }
    tmill_define_communicator(process, "world", 1, NULL);
    isend_kind = tmill_event_kind("mpi_isend");
    complete_kind = tmill_event_kind("mpi_isend_complete");
    pthread_barrier_init(&all_written, NULL, threads);
    for (uint32_t i = 0; i < threads; i++)
        if (tmill_thread_open(process, i, NULL, &outputs[i].ours, NULL) != TMILL_OK ||
            pthread_create(&handles[i], NULL, write_thread, &outputs[i]))
            return 0;
    for (uint32_t i = 0; i < threads; i++) {
        pthread_join(handles[i], NULL);
        events += outputs[i].events;
    }
    return tmill_process_close(process, NULL) == TMILL_OK ? events : 0;
}

static double cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    unsigned long threads = argc == 6 ? strtoul(argv[5], NULL, 10) : 0;
    if (!threads || threads > MOST_THREADS) {
        fputs("usage: write-events otf2|tmill calls|requests|values OUT EVENTS THREADS\n", stderr);
        return 2;
    }
    workload = argv[2];
    wanted = strtoull(argv[4], NULL, 10);
    double start = cpu_ns();
    uint64_t events = strcmp(argv[1], "otf2") ? write_ours(argv[3], (uint32_t)threads) : write_theirs(argv[3]);
    if (!events) {
        fprintf(stderr, "write-events: cannot write %s\n", argv[3]);
        return 1;
    }
    printf("%.2f\n", (cpu_ns() - start) / (double)events);
    return 0;
}
