/* Offsets below memory_size are in memory, and the file's follow them. */
#include "base/spool.h"

#include "base/scratch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

void tmill__spool_init(tmill__spool *spool, size_t memory_size) {
    *spool = (tmill__spool){.memory_size = memory_size, .file = -1};
    pthread_mutex_init(&spool->lock, NULL);
}

void tmill__spool_free(tmill__spool *spool) {
    pthread_mutex_destroy(&spool->lock);
    if (spool->file >= 0) close(spool->file);
    free(spool->memory);
}

/* Huge pages cost far less to fault in. A small trace does not get as far as the first of them. */
static char *allocate(size_t size) {
    const size_t whole_pages = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    char *memory = whole_pages < size ? NULL : aligned_alloc(HUGE_PAGE, whole_pages);
    if (memory) madvise(memory + HUGE_PAGE, whole_pages - HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

static tmill_status reserve(tmill__spool *spool, tmill__extent *extent, tmill_error *err) {
    if (extent->size <= spool->memory_size - spool->memory_used) {
        if (!spool->memory && !(spool->memory = allocate(spool->memory_size))) return tmill__no_memory(err);
        extent->offset = spool->memory_used;
        spool->memory_used += extent->size;
        return TMILL_OK;
    }
    if (spool->file < 0) {
        tmill_status status = tmill__make_path(spool->folder, err, "%s", tmill__tmpdir());
        if (status != TMILL_OK) return status;
        if ((spool->file = tmill__open_scratch_file(spool->folder)) < 0)
            return tmill__fail_system(err, spool->folder, "cannot create a scratch file in TMPDIR");
    }
    extent->offset = spool->memory_size + spool->file_size;
    spool->file_size += extent->size;
    return TMILL_OK;
}

tmill_status tmill__spool_write(tmill__spool *spool, tmill__buffer *bytes, tmill__extents *extents, tmill_error *err) {
    tmill__extent extent = {.size = bytes->count};
    if (bytes->failed) return tmill__no_memory(err);
    if (!extent.size) return TMILL_OK;
    pthread_mutex_lock(&spool->lock);
    tmill_status status = reserve(spool, &extent, err);
    pthread_mutex_unlock(&spool->lock);
    if (status != TMILL_OK) return status;
    if (extent.offset < spool->memory_size) memcpy(spool->memory + extent.offset, bytes->at, extent.size);
    for (size_t done = 0; extent.offset >= spool->memory_size && done < extent.size;) {
        off_t offset = (off_t)(extent.offset - spool->memory_size + done);
        ssize_t put = pwrite(spool->file, bytes->at + done, extent.size - done, offset);
        if (put < 0 && errno != EINTR)
            return tmill__fail_system(err, spool->folder, "cannot write a scratch file in TMPDIR");
        if (put > 0) done += (size_t)put;
    }
    bytes->count = 0;
    return TMILL_PUSH(*extents, extent) ? TMILL_OK : tmill__no_memory(err);
}

tmill_status tmill__spool_read(const tmill__spool *spool, void *out, size_t size, uint64_t offset, tmill_error *err) {
    if (offset >= spool->memory_size)
        return tmill__read_at(spool->file, spool->folder, out, size, offset - spool->memory_size, err);
    memcpy(out, spool->memory + offset, size);
    return TMILL_OK;
}
