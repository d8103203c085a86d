/* A known amount of POSIX and ISO C I/O in the working folder, for EZTrace to record. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    static char block[1000];
    int file = open("data.bin", O_WRONLY | O_CREAT, 0644);
    for (int i = 0; i < 3; i++)
        if (write(file, block, sizeof block) != sizeof block) return 1;
    close(file);

    file = open("data.bin", O_RDONLY);
    if (read(file, block, 500) != 500) return 1;
    close(file);

    FILE *log = fopen("log.txt", "w");
    if (!log || fwrite(block, 1, 70, log) != 70) return 1;
    return fclose(log) != 0;
}
