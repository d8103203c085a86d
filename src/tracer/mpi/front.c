/* The preloaded part of the MPI module, which knows no MPI's header.
 *
 * Which MPI a program uses is certain only at its first call: Python loads one long after it starts. So each function
 * here just passes its arguments on, as whole registers, through a table. The first call finds the MPI library, and
 * loads the wrappers that were compiled for its binary interface.
 *
 * Both MPI_X and PMPI_X are taken. The Fortran bindings of Open MPI and MPICH convert their arguments and then call one
 * or the other, so the wrappers for C serve mpif.h, `use mpi` and `use mpi_f08` too. And a profiling library that the
 * program already has keeps working: it gets MPI_X, and we get its PMPI_X. */
#include "base/file.h"
#include "tracer/mpi/abi.h"
#include "tracer/mpi/functions.h"
#include "tracer/tracer.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#define AS_NAME(name, ...) "PMPI_" #name,
static const char *const profiling_names[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_NAME)};

static mpi_function for_mpi[FUNCTION_COUNT], for_pmpi[FUNCTION_COUNT];
static atomic_bool is_bound;

static int list_library(struct dl_phdr_info *about, size_t size, void *paths) {
    if (*about->dlpi_name) tmill__buffer_add(paths, about->dlpi_name, strlen(about->dlpi_name) + 1);
    return 0;
}

static void *base_of(const void *address) {
    Dl_info about;
    return address && dladdr(address, &about) ? about.dli_fbase : NULL;
}

/* The definition that a call would have reached without us, also in a library that was loaded with RTLD_LOCAL. */
static void *find_anywhere(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    tmill__buffer paths = {0};
    if (!found) dl_iterate_phdr(list_library, &paths);
    for (size_t at = 0; !found && at < paths.count; at += strlen(paths.at + at) + 1) {
        void *library = dlopen(paths.at + at, RTLD_LAZY | RTLD_NOLOAD);
        found = library ? dlsym(library, name) : NULL;
        if (base_of(found) == base_of(for_mpi)) found = NULL;
        if (library) dlclose(library);
    }
    free(paths.at);
    return found;
}

/* The wrappers are beside this library, or where `tracemill record --add-mpi` puts them. */
static void *load_wrappers(const char *abi) {
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    tmill__path path;
    Dl_info self;
    if (!dladdr(for_mpi, &self)) return NULL;
    snprintf(path, sizeof path, "%.*slibtracemill-tracer-%s.so", (int)(basename(self.dli_fname) - self.dli_fname),
             self.dli_fname, abi);
    if (access(path, F_OK))
        snprintf(path, sizeof path, "%s%s/tracemill/" TMILL_VERSION "/libtracemill-tracer-%s.so",
                 data && *data ? data
                 : home        ? home
                               : "",
                 data && *data ? "" : "/.local/share", abi);
    if (access(path, F_OK)) return NULL;
    void *wrappers = dlopen(path, RTLD_NOW);
    if (!wrappers) tmill__tracer_say("%s", dlerror());
    return wrappers;
}

static void wrap(void *library, const char *path) {
    char abi[NAME_MAX];
    mpi_name_abi(library, path, abi, sizeof abi);
    void *wrappers = load_wrappers(abi);
    mpi_wrap_all *wrap_all = wrappers ? (mpi_wrap_all *)dlsym(wrappers, WRAP_ALL_SYMBOL) : NULL;
    if (wrap_all)
        wrap_all(for_pmpi);
    else
        tmill__tracer_say(
            "the calls to %s are not recorded, since this build has not seen that MPI; add it, once, with: "
            "tracemill record --add-mpi mpicc",
            path);
}

static void bind_once(void) {
    Dl_info mpi = {0};
    void *init = find_anywhere("PMPI_Init"), *library = NULL;
    /* The wrappers are linked with no MPI, and find its symbols in the global scope. */
    if (init && dladdr(init, &mpi)) library = dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    for (size_t i = 0; library && i < FUNCTION_COUNT; i++)
        for_pmpi[i] = (mpi_function)dlsym(library, profiling_names[i]);
    if (library) wrap(library, mpi.dli_fname);
    /* Without PMPI it is a stand-in for MPI, as serial builds of some solvers have. */
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        const char *name = profiling_names[i] + 1;
        void *next = library ? dlsym(RTLD_NEXT, name) : find_anywhere(name);
        for_mpi[i] = (mpi_function)next;
        if (library && (!next || next == dlsym(library, name))) for_mpi[i] = for_pmpi[i];
    }
    dlerror();
    is_bound = true;
}

/* Ends the program as the dynamic linker would have, if nothing defines the function. */
static __attribute__((noinline)) mpi_function bind_and_find(const mpi_function *table, size_t number) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    enum { UNDEFINED_SYMBOL = 127 };
    int saved = errno;
    tracer_thread *thread = tmill__tracer_begin();
    pthread_once(&once, bind_once);
    if (thread) tmill__tracer_end(thread);
    errno = saved;
    if (table[number]) return table[number];
    tmill__tracer_say("the program calls %s, which its MPI does not have", profiling_names[number] + 1);
    _exit(UNDEFINED_SYMBOL);
}

static inline mpi_function find(const mpi_function *table, size_t number) {
    return atomic_load_explicit(&is_bound, memory_order_acquire) && table[number] ? table[number]
                                                                                  : bind_and_find(table, number);
}

/* MPI's arguments are all integers or pointers, and each takes a register or a whole word of the stack. */
#define AS_WORD(type, name) uintptr_t word_##name
#define AS_PASSED(type, name) word_##name
#define FORWARD(symbol, table, name, ...)                                                                              \
    TRACER_EXPORT int symbol(MAP(AS_WORD, __VA_ARGS__));                                                               \
    TRACER_EXPORT int symbol(MAP(AS_WORD, __VA_ARGS__)) {                                                              \
        return ((__typeof__(&(symbol)))find(table, FUNCTION_##name))(MAP(AS_PASSED, __VA_ARGS__));                     \
    }
#define AS_FORWARDS(name, role, start, before, after, ...)                                                             \
    FORWARD(MPI_##name, for_mpi, name, __VA_ARGS__)                                                                    \
    FORWARD(PMPI_##name, for_pmpi, name, __VA_ARGS__)
MPI_FUNCTIONS(AS_FORWARDS)

__attribute__((constructor)) static void start(void) {
    static const char *const libraries[] = {"libmpi.so", "libmpi_", "libmpich", "libmpifort", "libmpicxx"};
    for (size_t i = 0; i < TMILL_COUNT(libraries); i++) tmill__tracer_hide_library(libraries[i]);
    if (dlsym(RTLD_NEXT, "PMPI_Init")) tmill__tracer_expect_rank(false);
    dlerror();
}
