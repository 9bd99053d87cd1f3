/* The collectives that are staged whole: nonblocking, persistent, scans, `w` forms, neighbourhoods
 * and intercommunicators. Each is compared with the same call on host memory. */
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/completion.h"

#define COUNT 600
#define STRIDE (COUNT + 7)
#define LENGTH (2 * MOST_RANKS * STRIDE)

enum form {
    BLOCKING,
    NONBLOCKING,
#if MPI_VERSION >= 4
    PERSISTENT,
#endif
    FORMS
};

struct arguments {
    enum form form;
    MPI_Comm comm;
    int root;
    int counts[MOST_RANKS], displs[MOST_RANKS], byte_displs[MOST_RANKS];
    MPI_Aint offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    MPI_Op op;
    MPI_Request request;
};

#if MPI_VERSION >= 4
#define INIT(Name, ...) MPI_##Name##_init(__VA_ARGS__, a->comm, MPI_INFO_NULL, &a->request)
#else
#define INIT(Name, ...) MPI_ERR_OTHER
#endif

#define CALL(Name, name, ...)                                                            \
    static int call_##name##_(struct arguments *a, void *in, void *out)                  \
    {                                                                                    \
        (void)in;                                                                        \
        return a->form == BLOCKING      ? MPI_##Name(__VA_ARGS__, a->comm)               \
               : a->form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, a->comm, &a->request) \
                                        : INIT(Name, __VA_ARGS__);                       \
    }

#define EVEN(buffer) buffer, COUNT, MPI_INT
#define RAGGED(buffer) buffer, a->counts, a->displs, MPI_INT

CALL(Bcast, bcast, EVEN(out), a->root)
CALL(Reduce, reduce, in, EVEN(out), a->op, a->root)
CALL(Allreduce, allreduce, in, EVEN(out), a->op)
CALL(Gather, gather, EVEN(in), EVEN(out), a->root)
CALL(Gatherv, gatherv, EVEN(in), RAGGED(out), a->root)
CALL(Scatter, scatter, EVEN(in), EVEN(out), a->root)
CALL(Scatterv, scatterv, RAGGED(in), EVEN(out), a->root)
CALL(Allgather, allgather, EVEN(in), EVEN(out))
CALL(Allgatherv, allgatherv, EVEN(in), RAGGED(out))
CALL(Alltoall, alltoall, EVEN(in), EVEN(out))
CALL(Alltoallv, alltoallv, RAGGED(in), RAGGED(out))
CALL(Alltoallw, alltoallw, in, a->counts, a->byte_displs, a->types, out, a->counts, a->byte_displs,
     a->types)
CALL(Reduce_scatter, reduce_scatter, in, out, a->counts, MPI_INT, a->op)
CALL(Reduce_scatter_block, reduce_scatter_block, in, EVEN(out), a->op)
CALL(Scan, scan, in, EVEN(out), a->op)
CALL(Exscan, exscan, in, EVEN(out), a->op)
CALL(Neighbor_allgather, neighbor_allgather, EVEN(in), EVEN(out))
CALL(Neighbor_allgatherv, neighbor_allgatherv, EVEN(in), RAGGED(out))
CALL(Neighbor_alltoall, neighbor_alltoall, EVEN(in), EVEN(out))
CALL(Neighbor_alltoallv, neighbor_alltoallv, RAGGED(in), RAGGED(out))
CALL(Neighbor_alltoallw, neighbor_alltoallw, in, a->counts, a->offsets, a->types, out, a->counts,
     a->offsets, a->types)

enum {
    IN_PLACE = 1,   /* it can be, on every rank, with all of the output defined */
    INTER = 2,      /* it runs on an intercommunicator */
    NEEDS_TWINS = 4 /* but only between groups of one size */
};

