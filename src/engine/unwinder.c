/* Turns calling contexts and samples into nested calls.
 *
 * A call with an enter and a leave of its own is recorded, and keeps its times. Every other frame of a calling context
 * is estimated: it is known to be on the stack only at the events that name it. OTF2's unwind distance says how many of
 * an event's frames are new since the event before, and the others stay open.
 *
 * A gap is the time from one recorded enter or leave to the next. In a gap, a sample lasts until the next sample or the
 * gap's end, and the first one reaches back to the gap's start. A gap without samples belongs to the frames that its
 * two ends share. There are two exceptions:
 *
 * - Most gaps that are shorter than the sampling period have no sample, so the callers would get most of their time.
 *   Such a gap takes the stack last sampled in a gap of about its length between the same two calling contexts.
 *   Taking a sample lengthens its gap by some tens of microseconds, so all gaps of that order count as equally long.
 * - After a silence of many periods the thread was not running, and the samples at its ends say nothing about it. The
 *   silence belongs to the frames that its two ends share, and is a call of its own there if the trace has a region for
 *   that.
 *
 * So where a frame starts or ends is known only at the next sample or edge, and other events are held until then. The
 * result does not depend on where batches end. */
#include "engine/unwinder.h"

#include <math.h>

enum {
    MOST_FRAMES = 1024, /* A deeper context, or one that is its own ancestor, stands for its own region alone. */
    MOST_HELD = 1024,   /* events */
    SHORT_PERIODS = 4,  /* The kernel's tick can make a timer this much slower than it declares. */
    SILENT_PERIODS = 25,
    CACHED_GAPS = 1024,
    TINY_GAPS_IN_A_SECOND = 4000
};

typedef struct tmill__sampled_gap {
    uint64_t key;
    uint32_t context;
} sampled_gap;

/* One call of tmill__unwind(). The events that wait are the unwinder's held ones, and then those from `next` on. */
typedef struct {
    tmill__unwinder *self;
    const tmill__batch *in;
    uint32_t next, present, next_held;
    size_t list, held_list;
    bool failed;
} unwinding;

bool tmill__unwinder_start(tmill__unwinder *self, tmill__trace *trace, const tmill__location *location) {
    self->active = trace->has_stacks && tmill__kind_of_location(location->def) != TMILL_METRICS_LOCATION;
    if (!self->active) return true;
    self->at = (struct tmill__unwinder_position){.sampled = TMILL_NONE32};
    self->path_context = TMILL_NONE32;
    self->path.count = 0;
    free(self->gaps);
    self->gaps = NULL;
    return tmill__pairer_start(&self->stack, trace, location) && tmill__batch_reset(&self->held, 0);
}

void tmill__unwinder_free(tmill__unwinder *self) {
    tmill__pairer_free(&self->stack);
    tmill__batch_free(&self->held);
    tmill__batch_free(&self->out);
    free(self->gaps);
    free(self->path.at);
}

static bool add_events(tmill__batch *to, const tmill__batch *from, uint32_t first, size_t list) {
    for (uint32_t i = first; i < from->count; i++) {
        const tmill__event event = tmill__batch_event(from, i, &list);
        if (!tmill__batch_add(to, &event)) return false;
    }
    return true;
}

bool tmill__unwinder_copy(tmill__unwinder *to, const tmill__unwinder *from) {
    to->active = from->active;
    if (!from->active) return true;
    bool ok =
        tmill__unwinder_start(to, from->stack.trace, from->stack.location) && add_events(&to->held, &from->held, 0, 0);
    to->at = from->at;
    to->stack.entered = from->stack.entered;
    to->stack.after_gap = from->stack.after_gap;
    for (size_t i = 1; ok && i < from->stack.frames.count; i++)
        ok = TMILL_PUSH(to->stack.frames, from->stack.frames.at[i]);
    const tmill__map *cut = &from->stack.cut;
    for (size_t i = 0; ok && cut->slots && i <= cut->mask; i++)
        if (cut->slots[i].value != TMILL_ABSENT)
            ok = tmill__map_put(&to->stack.cut, cut->slots[i].key, cut->slots[i].value);
    if (!ok || !from->gaps) return ok;
    to->gaps = malloc(CACHED_GAPS * sizeof *to->gaps);
    if (to->gaps) memcpy(to->gaps, from->gaps, CACHED_GAPS * sizeof *to->gaps);
    return to->gaps;
}

