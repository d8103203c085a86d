/* Uses OTF2's writing interface in the way that the second argument names, in the folder that the first names. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))

static OTF2_Archive *archive;
static atomic_int busy_threads;

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool last) {
    return OTF2_FLUSH;
}

static void must(OTF2_ErrorCode code) {
    if (code != OTF2_SUCCESS) abort();
}

static void call(OTF2_EvtWriter *writer, uint64_t first, uint64_t count) {
    for (uint64_t i = first; i < first + count; i++) {
        must(OTF2_EvtWriter_Enter(writer, NULL, 2000 * i + i * i % 997, 5));
        must(OTF2_EvtWriter_Leave(writer, NULL, 2000 * i + 1000, 5));
    }
}

static void *call_for_ever(void *writer) {
    call(writer, 0, 1000);
    busy_threads++;
    call(writer, 1000, UINT32_MAX);
    return NULL;
}

static void show_pair(uint64_t local, uint64_t global, void *data) {
    printf("%" PRIu64 ">%" PRIu64 "\n", local, global);
}

static void show_helpers(void) {
    for (int code = OTF2_ERROR_END_OF_FUNCTION; code <= OTF2_ERROR_HINT_INVALID_VALUE; code++)
        puts(OTF2_Error_GetName(code));
    const uint32_t ids[] = {0, 1, 9, 3, 4, OTF2_UNDEFINED_UINT32};
    for (uint64_t i = 2; i < 14; i++) {
        OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(i / 2, ids, i % 2);
        uint64_t id = 0;
        SHOW(map ? OTF2_IdMap_Traverse(map, show_pair, NULL) : -1);
        SHOW(map ? OTF2_IdMap_GetGlobalIdSave(map, 1, &id) : -1);
        SHOW(id);
        OTF2_IdMap_Free(map);
    }
    OTF2_AttributeList *list = OTF2_AttributeList_New();
    OTF2_AttributeValue value = {0};
    OTF2_Type type = 0;
    uint32_t id = 0;
    SHOW(OTF2_AttributeList_AddInt16(list, 3, -7));
    SHOW(OTF2_AttributeList_AddFloat(list, 3, 1));
    SHOW(OTF2_AttributeList_AddFloat(list, 4, 250));
    SHOW(OTF2_AttributeList_GetUint8(list, 4, &type));
    SHOW(OTF2_AttributeList_GetFloat(list, 4, &value.float32));
    SHOW(value.float32);
    SHOW(OTF2_AttributeList_PopAttribute(list, &id, &type, &value));
    printf("%u %u %d %u\n", id, type, value.int16, OTF2_AttributeList_GetNumberOfElements(list));
    SHOW(OTF2_AttributeValue_SetRegionFlag(70000, &type, &value));
    SHOW(OTF2_AttributeValue_GetRegionFlag(type, value, &id));
    SHOW(id);
    SHOW(OTF2_AttributeValue_GetParadigm(type, value, &type));
    OTF2_AttributeList_Delete(list);
    SHOW(OTF2_Archive_SetProperty(archive, "plain", "1", false));
    SHOW(OTF2_Archive_SetProperty(archive, "a::b", "1", false));
    SHOW(OTF2_Archive_SetProperty(archive, "A::B", "2", false));
    SHOW(OTF2_Archive_SetBoolProperty(archive, "A::c", true, false));
    SHOW(OTF2_Archive_SetProperty(archive, "A::B", "", false));
    char **names = NULL, *text = NULL;
    must(OTF2_Archive_GetPropertyNames(archive, &id, &names));
    must(OTF2_Archive_GetProperty(archive, names[0], &text));
    printf("%u %s %s\n", id, names[0], text);
    free(names);
    free(text);
}

int main(int argc, char **argv) {
    static const OTF2_FlushCallbacks on_flush = {flush, NULL};
    if (argc != 3) return 2;
    archive = OTF2_Archive_Open(argv[1], "run", OTF2_FILEMODE_WRITE, 1 << 20, 1 << 20, OTF2_SUBSTRATE_POSIX,
                                OTF2_COMPRESSION_NONE);
    must(OTF2_Archive_SetFlushCallbacks(archive, &on_flush, NULL));
    if (OTF2_Archive_SetSerialCollectiveCallbacks(archive) == OTF2_ERROR_EEXIST) return 17;
    must(OTF2_Archive_OpenEvtFiles(archive));
    if (!strcmp(argv[2], "helpers")) show_helpers();
    if (!strcmp(argv[2], "long")) call(OTF2_Archive_GetEvtWriter(archive, 0), 0, 1000000);
    if (!strcmp(argv[2], "killed")) {
        call(OTF2_Archive_GetEvtWriter(archive, 0), 0, 1000000);
        raise(SIGKILL);
    }
    if (!strcmp(argv[2], "late")) {
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, OTF2_UNDEFINED_LOCATION);
        call(writer, 0, 5000);
        must(OTF2_EvtWriter_SetLocationID(writer, 42));
        if (OTF2_EvtWriter_Rewind(writer, 1) != OTF2_ERROR_ENOTSUP) return 1;
        must(OTF2_SnapWriter_Enter(OTF2_Archive_GetSnapWriter(archive, 42), NULL, 1, 1, 5));
        call(writer, 5000, 1);
    }
    if (!strcmp(argv[2], "unclosed")) {
        pthread_t thread = 0;
        for (uint64_t i = 0; i < 2; i++)
            pthread_create(&thread, NULL, call_for_ever, OTF2_Archive_GetEvtWriter(archive, i));
        while (busy_threads < 2) sched_yield();
        return 0;
    }
    must(OTF2_Archive_Close(archive));
    return 0;
}
