! One program for all three bindings: compile it with -DMPIF_H, -DUSE_MPI or -DUSE_F08, and
! with -DDEVICE and the CUDA driver to add device buffers. Link it with fortran.c.
! -DMPI_40 adds a persistent collective.
! It checks its own answers; fortran.sh checks in the report that pgshim saw the calls.
#ifdef USE_F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, n) type(MPI_Status) :: name(n)
#define NUMBER_OF(handle) handle%MPI_VAL
#define SOURCE_OF(status) status%MPI_SOURCE
#define TAG_OF(status) status%MPI_TAG
#define TAG_AT(statuses, i) statuses(i)%MPI_TAG
#define ERROR_AT(statuses, i) statuses(i)%MPI_ERROR
#define IERROR
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define NUMBER_OF(handle) handle
#define SOURCE_OF(status) status(MPI_SOURCE)
#define TAG_OF(status) status(MPI_TAG)
#define TAG_AT(statuses, i) statuses(MPI_TAG, i)
#define ERROR_AT(statuses, i) statuses(MPI_ERROR, i)
#define IERROR , ierror
#endif

#ifdef DEVICE
module cuda_driver
    use, intrinsic :: iso_c_binding
    implicit none
    interface
        integer(c_int) function start_driver(flags) bind(c, name='cuInit')
            import
            integer(c_int), value :: flags
        end function
        integer(c_int) function retain_context(context, gpu) bind(c, name='cuDevicePrimaryCtxRetain')
            import
            type(c_ptr) :: context
            integer(c_int), value :: gpu
        end function
        integer(c_int) function use_context(context) bind(c, name='cuCtxSetCurrent')
            import
            type(c_ptr), value :: context
        end function
        integer(c_int) function allocate_memory(address, bytes) bind(c, name='cuMemAlloc_v2')
            import
            type(c_ptr) :: address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function upload(to, from, bytes) bind(c, name='cuMemcpyHtoD_v2')
            import
            type(c_ptr), value :: to
            integer(c_int) :: from
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function download(to, from, bytes) bind(c, name='cuMemcpyDtoH_v2')
            import
            integer(c_int) :: to
            type(c_ptr), value :: from
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function synchronize() bind(c, name='cuCtxSynchronize')
            import
        end function
    end interface
end module
#endif

module c_half
    use, intrinsic :: iso_c_binding
    implicit none
    interface
        type(c_ptr) function read_only_in_c(handle) bind(c)
            import
            integer(c_int), value :: handle
        end function
        integer(c_int) function irecv_in_c(got, source, tag) bind(c)
            import
            integer(c_int), asynchronous :: got
            integer(c_int), value :: source, tag
        end function
        integer(c_int) function wait_in_c(request) bind(c)
            import
            integer(c_int) :: request
        end function
        integer(c_int) function mprobe_in_c(source, tag) bind(c)
            import
            integer(c_int), value :: source, tag
        end function
        integer(c_int) function mrecv_in_c(message) bind(c)
            import
            integer(c_int), value :: message
        end function
    end interface
end module

! A user op that does not commute.
subroutine keep_left(left, right, count, datatype)
#ifdef USE_F08
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: left, right
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    call c_f_pointer(left, from, [count])
    call c_f_pointer(right, to, [count])
    to = from
#else
    integer :: count, datatype, left(count), right(count)
    right = left
#endif
end subroutine

program bindings
    use, intrinsic :: iso_c_binding
    use c_half
#ifdef DEVICE
    use cuda_driver
#endif
#if defined USE_F08
    use mpi_f08
#elif defined USE_MPI
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer :: ierror, provided, rank, ranks, left, right

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    call expect(ierror == MPI_SUCCESS .and. provided >= MPI_THREAD_FUNNELED, 'init')
    call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks IERROR)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)

    call collectives()
    call sentinels()
    call statuses_and_indices()
    call many_requests()
    call probes()
    call persistent_requests()
    call send_modes()
    call exchanges()
    call polled_probes()
    call mixed_requests()
    call handles_shared_with_c()
    call truncation()
    call communicators()
    call windows()
    call errors()
