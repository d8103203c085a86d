/* A progress line with an estimate, shown on stderr if that is a terminal. */
#ifndef TMILL_CLI_PROGRESS_H
#define TMILL_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cli_progress {
    bool wanted, visible;
    double started, next;
} cli_progress;

/* On a clock that never steps. */
double cli_seconds(void);

void cli_progress_start(cli_progress *progress);
void cli_progress_show(cli_progress *progress, uint64_t done, uint64_t total);
void cli_progress_clear(cli_progress *progress);

#endif
