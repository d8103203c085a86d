/* An nvprof profile has a table for each kind of CUPTI record. Work on a device does not name its process, since nvprof
 * writes a file for each. */
#include "formats/nvprof/read.h"

#include "base/bytes.h"
#include "base/demangle.h"
#include "database/cupti.h"
#include "formats/nvprof/functions.h"

#include <inttypes.h>

#define MARK_TABLE "StringTable"
#define KIND "CUPTI_ACTIVITY_KIND_"
#define NAMED "LEFT JOIN StringTable s ON s._id_ = t.name"
#define WORK TMILL_CUPTI_WORK "NULL"
#define KERNEL WORK ", s.value AS name, t.name, " TMILL_CUPTI_LAUNCH
#define COPY WORK ", t.bytes, t.copyKind, t.srcKind, t.dstKind"
#define CALL "t.start, t.end, t.processId, t.threadId, t.cbid, t.correlationId"

/* `context` maps the ids of mangled names to the source's strings. */
static void take_kernel(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    uint64_t id = (uint64_t)row->number[TMILL_CUPTI_DETAIL + 1];
    uint32_t name = tmill__map_get(row->context, id);
    if (name == TMILL_ABSENT) {
        const char *mangled = row->text[TMILL_CUPTI_DETAIL];
        char *plain = tmill__demangle(mangled);
        name = tmill__import_text(source, plain ? plain : mangled);
        free(plain);
        if (source->status == TMILL_OK && !tmill__map_put(row->context, id, name))
            source->status = tmill__no_memory(source->err);
    }
    tmill__import_cupti_kernel(row, name);
}

/* A thread's id has 32 bits, which nvprof stores with a sign. */
static void add_api_call(const tmill__database_row *row, bool of_driver) {
    enum { START, END, PROCESS, THREAD, FUNCTION, CORRELATION };
    tmill__source *source = row->database->source;
    uint32_t track = tmill__import_track(source, tmill__import_process(source, row->number[PROCESS]),
                                         TMILL_THREAD_TRACK, (uint32_t)row->number[THREAD]);
    tmill__import_gpu_api_call(&row->database->gpu, track, row->number[START], row->number[END],
                               tmill__import_cuda_function(source, of_driver, row->number[FUNCTION]),
                               &(uint64_t){(uint64_t)row->number[CORRELATION]});
}

static void take_runtime_call(const tmill__database_row *row) { add_api_call(row, false); }
static void take_driver_call(const tmill__database_row *row) { add_api_call(row, true); }

/* An object's id holds the process and then the thread. The last four bytes are not set by nvprof, but a profile that
 * was made from a task list has the sign of a negative thread there. */
static uint32_t thread_of(tmill__source *source, const char *object) {
    int64_t thread = tmill__load_le32(object + 4);
    if (tmill__load_le32(object + 8) == UINT32_MAX) thread = (int32_t)thread;
    return tmill__import_track(source, tmill__import_process(source, tmill__load_le32(object)), TMILL_THREAD_TRACK,
                               thread);
}

static void take_name(const tmill__database_row *row) {
    enum { PROCESS = 1, THREAD = 2 };
    tmill__source *source = row->database->source;
    const char *object = row->text[1], *name = row->text[2];
    uint32_t process = tmill__load_le32(object);
    if (!*name) return;
    if (row->number[0] == THREAD)
        tmill__name_track(source, thread_of(source, object), tmill__import_text(source, name));
    /* Every process of a task list is called "Rank". */
    if (row->number[0] == PROCESS)
        tmill__name_owner(source, tmill__import_process(source, process),
                          strcmp(name, "Rank") ? tmill__import_text(source, name)
                                               : tmill__import_format(source, "Rank %" PRIu32, process));
}

/* A range is two rows with one id, and is added at its end. A caller ends after its callee, so going backwards adds it
 * first, which decides between ranges with the same times. The name and the thread are those of the start. */
