#include "model/region_kind.h"

#include "model/names.h"

#include <strings.h>

static const char iso_c[] =
    " clearerr fclose feof ferror fflush fgetc fgetpos fgets fopen fopen64 fprintf fputc fputs fread "
    "freopen fscanf fseek fseeko fsetpos ftell ftello fwrite getc getchar gets printf putc putchar puts remove rename "
    "rewind "
    "scanf setbuf setvbuf tmpfile ungetc vfprintf vfscanf vprintf vscanf fdopen ";
static const char posix[] =
    " aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write close closedir creat "
    "creat64 dup dup2 dup3 fcntl fdatasync fstat fsync ftruncate lio_listio lockf lseek lseek64 lstat open open64 "
    "openat "
    "opendir pread pread64 preadv preadv2 preadv64 pselect pwrite pwrite64 pwritev pwritev2 pwritev64 read readdir "
    "readv "
    "select stat sync syncfs truncate unlink unlinkat write writev ";

static bool starts(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

static bool is_listed(const char *list, const char *name) {
    size_t size = strlen(name);
    for (const char *at = list; size && !strchr(name, ' ') && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ') return true;
    return false;
}

static bool is_openmp_runtime(const tmill__def_region *region, const char *name) {
    if (starts(name, "OpenMP ")) /* EZTrace's */
        return strcasestr(name, "barrier") || strcasestr(name, "lock") || strcasestr(name, "wait");
    if (region->paradigm != TMILL_PARADIGM_OPENMP) return false;
    switch (region->region_role) {
    case TMILL_ROLE_WRAPPER:
    case TMILL_ROLE_CRITICAL:
    case TMILL_ROLE_ATOMIC:
    case TMILL_ROLE_BARRIER:
    case TMILL_ROLE_IMPLICIT_BARRIER:
    case TMILL_ROLE_FLUSH:
    case TMILL_ROLE_ORDERED:
    case TMILL_ROLE_TASK_CREATE:
    case TMILL_ROLE_TASK_WAIT: return true;
    default: return starts(name, "omp_");
    }
}

tmill__region_kind tmill__kind_of_region(const tmill__defs *defs, uint64_t id) {
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, id);
    const char *name = tmill__stored_name(defs, TMILL_IS_REGION, id);
    /* Score-P puts a program whose own functions it does not record in "PARALLEL", which has MPI's paradigm. */
    if (!region || region->region_role == TMILL_ROLE_ARTIFICIAL) return TMILL_COMPUTATION;
    if (!name) name = "";
    uint64_t paradigm = region->paradigm;
    bool file_role = region->region_role == TMILL_ROLE_FILE_IO || region->region_role == TMILL_ROLE_FILE_IO_METADATA;
    if (paradigm == TMILL_PARADIGM_MPI || starts(name, "MPI_") || starts(name, "PMPI_") ||
        (starts(name, "mpi_") && name[strlen(name) - 1] == '_'))
        return file_role || !strncasecmp(name + (*name == 'P'), "MPI_File_", 9) ? TMILL_IN_MPI_IO : TMILL_IN_MPI;
    if (is_openmp_runtime(region, name)) return TMILL_IN_OPENMP;
    if (paradigm == TMILL_PARADIGM_PTHREAD || starts(name, "pthread_")) return TMILL_IN_THREADS;
    if (paradigm == TMILL_PARADIGM_SHMEM || paradigm == TMILL_PARADIGM_GASPI || paradigm == TMILL_PARADIGM_UPC)
        return TMILL_IN_OTHER_COMMUNICATION;
    if (starts(name, "H5") && name[2] >= 'A' && name[2] <= 'Z') return TMILL_IN_HDF5;
    if (starts(name, "nc_") || starts(name, "ncmpi_") || starts(name, "nf_") || starts(name, "nf90_"))
        return TMILL_IN_NETCDF;
    if (paradigm != TMILL_PARADIGM_COMPILER || file_role) {
        if (is_listed(iso_c, name)) return TMILL_IN_ISO_C;
        if (is_listed(posix, name)) return TMILL_IN_POSIX;
    }
    return file_role ? TMILL_IN_OTHER_IO : TMILL_COMPUTATION;
}
