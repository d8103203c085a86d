/* What the databases of Nsight Systems and nvprof share, since both store the records of NVIDIA's CUPTI and NVTX. */
#ifndef TMILL_DATABASE_CUPTI_H
#define TMILL_DATABASE_CUPTI_H

#include "database/input.h"

/* A scan of work on a device starts with these columns, and goes on with the process's id or NULL. Then a kernel has
 * its name. A copy has its bytes and CUPTI's numbers for its direction, source and target, and a memset its bytes and
 * the number for its target. */
#define TMILL_CUPTI_WORK "t.start, t.end, t.deviceId, t.streamId, ?correlationId, "
#define TMILL_CUPTI_WORK_TYPES "iiiiII"
enum { TMILL_CUPTI_DETAIL = 6 };
#define TMILL_CUPTI_LAUNCH                                                                                             \
    "?gridX AS grid_x, ?gridY AS grid_y, ?gridZ AS grid_z, ?blockX AS block_x, ?blockY AS block_y, "                   \
    "?blockZ AS block_z, ?registersPerThread AS registers, "                                                           \
    "?staticSharedMemory + ?dynamicSharedMemory AS shared_memory"

void tmill__import_cupti_kernel(const tmill__database_row *row, uint32_t name);
void tmill__import_cupti_graph(const tmill__database_row *row);
void tmill__import_cupti_copy(const tmill__database_row *row);
void tmill__import_cupti_memset(const tmill__database_row *row);

/* The name of an NVTX range. PyTorch appends numbers that differ in every call, as in "aten::mm, op_id = 7". Those
 * become attributes of the next event, so that the calls of one operator are one region. */
uint32_t tmill__import_nvtx_name(tmill__source *source, const char *text);

#endif
