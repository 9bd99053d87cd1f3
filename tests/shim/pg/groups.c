/* Making, asking and destroying groups, and the bridge to communicators. */
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

static int sum_of_world_ranks(pg_group *of)
{
    int sum;
    OK(pg_allreduce(of, &test_rank, &sum, 1, PG_INT32, PG_SUM, NULL));
    return sum;
}

GROUP_TEST(ranks_translate, on_both_groups)
{
    int *world_ranks = test_alloc((size_t)size * sizeof(int));
    OK(pg_allgather(group, &test_rank, world_ranks, 1, PG_INT32, NULL));
    for (int r = 0; r < size; r++) {
        ck_assert_int_eq(world_ranks[r], group == pg_world() ? r : test_size - 1 - r);
        ck_assert_int_eq(pg_rank_to_world(group, r), world_ranks[r]);
        ck_assert_int_eq(pg_rank_from_world(group, world_ranks[r]), r);
    }
    ck_assert_int_eq(pg_rank_to_world(group, size), PG_NO_RANK);
    ck_assert_int_eq(pg_rank_from_world(group, size < test_size ? 0 : -1), PG_NO_RANK);
    ck_assert_str_eq(pg_group_name(group), group == pg_world() ? "world" : "sub");
    ck_assert(pg_group_has_progress_thread(group) == threaded);
    OK(pg_group_status(group));
    free(world_ranks);
}

/* Its ranks are the parent's, not the world's, and it outlives the parent. */
GROUP_TEST(child_of_a_subgroup, on_fresh_group)
{
    int ranks[] = {size - 1, 0};
    int count = size > 1 ? 2 : 1;
    pg_group *child = NULL;
    OK(pg_group_set_timeout(group, 77));
    if (rank == ranks[0] || rank == ranks[1])
        OK(pg_group_create(group, ranks, count, NULL, &child));
    else
        RETURNS(PG_ERR_INVALID, "only members", pg_group_create(group, ranks, count, NULL, &child));
    OK(pg_group_destroy(group));
    group = NULL;
    if (!child)
        return;
    ck_assert_int_eq(pg_rank_to_world(child, 0), 0);
    ck_assert_int_eq(sum_of_world_ranks(child), test_size - 1);
    ck_assert_double_eq(pg_group_timeout(child), 77);
    OK(pg_group_destroy(child));
}

GROUP_TEST(split, on_both_groups)
{
    pg_group_options options = PG_GROUP_OPTIONS_INIT;
    options.timeout = 99;
    pg_group *half;
    OK(pg_group_split(group, rank % 2, -rank, &options, &half));
    int members = (size + 1 - rank % 2) / 2;
    ck_assert_int_eq(pg_size(half), members);
    ck_assert_int_eq(pg_rank(half), members - 1 - rank / 2);
    ck_assert_double_eq(pg_group_timeout(half), 99);
    int sum = 0;
    for (int r = rank % 2; r < size; r += 2)
        sum += pg_rank_to_world(group, r);
    ck_assert_int_eq(sum_of_world_ranks(half), sum);
    OK(pg_group_destroy(half));

    OK(pg_group_split(group, rank == 0 ? PG_NO_COLOR : 5, 0, NULL, &half));
    ck_assert(rank == 0 ? !half : pg_rank(half) == rank - 1);
    if (half)
        OK(pg_group_destroy(half));
    RETURNS(PG_ERR_INVALID, "rank 0 has color -7",
            pg_group_split(group, rank == 0 ? -7 : 0, 0, NULL, &half));
}

static int count_copy(MPI_Comm comm, int keyval, void *copies, void *in, void *out, int *keep)
{
    (void)comm, (void)keyval, (void)in, (void)out;
    ++*(int *)copies;
    *keep = 0;
    return MPI_SUCCESS;
}

START_TEST(communicators)
{
    MPI_Comm comm;
    int keyval;
    int copies = 0;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank % 2, -test_rank, &comm);
    MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &keyval, &copies);
    MPI_Comm_set_attr(comm, keyval, NULL);
    pg_group *made;
    OK(pg_group_from_comm(comm, NULL, &made));
    ck_assert_int_eq(copies, 0);

    MPI_Comm back;
    int likeness;
    MPI_Errhandler handler;
    OK(pg_group_to_comm(made, &back));
    MPI_Comm_compare(comm, back, &likeness);
    ck_assert_int_eq(likeness, MPI_CONGRUENT);
    MPI_Comm_get_errhandler(back, &handler);
    ck_assert(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);

    if (test_size > 1) {
        MPI_Comm inter;
        pg_group *none;
        int other_leader = test_size - 1 - (test_size - test_rank) % 2;
        MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, other_leader, 1, &inter);
        RETURNS(PG_ERR_INVALID, "intercommunicator", pg_group_from_comm(inter, NULL, &none));
        MPI_Comm_free(&inter);
    }
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&keyval);
    int sum;
    MPI_Allreduce(&test_rank, &sum, 1, MPI_INT, MPI_SUM, back);
    ck_assert_int_eq(sum_of_world_ranks(made), sum);
    MPI_Comm_free(&back);
    OK(pg_group_destroy(made));
}
END_TEST

