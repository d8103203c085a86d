/* The POSIX I/O module: the calls on descriptors, and the main ones on streams.
 *
 * The C library's streams reach the kernel by a way that cannot be wrapped. So a call on a stream is recorded as an
 * operation on its descriptor, whether or not the bytes stay in the stream's buffer. */
#undef _FILE_OFFSET_BITS /* with these, the headers would rename the functions or define them */
#undef _FORTIFY_SOURCE

#include "tracer/common/next.h"
#include "tracer/posixio/handles.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(open, FILE_IO_METADATA) X(open64, FILE_IO_METADATA) X(openat, FILE_IO_METADATA) X(openat64, FILE_IO_METADATA) \
    X(creat, FILE_IO_METADATA) X(creat64, FILE_IO_METADATA) X(close, FILE_IO_METADATA) X(dup, FILE_IO_METADATA) \
    X(dup2, FILE_IO_METADATA) X(dup3, FILE_IO_METADATA) X(lseek, FILE_IO_METADATA) X(lseek64, FILE_IO_METADATA) \
    X(read, FILE_IO) X(write, FILE_IO) X(pread, FILE_IO) X(pwrite, FILE_IO) X(pread64, FILE_IO) X(pwrite64, FILE_IO) \
    X(readv, FILE_IO) X(writev, FILE_IO) X(preadv, FILE_IO) X(pwritev, FILE_IO) X(preadv64, FILE_IO) \
    X(pwritev64, FILE_IO) X(fsync, FILE_IO) X(fdatasync, FILE_IO) X(fopen, FILE_IO_METADATA) \
    X(fopen64, FILE_IO_METADATA) X(freopen, FILE_IO_METADATA) X(freopen64, FILE_IO_METADATA) \
    X(fclose, FILE_IO_METADATA) X(fseek, FILE_IO_METADATA) X(fread, FILE_IO) X(fwrite, FILE_IO) X(fflush, FILE_IO)
/* Those that are recorded under another's name, or not at all. */
#define OTHERS(X) \
    X(__open_2, UNKNOWN) X(__open64_2, UNKNOWN) X(__read_chk, UNKNOWN) X(__pread_chk, UNKNOWN) \
    X(__pread64_chk, UNKNOWN) X(__fread_chk, UNKNOWN) X(pclose, UNKNOWN) X(close_range, UNKNOWN) X(closefrom, UNKNOWN)
/* clang-format on */
enum { FUNCTIONS(TRACER_AS_NUMBER) OTHERS(TRACER_AS_NUMBER) };
static tracer_wrapped functions[] = {FUNCTIONS(TRACER_AS_WRAPPED) OTHERS(TRACER_AS_WRAPPED)};
#define NEXT(name) ((__typeof__(&(name)))tracer_next(&functions[CALL_##name]))

/* A process that has moved no more than this, such as a shell, does not get a file in the trace for that. */
enum { BYTES_THAT_MATTER = 64 << 10 };

static atomic_bool is_ready, matters;
static _Atomic uint64_t bytes_moved;
static TRACER_THREAD_LOCAL uint64_t operations;

__attribute__((constructor)) static void start(void) {
    for (size_t i = CALL___open_2; i < TMILL_COUNT(functions); i++) tracer_next(&functions[i]);
    tracer_thread *thread =
        tracer_prepare(functions, CALL___open_2, TMILL_PARADIGM_NONE) ? tmill__tracer_begin_quietly() : NULL;
    if (!thread) return;
    io_start_handles();
    tmill__tracer_end(thread);
    is_ready = true;
}

/* A thread becomes a location by using a file, and not by using a pipe or a socket as MPI's own threads do. */
static tracer_thread *enter(unsigned function, int fd, tracer_caller caller) {
    if (!is_ready) return NULL;
    tracer_thread *thread = tmill__tracer_begin_quietly();
    if (!thread && tmill__tracer_is_new_thread() && fd >= 0 && io_is_file(fd)) thread = tmill__tracer_begin();
    if (thread) tmill__tracer_enter(thread, tracer_now(), functions[function].region, caller);
    return thread;
}

static void leave(tracer_thread *thread) {
    if (!thread) return;
    tmill__tracer_leave(thread, tracer_now());
    tmill__tracer_end(thread);
}

typedef struct {
    tracer_thread *thread;
    uint32_t handle;
    uint64_t id;
} io_operation;

static io_operation begin_operation(unsigned function, int fd, unsigned mode, uint64_t bytes, tracer_caller caller) {
    io_operation self = {enter(function, fd, caller), TMILL_NONE32, 0};
    if (self.thread) self.handle = io_handle_of(self.thread, fd);
    if (self.handle == TMILL_NONE32) return self;
    self.id = (uint64_t)tmill__tracer_thread_number(self.thread) << 40 | ++operations;
    TRACER_EVENT(self.thread, 0, IO_OPERATION_BEGIN, self.handle, mode, 0, bytes, self.id);
    return self;
}