#ifdef DEVICE
    call device_buffers()
#endif
    call MPI_Finalize(ierror)
    if (rank == 0) print '(a)', 'all answers are right'

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print '(2a)', 'wrong: ', what
        call MPI_Abort(MPI_COMM_WORLD, 1 IERROR)
    end subroutine

    subroutine collectives()
        integer :: i, one, each(ranks), got(ranks), ones(ranks), backwards(ranks)
        double precision :: total, pair(2)
        HANDLE(MPI_Op) :: op
#ifdef USE_F08
        procedure(MPI_User_function) :: keep_left
#else
        external :: keep_left
#endif
        each = [(10 * rank + i, i = 0, ranks - 1)]
        ones = 1
        backwards = [(ranks - i, i = 1, ranks)]

        call MPI_Barrier(MPI_COMM_WORLD IERROR)
        one = rank
        call MPI_Bcast(one, 1, MPI_INTEGER, 1, MPI_COMM_WORLD IERROR)
        call expect(one == 1, 'bcast')
        call MPI_Allreduce(0.5d0, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD IERROR)
        call expect(nint(2 * total) == ranks, 'allreduce')
        call MPI_Reduce(rank, one, 1, MPI_INTEGER, MPI_MAX, 0, MPI_COMM_WORLD IERROR)
        call expect(rank /= 0 .or. one == ranks - 1, 'reduce')
        call MPI_Alltoall(each, 1, MPI_INTEGER, got, 1, MPI_INTEGER, MPI_COMM_WORLD IERROR)
        call expect(all(got == [(10 * i + rank, i = 0, ranks - 1)]), 'alltoall')
        call MPI_Allgatherv(rank, 1, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, &
                            MPI_COMM_WORLD IERROR)
        call expect(all(got == backwards), 'allgatherv')
        call MPI_Reduce_scatter(each, one, ones, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD IERROR)
        call expect(one == rank, 'reduce_scatter')
        call MPI_Scan(rank, one, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
        call expect(2 * one == rank * (rank + 1), 'scan')
        pair = [rank / 2, rank]
        call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, &
                           MPI_COMM_WORLD IERROR)
        call expect(all(nint(pair) == 0), 'minloc')
        call MPI_Op_create(keep_left, .false., op IERROR)
        call MPI_Exscan(rank + 5, one, 1, MPI_INTEGER, op, MPI_COMM_WORLD IERROR)
        call expect(rank == 0 .or. one == 5, 'a user op')
        call MPI_Op_free(op IERROR)
    end subroutine

    subroutine sentinels()
        integer :: i, got(ranks), ones(ranks), offsets(ranks)
        integer, volatile :: far
        integer(MPI_ADDRESS_KIND) :: address(1)
        HANDLE(MPI_Datatype) :: absolute, types(ranks)
        HANDLE(MPI_Request) :: request

        got = rank
        call MPI_Allreduce(MPI_IN_PLACE, got, ranks, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD IERROR)
        call expect(all(got == ranks - 1), 'allreduce in place')

        got = rank
        ones = 1
        offsets = [(4 * i, i = 0, ranks - 1)]
        types = MPI_INTEGER
        call MPI_Alltoallw(MPI_IN_PLACE, ones, offsets, types, got, ones, offsets, types, &
                           MPI_COMM_WORLD IERROR)
        call expect(all(got == offsets / 4), 'alltoallw in place')
        do i = 1, 3
            got = -1
            call MPI_Ialltoallw(offsets, ones, offsets, types, got, ones, offsets, types, &
                                MPI_COMM_WORLD, request IERROR)
            call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
            call expect(all(got == 4 * rank), 'ialltoallw')
        end do
