/* pallas_print's folded stacks, CSV and profiles by interval. A stretch is the time between two changes of a stack. */
#include "compat/pallas_print/pallas_print.h"

#include "base/digits.h"
#include "model/names.h"
#include "tables/csv.h"

#include <inttypes.h>

static void add_field(cli_pallas *print, tmill__meaning space, uint64_t id) {
    tmill__spare spare;
    const char *text = tmill__trace_name(print->session->trace, space, id, spare);
    const bool is_formula = tmill__is_formula(text);
    tmill__warn(&print->session->trace->diagnostics, TMILL_WARN_FORMULA, is_formula, 0, 0, "%s", "");
    if (is_formula || strpbrk(text, "\",\r\n"))
        tmill__csv_quote(&print->out, text);
    else
        tmill__buffer_text(&print->out, text);
}

static void add_row(cli_pallas_thread *thread, const tmill__frame *frame, int64_t start) {
    cli_pallas *print = thread->print;
    add_field(print, TMILL_IS_LOCATION, thread->pairer.location->id);
    tmill__buffer_byte(&print->out, ',');
    if (frame == thread->pairer.frames.at)
        tmill__buffer_text(&print->out, "main");
    else
        add_field(print, TMILL_IS_REGION, frame->region);
    tmill__buffer_format(&print->out, ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", start, thread->now,
                         thread->now - start);
}

static void add_stack(cli_pallas_thread *thread, const tmill__frame *top) {
    tmill__buffer *out = &thread->print->out;
    if (top == thread->pairer.frames.at) tmill__buffer_byte(out, ';');
    for (const tmill__frame *frame = thread->pairer.frames.at + 1; frame <= top; frame++) {
        tmill__buffer_byte(out, ';');
        size_t start = out->count;
        cli_pallas_name(thread->print, TMILL_IS_REGION, frame->region, 0);
        for (size_t i = start; i < out->count; i++)
            if (out->at[i] == ';') out->at[i] = ':';
    }
    tmill__buffer_format(out, " %" PRId64 "\n", thread->now - thread->since);
}

static int64_t interval_start(const cli_pallas *print, uint64_t interval) {
    return print->first + (int64_t)((tmill__u128)(print->last - print->first) * interval / print->intervals);
}

static int by_region(const void *a, const void *b) {
    return TMILL_ORDER(((const cli_pallas_share *)a)->region, ((const cli_pallas_share *)b)->region);
}

static void end_interval(cli_pallas_thread *thread) {
    cli_pallas *print = thread->print;
    int64_t start = interval_start(print, thread->interval), end = interval_start(print, thread->interval + 1), sum = 0;
    if (thread->shares.count) qsort(thread->shares.at, thread->shares.count, sizeof *thread->shares.at, by_region);
    for (size_t i = 0; i < thread->shares.count; i++) {
        const cli_pallas_share *share = &thread->shares.at[i];
        tmill__buffer_format(&print->out, "R%u: %" PRId64 "\t", share->region, share->time);
        cli_pallas_name(print, TMILL_IS_REGION, share->region, 0);
        tmill__buffer_byte(&print->out, '\n');
        sum += share->time;
    }
    tmill__buffer_format(&print->out,
                         "total duration:    %" PRId64 "\nInterval duration: %" PRId64 "\nStart timestamp:   %" PRId64
                         "\nEnd timestamp:     %" PRId64 "\n",
                         sum, end - start, start, end);
    thread->interval++;
    thread->shares.count = 0;
    tmill__map_free(&thread->share_of);
    cli_pallas_pass(print);
}

static bool add_share(cli_pallas_thread *thread, uint32_t region, int64_t time) {
    uint32_t place = tmill__map_get(&thread->share_of, region);
    if (place == TMILL_ABSENT)
        return TMILL_PUSH(thread->shares, (cli_pallas_share){region, time}) &&
               tmill__map_put(&thread->share_of, region, (uint32_t)thread->shares.count - 1);
    thread->shares.at[place].time += time;
    return true;
}

static void share_out(cli_pallas_thread *thread, const tmill__frame *top) {
    cli_pallas *print = thread->print;
    while (thread->interval < print->intervals) {
        int64_t end = interval_start(print, thread->interval + 1);
        int64_t time = TMILL_MIN(thread->now, end) - TMILL_MAX(thread->since, interval_start(print, thread->interval));
        if (time > 0 && top != thread->pairer.frames.at) print->out.failed |= !add_share(thread, top->region, time);
        if (thread->now <= end) return;
        end_interval(thread);
    }
}

static void end_stretch(cli_pallas_thread *thread, const tmill__frame *top) {
    if (thread->print->form == PRINT_FOLDED) add_stack(thread, top);
    if (thread->print->form == PRINT_STRETCHES) add_row(thread, top, thread->since);
    if (thread->print->form == PRINT_INTERVALS) share_out(thread, top);
    thread->since = thread->now;
    cli_pallas_pass(thread->print);
}

static void on_enter(void *thread, tmill__frame *frame, uint32_t i) { end_stretch(thread, frame - 1); }

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    cli_pallas_thread *thread = job;
    end_stretch(thread, frame);
    thread->duration = thread->now - (int64_t)frame->start;
    if (thread->print->form == PRINT_CALLS) add_row(thread, frame, (int64_t)frame->start);
}

tmill_status cli_pallas_follow(cli_pallas_thread *thread, const tmill__event *event) {
    tmill__session *session = thread->print->session;
    int64_t time = tmill__time_ns(&session->trace->clock, event->time);
    if (!thread->started) thread->now = thread->since = time;
    thread->started = true;
    thread->now = TMILL_MAX(thread->now, time);
    thread->duration = -1;

    /* The pairer takes batches, so the event is dressed as one. */
    uint8_t kind = event->kind;
    uint64_t now = (uint64_t)thread->now;
    uint32_t ref = tmill__is_call_edge(kind) ? (uint32_t)event->region : 0;
    const tmill__batch one = {
        .count = 1, .kind = &kind, .time = &now, .ref = &ref, .words.at = (uint64_t *)tmill__event_fields(event)};
    return tmill__pair(&thread->pairer, &one, 0, 1, thread, on_enter, on_leave, tmill__skip_event, &session->err);
}

void cli_pallas_finish(cli_pallas_thread *thread) {
    for (size_t depth = tmill__pairer_depth(&thread->pairer); depth; depth--)
        on_leave(thread, &thread->pairer.frames.at[depth], depth, 0, 0, true);
    while (thread->interval < thread->print->intervals) end_interval(thread);
    tmill__pairer_finish(&thread->pairer);
}

void cli_pallas_thread_free(cli_pallas_thread *thread) {
    tmill__pairer_free(&thread->pairer);
    tmill__map_free(&thread->share_of);
    free(thread->shares.at);
}
