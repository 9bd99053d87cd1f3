/* Calls every collective with invalid arguments and prints what the error handler saw. The output
 * must be the same with and without pgshim. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/shim/mpi/call.h"

/* Each is made by all ranks, on both sides, so that no rank goes on to wait for the others. */
enum mistake {
    NEGATIVE_COUNT,
    NULL_TYPE,
    UNCOMMITTED_TYPE,
    ROOT_TOO_LOW,
    ROOT_TOO_HIGH,
    NULL_OP,
    UNSUITABLE_OP,
    NULL_COMM,
    NULL_BUFFER,
    SAME_BUFFER,
    MISTAKES
};

static int handled, handled_code;
static MPI_Comm handled_on;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void note_error(MPI_Comm *comm, int *code, ...)
{
    handled++;
    handled_code = *code;
    handled_on = *comm;
}

static bool applies(enum mistake mistake, enum pgs_coll coll)
{
    bool rooted = pgs_coll_fans_in(coll) || pgs_coll_fans_out(coll);
    switch (mistake) {
    case ROOT_TOO_LOW:
    case ROOT_TOO_HIGH:
        return rooted;
    case NULL_OP:
    case UNSUITABLE_OP:
        return pgs_coll_reduces(coll);
#ifdef OPEN_MPI
    case NULL_BUFFER: /* it does not look at addresses */
    case SAME_BUFFER:
        return false;
    case NULL_COMM: /* Open MPI 4.1 crashes in the others */
        return coll == PGS_BARRIER || coll == PGS_BCAST || coll == PGS_ALLREDUCE;
    case UNCOMMITTED_TYPE: /* it lets this pass in a scatter */
        return coll != PGS_BARRIER && coll != PGS_SCATTER && coll != PGS_SCATTERV;
#else
    case NULL_COMM:
        return true;
    case NEGATIVE_COUNT: /* MPICH 4.0 crashes in the reductions that take one count */
        return pgs_coll_reduces(coll) ? coll == PGS_REDUCE_SCATTER : coll != PGS_BARRIER;
    case SAME_BUFFER:
        return coll == PGS_ALLREDUCE || coll == PGS_ALLTOALL || coll == PGS_REDUCE_SCATTER_BLOCK ||
               coll == PGS_SCAN || coll == PGS_EXSCAN;
#endif
    default:
        return coll != PGS_BARRIER;
    }
}

static struct side spoiled_side(enum mistake mistake, char *buffer, MPI_Datatype uncommitted)
{
    struct side side = {.blocks = test_size, .base = buffer, .datatype = MPI_FLOAT};
    for (int block = 0; block < test_size; block++) {
        side.wide_counts[block] = side.counts[block] = mistake == NEGATIVE_COUNT ? -1 : 1;
        side.wide_displs[block] = side.displs[block] = block;
    }
    if (mistake == NULL_TYPE)
        side.datatype = MPI_DATATYPE_NULL;
    if (mistake == UNCOMMITTED_TYPE)
        side.datatype = uncommitted;
    if (mistake == NULL_BUFFER)
        side.base = NULL;
    return side;
}

static void make_mistake(enum mistake mistake, struct call call)
{
    MPI_Comm comm = call.comm;
    MPI_Datatype uncommitted;
    float in[MOST_RANKS] = {0}, out[MOST_RANKS];
    MPI_Type_contiguous(1, MPI_FLOAT, &uncommitted);
    struct side send = spoiled_side(mistake, (char *)in, uncommitted);
    struct side recv =
        spoiled_side(mistake, (char *)(mistake == SAME_BUFFER ? in : out), uncommitted);
    call.root = mistake == ROOT_TOO_LOW ? -17 : mistake == ROOT_TOO_HIGH ? test_size : 0;
    call.op = mistake == NULL_OP         ? PGS_OPERATOR_NONE
              : mistake == UNSUITABLE_OP ? PGS_BXOR
                                         : PGS_SUM;
    if (mistake == NULL_COMM)
        call.comm = MPI_COMM_NULL;

    test_context("mistake %d in %s", mistake, call_name(&call));
    handled = 0;
    int code = call_invoke(&call, &send, &recv), class, handled_class;
    ck_assert_int_ne(code, MPI_SUCCESS);
    MPI_Error_class(code, &class);
    MPI_Error_class(handled_code, &handled_class);
    if (test_rank == 0)
        printf("%s, mistake %d: class %d; %d calls of the handler of %s, with class %d\n",
               call_name(&call), mistake, class, handled, handled_on == comm ? "comm" : "another",
               handled_class);
    MPI_Type_free(&uncommitted);
}

static void free_twice(MPI_Comm comm)
{
    MPI_Comm_free(&(MPI_Comm){comm});
#ifndef OPEN_MPI /* its handles are pointers */
    handled = 0;
    MPI_Comm_free(&comm);
    ck_assert_int_eq(handled, 1);
#endif
}

START_TEST(errors_reach_the_handler_and_spoil_nothing)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        for (enum mistake mistake = 0; mistake < MISTAKES; mistake++)
            for (int large = 0; large <= 1 && applies(mistake, coll); large++) {
                struct call call = call_of(coll, comm, 1);
                call.large = large;
                make_mistake(mistake, call);
                call.coll = PGS_ALLREDUCE;
                call.path = expected_path(call.coll);
                call_check(&call);
            }
    free_twice(comm);
    MPI_Errhandler_free(&handler);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("invalid");
    tcase_add_test(test_case(suite, "invalid"), errors_reach_the_handler_and_spoil_nothing);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