#ifdef MPI_40
        call MPI_Alltoallw_init(offsets, ones, offsets, types, got, ones, offsets, types, &
                                MPI_COMM_WORLD, MPI_INFO_NULL, request IERROR)
        do i = 1, 3
            got = -1
            call MPI_Start(request IERROR)
            call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
            call expect(all(got == 4 * rank), 'persistent alltoallw')
        end do
        call MPI_Request_free(request IERROR)
#endif

        far = rank + 5
        call MPI_Get_address(far, address(1) IERROR)
        call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute IERROR)
        call MPI_Type_commit(absolute IERROR)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD IERROR)
        call expect(far == 5, 'bcast from MPI_BOTTOM')
        call MPI_Type_free(absolute IERROR)
        call expect(absolute == MPI_DATATYPE_NULL, 'type_free')
    end subroutine

    ! Receives into the last of three requests, and sends what the right neighbour waits for.
    subroutine post(requests, got, tag)
        HANDLE(MPI_Request), intent(out) :: requests(3)
        integer, asynchronous :: got
        integer, intent(in) :: tag
        requests = MPI_REQUEST_NULL
        call MPI_Irecv(got, 1, MPI_INTEGER, left, tag, MPI_COMM_WORLD, requests(3) IERROR)
        call MPI_Send(rank, 1, MPI_INTEGER, right, tag, MPI_COMM_WORLD IERROR)
    end subroutine

    subroutine statuses_and_indices()
        integer, asynchronous :: got
        integer :: which, count, indices(3)
        logical :: done
        HANDLE(MPI_Request) :: requests(3)
        STATUS(status)
        STATUSES(statuses, 3)

        call post(requests, got, 1)
        call MPI_Waitany(3, requests, which, status IERROR)
        call MPI_Get_count(status, MPI_INTEGER, count IERROR)
        call expect(which == 3 .and. TAG_OF(status) == 1 .and. count == 1, 'waitany')
        call expect(got == left .and. requests(3) == MPI_REQUEST_NULL, 'the request after waitany')
#ifdef USE_F08
        ! MPICH 4.0's other bindings, which pgshim does not replace, add 1 to MPI_UNDEFINED.
        call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE IERROR)
        call expect(which == MPI_UNDEFINED, 'waitany for nothing')
