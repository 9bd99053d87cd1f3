/* Bad arguments: each gets a status and a text, starts nothing and leaves the group usable. */
#include <limits.h>
#include <stdio.h>

#include "tests/shim/pg/suites.h"

#define INVALID(words, call) RETURNS(PG_ERR_INVALID, words, call)

static int in[64], out[64];

GROUP_TEST(of_collectives, on_both_groups)
{
    size_t ones[64];
    size_t huge[64];
    for (size_t r = 0; r < PGS_COUNT_OF(ones); r++)
        ones[r] = 1, huge[r] = SIZE_MAX;
    pg_work *work = (pg_work *)in;
    INVALID("pg_barrier: the group is NULL", pg_barrier(NULL, &work));
    ck_assert(!work);
    INVALID("`in` is NULL", pg_allreduce(group, NULL, out, 1, PG_INT32, PG_SUM, NULL));
    INVALID("`out` is NULL", pg_allgather(group, in, NULL, 1, PG_INT32, &work));
    INVALID("`buf` is NULL", pg_broadcast(group, NULL, 1, PG_INT32, 0, NULL));
    INVALID("not a pg_dtype", pg_alltoall(group, in, out, 1, (pg_dtype)0, NULL));
    INVALID("not a pg_dtype", pg_allreduce(group, in, out, 1, (pg_dtype)PG_SUM, PG_SUM, NULL));
    INVALID("not a pg_op", pg_allreduce(group, in, out, 1, PG_INT32, (pg_op)PG_INT32, NULL));
    INVALID("\"bitwise and\" does not suit the type float32",
            pg_reduce_scatter(group, in, out, 1, PG_FLOAT32, PG_BAND, NULL));
    INVALID("root is -1", pg_reduce(group, in, out, 1, PG_INT32, PG_SUM, -1, NULL));
    INVALID("the group's ranks are 0 to", pg_scatter(group, in, out, 1, PG_INT32, size, NULL));
    INVALID("exceeds any memory", pg_gather(group, in, out, SIZE_MAX / 2, PG_INT32, 0, NULL));
    INVALID("overlap", pg_allreduce(group, in, in + 1, 2, PG_INT32, PG_SUM, NULL));
    INVALID("overlap", pg_allgather(group, out + 1, out, 2, PG_INT32, NULL));
    INVALID("counts for `out` are NULL",
            pg_allgatherv(group, in, 1, out, NULL, NULL, PG_INT32, NULL));
    INVALID("counts for `in` are NULL",
            pg_reduce_scatterv(group, in, out, NULL, PG_INT32, PG_SUM, NULL));
    INVALID("own block", pg_allgatherv(group, in, 2, out, ones, NULL, PG_INT32, NULL));
    INVALID("own block", pg_gatherv(group, in, 0, out, ones, NULL, PG_INT32, rank, NULL));
    INVALID("exceeds any memory",
            pg_alltoallv(group, in, ones, huge, out, ones, NULL, PG_INT32, NULL));
    INVALID("exceeds any memory", pg_scatterv(group, in, huge, NULL, out, 1, PG_INT32, rank, NULL));
    INVALID("NaN", pg_monitored_barrier(group, NAN, NULL, NULL));

    char who[100];
    snprintf(who, sizeof who, "pg_monitored_barrier on rank %d of \"%s\": ", rank,
             pg_group_name(group));
    ck_assert(strncmp(pg_last_error(), who, strlen(who)) == 0);
    OK(pg_allreduce(group, NULL, NULL, 0, PG_INT32, PG_SUM, &work));
    finish(work);
    OK(pg_alltoall(group, NULL, NULL, 0, PG_INT32, NULL));
}