/* Passes on the waiting events up to a time. */
static void release(unwinding *run, uint64_t until) {
    tmill__unwinder *self = run->self;
    while (run->next_held < self->held.count && self->held.time[run->next_held] <= until) {
        const tmill__event event = tmill__batch_event(&self->held, run->next_held++, &run->held_list);
        run->failed |= !tmill__batch_add(&self->out, &event);
    }
    while (run->next < run->present && run->in->time[run->next] <= until) {
        const tmill__event event = tmill__batch_event(run->in, run->next++, &run->list);
        run->failed |= !tmill__batch_add(&self->out, &event);
    }
}

static size_t depth_of(const tmill__unwinder *self) { return tmill__pairer_depth(&self->stack); }
static size_t recorded_depth(const tmill__unwinder *self) { return tmill__pairer_top(&self->stack)->user; }

/* The region of the path's frame at a level, where 0 is the outermost. */
static uint32_t path_region(const tmill__unwinder *self, size_t level) {
    return self->path.at[self->path.count - 1 - level];
}

static void load_path(unwinding *run, uint32_t context) {
    tmill__unwinder *self = run->self;
    if (context == self->path_context) return;
    tmill__trace *trace = self->stack.trace;
    self->path_context = context;
    self->path.count = 0;
    while (context != TMILL_NONE32 && self->path.count <= MOST_FRAMES && !run->failed) {
        const tmill__def_calling_context *def = tmill__defs_find(&trace->defs, TMILL_DEF_CALLING_CONTEXT, context);
        if (!def) tmill__warn_undefined(&trace->diagnostics, TMILL_IS_CALLING_CONTEXT, context);
        if (!def) break;
        run->failed |= !TMILL_PUSH(self->path, (uint32_t)def->region);
        context = (uint32_t)def->parent;
    }
    if (self->path.count > MOST_FRAMES) self->path.count = 1;
}

/* How the first levels of the path lie on the stack. */
typedef struct {
    size_t depth, level; /* The stack stays up to `depth`, and the levels from `level` on are to be entered. */
    bool inside;         /* The path leads through the innermost recorded call, if there is one. */
} overlay;

/* Frames are compared by region, since a tracer may have a context for each line of a function. Only the first
 * `unchanged` levels may stay open. */
static overlay lay_over(const tmill__unwinder *self, size_t levels, size_t unchanged) {
    const tmill__frame *frames = self->stack.frames.at;
    overlay found = {.depth = recorded_depth(self), .inside = true};
    if (found.depth) {
        const tmill__frame *call = &frames[found.depth];
        found.level = call->start;
        if (!found.level || found.level > levels || path_region(self, found.level - 1) != call->region)
            for (found.level = levels; found.level && path_region(self, found.level - 1) != call->region;)
                found.level--;
        found.inside = found.level;
        while (!found.inside && found.level < TMILL_MIN(levels, found.depth) &&
               path_region(self, found.level) == frames[found.level + 1].region)
            found.level++;
    }
    while (found.level < TMILL_MIN(levels, unchanged) && found.depth < depth_of(self) &&
           frames[found.depth + 1].region == path_region(self, found.level))
        found.level++, found.depth++;
    return found;
}

static void leave_to(unwinding *run, size_t depth, uint64_t time) {
    tmill__unwinder *self = run->self;
    release(run, time);
    for (; depth_of(self) > depth; self->stack.frames.count--)
        run->failed |=
            !tmill__batch_add_edge(&self->out, TMILL_EV_LEAVE, time, tmill__pairer_top(&self->stack)->region);
}

static void push(unwinding *run, uint32_t region, size_t recorded, size_t level) {
    tmill__pairer *stack = &run->self->stack;
    const tmill__frame frame = {
        .start = level, .ordinal = stack->entered++, .region = region, .user = (uint32_t)recorded};
    run->failed |= !TMILL_PUSH(stack->frames, frame);
}

static void move_to(unwinding *run, overlay target, size_t levels, uint64_t time) {
    tmill__unwinder *self = run->self;
    leave_to(run, target.depth, time);
    for (size_t level = target.level; level < levels; level++) {
        push(run, path_region(self, level), recorded_depth(self), 0);
        run->failed |= !tmill__batch_add_edge(&self->out, TMILL_EV_ENTER, time, path_region(self, level));
    }
}

static bool is_silence(const tmill__unwinder *self, uint64_t time) {
    return self->at.period && (time - self->at.since) / SILENT_PERIODS > self->at.period;
}

