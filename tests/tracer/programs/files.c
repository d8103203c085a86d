/* Reads and writes files in several ways, from two threads and a signal handler, and prints what the calls return. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static char data[1000];

static void on_signal(int number) { close(creat("handler.dat", 0600)); }

static void *write_stream(void *unused) {
    FILE *stream = fopen("stream.dat", "w");
    printf("%zu\n", fwrite(data, 100, 3, stream));
    fclose(stream);
    return NULL;
}

int main(void) {
    pthread_t thread;
    int fd = open("plain.dat", O_CREAT | O_RDWR | O_TRUNC, 0640), copy = dup(fd);
    printf("%d %d %zd\n", fd, copy, write(fd, data, 1000));
    if (!vfork()) { /* NOLINT: the child's descriptors are what is tested */
        close(fd);  /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    wait(NULL);
    printf("%zd\n", writev(copy, (struct iovec[]){{data, 10}, {data, 20}}, 2));
    printf("%ld\n", (long)lseek(fd, 930, SEEK_SET));
    printf("%zd\n", read(fd, data, 1000));
    fsync(fd);
    close(fd);
    close(copy);
    ssize_t failed = read(fd, data, 1);
    printf("%zd %d\n", failed, errno);
    pthread_create(&thread, NULL, write_stream, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    return 0;
}
