#include "cli/command.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

int main(int argc, char **argv) {
    /* Buffers come and go with each block. Kept in the heap, they need no fresh pages from the kernel. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
    int status = argc ? cli_dispatch(argc, argv) : CLI_USAGE;
    bool lost = ferror(stdout);
    if ((fclose(stdout) && errno != EBADF) || lost) {
        perror("tracemill: error: standard output: cannot write");
        if (status == CLI_OK) status = CLI_FAILURE;
    }
    if (status != CLI_OK) cli_pass_on_signal();
    return status;
}
