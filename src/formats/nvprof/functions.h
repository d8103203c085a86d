/* nvprof stores a call of CUDA's runtime or driver by number alone. */
#ifndef TMILL_FORMATS_NVPROF_FUNCTIONS_H
#define TMILL_FORMATS_NVPROF_FUNCTIONS_H

#include "formats/common/import/import.h"

/* Returns the function's name as a string of the source. Those for graphics, and unknown ones, are named by number. */
uint32_t tmill__import_cuda_function(tmill__source *source, bool of_driver, int64_t number);

#endif
