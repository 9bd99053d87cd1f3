! Device buffers from Fortran, in the binding that MPIF_H, USE_MPI or USE_F08 names. Two ranks.
program device_buffers
    use iso_c_binding
#if defined(USE_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    interface
        integer(c_int) function cuInit(flags) bind(c, name='cuInit')
            import
            integer(c_int), value :: flags
        end function
        integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
            import
            type(c_ptr) :: context
            integer(c_int), value :: device
        end function
        integer(c_int) function set_current(context) bind(c, name='cuCtxSetCurrent')
            import
            type(c_ptr), value :: context
        end function
        integer(c_int) function synchronize() bind(c, name='cuCtxSynchronize')
            import
        end function
        integer(c_int) function device_alloc(address, bytes) bind(c, name='cuMemAlloc_v2')
            import
            type(c_ptr) :: address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function copy(to, from, bytes) bind(c, name='cuMemcpy')
            import
            type(c_ptr), value :: to, from
            integer(c_size_t), value :: bytes
        end function
    end interface

    integer, parameter :: n = 5000
    integer(c_size_t), parameter :: bytes = 4 * n
    integer, target :: host(n)
    integer, pointer, contiguous :: sent(:), got(:)
    type(c_ptr) :: context, sent_at, got_at
    integer :: rank, peer, form, e
    integer(MPI_ADDRESS_KIND) :: position, room = bytes
#ifdef USE_F08
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2), status
#else
    integer :: requests(2), statuses(MPI_STATUS_SIZE, 2), status(MPI_STATUS_SIZE)
#endif

    call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    peer = 1 - rank
    call check(cuInit(0))
    call check(retain(context, 0))
    call check(set_current(context))
    call check(device_alloc(sent_at, bytes))
    call check(device_alloc(got_at, bytes))
    call c_f_pointer(sent_at, sent, [n])
    call c_f_pointer(got_at, got, [n])

    do form = 1, 8
        call fill(10 * form + rank)
        call MPI_Irecv(got, n, MPI_INTEGER, MPI_ANY_SOURCE, form, MPI_COMM_WORLD, requests(1), e)
        call MPI_Send(sent, n, MPI_INTEGER, peer, form, MPI_COMM_WORLD, e)
        call complete(form)
        call expect(10 * form + peer)
        call MPI_Iallreduce(sent, got, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), e)
        call complete(form)
        call expect(20 * form + 1)
    end do

    call MPI_Recv_init(got, n, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), e)
    call MPI_Send_init(sent, n, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), e)
    call fill(rank + 3)
    call MPI_Startall(2, requests, e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    call MPI_Request_free(requests(1), e)
    call MPI_Request_free(requests(2), e)
    call expect(peer + 3)
    call MPI_Allreduce(MPI_IN_PLACE, got, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    call expect(7)

    call fill(9)
    position = 0
    call MPI_Pack_external('external32  ', sent, n, MPI_INTEGER, host, room, position, e)
    if (position /= room) error stop 'wrong position'
    position = 0
    call MPI_Unpack_external('external32', host, room, position, got, n, MPI_INTEGER, e)
    call expect(9)

    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, e)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, e)
    call MPI_Buffer_attach(got, 4 * n, e)
    if (e == MPI_SUCCESS) error stop 'device memory was attached'
    call MPI_Finalize(e)

contains

    subroutine check(code)
        integer(c_int), intent(in) :: code
        if (code /= 0) error stop 'the driver failed'
    end subroutine

    subroutine fill(number)
        integer, intent(in) :: number
        host = number
        call check(copy(sent_at, c_loc(host), bytes))
        call check(synchronize())
    end subroutine

    subroutine expect(number)
        integer, intent(in) :: number
        call check(copy(c_loc(host), got_at, bytes))
        if (any(host /= number)) error stop 'wrong data'
    end subroutine

    subroutine complete(how)
        integer, intent(in) :: how
        integer :: which, count, indices(2)
        logical :: done
        requests(2) = MPI_REQUEST_NULL
        do while (requests(1) /= MPI_REQUEST_NULL)
            select case (how)
            case (1); call MPI_Wait(requests(1), status, e)
            case (2); call MPI_Waitall(2, requests, statuses, e)
            case (3); call MPI_Waitany(2, requests, which, status, e)
            case (4); call MPI_Waitsome(2, requests, count, indices, statuses, e)
            case (5); call MPI_Test(requests(1), done, MPI_STATUS_IGNORE, e)
            case (6); call MPI_Testall(2, requests, done, statuses, e)
            case (7); call MPI_Testany(2, requests, which, done, status, e)
            case (8); call MPI_Testsome(2, requests, count, indices, statuses, e)
            end select
        end do
    end subroutine
end program
