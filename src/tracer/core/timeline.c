/* From a thread's raw records to the events of its location.
 *
 * Two trees serve all threads. A node of `paths` is a stack of the program's functions. A node of `contexts` is a
 * calling context of the trace, in which the recorded calls stand among those functions. The context of a new call or
 * of a sample is that of the innermost open call, followed by the functions that the new stack has beyond what it
 * shares with the stack of that call. */
#include "tracer/core/core.h"

#include "model/classify.h"

#include <inttypes.h>
#include <stdio.h>

enum { ROOT_NODE = 0 };                        /* of either tree; it stands for no function */
enum { LONG_WAIT = 250 * TRACER_MILLISECOND }; /* after which a call says what it waits for */

typedef struct {
    uint32_t parent, depth, region;
    uint32_t id; /* of a context's definition */
} context_node;

typedef struct {
    TMILL_ARRAY(context_node) nodes;
    tmill__map children;
} tree;

typedef struct {
    uint32_t path, source;
    uint32_t base, base_path, region, context; /* the last call that was made from it, which the next mostly repeats */
} call_stack;

typedef struct {
    uint32_t region, context, path;
} traced_call;

typedef struct {
    uint32_t what, comm, peer, tag;
} awaited;

typedef struct tracer_timeline {
    tmill__track *track;
    uint64_t time;    /* of the last event */
    uint32_t context; /* where the last event left the thread */
    TMILL_ARRAY(call_stack) stacks;
    TMILL_ARRAY(traced_call) calls;
    TMILL_ARRAY(awaited) awaited; /* by the innermost call, and not written yet */
} timeline;

static tree paths, contexts;
static tmill__map site_of; /* a region and the source code location of a call to it, as one number */
static uint32_t sampler = TMILL_NONE32;

static bool check(bool has_memory) {
    if (!has_memory) tmill__recorder_no_memory(tracer.recorder);
    return has_memory;
}

/* `label` tells a child from its siblings. */
static uint32_t child_of(tree *in, uint32_t parent, uint32_t label, uint32_t region) {
    uint64_t key = (uint64_t)parent << 32 | label;
    uint32_t child = tmill__map_get(&in->children, key);
    if (child != TMILL_ABSENT) return child;
    child = (uint32_t)in->nodes.count;
    context_node added = {parent, in->nodes.at[parent].depth + 1, region, TMILL_NONE32};
    return check(TMILL_PUSH(in->nodes, added) && tmill__map_put(&in->children, key, child)) ? child : ROOT_NODE;
}

static uint32_t common_ancestor(const tree *in, uint32_t a, uint32_t b) {
    const context_node *nodes = in->nodes.at;
    while (a != b) {
        if (nodes[a].depth >= nodes[b].depth)
            a = nodes[a].parent;
        else
            b = nodes[b].parent;
    }
    return a;
}

static uint32_t child_context(uint32_t parent, uint32_t region, uint32_t source) {
    uint64_t key = (uint64_t)region << 32 | source;
    uint32_t site = tmill__map_get(&site_of, key);
    if (site == TMILL_ABSENT && !check(tmill__map_put(&site_of, key, site = (uint32_t)site_of.count))) return ROOT_NODE;
    uint32_t child = child_of(&contexts, parent, site, region);
    context_node *nodes = contexts.nodes.at;
    if (child != ROOT_NODE && nodes[child].id == TMILL_NONE32)
        nodes[child].id = tmill__tracer_define(TMILL_DEF_CALLING_CONTEXT,
                                               &(tmill__def_calling_context){0, region, source, nodes[parent].id});
    return child;
}

/* The frames that start a process or a thread, which are the C library's and _start, are left out. */
static uint32_t path_of(const tracer_thread *thread, const tracer_raw *raw, uint64_t *innermost) {
    uint32_t path = ROOT_NODE;
    size_t count = raw->count;
    if (!thread->number && count > 1 && tracer_frame_at(raw->words[count - 2]).in_libc) count--;
    while (count--) {
        tracer_frame frame = tracer_frame_at(raw->words[count]);
        if (frame.region == TMILL_NONE32 || (frame.in_libc && path == ROOT_NODE)) continue;
        path = child_of(&paths, path, frame.region, frame.region);
        *innermost = raw->words[count];
    }
    return path;
}

static traced_call innermost_call(const timeline *self) {
    return self->calls.count ? self->calls.at[self->calls.count - 1]
                             : (traced_call){TMILL_NONE32, ROOT_NODE, ROOT_NODE};
}

static uint32_t context_of(traced_call base, uint32_t path) {
    uint32_t regions[TRACER_MOST_FRAMES], count = 0, context = base.context;
    for (uint32_t shared = common_ancestor(&paths, base.path, path); path != shared; path = paths.nodes.at[path].parent)
        regions[count++] = paths.nodes.at[path].region;
    while (count) context = child_context(context, regions[--count], TMILL_NONE32);
    return context;
}

