/* The calls that a recording has no use for: those that succeed and keep nothing, and those that are refused. */
#include "record/otf2/archive.h"

OTF2_API otf2_archive *OTF2_Archive_GetThumbWriter(otf2_archive *archive, const char *name, const char *description,
                                                   uint8_t type, uint32_t samples, uint32_t metrics,
                                                   const uint64_t *references) {
    if (archive) archive->thumbnails++;
    return archive;
}

OTF2_API otf2_code OTF2_Archive_SetNumberOfSnapshots(otf2_archive *archive, uint32_t count) {
    if (archive) archive->snapshots = count;
    return OTF2_ACCEPT(archive);
}

static otf2_code drop_snapshot(const otf2_writer *writer, otf2_attributes *list) {
    if (list) list->count = 0;
    return OTF2_ACCEPT(writer);
}

/* clang-format off */
#define ACCEPTED(Name, ...) OTF2_API otf2_code OTF2_##Name(__VA_ARGS__) { return OTF2_ACCEPT(handle); }
#define REFUSED(Name, CODE, ...) OTF2_API otf2_code OTF2_##Name(__VA_ARGS__) { return OTF2_REFUSE(CODE); }
#define SNAPSHOT(Name, ...) \
    OTF2_API otf2_code OTF2_SnapWriter_##Name(otf2_writer *writer, otf2_attributes *list, uint64_t time, \
                                              __VA_ARGS__) { \
        return drop_snapshot(writer, list); \
    }

/* Memory is bounded and blocks are written as they fill, so there is nothing to ask these callbacks. */
ACCEPTED(Archive_SetFlushCallbacks, otf2_archive *handle, const void *callbacks, void *data)
ACCEPTED(Archive_SetMemoryCallbacks, otf2_archive *handle, const void *callbacks, void *data)

/* A process has one file, which ends with the archive. */
ACCEPTED(Archive_OpenEvtFiles, otf2_archive *handle)
ACCEPTED(Archive_CloseEvtFiles, otf2_archive *handle)
ACCEPTED(Archive_OpenDefFiles, otf2_archive *handle)
ACCEPTED(Archive_CloseDefFiles, otf2_archive *handle)
ACCEPTED(Archive_OpenSnapFiles, otf2_archive *handle)
ACCEPTED(Archive_CloseSnapFiles, otf2_archive *handle)
ACCEPTED(Archive_CloseDefWriter, otf2_archive *handle, otf2_writer *writer)
ACCEPTED(Archive_CloseSnapWriter, otf2_archive *handle, otf2_writer *writer)
ACCEPTED(Archive_CloseGlobalDefWriter, otf2_archive *handle, otf2_archive *writer)
ACCEPTED(Archive_CloseMarkerWriter, otf2_archive *handle, otf2_archive *writer)

/* What is written stays written, and is not read back. */
REFUSED(EvtWriter_StoreRewindPoint, ENOTSUP, otf2_writer *writer, uint32_t id)
REFUSED(EvtWriter_Rewind, ENOTSUP, otf2_writer *writer, uint32_t id)
REFUSED(EvtWriter_ClearRewindPoint, ENOTSUP, otf2_writer *writer, uint32_t id)
REFUSED(Archive_SwitchFileMode, INVALID_FILE_MODE_TRANSITION, otf2_archive *archive, uint8_t mode)
REFUSED(Archive_SetHint, HINT_INVALID, otf2_archive *archive, uint8_t hint, void *value)
REFUSED(Archive_SelectLocation, INVALID_CALL, otf2_archive *archive, uint64_t location)

ACCEPTED(ThumbWriter_WriteSample, otf2_archive *handle, uint64_t baseline, uint32_t count, const uint64_t *samples)

SNAPSHOT(SnapshotStart, uint64_t records)
SNAPSHOT(SnapshotEnd, uint64_t position)
SNAPSHOT(MeasurementOnOff, uint64_t at, uint8_t mode)
SNAPSHOT(Enter, uint64_t at, uint32_t region)
SNAPSHOT(MpiSend, uint64_t at, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t size)
SNAPSHOT(MpiRecv, uint64_t at, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t size)
SNAPSHOT(MpiIsend, uint64_t at, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t size, uint64_t request)
SNAPSHOT(MpiIrecv, uint64_t at, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t size, uint64_t request)
SNAPSHOT(MpiIsendComplete, uint64_t at, uint64_t request)
SNAPSHOT(MpiIrecvRequest, uint64_t at, uint64_t request)
SNAPSHOT(MpiCollectiveBegin, uint64_t at)
SNAPSHOT(MpiCollectiveEnd, uint64_t at, uint8_t op, uint32_t comm, uint32_t root, uint64_t sent, uint64_t received)
SNAPSHOT(OmpFork, uint64_t at, uint32_t threads)
SNAPSHOT(OmpAcquireLock, uint64_t at, uint32_t lock, uint32_t order)
SNAPSHOT(OmpTaskCreate, uint64_t at, uint64_t task)
SNAPSHOT(OmpTaskSwitch, uint64_t at, uint64_t task)
SNAPSHOT(Metric, uint64_t at, uint32_t metric, uint8_t count, const uint8_t *types, const otf2_value *values)
SNAPSHOT(ParameterString, uint64_t at, uint32_t parameter, uint32_t string)
SNAPSHOT(ParameterInt, uint64_t at, uint32_t parameter, int64_t value)
SNAPSHOT(ParameterUnsignedInt, uint64_t at, uint32_t parameter, uint64_t value)