#endif

        call post(requests, got, 2)
        call MPI_Waitsome(3, requests, count, indices, statuses IERROR)
        call expect(count == 1 .and. indices(1) == 3 .and. TAG_AT(statuses, 1) == 2, 'waitsome')
        call MPI_Testsome(3, requests, count, indices, MPI_STATUSES_IGNORE IERROR)
        call expect(count == MPI_UNDEFINED .and. indices(1) == 3, 'testsome for nothing')

        call post(requests, got, 2)
        count = 0
        do while (count == 0)
            call MPI_Testsome(3, requests, count, indices, statuses IERROR)
        end do
        call expect(count == 1 .and. indices(1) == 3 .and. TAG_AT(statuses, 1) == 2, 'testsome')

        call post(requests, got, 3)
        done = .false.
        do while (.not. done)
            call MPI_Testany(3, requests, which, done, status IERROR)
        end do
        call expect(which == 3 .and. TAG_OF(status) == 3, 'testany')

        call post(requests, got, 4)
        done = .false.
        do while (.not. done)
            call MPI_Testall(3, requests, done, statuses IERROR)
        end do
        call expect(TAG_AT(statuses, 3) == 4, 'testall')

        ! No rank sends this tag, not even one that is already in a later test.
        call MPI_Irecv(got, 1, MPI_INTEGER, left, 9999, MPI_COMM_WORLD, requests(1) IERROR)
        call MPI_Test(requests(1), done, status IERROR)
        call expect(.not. done, 'test')
        call cancel_a_constant(requests(1))
        call MPI_Wait(requests(1), status IERROR)
        call MPI_Test_cancelled(status, done IERROR)
        call expect(done, 'cancel')
    end subroutine

    subroutine many_requests()
        integer, parameter :: n = 300
        integer, asynchronous :: sent(n), got(n)
        integer :: i
        HANDLE(MPI_Request) :: requests(2 * n)
        STATUSES(statuses, 2 * n)
        sent = [(i, i = 1, n)]
        do i = 1, n
            call MPI_Irecv(got(i), 1, MPI_INTEGER, left, i, MPI_COMM_WORLD, requests(i) IERROR)
            call MPI_Isend(sent(i), 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, requests(n + i) IERROR)
        end do
        call MPI_Waitall(2 * n, requests, statuses IERROR)
        call expect(all(got == sent) .and. TAG_AT(statuses, n) == n, 'waitall')
        call expect(requests(2 * n) == MPI_REQUEST_NULL, 'the requests after waitall')
        ! Mistaken for an array, this would be overrun.
        call MPI_Waitall(2 * n, requests, MPI_STATUSES_IGNORE IERROR)
        call expect(TAG_AT(MPI_STATUSES_IGNORE, 1) /= MPI_ANY_TAG, 'MPI_STATUSES_IGNORE')
    end subroutine

    subroutine probes()
        integer :: got
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Message) :: message
        STATUS(status)
        call MPI_Isend(rank, 1, MPI_INTEGER, right, 8, MPI_COMM_WORLD, request IERROR)
        call MPI_Probe(left, MPI_ANY_TAG, MPI_COMM_WORLD, status IERROR)
        call expect(TAG_OF(status) == 8, 'probe')
        call MPI_Mprobe(left, 8, MPI_COMM_WORLD, message, MPI_STATUS_IGNORE IERROR)
        call MPI_Mrecv(got, 1, MPI_INTEGER, message, status IERROR)
        call expect(got == left .and. message == MPI_MESSAGE_NULL, 'mrecv')
        call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    end subroutine

    subroutine persistent_requests()
        integer, asynchronous :: sent, got
        HANDLE(MPI_Request) :: requests(2)
        call MPI_Recv_init(got, 1, MPI_INTEGER, left, 9, MPI_COMM_WORLD, requests(1) IERROR)
        call MPI_Send_init(sent, 1, MPI_INTEGER, right, 9, MPI_COMM_WORLD, requests(2) IERROR)
        do provided = 1, 2
            sent = provided * rank
            call MPI_Startall(2, requests IERROR)
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
            call expect(got == provided * left, 'a persistent request')
        end do
        call MPI_Request_free(requests(1) IERROR)
        call MPI_Request_free(requests(2) IERROR)
        call expect(requests(1) == MPI_REQUEST_NULL, 'request_free')
    end subroutine

    ! Each of the four modes as a blocking, a nonblocking and a persistent call.
    subroutine send_modes()
        integer, parameter :: n = 12
        integer, asynchronous :: sent(n), got(n), buffer(1000)
        integer :: i, bytes
        HANDLE(MPI_Request) :: recvs(n), sends(5:n)
#ifdef USE_F08
        type(c_ptr) :: detached
#else
        integer :: detached(2)
