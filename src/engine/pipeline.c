/* The blocks form a ring. A thread that has had to wait sleeps until half of the ring is ready for it, since waking it
 * for each block would cost the other thread much of its time. Records are first written to a block that the consumer
 * never sees. Copying that whole takes far less time than taking each cache line of the ring back from the other core.
 */
#include "engine/pipeline.h"

#include "engine/threads.h"

enum { BLOCKS = 128, BLOCK_SIZE = 16 << 10 };

typedef struct tmill__pipeline_blocks {
    tmill__consumer *consumer;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, consumed; /* blocks, since the start */
    bool is_over;
    const char *ends[BLOCKS];
    _Alignas(8) char bytes[BLOCKS][BLOCK_SIZE], open[BLOCK_SIZE];
} block_ring;

static void *consume(void *context) {
    block_ring *ring = context;
    pthread_mutex_lock(&ring->lock);
    for (;;) {
        if (ring->consumed == ring->filled)
            while (!ring->is_over && ring->filled - ring->consumed < BLOCKS / 2)
                pthread_cond_wait(&ring->changed, &ring->lock);
        if (ring->consumed == ring->filled) break;
        const size_t place = ring->consumed % BLOCKS;
        pthread_mutex_unlock(&ring->lock);
        ring->consumer(ring->context, ring->bytes[place], ring->ends[place]);
        pthread_mutex_lock(&ring->lock);
        if (ring->filled - ++ring->consumed == BLOCKS / 2) pthread_cond_signal(&ring->changed);
    }
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

static void free_ring(block_ring *ring) {
    pthread_cond_destroy(&ring->changed);
    pthread_mutex_destroy(&ring->lock);
    free(ring);
}

static void open_block(tmill__pipeline *self) {
    self->next = self->blocks->open;
    self->end = self->next + BLOCK_SIZE;
}

bool tmill__pipeline_start(tmill__pipeline *self, tmill__consumer *consumer, void *context) {
    block_ring *ring = calloc(1, sizeof *ring);
    if (!ring) return false;
    ring->consumer = consumer;
    ring->context = context;
    pthread_mutex_init(&ring->lock, NULL);
    pthread_cond_init(&ring->changed, NULL);
    if (!tmill__start_thread(&ring->thread, consume, ring)) {
        free_ring(ring);
        return false;
    }
    self->blocks = ring;
    open_block(self);
    return true;
}

static void pass_block(tmill__pipeline *self, bool is_last) {
    block_ring *ring = self->blocks;
    const size_t place = ring->filled % BLOCKS, size = (size_t)(self->next - ring->open);
    ring->ends[place] = (char *)memcpy(ring->bytes[place], ring->open, size) + size;
    pthread_mutex_lock(&ring->lock);
    ring->filled++;
    ring->is_over = is_last;
    if (is_last || ring->filled - ring->consumed == BLOCKS / 2) pthread_cond_signal(&ring->changed);
    if (!is_last && ring->filled - ring->consumed == BLOCKS)
        while (ring->filled - ring->consumed > BLOCKS / 2) pthread_cond_wait(&ring->changed, &ring->lock);
    pthread_mutex_unlock(&ring->lock);
}

void tmill__pipeline_next_block(tmill__pipeline *self) {
    pass_block(self, false);
    open_block(self);
}

void tmill__pipeline_finish(tmill__pipeline *self) {
    if (!self->blocks) return;
    pass_block(self, true);
    pthread_join(self->blocks->thread, NULL);
    free_ring(self->blocks);
    *self = (tmill__pipeline){0};
}
