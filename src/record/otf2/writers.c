/* Handing out an archive's writers, and taking them back. */
#include "record/otf2/archive.h"

/* Call it with the lock held. False if the location has another writer, or memory runs out. */
static bool give_location(otf2_writer *writer, uint64_t location) {
    otf2_archive *archive = writer->archive;
    size_t place = archive->writers.count - 1;
    while (archive->writers.at[place] != writer) place--;
    if (tmill__map_get(&archive->by_location, location) != TMILL_ABSENT) return false;
    if (!tmill__map_put(&archive->by_location, location, (uint32_t)place)) return false;
    writer->location = location;
    return true;
}

/* Each request for the undefined location gets a new writer. NULL when memory runs out. */
static otf2_writer *writer_of(otf2_archive *archive, uint64_t location) {
    if (!archive) return NULL;
    tmill__otf2_lock();
    uint32_t place = tmill__map_get(&archive->by_location, location);
    otf2_writer *writer = place == TMILL_ABSENT ? calloc(1, sizeof *writer) : archive->writers.at[place];
    if (writer && place == TMILL_ABSENT) {
        writer->archive = archive;
        writer->location = TMILL_NONE64;
        if (!TMILL_PUSH(archive->writers, writer)) {
            free(writer);
            writer = NULL;
        } else if (location != TMILL_NONE64 && !give_location(writer, location)) {
            writer = NULL;
        }
    }
    tmill__otf2_unlock();
    return writer;
}

static void open_track(otf2_writer *writer) {
    tmill__recorder *recorder = tmill__otf2_borrow(writer->archive);
    tmill__track *track = NULL;
    tmill_error err;
    tmill__otf2_lock();
    if (recorder && writer->archive->recorder && !writer->track) {
        tmill_status status = tmill__track_open(recorder, writer->location, &track, &err);
        if (status != TMILL_OK) tmill__recorder_fail(recorder, status, &err);
        writer->track = track;
    }
    tmill__otf2_unlock();
    size_t list = 0;
    for (uint32_t i = 0; track && i < writer->early.count; i++) {
        tmill__event event = tmill__batch_event(&writer->early, i, &list);
        tmill__track_add(track, &event);
    }
    tmill__otf2_return(writer->archive);
}

OTF2_API otf2_writer *OTF2_Archive_GetEvtWriter(otf2_archive *archive, uint64_t location) {
    otf2_writer *writer = writer_of(archive, location);
    if (writer && location != TMILL_NONE64) open_track(writer);
    return writer;
}

OTF2_API otf2_code OTF2_EvtWriter_SetLocationID(otf2_writer *writer, uint64_t location) {
    if (!writer || location == TMILL_NONE64) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (writer->location == location) return OTF2_SUCCESS;
    if (writer->location != TMILL_NONE64) return OTF2_REFUSE(INVALID_CALL);
    tmill__otf2_lock();
    uint32_t place = tmill__map_get(&writer->archive->by_location, location);
    if (place != TMILL_ABSENT && !writer->archive->writers.at[place]->track)
        tmill__map_remove(&writer->archive->by_location, location); /* that one writes no events */
    bool given = give_location(writer, location);
    tmill__otf2_unlock();
    if (!given) return OTF2_REFUSE(INVALID_ARGUMENT);
    open_track(writer);
    tmill__batch_free(&writer->early);
    writer->early = (tmill__batch){0};
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_Archive_CloseEvtWriter(otf2_archive *archive, otf2_writer *writer) {
    if (!archive || !writer) return OTF2_ACCEPT(archive);
    if (tmill__otf2_borrow(archive)) tmill__track_close(atomic_exchange(&writer->track, NULL));
    tmill__otf2_return(archive);
    return OTF2_SUCCESS;
}

OTF2_API otf2_writer *OTF2_Archive_GetDefWriter(otf2_archive *archive, uint64_t location) {
    return location == TMILL_NONE64 ? NULL : writer_of(archive, location);
}

OTF2_API otf2_writer *OTF2_Archive_GetSnapWriter(otf2_archive *archive, uint64_t location) {
    return OTF2_Archive_GetDefWriter(archive, location);
}

OTF2_API otf2_archive *OTF2_Archive_GetGlobalDefWriter(otf2_archive *archive) {
    return archive && !archive->rank ? archive : NULL;
}

OTF2_API otf2_archive *OTF2_Archive_GetMarkerWriter(otf2_archive *archive) { return archive; }

OTF2_API otf2_code OTF2_EvtWriter_GetLocationID(const otf2_writer *writer, uint64_t *out) {
    return OTF2_GIVE(writer, out, writer->location);
}

OTF2_API otf2_code OTF2_DefWriter_GetLocationID(const otf2_writer *writer, uint64_t *out) {
    return OTF2_GIVE(writer, out, writer->location);
}

OTF2_API otf2_code OTF2_SnapWriter_GetLocationID(const otf2_writer *writer, uint64_t *out) {
    return OTF2_GIVE(writer, out, writer->location);
}

OTF2_API otf2_code OTF2_EvtWriter_GetNumberOfEvents(otf2_writer *writer, uint64_t *out) {
    return OTF2_GIVE(writer, out, writer->events);
}

OTF2_API otf2_code OTF2_EvtWriter_SetUserData(otf2_writer *writer, void *data) {
    if (writer) writer->user_data = data;
    return OTF2_ACCEPT(writer);
}

OTF2_API otf2_code OTF2_EvtWriter_GetUserData(const otf2_writer *writer, void **out) {
    return OTF2_GIVE(writer, out, writer->user_data);
}
