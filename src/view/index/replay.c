#include "view/index/replay.h"

enum { KEPT_BYTES = 160 << 20, TRANSITION_BYTES = sizeof(int64_t) + sizeof(uint32_t) };
enum { BYTES_PER_THREAD = 1 << 20 }; /* less is not worth starting one */

bool tmill__replay_start(tmill__replay *replay, tmill__index *index, unsigned threads) {
    replay->index = index;
    replay->threads = TMILL_MIN(threads, TMILL_MAX_REREADERS);
    replay->ring.newer = replay->ring.older = &replay->ring;
    for (size_t i = 0; i < TMILL_MAX_REREADERS; i++) replay->readers[i].index = index;
    return (replay->kept = calloc(index->sections.count + 1, sizeof *replay->kept));
}

void tmill__replay_free(tmill__replay *replay) {
    for (size_t i = 0; replay->kept && i < replay->index->sections.count; i++)
        free(replay->kept[i].transitions.times.at);
    for (size_t i = 0; i < TMILL_MAX_REREADERS; i++) tmill__rereader_free(&replay->readers[i]);
    free(replay->kept);
    free(replay->wanted.at);
    free(replay->starts.at);
}

static tmill__kept_transitions *kept_of(const tmill__replay *replay, const tmill__row_section *section) {
    return &replay->kept[section - replay->index->sections.at];
}

static void link_kept(tmill__replay *replay, tmill__kept_transitions *kept) {
    kept->newer = &replay->ring;
    kept->older = replay->ring.older;
    kept->newer->older = kept->older->newer = kept;
    replay->bytes += kept->bytes;
}

static void unlink_kept(tmill__replay *replay, tmill__kept_transitions *kept) {
    kept->newer->older = kept->older;
    kept->older->newer = kept->newer;
    replay->bytes -= kept->bytes;
}

static void forget(tmill__replay *replay, tmill__kept_transitions *kept) {
    unlink_kept(replay, kept);
    free(kept->transitions.times.at);
    *kept = (tmill__kept_transitions){0};
}

static void make_room(tmill__replay *replay, size_t bytes) {
    while (replay->bytes && replay->bytes + bytes > KEPT_BYTES) forget(replay, replay->ring.newer);
}

/* Copies the four arrays into one block. */
static bool keep(tmill__kept_transitions *kept, const tmill__transitions *transitions) {
    const size_t count = transitions->times.count, values = transitions->values.count,
                 samples = transitions->samples.count,
                 bytes = count * TRANSITION_BYTES + values * sizeof *transitions->values.at +
                         samples * sizeof *transitions->samples.at + 1;
    tmill__transitions copy = {.times = {malloc(bytes), count, 0}};
    if (!copy.times.at) return false;
    copy.values.at = (tmill__counter_value *)(copy.times.at + count);
    copy.samples.at = (tmill__counter_sample *)(copy.values.at + values);
    copy.nodes.at = (uint32_t *)(copy.samples.at + samples);
    copy.samples.count = samples;
    copy.values.count = values;
    copy.nodes.count = count;
    if (count) memcpy(copy.times.at, transitions->times.at, count * sizeof(int64_t));
    if (count) memcpy(copy.nodes.at, transitions->nodes.at, count * sizeof(uint32_t));
    if (values) memcpy(copy.values.at, transitions->values.at, values * sizeof *transitions->values.at);
    if (samples) memcpy(copy.samples.at, transitions->samples.at, samples * sizeof *transitions->samples.at);
    *kept = (tmill__kept_transitions){.transitions = copy, .bytes = bytes};
    return true;
}

void tmill__replay_want(tmill__replay *replay, const tmill__row_section *section) {
    tmill__kept_transitions *kept = kept_of(replay, section);
    if (kept->bytes)
        unlink_kept(replay, kept), link_kept(replay, kept);
    else if (replay->wanted_bytes + section->transitions * TRANSITION_BYTES < KEPT_BYTES / 2 &&
             TMILL_PUSH(replay->wanted, section))
        replay->wanted_bytes += section->transitions * TRANSITION_BYTES;
}

typedef struct {
    tmill__replay *replay;
    tmill__rereader *reader;
    pthread_t thread;
} fetcher;

