/* A region's kind comes from its paradigm and role where the tracer set them, and otherwise from its name: EZTrace and
 * traces converted from other formats mark few of their regions. The other classes follow from the kind, and the role
 * in waiting from the name too. */
#include "model/classify.h"

#include "model/names.h"

#include <strings.h>

/* I/O functions, each between two spaces. */
static const char iso_c[] =
    " clearerr fclose fdopen feof ferror fflush fgetc fgetpos fgets fopen fopen64 fprintf fputc fputs fread freopen"
    " fscanf fseek fseeko fsetpos ftell ftello fwrite getc getchar gets printf putc putchar puts remove rename rewind"
    " scanf setbuf setvbuf tmpfile ungetc vfprintf vfscanf vprintf vscanf ";
static const char posix[] =
    " aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write close closedir creat creat64 dup dup2"
    " dup3 fcntl fdatasync fstat fsync ftruncate lio_listio lockf lseek lseek64 lstat open open64 openat opendir pread"
    " pread64 preadv preadv2 preadv64 pselect pwrite pwrite64 pwritev pwritev2 pwritev64 read readdir readv select stat"
    " sync syncfs truncate unlink unlinkat write writev ";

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

static tmill__region_kind kind_of(const tmill__def_region *region, const char *name) {
    /* Score-P puts a program whose own functions it does not record in "PARALLEL", which has MPI's paradigm. */
    if (region->region_role == TMILL_ROLE_ARTIFICIAL) return TMILL_COMPUTATION;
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

/* `name` is what follows MPI_, in any letter case, and with Fortran's underscores or none. */
static tmill__call_role mpi_role(const char *name) {
    static const struct {
        const char *name;
        bool is_prefix;
        tmill__call_role role;
    } known[] = {
        {"init", false, TMILL_CALL_INIT},
        {"init_thread", false, TMILL_CALL_INIT},
        {"finalize", false, TMILL_CALL_FINALIZE},
        {"test", true, TMILL_CALL_POLLS},
        {"iprobe", false, TMILL_CALL_POLLS},
        {"improbe", false, TMILL_CALL_POLLS},
        {"request_", true, TMILL_CALL_POLLS},
        {"send", true, TMILL_CALL_TRANSFERS},
        {"ssend", true, TMILL_CALL_TRANSFERS},
        {"bsend", true, TMILL_CALL_POSTS},
        {"rsend", true, TMILL_CALL_TRANSFERS},
        {"isend", true, TMILL_CALL_POSTS},
        {"recv", true, TMILL_CALL_TRANSFERS},
        {"irecv", true, TMILL_CALL_POSTS},
        {"start", true, TMILL_CALL_POSTS},
        {"issend", true, TMILL_CALL_POSTS},
        {"ibsend", true, TMILL_CALL_POSTS},
        {"irsend", true, TMILL_CALL_POSTS},
        {"barrier", true, TMILL_CALL_TRANSFERS},
        {"bcast", true, TMILL_CALL_TRANSFERS},
        {"gather", true, TMILL_CALL_TRANSFERS},
        {"scatter", true, TMILL_CALL_TRANSFERS},
        {"allgather", true, TMILL_CALL_TRANSFERS},
        {"alltoall", true, TMILL_CALL_TRANSFERS},
        {"allreduce", true, TMILL_CALL_TRANSFERS},
        {"reduce", false, TMILL_CALL_TRANSFERS},
        {"reduce_scatter", true, TMILL_CALL_TRANSFERS},
        {"scan", true, TMILL_CALL_TRANSFERS},
        {"exscan", true, TMILL_CALL_TRANSFERS},
        {"neighbor_", true, TMILL_CALL_TRANSFERS},
    };
    for (size_t i = 0; i < TMILL_COUNT(known); i++) {
        size_t size = strlen(known[i].name);
        if (strncasecmp(name, known[i].name, size) != 0) continue;
        if (!known[i].is_prefix && name[size + strspn(name + size, "_")]) continue;
        /* MPI_Send_init and its like only make a persistent request, and transfer nothing. */
        return strcasestr(name, "_init") ? TMILL_CALL_BLOCKS : known[i].role;
    }
    return TMILL_CALL_BLOCKS;
}

/* A wait on a condition variable locks its mutex again when it is signalled. That is no contention, so it polls. */
static tmill__call_role threading_role(const char *name) {
    static const char *const polling[] = {"_cond_", "_try", "omp_test_", "Test "};
    static const char *const synchronizing[] = {"mutex_lock",        "_join",      "barrier_wait", "omp_set_lock",
                                                "omp_set_nest_lock", "OpenMP Set "};
    for (size_t i = 0; i < TMILL_COUNT(polling); i++)
        if (strstr(name, polling[i])) return TMILL_CALL_POLLS;
    for (size_t i = 0; i < TMILL_COUNT(synchronizing); i++)
        if (strstr(name, synchronizing[i])) return TMILL_CALL_TRANSFERS;
    return TMILL_CALL_BLOCKS;
}

static tmill__call_role openmp_role(const tmill__def_region *region, const char *name) {
    const char *place = strchrnul(name, '@'), *barrier = strcasestr(name, "barrier"); /* a file's name may follow */
    if (region->region_role == TMILL_ROLE_IMPLICIT_BARRIER) return TMILL_CALL_IMPLICIT_BARRIER;
    if (region->region_role != TMILL_ROLE_BARRIER && (!barrier || barrier > place))
        return *place ? TMILL_CALL_BLOCKS : threading_role(name);
    return strcasestr(name, "implicit barrier") || strstr(name, " ibarrier") ? TMILL_CALL_IMPLICIT_BARRIER
                                                                             : TMILL_CALL_BARRIER;
}

static bool is_gpu_paradigm(uint64_t paradigm) {
    return paradigm == TMILL_PARADIGM_CUDA || paradigm == TMILL_PARADIGM_OPENCL || paradigm == TMILL_PARADIGM_OPENACC ||
           paradigm == TMILL_PARADIGM_HIP;
}

tmill__region_class tmill__classify_region(const tmill__defs *defs, uint64_t id) {
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, id);
    if (!region) return (tmill__region_class){TMILL_COMPUTATION, TMILL_CATEGORY_USER, TMILL_USEFUL, TMILL_CALL_PLAIN};
    const char *name = tmill__stored_name(defs, TMILL_IS_REGION, id);
    if (!name) name = "";
    const char *underscore = strchr(name, '_');
    const tmill__region_kind kind = kind_of(region, name);
    switch (kind) {
    case TMILL_COMPUTATION:
        return (tmill__region_class){kind, is_gpu_paradigm(region->paradigm) ? TMILL_CATEGORY_GPU : TMILL_CATEGORY_USER,
                                     TMILL_USEFUL, TMILL_CALL_PLAIN};
    case TMILL_IN_MPI:
        return (tmill__region_class){kind, TMILL_CATEGORY_MPI, TMILL_USED_BY_MPI,
                                     mpi_role(underscore ? underscore + 1 : name)};
    case TMILL_IN_MPI_IO: return (tmill__region_class){kind, TMILL_CATEGORY_MPI, TMILL_USED_BY_MPI, TMILL_CALL_BLOCKS};
    case TMILL_IN_OPENMP:
        return (tmill__region_class){kind, TMILL_CATEGORY_OPENMP, TMILL_USED_BY_THREADING, openmp_role(region, name)};
    case TMILL_IN_THREADS:
        return (tmill__region_class){kind, TMILL_CATEGORY_THREADS, TMILL_USED_BY_THREADING, threading_role(name)};
    case TMILL_IN_OTHER_COMMUNICATION:
        return (tmill__region_class){kind, TMILL_CATEGORY_COMMUNICATION, TMILL_USED_BY_MPI, TMILL_CALL_BLOCKS};
    default: return (tmill__region_class){kind, TMILL_CATEGORY_IO, TMILL_USEFUL, TMILL_CALL_PLAIN};
    }
}
