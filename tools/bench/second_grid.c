/* The patterns of the second grid: the collectives that the first leaves out. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/patterns.h"
#include "tools/bench/ranks.h"

/* A collective's blocks follow one another, and each tells its addressee. */
static struct bench_payload block_of(const struct bench_exchange *x, int place, int addressee)
{
    struct bench_payload block = x->payload;
    block.send += (size_t)place * block.words;
    block.recv += (size_t)place * block.words;
    block.round += (uint32_t)addressee << 16;
    return block;
}

static void write_block(const struct bench_exchange *x, int place, int addressee)
{
    const struct bench_payload block = block_of(x, place, addressee);
    bench_payload_write(&block, 0);
}

static void read_block(const struct bench_exchange *x, int place, int source)
{
    const struct bench_payload block = block_of(x, place, bench_ranks.rank);
    bench_payload_read(&block, 0, source);
}

static void write_for_all(const struct bench_exchange *x)
{
    for (int peer = 0; peer < bench_ranks.size; peer++)
        write_block(x, peer, peer);
}

static void read_from_all(const struct bench_exchange *x)
{
    for (int peer = 0; peer < bench_ranks.size; peer++)
        read_block(x, peer, peer);
}

static _Noreturn void fail_at(const struct bench_payload *payload, size_t word)
{
    bench_fail("wrong result from %s: %s gave rank %d another value at word %zu of %zu",
               payload->contender, payload->name, bench_ranks.rank, word, payload->words);
}

/* What another pattern left between the written words could be slow to add. */
static void clear_input(struct bench_exchange *x)
{
    memset(x->payload.send, 0, x->payload.words * sizeof *x->payload.send);
}

/* Whole numbers, so that their sums are exact in any order. */
static void write_terms(const struct bench_payload *payload)
{
    double *out = (double *)payload->send;
    const int64_t first = (int64_t)payload->round + bench_ranks.rank;
    for (size_t i = 0, words = payload->words, step = payload->step; i < words; i += step)
        out[i] = (double)(first + (int64_t)i);
}

static void read_sums(const struct bench_payload *payload, int64_t ranks)
{
    const double *in = (const double *)payload->recv;
    const int64_t first = payload->round * ranks + ranks * (ranks - 1) / 2;
    for (size_t i = 0; i < payload->words; i += payload->step)
        if (PGS_UNLIKELY(in[i] != (double)(first + (int64_t)i * ranks)))
            fail_at(payload, i);
}

static void iallreduce(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        MPI_Request request;
        write_terms(&x->payload);
        x->mpi->Iallreduce(x->payload.send, x->payload.recv, x->count, MPI_DOUBLE, MPI_SUM,
                           MPI_COMM_WORLD, &request);
        x->mpi->Wait(&request, MPI_STATUS_IGNORE);
        read_sums(&x->payload, bench_ranks.size);
    }
}

static void ibcast(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        MPI_Request request;
        const int root = (int)(x->payload.round % (uint32_t)bench_ranks.size);
        const bool is_root = root == bench_ranks.rank;
        if (is_root)
            bench_payload_write(&x->payload, 0);
        x->mpi->Ibcast(is_root ? x->payload.send : x->payload.recv, x->count, MPI_DOUBLE, root,
                       MPI_COMM_WORLD, &request);
        x->mpi->Wait(&request, MPI_STATUS_IGNORE);
        if (!is_root)
            bench_payload_read(&x->payload, 0, root);
    }
}

static void ialltoall(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        MPI_Request request;
        write_for_all(x);
        x->mpi->Ialltoall(x->payload.send, x->count, MPI_DOUBLE, x->payload.recv, x->count,
                          MPI_DOUBLE, MPI_COMM_WORLD, &request);
        x->mpi->Wait(&request, MPI_STATUS_IGNORE);
        read_from_all(x);
    }
}

static void begin_neighbor(struct bench_exchange *x)
{
    x->mpi->Cart_create(MPI_COMM_WORLD, 1, &bench_ranks.size, (int[]){true}, false, &x->ring);
}

/* On two ranks both blocks are alike, since MPIs differ in which goes where. */
static void neighbor(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    const int left = bench_neighbour(-1), right = bench_neighbour(1);
    for (; times--; x->payload.round++) {
        write_block(x, 0, left);
        write_block(x, 1, right);
        x->mpi->Neighbor_alltoall(x->payload.send, x->count, MPI_DOUBLE, x->payload.recv, x->count,
                                  MPI_DOUBLE, x->ring);
        read_block(x, 0, left);
        read_block(x, 1, right);
    }
}

