/* Who sent how much to whom, and when. A message counts at its send, or at its receive if the trace lacks the send. */
#include "analysis/steps.h"

static int by_pair(const void *left, const void *right) {
    const tmill__matrix_cell *a = left, *b = right;
    return a->sender != b->sender ? TMILL_ORDER(a->sender, b->sender) : TMILL_ORDER(a->receiver, b->receiver);
}

static uint64_t known(uint64_t bytes) { return bytes == TMILL_NONE64 ? 0 : bytes; }

/* `latest` holds, for each peer and direction, the place plus 1 of the cell that was last used with it. */
static bool count_contact(tmill__analysis *self, const tmill__contact *contact, size_t *latest) {
    const bool lone = contact->kind == TMILL_RECEIVE && contact->done && !contact->done->awaited;
    if (contact->kind != TMILL_SEND && contact->kind != TMILL_COLLECTIVE && !lone) return true;
    const int64_t time = lone ? contact->done->time : contact->time;
    const uint64_t bytes = known(contact->bytes);
    if (time < self->window.from || time > self->window.until) return true;
    const size_t bin = (size_t)TMILL_MIN((time - self->window.from) / self->bin_length, self->bins - 1);
    uint64_t *sum = &self->traffic_bins[contact->kind == TMILL_COLLECTIVE ? TMILL_SERIES_COLLECTIVE_BYTES
                                                                          : TMILL_SERIES_BYTES][bin];
    *sum = tmill__add_ticks(*sum, bytes);
    if (contact->kind == TMILL_COLLECTIVE) return true;
    self->traffic_bins[TMILL_SERIES_MESSAGES][bin]++;
    self->message_sizes[tmill__bit_width(bytes)]++;

    const tmill__channel *channel = &self->traffic.channels.at[contact->channel];
    const tmill__matrix_cell fresh = {channel->from, channel->to, 0, 0};
    if (fresh.sender == TMILL_NONE32 || fresh.receiver == TMILL_NONE32) return true;
    size_t *place = &latest[2 * (size_t)(lone ? fresh.sender : fresh.receiver) + lone];
    if (!*place || by_pair(&self->matrix.at[*place - 1], &fresh)) {
        if (!TMILL_PUSH(self->matrix, fresh)) return false;
        *place = self->matrix.count;
    }
    self->matrix.at[*place - 1].count++;
    self->matrix.at[*place - 1].bytes = tmill__add_ticks(self->matrix.at[*place - 1].bytes, bytes);
    return true;
}

bool tmill__count_volume(tmill__analysis *self) {
    size_t *latest = calloc(2 * self->traffic.processes.list.count + 1, sizeof *latest), kept = 0;
    bool ok = latest && TMILL_RESERVE(self->matrix, 1);
    for (size_t at = 0; ok && at < self->trace->locations.count; at++) {
        size_t location = self->traffic.processes.members[at]->index;
        const tmill__location_ops *lane = &self->traffic.lanes[location];
        for (size_t i = 0; ok && self->threads[location].selected && i < lane->contacts.count; i++)
            ok = count_contact(self, &lane->contacts.at[i], latest);
    }
    free(latest);
    if (!ok) return false;
    tmill__matrix_cell *cells = self->matrix.at;
    qsort(cells, self->matrix.count, sizeof *cells, by_pair);
    for (size_t i = 0; i < self->matrix.count; i++) {
        if (!kept || by_pair(&cells[kept - 1], &cells[i])) {
            cells[kept++] = cells[i];
        } else {
            cells[kept - 1].count += cells[i].count;
            cells[kept - 1].bytes = tmill__add_ticks(cells[kept - 1].bytes, cells[i].bytes);
        }
    }
    self->matrix.count = kept;
    return true;
}
