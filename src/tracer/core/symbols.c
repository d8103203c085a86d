/* From addresses to functions, files and lines, with libdw. Names are looked up while the program runs, so they are in
 * the trace however it ends. */
#include "tracer/core/core.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_HIDDEN = 32 };

typedef struct {
    uint64_t start, size;
    const char *name;
    unsigned obscurity; /* of several names for one address, the least obscure is shown */
} symbol;

/* libdw searches a library's symbols one by one, so each gets a sorted list. */
typedef struct {
    TMILL_ARRAY(symbol) symbols;
} library;

typedef struct {
    Dwfl_Module *module; /* NULL for code that belongs to no file */
    const char *file, *name;
    uint64_t start, offset; /* `offset` is within the file */
} function;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below but `hidden` */
static Dwfl *session;
static uint64_t last_listing;
static tmill__map frame_of_address, frame_of_function;
static TMILL_ARRAY(tracer_frame) frames;
static _Atomic(const char *) hidden[MOST_HIDDEN] = {"libtracemill-tracer"};
static atomic_uint hidden_count = 1;

void tmill__tracer_hide_library(const char *prefix) {
    unsigned place = hidden_count++;
    if (place < MOST_HIDDEN) hidden[place] = prefix;
}

static bool starts(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static bool is_hidden(const char *file) {
    for (size_t i = 0; i < MOST_HIDDEN; i++)
        if (hidden[i] && starts(file, hidden[i])) return true;
    return false;
}

/* As libdw's own does, but it keeps no descriptor open. */
static int map_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, char **path, Elf **elf) {
    int fd = *name == '/' ? open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return -1;
    *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (*elf) elf_cntl(*elf, ELF_C_FDDONE);
    close(fd);
    return -1;
}

/* Separate debug files are looked for by build id, which asks no server. The C library's takes long to unpack. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **found) {
    if (starts(basename(name), "libc.so")) return -1;
    return dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);
}

static Dwfl_Module *listed_module_at(uint64_t address) {
    Dwfl_Module *module = dwfl_addrmodule(session, address);
    Dwarf_Addr start = 0, end = 0;
    if (module) dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    return address >= start && address < end ? module : NULL;
}

/* An unknown address may be in a library that was loaded since the last look, or in code made at run time. */
static Dwfl_Module *module_at(uint64_t address) {
    static const Dwfl_Callbacks callbacks = {.find_elf = map_file, .find_debuginfo = find_debug_file};
    if (!session && !(session = dwfl_begin(&callbacks))) return NULL;
    Dwfl_Module *module = last_listing ? listed_module_at(address) : NULL;
    if (module || tracer_now() - last_listing < TRACER_MILLISECOND) return module;
    dwfl_report_begin(session);
    dwfl_linux_proc_report(session, getpid());
    dwfl_report_end(session, NULL, NULL);
    last_listing = tracer_now();
    return listed_module_at(address);
}

static int by_start(const void *left, const void *right) {
    const symbol *a = left, *b = right;
    if (a->start != b->start) return TMILL_ORDER(a->start, b->start);
    return a->obscurity != b->obscurity ? TMILL_ORDER(b->obscurity, a->obscurity) : strcmp(b->name, a->name);
}

static library *list_symbols(Dwfl_Module *module) {
    library *self = calloc(1, sizeof *self);
    for (int i = 1, count = dwfl_module_getsymtab(module); self && i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start = 0;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &start, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF) continue;
        if (!TMILL_PUSH(self->symbols, (symbol){start, entry.st_size, name, (unsigned)strspn(name, "_")})) break;
    }
    if (self && self->symbols.count) qsort(self->symbols.at, self->symbols.count, sizeof(symbol), by_start);
    return self;
}

