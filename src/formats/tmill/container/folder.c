/* A folder of parts as one trace: finding them, and making sure that they are one run. */
#include "formats/tmill/archive.h"

#include "formats/tmill/tmill.h"

#include <dirent.h>
#include <inttypes.h>

static int is_part(const struct dirent *entry) {
    return entry->d_name[0] != '.' && tmill__ends_with(entry->d_name, TMILL_PART_EXTENSION);
}

bool tmill__is_recording(const char *path) {
    DIR *listing = opendir(path);
    if (!listing) return false;
    const struct dirent *entry = readdir(listing);
    while (entry && !is_part(entry)) entry = readdir(listing);
    bool found = entry;
    closedir(listing);
    return found;
}

tmill_status tmill__list_parts(const char *folder, tmill__buffer *paths, tmill_error *err) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_part, versionsort);
    if (count < 0) return tmill__fail_system(err, folder, "cannot open");
    for (int i = 0; i < count; i++) {
        tmill__buffer_format(paths, "%s%s%s", folder, tmill__ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        tmill__buffer_byte(paths, 0);
        free(entries[i]);
    }
    free(entries);
    return paths->failed ? tmill__no_memory(err) : TMILL_OK;
}

static tmill_status refuse_mixture(const tmill__trace *trace, const tmill__file *a, const tmill__file *b,
                                   const char *reason, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, trace->path, TMILL_NO_OFFSET,
                       "the folder mixes several runs: %s and %s %s; keep the files of one run", basename(a->path),
                       basename(b->path), reason);
}

static tmill_status check_locations(const tmill__trace *trace, tmill_error *err) {
    const tmill__archive *archive = trace->state;
    for (size_t i = 1; i < archive->chunks.count; i++) {
        const tmill__chunk *chunk = &archive->chunks.at[i];
        uint32_t before = archive->blocks.at[chunk[-1].block].file, file = archive->blocks.at[chunk->block].file;
        if (chunk[-1].location == chunk->location && before != file)
            return refuse_mixture(trace, &archive->files.at[before], &archive->files.at[file], "hold the same location",
                                  err);
    }
    return TMILL_OK;
}

/* With global ids, a process may begin its file before it knows which it is. */
static bool is_numbered(const tmill__file *file) { return file->part.own_ids || file->part.processes; }

/* `first` is the first part. A single one that was named is read without the others. */
static tmill_status check_processes(tmill__trace *trace, const tmill__file *first, tmill_error *err) {
    const tmill__archive *archive = trace->state;
    tmill__map seen = {0};
    size_t parts = 0;
    tmill_status status = TMILL_OK;
    for (uint32_t i = 0; status == TMILL_OK && i < archive->files.count; i++) {
        const tmill__file *file = &archive->files.at[i];
        if (!file->is_part) continue;
        parts++;
        if (file->part.own_ids != first->part.own_ids)
            status = refuse_mixture(trace, first, file, "were written through different libraries", err);
        if (status != TMILL_OK || !is_numbered(file)) continue;
        if (!is_numbered(first)) first = file;
        uint32_t twin = tmill__map_get(&seen, file->part.process);
        if (file->part.processes != first->part.processes)
            status = refuse_mixture(trace, first, file, "differ in the number of processes", err);
        else if (twin != TMILL_ABSENT)
            status = refuse_mixture(trace, &archive->files.at[twin], file, "hold the same process", err);
        else if (!tmill__map_put(&seen, file->part.process, i))
            status = tmill__no_memory(err);
    }
    if (status == TMILL_OK && parts < first->part.processes && strcmp(first->path, trace->path) != 0) {
        uint32_t missing = 0;
        while (tmill__map_get(&seen, missing) != TMILL_ABSENT) missing++;
        status = tmill__fail(err, TMILL_ERR_DAMAGED, trace->path, TMILL_NO_OFFSET,
                             "%zu of %" PRIu32 " processes have no file (first: process %" PRIu32 ")",
                             first->part.processes - parts, first->part.processes, missing);
    }
    tmill__map_free(&seen);
    return tmill__salvage(trace, status, err);
}

/* No process knows when the run began, so a clock with no offset starts at the earliest event. */
static void complete_clock(tmill__trace *trace) {
    const tmill__archive *archive = trace->state;
    size_t next = 0;
    if (!tmill__defs_next(&trace->defs, TMILL_DEF_CLOCK_PROPERTIES, &next)) {
        const tmill__def_clock_properties assumed = {TMILL_NS_PER_SECOND, TMILL_NONE64, 0, TMILL_NONE64};
        if (!trace->options.clock_resolution) tmill__warn(&trace->diagnostics, TMILL_WARN_NO_CLOCK, 1, 0, 0, "%s", "");
        tmill__defs_add(&trace->defs, TMILL_DEF_CLOCK_PROPERTIES, &assumed);
        next = trace->defs.list.count;
    }
    if (trace->defs.failed) return;
    tmill__def_clock_properties *clock = (void *)(trace->defs.words.at + trace->defs.list.at[next - 1].word);
    if (clock->global_offset != TMILL_NONE64) return;
    uint64_t first = archive->chunks.count ? UINT64_MAX : 0, last = 0;
    for (size_t i = 0; i < archive->chunks.count; i++) {
        const tmill__chunk *chunk = &archive->chunks.at[i];
        const tmill__mapping *mapping = tmill__mapping_of(archive, chunk->location);
        uint64_t least = mapping ? tmill__mapping_time(mapping, chunk->least_time) : chunk->least_time;
        uint64_t greatest = mapping ? tmill__mapping_time(mapping, chunk->greatest_time) : chunk->greatest_time;
        first = TMILL_MIN(first, least);
        last = TMILL_MAX(last, greatest);
    }
    clock->global_offset = first;
    clock->trace_length = last - first;
}

tmill_status tmill__check_run(tmill__trace *trace, tmill_error *err) {
    const tmill__archive *archive = trace->state;
    size_t first = 0;
    while (first < archive->files.count && !archive->files.at[first].is_part) first++;
    if (first == archive->files.count) return TMILL_OK;
    tmill_status status = check_locations(trace, err);
    if (status == TMILL_OK) status = check_processes(trace, &archive->files.at[first], err);
    if (status == TMILL_OK) complete_clock(trace);
    return status;
}