static const struct collective {
    const char *name;
    int (*call)(struct arguments *a, void *in, void *out);
    unsigned traits;
} collectives[] = {
#define ROW(name, traits)             \
    {                                 \
#name, call_##name##_, traits \
    }
    ROW(bcast, INTER),
    ROW(reduce, INTER),
    ROW(allreduce, INTER | IN_PLACE),
    ROW(gather, INTER),
    ROW(gatherv, INTER),
    ROW(scatter, INTER),
    ROW(scatterv, INTER),
    ROW(allgather, INTER | IN_PLACE),
    ROW(allgatherv, INTER | IN_PLACE),
    ROW(alltoall, INTER | IN_PLACE),
    ROW(alltoallv, INTER | IN_PLACE),
    ROW(alltoallw, INTER | IN_PLACE),
    ROW(reduce_scatter, INTER | NEEDS_TWINS),
    ROW(reduce_scatter_block, INTER | NEEDS_TWINS),
    ROW(scan, IN_PLACE),
    ROW(exscan, IN_PLACE),
    ROW(neighbor_allgather, 0),
    ROW(neighbor_allgatherv, 0),
    ROW(neighbor_alltoall, 0),
    ROW(neighbor_alltoallv, 0),
    ROW(neighbor_alltoallw, 0),
};

static MPI_Comm line;       /* open at both ends, so two ranks lack a neighbour */
static MPI_Comm inter;      /* between the even and the odd ranks */
static MPI_Datatype spaced; /* an int and a hole */
static MPI_Op own_op;

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void set_up(void)
{
    MPI_Comm half;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &test_size, (int[]){0}, 0, &line);
    MPI_Comm_split(MPI_COMM_WORLD, test_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - test_rank % 2, 0, &inter);
    MPI_Comm_free(&half);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Op_create(add, 1, &own_op);
}

static void tear_down(void)
{
    MPI_Comm_free(&line);
    MPI_Comm_free(&inter);
    MPI_Type_free(&spaced);
    MPI_Op_free(&own_op);
}

static struct arguments arguments_for(enum form form, MPI_Comm comm, int root)
{
    struct arguments a = {form, comm, root, .op = own_op, .request = MPI_REQUEST_NULL};
    for (int block = 0; block < MOST_RANKS; block++) {
        a.counts[block] = COUNT;
        a.displs[block] = 2 * STRIDE * ((block + 1) % MOST_RANKS);
        a.offsets[block] = a.byte_displs[block] = a.displs[block] * (int)sizeof(int);
        a.types[block] = block % 2 ? spaced : MPI_INT;
    }
    return a;
}

static void run(const struct collective *collective, struct arguments a, int *in, int *out)
{
    ck_assert_int_eq(collective->call(&a, in, out), MPI_SUCCESS);
    if (a.form == NONBLOCKING) { /* as mpi4py does */
        explicit_bzero(a.counts, sizeof a.counts);
        explicit_bzero(a.displs, sizeof a.displs);
    }
    if (a.form > NONBLOCKING)
        MPI_Start(&a.request);
    MPI_Wait(&a.request, MPI_STATUS_IGNORE);
    if (a.form > NONBLOCKING)
        MPI_Request_free(&a.request);
}

static void compare(const struct collective *collective, struct arguments a, bool in_place)
{
    test_context("%s, form %d%s", collective->name, a.form, in_place ? ", in place" : "");
    static int host_in[LENGTH], expected[LENGTH], got[LENGTH];
    int *in = device_ints(LENGTH, 100000 * test_rank);
    int *out = device_ints(LENGTH, -100000 * test_rank);
    device_copy(host_in, in, sizeof host_in);
    device_copy(expected, out, sizeof expected);

    int staged = -(int)test_count(NULL, NULL, "staged");
    run(collective, a, in_place ? MPI_IN_PLACE : in, out);
    staged += (int)test_count(NULL, NULL, "staged");
    ck_assert(staged > 0 || a.root == MPI_PROC_NULL);
    a.form = BLOCKING;
    run(collective, a, in_place ? MPI_IN_PLACE : host_in, expected);

    device_copy(got, out, sizeof got);
    ck_assert(memcmp(got, expected, sizeof got) == 0);
    assert_ints(in, LENGTH, 100000 * test_rank);
    free_ints(in);
    free_ints(out);
}