/* OTF2's unwind distance: one more than the number of nodes that were entered since the last event. */
static uint64_t move_to(timeline *self, uint32_t context) {
    const context_node *nodes = contexts.nodes.at;
    uint32_t kept = common_ancestor(&contexts, self->context, context);
    self->context = context;
    return nodes[context].depth - nodes[kept].depth + 1;
}

static void add_stack(const tracer_thread *thread, timeline *self, const tracer_raw *raw) {
    uint64_t innermost = 0;
    uint32_t path = path_of(thread, raw, &innermost);
    if (check(TMILL_EXTEND(self->stacks, (size_t)raw->value + 1)))
        self->stacks.at[raw->value] =
            (call_stack){path, innermost ? tracer_source_at(innermost) : TMILL_NONE32, .region = TMILL_NONE32};
}

static uint32_t context_of_call(call_stack *stack, traced_call base, uint32_t region) {
    if (stack->region == region && stack->base == base.context && stack->base_path == base.path) return stack->context;
    const context_node last = paths.nodes.at[stack->path];
    bool is_itself = last.region == region;
    stack->base = base.context;
    stack->base_path = base.path;
    stack->region = region;
    stack->context = child_context(context_of(base, is_itself ? last.parent : stack->path), region,
                                   is_itself ? TMILL_NONE32 : stack->source);
    return stack->context;
}

static void enter(timeline *self, const tracer_raw *raw) {
    traced_call base = innermost_call(self), call = {raw->value, ROOT_NODE, base.path};
    self->awaited.count = 0;
    if (!tracer.with_stacks) {
        tmill__track_edge(self->track, TMILL_EV_ENTER, self->time, call.region);
    } else {
        if (raw->count && raw->words[0] < self->stacks.count) {
            call_stack *stack = &self->stacks.at[raw->words[0]];
            call.context = context_of_call(stack, base, call.region);
            call.path = stack->path;
        } else {
            call.context = child_context(base.context, call.region, TMILL_NONE32);
        }
        uint64_t fields[] = {contexts.nodes.at[call.context].id, move_to(self, call.context)};
        tmill__track_fields(self->track, TMILL_EV_CALLING_CONTEXT_ENTER, self->time, fields, 2);
    }
    check(TMILL_PUSH(self->calls, call));
}

static inline void leave(timeline *self) {
    self->awaited.count = 0;
    if (!self->calls.count) return;
    traced_call call = self->calls.at[--self->calls.count];
    if (!tracer.with_stacks) {
        tmill__track_edge(self->track, TMILL_EV_LEAVE, self->time, call.region);
        return;
    }
    const context_node *left = &contexts.nodes.at[call.context];
    self->context = left->parent;
    tmill__track_fields(self->track, TMILL_EV_CALLING_CONTEXT_LEAVE, self->time, (uint64_t[]){left->id}, 1);
}

static void add_sample(const tracer_thread *thread, timeline *self, const tracer_raw *raw) {
    uint64_t innermost = 0;
    uint32_t context = context_of(innermost_call(self), path_of(thread, raw, &innermost));
    if (context == ROOT_NODE) return;
    if (sampler == TMILL_NONE32) {
        tmill__tracer_region(TMILL_SILENCE_NAME, TMILL_ROLE_ARTIFICIAL, TMILL_PARADIGM_SAMPLING);
        sampler = tmill__tracer_define(TMILL_DEF_INTERRUPT_GENERATOR,
                                       &(tmill__def_interrupt_generator){0, tmill__tracer_string("thread CPU time"),
                                                                         TMILL_INTERRUPT_MODE_TIME, TMILL_BASE_DECIMAL,
                                                                         (uint64_t)-9, tracer.sample_period});
    }
    uint64_t fields[] = {contexts.nodes.at[context].id, move_to(self, context), sampler};
    tmill__track_fields(self->track, TMILL_EV_CALLING_CONTEXT_SAMPLE, self->time, fields, 3);
}

static tmill__attribute attribute(const char *name, unsigned type, uint32_t value) {
    tmill__def_attribute definition = {0, tmill__tracer_string(name), type, TMILL_NONE32};
    return (tmill__attribute){tmill__tracer_define(TMILL_DEF_ATTRIBUTE, &definition), type, value};
}