#endif
        sent = [(100 * rank + i, i = 1, n)]
        call MPI_Buffer_attach(buffer, 4 * size(buffer) IERROR)
        do i = 1, n
            call MPI_Irecv(got(i), 1, MPI_INTEGER, left, 20, MPI_COMM_WORLD, recvs(i) IERROR)
        end do
        call MPI_Barrier(MPI_COMM_WORLD IERROR)
        call MPI_Send(sent(1), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD IERROR)
        call MPI_Ssend(sent(2), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD IERROR)
        call MPI_Bsend(sent(3), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD IERROR)
        call MPI_Rsend(sent(4), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD IERROR)
        call MPI_Isend(sent(5), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(5) IERROR)
        call MPI_Issend(sent(6), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(6) IERROR)
        call MPI_Ibsend(sent(7), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(7) IERROR)
        call MPI_Irsend(sent(8), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(8) IERROR)
        call MPI_Send_init(sent(9), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(9) IERROR)
        call MPI_Ssend_init(sent(10), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(10) IERROR)
        call MPI_Bsend_init(sent(11), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(11) IERROR)
        call MPI_Rsend_init(sent(12), 1, MPI_INTEGER, right, 20, MPI_COMM_WORLD, sends(12) IERROR)
        do i = 9, n
            call MPI_Start(sends(i) IERROR)
        end do
        call MPI_Waitall(size(sends), sends, MPI_STATUSES_IGNORE IERROR)
        call MPI_Waitall(n, recvs, MPI_STATUSES_IGNORE IERROR)
        call expect(all(got == [(100 * left + i, i = 1, n)]), 'the send modes')
        do i = 9, n
            call MPI_Request_free(sends(i) IERROR)
        end do
        call MPI_Buffer_detach(detached, bytes IERROR)
        call expect(bytes == 4 * size(buffer), 'buffer_detach')
    end subroutine

    subroutine exchanges()
        integer, parameter :: n = 100000
        integer, allocatable :: sent(:), got(:)
        integer :: i, count
        integer, volatile :: far
        integer(MPI_ADDRESS_KIND) :: address(1)
        HANDLE(MPI_Datatype) :: absolute
        STATUS(status)
        sent = [(i + rank, i = 1, n)]
        got = [(0, i = 1, n)]
        call MPI_Sendrecv(sent(1:n:2), n / 2, MPI_INTEGER, right, 21, got(2:n:2), n / 2, &
                          MPI_INTEGER, MPI_ANY_SOURCE, 21, MPI_COMM_WORLD, status IERROR)
        call MPI_Get_count(status, MPI_INTEGER, count IERROR)
        call expect(SOURCE_OF(status) == left .and. count == n / 2, 'the status of sendrecv')
        call expect(all(got(2:n:2) == sent(1:n:2) - rank + left), 'sendrecv of array sections')
        call expect(all(got(1:n:2) == 0), 'the holes of an array section')

        call MPI_Sendrecv_replace(sent, n, MPI_INTEGER, right, 22, left, 22, MPI_COMM_WORLD, &
                                  MPI_STATUS_IGNORE IERROR)
        call expect(all(sent == [(i + left, i = 1, n)]), 'sendrecv_replace')

        far = rank
        call MPI_Get_address(far, address(1) IERROR)
        call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute IERROR)
        call MPI_Type_commit(absolute IERROR)
        call MPI_Send(MPI_BOTTOM, 1, absolute, right, 23, MPI_COMM_WORLD IERROR)
        call MPI_Recv(MPI_BOTTOM, 1, absolute, left, MPI_ANY_TAG, MPI_COMM_WORLD, status IERROR)
        call expect(far == left .and. TAG_OF(status) == 23, 'a message from and to MPI_BOTTOM')
        call MPI_Type_free(absolute IERROR)
    end subroutine

    subroutine polled_probes()
        integer, asynchronous :: got
        logical :: found
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Message) :: message
        STATUS(status)
        call MPI_Send(rank, 1, MPI_INTEGER, right, 24, MPI_COMM_WORLD IERROR)
        found = .false.
        do while (.not. found)
            call MPI_Iprobe(MPI_ANY_SOURCE, 24, MPI_COMM_WORLD, found, status IERROR)
        end do
        call expect(SOURCE_OF(status) == left, 'iprobe')
        call MPI_Improbe(left, 24, MPI_COMM_WORLD, found, message, status IERROR)
        call expect(found .and. TAG_OF(status) == 24, 'improbe')
        call MPI_Imrecv(got, 1, MPI_INTEGER, message, request IERROR)
        found = .false.
        do while (.not. found)
            call MPI_Request_get_status(request, found, status IERROR)
        end do
        call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
        call expect(got == left .and. message == MPI_MESSAGE_NULL, 'imrecv')
    end subroutine

    subroutine mixed_requests()
        integer, asynchronous :: got
        HANDLE(MPI_Request) :: requests(3)
        STATUSES(statuses, 3)
        call post(requests, got, 25)
        call MPI_Ibarrier(MPI_COMM_WORLD, requests(1) IERROR)
        call MPI_Waitall(3, requests, statuses IERROR)
        call expect(got == left .and. TAG_AT(statuses, 3) == 25, 'waitall with a collective')
        call expect(requests(1) == MPI_REQUEST_NULL, 'the collective after waitall')
    end subroutine

    subroutine handles_shared_with_c()
        integer, volatile :: got
        integer :: tag
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Message) :: message
        STATUS(status)
        do tag = 26, 29
            call MPI_Send(tag + rank, 1, MPI_INTEGER, right, tag, MPI_COMM_WORLD IERROR)
        end do

        NUMBER_OF(request) = irecv_in_c(got, left, 26)
        call MPI_Wait(request, status IERROR)
        call expect(got == 26 + left .and. TAG_OF(status) == 26, 'a request from C')
        call expect(request == MPI_REQUEST_NULL, 'a request from C after wait')

        call MPI_Irecv(got, 1, MPI_INTEGER, left, 27, MPI_COMM_WORLD, request IERROR)
        tag = wait_in_c(NUMBER_OF(request))
        call expect(got == 27 + left .and. tag == 27, 'a request for C')
        call expect(request == MPI_REQUEST_NULL, 'a request for C after wait')

        NUMBER_OF(message) = mprobe_in_c(left, 28)
        call MPI_Mrecv(got, 1, MPI_INTEGER, message, status IERROR)
        call expect(got == 28 + left .and. message == MPI_MESSAGE_NULL, 'a message from C')

        call MPI_Mprobe(left, 29, MPI_COMM_WORLD, message, status IERROR)
        call expect(mrecv_in_c(NUMBER_OF(message)) == 29 + left, 'a message for C')
    end subroutine

    subroutine truncation()
        integer, asynchronous :: got(2)
        integer :: code, class, count, indices(1)
        HANDLE(MPI_Request) :: requests(1)
        STATUSES(statuses, 1)
        got = -1
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN IERROR)
        call MPI_Send([rank, rank], 2, MPI_INTEGER, right, 30, MPI_COMM_WORLD IERROR)
        call MPI_Recv(got, 1, MPI_INTEGER, left, 30, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
        call MPI_Error_class(code, class IERROR)
        call expect(class == MPI_ERR_TRUNCATE .and. got(2) == -1, 'a truncated recv')

        call MPI_Irecv(got, 1, MPI_INTEGER, left, 31, MPI_COMM_WORLD, requests(1) IERROR)
        call MPI_Send([rank, rank], 2, MPI_INTEGER, right, 31, MPI_COMM_WORLD IERROR)
        ! Open MPI's MPI_Waitall hangs on a request that has failed already.
        call MPI_Waitsome(1, requests, count, indices, statuses, code)
        call MPI_Error_class(code, class IERROR)
        call expect(class == MPI_ERR_IN_STATUS, 'waitsome for a truncated recv')
        call MPI_Error_class(ERROR_AT(statuses, 1), class IERROR)
        call expect(class == MPI_ERR_TRUNCATE .and. got(2) == -1, 'the error in a status')
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL IERROR)
    end subroutine

    subroutine communicators()
        integer :: mine, below, above
        HANDLE(MPI_Comm) :: reversed, ring, none
        call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed IERROR)
        call MPI_Allreduce(1, mine, 1, MPI_INTEGER, MPI_SUM, reversed IERROR)
        call expect(mine == ranks, 'allreduce after a split')
        call MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, none IERROR)
        call expect(none == MPI_COMM_NULL, 'a split into nothing')
        call MPI_Cart_create(reversed, 1, [ranks], [.true.], .false., ring IERROR)
        call MPI_Cart_shift(ring, 0, 1, below, above IERROR)
        call expect(below == ranks - 1 - right .and. above == ranks - 1 - left, 'cart_create')
        call MPI_Comm_free(ring IERROR)
        call MPI_Comm_free(reversed IERROR)
        call expect(reversed == MPI_COMM_NULL, 'comm_free')
    end subroutine

    subroutine windows()
        ! MPICH 4.0.2 misplaces windows whose size is not a multiple of 16.
        integer(MPI_ADDRESS_KIND), parameter :: bytes = 64, start = 0
        integer, pointer, volatile :: exposed
        type(c_ptr) :: memory
        HANDLE(MPI_Win) :: window
        call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, memory, window IERROR)
        call c_f_pointer(memory, exposed)
        call MPI_Win_fence(0, window IERROR)
        call MPI_Put(rank, 1, MPI_INTEGER, right, start, 1, MPI_INTEGER, window IERROR)
        call MPI_Win_fence(0, window IERROR)
        call expect(exposed == left, 'put')
        call MPI_Win_free(window IERROR)
        call expect(window == MPI_WIN_NULL, 'win_free')
    end subroutine

    ! Another thread may be waiting on the variable, so the call must not write it.
    subroutine cancel_a_constant(request)
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Request), pointer :: constant
        call c_f_pointer(read_only_in_c(NUMBER_OF(request)), constant)
        call MPI_Cancel(constant IERROR)
    end subroutine

    subroutine errors()
        integer :: value, code, class
        HANDLE(MPI_Comm) :: comm
        HANDLE(MPI_Comm), pointer :: constant
        comm = MPI_COMM_WORLD
        call c_f_pointer(read_only_in_c(NUMBER_OF(comm)), constant)
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN IERROR)
        call MPI_Comm_free(constant, code)
        call MPI_Error_class(code, class IERROR)
        call expect(class == MPI_ERR_COMM, 'the error of freeing a constant')
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL IERROR)

        call MPI_Comm_dup(MPI_COMM_WORLD, comm IERROR)
        call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN IERROR)
        call MPI_Bcast(value, 1, MPI_INTEGER, ranks, comm, code)
        call MPI_Error_class(code, class IERROR)
        call expect(class == MPI_ERR_ROOT, 'the error of a bad root')
        call MPI_Comm_free(comm IERROR)
    end subroutine

