/* Each process has its own set of tables, whose names end in one UUID, and a merged database has several sets. The
 * plain names are views. An event's stack_id is what ties a launch to its kernel; its correlation_id is the user's. */
#include "formats/rocpd/rocpd.h"

#include "database/input.h"

#define MARK_TABLE "rocpd_kernel_dispatch"
#define EVENT "LEFT JOIN [rocpd_event] e ON e.id = t.event_id "
#define PROCESS_AND_EVENT "LEFT JOIN [rocpd_info_process] p ON p.id = t.pid " EVENT
#define NAMED "LEFT JOIN [rocpd_string] s ON s.id = t.name_id "
#define SHARED "t.start, t.end, p.pid AS process, e.stack_id, "

/* The text of a ROCTx range or mark. */
#define MESSAGE "CASE WHEN json_valid(e.extdata) THEN nullif(json_extract(e.extdata, '$.message'), '') END"

enum { START, END, PROCESS, CORRELATION, NAME, DETAIL };

static void take_node(const tmill__database_row *row) {
    if (*row->text[0]) row->database->source->host = tmill__import_text(row->database->source, row->text[0]);
}

static uint32_t thread_of(tmill__source *source, int64_t process, int64_t thread) {
    return tmill__import_track(source, tmill__import_process(source, process), TMILL_THREAD_TRACK, thread);
}

static void take_region(const tmill__database_row *row) {
    enum { THREAD = DETAIL, CATEGORY };
    tmill__source *source = row->database->source;
    const char *category = row->text[CATEGORY];
    uint32_t track = thread_of(source, row->number[PROCESS], row->number[THREAD]);
    uint32_t name = tmill__import_text(source, row->text[NAME]);
    uint64_t correlation = (uint64_t)row->number[CORRELATION];
    if (!strncasecmp(category, "HIP_", 4) || !strncasecmp(category, "HSA_", 4))
        tmill__import_gpu_api_call(&row->database->gpu, track, row->number[START], row->number[END], name,
                                   correlation ? &correlation : NULL);
    else
        tmill__import_call(source, track, row->number[START], row->number[END],
                           tmill__import_region(source, name, tmill__import_text(source, category), TMILL_ROLE_FUNCTION,
                                                TMILL_PARADIGM_USER));
}

static void take_sample(const tmill__database_row *row) {
    tmill__source *source = row->database->source;
    tmill__import_instant(source, thread_of(source, row->number[1], row->number[2]), row->number[0],
                          tmill__import_text(source, row->text[3]));
}

static void add_work(const tmill__database_row *row, tmill__gpu_work_kind kind) {
    enum { DEVICE = DETAIL, STREAM, BYTES };
    tmill__source *source = row->database->source;
    uint32_t process = tmill__import_process(source, row->number[PROCESS]);
    tmill__gpu_work work = {kind,
                            tmill__import_device(source, process, row->number[DEVICE]),
                            row->number[STREAM],
                            row->number[START],
                            row->number[END],
                            tmill__import_text(source, row->text[NAME]),
                            .has_correlation = row->number[CORRELATION] != 0,
                            .has_bytes = row->has[BYTES],
                            .correlation = (uint64_t)row->number[CORRELATION],
                            .bytes = (uint64_t)row->number[BYTES]};
    tmill__import_row_attributes(row);
    tmill__import_gpu_work(&row->database->gpu, &work);
}

static void take_kernel(const tmill__database_row *row) { add_work(row, TMILL_GPU_KERNEL); }
static void take_copy(const tmill__database_row *row) { add_work(row, TMILL_GPU_COPY); }

/* A grid is counted in work items here, and in blocks in the other formats. A copy goes to the GPU that it writes to,
 * or else to the one that it reads. */
static const tmill__table_scan scans[] = {
    {"rocpd_info_node", "T", "?hostname", NULL, .take = take_node},
    {"rocpd_region", "iiiItiT", SHARED "coalesce(" MESSAGE ", s.string) AS name, h.tid AS thread, c.string",
     PROCESS_AND_EVENT NAMED "LEFT JOIN [rocpd_info_thread] h ON h.id = t.tid "
                             "LEFT JOIN [rocpd_string] c ON c.id = e.category_id",
     .take = take_region},
    {"rocpd_sample", "iIIT", "t.timestamp, p.pid, h.tid, coalesce(" MESSAGE ", s.string)",
     EVENT "LEFT JOIN [rocpd_track] k ON k.id = t.track_id LEFT JOIN [rocpd_info_process] p ON p.id = k.pid "
           "LEFT JOIN [rocpd_info_thread] h ON h.id = k.tid LEFT JOIN [rocpd_string] s ON s.id = k.name_id",
     .take = take_sample},
    {MARK_TABLE, "iiiItiII",
     SHARED "coalesce(nullif(k.display_name, ''), k.kernel_name) AS name, a.type_index AS agent, ?stream_id, NULL, "
            "?grid_size_x / ?workgroup_size_x AS grid_x, ?grid_size_y / ?workgroup_size_y AS grid_y, "
            "?grid_size_z / ?workgroup_size_z AS grid_z, ?workgroup_size_x AS block_x, ?workgroup_size_y AS block_y, "
            "?workgroup_size_z AS block_z, ?group_segment_size AS shared_memory, ?queue_id AS queue",
     PROCESS_AND_EVENT "LEFT JOIN [rocpd_info_kernel_symbol] k ON k.id = t.kernel_id "
                       "LEFT JOIN [rocpd_info_agent] a ON a.id = t.agent_id",
     .take = take_kernel},
    {"rocpd_memory_copy", "iiiItIIi",
     SHARED "s.string AS name, coalesce(a.type_index, b.type_index), ?stream_id, t.size",
     PROCESS_AND_EVENT NAMED "LEFT JOIN [rocpd_info_agent] a ON a.id = t.dst_agent_id AND a.type = 'GPU' "
                             "LEFT JOIN [rocpd_info_agent] b ON b.id = t.src_agent_id AND b.type = 'GPU'",
     .take = take_copy}};

static tmill_status read_file(tmill__source *source) {
    static const char *const ignored[] = {"rocpd_info_", NULL};
    tmill__profile_database database;
    tmill__pool sets = {0};
    source->gpu_paradigm = TMILL_PARADIGM_HIP;
    if (tmill__open_profile_database(&database, source, MARK_TABLE "*")) {
        tmill__list_tables(&database, MARK_TABLE "*", &sets);
        for (uint32_t set = 0; set < tmill__pool_count(&sets); set++) {
            database.suffix = tmill__pool_text(&sets, set) + strlen(MARK_TABLE);
            for (size_t i = 0; i < TMILL_COUNT(scans); i++) tmill__scan_table(&database, &scans[i], NULL);
        }
        tmill__warn_of_unread_tables(&database, ignored);
    }
    tmill__pool_free(&sets);
    return tmill__close_profile_database(&database);
}

static bool is_rank_file(const char *path) { return tmill__is_profile_database(path, MARK_TABLE "*", "_results.db"); }

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_file, err); }

const tmill__format tmill__rocpd = {
    .name = "rocpd", .extension = ".db", .is_rank_file = is_rank_file, .open = open_trace, TMILL_IMPORTED_FORMAT};
