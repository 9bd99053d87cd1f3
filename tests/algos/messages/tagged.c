/* Messages between the two ranks of a pair, for tests whose subject is something else. */
#include "tests/algos/messages/semantics.h"

const int edge_sizes[EDGE_SIZES] = {0,    1,    47,    48,     49,     1000,   8191,
                                    8192, 8193, 50000, 262143, 262144, 262145, 1200003};
const int sizes[SIZES] = {8, 3000, 100000, LARGE};

void send_tagged(int bytes, int tag, MPI_Comm comm)
{
    struct payload data = payload_of(bytes, PLAIN, tag);
    MPI_Send(BUFFER(data), peer, tag, comm);
    payload_free(&data);
}

void recv_tagged(int bytes, int tag, MPI_Comm comm)
{
    struct payload room = payload_room(bytes, PLAIN);
    MPI_Status status = status_unset();
    MPI_Recv(BUFFER(room), peer, tag, comm, &status);
    status_check(&status, peer, tag, bytes);
    payload_consume(&room, bytes, tag);
}

struct transfer isend_tagged(enum mode mode, int bytes, int tag, MPI_Comm comm)
{
    struct transfer send = {.payload = payload_of(bytes, PLAIN, tag), .tag = tag, .is_send = true};
    struct way way = {.form = NONBLOCKING, .mode = mode};
    send_start(way, &send.payload, peer, tag, comm, &send.request);
    return send;
}

struct transfer irecv_tagged(int bytes, int tag, MPI_Comm comm)
{
    struct transfer recv = {.payload = payload_room(bytes, PLAIN), .tag = tag};
    MPI_Irecv(BUFFER(recv.payload), peer, tag, comm, &recv.request);
    return recv;
}

void transfer_finish(struct transfer *transfer)
{
    if (transfer->request != MPI_REQUEST_NULL) {
        MPI_Status status = status_unset();
        MPI_Wait(&transfer->request, &status);
        ck_assert(transfer->request == MPI_REQUEST_NULL);
        if (!transfer->is_send)
            status_check(&status, peer, transfer->tag, transfer->payload.bytes);
    }
    payload_consume(&transfer->payload, transfer->payload.bytes, transfer->tag);
}

void assert_pending(MPI_Request *request)
{
    for (int i = 0; i < 10; i++) {
        int done;
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        ck_assert_msg(!done, "the request completed too early");
    }
}

void assert_nothing_left(MPI_Comm comm)
{
    const int last = 32767;
    MPI_Status status;
    MPI_Barrier(comm);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, last, NULL, 0, MPI_BYTE, peer, MPI_ANY_TAG, comm,
                 &status);
    status_check(&status, peer, last, 0);
}
