/* many-commands SOCKET: runs the program's commands one after another, in this process. The descriptor SOCKET brings a
 * message for each: its folder and its arguments, each ended by a zero byte. The answer is the status, as one byte. */
#include "cli/command.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 18 };

int main(int argc, char **argv) {
    static char message[MOST_BYTES];
    const int socket = argc == 2 ? (int)strtol(argv[1], NULL, 10) : -1;
    ssize_t size = 0;
    signal(SIGXFSZ, SIG_IGN);
    while ((size = read(socket, message, sizeof message - 1)) > 0) {
        TMILL_ARRAY(char *) words = {0};
        for (char *word = message; word < message + size; word += strlen(word) + 1)
            if (!TMILL_PUSH(words, word)) abort();
        if (words.count < 2 || !TMILL_PUSH(words, NULL) || chdir(message)) abort();
        const char status = (char)cli_dispatch((int)words.count - 2, words.at + 1);
        free(words.at);
        if (fflush(stdout) || write(socket, &status, 1) != 1) abort();
    }
    return size < 0;
}
