/* Telling which wrappers fit an MPI library. */
#ifndef TMILL_TRACER_MPI_ABI_H
#define TMILL_TRACER_MPI_ABI_H

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Writes the name of the binary interface of the library that was loaded from `path`, such as openmpi-40. The libraries
 * that share MPICH's, such as Intel's and Cray's, have version 12 under several names. */
static inline void mpi_name_abi(void *library, const char *path, char *out, size_t size) {
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path, *suffix = strstr(file, ".so.");
    const char *version = suffix ? suffix + strlen(".so.") : "";
    int digits = (int)strcspn(version, ".");
    if (dlsym(library, "ompi_mpi_comm_world"))
        snprintf(out, size, "openmpi-%.*s", digits, version);
    else if (digits == 2 && !strncmp(version, "12", 2))
        snprintf(out, size, "mpich-12");
    else
        snprintf(out, size, "%.*s-%.*s", (int)strcspn(file, "."), file, digits, version);
}

#endif
