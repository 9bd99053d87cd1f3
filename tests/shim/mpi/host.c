/* What must go to the host, and what must not because hosts get it wrong. */
#include <stdlib.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD

START_TEST(a_fortran_logical_goes_to_the_host)
{
    int any = test_rank == 1;
    ASSERT_PATH("MPI_Allreduce", "host", "no kernel for the op and type",
                MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_LOGICAL, MPI_LOR, WORLD));
    ck_assert(any);
}
END_TEST

START_TEST(an_intercommunicator_goes_to_the_host)
{
    MPI_Comm half, both;
    int one = 1, others, expected;
    MPI_Comm_split(WORLD, test_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - test_rank % 2, 0, &both);
    MPI_Comm_remote_size(both, &expected);
    ASSERT_PATH("MPI_Allreduce", "host", NULL,
                MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, both));
    ck_assert_int_eq(others, expected);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}
END_TEST

/* As the first call on a new communicator, which is cold under the default settings. */
static void check_first_call(struct call call)
{
    MPI_Comm_dup(WORLD, &call.comm);
    call.path = NULL;
    call_check(&call);
    MPI_Comm_free(&call.comm);
}

START_TEST(min_and_max_of_unsigned_types)
{
    static const enum pgs_coll colls[] = {
        PGS_REDUCE,         PGS_ALLREDUCE, PGS_REDUCE_SCATTER_BLOCK,
        PGS_REDUCE_SCATTER, PGS_SCAN,      PGS_EXSCAN};
    struct call call = call_of(colls[_i], WORLD, 20);
    for (int index = 0; index < UNIT_COUNT; index++) {
        call.unit = unit_at(index);
        for (call.op = PGS_MIN; call.op <= PGS_MAX; call.op++)
            if (call.unit.elem >= PGS_U8 && call.unit.elem <= PGS_U64 &&
                call.unit.ops & 1U << call.op)
                check_first_call(call);
    }
}
END_TEST

static void check_first_reductions(MPI_Datatype type, enum pgs_operator op)
{
    for (enum pgs_coll coll = PGS_REDUCE; coll <= PGS_ALLREDUCE; coll++) {
        struct call call = call_of(coll, WORLD, 300);
        call.unit = unit_of(type);
        call.op = op;
        check_first_call(call);
    }
}

START_TEST(min_and_max_of_offsets)
{
    check_first_reductions(MPI_OFFSET, PGS_MIN);
    check_first_reductions(MPI_OFFSET, PGS_MAX);
}
END_TEST

START_TEST(sums_of_narrow_integers)
{
    check_first_reductions(MPI_UINT8_T, PGS_SUM);
    check_first_reductions(MPI_UINT16_T, PGS_SUM);
}
END_TEST

START_TEST(allgatherv_of_mixed_types)
{
    for (int round = 0; round < 2 * SHAPES; round++) {
        struct call call = call_of(PGS_ALLGATHERV, WORLD, (round % 2 ? 9000 : 5) * SHAPE_MULTIPLE);
        call.send_shape = call.recv_shape = (round / 2 + test_rank) % SHAPES;
        call.in_place = round % 3 == 0;
        check_first_call(call);
    }
}
END_TEST

START_TEST(reduce_in_place_at_another_root)
{
    for (int units = 500; units < 40000; units = units * 3 / 2) {
        struct call call = call_of(PGS_REDUCE, WORLD, units);
        call.in_place = true;
        call.root = test_size - 1;
        check_first_call(call);
        call.unit = unit_of(MPI_UNSIGNED);
        call.op = PGS_USER;
        call.send_shape = SHAPE_SPACED;
        check_first_call(call);
    }
}
END_TEST

START_TEST(ragged_reduce_scatter_in_place)
{
    for (int round = 0; round < 24; round++) {
        struct call call = call_of(PGS_REDUCE_SCATTER, WORLD, round % 2 ? 200000 : 100);
        call.in_place = true;
        check_first_call(call);
    }
}
END_TEST

START_TEST(displacements_on_one_rank)
{
    int in = 5, out[3] = {0}, one = 1, at = 2;
    MPI_Datatype type = MPI_INT;
    MPI_Comm alone;
    MPI_Comm_dup(MPI_COMM_SELF, &alone);
    MPI_Allgatherv(&in, 1, type, out, &one, &at, type, alone);
    ck_assert(out[0] == 0 && out[1] == 0 && out[2] == 5);
    int wide[8] = {0}, bytes_at = sizeof in, zero = 0;
    MPI_Alltoallw(&in, &one, &zero, &type, wide, &one, &bytes_at, &type, alone);
    ck_assert(wide[1] == 5 && wide[4] == 0);
    MPI_Comm_free(&alone);
}
END_TEST

START_TEST(a_communicator_warms_up)
{
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 2);
    MPI_Comm_dup(WORLD, &call.comm);
    for (int calls = 0; calls <= 100; calls++, call.seed++) {
        call.path = calls == 0 ? "host" : calls == 100 ? expected_path(call.coll) : NULL;
        call_check(&call);
    }
    MPI_Comm_free(&call.comm);
}
END_TEST

START_TEST(large_calls_shorten_the_warm_up)
{
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 1 << 18);
    MPI_Comm_dup(WORLD, &call.comm);
    for (int calls = 0; calls <= 4; calls++, call.seed++) {
        call.path = calls < 4 ? "host" : expected_path(call.coll);
        call_check(&call);
    }
    MPI_Comm_free(&call.comm);
}
END_TEST