static void end_operation(const io_operation *self, ssize_t result) {
    const uint64_t bytes = (uint64_t)TMILL_MAX(result, 0);
    if (self->handle != TMILL_NONE32)
        TRACER_EVENT(self->thread, tracer_now(), IO_OPERATION_COMPLETE, self->handle, bytes, self->id);
    leave(self->thread);
    if (self->handle == TMILL_NONE32 || matters || atomic_fetch_add(&bytes_moved, bytes) + bytes <= BYTES_THAT_MATTER)
        return;
    tracer_thread *thread = tmill__tracer_begin();
    if (thread) tmill__tracer_end(thread);
    matters = true;
}

static int descriptor_of(FILE *stream) {
    int saved = errno;
    const int fd = stream ? fileno_unlocked(stream) : -1;
    errno = saved;
    return fd;
}

static int flags_of_mode(const char *mode) {
    return (*mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : 0) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
}

static void record_seek(tracer_thread *thread, int fd, int64_t offset, int whence, int64_t result) {
    const uint32_t handle = thread && result >= 0 ? io_handle_of(thread, fd) : TMILL_NONE32;
    /* OTF2 numbers the five origins as Linux does. */
    if (handle != TMILL_NONE32)
        TRACER_EVENT(thread, tracer_now(), IO_SEEK, handle, (uint64_t)offset, (uint8_t)whence, (uint64_t)result);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration) */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

#define ENTRY(type, name, parameters)                                                                                  \
    TRACER_EXPORT type name parameters;                                                                                \
    TRACER_EXPORT type name parameters

