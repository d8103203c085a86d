/* GPUs and other accelerators: which device a stream belongs to, what a call on a stream is, and what a call of a
 * GPU's runtime does. docs/gpus.md has the rules. */
#ifndef TMILL_MODEL_DEVICES_H
#define TMILL_MODEL_DEVICES_H

#include "model/classify.h"

/* A call on a stream. Annotations and a stream's own waits are no work. */
typedef enum {
    TMILL_KERNEL_WORK,
    TMILL_COMMUNICATION_WORK, /* a kernel of NCCL or RCCL */
    TMILL_COPY_WORK,          /* or memset */
    TMILL_WORK_KINDS,
    TMILL_NO_WORK = TMILL_WORK_KINDS
} tmill__work_kind;

/* A call on a host thread. */
typedef enum {
    TMILL_NO_GPU_CALL,
    TMILL_OTHER_GPU_CALL, /* such as cudaMalloc */
    TMILL_KERNEL_LAUNCH,
    TMILL_COPY_LAUNCH,
    /* In these the host waits for a device. */
    TMILL_BLOCKING_COPY,
    TMILL_STREAM_SYNC, /* or for an event */
    TMILL_DEVICE_SYNC
} tmill__gpu_call_role;

/* These compare names, so ask once for each region. */
tmill__work_kind tmill__work_kind_of(const tmill__defs *defs, uint64_t region);
tmill__gpu_call_role tmill__gpu_call_role_of(const tmill__defs *defs, uint64_t region);
bool tmill__is_nccl_kernel(const char *name);

/* Whether the tracer marked the region as a kernel, a copy or a call of a GPU's runtime. */
bool tmill__is_gpu_region(const tmill__defs *defs, uint64_t region);

static inline bool tmill__waits_for_gpu(tmill__gpu_call_role role) { return role >= TMILL_BLOCKING_COPY; }

static inline bool tmill__is_gpu_stream(const tmill__def_location *location) {
    return tmill__kind_of_location(location) == TMILL_GPU_LOCATION;
}

/* Appends the name of a stream's device. Streams with the same location group and this name share a device. */
void tmill__add_device_name(tmill__buffer *out, const tmill__defs *defs, const tmill__def_location *stream);

#endif
