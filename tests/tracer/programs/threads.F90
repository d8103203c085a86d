! Thread 1 is late at the end of each parallel region, because of the subroutine named planted.
module work
contains
  subroutine planted(x)
    double precision :: x
    integer :: i
    do i = 1, 6000000
      x = sqrt(x + 1)
    end do
  end subroutine
end module

program threads
  use omp_lib
  use work
  integer(omp_lock_kind) :: lock
  double precision :: x, total = 0
  integer :: step
  call omp_init_lock(lock)
  do step = 1, 4
    !$omp parallel num_threads(3) private(x)
    x = 1
    if (omp_get_thread_num() == 1) call planted(x)
    call omp_set_lock(lock)
    total = total + x
    call omp_unset_lock(lock)
    !$omp end parallel
  end do
  open (10, file="total.dat", access="stream")
  write (10) total
  close (10)
end program
