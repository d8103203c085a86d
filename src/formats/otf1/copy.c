/* Copies OTF 1 to OTF 1 without the model, so that every record stays as it is. A copy keeps the streams, and a merge
 * deals the processes out to new ones. Each output file is a k-way merge by time of its sources. A source is a whole
 * input stream if all its processes go to this output, and otherwise the lines of one process. */
#include "formats/otf1/input.h"
#include "formats/otf1/otf1.h"
#include "formats/otf1/output.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_OPEN = 64, SPARE_FILES = 2, WINDOWS_SIZE = 4 << 20, PROGRESS_STEPS = 1 << 20 };

typedef struct {
    uint64_t key; /* the time of its next record, never less than the one before */
    otf1_input in;
} merge_source;

typedef struct {
    const tmill__run *run;
    const tmill__merge_options *merge;
    otf1_archive *archive;
    otf1_destination place;
    otf1_output out;
    uint32_t first, end; /* the members of the stream being written */
    uint64_t done;
    tmill_error *err;
} copier;

/* The merge uses a loser tree: a tournament whose inner nodes keep the loser of their match. Unlike a heap it needs no
 * branches, which the processor would mispredict. */
typedef struct {
    uint64_t key, source; /* both UINT64_MAX once the source has ended */
} merge_key;

static merge_key merge_key_of(const merge_source *sources, size_t i) {
    return sources[i].in.record.kind ? (merge_key){sources[i].key, i} : (merge_key){UINT64_MAX, UINT64_MAX};
}

/* Leaves the loser in *node, and returns the winner. */
TMILL_INLINE merge_key match(merge_key *node, merge_key other) {
    uint64_t swaps = -(uint64_t)((node->key < other.key) | ((node->key == other.key) & (node->source < other.source)));
    merge_key change = {(node->key ^ other.key) & swaps, (node->source ^ other.source) & swaps};
    node->key ^= change.key;
    node->source ^= change.source;
    return (merge_key){other.key ^ change.key, other.source ^ change.source};
}

/* Returns the winner below a node. Source i is the leaf count + i. */
static merge_key play(const merge_source *sources, merge_key *losers, size_t count, size_t node) {
    if (node >= count) return merge_key_of(sources, node - count);
    losers[node] = play(sources, losers, count, 2 * node);
    return match(&losers[node], play(sources, losers, count, 2 * node + 1));
}

static tmill_status report_progress(copier *self, double share) {
    double members = self->first + share * (self->end - self->first);
    if (self->out.file == OTF1_EVENTS && self->run->progress && self->end) {
        self->done = TMILL_MAX(self->done, (uint64_t)(members / (double)self->archive->members.count * PROGRESS_STEPS));
        self->run->progress(self->run->context, self->done, PROGRESS_STEPS);
    }
    return tmill__run_check(self->run, self->err);
}

/* Copies a source's records of one time, which keeps key-values with their records. */
TMILL_INLINE tmill_status copy_timestamp(copier *self, merge_source *from) {
    otf1_input *in = &from->in;
    tmill_status status = TMILL_OK;
    do {
        if (TMILL_UNLIKELY(in->time < from->key))
            tmill__warn(&self->archive->trace->diagnostics, TMILL_WARN_BACKWARDS, 1, in->process, in->line,
                        "location %" PRIu32 ", at tick %" PRIu64, in->process, in->time);
        otf1_copy_record(&self->out.lines, in, from->key);
        if (TMILL_UNLIKELY(self->out.lines.text.count >= OTF1_WRITE_SIZE)) {
            status = tmill__otf1_flush(&self->out, self->err);
            if (status == TMILL_OK) status = report_progress(self, tmill__otf1_progress(in));
        }
        if (status == TMILL_OK) status = otf1_next(in, self->err);
    } while (status == TMILL_OK && in->record.kind && in->time <= from->key);
    from->key = in->time;
    return status;
}

/* How many members from this one on are read as one: its whole stream if that goes to this output, or else 1. */
static uint32_t members_in_source(const copier *self, uint32_t member) {
    const otf1_stream *stream = &self->archive->streams.at[self->archive->members.at[member].stream];
    return stream->first == member && stream->first + stream->count <= self->end ? stream->count : 1;
}

static tmill_status open_source(copier *self, merge_source *from, uint32_t member, size_t window) {
    uint32_t stream = self->archive->members.at[member].stream;
    tmill_status status = tmill__run_check(self->run, self->err);
    if (status != TMILL_OK) return status;
    if (members_in_source(self, member) > 1)
        status = tmill__otf1_open_file(&from->in, self->archive, stream, self->out.file, window, self->err);
    else
        status = tmill__otf1_open_member(&from->in, self->archive, member, self->out.file, window, self->err);
    from->in.renames &= self->merge != NULL; /* a copy keeps the local definitions */
    if (status == TMILL_OK) status = otf1_next(&from->in, self->err);
    from->key = from->in.time;
    return status;
}

