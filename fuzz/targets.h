/* What is done with one input. Its first byte picks the job, its second the options, and the rest is a bundle. */
#ifndef TMILL_FUZZ_TARGETS_H
#define TMILL_FUZZ_TARGETS_H

#include <stddef.h>
#include <stdint.h>

enum { FUZZ_HEAD = 2 };

typedef struct fuzz_target {
    const char *name;
    const char *main; /* the file that a job is given */
    unsigned jobs;    /* that the first byte chooses from */
    void (*run)(const char *main, unsigned job, unsigned options);
} fuzz_target;

/* Also makes a folder to work in, under TMPDIR. Ends the program if there is no such target. */
const fuzz_target *fuzz_start(const char *name);

/* Aborts if a promise is broken. */
void fuzz_one(const fuzz_target *target, const uint8_t *bytes, size_t size);

/* Aborts, saying what was expected, unless it holds. */
void fuzz_require(int holds, const char *expected);

/* commands.c. Each works in the current folder, and writes only under names that start with `out+`. */
enum { FUZZ_TRACE_JOBS = 40, FUZZ_LONG_JOBS = 8, FUZZ_SETTINGS_JOBS = 6, FUZZ_DUMP_JOBS = 3 };
void fuzz_trace(const char *main, unsigned job, unsigned options);
void fuzz_long(const char *main, unsigned job, unsigned options);
void fuzz_settings(const char *main, unsigned job, unsigned options);
void fuzz_dump(const char *main, unsigned job, unsigned options);

/* viewer.c */
enum { FUZZ_VIEWER_JOBS = 4 };
void fuzz_viewer(const char *main, unsigned job, unsigned options);

#endif
