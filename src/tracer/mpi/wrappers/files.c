/* MPI-IO. */
#include "tracer/mpi/wrappers/wrappers.h"

enum { MPI_IO_PARADIGM = 0 };

typedef struct {
    uint32_t id, comm;
    uint64_t split_id; /* of the split collective that has begun */
} open_file;

static mpi_handles files;

static open_file *file_of(MPI_File handle) { return mpi_find_handle(&files, KEY(handle)); }

static uint32_t define_file(const char *name) {
    tmill__def_io_paradigm paradigm = {
        MPI_IO_PARADIGM, tmill__tracer_string("MPI-IO"), tmill__tracer_string("MPI-IO"), TMILL_IO_CLASS_PARALLEL, 0, 0};
    tmill__tracer_define(TMILL_DEF_IO_PARADIGM, &paradigm);
    return tmill__tracer_define(TMILL_DEF_IO_REGULAR_FILE,
                                &(tmill__def_io_regular_file){0, tmill__tracer_string(name), TMILL_NONE32});
}

static unsigned flag_if(int mode, int bit, unsigned flag) { return mode & bit ? flag : 0; }

void mpi_file_opened(mpi_call *c, const char *name, int mode, MPI_File handle) {
    open_file *added = c->comm ? malloc(sizeof *added) : NULL;
    if (!added) return;
    tmill__def_io_handle record = {.name = tmill__tracer_string(name),
                                   .file = define_file(name),
                                   .io_paradigm = MPI_IO_PARADIGM,
                                   .comm = c->comm->id,
                                   .parent = TMILL_NONE32};
    uint32_t id = tmill__tracer_define(TMILL_DEF_IO_HANDLE, &record);
    *added = (open_file){id, c->comm->id, 0};
    mpi_keep_handle(&files, KEY(handle), added);
    TRACER_EVENT(c->thread, c->end, IO_CREATE_HANDLE, id,
                 flag_if(mode, MPI_MODE_WRONLY, TMILL_ACCESS_WRITE_ONLY) |
                     flag_if(mode, MPI_MODE_RDWR, TMILL_ACCESS_READ_WRITE),
                 flag_if(mode, MPI_MODE_CREATE, TMILL_CREATION_FLAG_CREATE) |
                     flag_if(mode, MPI_MODE_EXCL, TMILL_CREATION_FLAG_EXCLUSIVE) |
                     flag_if(mode, MPI_MODE_SEQUENTIAL, TMILL_CREATION_FLAG_NO_SEEK) |
                     flag_if(mode, MPI_MODE_UNIQUE_OPEN, TMILL_CREATION_FLAG_UNIQUE),
                 flag_if(mode, MPI_MODE_APPEND, TMILL_STATUS_FLAG_APPEND) |
                     flag_if(mode, MPI_MODE_DELETE_ON_CLOSE, TMILL_STATUS_FLAG_DELETE_ON_CLOSE));
}

void mpi_before_file_close(mpi_call *c, const MPI_File *handle) {
    const open_file *file = handle ? file_of(*handle) : NULL;
    c->handle = file ? file->id : TMILL_NONE32;
    if (!file) return;
    tmill__tracer_awaits(c->thread, TRACER_AWAITS_COLLECTIVE, file->comm, TMILL_NONE32, TMILL_NONE32);
    mpi_drop_handle(&files, KEY(*handle));
}

void mpi_file_closed(mpi_call *c) {
    if (c->handle != TMILL_NONE32) TRACER_EVENT(c->thread, c->end, IO_DESTROY_HANDLE, c->handle);
}

void mpi_file_deleted(mpi_call *c, const char *name) {
    TRACER_EVENT(c->thread, c->end, IO_DELETE_FILE, MPI_IO_PARADIGM, define_file(name));
}

static open_file *begin_operation(mpi_call *c, MPI_File handle, unsigned mode, unsigned flags, uint64_t bytes) {
    open_file *file = file_of(handle);
    c->handle = file ? file->id : TMILL_NONE32;
    c->id = mpi_new_id();
    if (file) TRACER_EVENT(c->thread, c->start, IO_OPERATION_BEGIN, file->id, mode, flags, bytes, c->id);
    return file;
}

void mpi_begin_io(mpi_call *c, MPI_File handle, unsigned mode, bool is_collective, MPI_Count count, MPI_Datatype type) {
    const open_file *file =
        begin_operation(c, handle, mode, is_collective ? TMILL_OPERATION_FLAG_COLLECTIVE : 0, mpi_bytes(count, type));
    if (file && is_collective)
        tmill__tracer_awaits(c->thread, TRACER_AWAITS_COLLECTIVE, file->comm, TMILL_NONE32, TMILL_NONE32);
}

void mpi_complete_io(mpi_call *c, const MPI_Status *status) {
    if (c->handle != TMILL_NONE32)
        TRACER_EVENT(c->thread, c->end, IO_OPERATION_COMPLETE, c->handle, status ? mpi_bytes_in(status) : 0, c->id);
}

void mpi_post_io(mpi_call *c, MPI_File handle, unsigned mode, bool is_collective, MPI_Count count, MPI_Datatype type,
                 const MPI_Request *request) {
    unsigned flags = TMILL_OPERATION_FLAG_NON_BLOCKING | (is_collective ? TMILL_OPERATION_FLAG_COLLECTIVE : 0);
    open_file *file = begin_operation(c, handle, mode, flags, mpi_bytes(count, type));
    if (!file) return;
    TRACER_EVENT(c->thread, c->end, IO_OPERATION_ISSUED, file->id, c->id);
    if (request)
        mpi_add_request(*request, &(mpi_request){REQUEST_IO, .is_active = true, .id = c->id, .handle = file->id});
    else
        file->split_id = c->id;
}

void mpi_end_split_io(mpi_call *c, MPI_File handle, const MPI_Status *status) {
    const open_file *file = file_of(handle);
    if (file) TRACER_EVENT(c->thread, c->end, IO_OPERATION_COMPLETE, file->id, mpi_bytes_in(status), file->split_id);
}

void mpi_sought(mpi_call *c, MPI_File handle, MPI_Offset offset, int whence) {
    const open_file *file = file_of(handle);
    unsigned from = whence == MPI_SEEK_SET   ? TMILL_SEEK_FROM_START
                    : whence == MPI_SEEK_CUR ? TMILL_SEEK_FROM_CURRENT
                                             : TMILL_SEEK_FROM_END;
    if (file)
        TRACER_EVENT(c->thread, c->end, IO_SEEK, file->id, (uint64_t)offset, from,
                     whence == MPI_SEEK_SET ? (uint64_t)offset : TMILL_NONE64);
}