GROUP_TEST(of_transfers, on_both_groups)
{
    pg_work *work;
    char bound[40];
    snprintf(bound, sizeof bound, "from 0 to %d", pg_max_tag());
    ck_assert_int_ge(pg_max_tag(), 32767);
    if (pg_max_tag() < INT_MAX)
        INVALID(bound, pg_isend(group, in, 1, PG_INT32, 0, pg_max_tag() + 1, &work));
    INVALID(bound, pg_send(group, in, 1, PG_INT32, 0, PG_ANY_TAG));
    INVALID(bound, pg_recv(group, out, 1, PG_INT32, 0, -1, NULL));
    INVALID("dst is", pg_send(group, in, 1, PG_INT32, PG_ANY_SOURCE, 0));
    INVALID("src is -1", pg_irecv(group, out, 1, PG_INT32, PG_NO_RANK, 0, &work));
    INVALID("src is", pg_sendrecv(group, in, 1, 0, 0, out, 1, size, 0, PG_INT32, NULL));
    INVALID("`buf` is NULL", pg_irecv(group, NULL, 1, PG_INT32, 0, 0, &work));
    INVALID("`work` is NULL", pg_isend(group, in, 1, PG_INT32, 0, 0, NULL));
    INVALID("the group is NULL", pg_recv(NULL, out, 1, PG_INT32, 0, 0, NULL));
}

START_TEST(of_work)
{
    bool done = true;
    size_t index;
    pg_work *work;
    INVALID("`work` is NULL", pg_work_wait(NULL));
    INVALID("`work` is NULL", pg_work_wait_for(NULL, 1));
    INVALID("`work` is NULL", pg_work_wait_stream(NULL, NULL));
    INVALID("`work` is NULL", pg_work_cancel(NULL));
    INVALID("`work` is NULL", pg_work_test(NULL, &done));
    INVALID("`works` is NULL", pg_work_wait_all(NULL, 1, 1));
    ck_assert(!done && pg_work_source_rank(NULL) == PG_NO_RANK && !*pg_work_error(NULL));
    pg_work_free(NULL);

    OK(pg_barrier(pg_world(), &work));
    INVALID("`done` is NULL", pg_work_test(work, NULL));
    INVALID("`callback` is NULL", pg_work_set_callback(work, NULL, NULL));
    INVALID("`index` is NULL", pg_work_wait_any(&work, 1, 1, NULL));
    INVALID("NaN", pg_work_wait_any(&work, 1, NAN, &index));
    INVALID("NaN", pg_work_wait_for(work, NAN));
    finish(work);
}
END_TEST

START_TEST(of_groups)
{
    pg_group *world = pg_world();
    pg_group *made;
    pg_group_options options = PG_GROUP_OPTIONS_INIT;
    options.timeout = -1;
    INVALID("`ranks` is NULL", pg_group_create(world, NULL, 1, NULL, &made));
    INVALID("`group` is NULL", pg_group_create(world, &test_rank, 1, NULL, NULL));
    INVALID("count is 0", pg_group_create(world, &test_rank, 0, NULL, &made));
    INVALID("an entry of `ranks`", pg_group_create(world, &test_size, 1, NULL, &made));
    INVALID("timeout", pg_group_create(world, &test_rank, 1, &options, &made));
    if (test_size > 1)
        INVALID("twice", pg_group_create(world, (int[]){test_rank, test_rank}, 2, NULL, &made));
    INVALID("the group is NULL", pg_group_split(NULL, 0, 0, NULL, &made));
    INVALID("MPI_COMM_NULL", pg_group_from_comm(MPI_COMM_NULL, NULL, &made));
    INVALID("`comm` is NULL", pg_group_to_comm(world, NULL));
    INVALID("above 0", pg_group_set_timeout(world, 0));
    INVALID("only pg_finalize", pg_group_destroy(world));
    OK(pg_group_from_comm(MPI_COMM_SELF, NULL, &made));
    OK(pg_group_destroy(made));
    INVALID("destroyed already", pg_group_destroy(made));
    ck_assert(pg_rank(NULL) == PG_NO_RANK && pg_size(NULL) == 0 && !pg_group_name(NULL));
    ck_assert_uint_eq(pg_dtype_size((pg_dtype)99), 0);
    ck_assert_str_eq(pg_status_name((pg_status)-1), "an unknown status");

    void *memory = in;
    INVALID("`memory` is NULL", pg_alloc(1, NULL));
    RETURNS(PG_ERR_NO_MEMORY, "cannot get", pg_alloc(SIZE_MAX, &memory));
    ck_assert(!memory);
    pg_free(NULL);
}
END_TEST

void add_argument_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "arguments");
    tcase_add_test(tests, of_collectives);
    tcase_add_test(tests, of_transfers);
    tcase_add_test(tests, of_work);
    tcase_add_test(tests, of_groups);
}
