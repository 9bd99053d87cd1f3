/* A receiver names more room than is sent, which is erroneous but passes on the hosts. Each rank
 * must then get its data or an error that names the mismatch, and never another call's data.
 *
 *     --cold    the communicators are new, and the host must let the call pass
 *     --piece=N bytes in one message between nodes */
#include "tests/support/mpi_suite.h"

#define ROOM 70000

static unsigned char *in, *out;

static int odd_call(int kind, int sent, int room, MPI_Comm comm)
{
    const int last = test_size - 1;
    const int count = test_rank == last ? room : sent;
    if (kind == 0)
        return MPI_Scatter(in, sent, MPI_BYTE, out, count, MPI_BYTE, 0, comm);
    if (kind == 1)
        return MPI_Gather(test_rank == last ? MPI_IN_PLACE : in, sent, MPI_BYTE, out, count,
                          MPI_BYTE, last, comm);
    return MPI_Bcast(test_rank == 0 ? in : out, count, MPI_BYTE, 0, comm);
}

static MPI_Comm new_comm(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

START_TEST(a_warm_up_stays_in_step)
{
    MPI_Comm comm = new_comm();
    ck_assert_int_eq(odd_call(0, 4, ROOM, comm), MPI_SUCCESS);
    for (int call = 0; call < 200; call++) {
        int value = test_rank == 0 ? call : -1;
        ck_assert_int_eq(MPI_Bcast(&value, 1, MPI_INT, 0, comm), MPI_SUCCESS);
        ck_assert_int_eq(value, call);
        ck_assert_int_eq(MPI_Barrier(comm), MPI_SUCCESS);
    }
    ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(comm));
    MPI_Comm_free(&comm);
}
END_TEST

START_TEST(calls_that_go_by_messages_let_it_pass)
{
    MPI_Comm comm = new_comm();
    for (int call = 0; call < 100; call++)
        MPI_Bcast(&call, 1, MPI_INT, 0, comm);
    for (int kind = 0; kind < 3; kind++) {
        in[0] = in[4] = (unsigned char)(kind + 1);
        out[0] = out[4] = 0;
        ASSERT_PATH(NULL, "shm", "point-to-point",
                    ck_assert_int_eq(odd_call(kind, 4, ROOM, comm), MPI_SUCCESS));
        ck_assert(test_rank < test_size - 1 || (out[0] == kind + 1 && out[4] == 0));
    }
    MPI_Comm_free(&comm);
}
END_TEST

/* The others go on with a call that could feed the roomy rank, if it does not make them wait. */
static void expect_named_mismatch(int kind, int sent, int room)
{
    test_context("kind %d, %d bytes into room for %d", kind, sent, room);
    MPI_Comm comm = new_comm();
    int code = odd_call(kind, sent, room, comm);
    if (test_rank == test_size - 1) {
        int error_class;
        MPI_Error_class(code, &error_class);
        ck_assert_int_eq(error_class, MPI_ERR_NOT_SAME);
    } else if (code == MPI_SUCCESS && room - sent <= 64) {
        odd_call(kind, room - sent, room - sent, comm);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

START_TEST(a_ready_communicator_names_the_mismatch)
{
    const int piece = (int)test_number("piece", 64) / (_i == 2 ? 1 : test_size);
    expect_named_mismatch(_i, 0, 4);
    expect_named_mismatch(_i, 4, ROOM);
    expect_named_mismatch(_i, piece, 2 * piece);
}
END_TEST

static Suite *make_suite(void)
{
    in = test_alloc((size_t)ROOM * test_size);
    out = test_alloc((size_t)ROOM * test_size);
    Suite *suite = suite_create("roomy");
    TCase *cases = test_case(suite, "roomy");
    if (test_option("cold")) {
        tcase_add_test(cases, a_warm_up_stays_in_step);
        tcase_add_test(cases, calls_that_go_by_messages_let_it_pass);
    } else {
        tcase_add_loop_test(cases, a_ready_communicator_names_the_mismatch, 0, 3);
    }
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
