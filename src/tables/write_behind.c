/* There are two sets of buffers. If the owner fills its set while the other is being written, it waits, and the writing
 * thread swaps the two by itself. So that thread, which is mostly the slower, never waits for the owner to wake. */
#include "tables/write_behind.h"

#include "engine/threads.h"

#include <assert.h>

/* While `count` is not 0, the fields after it belong to the writing thread. */
struct tmill__write_behind {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ending;
    tmill_status status;
    tmill__buffer *offered; /* the owner's pieces while it waits, or NULL */
    size_t offered_count;
    size_t count;
    tmill__buffer pieces[TMILL_MAX_PIECES];
    tmill__output output; /* a copy, since the owner goes on counting the file's size */
    tmill_error err;
};

/* The caller holds the lock, and nothing is being written. After a failure, nothing more is. */
static void take_offered(tmill__write_behind *self) {
    self->count = self->offered && self->status == TMILL_OK ? self->offered_count : 0;
    for (size_t i = 0; i < self->count; i++) {
        const tmill__buffer empty = self->pieces[i];
        self->pieces[i] = self->offered[i];
        self->offered[i] = empty;
    }
    self->offered = NULL;
    pthread_cond_signal(&self->changed);
}

static void *write_pieces(void *argument) {
    tmill__write_behind *self = argument;
    pthread_mutex_lock(&self->lock);
    for (;;) {
        while (!self->count && !self->ending) pthread_cond_wait(&self->changed, &self->lock);
        if (!self->count) break;
        pthread_mutex_unlock(&self->lock);
        const tmill_status status = tmill__output_write_pieces(&self->output, self->pieces, self->count, &self->err);
        pthread_mutex_lock(&self->lock);
        self->status = status;
        take_offered(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void release(tmill__write_behind *self) {
    for (size_t i = 0; i < TMILL_MAX_PIECES; i++) free(self->pieces[i].at);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

tmill__write_behind *tmill__write_behind_start(void) {
    tmill__write_behind *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (tmill__start_thread(&self->thread, write_pieces, self)) return self;
    release(self);
    return NULL;
}

tmill_status tmill__write_behind_add(tmill__write_behind *self, tmill__output *output, tmill__buffer *pieces,
                                     size_t count, tmill_error *err) {
    assert(count <= TMILL_MAX_PIECES);
    for (size_t i = 0; i < count; i++) output->size += pieces[i].count;
    pthread_mutex_lock(&self->lock);
    self->offered = pieces;
    self->offered_count = count;
    if (!self->count) {
        self->output = *output;
        take_offered(self);
    }
    while (self->offered) pthread_cond_wait(&self->changed, &self->lock);
    const tmill_status status = self->status;
    if (status != TMILL_OK && err) *err = self->err;
    pthread_mutex_unlock(&self->lock);
    return status;
}

tmill_status tmill__write_behind_end(tmill__write_behind *self, tmill_status status, tmill_error *err) {
    if (!self) return status;
    pthread_mutex_lock(&self->lock);
    self->ending = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    if (status == TMILL_OK && self->status != TMILL_OK) {
        status = self->status;
        if (err) *err = self->err;
    }
    release(self);
    return status;
}
