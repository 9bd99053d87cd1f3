#include "tools/bench/patterns.h"

#include "tools/bench/ranks.h"

/* A halo's two messages, which is also their tag: on two ranks both go to the same neighbour. */
enum {
    RIGHTWARD,
    LEFTWARD
};

enum {
    WINDOW = 16
};

static void pong(struct bench_exchange *x, int partner, bool probe)
{
    int source = partner;
    if (probe) {
        MPI_Status status;
        x->mpi->Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        source = status.MPI_SOURCE;
    }
    x->mpi->Recv(bench_incoming(&x->payload, 0), x->count, MPI_DOUBLE, source, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    bench_payload_read(&x->payload, 0, partner);
}

static void play(struct bench_exchange *x, long times, bool probe)
{
    int partner = bench_partner();
    bool serves = bench_ranks.rank < partner;
    for (; partner != MPI_PROC_NULL && times--; x->payload.round++) {
        if (!serves)
            pong(x, partner, probe);
        x->mpi->Send(bench_payload_write(&x->payload, 0), x->count, MPI_DOUBLE, partner, 0,
                     MPI_COMM_WORLD);
        if (serves)
            pong(x, partner, probe);
    }
}

static void ping_pong(void *exchange, long times)
{
    play(exchange, times, false);
}

static void ping_pong_with_probe(void *exchange, long times)
{
    play(exchange, times, true);
}

static void shift(struct bench_exchange *x, long times, int count, MPI_Datatype type)
{
    int left = bench_neighbour(-1), right = bench_neighbour(1);
    for (; times--; x->payload.round++) {
        x->mpi->Sendrecv(bench_payload_write(&x->payload, 0), count, type, right, 0,
                         bench_incoming(&x->payload, 0), count, type, left, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        bench_payload_read(&x->payload, 0, left);
    }
}

static void ring(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    shift(x, times, x->count, MPI_DOUBLE);
}

static void begin_strided(struct bench_exchange *x)
{
    MPI_Type_vector(x->count, 1, 2, MPI_DOUBLE, &x->strided);
    MPI_Type_commit(&x->strided);
}

static void strided(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    shift(x, times, 1, x->strided);
}

static void end_strided(struct bench_exchange *x)
{
    MPI_Type_free(&x->strided);
}

static void finish_halo(struct bench_exchange *x, MPI_Request requests[4], int left, int right)
{
    x->mpi->Waitall(4, requests, bench_no_statuses);
    bench_payload_read(&x->payload, RIGHTWARD, left);
    bench_payload_read(&x->payload, LEFTWARD, right);
}

static void halo(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    int left = bench_neighbour(-1), right = bench_neighbour(1);
    for (; times--; x->payload.round++) {
        MPI_Request requests[4];
        const void *rightward = bench_payload_write(&x->payload, RIGHTWARD);
        const void *leftward = bench_payload_write(&x->payload, LEFTWARD);
        x->mpi->Irecv(bench_incoming(&x->payload, RIGHTWARD), x->count, MPI_DOUBLE, left, RIGHTWARD,
                      MPI_COMM_WORLD, &requests[0]);
        x->mpi->Irecv(bench_incoming(&x->payload, LEFTWARD), x->count, MPI_DOUBLE, right, LEFTWARD,
                      MPI_COMM_WORLD, &requests[1]);
        x->mpi->Isend(rightward, x->count, MPI_DOUBLE, right, RIGHTWARD, MPI_COMM_WORLD,
                      &requests[2]);
        x->mpi->Isend(leftward, x->count, MPI_DOUBLE, left, LEFTWARD, MPI_COMM_WORLD, &requests[3]);
        finish_halo(x, requests, left, right);
    }
}

static void begin_persistent(struct bench_exchange *x)
{
    int left = bench_neighbour(-1), right = bench_neighbour(1);
    x->mpi->Recv_init(bench_incoming(&x->payload, RIGHTWARD), x->count, MPI_DOUBLE, left, RIGHTWARD,
                      MPI_COMM_WORLD, &x->persistent[0]);
    x->mpi->Recv_init(bench_incoming(&x->payload, LEFTWARD), x->count, MPI_DOUBLE, right, LEFTWARD,
                      MPI_COMM_WORLD, &x->persistent[1]);
    x->mpi->Send_init(bench_outgoing(&x->payload, RIGHTWARD), x->count, MPI_DOUBLE, right,
                      RIGHTWARD, MPI_COMM_WORLD, &x->persistent[2]);
    x->mpi->Send_init(bench_outgoing(&x->payload, LEFTWARD), x->count, MPI_DOUBLE, left, LEFTWARD,
                      MPI_COMM_WORLD, &x->persistent[3]);
}

static void persistent(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    int left = bench_neighbour(-1), right = bench_neighbour(1);
    for (; times--; x->payload.round++) {
        bench_payload_write(&x->payload, RIGHTWARD);
        bench_payload_write(&x->payload, LEFTWARD);
        x->mpi->Startall(4, x->persistent);
        finish_halo(x, x->persistent, left, right);
    }
}

static void end_persistent(struct bench_exchange *x)
{
    for (size_t i = 0; i < PGS_COUNT_OF(x->persistent); i++)
        x->mpi->Request_free(&x->persistent[i]);
}

static void send_window(struct bench_exchange *x, int partner)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        x->mpi->Isend(bench_payload_write(&x->payload, i), x->count, MPI_DOUBLE, partner, 0,
                      MPI_COMM_WORLD, &requests[i]);
    x->mpi->Waitall(WINDOW, requests, bench_no_statuses);
    x->mpi->Recv(NULL, 0, MPI_BYTE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The empty reply keeps the sender from running more than one window ahead. */
static void receive_window(struct bench_exchange *x, int partner)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        x->mpi->Irecv(bench_incoming(&x->payload, i), x->count, MPI_DOUBLE, partner, 0,
                      MPI_COMM_WORLD, &requests[i]);
    x->mpi->Waitall(WINDOW, requests, bench_no_statuses);
    for (int i = 0; i < WINDOW; i++)
        bench_payload_read(&x->payload, i, partner);
    x->mpi->Send(NULL, 0, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
}

static void window(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    int partner = bench_partner();
    for (; partner != MPI_PROC_NULL && times--; x->payload.round++)
        (bench_ranks.rank < partner ? send_window : receive_window)(x, partner);
}

const struct bench_pattern bench_message_grid[BENCH_MESSAGE_PATTERNS] = {
    {"ping-pong", ping_pong, .messages = 1, .stride = 1},
    {"probe", ping_pong_with_probe, .messages = 1, .stride = 1},
    {"sendrecv", ring, .messages = 1, .stride = 1},
    {"halo", halo, .messages = 2, .stride = 1},
    {"persistent", persistent, .messages = 2, .stride = 1, .begin = begin_persistent,
     .end = end_persistent},
    {"strided", strided, .messages = 1, .stride = 2, .begin = begin_strided, .end = end_strided},
    {"window", window, .messages = WINDOW, .stride = 1, .one_way = true},
};
