/* A program that is linked with a runtime has that one for all its code. Otherwise each library that it loads later may
 * bring its own, as Python's wheels do. Such a library asks its own runtime for thread numbers, so its other calls must
 * reach that one too. */
#include "tracer/openmp/runtimes.h"

#include "tracer/openmp/openmp.h"

#include <errno.h>
#include <link.h>
#include <unistd.h>

#define AS_NAME(name) #name,
static const char *const names[] = {GOMP_FUNCTIONS(AS_NAME)};

/* A segment of a library's code. The list only grows. */
typedef struct known_code {
    struct known_code *next;
    uintptr_t start, size;
    gomp_runtime runtime;
} known_code;

static gomp_runtime linked;
static known_code *_Atomic known;

static struct link_map *library_of(const void *address) {
    struct link_map *library = NULL;
    Dl_info about;
    return address && dladdr1(address, &about, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

/* A library's handle looks in the library and in what it needs. */
static void *look_from(const struct link_map *library, const char *name) {
    void *handle = library && *library->l_name ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle) dlclose(handle);
    return openmp_is_ours(found) ? NULL : found;
}

static void *look_up(const struct link_map *caller, const char *name) {
    void *global = dlsym(RTLD_NEXT, name), *own = look_from(caller, name);
    const struct link_map *provider = library_of(global);
    /* The global scope comes first, as far as it was there when the caller was loaded. */
    for (const struct link_map *earlier = caller; own && earlier; earlier = earlier->l_prev)
        if (earlier == provider) return global;
    return own ? own : global;
}

static void bind(gomp_runtime *runtime, const struct link_map *caller) {
    int saved = errno;
    for (size_t i = 0; i < TMILL_COUNT(names); i++) runtime->functions[i] = (gomp_function)look_up(caller, names[i]);
    const struct link_map *library = library_of((void *)runtime->functions[FUNCTION_GOMP_barrier]);
    runtime->is_recorded =
        library && !look_from(library, "__kmpc_fork_call") && runtime->functions[FUNCTION_omp_get_thread_num];
    if (library) dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD); /* the table must outlive the caller's dlclose() */
    dlerror();
    errno = saved;
}

__attribute__((constructor)) static void bind_linked(void) {
    if (dlsym(RTLD_NEXT, "GOMP_barrier") && !known) bind(&linked, NULL);
    dlerror();
}

static int find_segment(struct dl_phdr_info *library, size_t size, void *argument) {
    known_code *code = argument;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        const uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || code->start - start >= segment->p_memsz) continue;
        code->start = start;
        code->size = segment->p_memsz;
        return 1;
    }
    return 0;
}

static const gomp_runtime *runtime_at(const void *address) {
    for (const known_code *code = known; code; code = code->next)
        if ((uintptr_t)address - code->start < code->size) return &code->runtime;
    known_code *added = calloc(1, sizeof *added);
    if (!added) return NULL;
    added->start = (uintptr_t)address;
    added->size = 1;
    dl_iterate_phdr(find_segment, added);
    bind(&added->runtime, library_of(address));
    added->next = known;
    while (!atomic_compare_exchange_weak(&known, &added->next, added)) continue;
    return &added->runtime;
}

/* After a jump to an entry point, `code` is in the caller's caller, which may have no runtime. */
static __attribute__((noinline)) const gomp_runtime *search(const void *code, unsigned function) {
    enum { UNDEFINED_SYMBOL = 127 };
    const openmp_frame *top = openmp_top();
    const gomp_runtime *runtime = openmp_is_ours(code) ? NULL : runtime_at(code);
    if (!(runtime && runtime->functions[function]) && top && top->team && openmp_place_of(top->team))
        runtime = runtime_at(openmp_place_of(top->team));
    if (runtime && runtime->functions[function]) return runtime;
    for (const known_code *other = known; other; other = other->next)
        if (other->runtime.functions[function]) return &other->runtime;
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
        const void *found = look_from(library, names[function]);
        if (found && (runtime = runtime_at(found)) && runtime->functions[function]) return runtime;
    }
    tmill__tracer_say("the program calls %s, which none of its libraries has", names[function]);
    _exit(UNDEFINED_SYMBOL);
}

const gomp_runtime *gomp_runtime_of(const void *code, unsigned function) {
    return linked.functions[function] ? &linked : search(code, function);
}
