/* Of a long array, the host gets only the stretch that holds its own requests. */
#include "tests/algos/messages/asked.h"
#include "tests/support/mpi_suite.h"

#define COUNT 1000
#define HOSTS 2

static int complete_one(int way, MPI_Request *requests)
{
    static int indices[COUNT];
    static MPI_Status statuses[COUNT];
    int found = way == 0;
    if (way == 0)
        MPI_Waitany(COUNT, requests, indices, statuses);
    if (way == 1)
        MPI_Waitsome(COUNT, requests, &found, indices, statuses);
    while (way == 2 && !found)
        MPI_Testany(COUNT, requests, indices, &found, statuses);
    while (way == 3 && !found)
        MPI_Testsome(COUNT, requests, &found, indices, statuses);
    ck_assert_int_eq(found, 1);
    ck_assert_int_eq(statuses[0].MPI_TAG, indices[0]);
    ck_assert(requests[indices[0]] == MPI_REQUEST_NULL);
    return indices[0];
}

/* The host has the messages of a communicator of one rank. */
static MPI_Comm comm_at(int index, int first_hosts, int *self)
{
    const bool is_hosts = index >= first_hosts && index < first_hosts + HOSTS;
    *self = is_hosts ? 0 : test_rank;
    return is_hosts ? MPI_COMM_SELF : MPI_COMM_WORLD;
}

START_TEST(the_host_gets_only_its_stretch)
{
    static const int places[] = {0, COUNT / 2, COUNT - HOSTS};
    static MPI_Request requests[COUNT];
    const int first_hosts = places[_i / 4];
    int self;
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm comm = comm_at(i, first_hosts, &self);
        MPI_Irecv(NULL, 0, MPI_BYTE, self, i, comm, &requests[i]);
    }
    /* One of pgshim's ends last, since an array without any goes to the host as it is. */
    for (int turn = 1; turn <= COUNT; turn++) {
        const int i = (turn * 7 + HOSTS) % COUNT;
        MPI_Comm comm = comm_at(i, first_hosts, &self);
        MPI_Send(NULL, 0, MPI_BYTE, self, i, comm);
        ck_assert_int_eq(complete_one(_i % 4, requests), i);
    }
    ck_assert_int_eq(take_most_asked(), HOSTS);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("long arrays");
    tcase_add_loop_test(test_case(suite, "mixed"), the_host_gets_only_its_stretch, 0, 3 * 4);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
