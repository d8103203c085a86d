/* Calls become slices, samples go to counters, and every other event is an instant. */
#include "formats/perfetto/timeline.h"

typedef struct {
    tmill__timeline_encoder *self;
    const tmill__encoding *encoding;
    const tmill__batch *batch;
    size_t list;
    const tmill__pairer *pairer;
} batch_encoder;

static void enter_with_attributes(batch_encoder *job, tmill__frame *frame, uint32_t i) {
    tmill__timeline_encoder *self = job->self;
    tmill__event event = tmill__batch_event(job->batch, i, &job->list);
    for (; frame->user < event.attribute_count && TMILL_RESERVE(self->track->attributes, 1); frame->user++)
        self->track->attributes.at[self->track->attributes.count++] = event.attributes[frame->user];
    self->failed |= frame->user < event.attribute_count;
    if (!job->encoding->enter) return;
    tmill__add_attribute_arguments(self, event.attributes, event.attribute_count);
    tmill__make_arguments_distinct(self);
    job->encoding->enter(self, frame);
    self->arguments.count = 0;
}

TMILL_INLINE void on_enter(void *context, tmill__frame *frame, uint32_t i) {
    batch_encoder *job = context;
    frame->user = 0;
    if (TMILL_UNLIKELY(frame - job->pairer->frames.at > TMILL_DEEPEST_SLICE)) {
        tmill__lose(&job->self->losses, TMILL_EV_ENTER, job->self->location->id);
        return;
    }
    if (job->batch->lists.count)
        enter_with_attributes(job, frame, i);
    else if (job->encoding->enter)
        job->encoding->enter(job->self, frame);
}

static void leave_with_attributes(tmill__timeline_encoder *self, const tmill__frame *frame, size_t depth,
                                  const tmill__event *leave) {
    self->track->attributes.count -= frame->user;
    if (frame->user)
        tmill__add_attribute_arguments(self, self->track->attributes.at + self->track->attributes.count, frame->user);
    size_t entered = self->arguments.count;
    tmill__add_attribute_arguments(self, leave->attributes, leave->attribute_count);
    tmill__make_arguments_distinct(self);
    self->all->encoding->leave(self, frame, depth, leave->time, entered);
    self->arguments.count = 0;
}

TMILL_INLINE void on_leave(void *context, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    batch_encoder *job = context;
    if (TMILL_UNLIKELY(depth > TMILL_DEEPEST_SLICE)) return;
    if (job->batch->lists.count || frame->user) {
        tmill__event leave = last ? tmill__batch_event(job->batch, i, &job->list) : (tmill__event){.time = time};
        leave_with_attributes(job->self, frame, depth, &leave);
    } else {
        job->encoding->leave(job->self, frame, depth, time, 0);
    }
}

/* Exchanges the buffer for the file's end with the usual one. Neither may rely on what the other has interned. */
static void exchange_output(tmill__timeline_encoder *self) {
    const tmill__buffer other = self->last;
    self->last = self->out;
    self->out = other;
    self->in_task = false;
    tmill__timeline_switch_to(self, self->location);
}

/* Perfetto sorts events by time, and keeps the file's order among equal times. A flow starts at the end that it meets
 * first. So the receive of a tied flow, which would come before its send, is written last. */
static void add_instant(tmill__timeline_encoder *self, const tmill__event *event) {
    const tmill__record *record = &tmill__events[event->kind];
    bool receives = tmill__is_receive(event->kind);
    const tmill__flow flow = receives || tmill__is_send(event->kind)
                                 ? tmill__flow_of(self->all->flows, self->location, self->track->message_ends++)
                                 : (tmill__flow){0};
    tmill__add_field_arguments(self, record, event->words);
    tmill__add_attribute_arguments(self, event->attributes, event->attribute_count);
    tmill__make_arguments_distinct(self);
    const bool comes_last = flow.direction == TMILL_TIED_FLOW && receives;
    if (comes_last) exchange_output(self);
    self->all->encoding->instant(self, event->time, tmill__word_text(&self->texts, record->name), flow.number,
                                 receives != (flow.direction == TMILL_BACKWARD_FLOW));
    if (comes_last) exchange_output(self);
    self->arguments.count = 0;
}

TMILL_INLINE void on_other(void *context, tmill__frame *frame, uint32_t i) {
    batch_encoder *job = context;
    tmill__event event = tmill__batch_event(job->batch, i, &job->list);
    if (event.kind == TMILL_EV_METRIC)
        tmill__timeline_add_samples(job->self, (const tmill__ev_metric *)event.words, event.time);
    else
        add_instant(job->self, &event);
}

tmill_status tmill__timeline_add_batch(tmill__timeline_encoder *self, tmill__location_state *location_state,
                                       tmill__batch *batch, tmill_error *err) {
    uint64_t shift = (uint64_t)self->all->shift;
    tmill__location_to_ns(location_state, batch);
    self->earliest = TMILL_MIN(self->earliest, (int64_t)batch->time[0]);
    for (uint32_t i = 0; shift && i < batch->count; i++) batch->time[i] += shift;
    return tmill__pair(&location_state->pairer, batch, 0, batch->count,
                       &(batch_encoder){self, self->all->encoding, batch, 0, &location_state->pairer}, on_enter,
                       on_leave, on_other, err);
}

void tmill__timeline_close_calls(tmill__timeline_encoder *self, const tmill__location_state *location_state) {
    for (size_t depth = TMILL_MIN(tmill__pairer_depth(&location_state->pairer), (size_t)TMILL_DEEPEST_SLICE); depth;
         depth--) {
        uint64_t last = TMILL_MAX(TMILL_MIN(location_state->latest, location_state->selection->until),
                                  location_state->selection->from);
        leave_with_attributes(self, &location_state->pairer.frames.at[depth], depth,
                              &(tmill__event){.time = tmill__timeline_time(self, last)});
    }
}
