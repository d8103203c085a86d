/* The start of the tracer in a process, and the ways in which a process ends without a signal. */
#include "tracer/core/core.h"

#include "model/clock.h"
#include "tracer/variables.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

tracer_process tracer;

/* They are looked up beforehand, since a child may call them after fork() or vfork(), when dlsym() is not safe. */
static int (*real_execve)(const char *, char *const[], char *const[]);
static int (*real_execvpe)(const char *, char *const[], char *const[]);

bool tracer_is_own_process(void) { return tracer.id == getpid(); }

void tmill__tracer_say(const char *format, ...) {
    char line[2 * PATH_MAX] = "tracemill record: ";
    int saved = errno;
    size_t size = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + size, sizeof line - size - 1, format, arguments);
    va_end(arguments);
    size = strlen(line);
    line[size++] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, size);
    errno = saved;
}

static void report_failure(void *context, const tmill_error *err) {
    char text[TMILL_ERROR_TEXT];
    tmill__error_text(err, text);
    tracer.recording = false;
    tmill__tracer_say("%s; the program runs on unrecorded", text);
}

static bool read_variables(void) {
    const char *folder = getenv(TRACER_FOLDER_VARIABLE);
    char *next = getenv(TRACER_RUN_VARIABLE);
    if (!folder || !next || tmill__make_path(tracer.folder, NULL, "%s", folder) != TMILL_OK) return false;
    tracer.is_first = strtol(next, &next, 10) == getpid();
    tracer.launch_rank = (uint32_t)strtoul(next, &next, 10);
    tracer.launch_ranks = (uint32_t)strtoul(next, &next, 10);
    tracer.with_stacks = strtoul(next, &next, 10);
    return true;
}

static bool define_program(void) {
    char host[HOST_NAME_MAX + 1] = "";
    const char *name = program_invocation_short_name;
    gethostname(host, sizeof host - 1);
    tmill__builder *builder = tmill__recorder_begin_definitions(tracer.recorder);
    if (!builder) return false;
    tmill__define_clock(builder, TMILL_NS_PER_SECOND, TMILL_NONE64, 0);
    tmill__define(builder, TMILL_DEF_ARCHIVE, &(tmill__def_archive){0},
                  (const char *[TMILL_MAX_FIELDS]){"", "Tracemill " TMILL_VERSION, ""});
    tracer.node = tmill__define_node(builder, host, tmill__define_machine(builder));
    tracer.program_name = tmill__define_string(builder, name);
    tracer.program_region = tmill__define_region(builder, name, NULL, TMILL_ROLE_ARTIFICIAL, TMILL_PARADIGM_USER);
    return tmill__recorder_end_definitions(tracer.recorder);
}

/* The kernel looks at CPU clocks once in each of its ticks, so no shorter period can be had. */
static uint64_t sample_period(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)TMILL_MAX(tick.tv_nsec, 2L * TRACER_MILLISECOND);
}

static void in_forked_child(void) { tracer.recording = false; }

static void at_exit(int status, void *unused) {
    if (tracer_is_own_process()) tracer.exit_status = status;
    tracer_finish(TRACER_EXITS);
}

static void start_once(void) {
    const tmill__recorder_options options = {.own_ids = true, .traced = true, .on_failure = report_failure};
    tmill_error err;
    real_execve = (__typeof__(real_execve))dlsym(RTLD_NEXT, "execve");
    real_execvpe = (__typeof__(real_execvpe))dlsym(RTLD_NEXT, "execvpe");
    if (!read_variables()) return;
    if (tmill__recorder_open(&options, &tracer.recorder, &err) != TMILL_OK) {
        report_failure(NULL, &err);
        return;
    }
    tracer_choose_clock();
    tracer.sample_period = sample_period();
    if (!define_program() || !tracer_start_threads() || !tracer_start_writer()) {
        tmill__tracer_say("cannot start a thread; the program runs unrecorded");
        return;
    }
    tracer.id = getpid();
    tracer_watch_signals();
    pthread_atfork(NULL, NULL, in_forked_child);
    on_exit(at_exit, NULL); /* this early, it runs after the program's own handlers and all destructors */
    tracer.recording = true;
}

__attribute__((constructor)) void tracer_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, start_once);
    errno = saved;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRACER_EXPORT void _exit(int status) {
    at_exit(status, NULL);
    for (;;) syscall(SYS_exit_group, status);
}

TRACER_EXPORT void _Exit(int status) { _exit(status); }
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The recording goes on if there is none to lose yet, or if the call is bound to fail, as in a search through PATH. */
static void before_exec(const char *path) {
    tracer_start();
    if ((tracer.has_file || tracer.has_calls) && (!path || !access(path, X_OK))) tracer_finish(TRACER_EXECS);
}

TRACER_EXPORT int execve(const char *path, char *const arguments[], char *const variables[]) {
    before_exec(path);
    return real_execve(path, arguments, variables);
}

TRACER_EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[]) {
    before_exec(strchr(file, '/') ? file : NULL);
    return real_execvpe(file, arguments, variables);
}

TRACER_EXPORT int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }
TRACER_EXPORT int execvp(const char *file, char *const arguments[]) { return execvpe(file, arguments, environ); }
