/* The decoded blocks that several locations share. The first thread that needs one decodes it, while others that need
 * it wait. A block that nobody uses is kept until the unused ones pass a bound, and then the longest unused goes. */
#include "formats/tmill/archive.h"

#include <assert.h>

enum { IDLE_BYTES = 48 << 20, MOST_IDLE = 16, FREE_LOADS = 3 };

static tmill__loaded *take_idle(tmill__archive *archive, size_t at) {
    tmill__loaded *loaded = archive->idle.at[at];
    memmove(archive->idle.at + at, archive->idle.at + at + 1, (--archive->idle.count - at) * sizeof(tmill__loaded *));
    return loaded;
}

static bool too_many_idle(const tmill__archive *archive, size_t spare) {
    size_t bytes = 0;
    for (size_t i = 0; i < archive->idle.count; i++)
        bytes += 12 * archive->idle.at[i]->block.tokens.capacity + 8 * archive->idle.at[i]->block.values.capacity;
    return archive->idle.count + spare > MOST_IDLE || (archive->idle.count > 1 && bytes > IDLE_BYTES);
}

static tmill__loaded *find_room(tmill__archive *archive) {
    if (!too_many_idle(archive, 1)) return calloc(1, sizeof(tmill__loaded));
    tmill__loaded *loaded = take_idle(archive, 0);
    archive->blocks.at[loaded->number].loaded = NULL;
    return loaded;
}

/* Called with the lock, which it releases while decoding. Locations may be read in another order than they are stored
 * in, such as by process. A block that keeps being loaded for a few of them is therefore separated. */
static tmill_status load(tmill__trace *trace, tmill__block_loader *loader, const tmill__chunk *chunk,
                         tmill_error *err) {
    tmill__archive *archive = trace->state;
    tmill__block_place *place = &archive->blocks.at[chunk->block];
    tmill__loaded *loaded = place->loaded = find_room(archive);
    if (!loaded) return tmill__no_memory(err);
    const bool wasteful =
        ++place->loads > FREE_LOADS + 2 * place->uses / place->segments && !atomic_load(&place->separated);
    loaded->ready = false;
    pthread_mutex_unlock(&archive->lock);
    tmill_status status = tmill__load_block(archive, loader, chunk, false, TMILL_TO_EVENTS, loaded, err);
    tmill__separated *separated = status == TMILL_OK && wasteful ? tmill__separate(&loaded->block) : NULL;
    if (status == TMILL_OK && wasteful && !separated) status = tmill__no_memory(err);
    pthread_mutex_lock(&archive->lock);
    if (separated) place->separated = separated;
    if (separated && (archive->separated_bytes += separated->bytes.count) > trace->defs.most_bytes)
        status = tmill__fail(err, TMILL_ERR_LIMIT, trace->path, TMILL_NO_OFFSET,
                             "its scattered locations take more than 256 MiB plus 1024 times its size, "
                             "which is the limit");
    loaded->ready = true;
    place->corrupt = status == TMILL_ERR_DAMAGED;
    if (status != TMILL_OK) tmill__free_loaded(loaded), place->loaded = NULL;
    pthread_cond_broadcast(&archive->loaded);
    return status;
}

tmill_status tmill__acquire_block(tmill__trace *trace, tmill__block_loader *loader, const tmill__chunk *chunk,
                                  tmill__loaded **out, tmill_error *err) {
    tmill__archive *archive = trace->state;
    tmill__block_place *place = &archive->blocks.at[chunk->block];
    pthread_mutex_lock(&archive->lock);
    while (place->loaded && !place->loaded->ready) pthread_cond_wait(&archive->loaded, &archive->lock);
    for (size_t i = 0; place->loaded && !place->loaded->users && i < archive->idle.count; i++)
        if (archive->idle.at[i] == place->loaded) take_idle(archive, i);
    tmill_status status = place->corrupt  ? tmill__refuse_block(archive, chunk, err)
                          : place->loaded ? TMILL_OK
                                          : load(trace, loader, chunk, err);
    place->uses++;
    if ((*out = place->loaded)) place->loaded->users++;
    pthread_mutex_unlock(&archive->lock);
    return status;
}

void tmill__release_block(tmill__archive *archive, tmill__loaded *loaded) {
    if (!loaded) return;
    pthread_mutex_lock(&archive->lock);
    assert(loaded->users && loaded->ready);
    if (--loaded->users || TMILL_PUSH(archive->idle, loaded))
        loaded = too_many_idle(archive, 0) ? take_idle(archive, 0) : NULL;
    if (loaded) archive->blocks.at[loaded->number].loaded = NULL;
    pthread_mutex_unlock(&archive->lock);
    tmill__free_loaded(loaded);
}
