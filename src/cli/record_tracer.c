/* `tracemill record` with our own tracer: becomes the program, with the tracer's libraries preloaded. */
#include "cli/record.h"

#include "cli/installed.h"
#include "cli/launch.h"
#include "tracer/variables.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The names are EZTrace's where it has the module. Each library is tracer/libtracemill-tracer-LIBRARY.so. */
static const struct {
    const char *name, *library;
    bool by_default;
} modules[] = {
    {"mpi", "mpi", true},          {"openmpi", "mpi", false},     {"mpich", "mpi", false},
    {"openmp", "openmp", true},    {"ompt", "openmp", false},     {"functions", "functions", true},
    {"pthread", "pthread", false}, {"posixio", "posixio", false},
};

const char *cli_module_not_ours(const char *list) {
    for (const char *at = cli_first_module(list); *at; at = cli_next_module(at)) {
        bool known = false;
        for (size_t i = 0; i < TMILL_COUNT(modules); i++) known |= cli_is_module(at, modules[i].name);
        if (!known) return at;
    }
    return NULL;
}

static bool is_wanted(const char *library, const char *list) {
    for (size_t i = 0; i < TMILL_COUNT(modules); i++) {
        if (strcmp(modules[i].library, library) != 0) continue;
        if (modules[i].by_default) return true;
        for (const char *at = cli_first_module(list); *at; at = cli_next_module(at))
            if (cli_is_module(at, modules[i].name)) return true;
    }
    return false;
}

/* Rows with the same library stand together. */
static tmill_status preload_libraries(tmill__session *session, const char *list) {
    tmill_status status = cli_preload(session, "tracer/libtracemill-tracer.so");
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(modules); i++) {
        char name[NAME_MAX];
        if ((i && !strcmp(modules[i].library, modules[i - 1].library)) || !is_wanted(modules[i].library, list))
            continue;
        snprintf(name, sizeof name, "tracer/libtracemill-tracer-%s.so", modules[i].library);
        status = cli_preload(session, name);
    }
    return status;
}

/* Why nothing can be preloaded into the program, or NULL. A script is left to its interpreter. */
static const char *obstacle_in(int fd) {
    extern const ElfW(Ehdr) __ehdr_start; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): ours */
    ElfW(Ehdr) head;
    ElfW(Phdr) segment;
    struct stat file;
    if (pread(fd, &head, sizeof head, 0) != sizeof head || memcmp(head.e_ident, ELFMAG, SELFMAG) != 0) return NULL;
    if (head.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] || head.e_machine != __ehdr_start.e_machine)
        return "it is built for another kind of processor than Tracemill is";
    if (!fstat(fd, &file) &&
        ((file.st_mode & S_ISUID && file.st_uid != getuid()) || (file.st_mode & S_ISGID && file.st_gid != getgid())))
        return "it runs as another user or group, so the system lets no library be preloaded into it";
    for (size_t i = 0; i < head.e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(head.e_phoff + i * sizeof segment)) != sizeof segment ||
            segment.p_type == PT_INTERP)
            return NULL;
    return "it is linked statically, so no library can be preloaded into it; link it without -static";
}

static tmill_status check_program(tmill__session *session, const char *program) {
    int fd = open(program, O_RDONLY | O_CLOEXEC);
    const char *obstacle = fd < 0 ? NULL : obstacle_in(fd);
    if (fd >= 0) close(fd);
    if (!obstacle) return TMILL_OK;
    return tmill__fail(&session->err, TMILL_ERR_FORMAT, program, TMILL_NO_OFFSET, "cannot be traced: %s", obstacle);
}

static tmill_status set_variables(tmill__session *session, const cli_recording *recording) {
    const char *sanitizer = getenv("ASAN_OPTIONS");
    cli_launch launch = cli_find_launch();
    tmill__buffer options = {0};
    char run[64];
    snprintf(run, sizeof run, "%d %u %u %d", (int)getpid(), launch.rank, launch.size, recording->with_stacks);
    /* A program that is built with AddressSanitizer would refuse to start behind another library. */
    tmill__buffer_format(&options, "verify_asan_link_order=0:%s", sanitizer ? sanitizer : "");
    bool failed = setenv("ASAN_OPTIONS", tmill__buffer_string(&options), 1) || options.failed ||
                  setenv(TRACER_FOLDER_VARIABLE, recording->folder, 1) || setenv(TRACER_RUN_VARIABLE, run, 1);
    free(options.at);
    return failed ? tmill__no_memory(&session->err) : TMILL_OK;
}

static tmill_status find_tracer(tmill__session *session, const char *name, tmill__path found) {
    if (cli_find_installed(TMILL_LIBRARIES_FROM_BIN, name, found)) return TMILL_OK;
    return tmill__fail(
        &session->err, TMILL_ERR_IO, NULL, TMILL_NO_OFFSET,
        "this build has no tracer; build it with libdw and libiberty (on Debian or Ubuntu: libdw-dev and "
        "libiberty-dev), or use --tracer eztrace");
}

tmill_status cli_become_traced(tmill__session *session, const cli_recording *recording) {
    tmill__path core;
    tmill_status status = find_tracer(session, "tracer/libtracemill-tracer.so", core);
    if (status == TMILL_OK) status = check_program(session, recording->program);
    if (status == TMILL_OK) status = preload_libraries(session, recording->modules);
    if (status == TMILL_OK) status = set_variables(session, recording);
    if (status == TMILL_OK) status = cli_clear_folder(session, recording->folder, true);
    if (status != TMILL_OK) return status;
    char **words = calloc(session->operand_count + 1, sizeof *words);
    if (!words) return tmill__no_memory(&session->err);
    memcpy(words, session->operands, session->operand_count * sizeof *words);
    execvp(recording->program, words);
    status = tmill__fail_system(&session->err, recording->program, "cannot run");
    free(words);
    return status;
}

tmill_status cli_become_mpi_adder(tmill__session *session, const char *compiler) {
    tmill__path script;
    tmill_status status = find_tracer(session, "tracer/source/src/tracer/mpi/add-mpi", script);
    if (status != TMILL_OK) return status;
    execl("/bin/sh", "sh", script, compiler, TMILL_VERSION, (char *)NULL);
    return tmill__fail_system(&session->err, "/bin/sh", "cannot run");
}