START_TEST(each_form)
{
    const struct collective *collective = &collectives[_i];
    for (enum form form = 0; form < FORMS; form++)
        for (unsigned in_place = 0; in_place <= (collective->traits & IN_PLACE); in_place++)
            compare(collective, arguments_for(form, line, test_size - 1), in_place);
}
END_TEST

START_TEST(between_two_groups)
{
    const struct collective *collective = &collectives[_i];
    int root = test_rank % 2 ? 0 : test_rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    if (!(collective->traits & INTER) || ((collective->traits & NEEDS_TWINS) && test_size % 2))
        return;
    for (enum form form = BLOCKING; form <= NONBLOCKING; form++)
        compare(collective, arguments_for(form, inter, root), false);
}
END_TEST

START_TEST(the_program_may_write_a_missing_neighbors_block_meanwhile)
{
    const int boundary = 42;
    int *in = device_ints(2, 0), *out = device_ints(2, -5);
    MPI_Request request;
    MPI_Ineighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, line, &request);
    if (test_rank == 0)
        device_copy(out, &boundary, sizeof boundary);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_ints(out, 1, test_rank == 0 ? boundary : 1);
    free_ints(in);
    free_ints(out);
}
END_TEST

/* The last two collectives are the alltoallv and the alltoallw among neighbours. */
START_TEST(a_missing_neighbors_block_may_lie_anywhere)
{
    const struct collective *collective = &collectives[PGS_COUNT_OF(collectives) - 1 - _i % 2];
    struct arguments a = arguments_for(_i / 2, line, 0);
    const int left = test_rank > 0, right = test_rank < test_size - 1;
    for (int block = 0; block < 2; block++) {
        a.displs[block] = (block ? right : left) ? block * COUNT : -(1 << 28);
        a.offsets[block] = a.displs[block] * (MPI_Aint)sizeof(int);
        a.types[block] = MPI_INT;
    }
    int *in = device_ints(2 * COUNT, 10000 * test_rank), *out = device_ints(2 * COUNT, -5000);
    run(collective, a, in, out);
    assert_ints(out, COUNT, left ? 10000 * (test_rank - 1) + COUNT : -5000);
    assert_ints(out + COUNT, COUNT, right ? 10000 * (test_rank + 1) : COUNT - 5000);
    free_ints(in);
    free_ints(out);
}
END_TEST

START_TEST(iallreduce_through_each_completion)
{
    const int count = 50000;
    int *in = device_ints(count, test_rank);
    int *out = device_ints(count, -1);
    MPI_Request request;
    ASSERT_PATH("MPI_Iallreduce", test_message_path(), "staged",
                MPI_Iallreduce(in, out, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request));
    complete(_i, &request, NULL);
    assert_ints(out, count, test_size - 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    /* On one rank the host may finish as it starts, and return a handle that it shares. */
    MPI_Request others[2];
    MPI_Iallreduce(in, out, 5, MPI_INT, MPI_MAX, MPI_COMM_SELF, &others[0]);
    MPI_Iallreduce(in + 9, out + 5, 5, MPI_INT, MPI_MAX, MPI_COMM_SELF, &others[1]);
    complete(_i, &others[0], NULL);
    assert_ints(out, 5, test_rank);
    MPI_Wait(&others[0], MPI_STATUS_IGNORE);
    MPI_Wait(&others[1], MPI_STATUS_IGNORE);
    assert_ints(out + 5, 5, test_rank + 9);
    free_ints(in);
    free_ints(out);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("unrouted");
    TCase *tests = test_case(suite, "collectives");
    tcase_add_unchecked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_form, 0, PGS_COUNT_OF(collectives));
    tcase_add_loop_test(tests, between_two_groups, 0, PGS_COUNT_OF(collectives));
    tcase_add_loop_test(tests, a_missing_neighbors_block_may_lie_anywhere, 0, 2 * FORMS);
    tcase_add_test(tests, the_program_may_write_a_missing_neighbors_block_meanwhile);
    tcase_add_loop_test(tests, iallreduce_through_each_completion, 0, COMPLETIONS);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