static const symbol *symbol_at(const library *in, uint64_t address) {
    size_t low = 0, high = in ? in->symbols.count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (in->symbols.at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const symbol *found = low ? &in->symbols.at[low - 1] : NULL;
    return found && address - found->start < found->size ? found : NULL;
}

static function function_at(uint64_t address) {
    function found = {module_at(address), .file = ""};
    void **data = NULL;
    Dwarf_Addr base = 0;
    if (!found.module) return found;
    found.file = basename(dwfl_module_info(found.module, &data, &base, NULL, NULL, NULL, NULL, NULL));
    if (is_hidden(found.file)) return (function){found.module, found.file, .start = base};
    if (!*data) *data = list_symbols(found.module);
    const symbol *named = symbol_at(*data, address);
    found.name = named ? named->name : NULL;
    /* A stripped file still says where its functions start, for the sake of exceptions. */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    found.start = named ? named->start : (uintptr_t)_Unwind_FindEnclosingFunction((void *)(uintptr_t)(address + 1));
    if (!found.start) found.start = base;
    found.offset = found.start - base;
    return found;
}

/* The copies that a compiler makes of a function, such as f.constprop.0 and f.cold, count as the function. */
static void write_plain_name(const char *stored, char *out, size_t size) {
    static const char *const copies[] = {".constprop", ".isra", ".part", ".cold", ".lto_priv", ".llvm.", "@"};
    snprintf(out, size, "%s", stored);
    for (size_t i = 0; i < TMILL_COUNT(copies); i++) {
        char *suffix = strstr(out + 1, copies[i]);
        if (suffix) *suffix = '\0';
    }
}

static void write_name(const function *of, char *out, size_t size) {
    char plain[4096];
    if (!of->name) {
        if (of->offset && *of->file != '[')
            snprintf(out, size, "%s+0x%" PRIx64, of->file, of->offset);
        else
            snprintf(out, size, "%s", starts(of->file, "[vdso") ? "[vdso]" : *of->file ? of->file : "[unknown code]");
        return;
    }
    write_plain_name(of->name, plain, sizeof plain);
    char *demangled = cplus_demangle_v3(plain, DMGL_NO_OPTS);
    const char *in_module = starts(plain, "__") ? strstr(plain, "_MOD_") : NULL; /* gfortran's */
    if (in_module)
        snprintf(out, size, "%.*s::%s", (int)(in_module - plain - 2), plain + 2, in_module + strlen("_MOD_"));
    else
        snprintf(out, size, "%.*s", (int)size - 1, demangled ? demangled : plain);
    free(demangled);
}

/* Clang writes no table of each unit's addresses, and libdw looks nowhere else. */
static const char *search_units(Dwfl_Module *module, uint64_t address, int *line) {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));) {
        Dwarf_Line *found = dwarf_haspc(unit, address - bias) > 0 ? dwarf_getsrc_die(unit, address - bias) : NULL;
        if (found && !dwarf_lineno(found, line)) return dwarf_linesrc(found, NULL, NULL);
    }
    return NULL;
}

static const char *source_of(Dwfl_Module *module, uint64_t address, int *line) {
    Dwfl_Line *found = module ? dwfl_module_getsrc(module, address) : NULL;
    return found    ? dwfl_lineinfo(found, NULL, line, NULL, NULL, NULL)
           : module ? search_units(module, address, line)
                    : NULL;
}

static uint32_t define_function(const function *found) {
    char name[4096];
    int line = 0;
    write_name(found, name, sizeof name);
    const char *file = source_of(found->module, found->start, &line);
    tmill__def_region region = {.name = tmill__tracer_string(name),
                                .description = TMILL_NONE32,
                                .source_file = file ? tmill__tracer_string(file) : TMILL_NONE32,
                                .begin_line_number = (uint32_t)line,
                                .region_role = TMILL_ROLE_FUNCTION,
                                .paradigm = TMILL_PARADIGM_SAMPLING};
    if (found->name) write_plain_name(found->name, name, sizeof name);
    region.canonical_name = tmill__tracer_string(name);
    return tmill__tracer_define(TMILL_DEF_REGION, &region);
}

static uint32_t add_frame(uint64_t address) {
    function found = function_at(address);
    uint32_t place = tmill__map_get(&frame_of_function, found.start);
    if (place == TMILL_ABSENT) {
        tracer_frame frame = {is_hidden(found.file) ? TMILL_NONE32 : define_function(&found),
                              starts(found.file, "libc.so") || starts(found.file, "libpthread.so")};
        if (!TMILL_PUSH(frames, frame)) return TMILL_ABSENT;
        place = (uint32_t)frames.count - 1;
        tmill__map_put(&frame_of_function, found.start, place);
    }
    tmill__map_put(&frame_of_address, address, place);
    return place;
}

tracer_frame tracer_frame_at(uint64_t address) {
    pthread_mutex_lock(&lock);
    uint32_t place = tmill__map_get(&frame_of_address, address);
    if (place == TMILL_ABSENT) place = add_frame(address);
    tracer_frame frame = place == TMILL_ABSENT ? (tracer_frame){TMILL_NONE32, false} : frames.at[place];
    pthread_mutex_unlock(&lock);
    return frame;
}

uint32_t tracer_source_at(uint64_t address) {
    int line = 0;
    pthread_mutex_lock(&lock);
    const char *file = source_of(module_at(address), address, &line);
    uint32_t name = file ? tmill__tracer_string(file) : TMILL_NONE32;
    pthread_mutex_unlock(&lock);
    if (!file) return TMILL_NONE32;
    return tmill__tracer_define(TMILL_DEF_SOURCE_CODE_LOCATION,
                                &(tmill__def_source_code_location){0, name, (uint32_t)line});
}

uint32_t tmill__tracer_function(const void *address) {
    if (!tracer.recording) return TMILL_NONE32;
    tracer_shelter shelter = tracer_take_shelter();
    uint32_t region = tracer_frame_at((uintptr_t)address).region;
    tracer_leave_shelter(&shelter);
    return region;
}

void tmill__tracer_place(const void *address, tracer_place *out) {
    int line = 0;
    *out = (tracer_place){0};
    if (!tracer.recording) return;
    tracer_shelter shelter = tracer_take_shelter();
    pthread_mutex_lock(&lock);
    function found = function_at((uintptr_t)address);
    write_name(&found, out->function, sizeof out->function);
    const char *file = source_of(found.module, (uintptr_t)address, &line);
    snprintf(out->file, sizeof out->file, "%s", file ? file : "");
    out->line = (uint32_t)line;
    pthread_mutex_unlock(&lock);
    tracer_leave_shelter(&shelter);
}