static void write_awaited(timeline *self) {
    static const char *const words[TRACER_AWAITS] = {"sender", "receiver", "collective"};
    for (size_t i = 0; i < self->awaited.count; i++) {
        const awaited *one = &self->awaited.at[i];
        tmill__def_parameter parameter = {0, tmill__tracer_string("waits for"), TMILL_PARAMETER_TYPE_STRING};
        uint64_t fields[] = {tmill__tracer_define(TMILL_DEF_PARAMETER, &parameter),
                             tmill__tracer_string(words[one->what])};
        tmill__attribute attributes[3];
        tmill__event event = {TMILL_EV_PARAMETER_STRING, .time = self->time, .words = fields, .attributes = attributes};
        if (one->comm != TMILL_NONE32)
            attributes[event.attribute_count++] = attribute("communicator", TMILL_VALUE_TYPE_COMM, one->comm);
        if (one->peer != TMILL_NONE32)
            attributes[event.attribute_count++] = attribute("peer", TMILL_VALUE_TYPE_UINT32, one->peer);
        if (one->tag != TMILL_NONE32)
            attributes[event.attribute_count++] = attribute("tag", TMILL_VALUE_TYPE_UINT32, one->tag);
        tmill__track_add(self->track, &event);
    }
    self->awaited.count = 0;
}

static timeline *open_timeline(const tracer_thread *thread) {
    const context_node root = {ROOT_NODE, 0, TMILL_NONE32, TMILL_NONE32};
    uint64_t location = (uint64_t)thread->number << 32 | tracer.number;
    char name[32] = "Master thread";
    if (thread->number) snprintf(name, sizeof name, "Thread %" PRIu32, thread->number);
    timeline *self = calloc(1, sizeof *self);
    if (!check(self && (contexts.nodes.count || (TMILL_PUSH(paths.nodes, root) && TMILL_PUSH(contexts.nodes, root))) &&
               tmill__track_open(tracer.recorder, location, &self->track, NULL) == TMILL_OK)) {
        free(self);
        return NULL;
    }
    tmill__builder *builder = tmill__recorder_begin_definitions(tracer.recorder);
    if (builder) {
        tmill__define_thread(builder, location, *thread->name ? thread->name : name, tracer.number, 0);
        tmill__recorder_end_definitions(tracer.recorder);
    }
    return self;
}

void tracer_read_ring(tracer_thread *thread) {
    const uint64_t head = atomic_load_explicit(&thread->head, memory_order_acquire);
    if (!thread->timeline && head) thread->timeline = open_timeline(thread);
    timeline *self = thread->timeline;
    for (uint64_t at = thread->tail; self && at < head;) {
        const tracer_raw *raw = (const tracer_raw *)&thread->ring[at % TRACER_RING_WORDS];
        const uint64_t *words = raw->words;
        at += 2U + raw->count;
        self->time = TMILL_MAX(self->time, raw->time);
        switch (raw->kind) {
        case TRACER_RAW_ENTER: enter(self, raw); break;
        case TRACER_RAW_LEAVE: leave(self); break;
        case TRACER_RAW_STACK: add_stack(thread, self, raw); break;
        case TRACER_RAW_SAMPLE: add_sample(thread, self, raw); break;
        case TRACER_RAW_AWAITS:
            check(TMILL_PUSH(self->awaited,
                             (awaited){raw->value, (uint32_t)words[0], (uint32_t)words[1], (uint32_t)words[2]}));
            break;
        default: tmill__track_fields(self->track, (uint8_t)raw->kind, self->time, words, raw->count);
        }
    }
    atomic_store_explicit(&thread->tail, head, memory_order_release);
}

/* Whether the thread made one fruitless poll or more, and then went on to something else. */
static bool has_stopped_polling(const tracer_thread *thread, uint64_t now) {
    uint64_t end = thread->poll_end;
    return end && end + LONG_WAIT < now;
}

void tracer_note_long_wait(tracer_thread *thread) {
    timeline *self = thread->timeline;
    uint64_t now = tracer_now();
    if (!self) return;
    if (self->time + LONG_WAIT < now && !has_stopped_polling(thread, now)) write_awaited(self);
}

void tracer_close_timeline(tracer_thread *thread, tracer_ending ending) {
    timeline *self = thread->timeline;
    uint64_t now = tracer_now(), poll_end = thread->poll_end;
    if (!self) return;
    if (poll_end && (ending != TRACER_DIES || has_stopped_polling(thread, now))) {
        self->time = TMILL_MAX(self->time, poll_end);
        leave(self);
    }
    if (ending == TRACER_DIES) write_awaited(self);
    if (!thread->ended) self->time = TMILL_MAX(self->time, now);
    while (ending != TRACER_DIES && self->calls.count) leave(self);
    if (!thread->number && ending != TRACER_DIES)
        tmill__track_fields(self->track, TMILL_EV_PROGRAM_END, self->time,
                            (uint64_t[]){(uint64_t)(int64_t)tracer.exit_status}, 1);
    tmill__track_close(self->track);
    free(self->stacks.at);
    free(self->calls.at);
    free(self->awaited.at);
    free(self);
    thread->timeline = NULL;
}
