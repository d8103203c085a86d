/* Nsight Systems makes a table only when it has rows for it, and times count from the start of the session. A global id
 * holds the thread's id in its lowest 24 bits, and the process's in the next 24. */
#include "formats/nsys/nsys.h"

#include "database/cupti.h"

#include <fcntl.h>
#include <inttypes.h>

#define MARK_TABLE "StringIds"
#define NAMED_BY(column) "LEFT JOIN StringIds s ON s.id = " column
#define WORK TMILL_CUPTI_WORK "?globalPid >> 24 & 0xffffff"
#define CALL "t.start, t.end, t.globalTid, s.value AS name"

enum { ID_BITS = 24, ID_MASK = (1 << ID_BITS) - 1 };
enum { START, END, THREAD, NAME, DETAIL };

static uint32_t process_of(tmill__source *source, int64_t global) {
    return tmill__import_process(source, global >> ID_BITS & ID_MASK);
}

static uint32_t thread_of(tmill__source *source, int64_t global) {
    return tmill__import_track(source, process_of(source, global), TMILL_THREAD_TRACK, global & ID_MASK);
}

static void take_start(const tmill__database_row *row) { row->database->source->time_base = row->number[0]; }

/* An export with --ts-normalize has added the start of the session already. */
static void take_setting(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    if (!strcmp(row->text[0], "Hostname") && *row->text[1]) source->host = tmill__import_text(source, row->text[1]);
    if (!strcmp(row->text[0], "EXPORT_PARAM_TIME_NORMALIZE") && !strcmp(row->text[1], "true")) source->time_base = 0;
}

/* The processes of a job, and its threads, mostly share one name, so the id is kept beside it. */
static uint32_t name_with_id(const tmill__database_row *row, int64_t id) {
    return tmill__import_format(row->database->source, "%s (%" PRId64 ")", row->text[1], id & ID_MASK);
}

static void take_process(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    if (*row->text[1])
        tmill__name_owner(source, process_of(source, row->number[0]), name_with_id(row, row->number[0] >> ID_BITS));
}

static void take_thread(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    if (*row->text[1]) tmill__name_track(source, thread_of(source, row->number[0]), name_with_id(row, row->number[0]));
}

static void take_rank(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    if (row->number[1] >= 0 && row->number[1] < TMILL_NONE32)
        tmill__rank_of_process(source, process_of(source, row->number[0]), (uint32_t)row->number[1]);
}

static void take_kernel(const tmill__database_row *row) {
    tmill__import_cupti_kernel(row, tmill__import_text(row->database->source, row->text[TMILL_CUPTI_DETAIL]));
}

/* CUPTI appends the version that brought a function, as in cudaMalloc_v3020. The _v2 of cuMemAlloc_v2 is its own. */
static void take_api_call(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    const char *name = row->text[NAME], *last = strrchr(name, '_');
    size_t size = strlen(name), digits = last && last[1] == 'v' ? strspn(last + 2, "0123456789") : 0;
    if (digits >= 4 && !last[2 + digits]) size = (size_t)(last - name);
    uint64_t correlation = (uint64_t)row->number[DETAIL];
    tmill__import_gpu_api_call(&row->database->gpu, thread_of(source, row->number[THREAD]), row->number[START],
                               row->number[END], tmill__import_string(source, name, size),
                               row->has[DETAIL] ? &correlation : NULL);
}

/* A call without an end was still running when the session stopped. */
static void add_call(const tmill__database_row *row, uint32_t name, uint32_t category, unsigned role,
                     unsigned paradigm) {
    tmill__source *source = row->database->source;
    uint32_t track = thread_of(source, row->number[THREAD]);
    uint32_t region = tmill__import_region(source, name, category, role, paradigm);
    tmill__import_row_attributes(row);
    if (row->has[END])
        tmill__import_call(source, track, row->number[START], row->number[END], region);
    else
        tmill__import_begin(source, track, row->number[START], 0, region);
}

static void take_os_call(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    bool is_pthread = !strncmp(row->text[NAME], "pthread_", strlen("pthread_"));
    add_call(row, tmill__import_text(source, row->text[NAME]), tmill__import_text(source, "OS runtime"),
             TMILL_ROLE_WRAPPER, is_pthread ? TMILL_PARADIGM_PTHREAD : TMILL_PARADIGM_NONE);
}