#define OPERATION(type, name, shown, parameters, arguments, fd, mode, requested, moved)                                \
    ENTRY(type, name, parameters) {                                                                                    \
        const io_operation self = begin_operation(CALL_##shown, fd, TMILL_IO_MODE_##mode, requested, TRACER_CALLER);   \
        const type result = NEXT(name) arguments;                                                                      \
        end_operation(&self, (ssize_t)(moved));                                                                        \
        return result;                                                                                                 \
    }
#define UNPACKED(...) __VA_ARGS__
#define MOVES(name, shown, mode, pointer, parameters, arguments)                                                       \
    OPERATION(ssize_t, name, shown, (int fd, pointer data, size_t size UNPACKED parameters),                           \
              (fd, data, size UNPACKED arguments), fd, mode, size, result)
MOVES(read, read, READ, void *, (), ())
MOVES(write, write, WRITE, const void *, (), ())
MOVES(pread, pread, READ, void *, (, off_t at), (, at))
MOVES(pwrite, pwrite, WRITE, const void *, (, off_t at), (, at))
MOVES(pread64, pread64, READ, void *, (, off64_t at), (, at))
MOVES(pwrite64, pwrite64, WRITE, const void *, (, off64_t at), (, at))
MOVES(__read_chk, read, READ, void *, (, size_t room), (, room))
MOVES(__pread_chk, pread, READ, void *, (, off_t at, size_t room), (, at, room))
MOVES(__pread64_chk, pread64, READ, void *, (, off64_t at, size_t room), (, at, room))

/* The list may be invalid, which only the kernel can find out unharmed. So the size of the request stays undefined. */
#define MOVES_LIST(name, mode, parameters, arguments)                                                                  \
    OPERATION(ssize_t, name, name, (int fd, const struct iovec *list, int count UNPACKED parameters),                  \
              (fd, list, count UNPACKED arguments), fd, mode, TMILL_NONE64, result)
MOVES_LIST(readv, READ, (), ())
MOVES_LIST(writev, WRITE, (), ())
MOVES_LIST(preadv, READ, (, off_t at), (, at))
MOVES_LIST(pwritev, WRITE, (, off_t at), (, at))
MOVES_LIST(preadv64, READ, (, off64_t at), (, at))
MOVES_LIST(pwritev64, WRITE, (, off64_t at), (, at))

OPERATION(int, fsync, fsync, (int fd), (fd), fd, FLUSH, 0, 0)
OPERATION(int, fdatasync, fdatasync, (int fd), (fd), fd, FLUSH, 0, 0)
OPERATION(int, fflush, fflush, (FILE * stream), (stream), descriptor_of(stream), FLUSH, 0, 0)

#define MOVES_ITEMS(name, shown, mode, parameters, arguments)                                                          \
    OPERATION(size_t, name, shown, parameters, arguments, descriptor_of(stream), mode, (size * count), (size * result))
MOVES_ITEMS(fread, fread, READ, (void *data, size_t size, size_t count, FILE *stream), (data, size, count, stream))
MOVES_ITEMS(fwrite, fwrite, WRITE, (const void *data, size_t size, size_t count, FILE *stream),
            (data, size, count, stream))
MOVES_ITEMS(__fread_chk, fread, READ, (void *data, size_t room, size_t size, size_t count, FILE *stream),
            (data, room, size, count, stream))

/* A call that does `before` and `after` around the C library's. */
#define AROUND(type, name, shown, parameters, arguments, fd, before, after)                                            \
    ENTRY(type, name, parameters) {                                                                                    \
        tracer_thread *thread = enter(CALL_##shown, fd, TRACER_CALLER);                                                \
        before;                                                                                                        \
        type result = NEXT(name) arguments;                                                                            \
        after;                                                                                                         \
        leave(thread);                                                                                                 \
        return result;                                                                                                 \
    }

#define TAKE_MODE                                                                                                      \
    va_list rest;                                                                                                      \
    va_start(rest, flags);                                                                                             \
    const mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;                \
    va_end(rest)
#define OPENS(name, shown, parameters, arguments, before, flags)                                                       \
    AROUND(int, name, shown, parameters, arguments, -1, before, io_opened(thread, result, flags))
OPENS(open, open, (const char *path, int flags, ...), (path, flags, mode), TAKE_MODE, flags)
OPENS(open64, open64, (const char *path, int flags, ...), (path, flags, mode), TAKE_MODE, flags)
OPENS(openat, openat, (int folder, const char *path, int flags, ...), (folder, path, flags, mode), TAKE_MODE, flags)
OPENS(openat64, openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode), TAKE_MODE, flags)
OPENS(__open_2, open, (const char *path, int flags), (path, flags), , flags)
OPENS(__open64_2, open64, (const char *path, int flags), (path, flags), , flags)
OPENS(creat, creat, (const char *path, mode_t mode), (path, mode), , O_CREAT | O_TRUNC)
OPENS(creat64, creat64, (const char *path, mode_t mode), (path, mode), , O_CREAT | O_TRUNC)

#define OPENS_STREAM(name, parameters, arguments, before)                                                              \
    AROUND(FILE *, name, name, (const char *path, const char *mode UNPACKED parameters),                               \
           (path, mode UNPACKED arguments), -1, before, io_opened(thread, descriptor_of(result), flags_of_mode(mode)))
OPENS_STREAM(fopen, (), (), )
OPENS_STREAM(fopen64, (), (), )
OPENS_STREAM(freopen, (, FILE *stream), (, stream), io_closing(thread, descriptor_of(stream)))
OPENS_STREAM(freopen64, (, FILE *stream), (, stream), io_closing(thread, descriptor_of(stream)))

AROUND(int, close, close, (int fd), (fd), -1, io_closing(thread, fd), )
AROUND(int, fclose, fclose, (FILE * stream), (stream), -1, io_closing(thread, descriptor_of(stream)), )
AROUND(int, dup, dup, (int fd), (fd), -1, , io_duplicated(thread, fd, result))
AROUND(int, dup2, dup2, (int fd, int to), (fd, to), -1, , io_duplicated(thread, fd, result))
AROUND(int, dup3, dup3, (int fd, int to, int flags), (fd, to, flags), -1, , io_duplicated(thread, fd, result))
AROUND(off_t, lseek, lseek, (int fd, off_t offset, int whence), (fd, offset, whence), fd, ,
       record_seek(thread, fd, offset, whence, result))
AROUND(off64_t, lseek64, lseek64, (int fd, off64_t offset, int whence), (fd, offset, whence), fd, ,
       record_seek(thread, fd, offset, whence, result))
AROUND(int, fseek, fseek, (FILE * stream, long offset, int whence), (stream, offset, whence), descriptor_of(stream), ,
       record_seek(thread, descriptor_of(stream), offset, whence, thread && !result ? ftell(stream) : -1))

ENTRY(int, pclose, (FILE * stream)) {
    io_closing(NULL, descriptor_of(stream));
    return NEXT(pclose)(stream);
}

ENTRY(int, close_range, (unsigned first, unsigned last, int flags)) {
    if (!flags) io_forget(first, last);
    if (NEXT(close_range)) return NEXT(close_range)(first, last, flags);
    errno = ENOSYS;
    return -1;
}

ENTRY(void, closefrom, (int first)) {
    io_forget((unsigned)TMILL_MAX(first, 0), UINT32_MAX);
    NEXT(closefrom)(first);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration) */
