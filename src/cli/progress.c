#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 30 };
static const double interval = 0.1;

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void cli_progress_start(cli_progress *progress) {
    *progress = (cli_progress){.wanted = isatty(STDERR_FILENO), .started = cli_seconds()};
}

void cli_progress_show(cli_progress *progress, uint64_t done, uint64_t total) {
    if (!progress->wanted || !done || done >= total) return;
    double now = cli_seconds(), share = (double)done / (double)total;
    double left = (now - progress->started) * (1 - share) / share;
    if (now < progress->next) return;
    char bar[WIDTH + 1] = "";
    for (int i = 0; i < WIDTH; i++) bar[i] = i < share * WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %2d%%, about %.0f %s left\033[K", bar, (int)(100 * share),
            left < 100 ? left + 0.5 : left / 60, left < 100 ? "s" : "min");
    progress->visible = true;
    progress->next = now + interval;
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->visible) fputs("\r\033[K", stderr);
    progress->visible = false;
}
