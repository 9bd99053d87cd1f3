/* The neighbourhood collectives, on each kind of topology. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/shim/mpi/door.h"

#define MOST_NEIGHBORS 6

/* Block i comes from `sources[i]`, where it is block `blocks[i]`. */
struct topology {
    MPI_Comm comm;
    int in, out;
    int sources[MOST_NEIGHBORS], blocks[MOST_NEIGHBORS];
};

/* A ring or a line, with a second dimension in which a rank is its own neighbour on both sides. */
static struct topology grid(bool periodic)
{
    struct topology made = {.in = 4, .out = 4, .blocks = {1, 0, 3, 2}};
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){test_size, 1}, (int[]){periodic, true}, false,
                    &made.comm);
    for (int at = 0; at < made.in; at += 2)
        MPI_Cart_shift(made.comm, at / 2, 1, &made.sources[at], &made.sources[at + 1]);
    return made;
}

/* Rank 0 is the neighbour of all others. */
static struct topology star(void)
{
    struct topology made = {.in = test_rank == 0 ? test_size - 1 : 1};
    int ends[MOST_RANKS], edges[2 * MOST_RANKS] = {0};
    for (int rank = 0; rank < test_size; rank++) {
        ends[rank] = test_size - 1 + rank;
        edges[rank] = (rank + 1) % test_size;
    }
    made.out = made.in;
    for (int i = 0; i < made.in; i++) {
        made.sources[i] = test_rank == 0 ? i + 1 : 0;
        made.blocks[i] = test_rank == 0 ? 0 : test_rank - 1;
    }
    MPI_Graph_create(MPI_COMM_WORLD, test_size, ends, edges, false, &made.comm);
    return made;
}

/* Two edges from each rank to the next, so the first receives nothing and the last sends nothing.
 */
static struct topology chain(void)
{
    struct topology made = {.in = test_rank > 0 ? 2 : 0,
                            .out = test_rank < test_size - 1 ? 2 : 0,
                            .sources = {test_rank - 1, test_rank - 1},
                            .blocks = {0, 1}};
    const int ones[] = {1, 1};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, made.in, made.sources, ones, made.out,
                                   (int[]){test_rank + 1, test_rank + 1}, ones, MPI_INFO_NULL,
                                   false, &made.comm);
    return made;
}

enum form {
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    FORMS
};

enum timing {
    BLOCKING,
    NONBLOCKING,
#if HAS_MPI_40
    PERSISTENT,
#endif
    TIMINGS
};

#if HAS_MPI_40
#define LATER(name, ...)                                                                     \
    (timing == PERSISTENT ? MPI_Neighbor_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request) \
                          : MPI_Ineighbor_##name(__VA_ARGS__, &request))
#else
#define LATER(name, ...) MPI_Ineighbor_##name(__VA_ARGS__, &request)
#endif
#define CALL(name, ...) \
    (timing == BLOCKING ? MPI_Neighbor_##name(__VA_ARGS__) : LATER(name, __VA_ARGS__))

static int value_of(int rank, int block, int at)
{
    return at * 100 + rank * 10 + block;
}

/* The ragged forms receive their blocks in reverse order. */
static void exchange(enum form form, enum timing timing, const struct topology *topology,
                     const int *in, int *out, int count)
{
    int counts[MOST_NEIGHBORS], forwards[MOST_NEIGHBORS], backwards[MOST_NEIGHBORS];
    MPI_Aint from[MOST_NEIGHBORS], to[MOST_NEIGHBORS];
    MPI_Datatype types[MOST_NEIGHBORS];
    for (int i = 0; i < MOST_NEIGHBORS; i++) {
        counts[i] = count;
        types[i] = MPI_INT;
        from[i] = (forwards[i] = i * count) * (MPI_Aint)sizeof(int);
        to[i] = (backwards[i] = (MOST_NEIGHBORS - 1 - i) * count) * (MPI_Aint)sizeof(int);
    }
    MPI_Comm comm = topology->comm;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == ALLGATHER)
        CALL(allgather, in, count, MPI_INT, out, count, MPI_INT, comm);
    else if (form == ALLGATHERV)
        CALL(allgatherv, in, count, MPI_INT, out, counts, backwards, MPI_INT, comm);
    else if (form == ALLTOALL)
        CALL(alltoall, in, count, MPI_INT, out, count, MPI_INT, comm);
    else if (form == ALLTOALLV)
        CALL(alltoallv, in, counts, forwards, MPI_INT, out, counts, backwards, MPI_INT, comm);
    else
        CALL(alltoallw, in, counts, from, types, out, counts, to, types, comm);
    if (timing > NONBLOCKING)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (timing > NONBLOCKING)
        MPI_Request_free(&request);
}