static void take_library_call(const tmill__database_row *row) {
    add_call(row, tmill__import_text(row->database->source, row->text[NAME]), TMILL_NONE32, TMILL_ROLE_WRAPPER,
             TMILL_PARADIGM_CUDA);
}

/* A call with several requests or messages, such as MPI_Waitall, has a row for each. `context` holds the latest. */
static void add_mpi_call(const tmill__database_row *row, unsigned role) {
    int64_t *latest = row->context;
    if (!memcmp(latest, row->number, NAME * sizeof *latest)) return;
    memcpy(latest, row->number, NAME * sizeof *latest);
    add_call(row, tmill__import_text(row->database->source, row->text[NAME]), TMILL_NONE32, role, TMILL_PARADIGM_MPI);
}

static void take_nvtx(const tmill__database_row *row) {
    enum { MARK = 34, PUSH_POP = 59, START_END = 60, TEXT_MARK = 65, TEXT_PUSH_POP = 70, TEXT_START_END = 71 };
    tmill__source *source = row->database->source;
    int64_t type = row->number[DETAIL];
    if (type == MARK || type == TEXT_MARK) {
        tmill__import_row_attributes(row);
        tmill__import_instant(source, thread_of(source, row->number[THREAD]), row->number[START],
                              tmill__import_text(source, row->text[NAME]));
    } else if (type == PUSH_POP || type == START_END || type == TEXT_PUSH_POP || type == TEXT_START_END) {
        add_call(row, tmill__import_nvtx_name(source, row->text[NAME]), tmill__import_text(source, "NVTX"),
                 TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER);
    }
}

static void take_mpi_message(const tmill__database_row *row) { add_mpi_call(row, TMILL_ROLE_POINT2POINT); }
static void take_mpi_collective(const tmill__database_row *row) { add_mpi_call(row, TMILL_ROLE_COLL_OTHER); }
static void take_mpi_other(const tmill__database_row *row) { add_mpi_call(row, TMILL_ROLE_FUNCTION); }

/* Ranges come before the calls that they may enclose exactly. Kinds of memory are one below CUPTI's numbers. */
static const tmill__table_scan scans[] = {
    {"TARGET_INFO_SESSION_START_TIME", "I", "?utcEpochNs", NULL, .take = take_start},
    {"TARGET_INFO_SYSTEM_ENV", "TT", "?name, ?value", NULL, .take = take_setting},
    {"META_DATA_EXPORT", "TT", "?name, ?value", NULL, .take = take_setting},
    {"EXPORT_META_DATA", "TT", "?name, ?value", NULL, .take = take_setting},
    {"PROCESSES", "IT", "?globalPid, ?name", NULL, .take = take_process},
    {"ThreadNames", "IT", "t.globalTid, s.value", NAMED_BY("t.nameId"), .take = take_thread},
    {"MPI_RANKS", "ii", "t.globalTid, t.rank", NULL, .take = take_rank},
    {"NVTX_EVENTS", "iIITi",
     "t.start, t.end, t.globalTid, coalesce(s.value, ?text), t.eventType, ?category AS category, "
     "coalesce(?uint64Value, ?int64Value, ?doubleValue, ?uint32Value, ?int32Value, ?floatValue) AS payload",
     NAMED_BY("?textId"), .take = take_nvtx},
    {"MPI_P2P_EVENTS", "iIit", CALL ", ?remoteRank AS peer, ?tag AS tag, ?size AS size", NAMED_BY("t.textId"),
     .take = take_mpi_message},
    {"MPI_START_WAIT_EVENTS", "iIit", CALL, NAMED_BY("t.textId"), .take = take_mpi_message},
    {"MPI_COLLECTIVES_EVENTS", "iIit", CALL ", ?rootRank AS root, ?size AS size, ?recvSize AS received",
     NAMED_BY("t.textId"), .take = take_mpi_collective},
    {"MPI_OTHER_EVENTS", "iIit", CALL, NAMED_BY("t.textId"), .take = take_mpi_other},
    {"CUDNN_EVENTS", "iIit", CALL, NAMED_BY("t.nameId"), .take = take_library_call},
    {"CUBLAS_EVENTS", "iIit", CALL, NAMED_BY("t.nameId"), .take = take_library_call},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", "iiitI", CALL ", ?correlationId", NAMED_BY("t.nameId"), .take = take_api_call},
    {"OSRT_API", "iIit", CALL, NAMED_BY("t.nameId"), .take = take_os_call},
    {"CUPTI_ACTIVITY_KIND_KERNEL", TMILL_CUPTI_WORK_TYPES "t", WORK ", s.value AS name, " TMILL_CUPTI_LAUNCH,
     NAMED_BY("coalesce(?demangledName, ?shortName)"), .take = take_kernel},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", TMILL_CUPTI_WORK_TYPES, WORK ", ?graphId AS graph", NULL,
     .take = tmill__import_cupti_graph},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", TMILL_CUPTI_WORK_TYPES "iIII",
     WORK ", t.bytes, ?copyKind, ?srcKind + 1, ?dstKind + 1", NULL, .take = tmill__import_cupti_copy},
    {"CUPTI_ACTIVITY_KIND_MEMSET", TMILL_CUPTI_WORK_TYPES "iI", WORK ", t.bytes, ?memKind + 1", NULL,
     .take = tmill__import_cupti_memset}};

