/* All chunks but a closed list's last have the same length, so a position names its chunk. */
#include "calltree/counter_list.h"

#include <assert.h>

enum { CHUNK_ENTRIES = 2048, USUAL_MEMORY = 64 << 20 };

void tmill__list_store_init(tmill__list_store *store) {
    const char *wanted = getenv("TRACEMILL_COUNTER_MEMORY");
    tmill__spool_init(&store->spool, wanted && *wanted ? strtoull(wanted, NULL, 10) : USUAL_MEMORY);
    store->status = TMILL_OK;
}

void tmill__list_store_free(tmill__list_store *store) { tmill__spool_free(&store->spool); }

static bool keep_status(tmill__list_store *store, tmill_status status, const tmill_error *err) {
    if (status == TMILL_OK) return true;
    pthread_mutex_lock(&store->spool.lock);
    if (store->status == TMILL_OK) {
        store->err = *err;
        store->status = status;
    }
    pthread_mutex_unlock(&store->spool.lock);
    return false;
}

bool tmill__list_store_check(tmill__list_store *store, bool allocated) {
    tmill_error err;
    return allocated || keep_status(store, tmill__no_memory(&err), &err);
}

tmill_status tmill__list_store_status(tmill__list_store *store, tmill_error *err) {
    const tmill_status status = store->status;
    if (status != TMILL_OK && err) *err = store->err;
    return status;
}

/* Takes the first `count` entries out of the tail. */
static void take_from_tail(tmill__list_store *store, tmill__entry_list *list, size_t count, size_t needed) {
    for (size_t first = 0; first < count && store->status == TMILL_OK; first += CHUNK_ENTRIES) {
        const size_t end = TMILL_MIN(first + CHUNK_ENTRIES, count);
        tmill__buffer bytes = {.at = (char *)(list->tail.at + first), .count = (end - first) * sizeof *list->tail.at};
        tmill_error err;
        if (list->spooled + end <= needed)
            tmill__list_store_check(store, TMILL_PUSH(list->chunks, (tmill__extent){0}));
        else
            keep_status(store, tmill__spool_write(&store->spool, &bytes, &list->chunks, &err), &err);
    }
    list->spooled += count;
    list->tail.count -= count;
    if (count) memmove(list->tail.at, list->tail.at + count, list->tail.count * sizeof *list->tail.at);
}

/* A reader that follows the writer is mostly less than a chunk behind. So unless all is needed, that much stays. */
void tmill__list_spool(tmill__list_store *store, tmill__entry_list *list, size_t needed) {
    const size_t chunks = list->tail.count / CHUNK_ENTRIES;
    if (chunks) take_from_tail(store, list, (chunks - (needed > 0)) * CHUNK_ENTRIES, needed);
}

void tmill__list_close(tmill__list_store *store, tmill__entry_list *list) {
    take_from_tail(store, list, list->tail.count, 0);
    free(list->tail.at);
    memset(&list->tail, 0, sizeof list->tail);
}

void tmill__list_free(tmill__entry_list *list) {
    free(list->chunks.at);
    free(list->tail.at);
    *list = (tmill__entry_list){0};
}

bool tmill__list_refill(tmill__list_store *store, tmill__list_reader *reader) {
    const tmill__entry_list *list = reader->list;
    const size_t position = reader->position, size = sizeof(tmill__list_entry);
    size_t count = TMILL_MIN(tmill__list_length(list) - position, (size_t)TMILL_LIST_WINDOW);
    const tmill__list_entry *resident = NULL;
    if (!count || store->status != TMILL_OK) return false;
    if (position >= list->spooled) {
        memcpy(reader->window, list->tail.at + (position - list->spooled), count * size);
    } else {
        const tmill__extent *chunk = &list->chunks.at[position / CHUNK_ENTRIES];
        const size_t skipped = position % CHUNK_ENTRIES * size, left = (chunk->size - skipped) / size;
        const uint64_t offset = chunk->offset + skipped;
        tmill_error err;
        assert(skipped < chunk->size);
        resident = tmill__spool_memory(&store->spool, offset);
        count = resident ? left : TMILL_MIN(count, left);
        if (!resident &&
            !keep_status(store, tmill__spool_read(&store->spool, reader->window, count * size, offset, &err), &err))
            return false;
    }
    reader->position += count;
    reader->next = resident ? resident : reader->window;
    reader->end = reader->next + count;
    return true;
}