static tmill_status merge_sources(copier *self, merge_source *sources, merge_key *losers, size_t count) {
    bool stay_open = !self->merge || count + SPARE_FILES <= TMILL_MIN(self->merge->open_files, MOST_OPEN);
    size_t window =
        stay_open ? OTF1_WINDOW : TMILL_MAX(TMILL_MIN(WINDOWS_SIZE / (count + 1), OTF1_WINDOW / 2), OTF1_LEAN_WINDOW);
    tmill_status status = TMILL_OK;
    for (uint32_t member = self->first, i = 0; status == TMILL_OK && member < self->end;
         member += members_in_source(self, member))
        status = open_source(self, &sources[i++], member, window);
    if (!count) return status;
    for (merge_key winner = play(sources, losers, count, 1); status == TMILL_OK && winner.source < count;) {
        size_t i = winner.source;
        status = copy_timestamp(self, &sources[i]);
        winner = merge_key_of(sources, i);
        for (size_t node = (count + i) / 2; node; node /= 2) winner = match(&losers[node], winner);
    }
    return status == TMILL_OK ? report_progress(self, 1) : status;
}

static tmill_status write_file(copier *self, uint32_t stream, otf1_file file) {
    size_t count = 0;
    for (uint32_t member = self->first; member < self->end; member += members_in_source(self, member)) count++;
    merge_source *sources = calloc(count + 1, sizeof *sources);
    merge_key *losers = calloc(count + 1, sizeof *losers);
    tmill__otf1_start_output(&self->out, &self->place, stream, file);
    tmill_status status = sources && losers ? merge_sources(self, sources, losers, count) : tmill__no_memory(self->err);
    for (size_t i = 0; sources && i < count; i++) tmill__otf1_close_input(&sources[i].in);
    free(sources);
    free(losers);
    if (file == OTF1_EVENTS && count)
        otf1_ensure_not_empty(&self->out.lines, self->archive->members.at[self->first].process);
    return tmill__otf1_end_output(&self->out, status, self->err);
}

/* A merge divides the processes evenly among the streams, in the master's order. The first take the remainder. */
static tmill_status write_streams(copier *self, tmill__buffer *master) {
    const otf1_archive *archive = self->archive;
    const tmill__merge_options *merge = self->merge;
    size_t members = archive->members.count, count = archive->streams.count - 1;
    if (merge) count = merge->streams ? TMILL_MIN(merge->streams, members) : members;
    tmill_status status = TMILL_OK;
    for (uint32_t i = 0; status == TMILL_OK && i < count; i++) {
        uint32_t id = merge ? i + 1 : archive->streams.at[i + 1].id;
        self->first = self->end;
        self->end += merge ? (uint32_t)(members / count + (i < members % count)) : archive->streams.at[i + 1].count;
        tmill__buffer_format(master, "%" PRIx32 ":", id);
        for (uint32_t member = self->first; member < self->end; member++)
            tmill__buffer_format(master, "%s%" PRIx32, member > self->first ? "," : "",
                                 archive->members.at[member].process);
        tmill__buffer_byte(master, '\n');
        status = write_file(self, id, OTF1_EVENTS);
        if (status == TMILL_OK && (!merge || merge->snapshots)) status = write_file(self, id, OTF1_SNAPSHOTS);
        if (status == TMILL_OK && (!merge || merge->statistics)) status = write_file(self, id, OTF1_STATISTICS);
    }
    return status;
}

/* Writes the definitions and markers. A copy keeps each in its file. A merge puts them in stream 0, each once. */
static tmill_status write_catalog(copier *self) {
    const otf1_archive *archive = self->archive;
    otf1_output *out = &self->out;
    tmill_status status = TMILL_OK;
    tmill__otf1_start_output(out, &self->place, 0, OTF1_DEFINITIONS);
    for (size_t i = 0; status == TMILL_OK && i < archive->lines.count; i++) {
        const otf1_line *line = &archive->lines.at[i];
        uint32_t stream = self->merge ? 0 : archive->streams.at[line->stream].id;
        otf1_record record;
        if (self->merge && line->repeated) continue;
        if (stream != out->stream || line->file != out->file) {
            status = tmill__otf1_end_output(out, status, self->err);
            tmill__otf1_start_output(out, &self->place, stream, line->file);
        }
        (self->merge ? tmill__otf1_line : tmill__otf1_stored_line)(archive, i, &record);
        otf1_add_line(&out->lines, &record);
        if (status == TMILL_OK) status = otf1_flush_if_full(out, self->err);
    }
    return tmill__otf1_end_output(out, status, self->err);
}

static tmill_status copy_thumbnail(copier *self) {
    tmill__path path;
    tmill__buffer bytes = {0};
    tmill_status status = tmill__make_path(path, self->err, "%s.thumb", self->archive->stem);
    if (status != TMILL_OK || access(path, F_OK)) return status;
    status = tmill__read_file(path, SIZE_MAX, &bytes, self->err);
    if (status == TMILL_OK) status = tmill__otf1_write_whole(&self->place, ".thumb", &bytes, self->err);
    free(bytes.at);
    return status;
}

tmill_status tmill__otf1_copy(const tmill__run *run, const tmill__write_options *options,
                              const tmill__merge_options *merge, tmill_error *err) {
    copier self = {.run = run, .merge = merge, .archive = run->selection->trace->state, .err = err};
    tmill__buffer master = {0};
    tmill_status status = tmill__otf1_claim_place(&self.place, run->selection->trace, options, err);
    if (status == TMILL_OK) status = write_catalog(&self);
    if (status == TMILL_OK) status = write_streams(&self, &master);
    if (status == TMILL_OK && (!merge || merge->snapshots)) status = copy_thumbnail(&self);
    if (status == TMILL_OK) status = tmill__otf1_write_whole(&self.place, ".otf", &master, err);
    status = tmill__run_commit(run, &self.place.stage, status, err);
    tmill__stage_close(&self.place.stage);
    free(master.at);
    return status;
}