START_TEST(a_large_alltoallv_shortens_it_too)
{
    const int block = 1 << 18;
    int counts[MOST_RANKS], displs[MOST_RANKS];
    int *values = test_alloc(sizeof(int) * block * test_size);
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = block;
        displs[rank] = rank * block;
    }
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int calls = 0; calls <= 4; calls++)
        ASSERT_PATH("MPI_Alltoallv", calls < 4 ? "host" : "shm", NULL,
                    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, values, counts, displs,
                                  MPI_INT, comm));
    MPI_Comm_free(&comm);
    free(values);
}
END_TEST

/* Setting up would make the first rank wait for the others, which on some hosts it never does. So
 * would the funnel, on many ranks. */
START_TEST(scans_go_by_messages_after_the_warm_up)
{
    struct call call = call_of(_i ? PGS_EXSCAN : PGS_SCAN, WORLD, 2);
    MPI_Comm_dup(WORLD, &call.comm);
    for (int calls = 0; calls <= 100; calls++, call.seed++) {
        const bool by_host = calls < 64 || test_size > 16;
        call.path = by_host ? "host" : "shm";
        call.detail = by_host ? NULL : "point-to-point";
        call.in_place = calls % 2;
        call_check(&call);
    }
    MPI_Comm_free(&call.comm);
}
END_TEST

START_TEST(calls_with_a_root_go_by_messages_after_the_warm_up)
{
    static const enum pgs_coll colls[] = {PGS_BCAST,   PGS_REDUCE,  PGS_GATHER,
                                          PGS_GATHERV, PGS_SCATTER, PGS_SCATTERV};
    static const int sizes[] = {0, 1, 300, 5000, 70000};
    const int warm_up = 64;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int calls = 0; calls < 2 * warm_up; calls++) {
        struct call call = call_of(colls[calls % 6], comm, sizes[calls % 5] * SHAPE_MULTIPLE);
        call.root = calls / 6 % test_size;
        call.in_place = calls / 30 % 2;
        call.send_shape = (calls + test_rank) % 7 ? call.send_shape : SHAPE_VECTOR;
        call.path = calls < warm_up ? "host" : "shm";
        call.detail = calls < warm_up ? NULL : "point-to-point";
        call_check(&call);
    }
    struct call call = call_of(PGS_REDUCE, comm, 2);
    call.unit = unit_of(MPI_UNSIGNED);
    call.op = PGS_USER;
    call.path = "host";
    call_check(&call);

    MPI_Barrier(comm);
    call = call_of(PGS_BCAST, comm, 2);
    call.detail = "eager";
    call_check(&call);
    MPI_Comm_free(&comm);
}
END_TEST

/* MPI calls this unsafe, but hosts do not make the sender of a short message wait. The reduction is
 * one that must not simply be passed on. */
START_TEST(setting_up_blocks_no_sender)
{
    MPI_Comm comm = WORLD;
    if (_i == 1)
        MPI_Comm_dup(WORLD, &comm);
    for (unsigned call = 0; call < 200; call++) {
        unsigned value = test_rank == 0 ? call : 0, most = 0;
        if (test_rank == 1)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Bcast(&value, 1, MPI_UNSIGNED, 0, comm);
        ck_assert_uint_eq(value, call);
        value = test_rank == 0 ? ~call : call;
        MPI_Reduce(&value, &most, 1, MPI_UNSIGNED, MPI_MAX, 1, comm);
        ck_assert(test_rank != 1 || most == ~call);
        if (test_rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
    }
    if (_i == 1)
        MPI_Comm_free(&comm);
}
END_TEST

void add_host_cases(Suite *suite)
{
    TCase *passed = test_case(suite, "passed-on");
    tcase_add_test(passed, a_fortran_logical_goes_to_the_host);
    tcase_add_test(passed, an_intercommunicator_goes_to_the_host);
    TCase *bugs = test_case(suite, "host-bugs");
    tcase_add_loop_test(bugs, min_and_max_of_unsigned_types, 0, 6);
    tcase_add_test(bugs, min_and_max_of_offsets);
    tcase_add_test(bugs, sums_of_narrow_integers);
    tcase_add_test(bugs, allgatherv_of_mixed_types);
    tcase_add_test(bugs, reduce_in_place_at_another_root);
    tcase_add_test(bugs, ragged_reduce_scatter_in_place);
    tcase_add_test(bugs, displacements_on_one_rank);
    TCase *warm_up = test_case(suite, "warm-up");
    tcase_add_test(warm_up, a_communicator_warms_up);
    tcase_add_loop_test(test_case(suite, "scan-warm-up"), scans_go_by_messages_after_the_warm_up, 0,
                        2);
    tcase_add_test(warm_up, calls_with_a_root_go_by_messages_after_the_warm_up);
    tcase_add_test(warm_up, large_calls_shorten_the_warm_up);
    /* A job of its own, since the short-lived communicators above lengthen later warm-ups. */
    tcase_add_test(test_case(suite, "ragged-warm-up"), a_large_alltoallv_shortens_it_too);
    tcase_add_loop_test(test_case(suite, "eager"), setting_up_blocks_no_sender, 0, 2);
}
