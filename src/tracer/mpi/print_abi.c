/* Prints the name of the binary interface of the MPI that it is linked with. The script add-mpi compiles it. */
#include "abi.h"

#include <mpi.h>

int main(void) {
    int version = 0, subversion = 0;
    char abi[256];
    Dl_info about;
    if (MPI_Get_version(&version, &subversion) || !dladdr(dlsym(RTLD_NEXT, "PMPI_Init"), &about)) return 1;
    mpi_name_abi(dlopen(about.dli_fname, RTLD_LAZY), about.dli_fname, abi, sizeof abi);
    return puts(abi) < 0;
}
