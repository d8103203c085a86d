/* The baseline: libotf2 at its fastest. One local reader per location, locations spread over
 * threads, callbacks that only count. Any converter built on libotf2 needs at least this long.
 *
 *   otf2-read ANCHOR THREADS */
#include <inttypes.h>
#include <otf2/OTF2_Pthread_Locks.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t *locations, location_count;

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType type,
                                     uint64_t events, OTF2_LocationGroupRef group) {
    locations[location_count++] = self;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *calls,
                                  OTF2_AttributeList *attributes, OTF2_RegionRef region) {
    ++*(uint64_t *)calls;
    return OTF2_CALLBACK_SUCCESS;
}

int main(int argc, char **argv) {
    int threads = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (threads < 1) return fputs("usage: otf2-read ANCHOR THREADS\n", stderr), 2;
    OTF2_Reader *reader = OTF2_Reader_Open(argv[1]);
    if (!reader) return 1;
    OTF2_Pthread_Reader_SetLockingCallbacks(reader, NULL);
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);

    uint64_t count, events = 0, calls = 0;
    OTF2_Reader_GetNumberOfLocations(reader, &count);
    locations = calloc(count, sizeof *locations);
    OTF2_GlobalDefReader *defs = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *on_defs = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_defs, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, defs, on_defs, NULL);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, defs, &count);

    for (uint64_t i = 0; i < location_count; i++) OTF2_Reader_SelectLocation(reader, locations[i]);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    OTF2_EvtReaderCallbacks *on_events = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on_events, on_enter);
#pragma omp parallel for schedule(dynamic) num_threads(threads) reduction(+ : events, calls)
    for (uint64_t i = 0; i < location_count; i++) {
        uint64_t read = 0;
        OTF2_EvtReader *stream = OTF2_Reader_GetEvtReader(reader, locations[i]);
        if (!stream) continue;
        OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, locations[i]);
        if (local) OTF2_Reader_ReadAllLocalDefinitions(reader, local, &read), OTF2_Reader_CloseDefReader(reader, local);
        OTF2_Reader_RegisterEvtCallbacks(reader, stream, on_events, &calls);
        OTF2_Reader_ReadAllLocalEvents(reader, stream, &read);
        OTF2_Reader_CloseEvtReader(reader, stream);
        events += read;
    }
    printf("{\"events\": %" PRIu64 ", \"calls\": %" PRIu64 "}\n", events, calls);
    return OTF2_Reader_Close(reader) != OTF2_SUCCESS;
}
