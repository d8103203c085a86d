#include "tables/matches.h"

#include "match/waits.h"
#include "tables/extract.h"
#include "tables/table_file.h"

static const tmill__column columns[] = {
    {.name = "sender", .type = TMILL_COLUMN_UINT},
    {.name = "receiver", .type = TMILL_COLUMN_UINT},
    {.name = "communicator", .type = TMILL_COLUMN_TEXT, .nullable = true},
    {.name = "tag", .type = TMILL_COLUMN_INT, .nullable = true},
    {.name = "bytes", .type = TMILL_COLUMN_UINT, .nullable = true},
    {.name = "send_time", .type = TMILL_COLUMN_TIME},
    {.name = "receive_time", .type = TMILL_COLUMN_TIME, .nullable = true},
    {.name = "late_sender", .type = TMILL_COLUMN_TIME},
    {.name = "late_receiver", .type = TMILL_COLUMN_TIME},
};

const tmill__schema tmill__matches_schema = {TMILL_MATCHES, columns, TMILL_COUNT(columns), 0};

typedef struct {
    tmill__traffic traffic;
    tmill__waits *waits;
    struct {
        size_t near; /* where its waits were last searched */
        bool selected;
    } * locations;
    tmill__map probed; /* a send's address -> its place in `probing` */
    TMILL_ARRAY(int64_t) probing;
    tmill__texts *texts;
    tmill__rows *rows;
} match_table;

static int64_t waited(match_table *self, const tmill__contact *contact) {
    return contact
               ? tmill__waited_at(&self->waits[contact->location], contact, &self->locations[contact->location].near)
               : 0;
}

/* Time spent in a probe belongs to the message that it found. */
static bool add_up_probes(match_table *self, const tmill__location_ops *lane) {
    for (size_t i = 0; i < lane->contacts.count; i++) {
        const tmill__contact *probe = &lane->contacts.at[i];
        if (probe->kind != TMILL_PROBE || !waited(self, probe)) continue;
        uint32_t at = tmill__map_get(&self->probed, (uintptr_t)probe->awaited);
        if (at == TMILL_ABSENT &&
            !(tmill__map_put(&self->probed, (uintptr_t)probe->awaited, at = (uint32_t)self->probing.count) &&
              TMILL_PUSH(self->probing, 0)))
            return false;
        self->probing.at[at] += waited(self, probe);
    }
    return true;
}

static bool is_selected(const match_table *self, const tmill__contact *contact) {
    const tmill__filter *filter = self->traffic.selection->filter;
    return self->locations[contact->location].selected && (!filter->has_from || contact->time >= filter->from_ns) &&
           (!filter->has_until || contact->time <= filter->until_ns);
}

static void add_row(match_table *self, const tmill__contact *receive) {
    const tmill__contact *end = receive->done ? receive->done : receive, *send = end->awaited;
    if (!send || !(is_selected(self, send) || is_selected(self, end))) return;
    const tmill__location *locations = self->traffic.selection->trace->locations.at;
    const tmill__channel *channel = &self->traffic.channels.at[send->channel];
    const uint32_t probed = tmill__map_get(&self->probed, (uintptr_t)send);
    const int64_t late_sender = waited(self, end) + (end != receive ? waited(self, receive) : 0) +
                                (probed != TMILL_ABSENT ? self->probing.at[probed] : 0);
    const tmill__cell cells[] = {tmill__cell_of(locations[send->location].id),
                                 tmill__cell_of(locations[end->location].id),
                                 tmill__name_cell(self->texts, TMILL_IS_COMM, channel->comm),
                                 tmill__cell_32(channel->tag),
                                 tmill__cell_64(send->bytes),
                                 tmill__cell_of((uint64_t)send->time),
                                 tmill__cell_if(receive->done, (uint64_t)end->time),
                                 tmill__cell_of((uint64_t)late_sender),
                                 tmill__cell_of((uint64_t)waited(self, send->done))};
    tmill__rows_add(self->rows, cells);
}

static bool match(match_table *self, const tmill__selection *selection) {
    const size_t count = selection->trace->locations.count;
    bool ok = tmill__match(&self->traffic) && (self->waits = tmill__list_waits(&self->traffic)) &&
              (self->locations = calloc(count + 1, sizeof *self->locations));
    for (size_t i = 0; ok && i < selection->locations.count; i++)
        self->locations[selection->locations.at[i]->index].selected = true;
    for (size_t i = 0; ok && i < count; i++) ok = add_up_probes(self, &self->traffic.lanes[i]);
    return ok;
}

tmill_status tmill__list_matches(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                                 tmill_status (*added)(void *context, tmill_error *err), void *context,
                                 tmill_error *err) {
    const size_t count = run->selection->trace->locations.count;
    match_table self = {.texts = texts, .rows = rows};
    tmill__run alone = *run;
    alone.rank_group = NULL;
    tmill_status status = tmill__traffic_read(&alone, true, &self.traffic, err);
    if (status == TMILL_OK && !match(&self, run->selection)) status = tmill__no_memory(err);
    for (size_t at = 0; status == TMILL_OK && at < count; at++) {
        const tmill__location_ops *lane = &self.traffic.lanes[at];
        for (size_t i = 0; status == TMILL_OK && i < lane->contacts.count; i++) {
            if (lane->contacts.at[i].kind != TMILL_RECEIVE) continue;
            add_row(&self, &lane->contacts.at[i]);
            status = added(context, err);
        }
    }
    tmill__map_free(&self.probed);
    free(self.probing.at);
    free(self.locations);
    tmill__waits_free(self.waits, count);
    tmill__traffic_free(&self.traffic);
    return status;
}

typedef struct {
    tmill__encoder encoder;
    tmill__pending_pages pending_pages;
} match_writer;

static tmill_status offer(void *context, tmill_error *err) {
    match_writer *self = context;
    return tmill__offer_rows(&self->encoder, &self->pending_pages, NULL, err);
}

tmill_status tmill__write_matches(const tmill__run *run, const tmill__table_options *options, const tmill__stage *stage,
                                  const char *name, tmill_error *err) {
    tmill__texts texts = {.selection = run->selection};
    tmill__rows rows = {.schema = tmill__matches_schema};
    tmill__table_file file = {0};
    match_writer self = {tmill__encoder_make(stage, options, &texts), {.rows = &rows, .file = &file, .name = name}};
    tmill_status status = tmill__table_file_open(&self.encoder, &self.pending_pages, err);
    if (status == TMILL_OK) status = tmill__list_matches(run, &rows, &texts, offer, &self, err);
    if (status == TMILL_OK) status = tmill__write_pending_pages(&self.encoder, &self.pending_pages, 1, NULL, err);
    if (status == TMILL_OK) status = tmill__table_file_close(&self.encoder, &self.pending_pages, err);
    tmill__table_file_abandon(&file);
    tmill__pending_pages_free(&self.pending_pages);
    tmill__encoder_free(&self.encoder);
    tmill__rows_free(&rows);
    tmill__texts_free(&texts);
    return status;
}