/* When the frames end that an event at `time` does not have. */
static uint64_t end_of_frames(const tmill__unwinder *self, uint64_t time) {
    if (self->at.sampled == TMILL_NONE32) return self->at.since;
    return is_silence(self, time) ? self->at.since + self->at.period : time;
}

static size_t unchanged_levels(size_t levels, uint64_t unwind_distance) {
    return unwind_distance ? levels - TMILL_MIN(levels, unwind_distance - 1) : levels;
}

static uint64_t period_of(const tmill__trace *trace, uint64_t generator) {
    const tmill__def_interrupt_generator *timer =
        tmill__defs_find(&trace->defs, TMILL_DEF_INTERRUPT_GENERATOR, generator);
    if (!timer || timer->interrupt_generator_mode != TMILL_INTERRUPT_MODE_TIME) return 0;
    const double ticks = (double)timer->period * (double)trace->clock.resolution *
                         pow(timer->base == TMILL_BASE_BINARY ? 2 : 10, (double)(int64_t)timer->exponent);
    return ticks < 0x1p56 ? (uint64_t)llround(ticks) : 0;
}

/* Frames above a recorded call of a library such as MPI would turn its time into computation. */
static bool is_in_library(const tmill__unwinder *self) {
    const size_t depth = recorded_depth(self);
    if (!depth) return false;
    const tmill__region_class class =
        tmill__classify_region(&self->stack.trace->defs, self->stack.frames.at[depth].region);
    return class.kind != TMILL_COMPUTATION || class.category == TMILL_CATEGORY_GPU;
}

/* A recorded function of the program's, or of a library's, says more than the lack of samples does. */
static bool can_name_silence(const tmill__unwinder *self) {
    const tmill__trace *trace = self->stack.trace;
    if (trace->silence_region == TMILL_NONE32 || !depth_of(self) || is_in_library(self)) return false;
    return recorded_depth(self) < depth_of(self) ||
           tmill__classify_region(&trace->defs, tmill__pairer_top(&self->stack)->region).category ==
               TMILL_CATEGORY_OPENMP;
}

/* Ends the frames above `depth`, which an event at `time` does not have. */
static void end_frames(unwinding *run, size_t depth, uint64_t time) {
    tmill__unwinder *self = run->self;
    const uint64_t end = end_of_frames(self, time);
    leave_to(run, depth, end);
    if (!is_silence(self, time) || !can_name_silence(self)) return;
    push(run, self->stack.trace->silence_region, recorded_depth(self), 0);
    run->failed |= !tmill__batch_add_edge(&self->out, TMILL_EV_ENTER, end, self->stack.trace->silence_region);
    leave_to(run, depth, time);
}

/* False if the sample says nothing about the stack. */
static bool take_sample(unwinding *run, uint64_t time, const tmill__ev_calling_context_sample *sample) {
    tmill__unwinder *self = run->self;
    if (self->at.skips_samples) return false;
    load_path(run, (uint32_t)sample->calling_context);
    const size_t levels = self->path.count;
    const overlay target = lay_over(self, levels, unchanged_levels(levels, sample->unwind_distance));
    if (!levels || !target.inside || self->at.idle || is_in_library(self)) return false;
    self->at.period = period_of(self->stack.trace, sample->interrupt_generator);
    end_frames(run, target.depth, time);
    move_to(run, target, levels, is_silence(self, time) ? time : end_of_frames(self, time));
    self->at.sampled = (uint32_t)sample->calling_context;
    return true;
}

/* Remembers what was sampled in a short gap that ends here, or fills it with what was sampled in one like it. */
static void settle_short_gap(unwinding *run, uint64_t time, uint64_t edge) {
    tmill__unwinder *self = run->self;
    const uint64_t length = time - self->at.gap_start;
    if (!length || length >= SHORT_PERIODS * self->at.period || self->at.idle) return;
    const uint64_t tiny = self->stack.trace->clock.resolution / TINY_GAPS_IN_A_SECOND;
    const uint64_t size_class = (uint64_t)__builtin_clzll(TMILL_MAX(length, tiny)) / 2;
    const uint64_t key = tmill__hash(tmill__hash(self->at.gap_edge) + (edge << 8 | size_class)) | 1ULL << 63;
    if (!self->gaps) self->gaps = calloc(CACHED_GAPS, sizeof *self->gaps);
    run->failed |= !self->gaps;
    if (!self->gaps) return;
    sampled_gap *like = &self->gaps[key % CACHED_GAPS];
    if (self->at.sampled != TMILL_NONE32) {
        *like = (sampled_gap){key, self->at.sampled};
    } else if (like->key == key) {
        load_path(run, like->context);
        move_to(run, lay_over(self, self->path.count, self->path.count), self->path.count, self->at.since);
        self->at.sampled = like->context;
    }
}

