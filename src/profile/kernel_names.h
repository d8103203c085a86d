/* The names of kernels for people: demangled in every result, and shortened on screens. */
#ifndef TMILL_PROFILE_KERNEL_NAMES_H
#define TMILL_PROFILE_KERNEL_NAMES_H

#include "engine/trace.h"

/* All zeros stands for names as the trace has them. */
typedef struct tmill__kernel_names {
    tmill__pool texts;
    tmill__id_map whole, shortened; /* region -> text, where that is not the stored name */
} tmill__kernel_names;

/* False when memory runs out; free them even then. */
bool tmill__find_kernel_names(tmill__kernel_names *names, const tmill__defs *defs);
void tmill__kernel_names_free(tmill__kernel_names *names);

/* NULL unless the stored name is mangled. */
const char *tmill__demangled_name(const tmill__kernel_names *names, uint32_t region);

/* As tmill__trace_name() of any region. */
const char *tmill__whole_name(const tmill__kernel_names *names, tmill__trace *trace, uint32_t region, char *spare);
const char *tmill__screen_name(const tmill__kernel_names *names, tmill__trace *trace, uint32_t region, char *spare);

#endif
