#include "view/insights.h"

#include "analysis/steps.h"
#include "analysis/wording.h"
#include "model/names.h"

static uint32_t row_of_process(const tmill__analysis *analysis, const tmill__index *index, uint32_t process) {
    return process == TMILL_NONE32 ? TMILL_ABSENT
                                   : index->row_of[tmill__main_thread(&analysis->traffic.processes, process)->index];
}

/* `receive` is what completed it. Either may be NULL. */
static bool add_message(tmill__insights *self, const tmill__analysis *analysis, const tmill__index *index,
                        const tmill__contact *known, const tmill__contact *receive) {
    const tmill__channel *channel = &analysis->traffic.channels.at[known->channel];
    const tmill__contact *send = known->kind == TMILL_SEND ? known : NULL;
    const uint32_t from = send ? index->row_of[send->location] : row_of_process(analysis, index, channel->from),
                   to = receive ? index->row_of[receive->location] : row_of_process(analysis, index, channel->to);
    const int64_t sent = send || !receive ? known->time : receive->time;
    return from == TMILL_ABSENT || to == TMILL_ABSENT || sent < index->span.from || sent > index->span.until ||
           TMILL_PUSH(self->messages, (tmill__shown_message){sent, receive ? receive->time : sent, 0,
                                                             known->bytes == TMILL_NONE64 ? 0 : known->bytes, from,
                                                             to & INT32_MAX, send && receive});
}

/* Receives come first. They mark their sends as void, so that the sends left over are those without a partner. */
static bool add_messages(tmill__insights *self, tmill__analysis *analysis, const tmill__index *index, unsigned kind) {
    tmill__lane *lanes = analysis->traffic.lanes;
    for (size_t at = 0; at < analysis->trace->locations.count; at++) {
        for (size_t i = 0; i < lanes[at].contacts.count; i++) {
            const tmill__contact *contact = &lanes[at].contacts.at[i];
            const tmill__contact *receive = kind == TMILL_RECEIVE ? contact->done : NULL;
            if (contact->kind != kind || contact->channel == TMILL_NONE32 || (kind == TMILL_RECEIVE && !receive))
                continue;
            const tmill__contact *send = receive ? receive->awaited : NULL;
            if (!add_message(self, analysis, index, send ? send : contact, receive)) return false;
            if (send) lanes[send->location].contacts.at[send - lanes[send->location].contacts.at].kind = TMILL_VOID;
        }
    }
    return true;
}

static int by_sending(const void *left, const void *right) {
    const tmill__shown_message *a = left, *b = right;
    if (a->sent != b->sent) return TMILL_ORDER(a->sent, b->sent);
    return a->from != b->from ? TMILL_ORDER(a->from, b->from) : TMILL_ORDER((uint32_t)a->to, (uint32_t)b->to);
}

static void order_messages(tmill__insights *self) {
    int64_t reach = INT64_MIN;
    if (self->messages.count) qsort(self->messages.at, self->messages.count, sizeof *self->messages.at, by_sending);
    for (size_t i = 0; i < self->messages.count; i++) {
        tmill__shown_message *message = &self->messages.at[i];
        message->reach = reach = TMILL_MAX(reach, TMILL_MAX(message->sent, message->received));
    }
}

static bool add_findings(tmill__insights *self, const tmill__analysis *analysis, const tmill__index *index) {
    if (!TMILL_EXTEND(self->findings, analysis->findings.count)) return false;
    for (size_t i = 0; i < self->findings.count; i++) {
        tmill__shown_finding *shown = &self->findings.at[i];
        tmill__spare spare;
        shown->finding = analysis->findings.at[i];
        shown->function = tmill__find_function(&index->tree, tmill__node_name(analysis, shown->finding.node, spare));
        tmill__add_finding(&shown->text, analysis, &shown->finding);
        tmill__buffer_byte(&shown->text, 0);
        if (shown->text.failed) return false;
    }
    if (!self->findings.count) self->why_none = tmill__why_no_findings(analysis);
    return true;
}

static bool add_waits(tmill__insights *self, const tmill__analysis *analysis, const tmill__waits *waits, uint32_t row) {
    for (size_t i = 1; row != TMILL_ABSENT && i < waits->count; i++) {
        const tmill__wait *wait = &waits->at[i];
        for (size_t k = 0; k < self->findings.count; k++) {
            tmill__shown_finding *shown = &self->findings.at[k];
            if (shown->finding.state != tmill__state_of(wait) ||
                shown->finding.node != tmill__shown_node(analysis, wait->contact) ||
                !tmill__overlap(tmill__wait_span(wait), analysis->window))
                continue;
            if (!TMILL_PUSH(shown->waits, (tmill__shown_wait){tmill__wait_span(wait), row})) return false;
        }
    }
    return true;
}

static bool add_notes(tmill__insights *self, const tmill__analysis *analysis) {
    tmill__buffer line = {0};
    bool ok = true;
    for (unsigned gap = 0; ok && gap < TMILL_GAP_KINDS; gap++) {
        if (!analysis->traffic.gaps[gap]) continue;
        line.count = 0;
        tmill__add_gap(&line, analysis, gap);
        ok = tmill__pool_add_text(&self->notes, tmill__buffer_string(&line)) != TMILL_ABSENT && !line.failed;
    }
    free(line.at);
    return ok;
}

tmill_status tmill__insights_find(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                  tmill_error *err) {
    tmill__analysis analysis;
    tmill_status status = tmill__analyze(run, 1, &analysis, err);
    bool ok = status == TMILL_OK && add_findings(self, &analysis, index) && add_notes(self, &analysis);
    for (size_t i = 0; ok && i < analysis.trace->locations.count; i++)
        ok = add_waits(self, &analysis, &analysis.waits[i], index->row_of[i]);
    ok = ok && add_messages(self, &analysis, index, TMILL_RECEIVE) && add_messages(self, &analysis, index, TMILL_SEND);
    self->efficiency = analysis.overall;
    tmill__analysis_free(&analysis);
    order_messages(self);
    return ok || status != TMILL_OK ? status : tmill__no_memory(err);
}

void tmill__insights_free(tmill__insights *self) {
    for (size_t i = 0; i < self->findings.count; i++)
        free(self->findings.at[i].text.at), free(self->findings.at[i].waits.at);
    free(self->findings.at);
    free(self->messages.at);
    tmill__pool_free(&self->notes);
}
