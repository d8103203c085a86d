#include "model/devices.h"

#include "model/names.h"

#include <ctype.h>
#include <strings.h>

static bool starts(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

static const char *after(const char *name, const char *prefix) {
    return starts(name, prefix) ? name + strlen(prefix) : name;
}

static const char *name_of(const tmill__defs *defs, tmill__meaning space, uint64_t id) {
    const char *name = tmill__stored_name(defs, space, id);
    return name ? name : "";
}

bool tmill__is_gpu_region(const tmill__defs *defs, uint64_t id) {
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, id);
    return region && (region->region_role == TMILL_ROLE_KERNEL || region->paradigm == TMILL_PARADIGM_CUDA ||
                      region->paradigm == TMILL_PARADIGM_HIP || region->paradigm == TMILL_PARADIGM_OPENCL ||
                      region->paradigm == TMILL_PARADIGM_OPENACC);
}

/* The name may be mangled, or have APEX's prefix. */
bool tmill__is_nccl_kernel(const char *name) {
    name = after(after(name, "GPU: "), "void ");
    if (starts(name, "_Z")) name += 2 + strspn(name + 2, "0123456789");
    return starts(name, "nccl") || starts(name, "rccl") || starts(name, "msccl");
}

tmill__work_kind tmill__work_kind_of(const tmill__defs *defs, uint64_t id) {
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, id);
    if (!region) return TMILL_KERNEL_WORK;
    const char *name = name_of(defs, TMILL_IS_REGION, id), *plain = after(name, "GPU: ");
    if (region->region_role == TMILL_ROLE_ARTIFICIAL || region->paradigm == TMILL_PARADIGM_MEASUREMENT_SYSTEM ||
        !strcmp(name, "COMPUTE IDLE") || (plain != name && strstr(plain, " Synchronize")))
        return TMILL_NO_WORK;
    if (tmill__is_nccl_kernel(name)) return TMILL_COMMUNICATION_WORK;
    if (region->region_role == TMILL_ROLE_KERNEL) return TMILL_KERNEL_WORK;
    plain = after(plain, "[CUDA ");
    return region->region_role == TMILL_ROLE_DATA_TRANSFER || !strncasecmp(plain, "memcpy ", 7) ||
                   !strncasecmp(plain, "memset ", 7) || !strcmp(plain, "Memset") || starts(plain, "Memory copy")
               ? TMILL_COPY_WORK
               : TMILL_KERNEL_WORK;
}

static bool is_api_of(const char *name, const char *prefix) {
    return starts(name, prefix) && isupper((unsigned char)name[strlen(prefix)]);
}

static tmill__gpu_call_role opencl_role(const char *name) {
    if (!strcmp(name, "clFinish") || !strcmp(name, "clWaitForEvents")) return TMILL_STREAM_SYNC;
    if (starts(name, "clEnqueueNDRange") || starts(name, "clEnqueueTask")) return TMILL_KERNEL_LAUNCH;
    return starts(name, "clEnqueueRead") || starts(name, "clEnqueueWrite") || starts(name, "clEnqueueCopy")
               ? TMILL_COPY_LAUNCH
               : TMILL_OTHER_GPU_CALL;
}

tmill__gpu_call_role tmill__gpu_call_role_of(const tmill__defs *defs, uint64_t id) {
    const char *name = name_of(defs, TMILL_IS_REGION, id);
    /* A program's own functions may well start with "cl" or "cu". */
    if (!is_api_of(name, "cuda") && !is_api_of(name, "hip")) {
        if (!tmill__is_gpu_region(defs, id)) return TMILL_NO_GPU_CALL;
        if (is_api_of(name, "cl")) return opencl_role(name);
        if (starts(name, "hsa_signal_wait")) return TMILL_STREAM_SYNC;
        if (starts(name, "hsa_amd_memory_async_copy")) return TMILL_COPY_LAUNCH;
        if (starts(name, "hsa_")) return TMILL_OTHER_GPU_CALL;
        if (!is_api_of(name, "cu")) return TMILL_NO_GPU_CALL;
    }
    if (strpbrk(name, "(<")) return TMILL_NO_GPU_CALL;
    if (strstr(name, "Synchronize"))
        return strstr(name, "Stream") || strstr(name, "Event") ? TMILL_STREAM_SYNC : TMILL_DEVICE_SYNC;
    if (strstr(name, "Node") || strstr(name, "HostFunc")) return TMILL_OTHER_GPU_CALL;
    if (strstr(name, "Launch")) return TMILL_KERNEL_LAUNCH;
    if (strstr(name, "Memcpy")) return strstr(name, "Async") ? TMILL_COPY_LAUNCH : TMILL_BLOCKING_COPY;
    return TMILL_OTHER_GPU_CALL;
}

/* Score-P and APEX name a stream like CUDA[0:7], where the first number is the device's. Older versions put it in the
 * group of its process, and Score-P's own groups are named for contexts. */
void tmill__add_device_name(tmill__buffer *out, const tmill__defs *defs, const tmill__def_location *stream) {
    const tmill__def_location_group *group = tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, stream->location_group);
    const char *own = name_of(defs, TMILL_IS_LOCATION, stream->self), *number = strchr(own, '[');
    const char *of_group = group && group->location_group_type == TMILL_LOCATION_GROUP_TYPE_ACCELERATOR
                               ? name_of(defs, TMILL_IS_LOCATION_GROUP, group->self)
                               : "";
    const size_t digits = number ? strspn(number + 1, "0123456789") : 0;
    if (digits && digits < 10 && (!*of_group || strstr(of_group, " Context ")))
        tmill__buffer_format(out, "%s %.*s", starts(own, "MIC") ? "MIC" : "GPU", (int)digits, number + 1);
    else
        tmill__buffer_text(out, *of_group ? of_group : "GPU");
}
