#include "database/cupti.h"

#include <ctype.h>

enum { START, END, DEVICE, STREAM, CORRELATION, PROCESS, BYTES };

static void add_work(const tmill__database_row *row, tmill__gpu_work_kind kind, uint32_t name) {
    tmill__source *source = row->database->source;
    uint32_t process = row->has[PROCESS] ? tmill__import_process(source, row->number[PROCESS]) : TMILL_MAIN_PROCESS;
    tmill__gpu_work work = {kind,
                            tmill__import_device(source, process, row->number[DEVICE]),
                            row->number[STREAM],
                            row->number[START],
                            row->number[END],
                            name,
                            .has_correlation = row->has[CORRELATION],
                            .has_bytes = kind == TMILL_GPU_COPY,
                            .correlation = (uint64_t)row->number[CORRELATION],
                            .bytes = (uint64_t)row->number[BYTES]};
    /* CUPTI leaves the times 0 where it could not measure them. */
    if (!work.start && !work.end) {
        tmill__warn(&source->trace->diagnostics, TMILL_WARN_NOT_READ, 1, source->number, 0, "%s",
                    "a kernel or copy that the profiler could not time");
        return;
    }
    tmill__import_row_attributes(row);
    tmill__import_gpu_work(&row->database->gpu, &work);
}

void tmill__import_cupti_kernel(const tmill__database_row *row, uint32_t name) {
    add_work(row, TMILL_GPU_KERNEL, name);
}

void tmill__import_cupti_graph(const tmill__database_row *row) {
    add_work(row, TMILL_GPU_KERNEL, tmill__import_text(row->database->source, "CUDA graph"));
}

static const char *memory_kind(int64_t number) {
    static const char *const kinds[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                        "Array",   "Managed",  "Device Static", "Managed Static"};
    return kinds[(uint64_t)number < TMILL_COUNT(kinds) ? number : 0];
}

/* Copies are named as in PyTorch's traces. The last three directions are Nsight Systems's, for unified memory. */
void tmill__import_cupti_copy(const tmill__database_row *row) {
    static const char *const directions[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                             "DtoA",    "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"};
    const int64_t *kinds = &row->number[BYTES + 1];
    add_work(row, TMILL_GPU_COPY,
             tmill__import_format(row->database->source, "Memcpy %s (%s -> %s)",
                                  directions[(uint64_t)kinds[0] < TMILL_COUNT(directions) ? kinds[0] : 0],
                                  memory_kind(kinds[1]), memory_kind(kinds[2])));
}

void tmill__import_cupti_memset(const tmill__database_row *row) {
    add_work(row, TMILL_GPU_COPY,
             tmill__import_format(row->database->source, "Memset (%s)", memory_kind(row->number[BYTES + 1])));
}

static void add_attribute(tmill__source *source, const char *name, unsigned type, uint64_t value) {
    tmill__import_value(source, tmill__import_attribute(source, tmill__import_text(source, name), type), value);
}

uint32_t tmill__import_nvtx_name(tmill__source *source, const char *text) {
    static const struct { const char *mark, *attribute; } numbers[] = {{", seq = ", "seq"}, {", op_id = ", "op_id"}};
    size_t size = strlen(text);
    const char *rest = text;
    for (size_t i = 0; i < TMILL_COUNT(numbers); i++) {
        const char *found = strstr(rest, numbers[i].mark), *digits = found ? found + strlen(numbers[i].mark) : "";
        char *end = NULL;
        if (!found || !isdigit((unsigned char)*digits) || (rest != text && found != rest)) continue;
        add_attribute(source, numbers[i].attribute, TMILL_VALUE_TYPE_UINT64, strtoull(digits, &end, 10));
        size = TMILL_MIN(size, (size_t)(found - text));
        rest = end;
    }
    if (rest != text && *rest)
        add_attribute(source, "arguments", TMILL_VALUE_TYPE_STRING,
                      tmill__import_text(source, rest + strspn(rest, ", ")));
    return tmill__import_string(source, text, size);
}