static void start_gap(tmill__unwinder *self, uint64_t time, uint64_t edge) {
    self->at.since = self->at.gap_start = time;
    self->at.gap_edge = edge;
    self->at.sampled = TMILL_NONE32;
}

/* Passes on a recorded enter or leave, with its attributes, after moving the estimated frames to where it happens. */
static void take_edge(unwinding *run, uint32_t i) {
    tmill__unwinder *self = run->self;
    const tmill__batch *in = run->in;
    const uint64_t time = in->time[i], *fields = tmill__is_call_edge(in->kind[i]) ? NULL : in->words.at + in->ref[i];
    const bool enters = !(in->kind[i] & 1);
    const uint64_t edge = (fields ? fields[0] : in->ref[i]) << 8 | in->kind[i];
    uint32_t region = in->ref[i];
    size_t levels = 0;
    settle_short_gap(run, time, edge);
    if (fields) {
        load_path(run, (uint32_t)fields[0]);
        levels = self->path.count;
        region = levels ? self->path.at[0] : TMILL_NONE32;
    }
    if (enters && levels) {
        const overlay target = lay_over(self, levels - 1, unchanged_levels(levels, fields[1]));
        end_frames(run, target.depth, time);
        move_to(run, target, levels - 1, time);
    } else {
        end_frames(run, recorded_depth(self), time);
        release(run, time);
    }
    tmill__event event = tmill__batch_event(in, run->next++, &run->list);
    event.kind = enters ? TMILL_EV_ENTER : TMILL_EV_LEAVE;
    event.region = region;
    run->failed |= !tmill__batch_add(&self->out, &event);
    if (enters)
        push(run, region, depth_of(self) + 1, levels);
    else
        tmill__pairer_pop(&self->stack, region);
    if (enters && levels && !run->failed) self->stack.frames.at[depth_of(self)].children = (uint32_t)fields[0] + 1ULL;
    self->at.idle = false;
    start_gap(self, time, edge);
}

/* A worker thread runs nothing of the program between two teams, whatever its stack holds. */
static void take_team_edge(unwinding *run, uint64_t time, bool begins) {
    tmill__unwinder *self = run->self;
    if (self->at.forks || recorded_depth(self)) return;
    leave_to(run, 0, end_of_frames(self, time));
    release(run, time);
    self->at.idle = !begins;
    start_gap(self, time, 0);
}

static void take_event(unwinding *run, uint32_t i) {
    tmill__unwinder *self = run->self;
    const unsigned kind = run->in->kind[i];
    const uint64_t time = run->in->time[i];
    bool settles = self->held.count - run->next_held + i - run->next >= MOST_HELD;
    run->present = i;
    switch (kind) {
    case TMILL_EV_ENTER:
    case TMILL_EV_LEAVE:
    case TMILL_EV_CALLING_CONTEXT_ENTER:
    case TMILL_EV_CALLING_CONTEXT_LEAVE: take_edge(run, i); return;
    case TMILL_EV_CALLING_CONTEXT_SAMPLE:
        settles |= take_sample(run, time, (const void *)(run->in->words.at + run->in->ref[i]));
        break;
    case TMILL_EV_THREAD_FORK: self->at.forks++; break;
    case TMILL_EV_THREAD_JOIN: self->at.forks -= self->at.forks > 0; break;
    case TMILL_EV_THREAD_TEAM_BEGIN:
    case TMILL_EV_THREAD_TEAM_END: take_team_edge(run, time, kind == TMILL_EV_THREAD_TEAM_BEGIN); break;
    default: break;
    }
    if (!settles) return;
    run->present = i + 1;
    release(run, time);
    self->at.since = time;
}

/* Whether nothing waits, no frame is estimated and no gap needs settling, so that an edge may pass straight through. */
static bool is_settled(const unwinding *run, uint32_t i) {
    const tmill__unwinder *self = run->self;
    return run->next == i && run->next_held == self->held.count && !self->at.period &&
           self->at.sampled == TMILL_NONE32 && recorded_depth(self) == depth_of(self);
}

