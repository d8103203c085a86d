/* The MPI functions that are recorded, in one table: X(name, role, start, before, after, parameters).
 *
 * `role` is the region's. `start` is CALL, or POLL for a function that only asks whether something has happened.
 * `before` and `after` are expressions that the wrapper evaluates around the real call, the second only if that
 * succeeded; wrappers/wrappers.h declares their functions, and `c` is the call. Each parameter is (type, name).
 *
 * Functions that only look something up, such as MPI_Comm_rank, are left out. */
#ifndef TMILL_TRACER_MPI_FUNCTIONS_H
#define TMILL_TRACER_MPI_FUNCTIONS_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */
#define NOTHING (void)0
#define COMMUNICATOR (MPI_Comm, comm)
#define NEW_COMM (MPI_Comm *, created)
#define INFO (MPI_Info, info)
#define REQUEST (MPI_Request *, request)
#define REQUESTS (int, count), (MPI_Request *, requests)
#define STATUS (MPI_Status *, status)
#define STATUSES (MPI_Status *, statuses)
#define FLAG (int *, flag)
#define WIN (MPI_Win, win)
#define NEW_WIN (MPI_Win *, created)
#define FH (MPI_File, file)
#define AT (MPI_Offset, offset)
#define OP (MPI_Op, op)
#define ROOT_RANK (int, root)
#define PEER (int, peer), (int, tag)

/* N is the type of a count, and D that of a displacement. */
#define DATA(N) (void *, buffer), (N, count), (MPI_Datatype, type)
#define SENT(N) (const void *, sent), (N, send_count), (MPI_Datatype, send_type)
#define RECEIVED(N) (void *, received), (N, receive_count), (MPI_Datatype, receive_type)
#define SENT_V(N, D) (const void *, sent), (const N *, send_counts), (const D *, send_at), (MPI_Datatype, send_type)
#define RECEIVED_V(N, D) \
    (void *, received), (const N *, receive_counts), (const D *, receive_at), (MPI_Datatype, receive_type)
#define SENT_W(N, D) \
    (const void *, sent), (const N *, send_counts), (const D *, send_at), (const MPI_Datatype *, send_types)
#define RECEIVED_W(N, D) \
    (void *, received), (const N *, receive_counts), (const D *, receive_at), (const MPI_Datatype *, receive_types)
#define REDUCED(N) (const void *, sent), (void *, received), (N, count), (MPI_Datatype, type), OP
#define TARGET(N) (int, target), (MPI_Aint, at), (N, target_count), (MPI_Datatype, target_type)

/* The same arguments as the blocks of a collective. */
#define BLOCKS(count, type) ((mpi_blocks){count, NULL, 0, type, NULL})
#define BLOCKS_V(counts, type) ((mpi_blocks){0, counts, sizeof *(counts), type, NULL})
#define BLOCKS_W(counts, types) ((mpi_blocks){0, counts, sizeof *(counts), MPI_DATATYPE_NULL, types})
#define OUT BLOCKS(send_count, send_type)
#define OUT_V BLOCKS_V(send_counts, send_type)
#define OUT_W BLOCKS_W(send_counts, send_types)
#define IN BLOCKS(receive_count, receive_type)
#define IN_V BLOCKS_V(receive_counts, receive_type)
#define IN_W BLOCKS_W(receive_counts, receive_types)
#define EACH BLOCKS(count, type)

/* Families of rows. S is the suffix of the name: nothing, or _c for MPI 4's twins with large counts. */
#define PLAIN(X, name, role, ...) X(name, role, CALL, NOTHING, NOTHING, __VA_ARGS__)

