#include "formats/common/import/gpu.h"

#include "model/devices.h"

#include <ctype.h>

static void add_unsigned(tmill__source *source, uint32_t *attribute, const char *name, uint64_t value) {
    if (!*attribute)
        *attribute = tmill__import_attribute(source, tmill__import_text(source, name), TMILL_VALUE_TYPE_UINT64) + 1;
    tmill__import_value(source, *attribute - 1, value);
}

static bool starts(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static const struct gpu_operation {
    const char *word; /* One that is part of another comes after it. */
    uint8_t code;
} operations[] = {{"allreduce", TMILL_COLLECTIVE_ALLREDUCE}, {"reducescatter", TMILL_COLLECTIVE_REDUCE_SCATTER},
                  {"allgather", TMILL_COLLECTIVE_ALLGATHER}, {"alltoall", TMILL_COLLECTIVE_ALLTOALL},
                  {"broadcast", TMILL_COLLECTIVE_BCAST},     {"barrier", TMILL_COLLECTIVE_BARRIER},
                  {"reduce", TMILL_COLLECTIVE_REDUCE},       {"gather", TMILL_COLLECTIVE_GATHER},
                  {"scatter", TMILL_COLLECTIVE_SCATTER}};

/* NULL for a send or a receive. The kernel SendRecv serves both those and all-to-alls, so its name does not tell. */
static const struct gpu_operation *operation_in(const char *name) {
    char letters[64];
    size_t size = 0;
    for (; *name && *name != '(' && size + 1 < sizeof letters; name++)
        if (isalpha((unsigned char)*name)) letters[size++] = (char)tolower((unsigned char)*name);
    letters[size] = '\0';
    for (size_t i = 0; i < TMILL_COUNT(operations); i++)
        if (strstr(letters, operations[i].word)) return &operations[i];
    return NULL;
}

uint32_t tmill__import_gpu_work(tmill__gpu_importer *gpu, const tmill__gpu_work *work) {
    static const struct {
        tmill__track_kind track;
        uint8_t role, paradigm;
    } kinds[] = {[TMILL_GPU_KERNEL] = {TMILL_STREAM_TRACK, TMILL_ROLE_KERNEL, TMILL_PARADIGM_CUDA},
                 [TMILL_GPU_COPY] = {TMILL_STREAM_TRACK, TMILL_ROLE_DATA_TRANSFER, TMILL_PARADIGM_CUDA},
                 [TMILL_GPU_ANNOTATION] = {TMILL_ANNOTATION_TRACK, TMILL_ROLE_ARTIFICIAL, TMILL_PARADIGM_USER},
                 [TMILL_GPU_SYNC] = {TMILL_SYNC_TRACK, TMILL_ROLE_ARTIFICIAL, TMILL_PARADIGM_CUDA}};
    tmill__source *source = gpu->source;
    uint32_t track = tmill__import_track(source, work->device, kinds[work->kind].track, work->stream);
    uint32_t region =
        tmill__import_region(source, work->name, TMILL_NONE32, kinds[work->kind].role, kinds[work->kind].paradigm);
    if (work->has_correlation) add_unsigned(source, &gpu->correlation, "correlation_id", work->correlation);
    if (work->has_bytes) add_unsigned(source, &gpu->bytes, "bytes", work->bytes);
    const char *name = tmill__imported_text(source, work->name);
    const struct gpu_operation *operation = NULL;
    if (work->kind == TMILL_GPU_KERNEL && tmill__is_nccl_kernel(name))
        operation = operation_in(work->operation ? work->operation : name);
    if (!operation) {
        tmill__import_call(source, track, work->start, work->end, region);
        return track;
    }
    /* Ranks may start the collectives of different groups in different orders. Where the groups are not known, each
     * operation gets a communicator of its own, which keeps at least those apart. */
    tmill__imported_collective collective = {work->communicator
                                                 ? tmill__import_text(source, work->communicator)
                                                 : tmill__import_format(source, "NCCL %s", operation->word),
                                             operation->code, work->sent, work->received};
    tmill__import_collective(source, track, work->start, work->end, region, &collective);
    return track;
}

void tmill__import_gpu_api_call(tmill__gpu_importer *gpu, uint32_t track, int64_t start, int64_t end, uint32_t name,
                                const uint64_t *correlation) {
    tmill__source *source = gpu->source;
    const char *text = tmill__imported_text(source, name);
    if (starts(text, "hip") || starts(text, "hsa_")) source->gpu_paradigm = TMILL_PARADIGM_HIP;
    if (correlation) add_unsigned(source, &gpu->correlation, "correlation_id", *correlation);
    tmill__import_call(source, track, start, end,
                       tmill__import_region(source, name, TMILL_NONE32, TMILL_ROLE_WRAPPER, TMILL_PARADIGM_CUDA));
}
