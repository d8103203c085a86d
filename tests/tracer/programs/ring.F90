! Rank 1 is late for a ring of messages. Then an in-place sum must give the number of ranks.
program ring
#if defined(F08)
  use mpi_f08
#elif defined(F90)
  use mpi
#endif
  use iso_c_binding
  implicit none
#if defined(F77)
  include 'mpif.h'
#endif
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
#if defined(F08)
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, ranks, error, step, got, total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do step = 1, 5
    if (rank == 1) error = usleep(80000)
    call MPI_Irecv(got, 1, MPI_INTEGER, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, request, error)
    call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(A, I0)', 'sum ', total
  call MPI_Finalize(error)
end
