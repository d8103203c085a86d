#include "tables/write_behind.h"

#include "engine/threads.h"

#include <assert.h>

/* While `count` is not 0, the fields after it belong to the writing thread. */
struct tmill__write_behind {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ending;
    size_t count;
    tmill__buffer pieces[TMILL_MAX_PIECES];
    tmill__output output; /* a copy, since the owner goes on counting the file's size */
    tmill_status status;
    tmill_error err;
};

static void *write_pieces(void *argument) {
    tmill__write_behind *self = argument;
    pthread_mutex_lock(&self->lock);
    for (;;) {
        while (!self->count && !self->ending) pthread_cond_wait(&self->changed, &self->lock);
        if (!self->count) break;
        pthread_mutex_unlock(&self->lock);
        self->status = tmill__output_write_pieces(&self->output, self->pieces, self->count, &self->err);
        pthread_mutex_lock(&self->lock);
        self->count = 0;
        pthread_cond_signal(&self->changed);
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
    pthread_mutex_lock(&self->lock);
    while (self->count) pthread_cond_wait(&self->changed, &self->lock);
    const tmill_status status = self->status;
    if (status == TMILL_OK) {
        self->output = *output;
        self->count = count;
        for (size_t i = 0; i < count; i++) {
            const tmill__buffer empty = self->pieces[i];
            output->size += pieces[i].count;
            self->pieces[i] = pieces[i];
            pieces[i] = empty;
        }
        pthread_cond_signal(&self->changed);
    } else if (err) {
        *err = self->err;
    }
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
