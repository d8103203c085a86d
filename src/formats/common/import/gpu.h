/* What the readers of GPU profilers share, so that all of them give the model that docs/gpu-traces.md describes.
 *
 * Attributes that a reader adds with tmill__import_value() beforehand go to the same call. Regions get the source's
 * `gpu_paradigm`, which a call of HIP or HSA sets to TMILL_PARADIGM_HIP. */
#ifndef TMILL_FORMATS_COMMON_IMPORT_GPU_H
#define TMILL_FORMATS_COMMON_IMPORT_GPU_H

#include "formats/common/import/import.h"

/* Set `source`, and zero the rest. It holds nothing that has to be freed. */
typedef struct tmill__gpu_importer {
    tmill__source *source;
    uint32_t correlation, bytes; /* the ids of these attributes plus 1, once they are used */
} tmill__gpu_importer;

typedef enum {
    TMILL_GPU_KERNEL,
    TMILL_GPU_COPY,       /* or memset */
    TMILL_GPU_ANNOTATION, /* a range of the host, projected on the stream */
    TMILL_GPU_SYNC        /* a wait for an event or another stream */
} tmill__gpu_work_kind;

/* Zero what the file does not say. */
typedef struct tmill__gpu_work {
    tmill__gpu_work_kind kind;
    uint32_t device; /* from tmill__import_device() */
    int64_t stream, start, end;
    uint32_t name;
    bool has_correlation, has_bytes;
    uint64_t correlation, bytes; /* the bytes are a copy's */

    /* A kernel of NCCL or RCCL is known by its name, and becomes a collective. These say more about it. */
    const char *operation;    /* such as "allreduce" or "_all_gather_base"; NULL to go by the kernel's name */
    const char *communicator; /* a name that is the same on its ranks and on no others; NULL for one of all ranks */
    uint64_t sent, received;  /* in bytes */
} tmill__gpu_work;

/* Returns the track that it went to. */
uint32_t tmill__import_gpu_work(tmill__gpu_importer *gpu, const tmill__gpu_work *work);

/* A call of the runtime or the driver on a host thread. `correlation` may be NULL. */
void tmill__import_gpu_api_call(tmill__gpu_importer *gpu, uint32_t track, int64_t start, int64_t end, uint32_t name,
                                const uint64_t *correlation);

#endif