/* The length of the path without its ending, if it names a report, or else 0. */
static int report_stem(const char *path) {
    bool is_report = tmill__ends_with(path, ".nsys-rep") || tmill__ends_with(path, ".qdrep");
    return is_report ? (int)(strrchr(path, '.') - path) : 0;
}

static bool recognises(const char *head, size_t size) {
    static const char report[] = "NVIDIA Tegra Profiler Report";
    return size >= strlen(report) && !memcmp(head, report, strlen(report));
}

static bool is_report(const char *path) {
    tmill__buffer head = {0};
    tmill__read_file(path, 64, &head, NULL);
    bool found = recognises(head.at, head.count) || (report_stem(path) && !tmill__starts_database(head.at, head.count));
    free(head.at);
    return found;
}

/* The line is meant to be pasted into a shell, so the path is quoted. */
static tmill_status ask_for_export(tmill__source *source) {
    tmill__buffer quoted = {0};
    for (const char *at = source->path; *at; at++) {
        if (*at == '\'') tmill__buffer_text(&quoted, "'\\'");
        tmill__buffer_add(&quoted, at, 1);
    }
    tmill__set_error(
        source->err, source->path, TMILL_NO_OFFSET,
        "only Nsight Systems can read its reports; make a .sqlite file with: nsys export --type sqlite '%s'",
        tmill__buffer_string(&quoted));
    free(quoted.at);
    return TMILL_ERR_FORMAT;
}

static tmill_status read_file(tmill__source *source) {
    /* These repeat the calls that caused them, or are about the profiler. */
    static const char *const ignored[] = {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                                          "CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                                          "CUPTI_ACTIVITY_KIND_OVERHEAD",
                                          "PROFILER_OVERHEAD",
                                          "DIAGNOSTIC_EVENT",
                                          NULL};
    tmill__profile_database database;
    int64_t latest_mpi_call[NAME] = {0};
    if (is_report(source->path)) return ask_for_export(source);
    if (tmill__open_profile_database(&database, source, MARK_TABLE)) {
        for (size_t i = 0; i < TMILL_COUNT(scans); i++) tmill__scan_table(&database, &scans[i], latest_mpi_call);
        tmill__warn_of_unread_tables(&database, ignored);
    }
    return tmill__close_profile_database(&database);
}

/* Also true for a report that has no export beside it, so that its rank is asked for and not passed over. */
static bool is_rank_file(const char *path) {
    tmill__path export;
    if (!report_stem(path)) return tmill__is_profile_database(path, MARK_TABLE, ".sqlite");
    return tmill__make_path(export, NULL, "%.*s.sqlite", report_stem(path), path) != TMILL_OK ||
           tmill__stamp_at(AT_FDCWD, export, NULL) == TMILL_NO_FILE;
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_file, err); }

const tmill__format tmill__nsys = {.name = "Nsight Systems",
                                   .extension = ".nsys-rep",
                                   .recognises = recognises,
                                   .is_rank_file = is_rank_file,
                                   .open = open_trace,
                                   TMILL_IMPORTED_FORMAT};
