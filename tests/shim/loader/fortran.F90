! A message and a barrier on two ranks, through mpi_f08 or with -DMPIF_H through mpif.h. With an
! argument, rank 0 then waits for a message that nobody sends.
program profiled
#ifdef MPIF_H
    implicit none
    include 'mpif.h'
#else
    use mpi_f08
    implicit none
#endif
    integer :: rank, got, provided, ierror

    if (command_argument_count() == 0) then
        call MPI_Init(ierror)
    else
        call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided, ierror)
    end if
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    if (rank == 1) call MPI_Send(rank, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, ierror)
    if (rank == 0) call MPI_Recv(got, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    if (rank == 0 .and. command_argument_count() > 0) &
        call MPI_Recv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Finalize(ierror)
end program
