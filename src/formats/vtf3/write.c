/* Writes VTF3 in two passes. The first merges the events by time into a scratch file, and learns which definitions they
 * need. The second writes those definitions, and then each entry of the scratch file as a record. */
#include "formats/vtf3/conversion.h"

#include <inttypes.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10 };

/* Writes the whole entries among these bytes, and returns how many bytes they were. */
static size_t add_entries(tmill__vtf_conversion *all, const char *bytes, size_t size, uint64_t origin) {
    size_t done = 0;
    while (done + tmill__vtf_entry_size(0) <= size) {
        tmill__vtf_entry entry = {0};
        memcpy(&entry, bytes + done, TMILL_MIN(sizeof entry, size - done));
        size_t text = done + tmill__vtf_entry_size(entry.count);
        bool is_comment = entry.type == VTF_COMMENT;
        size_t end = text + (is_comment ? (size_t)entry.numbers[0] : 0);
        if (end > size) break;
        if (entry.type != VTF_UNFINISHED)
            tmill__vtf_add(all,
                           &(tmill__vtf_record){entry.type, entry.numbers, is_comment ? 0 : entry.count,
                                                is_comment ? bytes + text : NULL, entry.time - origin, entry.duration});
        done = end;
    }
    return done;
}

static tmill_status add_events(tmill__vtf_conversion *all, tmill_error *err) {
    uint64_t origin = all->last > 1ULL << 53 ? all->first : 0; /* readers take a time as a double */
    tmill__warn(&all->catalog.trace->diagnostics, TMILL_WARN_MOVED, origin != 0, 0, 0,
                "a time above 2^53 ticks, so all are %" PRIu64 " ticks earlier", origin);
    char *bytes = malloc(READ_SIZE);
    tmill_status status = bytes ? all->sink.status : tmill__no_memory(err);
    for (uint64_t done = 0; status == TMILL_OK && done < all->scratch.size;) {
        size_t size = TMILL_MIN(all->scratch.size - done, READ_SIZE);
        status = tmill__read_at(all->scratch.fd, all->scratch.shown, bytes, size, done, err);
        if (status != TMILL_OK) break;
        done += add_entries(all, bytes, size, origin);
        status = all->sink.status == TMILL_OK ? tmill__run_check(all->run, err) : all->sink.status;
    }
    free(bytes);
    return status;
}

static tmill_status convert(tmill__vtf_conversion *all, tmill_error *err) {
    tmill__vtf_catalog_start(&all->catalog, all->run->selection->trace);
    tmill_status status = all->catalog.failed ? tmill__no_memory(err) : tmill__vtf_gather_events(all, err);
    if (status != TMILL_OK) return status;
    if (all->binary) tmill__buffer_text(&all->sink.text, VTF_MAGIC);
    if (!all->catalog.failed) tmill__vtf_add_definitions(all);
    all->sink.status = all->catalog.failed ? tmill__no_memory(err) : add_events(all, err);
    return tmill__sink_end(&all->sink);
}

tmill_status tmill__write_vtf3(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    static const char *const marks[] = {".vtf", ".vtf3", ".vpt", VTF_MAGIC, VTF_INDENT "VERSION", NULL};
    tmill__lone_file file;
    tmill__vtf_conversion all = {
        .run = run, .binary = options->binary, .scratch.fd = -1, .sink = {.output = &file.output, .err = err}};
    tmill_status status = tmill__lone_file_begin(&file, run->selection->trace, options, marks, err);
    if (status == TMILL_OK) status = tmill__make_path(all.scratch.shown, err, "%s", options->path);
    if (status == TMILL_OK) status = tmill__stage_scratch(&file.stage, &all.scratch.fd, err);
    if (status == TMILL_OK) status = convert(&all, err);
    tmill__warn_losses(run->selection->trace, &all.losses);
    if (all.scratch.fd >= 0) close(all.scratch.fd);
    tmill__vtf_catalog_free(&all.catalog);
    return tmill__lone_file_end(&file, run, status, err);
}
