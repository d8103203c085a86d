#include "profile/gpu_view.h"

#include "profile/by_launch.h"
#include "profile/totals.h"

/* By kind of work, and then the host's waiting. */
static const tmill__derived_time metrics[] = {
    {"GPU kernels", "gpu_kernel_time", "Time in kernels on streams, without those of communication"},
    {"GPU communication", "gpu_communication_time", "Time in kernels of NCCL and RCCL"},
    {"GPU copies", "gpu_copy_time", "Time in copies on streams"},
    {"Waiting for GPUs", "gpu_wait_time", "Time that host threads spend synchronising with a device"}};

/* The kinds of time become metrics of their own in CUBE. */
static bool add_metrics(tmill__profile *profile) {
    const size_t first = profile->counters.count;
    uint8_t *classes = tmill__gpu_classes(profile);
    bool ok = classes;
    for (size_t i = 0; ok && i < TMILL_COUNT(metrics); i++)
        ok = TMILL_PUSH(profile->counters, (tmill__counter){.type = TMILL_VALUE_TYPE_DOUBLE, .derived = &metrics[i]});
    for (uint32_t at = 0; ok && at < profile->trace->locations.count; at++) {
        tmill__location_profile *own = &profile->locations[at];
        const bool on_gpu = tmill__is_gpu_stream(profile->trace->locations.at[at].def);
        for (size_t i = 0; ok && i < own->visits.count; i++) {
            const tmill__visits *visits = &own->visits.at[i];
            const unsigned kind = classes[visits->node] % TMILL_IN_GPU_WAIT;
            if (on_gpu ? kind == TMILL_NO_WORK : !(classes[visits->node] & TMILL_IN_GPU_WAIT)) continue;
            const double seconds = (double)visits->exclusive / (double)profile->trace->clock.resolution;
            const uint32_t measure = tmill__counter_measure(first + (on_gpu ? kind : TMILL_WORK_KINDS), TMILL_TOTAL);
            ok = TMILL_PUSH(own->measures, (tmill__measure){visits->node, at, measure, tmill__real_bits(seconds)});
        }
    }
    free(classes);
    return ok;
}

tmill_status tmill__add_gpus_to_view(const tmill__run *run, tmill__profile_view *view, tmill_error *err) {
    if (!tmill__find_kernel_names(&view->names, &view->profile->trace->defs)) return tmill__no_memory(err);
    if (!view->links_launches || !tmill__has_streams(view->profile->trace)) return TMILL_OK;
    view->by_launch = calloc(1, sizeof *view->by_launch);
    if (!view->by_launch) return tmill__no_memory(err);
    const tmill_status status = tmill__profile_by_launch(run, view->profile, view->by_launch, err);
    if (status != TMILL_OK) return status;
    return add_metrics(view->by_launch) ? tmill__profile_finish(view->by_launch, err) : tmill__no_memory(err);
}

void tmill__clear_gpus_of_view(tmill__profile_view *view) {
    tmill__kernel_names_free(&view->names);
    if (view->by_launch) tmill__profile_free(view->by_launch);
    free(view->by_launch);
    view->by_launch = NULL;
}
