#include "targets.h"

#include "base/file.h"
#include "bundle.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static const fuzz_target targets[] = {
    {"otf2", "traces.otf2", FUZZ_TRACE_JOBS, fuzz_trace},   {"otf1", "t.otf", FUZZ_TRACE_JOBS, fuzz_trace},
    {"tmill", "t.tmill", FUZZ_TRACE_JOBS, fuzz_trace},      {"pallas", "trace.pallas", FUZZ_TRACE_JOBS, fuzz_trace},
    {"tasks", "tasks.csv", FUZZ_TRACE_JOBS, fuzz_trace},    {"settings", "config", FUZZ_SETTINGS_JOBS, fuzz_settings},
    {"dump", "dump.json", FUZZ_DUMP_JOBS, fuzz_dump},       {"viewer", "requests", FUZZ_VIEWER_JOBS, fuzz_viewer},
    {"perfetto", "t.pftrace", FUZZ_TRACE_JOBS, fuzz_trace}, {"nsys", "t.sqlite", FUZZ_TRACE_JOBS, fuzz_trace},
    {"rocpd", "t_results.db", FUZZ_TRACE_JOBS, fuzz_trace}, {"nvprof", "t.nvprof", FUZZ_TRACE_JOBS, fuzz_trace},
    {"chrome", "t.json", FUZZ_TRACE_JOBS, fuzz_trace},      {"long", "trace", FUZZ_LONG_JOBS, fuzz_long},
};

static tmill__path folder;

void fuzz_require(int holds, const char *expected) {
    if (holds) return;
    fprintf(stderr, "fuzz: expected %s\n", expected);
    abort();
}

static void remove_folder(void) { rmdir(folder); }

const fuzz_target *fuzz_start(const char *name) {
    const char *parent = getenv("TMPDIR");
    for (size_t i = 0; i < TMILL_COUNT(targets); i++) {
        if (strcmp(name, targets[i].name) != 0) continue;
        tmill__make_path(folder, NULL, "%s/tracemill-fuzz-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
        fuzz_require(mkdtemp(folder) && !atexit(remove_folder), "a folder to work in");
        return &targets[i];
    }
    fputs("The targets are:", stderr);
    for (size_t i = 0; i < TMILL_COUNT(targets); i++) fprintf(stderr, " %s", targets[i].name);
    fputs("\n", stderr);
    exit(2);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
    fuzz_require(strncmp(path + walk->base, ".tracemill-", strlen(".tracemill-")), "no staged output to be left");
    return walk->level ? remove(path) : 0;
}

/* A bit for each of the next few descriptors that is open. Pipes are those of a sanitizer's symbolizer. */
static unsigned open_files(int after) {
    unsigned open = 0;
    struct stat about;
    for (int i = 0; i < 8; i++) open |= (unsigned)(!fstat(after + 1 + i, &about) && !S_ISFIFO(about.st_mode)) << i;
    return open;
}

void fuzz_one(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    if (size < FUZZ_HEAD) return;
    int home = open(".", O_PATH | O_CLOEXEC);
    unsigned files = open_files(home);
    fuzz_require(home >= 0 && !chdir(folder), "to enter the folder");
    fuzz_unbundle(bytes + FUZZ_HEAD, size - FUZZ_HEAD, target->main, target->run == fuzz_long);
    target->run(target->main, bytes[0] % target->jobs, bytes[1]);
    fuzz_require(open_files(home) == files, "every file to be closed");
    fuzz_require(!nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) && !fchdir(home) && !close(home), "to tidy up");
}