#ifdef DEVICE
    ! A receive reaches the device only if pgshim sees the wait, which takes no buffer.
    subroutine device_buffers()
        integer(c_size_t), parameter :: bytes = 4
        integer, pointer, asynchronous :: on_device
        integer :: got
        type(c_ptr) :: address
        HANDLE(MPI_Request) :: request
        call allocate_on_device(address, bytes)
        call c_f_pointer(address, on_device)

        call expect(upload(address, rank, bytes) == 0, 'upload')
        call expect(synchronize() == 0, 'cuCtxSynchronize')
        call MPI_Allreduce(MPI_IN_PLACE, on_device, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD IERROR)
        call expect(download(got, address, bytes) == 0, 'download')
        call expect(got == ranks - 1, 'allreduce on the device')

        call MPI_Irecv(on_device, 1, MPI_INTEGER, left, 0, MPI_COMM_WORLD, request IERROR)
        call MPI_Send(100 + rank, 1, MPI_INTEGER, right, 0, MPI_COMM_WORLD IERROR)
        call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
        call expect(download(got, address, bytes) == 0, 'download')
        call expect(got == 100 + left, 'a receive on the device')
    end subroutine

    subroutine allocate_on_device(address, bytes)
        type(c_ptr), intent(out) :: address
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr) :: context
        call expect(start_driver(0) == 0, 'cuInit')
        call expect(retain_context(context, 0) == 0, 'cuDevicePrimaryCtxRetain')
        call expect(use_context(context) == 0, 'cuCtxSetCurrent')
        call expect(allocate_memory(address, bytes) == 0, 'cuMemAlloc')
    end subroutine
#endif

end program
