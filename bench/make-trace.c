/* Writes the synthetic benchmark trace: an MPI time-step loop with jittered nanosecond times.
 *
 *   make-trace DIR RANKS STEPS [SEED]      ->  DIR/traces.otf2
 *
 * Prints, as JSON, what a correct reader and a correct wait-state analysis must find. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAIN, STEP, SEND, RECV, ALLREDUCE, FIRST_KERNEL, REGIONS = 376 };
enum { PHASES = 24 };
static const uint64_t SEND_NS = 1500, RECV_NS = 700, WIRE_NS = 2000, REDUCE_NS = 3000, GAP_NS = 90;
static const uint64_t EPOCH = 6127347000000000;

static uint64_t seed, calls, samples;

static uint64_t draw(uint64_t *state) {
    uint64_t z = (*state += 0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* BASE plus up to 6% of jitter; one draw in 256 is stretched as if by an interrupt. */
static uint64_t jitter(uint64_t *state, uint64_t base) {
    uint64_t r = draw(state);
    return base + (r >> 8) % (base / 16 + 8) + (r & 255 ? 0 : (r >> 40) % 20000);
}

static void enter(OTF2_EvtWriter *out, uint64_t time, uint32_t region) {
    if (out) OTF2_EvtWriter_Enter(out, NULL, time, region), calls++;
}

static void leave(OTF2_EvtWriter *out, uint64_t time, uint32_t region) {
    if (out) OTF2_EvtWriter_Leave(out, NULL, time, region);
}

/* One step's computation on one rank. Returns when it ends; with OUT null it only keeps time. */
static uint64_t compute(OTF2_EvtWriter *out, uint64_t rank, uint64_t step, uint64_t time, uint64_t *cycles) {
    uint64_t state = seed ^ (rank << 40) ^ (step << 12);
    for (uint32_t phase = 0; phase < PHASES; phase++) {
        uint32_t outer = FIRST_KERNEL + phase * 15;
        uint64_t began = time, rounds = 2 + phase % 5 + (phase % 6 ? 0 : draw(&state) % 4);
        enter(out, time += jitter(&state, GAP_NS), outer);
        for (uint64_t round = 0; round < rounds; round++) {
            for (uint32_t k = 0; k < 1 + phase % 3; k++) {
                uint32_t kernel = outer + 1 + 2 * k + (step % 10 ? 0 : 7);
                enter(out, time += jitter(&state, GAP_NS), kernel);
                if (kernel % 2) {
                    enter(out, time += jitter(&state, GAP_NS), kernel + 1);
                    leave(out, time += jitter(&state, 300), kernel + 1);
                }
                leave(out, time += jitter(&state, 400 + kernel * 37 % 5000 + rank % 7 * 20), kernel);
            }
            uint64_t noise = draw(&state) % 512;
            if (out && phase % 4 != 3) {
                OTF2_MetricValue value = {.unsigned_int = *cycles += (time - began) * 2 + noise};
                OTF2_EvtWriter_Metric(out, NULL, time, 0, 1, (OTF2_Type[]){OTF2_TYPE_UINT64}, &value);
                samples++;
            }
            began = time;
        }
        leave(out, time += jitter(&state, GAP_NS), outer);
    }
    return time + GAP_NS;
}

static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* When MPI_Recv returns, given when this rank and its left neighbour entered MPI_Send. */
static uint64_t received(uint64_t own, uint64_t left) {
    return later(own + SEND_NS + GAP_NS, left + WIRE_NS) + RECV_NS;
}

static uint32_t string(OTF2_GlobalDefWriter *defs, const char *format, uint32_t number) {
    static uint32_t next;
    char text[64];
    snprintf(text, sizeof text, format, number);
    OTF2_GlobalDefWriter_WriteString(defs, next, text);
    return next++;
}