/* Wildcard receives on WORLD and on the world group see nothing of a new group's making or
 * traffic. */
START_TEST(traffic_never_meets)
{
    int by_mpi = -1;
    int by_world = -1;
    MPI_Request request;
    pg_work *work;
    MPI_Irecv(&by_mpi, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    OK(pg_irecv(pg_world(), &by_world, 1, PG_INT32, PG_ANY_SOURCE, PG_ANY_TAG, &work));

    pg_group *copy;
    int next = (test_rank + 1) % test_size;
    int value = 1;
    OK(pg_group_split(pg_world(), 0, 0, NULL, &copy));
    OK(pg_monitored_barrier(pg_world(), PG_FOREVER, NULL, NULL));
    OK(pg_sendrecv(copy, &value, 1, next, 0, &value, 1, PG_ANY_SOURCE, 0, PG_INT32, NULL));
    OK(pg_group_destroy(copy));

    OK(pg_send(pg_world(), &(int){2}, 1, PG_INT32, next, 0));
    MPI_Send(&(int){3}, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    finish(work);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert(value == 1 && by_world == 2 && by_mpi == 3);
    meet();
}
END_TEST

START_TEST(options_of_other_versions)
{
    struct {
        pg_group_options known;
        uint64_t newer;
    } options = {PG_GROUP_OPTIONS_INIT, 0};
    pg_group *alone;
    options.known.size = sizeof options;
    options.known.name =
        "a name of far more than sixty-three characters, which is cut but never overflows";
    OK(pg_group_create(pg_world(), &test_rank, 1, &options.known, &alone));
    ck_assert_uint_eq(strlen(pg_group_name(alone)), 63);
    OK(pg_group_set_stream(alone, &options));
    ck_assert(pg_group_stream(alone) == &options && !pg_group_stream(pg_world()));
    OK(pg_group_destroy(alone));

    options.newer = 1;
    RETURNS(PG_ERR_INVALID, "newer pgshim",
            pg_group_create(pg_world(), &test_rank, 1, &options.known, &alone));
    options.known.size = 0;
    RETURNS(PG_ERR_INVALID, "PG_GROUP_OPTIONS_INIT",
            pg_group_create(pg_world(), &test_rank, 1, &options.known, &alone));
    ck_assert(!alone);
}
END_TEST

START_TEST(a_stray_send_to_oneself_harms_no_other_group)
{
    static const int values[] = {1, 2, 3};
    pg_group *doomed, *kept;
    pg_work *stray, *sends[3];
    OK(pg_group_create(pg_world(), &test_rank, 1, NULL, &doomed));
    OK(pg_group_create(pg_world(), &test_rank, 1, NULL, &kept));
    OK(pg_group_set_timeout(doomed, 0.05));
    OK(pg_group_set_timeout(kept, 10));
    OK(pg_isend(kept, &values[0], 1, PG_INT32, 0, 0, &sends[0]));
    OK(pg_isend(doomed, &values[0], 1, PG_INT32, 0, 0, &stray));
    OK(pg_isend(kept, &values[1], 1, PG_INT32, 0, 1, &sends[1]));
    pg_work_free(stray);
    OK(pg_group_destroy(doomed));
    OK(pg_isend(kept, &values[2], 1, PG_INT32, 0, 2, &sends[2]));
    for (int tag = 0; tag < 3; tag++) {
        int received = 0;
        OK(pg_recv(kept, &received, 1, PG_INT32, 0, tag, NULL));
        ck_assert_int_eq(received, values[tag]);
        finish(sends[tag]);
    }
    OK(pg_group_destroy(kept));
}
END_TEST

void add_group_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "groups");
    tcase_add_test(tests, ranks_translate);
    tcase_add_test(tests, child_of_a_subgroup);
    tcase_add_test(tests, split);
    tcase_add_test(tests, communicators);
    tcase_add_test(tests, traffic_never_meets);
    tcase_add_test(tests, options_of_other_versions);
    tcase_add_test(tests, a_stray_send_to_oneself_harms_no_other_group);
}