static void take_marker(const tmill__database_row *row) {
    enum { FLAGS, TIME, OTHER_TIME, OBJECT, NAME, DOMAIN };
    enum { IS_START = 2, IS_END = 4 };
    tmill__source *source = row->database->source;
    int64_t flags = row->number[FLAGS], time = row->number[TIME];
    uint32_t track = thread_of(source, row->text[OBJECT]);
    if (!(flags & (IS_START | IS_END))) {
        tmill__import_instant(source, track, time, tmill__import_text(source, row->text[NAME]));
    } else if (flags & IS_END && !row->has[OTHER_TIME]) {
        tmill__warn(&source->trace->diagnostics, TMILL_WARN_STRAY_LEAVE, 1, 0, (uint64_t)time,
                    "an end at %" PRId64 " ns", time);
    } else if (flags & IS_END || !row->has[OTHER_TIME]) {
        uint32_t region =
            tmill__import_region(source, tmill__import_nvtx_name(source, row->text[NAME]),
                                 tmill__import_text(source, row->has[DOMAIN] ? row->text[DOMAIN] : "NVTX"),
                                 TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER);
        if (row->has[OTHER_TIME])
            tmill__import_call(source, track, row->number[OTHER_TIME], time, region);
        else
            tmill__import_begin(source, track, time, 0, region);
    }
}

#define OF_START(ours, others) "CASE WHEN t.flags & 4 AND o.id IS NOT NULL THEN " others " ELSE " ours " END"

static const tmill__table_scan scans[] = {
    {KIND "NAME", "ioT", "t.objectKind, t.objectId, s.value", NAMED, .take = take_name},
    {KIND "MARKER", "iiIoTT",
     "t.flags, t.timestamp, o.timestamp, " OF_START("t.objectId", "o.objectId") " AS objectId, s.value, d.value",
     "LEFT JOIN " KIND "MARKER o ON o.id = t.id AND o.flags & 6 = 6 - (t.flags & 6) "
     "LEFT JOIN StringTable s ON s._id_ = " OF_START(
         "t.name", "o.name") " "
                             "LEFT JOIN StringTable d ON d._id_ = nullif(" OF_START("t.domain", "o.domain") ", 0)",
     .take = take_marker, .backwards = true},
    {KIND "RUNTIME", "iiiiii", CALL, NULL, .take = take_runtime_call},
    {KIND "DRIVER", "iiiiii", CALL, NULL, .take = take_driver_call},
    {KIND "KERNEL", TMILL_CUPTI_WORK_TYPES "ti", KERNEL, NAMED, .take = take_kernel},
    {KIND "CONCURRENT_KERNEL", TMILL_CUPTI_WORK_TYPES "ti", KERNEL, NAMED, .take = take_kernel},
    {KIND "CDP_KERNEL", TMILL_CUPTI_WORK_TYPES "ti", KERNEL, NAMED, .take = take_kernel},
    {KIND "MEMCPY", TMILL_CUPTI_WORK_TYPES "iiii", COPY, NULL, .take = tmill__import_cupti_copy},
    {KIND "MEMCPY2", TMILL_CUPTI_WORK_TYPES "iiii", COPY, NULL, .take = tmill__import_cupti_copy},
    {KIND "MEMSET", TMILL_CUPTI_WORK_TYPES "iI", WORK ", t.bytes, ?memoryKind", NULL,
     .take = tmill__import_cupti_memset}};

static tmill_status read_file(tmill__source *source) {
    /* These repeat the calls that caused them, or are about the profiler. */
    static const char *const ignored[] = {KIND "SYNCHRONIZATION", KIND "OVERHEAD", NULL};
    tmill__profile_database database;
    tmill__map kernel_names = {0};
    if (tmill__open_profile_database(&database, source, MARK_TABLE)) {
        for (size_t i = 0; i < TMILL_COUNT(scans); i++) tmill__scan_table(&database, &scans[i], &kernel_names);
        tmill__warn_of_unread_tables(&database, ignored);
    }
    tmill__map_free(&kernel_names);
    return tmill__close_profile_database(&database);
}

static bool is_rank_file(const char *path) {
    return tmill__is_profile_database(path, MARK_TABLE, tmill__ends_with(path, ".nvvp") ? ".nvvp" : ".nvprof");
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_file, err); }

const tmill__format tmill__nvprof = {
    .name = "nvprof", .extension = ".nvprof", .is_rank_file = is_rank_file, .open = open_trace, TMILL_IMPORTED_FORMAT};
