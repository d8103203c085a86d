#include "formats/tmill/container/summary.h"

#include "formats/tmill/archive.h"
#include "formats/tmill/container/stored_profile.h"
#include "formats/tmill/container/stored_warnings.h"

enum { MOST_GROWTH = 64 }; /* about what a byte of a summary can come to in memory */

static void add_head(const tmill__trace *trace, bool paired, tmill__buffer *out) {
    tmill__buffer diagnostics = {0};
    tmill__add_stored_warnings(&trace->diagnostics, paired, &diagnostics);
    tmill__buffer_varint(out, TMILL_PAIRING_VERSION);
    tmill__buffer_sized(out, diagnostics.at, diagnostics.count);
    out->failed |= diagnostics.failed;
    free(diagnostics.at);
}

void tmill__add_event_counts(const tmill__trace *trace, const tmill__event_counts *event_counts,
                             const uint64_t *estimated_bytes, tmill__buffer *out) {
    add_head(trace, false, out);
    tmill__buffer_varint(out, trace->locations.count);
    for (size_t i = 0; i < trace->locations.count; i++) tmill__buffer_varint(out, estimated_bytes[i]);
    tmill__buffer_varint(out, event_counts->first);
    tmill__buffer_varint(out, event_counts->last);
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++)
        if (event_counts->kinds[kind])
            tmill__buffer_varint(out, kind), tmill__buffer_varint(out, event_counts->kinds[kind]);
}

void tmill__add_profile(const tmill__profile *profile, tmill__buffer *out) {
    add_head(profile->trace, true, out);
    tmill__add_stored_profile(profile, out);
}

typedef struct {
    tmill__buffer bytes, scratch;
    tmill__unpack diagnostics, rest;
    bool found;
} summary;

/* One that is absent, of other rules, too large, or may not match the events is not found, and so is made afresh. */
static tmill_status read_summary(tmill__trace *trace, uint32_t tag, summary *self, tmill_error *err) {
    const tmill__archive *archive = trace->state;
    const tmill__section *section = tag == TMILL_TAG_EVENT_COUNTS ? &archive->event_counts : &archive->profile;
    if (!section->tag || !archive->summaries_hold) return TMILL_OK;
    tmill_status status =
        tmill__read_packed_section(&archive->files.at[0], section, &self->bytes, &self->scratch, &self->rest, err);
    self->found = status == TMILL_OK && tmill__unpack_left(&self->rest) <= trace->defs.most_bytes / MOST_GROWTH &&
                  tmill__take_varint(&self->rest) == TMILL_PAIRING_VERSION;
    if (self->found) self->diagnostics = tmill__take_sized(&self->rest);
    return tmill__salvage(trace, status, err);
}

static tmill_status end_summary(tmill__trace *trace, summary *self, bool with_warnings, const tmill__section *section,
                                tmill_status status, tmill_error *err) {
    if (self->found && with_warnings) tmill__take_stored_warnings(&self->diagnostics, &trace->diagnostics);
    free(self->bytes.at);
    free(self->scratch.at);
    if (!self->found || (!self->rest.bad && !self->diagnostics.bad)) return status;
    return tmill__fail(err, TMILL_ERR_DAMAGED, trace->path, section->offset, "the summary that starts here is corrupt");
}

static void take_counts(tmill__unpack *in, tmill__event_counts *event_counts) {
    *event_counts = (tmill__event_counts){.first = tmill__take_varint(in)};
    event_counts->last = tmill__take_varint(in);
    while (!in->bad && in->at < in->end) {
        uint64_t kind = tmill__take_at_most(in, TMILL_KINDS - 1);
        event_counts->events += event_counts->kinds[kind] = tmill__take_varint(in);
    }
}

tmill_status tmill__open_summaries(tmill__trace *trace, tmill_error *err) {
    tmill__archive *archive = trace->state;
    tmill__event_counts event_counts;
    summary self = {0};
    tmill_status status = read_summary(trace, TMILL_TAG_EVENT_COUNTS, &self, err);
    for (size_t left = self.found ? tmill__take_count(&self.rest) : 0; left; left--)
        if (!TMILL_PUSH(archive->estimated_bytes, tmill__take_at_most(&self.rest, 1ULL << 50)))
            status = tmill__no_memory(err);
    if (self.found) take_counts(&self.rest, &event_counts);
    for (unsigned kind = 0; self.found && kind < TMILL_KINDS; kind++)
        archive->summaries_hold &= !event_counts.kinds[kind] || archive->files.at[0].layouts->events[kind].known;
    return end_summary(trace, &self, false, &archive->event_counts, status, err);
}

tmill_status tmill__stored_event_counts(tmill__trace *trace, tmill__event_counts *event_counts, bool *found,
                                        tmill_error *err) {
    summary self = {0};
    tmill_status status = read_summary(trace, TMILL_TAG_EVENT_COUNTS, &self, err);
    if ((*found = self.found)) {
        for (size_t left = tmill__take_count(&self.rest); left; left--) tmill__take_varint(&self.rest);
        take_counts(&self.rest, event_counts);
    }
    return end_summary(trace, &self, true, &((const tmill__archive *)trace->state)->event_counts, status, err);
}

tmill_status tmill__stored_profile(tmill__trace *trace, tmill__profile *profile, bool *found, tmill_error *err) {
    summary self = {0};
    tmill_status status = read_summary(trace, TMILL_TAG_PROFILE, &self, err);
    if ((*found = self.found)) self.rest.bad |= !tmill__take_stored_profile(self.rest, profile);
    return end_summary(trace, &self, true, &((const tmill__archive *)trace->state)->profile, status, err);
}