static void end_neighbor(struct bench_exchange *x)
{
    x->mpi->Comm_free(&x->ring);
}

static void begin_alltoallw(struct bench_exchange *x)
{
    const size_t ranks = (size_t)bench_ranks.size, bytes = (size_t)x->count * sizeof(double);
    if ((ranks - 1) * bytes > INT_MAX)
        bench_fail("alltoallw cannot reach %zu blocks of %zu bytes; use smaller --sizes", ranks,
                   bytes);
    x->counts = bench_resize(NULL, ranks * sizeof(int));
    x->displs = bench_resize(NULL, ranks * sizeof(int));
    x->types = bench_resize(NULL, ranks * sizeof(MPI_Datatype));
    for (size_t peer = 0; peer < ranks; peer++) {
        x->counts[peer] = x->count;
        x->displs[peer] = (int)(peer * bytes);
        x->types[peer] = MPI_DOUBLE;
    }
}

static void alltoallw(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        write_for_all(x);
        x->mpi->Alltoallw(x->payload.send, x->counts, x->displs, x->types, x->payload.recv,
                          x->counts, x->displs, x->types, MPI_COMM_WORLD);
        read_from_all(x);
    }
}

static void end_alltoallw(struct bench_exchange *x)
{
    free(x->counts);
    free(x->displs);
    free(x->types);
}

/* Without the barrier, the first rank would run ahead for as long as it can. */
static void scan(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        write_terms(&x->payload);
        x->mpi->Scan(x->payload.send, x->payload.recv, x->count, MPI_DOUBLE, MPI_SUM,
                     MPI_COMM_WORLD);
        read_sums(&x->payload, bench_ranks.rank + 1);
        x->mpi->Barrier(MPI_COMM_WORLD);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0, n = *count; i < n; i++)
        ((double *)inout)[i] += ((const double *)in)[i];
}

static void begin_user_op(struct bench_exchange *x)
{
    clear_input(x);
    MPI_Op_create(add, true, &x->op);
}

static void user_op(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    for (; times--; x->payload.round++) {
        write_terms(&x->payload);
        x->mpi->Allreduce(x->payload.send, x->payload.recv, x->count, MPI_DOUBLE, x->op,
                          MPI_COMM_WORLD);
        read_sums(&x->payload, bench_ranks.size);
    }
}

static void end_user_op(struct bench_exchange *x)
{
    MPI_Op_free(&x->op);
}

/* MPI_FLOAT_INT, which is one word. */
struct located {
    float value;
    int index;
};

static void maxloc(void *exchange, long times)
{
    struct bench_exchange *x = exchange;
    struct located *out = (struct located *)x->payload.send;
    const struct located *in = (const struct located *)x->payload.recv;
    const size_t words = x->payload.words, step = x->payload.step;
    for (; times--; x->payload.round++) {
        const int winner = (int)(x->payload.round % (uint32_t)bench_ranks.size),
                  me = bench_ranks.rank;
        const size_t first = x->payload.round;
        for (size_t i = 0; i < words; i += step)
            out[i] = (struct located){(float)((uint16_t)(first + i) + (me == winner)), me};
        x->mpi->Allreduce(out, x->payload.recv, x->count, MPI_FLOAT_INT, MPI_MAXLOC,
                          MPI_COMM_WORLD);
        for (size_t i = 0; i < words; i += step)
            if (PGS_UNLIKELY(in[i].index != winner ||
                             in[i].value != (float)((uint16_t)(first + i) + 1)))
                fail_at(&x->payload, i);
    }
}

const struct bench_pattern bench_second_grid[BENCH_SECOND_GRID_PATTERNS] = {
    {"iallreduce", iallreduce, .messages = 1, .stride = 1, .begin = clear_input},
    {"ibcast", ibcast, .messages = 1, .stride = 1},
    {"ialltoall", ialltoall, .messages = BENCH_ONE_FOR_EACH_RANK, .stride = 1},
    {"neighbor", neighbor, .messages = 2, .stride = 1, .begin = begin_neighbor,
     .end = end_neighbor},
    {"alltoallw", alltoallw, .messages = BENCH_ONE_FOR_EACH_RANK, .stride = 1,
     .begin = begin_alltoallw, .end = end_alltoallw},
    {"scan", scan, .messages = 1, .stride = 1, .begin = clear_input},
    {"user-op", user_op, .messages = 1, .stride = 1, .begin = begin_user_op, .end = end_user_op},
    {"maxloc", maxloc, .messages = 1, .stride = 1, .begin = clear_input},
};