static void check(enum form form, enum timing timing, const struct topology *topology, int count)
{
    static const char *const forms[FORMS] = {"allgather", "allgatherv", "alltoall", "alltoallv",
                                             "alltoallw"};
    char name[40];
    (void)snprintf(name, sizeof name, "MPI_%seighbor_%s%s", timing == NONBLOCKING ? "In" : "N",
                   forms[form], timing > NONBLOCKING ? "_init" : "");
    const size_t all = (size_t)MOST_NEIGHBORS * count;
    int *in = test_alloc((all + 1) * sizeof *in), *out = test_alloc((all + 1) * sizeof *out);
    for (size_t i = 0; i < all; i++) {
        in[i] = value_of(test_rank, (int)i / count, (int)i % count);
        out[i] = -1;
    }
    test_context("%s of %d", name, count);
    ASSERT_PATH(name, test_message_path(), NULL, exchange(form, timing, topology, in, out, count));
    for (size_t i = 0; i < all; i++) {
        int place = (int)i / count;
        int block = form == ALLGATHER || form == ALLTOALL ? place : MOST_NEIGHBORS - 1 - place;
        int expected = -1;
        if (block < topology->in && topology->sources[block] != MPI_PROC_NULL)
            expected = value_of(topology->sources[block],
                                form >= ALLTOALL ? topology->blocks[block] : 0, (int)i % count);
        if (out[i] != expected)
            ck_abort_msg("element %zu is %d, not %d", i, out[i], expected);
    }
    free(in);
    free(out);
}

START_TEST(every_form_on_every_topology)
{
    static const int counts[] = {0, 1, 3000, 70001};
    struct topology topology = _i < 2 ? grid(_i) : _i == 2 ? star() : chain();
    MPI_Request wildcard;
    MPI_Status status;
    int value = 0, cancelled = 0;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, topology.comm, &wildcard);
    for (enum form form = 0; form < FORMS; form++)
        for (size_t i = 0; i < PGS_COUNT_OF(counts); i++)
            for (enum timing timing = 0; timing < TIMINGS; timing++)
                check(form, timing, &topology, counts[i]);
    MPI_Cancel(&wildcard);
    MPI_Wait(&wildcard, &status);
    MPI_Test_cancelled(&status, &cancelled);
    ck_assert_msg(cancelled, "the program's receive took a message of the collective");
    MPI_Comm_free(&topology.comm);
}
END_TEST

START_TEST(a_block_that_is_too_long_is_an_error)
{
    struct topology topology = grid(true);
    int in[8] = {0}, out[5] = {[4] = -1}, error_class = MPI_SUCCESS;
    MPI_Comm_set_errhandler(topology.comm, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Neighbor_alltoall(in, 2, MPI_INT, out, 1, MPI_INT, topology.comm),
                    &error_class);
    ck_assert_int_eq(error_class, MPI_ERR_TRUNCATE);
    ck_assert_int_eq(out[4], -1);
    check(ALLTOALL, BLOCKING, &topology, 5);
    MPI_Comm_free(&topology.comm);
}
END_TEST

/* The standard forbids it. With a warm-up, the reductions go by messages too. */
START_TEST(a_rank_without_neighbors_may_skip_a_blocking_call)
{
    const int degree = test_rank < 2, peer = !test_rank, weight = 1;
    MPI_Comm pair;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, &peer, &weight, degree, &peer, &weight,
                                   MPI_INFO_NULL, false, &pair);
    for (int step = 0; step < 20; step++) {
        int got = step, sum = step * test_size;
        if (degree > 0)
            MPI_Neighbor_alltoall(&step, 1, MPI_INT, &got, 1, MPI_INT, pair);
        MPI_Reduce(&got, &sum, 1, MPI_INT, MPI_SUM, 0, pair);
        ck_assert_int_eq(sum, step * test_size);
    }
    MPI_Comm_free(&pair);
}
END_TEST

void add_neighborhood_cases(Suite *suite)
{
    tcase_add_test(test_case(suite, "isolated"), a_rank_without_neighbors_may_skip_a_blocking_call);
    TCase *neighbors = test_case(suite, "neighborhood");
    tcase_add_loop_test(neighbors, every_form_on_every_topology, 0, 4);
    tcase_add_test(neighbors, a_block_that_is_too_long_is_an_error);
}