#define SEND_MODE(X, S, N, name, nonblocking) \
    X(name##S, POINT2POINT, CALL, mpi_send(c, count, type, peer, tag, comm), NOTHING, DATA(N), PEER, COMMUNICATOR) \
    X(nonblocking##S, POINT2POINT, CALL, NOTHING, mpi_isend(c, count, type, peer, tag, comm, *request, false), \
      DATA(N), PEER, COMMUNICATOR, REQUEST) \
    X(name##_init##S, POINT2POINT, CALL, NOTHING, mpi_isend(c, count, type, peer, tag, comm, *request, true), \
      DATA(N), PEER, COMMUNICATOR, REQUEST)

#define COLLECTIVE(X, S, name, nonblocking, role, OPERATION, sizes, ...) \
    X(name##S, role, CALL, mpi_begin_collective(c, TMILL_COLLECTIVE_##OPERATION, comm), sizes, __VA_ARGS__, COMMUNICATOR) \
    X(nonblocking##S, role, CALL, NOTHING, \
      (mpi_describe_collective(c, TMILL_COLLECTIVE_##OPERATION, comm), sizes, mpi_post_collective(c, *request)), \
      __VA_ARGS__, COMMUNICATOR, REQUEST)

#define CREATES_COMM(X, name, ...) \
    X(name, COLL_OTHER, CALL, mpi_begin_collective(c, TMILL_COLLECTIVE_CREATE_HANDLE, comm), \
      mpi_comm_created(c, "MPI_" #name, comm, *created), __VA_ARGS__, NEW_COMM)

#define CREATES_WIN(X, name, OPERATION, ...) \
    X(name, COLL_OTHER, CALL, NOTHING, mpi_win_created(c, TMILL_COLLECTIVE_##OPERATION, comm, *created), \
      __VA_ARGS__, NEW_WIN)

#define ONE_SIDED(X, S, name, with_request, KIND, out, in, ...) \
    X(name##S, RMA, CALL, NOTHING, mpi_access(c, MPI_ACCESS_##KIND, out, in, target, win, NULL), __VA_ARGS__, WIN) \
    X(with_request##S, RMA, CALL, NOTHING, mpi_access(c, MPI_ACCESS_##KIND, out, in, target, win, request), \
      __VA_ARGS__, WIN, REQUEST)

#define FILE_BLOCKING(X, S, name, MODE, all, ...) \
    X(File_##name##S, FILE_IO, CALL, \
      (mpi_begin_io(c, file, TMILL_IO_MODE_##MODE, all, count, type), status = mpi_status(c, status)), \
      mpi_complete_io(c, status), __VA_ARGS__, STATUS)
#define FILE_ACCESS(X, S, name, MODE, all, ...) \
    FILE_BLOCKING(X, S, name, MODE, all, __VA_ARGS__) \
    X(File_i##name##S, FILE_IO, CALL, NOTHING, mpi_post_io(c, file, TMILL_IO_MODE_##MODE, all, count, type, request), \
      __VA_ARGS__, REQUEST)
#define FILE_SPLIT(X, S, name, MODE, ...) \
    X(File_##name##_begin##S, FILE_IO, CALL, NOTHING, \
      mpi_post_io(c, file, TMILL_IO_MODE_##MODE, true, count, type, NULL), __VA_ARGS__)
#define FILE_MODE(X, S, N, verb, MODE) \
    FILE_ACCESS(X, S, verb, MODE, false, FH, DATA(N)) \
    FILE_ACCESS(X, S, verb##_all, MODE, true, FH, DATA(N)) \
    FILE_ACCESS(X, S, verb##_at, MODE, false, FH, AT, DATA(N)) \
    FILE_ACCESS(X, S, verb##_at_all, MODE, true, FH, AT, DATA(N)) \
    FILE_ACCESS(X, S, verb##_shared, MODE, false, FH, DATA(N)) \
    FILE_BLOCKING(X, S, verb##_ordered, MODE, true, FH, DATA(N)) \
    FILE_SPLIT(X, S, verb##_all, MODE, FH, DATA(N)) \
    FILE_SPLIT(X, S, verb##_at_all, MODE, FH, AT, DATA(N)) \
    FILE_SPLIT(X, S, verb##_ordered, MODE, FH, DATA(N))
#define FILE_SPLIT_END(X, name) \
    X(File_##name##_end, FILE_IO, CALL, status = mpi_status(c, status), mpi_end_split_io(c, file, status), \
      FH, (void *, buffer), STATUS)

#define MPI_FUNCTIONS_WITH_COUNTS(X, S, N, D) \
    SEND_MODE(X, S, N, Send, Isend) \
    SEND_MODE(X, S, N, Bsend, Ibsend) \
    SEND_MODE(X, S, N, Ssend, Issend) \
    SEND_MODE(X, S, N, Rsend, Irsend) \
    X(Recv##S, POINT2POINT, CALL, status = mpi_await_message(c, peer, tag, comm, status), mpi_received(c, status), \
      DATA(N), PEER, COMMUNICATOR, STATUS) \
    X(Irecv##S, POINT2POINT, CALL, NOTHING, mpi_irecv(c, peer, tag, comm, *request, false), \
      DATA(N), PEER, COMMUNICATOR, REQUEST) \
    X(Recv_init##S, POINT2POINT, CALL, NOTHING, mpi_irecv(c, peer, tag, comm, *request, true), \
      DATA(N), PEER, COMMUNICATOR, REQUEST) \
    X(Sendrecv##S, POINT2POINT, CALL, \
      (mpi_send(c, send_count, send_type, peer, tag, comm), \
       status = mpi_await_message(c, source, source_tag, comm, status)), \
      mpi_received(c, status), SENT(N), PEER, RECEIVED(N), (int, source), (int, source_tag), COMMUNICATOR, STATUS) \
    X(Sendrecv_replace##S, POINT2POINT, CALL, \
      (mpi_send(c, count, type, peer, tag, comm), status = mpi_await_message(c, source, source_tag, comm, status)), \
      mpi_received(c, status), DATA(N), PEER, (int, source), (int, source_tag), COMMUNICATOR, STATUS) \
    X(Mrecv##S, POINT2POINT, CALL, (mpi_take_message(c, message), status = mpi_status(c, status)), \
      mpi_mrecv(c, status), DATA(N), (MPI_Message *, message), STATUS) \
    X(Imrecv##S, POINT2POINT, CALL, mpi_take_message(c, message), mpi_imrecv(c, *request), \
      DATA(N), (MPI_Message *, message), REQUEST) \
    \
    COLLECTIVE(X, S, Bcast, Ibcast, COLL_ONE2ALL, BCAST, mpi_scatter(c, EACH, NULL, EACH, root), DATA(N), ROOT_RANK) \
    COLLECTIVE(X, S, Scatter, Iscatter, COLL_ONE2ALL, SCATTER, mpi_scatter(c, OUT, received, IN, root), \
               SENT(N), RECEIVED(N), ROOT_RANK) \
    COLLECTIVE(X, S, Scatterv, Iscatterv, COLL_ONE2ALL, SCATTERV, mpi_scatter(c, OUT_V, received, IN, root), \
               SENT_V(N, D), RECEIVED(N), ROOT_RANK) \
    COLLECTIVE(X, S, Gather, Igather, COLL_ALL2ONE, GATHER, mpi_gather(c, sent, OUT, IN, root), \
               SENT(N), RECEIVED(N), ROOT_RANK) \
    COLLECTIVE(X, S, Gatherv, Igatherv, COLL_ALL2ONE, GATHERV, mpi_gather(c, sent, OUT, IN_V, root), \
               SENT(N), RECEIVED_V(N, D), ROOT_RANK) \
    COLLECTIVE(X, S, Reduce, Ireduce, COLL_ALL2ONE, REDUCE, mpi_gather(c, NULL, EACH, EACH, root), REDUCED(N), ROOT_RANK) \
    COLLECTIVE(X, S, Allgather, Iallgather, COLL_ALL2ALL, ALLGATHER, mpi_allgather(c, sent, OUT, IN), \
               SENT(N), RECEIVED(N)) \
    COLLECTIVE(X, S, Allgatherv, Iallgatherv, COLL_ALL2ALL, ALLGATHERV, mpi_allgather(c, sent, OUT, IN_V), \
               SENT(N), RECEIVED_V(N, D)) \
    COLLECTIVE(X, S, Alltoall, Ialltoall, COLL_ALL2ALL, ALLTOALL, mpi_alltoall(c, sent, OUT, IN), \
               SENT(N), RECEIVED(N)) \
    COLLECTIVE(X, S, Alltoallv, Ialltoallv, COLL_ALL2ALL, ALLTOALLV, mpi_alltoall(c, sent, OUT_V, IN_V), \
               SENT_V(N, D), RECEIVED_V(N, D)) \
    COLLECTIVE(X, S, Alltoallw, Ialltoallw, COLL_ALL2ALL, ALLTOALLW, mpi_alltoall(c, sent, OUT_W, IN_W), \
               SENT_W(N, D), RECEIVED_W(N, D)) \
    COLLECTIVE(X, S, Allreduce, Iallreduce, COLL_ALL2ALL, ALLREDUCE, mpi_alltoall(c, NULL, EACH, EACH), REDUCED(N)) \
    COLLECTIVE(X, S, Reduce_scatter_block, Ireduce_scatter_block, COLL_ALL2ALL, REDUCE_SCATTER_BLOCK, \
               mpi_reduce_scatter(c, EACH), REDUCED(N)) \
    COLLECTIVE(X, S, Reduce_scatter, Ireduce_scatter, COLL_ALL2ALL, REDUCE_SCATTER, \
               mpi_reduce_scatter(c, BLOCKS_V(count, type)), REDUCED(const N *)) \
    COLLECTIVE(X, S, Scan, Iscan, COLL_OTHER, SCAN, mpi_scan(c, EACH, true), REDUCED(N)) \
    COLLECTIVE(X, S, Exscan, Iexscan, COLL_OTHER, EXSCAN, mpi_scan(c, EACH, false), REDUCED(N)) \
    COLLECTIVE(X, S, Neighbor_allgather, Ineighbor_allgather, COLL_OTHER, ALLGATHER, \
               mpi_neighbors(c, comm, OUT, IN), SENT(N), RECEIVED(N)) \
    COLLECTIVE(X, S, Neighbor_allgatherv, Ineighbor_allgatherv, COLL_OTHER, ALLGATHERV, \
               mpi_neighbors(c, comm, OUT, IN_V), SENT(N), RECEIVED_V(N, D)) \
    COLLECTIVE(X, S, Neighbor_alltoall, Ineighbor_alltoall, COLL_OTHER, ALLTOALL, \
               mpi_neighbors(c, comm, OUT, IN), SENT(N), RECEIVED(N)) \
    COLLECTIVE(X, S, Neighbor_alltoallv, Ineighbor_alltoallv, COLL_OTHER, ALLTOALLV, \
               mpi_neighbors(c, comm, OUT_V, IN_V), SENT_V(N, D), RECEIVED_V(N, D)) \
    COLLECTIVE(X, S, Neighbor_alltoallw, Ineighbor_alltoallw, COLL_OTHER, ALLTOALLW, \
               mpi_neighbors(c, comm, OUT_W, IN_W), SENT_W(N, MPI_Aint), RECEIVED_W(N, MPI_Aint)) \
    \
    CREATES_WIN(X, Win_create##S, CREATE_HANDLE, (void *, base), (MPI_Aint, size), (D, unit), INFO, COMMUNICATOR) \
    CREATES_WIN(X, Win_allocate##S, CREATE_HANDLE_AND_ALLOCATE, \
                (MPI_Aint, size), (D, unit), INFO, COMMUNICATOR, (void *, base)) \
    CREATES_WIN(X, Win_allocate_shared##S, CREATE_HANDLE_AND_ALLOCATE, \
                (MPI_Aint, size), (D, unit), INFO, COMMUNICATOR, (void *, base)) \
    ONE_SIDED(X, S, Put, Rput, PUT, mpi_bytes(count, type), 0, DATA(N), TARGET(N)) \
    ONE_SIDED(X, S, Get, Rget, GET, 0, mpi_bytes(count, type), DATA(N), TARGET(N)) \
    ONE_SIDED(X, S, Accumulate, Raccumulate, ACCUMULATE, mpi_bytes(count, type), 0, DATA(N), TARGET(N), OP) \
    ONE_SIDED(X, S, Get_accumulate, Rget_accumulate, FETCH, op == MPI_NO_OP ? 0 : mpi_bytes(send_count, send_type), \
              mpi_bytes(receive_count, receive_type), SENT(N), RECEIVED(N), TARGET(N), OP) \
    \
    FILE_MODE(X, S, N, read, READ) \
    FILE_MODE(X, S, N, write, WRITE)

#define MPI_FUNCTIONS(X) \
    X(Init, FUNCTION, CALL, mpi_before_init(), mpi_after_init(), (int *, count), (char ***, arguments)) \
    X(Init_thread, FUNCTION, CALL, mpi_before_init(), mpi_after_init(), \
      (int *, count), (char ***, arguments), (int, required), (int *, provided)) \
    X(Finalize, FUNCTION, CALL, mpi_before_finalize(), NOTHING, (void, )) \
    X(Abort, FUNCTION, CALL, tmill__tracer_abort(), NOTHING, COMMUNICATOR, (int, code)) \
    \
    X(Probe, POINT2POINT, CALL, status = mpi_await_message(c, peer, tag, comm, status), \
      mpi_probed(c, status, NULL), PEER, COMMUNICATOR, STATUS) \
    X(Mprobe, POINT2POINT, CALL, status = mpi_await_message(c, peer, tag, comm, status), \
      mpi_probed(c, status, message), PEER, COMMUNICATOR, (MPI_Message *, message), STATUS) \
    X(Iprobe, POINT2POINT, POLL, status = mpi_status(c, status), mpi_polled(c, peer, tag, comm, *flag, status, NULL), \
      PEER, COMMUNICATOR, FLAG, STATUS) \
    X(Improbe, POINT2POINT, POLL, status = mpi_status(c, status), \
      mpi_polled(c, peer, tag, comm, *flag, status, message), PEER, COMMUNICATOR, FLAG, (MPI_Message *, message), STATUS) \
    X(Start, POINT2POINT, CALL, NOTHING, mpi_start(c, 1, request), REQUEST) \
    X(Startall, POINT2POINT, CALL, NOTHING, mpi_start(c, count, requests), REQUESTS) \
    X(Wait, POINT2POINT, CALL, status = mpi_claim_for_one(c, 1, request, status), mpi_completed(c, 1, NULL, status), \
      REQUEST, STATUS) \
    X(Waitall, POINT2POINT, CALL, statuses = mpi_claim_for_all(c, count, requests, statuses), \
      mpi_completed(c, count, NULL, statuses), REQUESTS, STATUSES) \
    X(Waitany, POINT2POINT, CALL, status = mpi_claim_for_one(c, count, requests, status), \
      mpi_completed(c, *place != MPI_UNDEFINED, place, status), REQUESTS, (int *, place), STATUS) \
    X(Waitsome, POINT2POINT, CALL, statuses = mpi_claim_for_all(c, count, requests, statuses), \
      mpi_completed(c, *done, places, statuses), REQUESTS, (int *, done), (int *, places), STATUSES) \
    X(Test, POINT2POINT, POLL, status = mpi_claim_for_one(c, 1, request, status), \
      mpi_completed(c, *flag != 0, NULL, status), REQUEST, FLAG, STATUS) \
    X(Testall, POINT2POINT, POLL, statuses = mpi_claim_for_all(c, count, requests, statuses), \
      mpi_completed(c, *flag ? count : 0, NULL, statuses), REQUESTS, FLAG, STATUSES) \
    X(Testany, POINT2POINT, POLL, status = mpi_claim_for_one(c, count, requests, status), \
      mpi_completed(c, *flag && *place != MPI_UNDEFINED, place, status), REQUESTS, (int *, place), FLAG, STATUS) \
    X(Testsome, POINT2POINT, POLL, statuses = mpi_claim_for_all(c, count, requests, statuses), \
      mpi_completed(c, *done, places, statuses), REQUESTS, (int *, done), (int *, places), STATUSES) \
    X(Request_get_status, POINT2POINT, POLL, status = mpi_claim_for_one(c, 1, &handle, status), \
      mpi_seen_complete(c, *flag, status), (MPI_Request, handle), FLAG, STATUS) \
    X(Request_free, POINT2POINT, CALL, mpi_before_request_free(c, request), NOTHING, REQUEST) \
    PLAIN(X, Cancel, POINT2POINT, REQUEST) \
    PLAIN(X, Buffer_detach, POINT2POINT, (void *, buffer), (int *, size)) \
    \
    X(Barrier, BARRIER, CALL, mpi_begin_collective(c, TMILL_COLLECTIVE_BARRIER, comm), NOTHING, COMMUNICATOR) \
    X(Ibarrier, BARRIER, CALL, NOTHING, \
      (mpi_describe_collective(c, TMILL_COLLECTIVE_BARRIER, comm), mpi_post_collective(c, *request)), COMMUNICATOR, REQUEST) \
    \
    CREATES_COMM(X, Comm_dup, COMMUNICATOR) \
    CREATES_COMM(X, Comm_dup_with_info, COMMUNICATOR, INFO) \
    CREATES_COMM(X, Comm_create, COMMUNICATOR, (MPI_Group, group)) \
    CREATES_COMM(X, Comm_split, COMMUNICATOR, (int, color), (int, key)) \
    CREATES_COMM(X, Comm_split_type, COMMUNICATOR, (int, kind), (int, key), INFO) \
    CREATES_COMM(X, Intercomm_merge, COMMUNICATOR, (int, high)) \
    CREATES_COMM(X, Cart_create, COMMUNICATOR, (int, count), (const int *, sizes), (const int *, periods), (int, reorder)) \
    CREATES_COMM(X, Cart_sub, COMMUNICATOR, (const int *, kept)) \
    CREATES_COMM(X, Graph_create, COMMUNICATOR, (int, count), (const int *, ends), (const int *, edges), (int, reorder)) \
    CREATES_COMM(X, Dist_graph_create, COMMUNICATOR, (int, count), (const int *, sources), (const int *, degrees), \
                 (const int *, targets), (const int *, weights), INFO, (int, reorder)) \
    CREATES_COMM(X, Dist_graph_create_adjacent, COMMUNICATOR, (int, in), (const int *, sources), (const int *, in_weights), \
                 (int, out), (const int *, targets), (const int *, out_weights), INFO, (int, reorder)) \
    X(Comm_create_group, COLL_OTHER, CALL, NOTHING, mpi_comm_founded(c, "MPI_Comm_create_group", comm, *created), \
      COMMUNICATOR, (MPI_Group, group), (int, tag), NEW_COMM) \
    X(Intercomm_create, COLL_OTHER, CALL, NOTHING, mpi_comm_founded(c, "MPI_Intercomm_create", MPI_COMM_NULL, *created), \
      COMMUNICATOR, (int, leader), (MPI_Comm, bridge), PEER, NEW_COMM) \
    X(Comm_idup, COLL_OTHER, CALL, NOTHING, mpi_comm_idup(c, comm, *created, *request), COMMUNICATOR, NEW_COMM, REQUEST) \
    X(Comm_set_name, FUNCTION, CALL, NOTHING, mpi_comm_named(comm, name), COMMUNICATOR, (const char *, name)) \
    X(Comm_free, COLL_OTHER, CALL, mpi_before_comm_free(c, freed), NOTHING, (MPI_Comm *, freed)) \
    X(Comm_disconnect, COLL_OTHER, CALL, mpi_before_comm_free(c, freed), NOTHING, (MPI_Comm *, freed)) \
    \
    CREATES_WIN(X, Win_create_dynamic, CREATE_HANDLE, INFO, COMMUNICATOR) \
    X(Win_set_name, FUNCTION, CALL, NOTHING, mpi_win_named(win, name), WIN, (const char *, name)) \
    X(Win_free, COLL_OTHER, CALL, mpi_before_win_free(c, freed), mpi_win_freed(c), (MPI_Win *, freed)) \
    X(Fetch_and_op, RMA, CALL, NOTHING, \
      mpi_access(c, MPI_ACCESS_FETCH, op == MPI_NO_OP ? 0 : mpi_bytes(1, type), mpi_bytes(1, type), target, win, NULL), \
      (const void *, sent), (void *, received), (MPI_Datatype, type), (int, target), (MPI_Aint, at), OP, WIN) \
    X(Compare_and_swap, RMA, CALL, NOTHING, \
      mpi_access(c, MPI_ACCESS_SWAP, mpi_bytes(2, type), mpi_bytes(1, type), target, win, NULL), (const void *, sent), \
      (const void *, compared), (void *, received), (MPI_Datatype, type), (int, target), (MPI_Aint, at), WIN) \
    X(Win_fence, RMA, CALL, mpi_await_window(c, win), mpi_fenced(c, win), (int, promise), WIN) \
    X(Win_post, RMA, CALL, NOTHING, mpi_open_epoch(c, win, group, true), (MPI_Group, group), (int, promise), WIN) \
    X(Win_start, RMA, CALL, NOTHING, mpi_open_epoch(c, win, group, false), (MPI_Group, group), (int, promise), WIN) \
    X(Win_complete, RMA, CALL, NOTHING, mpi_close_epoch(c, win, false), WIN) \
    X(Win_wait, RMA, CALL, NOTHING, mpi_close_epoch(c, win, true), WIN) \
    X(Win_test, RMA, POLL, NOTHING, mpi_tested_epoch(c, win, *flag), WIN, FLAG) \
    X(Win_lock, RMA, CALL, NOTHING, mpi_locked(c, win, target, kind), (int, kind), (int, target), (int, promise), WIN) \
    X(Win_lock_all, RMA, CALL, NOTHING, mpi_locked(c, win, ALL_TARGETS, MPI_LOCK_SHARED), (int, promise), WIN) \
    X(Win_unlock, RMA, CALL, NOTHING, mpi_unlocked(c, win, target), (int, target), WIN) \
    X(Win_unlock_all, RMA, CALL, NOTHING, mpi_unlocked(c, win, ALL_TARGETS), WIN) \
    X(Win_flush, RMA, CALL, NOTHING, mpi_flushed(c, win, target), (int, target), WIN) \
    X(Win_flush_local, RMA, CALL, NOTHING, mpi_flushed(c, win, target), (int, target), WIN) \
    X(Win_flush_all, RMA, CALL, NOTHING, mpi_flushed(c, win, ALL_TARGETS), WIN) \
    X(Win_flush_local_all, RMA, CALL, NOTHING, mpi_flushed(c, win, ALL_TARGETS), WIN) \
    X(Win_sync, RMA, CALL, NOTHING, mpi_synced(c, win), WIN) \
    \
    X(File_open, FILE_IO_METADATA, CALL, mpi_begin_collective(c, TMILL_COLLECTIVE_CREATE_HANDLE, comm), \
      mpi_file_opened(c, name, mode, *opened), COMMUNICATOR, (const char *, name), (int, mode), INFO, (MPI_File *, opened)) \
    X(File_close, FILE_IO_METADATA, CALL, mpi_before_file_close(c, closed), mpi_file_closed(c), (MPI_File *, closed)) \
    X(File_delete, FILE_IO_METADATA, CALL, NOTHING, mpi_file_deleted(c, name), (const char *, name), INFO) \
    X(File_sync, FILE_IO, CALL, mpi_begin_io(c, file, TMILL_IO_MODE_FLUSH, true, 0, MPI_BYTE), \
      mpi_complete_io(c, NULL), FH) \
    X(File_seek, FILE_IO_METADATA, CALL, NOTHING, mpi_sought(c, file, offset, whence), FH, AT, (int, whence)) \
    X(File_seek_shared, FILE_IO_METADATA, CALL, NOTHING, mpi_sought(c, file, offset, whence), FH, AT, (int, whence)) \
    PLAIN(X, File_set_size, FILE_IO_METADATA, FH, AT) \
    PLAIN(X, File_preallocate, FILE_IO_METADATA, FH, AT) \
    PLAIN(X, File_set_info, FILE_IO_METADATA, FH, INFO) \
    PLAIN(X, File_set_atomicity, FILE_IO_METADATA, FH, (int, atomic)) \
    PLAIN(X, File_set_view, FILE_IO_METADATA, FH, AT, (MPI_Datatype, unit), (MPI_Datatype, type), \
          (const char *, representation), INFO) \
    FILE_SPLIT_END(X, read_all) FILE_SPLIT_END(X, read_at_all) FILE_SPLIT_END(X, read_ordered) \
    FILE_SPLIT_END(X, write_all) FILE_SPLIT_END(X, write_at_all) FILE_SPLIT_END(X, write_ordered) \
    \
    MPI_FUNCTIONS_WITH_COUNTS(X, , int, int) \
    MPI_FUNCTIONS_WITH_COUNTS(X, _c, MPI_Count, MPI_Aint)

/* MAP(F, parameters) is F(type, name) for each, with commas between. */
#define MAP(F, ...) MAP_PICK(__VA_ARGS__, M13, M12, M11, M10, M9, M8, M7, M6, M5, M4, M3, M2, M1, )(F, __VA_ARGS__)
#define MAP_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, picked, ...) picked
#define M1(F, a) F a
#define M2(F, a, ...) F a, M1(F, __VA_ARGS__)
#define M3(F, a, ...) F a, M2(F, __VA_ARGS__)
#define M4(F, a, ...) F a, M3(F, __VA_ARGS__)
#define M5(F, a, ...) F a, M4(F, __VA_ARGS__)
#define M6(F, a, ...) F a, M5(F, __VA_ARGS__)
#define M7(F, a, ...) F a, M6(F, __VA_ARGS__)
#define M8(F, a, ...) F a, M7(F, __VA_ARGS__)
#define M9(F, a, ...) F a, M8(F, __VA_ARGS__)
#define M10(F, a, ...) F a, M9(F, __VA_ARGS__)
#define M11(F, a, ...) F a, M10(F, __VA_ARGS__)
#define M12(F, a, ...) F a, M11(F, __VA_ARGS__)
#define M13(F, a, ...) F a, M12(F, __VA_ARGS__)
#define AS_ARGUMENT(type, name) name
/* NOLINTEND(bugprone-macro-parentheses) */

#define AS_NUMBER(name, ...) FUNCTION_##name,
enum { MPI_FUNCTIONS(AS_NUMBER) FUNCTION_COUNT };
/* clang-format on */

/* The one function that a library of wrappers exports. It gets the real functions, and puts its wrappers in their
 * place. */
typedef void (*mpi_function)(void);
typedef void mpi_wrap_all(mpi_function functions[FUNCTION_COUNT]);
#define WRAP_ALL_SYMBOL "tmill__tracer_wrap_mpi"

#endif