/* Whether the open calls are exactly the callers of a context, as its definitions give them. */
TMILL_INLINE bool is_called_from(const tmill__defs *defs, const tmill__def_calling_context *context,
                                 const tmill__frame *top, size_t depth) {
    if (depth >= MOST_FRAMES || (depth && top->start != depth)) return false;
    for (; depth; depth--, top--) {
        if ((uint32_t)context->parent == TMILL_NONE32) return false;
        context = tmill__defs_find(defs, TMILL_DEF_CALLING_CONTEXT, (uint32_t)context->parent);
        if (!context || (uint32_t)context->region != top->region) return false;
    }
    return (uint32_t)context->parent == TMILL_NONE32;
}

/* A recorded frame whose context is defined has one more than that context in `children`.
 *
 * This is the tuned path for a settled stack, which is all that a tracer without samples needs. From event `i` on it
 * passes the enters and leaves of contexts that have no attributes and fit the stack, exactly as take_edge() would.
 * Returns the first event that is left. */
static uint32_t pass_recorded_calls(unwinding *run, uint32_t i) {
    tmill__unwinder *self = run->self;
    const tmill__batch *in = run->in;
    tmill__batch *out = &self->out;
    const tmill__defs *defs = &self->stack.trace->defs;
    while (run->list < in->lists.count && in->lists.at[run->list].event < i) run->list++;
    const uint32_t first = i, plain_end = run->list < in->lists.count ? in->lists.at[run->list].event : in->count;
    const uint32_t end = TMILL_MIN(plain_end, i + (out->capacity - out->count));
    if (!TMILL_RESERVE(self->stack.frames, end - i)) return i;
    tmill__frame *const base = self->stack.frames.at, *top = base + depth_of(self);
    uint8_t *const kinds = out->kind + out->count;
    uint32_t *const regions = out->ref + out->count;
    const tmill__batch events = *in; /* a copy, which the stores cannot alias */
    uint64_t entered = self->stack.entered;
    for (; i < end && (events.kind[i] | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE; i++) {
        const uint32_t id = (uint32_t)events.words.at[events.ref[i]];
        const size_t depth = (size_t)(top - base);
        if (events.kind[i] == TMILL_EV_CALLING_CONTEXT_ENTER) {
            const tmill__def_calling_context *context = tmill__defs_find(defs, TMILL_DEF_CALLING_CONTEXT, id);
            if (!context || id == TMILL_NONE32 || !is_called_from(defs, context, top, depth)) break;
            *++top = (tmill__frame){.start = depth + 1,
                                    .children = (uint64_t)id + 1,
                                    .ordinal = entered++,
                                    .region = (uint32_t)context->region,
                                    .user = (uint32_t)depth + 1};
            kinds[i - first] = TMILL_EV_ENTER;
            regions[i - first] = top->region;
        } else {
            if (!depth || top->children != (uint64_t)id + 1 || top[-1].user != depth - 1) break;
            kinds[i - first] = TMILL_EV_LEAVE;
            regions[i - first] = top->region;
            top--;
        }
    }
    if (i == first) return i;
    memcpy(out->time + out->count, in->time + first, (i - first) * sizeof *out->time);
    out->count += i - first;
    self->stack.entered = entered;
    self->stack.frames.count = (size_t)(top - base) + 1;
    self->at.idle = false;
    start_gap(self, in->time[i - 1], in->words.at[in->ref[i - 1]] << 8 | in->kind[i - 1]);
    return run->next = i;
}

bool tmill__unwind(tmill__unwinder *self, tmill__batch **batch) {
    const tmill__batch *in = *batch;
    unwinding run = {.self = self, .in = in};
    if (!tmill__batch_reset(&self->out, in ? in->count : 0)) return false;
    *batch = &self->out;
    if (!in) {
        leave_to(&run, recorded_depth(self), self->at.latest);
        return tmill__batch_reset(&self->held, 0) && !run.failed;
    }
    if (!self->at.begun) start_gap(self, in->time[0], 0);
    self->at.begun = true;
    self->at.latest = in->time[in->count - 1];
    self->out.after_gap = self->stack.after_gap |= in->after_gap;
    for (uint32_t i = 0; i < in->count && !run.failed; i++) {
        const bool is_edge = (in->kind[i] | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE;
        if (is_edge && is_settled(&run, i) && (i = pass_recorded_calls(&run, i)) == in->count) break;
        take_event(&run, i);
    }
    /* Whatever releases one held event goes on to release all of them. */
    if (run.next_held) run.failed |= !tmill__batch_reset(&self->held, 0);
    return !run.failed && !self->stack.failed && add_events(&self->held, in, run.next, run.list);
}
