/* The tables of a profile of version 9, most of which stay empty. */
#include "formats/nvprof/markers.h"

#define KERNEL                                                                                                         \
    "cacheConfig* sharedMemoryConfig registersPerThread partitionedGlobalCacheRequested "                              \
    "partitionedGlobalCacheExecuted start end completed deviceId contextId streamId gridX gridY gridZ blockX blockY "  \
    "blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread localMemoryTotal correlationId^ gridId name"
#define OPENACC                                                                                                        \
    "eventKind parentConstruct version implicit deviceType deviceNumber threadId async asyncMap lineNo endLineNo "     \
    "funcLineNo funcEndLineNo start^ end cuDeviceId cuContextId cuStreamId cuProcessId cuThreadId externalId srcFile " \
    "funcName"

/* A column is an integer, or a blob if * follows its name. ^ follows the one that is indexed. */
static const struct {
    const char *name, *columns;
} tables[] = {
    {"MEMCPY",
     "copyKind srcKind dstKind flags bytes start end deviceId contextId streamId correlationId^ runtimeCorrelationId"},
    {"MEMSET", "value bytes start end deviceId contextId streamId correlationId^ flags memoryKind"},
    {"KERNEL", KERNEL},
    {"DRIVER", "cbid start end processId threadId correlationId^ returnValue"},
    {"RUNTIME", "cbid start end processId threadId correlationId^ returnValue"},
    {"EVENT", "id value domain correlationId^"},
    {"METRIC", "id value* correlationId^ flags"},
    {"DEVICE",
     "flags globalMemoryBandwidth globalMemorySize constantMemorySize l2CacheSize numThreadsPerWarp coreClockRate "
     "numMemcpyEngines numMultiprocessors maxIPC maxWarpsPerMultiprocessor maxBlocksPerMultiprocessor "
     "maxSharedMemoryPerMultiprocessor maxRegistersPerMultiprocessor maxRegistersPerBlock maxSharedMemoryPerBlock "
     "maxThreadsPerBlock maxBlockDimX maxBlockDimY maxBlockDimZ maxGridDimX maxGridDimY maxGridDimZ "
     "computeCapabilityMajor computeCapabilityMinor id eccEnabled uuid* name"},
    {"CONTEXT", "contextId deviceId computeApiKind nullStreamId"},
    {"CONCURRENT_KERNEL", KERNEL},
    {"NAME", "objectKind objectId* name"},
    {"MARKER", "flags timestamp^ id objectKind objectId* name domain"},
    {"MARKER_DATA", "flags id payloadKind payload* color category"},
    {"SOURCE_LOCATOR", "id lineNumber fileName"},
    {"GLOBAL_ACCESS", "flags sourceLocatorId correlationId^ functionId pcOffset threadsExecuted l2_transactions "
                      "theoreticalL2Transactions executed"},
    {"BRANCH", "sourceLocatorId correlationId^ functionId pcOffset diverged threadsExecuted executed"},
    {"OVERHEAD", "overheadKind objectKind objectId* start^ end"},
    {"CDP_KERNEL",
     "cacheConfig* sharedMemoryConfig registersPerThread start end deviceId contextId streamId gridX gridY gridZ "
     "blockX blockY blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread localMemoryTotal correlationId^ "
     "gridId parentGridId queued submitted completed parentBlockX parentBlockY parentBlockZ name"},
    {"PREEMPTION", "preemptionKind timestamp^ gridId blockX blockY blockZ"},
    {"ENVIRONMENT", "deviceId timestamp^ environmentKind data*"},
    {"EVENT_INSTANCE", "id domain instance value correlationId^"},
    {"MEMCPY2", "copyKind srcKind dstKind flags bytes start end deviceId contextId streamId srcDeviceId srcContextId "
                "dstDeviceId dstContextId correlationId^"},
    {"METRIC_INSTANCE", "id value* instance correlationId^ flags"},
    {"INSTRUCTION_EXECUTION",
     "flags sourceLocatorId correlationId^ functionId pcOffset threadsExecuted notPredOffThreadsExecuted executed"},
    {"UNIFIED_MEMORY_COUNTER", "counterKind value start^ end address srcId dstId streamId processId flags"},
    {"FUNCTION", "id contextId moduleId functionIndex name"},
    {"MODULE", "contextId id cubinSize cubin*"},
    {"DEVICE_ATTRIBUTE", "flags deviceId attribute* value*"},
    {"SHARED_ACCESS", "flags sourceLocatorId correlationId^ functionId pcOffset threadsExecuted sharedTransactions "
                      "theoreticalSharedTransactions executed"},
    {"PC_SAMPLING", "flags sourceLocatorId correlationId^ functionId pcOffset latencySamples samples stallReason"},
    {"PC_SAMPLING_RECORD_INFO", "correlationId^ totalSamples droppedSamples samplingPeriodInCycles"},
    {"INSTRUCTION_CORRELATION", "flags sourceLocatorId functionId pcOffset"},
    {"OPENACC_DATA", OPENACC " bytes hostPtr devicePtr varName"},
    {"OPENACC_LAUNCH", OPENACC " numGangs numWorkers vectorLength kernelName"},
    {"OPENACC_OTHER", OPENACC},
    {"CUDA_EVENT", "correlationId^ contextId streamId eventId"},
    {"STREAM", "contextId streamId priority flag"},
    {"SYNCHRONIZATION", "type start end correlationId^ contextId streamId cudaEventId"},
    {"EXTERNAL_CORRELATION", "externalKind externalId correlationId^"},
    {"NVLINK",
     "nvlinkVersion typeDev0 typeDev1 idDev0* idDev1* flag physicalNvLinkCount portDev0* portDev1* bandwidth"},
    {"INSTANTANEOUS_EVENT", "id value timestamp^ deviceId"},
    {"INSTANTANEOUS_EVENT_INSTANCE", "id value timestamp^ deviceId instance"},
    {"INSTANTANEOUS_METRIC", "id value* timestamp^ deviceId flags"},
    {"INSTANTANEOUS_METRIC_INSTANCE", "id value* timestamp^ deviceId flags instance"},
};

