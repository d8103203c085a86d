/* `tracemill record`: checks what it can before the run, chooses a tracer, and becomes the program. */
#include "cli/record.h"

#include "cli/command.h"
#include "cli/installed.h"
#include "settings/load.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OUTPUT, MODULES, NO_STACKS, TRACER, ADD_MPI };
enum { NOT_FOUND = 127 };

static const tmill__option options[] = {
    [OUTPUT] = {"output", 'o', "OUT", "the folder to record into, such as run.tmill", TMILL_ANY_TEXT},
    [MODULES] = {"modules", 't', "A,B", "what to record besides the defaults, by EZTrace's names", TMILL_ANY_TEXT},
    [NO_STACKS] = {"no-stacks", 0, NULL, "record neither call stacks nor samples", TMILL_FLAG},
    [TRACER] = {"tracer", 0, "NAME", "tracemill (the default), or eztrace", TMILL_CHOICE("tracemill|eztrace")},
    [ADD_MPI] = {"add-mpi", 0, "MPICC", "compile the wrappers for the MPI of this compiler, and record nothing",
                 TMILL_ANY_TEXT},
};

static bool is_program(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

bool cli_find_program(const char *name, tmill__path found) {
    if (strchr(name, '/'))
        return tmill__make_path(found, NULL, "%s%s", *name == '-' ? "./" : "", name) == TMILL_OK && is_program(found);
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin";; at++) {
        int size = (int)strcspn(at, ":");
        if (tmill__make_path(found, NULL, "%s%.*s/%s", *at == '/' ? "" : "./", size, at, name) == TMILL_OK &&
            is_program(found))
            return true;
        at += size;
        if (!*at) return false;
    }
}

tmill_status cli_preload(tmill__session *session, const char *library) {
    tmill_error *err = &session->err;
    tmill__path path;
    if (!cli_find_installed(TMILL_LIBRARIES_FROM_BIN, library, path))
        return tmill__fail(err, TMILL_ERR_IO, NULL, TMILL_NO_OFFSET, "%s is not installed with this program", library);
    if (strpbrk(path, ": "))
        return tmill__fail(err, TMILL_ERR_IO, path, TMILL_NO_OFFSET, "LD_PRELOAD cannot hold a space or a colon");
    const char *earlier = getenv("LD_PRELOAD");
    tmill__buffer preload = {0};
    tmill__buffer_format(&preload, "%s%s%s", earlier ? earlier : "", earlier ? ":" : "", path);
    bool failed = setenv("LD_PRELOAD", tmill__buffer_string(&preload), 1) || preload.failed;
    free(preload.at);
    return failed ? tmill__no_memory(err) : TMILL_OK;
}

/* The library reads them when the program runs, and with wrong ones it can only let it run unrecorded. */
static tmill_status check_settings(tmill__session *session) {
    tmill__configuration found;
    tmill_status status = tmill__configuration_load(&found, (const char *[TMILL_SETTINGS]){0}, NULL, &session->err);
    tmill__configuration_free(&found);
    return status;
}

static bool is_launcher(const char *name) {
    static const char *const launchers[] = {"mpirun", "mpiexec", "srun", "aprun", "jsrun"};
    for (size_t i = 0, size = strcspn(name, "."); i < TMILL_COUNT(launchers); i++) /* as in mpirun.openmpi */
        if (size == strlen(launchers[i]) && !strncmp(name, launchers[i], size)) return true;
    return false;
}

static tmill_status find_folder(tmill__session *session, tmill__path folder) {
    const char *given = session->given[OUTPUT];
    tmill__path here = "";
    if (*given != '/' && !getcwd(here, sizeof here))
        return tmill__fail_system(&session->err, given, "cannot find its place");
    return tmill__make_path(folder, &session->err, "%s%s%s", here, *here ? "/" : "", given);
}

static tmill_status refuse_program(tmill__session *session, const char *name) {
    tmill__log(session, TMILL_LOG_ERROR, "%s: %s", name,
               strchr(name, '/') && !access(name, F_OK) ? "not executable" : "no such program");
    return cli_exit_with(session, NOT_FOUND);
}

static tmill_status add_mpi(tmill__session *session) {
    tmill__path compiler;
    if (session->operand_count || session->given[OUTPUT])
        return tmill__usage(session, "--add-mpi records nothing, so it takes no program and no -o");
    if (!cli_find_program(session->given[ADD_MPI], compiler)) return refuse_program(session, session->given[ADD_MPI]);
    return cli_become_mpi_adder(session, compiler);
}

static tmill_status run(tmill__session *session) {
    cli_recording recording = {.modules = session->given[MODULES] ? session->given[MODULES] : "",
                               .with_stacks = !session->given[NO_STACKS]};
    if (session->given[ADD_MPI]) return add_mpi(session);
    if (!session->operand_count) return tmill__usage(session, "a program to record is needed");
    if (!session->given[OUTPUT] || !*session->given[OUTPUT]) return tmill__usage(session, "-o OUT is needed");
    const char *name = session->operands[0], *foreign = cli_module_not_ours(recording.modules);
    bool eztrace = session->given[TRACER] ? !strcasecmp(session->given[TRACER], "eztrace") : foreign != NULL;
    if (foreign && !eztrace)
        return tmill__usage(session, "Tracemill's tracer has no module \"%.*s\"", cli_module_size(foreign), foreign);
    if (is_launcher(basename(name)))
        return tmill__usage(
            session, "that would record the launcher; put it first: %s ... tracemill record -o OUT -- PROGRAM", name);
    if (!cli_find_program(name, recording.program)) return refuse_program(session, name);
    tmill_status status = find_folder(session, recording.folder);
    if (status == TMILL_OK) status = check_settings(session);
    if (status != TMILL_OK) return status;
    signal(SIGXFSZ, SIG_DFL);
    return eztrace ? cli_become_eztrace(session, &recording) : cli_become_traced(session, &recording);
}

const tmill__command cli_record = {.name = "record",
                                   .usage = "-o OUT [OPTIONS] -- PROGRAM [ARGUMENTS]",
                                   .summary = "Run a program, and record it as .tmill",
                                   TMILL_OPTIONS(options),
                                   .shared = TMILL_TAKES_FORCE | TMILL_TAKES_LOG,
                                   TMILL_OPERANDS(0, UINT_MAX),
                                   .run = run};
