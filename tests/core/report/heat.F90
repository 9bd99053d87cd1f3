! Jacobi steps on a plate, in strips of unequal width: `heat STEPS`. -DBINDING names the module.
module plate
    use BINDING
    implicit none
    integer, parameter :: rows = 8192
    integer :: rank, ranks, error
contains
    subroutine exchange(u, columns)
        integer, intent(in) :: columns
        double precision, intent(inout) :: u(rows, 0:columns + 1)
        integer :: left, right
        left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
        right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
        call MPI_Send(u(1, 1), rows, MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, error)
        call MPI_Recv(u(1, columns + 1), rows, MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! from right
        call MPI_Send(u(1, columns), rows, MPI_DOUBLE_PRECISION, right, 1, MPI_COMM_WORLD, error)
        call MPI_Recv(u(1, 0), rows, MPI_DOUBLE_PRECISION, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end subroutine
end module

program heat
    use plate
    implicit none
    double precision, allocatable :: u(:, :), next(:, :), profile(:)
    double precision :: change
    integer :: columns, step, steps
    character(len=16) :: argument

    call get_command_argument(1, argument)
    read (argument, *) steps
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    columns = 12 + 4*rank
    allocate (u(rows, 0:columns + 1), next(2:rows - 1, columns), profile(2*rows))
    u = 0
    u(1, :) = 100
    do step = 1, steps
        call exchange(u, columns)
        next = (u(:rows - 2, 1:columns) + u(3:, 1:columns) + u(2:rows - 1, :columns - 1) + u(2:rows - 1, 2:))/4
        change = maxval(abs(next - u(2:rows - 1, 1:columns)))
        call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error) ! change
        u(2:rows - 1, 1:columns) = next
        call MPI_Barrier(MPI_COMM_WORLD, error) ! in step
        profile = reshape(u(:, 1:2), [2*rows])
        call MPI_Allreduce(MPI_IN_PLACE, profile, 2*rows, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    end do
    if (rank == 0) print *, 'change', change
    call MPI_Finalize(error)
end program