/* A failure is reported when the section is asked for, and read once more. */
static void *fetch(void *argument) {
    const fetcher *self = argument;
    tmill__replay *replay = self->replay;
    tmill_error err;
    for (size_t i = 0; (i = replay->taken++) < replay->wanted.count;)
        if (tmill__reread_transitions(self->reader, replay->wanted.at[i], false, &err) != TMILL_OK ||
            !keep(kept_of(replay, replay->wanted.at[i]), &self->reader->transitions))
            break;
    return NULL;
}

void tmill__replay_fetch(tmill__replay *replay) {
    const size_t threads = TMILL_MIN(replay->threads, replay->wanted_bytes / BYTES_PER_THREAD);
    fetcher fetchers[TMILL_MAX_REREADERS];
    size_t running = 1;
    make_room(replay, replay->wanted_bytes);
    for (size_t i = 0; i < TMILL_MAX_REREADERS; i++)
        fetchers[i] = (fetcher){.replay = replay, .reader = &replay->readers[i]};
    while (running < threads && !pthread_create(&fetchers[running].thread, NULL, fetch, &fetchers[running])) running++;
    fetch(&fetchers[0]);
    while (--running) pthread_join(fetchers[running].thread, NULL);
    for (size_t i = 0; i < replay->wanted.count; i++)
        if (kept_of(replay, replay->wanted.at[i])->bytes) link_kept(replay, kept_of(replay, replay->wanted.at[i]));
    replay->wanted.count = replay->wanted_bytes = 0;
    replay->taken = 0;
}

static tmill_status find_transitions(tmill__replay *replay, const tmill__row_section *section, bool with_values,
                                     const tmill__transitions **transitions, tmill_error *err) {
    tmill__kept_transitions *kept = kept_of(replay, section);
    if (kept->bytes && with_values && !kept->has_values) forget(replay, kept);
    if (kept->bytes) {
        unlink_kept(replay, kept);
    } else {
        make_room(replay, section->transitions * TRANSITION_BYTES);
        tmill_status status = tmill__reread_transitions(&replay->readers[0], section, with_values, err);
        if (status != TMILL_OK) return status;
        if (!keep(kept, &replay->readers[0].transitions)) return tmill__no_memory(err);
        kept->has_values = with_values;
    }
    link_kept(replay, kept);
    *transitions = &kept->transitions;
    return TMILL_OK;
}

tmill_status tmill__replay_transitions(tmill__replay *replay, const tmill__row_section *section,
                                       const tmill__transitions **transitions, tmill_error *err) {
    return find_transitions(replay, section, false, transitions, err);
}

tmill_status tmill__replay_values(tmill__replay *replay, const tmill__row_section *section,
                                  const tmill__transitions **transitions, tmill_error *err) {
    return find_transitions(replay, section, true, transitions, err);
}

tmill_status tmill__replay_calls(tmill__replay *replay, const tmill__row_section *section, bool open_too,
                                 tmill__call_visitor *visit, void *context, tmill_error *err) {
    const tmill__node *nodes = replay->index->paths.tree.nodes.at;
    const tmill__transitions *transitions = NULL;
    tmill_status status = tmill__replay_transitions(replay, section, &transitions, err);
    if (status != TMILL_OK) return status;
    if (!TMILL_RESERVE(replay->starts, transitions->times.count + 1)) return tmill__no_memory(err);
    for (uint32_t node = section->node; open_too && node; node = nodes[node].parent) {
        const tmill__span open = section->open.at[nodes[node].depth - 1];
        visit(context, &(tmill__shown_call){open.from, open.until, node});
    }
    int64_t *const base = replay->starts.at, *top = base;
    uint32_t node = section->node;
    for (size_t i = 0; i < transitions->times.count; node = transitions->nodes.at[i++]) {
        if (transitions->nodes.at[i] > node)
            *top++ = transitions->times.at[i];
        else if (top > base)
            visit(context, &(tmill__shown_call){*--top, transitions->times.at[i], node});
    }
    for (; top > base; node = nodes[node].parent)
        visit(context, &(tmill__shown_call){*--top, section[1].open.at[nodes[node].depth - 1].until, node});
    return TMILL_OK;
}

size_t tmill__transitions_until(const tmill__transitions *transitions, int64_t time) {
    size_t low = 0, high = transitions->times.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (transitions->times.at[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
