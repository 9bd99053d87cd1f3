/* Makes the same calls through each door and in each form, for bytes.sh to compare their lines in
 * the report. Every block has 40 bytes, but for the smaller ones of the `v` form. */
#include "tests/shim/pg/support.h"

START_TEST(the_same_calls)
{
    int in[20] = {0}, out[20];
    const int counts[] = {3, 10}, displs[] = {0, 10};
    const size_t sizes[] = {3, 10};
    MPI_Request request;
    MPI_Comm world = MPI_COMM_WORLD;
    ck_assert_int_eq(test_size, 2);

    MPI_Alltoall(in, 10, MPI_INT, out, 10, MPI_INT, world);
    MPI_Ialltoall(in, 10, MPI_INT, out, 10, MPI_INT, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(pg_alltoall(pg_world(), in, out, 10, PG_INT32, NULL));

    MPI_Scatter(in, 10, MPI_INT, test_rank ? out : MPI_IN_PLACE, 10, MPI_INT, 0, world);
    MPI_Iscatter(in, 10, MPI_INT, test_rank ? out : MPI_IN_PLACE, 10, MPI_INT, 0, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(pg_scatter(pg_world(), in, out, 10, PG_INT32, 0, NULL));

    pg_work *work;
    MPI_Allgatherv(in, counts[test_rank], MPI_INT, out, counts, displs, MPI_INT, world);
    MPI_Iallgatherv(in, counts[test_rank], MPI_INT, out, counts, displs, MPI_INT, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(pg_allgatherv(pg_world(), in, sizes[test_rank], out, sizes, NULL, PG_INT32, &work));
    finish(work);

    int peer = 1 - test_rank;
    MPI_Isend(in, 10, MPI_INT, peer, 0, world, &request);
    MPI_Recv(out, 10, MPI_INT, peer, 0, world, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(pg_isend(pg_world(), in, 10, PG_INT32, peer, 0, &work));
    OK(pg_recv(pg_world(), out, 10, PG_INT32, peer, 0, NULL));
    finish(work);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("bytes");
    tcase_add_test(test_case(suite, "bytes"), the_same_calls);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
