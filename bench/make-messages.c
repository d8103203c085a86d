/* Writes a trace that is all messages: ranks in a ring, each of which waits for every message that it receives.
 *
 *   make-messages DIR RANKS MESSAGES TAGS [CALLS [FUNCTIONS]]      ->  DIR/traces.otf2
 *
 * Each rank sends MESSAGES, whose tags count up to TAGS and start again. CALLS other calls follow each send, and go
 * through so many FUNCTIONS in turn. If MESSAGES is "all", each rank exchanges one message with every other instead. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEND, RECV, WORK, REGIONS, HOP_NS = 1000, EVENTS_PER_MESSAGE = 6 };

static uint64_t calls;
static uint32_t functions = 1, last_function;

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool last) {
    return OTF2_FLUSH;
}

/* One token goes round, so every message is on the critical path. */
static void write_rank(OTF2_EvtWriter *out, uint32_t rank, uint32_t ranks, uint64_t messages, uint64_t tags) {
    uint64_t now = 0;
    for (uint64_t i = 0; i < 2 * messages; i++) {
        const uint32_t tag = (uint32_t)(i / 2 % tags);
        const uint64_t turn = (i / 2 * ranks + rank + (!rank && i % 2 ? ranks : 0)) * HOP_NS;
        if (i % 2 == (rank > 0)) {
            OTF2_EvtWriter_Enter(out, NULL, turn + 100, SEND);
            OTF2_EvtWriter_MpiSend(out, NULL, turn + 150, (rank + 1) % ranks, 0, tag, 1024);
            OTF2_EvtWriter_Leave(out, NULL, now = turn + 200, SEND);
            for (uint64_t k = 0; k < calls; k++) {
                last_function = (last_function + 1) % functions;
                OTF2_EvtWriter_Enter(out, NULL, now, WORK + last_function);
                OTF2_EvtWriter_Leave(out, NULL, now += functions > 1 && k < HOP_NS / 2, WORK + last_function);
            }
        } else {
            OTF2_EvtWriter_Enter(out, NULL, now, RECV);
            OTF2_EvtWriter_MpiRecv(out, NULL, turn, (rank + ranks - 1) % ranks, 0, tag, 1024);
            OTF2_EvtWriter_Leave(out, NULL, now = turn + 50, RECV);
        }
    }
}

/* In step n, each rank sends to the n-th after it. The ranks take turns at being late, so half of the receives wait. */
static void write_exchange(OTF2_EvtWriter *out, uint32_t rank, uint32_t ranks, uint64_t tags) {
    for (uint32_t step = 1; step < ranks; step++) {
        const uint64_t start = (uint64_t)step * HOP_NS, sent = start + 100 + (rank * 7919ULL + step) % 500;
        OTF2_EvtWriter_Enter(out, NULL, start, WORK);
        OTF2_EvtWriter_Leave(out, NULL, sent, WORK);
        OTF2_EvtWriter_Enter(out, NULL, sent, SEND);
        OTF2_EvtWriter_MpiSend(out, NULL, sent + 5, (rank + step) % ranks, 0, (uint32_t)(step % tags), 1024);
        OTF2_EvtWriter_Leave(out, NULL, sent + 10, SEND);
        OTF2_EvtWriter_Enter(out, NULL, sent + 10, RECV);
        OTF2_EvtWriter_MpiRecv(out, NULL, start + 900, (rank + ranks - step) % ranks, 0, (uint32_t)(step % tags), 1024);
        OTF2_EvtWriter_Leave(out, NULL, start + 950, RECV);
    }
}

static void define(OTF2_GlobalDefWriter *out, uint32_t ranks, uint64_t messages, const uint64_t *members) {
    static const char *const names[] = {[SEND] = "MPI_Send", [RECV] = "MPI_Recv", [WORK] = "work", [REGIONS] = "ring"};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000000000, 0, messages * ranks * HOP_NS + 50,
                                              OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = 0; i <= REGIONS; i++) OTF2_GlobalDefWriter_WriteString(out, i, names[i]);
    for (uint32_t i = 0; i < REGIONS; i++)
        OTF2_GlobalDefWriter_WriteRegion(out, i, i, i, i, OTF2_REGION_ROLE_FUNCTION,
                                         i == WORK ? OTF2_PARADIGM_USER : OTF2_PARADIGM_MPI, 0, OTF2_UNDEFINED_STRING,
                                         0, 0);
    for (uint32_t i = 1; i < functions; i++) {
        char name[32];
        snprintf(name, sizeof name, "work_%u", i);
        OTF2_GlobalDefWriter_WriteString(out, REGIONS + i, name);
        OTF2_GlobalDefWriter_WriteRegion(out, WORK + i, REGIONS + i, REGIONS + i, REGIONS + i,
                                         OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0, OTF2_UNDEFINED_STRING, 0, 0);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, REGIONS, REGIONS, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, REGIONS, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(out, rank, REGIONS, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           messages * (EVENTS_PER_MESSAGE + 2 * calls), rank);
    }
    OTF2_GlobalDefWriter_WriteGroup(out, 0, REGIONS, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, ranks,
                                    members);
    OTF2_GlobalDefWriter_WriteGroup(out, 1, REGIONS, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, ranks, members);
    OTF2_GlobalDefWriter_WriteComm(out, 0, REGIONS, 1, OTF2_UNDEFINED_COMM, 0);
}

int main(int argc, char **argv) {
    const uint32_t ranks = argc >= 5 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
    const uint64_t tags = ranks ? strtoull(argv[4], NULL, 10) : 0;
    if (argc > 6) functions = (uint32_t)strtoul(argv[6], NULL, 10);
    if (ranks < 2 || !tags || !functions)
        return fputs("usage: make-messages DIR RANKS MESSAGES TAGS [CALLS [FUNCTIONS]]\n", stderr), 2;
    const bool to_all = !strcmp(argv[3], "all");
    const uint64_t messages = to_all ? ranks - 1 : strtoull(argv[3], NULL, 10);
    calls = to_all ? 1 : argc > 5 ? strtoull(argv[5], NULL, 10) : 0;

    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20, 4 << 20,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks on_flush = {flush, NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &on_flush, NULL);
    uint64_t *members = OTF2_Archive_SetSerialCollectiveCallbacks(archive) ? NULL : calloc(ranks, sizeof *members);
    if (!members) return 1;
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, members[rank] = rank);
        if (to_all)
            write_exchange(out, rank, ranks, tags);
        else
            write_rank(out, rank, ranks, messages, tags);
        OTF2_Archive_CloseEvtWriter(archive, out);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    define(OTF2_Archive_GetGlobalDefWriter(archive), ranks, messages, members);
    free(members);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
