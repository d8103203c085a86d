/* tracemill-fuzz --target=NAME [--cpu-seconds=N] [libFuzzer's own arguments, which have one dash] */
#include "targets.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the name is UBSan's */
const char *__ubsan_default_options(void);

const char *__ubsan_default_options(void) { return "halt_on_error=1:print_stacktrace=1"; }

static const fuzz_target *target;
static long cpu_seconds;

static const char *flag(char **argv, const char *name) {
    while (*argv && strncmp(*argv, name, strlen(name)) != 0) argv++;
    return *argv ? *argv + strlen(name) : "";
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    target = fuzz_start(flag(*argv, "--target="));
    cpu_seconds = strtol(flag(*argv, "--cpu-seconds="), NULL, 10);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz_one(target, bytes, size);
    if (cpu_seconds && clock() / CLOCKS_PER_SEC >= cpu_seconds) raise(SIGUSR1); /* libFuzzer ends, with its figures */
    return 0;
}
