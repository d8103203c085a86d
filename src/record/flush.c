/* Writing out the events of all tracks, on request or twice a second, so that a run that hangs or is killed loses less
 * than a second. The thread that does so ends with the last open track, and so never keeps a process alive. */
#include "record/recorder_state.h"

#include <errno.h>

enum { PERIOD_NS = 500000000 };

static void flush_tracks(tmill__recorder *recorder) {
    for (size_t i = 0;; i++) {
        pthread_mutex_lock(&recorder->lock);
        bool exists = i < recorder->locations.count;
        tmill__track *track = exists ? recorder->locations.at[i].track : NULL;
        pthread_mutex_unlock(&recorder->lock);
        if (!exists) break;
        if (track) tmill__track_flush(track);
    }
    tmill__recorder_write(recorder, NULL);
}

void tmill__recorder_flush(tmill__recorder *recorder) {
    if (!tmill__recorder_is_running(recorder)) return;
    int saved = errno;
    pthread_mutex_lock(&recorder->flush_lock);
    flush_tracks(recorder);
    pthread_mutex_unlock(&recorder->flush_lock);
    errno = saved;
}

static void *flush_regularly(void *argument) {
    tmill__recorder *recorder = argument;
    pthread_mutex_lock(&recorder->flush_lock);
    while (recorder->open_tracks) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += (due.tv_nsec + PERIOD_NS) / TMILL_NS_PER_SECOND;
        due.tv_nsec = (due.tv_nsec + PERIOD_NS) % TMILL_NS_PER_SECOND;
        pthread_cond_clockwait(&recorder->tracks_closed, &recorder->flush_lock, CLOCK_MONOTONIC, &due);
        if (recorder->open_tracks) flush_tracks(recorder);
    }
    recorder->flusher_runs = false;
    pthread_mutex_unlock(&recorder->flush_lock);
    return NULL;
}

void tmill__recorder_join_flusher(tmill__recorder *recorder) {
    if (recorder->has_flusher) pthread_join(recorder->flusher, NULL);
    recorder->has_flusher = false;
}

/* If no thread can be started, the recording is still whole when it is closed. */
void tmill__recorder_track_opened(tmill__recorder *recorder) {
    sigset_t all, before;
    recorder->open_tracks++;
    if (!recorder->options.flushes_by_itself || recorder->flusher_runs) return;
    tmill__recorder_join_flusher(recorder);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* so that the new thread takes none of the program's signals */
    recorder->has_flusher = recorder->flusher_runs =
        !pthread_create(&recorder->flusher, NULL, flush_regularly, recorder);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tmill__recorder_track_closed(tmill__recorder *recorder) {
    if (!--recorder->open_tracks) pthread_cond_signal(&recorder->tracks_closed);
}