static void define(OTF2_Archive *archive, uint32_t ranks, const uint64_t *events, uint64_t end) {
    static const char *names[] = {"main", "time_step", "MPI_Send", "MPI_Recv", "MPI_Allreduce"};
    OTF2_GlobalDefWriter *defs = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(defs, 1000000000, EPOCH, end - EPOCH, OTF2_UNDEFINED_TIMESTAMP);
    uint32_t empty = string(defs, "", 0), thread = string(defs, "Master thread", 0);
    for (uint32_t r = 0; r < REGIONS; r++) {
        uint32_t name = string(defs, r < FIRST_KERNEL ? names[r] : "solver::kernel_%u(double*, int)", r);
        int mpi = r >= SEND && r <= ALLREDUCE;
        OTF2_RegionRole role = r == ALLREDUCE ? OTF2_REGION_ROLE_COLL_ALL2ALL
                               : mpi          ? OTF2_REGION_ROLE_POINT2POINT
                                              : OTF2_REGION_ROLE_FUNCTION;
        OTF2_GlobalDefWriter_WriteRegion(defs, r, name, name, empty, role,
                                         mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER, 0, empty, 0, 0);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(defs, 0, string(defs, "node0", 0), string(defs, "node", 0),
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    uint64_t *members = calloc(ranks, sizeof *members);
    for (uint32_t r = 0; r < ranks; r++)
        OTF2_GlobalDefWriter_WriteLocationGroup(defs, r, string(defs, "MPI Rank %u", r),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP);
    for (uint32_t r = 0; r < ranks; r++)
        OTF2_GlobalDefWriter_WriteLocation(defs, members[r] = r, thread, OTF2_LOCATION_TYPE_CPU_THREAD, events[r], r);
    OTF2_GlobalDefWriter_WriteGroup(defs, 0, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, ranks,
                                    members);
    OTF2_GlobalDefWriter_WriteGroup(defs, 1, empty, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, ranks, members);
    OTF2_GlobalDefWriter_WriteComm(defs, 0, string(defs, "MPI_COMM_WORLD", 0), 1, OTF2_UNDEFINED_COMM, 0);
    OTF2_GlobalDefWriter_WriteMetricMember(defs, 0, string(defs, "PAPI_TOT_CYC", 0), empty, OTF2_METRIC_TYPE_PAPI,
                                           OTF2_METRIC_ACCUMULATED_START, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0,
                                           empty);
    OTF2_GlobalDefWriter_WriteMetricClass(defs, 0, 1, (OTF2_MetricMemberRef[]){0}, OTF2_METRIC_ASYNCHRONOUS,
                                          OTF2_RECORDER_KIND_CPU);
    free(members);
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool last) {
    return OTF2_FLUSH;
}

int main(int argc, char **argv) {
    uint32_t ranks = argc > 3 ? strtoul(argv[2], NULL, 10) : 0, steps = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    if (!ranks || !steps) return fputs("usage: make-trace DIR RANKS STEPS [SEED]\n", stderr), 2;
    seed = argc > 4 ? strtoull(argv[4], NULL, 10) : 1;

    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20, 4 << 20,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks on_flush = {flush, NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &on_flush, NULL);
    if (OTF2_Archive_SetSerialCollectiveCallbacks(archive)) return 1;

    /* First keep time for all ranks, so that each can then be written on its own. */
    uint64_t(*sends)[ranks] = calloc(steps, sizeof *sends), *start = calloc(steps + 1, sizeof *start);
    uint64_t *events = calloc(ranks, sizeof *events), total = 0, late_sender = 0, wait_nxn = 0;
    start[0] = EPOCH + GAP_NS;
    for (uint32_t s = 0; s < steps; s++) {
        uint64_t last = 0;
        for (uint32_t r = 0; r < ranks; r++) sends[s][r] = compute(NULL, r, s, start[s], NULL);
        for (uint32_t r = 0; r < ranks; r++)
            last = later(last, received(sends[s][r], sends[s][(r + ranks - 1) % ranks]));
        start[s + 1] = last + GAP_NS + REDUCE_NS + 2 * GAP_NS;
    }

    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t r = 0; r < ranks; r++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, r);
        uint32_t left = (r + ranks - 1) % ranks;
        uint64_t cycles = 0;
        enter(out, EPOCH, MAIN);
        for (uint32_t s = 0; s < steps; s++) {
            enter(out, start[s], STEP);
            uint64_t send = compute(out, r, s, start[s], &cycles), recv = send + SEND_NS + GAP_NS;
            uint64_t got = received(send, sends[s][left]), done = start[s + 1] - 2 * GAP_NS;
            enter(out, send, SEND);
            OTF2_EvtWriter_MpiSend(out, NULL, send + 50, (r + 1) % ranks, 0, 7, 65536);
            leave(out, send + SEND_NS, SEND);
            enter(out, recv, RECV);
            OTF2_EvtWriter_MpiRecv(out, NULL, got - 50, left, 0, 7, 65536);
            leave(out, got, RECV);
            enter(out, got + GAP_NS, ALLREDUCE);
            OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, got + GAP_NS + 50);
            OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, done - 50, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                            OTF2_COLLECTIVE_ROOT_NONE, 8, 8);
            leave(out, done, ALLREDUCE);
            leave(out, done + GAP_NS, STEP);
            late_sender += later(sends[s][left], recv) - recv;
            wait_nxn += done - REDUCE_NS - (got + GAP_NS);
        }
        leave(out, start[steps], MAIN);
        OTF2_EvtWriter_GetNumberOfEvents(out, &events[r]);
        total += events[r];
        OTF2_Archive_CloseEvtWriter(archive, out);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, r));
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    uint64_t end = start[steps];
    define(archive, ranks, events, end);
    free(sends);
    free(start);
    free(events);
    if (OTF2_Archive_Close(archive)) return 1;
    printf("{\"locations\": %u, \"events\": %" PRIu64 ", \"calls\": %" PRIu64 ", \"metric_samples\": %" PRIu64
           ", \"messages\": %" PRIu64 ", \"duration_ns\": %" PRIu64 ", \"late_sender_ns\": %" PRIu64
           ", \"wait_nxn_ns\": %" PRIu64 "}\n",
           ranks, total, calls, samples, (uint64_t)ranks * steps, end - EPOCH, late_sender, wait_nxn);
    return 0;
}