void tmill__nvprof_create_tables(tmill__database *database) {
    tmill__buffer columns = {0};
    tmill__database_run(
        database, "CREATE TABLE StringTable( _id_ INTEGER PRIMARY KEY AUTOINCREMENT, value TEXT NOT NULL UNIQUE );"
                  "CREATE TABLE Version( version INTEGER); INSERT INTO Version VALUES (9)");
    for (size_t i = 0; i < TMILL_COUNT(tables); i++, columns.count = 0) {
        for (const char *at = tables[i].columns; *at; at += strspn(at, "*^ ")) {
            size_t size = strcspn(at, "*^ ");
            tmill__buffer_format(&columns, ", %.*s %s NOT NULL", (int)size, at, at[size] == '*' ? "BLOB" : "INT");
            at += size;
        }
        tmill__database_run(database, "CREATE TABLE " NVPROF_KIND "%s(_id_ INTEGER PRIMARY KEY AUTOINCREMENT%s)",
                            tables[i].name, tmill__buffer_string(&columns));
    }
    if (columns.failed) tmill__database_check(database, SQLITE_NOMEM);
    free(columns.at);
}

void tmill__nvprof_create_indexes(tmill__database *database) {
    for (size_t i = 0; i < TMILL_COUNT(tables); i++) {
        const char *end = strchr(tables[i].columns, '^'), *start = end;
        if (!end) continue;
        while (start > tables[i].columns && start[-1] != ' ') start--;
        tmill__database_run(database, "CREATE INDEX INDEX_" NVPROF_KIND "%s ON " NVPROF_KIND "%s(%.*s)", tables[i].name,
                            tables[i].name, (int)(end - start), start);
    }
}
